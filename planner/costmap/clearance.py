"""Exact distance from each cell's centre to the nearest solid square, in time linear in the cells.

Distances are squared and counted in half cells, which makes them whole numbers: a square `k` cells along an axis is
`2k - 1` half cells away. A pass along the columns finds each cell's nearest solid cell above or below it, and a
lower envelope of parabolas along each row gives the distances, as in Felzenszwalb and Huttenlocher, 2012, "Distance
transforms of sampled functions".
"""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Bools, Ints, Longs, Shorts
from planner.base.jit import inlined, routine, signed, unsigned

SIXTEENTHS = 16
"""Stored clearance counts this many to a cell, rounded down. It is 0 exactly on solid cells."""


@inlined
def step_columns(is_solid: Bools, cells_since_solid: Shorts, horizon: int) -> None:
    """Moves a count down (or up) every column by one row."""
    cap = np.uint16(horizon)
    for column in range(len(is_solid)):
        onward = min(cells_since_solid[column], cap) + np.uint16(1)
        cells_since_solid[column] = np.uint16(0) if is_solid[column] else onward


@routine
def finish_row(below: Shorts, above: Shorts, horizon: int, squared: Ints, envelope: Longs) -> None:
    """Fills `squared` from the counts along the columns. Distances past `horizon` cells read as `horizon`."""
    columns, far = len(squared), 4 * horizon * horizon
    for column in range(columns):
        half_cells = np.int32(max(np.int32(2 * signed(min(below[column], above[column])) - 1), np.int32(0)))
        squared[column] = min(np.int32(half_cells * half_cells), np.int32(far))

    # Only where the height changes can a square's side be the nearest to another column, so parabolas stand on
    # those borders alone. A row of `envelope` is a border, its height, and the first column that it is nearest to.
    count = 0
    for border in range(1, columns):
        left, right = squared[unsigned(border - 1)], squared[unsigned(border)]
        if left == right:
            continue
        height, first = min(left, right), 0
        while count:
            top = unsigned(count - 1)
            rival, since = envelope[top, 0], envelope[top, 2]
            apart = 8 * (border - rival)
            crossing = height - envelope[top, 1] + 4 * (border - rival) * (border + rival - 1)
            if crossing >= since * apart:
                first = int(unsigned(crossing) // unsigned(apart)) + 1
                break
            count -= 1
        envelope[unsigned(count), 0], envelope[unsigned(count), 1], envelope[unsigned(count), 2] = border, height, first
        count += 1

    end = columns
    for piece in range(count - 1, -1, -1):
        border, height, first = envelope[unsigned(piece), 0], envelope[unsigned(piece), 1], envelope[unsigned(piece), 2]
        for column in range(max(first, border - horizon), min(end, border + horizon)):
            across = 2 * (border - column) - 1
            squared[unsigned(column)] = min(squared[unsigned(column)], across * across + height)
        end = min(end, first)


@inlined
def sixteenths(squared_half_cells: int) -> int:
    return int(math.sqrt(squared_half_cells) * (SIXTEENTHS / 2))
