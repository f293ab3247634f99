"""A drivable route through a list of stops: escape, legs, headings at the stops between, and the goal's tolerance."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator

import numpy as np

from planner.collision import motion_is_clear, moved
from planner.deadline import Deadline
from planner.errors import Reason
from planner.hybrid.driving import floor_of
from planner.hybrid.escape import escapes
from planner.hybrid.leg import Leg, LegSearch, Start
from planner.hybrid.path import Steps, joined, recut
from planner.route import Blocked, Route, Stop, fitting_yaw, nearest_fits
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph
from planner.smoothing.curves import smooth
from planner.waypoints import check_count

_WIDEST_TURN = math.pi / 2  # well short of the half circle that two poses would leave ambiguous
_VIA_HEADINGS = 16
_SCRAPING_RATE = 2.0  # times the costliest floor, so that the search prefers a short escape


def hybrid_route(
    graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline
) -> Route:
    """`tolerance` is in cells. Raises Blocked if a leg has no answer."""
    return _Router(graph, search, stops, tolerance, deadline).route()


class _Router:
    def __init__(
        self, graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline
    ) -> None:
        self._graph, self._world, self._floor = graph, graph.world, floor_of(graph)
        self._stops, self._tolerance, self._deadline = stops, tolerance, deadline
        self._legs = LegSearch(graph, self._floor, search, deadline)
        self._escapes: dict[Start, Steps] = {}

    def route(self) -> Route:
        starts = self._starts()
        for index in range(1, len(self._stops) - (self._tolerance > 0)):
            if not self._has_room(*self._stops[index]):
                raise Blocked("goal_blocked", self._stops[index - 1], self._stops[index])
        legs, goal = self._chain(starts)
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

    def _has_room(self, point: complex, yaw: float) -> bool:
        heading = fitting_yaw(self._world, point, yaw)
        return heading is not None and motion_is_clear(
            self._world, point, 0.0 if math.isnan(heading) else heading, 0.0, 0.0
        )

    def _starts(self) -> list[Start]:
        """The start itself, or the end of each way out of it."""
        if self._has_room(*self._stops[0]):
            return [Start(*self._stops[0])]
        for steps in escapes(self._world, self._floor.steering, *self._stops[0], self._deadline):
            cost = _SCRAPING_RATE * (1 + self._floor.cost_penalty) * abs(steps[-1].item()[2])
            self._escapes[Start(*_end_of(steps), cost)] = steps
        if not self._escapes:
            raise Blocked("start_blocked", self._stops[0], self._stops[1])
        return list(self._escapes)

    def _chain(self, starts: list[Start]) -> tuple[list[Leg], Stop]:
        """A leg to each stop, depth first: where one is stuck, the stop before it is reached at another heading."""
        legs: list[Leg] = []
        choices = [self._arrivals(starts, 1)]
        tried: set[tuple[int, float]] = set()
        farthest = 1
        while choices:
            index = len(choices)
            farthest = max(farthest, index)
            if (arrival := next(choices[-1], None)) is None:
                choices.pop()
                continue
            leg, stop = arrival
            legs[index - 1 :] = [leg]
            if index == len(self._stops) - 1:
                return legs, stop
            yaw = stop[1] if not math.isnan(stop[1]) else _end_of(leg.steps)[1] if len(leg.steps) else leg.start.yaw
            if (index, yaw) not in tried:
                tried.add((index, yaw))
                choices.append(self._arrivals([Start(stop[0], yaw)], index + 1))
        raise self._failure(farthest)

    def _failure(self, index: int) -> Blocked:
        reason: Reason = "unreachable" if self._has_room(*self._stops[index]) else "goal_blocked"
        return Blocked(reason, self._stops[index - 1], self._stops[index])

    def _arrivals(self, starts: list[Start], index: int) -> Iterator[tuple[Leg, Stop]]:
        """Legs to a stop, the preferred one first."""
        point, yaw = stop = self._stops[index]
        is_goal = index == len(self._stops) - 1
        if is_goal and self._tolerance > 0:
            yield from self._near_arrivals(starts, stop)
        elif leg := self._legs.find(starts, stop):
            yield leg, stop
            if math.isnan(yaw) and not is_goal:
                onward = cmath.phase(self._stops[index + 1][0] - point)
                for turn in sorted(range(1 - _VIA_HEADINGS // 2, _VIA_HEADINGS // 2 + 1), key=abs):
                    pose = point, onward + math.tau * turn / _VIA_HEADINGS
                    if self._has_room(*pose) and (leg := self._legs.find(starts, pose)):
                        yield leg, pose
        elif self._legs.is_cut_off:  # no heading at an earlier stop would help
            raise self._failure(index)

    def _near_arrivals(self, starts: list[Start], goal: Stop) -> Iterator[tuple[Leg, Stop]]:
        """Legs to the poses within the tolerance, nearest first."""
        failed, trapped_in = np.empty(0, np.complex128), None
        for point, _ in nearest_fits(self._world, *goal, self._tolerance, self._deadline):
            # Poses right beside one that no manoeuvre reached, or away from a start that is shut in, would fail too.
            if (
                np.abs(failed - point).min(initial=math.inf) < max(1.0, abs(point - goal[0]) / 4)
                or (trapped_in is not None and np.abs(trapped_in - point).min() > self._floor.steering.scale)
                or not self._has_room(point, goal[1])
            ):
                continue
            if leg := self._legs.find(starts, (point, goal[1]), is_thorough=not len(failed)):
                yield leg, (point, goal[1])
            elif not self._legs.is_cut_off:
                failed = np.append(failed, point)
                trapped_in = trapped_in if self._legs.trapped_in is None else self._legs.trapped_in


def _end_of(steps: Steps) -> Stop:
    point, yaw, length, turn = steps[-1].item()
    return moved(point, yaw, length, turn), yaw + turn
