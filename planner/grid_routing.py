"""An `astar` route from start to finish: the escape, each leg, smoothing and waypoints."""

from __future__ import annotations

import cmath
import itertools
import math

import numpy as np

from planner import waypoints
from planner.collision import fits
from planner.deadline import Deadline
from planner.route import Blocked, Route, Stop, nearest_fits
from planner.search.ends import escape, links_from, path_length
from planner.search.grid import GridSearch
from planner.search.legs import Leg, find_leg
from planner.search.moves import GridGraph
from planner.search.zone import Zone, zone_around
from planner.smoothing.polyline import Style, smooth


def grid_route(graph: GridGraph, search: GridSearch, stops: list[Stop], tolerance: float, deadline: Deadline) -> Route:
    way_out = leave(graph, stops[0], stops[1], deadline)
    here, legs, has_moved = way_out[-1], [], False
    for previous, stop in itertools.pairwise(stops):
        deadline.check()
        goal_fits = fits(graph.world, stop[0], 0.0)
        leg = find_leg(graph, search, here, stop[0], deadline) if goal_fits else None
        if has_moved := leg is None and tolerance > 0:
            leg = _leg_to_nearest(graph, search, here, stop[0], tolerance, deadline)
        if leg is None:
            raise Blocked("unreachable" if goal_fits else "goal_blocked", (here, previous[1]), stop)
        legs.append(leg)
        here = leg.points.item(-1)
    return finish(graph, way_out, legs, stops, search.take_expansions(), has_moved, deadline)


def open_floor_turns(graph: GridGraph, start: Stop, goal: Stop) -> list[float]:
    """The turns on the spot before and after a straight line, where a heading is given."""
    headings = [start[1], cmath.phase(goal[0] - start[0]) if goal[0] != start[0] else math.nan, goal[1]]
    given = [heading for heading in headings if not math.isnan(heading)]
    return [math.remainder(after - before, math.tau) for before, after in itertools.pairwise(given)]


def leave(graph: GridGraph, start: Stop, goal: Stop, deadline: Deadline) -> list[complex]:
    """The way from the start to where the body fits, which is usually the start alone."""
    if fits(graph.world, start[0], 0.0):
        return [start[0]]
    zone = zone_around(graph, start[0], deadline)
    if way_out := _leave_zone(zone, start[0], deadline) if zone else escape(graph, start[0], deadline):
        return way_out
    raise Blocked("start_blocked", start, goal)


def _leave_zone(zone: Zone, start: complex, deadline: Deadline) -> list[complex]:
    """The shortest way out, after backing off any wall; empty if there is none."""
    inside, point = zone.graph, start - zone.corner
    off_wall = [point] if fits(inside.world, point, 0.0) else escape(inside, point, deadline)
    links = links_from(inside, off_wall[-1]) if off_wall else []
    lengths = [link.length + zone.distances.cost(link.cell) for link in links]
    if min(lengths, default=math.inf) == math.inf:
        return []
    link = links[lengths.index(min(lengths))]
    way = np.concatenate((link.points[:-1], zone.distances.way_from(link.cell)[0]))
    straight = smooth(inside.world, Style(comfort=0.0, cost_penalty=0.0, corner=0.0), way, deadline)
    return [start, *(place + zone.corner for place in [*off_wall, *straight[1:].tolist()][1:])]


def finish(
    graph: GridGraph,
    way_out: list[complex],
    legs: list[Leg],
    stops: list[Stop],
    expansions: int,
    goal_moved: bool,
    deadline: Deadline,
) -> Route:
    config, resolution = graph.config, graph.costmap.map.resolution
    spacing = config.export.spacing / resolution
    style = _style(graph) if config.smoothing.enabled else None
    parts = [
        waypoints.along(smooth(graph.world, style, leg.points, deadline) if style else leg.points, spacing)
        for leg in legs
    ]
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
        if leg := find_leg(graph, search, start, point, deadline, squeezing=False):
            return leg
    return None
