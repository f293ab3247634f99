"""How near a route comes to an obstacle. The same pass is a quick test of the whole guarantee."""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel
from planner.collision.body import fits
from planner.collision.ground import ARC_TOLERANCE, track_ground, track_is_clear
from planner.collision.primitives import direction, moved, norm, wrapped
from planner.collision.segments import long_segment_distance, segment_distance
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World, least_distance
from planner.costmap.costs import INSCRIBED
from planner.plans.motion_models import Steps
from planner.plans.path import Path

_FAR_CELLS = 64  # so far from everything, one look at a pose is cheaper than sweeping the motions near it
_ROUGH_CELLS = 0.1  # the tolerance of a first, quicker sweep, which dismisses most motions
_TOUCHING_CELLS = 1e-9
_MOST_ALIKE = 8  # motions in one sweep
_SLICE_SIDES = 4000  # waypoints times the outline's sides: a few milliseconds


class Clearance(NamedTuple):
    cells: float
    needs_check: bool
    """The route may break the guarantee. Only the check in `validity` can tell."""


_Progress = tuple[int, float, bool]
"""The waypoint that a slice got to, the least distance so far, and whether anything else needs the exact check."""


def clearance_of(world: World, path: Path, first: int, deadline: Deadline) -> Clearance:
    """From the body to the nearest obstacle, along a path from its waypoint `first` on."""
    measure, waypoints = _along_arcs if path.model.turns_body else _along_lines, path.waypoints
    index, least, needs_check = measure(world, waypoints, first, -1.0)
    while index < len(waypoints) - 1:
        deadline.check()
        index, least, slice_needs_check = measure(world, waypoints, index, least)
        needs_check |= slice_needs_check
    overlaps = not least >= max(world.margin - world.forgiven, _TOUCHING_CELLS)
    return Clearance(max(least - world.margin, 0.0), needs_check or overlaps)


@inlined
def _likely_tightest(world: World, waypoints: Steps, first: int) -> tuple[int, float]:
    """A waypoint and a limit to start from, which let the clearance field dismiss nearly all the rest."""
    tightest, room = first, math.inf
    for candidate in range(first, len(waypoints)):
        here = least_distance(world, waypoints[candidate]["point"])
        if here < room:
            tightest, room = candidate, here
    return tightest, room + 2


@kernel
def _along_lines(world: World, waypoints: Steps, index: int, least: float) -> _Progress:
    """For a disc. It lowers `least`, which is negative at first, over a slice."""
    last, needs_check = len(waypoints) - 1, False
    if least < 0:
        if _is_far_off_map(world, waypoints):
            return last, 0.0, True
        start, end = waypoints[index]["point"], waypoints[last]["point"]
        needs_check = track_ground(world, start, start, 0.0) >= INSCRIBED
        tightest, limit = _likely_tightest(world, waypoints, index)
        point = waypoints[tightest]["point"]
        least = segment_distance(world, point, point, limit)
        if least >= limit:  # the nearest obstacle is past the field's horizon
            least = segment_distance(world, end, end, segment_distance(world, point, point, math.inf))
    pause = min(index + _SLICE_SIDES, last)
    while index < pause:
        a, b, index = waypoints[index]["point"], waypoints[index + 1]["point"], index + 1
        step = b - a
        while index < last and norm(waypoints[index + 1]["point"] - b - step) < 1e-9:
            b, index = waypoints[index + 1]["point"], index + 1
        needs_check |= track_ground(world, a, b, 0.0) >= INSCRIBED
        if least < math.inf:
            least = long_segment_distance(world, a, b, least, 0.0)
    return index, least, needs_check


@kernel
def _along_arcs(world: World, waypoints: Steps, index: int, least: float) -> _Progress:
    """The same for any body."""
    last, needs_check = len(waypoints) - 1, False
    if least < 0:
        if _is_far_off_map(world, waypoints):
            return last, 0.0, True
        needs_check = not fits(world, waypoints[index]["point"], waypoints[index]["yaw"])
        tightest, limit = _likely_tightest(world, waypoints, index)
        least = _at_waypoint(world, waypoints, tightest, limit)
        if least >= limit:
            least = _at_waypoint(world, waypoints, tightest, math.inf)
        if least > _FAR_CELLS:
            least = _at_waypoint(world, waypoints, last, least)
    pause, spare = min(index + _SLICE_SIDES // len(world.outline), last), 0.0
    while index < pause:
        first, step = index, waypoints[index]
        alike, drift = _count_alike(waypoints, first, min(first + _MOST_ALIKE, pause)), step["drift"] * world.slides
        sweep = Sweep(step["point"], step["yaw"], alike * step["length"], alike * step["turn"], drift)
        needs_check |= not (
            _joins(world, waypoints, first, alike, sweep)
            and track_is_clear(world, sweep.point, sweep.yaw + drift, sweep.length, sweep.turn, 0.0)
        )
        index += alike
        if least == math.inf:
            continue
        travel = abs(sweep.length) + abs(sweep.turn) * world.reach
        if least > _FAR_CELLS and spare < travel:
            spare = _at_waypoint(world, waypoints, first, 1.25 * least) - least
        spare -= travel
        if spare < 0 and sweep_distance(world, sweep, least, least, _ROUGH_CELLS) < least:
            least = max(sweep_distance(world, sweep, least, 0.0, ARC_TOLERANCE / 4), 0.0)
    return index, least, needs_check


@inlined
def _is_far_off_map(world: World, waypoints: Steps) -> bool:
    """Whether a point is not a number, or so far off that measuring could take for ever."""
    rows, columns = world.clearance.shape
    is_near = True
    for waypoint in waypoints:
        is_near &= abs(waypoint["point"].real) + abs(waypoint["point"].imag) <= 2 * (rows + columns)
    return not is_near


@inlined
def _joins(world: World, waypoints: Steps, first: int, steps: int, sweep: Sweep) -> bool:
    """Whether a motion passes through the waypoints that it stands for."""
    error, turn = 0.0, sweep.turn / steps
    chord = moved(0j, sweep.yaw + sweep.drift, sweep.length / steps, turn)
    bend = direction(turn) if steps > 1 else 1 + 0j
    for index in range(first, first + steps):
        error, chord = error + norm(waypoints[index + 1]["point"] - waypoints[index]["point"] - chord), chord * bend
    yaw_error = wrapped(waypoints[first + steps]["yaw"] - sweep.yaw - sweep.turn)
    return bool(error + abs(yaw_error) * world.reach <= world.forgiven and abs(turn) < math.pi)


@inlined
def _count_alike(waypoints: Steps, first: int, last: int) -> int:
    """How many motions from a waypoint on are parts of one arc that the body faces, along which a sweep can jump."""
    for end in range(first + 1, last):
        before, step = waypoints[end - 1], waypoints[end]
        is_same = step["length"] == before["length"] and step["turn"] == before["turn"]
        if not is_same or step["drift"] or before["drift"] or abs(step["yaw"] - before["yaw"] - step["turn"]) > 1e-12:
            return end - first
    return last - first


@inlined
def _at_waypoint(world: World, waypoints: Steps, index: int, limit: float) -> float:
    standing = Sweep(waypoints[index]["point"], waypoints[index]["yaw"], 0.0, 0.0, 0.0)
    return sweep_distance(world, standing, limit, 0.0, 0.0)
