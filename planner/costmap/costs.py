"""Clearance and costs for one robot on one map."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.base import limits
from planner.base.arrays import Bools, Bytes, Floats, Int8s, Ints, Longs, Shorts, Window, area_of, grown, read_only
from planner.base.cores import on_all_cores
from planner.base.errors import InputError
from planner.base.jit import inlined, kernel, unsigned
from planner.config.settings import Config
from planner.costmap.clearance import finish_row, sixteenths, step_columns
from planner.costmap.unmapped import unmapped_cells, unmapped_side
from planner.costmap.zones import speed_limits, zones_of
from planner.maps.layers import Layer
from planner.maps.occupancy import OCCUPIED, UNKNOWN, OccupancyMap

MOST_COSTLY, INSCRIBED, LETHAL, NO_INFORMATION = 252, 253, 254, 255
LEAST_HORIZON = 24
"""Clearance is known out to at least this many cells, so that collision tests stride over open floor."""

_BAND_ROWS = 256
_THREADED_CELLS = 500_000
_TABLE_SIZE = 1 << 16
_TIE_METRES = 1e-9


class _Inflation(NamedTuple):
    half_cell_m: float
    robot_radius_m: float
    inflation_radius_m: float
    cost_scaling_factor: float
    horizon: int


class _Scratch(NamedTuple):
    below: Shorts
    running: Shorts
    squared: Ints
    envelope: Longs


class Costmap:
    """`costs` on Nav2's scale, and `clearance` in sixteenths of a cell, which saturates at `horizon` cells.

    Its arrays, and those of its `map`, are read-only views that follow `update`.
    """

    def __init__(self, occupancy: OccupancyMap, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self.horizon = _horizon(occupancy, config)
        settings = config.costmap
        automatic = OCCUPIED if settings.already_inflated else occupancy.occupied_from
        self.lethal_threshold = automatic if settings.lethal_threshold == "auto" else int(settings.lethal_threshold)
        self._inflation = _Inflation(
            occupancy.resolution / 2,
            config.costmap_radius,
            -1.0 if settings.already_inflated else settings.inflation_radius,
            settings.cost_scaling_factor,
            self.horizon,
        )
        self._unmapped_side = unmapped_side(settings, occupancy.resolution)
        self.influence = self.horizon + max(self._unmapped_side - 1, 0)
        """How many cells away a change of occupancy can change a cost."""
        self.ground_costs = _ground_costs(settings.already_inflated, self.lethal_threshold)
        self.zones = zones_of(occupancy, config, MOST_COSTLY)
        self.reserved_setback = 0.0
        """The cells of a one-way zone's setback that belong to other parts of a route."""
        self._table = np.empty(min(4 * self.horizon**2 + 1, _TABLE_SIZE), np.int32)
        _tabulate(self._inflation, self._table)
        self._own(occupancy.copy(), np.empty(occupancy.data.shape, np.uint8), np.empty(occupancy.data.shape, np.uint16))
        self._fill_all(self.whole)

    @property
    def whole(self) -> Window:
        return 0, self.costs.shape[0], 0, self.costs.shape[1]

    @cached_property
    def speed_limits(self) -> Floats:
        """`[row, column]`: the site's limit in m/s, or inf. Read-only."""
        return speed_limits(self.zones, self.costs.shape)

    def grown(self, window: Window, cells: int) -> Window:
        return grown(window, cells, self.costs.shape)

    def copy(self) -> Costmap:
        twin = copy.copy(self)
        twin._own(self._map.copy(), self._costs.copy(), self._clearance.copy())
        return twin

    def update(self, data: Int8s, row: int, column: int) -> Window:
        """Replaces a rectangle of occupancy in place, and returns the window in which costs may have changed."""
        changed = row, row + data.shape[0], column, column + data.shape[1]
        self._map.write(area_of(changed), data)
        window = self.grown(changed, self.influence)
        self._fill_all(window)
        return window

    def add_empty_layer(self, layer: Layer) -> None:
        self._map.add_empty_layer(layer)
        self.map = self._map.view()

    def repaint(self, changed: Window, windows: list[Window]) -> None:
        """Follows a change to the map's layers within one window, which can affect costs only in the others."""
        self._map.repaint(area_of(changed))
        for window in windows:
            self._fill_all(window)

    def _own(self, occupancy: OccupancyMap, costs: Bytes, clearance: Shorts) -> None:
        self._map, self._costs, self._clearance = occupancy, costs, clearance
        self.map, self.costs, self.clearance = occupancy.view(), read_only(costs), read_only(clearance)

    def _fill_all(self, window: Window) -> None:
        in_bands(self._fill, window, max(_BAND_ROWS, 4 * self.horizon))

    def _solid_cells(self, window: Window) -> tuple[Window, Bools]:
        """Those of a window with a border of one cell, which is solid where it lies beyond a solid edge."""
        (bottom, top, left, right), data = window, self._map.data
        is_solid = np.zeros((top - bottom + 2, right - left + 2), np.bool_)
        np.greater_equal(data[area_of(window)], self.lethal_threshold, out=is_solid[1:-1, 1:-1])
        if self._unmapped_side:
            is_solid[1:-1, 1:-1] |= unmapped_cells(data, window, self._unmapped_side)
            is_solid[0], is_solid[-1] = bottom == 0, top == data.shape[0]
            is_solid[1:-1, 0], is_solid[1:-1, -1] = left == 0, right == data.shape[1]
        return (bottom - 1, top + 1, left - 1, right + 1), is_solid

    def _fill(self, window: Window) -> None:
        seen, is_solid = self._solid_cells(self.grown(window, self.horizon))
        columns = seen[3] - seen[2]
        scratch = _Scratch(
            np.empty((window[1] - window[0], columns), np.uint16),
            np.empty(columns, np.uint16),
            np.empty(columns, np.int32),
            np.empty((columns, 3), np.int64),
        )
        occupancy = self._map.data.view(np.uint8)
        _fill_window(
            is_solid,
            occupancy,
            self.ground_costs,
            self._inflation,
            self._table,
            window,
            seen,
            scratch,
            self._costs,
            self._clearance,
        )
        if self.zones.has_costly:  # a zone's cost is below those of blocked and unknown cells, which therefore stay
            area = area_of(window)
            np.maximum(self._costs[area], self.zones.rules["cost"][self.zones.indices[area]], out=self._costs[area])


