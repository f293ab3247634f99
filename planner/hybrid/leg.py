"""The search for one leg of a route: it feeds the inner loop with fields, memory and a second tree."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.arrays import Points
from planner.collision import fits
from planner.deadline import Deadline
from planner.hybrid import expansion
from planner.hybrid.curves import MOTIONS, cheapest_curve, new_curve
from planner.hybrid.driving import Floor, curve_cost, curve_is_clear
from planner.hybrid.forest import (
    BACKWARD,
    FORWARD,
    Forest,
    ancestor,
    branch,
    new_forest,
    plant,
    with_more_entries,
    with_more_nodes,
)
from planner.hybrid.lattice import Lattice, lattice_of
from planner.hybrid.path import Steps, driven, joined
from planner.route import Stop, fitting_yaw
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph

_SLICE_ROUNDS = 1000  # a few milliseconds for a plain body
_HEADINGS = 32
_LAST_ATTEMPT = 7
_ANCHOR_SCALES = 6.0
_RETRIED_NODES = 20_000
"""A tree that ends with fewer nodes may have missed a gap between its coarse bins, and is grown again more finely."""


class Start(NamedTuple):
    """A pose that fits, with the cost of getting there."""

    point: complex
    yaw: float
    cost: float = 0.0


class Leg(NamedTuple):
    start: Start
    steps: Steps
    cost: float
    is_direct: bool
    """The leg is one curve over free floor, which smoothing could not improve."""


class LegSearch:
    """Finds legs on one map, for one query."""

    def __init__(self, graph: GridGraph, floor: Floor, search: GridSearch, deadline: Deadline) -> None:
        self._graph, self._floor, self._search, self._deadline = graph, floor, search, deadline
        self.expansions = 0
        self.is_cut_off = False
        """Whether the last search failed because even the inscribed disc has no way."""
        self.trapped_in: Points | None = None
        """If the last search failed because its start is shut in, every point that it could reach."""

    def find(self, starts: Sequence[Start], goal: Stop, is_thorough: bool = True) -> Leg | None:
        """A leg from any of some nearby starts to a goal that fits, or None. A hasty search may miss a tight one."""
        self.trapped_in = None
        if leg := self._direct(starts[0], goal):
            return leg
        graph = self._graph
        root = graph.cell_at(goal[0])
        starts = [start for start in starts if not graph.separate(graph.cell_at(start.point), root)]
        if starts:
            self._search.aim(graph, root, graph.cell_at(starts[0].point))
            starts = [s for s in starts if self._search.settle(graph.cell_at(s.point), self._deadline) < math.inf]
        self.is_cut_off = not starts
        attempt = 0
        while starts:
            lattice = lattice_of(self._floor.steering, graph.world.reach + graph.world.margin, attempt)
            roots = [
                Start(point, heading, cost)
                for point, yaw, cost in starts
                for heading in self._headings(point, yaw, attempt)
            ]
            forest, is_solved = self._grow(lattice, roots, goal, attempt)
            state = forest.state[0]
            self.expansions += int(state["expanded"]) - 1
            if is_solved:
                return self._read(forest, roots)
            tree = forest.trees[state["side"]]
            if not is_thorough or attempt == _LAST_ATTEMPT or tree["nodes"] > _RETRIED_NODES:
                if state["side"] == FORWARD:
                    self.trapped_in = forest.nodes["point"][1 : state["nodes"]]
                    self.trapped_in = self.trapped_in[forest.nodes["side"][1 : state["nodes"]] == FORWARD]
                break
            attempt += 1
        return None

    def _direct(self, start: Start, goal: Stop) -> Leg | None:
        world, curve = self._graph.world, new_curve()
        least, yaw = cheapest_curve(self._floor.steering, start.point, start.yaw, *goal, curve)
        cost = curve_cost(self._floor, start.point, yaw, curve, 0j, 0j)
        if cost <= least + 1e-6 and fits(world, start.point, yaw) and curve_is_clear(world, start.point, yaw, curve):
            return Leg(
                start._replace(yaw=yaw), driven(start.point, yaw, curve[:MOTIONS].tolist()), start.cost + cost, True
            )
        return None

    def _headings(self, point: complex, yaw: float, attempt: int) -> list[float]:
        if not math.isnan(yaw):
            return [yaw]
        headings = np.linspace(0, math.tau, _HEADINGS << attempt // 3, endpoint=False).tolist()
        return [heading for heading in headings if fitting_yaw(self._graph.world, point, heading) is not None]

    def _grow(self, lattice: Lattice, roots: list[Start], goal: Stop, attempt: int) -> tuple[Forest, bool]:
        graph, deadline = self._graph, self._deadline
        forest = plant(new_forest(*goal), FORWARD, roots, deadline)
        state, searches = forest.state[0], [self._search, self._search]
        views = [self._search.view()] * 2
        budget = max(_SLICE_ROUNDS * 4 // max(len(graph.world.outline), 4), 1)
        while True:
            deadline.check()
            outcome = expansion.grow(graph.world, self._floor, lattice, forest, (views[0], views[1]), budget)
            if outcome in (expansion.FINISHED, expansion.EXHAUSTED):
                return forest, outcome == expansion.FINISHED
            if outcome == expansion.NEEDS_FIELD:
                side = state["side"]
                searches[side].settle(int(state["wanted_cell"]), deadline, lattice.step)
                views[side] = searches[side].view()
            elif outcome == expansion.NEEDS_NODES:
                forest = with_more_nodes(forest, deadline)
            elif outcome == expansion.NEEDS_ENTRIES:
                forest = with_more_entries(forest, deadline)
            elif outcome == expansion.STALLED:
                searches[BACKWARD] = self._aim_backward(forest, goal[0])
                views[BACKWARD] = searches[BACKWARD].view()
                ends = [Start(goal[0], heading) for heading in self._headings(*goal, attempt)]
                forest = plant(forest, BACKWARD, ends, deadline)

    def _aim_backward(self, forest: Forest, goal: complex) -> GridSearch:
        """Aims the backward tree a little way up the forward tree's best branch, so that its field stays small."""
        forward, backward = forest.trees
        anchor = ancestor(forest.nodes, int(forward["closest"]), _ANCHOR_SCALES * self._floor.steering.scale)
        backward["target"] = anchor
        partner = self._search.partner()
        partner.aim(self._graph, self._graph.cell_at(forest.nodes[anchor]["point"]), self._graph.cell_at(goal))
        return partner

    def _read(self, forest: Forest, roots: list[Start]) -> Leg:
        state = forest.state[0]
        (head, root), (tail, _) = branch(forest, int(state["from"])), branch(forest, int(state["to"]))
        start: Stop = forest.nodes[state["from"]].item()[:2]
        end: Stop = forest.nodes[state["to"]].item()[:2]
        cheapest_curve(self._floor.steering, *start, *end, forest.curve)
        middle = driven(*start, forest.curve[:MOTIONS].tolist())
        return Leg(roots[root - 1], joined([head, middle, tail]), float(state["best_cost"]), False)
