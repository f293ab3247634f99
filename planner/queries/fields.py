"""One search for many robots: the cost to a goal from everywhere, and between all pairs of stations."""

from __future__ import annotations

import dataclasses
import math
from functools import cached_property, partial

import numpy as np

from planner.base import values
from planner.base.arrays import Floats, read_only
from planner.base.deadline import Deadline
from planner.base.values import Pose, PoseLike
from planner.collision.body import disc_fits
from planner.planners.grid.ends import Link, link_along, links_from, squeeze
from planner.planners.grid.legs import through_centres
from planner.planners.grid.router import GridPlanner
from planner.planners.protocol import Blocked
from planner.planners.scene import Scene
from planner.plans.plan import Plan
from planner.queries.failures import answer, failure, raised
from planner.queries.pipeline import plan_with, stops_of
from planner.queries.snapshots import Snapshots
from planner.search.grid.search import GridSearch, each_with_a_search


class CostField:
    """The optimal cost to the nearest of some goals, on the map as it was when the field was made. Thread-safe."""

    def __init__(self, snapshots: Snapshots, goals: list[Pose]) -> None:
        self._snapshots = snapshots
        self._scene = scene = snapshots.keep(self)
        self._goals: dict[int, tuple[Link, Pose]] = {}
        for goal in goals:
            stop = scene.map.pose_to_cells(goal)
            if not (links := _links(scene, stop[0])):
                blocked = Blocked("goal_blocked" if scene.map.contains(stop[0]) else "goal_outside_map", stop, stop)
                raise failure(snapshots.version_of(scene), blocked)
            self._goals |= {link.cell: (link, goal) for link in links if link.cell not in self._goals}
        self._search = GridSearch(scene.map.data.size)
        self._search.flood(scene.graph, list(self._goals), Deadline())

    @cached_property
    def costs(self) -> Floats:
        """`[row, column]`, on the scale of `plan.cost`; inf where there is no way. Read-only."""
        return read_only(self._search.costs(self._scene.map.resolution))

    def plan(self, start: PoseLike) -> Plan:
        """Plans to the nearest goal, without another search.

        Args:
            start: `(x, y)` or `(x, y, yaw)`.

        Returns:
            The plan.

        Raises:
            PlanningError: The start is blocked, off the map, or cut off from every goal.

        >>> office.cost_field((2, 2)).plan((4, 6)).bound
        1.0
        """
        pose, first_goal = values.pose("start", start), next(iter(self._goals.values()))[1]
        return raised(answer(self._snapshots, self._scene, first_goal, partial(self._plan, pose, first_goal)))

    def _plan(self, start: Pose, first_goal: Pose) -> Plan:
        scene, settings = self._scene, self._scene.config.search
        deadline = Deadline(settings.timeout)
        planner = GridPlanner(scene, self._search, deadline)
        route, here = planner.leave(stops_of(scene, [start, first_goal]))
        links = [link for link in _links(scene, here) if self._search.cost(link.cell) < math.inf]
        if not links:
            raise Blocked("unreachable", (here, route.stops[0][1]), route.stops[1])
        link = min(links, key=lambda link: self._search.cost(link.cell) + link.length)
        centres, route.cost = self._search.way_from(link.cell)
        goal_link, goal = self._goals[scene.graph.cell_at(centres[-1])]
        route.stops[1] = scene.map.pose_to_cells(goal)
        is_there = here == goal_link.points[0]
        route.legs.append(np.array([here]) if is_there else through_centres(scene, link, centres, goal_link))
        plan = plan_with(scene, planner, lambda *_: route, [start, goal], settings.goal_tolerance, deadline)
        return dataclasses.replace(plan, bound=1.0)


def cost_matrix(scene: Scene, stations: list[Pose]) -> Floats:
    """`[from, to]`. A station that is off the map, or where the body does not fit, has no way to any other."""
    links = [_links(scene, scene.map.pose_to_cells(station)[0]) for station in stations]
    cells = np.array([link.cell for own in links for link in own], np.int64)
    owners = np.repeat(np.arange(len(links)), [len(own) for own in links])
    matrix = np.full((len(stations), len(stations)), math.inf)
    np.fill_diagonal(matrix, 0.0)

    def fill_row(search: GridSearch, station: int) -> None:
        later = owners > station  # costs are the same both ways
        if links[station] and later.any():
            search.flood(scene.graph, [link.cell for link in links[station]], Deadline(), until=cells[later].tolist())
            np.minimum.at(matrix[station], owners[later], search.costs_at(cells[later]) * scene.map.resolution)
            matrix[station + 1 :, station] = matrix[station, station + 1 :]

    each_with_a_search(scene.graph, fill_row, range(len(stations)))
    return matrix


def _links(scene: Scene, point: complex) -> list[Link]:
    if not disc_fits(scene.world, point):
        return []
    if links := links_from(scene, point):
        return links
    way = squeeze(scene, point, complex(math.inf), lambda _: True, Deadline())
    return [link_along(scene, way)] if way else []
