"""What every kind of picture needs: grids made smaller, and plans made dense."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Points
from planner.plan import Plan


def shrunk(grid: NDArray[Any], step: int) -> NDArray[Any]:
    """The largest value in each block of `step` by `step` cells, so that a thin wall is not lost."""
    for _ in range(2):
        largest = grid[::step].copy()
        for offset in range(1, step):
            rows = grid[offset::step]
            np.maximum(largest[: len(rows)], rows, out=largest[: len(rows)])
        grid = largest.T
    return grid


def track(plan: Plan, step_m: float, reach_m: float = 0.0, most: int = 4000) -> tuple[Points, Floats, Bools]:
    """Places, yaws and reverse flags along the plan, so close that no point within `reach_m` moves over `step_m`.

    A long plan is sampled more coarsely, to add no more than `most` poses to its waypoints.
    """
    points, yaws = plan.poses[:, 0] + 1j * plan.poses[:, 1], plan.poses[:, 2]
    chords = np.diff(points)
    turns = np.angle(np.exp(1j * np.diff(yaws))) if plan.algorithm == "hybrid" else np.zeros(len(chords))
    moves_m = np.abs(chords) + np.abs(turns) * reach_m
    counts = np.ceil(moves_m / max(step_m, moves_m.sum() / most)).astype(np.intp).clip(1)
    step = np.repeat(np.arange(len(chords)), counts)
    share = (np.arange(len(step)) - (np.cumsum(counts) - counts)[step]) / counts[step]
    half_turn = turns[step] / 2
    # The part of an arc's chord that leads to a share of the arc; with sinc it holds for a straight line too.
    along = (
        share * np.sinc(share * half_turn / np.pi) / np.sinc(half_turn / np.pi) * np.exp(1j * (share - 1) * half_turn)
    )
    return (
        np.append(points[step] + chords[step] * along, points[-1]),
        np.append(yaws[step] + turns[step] * share, yaws[-1]),
        np.append(plan.reverse[step + 1], plan.reverse[-1]),
    )
