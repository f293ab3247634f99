"""How fast a robot may drive, turn and steer."""

from __future__ import annotations

from typing import NamedTuple


class Limits(NamedTuple):
    """In seconds, radians and one unit of length: metres as the defaults are, or cells after `in_cells`."""

    max_speed: float = 1.0
    max_reverse_speed: float = 1.0
    max_acceleration: float = 0.5
    max_lateral_acceleration: float = 0.5
    max_yaw_rate: float = 1.0
    max_yaw_acceleration: float = 2.0
    max_curvature_rate: float = 1.0

    def in_cells(self, resolution: float) -> Limits:
        return self._replace(
            max_speed=self.max_speed / resolution,
            max_reverse_speed=self.max_reverse_speed / resolution,
            max_acceleration=self.max_acceleration / resolution,
            max_lateral_acceleration=self.max_lateral_acceleration / resolution,
            max_curvature_rate=self.max_curvature_rate * resolution,
        )
