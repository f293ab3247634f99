"""Drops points that add nothing. A camera has dozens of them for each voxel."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base import limits
from planner.base.arrays import Bools, Floats, Indices, Longs
from planner.base.jit import inlined, kernel, signed, unsigned
from planner.maps.occupancy import OccupancyMap

FARTHEST_METRES = 2 * limits.COORDINATE_METRES
_MOST_SLOTS = 1 << 14  # they stay in the processor's cache, and a repeat seldom comes long after its first
_AXIS_BITS = 19
_GOLDEN = 0x4F1BBCDCBFA53E0B  # multiplying by it spreads neighbouring keys over all the slots
_KEY, _PLACE = range(2)


class Voxels(NamedTuple):
    """They lie on a map's grid, so every cell that holds a point keeps one."""

    corner: complex
    per_metre: complex
    per_metre_up: float
    """0 for columns of any height."""
    cuts: tuple[float, float, float, float]
    """Heights that part a voxel, because the points above and below them count differently."""

    @classmethod
    def on(cls, grid: OccupancyMap, height_m: float | None, cuts: tuple[float, ...] = (math.inf,) * 4) -> Voxels:
        """Without a height they are half a cell wide, so that flat rays leave no cell between them."""
        a, b, c, d = map(float, cuts)
        return cls(grid.corner, (1 if height_m else 2) / grid.cell_side, 1 / (height_m or math.inf), (a, b, c, d))


def thinned(voxels: Voxels, points: Floats, kinds: Bools, placement: Floats | None = None) -> Indices:
    """Picks the highest point of each kind in each voxel, and a few more, but none that is not finite.

    `points` has rows of x, y and z. `placement`, of 3 by 4, brings them into the map's frame.
    """
    slots = np.full((min(1 << len(kinds).bit_length(), _MOST_SLOTS), 2), -1, np.int64)
    picked, heights = np.empty(len(kinds), np.intp), np.empty(len(slots))
    rows = tuple(map(tuple, (np.eye(3, 4) if placement is None else placement).tolist()))
    return picked[: _pick(voxels, np.require(points, requirements=("C", "W")), kinds, rows, slots, heights, picked)]


@kernel
def _pick(
    voxels: Voxels,
    points: Floats,
    kinds: Bools,
    placement: tuple[tuple[float, ...], ...],
    slots: Longs,
    heights: Floats,
    picked: Indices,
) -> int:
    """Each slot remembers the last voxel that fell into it, with the place and height of its point in `picked`."""
    count = 0
    for index in range(len(kinds)):
        point = points[index, 0], points[index, 1], points[index, 2]
        x, y, z = _placed(placement[0], point), _placed(placement[1], point), _placed(placement[2], point)
        if not abs(x) + abs(y) + abs(z) <= FARTHEST_METRES:
            continue
        place, key = (complex(x, y) - voxels.corner) * voxels.per_metre, 5 * signed(kinds[index])
        for cut in voxels.cuts:
            key += z > cut
        for along in place.real, place.imag, z * voxels.per_metre_up + 0.5:  # the floor's noise stays in one
            key = key << _AXIS_BITS | signed(np.floor(along)) & (1 << _AXIS_BITS) - 1
        slot = unsigned(key * _GOLDEN >> 48 & len(slots) - 1)
        if slots[slot, _KEY] != key:
            slots[slot, _KEY], slots[slot, _PLACE], heights[slot], picked[count] = key, count, z, index
            count += 1
        elif z > heights[slot]:
            heights[slot], picked[unsigned(slots[slot, _PLACE])] = z, index
    return count


@inlined
def _placed(row: tuple[float, ...], point: tuple[float, float, float]) -> float:
    return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]
