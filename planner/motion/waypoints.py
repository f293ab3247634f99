"""Evenly spaced waypoints along a polyline or a path of arcs."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from planner.base import limits
from planner.base.arrays import Floats, Points
from planner.base.errors import InputError
from planner.base.jit import inlined, kernel
from planner.collision.primitives import between, norm
from planner.motion.path import Steps, concatenated, length_of, recut

WIDEST_TURN = math.pi / 2
"""Between two waypoints. It is well short of the half circle that two poses would leave ambiguous."""
_SAME_PLACE = 1e-7  # cells
_NO_POINTS, _NO_FLOATS = np.empty(0, np.complex128), np.empty(0)


class Waypoints(NamedTuple):
    points: Points
    yaws: Floats
    lengths: Floats
    """Of the motion that reaches each; negative backwards, and 0 for the first."""
    turns: Floats | None = None
    """Likewise. None for a polyline."""
    stops: tuple[int, ...] = ()
    """The waypoint at which each part but the last ends."""


@inlined
def wrapped(angle: float) -> float:
    """The same direction, within half a turn of 0."""
    return (angle + math.pi) % math.tau - math.pi


def check_count(waypoints: float) -> None:
    if waypoints > limits.WAYPOINTS:
        raise InputError(
            f"this plan needs {waypoints:,.0f} waypoints; the limit is {limits.WAYPOINTS:,}, so raise 'export.spacing'"
        )


def along_lines(corners: Points, spacing: float) -> Waypoints:
    """Every corner is kept, so the path does not move. A `spacing` of 0 adds none."""
    count = _resample(corners, spacing, _NO_POINTS, _NO_FLOATS, _NO_FLOATS)
    check_count(count)
    points, yaws, lengths = np.empty(size := int(count), np.complex128), np.empty(size), np.empty(size)
    _resample(corners, spacing, points, yaws, lengths)
    return Waypoints(points, yaws, lengths)


def along_arcs(first_yaw: float, paths: list[Steps], end: complex, end_yaw: float, spacing: float) -> Waypoints:
    """For paths that follow one another to an exact end, whose yaw may be NaN. Every change of steering is kept."""
    longest = spacing or math.inf
    check_count(sum(map(length_of, paths)) / longest)  # before taking the memory
    parts = [recut(path, longest, WIDEST_TURN) for path in paths]
    steps = concatenated(parts)
    check_count(len(steps) + 1)
    if math.isnan(end_yaw):
        end_yaw = steps[-1]["yaw"] + steps[-1]["turn"] if len(steps) else first_yaw
    points, (yaws, lengths, turns) = np.empty(len(steps) + 1, np.complex128), np.zeros((3, len(steps) + 1))
    points[:-1], points[-1], yaws[:-1], yaws[-1] = steps["point"], end, steps["yaw"], end_yaw
    lengths[1:], turns[1:] = steps["length"], steps["turn"]
    return Waypoints(points, yaws, lengths, turns, tuple(itertools.accumulate(map(len, parts[:-1]))))


def chained(parts: list[Waypoints], stop_yaws: list[float]) -> Waypoints:
    """Parts that run from stop to stop, as one. A stop's yaw, unless NaN, overrides the direction of travel."""
    if len(parts) == 1 and len(parts[0].points) > 1:  # the usual case, and on a small map the loop below would show
        return _facing(parts[0], {0: stop_yaws[0], -1: stop_yaws[1]})
    kept, given = [parts[0]], {0: stop_yaws[0]}
    last, ends = 0, []
    for index, (part, yaw) in enumerate(zip(parts, stop_yaws[1:])):
        stays = len(part.points) == 1
        if stays and abs(math.remainder(yaw - given[last], math.tau)) > 1e-9:  # a turn on the spot; never with a NaN
            kept.append(part)
            last += 1
        elif index:
            kept.append(Waypoints(part.points[1:], part.yaws[1:], part.lengths[1:]))
        if not stays and math.isnan(given[last]) and index:
            given[last] = part.yaws[0]
        last += len(part.points) - 1
        given[last] = given.get(last, yaw) if math.isnan(yaw) else yaw
        ends.append(last)
    check_count(last + 1)
    points, yaws, lengths = map(np.concatenate, zip(*(part[:3] for part in kept)))
    return _facing(Waypoints(points, yaws, lengths, None, tuple(ends[:-1])), given)


def _facing(waypoints: Waypoints, yaws: dict[int, float]) -> Waypoints:
    for index, yaw in yaws.items():
        if not math.isnan(yaw):
            waypoints.yaws[index] = yaw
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
