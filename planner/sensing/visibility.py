"""Erases the marks that a reading has seen through.

A ray that passes beside a mark, over it or under it says nothing of the obstacle, whose edge may lie between the two.
So look at the mark along the rays, and note where each of them, extended if need be, meets the plane through it:

        o  |   o            o   a ray that gets past the mark
    -------x-------         *   a ray that ends before it
       o   | o       *      x   the mark

The mark is erased if rays get past it in all four quadrants, and none that ends before it is as near as these. A ray
on an axis counts for both its quadrants. So two beams of a level laser are enough, or one through the point itself.

Range noise may have put the point before the surface, so the rays must also enclose a short stretch behind it, in the
direction in which it was seen.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices
from planner.base.jit import inlined, kernel, unsigned
from planner.collision.primitives import norm
from planner.maps.marks_layer import MarkTable
from planner.sensing.table import remove_mark
from planner.sensing.tracing import RANGE_NOISE_METRES, Reading, direction_of, may_end_on_obstacle, share_above

_NEAR_METRES = 0.15
"""A ray that is farther than this from a mark, and farther than a voxel's height, is no evidence."""
_THICKNESS_METRES = 0.02
"""Obstacles are taken to be this thick at least, so a ray so little under an edge counts as passing through it."""
_ROUNDING_CELLS = 4e-3


class _Fan(NamedTuple):
    """A reading's rays, in the order of their azimuths."""

    rays: Indices
    azimuths: Floats


class _View(NamedTuple):
    """Axes that point along a ray, to its left, and upwards square to it."""

    heading: complex
    cosine: float
    sine: float


def erase_seen_through(table: MarkTable, reading: Reading, crossed: Indices) -> None:
    """`crossed` is what `trace` returned."""
    if len(crossed):
        azimuths = np.angle(reading.ends - reading.starts)
        rays, places = azimuths.argsort(kind="stable"), np.empty(len(azimuths), np.intp)
        places[rays] = np.arange(len(rays))
        _erase(table, reading, crossed, _Fan(rays, azimuths[rays]), places)


@kernel
def _erase(table: MarkTable, reading: Reading, crossed: Indices, fan: _Fan, places: Indices) -> None:
    for row in range(len(crossed)):
        if _is_seen_through(reading, table.marks[crossed[row, 0]], fan, places[crossed[row, 1]]):
            remove_mark(table, crossed[row, 0])


@inlined
def _is_seen_through(reading: Reading, record: Any, fan: _Fan, middle: int) -> bool:
    """Takes the fan's rays outwards from one that crosses the mark's cell, until no other can be near enough."""
    view, count = _view_along(reading, fan.rays[middle]), len(fan.rays)
    _, behind_left, behind_up = _in_view(view, record["direction"], record["sine"])
    behind_left, behind_up = behind_left * RANGE_NOISE_METRES, behind_up * RANGE_NOISE_METRES
    thickness_m = _THICKNESS_METRES * (1 + abs(view.sine))  # a slanting ray also crosses some of the width
    above_m, rounding_m = thickness_m * share_above(record["sine"]), _ROUNDING_CELLS * reading.cell_m
    sensor = (reading.starts[fan.rays[middle]] - record["point"]) * reading.cell_m
    range_m, slack_m = norm(sensor), abs(_in_view(view, sensor, 0.0)[1]) + abs(behind_left)

    upper_left = upper_right = lower_left = lower_right = math.inf
    radius_m = blocked_m = max(_NEAR_METRES, reading.voxel_m)
    leftwards, rightwards = middle, middle - 1
    for _ in range(count):
        left_turn, right_turn = _turn(fan, middle, leftwards), _turn(fan, middle, rightwards)
        if min(left_turn, right_turn) * (range_m - radius_m - slack_m) > radius_m + slack_m:  # asin x <= x / (1 - x)
            break
        if left_turn <= right_turn:
            ray, leftwards = fan.rays[_wrapped(fan, leftwards)], leftwards + 1
        else:
            ray, rightwards = fan.rays[_wrapped(fan, rightwards)], rightwards - 1
        left_m, up_m, beyond_m = _meeting(reading, ray, record, view, rounding_m)
        distance_m = math.sqrt(_distance_outside(left_m, behind_left) ** 2 + _distance_outside(up_m, behind_up) ** 2)
        if distance_m > radius_m:
            continue
        if beyond_m < (RANGE_NOISE_METRES if may_end_on_obstacle(reading, ray) else 0.0):
            blocked_m = distance_m
        else:
            is_left, is_right = _sides(left_m, behind_left, 0.0, 0.0, rounding_m)
            is_upper, is_lower = _sides(up_m, behind_up, thickness_m - above_m, above_m, rounding_m)
            upper_left = min(upper_left, distance_m if is_upper and is_left else math.inf)
            upper_right = min(upper_right, distance_m if is_upper and is_right else math.inf)
            lower_left = min(lower_left, distance_m if is_lower and is_left else math.inf)
            lower_right = min(lower_right, distance_m if is_lower and is_right else math.inf)
        radius_m = min(blocked_m, max(upper_left, upper_right, lower_left, lower_right))
    return radius_m < blocked_m


@inlined
def _wrapped(fan: _Fan, place: int) -> int:
    count = len(fan.rays)
    return unsigned(place + count if place < 0 else place - count if place >= count else place)


@inlined
def _turn(fan: _Fan, middle: int, place: int) -> float:
    """The angle from one ray to another, whose place may be up to a lap outside the fan."""
    turn = abs(fan.azimuths[_wrapped(fan, place)] - fan.azimuths[unsigned(middle)])
    return float(turn if 0 <= place < len(fan.rays) else math.tau - turn)


@inlined
def _view_along(reading: Reading, ray: int) -> _View:
    direction, sine = direction_of(reading, ray)
    cosine = norm(direction)
    return _View(direction * (1 / cosine) if cosine else 1 + 0j, cosine, sine)


@inlined
def _in_view(view: _View, step: complex, rise: float) -> tuple[float, float, float]:
    turned = step * view.heading.conjugate()
    return turned.real * view.cosine + rise * view.sine, turned.imag, rise * view.cosine - turned.real * view.sine


@inlined
def _meeting(reading: Reading, ray: int, record: Any, view: _View, rounding_m: float) -> tuple[float, float, float]:
    """How far left of a mark and above it a ray's line passes, and how far beyond it the ray ends.

    All are infinite for a ray that starts beyond the mark, or leads away from it.
    """
    point, z, ray = record["point"], record["z"], unsigned(ray)
    start = _in_view(view, (reading.starts[ray] - point) * reading.cell_m, reading.start_zs[ray] - z)
    end = _in_view(view, (reading.ends[ray] - point) * reading.cell_m, reading.end_zs[ray] - z)
    if start[0] > rounding_m or end[0] <= start[0]:
        return math.inf, math.inf, math.inf
    share = start[0] / (start[0] - end[0])
    return start[1] + share * (end[1] - start[1]), start[2] + share * (end[2] - start[2]), end[0]


@inlined
def _distance_outside(offset: float, behind: float) -> float:
    """Along one axis, from the stretch between 0 and `behind`."""
    return max(offset - max(behind, 0.0), min(behind, 0.0) - offset, 0.0)


@inlined
def _sides(offset: float, behind: float, solid_under: float, solid_over: float, rounding: float) -> tuple[bool, bool]:
    """Whether a ray counts as over the stretch between 0 and `behind`, and whether as under it."""
    is_through = abs(offset) <= rounding
    is_over, is_under = offset >= max(behind, 0.0) - solid_under, offset <= min(behind, 0.0) + solid_over
    return is_through or is_over, is_through or is_under
