"""A drivable route through a list of stops: escape, legs, headings at the stops between, and the goal's tolerance."""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from planner.deadline import Deadline
from planner.errors import Reason
from planner.hybrid.curves import MOTIONS, cheapest_curve, new_curve
from planner.hybrid.driving import floor_of
from planner.hybrid.escape import escapes
from planner.hybrid.headings import via_headings
from planner.hybrid.leg import Leg, LegSearch, Start
from planner.hybrid.path import Steps, end_of, joined, recut
from planner.hybrid.steering import steering_of
from planner.hybrid.zone_exit import zone_exits
from planner.route import Blocked, Misses, Route, Stop, has_room, nearest_fits
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph
from planner.search.zone import zone_around
from planner.smoothing.curves import smooth
from planner.waypoints import check_count

_WIDEST_TURN = math.pi / 2  # well short of the half circle that two poses would leave ambiguous
_VIA_HEADINGS = 16
_SCRAPING_RATE = 2.0  # times the costliest floor, so that the search prefers a short escape
_KEEPOUT_RATE = 50.0  # so that it takes the shortest way out from which there is a way on


def hybrid_route(
    graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline
) -> Route:
    """`tolerance` is in cells. Raises Blocked if a leg has no answer."""
    return _Router(graph, search, stops, tolerance, deadline).route()


def open_floor_turns(graph: GridGraph, start: Stop, goal: Stop) -> list[float]:
    """The turn of each motion of the cheapest curve."""
    curve = new_curve()
    cheapest_curve(steering_of(graph.config, graph.costmap.map.resolution), *start, *goal, curve)
    return [turn for _, turn in curve[:MOTIONS].tolist()]


