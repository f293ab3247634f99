"""Makes a disc's polyline quick to drive: wide, gradual corners, and turning while it gets going or brakes.

A corner is rounded by adding a cubic bump to the line, under which curvature rises and falls evenly. Bumps add up,
so they may overlap. Each is narrowed until the curve keeps its distance from obstacles.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Longs, Points
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import between, direction, norm
from planner.collision.world import World
from planner.motion.limits import Limits
from planner.motion.waypoints import wrapped
from planner.smoothing.polyline import Style, is_safe, room_at

_STEP_M, _STEP_TURN = 0.095, 0.05  # the most between two points of a curve
_KEPT_M, _KEPT_SHARE = 0.1, 0.6  # of the body's clearance, a curve keeps this much and this share of the rest
_WIDEST_M = 8.0
_NARROWING = 0.8
_LEAD_TURNS = (1.7, 1.2, 0.7, 0.3)  # radians that are turned under way; the rest is turned on the spot
_LEAD_JOINS = (1.0, 0.5, 0.25)  # how far along a lead joins the line, as shares of the farthest
_LEAD_POINTS = 400
_FIRST_CHORD_M = 0.004  # exactly along the heading


class FlowSetting(NamedTuple):
    world: World
    style: Style
    limits: Limits
    is_reversed: bool = False
    """The line is traced from its end, which matters in one-way zones."""


class _Line(NamedTuple):
    points: Points
    along: Floats
    widths: Floats
    """How far to either side of each point its bump reaches."""


class Lead(NamedTuple):
    """A curve from one end of a polyline, and the distance along the polyline to which it then heads straight."""

    points: Points
    join: float


def distances_along(points: Points) -> Floats:
    along = np.zeros(len(points))
    np.cumsum(np.abs(points[1:] - points[:-1]), out=along[1:])
    return along


def lead_from(setting: FlowSetting, corners: Points, heading: float, is_passing: bool) -> Lead | None:
    """A way to leave the first corner as nearly along the heading as there is room for, from rest or under way."""
    line, points = _Line(corners, distances_along(corners), np.empty(0)), np.empty(_LEAD_POINTS, np.complex128)
    count, join = _lead(setting, line, heading, is_passing, points)
    return Lead(points[:count], join) if count else None


def flowing(setting: FlowSetting, corners: Points, first: Lead | None, last: Lead | None, deadline: Deadline) -> Points:
    """A safe polyline with its corners rounded and these leads at its ends; the last is from the far end."""
    along = distances_along(corners)
    begin, end = first.join if first else 0.0, along[-1] - (last.join if last else 0.0)
    apart = 1e-6 * setting.limits.metre
    middle = np.interp([begin, *along[(along > begin + apart) & (along < end - apart)], end], along, corners)
    middle = middle[: 1 if end - begin < apart else None]
    head, tail = first.points if first else middle[:0], last.points[::-1] if last else middle[:0]
    points = np.concatenate([head, middle, tail])
    line = _Line(points, distances_along(points), np.zeros(len(points)))
    _widen(setting.limits, line, len(head), len(head) + len(middle))
    curve = np.empty(int(line.along[-1] / (_STEP_M * setting.limits.metre)) + 100 * len(points), np.complex128)
    segment, counts = 0, np.ones(len(points), np.int64)
    curve[0] = points[0]
    while segment < len(points) - 1:
        deadline.check()
        segment = _trace(setting, line, segment, counts, curve)
    return curve[: counts[-1]]


@kernel
def _widen(limits: Limits, line: _Line, first: int, end: int) -> None:
    """Gives these corners the widths at which they would cost no speed."""
    top, along = limits.max_speed, line.along
    curvature = min(limits.max_lateral_acceleration / top**2, limits.max_yaw_rate / top)
    spare = _FIRST_CHORD_M * limits.metre
    for index in range(max(first, 1), min(end, len(along) - 1)):
        kink = norm(_kink(line, index))
        wanted = max(4 * kink / curvature, 3 * top * math.sqrt(kink / limits.max_yaw_acceleration))
        room = min(along[index], along[-1] - along[index]) - spare
        line.widths[index] = max(min(wanted, room, _WIDEST_M * limits.metre), 0.0)


@inlined
def _tangent(line: _Line, segment: int) -> complex:
    chord: complex = line.points[segment + 1] - line.points[segment]
    return chord * (1 / norm(chord))


@inlined
def _kink(line: _Line, index: int) -> complex:
    return _tangent(line, index) - _tangent(line, index - 1)


@inlined
def _near(limits: Limits, line: _Line, segment: int) -> tuple[int, int]:
    """The range of points whose bumps may reach a segment."""
    first, end, reach = segment, segment + 1, _WIDEST_M * limits.metre
    while first > 0 and line.along[segment] - line.along[first - 1] < reach:
        first -= 1
    while end < len(line.along) and line.along[end] - line.along[segment + 1] < reach:
        end += 1
    return first, end


@routine
def _bumps(line: _Line, first: int, end: int, at: float) -> tuple[complex, float, int]:
    """What the bumps add at a distance along the line, a bound on their curvature, and which adds most (or -1)."""
    offset, bend, most, largest = 0j, 0.0, 0.0, -1
    for index in range(first, end):
        width = line.widths[index]
        inside = width - abs(at - line.along[index])
        if inside > 0:
            kink = _kink(line, index)
            bump = kink * (inside**3 / (6 * width**2))
            offset, bend = offset + bump, bend + norm(kink) / width / max(1 - norm(kink) ** 2 / 4, 0.2)
            if norm(bump) >= most:
                most, largest = norm(bump), index
    return offset, bend, largest


@kernel
def _trace(setting: FlowSetting, line: _Line, segment: int, counts: Longs, curve: Points) -> int:
    """Writes the curve along one segment, and returns the segment to do next: an earlier one if a bump was narrowed.

    `counts` holds how many points of the curve are written up to each point of the line.
    """
    metre, count = setting.limits.metre, int(counts[segment])
    first, end = _near(setting.limits, line, segment)
    at, stop, last_largest = (
        line.along[segment],
        line.along[segment + 1],
        _bumps(line, first, end, line.along[segment])[2],
    )
    while at < stop:
        step = _STEP_M * metre
        bend = max(_bumps(line, first, end, at)[1], _bumps(line, first, end, min(at + step, stop))[1])
        if len(curve) - count > (line.along[-1] - at) / step + 2 * (len(line.along) - segment):
            step = max(min(step, _STEP_TURN / bend), step / 16)
        steps_left = math.ceil((stop - at) / step - 1e-9)
        at = at + (stop - at) / steps_left if steps_left > 1 else stop
        offset, _, largest = _bumps(line, first, end, at)
        plain = line.points[segment + 1] - _tangent(line, segment) * (stop - at)
        culprit, last_largest = largest if largest >= 0 else last_largest, largest
        curve[count], count = plain + offset, count + 1
        if culprit >= 0 and not _is_good(setting, curve[count - 2], curve[count - 1], line, segment, plain):
            begin = line.along[culprit] - line.widths[culprit]
            line.widths[culprit] *= _NARROWING if line.widths[culprit] > _STEP_M * metre / 4 else 0.0
            while segment > 0 and line.along[segment] > begin:
                segment -= 1
            return segment
    counts[segment + 1] = count
    return segment + 1


@routine
def _is_good(setting: FlowSetting, a: complex, b: complex, line: _Line, segment: int, plain: complex) -> bool:
    """Whether a step to `b` is safe, and keeps enough of the clearance at `plain`, the place that it stands for."""
    world = setting.world
    spare = min(room_at(world, plain), max(setting.style.comfort, world.margin)) - world.margin
    kept = _KEPT_M * setting.limits.metre
    wanted = min(spare - 0.4, kept + _KEPT_SHARE * (spare - kept))
    if room_at(world, b) - world.margin < wanted:
        return False
    a, b = (b, a) if setting.is_reversed else (a, b)
    return is_safe(world, setting.style, a, b, line.points[segment : segment + 2], False)


@inlined
def _place(line: _Line, at: float) -> tuple[complex, int]:
    """The point at a distance along the line, and its segment."""
    segment = 0
    while segment < len(line.along) - 2 and line.along[segment + 1] < at:
        segment += 1
    return line.points[segment] + _tangent(line, segment) * (at - line.along[segment]), segment


@kernel
def _lead(setting: FlowSetting, line: _Line, heading: float, is_passing: bool, points: Points) -> tuple[int, float]:
    """Writes the first lead that fits. Returns its count of points, which is 0 if none does, and its join."""
    limits = setting.limits
    run_up = limits.max_speed**2 / min(limits.max_acceleration, limits.max_lateral_acceleration)
    farthest = min(max(2 * run_up, 2 * limits.metre), _WIDEST_M * limits.metre, line.along[-1] / 2)
    for most_turn in _LEAD_TURNS:
        for share in _LEAD_JOINS:
            join = farthest * share
            target = _place(line, join)[0]
            turn = wrapped(cmath.phase(target - line.points[0]) - heading)
            yaw = heading + turn - min(max(turn, -most_turn), most_turn)
            speed = limits.max_speed * max(1 - abs(turn), 0.0) if is_passing else 0.0
            count = _spiral(limits, line.points[0], yaw, speed, target, points)
            if count and _lead_is_good(setting, line, points[:count], target, join):
                return count, join
    return 0, 0.0


@routine
def _spiral(limits: Limits, point: complex, yaw: float, first_speed: float, target: complex, points: Points) -> int:
    """Turns as fast as a robot can while it speeds up, until it faces the target. 0 if it never does."""
    driven, span = _FIRST_CHORD_M * limits.metre, norm(target - point)
    points[0], points[1] = point, point + direction(yaw) * driven
    for count in range(2, len(points)):
        point = points[count - 1]
        left = wrapped(cmath.phase(target - point) - yaw)
        if driven > span or norm(target - point) < span / 4:
            break
        if abs(left) < 0.004:
            return count
        speed = min(math.sqrt(first_speed**2 + 2 * limits.max_acceleration * driven), limits.max_speed)
        curvature = min(
            limits.max_yaw_rate / speed,
            limits.max_lateral_acceleration / speed**2,
            0.75 * limits.max_yaw_acceleration / limits.max_acceleration if speed < limits.max_speed else math.inf,
            math.sqrt(abs(left) * limits.max_yaw_acceleration) / speed,  # so that it can straighten out in time
        )
        step = min(_STEP_M * limits.metre, _STEP_TURN / curvature)
        turn = math.copysign(min(curvature * step, abs(left)), left)
        points[count] = point + direction(yaw + turn / 2) * step
        yaw, driven = yaw + turn, driven + step
    return 0


@routine
def _lead_is_good(setting: FlowSetting, line: _Line, points: Points, target: complex, join: float) -> bool:
    straight = norm(target - points[-1])
    steps = int(straight / (_STEP_M * setting.limits.metre)) + 1
    a, left = points[0], norm(target - points[0])
    for index in range(1, len(points) + steps):
        b = points[index] if index < len(points) else between(points[-1], target, (index + 1 - len(points)) / steps)
        plain, segment = _place(line, join * max(1 - norm(target - b) / left, 0.0))
        if not _is_good(setting, a, b, line, segment, plain):
            return False
        a = b
    return True
