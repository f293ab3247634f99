"""Brings poses, and the robot itself, into the map's frame."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from planner.base.arrays import Floats
from planner.base.errors import shown
from planner.ros.messages import Message, frame_of, planar_poses, planar_transform

Lookup = Callable[[str, str, Message | None], Message]
"""(target frame, source frame, stamp or None for the latest) -> `geometry_msgs/Transform`, or raises FrameError.

It must not wait.
"""

_RETRY_SECONDS = 0.01


class FrameError(Exception):
    """TF does not know how two frames are related."""


class Frames:
    def __init__(self, lookup: Lookup, map_frame: str, timeout_seconds: float) -> None:
        """`timeout_seconds` is for all the look-ups together, so one of these serves one request."""
        self._lookup, self._map_frame = lookup, map_frame
        # tf2's own waiting follows ROS time, and so never ends while a simulator is paused.
        self._give_up_at = time.monotonic() + timeout_seconds

    def robot(self, robot_frame: str) -> Floats:
        return planar_transform("the robot's pose", self._transform("the robot's pose", robot_frame, None))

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
            time.sleep(_RETRY_SECONDS)
