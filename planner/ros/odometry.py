"""The robot's latest velocity, for timed plans and for speed limits ahead."""

from __future__ import annotations

from collections.abc import Callable

from planner.base import values
from planner.base.errors import InputError
from planner.ros.logs import warn_throttled
from planner.ros.messages import Message


class Odometry:
    """Thread-safe. `clock` gives ROS time in seconds."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._latest: tuple[float, Message] | None = None

    def take(self, odometry: Message) -> None:
        """Takes a `nav_msgs/Odometry`, whose twist is in the robot's own frame."""
        self._latest = self._clock(), odometry.twist.twist

    def velocity(self, topic: str, most_seconds: float) -> tuple[float, float, float] | None:
        """None, with a warning, unless a sound one came within so many seconds."""
        latest, problem = self._latest, f"nothing has come on '{topic}' for {most_seconds:g} s; see 'odom_topic'"
        if latest and 0 <= self._clock() - latest[0] <= most_seconds:
            twist = latest[1]
            try:
                return values.velocity(topic, (twist.linear.x, twist.linear.y, twist.angular.z))
            except InputError as error:
                problem = str(error)
        warn_throttled("odometry", f"the robot is taken to stand still: {problem}")
        return None
