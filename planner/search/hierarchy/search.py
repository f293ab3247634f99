"""A way through the hierarchy. Its every step comes from the grid search, so it keeps the same rules."""

from __future__ import annotations

import itertools
import math
import weakref

import numpy as np

from planner.base.arrays import Points
from planner.base.deadline import Deadline
from planner.search.grid.clusters import Clusters
from planner.search.grid.frontier import keep_base_low, with_more_room
from planner.search.grid.moves import GridGraph
from planner.search.grid.search import GridSearch
from planner.search.hierarchy import coarse
from planner.search.hierarchy.building import STACK_CELLS, Stack, build

_PIECE_STEPS = 128
"""The least cost between two entrances that the way must pass. Less would be quicker, and add more detours."""
_PIECE_WEIGHT = 1.1
_BUCKET_STEPS = 8


class _Memory:
    """What a grid search also needs for the hierarchy."""

    def __init__(self, clusters: Clusters) -> None:
        self.tree, self.in_stack = coarse.new_tree(clusters), GridSearch(STACK_CELLS)


_memories: weakref.WeakKeyDictionary[GridSearch, _Memory] = weakref.WeakKeyDictionary()


def hierarchical_way(
    graph: GridGraph, search: GridSearch, start: int, goal: int, deadline: Deadline
) -> tuple[Points, float] | None:
    """The centres from one open cell to another, and their cost in cells.

    None leaves it to the exact search: the graph has no clusters, the way is short, or the entrances show none.
    """
    if not graph.clusters or search.rules_out(graph, start, goal):
        return None
    if not (entrances := _entrances_between(graph, graph.clusters, search, start, goal, deadline)):
        return None
    pieces, total = [], 0.0
    for first, last in itertools.pairwise([start, *entrances, goal]):
        deadline.check()
        search.aim(graph, last, first, weight=_PIECE_WEIGHT)
        search.settle(first, deadline)
        centres, cost = search.way_from(first)
        pieces.append(centres[bool(pieces) :])
        total += cost
    return np.concatenate(pieces), total


def _entrances_between(
    graph: GridGraph, clusters: Clusters, search: GridSearch, start: int, goal: int, deadline: Deadline
) -> list[int]:
    first, last = clusters.holding(start, graph.columns), clusters.holding(goal, graph.columns)
    if first == last:
        return []
    memory = _memories.get(search)
    if memory is None or len(memory.tree.parents) != clusters.is_built.size * coarse.NODES_A_CLUSTER:
        memory = _memories[search] = _Memory(clusters)
    links = []
    for cluster, cell, outward in (first, start, True), (last, goal, False):
        _build_round(graph, clusters, cluster, memory, deadline)
        stack, root = Stack(graph, clusters, [cluster], outward=outward), np.array([[cell]], np.int32)
        links.append(stack.costs(memory.in_stack, root, clusters.entrances[cluster][None], deadline)[0, 0])
    step = 2 * graph.half_steps.item(graph.cheapest, 0)
    widest = max(_BUCKET_STEPS * step, 2 * graph.half_steps.item(graph.costliest, 0))
    trip = coarse.Trip(graph.columns, start, first, links[0], step, int(math.log2(widest)))
    keep_base_low(memory.tree.frontier)
    coarse.begin(clusters, trip, memory.tree, last, links[1])
    while (outcome := coarse.advance(clusters, trip, memory.tree)) not in (coarse.FOUND, coarse.NO_WAY):
        deadline.check()
        if outcome == coarse.QUEUE_FULL:
            memory.tree = memory.tree._replace(frontier=with_more_room(memory.tree.frontier))
        elif outcome != coarse.PAUSED:
            _build_round(graph, clusters, outcome, memory, deadline)
    search.count_expansions(memory.tree.frontier)
    if outcome == coarse.NO_WAY:
        return []
    cells = np.empty(coarse.best_cost(memory.tree) // (_PIECE_STEPS * step) + 1, np.int64)
    found: list[int] = cells[: coarse.read_way(clusters, memory.tree, _PIECE_STEPS * step, cells)].tolist()
    return found


def _build_round(graph: GridGraph, clusters: Clusters, cluster: int, memory: _Memory, deadline: Deadline) -> None:
    """A cluster that is not built, and its neighbours that are not: the search is likely to want them next."""
    if not clusters.is_built.item(cluster):
        row, column = divmod(cluster, across := clusters.is_built.shape[1])
        bottom, left = max(row - 1, 0), max(column - 1, 0)
        rows, columns = np.nonzero(~clusters.is_built[bottom : row + 2, left : column + 2])
        if chosen := ((rows + bottom) * across + columns + left).tolist():
            build(graph, clusters, chosen, memory.in_stack, deadline)
