"""Whether a timed plan keeps its motion limits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats
from planner.config.settings import MotionConfig
from planner.plans.data import PlanData
from planner.plans.motion_models import TWISTS, corners_between
from planner.plans.sampling import distances, path_of, poses_at, step_lengths
from planner.plans.splicing import timing_of

_ROUNDING = 4e-6  # what six decimals can do to a difference
_EXACT, _AVERAGED = 1.01, 1.1
"""How much of a limit may be used: by what is read from one step, and by what is read over a window."""
YAW_WINDOW_SECONDS = 0.3
"""Yaw rate jumps with curvature, so its limit is on the change from one such stretch of time to the next."""
_WINDOW_M = 0.1


class Excess(NamedTuple):
    waypoint: int
    problem: str


def first_excess(plan: PlanData, motion: MotionConfig) -> Excess | None:
    """The first waypoint that a timed plan reaches beyond the limits, or with speeds that contradict its times."""
    found = [Excess(int(bad.argmax()), problem) for problem, bad in _contradictions(plan) if bad.any()]
    for key, used, slack in _usage(plan):
        limit = getattr(motion, key) or motion.max_speed or 1.0
        if (bad := used > slack * limit).any():
            waypoint = int(bad.argmax())
            found.append(Excess(waypoint, f"it takes up to {used.max():.3g} where 'motion.{key}' is {limit:g}"))
    return min(found, key=lambda excess: excess.waypoint, default=None)


def yaw_accelerations(plan: PlanData) -> Floats:
    """About each waypoint, as the limit counts them."""
    times, _, yaw_rates = timing_of(plan)
    before, after = poses_at(plan, np.append(times - YAW_WINDOW_SECONDS, times + YAW_WINDOW_SECONDS))[:, 2].reshape(
        2, -1
    )
    before += yaw_rates[0] * (times - YAW_WINDOW_SECONDS).clip(max=0)  # a plan may start under way
    used: Floats = (abs(before + after - 2 * np.unwrap(plan.poses[:, 2])) - _ROUNDING) / YAW_WINDOW_SECONDS**2
    return used


def _reaching(steps: Floats) -> Floats:
    return np.append(0.0, steps)


def _contradictions(plan: PlanData) -> Iterator[tuple[str, Bools]]:
    times, speeds, _ = timing_of(plan)
    lengths, seconds, mean = step_lengths(plan), np.diff(times), (speeds[1:] + speeds[:-1]) / 2
    gap = abs(mean * seconds - lengths) - 0.01 * lengths - _ROUNDING * (1 + mean + seconds)
    yield "its speeds and times do not match the distance", _reaching(gap) > 0
    must_rest = np.zeros(len(times), bool)
    must_rest[[*plan.cusps, -1]] = True
    yield "the robot must be at rest here", must_rest & (speeds > _ROUNDING)


def _usage(plan: PlanData) -> Iterator[tuple[str, Floats, float]]:
    """For each limit, what the way to each waypoint takes of it."""
    times, speeds, _ = timing_of(plan)
    yaws, seconds = np.unwrap(plan.poses[:, 2]), np.diff(times) + _ROUNDING
    turns, faster = (abs(np.diff(yaws)) - _ROUNDING).clip(0), np.maximum(speeds[1:], speeds[:-1])
    bends = np.where(faster > 0, turns / (step_lengths(plan) + _ROUNDING), 0.0)
    yield "max_speed", _reaching(faster) * ~plan.reverse, _EXACT
    yield "max_reverse_speed", _reaching(faster) * plan.reverse, _EXACT
    yield "max_acceleration", _reaching((abs(np.diff(speeds)) - _ROUNDING) / seconds), _EXACT
    yield "max_lateral_acceleration", _reaching(bends * faster**2), _EXACT
    yield "max_yaw_rate", _reaching(np.maximum(bends * faster, turns / seconds)), _EXACT
    yield "max_yaw_acceleration", yaw_accelerations(plan), _AVERAGED
    if plan.motion_model == TWISTS:
        yield from _sliding_usage(plan, speeds)
    if plan.robot.min_turning_radius and plan.motion_model.turns_body:
        yield "max_curvature_rate", _steering_rates(plan, times, yaws), _AVERAGED


def _sliding_usage(plan: PlanData, speeds: Floats) -> Iterator[tuple[str, Floats, float]]:
    """The backward part of a slide, and the jumps in the direction of travel."""
    steps = path_of(plan).steps
    error = _ROUNDING / (steps["length"] + _ROUNDING / math.pi)  # radians, in the direction of a rounded step
    backwards = (-np.cos(steps["drift"]) - error).clip(0)
    yield "max_reverse_speed", _reaching(np.maximum(speeds[1:], speeds[:-1]) * backwards), _EXACT
    corners = (abs(corners_between(steps)) - _reaching(error) - np.append(error, 0.0)).clip(0)
    yield "max_lateral_acceleration", speeds * corners / YAW_WINDOW_SECONDS, _AVERAGED


def _steering_rates(plan: PlanData, times: Floats, yaws: Floats) -> Floats:
    """From the mean curvature of a window before each waypoint to that of one after it."""
    along = distances(plan)
    steered = np.cumsum(_reaching(np.diff(yaws)) * np.where(plan.reverse, -1, 1))
    far_back, back, ahead, far_ahead = (np.interp(along + k * _WINDOW_M, along, steered) for k in (-2, -1, 1, 2))
    first, last = np.searchsorted(along, along - 2 * _WINDOW_M) - 1, np.searchsorted(along, along + 2 * _WINDOW_M)
    is_inside = (first >= 0) & (last < len(along))
    seconds = times.take(last, mode="clip") - times.take(first, mode="clip") + _ROUNDING
    return np.where(is_inside, abs(far_ahead - ahead - back + far_back) / _WINDOW_M / seconds, 0.0)
