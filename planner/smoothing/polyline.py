"""Smooths a grid path: straight where it can be, round at corners, and as far from walls as the search put it.

Each point of the grid path remembers the clearance that it had. Whatever replaces a stretch must keep nearly that
much at the matching place, which is what holds the path in the middle of a door.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Points
from planner.clearance import SIXTEENTHS
from planner.collision import World, between, cell_under, long_segment_distance, mean_cost, norm, track_ground
from planner.costmap import INSCRIBED, MOST_COSTLY
from planner.jit import inlined, kernel, routine, unsigned

_LINE_GIVE = 0.4  # cells of clearance that a line may give up
_CURVE_GIVE = 0.8  # and a rounded corner, in all
_TERRAIN_GIVE = 1.05  # a line over terrain may cost this much more than the grid path did
_GROUND_GIVE = 8
_CURVE_STEP = 0.2  # radians
_CURVE_POINTS = 17


class Style(NamedTuple):
    comfort: float
    """The clearance, in cells, beyond which the search did not care."""
    cost_penalty: float
    corner: float
    """How far from a corner its rounding may begin, in cells; 0 leaves corners sharp."""


def smooth(world: World, style: Style, points: Points) -> Points:
    """The smoothed polyline. The grid points are used up."""
    count = len(points)
    if count < 3:
        return points
    rounded = np.empty(count * _CURVE_POINTS, np.complex128)  # the pages that stay untouched cost nothing
    return rounded[: _smooth(world, style, points, np.empty(count), np.empty(count, np.int32), rounded)]


@kernel
def _smooth(world: World, style: Style, points: Points, wanted: Floats, corners: Ints, rounded: Points) -> int:
    count = _straighten(world, style, points, wanted, corners)
    return _round(world, style, points, wanted, corners[:count], rounded)


@inlined
def _room(world: World, point: complex) -> float:
    """Clearance in cells, interpolated between the centres."""
    rows, columns = world.clearance.shape
    row, column = cell_under(world, point - (0.5 + 0.5j))
    up, right = unsigned(min(int(row) + 1, rows - 1)), unsigned(min(int(column) + 1, columns - 1))
    x, y = max(point.real - 0.5 - column, 0.0), max(point.imag - 0.5 - row, 0.0)
    low = world.clearance[row, column] * (1 - x) + world.clearance[row, right] * x
    high = world.clearance[up, column] * (1 - x) + world.clearance[up, right] * x
    return float((low * (1 - y) + high * y) * (1 / SIXTEENTHS))


@routine
def _keeps_room(world: World, style: Style, points: Points, wanted: Floats, first: int, last: int) -> bool:
    """Whether a line from `first` to `last` keeps the clearance of the points between them."""
    a, b, steps = points[first], points[last], last - first
    per_cell = steps / max(norm(b - a), 1e-9)
    step = 1
    while step < steps:  # clearance changes smoothly, so every other point is enough
        room = _room(world, between(a, b, step * (1 / steps)))
        if room < wanted[unsigned(first + step)] - _LINE_GIVE:
            return False
        step += 2 + int(min(max(room - style.comfort, 0.0) * per_cell, steps))
    return True


@routine
def _is_safe(world: World, style: Style, a: complex, b: complex, replaced: Points, weighs_cost: bool) -> bool:
    """Whether a line keeps the guarantee, and crosses no worse terrain than the points that it replaces."""
    ground = track_ground(world, a, b, world.safety)
    needed = world.margin + world.safety
    if ground >= INSCRIBED or long_segment_distance(world, a, b, needed, needed) < needed:
        return False
    if ground == 0 or style.cost_penalty == 0:
        return True
    worst, before, per_cost = 0, 0.0, style.cost_penalty / MOST_COSTLY
    for index in range(len(replaced)):
        worst = max(worst, world.ground[world.occupancy[cell_under(world, replaced[index])]])
        if index and weighs_cost:
            p, q = replaced[index - 1], replaced[index]
            before += norm(q - p) * (1 + per_cost * mean_cost(world, p, q))
    if ground > worst + _GROUND_GIVE:
        return False
    return not weighs_cost or norm(b - a) * (1 + per_cost * mean_cost(world, a, b)) <= _TERRAIN_GIVE * before


@routine
def _longest_line(
    world: World, style: Style, points: Points, wanted: Floats, anchor: int, sense: int, left: int
) -> int:
    """How many of the `left` steps from the anchor one line can stand for."""
    # Keeping its room nearly always makes a line safe, so the dear test waits for the winner, and only after a
    # failure is it part of every trial.
    good, bad, is_wary = 1, left + 1, False
    while True:
        is_chosen = bad - good <= max(1, good // 8) and (bad <= left or good == left)
        if is_chosen and (is_wary or good == 1):
            return good
        trial = good if is_chosen else min(max(4 * good, 16), left) if bad > left else (good + bad) // 2
        first, last = min(anchor, anchor + sense * trial), max(anchor, anchor + sense * trial)
        passes = is_chosen or _keeps_room(world, style, points, wanted, first, last)
        if passes and (is_chosen or is_wary):
            passes = _is_safe(world, style, points[first], points[last], points[first : last + 1], True)
        if passes:
            good, is_wary = trial, is_wary or is_chosen
        elif is_chosen:
            good, bad, is_wary = 1, trial, True
        else:
            bad = trial


@routine
def _straighten(world: World, style: Style, points: Points, wanted: Floats, corners: Ints) -> int:
    """Moves the points onto a few long lines, and lists the indices of the corners between them."""
    count = len(points)
    for index in range(count):
        wanted[index] = min(_room(world, points[index]), style.comfort)
    # The longest line from one end overshoots the bend that ends it; a second pass from the other end takes that back.
    found = 0
    for sense in (-1, 1):
        anchor, found = count - 1 if sense < 0 else 0, 1
        corners[0] = anchor
        while (left := anchor if sense < 0 else count - 1 - anchor) > 0:
            good = _longest_line(world, style, points, wanted, anchor, sense, left)
            a, b = points[anchor], points[anchor + sense * good]
            for step in range(1, good):
                points[anchor + sense * step] = between(a, b, step * (1 / good))
            anchor += sense * good
            corners[found], found = anchor, found + 1
        if found == 2:
            corners[0], corners[1] = 0, count - 1
            break
    return found


@routine
def _round(world: World, style: Style, points: Points, wanted: Floats, corners: Ints, rounded: Points) -> int:
    """Writes the path with each corner replaced by the widest parabola that keeps its distance."""
    rounded[0], count = points[0], 1
    for index in range(1, len(corners) - 1):
        before, at, after = corners[index - 1], corners[index], corners[index + 1]
        corner = points[at]
        inward, onward = corner - points[before], points[after] - corner
        bend = onward * inward.conjugate()
        pieces = min(int(abs(math.atan2(bend.imag, bend.real)) / _CURVE_STEP) + 2, _CURVE_POINTS - 1)
        reach = min(style.corner, norm(corner - rounded[count - 1]), norm(onward) / 2, norm(inward))
        while reach >= 0.25:
            back, ahead = reach / norm(inward), reach / norm(onward)
            entry, leave = between(corner, points[before], back), between(corner, points[after], ahead)
            first, last = at - math.ceil(back * (at - before)), at + math.ceil(ahead * (after - at))
            rounded[count] = entry
            for piece in range(1, pieces + 1):
                share = piece / pieces
                point = between(between(entry, corner, share), between(corner, leave, share), share)
                rounded[count + piece] = point
                matching = wanted[first + int(share * (last - first) + 0.5)]
                if piece < pieces and _room(world, point) < matching - _CURVE_GIVE:
                    break
                if not _is_safe(world, style, rounded[count + piece - 1], point, points[first : last + 1], False):
                    break
            else:
                count += pieces + 1
                break
            reach *= 0.65
        else:
            rounded[count], count = corner, count + 1
    rounded[count] = points[len(points) - 1]
    return count + 1
