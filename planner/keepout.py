"""Keepout masks: maps whose occupied cells are forbidden to the whole body."""

from __future__ import annotations

import cmath
import logging
import math
from dataclasses import dataclass

import numpy as np

from planner.base import limits
from planner.base.arrays import Bools, Int8s, Points, read_only
from planner.base.jit import inlined, kernel
from planner.config.settings import Config
from planner.maps.keepout_layer import Keepout
from planner.maps.occupancy import OCCUPIED, OccupancyMap
from planner.maps.polygons import TOUCHING_CELLS


@dataclass(frozen=True, eq=False)
class MaskLayer(Keepout):
    mask: OccupancyMap
    """Kept for laying it on another map."""


def with_keepout(occupancy: OccupancyMap, mask: OccupancyMap, config: Config | None = None) -> OccupancyMap:
    """Adds a keepout layer to a map.

    A body may overhang the map's edge, so mask cells within its reach of the edge close the part of the edge from which
    they could be touched.

    Args:
        occupancy: The map.
        mask: A map of any resolution and origin, whose occupied cells are forbidden.
        config: The robot, for its reach.

    Returns:
        A copy of the map, in which every cell that a forbidden one overlaps stays occupied.

    >>> with_keepout(OccupancyMap([[0, 0, 0]], 1.0), OccupancyMap([[100]], 0.2, (1.4, 0.4))).data.tolist()
    [[0, 100, 0]]
    """
    coverage = Coverage(occupancy, reach_of(config or Config(), occupancy.resolution))
    coverage.add_mask(mask)
    if not coverage.cells.any():
        logging.getLogger("planner").info("%s: no occupied cell of this keepout mask lies on the map", mask.name)
    return occupancy.with_layer(MaskLayer(coverage.forbidden(), mask.copy()))


def reach_of(config: Config, resolution: float) -> tuple[int, int]:
    """By how many cells the body can overhang the map's edge, and how far along the edge it can then reach."""
    reach_cells = (config.robot.circumscribed_radius + config.robot.padding) / resolution
    border = math.ceil(min(reach_cells, limits.REACH_CELLS))
    # A disc that touches a cell off the map also touches the nearest one on it. A footprint may reach it aslant.
    return border, 2 * border if config.planner.searches_headings and config.robot.footprint else 0


class Coverage:
    """The `cells` that keepouts overlap, on a map and as far round it as the body reaches."""

    def __init__(self, occupancy: OccupancyMap, reach: tuple[int, int]) -> None:
        self.map, (self._border, self._slant) = occupancy, reach
        self.cells = np.zeros([side + 2 * self._border for side in occupancy.data.shape], np.bool_)
        self.offset = complex(self._border, self._border)
        """Where the map's own cell frame starts."""

    def add_mask(self, mask: OccupancyMap) -> None:
        corner = self.map.to_cells(mask.to_map(0j)) + self.offset
        side = cmath.rect(mask.resolution / self.map.resolution, mask.origin[2] - self.map.origin[2])
        _cover(read_only(mask.data), corner, side, np.empty(4, np.complex128), self.cells)

    def forbidden(self) -> Bools:
        """The map's cells that are covered, and those of its edge from which a covered cell could be touched."""
        (rows, columns), border, off_map = self.map.data.shape, self._border, self.cells.copy()
        on_map = off_map[border : border + rows, border : border + columns]
        forbidden = on_map.copy()
        on_map[:] = False
        for turns in range(4):
            np.rot90(forbidden, turns)[0] |= _shadow(np.rot90(off_map, turns), border, self._slant)
        return read_only(forbidden)


def _shadow(off_map: Bools, border: int, slant: int) -> Bools:
    """Which cells of the map's first row have a covered cell beyond them, or up to `slant` cells aside."""
    before = np.concatenate([[0], np.cumsum(off_map[: border + slant].any(axis=0))])
    columns = np.arange(border, off_map.shape[1] - border)
    first, end = np.maximum(columns - slant, 0), np.minimum(columns + slant + 1, off_map.shape[1])
    first[0], end[-1] = 0, off_map.shape[1]
    return np.asarray(before[end] > before[first])


@kernel
def _cover(mask: Int8s, corner: complex, side: complex, quad: Points, covered: Bools) -> None:
    """Sets the cells that the mask's occupied ones overlap. Its cell `z` starts at `corner + z * side`."""
    for row in range(mask.shape[0]):
        first = 0
        for column in range(mask.shape[1] + 1):
            if column < mask.shape[1] and mask[row, column] == OCCUPIED:
                continue
            if column > first:
                quad[0] = corner + complex(first, row) * side
                quad[1] = corner + complex(column, row) * side
                quad[2] = quad[1] + 1j * side
                quad[3] = quad[0] + 1j * side
                _cover_quad(quad, covered)
            first = column + 1


@inlined
def _overlapped(low: float, high: float, count: int) -> tuple[int, int]:
    """The first and the end of the cells, out of `count`, that lie partly between two coordinates."""
    slack = min(TOUCHING_CELLS, (high - low) / 4)
    return math.floor(min(max(low + slack, 0.0), count)), math.ceil(min(max(high - slack, 0.0), count))


@inlined
def _cover_quad(quad: Points, covered: Bools) -> None:
    bottom = min(quad[0].imag, quad[1].imag, quad[2].imag, quad[3].imag)
    top = max(quad[0].imag, quad[1].imag, quad[2].imag, quad[3].imag)
    first_row, end_row = _overlapped(bottom, top, covered.shape[0])
    for row in range(first_row, end_row):
        left, right = math.inf, -math.inf
        for index in range(4):
            a, b = quad[index], quad[(index + 1) % 4]
            low, high = max(min(a.imag, b.imag), row), min(max(a.imag, b.imag), row + 1)
            if low < high:  # a level side is passed over: its ends are also those of the sides beside it
                for y in (low, high):
                    x = a.real + (b.real - a.real) * (y - a.imag) / (b.imag - a.imag)
                    left, right = min(left, x), max(right, x)
        if left < right:
            first_column, end_column = _overlapped(left, right, covered.shape[1])
            for column in range(first_column, end_column):
                covered[row, column] = True
