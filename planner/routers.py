"""A route through the stops by the configured planner, unless the robot has all but arrived."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from planner import grid_routing
from planner.deadline import Deadline
from planner.route import Blocked, Route, Stop, fitting_yaw, has_room
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph

_AT_CELLS, _AT_RADIANS = 0.5, 0.02
_NEAR_METRES = 0.25  # where Nav2's controllers stop by default
_NEEDLESS_TURNING = math.pi / 2
"""A way that turns this much more than its end headings differ is a loop, or a spin there and back."""


class _Router(NamedTuple):
    route: Callable[[GridGraph, GridSearch, list[Stop], float, Deadline], Route]
    open_floor_turns: Callable[[GridGraph, Stop, Stop], list[float]]


def find_route(graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline) -> Route:
    """`tolerance` is in cells. Raises Blocked if a leg has no answer."""
    router = _router(graph.config.algorithm)
    if len(stops) > 2:
        merged = _without_needless_loops(graph, router, stops, tolerance)
        route = router.route(graph, search, merged, tolerance, deadline)
        return route if merged[-1] is stops[-1] else route._replace(goal_moved=True)
    start, goal = stops
    if abs(goal[0] - start[0]) > max(tolerance, _AT_CELLS) or (stay := _one_pose(graph, start, goal)) is None:
        return router.route(graph, search, stops, tolerance, deadline)
    if staying(graph, start, goal, tolerance):
        return stay
    try:
        route = router.route(graph, search, stops, tolerance, deadline)
    except Blocked:
        if _is_near(graph, start, goal, tolerance):
            return stay
        raise
    # Obstacles may force a loop too, and the tolerance may have moved the goal to where the robot already is.
    end = route.points.item(-1), goal[1]
    if _is_at(start, end) or (_is_near(graph, start, end, tolerance) and _is_roundabout(_turns_of(route))):
        return stay
    return route


def staying(graph: GridGraph, start: Stop, goal: Stop, tolerance: float) -> Route | None:
    """The start alone, if it is at the goal, or near it and the way there is roundabout even on open floor."""
    turns = _router(graph.config.algorithm).open_floor_turns
    if _is_at(start, goal) or (_is_near(graph, start, goal, tolerance) and _is_roundabout(turns(graph, start, goal))):
        return _one_pose(graph, start, goal)
    return None


@cache
def _router(algorithm: str) -> _Router:
    if algorithm == "astar":
        return _Router(grid_routing.grid_route, grid_routing.open_floor_turns)
    from planner.hybrid import routing  # `astar` need not wait for this import

    return _Router(routing.hybrid_route, routing.open_floor_turns)


def _one_pose(graph: GridGraph, start: Stop, goal: Stop) -> Route | None:
    """The route of one pose, if the body fits there."""
    yaw = fitting_yaw(graph.world, start[0], goal[1] if math.isnan(start[1]) else start[1])
    if yaw is None:
        return None
    yaw = -graph.costmap.map.origin[2] if math.isnan(yaw) else yaw
    return Route(np.array([start[0]]), np.array([yaw]), np.zeros(1), 0.0, 0, 0.0, goal_moved=True)


def _without_needless_loops(graph: GridGraph, router: _Router, stops: list[Stop], tolerance: float) -> list[Stop]:
    """Moves each stop onto the one before it, where that is near enough and the exact pose would take a loop."""
    merged = stops[:1]
    for stop in stops[1:]:
        before = merged[-1]
        is_needless = (
            (_is_at(before, stop) or _is_near(graph, before, stop, tolerance))
            and _is_roundabout(router.open_floor_turns(graph, before, stop))
            and has_room(graph.world, *before)
        )
        merged.append((before[0], stop[1] if math.isnan(before[1]) else before[1]) if is_needless else stop)
    return merged


def _is_within(pose: Stop, other: Stop, cells: float, radians: float) -> bool:
    # With a NaN, which is any heading, the comparison is false.
    return abs(other[0] - pose[0]) <= cells and not abs(math.remainder(other[1] - pose[1], math.tau)) > radians


def _is_at(pose: Stop, goal: Stop) -> bool:
    return _is_within(pose, goal, _AT_CELLS, _AT_RADIANS)


def _is_near(graph: GridGraph, pose: Stop, goal: Stop, tolerance: float) -> bool:
    cells = min(tolerance, _NEAR_METRES / graph.costmap.map.resolution)
    return tolerance > 0 and _is_within(pose, goal, cells, graph.config.search.goal_yaw_tolerance)


def _turns_of(route: Route) -> list[float]:
    return [math.remainder(turn, math.tau) for turn in np.diff(route.yaws).tolist()]


def _is_roundabout(turns: list[float]) -> bool:
    return sum(map(abs, turns)) - abs(math.remainder(sum(turns), math.tau)) > _NEEDLESS_TURNING
