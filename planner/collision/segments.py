"""The exact distance from a segment to the nearest solid square."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Floats, Points, Shorts
from planner.base.jit import kernel, routine, unsigned
from planner.collision.primitives import between, columns_near, norm, rows_near, segment_to_square
from planner.collision.world import World, distance_to_edge, least_distance
from planner.costmap.clearance import SIXTEENTHS

_TILE = 32  # half its diagonal is within the costmap's least horizon


@routine
def _scan(clearance: Shorts, a: complex, b: complex, least: float, bottom: int, left: int, side: int) -> float:
    """Lowers `least` to the distance of the nearest solid cell in a square window."""
    first_row, end_row = rows_near(a, b, least, bottom, min(bottom + side, clearance.shape[0]))
    for row in range(first_row, end_row):
        column, end = columns_near(a, b, least, row, left, min(left + side, clearance.shape[1]))
        while column < end:
            room = clearance[unsigned(row), unsigned(column)]
            if room == 0:
                least = min(least, segment_to_square(a, b, complex(column + 0.5, row + 0.5), 0.5))
                if least == 0:
                    return 0.0
            column += max((room + SIXTEENTHS // 2) // SIXTEENTHS, 1)
    return least


@kernel
def segment_distance(world: World, a: complex, b: complex, limit: float) -> float:
    """The exact distance from a segment to the nearest solid square, or `limit` if that is less."""
    rows, columns = world.clearance.shape
    if world.has_solid_edge:
        limit = min(limit, max(min(distance_to_edge(world, a), distance_to_edge(world, b)), 0.0))
    if limit <= _TILE:
        return _scan(world.clearance, a, b, limit, 0, 0, rows + columns)
    half_diagonal = int(_TILE * math.sqrt(0.5) * SIXTEENTHS) + SIXTEENTHS
    radius = 0.5 * _TILE
    while radius < limit:  # widening, so that the cost follows the distance found and not the map's size
        least = radius = min(2 * radius, limit)
        first_row, end_row = rows_near(a, b, radius, 0, rows)
        for bottom in range(first_row // _TILE * _TILE, end_row, _TILE):
            first, end = columns_near(a, b, least + _TILE, bottom, 0, columns)
            for left in range(first // _TILE * _TILE, end, _TILE):
                centre = complex(left + _TILE / 2, bottom + _TILE / 2)
                middle = unsigned(min(bottom + _TILE // 2, rows - 1)), unsigned(min(left + _TILE // 2, columns - 1))
                has_solid = world.clearance[middle] <= half_diagonal
                if has_solid and segment_to_square(a, b, centre, _TILE / 2) < least:
                    least = _scan(world.clearance, a, b, least, bottom, left, _TILE)
        if least < radius:
            return least
        if radius > rows + columns + norm(a):
            break
    return limit


@routine
def long_segment_distance(world: World, a: complex, b: complex, limit: float, enough: float) -> float:
    """`segment_distance`, striding where the clearance field shows room, and stopping once below `enough`."""
    length, walked = norm(b - a) + 1e-12, 0.0
    while walked < length and limit >= enough:
        point = between(a, b, walked / length)
        room = least_distance(world, point) - limit
        walked += room if room > 0.5 else max(8.0, 2 * limit)
        if room <= 0.5:
            limit = segment_distance(world, point, between(a, b, min(walked / length, 1.0)), limit)
    return limit


def clearances_at(world: World, centres: Points) -> Floats:
    """The field's clearance in cells, up to its horizon, at the centres of some of the map's cells."""
    return np.asarray(world.clearance[centres.imag.astype(np.intp), centres.real.astype(np.intp)] / SIXTEENTHS)