def in_bands(fill: Callable[[Window], None], window: Window, band_rows: int = _BAND_ROWS) -> None:
    """Fills a window a band of rows at a time, which stays in cache, and on all cores if it is large."""
    bottom, top, left, right = window
    bands = [(row, min(row + band_rows, top), left, right) for row in range(bottom, top, band_rows)]
    if (top - bottom) * (right - left) >= _THREADED_CELLS:
        on_all_cores(fill, bands)
    else:
        for band in bands:
            fill(band)


def _horizon(occupancy: OccupancyMap, config: Config) -> int:
    """The cells beyond which an obstacle neither adds cost nor can touch the body."""
    settings = config.costmap
    decayed_m = math.log(MOST_COSTLY) / settings.cost_scaling_factor if settings.cost_scaling_factor else math.inf
    costly_m = min(settings.inflation_radius, config.costmap_radius + decayed_m)
    reach_m = max(costly_m, config.robot.circumscribed_radius + config.robot.padding)
    cells = min(reach_m / occupancy.resolution, math.hypot(*occupancy.data.shape))
    if cells > limits.REACH_CELLS:
        raise InputError(
            f"the robot and its inflation reach {reach_m:g} m, which is {cells:,.0f} cells of "
            f"{occupancy.resolution:g} m; the limit is {limits.REACH_CELLS:,}"
        )
    return max(int(cells) + 2, LEAST_HORIZON)


def _ground_costs(already_inflated: bool, lethal_threshold: int) -> Bytes:
    """The least cost of a cell, by its occupancy as an unsigned byte."""
    table = np.full(256, LETHAL, np.uint8)
    percent = np.arange(OCCUPIED)
    if already_inflated:  # undoes the scaling with which Nav2 and move_base publish their costs
        table[:OCCUPIED] = np.where(percent, 1 + -(-(percent - 1) * 251 // 97), 0).clip(0, INSCRIBED)
    else:
        table[:OCCUPIED] = MOST_COSTLY * percent // 100
    table[lethal_threshold:] = LETHAL
    table[UNKNOWN] = NO_INFORMATION
    return table


@inlined
def _clearance_and_cost(inflation: _Inflation, squared_half_cells: int) -> int:
    """Both in one number, with the cost in its low byte."""
    distance_m = math.sqrt(squared_half_cells) * inflation.half_cell_m
    cost = 0
    if squared_half_cells < 4 * inflation.horizon * inflation.horizon:
        if distance_m < inflation.robot_radius_m - _TIE_METRES:
            cost = INSCRIBED
        elif distance_m <= inflation.inflation_radius_m + _TIE_METRES:
            beyond_m = max(distance_m - inflation.robot_radius_m, 0.0)
            cost = int(MOST_COSTLY * math.exp(-inflation.cost_scaling_factor * beyond_m))
    return sixteenths(squared_half_cells) << 8 | cost


@kernel
def _tabulate(inflation: _Inflation, table: Ints) -> None:
    for squared in range(len(table)):
        table[squared] = _clearance_and_cost(inflation, squared)


@kernel
def _fill_window(
    is_solid: Bools,
    occupancy: Bytes,
    ground_costs: Bytes,
    inflation: _Inflation,
    table: Ints,
    window: Window,
    seen: Window,
    scratch: _Scratch,
    costs: Bytes,
    clearance: Shorts,
) -> None:
    """Fills `window` from the solid cells of `seen`."""
    bottom, top, left, right = window
    horizon, running = inflation.horizon, scratch.running
    for column in range(len(running)):
        running[column] = horizon + 1
    for row in range(seen[0], top):
        step_columns(is_solid[row - seen[0]], running, horizon)
        if row >= bottom:
            below = scratch.below[row - bottom]
            for column in range(len(running)):
                below[column] = running[column]
    for column in range(len(running)):
        running[column] = horizon + 1
    for row in range(seen[1] - 1, bottom - 1, -1):
        step_columns(is_solid[row - seen[0]], running, horizon)
        if row >= top:
            continue
        finish_row(scratch.below[row - bottom], running, horizon, scratch.squared, scratch.envelope)
        squared, ground = scratch.squared[left - seen[2] :], occupancy[row, left:right]
        costs_row, clearance_row = costs[row, left:right], clearance[row, left:right]
        for column in range(len(costs_row)):
            key = squared[column]
            both = table[unsigned(key)] if key < len(table) else _clearance_and_cost(inflation, key)
            cost, least = both & 255, ground_costs[ground[column]]
            costs_row[column] = INSCRIBED if (cost == INSCRIBED) & (least != LETHAL) else max(cost, least)
            clearance_row[column] = both >> 8
