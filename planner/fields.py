"""One search for many robots: the cost to a goal from everywhere, and between all pairs of stations."""

from __future__ import annotations

import dataclasses
import math
from functools import cached_property, partial

import numpy as np

from planner import values
from planner.arrays import Floats, read_only
from planner.assembly import answer, failure, plan_of, raised, stops_of
from planner.collision import fits
from planner.deadline import Deadline
from planner.grid_routing import finish, leave
from planner.plan import Plan
from planner.route import Blocked
from planner.routers import staying
from planner.search.ends import Link, link_along, links_from, squeeze
from planner.search.grid import GridSearch, each_with_a_search
from planner.search.legs import Leg, joined
from planner.search.moves import GridGraph
from planner.snapshots import Snapshots
from planner.values import Pose, PoseLike


class CostField:
    """The optimal cost to the nearest of some goals, on the map as it was when the field was made. Thread-safe."""

    def __init__(self, snapshots: Snapshots, goals: list[Pose]) -> None:
        self._snapshots = snapshots
        self._graph = graph = snapshots.keep(self)
        self._goals: dict[int, tuple[Link, Pose]] = {}
        for goal in goals:
            stop = graph.costmap.map.pose_to_cells(goal)
            is_on_map = graph.costmap.map.contains(stop[0])
            if not (links := _links(graph, stop[0])):
                blocked = Blocked("goal_blocked" if is_on_map else "goal_outside_map", stop, stop)
                raise failure(snapshots.version_of(graph), blocked)
            self._goals |= {link.cell: (link, goal) for link in links if link.cell not in self._goals}
        self._search = GridSearch(graph.moves.size)
        self._search.flood(graph, list(self._goals), Deadline())

    @cached_property
    def costs(self) -> Floats:
        """`[row, column]`, on the scale of `plan.cost`; inf where there is no way. Read-only."""
        return read_only(self._search.costs(self._graph.costmap.map.resolution))

    def plan(self, start: PoseLike) -> Plan:
        """A plan to the nearest goal, without another search."""
        pose, first_goal = values.pose("start", start), next(iter(self._goals.values()))[1]
        return raised(answer(self._snapshots, self._graph, first_goal, partial(self._plan, pose, first_goal)))

    def _plan(self, pose: Pose, first_goal: Pose) -> Plan:
        graph, deadline = self._graph, Deadline(self._graph.config.search.timeout)
        stops = stops_of(graph, [pose, first_goal])
        way_out = leave(graph, stops[0], stops[1], deadline)
        links = [link for link in _links(graph, way_out[-1]) if self._search.cost(link.cell) < math.inf]
        if not links:
            raise Blocked("unreachable", (way_out[-1], stops[0][1]), stops[1])
        link = min(links, key=lambda link: self._search.cost(link.cell) + link.length)
        centres, cost = self._search.way_from(link.cell)
        goal_link, goal = self._goals[graph.cell_at(centres[-1])]
        stops[1] = graph.costmap.map.pose_to_cells(goal)
        route = staying(graph, stops[0], stops[1], graph.config.search.goal_tolerance / graph.costmap.map.resolution)
        if route is None:
            is_there = way_out[-1] == goal_link.points[0]
            leg = Leg(np.array(way_out[-1:]) if is_there else joined(graph, link, centres, goal_link), cost)
            route = finish(graph, way_out, [leg], stops, 0, False, deadline)
        return dataclasses.replace(plan_of(graph, route, pose, goal, deadline), bound=1.0)


def cost_matrix(graph: GridGraph, stations: list[Pose]) -> Floats:
    """`[from, to]`. A station that is off the map, or where the body does not fit, has no way to any other."""
    grid = graph.costmap.map
    points = [grid.pose_to_cells(station)[0] for station in stations]
    links = [_links(graph, point) for point in points]
    cells = np.array([link.cell for own in links for link in own], np.int64)
    owners = np.repeat(np.arange(len(links)), [len(own) for own in links])
    matrix = np.full((len(stations), len(stations)), math.inf)
    np.fill_diagonal(matrix, 0.0)

    def fill_row(search: GridSearch, station: int) -> None:
        later = owners > station  # costs are the same both ways
        if links[station] and later.any():
            search.flood(graph, [link.cell for link in links[station]], Deadline(), until=cells[later].tolist())
            np.minimum.at(matrix[station], owners[later], search.costs_at(cells[later]) * grid.resolution)
            matrix[station + 1 :, station] = matrix[station, station + 1 :]

    each_with_a_search(graph, fill_row, range(len(stations)))
    return matrix


def _links(graph: GridGraph, point: complex) -> list[Link]:
    if not fits(graph.world, point, 0.0):
        return []
    if links := links_from(graph, point):
        return links
    way = squeeze(graph, point, complex(math.inf), lambda _: True, Deadline())
    return [link_along(graph, way)] if way else []
