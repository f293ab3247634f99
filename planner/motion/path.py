"""A path as an array of steps, each a motion with the pose that it starts from."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from planner.base.jit import inlined, kernel
from planner.collision.primitives import moved
from planner.motion.steering import is_motion, same_steering

STEP = np.dtype([("point", "c16"), ("yaw", "f8"), ("length", "f8"), ("turn", "f8")])
Steps = NDArray[np.void]


def driven(point: complex, yaw: float, motions: Iterable[Iterable[float]]) -> Steps:
    """The steps of some (length, turn) pairs, one after another."""
    steps = []
    for length, turn in motions:
        if length or turn:
            steps.append((point, yaw, length, turn))
            point, yaw = moved(point, yaw, length, turn), yaw + turn
    return np.array(steps, STEP)


def length_of(steps: Steps) -> float:
    return float(np.abs(steps["length"]).sum())


def count_cusps(steps: Steps) -> int:
    gears = steps["length"][steps["length"] != 0] > 0
    return int(np.count_nonzero(gears[1:] != gears[:-1]))


def end_of(steps: Steps) -> tuple[complex, float]:
    """The point and yaw that a path of one or more steps ends at."""
    point, yaw, length, turn = steps[-1].item()
    return moved(point, yaw, length, turn), yaw + turn


def concatenated(paths: Iterable[Steps]) -> Steps:
    # NumPy is slow to find the common type of records, so they go as bytes.
    return np.concatenate([path.view(np.uint8) for path in paths]).view(STEP)


def recut(path: Steps, longest: float, widest_turn: float) -> Steps:
    """The same path in the fewest steps that are no longer and turn no more than this."""
    count = _recut(path, longest, widest_turn, np.empty(0, STEP))
    steps = np.empty(count, STEP)
    _recut(path, longest, widest_turn, steps)
    return steps


@inlined
def put(path: Steps, index: int, point: complex, yaw: float, length: float, turn: float) -> None:
    step = path[index]
    step["point"], step["yaw"], step["length"], step["turn"] = point, yaw, length, turn


@kernel
def _recut(path: Steps, longest: float, widest_turn: float, steps: Steps) -> int:
    """Counts the steps, and writes them if there is room."""
    count = first = 0
    while first < len(path):
        point, yaw, length, turn = path[first]["point"], path[first]["yaw"], path[first]["length"], path[first]["turn"]
        first += 1
        while first < len(path):
            next_length, next_turn = path[first]["length"], path[first]["turn"]
            if length * next_length < 0 or not same_steering(length, turn, next_length, next_turn):
                break
            length, turn, first = length + next_length, turn + next_turn, first + 1
        if is_motion(length, turn):
            parts = max(math.ceil(max(abs(length) / longest, abs(turn) / widest_turn) - 1e-9), 1)
            if count + parts <= len(steps):
                for part in range(parts):
                    place = moved(point, yaw, length * part / parts, turn * part / parts)
                    put(steps, count + part, place, yaw + turn * part / parts, length / parts, turn / parts)
            count += parts
    return count
