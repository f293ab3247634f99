"""One robot's quickest way through the traffic: by waiting, by a detour, or by stepping aside."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from planner.base.deadline import Deadline
from planner.base.errors import Diagnosis, PlanningError
from planner.fleet.courses import Course, Timetable
from planner.fleet.detours import Scratch, Stretch
from planner.fleet.routes import EFFORT, EFFORT_IN_NEED, Routes, Trip
from planner.fleet.scheduling import Encounter, Room, Route, Schedule, encounters, schedule

Traffic = Sequence[Timetable]

_LATE_SECONDS = 3.0  # by which a robot may well pass a place after it would alone
_MEETING_SECONDS = 1.0  # before and after a meeting, in which a detour avoids where the other is
_NEARBY_REACHES = 3.0  # within which a detour may well run into one that is parked
_COURSES_A_SLICE = 6  # timing a route among so many takes about as long as a slice of a search


class Hindrance(NamedTuple):
    other: Timetable
    seconds: float
    """For how long the robot would have to put off its start to miss the other."""
    stretch: Stretch
    """Where the other is as they meet."""
    step: int
    """The robot's own, at which they first do."""

    @property
    def is_lasting(self) -> bool:
        return self.seconds == math.inf


class Choice(NamedTuple):
    schedule: Schedule
    cost: float
    """The arrival, and more if the robot has less room than it wants."""


class Manner(NamedTuple):
    rooms: Mapping[Room, float]
    """From the most to the least, each with the seconds that it adds to a choice's cost."""
    detour_seconds: float
    """The least delay for which it is worth planning a detour."""


class Robot:
    def __init__(self, name: str, scratch: Scratch, trip: Trip, manner: Manner, deadline: Deadline) -> None:
        self.name, (self._rooms, self._detour_seconds), self._deadline = name, manner, deadline
        self._most_room, self._least_room = max(self._rooms), min(self._rooms)
        self.routes = Routes(scratch, trip, self._most_room.gap, deadline)
        self.alone, self._timed_courses = self.routes.alone, 0

    @property
    def work(self) -> float:
        """So far, in slices of a search."""
        return self.routes.slices + self._timed_courses / _COURSES_A_SLICE

    def timetable(self, choice: Choice) -> Timetable:
        return Timetable(choice.schedule.route.course, choice.schedule.times, self.name)

    def quickest(self, traffic: Traffic, detours: int, most_cost: float = math.inf) -> Choice | None:
        """Of the routes so far, and up to so many detours that each avoid the worst hindrance on the one before."""
        best, avoided = None, frozenset[Stretch]()
        known = {key: route for key, route in self.routes.known.items() if route}
        for key in sorted(known, key=lambda key: known[key].seconds):
            if choice := self.timed(known[key], traffic, most_cost):
                best, avoided, most_cost = choice, key, choice.cost
        route: Route | None = known[avoided]
        try:
            while route:
                is_stuck = most_cost == math.inf
                worst = self._to_avoid(route, traffic, most_cost - route.seconds) if detours else []
                # Going round those that stay for good is not counted.
                detours -= bool(worst) and not worst[0].is_lasting
                stretches = {each.stretch for each in worst} or set(self._staying(route, traffic) if is_stuck else ())
                if stretches <= avoided:
                    break
                avoided |= {*stretches, *_parked_near(route, traffic)}
                route = self.routes.avoiding(avoided, EFFORT_IN_NEED if is_stuck else EFFORT)
                if route and (choice := self.timed(route, traffic, most_cost)):
                    best, most_cost = choice, choice.cost
        except PlanningError as error:
            if not best or error.reason != "timeout":
                raise
        return best

    def round_the_parked(self, lead: Route | None, traffic: Traffic, effort: float) -> Choice | None:
        """From the start, by way of a lead, and round every place in which another ends up."""
        route = self.routes.to_goal(lead, parked(traffic), effort)
        return self.timed(lead.then(route) if lead else route, traffic) if route else None

    def stepping_aside(self, traffic: Traffic) -> Choice | None:
        """By way of a refuge, in which it lets those pass that it cannot get by."""
        passing = [each.other.course for each in self.hindrances(self.alone, traffic)]
        leads = self.routes.to_refuges(None, parked(traffic), passing)
        return next(filter(None, (self.round_the_parked(lead, traffic, EFFORT_IN_NEED) for lead in leads)), None)

    def timed(self, route: Route, traffic: Traffic, most_cost: float = math.inf) -> Choice | None:
        best = None
        for room, penalty in self._rooms.items():
            if route.seconds + penalty < most_cost:
                self._deadline.check()
                self._timed_courses += len(traffic)
                if found := schedule(route, list(encounters(route, traffic, room)), most_cost - penalty):
                    best = Choice(found, most_cost := found.arrival + penalty)
        return best

    def meets(self, own: Course, other: Course) -> bool:
        return bool(len(own.meetings(other, self._least_room.gap)))

    def hindrances(self, route: Route, traffic: Traffic, delay: float = math.inf) -> list[Hindrance]:
        """Those that the robot would meet if it set off within so many seconds, the worst first."""
        found = (_hindrance(route, each, delay) for each in encounters(route, traffic, self._most_room))
        return sorted(filter(None, found), key=lambda each: -each.seconds)

    def failure(self, traffic: Traffic) -> PlanningError:
        met = list(encounters(self.alone, traffic, self._least_room))
        for each in met:
            if ((each.steps == 0) & (each.begins <= 0)).any():
                x, y = place = self.alone.course.place(0)
                message = (
                    f"{self.name} starts within {self._least_room.gap:g} m of {each.other.name}, at ({x:.2f}, {y:.2f})"
                )
                return PlanningError("start_blocked", Diagnosis(message, "traffic", place))
        found = filter(None, (_hindrance(self.alone, each, math.inf) for each in met))
        if not (first := min(found, key=lambda each: (not each.is_lasting, each.step), default=None)):
            x, y = place = self.alone.course.place(-1)
            message = f"{self.name} made way for others, and then found no way on to ({x:.2f}, {y:.2f})"
            return PlanningError("unreachable", Diagnosis(message, "traffic", place))
        x, y = place = self.alone.course.place(first.step)
        why = "and found no way round" if first.is_lasting else "and found nowhere to let it by"
        message = f"{self.name} cannot get past {first.other.name} at ({x:.2f}, {y:.2f}), {why}"
        return PlanningError("unreachable", Diagnosis(message, "traffic", place))

    def _staying(self, route: Route, traffic: Traffic) -> list[Stretch]:
        """All that end up on a route, however late."""
        return [stretch for stretch in parked(traffic) if self.meets(route.course, stretch.course)]

    def _to_avoid(self, route: Route, traffic: Traffic, delay: float) -> list[Hindrance]:
        """All that stay on a route for good, or else the one that holds it up most."""
        found = self.hindrances(route, traffic, delay) if delay > self._detour_seconds else []
        # A robot that has no way at all may be unable to wait.
        least_seconds = self._detour_seconds if delay < math.inf else 0.0
        return [each for each in found if each.is_lasting] or [
            each for each in found[:1] if each.seconds > least_seconds
        ]


