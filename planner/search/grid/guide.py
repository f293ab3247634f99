"""The order in which the grid search expands cells: its heuristic, weight and bucket width."""

from __future__ import annotations

import math
import operator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.jit import inlined, interpreted, signed, unsigned
from planner.config.settings import SearchConfig
from planner.search.grid.landmarks import LANDMARKS, Landmarks
from planner.search.grid.moves import UNIT, GridGraph
from planner.search.grid.pooling import BLOCK, DOUBT_STEPS, NOT_POOLED, PooledCosts, pooled_estimate

_BUCKETS_A_STEP = 2
_BUCKETS_A_STEP_WITH_LANDMARKS = 8
_OCTILE_WEIGHT = 1.06
"""More would have the search relabel each dead end over and over, which takes longer than the exact search."""
_POOLED_WEIGHT = 1.4
"""The pooled costs know the dead ends, and this much makes up for what they lack."""
_LEAST_USEFUL_BOUND = 1.45
"""Under a lower one the exact search is quicker. It leaves room for the pooled estimate's error at the target."""
_POOLED_GAIN = 1.03
_POOLED_BUCKETS, _WIDEST_BUCKET_STEPS = 4096, 16
"""Over a whole way. Under a good estimate the frontier lies all along it, and wide buckets stay longer in one place.
Wider still, they reopen cells many times."""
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
    doubt: int
    """The most by which the weighted estimate can fall along a way, beyond the weighted cost of that way."""
    bucket_shift: int
    """A bucket holds the priorities that are equal but for this many low bits."""


class Guide(NamedTuple):
    """An order, aimed at a target cell."""

    row: int
    column: int
    landmarks: NDArray[Any]
    pooled: PooledCosts
    order: Order


@inlined
def _by_sides(order: Order, rows: int, columns: int) -> int:
    across, along = abs(columns), abs(rows)
    return order.per_long_side * max(across, along) + order.per_short_side * min(across, along)


@inlined
def plain_priority(guide: Guide, cost: int, row: int, column: int) -> int:
    """`priority`, for an order that `is_plain`."""
    return cost + _by_sides(guide.order, row - guide.row, column - guide.column)


@inlined
def priority(guide: Guide, columns: int, cost: int, row: int, column: int) -> int:
    order, pooled, up, right = guide.order, guide.pooled, row - guide.row, column - guide.column
    estimate = _by_sides(order, up, right)
    if order.is_plain:
        return cost + estimate
    if order.per_straight_line:
        estimate = int(order.per_straight_line * math.sqrt(up * up + right * right))
    if pooled.columns:
        beyond = _by_sides(order, row - pooled.row, column - pooled.column)
        estimate = max(estimate, pooled_estimate(pooled, row, column, beyond))
    if order.quantum:
        here, there = unsigned(row * columns + column), unsigned(guide.row * columns + guide.column)
        narrow = guide.landmarks.dtype.type
        widest = narrow(0)
        for landmark in range(guide.landmarks.shape[1]):  # a constant length would be unrolled, not vectorised
            a, b = guide.landmarks[here, landmark], guide.landmarks[there, landmark]
            widest = max(widest, narrow(max(a, b) - min(a, b)))
        estimate = max(estimate, (signed(widest) - 1) * order.quantum)
    if order.weight != 1:
        estimate = int(estimate * order.weight)
    return estimate if order.is_greedy else cost + estimate


@inlined
def settled_below(order: Order, cursor: int) -> int:
    """A cell with less priority than this has its final cost, as has every cell on its cheapest ways."""
    return (cursor << order.bucket_shift) - order.doubt


def guide_between(graph: GridGraph, root: int, target: int) -> Guide:
    """The configured order, for a search from `root` towards `target`."""
    landmarks = _landmarks_for(graph, root, target)
    order = _order_on(graph, _settings_of(graph), landmarks.quantum if landmarks else 0)
    row, column = divmod(target, graph.columns)
    return Guide(row, column, landmarks.table if landmarks else _NO_LANDMARKS, NOT_POOLED, order)


def hasty_guide(graph: GridGraph, weight: float) -> Guide:
    """Not yet aimed."""
    return Guide(0, 0, _NO_LANDMARKS, NOT_POOLED, _order_on(graph, _EXACT, quantum=0, weight=weight))


def may_pool(graph: GridGraph, guide: Guide, root: int, least_priority: int) -> bool:
    """Only once the search has found that the octile distance is far too low, and never beside landmarks."""
    order = guide.order
    is_octile = order.per_long_side > order.per_short_side > 0
    if not is_octile or graph.is_pooled or order.closes or order.quantum:
        return False
    return least_priority > order.weight * _octile_from(graph, guide, root) + 2 * _pooled_doubt(graph, order)


def is_worth_pooling(graph: GridGraph, guide: Guide, root: int, pooled_cost: float) -> bool:
    """Whether the cost between the two ends' nodes, in blocks, tells much more than the octile distance does."""
    least = _octile_from(graph, guide, root) * _POOLED_GAIN + 2 * _pooled_doubt(graph, guide.order)
    return pooled_cost * BLOCK * UNIT > least


def _octile_from(graph: GridGraph, guide: Guide, cell: int) -> int:
    row, column = divmod(cell, graph.columns)
    return interpreted(_by_sides)(guide.order, row - guide.row, column - guide.column)


