"""Finds which zones, masks, sensors' marks or unmapped areas make a query fail, by trying it with fewer of them."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose
from planner.base.deadline import Deadline
from planner.base.errors import PlanningError, shown
from planner.collision.validity import first_unsafe_point
from planner.costmap.clearance import SIXTEENTHS
from planner.explanations.offers import has_route
from planner.maps.frame import cells_under
from planner.maps.marks_layer import Marks, marks_on
from planner.maps.site import Site
from planner.maps.site_parts import Mask, Zone
from planner.planners.protocol import Blocked, Evidence, Request, planner_class, planner_for
from planner.scene.scene import Scene
from planner.scene.site_layers import with_site
from planner.search.grid.search import GridSearch

Restriction = Zone | Mask

_MOST_NAMED = 3


def to_blame(scene: Scene, works: Callable[[Scene], bool]) -> list[Restriction]:
    """Restrictions that together stop what fails on this scene from working; none if it fails without the site too."""
    site = scene.site or Site()
    suspects: list[Restriction] = [zone for zone in site.zones if zone.keepout or zone.direction is not None]
    suspects += [mask for mask in site.masks if mask.kind == "keepout"]
    blamed: list[Restriction] = []

    def fails_with_first(count: int) -> bool:
        kept = blamed + suspects[:count]
        zones, masks = [one for one in kept if isinstance(one, Zone)], [one for one in kept if isinstance(one, Mask)]
        fewer = with_site(scene.map, Site({}, tuple(zones), tuple(masks)), scene.config, quietly=True)
        return not works(Scene(fewer, scene.config))

    while suspects and len(blamed) < _MOST_NAMED and not fails_with_first(0):
        last = bisect.bisect_left(range(1, len(suspects)), True, key=fails_with_first)
        blamed.append(suspects[last])
        del suspects[last:]
    return blamed[::-1]


def to_blame_for_trip(scene: Scene, start: CellPose, goal: CellPose) -> list[Restriction]:
    if not scene.site:
        return []
    search, cells = GridSearch(), [scene.graph.cell_at(stop[0]) for stop in (goal, start)]

    def grid_joins(trial: Scene) -> bool:
        search.aim(trial.graph, *cells)
        return search.settle(cells[1], Deadline()) < math.inf

    # The grid answers much sooner than a search over headings.
    is_cut_off = all(map(scene.graph.is_open, cells)) and not grid_joins(scene)
    return to_blame(scene, grid_joins if is_cut_off else lambda trial: _robot_joins(trial, search, start, goal))


def works_with_overhang(scene: Scene, start: CellPose, goal: CellPose) -> bool:
    """Whether a trip that has failed has a route if unmapped space and the map's edge are not solid."""
    if not scene.config.costmap.is_unmapped_solid:
        return False
    trial, size = (
        Scene(scene.map, scene.config.updated({"costmap.inflate_unknown": False})),
        scene.world.reach + scene.world.margin,
    )
    is_cramped = scene.world.clearance < np.minimum(trial.world.clearance, (size + 1) * SIXTEENTHS)
    return bool(trial.graph.moves[is_cramped].any()) and _robot_joins(trial, GridSearch(), start, goal)


def _robot_joins(trial: Scene, search: GridSearch, start: CellPose, goal: CellPose) -> bool:
    try:
        return has_route(trial, search, [start, goal], trial_deadline(trial))
    except PlanningError:
        return False


def trial_deadline(scene: Scene) -> Deadline:
    return Deadline(min(planner_class(scene).trial_seconds, scene.config.search.timeout))


def is_one_way(restriction: Restriction) -> bool:
    return isinstance(restriction, Zone) and not restriction.keepout


def listed(restrictions: list[Restriction]) -> str:
    return " and ".join(
        f"{'one-way' if is_one_way(one) else 'keepout'} {'zone' if isinstance(one, Zone) else 'mask'} {shown(one.name)}"
        for one in restrictions
    )


class Mark(NamedTuple):
    point: complex
    age_seconds: float


def nearest_mark(scene: Scene, point: complex) -> Mark | None:
    """Of the marks that are not on something that the map or the site has anyway."""
    grid, found = scene.map, []
    if layers := marks_on(grid):
        others = grid.painted((slice(None), slice(None)), (each for each in grid.layers if not isinstance(each, Marks)))
    for layer in layers:
        marks = layer.on_map()
        if len(marks := marks[others.ravel()[marks["cell"]] < scene.costmap.lethal_threshold]):
            nearest = marks[abs(marks["point"] - point).argmin()]
            found.append(Mark(complex(nearest["point"]), layer.now_seconds - float(nearest["seconds"])))
    return min(found, key=lambda mark: abs(mark.point - point), default=None)


class MarksTrial:
    """For a trip that has failed on a scene with marks."""

    def __init__(self, scene: Scene, start: CellPose, goal: CellPose, evidence: Evidence) -> None:
        self._scene, self._start, self._goal, self._evidence = scene, start, goal, evidence
        self._cells = scene.graph.cell_at(start[0]), scene.graph.cell_at(goal[0])
        self.unmarked = scene.unmarked()

    @property
    def is_cut_off(self) -> bool:
        """Whether, with the marks, even the grid has no path."""
        return all(map(self._scene.graph.is_open, self._cells)) and self._to_goal.cost(self._cells[0]) == math.inf

    def shutting_mark(self) -> Mark | None:
        """One that is in the way, if there is a path without them."""
        place = self._on_grid_path() if self.is_cut_off else None
        place = self._on_route() if place is None else place
        return None if place is None else nearest_mark(self._scene, place)

    @cached_property
    def _to_goal(self) -> GridSearch:
        search = GridSearch()
        search.flood(self._scene.graph, self._cells[1:], Deadline(), until=self._cells[:1])
        return search

    def _on_grid_path(self) -> complex | None:
        """The last place that is cut off from the goal. The path may cross other marks, which can be got round."""
        graph, search = self.unmarked.graph, GridSearch()
        search.aim(graph, self._cells[1], self._cells[0])
        if search.settle(self._cells[0], Deadline()) == math.inf:
            return None
        path = search.path_from(self._cells[0])[0]
        rows, columns = cells_under(graph.moves.shape, path)
        return complex(path[np.isfinite(self._to_goal.costs_at(rows * graph.columns + columns)).argmax() - 1])

    def _on_route(self) -> complex | None:
        planner = planner_for(self.unmarked, trial_deadline(self.unmarked))
        with suppress(Blocked, PlanningError):
            route = planner.route(Request([self._start, self._goal], self._evidence.tolerance, persists=False))
            if self._evidence.barrier is not None:
                return self._evidence.barrier
            path = route.path
            escaped = path.waypoint_at(route.escape_length - 1e-6)  # an escape touches its wall, marks or none
            place = first_unsafe_point(self._scene.world, path.between(escaped, len(path.steps)))
            return self._start[0] if place is None and escaped else place
        return None
