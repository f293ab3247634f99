"""A plan as closely spaced poses, for drawing."""

from __future__ import annotations

import numpy as np

from planner.base.arrays import Bools, Floats, Points
from planner.plans.motion_models import poses_along
from planner.plans.plan import Plan


def track(plan: Plan, step_m: float, reach_m: float = 0.0, most: int = 4000) -> tuple[Points, Floats, Bools]:
    """Places, yaws and reverse flags along the plan, so close that no point within `reach_m` moves over `step_m`.

    A long plan is sampled more coarsely, to add no more than `most` poses to its waypoints.
    """
    points, yaws = plan.poses[:, 0] + 1j * plan.poses[:, 1], plan.poses[:, 2]
    turns = plan.motion_model.motions(points, yaws).turns
    moves_m = np.abs(np.diff(points)) + np.abs(turns) * reach_m
    counts = np.ceil(moves_m / max(step_m, moves_m.sum() / most)).astype(np.intp).clip(1)
    steps = np.repeat(np.arange(len(turns)), counts)
    shares = (np.arange(len(steps)) - (np.cumsum(counts) - counts)[steps]) / counts[steps]
    places, headings = poses_along(points, yaws, turns, steps, shares)
    return (
        np.append(places, points[-1]),
        np.append(headings, yaws[-1]),
        np.append(plan.reverse[steps + 1], plan.reverse[-1]),
    )
