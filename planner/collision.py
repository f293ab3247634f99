"""Does this point, segment, arc or footprint touch an obstacle? The searches, the smoothers and `check` all ask here.

Everything is in the cell frame. A motion starts at a pose, and is a signed `length` along an arc over which the
heading changes by `turn`: a line when `turn` is 0, and a turn on the spot when `length` is.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner import frame
from planner.arrays import Bytes, Points, Shorts
from planner.clearance import SIXTEENTHS
from planner.config import Config
from planner.costmap import INSCRIBED, LETHAL, MOST_COSTLY, NO_INFORMATION, Costmap
from planner.jit import inlined, kernel, routine, signed, unsigned

ARC_TOLERANCE = 0.02
"""Planning treats a curved sweep as up to about this many cells larger than it is. Straight ones are exact."""

_ROUNDING_METRES = 1e-5  # covers six decimals in a file, and float64 at an origin of billions
_FORGIVEN_METRES = 5e-5  # far more than six decimals lose, and far less than a robot can hold
_TIE_CELLS = 1e-7
_QUARTER_TURN = math.pi / 2
_TILE = 32  # half its diagonal is within the costmap's least horizon
_THIN = 0.9  # no square fits inside a sweep this thin


class World(NamedTuple):
    """A map and a body. The body is `outline`, a polygon or one point, grown by `margin`."""

    clearance: Shorts
    occupancy: Bytes
    costs: Bytes
    ground: Bytes
    """A cell's least cost by its occupancy; from INSCRIBED up, the reference point may not enter."""
    outline: Points
    margin: float
    reach: float
    """From the reference point to the outline's farthest corner."""
    safety: float
    """What to add to `margin` so that a plan is still clear after it is rounded."""
    forgiven: float
    """The overlap that a check of a finished plan forgives."""


def world_of(costmap: Costmap, config: Config | None = None) -> World:
    """The costmap's own robot on its map, or that of another configuration."""
    config, resolution = config or costmap.config, costmap.map.resolution
    robot = config.robot
    if robot.footprint and config.algorithm == "hybrid":
        outline, margin_m = np.array([complex(*corner) for corner in robot.footprint]) / resolution, robot.padding
    else:
        outline, margin_m = np.zeros(1, np.complex128), config.costmap_radius
    ground = costmap.ground_costs.copy()
    if config.costmap.allow_unknown and not config.costmap.inflate_unknown:
        ground[NO_INFORMATION] = MOST_COSTLY
    # A body may touch an obstacle, but a bare point or outline may not: that is how it would slip through a corner.
    margin = max(margin_m / resolution - _TIE_CELLS, _TIE_CELLS)
    reach = float(np.abs(outline).max())
    safety = _ROUNDING_METRES / resolution + 1e-6 * reach
    occupancy = costmap.map.data.view(np.uint8)
    forgiven = min(_FORGIVEN_METRES / resolution, 0.01)
    return World(costmap.clearance, occupancy, costmap.costs, ground, outline, margin, reach, safety, forgiven)


def while_escaping(world: World) -> World:
    """The rules for backing out of a wall, when a published costmap's inscribed zone is what is being left."""
    return world._replace(ground=np.where(world.ground == INSCRIBED, np.uint8(MOST_COSTLY), world.ground))


@inlined
def norm(vector: complex) -> float:
    """`abs`, without its slow guard against overflow."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@inlined
def direction(yaw: float) -> complex:
    return complex(math.cos(yaw), math.sin(yaw))


@inlined
def between(a: complex, b: complex, share: float) -> complex:
    return complex(a.real + (b.real - a.real) * share, a.imag + (b.imag - a.imag) * share)


@kernel
def moved(point: complex, yaw: float, length: float, turn: float) -> complex:
    """Where a motion ends."""
    chord = length if abs(turn) < 1e-9 else length * math.sin(turn / 2) / (turn / 2)
    return point + chord * direction(yaw + turn / 2)


is_on_map, _cell_of = inlined(frame.is_on_map), inlined(frame.cell_of)


@inlined
def cell_under(grid: NDArray[Any], point: complex) -> tuple[int, int]:
    """`frame.cell_of`, as an index into one of the map's arrays."""
    row, column = _cell_of(grid.shape, point)
    return unsigned(row), unsigned(column)


