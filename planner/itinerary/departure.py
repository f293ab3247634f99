"""How a robot that is under way gets onto a route: at speed if it can, or else after braking. In the cell frame."""

from __future__ import annotations

import cmath
import dataclasses
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from planner.base.arrays import CellPose, angle_between
from planner.base.deadline import Deadline
from planner.base.errors import Diagnosis, PlanningError
from planner.collision.one_way import first_breach
from planner.collision.validity import first_unsafe_point, first_unsafe_waypoint
from planner.itinerary.approach import approaches_near
from planner.itinerary.speed_zones import first_lower_limit
from planner.itinerary.stops import Itinerary
from planner.itinerary.timing import time_route
from planner.itinerary.tracking import Tracking
from planner.motion.braking import braking_distance, shortest_stop, swerving_stops
from planner.motion.joining import eased_in, run_up
from planner.motion.limits import Limits, limits_of
from planner.motion.room import ROOM_METRES, padded
from planner.motion.steps import spaced
from planner.motion.velocity import AT_REST, Velocity
from planner.planners.protocol import Blocked, Route, RoutePlanner
from planner.plans.excess import YAW_WINDOW_SECONDS
from planner.plans.path import Path, joined
from planner.scene.fitting import has_room
from planner.scene.scene import Scene
from planner.timing.continuity import (
    ODOMETRY_METRES_A_SECOND,
    keeps_speed,
    starts_at,
    steers_within_limits,
    without_slight_parts,
)
from planner.timing.profile import Profile

_BEYOND_METRES = 1.0  # how far past its braking distance a robot that swerves aims
_RUN_UPS = (0.1, 0.2, 0.4, 0.8)  # as shares of the tracking tolerance
_EASING_SECONDS, _EASED_STEP_METRES = (0.5, 1.0, 2.0), 0.1

Odometry = tuple[float, float, float]
Find = Callable[[CellPose, Velocity], Route]


class _Lead(NamedTuple):
    """What comes before a route, such as a way of braking, and the velocity that is left at its end."""

    path: Path
    escape_length: float
    velocity: Velocity = AT_REST


