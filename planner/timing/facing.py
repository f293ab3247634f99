"""Gives a polyline a continuous yaw: the robot turns as it drives through slight corners, and stops for sharp ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import between, wrapped
from planner.motion.limits import Limits
from planner.motion.steps import WIDEST_TURN, put
from planner.plans.motion_models import STEP, Steps
from planner.plans.path import Path
from planner.timing.pieces import JUMP_SECONDS

SLIGHT_CORNER = 0.15
"""The most radians by which a polyline may bend under a robot that does not stop."""
_TURNING_M = 0.1  # how far from a slight corner the robot begins to turn
_ALIGNED = 1e-3  # radians that are not worth a turn on the spot
_ROUNDING = 1e-4  # radians, in the direction of a step that was read from a file
_MOST_EACH = 7  # for a waypoint: itself, one on either side, and two turns on the spot in two halves each


class _Faced(NamedTuple):
    waypoints: Steps
    caps: Floats
    places: Indices
    """Where each given waypoint is among these."""


def with_turns(
    polyline: Path, limits: Limits, caps: Floats, halts: Sequence[int], headed: Sequence[int]
) -> tuple[Path, Floats, list[int]]:
    """The polyline with a turn on each step, a speed cap for each step, and the halts among its waypoints.

    A waypoint that is `headed` or has a drift keeps its yaw. So a polyline that was timed before stays as it is.
    """
    size = len(polyline.waypoints)
    headings = np.where(polyline.waypoints["drift"], polyline.yaws, math.nan)
    headings[list(headed)] = polyline.yaws[list(headed)]
    faced = _Faced(np.empty(_MOST_EACH * size, STEP), np.empty(_MOST_EACH * size), np.empty(size, np.intp))
    count = _face(limits, polyline.waypoints, headings, caps, faced)
    path = Path(faced.waypoints[:count], polyline.model, tuple(map(faced.places.item, polyline.stops)))
    return path, faced.caps[: count - 1], list(map(faced.places.item, halts))


@kernel
def _face(limits: Limits, waypoints: Steps, headings: Floats, caps: Floats, faced: _Faced) -> int:
    reach, count, cap_before, turns_before = _TURNING_M * limits.metre, 1, math.inf, False
    put(faced.waypoints, 0, waypoints[0]["point"], waypoints[0]["yaw"], 0.0, 0.0, 0.0)
    for index in range(len(waypoints)):
        inward, onward = _heading(waypoints, index - 1), _heading(waypoints, index)
        yaw = _tangent(waypoints, index, inward, onward, reach) if math.isnan(headings[index]) else headings[index]
        arriving = yaw if _may_face(limits, headings, index - 1, inward, yaw) else inward
        leaving = yaw if _may_face(limits, headings, index, onward, yaw) else onward
        corner = abs(wrapped(onward - inward)) if arriving == yaw == leaving else 0.0
        cap_after = _corner_cap(limits, waypoints, index, corner) if 0 < corner <= SLIGHT_CORNER else math.inf
        if not math.isnan(inward):
            before, point, cap = waypoints[index - 1], waypoints[index]["point"], caps[index - 1]
            length, share, done = before["length"], reach / abs(before["length"]), 0.0
            cap_before, turns_after = min(cap, cap_before), _is_slightly_off(arriving, inward)
            for at, is_turning, part_cap in (share, turns_before, cap_before), (1 - share, turns_after, cap):
                if share < 0.4 and is_turning:
                    place = between(before["point"], point, at)
                    count, done = _append(faced, count, place, inward, length * (at - done), part_cap), at
            cap = min(cap if done else cap_before, cap_after)
            count = _append(faced, count, point, arriving, length * (1 - done), cap)
        count = _spin(faced, count, yaw, 1e-9 if math.isnan(onward) else _ALIGNED)
        faced.places[index], cap_before, turns_before = count - 1, cap_after, _is_slightly_off(leaving, onward)
        if corner > SLIGHT_CORNER:  # it stops, though it need not turn
            count = _append(faced, count, waypoints[index]["point"], yaw, 0.0, math.inf)
        count = _spin(faced, count, leaving, _ALIGNED)
    return count


@inlined
def _corner_cap(limits: Limits, waypoints: Steps, index: int, corner: float) -> float:
    """Corners in a row also make a bend. The yaw shows that, unless the robot slides."""
    alone = limits.max_lateral_acceleration * JUMP_SECONDS / corner
    if not limits.slides or corner < _ROUNDING:
        return float(alone)
    length = (_straight_from(waypoints, index - 1, -1) + _straight_from(waypoints, index, 1)) / 2
    return float(min(alone, math.sqrt(limits.max_lateral_acceleration * length / corner)))


@routine
def _straight_from(waypoints: Steps, step: int, sense: int) -> float:
    """The length of a step and of those that go on in line with it, forwards or backwards."""
    heading, length = _heading(waypoints, step), 0.0
    while abs(wrapped(_heading(waypoints, step) - heading)) < _ROUNDING:
        length, step = length + abs(waypoints[step]["length"]), step + sense
    return float(length)


@inlined
def _heading(waypoints: Steps, index: int) -> float:
    """Which way the robot faces on a step; NaN if there is no such step, or it has no length."""
    if index < 0 or waypoints[index]["length"] == 0:
        return math.nan
    return float(waypoints[index]["yaw"] + waypoints[index]["drift"])


@inlined
def _tangent(waypoints: Steps, index: int, inward: float, onward: float, reach: float) -> float:
    """The yaw with which the robot passes a slight corner; NaN if the corner is sharp, or is an end."""
    corner = wrapped(onward - inward)
    if not abs(corner) <= SLIGHT_CORNER:
        return math.nan
    before, after = min(abs(waypoints[index - 1]["length"]), reach), min(abs(waypoints[index]["length"]), reach)
    return float(inward + corner * before / (before + after))


@routine
def _may_face(limits: Limits, headings: Floats, step: int, heading: float, yaw: float) -> bool:
    """Whether the robot may have a yaw at one end of a step: nearly the step's own, or one that it slides with."""
    if math.isnan(heading):
        return False
    slides = limits.slides and abs(wrapped(headings[step + 1] - headings[step])) <= SLIGHT_CORNER
    return slides or abs(wrapped(yaw - heading)) <= SLIGHT_CORNER


@inlined
def _is_slightly_off(yaw: float, heading: float) -> bool:
    return _ROUNDING < abs(wrapped(yaw - heading)) <= SLIGHT_CORNER


@routine
def _spin(faced: _Faced, count: int, yaw: float, least: float) -> int:
    last = faced.waypoints[count - 1]
    turn = wrapped(yaw - last["yaw"])
    if abs(turn) > WIDEST_TURN:
        count = _append(faced, count, last["point"], yaw - turn / 2, 0.0, math.inf)
    return _append(faced, count, last["point"], yaw, 0.0, math.inf) if abs(turn) > least else count


@routine
def _append(faced: _Faced, count: int, point: complex, yaw: float, length: float, cap: float) -> int:
    """Adds a waypoint, and the step that reaches it."""
    step = faced.waypoints[count - 1]
    step["length"], step["turn"], faced.caps[count - 1] = length, wrapped(yaw - step["yaw"]), cap
    put(faced.waypoints, count, point, yaw, 0.0, 0.0, 0.0)
    return count + 1
