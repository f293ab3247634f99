"""Replanning that holds steady: a kept route gives way only to one that is cheaper by `search.switch_margin`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from planner.base.arrays import CellPose
from planner.base.errors import PlanningError
from planner.planners.protocol import Blocked, Route, RoutePlanner, UntilTimeout
from planner.plans.path import Path
from planner.search.grid.moves import GridGraph
from planner.search.hierarchy.search import hierarchical_path

_LEAST_COST_METRES = 5.0  # the margin is a share of no less, since costs leave out the time that a manoeuvre takes
_MOST_UNCOMPARED = 10  # replans in a row, since slight changes can add up
Found = TypeVar("Found")


class PlanComparison(NamedTuple):
    """What is known of a plan that this planner made."""

    version: object
    layout: object
    """Those of the grid graph on which it was made."""
    places: tuple[complex, ...]
    """Where its stops were asked to be, but for the start."""
    excess: float = 0.0
    """How much more it cost than the best other route, in cells, when they were last compared."""
    uncompared: int = 0
    """The replans since then that met a slightly changed map."""

    def on(self, graph: GridGraph, places: tuple[complex, ...]) -> PlanComparison | None:
        """For the rest of the plan on a later graph. None if it must be compared with other routes again."""
        uncompared = self.uncompared + (self.version is not graph.version)
        if self.layout is not graph.layout or uncompared >= _MOST_UNCOMPARED or self.places[-len(places) :] != places:
            return None
        return PlanComparison(graph.version, graph.layout, places, self.excess, uncompared)


def kept_or_fresh(planner: RoutePlanner, kept: Route, excess: float, find: Callable[[], Route]) -> tuple[Route, float]:
    """The route to take and its excess, given a bound on the kept one's. If time runs out, it is the kept one."""
    kept.cost = _cost_in_grid_steps(planner, kept.path)
    with UntilTimeout():
        return _compared(planner, kept, excess, find)
    return kept, math.inf


def kept_or_unmoved(planner: RoutePlanner, kept: Route, asked: list[CellPose], find: Callable[[], Route]) -> Route:
    """For a kept route with a moved stop that is free again. The robot goes there, unless that now takes a detour."""

    def offset(route: Route) -> float:
        return sum(abs(route.path.pose(at)[0] - pose[0]) for at, pose in zip((*route.path.stops, -1), asked[1:]))

    kept.cost, search = _cost_in_grid_steps(planner, kept.path), planner.scene.config.search
    with UntilTimeout():
        if (fresh := if_found(find)) and (gain := offset(kept) - offset(fresh)) > 0:
            most = (kept.cost + 2 * gain * (1 + search.cost_penalty)) * (1 + search.switch_margin)
            return fresh if _cost_in_grid_steps(planner, fresh.path) <= most else kept
    return kept


def if_found(find: Callable[[], Found | None]) -> Found | None:
    """None if there is no such route. Only the time limit and cancelling are raised."""
    try:
        return find()
    except Blocked:
        return None
    except PlanningError as error:
        if error.reason in ("timeout", "cancelled"):
            raise
        return None


def _compared(planner: RoutePlanner, kept: Route, excess: float, find: Callable[[], Route]) -> tuple[Route, float]:
    """The cheaper tests come first, and can only favour keeping."""
    margin = planner.scene.config.search.switch_margin
    allowed = max(kept.cost, _LEAST_COST_METRES / planner.scene.map.resolution) * margin / (1 + margin)
    if excess > allowed:
        planner.grid_search.take_expansions()
        excess = max(kept.cost - _least_grid_cost(planner, kept.path), 0.0)
        kept.expansions += planner.grid_search.take_expansions()
    if excess <= allowed:
        return kept, excess
    if not (fresh := if_found(find)):
        return kept, 0.0
    excess = max(kept.cost - _cost_in_grid_steps(planner, fresh.path), 0.0)
    return (kept, excess) if excess <= allowed else (fresh, 0.0)


def _cost_in_grid_steps(planner: RoutePlanner, path: Path) -> float:
    """Its cost, raised by as much as the grid's steps would lengthen it, so that it compares with a grid search's."""
    chords = path.points[1:] - path.points[:-1]
    across, up = abs(chords.real), abs(chords.imag)
    diagonal_saving = 2 - math.sqrt(2) if planner.scene.graph.has_diagonals else 0.0
    on_grid = float((across + up - diagonal_saving * np.minimum(across, up)).sum())
    return planner.cost_of(path) * on_grid / float(abs(chords).sum()) if on_grid else 0.0


def _least_grid_cost(planner: RoutePlanner, path: Path) -> float:
    """Through the path's stops, were the robot a disc. A leg that the grid lacks counts as 0."""
    graph, search, total = planner.scene.graph, planner.grid_search, 0.0
    for start, goal in itertools.pairwise(graph.cell_at(path.pose(at)[0]) for at in (0, *path.stops, -1)):
        if not (graph.is_open(start) and graph.is_open(goal)):
            continue
        if found := hierarchical_path(graph, search, start, goal, planner.deadline):
            total += found[1]
        elif not search.rules_out(graph, start, goal):
            search.aim(graph, goal, start)
            cost = search.settle(start, planner.deadline)
            total += cost if cost < math.inf else 0.0
    return total
