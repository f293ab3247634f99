"""Our half of the bond by which Nav2's lifecycle manager knows that a server is alive."""

from __future__ import annotations

import uuid

from bond.msg import Status
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

_PERIOD_SECONDS = 0.1
_TIMEOUT_SECONDS = 4.0


class Heartbeat:
    """Stands in for bondpy, whose bond cannot be formed again after the manager pauses and resumes."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Status, "bond", 5)
        self._status = Status(id=node.get_name(), heartbeat_period=_PERIOD_SECONDS, heartbeat_timeout=_TIMEOUT_SECONDS)
        # The manager listens by the wall clock, even while a simulator is paused.
        self._timer = node.create_timer(_PERIOD_SECONDS, self._beat, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()
        self._clock = node.get_clock()

    def start(self) -> None:
        self._status.instance_id, self._status.active = str(uuid.uuid4()), True
        self._timer.reset()

    def stop(self) -> None:
        if self._status.active:
            self._timer.cancel()
            self._status.active = False
            self._beat()

    def _beat(self) -> None:
        self._status.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(self._status)
