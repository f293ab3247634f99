"""Runs the grid search from Python: starts or resumes it, grows its queue, and reads its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Bools, Floats, Longs, Points
from planner.base.cores import cores, on_all_cores
from planner.base.deadline import Deadline
from planner.base.jit import inlined
from planner.search.grid import expansion, readout, refinement
from planner.search.grid.downsampling import BLOCK, DownsampledCosts, nearest_node
from planner.search.grid.frontier import (
    BASE,
    CURSOR,
    EXPANSIONS,
    HIGHEST_COST,
    LAST_BUCKET,
    UNLABELLED,
    Frontier,
    cost_of,
    keep_base_low,
    new_frontier,
    with_labels,
    with_more_room,
    with_room,
)
from planner.search.grid.heuristic import (
    Heuristic,
    flood_heuristic,
    heuristic_between,
    is_exact,
    is_worth_downsampling,
    may_downsample,
    priority,
    settled_below,
    weighted_heuristic,
    with_downsampled,
)
from planner.search.grid.moves import UNIT, GridGraph
from planner.search.grid.tiles import address_at, address_of, row_and_column, untiled

_SLICE_EXPANSIONS = 40_000  # a few milliseconds, and ten where the frontier has outgrown the cache
_RESUME_CELLS = 48
_SLICES_BEFORE_DOWNSAMPLING = 2
_LEAST_WEIGHTED_SLICES, _WEIGHTED_WIDTH = 3, 50  # and so many expansions more for each cell of the path's cost
_DOWNSAMPLED_SLACK = 0.15  # a path costs up to about this share more than the downsampled one


class View(NamedTuple):
    """What a kernel needs in order to read settled costs. It is out of date once the search goes on."""

    labels: Longs
    base: int
    columns: int
    heuristic: Heuristic
    settled_below: int


@inlined
def settled_cost(view: View, row: int, column: int) -> float:
    """The exact cost in cells from a cell to the root; -1 if that is not known yet, and inf if there is no path."""
    cost = cost_of(view.labels, view.base, address_at(view.columns, row, column))
    if cost == UNLABELLED:
        return math.inf if view.settled_below == UNLABELLED else -1.0
    return cost / UNIT if priority(view.heuristic, view.columns, cost, row, column) < view.settled_below else -1.0


class GridSearch:
    """One search at a time, on one thread. It is rooted at the goal, so it can go on when only the start has moved."""

    def __init__(self) -> None:
        self._frontier = new_frontier(0)
        self._partner: GridSearch | None = None
        self._node_search: GridSearch | None = None
        self._version: object = None
        self._exhausted_version: object = None
        self._is_outward = False
        self.root = -1

    def partner(self) -> GridSearch:
        """A second search, for the other end of the same query."""
        self._partner = self._partner or GridSearch()
        return self._partner

    def forget(self) -> None:
        self._version = self._exhausted_version = None
        if self._partner:
            self._partner.forget()

    def aim(self, graph: GridGraph, root: int, target: int, *, outward: bool = False) -> None:
        """Readies a search from `root` towards `target`, or resumes the last one if that had the same root.

        Its costs are those of driving to the root or, if it is `outward`, from it.
        """
        outward &= graph.is_directed
        is_same = self._version is graph.version and root == self.root and outward == self._is_outward
        if not (is_same and self._can_resume(target)):
            self._start(graph, [root], heuristic_between(graph, root, target), outward)
            self._version = graph.version if is_exact(graph) else None

    def path_through(
        self, graph: GridGraph, cells: Longs, most_steps: int, weight: float, deadline: Deadline
    ) -> tuple[Points, float]:
        """As `path_from`, through cells that each have a path to the next. Each part is within `weight` of the best."""
        self.forget()
        self._ready_labels(graph)
        centres, progress = np.empty(most_steps + 1, np.complex128), np.zeros(refinement.COST + 1, np.int64)
        steps, heuristic, outcome = (graph.arrays, graph.outward), weighted_heuristic(graph, weight), expansion.PAUSED
        while outcome != expansion.SETTLED:
            deadline.check()
            if outcome == expansion.QUEUE_FULL:
                self._frontier = with_more_room(self._frontier)
            outcome = refinement.refine(steps, heuristic, self._frontier, cells, centres, progress, _SLICE_EXPANSIONS)
        return centres[: progress[refinement.LAST_CENTRE] + 1], progress.item(refinement.COST) / UNIT

    def rules_out(self, graph: GridGraph, start: int, goal: int) -> bool:
        """Whether an earlier search has shown that no path leads from `start` to `goal`."""
        if self._exhausted_version is graph.version:
            # A path between the two would join the unlabelled one to the root.
            joined, apart = (start, goal) if self._is_outward else (goal, start)
            if self.cost(joined) < math.inf and self.cost(apart) == math.inf:
                return True
        return graph.separate(start, goal)

    def flood(self, graph: GridGraph, roots: Sequence[int], deadline: Deadline, until: Sequence[int] = (-1,)) -> None:
        """Dijkstra to the nearest of several roots, until the given cells, or else all, are settled."""
        self._start(graph, roots, flood_heuristic(graph))
        for cell in until:
            self.settle(cell, deadline)

    def settle(self, cell: int, deadline: Deadline, slack_cells: float = 0.0, limit_cells: float = math.inf) -> float:
        """The final cost of a cell, in cells; inf if there is no path, or none within the limit."""
        slack = int(min(slack_cells * UNIT, UNLABELLED // 4))
        limit = int(min(limit_cells * UNIT, UNLABELLED))
        while (outcome := self.advance(cell, _SLICE_EXPANSIONS, slack, limit)) == expansion.PAUSED:
            deadline.check()
            self._adapt_heuristic(deadline)
        cost = self.cost(cell) if cell >= 0 else 0.0
        if outcome == expansion.EXHAUSTED and cost == math.inf and self._graph.is_open(self.root):
            self._graph.regions.label(self.root, deadline)
            self._exhausted_version = self._graph.version if self._graph.is_directed else None
        return cost if cost <= limit_cells else math.inf

    def advance(self, watched: int, budget: int, slack: int = 0, limit: int = UNLABELLED) -> int:
        while True:
            outcome = expansion.expand_from_python(
                self._steps[:], self._heuristic_tuple, self._frontier[:], watched, slack, limit, budget
            )
            if outcome != expansion.QUEUE_FULL:
                return outcome
            self._frontier = with_more_room(self._frontier)

    def cost(self, cell: int) -> float:
        """The cost in cells of the best path found so far."""
        cost: int = self._frontier.labels.item(address_of(self._graph.columns, cell)) - self._base
        return cost / UNIT if cost >= 0 else math.inf

    def costs(self, scale: float) -> Floats:
        """`cost` for every cell, times `scale`."""
        costs = np.empty(self._graph.moves.shape)
        readout.read_costs(self._frontier.labels, self._base, scale, costs)
        return costs

    def reached(self, shape: tuple[int, ...]) -> Bools:
        """Which cells of a map this search, or its partner, has ever had a cost for."""
        is_labelled = self._frontier.labels > 0
        reached = (
            untiled(is_labelled, shape[1], (0, shape[0], 0, shape[1])) if len(is_labelled) else np.zeros(shape, bool)
        )
        return reached | self._partner.reached(shape) if self._partner else reached

    def costs_at(self, cells: Longs) -> Floats:
        costs = self._frontier.labels[address_of(self._graph.columns, cells)] - self._base
        return np.where(costs >= 0, costs / UNIT, np.inf)

    def write_quanta(self, quantum: int, table: NDArray[Any], landmark: int) -> None:
        readout.write_quanta(self._frontier.labels, self._base, quantum, table, landmark)

    @property
    def highest_cost(self) -> float:
        return float(self._frontier.state[HIGHEST_COST] / UNIT)

    def path_from(self, cell: int) -> tuple[Points, float]:
        """The centres from a labelled cell to its root, and that path's cost in cells. Threads may share this call."""
        centres = np.empty(int(self.cost(cell)) + 2, np.complex128)
        count, cost = readout.descend(self._steps_back, self._frontier.labels, self._base, cell, self.root, centres)
        return centres[:count], cost / UNIT

    def meeting(self, other: GridSearch) -> tuple[float, int]:
        cost, address = readout.best_meeting(self._frontier, other._frontier.labels, other._base)
        if address < 0:
            return math.inf, -1
        row, column = row_and_column(self._graph.columns, address)
        return cost / UNIT, int(row * self._graph.columns + column)

    @property
    def least_priority(self) -> float:
        """In cells; inf once nothing is queued."""
        below = self.view().settled_below
        return below / UNIT if below < UNLABELLED else math.inf

    def view(self) -> View:
        cursor, last = self._frontier.state.item(CURSOR), self._frontier.state.item(LAST_BUCKET)
        below = settled_below(self._heuristic.order, cursor) if cursor <= last else UNLABELLED
        return View(self._frontier.labels, self._base, self._graph.columns, self._heuristic, below)

    def count_expansions(self, other: Frontier) -> None:
        """Takes over those of a search that worked for this one."""
        self._frontier.state[EXPANSIONS] += other.state[EXPANSIONS]
        other.state[EXPANSIONS] = 0

    def take_expansions(self) -> int:
        """The cells that this search and its partner have expanded since this was last asked."""
        own: int = self._frontier.state.item(EXPANSIONS)
        self._frontier.state[EXPANSIONS] = 0
        return own + (self._partner.take_expansions() if self._partner else 0)

    def _can_resume(self, target: int) -> bool:
        row, column = divmod(target, self._graph.columns)
        is_near = max(abs(row - self._heuristic.row), abs(column - self._heuristic.column)) <= _RESUME_CELLS
        return is_near or self.cost(target) < math.inf

    def _start(self, graph: GridGraph, roots: Sequence[int], heuristic: Heuristic, outward: bool = False) -> None:
        self._exhausted_version, self._is_outward = None, outward
        self._steps, self._steps_back = (graph.outward, graph.arrays) if outward else (graph.arrays, graph.outward)
        self._version, self._graph, self._heuristic, self.root = None, graph, heuristic, roots[0]
        self._ready_labels(graph)
        if len(roots) >= len(self._frontier.entries):
            self._frontier = with_room(self._frontier, entries=2 * len(roots))
        self._heuristic_tuple = expansion.as_tuple(heuristic)
        expansion.restart_from_python(
            graph.columns, self._heuristic_tuple, self._frontier[:], np.array(roots, np.int64)
        )
        self._base: int = self._frontier.state.item(BASE)
        self._slices, self._weighted_slices, self._has_downsampled = 0, _LEAST_WEIGHTED_SLICES, False

    def _ready_labels(self, graph: GridGraph) -> None:
        if len(self._frontier.labels) != len(graph.arrays.moves):
            self._frontier = with_labels(self._frontier, len(graph.arrays.moves))
        keep_base_low(self._frontier)

    def _adapt_heuristic(self, deadline: Deadline) -> None:
        """After each slice. A long search gets a better estimate, and a weight that has not helped is dropped."""
        self._slices += 1
        order = self._heuristic.order
        is_weighted = order.weight != 1 and not order.closes
        is_due = self._slices >= _SLICES_BEFORE_DOWNSAMPLING - is_weighted and not self._has_downsampled
        if is_due and may_downsample(self._graph, self._heuristic, self.root, self.view().settled_below):
            self._has_downsampled = True
            self._try_downsampling(deadline)
        elif is_weighted and self._slices >= self._weighted_slices:
            self._reorder(self._heuristic._replace(order=order._replace(weight=1.0)))

    def _reorder(self, heuristic: Heuristic) -> None:
        expansion.reorder(self._graph.columns, heuristic, self._frontier, np.empty_like(self._frontier.entries))
        self._heuristic, self._heuristic_tuple = heuristic, expansion.as_tuple(heuristic)

    def _try_downsampling(self, deadline: Deadline) -> None:
        graph, heuristic, downsampled = self._graph, self._heuristic, self._graph.downsampled()
        nodes = self._node_search = self._node_search or GridSearch()
        cells = heuristic.row * graph.columns + heuristic.column, self.root
        source, aim = (nearest_node(cell, graph.columns, downsampled.columns) for cell in cells)
        nodes.aim(downsampled, source, aim)
        cost = nodes.settle(aim, deadline)
        self._weighted_slices += int(min(_WEIGHTED_WIDTH * BLOCK * cost, graph.moves.size) / _SLICE_EXPANSIONS)
        if cost == math.inf or not is_worth_downsampling(graph, heuristic, self.root, cost):
            return
        nodes.settle(aim, deadline, _DOWNSAMPLED_SLACK * cost)
        self.count_expansions(nodes._frontier)
        view, (row, column) = nodes.view(), divmod(aim, downsampled.columns)
        below = min(view.settled_below, int(2 * cost * UNIT))
        heuristic = with_downsampled(
            graph, heuristic, DownsampledCosts(view.labels, view.base, view.columns, below, BLOCK * row, BLOCK * column)
        )
        self._frontier = with_room(self._frontier, buckets=2 * BLOCK * below >> heuristic.order.bucket_shift)
        self._reorder(heuristic)


def each_with_a_search(graph: GridGraph, work: Callable[[GridSearch, int], None], items: Iterable[int]) -> None:
    """Works through the items on all cores, or on as many as a gigabyte of labels allows, with a search for each."""
    threads = min(cores(), max(2, (1 << 30) // (8 * graph.moves.size)))
    idle = [GridSearch() for _ in range(threads)]

    def run(item: int) -> None:
        search = idle.pop()
        try:
            work(search, item)
        finally:
            idle.append(search)

    on_all_cores(run, items, threads)
