"""Moves a point of a grid path sideways, off its cell's centre: to the middle of a gap, or away from a cost zone.

Other zones have margins, which the search keeps out of. A cost zone has none, so that it costs just what terrain does.
"""

from __future__ import annotations

from planner.base.arrays import Points
from planner.base.jit import inlined, routine, signed, unsigned
from planner.collision.one_way import joint_keeps_setback
from planner.collision.primitives import columns_near, norm, rows_near
from planner.collision.segments import segment_distance
from planner.collision.world import World
from planner.costmap.zones import Zones
from planner.smoothing.replacement import line_may_replace

_FIRST_SHIFT, _LAST_SHIFT = 0.5, 0.01  # cells
_TANGENT_POINTS = 3  # to either side


@routine
def centre_point(world: World, cost_penalty: float, room: float, points: Points, index: int) -> float:
    """Climbs across the path until the disc has `room` cells to spare, or no more. Returns what it then has."""
    old, across, limit = points[index], _across(points, index), world.margin + room
    before = distance = segment_distance(world, old, old, limit)
    point, shift = old, _FIRST_SHIFT
    while shift > _LAST_SHIFT and distance < limit and across != 0:
        has_moved = False
        for trial in point + shift * across, point - shift * across:
            found = segment_distance(world, trial, trial, limit)
            if found > distance + _LAST_SHIFT * shift:
                point, distance, has_moved = trial, found, True
        shift = shift if has_moved else shift / 2
    return (distance if _moves_to(world, cost_penalty, points, index, point) else before) - world.margin


@routine
def skirt_cost_zones(world: World, cost_penalty: float, room: float, points: Points, index: int) -> float:
    """Moves the point until it is `room` cells from costlier zones. Returns that, or 0 if it cannot be.

    It takes a cell more, which a line between such points can lose where a zone's edge is oblique.
    """
    old, across, halo = points[index], _across(points, index), room + 1
    own = zone_cost_near(world.zones, old, old, 0.0)
    for halves in range(int(3 * (halo + 1)) + 1 if across != 0 else 1):
        for point in old + across * (halves / 2), old - across * (halves / 2):
            if zone_cost_near(world.zones, point, point, halo) <= own:
                return room if _moves_to(world, cost_penalty, points, index, point) else 0.0
    return 0.0


@routine
def zone_cost_near(zones: Zones, a: complex, b: complex, halo: float) -> int:
    """The highest within `halo` of a line, along either axis."""
    (rows, columns), most = zones.indices.shape, 0
    first_row, end_row = rows_near(a, b, halo, 0, rows)
    for row in range(first_row, end_row):
        first, end = columns_near(a, b, halo, row, 0, columns)
        for column in range(first, end):
            most = max(most, signed(zones.rules[zones.indices[unsigned(row), unsigned(column)]]["cost"]))
    return most


@inlined
def _across(points: Points, index: int) -> complex:
    """A unit vector; 0 at the path's ends, which stay."""
    last = len(points) - 1
    tangent = points[min(index + _TANGENT_POINTS, last)] - points[max(index - _TANGENT_POINTS, 0)]
    return complex(tangent * (1j / norm(tangent))) if 0 < index < last and tangent != 0 else 0j


@routine
def _moves_to(world: World, cost_penalty: float, points: Points, index: int, point: complex) -> bool:
    """Moves it only if the path is then as safe, and keeps to the zones' rules."""
    old, around = points[index], points[max(index - _TANGENT_POINTS, 0) : index + _TANGENT_POINTS + 1]
    if point == old:
        return True
    for neighbour in points[index - 1], points[index + 1]:
        if not line_may_replace(world, cost_penalty, neighbour, point, around):
            return False
    points[index] = point
    if not joint_keeps_setback(world.zones, points[: index + 1], index - 1, points[index + 1 :]):
        points[index] = old
    return bool(points[index] == point)
