"""A path through the hierarchy. Its every step comes from the grid search, so it keeps the same rules."""

from __future__ import annotations

import math
import weakref

import numpy as np

from planner.base.arrays import Longs, Points
from planner.base.deadline import Deadline
from planner.search.grid.clusters import Clusters
from planner.search.grid.frontier import keep_base_low, with_more_room
from planner.search.grid.moves import GridGraph
from planner.search.grid.search import GridSearch
from planner.search.hierarchy import abstract
from planner.search.hierarchy.building import StackedClusters, build

_SHORT_STEPS = 256  # on a path that costs less, one detour to an entrance could add several percent
_PIECE_STEPS = 30
"""The least cost between two entrances that the path must pass."""
_PIECE_WEIGHT = 1.1
_BUCKET_STEPS = 2


class _Memory:
    """What a grid search also needs for the hierarchy."""

    def __init__(self, clusters: Clusters) -> None:
        self.tree, self.in_stack = abstract.new_tree(clusters), GridSearch()


_memories: weakref.WeakKeyDictionary[GridSearch, _Memory] = weakref.WeakKeyDictionary()


def hierarchical_path(
    graph: GridGraph, search: GridSearch, start: int, goal: int, deadline: Deadline
) -> tuple[Points, float] | None:
    """The centres from one open cell to another, and their cost in cells.

    None leaves it to the exact search: the graph has no clusters, the path is short, or the entrances show none.
    """
    if not graph.clusters or search.rules_out(graph, start, goal):
        return None
    if not (found := _cells_to_pass(graph, graph.clusters, search, start, goal, deadline)):
        return None
    cells, cost_steps = found
    return search.path_through(graph, cells, int(_PIECE_WEIGHT * cost_steps) + 2 * len(cells), _PIECE_WEIGHT, deadline)


def _cells_to_pass(
    graph: GridGraph, clusters: Clusters, search: GridSearch, start: int, goal: int, deadline: Deadline
) -> tuple[Longs, float] | None:
    """The ends with some entrances between them, and that path's cost in the cheapest steps."""
    first, last = clusters.holding(start, graph.columns), clusters.holding(goal, graph.columns)
    if first == last:
        return None
    memory = _memories.get(search)
    if memory is None or len(memory.tree.parents) != clusters.is_built.size * abstract.NODES_A_CLUSTER:
        memory = _memories[search] = _Memory(clusters)
    links = []
    for cluster, cell, outward in (first, start, True), (last, goal, False):
        _build_round(graph, clusters, cluster, memory, deadline)
        stack, root = StackedClusters(graph, clusters, [cluster], outward=outward), np.array([[cell]], np.int32)
        links.append(stack.costs(memory.in_stack, root, clusters.entrances[cluster][None], deadline)[0, 0])
    step, diagonal = graph.cheapest_steps
    widest = max(_BUCKET_STEPS * step, graph.costliest_step)
    query = abstract.Query(graph.columns, start, first, links[0], step, diagonal, int(math.log2(widest)))
    keep_base_low(memory.tree.frontier)
    abstract.begin(clusters, query, memory.tree, last, links[1])
    while (outcome := abstract.advance(clusters, query, memory.tree)) not in (abstract.FOUND, abstract.NO_PATH):
        deadline.check()
        if outcome == abstract.QUEUE_FULL:
            memory.tree = memory.tree._replace(frontier=with_more_room(memory.tree.frontier))
        elif outcome != abstract.PAUSED:
            _build_round(graph, clusters, outcome, memory, deadline)
    search.count_expansions(memory.tree.frontier)
    if outcome == abstract.NO_PATH:
        return None
    cost_steps = abstract.best_cost(memory.tree) / step
    if cost_steps < _SHORT_STEPS:
        return None
    cells = np.empty(int(cost_steps / _PIECE_STEPS) + 3, np.int64)
    count = abstract.read_path(clusters, memory.tree, _PIECE_STEPS * step, cells[1:])
    cells[0], cells[count + 1] = start, goal
    return cells[: count + 2], cost_steps


def _build_round(graph: GridGraph, clusters: Clusters, cluster: int, memory: _Memory, deadline: Deadline) -> None:
    """A cluster that is not built, and its neighbours that are not: the search is likely to want them next."""
    if not clusters.is_built.item(cluster):
        row, column = divmod(cluster, across := clusters.is_built.shape[1])
        bottom, left = max(row - 1, 0), max(column - 1, 0)
        rows, columns = np.nonzero(~clusters.is_built[bottom : row + 2, left : column + 2])
        if chosen := ((rows + bottom) * across + columns + left).tolist():
            build(graph, clusters, chosen, memory.in_stack, deadline)
