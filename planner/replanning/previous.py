"""The rest of a previous plan, if it serves an itinerary. Everything is in the cell frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose
from planner.itinerary.approach import Approach
from planner.itinerary.arrival import Arrival
from planner.itinerary.stops import Itinerary
from planner.itinerary.tracking import Tracking
from planner.motion.velocity import Velocity
from planner.planners.protocol import Route, RoutePlanner
from planner.plans.path import Path
from planner.plans.plan import Plan
from planner.plans.sampling import path_of
from planner.replanning.locating import Locator
from planner.scene.fitting import has_room

_SAME_METRES = _SAME_RADIANS = 2e-5  # what six decimals in a file can do
_STILL_METRES = _STILL_RADIANS = 2e-6
_STRAIGHT_METRES = 1e-3
_LOST_METRES = 2.0


class Rest(NamedTuple):
    route: Route
    """From the place nearest the robot. It has no cost yet, and may not be safe."""
    is_tracked: bool
    """The robot is within the tracking tolerance of that place."""


class Previous:
    """Serves one query. `poses` are the itinerary's."""

    def __init__(self, planner: RoutePlanner, itinerary: Itinerary, poses: list[CellPose]) -> None:
        self._planner, self._scene, self._poses = planner, planner.scene, poses
        self._metre = 1 / self._scene.map.resolution
        self._tolerance = itinerary.tolerance_m * self._metre
        self._approaches = [stop.approach_m * self._metre for stop in itinerary.stops[1:]]
        self._is_timed = self._scene.config.motion.max_speed is not None

    def rest_of(self, plan: Plan, velocity: Velocity) -> Rest | None:
        """None if the robot is far from the plan, cannot drive it, or would not call at its stops as asked."""
        scene, start, via_count = self._scene, self._poses[0], len(self._poses) - 2
        if not self._can_drive(plan) or via_count > len(plan.stops):
            return None
        has_yaws = scene.model.turns_body or (self._is_timed and plan.times is not None)
        old, waits = self._as_routed(plan, has_yaws)
        marks = (0, *old.stops, len(old.steps))[-via_count - 2 :]
        old.stops, poses = marks[1:-1], self._poses[1:]
        if (
            not len(old.steps)
            and not via_count
            and Arrival(self._planner, self._tolerance).counts(old.pose(0), poses[0])
        ):
            poses = [old.pose(0)]  # the robot had all but arrived, and was told to stay
        elif not all(self._calls_at(old, marks[leg], marks[leg + 1], leg) for leg in range(via_count + 1)):
            return None
        position = Locator(old, self._metre, has_yaws, velocity, waits).following(start, marks[0], marks[1])
        if abs(position.pose[0] - start[0]) > _LOST_METRES * self._metre:
            return None
        place = position.pose if has_yaws or self._is_timed else (position.pose[0], start[1])
        route = Route(old.after(position.step, position.share, position.pose), [place, *poses], 0.0)
        route.goal_moved = not _is_within(self._poses[-1], old.pose(-1), _SAME_METRES * self._metre)
        route.goal_moved |= poses[-1] is not self._poses[-1]
        if plan.escape_length:
            escape = plan.escape_length * self._metre - (old.length - route.path.length)
            route.escape_length = escape if escape > _SAME_METRES * self._metre else 0.0
        return Rest(route, Tracking.of(scene).covers(start, place))

    def has_needless_moves(self, route: Route) -> bool:
        """Whether the tolerance has moved a stop that is now free."""
        return any(
            not _is_within(pose, route.path.pose(at), _SAME_METRES * self._metre)
            and (Approach(pose, length).is_clear(self._scene) if length else has_room(self._scene.world, *pose))
            for pose, length, at in zip(self._poses[1:], self._approaches, (*route.path.stops, -1))
        )

    def _can_drive(self, plan: Plan) -> bool:
        """Whether this robot can make the plan's motions. Whether its body fits is tested later."""
        ours = self._scene.config.planned_robot
        return (
            plan.motion_model is self._scene.model
            and (ours.reverse or not plan.reverse.any())
            and plan.robot.min_turning_radius >= ours.min_turning_radius - _SAME_METRES
        )

    def _as_routed(self, plan: Plan, has_yaws: bool) -> tuple[Path, list[int]]:
        """Without what exporting adds again: waits, and perhaps a disc's yaws. Then the waypoints where it waited."""
        path = path_of(plan, self._scene.map)
        moving, waits = path.without_waits(_STILL_METRES * self._metre, _STILL_RADIANS if has_yaws else math.inf)
        if not has_yaws:
            moving.model.without_yaws(moving.waypoints)
        return moving, waits if has_yaws else []

    def _calls_at(self, path: Path, first: int, last: int, leg: int) -> bool:
        """Whether a leg ends at its stop, or where the tolerance may have moved that, and by its approach."""
        wanted, end, length = self._poses[leg + 1], path.pose(last), self._approaches[leg]
        if path.model.yaw_error(end[1], wanted[1]) > _SAME_RADIANS:
            return False
        if not _is_within(wanted, end, self._tolerance + _SAME_METRES * self._metre):
            return False
        if not length:
            return True
        # The leg may have begun on the line, or so near it that there was no room to join it at its beginning.
        line, driven = (
            Approach((end[0], wanted[1]), length).rest_for(self._scene, path.pose(first)),
            path.between(first, last),
        )
        if (begins := driven.length - abs(line.length)) < -_STRAIGHT_METRES * self._metre:
            return first == last
        is_straight = (
            abs(np.interp(begins, driven.distances(), driven.points) - line.entry[0]) <= _STRAIGHT_METRES * self._metre
        )
        gear = path.model.along_heading(length)[0]
        return bool(is_straight and (not line.length or driven.steps["length"][-1] * gear > 0))


def _is_within(pose: CellPose, other: CellPose, cells: float) -> bool:
    return abs(pose[0] - other[0]) <= cells
