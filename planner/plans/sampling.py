"""Where a timed plan has the robot between its waypoints, and how it bends."""

from __future__ import annotations

from typing import Any

import numpy as np

from planner.base.arrays import Floats
from planner.plans.data import PlanData
from planner.plans.motion_models import poses_along


def share_driven(elapsed: Any, before: Any, after: Any) -> Any:
    """The share of a step that is done in a share of its time, as the speed changes evenly from `before` to `after`."""
    return elapsed * (2 * before + (after - before) * elapsed) / (before + after)


def poses_at(plan: PlanData, times: Floats) -> Floats:
    """Acceleration is constant from one waypoint to the next: along the way, or else of the turn on the spot."""
    assert plan.times is not None and plan.speeds is not None and plan.yaw_rates is not None
    if len(plan.poses) == 1:
        return np.repeat(plan.poses, len(times), axis=0)
    points, yaws = plan.poses[:, 0] + 1j * plan.poses[:, 1], np.unwrap(plan.poses[:, 2])
    steps = (np.searchsorted(plan.times, times, "right") - 1).clip(0, len(points) - 2)
    begins, ends = plan.times[steps], plan.times[steps + 1]
    elapsed = np.where(times >= ends, 1.0, (times.clip(begins, ends) - begins) / np.maximum(ends - begins, 1e-12))
    drives = plan.speeds[steps] + plan.speeds[steps + 1] > 0
    before, after = (np.where(drives, plan.speeds[at], abs(plan.yaw_rates[at])) + 1e-12 for at in (steps, steps + 1))
    shares = share_driven(elapsed, before, after)
    places, _ = poses_along(points, yaws, plan.motion_model.motions(points, yaws).turns, steps, shares)
    places = np.where(elapsed == 1, points[steps + 1], places)
    return np.column_stack([places.real, places.imag, yaws[steps] + (yaws[steps + 1] - yaws[steps]) * shares])


def step_lengths(plan: PlanData) -> Floats:
    """Metres from each waypoint to the next."""
    lengths: Floats = abs(plan.motion_model.motions(plan.poses[:, 0] + 1j * plan.poses[:, 1], plan.poses[:, 2]).lengths)
    return lengths


def distances(plan: PlanData) -> Floats:
    """Metres from the start to each waypoint."""
    return np.append(0.0, np.cumsum(step_lengths(plan)))


def curvatures(plan: PlanData) -> Floats:
    """Of the step that reaches each waypoint, in 1/m, positive when steering left; 0 where the robot stands."""
    lengths = step_lengths(plan) * np.where(plan.reverse[1:], -1, 1)
    turns = np.diff(np.unwrap(plan.poses[:, 2]))
    return np.append(0.0, np.divide(turns, lengths, out=np.zeros(len(turns)), where=abs(lengths) > 1e-5))
