"""Unmapped space: the unknown cells that may hide a wall, as against the specks that real maps are full of.

It is the morphological opening of the unknown cells by a square, with all beyond the map's edge counted as unknown.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from planner.base.arrays import Bools, Int8s, Window, area_of, cut_out
from planner.config.settings import CostmapConfig
from planner.maps.occupancy import UNKNOWN

_UNMAPPED_METRES = 0.2


def unmapped_side(settings: CostmapConfig, resolution: float) -> int:
    """The side, in cells, of the smallest unknown square that is solid; 0 if none is."""
    if not settings.is_unmapped_solid:
        return 0
    return max(math.ceil(_UNMAPPED_METRES / resolution - 1e-9), 1) if settings.inflate_unknown == "auto" else 1


def unmapped_cells(occupancy: Int8s, window: Window, side: int) -> Bools:
    """Which cells of a window lie in a wholly unknown square of that side."""
    is_unknown: Bools = occupancy[area_of(window)] == UNKNOWN
    if side == 1 or not is_unknown.any():
        return is_unknown
    # A square that is longer than the map covers the same cells as one that is just as long.
    height, width = (min(side, length) for length in occupancy.shape)
    bottom, top, left, right = window
    around = cut_out(occupancy, (bottom - height + 1, top + height - 1, left - width + 1, right + width - 1), UNKNOWN)
    squares = _over_rectangles(np.logical_and, around == UNKNOWN, height, width)
    return _over_rectangles(np.logical_or, squares, height, width)


def _over_rectangles(combine: Callable[[Bools, Bools], Bools], cells: Bools, height: int, width: int) -> Bools:
    """Combines the cells of each rectangle of that size, doubling the span at each pass."""
    for length in height, width:
        span = 1
        while (step := min(span, length - span)) > 0:
            cells, span = combine(cells[step:], cells[:-step]), span + step
        cells = cells.T
    return cells
