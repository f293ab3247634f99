"""The order in which the grid search expands cells: its heuristic, weight and bucket width."""

from __future__ import annotations

import math
import operator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.jit import inlined, signed, unsigned
from planner.config.settings import SearchConfig
from planner.search.grid.downsampling import BLOCK, ERROR_STEPS, NOT_DOWNSAMPLED, DownsampledCosts, downsampled_estimate
from planner.search.grid.landmarks import LANDMARKS, Landmarks
from planner.search.grid.moves import UNIT, GridGraph
from planner.search.grid.steps import octile_distance
from planner.search.grid.tiles import address_at

_BUCKETS_A_STEP = 2
_BUCKETS_A_STEP_WITH_LANDMARKS = 8
_OCTILE_WEIGHT = 1.06
"""More would have the search relabel each dead end over and over, which takes longer than the exact search."""
_DOWNSAMPLED_WEIGHT = 1.4
"""The weight on the downsampled estimate, which sees walls but underestimates cost."""
_LEAST_USEFUL_BOUND = 1.45
"""Under a lower bound the exact search is quicker. It covers that weight and the estimate's error at the target."""
_DOWNSAMPLED_GAIN = 1.03
_BUCKETS_A_PATH, _WIDEST_DOWNSAMPLED_STEPS, _WIDEST_LANDMARK_STEPS = 4096, 16, 4
"""With the downsampled estimate, or landmarks on a long detour, the frontier lies all along the path. Wide buckets then
keep the search longer in one part of memory. Wider still, they reopen cells many times."""
_STEPS_A_DISCOUNT = 200
"""The landmarks' estimate is lowered by one quantum in so many steps. Where it is nearly exact, its rounding would
otherwise decide the order, and cells would be reopened many times."""
_WORTHWHILE_DETOUR = 1.002
_NO_LANDMARKS = np.zeros((1, LANDMARKS), np.uint16)
_EXACT, _DIJKSTRA = SearchConfig(), SearchConfig(heuristic="zero")


class Order(NamedTuple):
    """Cells are expanded by `cost + weight * estimate`, or by the estimate alone when greedy."""

    straight: int
    diagonal: int
    """What the octile distance takes each step to cost. With other values it is Manhattan's, Chebyshev's or 0."""
    euclidean: int
    """The cost of a cell of Euclidean distance, if that is the estimate, and otherwise 0."""
    is_plain: bool
    """Whether the octile distance is the whole estimate, so that the default search tests for no option."""
    weight: float
    is_greedy: bool
    closes: bool
    """Expand each cell once. An estimate that overshoots would otherwise relabel whole dead ends over and over."""
    quantum: int
    """What a unit of the landmarks' costs is taken for; 0 without landmarks."""
    max_inconsistency: int
    """The most by which the weighted estimate can fall along a path, beyond the weighted cost of that path."""
    bucket_shift: int
    """A bucket holds the priorities that are equal but for this many low bits."""


class Heuristic(NamedTuple):
    """An order, with the target cell that its estimates are to."""

    row: int
    column: int
    landmarks: NDArray[Any]
    downsampled: DownsampledCosts
    order: Order


@inlined
def octile_to_target(heuristic: Heuristic, row: int, column: int) -> int:
    """The whole estimate of an order that `is_plain`."""
    order = heuristic.order
    return octile_distance(order.straight, order.diagonal, row - heuristic.row, column - heuristic.column)


@inlined
def priority(heuristic: Heuristic, columns: int, cost: int, row: int, column: int) -> int:
    order, downsampled, estimate = heuristic.order, heuristic.downsampled, octile_to_target(heuristic, row, column)
    if order.euclidean:
        up, right = row - heuristic.row, column - heuristic.column
        estimate = int(order.euclidean * math.sqrt(up * up + right * right))
    if downsampled.columns:
        beyond = octile_distance(order.straight, order.diagonal, row - downsampled.row, column - downsampled.column)
        estimate = max(estimate, downsampled_estimate(downsampled, row, column, beyond))
    if order.quantum:
        here = unsigned(address_at(columns, row, column))
        there = unsigned(address_at(columns, heuristic.row, heuristic.column))
        narrow = heuristic.landmarks.dtype.type
        widest = narrow(0)
        for landmark in range(heuristic.landmarks.shape[1]):  # a constant length would be unrolled, not vectorised
            a, b = heuristic.landmarks[here, landmark], heuristic.landmarks[there, landmark]
            widest = max(widest, narrow(max(a, b) - min(a, b)))
        estimate = max(estimate, (signed(widest) - 1) * order.quantum)
    if order.weight != 1:
        estimate = int(estimate * order.weight)
    return estimate if order.is_greedy else cost + estimate


@inlined
def settled_below(order: Order, cursor: int) -> int:
    """A cell with less priority than this has its final cost, as has every cell on its cheapest paths."""
    return (cursor << order.bucket_shift) - order.max_inconsistency


def heuristic_between(graph: GridGraph, root: int, target: int) -> Heuristic:
    """The configured order, for a search from `root` towards `target`."""
    settings, ends = _settings_of(graph), (divmod(root, graph.columns), divmod(target, graph.columns))
    # Each look at the table misses the cache, which does not pay where its bound shows no detour.
    if (landmarks := _usable_landmarks(graph)) and (detour := _known_detour(graph, landmarks, *ends)):
        order = _order_on(graph, settings, landmarks.quantum)
        shift = max(order.bucket_shift, _wide_bucket_shift(detour, _WIDEST_LANDMARK_STEPS * order.straight))
        return Heuristic(*ends[1], landmarks.table, NOT_DOWNSAMPLED, order._replace(bucket_shift=shift))
    return Heuristic(*ends[1], _NO_LANDMARKS, NOT_DOWNSAMPLED, _order_on(graph, settings, quantum=0))