def with_pooled(graph: GridGraph, guide: Guide, pooled: PooledCosts) -> Guide:
    weight = 1.0 if is_exact(graph) else _POOLED_WEIGHT
    order, doubt = guide.order, int(_pooled_doubt(graph, guide.order) * weight)
    width = min(BLOCK * pooled.settled_below // _POOLED_BUCKETS, _WIDEST_BUCKET_STEPS * order.per_long_side)
    shift = max(order.bucket_shift + 1, width.bit_length() - 1)
    order = order._replace(is_plain=False, weight=weight, doubt=doubt, bucket_shift=shift)
    return guide._replace(pooled=pooled, order=order)


def _pooled_doubt(graph: GridGraph, order: Order) -> int:
    return int(DOUBT_STEPS * (2 * graph.half_steps.item(graph.costliest, 0) + order.per_long_side))


def _settings_of(graph: GridGraph) -> SearchConfig:
    return _EXACT if graph.is_relaxed else graph.settings


def flood_guide(graph: GridGraph) -> Guide:
    """Dijkstra's order."""
    order = _order_on(graph, _DIJKSTRA, quantum=0)
    # Buckets of several steps reopen a few cells, but work on one part of a long frontier while it is in cache.
    return Guide(0, 0, _NO_LANDMARKS, NOT_POOLED, order._replace(bucket_shift=order.bucket_shift + 3))


def cost_bound(graph: GridGraph) -> float | None:
    """The most by which a search's cost can exceed the optimum, as a factor; None if there is no such promise."""
    settings = graph.settings
    if graph.is_relaxed:
        return 1.0
    if settings.strategy == "greedy" or (settings.heuristic == "manhattan" and graph.has_diagonals):
        return None
    return 1.0 if settings.heuristic == "zero" else settings.heuristic_weight


def is_exact(graph: GridGraph) -> bool:
    bound = cost_bound(graph)
    return bound is not None and bound < _LEAST_USEFUL_BOUND


def _landmarks_for(graph: GridGraph, root: int, target: int) -> Landmarks | None:
    landmarks = graph.landmarks
    if landmarks is None or landmarks.doubtful or not is_exact(graph):
        return None  # an inexact search would find another path with them, and `prepare` changes no plan
    if graph.settings.heuristic == "zero" and not graph.is_relaxed:
        return None
    # Each look at the table misses the cache, which does not pay where it knows of no detour.
    known = max(map(abs, map(operator.sub, landmarks.table[root].tolist(), landmarks.table[target].tolist())))
    apart = graph.centre_of(root) - graph.centre_of(target)
    short, long = sorted((abs(apart.real), abs(apart.imag)))
    octile = (long + (math.sqrt(2) - 1) * short) * 2 * graph.half_steps.item(graph.cheapest, 0)
    return landmarks if known * landmarks.quantum > octile * _WORTHWHILE_DETOUR else None


def _order_on(graph: GridGraph, settings: SearchConfig, quantum: int, weight: float = 0.0) -> Order:
    """A `weight` replaces that of the settings."""
    half_steps, cheapest = graph.half_steps, graph.cheapest
    straight, diagonal = 2 * half_steps.item(cheapest, 0), 2 * half_steps.item(cheapest, 1)
    return _order(settings, straight, diagonal, 2 * half_steps.item(graph.costliest, 0), quantum, weight)


@lru_cache(maxsize=64)
def _order(settings: SearchConfig, straight: int, diagonal: int, costliest: int, quantum: int, weight: float) -> Order:
    """From the costs of the cheapest straight and diagonal steps, and of the costliest straight one."""
    per_long_side, per_short_side, per_straight_line = {
        "octile": (straight, diagonal - straight, 0),
        "manhattan": (straight, straight, 0),
        "chebyshev": (straight, 0, 0),
        "euclidean": (0, 0, straight - 8),  # stays under a diagonal's cost, however that was rounded
        "zero": (0, 0, 0),
    }[settings.heuristic]
    has_estimate, is_greedy = settings.heuristic != "zero", settings.strategy == "greedy"
    closes = is_greedy or (settings.heuristic, settings.connectivity) == ("manhattan", 8)
    useful = _OCTILE_WEIGHT if settings.heuristic_weight >= _LEAST_USEFUL_BOUND else 1.0
    weight = (weight or (settings.heuristic_weight if closes else useful)) if has_estimate else 1.0
    # Buckets no wider than a step keep Dijkstra from reopening cells; the better the estimate, the shorter steps look.
    width = max(straight, costliest / 8)
    width /= _BUCKETS_A_STEP_WITH_LANDMARKS if quantum else _BUCKETS_A_STEP if has_estimate else 1
    width = max(width, 3 * quantum)  # finer buckets would sort by the landmarks' rounding, and reopen cells
    return Order(
        per_long_side,
        per_short_side,
        per_straight_line,
        is_plain=weight == 1 and not (is_greedy or quantum or per_straight_line),
        weight=weight,
        is_greedy=is_greedy,
        closes=closes,
        quantum=quantum,
        doubt=2 * quantum,  # of the landmarks' rounding
        bucket_shift=int(width).bit_length() - 1,
    )
