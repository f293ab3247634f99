"""Smooths a grid path by shortcutting: straight where it can be, round at corners, and as far from walls as it was.

Each point of the grid path remembers the clearance that it had. Whatever replaces a stretch must keep nearly that
much at the matching place, which is what holds the path in the middle of a door.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Ints, Points, Records
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel, routine, signed, unsigned
from planner.collision.one_way import joint_keeps_setback
from planner.collision.primitives import between, norm
from planner.collision.world import World, interpolated
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import Costmap
from planner.motion.room import ROOM_METRES, padded
from planner.smoothing.nudging import centre_point, skirt_cost_zones, zone_cost_near
from planner.smoothing.replacement import line_may_replace

_LINE_SLACK = 0.4  # cells of clearance that a line may give up
_CURVE_SLACK = 0.8  # and a rounded corner, in all
_KEPT_ROOM = 0.85  # the share that either must keep of a disc's room to spare
_CURVE_STEP = 0.2  # radians
_CURVE_POINTS = 17


class Style(NamedTuple):
    comfort: float
    """The clearance, in cells, beyond which the search did not care."""
    cost_penalty: float
    corner: float
    """How far from a corner its rounding may begin, in cells; 0 leaves corners sharp."""
    room: float = 0.0
    zone_room: float = 0.0
    """What the disc should have to spare, and how far its centre should keep from cost zones, in cells."""


class _Work(NamedTuple):
    points: Points
    wanted: Floats
    """The clearance that each point had on the grid path, up to the style's comfort."""
    spare: Floats
    """`[point, 2]`: exactly how much of the style's two rooms a line that stands for the point must keep."""
    corners: Ints
    """The indices of the points at which the lines so far begin or end."""
    rounded: Points
    progress: Records


_MEASURING, _LINES_FROM_GOAL, _LINES_FROM_START, _ROUNDING, _DONE = range(5)
_PROGRESS = np.dtype(
    [(name, "i8") for name in ("stage", "measured", "corners", "next_corner", "rounded", "work", "tests_each_trial")]
)
_ROOM, _SAFETY = 1, 2  # the tests that a line may be put to, as bits
_WASTED_STEPS = 128
_SLICE_POINTS = 50_000  # a few milliseconds
_CENTRING_WORK = 100

_padded = inlined(padded)


def style_of(costmap: Costmap, world: World, *, rounds_corners: bool) -> Style:
    config = costmap.config
    penalty, inflation = config.search.cost_penalty, config.costmap.inflation_radius / costmap.map.resolution
    comfort = min(inflation, costmap.horizon - 1.0) if penalty else 0.0
    corner = max(comfort + world.margin, 2.0) if rounds_corners and config.export.spacing else 0.0
    room = ROOM_METRES / costmap.map.resolution
    zone_room = room if penalty and world.zones.has_costly and world.zones.rules["cost"].any() else 0.0
    return Style(comfort, penalty, corner, min(room, max(comfort - world.margin, 0.0)), zone_room)


def smooth_polyline(world: World, style: Style, points: Points, deadline: Deadline) -> Points:
    """The smoothed polyline, in time linear in its length. The grid points are used up."""
    count = len(points)
    if count < 3:
        return points
    rounded = np.empty(count * _CURVE_POINTS, np.complex128)  # the pages that stay untouched cost nothing
    # Plain tuples reach a kernel sooner than named ones, which shows on a small map.
    arrays = points, np.empty(count), np.empty((count, 2)), np.empty(count, np.int32), rounded, np.zeros(1, _PROGRESS)
    while not (written := _smooth_a_slice(world, style[:], arrays)):
        deadline.check()
    return rounded[:written]


