"""Mends the rest of a previous plan where it is blocked, or where the robot has left it. In the cell frame.

A *bridge* is a new route between two of its waypoints. It passes no stop, and replaces no approach line.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial

from planner.base.arrays import CellPose
from planner.collision.validity import first_unsafe_waypoint
from planner.itinerary.departure import Departure
from planner.motion.limits import limits_of
from planner.motion.steps import merged, spaced
from planner.motion.velocity import AT_REST, Velocity
from planner.planners.protocol import Blocked, Route, RoutePlanner, planner_for
from planner.plans.path import Path, joined

_LONGEST_STEP_METRES = 0.25
_LEAST_REACH_METRES, _REACH_RADII = 2.0, 4.0
_RETURN_REACHES = 2.0  # the way back is in no hurry, and a sensor has not seen the far side of what is in the way
_DIRECT_STRETCH = 1.3  # a bridge that is longer than this many times its stretch is a detour
_ROUNDING_METRES = 1e-4


class Repair:
    """Serves one query. `lines` has for each leg the lengths of the approach lines that it begins and ends with."""

    def __init__(
        self, planner: RoutePlanner, departure: Departure, rest: Route, lines: Sequence[tuple[float, float]]
    ) -> None:
        scene, self._metre = planner.scene, 1 / planner.scene.map.resolution
        self._scene, self._departure, self._lines = scene, departure, lines
        # The partner leaves the costs to the goal as they are, for the next search to resume.
        self._planner = planner_for(scene, planner.deadline, planner.grid_search.partner())
        self._rest = dataclasses.replace(rest, path=spaced(rest.path, _LONGEST_STEP_METRES * self._metre))
        self._along, self._limits = self._rest.path.distances(), limits_of(scene.config, scene.map.resolution)
        width = 2 * (scene.world.reach + scene.world.margin)
        self._reach = max(
            _LEAST_REACH_METRES * self._metre,
            _REACH_RADII * scene.config.planned_robot.min_turning_radius * self._metre,
            2 * self._limits.max_speed * math.sqrt(width / self._limits.max_lateral_acceleration),
        )
        """How far a bridge runs before a blockage: enough to move over by the body's width at top speed."""

    def route(self, start: CellPose, *, leaves_at_start: bool) -> Route | None:
        """None if a stop or a line is in question. It raises Blocked, and what `Departure.route` does."""
        route, unsafe = self._rest, [0] * leaves_at_start + list(self._unsafe_steps())
        spans = list(self._free_spans())
        if not all(any(step in span for span in spans) for step in unsafe) or (leaves_at_start and 0 not in spans[0]):
            return None
        for leg, span in reversed(list(enumerate(spans))):  # so that the waypoints before keep their indices
            if steps := [step for step in unsafe if step in span]:
                route = self._bridged(route, start, leg, span, steps)
        if not self._scene.config.export.spacing:
            route.path = _in_fewest_steps(route.path)
        return route

    def _unsafe_steps(self) -> Iterator[int]:
        path, first, escape = self._rest.path, 0, self._rest.escape_length
        while first <= len(path.steps):
            onward = Path(path.waypoints[first:], path.model)
            if (reached := first_unsafe_waypoint(self._scene.costmap, self._scene.world, onward, escape)) is None:
                return
            first, escape = first + max(reached, 1), 0.0
            yield first - 1

    def _free_spans(self) -> Iterator[range]:
        """The steps of each leg that are on no approach line."""
        path, along, rounding = self._rest.path, self._along, _ROUNDING_METRES * self._metre
        for (first, last), (out, into) in zip(itertools.pairwise((0, *path.stops, len(path.steps))), self._lines):
            yield range(
                max(path.waypoint_at(along[first] + out - rounding), first) if out else first,
                min(path.waypoint_at(along[last] - into - rounding, latest=True), last) if into else last,
            )

    def _bridged(self, route: Route, start: CellPose, leg: int, span: range, unsafe: list[int]) -> Route:
        path, along, braking = self._rest.path, self._along, self._departure.braking_distance
        before = along[unsafe[0]] - self._reach
        # The robot needs some of the old path to brake on, or else the bridge starts from its own velocity.
        first = max(path.waypoint_at(before) if before > braking + route.escape_length else 0, span.start)
        aside = abs(start[0] - path.pose(0)[0]) if first == 0 else 0.0
        last = path.waypoint_at(max(along[unsafe[-1] + 1], braking + 2 * aside) + _RETURN_REACHES * self._reach)
        if last >= span.stop or not _gear_at(path, last):
            last = span.stop
        find = partial(self._onward, route, first, last, span.stop)
        if first == leg == 0:
            return self._departure.route(start, find, None if aside else path)
        velocity = AT_REST if first == span.start else Velocity.on(path, first - 1, self._limits.max_speed)
        point, yaw = path.pose(first)
        keeps_yaw = path.model.turns_body or self._scene.config.motion.max_speed is not None
        onward = find((point, yaw if keeps_yaw else math.nan), velocity)
        if onward.escape_length:
            raise Blocked("start_blocked", path.pose(first), path.pose(last))
        onward.path = joined([path.between(0, first), onward.path])
        return dataclasses.replace(onward, poses=route.poses, escape_length=route.escape_length)

    def _onward(self, route: Route, first: int, last: int, span_end: int, start: CellPose, velocity: Velocity) -> Route:
        """A bridge to a waypoint, and the route from there. Where that is a detour, it is to the span's end."""
        old = self._rest.path
        most = _DIRECT_STRETCH * (self._along[last] - self._along[first] + 2 * abs(start[0] - old.pose(first)[0]))
        for at in last, span_end:
            line_after = _gear_at(old, at) * (self._along[-1] - self._along[at]).item()
            request = self._planner.request(
                [start, old.pose(at)], persists=False, line_after=line_after, velocity=velocity
            )
            bridge = self._planner.route(request)
            if at == span_end or bridge.path.length <= most:
                break
        bridge.poses = [start, (old.pose(at)[0], math.nan)]  # the old path has the yaw there
        path = joined([bridge.spaced_path(0.0), route.path.between(at, len(route.path.steps))])
        poses = [start, *route.poses[1:]]
        return Route(path, poses, 0.0, route.expansions + bridge.expansions, bridge.escape_length, route.goal_moved)


def _gear_at(path: Path, index: int) -> float:
    """1 or -1 if the path goes on from a waypoint along its heading, and otherwise 0."""
    onward = Velocity.on(path, index, 1.0) if index < len(path.steps) else AT_REST
    return float(onward.faces(1.0) - onward.faces(-1.0))


def _in_fewest_steps(path: Path) -> Path:
    legs = itertools.pairwise((0, *path.stops, len(path.steps)))
    return joined(
        [Path.of_steps(merged(path.steps[first:last]), path.pose(last), path.model) for first, last in legs],
        at_stops=True,
    )
