"""Makes arrays of steps, and merges and divides them. Everything is in the cell frame."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from planner.base import limits
from planner.base.arrays import CellPose, Indices, Points
from planner.base.jit import inlined, kernel
from planner.collision.primitives import direction, moved, norm, wrapped
from planner.motion.steering import is_motion, same_steering
from planner.plans.motion_models import LINES, STEP, Steps
from planner.plans.path import Path, check_count

WIDEST_TURN = math.pi / 2
"""Between two waypoints. It is well short of the half circle that two poses would leave ambiguous."""
_SAME_PLACE, _SAME_YAW = 1e-7, 1e-7  # cells and radians
_SPARE_STEPS = 1000  # most paths then need no pass to count their parts


def driven(point: complex, yaw: float, motions: Iterable[Sequence[float]]) -> Steps:
    """The steps of some motions, one after another. Each is a length, a turn and perhaps a drift."""
    steps = []
    for motion in motions:
        length, turn, drift = motion if len(motion) > 2 else (*motion, 0.0)
        if length or turn:
            steps.append((point, yaw, length, turn, drift))
            point, yaw = moved(point, yaw + drift, length, turn), yaw + turn
    return np.array(steps, STEP)


def polyline(corners: Points, *, keeps_all: bool = True) -> Path:
    """Straight lines through some points. Unless it `keeps_all`, those where it does not bend are left out."""
    waypoints = np.empty(len(corners), STEP)
    return Path(waypoints[: _write_lines(corners, keeps_all, waypoints)], LINES)


def length_of(steps: Steps) -> float:
    return float(np.abs(steps["length"]).sum())


def count_cusps(steps: Steps) -> int:
    gears = [length > 0 for length in steps["length"].tolist() if length]
    return sum(map(operator.ne, gears, gears[1:]))


def end_of(steps: Steps) -> CellPose:
    """Where one or more steps end."""
    point, yaw, length, turn, drift = steps.item(-1)
    return moved(point, yaw + drift, length, turn), yaw + turn


def merged(steps: Steps) -> Steps:
    """The same motions in the fewest steps."""
    fewest = np.empty(len(steps), STEP)
    return fewest[: _merge(steps, fewest)]


def divided(steps: Steps, longest: float, widest_turn: float) -> Steps:
    """The same motions, each in as few equal parts as are no longer and turn no more than this."""
    return _divided(steps, longest, widest_turn, math.inf)[0]


def spaced(path: Path, spacing: float, widest_turn: float = WIDEST_TURN) -> Path:
    """The same path with its waypoints at most `spacing` apart. With 0, any distance will do."""
    waypoints, firsts = _divided(path.waypoints, spacing or math.inf, widest_turn, limits.WAYPOINTS)
    return Path(waypoints, path.model, tuple(map(firsts.item, path.stops)))


def _divided(steps: Steps, longest: float, widest_turn: float, most: float) -> tuple[Steps, Indices]:
    """The parts, and the first part of each step."""
    parts, firsts = np.empty(len(steps) + _SPARE_STEPS, STEP), np.empty(len(steps), np.intp)
    count = _divide(steps, longest, widest_turn, parts, firsts)
    if count > most:
        check_count(count)  # before taking the memory
    if count > len(parts):
        parts = np.empty(int(count), STEP)
        _divide(steps, longest, widest_turn, parts, firsts)
    return parts[: int(count)], firsts


@inlined
def put(steps: Steps, index: int, point: complex, yaw: float, length: float, turn: float, drift: float) -> None:
    step = steps[index]
    step["point"], step["yaw"], step["length"], step["turn"] = point, yaw, length, turn
    step["drift"] = drift


@kernel
def _write_lines(corners: Points, keeps_all: bool, waypoints: Steps) -> int:
    count, a, yaw, last = 0, corners[0], math.nan, len(corners) - 1
    for index in range(1, last + 1):
        b = corners[index]
        length = norm(b - a)
        if length < _SAME_PLACE:
            continue
        if not keeps_all and index < last:
            bend = (corners[index + 1] - b) * (b - a).conjugate()
            if bend.real >= 0 and abs(bend.imag) <= _SAME_PLACE * length:
                continue
        yaw = math.atan2(b.imag - a.imag, b.real - a.real)
        put(waypoints, count, a, yaw, length, 0.0, 0.0)
        count, a = count + 1, b
    put(waypoints, count, a, yaw, 0.0, 0.0, 0.0)
    return count + 1


@kernel
def _merge(steps: Steps, fewest: Steps) -> int:
    count = end = 0
    while end < len(steps):
        first, end = steps[end], end + 1
        length, turn, drift = first["length"], first["turn"], first["drift"]
        while end < len(steps):
            step = steps[end]
            is_alike = step["drift"] == drift and same_steering(length, turn, step["length"], step["turn"])
            is_corner = abs(wrapped(step["yaw"] - first["yaw"] - turn)) > _SAME_YAW  # of a polyline
            if length * step["length"] < 0 or is_corner or not is_alike:
                break
            length, turn, end = length + step["length"], turn + step["turn"], end + 1
        if is_motion(length, turn):
            put(fewest, count, first["point"], first["yaw"], length, turn, drift)
            count += 1
    return count


@kernel
def _divide(steps: Steps, longest: float, widest_turn: float, parts: Steps, firsts: Indices) -> float:
    """Counts the parts, and writes them if there is room."""
    count = 0.0
    for index, step in enumerate(steps):
        point, yaw, length, turn, drift = step["point"], step["yaw"], step["length"], step["turn"], step["drift"]
        pieces = max(np.ceil(max(abs(length) / longest, abs(turn) / widest_turn) - 1e-9), 1.0)
        if count + pieces <= len(parts):
            firsts[index], course = int(count), direction(yaw + drift) if length else 0j
            for piece in range(int(pieces)):
                along, turned = length * piece / pieces, turn * piece / pieces
                place = moved(point, yaw + drift, along, turned) if turn else point + along * course
                put(parts, int(count) + piece, place, yaw + turned, length / pieces, turn / pieces, drift)
        count += pieces
    return count
