"""How a robot that is under way gets onto a route: at speed if it can, or else after braking. In the cell frame."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose, angle_between
from planner.base.errors import Diagnosis, PlanningError
from planner.collision.one_way import first_breach
from planner.collision.validity import first_unsafe_point, first_unsafe_waypoint
from planner.itinerary.stops import Itinerary
from planner.motion.braking import braking_distance, shortest_stop, swerving_stops
from planner.motion.limits import Limits, limits_of
from planner.motion.room import ROOM_METRES, padded
from planner.motion.steps import spaced
from planner.motion.velocity import AT_REST, Velocity
from planner.planners.protocol import Blocked, Route, RoutePlanner
from planner.plans.excess import YAW_WINDOW_SECONDS
from planner.plans.path import Path, joined
from planner.scene.fitting import has_room
from planner.scene.scene import Scene
from planner.timing.profile import Profile, profile

_JUMP_SECONDS = 0.08
"""A plan's first velocity may differ from the robot's by what the limits on acceleration give in this time."""
_FORGIVEN = 1.07  # of the yaw acceleration, for the jump and the profile together
_BEYOND_METRES = 1.0  # how far past its braking distance a route is looked at

Find = Callable[[CellPose, Velocity], Route]


class _Lead(NamedTuple):
    """A way of braking, and the velocity that is left at its end."""

    path: Path
    escape_length: float
    velocity: Velocity = AT_REST


class Departure:
    """Serves one query."""

    def __init__(self, planner: RoutePlanner, itinerary: Itinerary) -> None:
        self._planner, self._scene, self._stops = planner, planner.scene, itinerary.stops
        self.velocity = _possible_velocity(planner.scene, itinerary)
        self._notable = AT_REST if self.velocity is AT_REST else _without_slight_parts(self.velocity, self._limits)
        self.is_at_rest = self._notable == AT_REST
        """Or so slow that any plan will do."""

    @cached_property
    def braking_distance(self) -> float:
        return braking_distance(self._notable, self._limits)

    @cached_property
    def _limits(self) -> Limits:
        """A speed limit is no bend or stop. A robot that is above one gets a plan that starts at it."""
        limits, speed = limits_of(self._scene.config, self._scene.map.resolution), self.velocity.speed
        return limits._replace(
            max_speed=max(limits.max_speed, speed), max_reverse_speed=max(limits.max_reverse_speed, speed)
        )

    def can_drive(self, route: Route, slack: float = 0.0) -> bool:
        """Whether the robot can follow a route from its velocity, or stray at most `slack` cells in getting onto it."""
        if self.is_at_rest:
            return True
        timed, limits = self._timed_beginning(route), self._limits
        first = timed.first_velocity
        if (
            not slack
            and self._notable.linear
            and self._yaw_acceleration(timed) > _FORGIVEN * limits.max_yaw_acceleration
        ):
            return False
        travel = self.velocity.linear * cmath.rect(1, -cmath.phase(first.linear or self.velocity.linear))
        return (
            _may_jump(travel.real, first.speed, limits.max_acceleration, slack)
            and _may_jump(travel.imag, 0.0, limits.max_lateral_acceleration, slack)
            and _may_jump(
                self.velocity.yaw_rate - first.yaw_rate, 0.0, limits.max_yaw_acceleration, slack / limits.metre
            )
        )

    def route(self, start: CellPose, find: Find, following: Path | None = None, slack: float = 0.0) -> Route:
        """What `find` makes from the start or, if the robot cannot drive that, from where it has braked.

        It may brake along a path that it is `following`, too. `slack` is for the route from the start.
        """
        direct = find(start, self.velocity if self._notable.linear else AT_REST)
        if self.can_drive(direct, slack):
            return direct
        if self.braking_distance > math.hypot(*self._scene.map.data.shape):
            raise self._too_fast(None)
        shortest = self._planner.path_along(shortest_stop(start, self._notable, self._limits))
        for lead in self._leads(start, direct.path, following):
            with suppress(Blocked):
                if self.can_drive(route := self._after(lead, find)):
                    return route
        if not (last := self._if_safe(shortest)):
            raise self._too_fast(shortest)
        try:
            return self._after(last, find)
        except Blocked as blocked:
            blocked.evidence = blocked.evidence._replace(is_proven=False)  # it might have stopped elsewhere
            raise

    def _timed_beginning(self, route: Route) -> Profile:
        """As much of a route as bears on its first velocity."""
        metre = self._limits.metre
        path = route.spaced_path(self._scene.config.export.spacing * metre)
        path = path.between(0, path.waypoint_at(self.braking_distance + _BEYOND_METRES * metre, latest=True))
        halts = [at for at, stop in zip(path.stops, self._stops[1:]) if stop.halts]
        return profile(path, self._limits, velocity=self.velocity, halts=halts, headed=[-1])

    def _yaw_acceleration(self, timed: Profile) -> float:
        """The most in the windows that reach back before the start, when the robot turned at its own rate."""
        window, turned = YAW_WINDOW_SECONDS, np.append(0.0, timed.path.steps["turn"].cumsum())
        times = timed.times[timed.times <= window]
        before, after = self.velocity.yaw_rate * (times - window), np.interp(times + window, timed.times, turned)
        return float(abs(before + after - 2 * turned[: len(times)]).max() / window**2)

    def _leads(self, start: CellPose, wanted: Path, following: Path | None) -> Iterator[_Lead]:
        """The safe ways to rest, those with room and towards the wanted path first. Half of the best comes before."""
        planner, world, metre = self._planner, self._scene.world, self._limits.metre
        radius = max(self._scene.config.planned_robot.min_turning_radius * metre, world.reach + world.margin, 1.0)
        stops = [planner.path_along(steps) for steps in swerving_stops(start, self._notable, self._limits, radius)]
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
        onward = find(lead.path.pose(-1), lead.velocity)
        onward.path = joined([lead.path, onward.spaced_path(0.0)])
        if first_breach(self._scene.costmap, onward.path.steps):
            raise Blocked("unreachable", lead.path.pose(-1), onward.poses[-1])
        onward.poses, onward.bound = [lead.path.pose(0), *onward.poses[1:]], None
        onward.escape_length = lead.escape_length
        onward.cost += self._planner.cost_of(lead.path)
        return onward

    def _too_fast(self, stop: Path | None) -> PlanningError:
        grid = self._scene.map
        message = (
            f"at {self.velocity.speed * grid.resolution:.2f} m/s and {abs(self.velocity.yaw_rate):.2f} rad/s, "
            f"the robot takes {self.braking_distance * grid.resolution:.2f} m to stop"
        )
        if stop is None:
            return PlanningError("start_blocked", Diagnosis(f"{message}, which is more than the map", "too_fast"))
        place = grid.to_map(first_unsafe_point(self._scene.world, stop) or stop.pose(-1)[0])
        message += f", and cannot stop or swerve before its way is blocked at ({place.real:.2f}, {place.imag:.2f})"
        return PlanningError("start_blocked", Diagnosis(message, "too_fast", (place.real, place.imag)))


def _may_jump(rate: float, to_rate: float, acceleration: float, slack: float) -> bool:
    """Whether the jump is slight, or a robot that brakes from the first rate overruns by no more than `slack`."""
    return not _unless_slight(rate - to_rate, acceleration) or rate**2 - to_rate**2 <= 2 * acceleration * slack


def _without_slight_parts(velocity: Velocity, limits: Limits) -> Velocity:
    """Less those that any plan may drop at once."""
    forward = _unless_slight(velocity.linear.real, limits.max_acceleration)
    leftward = _unless_slight(velocity.linear.imag, limits.max_lateral_acceleration)
    return Velocity(complex(forward, leftward), _unless_slight(velocity.yaw_rate, limits.max_yaw_acceleration))


def _unless_slight(rate: float, acceleration: float) -> float:
    return rate if abs(rate) > _JUMP_SECONDS * acceleration else 0.0


def _possible_velocity(scene: Scene, itinerary: Itinerary) -> Velocity:
    """The odometry's, less what no plan for this robot may hold. An untimed plan ignores it all."""
    config, (forward, leftward, yaw_rate) = scene.config, itinerary.velocity
    if config.motion.max_speed is None or not any(itinerary.velocity):
        return AT_REST
    forward = forward if config.robot.may_back_up else max(forward, 0.0)
    if radius := config.planned_robot.min_turning_radius:
        yaw_rate = math.copysign(min(abs(yaw_rate), abs(forward) / radius), yaw_rate)
    return Velocity(complex(forward, leftward if config.robot.holonomic else 0.0) / scene.map.resolution, yaw_rate)
