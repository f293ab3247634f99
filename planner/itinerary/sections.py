"""Finds a new route for an itinerary, from one halt or approach to the next. Everything is in the cell frame."""

from __future__ import annotations

import dataclasses
import itertools
import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from planner.base.arrays import CellPose
from planner.base.errors import PlanningError, shown
from planner.collision.one_way import first_breach, setbacks_along
from planner.itinerary.approach import Approach, approaches_near
from planner.itinerary.arrival import Arrival
from planner.itinerary.stops import Itinerary, Stop
from planner.itinerary.tracking import Tracking
from planner.motion.velocity import AT_REST, Velocity
from planner.planners.protocol import Blocked, Route, RoutePlanner, planner_for
from planner.plans.path import Path, joined

_ENTRY_NAME = "beginning of the approach"
_ROUNDING_CELLS = 1e-3


class _Context(NamedTuple):
    """What the rest of the route asks of one search."""

    velocity: Velocity = AT_REST
    setback: float = 0.0
    """As much as comes before it and after it in a one-way zone, which it must leave unused."""


class Sections:
    """Serves one query. `poses` are the itinerary's. It raises Blocked, or a PlanningError that needs no explaining."""

    def __init__(self, planner: RoutePlanner, itinerary: Itinerary, poses: list[CellPose]) -> None:
        self._planner, self._scene, self._stops, self._poses = planner, planner.scene, itinerary.stops, poses
        self._metre = 1 / planner.scene.map.resolution
        self._tolerance = itinerary.tolerance_m * self._metre
        looks_ahead = planner.looks_ahead or planner.scene.graph.is_directed  # a setback outlasts a halt
        self._first, *self._later = itinerary.sections(looks_ahead=looks_ahead)

    def first(self, start: CellPose, velocity: Velocity, line_out: Approach | None = None) -> Route:
        """The first section. If the start is on `line_out`, the robot leaves by it."""
        return self._section([], start, velocity, line_out, *self._first)

    def completed(self, route: Route) -> Route:
        """The first section and all the others."""
        for first, last in self._later:
            length = self._stops[first].approach_m * self._metre
            onward = self._section(
                [route.path], route.end, AT_REST, Approach(route.end, length) if length else None, first, last
            )
            route = route.then(self._without_escape(onward), stops_between=True)
        return route

    def place_on_line_in(self) -> CellPose | None:
        """Where the robot is on the approach of its next stop, if it is on that and has not all but arrived."""
        if not (length := self._stops[1].approach_m * self._metre):
            return None
        pose, asked, tracking = self._poses[0], Approach(self._poses[1], length), Tracking.of(self._scene)
        if abs(pose[0] - asked.dock[0]) <= abs(length) + self._tolerance + tracking.cells:
            with suppress(Blocked, PlanningError):
                dock = self._clear_approach(asked, pose).dock
                place = asked._replace(dock=dock).place_of(pose, tracking)
                stays = place == dock and Arrival(self._planner, self._tolerance).counts(pose, dock)
                return None if stays else place
        return None

    def line_out(self) -> Approach | None:
        """The approach of a station that the robot is on and should leave by. Its dock is the robot's place on it."""
        scene, pose, own_m = self._scene, self._poses[0], self._stops[0].approach_m
        if not (own_m or scene.site):
            return None
        tracking = Tracking.of(scene)
        lines = [Approach(pose, own_m * self._metre)] if own_m else approaches_near(scene, pose[0], tracking.cells)
        places = [(line, line.place_of(pose, tracking)) for line in lines if self._leaves_by(line, 0)]
        rests = [rest for line, place in places if place and (rest := line.rest_out(place)).path_out(scene)]
        return min(rests, key=lambda rest: abs(rest.dock[0] - pose[0]), default=None)

    def line_lengths(self) -> list[tuple[float, float]]:
        """For each leg, the length of the line that it may begin with, and of the one that it ends with."""
        lengths = [abs(stop.approach_m) * self._metre for stop in self._stops[1:]]
        return list(itertools.pairwise([abs(line.length) if (line := self.line_out()) else 0.0, *lengths]))

    def _leaves_by(self, line: Approach, index: int) -> bool:
        """Not if the next stop lies on that very line."""
        on_line = Tracking(max(Tracking.of(self._scene).cells, 1.0), math.pi)
        return line.may_leave(self._scene) and not line.place_of(self._poses[index + 1], on_line)

    def _section(
        self, before: list[Path], start: CellPose, velocity: Velocity, line: Approach | None, first: int, last: int
    ) -> Route:
        poses, stops = self._poses[first + 1 : last + 1], self._stops[first + 1 : last + 1]
        is_on_line = line and line.passes(start, self._scene) and self._leaves_by(line, first)
        if not (line and is_on_line and (path := line.rest_out(start).path_out(self._scene))):
            return self._named([start, *poses], stops, self._after(before, velocity))
        leaving = self._planner.route_of(path)
        onward = self._named([leaving.end, *poses], stops, self._after([*before, path], AT_REST))
        return leaving.then(self._without_escape(onward), stops_between=False)

    def _after(self, paths: list[Path], velocity: Velocity) -> _Context:
        has_setback = paths and self._scene.world.zones.has_one_way
        return _Context(velocity, setbacks_along(self._scene.costmap, joined(paths).steps)[1] if has_setback else 0.0)

    def _without_escape(self, route: Route) -> Route:
        """Only a plan's start may touch an obstacle."""
        if route.escape_length:
            raise Blocked("start_blocked", route.poses[0], route.poses[1])
        return route

    def _named(self, poses: list[CellPose], stops: list[Stop], context: _Context) -> Route:
        """`stops` are those of all the poses but the first. A failure names its station."""
        try:
            return self._arriving(poses, stops[-1].approach_m * self._metre, context)
        except Blocked as blocked:
            stop = next((stop for stop, pose in zip(stops, poses[1:]) if pose[0] == blocked.goal[0]), stops[-1])
            if stop.name is not None:
                blocked.goal_name = f"{blocked.goal_name and blocked.goal_name + ' of '}station {shown(stop.name)}"
            raise
        except PlanningError as error:
            if stops[-1].name is None or error.reason != "goal_blocked":
                raise
            message = f"station {shown(stops[-1].name)}: {error}"
            raise PlanningError(error.reason, dataclasses.replace(error.diagnosis, message=message)) from None

    def _arriving(self, poses: list[CellPose], approach_length: float, context: _Context) -> Route:
        arrival = Arrival(self._planner, self._tolerance)
        if not approach_length:
            return arrival.route(poses, partial(self._search, context=context))
        return arrival.route(poses, partial(self._docking, Approach(poses[-1], approach_length), context), docks=True)

    def _search(self, poses: list[CellPose], context: _Context, line_after: float = 0.0) -> Route:
        planner = self._planner
        if context.setback > _ROUNDING_CELLS:
            planner = planner_for(self._scene.with_less_setback(context.setback), planner.deadline)
        return planner.route(
            planner.request(poses, tolerance=self._tolerance, line_after=line_after, velocity=context.velocity)
        )

    def _clear_approach(self, asked: Approach, before: CellPose) -> Approach:
        """As much of the line as a robot from that pose needs, where it is or where the tolerance moves it."""
        scene = self._scene
        if (rest := asked.rest_for(scene, before)).is_clear(scene):
            return rest
        return asked.nearest_clear(scene, before, self._tolerance, self._planner.deadline).rest_for(scene, before)

    def _docking(self, asked: Approach, context: _Context, poses: list[CellPose]) -> Route:
        """To where the line begins, and then along it."""
        scene, before = self._scene, poses[-2]
        approach = self._clear_approach(asked, before)
        entry = approach.entry
        if len(poses) == 2 and Tracking.exact(scene).covers(before, entry):
            return self._along(approach, asked)
        setback = context.setback + setbacks_along(scene.costmap, approach.path_in(scene).steps)[0]
        try:
            route = self._search(
                [*poses[:-1], entry],
                context._replace(setback=setback),
                approach.length or math.copysign(1.0, asked.length),
            )
        except Blocked as blocked:
            blocked.goal_name = _ENTRY_NAME if blocked.goal[0] == entry[0] else ""
            if approach.dock[0] != asked.dock[0]:  # the tolerance allows other docks, which were not tried
                blocked.evidence = blocked.evidence._replace(is_proven=False)
            raise
        if route.goal_moved:  # the line was cut off, and moves with its beginning
            approach = approach._replace(dock=(route.path.pose(-1)[0] + approach.dock[0] - entry[0], entry[1]))
            is_clear = abs(approach.dock[0] - asked.dock[0]) <= self._tolerance and approach.is_clear(scene)
            if not is_clear or first_breach(scene.costmap, joined([route.path, approach.path_in(scene)]).steps):
                raise Blocked("unreachable", before, entry, _ENTRY_NAME)
        return route.then(self._along(approach, asked), stops_between=False)

    def _along(self, approach: Approach, asked: Approach) -> Route:
        line = self._planner.route_of(approach.path_in(self._scene))
        line.goal_moved = approach.dock[0] != asked.dock[0]
        return line
