"""How near the body comes to an obstacle during a motion. The guarantee rests on this.

An obstacle gets inside the outline only by crossing it, so each side is swept alone. A disc is one side of no length.
Where the clearance field shows room, the side jumps ahead by that much. Elsewhere it moves one short stride, and the
stretch of it that lacks room sweeps a thin quadrilateral, whose edges are measured exactly:

    after    o-----------+=======+-------o
                         )       )            `)`: the true paths are arcs, which
    before   o-----------+=======+-------o    bulge past the straight edges
            tail       first    last    head
                            ###               an obstacle

The most that they can bulge is taken off the distance. No square fits inside a quadrilateral, so its edges are enough.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.base.jit import inlined, kernel, unsigned
from planner.collision.primitives import between, direction, moved, norm
from planner.collision.segments import segment_distance
from planner.collision.world import World, cell_under, least_distance
from planner.costmap.clearance import SIXTEENTHS

_THIN = 0.9  # no square fits inside a sweep this thin
_STILL = 1e-12
_LEAST_WALK = 1.5  # cells between two looks at the field, which is no more exact than that
_WIDE_SCAN = 2.0  # cells; within less, a scan for obstacles is as quick as a walk over the field
_LEAST_TANGENT = 0.5  # cells; with shorter steps than this, measuring an edge is quicker than walking it


class Sweep(NamedTuple):
    """A motion, and the pose that it starts from."""

    point: complex
    yaw: float
    length: float
    turn: float
    drift: float = 0.0


class _Side(NamedTuple):
    """In the body's frame."""

    tail: complex
    head: complex
    span: float
    travel: float
    """The farthest that any point of it moves during the whole motion."""


class _Room(NamedTuple):
    """What the clearance field says of a side."""

    free: float
    """How far all of it can move without coming nearer than the least distance so far."""
    first: float
    last: float
    """The stretch that cannot move a stride, as shares of the side. `last` is negative if there is none."""


@kernel
def sweep_distance(world: World, sweep: Sweep, limit: float, enough: float, tolerance: float) -> float:
    """How near the outline comes to a solid square, or `limit` if it stays farther away.

    The answer is never too high, and too low by at most one and a half times `tolerance`. The sweep stops once it is
    below `enough`. The body must enclose no obstacle at the start.
    """
    if least_distance(world, sweep.point) - world.reach - abs(sweep.length) > limit:
        return limit
    least, heading = limit, direction(sweep.yaw)
    velocity = sweep.length * direction(sweep.drift) if sweep.drift != 0 else complex(sweep.length, 0.0)
    for index in range(len(world.outline)):
        tail, head = world.outline[index - 1], world.outline[index]
        # No point of a side travels farther than the faster of its ends.
        travel = max(norm(velocity + 1j * sweep.turn * tail), norm(velocity + 1j * sweep.turn * head), _STILL)
        side = _Side(tail, head, norm(head - tail), travel)
        done, place, facing = 0.0, sweep.point, heading
        while done < 1 - _STILL:
            before = place + facing * tail, place + facing * head
            stride = min(_stride(side, sweep.turn, least, enough, tolerance), travel * (1 - done))
            room = _room_of(world, side, before, least, stride)
            is_tight = room.last >= 0
            done += (stride if is_tight else room.free) / travel
            if done >= 1 - _STILL and not is_tight:
                break
            share = min(done, 1.0)
            place = moved(sweep.point, sweep.yaw + sweep.drift, sweep.length * share, sweep.turn * share)
            facing = direction(sweep.yaw + sweep.turn * share) if sweep.turn != 0 and side.span > 0 else heading
            if is_tight:
                bulge = stride * stride * abs(sweep.turn) / (4 * travel)
                after = place + facing * tail, place + facing * head
                nearest = _quadrilateral_distance(world, side, room, before, after, least + bulge)
                if nearest < least + bulge:
                    least = nearest - bulge
                    if least < enough:
                        return least
    return least


