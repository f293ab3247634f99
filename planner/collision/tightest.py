"""How near a safe route comes to an obstacle."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from planner.base.arrays import Floats, Points
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel
from planner.collision.ground import ARC_TOLERANCE
from planner.collision.primitives import norm
from planner.collision.segments import long_segment_distance, segment_distance
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World, least_distance

_FAR_CELLS = 64  # so far from everything, one look at a pose is cheaper than sweeping the motions near it
_ROUGH_CELLS = 0.1  # the tolerance of a first, quicker sweep, which dismisses most motions
_MOST_ALIKE = 8  # motions in one sweep
_SLICE_SIDES = 4000  # waypoints times the outline's sides: a few milliseconds


def clearance_of_lines(world: World, points: Points, first: int, deadline: Deadline) -> float:
    """From a disc to the nearest obstacle, in cells, along a safe polyline from its point `first` on."""
    return _in_slices(world, partial(_along_lines, world, points), first, len(points) - 1, deadline)


def clearance_of_arcs(
    world: World, points: Points, yaws: Floats, lengths: Floats, turns: Floats, first: int, deadline: Deadline
) -> float:
    """The same for any body. `lengths` and `turns` are of the motion that reaches each waypoint."""
    return _in_slices(
        world, partial(_along_arcs, world, points, yaws, lengths, turns), first, len(points) - 1, deadline
    )


def _in_slices(
    world: World, measure: Callable[[int, float], tuple[int, float]], first: int, last: int, deadline: Deadline
) -> float:
    index, least = measure(first, -1.0)
    while index < last and least < math.inf:
        deadline.check()
        index, least = measure(index, least)
    return max(least - world.margin, 0.0)


@inlined
def _likely_tightest(world: World, points: Points, first: int) -> tuple[int, float]:
    """A waypoint and a limit to start from, which let the clearance field dismiss nearly all the rest."""
    tightest, room = first, math.inf
    for candidate in range(first, len(points)):
        here = least_distance(world, points[candidate])
        if here < room:
            tightest, room = candidate, here
    return tightest, room + 2


@kernel
def _along_lines(world: World, points: Points, index: int, least: float) -> tuple[int, float]:
    """Lowers `least`, which is negative at first, over a slice. Returns where it got to, and `least`."""
    last = len(points) - 1
    if least < 0:
        tightest, limit = _likely_tightest(world, points, index)
        least = segment_distance(world, points[tightest], points[tightest], limit)
        if least >= limit:  # the nearest obstacle is past the field's horizon
            least = segment_distance(world, points[tightest], points[tightest], math.inf)
            least = segment_distance(world, points[last], points[last], least)
    pause = min(index + _SLICE_SIDES, last)
    while index < pause and least < math.inf:
        start, index = index, index + 1
        step = points[index] - points[start]
        while index < last and norm(points[index + 1] - points[index] - step) < 1e-9:
            index += 1
        least = long_segment_distance(world, points[start], points[index], least, 0.0)
    return index, least


@kernel
def _along_arcs(
    world: World, points: Points, yaws: Floats, lengths: Floats, turns: Floats, index: int, least: float
) -> tuple[int, float]:
    """As `_along_lines`."""
    last = len(points) - 1
    if least < 0:
        tightest, limit = _likely_tightest(world, points, index)
        least = _at_pose(world, points[tightest], yaws[tightest], limit)
        if least >= limit:
            least = _at_pose(world, points[tightest], yaws[tightest], math.inf)
        if least > _FAR_CELLS:
            least = _at_pose(world, points[last], yaws[last], least)
    pause, spare = min(index + _SLICE_SIDES // len(world.outline), last), 0.0
    while index < pause and least < math.inf:
        chord, turn = points[index + 1] - points[index], turns[index + 1]
        drift = math.atan2(chord.imag, chord.real) - yaws[index] - turn / 2 if world.slides else 0.0
        alike = 1 if world.slides else _count_alike(yaws, lengths, turns, index, min(index + _MOST_ALIKE, pause))
        sweep = Sweep(points[index], yaws[index], alike * lengths[index + 1], alike * turn, drift)
        index += alike
        travel = abs(sweep.length) + abs(sweep.turn) * world.reach
        if least > _FAR_CELLS and spare < travel:
            spare = _at_pose(world, sweep.point, sweep.yaw, 1.25 * least) - least
        spare -= travel
        if spare < 0 and sweep_distance(world, sweep, least, least, _ROUGH_CELLS) < least:
            least = max(sweep_distance(world, sweep, least, 0.0, ARC_TOLERANCE / 4), 0.0)
    return index, least


@inlined
def _count_alike(yaws: Floats, lengths: Floats, turns: Floats, first: int, last: int) -> int:
    """How many motions from a waypoint on are parts of one arc, along which a sweep can jump."""
    end, length, turn = first + 1, lengths[first + 1], turns[first + 1]
    while end < last and lengths[end + 1] == length and turns[end + 1] == turn:
        if abs(yaws[end] - yaws[end - 1] - turn) > 1e-12:
            break
        end += 1
    return end - first


@inlined
def _at_pose(world: World, point: complex, yaw: float, limit: float) -> float:
    return sweep_distance(world, Sweep(point, yaw, 0.0, 0.0, 0.0), limit, 0.0, 0.0)
