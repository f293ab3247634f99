"""Measures costs within clusters.

The clusters are cut out and stacked, with no step across their rims, so that one flood of the ordinary grid search
serves all of them at once.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats, Indices, Ints
from planner.base.cores import on_all_cores
from planner.base.deadline import Deadline
from planner.search.grid.clusters import SIDE, SLOTS, Clusters
from planner.search.grid.moves import GridArrays, GridGraph
from planner.search.grid.search import GridSearch
from planner.search.grid.steps import ALONE, COLUMN_STEPS, GENTLE, ROW_STEPS, UNIFORM, UNPRUNED
from planner.search.grid.tiles import offsets_for, tiled, untiled
from planner.search.hierarchy.entrances import choose_entrances

STACKED = 9
"""The most in one stack, which then stays in cache."""
_SPAN = SIDE + 1
_STACKS_A_TASK = 16


def _rim_steps() -> tuple[Indices, NDArray[np.uint16]]:
    """The cells of a cluster's rim, and for each a bit for every step that stays in the cluster."""
    rows, columns = np.divmod(np.arange(_SPAN * _SPAN), _SPAN)
    rows, columns = rows[:, None] + ROW_STEPS, columns[:, None] + COLUMN_STEPS
    inward = ((np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < _SPAN)) @ (1 << np.arange(8))
    return np.flatnonzero(inward != 255), inward[inward != 255].astype(np.uint16)


_RIM, _INWARD = _rim_steps()


class StackedClusters:
    """Some clusters, cut out of a graph. With `outward`, costs are those of driving from a root and not to it."""

    def __init__(self, graph: GridGraph, clusters: Clusters, chosen: list[int], *, outward: bool = False) -> None:
        steps, self._map_columns = graph.outward if outward else graph.arrays, graph.columns
        costs, moves = (np.zeros((len(chosen), _SPAN, _SPAN), each.dtype) for each in (steps.costs, steps.moves))
        self._corners = SIDE * np.array(np.divmod(chosen, clusters.is_built.shape[1]))[:, :, None]
        for stacked, whole in (costs, steps.costs), (moves, steps.moves):
            for tile, bottom, left in zip(stacked, *self._corners[:, :, 0].tolist()):
                part = untiled(whole, graph.columns, (bottom, bottom + _SPAN, left, left + _SPAN))
                tile[: part.shape[0], : part.shape[1]] = part
        _close_rims(moves.reshape(len(chosen), -1))
        costs, moves = (tiled(each.reshape(-1, _SPAN)) for each in (costs, moves))
        self._graph = graph.of_arrays(GridArrays(costs, moves, steps.half_steps, offsets_for(_SPAN), _SPAN))

    def costs(self, search: GridSearch, roots: Ints, entrances: Ints, deadline: Deadline) -> Floats:
        """`[cluster, root, slot]`, from each cluster's row of `roots` and of `entrances`, in which -1 is none."""
        found = np.full((*roots.shape, SLOTS), np.inf)
        ends, starts = self._stacked(entrances).ravel(), self._stacked(roots)
        ranks = np.where(roots >= 0, (roots >= 0).cumsum(axis=1), 0)
        for rank in range(1, ranks.max() + 1):
            tiles, places = np.nonzero(ranks == rank)
            search.flood(self._graph, starts[tiles, places].tolist(), deadline)
            found[tiles, places] = search.costs_at(ends).reshape(-1, SLOTS)[tiles]
        return np.where(entrances[:, None] >= 0, found, np.inf)

    def _stacked(self, cells: Ints) -> NDArray[np.int64]:
        rows, columns = np.divmod(cells, self._map_columns) - self._corners
        return np.where(cells >= 0, (np.arange(len(cells))[:, None] * _SPAN + rows) * _SPAN + columns, 0)


def _close_rims(moves: NDArray[Any]) -> None:
    old = moves[:, _RIM].astype(np.uint16)
    pattern, barred = old & 255, old & 0xFF00
    allowed = np.where((pattern == UNIFORM) | (pattern == GENTLE), 255, np.where(pattern == ALONE, 0, pattern))
    moves[:, _RIM] = np.where(pattern == UNPRUNED, old | (255 - _INWARD) << 8, barred | allowed & _INWARD)


def build(graph: GridGraph, clusters: Clusters, chosen: list[int], search: GridSearch, deadline: Deadline) -> None:
    """Up to STACKED of them. Threads may build one cluster at once, since they write the same."""
    entrances = np.empty((len(chosen), SLOTS), np.int32)
    choose_entrances(graph.arrays, len(graph.moves), clusters.is_built.shape[1], np.array(chosen, np.intp), entrances)
    costs = StackedClusters(graph, clusters, chosen).costs(search, entrances, entrances, deadline)
    clusters.entrances[chosen], clusters.costs[chosen] = entrances, costs
    clusters.is_built.flat[chosen] = True


def build_all(graph: GridGraph, clusters: Clusters, deadline: Deadline) -> None:
    """Those that are not yet built, on all cores."""
    wanted, size = np.flatnonzero(~clusters.is_built).tolist(), STACKED * _STACKS_A_TASK

    def build_some(first: int) -> None:
        search, some = GridSearch(), wanted[first : first + size]
        for at in range(0, len(some), STACKED):
            deadline.check()
            build(graph, clusters, some[at : at + STACKED], search, deadline)

    on_all_cores(build_some, range(0, len(wanted), size))
