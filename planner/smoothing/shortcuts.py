"""Smooths a hybrid path by replacing stretches of it with cheaper curves.

A replacement is drivable by construction, joins the same two poses, and passes the search's own collision test.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel, routine
from planner.collision.body import fits
from planner.collision.primitives import STANDING, Motion, direction, moved
from planner.collision.world import World, cell_under
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.driving import Floor, curve_cost, curve_is_clear, motion_cost
from planner.motion.path import STEP, Steps, put, recut
from planner.motion.steering import is_motion, switch_cost

_KNOT_SCALES = 0.3
_KNOT_TURN = 0.4
_SLICE_KNOTS = 500
_LEAST_GAIN = 1e-3
_PASSES = [(span, False) for span in (6, 12, 24, 48)]
_PASSES += [(32, True), (16, True)]
_PASSES += [(span, False) for span in (9, 18, 36, 96)]
_PASSES += [(24, True)]
_PASSES += [(span, False) for span in (14, 28, 72, 400, 144, 7)]
"""How many knots a replacement spans, and whether it bows out to cheaper floor rather than cutting straight across.

The spans differ so that one pass cuts the corners that another left. None is shorter than what may replace it.
"""


class _Pass(NamedTuple):
    knots: Steps
    span: int
    bows: bool
    free_start: bool
    free_end: bool
    totals: Floats
    """The cost up to each knot, with the switch to the motion that starts there."""
    curve: Floats
    second_curve: Floats
    result: Steps


def with_shortcuts(
    world: World, floor: Floor, path: Steps, free_start: bool, free_end: bool, deadline: Deadline
) -> Steps:
    """A path that costs no more. It keeps both end poses, but for a heading that is free."""
    spacing, curves = max(_KNOT_SCALES * floor.steering.scale, 2.0), (new_curve(), new_curve())
    for span, bows in _PASSES:
        knots = recut(path, spacing, _KNOT_TURN)
        if span > 4 * len(knots) + 2:  # a smaller span has already covered the whole path
            continue
        totals, path = np.empty(len(knots) + 1), np.empty(len(knots) + 2 * MOTIONS, STEP)
        work, done, count = _Pass(knots, span, bows, free_start, free_end, totals, *curves, path), 0, 0
        while done < len(knots):
            deadline.check()
            done, count = _improve(world, floor, work, done, count)
        path = path[:count]
    return path


@kernel
def _improve(world: World, floor: Floor, work: _Pass, first: int, count: int) -> tuple[int, int]:
    """Takes a slice of the knots from `first` into the result from `count`, and returns where each has got to."""
    knots, totals = work.knots, work.totals
    pause = min(first + _SLICE_KNOTS, len(knots))
    totals[first] = 0.0
    for index in range(first, min(pause + work.span, len(knots))):
        knot = knots[index]
        cost = motion_cost(floor, knot["point"], knot["yaw"], knot["length"], knot["turn"])
        totals[index + 1] = totals[index] + cost + _switch(floor, _motion(knots, index), _motion(knots, index + 1))
    while first < pause:
        end = min(first + work.span, len(knots))
        replaced = _replace(world, floor, work, first, end, count)
        if replaced >= 0:
            first, count = end, replaced
        else:
            for _ in range(min(work.span // 4, len(knots) - first)):
                work.result[count] = knots[first]
                first, count = first + 1, count + 1
    return first, count


@inlined
def _replace(world: World, floor: Floor, work: _Pass, first: int, end: int, count: int) -> int:
    """Appends something cheaper than the knots from `first` to `end`, and returns the new count; or returns -1."""
    knots, steering = work.knots, floor.steering
    last, point = knots[end - 1], knots[first]["point"]
    yaw = math.nan if work.free_start and first == 0 else knots[first]["yaw"]
    goal = moved(last["point"], last["yaw"], last["length"], last["turn"])
    goal_yaw = math.nan if work.free_end and end == len(knots) else last["yaw"] + last["turn"]
    before, after = _motion(work.result, count - 1), _motion(knots, end)
    budget = _switch(floor, before, _motion(knots, first)) + work.totals[end] - work.totals[first] - _LEAST_GAIN
    if work.bows:
        middle = knots[(first + end) // 2]
        aside = _downhill(world, middle["point"], middle["yaw"], (end - first) * abs(middle["length"]) / 6)
        if aside == middle["point"]:
            return -1
        cheapest_curve(steering, aside, middle["yaw"], goal, goal_yaw, work.second_curve)
        through = _motion(knots, (first + end) // 2)  # stands for the motions on either side, so a cusp is paid for
        budget -= curve_cost(floor, aside, middle["yaw"], work.second_curve, through, after)
        goal, goal_yaw, after = aside, middle["yaw"], through

    least, yaw = cheapest_curve(steering, point, yaw, goal, goal_yaw, work.curve)
    if not (
        least < budget
        and curve_cost(floor, point, yaw, work.curve, before, after) < budget
        and curve_is_clear(world, point, yaw, work.curve)
        and (first > 0 or not work.free_start or fits(world, point, yaw))
        and (not work.bows or curve_is_clear(world, goal, goal_yaw, work.second_curve))
    ):
        return -1
    count = _append(work.result, count, point, yaw, work.curve)
    return _append(work.result, count, goal, goal_yaw, work.second_curve) if work.bows else count


@inlined
def _downhill(world: World, point: complex, yaw: float, farthest: float) -> complex:
    """The cheapest place straight to one side, as far as the cost keeps falling."""
    best, least = point, world.costs[cell_under(world.costs, point)]
    for side in 1j * direction(yaw), -1j * direction(yaw):
        for cells in range(1, int(farthest) + 1):
            cost = world.costs[cell_under(world.costs, point + side * cells)]
            if cost > least:
                break
            if cost < least:
                best, least = point + side * cells, cost
    return best


@routine
def _append(path: Steps, count: int, point: complex, yaw: float, curve: Floats) -> int:
    for index in range(MOTIONS):
        length, turn = curve[index, 0], curve[index, 1]
        if is_motion(length, turn):
            put(path, count, point, yaw, length, turn)
            point, yaw, count = moved(point, yaw, length, turn), yaw + turn, count + 1
    return count


@inlined
def _motion(steps: Steps, index: int) -> Motion:
    return Motion(steps[index]["length"], steps[index]["turn"]) if 0 <= index < len(steps) else STANDING


@inlined
def _switch(floor: Floor, motion: Motion, following: Motion) -> float:
    return switch_cost(floor.steering, motion.length, motion.turn, following.length, following.turn)
