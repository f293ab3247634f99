"""Waypoints out of the cell frame, in one pass: on a small map, a chain of array operations would show."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Bools, Floats, Points
from planner.base.jit import inlined, kernel
from planner.maps import frame
from planner.maps.occupancy import OccupancyMap

_to_map = inlined(frame.to_map)


def in_map_frame(grid: OccupancyMap, points: Points, yaws: Floats, lengths: Floats) -> tuple[Floats, Bools, float]:
    """A plan's `poses`, `reverse` and `length`."""
    poses, reverse = np.empty((len(points), 3)), np.empty(len(points), np.bool_)
    length = _write(points, yaws, lengths, grid.cell_side, grid.corner, grid.origin[2], poses, reverse)
    return poses, reverse, length * grid.resolution


@kernel
def _write(
    points: Points,
    yaws: Floats,
    lengths: Floats,
    cell_side: complex,
    corner: complex,
    origin_yaw: float,
    poses: Floats,
    reverse: Bools,
) -> float:
    length = 0.0
    for index in range(len(points)):
        place = _to_map(points[index], cell_side, corner)
        poses[index, 0], poses[index, 1] = place.real, place.imag
        poses[index, 2] = math.pi - (math.pi - origin_yaw - yaws[index]) % math.tau
        reverse[index] = lengths[index] < 0
        length += abs(lengths[index])
    return length
