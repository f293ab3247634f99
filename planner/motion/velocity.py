"""How a robot is moving."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from planner.plans.path import Path

_MOST_SLIP = 0.15  # sideways speed, as a share of that along the heading


class Velocity(NamedTuple):
    """In the robot's own frame, in cells and radians a second."""

    linear: complex = 0j
    """Forwards, plus 1j times leftwards."""
    yaw_rate: float = 0.0

    @classmethod
    def on(cls, path: Path, step: int, rate: float) -> Velocity:
        """Along a step at a speed, or at a yaw rate if it is a turn on the spot."""
        (point, yaw, length, turn, _), (end, end_yaw) = path.waypoints.item(step), path.pose(step + 1)
        turned = turn or math.remainder(end_yaw - yaw, math.tau)  # a line has no turn, but its yaws may differ
        if not length:
            return cls(0j, math.copysign(rate, turned))
        return cls(cmath.rect(rate, cmath.phase(end - point) - yaw - turned / 2), rate * turned / abs(length))

    @property
    def speed(self) -> float:
        return abs(self.linear)

    @property
    def bend(self) -> float:
        """The turn per cell travelled; 0 if it does not travel."""
        return self.yaw_rate / abs(self.linear) if self.linear else 0.0

    def faces(self, gear: float) -> bool:
        """Whether the robot travels along its heading, forwards for a positive gear and backwards for a negative."""
        return self.linear.real * gear > abs(self.linear.imag * gear) / _MOST_SLIP


AT_REST = Velocity()
