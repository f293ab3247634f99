"""How near a safe route comes to an obstacle."""

from __future__ import annotations

import math

from planner.arrays import Floats, Points
from planner.collision import ARC_TOLERANCE, World, least_distance, long_segment_distance, norm, sweep_distance
from planner.deadline import Deadline
from planner.jit import inlined, kernel
from planner.validity import motion_to

_FAR_CELLS = 64  # so far from everything, one look at a pose is cheaper than sweeping the motions near it
_SLICE_SIDES = 4000  # waypoints times the outline's sides: a few milliseconds


def least_clearance(
    world: World, points: Points, yaws: Floats, lengths: Floats, arcs: bool, escape: float, deadline: Deadline
) -> float:
    """From the body to the nearest obstacle along a safe route, after its escape, in cells."""
    index, least = _measure_a_slice(world, points, yaws, lengths, arcs, escape, -1, math.inf)
    while index < len(points) - 1 and least < math.inf:
        deadline.check()
        index, least = _measure_a_slice(world, points, yaws, lengths, arcs, escape, index, least)
    return max(least - world.margin, 0.0)


@inlined
def _first_guess(world: World, points: Points, yaws: Floats, first: int) -> float:
    """The distance where the route looks tightest. It lets the clearance field dismiss nearly all the rest."""
    tightest, room = first, math.inf
    for candidate in range(first, len(points)):
        here = least_distance(world, points[candidate])
        if here < room:
            tightest, room = candidate, here
    least = math.inf
    for limit in (room + 2, math.inf):  # the field's word is enough, unless the nearest obstacle is past its horizon
        least = sweep_distance(world, points[tightest], yaws[tightest], 0.0, 0.0, limit, 0.0, 0.0)
        if least < limit:
            break
    if least > _FAR_CELLS:  # there the field could not say which waypoint is tightest
        least = sweep_distance(world, points[-1], yaws[-1], 0.0, 0.0, least, 0.0, 0.0)
    return least


@kernel
def _measure_a_slice(
    world: World, points: Points, yaws: Floats, lengths: Floats, arcs: bool, escape: float, index: int, least: float
) -> tuple[int, float]:
    """Goes on from a waypoint, or from the escape's end if that is -1. Returns where it got to, and `least`."""
    if index < 0:
        index, travelled = 0, 0.0
        while travelled < escape - 1e-6 and index < len(points) - 1:
            index += 1
            travelled += abs(lengths[index])
        least = _first_guess(world, points, yaws, index)
    pause, spare = min(index + _SLICE_SIDES // len(world.outline), len(points) - 1), 0.0
    while index < pause and least < math.inf:
        start, index = index, index + 1
        if arcs:
            yaw, length, turn = motion_to(points, yaws, arcs, index)
            travel = abs(length) + abs(turn) * world.reach
            if least > _FAR_CELLS and spare < travel:
                spare = sweep_distance(world, points[start], yaw, 0.0, 0.0, 1.25 * least, 0.0, 0.0) - least
            spare -= travel
            if spare < 0:
                least = sweep_distance(world, points[start], yaw, length, turn, least, 0.0, ARC_TOLERANCE / 4)
        else:
            step = points[index] - points[start]
            while index < len(points) - 1 and norm(points[index + 1] - points[index] - step) < 1e-9:
                index += 1
            least = long_segment_distance(world, points[start], points[index], least, 0.0)
    return index, least
