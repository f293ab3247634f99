"""Where two moving bodies come near each other, whatever the time. Everything is in the map's frame, in metres."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats, Indices, Points, Records
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import depth_in, direction, is_inside, norm, to_segment_squared

SWEEP = np.dtype([("point", "c16"), ("chord", "c16"), ("yaw", "f8"), ("turn", "f8"), ("move", "f8")])
"""A short step, by its middle. No point of the body moves farther in it than `move`."""

_PARTS = 4  # of each step, where their middles leave it open whether two meet
_STRIDE_REACHES, _LONGEST_STRIDE_METRES = 0.6, 0.5
_FAR_METRES = 0.6  # from which a lower bound on a distance serves as well as the distance


class Body(NamedTuple):
    """A polygon or one point, grown by `margin`. The radii are about the reference point, and leave out the margin."""

    outline: Points
    margin: float
    inner_radius: float
    outer_radius: float


class Sweeps(NamedTuple):
    body: Body
    steps: Records
    moved: Floats
    """The sum of the moves, up to the end of each step."""


@kernel
def find_meetings(own: Sweeps, other: Sweeps, gap: float, meetings: Indices) -> int:
    """Writes a row for each own step and each run of the other's that may come within `gap` of it: the step, the
    run's first step, and the step after its last. Returns their count, which may be more than there is room for.

    It takes a few own steps at a time. A distance changes no faster than the bodies move, so both loops skip the
    steps that it already decides. Where bodies do meet, a run may have a few steps too many; near misses are exact.
    """
    count, begin, stride = (
        0,
        0,
        min(_STRIDE_REACHES * (own.body.outer_radius + own.body.margin), _LONGEST_STRIDE_METRES),
    )
    while begin < len(own.steps):
        end = _end_of_stride(own, begin, stride)
        middle = (begin + end - 1) // 2
        mine, at, first, is_certain, room = own.steps[middle], 0, -1, False, math.inf
        behind = own.moved[middle] - own.moved[begin] + own.steps[begin]["move"] - mine["move"] / 2
        slack = max(behind, own.moved[end - 1] - own.moved[middle] + mine["move"] / 2)
        while at <= len(other.steps):
            may_meet, skipped = False, 0.0
            if at < len(other.steps):
                theirs = other.steps[at]
                apart = _beyond(gap, own.body, mine["point"], mine["yaw"], other.body, theirs["point"], theirs["yaw"])
                spare = apart - slack - theirs["move"] / 2
                # A step too many costs only a moment, unless the other stands there.
                may_meet = spare < 0 and (theirs["move"] > 0 or _parts_meet(own, begin, end, other, at, at + 1, gap))
                is_certain |= apart < 0
                skipped, room = -spare if may_meet else max(spare / 2, 0.0), min(room, max(spare / 2, 0.0))
            if may_meet and first < 0:
                first = at
            elif first >= 0 and not may_meet:
                if is_certain or _parts_meet(own, begin, end, other, first, at, gap):
                    count = _write_rows(meetings, count, begin, end, first, at)
                first, is_certain = -1, False
            at = _step_beyond(other.moved, at, skipped)
        begin = _step_beyond(own.moved, end - 1, room)
    return count


@kernel
def measure(body: Body, poses: Floats, other_body: Body, other_poses: Floats, distances: Floats) -> None:
    """Between two bodies, at each pair of poses. It is 0 where they overlap."""
    for index in range(len(poses)):
        (x, y, yaw), (other_x, other_y, other_yaw) = poses[index], other_poses[index]
        offset = complex(other_x - x, other_y - y) * direction(-yaw)
        apart = _between_outlines(body.outline, other_body.outline, offset, direction(other_yaw - yaw))
        distances[index] = max(apart - body.margin - other_body.margin, 0.0)


@kernel
def paint(body: Body, steps: Records, halo: float, first_centre: complex, cell_side: complex, cells: Bools) -> None:
    """Sets the cells whose centres are within `halo` of the body at the middle of any of the steps."""
    within = body.margin + halo
    radius = (body.outer_radius + within) / norm(cell_side)
    for step in steps:
        centre, inverse = (step["point"] - first_centre) / cell_side, direction(-step["yaw"]) * cell_side
        for row in range(max(math.ceil(centre.imag - radius), 0), min(int(centre.imag + radius) + 1, len(cells))):
            end = min(int(centre.real + radius) + 1, cells.shape[1])
            for column in range(max(math.ceil(centre.real - radius), 0), end):
                if not cells[row, column]:
                    cells[row, column] = -depth_in(body.outline, (complex(column, row) - centre) * inverse) <= within


@inlined
def _end_of_stride(own: Sweeps, begin: int, stride: float) -> int:
    """A step in which the body stands is a stride by itself, since it may stand there for long."""
    end = begin + 1
    while own.steps[begin]["move"] and own.steps[end]["move"] and own.moved[end] <= own.moved[begin] + stride:
        end += 1
    return end


@inlined
def _step_beyond(moved: Floats, step: int, distance: float) -> int:
    """The first later step that ends more than a distance past the end of this one. The last is never skipped."""
    low, high = step + 1, len(moved) - 1
    while distance > 0 and low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if moved[middle] <= moved[step] + distance else (low, middle)
    return low


@inlined
def _write_rows(meetings: Indices, count: int, begin: int, end: int, other_first: int, other_end: int) -> int:
    for row in range(count, min(count + end - begin, len(meetings))):
        meetings[row, 0], meetings[row, 1], meetings[row, 2] = begin + row - count, other_first, other_end
    return count + end - begin


@routine
def _parts_meet(own: Sweeps, begin: int, end: int, other: Sweeps, other_first: int, other_end: int, gap: float) -> bool:
    for mine in own.steps[begin:end]:
        for theirs in other.steps[other_first:other_end]:
            slack = (mine["move"] + theirs["move"]) / 2
            if _beyond(gap, own.body, mine["point"], mine["yaw"], other.body, theirs["point"], theirs["yaw"]) >= slack:
                continue
            for pair in range(_PARTS**2):
                point, yaw = _middle_of(mine, pair // _PARTS)
                other_point, other_yaw = _middle_of(theirs, pair % _PARTS)
                if _beyond(gap, own.body, point, yaw, other.body, other_point, other_yaw) < slack / _PARTS:
                    return True
    return False


@inlined
def _middle_of(step: Any, part: int) -> tuple[complex, float]:
    share = (part + 0.5) / _PARTS - 0.5
    return step["point"] + step["chord"] * share, step["yaw"] + step["turn"] * share


@inlined
def _beyond(
    gap: float, body: Body, point: complex, yaw: float, other: Body, other_point: complex, other_yaw: float
) -> float:
    """By how much two bodies are more than a gap apart. It is exact near 0, and elsewhere errs towards 0."""
    needed, offset = gap + body.margin + other.margin, other_point - point
    apart = norm(offset) - body.outer_radius - other.outer_radius - needed
    if apart > _FAR_METRES:
        return apart
    inverse, other_heading = direction(-yaw), direction(other_yaw)
    to_point = -depth_in(body.outline, offset * inverse) - needed
    to_other = -depth_in(other.outline, -offset * other_heading.conjugate()) - needed
    apart = max(to_point - other.outer_radius, to_other - body.outer_radius)
    if apart > _FAR_METRES:
        return apart
    apart = min(to_point - other.inner_radius, to_other - body.inner_radius)
    if apart < 0:
        return apart
    return _between_outlines(body.outline, other.outline, offset * inverse, other_heading * inverse) - needed


@routine
def _between_outlines(outline: Points, other: Points, offset: complex, heading: complex) -> float:
    """The other is placed in this one's frame by an offset and a heading."""
    if is_inside(outline, offset + heading * other[0]) or is_inside(other, (outline[0] - offset) * heading.conjugate()):
        return 0.0
    squared = math.inf
    for corner in range(len(other)):
        tail, side = offset + heading * other[corner - 1], heading * (other[corner] - other[corner - 1])
        for own_corner in range(len(outline)):
            own_side, across = outline[own_corner] - outline[own_corner - 1], tail - outline[own_corner - 1]
            if _straddles(own_side, across, side) and _straddles(side, -across, own_side):
                return 0.0
            squared = min(squared, to_segment_squared(across, own_side), to_segment_squared(-across, side))
    return math.sqrt(squared)


@inlined
def _straddles(line: complex, tail: complex, side: complex) -> bool:
    """Whether a side's ends lie on either side of a line through 0."""
    return (line.conjugate() * tail).imag * (line.conjugate() * (tail + side)).imag < 0
