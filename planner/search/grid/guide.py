"""The order in which the grid search expands cells: its heuristic, weight and bucket width."""

from __future__ import annotations

import math
import operator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Shorts
from planner.base.jit import inlined, unsigned
from planner.config.settings import SearchConfig
from planner.search.grid.landmarks import LANDMARKS, Landmarks
from planner.search.grid.moves import GridGraph

_BUCKETS_A_STEP = 2
_BUCKETS_A_STEP_WITH_LANDMARKS = 8
_LEAST_CLOSING_WEIGHT = 1.05
_WORTHWHILE_DETOUR = 1.002
_NO_LANDMARKS = np.zeros((1, LANDMARKS), np.uint16)
_EXACT, _DIJKSTRA = SearchConfig(), SearchConfig(heuristic="zero")


class Order(NamedTuple):
    """Cells are expanded by `cost + weight * estimate`, or by the estimate alone when greedy."""

    per_long_side: int
    per_short_side: int
    per_straight_line: int
    """The estimate is these times the sides, or the diagonal, of the rectangle between a cell and the target."""
    is_plain: bool
    """Whether the two sides are the whole estimate, so that the default search tests for no option."""
    weight: float
    is_greedy: bool
    closes: bool
    """Expand each cell once. An estimate that overshoots would otherwise relabel whole dead ends over and over."""
    quantum: int
    """The unit of the landmarks' costs; 0 without landmarks."""
    bucket_shift: int
    """A bucket holds the priorities that are equal but for this many low bits."""


class Guide(NamedTuple):
    """An order, aimed at a target cell."""

    row: int
    column: int
    landmarks: Shorts
    order: Order


@inlined
def priority(guide: Guide, columns: int, cost: int, row: int, column: int) -> int:
    order, across, along = guide.order, abs(column - guide.column), abs(row - guide.row)
    estimate = order.per_long_side * max(across, along) + order.per_short_side * min(across, along)
    if order.is_plain:
        return cost + estimate
    if order.per_straight_line:
        estimate = int(order.per_straight_line * math.sqrt(across * across + along * along))
    if order.quantum:
        here, there = unsigned(row * columns + column), unsigned(guide.row * columns + guide.column)
        widest = np.uint16(0)
        for landmark in range(guide.landmarks.shape[1]):  # a constant length would be unrolled, not vectorised
            a, b = guide.landmarks[here, landmark], guide.landmarks[there, landmark]
            widest = max(widest, np.uint16(max(a, b) - min(a, b)))
        estimate = max(estimate, (int(widest) - 1) * order.quantum)
    if order.weight != 1:
        estimate = int(estimate * order.weight)
    return estimate if order.is_greedy else cost + estimate


@inlined
def settled_below(order: Order, cursor: int) -> int:
    """A cell with less priority than this has its final cost, as has every cell on its cheapest ways."""
    # Rounded landmarks let the estimate fall by up to a quantum more than the steps cost.
    return (cursor << order.bucket_shift) - 2 * order.quantum


def guide_between(graph: GridGraph, root: int, target: int) -> Guide:
    """The configured order, for a search from `root` towards `target`."""
    landmarks = _landmarks_for(graph, root, target)
    order = _order_on(graph, _EXACT if graph.is_relaxed else graph.settings, landmarks.quantum if landmarks else 0)
    row, column = divmod(target, graph.columns)
    return Guide(row, column, landmarks.table if landmarks else _NO_LANDMARKS, order)


def flood_guide(graph: GridGraph) -> Guide:
    """Dijkstra's order."""
    order = _order_on(graph, _DIJKSTRA, quantum=0)
    # Buckets of several steps reopen a few cells, but work on one part of a long frontier while it is in cache.
    return Guide(0, 0, _NO_LANDMARKS, order._replace(bucket_shift=order.bucket_shift + 3))


def cost_bound(graph: GridGraph) -> float | None:
    """The most by which a search's cost can exceed the optimum, as a factor; None if there is no such promise."""
    settings = graph.settings
    if graph.is_relaxed:
        return 1.0
    if settings.strategy == "greedy" or (settings.heuristic == "manhattan" and graph.has_diagonals):
        return None
    return 1.0 if settings.heuristic == "zero" else settings.heuristic_weight


def _landmarks_for(graph: GridGraph, root: int, target: int) -> Landmarks | None:
    landmarks = graph.landmarks
    if landmarks is None or landmarks.doubtful or cost_bound(graph) != 1:
        return None  # an inexact search would find another path with them, and `prepare` changes no plan
    if graph.settings.heuristic == "zero" and not graph.is_relaxed:
        return None
    # Each look at the table misses the cache, which does not pay where it knows of no detour.
    known = max(map(abs, map(operator.sub, landmarks.table[root].tolist(), landmarks.table[target].tolist())))
    apart = graph.centre_of(root) - graph.centre_of(target)
    short, long = sorted((abs(apart.real), abs(apart.imag)))
    octile = (long + (math.sqrt(2) - 1) * short) * 2 * graph.half_steps.item(graph.cheapest, 0)
    return landmarks if known * landmarks.quantum > octile * _WORTHWHILE_DETOUR else None


def _order_on(graph: GridGraph, settings: SearchConfig, quantum: int) -> Order:
    half_steps, cheapest = graph.half_steps, graph.cheapest
    straight, diagonal = 2 * half_steps.item(cheapest, 0), 2 * half_steps.item(cheapest, 1)
    return _order(settings, straight, diagonal, 2 * half_steps.item(graph.costliest, 0), quantum)


@lru_cache(maxsize=64)
def _order(settings: SearchConfig, straight: int, diagonal: int, costliest: int, quantum: int) -> Order:
    """From the costs of the cheapest straight and diagonal steps, and of the costliest straight one."""
    per_long_side, per_short_side, per_straight_line = {
        "octile": (straight, diagonal - straight, 0),
        "manhattan": (straight, straight, 0),
        "chebyshev": (straight, 0, 0),
        "euclidean": (0, 0, straight - 8),  # stays under a diagonal's cost, however that was rounded
        "zero": (0, 0, 0),
    }[settings.heuristic]
    has_estimate, is_greedy = settings.heuristic != "zero", settings.strategy == "greedy"
    weight = settings.heuristic_weight if has_estimate else 1.0
    overshoots = (settings.heuristic, settings.connectivity) == ("manhattan", 8)
    # Buckets no wider than a step keep Dijkstra from reopening cells; the better the estimate, the shorter steps look.
    width = max(straight, costliest / 8)
    width /= _BUCKETS_A_STEP_WITH_LANDMARKS if quantum else _BUCKETS_A_STEP if has_estimate else 1
    width = max(width, 3 * quantum)  # finer buckets would sort by the landmarks' rounding, and reopen cells
    if weight >= _LEAST_CLOSING_WEIGHT:
        # The bound survives never reopening as long as a step's share of it outweighs the disorder in a bucket.
        width = min(width * weight, (weight - 1) * straight)
    return Order(
        per_long_side,
        per_short_side,
        per_straight_line,
        is_plain=weight == 1 and not (is_greedy or quantum or per_straight_line),
        weight=weight,
        is_greedy=is_greedy,
        closes=is_greedy or overshoots or weight >= _LEAST_CLOSING_WEIGHT,
        quantum=quantum,
        bucket_shift=int(width).bit_length() - 1,
    )
