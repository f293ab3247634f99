"""Where a plan has the robot between its waypoints, and how it bends."""

from __future__ import annotations

from typing import Any

import numpy as np

from planner.base.arrays import Bools, Floats, Points
from planner.maps.occupancy import OccupancyMap
from planner.plans.data import PlanData
from planner.plans.path import Path, equal_parts


def path_of(plan: PlanData, grid: OccupancyMap | None = None) -> Path:
    """In the map's frame or, given the map, in its cell frame."""
    poses = plan.poses
    points, yaws = grid.poses_to_cells(poses) if grid else (poses[:, 0] + 1j * poses[:, 1], poses[:, 2])
    path = Path.through(points, yaws, plan.motion_model, plan.reverse)
    path.stops = tuple(plan.stops)
    return path


def share_driven(elapsed: Any, before: Any, after: Any) -> Any:
    """The share of a step that is done in a share of its time, as the speed changes evenly from `before` to `after`."""
    return elapsed * (2 * before + (after - before) * elapsed) / (before + after)


def poses_at(plan: PlanData, times: Floats) -> Floats:
    assert plan.times is not None and plan.speeds is not None and plan.yaw_rates is not None
    places, yaws = poses_in_time(path_of(plan), plan.times, plan.speeds, plan.yaw_rates, times)
    return np.column_stack([places.real, places.imag, yaws])


def poses_in_time(
    path: Path, reached: Floats, speeds: Floats, yaw_rates: Floats, times: Floats
) -> tuple[Points, Floats]:
    """The places and continuous yaws at some times, given when and how fast the robot passes each waypoint.

    Acceleration is constant from one waypoint to the next: along the path, or else of the turn on the spot.
    """
    if len(reached) == 1:
        return path.points.repeat(len(times)), path.yaws.repeat(len(times))
    yaws = np.unwrap(path.yaws)
    steps = (np.searchsorted(reached, times, "right") - 1).clip(0, len(yaws) - 2)
    begins, ends = reached[steps], reached[steps + 1]
    elapsed = np.where(times >= ends, 1.0, (times.clip(begins, ends) - begins) / np.maximum(ends - begins, 1e-12))
    drives = speeds[steps] + speeds[steps + 1] > 0
    before, after = (np.where(drives, speeds[at], abs(yaw_rates[at])) + 1e-12 for at in (steps, steps + 1))
    shares = share_driven(elapsed, before, after)
    places = np.where(elapsed == 1, path.points[steps + 1], path.poses_at(steps, shares)[0])
    return places, yaws[steps] + (yaws[steps + 1] - yaws[steps]) * shares


def track(plan: PlanData, step_m: float, reach_m: float = 0.0, most: int = 4000) -> tuple[Points, Floats, Bools]:
    """Places, yaws and reverse flags along the plan, so close that no point within `reach_m` moves over `step_m`.

    A long plan is sampled more coarsely, to add no more than `most` poses to its waypoints.
    """
    path = path_of(plan)
    moves_m = np.abs(np.diff(path.points)) + np.abs(path.steps["turn"]) * reach_m
    steps, shares, _ = equal_parts(np.ceil(moves_m / max(step_m, moves_m.sum() / most)).astype(np.intp))
    places, yaws = path.poses_at(steps, shares)
    return (
        np.append(places, path.points[-1]),
        np.append(yaws, path.yaws[-1]),
        np.append(plan.reverse[steps + 1], plan.reverse[-1]),
    )


def step_lengths(plan: PlanData) -> Floats:
    """Metres from each waypoint to the next."""
    lengths: Floats = abs(path_of(plan).steps["length"])
    return lengths


def distances(plan: PlanData) -> Floats:
    """Metres from the start to each waypoint."""
    return path_of(plan).distances()


def curvatures(plan: PlanData) -> Floats:
    """Of the step that reaches each waypoint, in 1/m, positive when steering left; 0 where the robot stands."""
    lengths, turns = path_of(plan).steps["length"], np.diff(np.unwrap(plan.poses[:, 2]))
    return np.append(0.0, np.divide(turns, lengths, out=np.zeros(len(turns)), where=abs(lengths) > 1e-5))
