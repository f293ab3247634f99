"""Where the reference point may go: on the map, and out of occupied and forbidden cells."""

from __future__ import annotations

import math

from planner.base.jit import kernel, routine, unsigned
from planner.collision.primitives import columns_near, moved, rows_near
from planner.collision.world import World, distance_to_edge
from planner.costmap.costs import INSCRIBED, LETHAL

ARC_TOLERANCE = 0.02
"""Planning treats a curved sweep as up to about this many cells larger than it is. Straight ones are exact."""
_QUARTER_TURN = math.pi / 2


@kernel
def track_ground(world: World, a: complex, b: complex, halo: float) -> int:
    """The worst ground within `halo` of the reference point's line from `a` to `b`; LETHAL if it leaves the map.

    A negative halo forgives a line that dips that far into the bad ground as a whole.
    """
    if min(distance_to_edge(world, a), distance_to_edge(world, b)) < min(halo, 0.0):
        return LETHAL
    if halo >= 0:
        return _worst_ground(world, a, b, halo)
    # Shrinking each cell would open seams between them, so the line is shifted instead, in whichever direction helps.
    best = LETHAL + 1
    for shift in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
        best = min(best, _worst_ground(world, a + halo * shift, b + halo * shift, 0.0))
    return best


@routine
def _worst_ground(world: World, a: complex, b: complex, halo: float) -> int:
    rows, columns = world.occupancy.shape
    worst = 0
    first_row, end_row = rows_near(a, b, halo, 0, rows)
    for row in range(min(first_row, rows - 1), end_row):
        first, end = columns_near(a, b, halo, row, 0, columns)
        for column in range(min(first, columns - 1), end):
            worst = max(worst, world.ground[world.occupancy[unsigned(row), unsigned(column)]])
    return worst


@kernel
def track_is_clear(world: World, point: complex, yaw: float, length: float, turn: float, halo: float) -> bool:
    """Whether the reference point stays on the map, and `halo` away from the cells that it may not enter."""
    # An arc is farthest out, along either axis, where it runs parallel to the other.
    for quarter in range(
        math.ceil(min(yaw, yaw + turn) / _QUARTER_TURN), math.ceil(max(yaw, yaw + turn) / _QUARTER_TURN)
    ):
        share = (quarter * _QUARTER_TURN - yaw) / turn
        if distance_to_edge(world, moved(point, yaw, length * share, turn * share)) < min(halo, 0.0):
            return False
    bulge = abs(length * turn) / 8
    chords = int(math.sqrt(bulge / (-halo / 2 if halo < 0 else ARC_TOLERANCE / 16))) + 1
    # Long chords with their wide bulge settle it, except right beside a forbidden cell.
    for count in (int(math.sqrt(bulge)) + 1, chords):
        a, is_clear, sag = point, True, bulge / (count * count)
        for chord in range(1, count + 1):
            b = moved(point, yaw, length * chord / count, turn * chord / count)
            if track_ground(world, a, b, halo + sag) >= INSCRIBED:
                is_clear = False
                break
            a = b
        if is_clear or count >= chords:
            break
    return is_clear
