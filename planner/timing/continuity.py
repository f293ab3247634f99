"""Whether a timed path goes on from the way in which the robot is moving. Everything is in the cell frame."""

from __future__ import annotations

import cmath
import math

import numpy as np

from planner.motion.limits import Limits
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.excess import YAW_WINDOW_SECONDS
from planner.plans.path import Path
from planner.plans.sampling import poses_in_time
from planner.timing.profile import Profile

ODOMETRY_METRES_A_SECOND, _ODOMETRY_SHARE = 0.1, 0.1
"""The odometry's speed may be wrong by the larger of these."""
_JUMP_SECONDS = 0.08
"""A change of velocity is slight if the limits on acceleration give it in this time."""
_FORGIVEN = 1.07  # of an acceleration, for the jump at the start and the profile together
_TICKS = 15  # in a window
_BEFORE = np.arange(-2 * _TICKS, 0) * YAW_WINDOW_SECONDS / _TICKS
_AFTER = np.arange(2 * _TICKS + 1) * YAW_WINDOW_SECONDS / _TICKS


def without_slight_parts(velocity: Velocity, limits: Limits) -> Velocity:
    """Less those that any plan may drop at once."""
    most = ODOMETRY_METRES_A_SECOND * limits.metre / math.sqrt(2)
    rates = velocity.linear.real, velocity.linear.imag, velocity.yaw_rate
    slight = (
        min(_JUMP_SECONDS * limits.max_acceleration, most),
        min(_JUMP_SECONDS * limits.max_lateral_acceleration, most),
        _JUMP_SECONDS * limits.max_yaw_acceleration,
    )
    forward, leftward, yaw_rate = (rate if abs(rate) > least else 0.0 for rate, least in zip(rates, slight))
    return Velocity(complex(forward, leftward), yaw_rate)


def starts_at(timed: Profile, velocity: Velocity, limits: Limits) -> bool:
    """Whether its first velocity differs only slightly from this one."""
    first = timed.first_velocity
    travel = velocity.linear * cmath.rect(1, -cmath.phase(first.linear or velocity.linear))
    return without_slight_parts(Velocity(travel - first.speed, velocity.yaw_rate - first.yaw_rate), limits) == AT_REST


def keeps_speed(timed: Profile, speed: float, limits: Limits) -> bool:
    """Whether it starts no slower than the odometry's error explains."""
    return timed.speeds.item(0) >= speed - max(ODOMETRY_METRES_A_SECOND * limits.metre, _ODOMETRY_SHARE * speed)


def steers_within_limits(timed: Profile, velocity: Velocity, yaw_rate: float, limits: Limits) -> bool:
    """Whether lateral and yaw acceleration keep their limits in the windows that reach back before the start.

    Until then the robot has travelled along the curve of `velocity`, while its body turned at `yaw_rate`.
    """
    near = slice(int(timed.times.searchsorted(_AFTER[-1])) + 1)
    given = timed.path.between(0, near.stop - 1)
    # Joined anew, as a plan's poses are: the steps of a timed polyline have turns, although they are straight.
    path = Path.through(given.points, given.yaws, given.model, given.reverse)
    points, yaws = poses_in_time(path, timed.times[near], timed.speeds[near], timed.yaw_rates[near], _AFTER)
    turns = velocity.yaw_rate * _BEFORE
    past = points[0] + velocity.linear * _BEFORE * np.sinc(turns / math.tau) * np.exp(1j * (yaws[0] + turns / 2))
    points, yaws = np.append(past, points), np.append(yaws[0] + yaw_rate * _BEFORE, yaws)
    moves, turns = points[_TICKS:] - points[:-_TICKS], yaws[_TICKS:] - yaws[:-_TICKS]
    travel = moves[_TICKS:] + moves[:-_TICKS]
    aside = ((moves[_TICKS:] - moves[:-_TICKS]) * np.exp(-1j * np.angle(travel))).imag
    is_moving = abs(travel) > 2 * YAW_WINDOW_SECONDS * ODOMETRY_METRES_A_SECOND * limits.metre
    most = _FORGIVEN * YAW_WINDOW_SECONDS**2
    return bool(
        abs(aside).max(where=is_moving, initial=0) <= most * limits.max_lateral_acceleration
        and abs(turns[_TICKS:] - turns[:-_TICKS]).max() <= most * limits.max_yaw_acceleration
    )
