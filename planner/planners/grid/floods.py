"""One grid search for many routes: from everywhere to some goals, and between all pairs of stations."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from planner.base.arrays import Bools, CellPose, Floats
from planner.base.deadline import Deadline
from planner.collision.body import disc_fits
from planner.planners.grid.ends import Link, links_from
from planner.planners.grid.escape import way_out
from planner.planners.grid.gaps import links_along_gap, may_have_gaps
from planner.planners.grid.legs import GridLeg, straight_leg, through_centres
from planner.planners.protocol import Blocked, Evidence, Route
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch, each_with_a_search

Finish = Callable[[list[CellPose], list[complex], GridLeg, Deadline], Route]
"""Makes the route of some poses from its escape and its leg."""


class GridField:
    """A `protocol.Field`."""

    def __init__(self, scene: Scene, search: GridSearch, goals: list[CellPose], finish: Finish) -> None:
        self._scene, self._search, self._goals, self._finish = scene, search, goals, finish
        self._links: dict[int, tuple[Link, int]] = {}
        for index, goal in enumerate(goals):
            if not (links := _links(scene, goal[0], arriving=True)):
                raise Blocked("goal_blocked" if scene.map.contains(goal[0]) else "goal_outside_map", goal, goal)
            self._links |= {link.cell: (link, index) for link in links if link.cell not in self._links}
        search.flood(scene.graph, list(self._links), Deadline())

    def costs(self) -> Floats:
        return self._search.costs(self._scene.map.resolution)

    def route_from(self, start: CellPose, deadline: Deadline) -> tuple[int, Route]:
        escape = way_out(self._scene, start, self._goals[0], deadline)
        leg, nearest = self._leg_from(escape[-1])
        if leg is None:
            evidence = Evidence(is_proven=len({point for point, _ in self._goals}) == len(escape) == 1)
            raise Blocked("unreachable", (escape[-1], start[1]), self._goals[0], evidence=evidence)
        route = self._finish([start, self._goals[nearest]], escape, leg, deadline)
        route.bound = 1.0
        return nearest, route

    def _leg_from(self, here: complex) -> tuple[GridLeg | None, int]:
        """The leg to the nearest goal, and that goal's index."""
        scene, search, links = self._scene, self._search, _links(self._scene, here)
        leg, nearest = None, 0
        if joined := [link for link in links if search.cost(link.cell) < math.inf]:
            link = min(joined, key=lambda link: search.cost(link.cell) + link.length)
            centres, cost = search.path_from(link.cell)
            goal_link, nearest = self._links[scene.graph.cell_at(centres[-1])]
            is_there = here == goal_link.points[0]
            leg = GridLeg(np.array([here]) if is_there else through_centres(scene, link, centres, goal_link), cost)
        for index, (goal, _) in enumerate(self._goals if scene.graph.is_directed else ()):
            if straight := straight_leg(scene, here, goal, leg.cost if leg else math.inf):
                leg, nearest = straight, index
        return leg, nearest


def flooded_costs(scene: Scene, poses: list[CellPose], deadline: Deadline) -> tuple[Floats, Bools]:
    """The grid's costs, and the pairs without one that the tolerance or a gap off the cells' centres might join."""
    points, origins = [point for point, _ in poses], list(range(len(poses)))
    for index, pose in enumerate(poses):
        if scene.map.contains(pose[0]) and not disc_fits(scene.world, pose[0]):
            with suppress(Blocked):  # its plans start where its escape ends
                points.append(way_out(scene, pose, pose, deadline)[-1])
                origins[index] = len(points) - 1
    matrix = _costs_between(scene, points, deadline)
    if len(points) > len(poses):
        matrix = matrix[origins, : len(poses)]
        np.fill_diagonal(matrix, 0.0)
    is_open, fits = np.isinf(matrix), np.array([disc_fits(scene.world, point) for point in points], np.bool_)
    is_open &= fits[origins, None]
    if not scene.config.search.goal_tolerance:
        is_open &= fits[: len(poses)]
        is_open &= is_open.any() and may_have_gaps(scene)
    return matrix, is_open


def _costs_between(scene: Scene, stations: list[complex], deadline: Deadline) -> Floats:
    """`[from, to]`. A station that is off the map, or where the body does not fit, has no path to any other."""
    links, is_directed = [_links(scene, point) for point in stations], scene.graph.is_directed
    arrivals = [_links(scene, point, arriving=True) for point in stations] if is_directed else links
    cells = np.array([link.cell for own in links for link in own], np.int64)
    owners = np.repeat(np.arange(len(links)), [len(own) for own in links])
    matrix = np.full((len(stations), len(stations)), math.inf)
    np.fill_diagonal(matrix, 0.0)

    def fill_column(search: GridSearch, goal: int) -> None:
        wanted = owners != goal if is_directed else owners > goal
        if not (arrivals[goal] and wanted.any()):
            return
        deadline.check()
        search.flood(scene.graph, [link.cell for link in arrivals[goal]], deadline, until=cells[wanted].tolist())
        np.minimum.at(matrix[:, goal], owners[wanted], search.costs_at(cells[wanted]))
        if not is_directed:
            matrix[goal, goal + 1 :] = matrix[goal + 1 :, goal]
        for start in range(len(stations) if is_directed else 0):
            if links[start] and (leg := straight_leg(scene, stations[start], stations[goal], matrix[start, goal])):
                matrix[start, goal] = leg.cost

    each_with_a_search(scene.graph, fill_column, range(len(stations)))
    matrix *= scene.map.resolution
    return matrix


def _links(scene: Scene, point: complex, *, arriving: bool = False) -> list[Link]:
    if not disc_fits(scene.world, point):
        return []
    return links_from(scene, point, arriving=arriving) or links_along_gap(scene, point, arriving=arriving)