def weighted_heuristic(graph: GridGraph, weight: float) -> Heuristic:
    """The octile distance times `weight`, with no target yet."""
    return Heuristic(0, 0, _NO_LANDMARKS, NOT_DOWNSAMPLED, _order_on(graph, _EXACT, quantum=0, weight=weight))


def may_downsample(graph: GridGraph, heuristic: Heuristic, root: int, least_priority: int) -> bool:
    """Only once the search has found that the octile distance is far too low, and never beside landmarks."""
    order = heuristic.order
    is_octile = order.straight < order.diagonal < 2 * order.straight
    if not is_octile or graph.is_downsampled or order.closes or order.quantum:
        return False
    return least_priority > order.weight * _octile_from(graph, heuristic, root) + 2 * _interpolation_error(graph, order)


def is_worth_downsampling(graph: GridGraph, heuristic: Heuristic, root: int, downsampled_cost: float) -> bool:
    """Whether the cost between the two ends' nodes, in blocks, is well above the octile distance."""
    least = _octile_from(graph, heuristic, root) * _DOWNSAMPLED_GAIN + 2 * _interpolation_error(graph, heuristic.order)
    return downsampled_cost * BLOCK * UNIT > least


def _octile_from(graph: GridGraph, heuristic: Heuristic, cell: int) -> int:
    return octile_to_target(heuristic, *divmod(cell, graph.columns))


def with_downsampled(graph: GridGraph, heuristic: Heuristic, downsampled: DownsampledCosts) -> Heuristic:
    weight = 1.0 if is_exact(graph) else _DOWNSAMPLED_WEIGHT
    order, error = heuristic.order, int(_interpolation_error(graph, heuristic.order) * weight)
    wide = _wide_bucket_shift(BLOCK * downsampled.settled_below, _WIDEST_DOWNSAMPLED_STEPS * order.straight)
    shift = max(order.bucket_shift + 1, wide)
    order = order._replace(is_plain=False, weight=weight, max_inconsistency=error, bucket_shift=shift)
    return heuristic._replace(downsampled=downsampled, order=order)


def _wide_bucket_shift(cost: int, widest: int) -> int:
    return min(cost // _BUCKETS_A_PATH, widest).bit_length() - 1


def _interpolation_error(graph: GridGraph, order: Order) -> int:
    return int(ERROR_STEPS * (graph.costliest_step + order.straight))


def _settings_of(graph: GridGraph) -> SearchConfig:
    return _EXACT if graph.is_relaxed else graph.settings


def flood_heuristic(graph: GridGraph) -> Heuristic:
    """Dijkstra's order."""
    order = _order_on(graph, _DIJKSTRA, quantum=0)
    # Buckets of several steps reopen a few cells, but work on one part of a long frontier while it is in cache.
    return Heuristic(0, 0, _NO_LANDMARKS, NOT_DOWNSAMPLED, order._replace(bucket_shift=order.bucket_shift + 3))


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


def _usable_landmarks(graph: GridGraph) -> Landmarks | None:
    landmarks = graph.landmarks
    if landmarks is None or landmarks.cheaper_areas or not is_exact(graph):
        return None  # an inexact search would find another path with them, and `prepare` changes no plan
    return None if graph.settings.heuristic == "zero" and not graph.is_relaxed else landmarks


def _known_detour(graph: GridGraph, landmarks: Landmarks, first: tuple[int, int], second: tuple[int, int]) -> int:
    """By how much the landmarks' bound between two cells exceeds the octile distance; 0 if hardly at all."""
    here, there = (landmarks.table[address_at(graph.columns, *end)].tolist() for end in (first, second))
    known: int = max(map(abs, map(operator.sub, here, there))) * landmarks.quantum
    octile = octile_distance(*graph.cheapest_steps, first[0] - second[0], first[1] - second[1])
    return known - octile if known > octile * _WORTHWHILE_DETOUR else 0


def _order_on(graph: GridGraph, settings: SearchConfig, quantum: int, weight: float = 0.0) -> Order:
    """A `weight` replaces that of the settings."""
    return _order(settings, *graph.cheapest_steps, graph.costliest_step, quantum, weight)


@lru_cache(maxsize=64)
def _order(settings: SearchConfig, straight: int, diagonal: int, costliest: int, quantum: int, weight: float) -> Order:
    """From the costs of the cheapest straight and diagonal steps, and of the costliest straight one."""
    per_straight, per_diagonal, euclidean = {
        "octile": (straight, diagonal, 0),
        "manhattan": (straight, 2 * straight, 0),
        "chebyshev": (straight, straight, 0),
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
        per_straight,
        per_diagonal,
        euclidean,
        is_plain=weight == 1 and not (is_greedy or quantum or euclidean),
        weight=weight,
        is_greedy=is_greedy,
        closes=closes,
        quantum=int(quantum * (1 - quantum / straight / _STEPS_A_DISCOUNT)),
        max_inconsistency=2 * quantum,  # of the landmarks' rounding
        bucket_shift=int(width).bit_length() - 1,
    )
