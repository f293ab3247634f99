"""Chooses the headings at via points that have none, for the whole route at once.

Each leg's cost is estimated for every pair of candidate headings at its ends, and dynamic programming picks the
cheapest chain. Finer candidates round the winners then refine it.
"""

from __future__ import annotations

import cmath
import itertools
import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose, Floats
from planner.base.deadline import Deadline
from planner.base.jit import kernel, routine
from planner.collision.primitives import STANDING, norm
from planner.motion.cost import Floor, curve_cost
from planner.motion.curves import cheapest_curve, new_curve
from planner.motion.steering import Steering
from planner.scene.fitting import has_room
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch

_AIM_SCALES = 6.0
"""A stop's heading matters for about this many turning radii. Beyond that, a leg follows the grid's path."""
_BLOCKED_SCALES = 8.0
"""What a blocked curve is taken to add: about a loop."""
_RADII = (1.0, 2.5, 6.0)
"""Times the turning radius. Beside a wall, only a gentle curve keeps the body's ends off it."""
_SPREAD = (0.1, 0.25, 0.45, 0.7, 1.0, 1.35, 1.75, 2.2, 2.65)
_FIRST_OFFSETS = (0.0, *_SPREAD, *(-offset for offset in _SPREAD), math.pi)
"""Radians from the direction of travel through a via point."""
_FINER_OFFSETS = [(0.0, step, -step, 2 * step, -2 * step) for step in (0.08, 0.025, 0.008)]


class _Span(NamedTuple):
    """A leg as the grid sees it. The robot leaves towards `first_aim` and arrives from `last_aim`."""

    start: complex
    first_aim: complex
    last_aim: complex
    goal: complex
    is_short: bool
    """One curve stands for the whole leg."""
    first_cost: float
    last_cost: float
    """The grid's, from the start to the first aim and from the last aim to the goal; 0 if it has no path."""


def via_headings(
    scene: Scene, floor: Floor, search: GridSearch, stops: list[CellPose], deadline: Deadline
) -> list[float]:
    """A yaw for each stop: its own, or the best for a via point. It is NaN where any will do or none is known."""
    yaws = [yaw for _, yaw in stops]
    free = [index for index in range(1, len(stops) - 1) if math.isnan(yaws[index])]
    if not free:
        return yaws
    spans = [_span(scene, floor, search, a[0], b[0], deadline) for a, b in itertools.pairwise(stops)]
    for index in free:
        arriving, leaving = stops[index][0] - spans[index - 1].last_aim, spans[index].first_aim - stops[index][0]
        # The tangent of the circle through the three points.
        yaws[index] = cmath.phase(arriving * abs(leaving) ** 2 + leaving * abs(arriving) ** 2 or arriving + leaving)
    for offsets in _FIRST_OFFSETS, *_FINER_OFFSETS:
        candidates = [np.array([yaw]) for yaw in yaws]
        for index in free:
            deadline.check()
            headings = [yaws[index] + offset for offset in offsets]
            candidates[index] = np.array(
                [h for h in headings if has_room(scene.world, stops[index][0], h)] or [math.nan]
            )
        yaws = _cheapest_chain(floor, spans, candidates, deadline)
        free = [index for index in free if not math.isnan(yaws[index])]
    return yaws


def _span(scene: Scene, floor: Floor, search: GridSearch, start: complex, goal: complex, deadline: Deadline) -> _Span:
    start_cell, goal_cell = scene.graph.cell_at(start), scene.graph.cell_at(goal)
    centres, cost = np.empty(0, np.complex128), 0.0
    if (
        scene.graph.is_open(start_cell)
        and scene.graph.is_open(goal_cell)
        and not scene.graph.separate(start_cell, goal_cell)
    ):
        search.aim(scene.graph, goal_cell, start_cell)
        if search.settle(start_cell, deadline) < math.inf:
            centres, cost = search.path_from(start_cell)
    aim = math.ceil(_AIM_SCALES * floor.steering.scale)
    if len(centres) <= 2 * aim:
        return _Span(start, goal, start, goal, True, cost, cost)
    aims = centres.item(aim), centres.item(-1 - aim)
    from_first, from_last = (search.cost(scene.graph.cell_at(point)) for point in aims)
    return _Span(start, *aims, goal, False, cost - from_first, from_last)


def _cheapest_chain(floor: Floor, spans: list[_Span], candidates: list[Floats], deadline: Deadline) -> list[float]:
    totals, best_before, curve = np.zeros(1), [], new_curve()
    for span, (leaving, arriving) in zip(spans, itertools.pairwise(candidates)):
        deadline.check()
        costs = np.empty((len(leaving), len(arriving)))
        _estimate(floor, span, leaving, arriving, curve, costs)
        costs += totals[:, None]
        best_before.append(costs.argmin(axis=0))
        totals = costs.min(axis=0)
    chosen = [0]
    for before in reversed(best_before):
        chosen.append(before[chosen[-1]])
    return [float(yaws[index]) for yaws, index in zip(candidates, reversed(chosen))]


@kernel
def _estimate(floor: Floor, span: _Span, leaving: Floats, arriving: Floats, curve: Floats, costs: Floats) -> None:
    """Fills `costs[leaving, arriving]`, leaving out what all pairs share."""
    for row in range(len(leaving)):
        out = (
            0.0
            if span.is_short
            else _by_curve(floor, span.start, leaving[row], span.first_aim, math.nan, span.first_cost, curve)
        )
        for column in range(len(arriving)):
            costs[row, column] = out
            if span.is_short:
                costs[row, column] = _by_curve(
                    floor, span.start, leaving[row], span.goal, arriving[column], span.first_cost, curve
                )
    for column in range(0 if span.is_short else len(arriving)):
        back = _by_curve(floor, span.last_aim, math.nan, span.goal, arriving[column], span.last_cost, curve)
        for row in range(len(leaving)):
            costs[row, column] += back


@routine
def _by_curve(
    floor: Floor, start: complex, yaw: float, goal: complex, goal_yaw: float, grid_cost: float, curve: Floats
) -> float:
    """A leg can leave a curve for cheaper floor, so it costs at most the grid's path and what the turning adds."""
    rate, least = 1 + floor.cost_penalty / 2, math.inf
    radius, may_reverse, reverse_penalty, cusp_cost, change_cost, scale, longest_sidestep = floor.steering
    for radii in _RADII:
        steering = Steering(
            radii * radius, may_reverse, reverse_penalty, cusp_cost, change_cost, scale, longest_sidestep
        )
        on_open_floor, first_yaw = cheapest_curve(steering, start, yaw, goal, goal_yaw, curve)
        if least == math.inf:
            least = max(on_open_floor * rate, grid_cost) + _BLOCKED_SCALES * scale
        cost = curve_cost(floor, start, first_yaw, curve, STANDING, STANDING)
        if cost < math.inf:
            by_grid = grid_cost + (on_open_floor - norm(goal - start)) * rate if grid_cost else math.inf
            return min(least, cost, by_grid)
        if not radius:
            break
    return least