@inlined
def least_distance(world: World, point: complex) -> float:
    """A quick lower bound on the distance to the nearest solid square, within a cell and a half of the truth."""
    rows, columns = world.clearance.shape
    row, column = cell_under(world.costs, point)
    # Off the map, a point is farther from every square than the nearest point on the map is.
    x, y = min(max(point.real, 0.0), columns), min(max(point.imag, 0.0), rows)
    off_centre = norm(complex(x - column - 0.5, y - row - 0.5))
    return float(world.clearance[row, column] / SIXTEENTHS - off_centre)


@inlined
def to_segment_squared(point: complex, step: complex) -> float:
    """From a point to the segment that runs from 0 to `step`."""
    along = (point.real * step.real + point.imag * step.imag) / (step.real**2 + step.imag**2 + 1e-300)
    offset = point - between(0j, step, min(max(along, 0.0), 1.0))
    return offset.real**2 + offset.imag**2


@inlined
def _to_square_squared(point: complex, half_side: float) -> float:
    """From a point to the square about 0."""
    return max(abs(point.real) - half_side, 0.0) ** 2 + max(abs(point.imag) - half_side, 0.0) ** 2


@routine
def _segment_to_square(a: complex, b: complex, centre: complex, half_side: float) -> float:
    a, b = a - centre, b - centre
    step = b - a
    side = a.real * step.imag - a.imag * step.real
    if (
        abs(side) <= half_side * (abs(step.real) + abs(step.imag))
        and abs(a.real + b.real) <= abs(step.real) + 2 * half_side
        and abs(a.imag + b.imag) <= abs(step.imag) + 2 * half_side
    ):
        return 0.0
    # The nearest pair is an end and the square, or the segment and the corner that points at its line.
    corner = complex(math.copysign(half_side, side * step.imag), math.copysign(half_side, -side * step.real))
    ends = min(_to_square_squared(a, half_side), _to_square_squared(b, half_side))
    return math.sqrt(min(ends, to_segment_squared(corner - a, step)))


@inlined
def _rows_near(a: complex, b: complex, halo: float, first: int, end: int) -> tuple[int, int]:
    low, high = min(a.imag, b.imag) - halo, max(a.imag, b.imag) + halo
    return int(min(max(low, first), end)), int(max(min(high + 1, end), first))


@inlined
def _columns_near(a: complex, b: complex, halo: float, row: int, first: int, end: int) -> tuple[int, int]:
    """The columns of a row that may come within `halo` of a segment."""
    enters, leaves, rise = 0.0, 1.0, b.imag - a.imag
    if abs(rise) > 1e-12:
        enters = min(max((row - halo - a.imag) * (1 / rise), 0.0), 1.0)
        leaves = min(max((row + 1 + halo - a.imag) * (1 / rise), 0.0), 1.0)
    x0, x1 = a.real + (b.real - a.real) * enters, a.real + (b.real - a.real) * leaves
    return int(min(max(min(x0, x1) - halo, first), end)), int(max(min(max(x0, x1) + halo + 1, end), first))


