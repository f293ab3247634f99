"""The cheapest grid path between two exact points."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.base.deadline import Deadline
from planner.collision.body import disc_passes, line_is_clear
from planner.collision.one_way import keeps_setback, line_keeps_direction
from planner.motion.cost import path_cost, plain_floor
from planner.motion.steps import polyline, spaced
from planner.planners.grid.ends import Link, links_from
from planner.scene.scene import Scene
from planner.search.grid import expansion
from planner.search.grid.moves import UNIT
from planner.search.grid.search import GridSearch
from planner.search.hierarchy.search import hierarchical_path

_FIRST_SLICE, _LONGEST_SLICE = 64, 50_000
_DETOUR = 1.5
"""A grid path costs less than this many times the line along it, for all its zigzags and the line's sampled cost."""


class GridLeg(NamedTuple):
    points: Points
    """About a cell apart, as smoothing takes them."""
    cost: float
    """In cells, from centre to centre."""


def find_leg(
    scene: Scene, search: GridSearch, start: complex, goal: complex, deadline: Deadline, *, is_alone: bool = False
) -> GridLeg | None:
    """The body must fit at both ends. `is_alone` says that no other leg comes before it or after."""
    if start == goal:
        return GridLeg(np.array([start]), 0.0)
    if abs(goal - start) < 3 and line_is_clear(scene.world, start, goal):
        cells = scene.graph.cell_at(start), scene.graph.cell_at(goal)
        if not all(map(scene.graph.is_open, cells)):
            return GridLeg(np.array([start, goal]), abs(goal - start))
        if cells[0] == cells[1]:
            return GridLeg(np.array([start, goal]), 0.0)
    leg = _cheapest(scene, search, links_from(scene, start), links_from(scene, goal, arriving=True), deadline)
    if scene.graph.is_directed:
        leg = straight_leg(scene, start, goal, leg.cost if leg else math.inf, is_alone=is_alone) or leg
    return leg


def straight_leg(
    scene: Scene, start: complex, goal: complex, grid_cost: float, *, is_alone: bool = True
) -> GridLeg | None:
    """The line between two ends, if a one-way zone allows it but sends the grid's path round.

    The goal may lie in the strip before the start's, though it is within the setback. Only a lone leg may use that.
    """
    world = scene.world
    if not (_DETOUR * abs(goal - start) < grid_cost and disc_passes(world, start, goal)):
        return None
    line = polyline(np.array([start, goal]))
    is_allowed = (
        keeps_setback(world.zones, 0.0, line.steps) if is_alone else line_keeps_direction(world.zones, start, goal)
    )
    cost = path_cost(plain_floor(world, scene.config.search.cost_penalty, 0.0), line.steps)
    return GridLeg(spaced(line, 1.0).points.copy(), cost) if is_allowed and _DETOUR * cost < grid_cost else None


def through_centres(scene: Scene, start: Link, centres: Points, goal: Link) -> Points:
    """The whole path, without the detour to an end's own centre where the body can go straight past it."""
    first, end = 0, len(centres)
    if end > 3:
        first += start.length < 1e-9 or line_is_clear(scene.world, start.points[-2], centres.item(1))
        end -= goal.length < 1e-9 or line_is_clear(scene.world, centres.item(-2), goal.points[-2])
    if (first, end, len(start.points), len(goal.points)) == (1, len(centres) - 1, 2, 2):  # the usual case: no copy
        centres[0], centres[-1] = start.points[0], goal.points[0]
        return centres
    return np.concatenate((start.points[:-1], centres[first:end], goal.points[-2::-1]))


def _cheapest(
    scene: Scene, search: GridSearch, starts: list[Link], goals: list[Link], deadline: Deadline
) -> GridLeg | None:
    if len(goals) > 1:
        # Which side of a blocked centre to come from shows only in a search from the other end.
        nearest = (_nearest(scene, search, start, goals, deadline, outward=True) for start in starts)
        goals = next(([link] for link in nearest if link), [])
    if not starts or not goals:
        return None
    start, goal = starts[0], goals[0]
    if scene.config.search.strategy == "bidirectional" and len(starts) == 1:
        path = (
            None
            if search.rules_out(scene.graph, start.cell, goal.cell)
            else _meet(scene, search, start.cell, goal.cell, deadline)
        )
    elif len(starts) == 1 and (found := hierarchical_path(scene.graph, search, start.cell, goal.cell, deadline)):
        path = found
    elif link := _nearest(scene, search, goal, starts, deadline):
        start, path = link, search.path_from(link.cell)
    else:
        path = None
    return GridLeg(through_centres(scene, start, path[0], goal), path[1]) if path else None


def _nearest(
    scene: Scene, search: GridSearch, root: Link, links: list[Link], deadline: Deadline, *, outward: bool = False
) -> Link | None:
    """The link with the cheapest path to the root or, if `outward`, from it. The search is left holding that path."""
    least, nearest, is_aimed = math.inf, None, False
    for link in links:
        if search.rules_out(scene.graph, *((root.cell, link.cell) if outward else (link.cell, root.cell))):
            continue
        if not is_aimed:
            search.aim(scene.graph, root.cell, link.cell, outward=outward)
            is_aimed = True
        cost = search.settle(link.cell, deadline, limit_cells=least)
        if len(links) > 1:  # a link crosses a blocked cell, which costs the most there is
            cost += link.length * scene.graph.costliest_step / UNIT
        if cost < least:
            least, nearest = cost, link
    return nearest


def _meet(scene: Scene, search: GridSearch, start: int, goal: int, deadline: Deadline) -> tuple[Points, float] | None:
    """Searches from both ends in turns, until neither can find anything cheaper than where they have met."""
    backward, forward = search, search.partner()
    search.forget()
    backward.aim(scene.graph, goal, start)
    forward.aim(scene.graph, start, goal, outward=True)
    budget = _FIRST_SLICE
    while True:
        for side, far_end in (backward, start), (forward, goal):
            if side.advance(far_end, budget) != expansion.PAUSED:
                if side.settle(far_end, deadline) == math.inf:
                    return None
                centres, cost = side.path_from(far_end)
                return centres if side is backward else centres[::-1].copy(), cost
        ends = (forward.cost(goal), goal), (backward.cost(start), start)
        cost, cell = min(forward.meeting(backward), backward.meeting(forward), *ends)
        least = forward.least_priority, backward.least_priority
        if cost <= (sum(least) if scene.config.search.heuristic == "zero" else max(least)):
            (head, head_cost), (tail, tail_cost) = forward.path_from(cell), backward.path_from(cell)
            return np.concatenate((head[:0:-1], tail)), head_cost + tail_cost
        deadline.check()
        budget = min(budget + budget // 4, _LONGEST_SLICE)
