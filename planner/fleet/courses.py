"""A course is where a body goes, in short steps. A timetable says when it is in each."""

from __future__ import annotations

import math
import weakref
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices, wrapped
from planner.base.errors import InputError, shown
from planner.base.geometry import points_of
from planner.fleet.sweeps import SWEEP, Body, Sweeps, find_meetings
from planner.fleet.tracks import Track
from planner.plans.path import check_count, equal_parts
from planner.plans.plan import Plan
from planner.plans.splicing import cut_at, timing_of

Mover = Plan | Track

_STEP_METRES = 0.2
_POINT, _NONE = np.zeros(1, np.complex128), np.empty((0, 3), np.intp)


class Course:
    """Step 0 stands at the first pose, step `k` leads to pose `k`, and the last stands at the last pose."""

    def __init__(self, body: Body, poses: Floats) -> None:
        self.body, self.poses = body, poses
        ends = np.concatenate([poses[:1], poses, poses[-1:]])
        points, steps = ends[:, 0] + 1j * ends[:, 1], np.empty(len(poses) + 1, SWEEP)
        steps["chord"], steps["turn"] = np.diff(points), wrapped(np.diff(ends[:, 2]))
        steps["point"], steps["yaw"] = points[:-1] + steps["chord"] / 2, ends[:-1, 2] + steps["turn"] / 2
        # The chord counts once more for each radian, which covers how far an arc bulges from it.
        steps["move"] = abs(steps["chord"]) + abs(steps["turn"]) * (abs(steps["chord"]) + body.outer_radius)
        self.sweeps = Sweeps(body, steps, steps["move"].cumsum())
        reach = body.outer_radius + body.margin + steps["move"].max()
        self._box = (*(poses[:, :2].min(axis=0) - reach).tolist(), *(poses[:, :2].max(axis=0) + reach).tolist())
        self._meetings: weakref.WeakKeyDictionary[Course, dict[float, Indices]] = weakref.WeakKeyDictionary()

    @cached_property
    def start(self) -> Course:
        """Standing at the first pose."""
        return Course(self.body, self.poses[:1])

    @cached_property
    def end(self) -> Course:
        return Course(self.body, self.poses[-1:])

    def meetings(self, other: Course, gap: float) -> Indices:
        """The rows of `find_meetings`."""
        (left, bottom, right, top), box = self._box, other._box
        if box[0] - right > gap or left - box[2] > gap or box[1] - top > gap or bottom - box[3] > gap:
            return _NONE
        if (known := self._meetings.get(other)) is None:
            known = self._meetings[other] = {}
        if (rows := known.get(gap)) is None:
            rows = np.empty((len(self.poses), 3), np.intp)
            while (count := find_meetings(self.sweeps, other.sweeps, gap, rows)) > len(rows):
                rows = np.empty((count, 3), np.intp)
            rows = known[gap] = rows[:count].copy()
        return rows

    def place(self, step: int) -> tuple[float, float]:
        point = complex(self.sweeps.steps["point"][step])
        return point.real, point.imag


class Timetable(NamedTuple):
    course: Course
    times: Floats
    """When each step begins, and then when the last ends. A wait belongs to the step that follows it."""
    name: str = ""

    @property
    def arrival(self) -> float:
        return float(self.times[-2])


def standing(course: Course, begin: float, end: float, name: str) -> Timetable:
    """For a course of one pose."""
    return Timetable(course, np.array([begin, begin, end]), name)


def step_times(pose_times: Floats) -> Floats:
    return np.concatenate([[0.0], pose_times, [math.inf]])


def body_of(mover: Mover) -> Body:
    """A robot's is as its planner saw it, with its padding."""
    if isinstance(mover, Track):
        return Body(_POINT, mover.radius, 0.0, 0.0)
    robot = mover.robot
    if not (robot.footprint and mover.motion_model.turns_body):
        return Body(_POINT, robot.circumscribed_radius + robot.padding, 0.0, 0.0)
    inner_radius = robot.inscribed_radius or -math.inf  # the reference point may lie outside
    return Body(points_of(robot.footprint), float(robot.padding), inner_radius, robot.circumscribed_radius)


def in_short_steps(plan: Plan) -> Plan:
    poses, times = plan.poses, timing_of(plan)[0]
    moves_m = np.hypot(*np.diff(poses[:, :2], axis=0).T)
    moves_m += abs(wrapped(np.diff(poses[:, 2]))) * body_of(plan).outer_radius
    seconds = _times_between(times, moves_m)
    return cut_at(plan, seconds) if len(seconds) else plan


def timetable_of(mover: Mover, name: str) -> Timetable:
    if isinstance(mover, Track):
        times = np.append(0.0, mover.times[mover.times > 0])
        moves_m = np.hypot(*np.diff(mover.sample(times), axis=0).T[:2])
        times = np.sort(np.append(times, _times_between(times, moves_m)))
        return Timetable(Course(body_of(mover), mover.sample(times)), step_times(times), name)
    if not isinstance(mover, Plan):
        raise InputError(f"{name} must be a timed Plan or a Track, not {shown(mover)}")
    if mover.times is None:
        raise InputError(f"{name} is untimed; set 'motion.max_speed' and plan again")
    plan = in_short_steps(mover)
    return Timetable(Course(body_of(plan), plan.poses), step_times(timing_of(plan)[0]), name)


def _times_between(times: Floats, moves_m: Floats) -> Floats:
    """At which to cut the steps that are too long."""
    counts = np.ceil(moves_m / _STEP_METRES) * (np.diff(times) > 0)
    check_count(counts.sum())
    steps, shares, _ = equal_parts(counts.astype(np.intp))
    steps, shares = steps[shares > 0], shares[shares > 0]
    seconds: Floats = times[steps] + shares * (times[steps + 1] - times[steps])
    return seconds
