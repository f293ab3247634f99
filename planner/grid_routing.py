"""An `astar` route from start to finish: the escape, each leg, smoothing and waypoints."""

from __future__ import annotations

import itertools
import math

import numpy as np

from planner import waypoints
from planner.collision import fits
from planner.deadline import Deadline
from planner.route import Blocked, Route, Stop, nearest_fits
from planner.search.ends import escape, path_length
from planner.search.grid import GridSearch
from planner.search.legs import Leg, find_leg
from planner.search.moves import GridGraph
from planner.smoothing.polyline import Style, smooth


def grid_route(graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline) -> Route:
    way_out = leave(graph, stops[0], stops[1], deadline)
    here, legs, goal_moved = way_out[-1], [], False
    for index, (previous, stop) in enumerate(itertools.pairwise(stops), 2):
        goal_fits = fits(graph.world, stop[0], 0.0)
        leg = find_leg(graph, search, here, stop[0], deadline) if goal_fits else None
        if leg is None and tolerance and index == len(stops):
            leg, goal_moved = _leg_to_nearest(graph, search, here, stop[0], tolerance, deadline), True
        if leg is None:
            raise Blocked("unreachable" if goal_fits else "goal_blocked", (here, previous[1]), stop)
        legs.append(leg)
        here = stop[0]
    return finish(graph, way_out, legs, stops, search.take_expansions(), goal_moved)


def leave(graph: GridGraph, start: Stop, goal: Stop, deadline: Deadline) -> list[complex]:
    """The way from the start to where the body fits, which is usually the start alone."""
    if fits(graph.world, start[0], 0.0):
        return [start[0]]
    if way_out := escape(graph, start[0], deadline):
        return way_out
    raise Blocked("start_blocked", start, goal)


def finish(
    graph: GridGraph, way_out: list[complex], legs: list[Leg], stops: list[Stop], expansions: int, goal_moved: bool
) -> Route:
    config, resolution = graph.config, graph.costmap.map.resolution
    spacing = config.export.spacing / resolution
    style = _style(graph) if config.smoothing.enabled else None
    parts = [waypoints.along(smooth(graph.world, style, leg.points) if style else leg.points, spacing) for leg in legs]
    stop_yaws = [yaw for _, yaw in stops]
    if len(way_out) > 1:
        parts.insert(0, waypoints.along(np.array(way_out), spacing))
        stop_yaws.insert(1, math.nan)
    points, yaws, lengths = waypoints.chained(parts, stop_yaws)
    if math.isnan(yaws[0]):  # one waypoint, and no yaw given
        yaws[0] = -graph.costmap.map.origin[2]
    return Route(points, yaws, lengths, sum(leg.cost for leg in legs), expansions, path_length(way_out), goal_moved)


def _style(graph: GridGraph) -> Style:
    config = graph.config
    penalty, inflation = config.search.cost_penalty, config.costmap.inflation_radius / graph.costmap.map.resolution
    comfort = min(inflation, graph.costmap.horizon - 1.0) if penalty else 0.0
    return Style(comfort, penalty, max(comfort + graph.world.margin, 2.0) if config.export.spacing else 0.0)


def _leg_to_nearest(
    graph: GridGraph, search: GridSearch, start: complex, goal: complex, tolerance: float, deadline: Deadline
) -> Leg | None:
    for point, _ in nearest_fits(graph.world, goal, 0.0, tolerance, deadline):
        is_on_map = graph.costmap.map.contains(point)
        if is_on_map and (leg := find_leg(graph, search, start, point, deadline, squeezing=False)):
            return leg
    return None
