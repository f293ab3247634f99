"""The motion limits, in the form that kernels take."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from planner.config.settings import Config


class Limits(NamedTuple):
    """In cells, radians and seconds."""

    max_speed: float
    max_reverse_speed: float
    max_acceleration: float
    max_lateral_acceleration: float
    max_yaw_rate: float
    max_yaw_acceleration: float
    max_curvature_rate: float
    is_steered: bool
    """If not, `max_curvature_rate` does not apply."""
    metre: float
    """In cells."""
    slides: bool
    """Whether the robot can travel in a direction that it does not face, even if its planner never asks it to."""


@lru_cache(maxsize=16)
def limits_of(config: Config, resolution: float) -> Limits:
    """An untimed robot counts as driving at 1 m/s."""
    motion = config.motion
    speed = motion.max_speed or 1.0
    return Limits(
        speed / resolution,
        (motion.max_reverse_speed or speed) / resolution,
        motion.max_acceleration / resolution,
        motion.max_lateral_acceleration / resolution,
        motion.max_yaw_rate,
        motion.max_yaw_acceleration,
        motion.max_curvature_rate * resolution,
        config.planned_robot.min_turning_radius > 0,
        1 / resolution,
        config.robot.holonomic,
    )
