"""Brings poses, and the robot itself, into the map's frame."""

from __future__ import annotations

import cmath
import time
from collections.abc import Callable, Sequence

import numpy as np

from planner.base.arrays import Floats
from planner.base.errors import shown
from planner.maps.occupancy import OccupancyMap
from planner.ros.messages import (
    Message,
    frame_of,
    planar_poses,
    planar_transform,
    seconds_of,
    spatial_transform,
    with_origin,
)

Lookup = Callable[[str, str, Message | None], Message]
"""(target frame, source frame, stamp or None for the latest) -> `geometry_msgs/Transform`, or raises FrameError.

It must not wait.
"""

RETRY_SECONDS = 0.01
_YEAR_SECONDS = 3e7


class FrameError(Exception):
    """TF does not know how two frames are related now."""


def fresh_transform(stamped: Message, now_seconds: float, tolerance_seconds: float) -> Message:
    """For a `Lookup` of the latest: a `geometry_msgs/TransformStamped`'s transform, unless that is too old.

    A static one has the stamp 0, and never is.
    """
    stamp = seconds_of(stamped.header.stamp)
    if stamp and now_seconds - stamp > tolerance_seconds:
        hint = "; is 'use_sim_time' set alike on all nodes?" if now_seconds - stamp > _YEAR_SECONDS else ""
        raise FrameError(
            f"the latest is {now_seconds - stamp:.2f} s old, and 'transform_tolerance' is {tolerance_seconds:g} s{hint}"
        )
    return stamped.transform


class Frames:
    def __init__(self, lookup: Lookup, map_frame: str, timeout_seconds: float) -> None:
        """`timeout_seconds` is for all the look-ups together, so one of these serves one request."""
        self._lookup, self._map_frame = lookup, map_frame
        # tf2's own waiting follows ROS time, and so never ends while a simulator is paused.
        self._give_up_at = time.monotonic() + timeout_seconds

    def origin(self, what: str, frame: str, stamp: Message | None = None) -> Floats:
        """Where a frame is at a stamp, or else now: x, y and yaw."""
        return planar_transform(what, self._transform(what, frame, stamp))

    def robot(self, robot_frame: str, stamp: Message | None = None) -> Floats:
        return self.origin("the robot's pose", robot_frame, stamp)

    def in_space(self, what: str, frame: str, stamp: Message) -> Floats:
        """The rotation and the shift that bring a frame's points into the map's, as a matrix of 3 by 4."""
        if frame == self._map_frame:
            return np.eye(3, 4)
        return np.column_stack(spatial_transform(what, self._transform(what, frame, stamp)))

    def placed(self, what: str, grid: OccupancyMap, frame: str) -> OccupancyMap:
        """A grid of another frame, where it lies now."""
        if frame in ("", self._map_frame):
            return grid
        x, y, yaw = self.origin(what, frame).tolist()
        corner = complex(x, y) + grid.corner * cmath.rect(1, yaw)
        return with_origin(grid, (corner.real, corner.imag, grid.origin[2] + yaw))

    def pose(self, what: str, stamped: Message) -> Floats:
        """A `geometry_msgs/PoseStamped`, as it lay at its stamp."""
        pose: Floats = self.poses(what, [stamped.pose], frame_of(stamped), stamped.header.stamp)[0]
        return pose

    def poses(self, what: str, poses: Sequence[Message], frame: str, stamp: Message | None = None) -> Floats:
        if not frame:  # more likely a message that was never filled in than a wish to drive to the origin
            raise FrameError(f"{what} has no frame_id; the map's is {shown(self._map_frame)}")
        return planar_poses(what, poses, None if frame == self._map_frame else self._transform(what, frame, stamp))

    def _transform(self, what: str, frame: str, stamp: Message | None) -> Message:
        while True:
            try:
                return self._lookup(self._map_frame, frame, stamp)
            except FrameError as error:
                if time.monotonic() >= self._give_up_at:
                    frames = f"from {shown(frame)} to {shown(self._map_frame)}"
                    raise FrameError(f"no transform {frames} for {what}: {' '.join(str(error).split())}") from None
            time.sleep(RETRY_SECONDS)