@routine
def _scan(clearance: Shorts, a: complex, b: complex, least: float, bottom: int, left: int, side: int) -> float:
    """Lowers `least` to the distance of the nearest solid cell in a square window."""
    first_row, end_row = _rows_near(a, b, least, bottom, min(bottom + side, clearance.shape[0]))
    for row in range(first_row, end_row):
        column, end = _columns_near(a, b, least, row, left, min(left + side, clearance.shape[1]))
        while column < end:
            room = clearance[unsigned(row), unsigned(column)]
            if room == 0:
                least = min(least, _segment_to_square(a, b, complex(column + 0.5, row + 0.5), 0.5))
                if least == 0:
                    return 0.0
            column += max((room + SIXTEENTHS // 2) // SIXTEENTHS, 1)
    return least


@kernel
def segment_distance(world: World, a: complex, b: complex, limit: float) -> float:
    """The exact distance from a segment to the nearest solid square, or `limit` if that is less."""
    rows, columns = world.clearance.shape
    if limit <= _TILE:
        return _scan(world.clearance, a, b, limit, signed(0), signed(0), rows + columns)
    half_diagonal = int(_TILE * math.sqrt(0.5) * SIXTEENTHS) + SIXTEENTHS
    radius = 0.5 * _TILE
    while radius < limit:  # widening, so that the cost follows the distance found and not the map's size
        least = radius = min(2 * radius, limit)
        first_row, end_row = _rows_near(a, b, radius, 0, rows)
        for bottom in range(first_row // _TILE * _TILE, end_row, _TILE):
            first, end = _columns_near(a, b, least + _TILE, bottom, 0, columns)
            for left in range(first // _TILE * _TILE, end, _TILE):
                centre = complex(left + _TILE / 2, bottom + _TILE / 2)
                middle = unsigned(min(bottom + _TILE // 2, rows - 1)), unsigned(min(left + _TILE // 2, columns - 1))
                has_solid = world.clearance[middle] <= half_diagonal
                if has_solid and _segment_to_square(a, b, centre, _TILE / 2) < least:
                    least = _scan(world.clearance, a, b, least, bottom, left, signed(_TILE))
        if least < radius:
            return least
        if radius > rows + columns + norm(a):
            break
    return limit


@routine
def long_segment_distance(world: World, a: complex, b: complex, limit: float, enough: float) -> float:
    """`segment_distance`, striding over what the clearance field vouches for, and stopping once below `enough`."""
    length, walked = norm(b - a) + 1e-12, 0.0
    while walked < length and limit >= enough:
        point = between(a, b, walked / length)
        room = least_distance(world, point) - limit
        walked += room if room > 0.5 else max(8.0, 2 * limit)
        if room <= 0.5:
            limit = segment_distance(world, point, between(a, b, min(walked / length, 1.0)), limit)
    return limit


@kernel
def line_is_clear(world: World, a: complex, b: complex) -> bool:
    """Whether a disc keeps the guarantee along a line, exactly: touching is allowed, and nothing is left to spare."""
    is_apart = long_segment_distance(world, a, b, world.margin, world.margin) >= world.margin
    return is_apart and track_ground(world, a, b, 0.0) < INSCRIBED


@kernel
def sweep_distance(
    world: World, point: complex, yaw: float, length: float, turn: float, limit: float, enough: float, tolerance: float
) -> float:
    """How near the outline comes to a solid square during a motion, or `limit` if it stays farther away.

    The answer is never too high, and too low by about `tolerance` at most. The sweep stops once it is below `enough`.
    An obstacle can get inside the outline only by crossing it, so only the first pose needs `fits`.
    """
    least, corners, heading = limit, len(world.outline), direction(yaw)
    for side in range(corners):
        tail, head = world.outline[side - 1], world.outline[side]
        span = norm(head - tail)
        # No point of this side travels farther over the motion than the faster of its ends.
        travel = max(norm(length + 1j * turn * tail), norm(length + 1j * turn * head), 1e-12)
        done, place, facing = 0.0, point, heading
        while True:
            a, b = place + facing * tail, place + facing * head
            stride = max(_THIN, least) if corners > 1 else max(8.0, least) if turn != 0 else max(16.0, 4 * least)
            if turn != 0:
                stride = min(stride, math.sqrt(4 * max(tolerance, 1e-3 * (least - enough - 4)) * travel / abs(turn)))
            stride = min(stride, travel * (1 - done))

            # Walk the side on the clearance field: how far may it move, and which stretch needs a closer look?
            free, tight_from, tight_to, walked = math.inf, 1.0, -1.0, 0.0
            room = least_distance(world, a) - least
            if span == 0:
                free = room
                if room < min(stride, 2.0):
                    tight_from, tight_to = 0.0, 1.0
            while walked < span:
                onward = min(walked + max(room, 1.5), span)
                next_room = least_distance(world, between(a, b, onward / span)) - least
                room_here = min((room + next_room - (onward - walked)) / 2, room, next_room)
                free = min(free, room_here)
                if room_here <= stride:
                    tight_from, tight_to = min(tight_from, walked / span), onward / span
                walked, room = onward, next_room

            is_tight = tight_to >= 0
            done += (stride if is_tight else free) / travel
            is_last = done >= 1 - 1e-12
            if is_last and not is_tight:
                break
            share = min(done, 1.0)
            place = moved(point, yaw, length * share, turn * share)
            facing = direction(yaw + turn * share) if turn != 0 and corners > 1 else heading
            if is_tight:
                # The stretch sweeps a thin quadrilateral, whose curved sides bulge by less than this.
                bulge = stride * stride * abs(turn) / (4 * travel)
                c, d = place + facing * tail, place + facing * head
                quad = (
                    between(a, b, tight_from),
                    between(c, d, tight_from),
                    between(c, d, tight_to),
                    between(a, b, tight_to),
                )
                bound = nearest = least + bulge
                # A disc sweeps only the first side, and an outline that stands still only the second.
                is_still = corners > 1 and travel <= 1e-12
                for edge in range(int(is_still), 1 if corners == 1 else 2 if is_still else 4):
                    nearest = segment_distance(world, quad[edge], quad[(edge + 1) % 4], nearest)
                if nearest < bound:
                    least = nearest - bulge
                    if least < enough:
                        return least
                if is_last:
                    break
    return least


@kernel
def fits(world: World, point: complex, yaw: float) -> bool:
    """Whether the body is clear at a pose, inside as well as out, with its reference point where that may be."""
    if not is_on_map(world.costs.shape, point) or track_ground(world, point, point, 0.0) >= INSCRIBED:
        return False
    if sweep_distance(world, point, yaw, 0.0, 0.0, world.margin, world.margin, 0.0) < world.margin:
        return False
    return not encloses_solid(world, point, yaw)


@routine
def encloses_solid(world: World, point: complex, yaw: float) -> bool:
    if len(world.outline) == 1:
        return False
    rows, columns = world.clearance.shape
    inverse = direction(-yaw)
    first_row, end_row = _rows_near(point, point, world.reach, 0, rows)
    for row in range(first_row, end_row):
        column, end = _columns_near(point, point, world.reach, row, 0, columns)
        while column < end:
            room = world.clearance[unsigned(row), unsigned(column)]
            if room == 0 and is_inside(world.outline, (complex(column + 0.5, row + 0.5) - point) * inverse):
                return True
            column += max(room // SIXTEENTHS, 1)
    return False


@routine
def overlaps_cell(world: World, point: complex, yaw: float, row: int, column: int) -> bool:
    centre, heading = complex(column + 0.5, row + 0.5), direction(yaw)
    for side in range(len(world.outline)):
        tail, head = point + heading * world.outline[side - 1], point + heading * world.outline[side]
        if _segment_to_square(tail, head, centre, 0.5) < world.margin:
            return True
    return is_inside(world.outline, (centre - point) * heading.conjugate())


@inlined
def is_inside(outline: Points, body_point: complex) -> bool:
    inside = False
    for side in range(len(outline)):
        a, b = outline[side - 1] - body_point, outline[side] - body_point
        if (a.imag > 0) != (b.imag > 0) and (a.real * b.imag > a.imag * b.real) == (b.imag > 0):
            inside = not inside
    return inside


@inlined
def _inland(world: World, point: complex) -> float:
    """How far a point is inside the map's edge."""
    rows, columns = world.occupancy.shape
    return float(min(point.real, point.imag, columns - point.real, rows - point.imag))


@kernel
def track_ground(world: World, a: complex, b: complex, halo: float) -> int:
    """The worst ground within `halo` of the reference point's way from `a` to `b`; LETHAL if it leaves the map.

    A negative halo forgives a way that dips that far into the bad ground as a whole.
    """
    if min(_inland(world, a), _inland(world, b)) < min(halo, 0.0):
        return LETHAL
    if halo >= 0:
        return _worst_ground(world, a, b, halo)
    # Shrinking each cell would open seams between them, so the way is shifted instead, in whichever direction helps.
    best = LETHAL + 1
    for shift in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
        best = min(best, _worst_ground(world, a + halo * shift, b + halo * shift, 0.0))
    return best


@routine
def _worst_ground(world: World, a: complex, b: complex, halo: float) -> int:
    rows, columns = world.occupancy.shape
    worst = 0
    first_row, end_row = _rows_near(a, b, halo, 0, rows)
    for row in range(min(first_row, rows - 1), end_row):
        first, end = _columns_near(a, b, halo, row, 0, columns)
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
        if _inland(world, moved(point, yaw, length * share, turn * share)) < min(halo, 0.0):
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


@kernel
def motion_is_clear(world: World, point: complex, yaw: float, length: float, turn: float) -> bool:
    """Whether the guarantee holds all along a motion from a pose that fits, even after rounding."""
    needed = world.margin + world.safety
    if sweep_distance(world, point, yaw, length, turn, needed, needed, ARC_TOLERANCE) < needed:
        return False
    return track_is_clear(world, point, yaw, length, turn, world.safety)


@kernel
def mean_cost(world: World, a: complex, b: complex) -> float:
    """The mean cell cost from 0 to 252 along a segment, sampled about once a cell."""
    samples = int(max(abs(b.real - a.real), abs(b.imag - a.imag))) + 1
    total = 0
    for sample in range(samples):
        total += min(world.costs[cell_under(world.costs, between(a, b, (sample + 0.5) * (1 / samples)))], MOST_COSTLY)
    return total / samples