@inlined
def _stride(side: _Side, turn: float, least: float, enough: float, tolerance: float) -> float:
    """How far the side moves in one exact test."""
    is_disc = side.span == 0  # it sweeps a line, so its stride is limited only to keep the test local
    if turn == 0:
        return max(16.0, 4 * least) if is_disc else max(_THIN, least)
    bulge = max(tolerance, 1e-3 * (least - enough - 4))  # far from everything, the answer need be less exact
    return min(max(8.0 if is_disc else _THIN, least), math.sqrt(4 * bulge * side.travel / abs(turn)))


@inlined
def _room_of(world: World, side: _Side, ends: tuple[complex, complex], least: float, stride: float) -> _Room:
    """Walks along the side, in steps as long as the room at each point."""
    room = least_distance(world, ends[0]) - least
    if side.span == 0:
        return _Room(room, 0.0, 1.0 if room < min(stride, 2.0) else -1.0)
    free, first, last, walked = math.inf, side.span, -side.span, 0.0
    along = between(0j, ends[1] - ends[0], 1 / side.span)
    while walked < side.span:
        onward = min(walked + max(room, _LEAST_WALK), side.span)
        point = complex(ends[0].real + along.real * onward, ends[0].imag + along.imag * onward)
        next_room = least_distance(world, point) - least
        room_between = min((room + next_room - (onward - walked)) / 2, room, next_room)
        free = min(free, room_between)
        if room_between <= stride:
            first, last = min(first, walked), onward
        walked, room = onward, next_room
    return _Room(free, first / side.span, last / side.span)


@inlined
def _quadrilateral_distance(
    world: World,
    side: _Side,
    room: _Room,
    before: tuple[complex, complex],
    after: tuple[complex, complex],
    limit: float,
) -> float:
    corners = (
        between(before[0], before[1], room.first),
        between(after[0], after[1], room.first),
        between(after[0], after[1], room.last),
        between(before[0], before[1], room.last),
    )
    # A disc sweeps only the first edge, and a side that stands still only the second.
    first_edge, end_edge = (0, 1) if side.span == 0 else (1, 2) if side.travel <= _STILL else (0, 4)
    for edge in range(first_edge, end_edge):
        a, b = corners[edge], corners[(edge + 1) % 4]
        if limit < _WIDE_SCAN or not _is_plainly_farther(world, a, b, limit):
            limit = segment_distance(world, a, b, limit)
    return limit


@inlined
def _is_plainly_farther(world: World, a: complex, b: complex, limit: float) -> bool:
    """Whether the clearance field shows that a segment keeps its distance, which spares a scan of all that is nearer.

    An obstacle that is `d` from a point can be within `limit` of a line through it only `sqrt(d² - limit²)` farther on.
    """
    length, walked = norm(b - a) + _STILL, 0.0
    while True:
        squared_tangent = _least_squared_distance(world, between(a, b, walked / length)) - limit * limit
        if not squared_tangent > _LEAST_TANGENT * _LEAST_TANGENT:
            return False
        if walked == length:
            return True
        walked = min(walked + math.sqrt(squared_tangent), length)


@inlined
def _least_squared_distance(world: World, point: complex) -> float:
    """A lower bound from the four nearest centres, far closer than `least_distance`; 0 unless the point is among four.

    The squared distance to any set of obstacles, less `|point|²`, is concave, so interpolating it errs on the low side.
    """
    rows, columns = world.clearance.shape
    if not (0.5 <= point.real < columns - 0.5 and 0.5 <= point.imag < rows - 0.5):
        return 0.0
    row, column = cell_under(world.clearance, point - (0.5 + 0.5j))
    x, y, mean = point.real - 0.5 - column, point.imag - 0.5 - row, 0.0
    for up in range(2):
        left = float(world.clearance[row + unsigned(up), column])
        right = float(world.clearance[row + unsigned(up), column + unsigned(1)])
        mean += (y if up else 1 - y) * (left * left * (1 - x) + right * right * x)
    return mean / (SIXTEENTHS * SIXTEENTHS) - x * (1 - x) - y * (1 - y)