@kernel
def _smooth_a_slice(
    world: World,
    settings: tuple[float, float, float, float, float],
    arrays: tuple[Points, Floats, Floats, Ints, Points, Records],
) -> int:
    """Goes on with the present stage, a line or a corner at a time. Returns 0, or the points written once done."""
    style, work = Style(*settings), _Work(*arrays)
    progress, last = work.progress[0], len(work.points) - 1
    progress["work"] = 0
    while progress["stage"] == _MEASURING and progress["work"] < _SLICE_POINTS:
        _measure(world, style, work, progress["measured"])
        progress["measured"] += 1
        if progress["measured"] > last:
            progress["stage"], progress["corners"], work.corners[0] = _LINES_FROM_GOAL, 1, last
    # The longest line from one end overshoots the bend that ends it; a second pass from the other end takes that back.
    while progress["stage"] == _LINES_FROM_GOAL and progress["work"] < _SLICE_POINTS:
        if _add_line(world, style, work, -1) == 0:
            is_one_line = progress["corners"] == 2
            work.corners[0], work.corners[1] = 0, last
            progress["stage"], progress["corners"] = (_ROUNDING, 2) if is_one_line else (_LINES_FROM_START, 1)
    while progress["stage"] == _LINES_FROM_START and progress["work"] < _SLICE_POINTS:
        if _add_line(world, style, work, 1) == last:
            progress["stage"] = _ROUNDING
    while progress["stage"] == _ROUNDING and progress["work"] < _SLICE_POINTS:
        _add_corner(world, style, work)
    return int(progress["rounded"]) if progress["stage"] == _DONE else 0


@inlined
def _room_at(world: World, point: complex) -> float:
    """Clearance in cells."""
    return interpolated(world, world.clearance, point)[0] * (1 / SIXTEENTHS)


@inlined
def _measure(world: World, style: Style, work: _Work, index: int) -> None:
    if style.zone_room:
        work.spare[index, 1] = skirt_cost_zones(world, style.cost_penalty, style.zone_room, work.points, index)
    clearance, spare = _room_at(world, work.points[index]), _KEPT_ROOM * style.room
    if spare > 0 and clearance - world.margin < spare:
        spare = _KEPT_ROOM * centre_point(world, style.cost_penalty, style.room, work.points, index)
        clearance = _room_at(world, work.points[index])
        work.progress[0]["work"] += _CENTRING_WORK
    work.wanted[index], work.spare[index, 0] = min(clearance, style.comfort), max(spare, 0.0)


@routine
def _may_stand_for(world: World, style: Style, work: _Work, a: complex, b: complex, first: int, last: int) -> bool:
    """Whether a line may replace some of the points from `first` to `last`, and keeps the least room that they have."""
    old, spare, halo, old_cost = work.points[first : last + 1], math.inf, style.zone_room, 0
    for index in range(first, last + 1):
        spare = min(spare, work.spare[index, 0])
    for index in range(first, last + 1 if style.zone_room else 0):
        halo = min(halo, work.spare[index, 1])
        old_cost = max(old_cost, zone_cost_near(world.zones, work.points[index], work.points[index], 0.0))
    if halo and zone_cost_near(world.zones, a, b, halo) > old_cost:
        return False
    return line_may_replace(_padded(world, spare), style.cost_penalty, a, b, old)


@routine
def _keeps_room(world: World, style: Style, points: Points, wanted: Floats, first: int, last: int) -> bool:
    """Whether a line from `first` to `last` keeps the clearance of the points between them."""
    a, b, steps = points[first], points[last], last - first
    per_cell = steps / max(norm(b - a), 1e-9)
    step = 1
    while step < steps:  # clearance changes smoothly, so every other point is enough
        room = _room_at(world, between(a, b, step * (1 / steps)))
        if room < wanted[unsigned(first + step)] - _LINE_SLACK:
            return False
        step += 2 + int(min(max(room - style.comfort, 0.0) * per_cell, steps))
    return True


@routine
def _is_line_good(world: World, style: Style, work: _Work, anchor: int, other: int, tests: int) -> bool:
    first, last = min(anchor, other), max(anchor, other)
    work.progress[0]["work"] += last - first
    points = work.points
    if tests & _ROOM and not _keeps_room(world, style, points, work.wanted, first, last):
        return False
    return not tests & _SAFETY or (
        _may_stand_for(world, style, work, points[first], points[last], first, last)
        and joint_keeps_setback(world.zones, points[: first + 1], first, points[last:])
    )


