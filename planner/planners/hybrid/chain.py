"""A leg to each stop in turn: the headings at the stops between, and the places within the tolerance."""

from __future__ import annotations

import cmath
import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose
from planner.base.errors import Reason
from planner.motion.steps import count_cusps, end_of
from planner.planners.hybrid.attempts import Effort, NoLeg, find_leg
from planner.planners.hybrid.headings import via_headings
from planner.planners.hybrid.problem import Leg, Problem, Start
from planner.planners.hybrid.stages import staged_leg
from planner.planners.protocol import Blocked, Evidence, UntilTimeout
from planner.plans.path import concatenated
from planner.scene.fitting import Misses, has_room, nearest_fits, snug_yaws

_VIA_HEADINGS = 16
_CUSP_SCALES = 2.0

_Starts = tuple[Start, ...]
_Arrival = tuple[Leg, CellPose]
"""A leg, and the pose that it was sought to."""
_Legs = tuple[list[Leg], CellPose]
"""All the legs, and the goal that they reach."""


class _Failures(NamedTuple):
    """What all the legs that were not found add up to."""

    last: NoLeg | None = None
    are_proven: bool = True
    depend_on_ends: bool = False
    could_go_on: bool = False
    barrier: complex | None = None

    def plus(self, failure: NoLeg) -> _Failures:
        return _Failures(
            failure,
            self.are_proven and failure.is_proven,
            self.depend_on_ends or failure.cut_graph is None,
            self.could_go_on or failure.could_go_on,
            self.barrier or failure.barrier,
        )


