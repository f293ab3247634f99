"""Turns a polyline into evenly spaced waypoints that face the way they go."""

from __future__ import annotations

import math

import numpy as np

from planner import limits
from planner.arrays import Floats, Points
from planner.collision import between, norm
from planner.errors import InputError
from planner.jit import kernel

_SAME_PLACE = 1e-7  # cells
_NO_POINTS, _NO_FLOATS = np.empty(0, np.complex128), np.empty(0)

Waypoints = tuple[Points, Floats, Floats]
"""Points, yaws, and the length of the step that reaches each."""


def check_count(waypoints: float) -> None:
    if waypoints > limits.WAYPOINTS:
        raise InputError(
            f"this plan needs {waypoints:,.0f} waypoints; the limit is {limits.WAYPOINTS:,}, so raise 'export.spacing'"
        )


def along(corners: Points, spacing: float) -> Waypoints:
    """Every corner is kept, so the path does not move. A `spacing` of 0 adds none."""
    count = _resample(corners, spacing, _NO_POINTS, _NO_FLOATS, _NO_FLOATS)
    check_count(count)
    points, yaws, lengths = np.empty(int(count), np.complex128), np.empty(int(count)), np.empty(int(count))
    _resample(corners, spacing, points, yaws, lengths)
    return points, yaws, lengths


def chained(parts: list[Waypoints], stop_yaws: list[float]) -> Waypoints:
    """Parts that run from stop to stop, as one. A stop's yaw, unless NaN, overrides the direction of travel."""
    if len(parts) == 1 and len(parts[0][0]) > 1:  # the usual case, and on a small map the loop below would show
        return _facing(parts[0], {0: stop_yaws[0], -1: stop_yaws[1]})
    kept, given = [parts[0]], {0: stop_yaws[0]}
    last = 0
    for index, (part, yaw) in enumerate(zip(parts, stop_yaws[1:])):
        stays = len(part[0]) == 1
        if stays and abs(math.remainder(yaw - given[last], math.tau)) > 1e-9:  # a turn on the spot; never with a NaN
            kept.append(part)
            last += 1
        elif index:
            kept.append((part[0][1:], part[1][1:], part[2][1:]))
        if not stays and math.isnan(given[last]) and index:
            given[last] = part[1][0]
        last += len(part[0]) - 1
        given[last] = given.get(last, yaw) if math.isnan(yaw) else yaw
    check_count(last + 1)
    points, yaws, lengths = map(np.concatenate, zip(*kept))
    return _facing((points, yaws, lengths), given)


def _facing(waypoints: Waypoints, yaws: dict[int, float]) -> Waypoints:
    for index, yaw in yaws.items():
        if not math.isnan(yaw):
            waypoints[1][index] = yaw
    return waypoints


@kernel
def _resample(corners: Points, spacing: float, points: Points, yaws: Floats, lengths: Floats) -> float:
    """Returns the number of waypoints, and writes them unless the arrays are empty."""
    count, a, last = 1.0, corners[0], len(corners) - 1
    if len(points):
        points[0], yaws[0], lengths[0] = a, math.nan, 0.0
    for index in range(1, last + 1):
        b = corners[index]
        length = norm(b - a)
        if length < _SAME_PLACE:
            continue
        if spacing == 0 and index < last:
            bend = (corners[index + 1] - b) * (b - a).conjugate()
            if bend.real >= 0 and abs(bend.imag) <= _SAME_PLACE * length:
                continue
        pieces = np.ceil(length / spacing * (1 - 1e-9)) if spacing else 1.0
        if len(points):
            yaw = math.atan2(b.imag - a.imag, b.real - a.real)
            for piece in range(int(pieces)):
                at = int(count) + piece
                points[at], lengths[at] = between(a, b, (piece + 1) / pieces), length / pieces
                yaws[at - 1] = yaws[at] = yaw
        count, a = count + pieces, b
    return count
