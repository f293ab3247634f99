"""Smooths a hybrid path by replacing stretches of it with cheaper curves.

A replacement is drivable by construction, joins the same two poses, and passes the search's own collision test.
"""

from __future__ import annotations

import math

import numpy as np

from planner.arrays import Floats
from planner.collision import World, fits, moved
from planner.deadline import Deadline
from planner.hybrid.curves import MOTIONS, cheapest_curve, new_curve
from planner.hybrid.driving import Floor, curve_cost, curve_is_clear, motion_cost
from planner.hybrid.path import STEP, Steps, put, recut
from planner.hybrid.steering import is_motion, switch_cost
from planner.jit import inlined, kernel

_KNOT_SCALES = 0.3
_KNOT_TURN = 0.4
_SPANS = (6, 12, 24, 48, 96, 9, 18, 36, 72, 144, 7, 14, 28)
"""How many knots each pass tries to skip. The sizes differ so that one pass cuts the corners that another left."""
_SLICE_KNOTS = 1000


def smooth(world: World, floor: Floor, path: Steps, free_start: bool, free_end: bool, deadline: Deadline) -> Steps:
    """A path that costs no more. It keeps both end poses, but for a heading that is free."""
    spacing, curve = max(_KNOT_SCALES * floor.steering.scale, 2.0), new_curve()
    for span in _SPANS:
        knots = recut(path, spacing, _KNOT_TURN)
        totals, path = np.empty(len(knots) + 1), np.empty(len(knots) + MOTIONS, STEP)
        done = count = 0
        while done < len(knots):
            deadline.check()
            done, count = _cut_corners(
                world, floor, knots, span, free_start, free_end, done, count, totals, curve, path
            )
        path = path[:count]
    return path


@inlined
def _motion(steps: Steps, index: int) -> complex:
    return complex(steps[index]["length"], steps[index]["turn"]) if 0 <= index < len(steps) else 0j


@inlined
def _switch(floor: Floor, motion: complex, following: complex) -> float:
    return switch_cost(floor.steering, motion.real, motion.imag, following.real, following.imag)


@kernel
def _cut_corners(
    world: World,
    floor: Floor,
    knots: Steps,
    span: int,
    free_start: bool,
    free_end: bool,
    first: int,
    count: int,
    totals: Floats,
    curve: Floats,
    path: Steps,
) -> tuple[int, int]:
    """Copies a slice of `knots` from `first` to `path` from `count`, with shortcuts. Returns where each has got to."""
    pause = min(first + _SLICE_KNOTS, len(knots))
    totals[first] = 0.0  # from `first` to each knot, with the switch to the motion that starts there
    for index in range(first, min(pause + span, len(knots))):
        knot = knots[index]
        cost = min(motion_cost(floor, knot["point"], knot["yaw"], knot["length"], knot["turn"]), 1e6)
        totals[index + 1] = totals[index] + cost + _switch(floor, _motion(knots, index), _motion(knots, index + 1))

    while first < pause:
        end = min(first + span, len(knots))
        last, point = knots[end - 1], knots[first]["point"]
        yaw = math.nan if free_start and first == 0 else knots[first]["yaw"]
        goal = moved(last["point"], last["yaw"], last["length"], last["turn"])
        goal_yaw = math.nan if free_end and end == len(knots) else last["yaw"] + last["turn"]
        before, after = _motion(path, count - 1), _motion(knots, end)
        to_beat = _switch(floor, before, _motion(knots, first)) + totals[end] - totals[first] - 1e-3
        least, yaw = cheapest_curve(floor.steering, point, yaw, goal, goal_yaw, curve)
        if (
            least < to_beat
            and curve_cost(floor, point, yaw, curve, before, after) < to_beat
            and curve_is_clear(world, point, yaw, curve)
            and (first > 0 or not free_start or fits(world, point, yaw))
        ):
            for index in range(MOTIONS):
                length, turn = curve[index, 0], curve[index, 1]
                if is_motion(length, turn):
                    put(path, count, point, yaw, length, turn)
                    point, yaw, count = moved(point, yaw, length, turn), yaw + turn, count + 1
            first = end
        else:
            for index in range(first, min(first + max(span // 4, 1), len(knots))):
                knot = knots[index]
                put(path, count, knot["point"], knot["yaw"], knot["length"], knot["turn"])
                first, count = first + 1, count + 1
    return first, count