class Chain:
    """Finds the legs of one query. `whole` runs from its start to its goal, and `stops` are all its poses."""

    def __init__(self, whole: Problem, stops: list[CellPose], tolerance: float) -> None:
        self._whole, self._stops, self._tolerance = whole, stops, tolerance
        self._world, self._deadline = whole.scene.world, whole.deadline
        self._failures = _Failures()

    def legs(self, *, persists: bool) -> _Legs:
        """Raises Blocked. If it `persists`, it gives up only with a proof, in the finest bins, or at the deadline."""
        try:
            return self._cheapest(Effort.THOROUGH)
        except Blocked as none_found:
            if not (persists and self._failures.could_go_on):
                raise
            with UntilTimeout():
                return self._cheapest(Effort.PERSISTENT)
            raise Blocked("timeout", none_found.start, none_found.goal, "", none_found.evidence) from None

    def _cheapest(self, effort: Effort) -> _Legs:
        """By the via headings that suit the whole route or, where obstacles spoil that estimate, each leg."""
        whole, own_yaws = self._whole, [yaw for _, yaw in self._stops]
        if not any(map(math.isnan, own_yaws[1:-1])):
            return self._chain(own_yaws, effort)
        places = [whole.starts[0][:2], *map(self._nearest_fit, self._stops[1:])]
        chains = [self._chain(via_headings(whole.scene, whole.floor, whole.search, places, self._deadline), effort)]
        if whole.work.expansions:  # otherwise every leg is one curve, as estimated
            with suppress(Blocked), UntilTimeout():
                chains.append(self._chain(own_yaws, Effort.QUICK))
        return min(chains, key=self._rank)

    def _rank(self, chain: _Legs) -> tuple[float, float]:
        """Nearest the goal, and then the cheapest. Costs know little of the time that a change of gear takes."""
        legs, goal = chain
        cusps = count_cusps(concatenated([leg.steps for leg in legs]))
        stopping = cusps * _CUSP_SCALES * self._whole.floor.steering.scale
        return abs(goal[0] - self._stops[-1][0]), sum(leg.cost for leg in legs) + stopping

    def _nearest_fit(self, stop: CellPose) -> CellPose:
        return next(nearest_fits(self._world, *stop, self._tolerance, self._deadline), stop)[0], stop[1]

    def _chain(self, yaws: list[float], effort: Effort) -> _Legs:
        """A leg to each stop, depth first. Where one is stuck, more than a quick effort tries the stop before anew."""
        legs: list[Leg] = []
        choices = [self._arrivals(self._whole.starts, 1, yaws[1], effort)]
        tried: set[tuple[int, complex, float]] = set()
        farthest = 1
        while choices:
            self._deadline.check()
            index = len(choices)
            farthest = max(farthest, index)
            if (arrival := next(choices[-1], None)) is None:
                del choices[0 if effort is Effort.QUICK else -1 :]
                continue
            leg, (point, yaw) = arrival
            legs[index - 1 :] = [leg]
            if index == len(self._stops) - 1:
                return legs, (point, yaw)
            if math.isnan(yaw):
                yaw = end_of(leg.steps)[1] if len(leg.steps) else leg.start.yaw
            if (index, point, yaw) not in tried:
                tried.add((index, point, yaw))
                choices.append(
                    self._arrivals((self._whole.start_after(leg, (point, yaw)),), index + 1, yaws[index + 1], effort)
                )
        raise self._failure(farthest)

    def _failure(self, index: int) -> Blocked:
        reason: Reason = "unreachable" if has_room(self._world, *self._stops[index]) else "goal_blocked"
        before, failures = self._stops[index - 1], self._failures
        # Only some of the escapes from a start that does not fit, and some of the headings at a via point, were tried.
        has_other_headings = index > 1 and math.isnan(before[1]) and failures.depend_on_ends
        is_proven = failures.are_proven and has_room(self._world, *before) and not has_other_headings
        return Blocked(
            reason, before, self._stops[index], "", Evidence(is_proven, failures.barrier, tolerance=self._tolerance)
        )

    def _arrivals(self, starts: _Starts, index: int, preferred_yaw: float, effort: Effort) -> Iterator[_Arrival]:
        """Legs to a stop and then to the places within the tolerance, nearest first. Only the first gets the effort."""
        wanted, yaw = self._stops[index]
        misses, trapped_in, scale = Misses(wanted), None, self._whole.floor.steering.scale
        for point, _ in nearest_fits(self._world, wanted, yaw, self._tolerance, self._deadline):
            # Nothing far from a start that is shut in can be reached.
            is_too_far = trapped_in is not None and (np.abs(trapped_in - point) > scale).all()
            if misses.cover(point) or is_too_far or not has_room(self._world, point, yaw):
                continue
            failure = yield from self._arrivals_at(
                starts, index, point, preferred_yaw, Effort.QUICK if misses else effort
            )
            if failure is None or failure.cut_graph is None:
                misses.add(point)
            if failure is not None and failure.trapped_in is not None:
                trapped_in = failure.trapped_in
        if not misses:  # no other pose at an earlier stop would help
            raise self._failure(index)

    def _arrivals_at(
        self, starts: _Starts, index: int, point: complex, preferred_yaw: float, effort: Effort
    ) -> Generator[_Arrival, None, NoLeg | None]:
        """Legs to one place, or else why there is none. A via point with no yaw is tried at several headings."""
        yaw = self._stops[index][1]
        is_free_via, preferred = math.isnan(yaw) and index < len(self._stops) - 1, []
        tries_more_headings = is_free_via and effort is not Effort.QUICK
        if is_free_via and not math.isnan(preferred_yaw):
            preferred = list(self._legs_to(starts, point, [preferred_yaw], Effort.QUICK))
        yield from preferred
        if tries_more_headings:
            # Where the body can hardly turn, the middle of its few headings is the likeliest to lead on.
            along = cmath.phase(self._stops[index + 1][0] - starts[0].point)
            middles = sorted(snug_yaws(self._world, point), key=lambda each: -math.cos(each - along))
            for arrival in self._legs_to(starts, point, middles, effort):
                preferred.append(arrival)
                yield arrival
        leg = self._find(starts, (point, yaw), effort)
        if isinstance(leg, NoLeg):
            return None if preferred else leg
        yield leg, (point, yaw)
        if tries_more_headings:
            onward = cmath.phase(self._stops[index + 1][0] - point)
            turns = sorted(range(1 - _VIA_HEADINGS // 2, _VIA_HEADINGS // 2 + 1), key=abs)
            yield from self._legs_to(
                starts, point, [onward + math.tau * turn / _VIA_HEADINGS for turn in turns], effort
            )
        return None

    def _legs_to(self, starts: _Starts, point: complex, yaws: list[float], effort: Effort) -> Iterator[_Arrival]:
        for yaw in yaws:
            if has_room(self._world, point, yaw) and isinstance(leg := self._find(starts, (point, yaw), effort), Leg):
                yield leg, (point, yaw)

    def _find(self, starts: _Starts, goal: CellPose, effort: Effort) -> Leg | NoLeg:
        problem = self._whole._replace(starts=starts, goal=goal)
        if (last := self._failures.last) and (graph := last.cut_graph):
            root = graph.cell_at(goal[0])
            cells = [graph.cell_at(start.point) for start in starts]
            if graph.is_open(root) and all(graph.is_open(cell) and graph.separate(cell, root) for cell in cells):
                return last
        may_be_staged = problem.graph.clusters and effort is not Effort.QUICK and not last
        found = (may_be_staged and staged_leg(problem)) or find_leg(problem, effort)
        if isinstance(found, NoLeg):
            self._failures = self._failures.plus(found)
        return found
