"""The form that every query takes, whichever call made it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from planner.base.arrays import CellPose
from planner.base.values import Pose
from planner.planners.protocol import Blocked
from planner.scene.scene import Scene


class Stop(NamedTuple):
    pose: Pose
    """In the map's frame. Its yaw is NaN for any heading."""
    approach_m: float = 0.0
    """The signed length of the straight line by which it is reached and, if the robot may, left."""
    halts: bool = False
    """Whether a timed plan comes to rest here."""
    name: str | None = None
    """Of its station, for errors."""
    approach_speed: float | None = None
    dwell_seconds: float = 0.0
    """For which a timed plan rests here, if it halts and then goes on."""


class Itinerary(NamedTuple):
    stops: list[Stop]
    """The start first, and the goal last."""
    tolerance_m: float = 0.0
    """How far each but the start may move."""
    velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The robot's at the start: m/s forwards and leftwards, and rad/s."""
    goal_heading_mode: str = "fixed"

    def poses_on(self, scene: Scene, start_slack_m: float = 0.0) -> list[CellPose]:
        """Raises Blocked for one that is off the map, or for a start that is more than `start_slack_m` off.

        All beyond the map's edge is unknown. So with `allow_unknown` a stop may lie there, within the tolerance.
        """
        poses = [scene.map.pose_to_cells(stop.pose) for stop in self.stops]
        for index, pose in enumerate(poses):
            if not scene.map.contains(point := pose[0]):
                rows, columns = scene.map.data.shape
                beyond = math.hypot(max(-point.real, point.real - columns, 0), max(-point.imag, point.imag - rows, 0))
                may_move = scene.config.costmap.allow_unknown and not self.stops[index].approach_m
                if not beyond * scene.map.resolution < (may_move * self.tolerance_m if index else start_slack_m):
                    raise Blocked("goal_outside_map" if index else "start_outside_map", pose, pose)
        return poses

    def sections(self, *, looks_ahead: bool) -> Iterator[tuple[int, int]]:
        """The first and last stop of each stretch that is planned at once."""
        first, last = 0, len(self.stops) - 1
        for index, stop in enumerate(self.stops[1:], 1):
            if index == last or stop.approach_m or (stop.halts and not looks_ahead):
                yield first, index
                first = index
