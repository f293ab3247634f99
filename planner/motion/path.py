"""A path as an array of steps, each a motion with the pose that it starts from."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats, Points
from planner.base.jit import inlined, kernel
from planner.collision.primitives import moved
from planner.motion.steering import is_motion, same_steering
from planner.plans.motion_models import MotionModel

STEP = np.dtype([("point", "c16"), ("yaw", "f8"), ("length", "f8"), ("turn", "f8"), ("drift", "f8")])
Steps = NDArray[np.void]


def driven(point: complex, yaw: float, motions: Iterable[Sequence[float]]) -> Steps:
    """The steps of some motions, one after another. Each is a length, a turn and perhaps a drift."""
    steps = []
    for motion in motions:
        length, turn, drift = motion if len(motion) > 2 else (*motion, 0.0)
        if length or turn:
            steps.append((point, yaw, length, turn, drift))
            point, yaw = moved(point, yaw + drift, length, turn), yaw + turn
    return np.array(steps, STEP)


def through(points: Points, yaws: Floats, model: MotionModel) -> Steps:
    """The steps that join some poses."""
    steps, motions = np.empty(len(points) - 1, STEP), model.motions(points, yaws)
    steps["point"], steps["yaw"], steps["length"], steps["turn"] = points[:-1], *motions[:3]
    steps["drift"] = motions.drifts
    return steps


def length_of(steps: Steps) -> float:
    return float(np.abs(steps["length"]).sum())


def count_cusps(steps: Steps) -> int:
    gears = [length > 0 for length in steps["length"].tolist() if length]
    return sum(map(operator.ne, gears, gears[1:]))


def end_of(steps: Steps) -> tuple[complex, float]:
    """The point and yaw that a path of one or more steps ends at."""
    point, yaw, length, turn, drift = steps[-1].item()
    return moved(point, yaw + drift, length, turn), yaw + turn


def concatenated(paths: Iterable[Steps]) -> Steps:
    """A lone path is not copied."""
    parts = list(paths)
    # NumPy is slow to find the common type of records, so they go as bytes.
    return parts[0] if len(parts) == 1 else np.concatenate([path.view(np.uint8) for path in parts]).view(STEP)


def recut(path: Steps, longest: float, widest_turn: float) -> Steps:
    """The same path in the fewest steps that are no longer and turn no more than this."""
    steps = np.empty(len(path), STEP)
    while (count := _recut(path, longest, widest_turn, steps)) > len(steps):
        steps = np.empty(count, STEP)
    return steps[:count]


@inlined
def put(path: Steps, index: int, point: complex, yaw: float, length: float, turn: float, drift: float) -> None:
    step = path[index]
    step["point"], step["yaw"], step["length"], step["turn"] = point, yaw, length, turn
    step["drift"] = drift


@kernel
def _recut(path: Steps, longest: float, widest_turn: float, steps: Steps) -> int:
    """Counts the steps, and writes them if there is room."""
    count = first = 0
    while first < len(path):
        point, yaw, length, turn = path[first]["point"], path[first]["yaw"], path[first]["length"], path[first]["turn"]
        drift, first = path[first]["drift"], first + 1
        while first < len(path):
            next_length, next_turn = path[first]["length"], path[first]["turn"]
            if (
                length * next_length < 0
                or path[first]["drift"] != drift
                or not same_steering(length, turn, next_length, next_turn)
            ):
                break
            length, turn, first = length + next_length, turn + next_turn, first + 1
        if is_motion(length, turn):
            parts = max(math.ceil(max(abs(length) / longest, abs(turn) / widest_turn) - 1e-9), 1)
            if count + parts <= len(steps):
                for part in range(parts):
                    place = moved(point, yaw + drift, length * part / parts, turn * part / parts)
                    put(steps, count + part, place, yaw + turn * part / parts, length / parts, turn / parts, drift)
            count += parts
    return count