class Departure:
    """Serves one query. It raises a PlanningError at once if no plan for this robot can hold the velocity."""

    def __init__(self, planner: RoutePlanner, itinerary: Itinerary) -> None:
        self._planner, self._scene, self._itinerary = planner, planner.scene, itinerary
        self._last_timed: tuple[Path, Profile] | None = None
        self.velocity = self._notable = AT_REST
        if self._scene.config.motion.max_speed is not None and any(itinerary.velocity):
            self.velocity = _possible_velocity(self._scene, itinerary.velocity, self._limits)
            self._notable = without_slight_parts(self.velocity, self._limits)
        self.is_at_rest = self._notable == AT_REST
        """Or so slow that any plan will do."""

    @cached_property
    def braking_distance(self) -> float:
        return braking_distance(self._braked, self._limits)

    @property
    def _braked(self) -> Velocity:
        """The velocity that ways of braking start from. A slight part counts too, since it adds to a bend."""
        return self.velocity if self._notable.linear else self._notable

    @cached_property
    def _limits(self) -> Limits:
        return limits_of(self._scene.config, self._scene.map.resolution)

    def timed(self, route: Route, deadline: Deadline | None = None) -> Profile:
        """From as much of the velocity as the route allows."""
        if not self._last_timed or self._last_timed[0] is not route.path:
            timed = time_route(self._scene, route, self._itinerary.stops, self.velocity, deadline)
            self._last_timed = route.path, timed
        return self._last_timed[1]

    def tracking(self, route: Route) -> Route | None:
        """For a route that the robot is already on. None if it cannot go on along it.

        Localisation may put the robot just beyond the last place from which it can brake or steer in time, and its
        controller may be sliding it sideways. The route then begins a little earlier or aside, within the tolerance.
        """
        if self._can_drive(route):
            return route
        if route.escape_length or not self._notable.linear:
            return None
        scene, tracking = self._scene, Tracking.of(self._scene)
        pose = scene.map.pose_to_cells(self._itinerary.stops[0].pose)
        for lead, onward in chain(self._eased_beginnings(route), self._run_ups(route)):
            is_near = tracking.covers(pose, lead.pose(0)) and all(map(scene.map.contains, lead.points.tolist()))
            if is_near and self._planner.is_clear(scene, lead):
                with suppress(Blocked):
                    if self._can_drive(joint := self._joined(_Lead(lead, 0.0), onward)):
                        return joint
        return None

    def route(self, start: CellPose, find: Find, following: Path | None = None, *, is_on_it: bool = False) -> Route:
        """What `find` makes from the start or, if the robot cannot drive that, from where it has braked.

        It may brake along a path that it is `following`, too. `is_on_it` says that it tracks the route from the start.
        """
        direct = find(start, self.velocity if self._notable.linear else AT_REST)
        if tracked := is_on_it and self.tracking(direct):
            return tracked
        if self._can_drive(direct, exactly=True):
            return direct
        if self.braking_distance > math.hypot(*self._scene.map.data.shape):
            raise self._too_fast("which is more than the map")
        shortest = self._planner.path_along(shortest_stop(start, self._braked, self._limits))
        for lead in self._leads(start, direct.path, following):
            with suppress(Blocked):
                if self._can_drive(route := self._after(lead, find), exactly=True):
                    return route
        if not (last := self._if_safe(shortest)):
            place = first_unsafe_point(self._scene.world, shortest) or shortest.pose(-1)[0]
            raise self._too_fast("and cannot stop or swerve before its way is blocked", place)
        try:
            route = self._after(last, find)
        except Blocked as blocked:
            blocked.evidence = blocked.evidence._replace(is_proven=False)  # it might have stopped elsewhere
            raise
        if self._can_drive(route):
            return route
        if (zone := first_lower_limit(self._scene.costmap, shortest)) is not None:
            raise self._too_fast("and cannot slow down in time for the speed limit", zone)
        raise self._too_fast("and cannot brake from that velocity within its limits")

    def _can_drive(self, route: Route, *, exactly: bool = False) -> bool:
        """Whether the robot can follow a route from its velocity: `exactly`, or within the odometry's error."""
        if self.is_at_rest:
            return True
        velocity, limits, timed = self.velocity, self._limits, self.timed(route)
        if not starts_at(timed, velocity, limits):  # a speed limit that the robot is breaking is no bend or stop
            timed = time_route(self._scene, route, self._itinerary.stops, velocity, may_speed=True)
        keeps_up = starts_at(timed, velocity, limits) if exactly else keeps_speed(timed, velocity.speed, limits)
        return keeps_up and steers_within_limits(timed, velocity, self._itinerary.velocity[2], limits)

    def _eased_beginnings(self, route: Route) -> Iterator[tuple[Path, Route]]:
        """Each with the rest of the route. An approach line stays as it is."""
        scene, metre, start = self._scene, self._limits.metre, route.path.pose(0)
        if not self._limits.slides or any(line.passes(start, scene) for line in approaches_near(scene, start[0], 1.0)):
            return
        path = route.spaced_path(_EASED_STEP_METRES * metre)
        free = path.distances()[(*path.stops, -1)[0]] - abs(self._itinerary.stops[1].approach_m) * metre
        for seconds in _EASING_SECONDS:
            end = path.waypoint_at(self.velocity.speed * seconds)
            head, rest = path.between(0, end), path.between(end, len(path.steps))
            if head.length < free and (eased := eased_in(head, self.velocity)):
                poses, cost = [rest.pose(0), *route.poses[1:]], route.cost - self._planner.cost_of(head)
                yield eased, dataclasses.replace(route, path=rest, poses=poses, cost=cost)

    def _run_ups(self, route: Route) -> Iterator[tuple[Path, Route]]:
        path, tolerance = route.spaced_path(0.0), Tracking.of(self._scene).cells
        for share in _RUN_UPS:
            yield self._planner.path_along(run_up(path, self.velocity, self._limits, share * tolerance)), route

    def _leads(self, start: CellPose, wanted: Path, following: Path | None) -> Iterator[_Lead]:
        """The safe ways to rest, those with room and towards the wanted path first. Half of the best comes before."""
        planner, world, metre = self._planner, self._scene.world, self._limits.metre
        radius = max(self._scene.config.planned_robot.min_turning_radius * metre, world.reach + world.margin, 1.0)
        stops = [planner.path_along(steps) for steps in swerving_stops(start, self._braked, self._limits, radius)]
        if following and self.braking_distance:
            ahead = spaced(following, ROOM_METRES * metre)
            ahead = ahead.between(0, ahead.waypoint_at(self.braking_distance + ROOM_METRES * metre))
            stops += [ahead] if len(ahead.steps) and not ahead.stops else []
        wanted = spaced(wanted, ROOM_METRES * metre)
        aim = wanted.pose(wanted.waypoint_at(self.braking_distance + _BEYOND_METRES * metre))[0]

        def rank(lead: _Lead) -> tuple[bool, float]:
            point, yaw = (path := lead.path).pose(-1)
            distance, bearing = cmath.polar(aim - point)
            turn = angle_between(yaw + cmath.phase(self.velocity.linear), bearing)
            is_tight = first_unsafe_point(padded(world, ROOM_METRES * metre), path) is not None
            return is_tight, planner.cost_of(path) + distance + radius * turn

        leads = sorted(filter(None, map(self._if_safe, stops)), key=rank)
        if leads and not self._notable.linear.imag:  # no planner goes on from a slide at speed
            best, escape_length, _ = leads[0]
            half = best.between(0, max(best.waypoint_at(max(self.braking_distance / 2, escape_length)), 1))
            if (square := self.velocity.speed**2 - 2 * self._limits.max_acceleration * half.length) > 0:
                yield _Lead(half, escape_length, Velocity.on(half, len(half.steps) - 1, math.sqrt(square)))
        yield from leads

    def _if_safe(self, stop: Path) -> _Lead | None:
        """From a start that does not fit, it must get clear as an escape does."""
        scene, poses = self._scene, map(stop.pose, range(len(stop.waypoints)))
        clear = next((index for index, pose in enumerate(poses) if has_room(scene.world, *pose)), None)
        if clear is None or not self._planner.is_clear(scene, stop.between(clear, len(stop.steps))):
            return None
        escape = stop.between(0, clear)
        if escape.length and first_unsafe_waypoint(scene.costmap, scene.world, escape, escape.length) is not None:
            return None
        return _Lead(stop, escape.length) if escape.length or not clear else None

    def _after(self, lead: _Lead, find: Find) -> Route:
        return self._joined(lead, find(lead.path.pose(-1), lead.velocity))

    def _joined(self, lead: _Lead, onward: Route) -> Route:
        path = joined([lead.path, onward.spaced_path(0.0)])
        if first_breach(self._scene.costmap, path.steps):
            raise Blocked("unreachable", lead.path.pose(-1), onward.poses[-1])
        poses, cost = [lead.path.pose(0), *onward.poses[1:]], self._planner.cost_of(lead.path) + onward.cost
        return Route(path, poses, cost, onward.expansions, lead.escape_length, onward.goal_moved)

    def _too_fast(self, problem: str, point: complex | None = None) -> PlanningError:
        grid = self._scene.map
        problem = f"the robot takes {self.braking_distance * grid.resolution:.2f} m to stop, {problem}"
        return _too_fast(self._itinerary.velocity, problem, None if point is None else grid.to_map(point))


