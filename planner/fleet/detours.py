"""Plans on a copy of the map into which other bodies are drawn, and finds places in which to let them pass."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from planner.base.arrays import Bools, Window, area_of, grown, window_of
from planner.base.errors import PlanningError
from planner.config.settings import RobotConfig
from planner.core import Planner
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import INSCRIBED, MOST_COSTLY
from planner.fleet.courses import Course
from planner.fleet.sweeps import paint
from planner.maps.occupancy import OCCUPIED, OccupancyMap

_MOST_REFUGES, _NEARLY = 4, 0.9
_METRES_FOR_TOP_COST = 2.0  # how much farther a refuge may be that has room on all sides


class Stretch(NamedTuple):
    """Some steps of another's course."""

    course: Course
    first: int
    end: int

    @classmethod
    def whole(cls, course: Course) -> Stretch:
        return cls(course, 0, len(course.poses) + 1)


class Scratch:
    """One for each planner, whichever robots use it. The planner is copied only once that is needed."""

    def __init__(self, planner: Planner) -> None:
        self.original = planner

    @cached_property
    def _copy(self) -> Planner:
        return copy.copy(self.original)

    @contextmanager
    def blocking(self, stretches: Collection[Stretch], gap: float, ends: Sequence[Course]) -> Iterator[Planner]:
        """A planner whose walls include all that is within `gap` of the stretches, except where its own `ends` are."""
        if not stretches:
            yield self.original
            return
        planner, patches = self._copy, []
        grid = planner.map
        for stretch in stretches:
            window = _window_round(grid, stretch, gap)
            cells = _cells_near(grid, window, [stretch], gap + grid.resolution / 2)
            cells &= ~_cells_near(grid, window, [*map(Stretch.whole, ends)], 2 * grid.resolution)
            if cells.any():
                before = planner.map.base[area_of(window)].copy()
                planner.update(np.where(cells, OCCUPIED, before), window[0], window[2])
                patches.append((before, window[0], window[2]))
        try:
            yield planner
        finally:
            for patch in reversed(patches):
                planner.update(*patch)


def refuges(
    planner: Planner, start: Course, passing: Sequence[Course], gap: float, *, in_the_open: bool
) -> Iterator[tuple[float, float]]:
    """The nearest places that a robot might reach, and at which it is clear of those courses at any heading.

    `in_the_open` asks for those that leave room for the like of it on every side, or as much as there is.
    """
    grid, body = planner.map, start.body
    reach = body.outer_radius + body.margin
    room_m = 3 * (reach + gap) * in_the_open
    # A disc that fits wherever the robot does shows which floor is within reach, and how far.
    disc = RobotConfig(radius=max(max(body.inner_radius, 0.0) + body.margin - grid.resolution, 0.0))
    config = msgspec.structs.replace(planner.config, robot=disc)
    inflation_m = max(config.costmap.inflation_radius, room_m)  # clearance is known only that far
    scout = Planner(grid, config.updated({"search.algorithm": "astar", "costmap.inflation_radius": inflation_m}))
    try:
        costs = scout.cost_field(start.poses[0, :2].tolist()).costs
    except PlanningError:
        return
    stretches, halo = [*map(Stretch.whole, passing)], reach + gap + grid.resolution
    is_clear = ~_cells_near(grid, scout.costmap.whole, stretches, halo) & (planner.costmap.costs < INSCRIBED)
    cells = np.flatnonzero(np.isfinite(costs) & is_clear)
    clearances_m = scout.costmap.clearance.ravel()[cells] * (grid.resolution / SIXTEENTHS)
    cells = cells[clearances_m >= min(room_m, _NEARLY * clearances_m.max(initial=0))]
    ranks = costs.ravel()[cells] + _METRES_FOR_TOP_COST * planner.costmap.costs.ravel()[cells] / MOST_COSTLY
    rows, columns = np.divmod(cells, costs.shape[1])
    places = grid.to_map(columns + 1j * rows + (0.5 + 0.5j))
    for _ in range(_MOST_REFUGES):
        if not len(places):
            return
        place = complex(places[ranks.argmin()])
        yield place.real, place.imag
        is_apart = abs(places - place) > reach
        places, ranks = places[is_apart], ranks[is_apart]


def _window_round(grid: OccupancyMap, stretch: Stretch, gap: float) -> Window:
    course, first, end = stretch
    reach_cells = math.ceil((course.body.outer_radius + course.body.margin + gap) / grid.resolution) + 2
    rows, columns = grid.data.shape
    cells = grid.to_cells(course.sweeps.steps["point"][first:end])
    return grown(
        window_of(cells.real.clip(0, columns - 1) + 1j * cells.imag.clip(0, rows - 1)), reach_cells, (rows, columns)
    )


def _cells_near(grid: OccupancyMap, window: Window, stretches: Sequence[Stretch], halo: float) -> Bools:
    bottom, top, left, right = window
    cells, first_centre = (
        np.zeros((top - bottom, right - left), np.bool_),
        grid.to_map(complex(left + 0.5, bottom + 0.5)),
    )
    for course, first, end in stretches:
        # Bodies this close together leave no notch that matters.
        apart = course.sweeps.moved[first:end] // ((course.body.outer_radius + course.body.margin + halo) / 4)
        steps = course.sweeps.steps[first:end][np.append(apart[1:] != apart[:-1], True) | (apart == apart[0])]
        paint(course.body, steps, halo, first_centre, grid.cell_side, cells)
    return cells
