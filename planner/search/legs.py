"""The cheapest grid path between two exact points."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Points
from planner.collision import line_is_clear
from planner.deadline import Deadline
from planner.search import expansion
from planner.search.ends import Link, link_along, links_from, path_length, squeeze
from planner.search.grid import GridSearch
from planner.search.moves import UNIT, GridGraph

_FIRST_SLICE, _LONGEST_SLICE = 64, 50_000


class Leg(NamedTuple):
    points: Points
    cost: float
    """In cells, from centre to centre."""


def find_leg(
    graph: GridGraph, search: GridSearch, start: complex, goal: complex, deadline: Deadline, *, squeezing: bool = True
) -> Leg | None:
    """The body must fit at both ends."""
    if start == goal:
        return Leg(np.array([start]), 0.0)
    if abs(goal - start) < 3 and line_is_clear(graph.world, start, goal):
        cells = graph.cell_at(start), graph.cell_at(goal)
        if not all(map(graph.is_open, cells)):
            return Leg(np.array([start, goal]), abs(goal - start))
        if cells[0] == cells[1]:
            return Leg(np.array([start, goal]), 0.0)
    starts, goals = links_from(graph, start), links_from(graph, goal)
    if leg := _cheapest(graph, search, starts, goals, deadline):
        return leg
    if not squeezing:
        return None

    # An end may lie along a gap that is open to the body and shut to the grid. Each failure rules a region out.
    for at_goal in (True, False, True):
        point, other_end, others = (goal, start, starts) if at_goal else (start, goal, goals)
        if graph.is_open(graph.cell_at(point)):
            continue

        def is_wanted(cell: int, others: list[Link] = others) -> bool:
            return not others or not all(graph.separate(cell, link.cell) for link in others)

        while way := squeeze(graph, point, other_end, is_wanted, deadline):
            if way[-1] == other_end:
                return Leg(np.array(way[::-1] if at_goal else way), path_length(way))
            link = link_along(graph, way)
            (goals if at_goal else starts).append(link)
            if leg := _cheapest(graph, search, starts, goals, deadline):
                return leg
            if not others or is_wanted(link.cell):
                break
    return None


def joined(graph: GridGraph, start: Link, centres: Points, goal: Link) -> Points:
    """The whole way, without the detour to an end's own centre where the body can go straight past it."""
    first, end = 0, len(centres)
    if end > 3:
        first += start.length < 1e-9 or line_is_clear(graph.world, start.points[-2], centres.item(1))
        end -= goal.length < 1e-9 or line_is_clear(graph.world, centres.item(-2), goal.points[-2])
    return np.concatenate((start.points[:-1], centres[first:end], goal.points[-2::-1]))


def _cheapest(
    graph: GridGraph, search: GridSearch, starts: list[Link], goals: list[Link], deadline: Deadline
) -> Leg | None:
    if len(goals) > 1:
        # Which side of a blocked centre to come from shows only in a search from the other end.
        nearest = (_nearest(graph, search, start, goals, deadline) for start in starts)
        goals = next(([link] for link in nearest if link), [])
    if not starts or not goals:
        return None
    start, goal = starts[0], goals[0]
    if graph.config.search.strategy == "bidirectional" and len(starts) == 1:
        way = None if graph.separate(start.cell, goal.cell) else _meet(graph, search, start.cell, goal.cell, deadline)
    elif link := _nearest(graph, search, goal, starts, deadline):
        start, way = link, search.way_from(link.cell)
    else:
        way = None
    return Leg(joined(graph, start, way[0], goal), way[1]) if way else None


def _nearest(graph: GridGraph, search: GridSearch, root: Link, links: list[Link], deadline: Deadline) -> Link | None:
    """The link that is cheapest to reach from the root, which the search is left holding the way to."""
    least, nearest, is_aimed = math.inf, None, False
    for link in links:
        if graph.separate(root.cell, link.cell):
            continue
        if not is_aimed:
            search.aim(graph, root.cell, link.cell)
            is_aimed = True
        cost = search.settle(link.cell, deadline, limit_cells=least)
        if len(links) > 1:
            cost += link.length * 2 * graph.half_steps.item(-1, 0) / UNIT  # a blocked cell costs the most there is
        if cost < least:
            least, nearest = cost, link
    return nearest


def _meet(
    graph: GridGraph, search: GridSearch, start: int, goal: int, deadline: Deadline
) -> tuple[Points, float] | None:
    """Searches from both ends in turns, until neither can find anything cheaper than where they have met."""
    backward, forward = search, search.partner()
    search.forget()
    backward.aim(graph, goal, start)
    forward.aim(graph, start, goal)
    budget = _FIRST_SLICE
    while True:
        for side, far_end in (backward, start), (forward, goal):
            if side.advance(far_end, budget) != expansion.PAUSED:
                if side.settle(far_end, deadline) == math.inf:
                    return None
                centres, cost = side.way_from(far_end)
                return centres if side is backward else centres[::-1], cost
        ends = (forward.cost(goal), goal), (backward.cost(start), start)
        cost, cell = min(forward.meeting(backward), backward.meeting(forward), *ends)
        least = forward.least_priority, backward.least_priority
        if cost <= (sum(least) if graph.config.search.heuristic == "zero" else max(least)):
            (head, head_cost), (tail, tail_cost) = forward.way_from(cell), backward.way_from(cell)
            return np.concatenate((head[:0:-1], tail)), head_cost + tail_cost
        deadline.check()
        budget = min(budget + budget // 4, _LONGEST_SLICE)
