"""When a robot drives each step of one path, to keep clear of the traffic."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats, Indices, Records
from planner.fleet.courses import Course, Timetable, body_of, step_times
from planner.fleet.safe_intervals import BLOCK, DRIVE, HALT, Problem, Run, drive, ease_off, search
from planner.plans.excess import yaw_accelerations
from planner.plans.plan import Plan
from planner.plans.splicing import followed_by, retimed, timing_of

_EASED_SHARES = (0.75, 0.5, 0.25)  # of its speed, to which a robot that is under way may slow without stopping
_LEAST_WAIT_SECONDS = 1e-9


class Route:
    """A plan that a robot could drive if it were alone, in short steps."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.course = Course(body_of(plan), self.plan.poses)
        self.times = step_times(timing_of(self.plan)[0])
        self.seconds = float(self.times[-2])

    def then(self, onward: Route) -> Route:
        return Route(followed_by(self.plan, onward.plan))

    @cached_property
    def steps(self) -> Records:
        sweeps, steps = self.course.sweeps.steps, np.zeros(len(self.times) - 1, DRIVE)
        speeds, used = timing_of(self.plan)[1], yaw_accelerations(self.plan)
        steps["speed"], steps["left"] = np.append(speeds[0], speeds), self.seconds - self.times[:-1]
        steps["seconds"][:-1], steps["length"] = np.diff(self.times[:-1]), abs(sweeps["chord"])
        steps["curvature"] = abs(sweeps["turn"]) / (steps["length"] + 1e-12)
        steps["yaw_acceleration"][1:-1] = np.maximum(used[1:], used[:-1])
        return steps

    @cached_property
    def may_halt(self) -> Bools:
        """Before each step. A turn on the spot is never broken off."""
        _, speeds, yaw_rates = timing_of(self.plan)
        return np.concatenate([[True], ((speeds > 0) | (yaw_rates == 0))[:-1], [True]])


class Schedule(NamedTuple):
    route: Route
    times: Floats
    """As a timetable's."""
    waits: Floats
    speeds: Floats
    """These two are for the beginning of each step."""

    @property
    def arrival(self) -> float:
        return float(self.times[-2])

    def then(self, onward: Schedule) -> Schedule:
        """The other's clock starts at this one's arrival."""
        times = np.append(self.times[:-2], onward.times + self.arrival)
        waits, speeds = np.append(self.waits[:-1], onward.waits), np.append(self.speeds[:-1], onward.speeds)
        return Schedule(self.route.then(onward.route), times, waits, speeds)

    def plan(self) -> tuple[Plan, Indices]:
        """Also returns its waypoint at each of the course's poses."""
        arrivals, waits = self.times[1:-1].copy(), self.waits[1:].copy()
        arrivals[0], waits[0] = 0.0, waits[0] + self.waits[0]
        return retimed(self.route.plan, arrivals, waits, self.speeds[1:])


class Encounter(NamedTuple):
    """The steps of a route that another comes near, and from when to when."""

    other: Timetable
    steps: Indices
    begins: Floats
    ends: Floats


class Room(NamedTuple):
    """What a robot keeps between itself and the others."""

    gap: float
    headway_seconds: float


def encounters(route: Route, traffic: Sequence[Timetable], room: Room) -> Iterator[Encounter]:
    for other in traffic:
        if len(meetings := route.course.meetings(other.course, room.gap)):
            begins, ends = other.times[meetings[:, 1]], other.times[meetings[:, 2]]
            yield Encounter(other, meetings[:, 0], begins - room.headway_seconds, ends + room.headway_seconds)


def schedule(route: Route, met: Sequence[Encounter], latest_arrival: float = math.inf) -> Schedule | None:
    """The one that arrives first, if that is before the time given."""
    motion, count = route.plan.motion, len(route.steps)
    assert motion
    steps = np.concatenate([np.empty(0, np.intp), *(each.steps for each in met)])
    order, blocks = steps.argsort(kind="stable"), np.empty(len(steps), BLOCK)
    if met:
        blocks["begin"] = np.concatenate([each.begins for each in met])[order]
        blocks["end"] = np.concatenate([each.ends for each in met])[order]
    first_blocks = np.append(0, np.bincount(steps, minlength=count).cumsum())
    places = _places_to_halt(route, steps)
    problem = Problem(route.steps, motion.max_acceleration, motion.max_yaw_acceleration, blocks, first_blocks, places)
    best = _quickest(route, problem, latest_arrival)
    for share in _EASED_SHARES if route.steps["speed"][0] else ():
        eased = problem._replace(steps=route.steps.copy())
        ease_off(eased, share)
        eased.steps["left"] = eased.steps["seconds"][::-1].cumsum()[::-1]
        best = _quickest(route, eased, best.arrival if best else latest_arrival) or best
    return best


def _places_to_halt(route: Route, met: Indices) -> Indices:
    """Where it rests anyway or first can; just before each place that another comes near; and a run-up before that."""
    steps, motion = route.steps, route.plan.motion
    assert motion
    onward = met[1:] - met[:-1]
    entries = np.concatenate([met[:1], met[1:][(onward < 0) | (onward > 1)]])
    lasts, along_m = (entries - 1).clip(0), steps["length"].cumsum()
    run_ups = along_m.searchsorted(along_m[lasts] - steps["speed"][lasts] ** 2 / (2 * motion.max_acceleration))
    is_place = steps["speed"] == 0
    stopped = along_m.searchsorted(steps["speed"][0] ** 2 / (2 * motion.max_acceleration)) + 1
    is_place[lasts] = is_place[run_ups] = is_place[stopped : stopped + 2] = True
    is_place[1] = False  # step 0 stands for it
    is_place[0] = is_place[-1] = True
    return np.flatnonzero(is_place & route.may_halt)


def _quickest(route: Route, problem: Problem, latest_arrival: float) -> Schedule | None:
    count = len(problem.steps)
    halts, run = np.empty(count + len(problem.blocks), HALT), Run(np.empty(count), np.empty(count))
    if (index := search(problem, latest_arrival, halts, run)) < 0:
        return None
    times, waits, speeds = np.full(count + 1, math.inf), np.zeros(count), np.zeros(count)
    _, _, last, index, departure = halts.item(index)
    while index >= 0:
        arrival, _, first, index, earlier_departure = halts.item(index)
        drive(problem, first, last, run)
        times[first + 1 : last + 1], speeds[first:last] = (
            departure + run.times[first + 1 : last + 1],
            run.speeds[first:last],
        )
        waits[first] = departure - arrival if departure - arrival > _LEAST_WAIT_SECONDS else 0.0
        last, departure = first, earlier_departure
    times[0] = 0.0
    return Schedule(route, times, waits, speeds)
