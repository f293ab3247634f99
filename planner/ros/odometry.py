"""The robot's latest velocity, for timed plans and for speed limits ahead."""

from __future__ import annotations

import math
from collections.abc import Callable

from planner.base import values
from planner.ros.logs import warn_throttled
from planner.ros.messages import Message
from planner.ros.replies import Refusal
from planner.timing.continuity import ODOMETRY_METRES_A_SECOND


class Odometry:
    """Thread-safe. `clock` gives ROS time in seconds."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._latest: tuple[float, Message] | None = None

    def take(self, odometry: Message) -> None:
        """Takes a `nav_msgs/Odometry`, whose twist is in the robot's own frame."""
        self._latest = self._clock(), odometry.twist.twist

    def velocity(self, topic: str, most_seconds: float) -> tuple[float, float, float] | None:
        """The latest, if it came within so many seconds. Otherwise None, with a warning.

        Raises a Refusal if the robot was last known to be driving, and an InputError for a twist that is not finite.
        """
        problem = f"nothing has come on '{topic}' for {most_seconds:g} s; see 'odom_topic'"
        if latest := self._latest:
            seconds, twist = latest
            velocity = values.velocity(topic, (twist.linear.x, twist.linear.y, twist.angular.z))
            if 0 <= self._clock() - seconds <= most_seconds:
                return velocity
            if (speed := math.hypot(*velocity[:2])) > ODOMETRY_METRES_A_SECOND:
                raise Refusal("stale", f"the robot was driving at {speed:.2f} m/s, and {problem}")
        warn_throttled("odometry", f"the robot is taken to stand still: {problem}")
        return None

    @property
    def last_speed(self) -> float:
        """Forwards, in m/s, however old it is; 0 if it is not known."""
        speed = self._latest[1].linear.x if self._latest else 0.0
        return speed if math.isfinite(speed) else 0.0
