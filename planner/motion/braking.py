"""The curves along which a robot that is under way can brake to rest, on open floor."""

from __future__ import annotations

import cmath
import math

from planner.base.arrays import CellPose
from planner.motion.limits import Limits
from planner.motion.steps import driven
from planner.motion.velocity import Velocity
from planner.plans.motion_models import Steps

_STEP_METRES, _MOST_STEPS = 0.1, 100
_RUN_OUT_METRES = 0.1  # timing slows the robot this far before a jump in curvature, which may follow the curve
_SWERVES = (0.0, 0.5, -0.5, 1.0, -1.0)  # as shares of the tightest bend that the speed allows
_USED_SHARE = 0.8  # of the limits on steering, which braking takes a part of too


def braking_distance(velocity: Velocity, limits: Limits) -> float:
    """In cells, if the robot holds its curvature. In a tight bend, it is the yaw rate that takes longest to stop."""
    seconds = max(velocity.speed / limits.max_acceleration, abs(velocity.yaw_rate) / limits.max_yaw_acceleration)
    return velocity.speed * seconds / 2


def shortest_stop(start: CellPose, velocity: Velocity, limits: Limits) -> Steps:
    """The robot holds its curvature, or goes on with its turn on the spot."""
    if not velocity.linear:
        return driven(*start, [(0.0, velocity.yaw_rate * abs(velocity.yaw_rate) / (2 * limits.max_yaw_acceleration))])
    length = braking_distance(velocity, limits)
    return curve(start, velocity, limits, length, [velocity.bend] * _step_count(length, limits))


def swerving_stops(start: CellPose, velocity: Velocity, limits: Limits, radius: float) -> list[Steps]:
    """The robot steers straight or to either side as it brakes, on no tighter a radius than this."""
    if not velocity.linear:
        return []
    length = braking_distance(velocity, limits) + _RUN_OUT_METRES * limits.metre
    count = _step_count(length, limits)
    speeds = [velocity.speed * math.sqrt(1 - step / count) for step in range(count - 1)]
    curves = []
    for swerve in _SWERVES:
        bends = [velocity.bend]
        for speed in speeds:
            tightest = min(limits.max_lateral_acceleration / speed**2, limits.max_yaw_rate / speed, 1 / radius)
            rate = min(
                limits.max_yaw_acceleration / speed, limits.max_curvature_rate if limits.is_steered else math.inf
            )
            change = _USED_SHARE * rate / speed * length / count
            bends.append(min(max(_USED_SHARE * swerve * tightest, bends[-1] - change), bends[-1] + change))
        curves.append(curve(start, velocity, limits, length, bends))
    return curves


def _step_count(length: float, limits: Limits) -> int:
    return min(math.ceil(length / (_STEP_METRES * limits.metre)), _MOST_STEPS)


def curve(start: CellPose, velocity: Velocity, limits: Limits, length: float, bends: list[float]) -> Steps:
    """Equal steps with these bends, in the robot's direction of travel."""
    gear, drift = (
        (1.0, cmath.phase(velocity.linear)) if limits.slides else (math.copysign(1, velocity.linear.real), 0.0)
    )
    step = length / len(bends)
    return driven(*start, [(gear * step, bend * step, drift) for bend in bends])