def _too_fast(odometry: Odometry, problem: str, place: complex | None = None) -> PlanningError:
    message = f"at {math.hypot(*odometry[:2]):.2f} m/s and {abs(odometry[2]):.2f} rad/s, {problem}"
    if place is None:
        return PlanningError("start_blocked", Diagnosis(message, "too_fast"))
    message += f" at ({place.real:.2f}, {place.imag:.2f})"
    return PlanningError("start_blocked", Diagnosis(message, "too_fast", (place.real, place.imag)))


def _possible_velocity(scene: Scene, odometry: Odometry, limits: Limits) -> Velocity:
    """The nearest to the odometry's that this robot's plans may hold, at any speed. Sideways slip is ignored."""
    robot, (forward, leftward, yaw_rate) = scene.config.planned_robot, odometry
    if forward < 0 and not scene.config.robot.may_back_up:
        if forward < -ODOMETRY_METRES_A_SECOND:
            raise _too_fast(odometry, "the robot is moving backwards, which no plan may without 'robot.reverse: true'")
        forward = 0.0
    linear = complex(forward, leftward if limits.slides else 0.0) * limits.metre
    most = min(limits.max_yaw_rate, limits.max_lateral_acceleration / abs(linear) if linear else math.inf)
    most = min(most, abs(forward) / robot.min_turning_radius) if robot.min_turning_radius else most
    if abs(yaw_rate) - most > limits.max_yaw_acceleration * YAW_WINDOW_SECONDS:
        raise _too_fast(odometry, f"the robot turns faster than the {most:.2f} rad/s that its limits then allow")
    return Velocity(linear, math.copysign(min(abs(yaw_rate), most), yaw_rate))
