"""Gives a polyline a continuous yaw: the robot turns as it drives through slight corners, and stops for sharp ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices, Points
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import between
from planner.motion.limits import Limits
from planner.motion.waypoints import WIDEST_TURN, Waypoints, wrapped
from planner.timing.pieces import JUMP_SECONDS

SLIGHT_CORNER = 0.15
"""The most radians by which a polyline may bend under a robot that does not stop."""
_TURNING_M = 0.1  # how far from a slight corner the robot begins to turn
_ALIGNED = 1e-3  # radians that are not worth a turn on the spot
_MOST_EACH = 7  # for a waypoint: itself, one on either side, and two turns on the spot in two halves each
_YAW, _LENGTH, _TURN, _CAP = range(4)


class _Faced(NamedTuple):
    points: Points
    columns: Floats
    places: Indices
    """Where each given waypoint is among these."""


def with_turns(
    polyline: Waypoints, limits: Limits, caps: Floats, halts: Sequence[int], headed: Sequence[int]
) -> tuple[Waypoints, Floats, list[int]]:
    """The waypoints with their `turns`, a speed cap for each step, and the halts among them."""
    points, yaws, lengths, _, stops = polyline
    headings, most = np.full(len(points), math.nan), _MOST_EACH * len(points)
    headings[list(headed)] = yaws[list(headed)]
    faced = _Faced(np.empty(most, np.complex128), np.empty((4, most)), np.empty(len(points), np.intp))
    count = _face(limits, points, lengths, headings, yaws[0], caps, faced)
    yaws, lengths, turns, caps = faced.columns[:, :count]
    stops = tuple(faced.places.item(stop) for stop in stops)
    return Waypoints(faced.points[:count], yaws, lengths, turns, stops), caps, [faced.places.item(at) for at in halts]


@kernel
def _face(
    limits: Limits, points: Points, lengths: Floats, headings: Floats, first_yaw: float, caps: Floats, faced: _Faced
) -> int:
    reach, count, corner_before = _TURNING_M * limits.metre, 1, 0.0
    for index in range(len(points)):
        inward, onward = _heading(points, lengths, index), _heading(points, lengths, index + 1)
        passing, corner = _passing(lengths, index, inward, onward, headings[index], reach)
        arriving = inward if math.isnan(passing) else passing
        if index == 0:
            faced.points[0], faced.columns[:, 0] = points[0], 0.0
            faced.columns[_YAW, 0] = first_yaw
        elif lengths[index] != 0:
            length = lengths[index]
            cap = caps[index] if len(caps) else math.inf
            cap_before = min(cap, limits.max_lateral_acceleration * JUMP_SECONDS / corner_before)
            cap_after = min(cap, limits.max_lateral_acceleration * JUMP_SECONDS / corner)
            share, done = reach / abs(length), 0.0
            for at, is_turning, part_cap in (share, corner_before > 0, cap_before), (1 - share, corner > 0, cap):
                if share < 0.4 and is_turning:
                    place = between(points[index - 1], points[index], at)
                    count, done = _append(faced, count, place, inward, length * (at - done), part_cap), at
            cap = cap_after if done else min(cap_before, cap_after)
            count = _append(faced, count, points[index], arriving, length * (1 - done), cap)
        if math.isnan(passing):
            count = _spin(faced, count, headings[index], 1e-9 if math.isnan(onward) else _ALIGNED)
        faced.places[index], corner_before = count - 1, corner
        if math.isnan(passing):
            count = _spin(faced, count, onward, _ALIGNED)
    return count


@inlined
def _heading(points: Points, lengths: Floats, step: int) -> float:
    """Which way the robot faces on the step that reaches a waypoint; NaN if there is no such step."""
    if not 0 < step < len(points) or lengths[step] == 0:
        return math.nan
    chord = (points[step] - points[step - 1]) * lengths[step]
    return math.atan2(chord.imag, chord.real)


@inlined
def _passing(
    lengths: Floats, index: int, inward: float, onward: float, heading: float, reach: float
) -> tuple[float, float]:
    """The yaw with which the robot passes a waypoint and the corner's angle; NaN and 0 if it must turn on the spot."""
    if math.isnan(onward) and abs(wrapped(heading - inward)) <= _ALIGNED:
        return heading, 0.0
    corner = wrapped(onward - inward)
    if not abs(corner) <= SLIGHT_CORNER:
        return math.nan, 0.0
    before, after = min(abs(lengths[index]), reach), min(abs(lengths[index + 1]), reach)
    tangent, angle = inward + corner * before / (before + after), abs(corner) if abs(corner) > 1e-7 else 0.0
    if math.isnan(heading):
        return tangent, angle
    return (heading, angle) if abs(wrapped(heading - tangent)) <= angle + _ALIGNED else (math.nan, 0.0)


@routine
def _spin(faced: _Faced, count: int, yaw: float, least: float) -> int:
    turn = wrapped(yaw - faced.columns[_YAW, count - 1])
    if abs(turn) > WIDEST_TURN:
        count = _append(faced, count, faced.points[count - 1], yaw - turn / 2, 0.0, math.inf)
    return _append(faced, count, faced.points[count - 1], yaw, 0.0, math.inf) if abs(turn) > least else count


@routine
def _append(faced: _Faced, count: int, point: complex, yaw: float, length: float, cap: float) -> int:
    columns = faced.columns
    faced.points[count], columns[_YAW, count], columns[_LENGTH, count], columns[_CAP, count] = point, yaw, length, cap
    columns[_TURN, count] = wrapped(yaw - columns[_YAW, count - 1])
    return count + 1
