"""The legs of a timed plan for a disc, shaped for the least time."""

from __future__ import annotations

import cmath
import math

from planner.base.arrays import Points
from planner.base.deadline import Deadline
from planner.motion.waypoints import along_lines, chained
from planner.smoothing.flowing import FlowSetting, flowing, lead_from
from planner.timing.profile import profile


def quickest_legs(setting: FlowSetting, legs: list[Points], yaws: list[float], deadline: Deadline) -> list[Points]:
    """From legs of straight lines, and the yaw at each stop, which is NaN for any."""
    legs = [along_lines(leg, 0.0).points for leg in legs]
    yaws = [yaws[0], *map(_via_heading, legs, legs[1:], yaws[1:]), yaws[-1]]
    return [
        _quickest(setting, leg, yaws[index : index + 2], (index > 0, index < len(legs) - 1), deadline)
        for index, leg in enumerate(legs)
    ]


def _via_heading(before: Points, after: Points, yaw: float) -> float:
    """Halfway between the two legs, so that the robot need not stop."""
    if not math.isnan(yaw) or min(len(before), len(after)) < 2:
        return yaw
    inward, onward = before[-1] - before[-2], after[1] - after[0]
    return cmath.phase(inward) + cmath.phase(onward / inward) / 2


def _quickest(
    setting: FlowSetting, corners: Points, yaws: list[float], passes: tuple[bool, bool], deadline: Deadline
) -> Points:
    if len(corners) < 2:
        return corners
    first = None if math.isnan(yaws[0]) else lead_from(setting, corners, yaws[0], passes[0])
    from_end = setting._replace(is_reversed=True)
    last = None if math.isnan(yaws[1]) else lead_from(from_end, corners[::-1].copy(), yaws[1] + math.pi, passes[1])
    plain = flowing(setting, corners, None, None, deadline)
    if not first and not last:
        return plain

    def seconds(curve: Points) -> float:
        waypoints = chained([along_lines(curve, 0.0)], yaws)
        return float(profile(waypoints, setting.limits, headed=(0, -1)).times[-1])

    return min(plain, flowing(setting, corners, first, last, deadline), key=seconds)
