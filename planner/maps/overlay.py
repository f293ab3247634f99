"""Lays one map over another, whatever their resolutions and origins."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Int8s, Window
from planner.base.jit import inlined, kernel, unsigned
from planner.maps.occupancy import OccupancyMap
from planner.maps.polygons import window_round

_SLIVER_CELLS = 1e-3  # an overlap this thin is rounding, as of an origin in single precision


def overlay(target: OccupancyMap, source: OccupancyMap) -> None:
    """Raises each cell of the target, in place, to the highest that overlaps it. Unknown is lowest."""
    rows, columns = target.data.shape
    corners = source.to_cells(target.to_map(np.array([0, columns, rows * 1j, columns + rows * 1j])))
    corner, side = target.to_cells(source.corner), source.cell_side / target.cell_side
    _raise(target.data, source.data, window_round(corners, source.data.shape), corner, side)


@kernel
def _raise(target: Int8s, source: Int8s, window: Window, corner: complex, side: complex) -> None:
    """The source's cell `z` starts at `corner + z * side`. One that is turned counts as the upright square round it."""
    half = (abs(side.real) + abs(side.imag)) / 2 * (1 - 2 * _SLIVER_CELLS)
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            centre, occupancy = corner + complex(column + 0.5, row + 0.5) * side, source[row, unsigned(column)]
            bottom, top = _covered(centre.imag, half, target.shape[0])
            left, right = _covered(centre.real, half, target.shape[1])
            for y in range(bottom, top):
                for x in range(left, right):
                    target[unsigned(y), unsigned(x)] = max(target[unsigned(y), unsigned(x)], occupancy)


@inlined
def _covered(centre: float, half: float, cells: int) -> tuple[int, int]:
    return max(math.floor(centre - half), 0), min(math.floor(centre + half) + 1, cells)