def parked(traffic: Traffic) -> list[Stretch]:
    return [Stretch.whole(other.course.end) for other in traffic if other.times[-1] == math.inf]


def _parked_near(route: Route, traffic: Traffic) -> Iterator[Stretch]:
    """Those that are parked near a route by the time that the robot comes by."""
    body = route.course.body
    for other in traffic:
        if other.times[-1] == math.inf:
            near = other.course.end.meetings(route.course, _NEARBY_REACHES * (body.outer_radius + body.margin))
            if len(near) and other.arrival < route.times[near[0, 2] - 1] + _LATE_SECONDS:
                yield Stretch.whole(other.course.end)


def _hindrance(route: Route, met: Encounter, delay: float) -> Hindrance | None:
    # The robot meets the other in a step if it puts off its start by between these.
    least, most, other = met.begins - route.times[met.steps + 1], met.ends - route.times[met.steps], met.other
    if not (counts := (most >= 0) & (least <= delay)).any():
        return None
    put_off = max(least[counts].min(), 0.0)
    if (stays := counts & (most == math.inf) & (least <= put_off + _LATE_SECONDS)).any():
        return Hindrance(other, math.inf, Stretch.whole(other.course.end), int(met.steps[stays].min()))
    steps = met.steps[counts & (least <= put_off)]
    window = route.times[[steps.min(), min(steps.max() + 1, len(route.times) - 2)]] + put_off
    first, end = other.times.searchsorted(window + (-_MEETING_SECONDS, _MEETING_SECONDS)).tolist()
    stretch = Stretch(other.course, min(max(first - 1, 0), len(other.times) - 2), max(end, 1))
    return Hindrance(
        other, float(min(most[counts & (most < math.inf)].max(), delay) - put_off), stretch, int(steps.min())
    )