@routine
def _longest_line(world: World, style: Style, work: _Work, anchor: int, sense: int, most: int, tests: int) -> int:
    """How many steps from the anchor, up to `most`, one line can stand for: found by galloping, then bisection."""
    good, bad = 1, most + 1
    while good < most and (bad > most or bad - good > max(1, good // 8)):
        trial = min(max(4 * good, 16), most) if bad > most else (good + bad) // 2
        if _is_line_good(world, style, work, anchor, anchor + sense * trial, tests):
            good = trial
        else:
            bad = trial
    return good


@routine
def _add_line(world: World, style: Style, work: _Work, sense: int) -> int:
    """Moves the points after the last corner onto one long line, and returns the index at which it ends."""
    points, progress = work.points, work.progress[0]
    anchor = signed(work.corners[progress["corners"] - 1])
    most = anchor if sense < 0 else len(points) - 1 - anchor
    # A line that keeps its room is nearly always safe, and the safety test is slow, so only the longest is tested.
    steps = most if progress["tests_each_trial"] else _longest_line(world, style, work, anchor, sense, most, _ROOM)
    if progress["tests_each_trial"] or (
        steps > 1 and not _is_line_good(world, style, work, anchor, anchor + sense * steps, _SAFETY)
    ):
        rejected, steps = steps, _longest_line(world, style, work, anchor, sense, steps, _ROOM | _SAFETY)
        # Over terrain or beside unknown space, trying such a line from every corner would take quadratic time.
        progress["tests_each_trial"] |= rejected > 4 * steps + _WASTED_STEPS
    end = anchor + sense * steps
    for step in range(1, steps):
        points[anchor + sense * step] = between(points[anchor], points[end], step * (1 / steps))
    work.corners[progress["corners"]] = end
    progress["corners"] += 1
    return end


@routine
def _add_corner(world: World, style: Style, work: _Work) -> None:
    """Writes the next corner as the widest parabola that keeps its distance, or else as it is."""
    points, corners, progress = work.points, work.corners, work.progress[0]
    index, count, written = progress["next_corner"], progress["rounded"], 0
    corner = points[corners[index]]
    if 0 < index < progress["corners"] - 1:
        inward, onward = corner - points[corners[index - 1]], points[corners[index + 1]] - corner
        reach = min(style.corner, norm(corner - work.rounded[count - 1]), norm(onward) / 2, norm(inward))
        while reach >= 0.25 and not written:
            written, reach = _write_parabola(world, style, work, reach), reach * 0.65
    if not written:
        work.rounded[count], written = corner, 1
    progress["next_corner"], progress["rounded"] = index + 1, count + written
    if index == progress["corners"] - 1:
        progress["stage"] = _DONE


@routine
def _write_parabola(world: World, style: Style, work: _Work, reach: float) -> int:
    """Rounds the next corner from `reach` before it to `reach` after. Returns the points written, or 0 if too near."""
    points, rounded, progress = work.points, work.rounded, work.progress[0]
    index, count = progress["next_corner"], progress["rounded"]
    before, at, after = work.corners[index - 1], work.corners[index], work.corners[index + 1]
    corner = points[at]
    inward, onward = corner - points[before], points[after] - corner
    bend = onward * inward.conjugate()
    pieces = min(int(abs(math.atan2(bend.imag, bend.real)) / _CURVE_STEP) + 2, _CURVE_POINTS - 1)
    back, ahead = reach / norm(inward), reach / norm(onward)
    entry, leave = between(corner, points[before], back), between(corner, points[after], ahead)
    first, last = at - math.ceil(back * (at - before)), at + math.ceil(ahead * (after - at))
    progress["work"] += pieces * (last - first)
    rounded[count] = entry
    for piece in range(1, pieces + 1):
        share = piece / pieces
        point = between(between(entry, corner, share), between(corner, leave, share), share)
        rounded[count + piece] = point
        if (
            piece < pieces
            and _room_at(world, point) < work.wanted[first + int(share * (last - first) + 0.5)] - _CURVE_SLACK
        ):
            return 0
        if not _may_stand_for(world, style, work, rounded[count + piece - 1], point, first, last):
            return 0
    return pieces + 1 if joint_keeps_setback(world.zones, rounded[: count + pieces + 1], count, points[last:]) else 0