class _Router:
    def __init__(
        self, graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline
    ) -> None:
        self._graph, self._world, self._floor = graph, graph.world, floor_of(graph)
        self._stops, self._tolerance, self._deadline = stops, tolerance, deadline
        self._search, self._legs = search, LegSearch(graph, self._floor, search, deadline)
        self._escapes: dict[Start, Steps] = {}

    def route(self) -> Route:
        starts = self._starts()
        for before, stop in itertools.pairwise(self._stops):
            self._deadline.check()
            if not self._tolerance and not has_room(self._world, *stop):
                raise Blocked("goal_blocked", before, stop)
        legs, goal = self._cheapest_chain(starts)
        origin = legs[0].start
        escape = self._escapes.get(origin)
        pieces = [] if escape is None else [escape]
        for index, leg in enumerate(legs):
            free_start = index == 0 and escape is None and math.isnan(self._stops[0][1])
            free_end = index == len(legs) - 1 and math.isnan(goal[1])
            if self._graph.config.smoothing.enabled and not leg.is_direct:
                pieces.append(smooth(self._world, self._floor, leg.steps, free_start, free_end, self._deadline))
            else:
                pieces.append(leg.steps)

        spacing = self._graph.config.export.spacing / self._graph.costmap.map.resolution or math.inf
        check_count(sum(float(np.abs(piece["length"]).sum()) for piece in pieces) / spacing)  # before taking the memory
        steps = joined(recut(piece, spacing, _WIDEST_TURN) for piece in pieces)
        check_count(len(steps) + 1)
        last_yaw = steps[-1]["yaw"] + steps[-1]["turn"] if len(steps) else origin.yaw
        return Route(
            np.append(steps["point"], goal[0]),
            np.append(steps["yaw"], last_yaw if math.isnan(goal[1]) else goal[1]),
            np.append(0.0, steps["length"]),
            sum(leg.cost for leg in legs),
            self._legs.expansions,
            0.0 if escape is None else float(np.abs(escape["length"]).sum()),
            goal[0] != self._stops[-1][0],
        )

    def _starts(self) -> list[Start]:
        """The start itself, or the end of each way out of it."""
        graph, steering, start = self._graph, self._floor.steering, self._stops[0]
        if has_room(self._world, *start):
            return [Start(*start)]
        if zone := zone_around(graph, start[0], self._deadline):
            ways, rate = zone_exits(self._world, zone, steering, *start, self._deadline), _KEEPOUT_RATE
        else:
            ways, rate = escapes(graph, steering, *start, self._deadline), _SCRAPING_RATE
        for steps in ways:
            cost = rate * (1 + self._floor.cost_penalty) * float(np.abs(steps["length"]).sum())
            self._escapes[Start(*end_of(steps), cost)] = steps
        if not self._escapes:
            raise Blocked("start_blocked", start, self._stops[1])
        return list(self._escapes)

    def _cheapest_chain(self, starts: list[Start]) -> tuple[list[Leg], Stop]:
        """By the headings that suit the whole route or, where obstacles spoil that estimate, leg by leg."""
        own_yaws = [yaw for _, yaw in self._stops]
        if not any(map(math.isnan, own_yaws[1:-1])):
            return self._chain(starts, own_yaws)
        places = [starts[0][:2], *map(self._nearest_fit, self._stops[1:])]
        chains = [self._chain(starts, via_headings(self._graph, self._floor, self._search, places, self._deadline))]
        if not all(leg.is_direct for leg in chains[0][0]):
            with suppress(Blocked):
                chains.append(self._chain(starts, own_yaws, may_backtrack=False))
        return min(chains, key=lambda chain: (abs(chain[1][0] - self._stops[-1][0]), sum(leg.cost for leg in chain[0])))

    def _nearest_fit(self, stop: Stop) -> Stop:
        return next(nearest_fits(self._world, *stop, self._tolerance, self._deadline), stop)[0], stop[1]

    def _chain(self, starts: list[Start], yaws: list[float], *, may_backtrack: bool = True) -> tuple[list[Leg], Stop]:
        """A leg to each stop, depth first: where one is stuck, the stop before it is reached in another pose."""
        legs: list[Leg] = []
        choices = [self._arrivals(starts, 1, yaws[1])]
        tried: set[tuple[int, complex, float]] = set()
        farthest = 1
        while choices:
            self._deadline.check()
            index = len(choices)
            farthest = max(farthest, index)
            if (arrival := next(choices[-1], None)) is None:
                del choices[-1 if may_backtrack else 0 :]
                continue
            leg, (point, yaw) = arrival
            legs[index - 1 :] = [leg]
            if index == len(self._stops) - 1:
                return legs, (point, yaw)
            if math.isnan(yaw):
                yaw = end_of(leg.steps)[1] if len(leg.steps) else leg.start.yaw
            if (index, point, yaw) not in tried:
                tried.add((index, point, yaw))
                choices.append(self._arrivals([Start(point, yaw)], index + 1, yaws[index + 1]))
        raise self._failure(farthest)

    def _failure(self, index: int) -> Blocked:
        reason: Reason = "unreachable" if has_room(self._world, *self._stops[index]) else "goal_blocked"
        return Blocked(reason, self._stops[index - 1], self._stops[index])

    def _arrivals(self, starts: list[Start], index: int, preferred_yaw: float) -> Iterator[tuple[Leg, Stop]]:
        """Legs to a stop and then to the places within the tolerance, nearest first."""
        wanted, yaw = self._stops[index]
        misses, trapped_in = Misses(wanted), None
        for point, _ in nearest_fits(self._world, wanted, yaw, self._tolerance, self._deadline):
            # Nothing far from a start that is shut in can be reached.
            is_too_far = trapped_in is not None and np.abs(trapped_in - point).min() > self._floor.steering.scale
            if misses.cover(point) or is_too_far or not has_room(self._world, point, yaw):
                continue
            is_reached = False
            for arrival in self._arrivals_at(starts, index, point, preferred_yaw, is_thorough=not misses):
                is_reached = True
                yield arrival
            if is_reached or not self._legs.is_cut_off:
                misses.add(point)
            if not is_reached and self._legs.trapped_in is not None:
                trapped_in = self._legs.trapped_in
        if not misses:  # even the inscribed disc has no way, so no other pose at an earlier stop would help
            raise self._failure(index)

    def _arrivals_at(
        self, starts: list[Start], index: int, point: complex, preferred_yaw: float, *, is_thorough: bool
    ) -> Iterator[tuple[Leg, Stop]]:
        """Legs to one place. A via point with no yaw is tried at several headings, the preferred one first."""
        yaw = self._stops[index][1]
        is_free_via = math.isnan(yaw) and index < len(self._stops) - 1
        if is_free_via and not math.isnan(preferred_yaw):
            yield from self._legs_to(starts, [(point, preferred_yaw)], is_thorough=False)
        if not (leg := self._legs.find(starts, (point, yaw), is_thorough)):
            return
        yield leg, (point, yaw)
        if is_free_via and is_thorough:
            onward = cmath.phase(self._stops[index + 1][0] - point)
            turns = sorted(range(1 - _VIA_HEADINGS // 2, _VIA_HEADINGS // 2 + 1), key=abs)
            poses = [(point, onward + math.tau * turn / _VIA_HEADINGS) for turn in turns]
            yield from self._legs_to(starts, poses, is_thorough=True)

    def _legs_to(self, starts: list[Start], poses: list[Stop], *, is_thorough: bool) -> Iterator[tuple[Leg, Stop]]:
        for pose in poses:
            if has_room(self._world, *pose) and (leg := self._legs.find(starts, pose, is_thorough)):
                yield leg, pose
