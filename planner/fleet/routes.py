"""The routes that one robot could take: the one it would alone, detours, and those by way of a refuge."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from planner.base.arrays import Indices
from planner.base.deadline import Deadline
from planner.base.errors import InputError, PlanningError
from planner.core import Planner
from planner.fleet.courses import Course, in_short_steps
from planner.fleet.detours import Scratch, Stretch, refuges
from planner.fleet.scheduling import Route, Schedule
from planner.maps.site import Place
from planner.plans.plan import Plan
from planner.queries.verdict import least_clearance

EFFORT, EFFORT_IN_NEED, EFFORT_AT_LAST = 3.0, 8.0, 20.0
"""How many times its first search's work a robot spends on another: to save time, to have a way, and at the last."""
_SPARE_METRES = 0.05  # beyond the gap, for the length of a step
_ROUNDING_METRES = 1e-6


class Trip(NamedTuple):
    start: Place
    goal: Place
    options: Mapping[str, Any]
    """For `Planner.plan`."""


class Routes:
    """Keeps those that it has planned, since timing one again takes far less than planning another."""

    def __init__(self, scratch: Scratch, trip: Trip, gap: float, deadline: Deadline) -> None:
        if scratch.original.config.motion.max_speed is None:
            raise InputError("plans that share the floor must be timed; set 'motion.max_speed'")
        self._scratch, self._trip, self._gap, self._deadline = scratch, trip, gap + _SPARE_METRES, deadline
        self.slices = 0
        """The work that the searches have taken. Unlike their time, it is the same on every machine."""
        self.alone = Route(in_short_steps(self._plan(scratch.original, trip, math.inf)))
        self.slices_alone = self.slices
        self.known: dict[frozenset[Stretch], Route | None] = {frozenset(): self.alone}
        """By what each avoids."""

    def avoiding(self, stretches: frozenset[Stretch], effort: float) -> Route | None:
        if stretches not in self.known:
            self.known[stretches] = self.to_goal(None, stretches, effort)
        return self.known[stretches]

    def to_goal(self, lead: Route | None, avoided: Collection[Stretch], effort: float) -> Route | None:
        """From the start, or from the end of a lead. The lead is no part of it."""
        route = self._extended(lead, self._trip, avoided, effort)
        # The goal's tolerance is for walls, not for the traffic.
        return route if route and route.plan.goal_offset <= self.alone.plan.goal_offset + _ROUNDING_METRES else None

    def to_refuges(
        self, lead: Route | None, avoided: Collection[Stretch], passing: Sequence[Course], *, in_the_open: bool = False
    ) -> Iterator[Route]:
        """Likewise, to places that are clear of those courses."""
        here = self._end_of(lead)
        with self._scratch.blocking(avoided, self._gap, [here]) as planner:
            places = list(refuges(planner, here, passing, self._gap, in_the_open=in_the_open))
        for place in places:
            trip = Trip(self._trip.start, place, {"velocity": self._trip.options.get("velocity")})
            if route := self._extended(lead, trip, avoided, EFFORT_IN_NEED):
                yield route

    def plan_for(self, chosen: Schedule) -> tuple[Plan, Indices]:
        """Also returns its waypoint at each of the course's poses."""
        plan, waypoints = chosen.plan()
        if chosen.route is not self.alone:  # its clearance was from the other robots too
            clearance = least_clearance(self._scratch.original.costmap, chosen.route.plan)
            plan = dataclasses.replace(plan, min_clearance=clearance, bound=None)
        return plan, waypoints

    def _end_of(self, lead: Route | None) -> Course:
        return lead.course.end if lead else self.alone.course.start

    def _extended(self, lead: Route | None, trip: Trip, avoided: Collection[Stretch], effort: float) -> Route | None:
        if lead:
            options = {**trip.options, "velocity": None, "previous": None}
            trip = Trip(lead.course.poses[-1].tolist(), trip.goal, options)
        plan = None
        with (
            self._scratch.blocking(avoided, self._gap, [self._end_of(lead), self.alone.course.end]) as planner,
            suppress(PlanningError),
        ):
            plan = self._plan(planner, trip, effort * self.slices_alone)
        self._deadline.check()
        if not plan or plan.escape_length > (0.0 if lead else self.alone.plan.escape_length + _ROUNDING_METRES):
            return None
        return Route(in_short_steps(plan))

    def _plan(self, planner: Planner, trip: Trip, slices: float) -> Plan:
        allowance = _Allowance(self._deadline, slices)
        try:
            return planner.plan(trip.start, trip.goal, **trip.options, cancel=allowance)
        except PlanningError:
            self._deadline.check()
            raise
        finally:
            self.slices += allowance.used


class _Allowance:
    """Stops a search at a deadline, or after so many slices. A search looks at its signal once for each."""

    def __init__(self, deadline: Deadline, slices: float) -> None:
        self._deadline, self._slices, self.used = deadline, slices, 0

    def is_set(self) -> bool:
        self.used += 1
        return self.used > self._slices or self._deadline.has_ended()
