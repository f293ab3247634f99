"""The search for one leg of a route: it feeds the inner loop with fields, memory and a second tree."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.base.deadline import Deadline
from planner.collision.body import fits
from planner.collision.primitives import STANDING
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.driving import Floor, curve_cost, curve_is_clear
from planner.motion.path import Steps, concatenated, driven
from planner.planners.hybrid import expansion
from planner.planners.hybrid.forest import (
    BACKWARD,
    FORWARD,
    Forest,
    ancestor,
    branch,
    forward_points,
    new_forest,
    plant,
    with_more_entries,
    with_more_nodes,
)
from planner.planners.hybrid.lattice import Lattice, lattice_of
from planner.planners.protocol import Stop
from planner.planners.scene import Scene
from planner.planners.stops import fitting_yaw
from planner.search.grid.search import GridSearch

_SLICE_ROUNDS = 1000  # a few milliseconds for a plain body
_HEADINGS = 32
_ATTEMPTS = 8
_ANCHOR_SCALES = 6.0
_RETRIED_NODES = 20_000
"""A tree that ends with fewer nodes may have missed a gap between its coarse bins, and is grown again more finely."""


class Start(NamedTuple):
    """A pose that fits, with the cost of getting there."""

    point: complex
    yaw: float
    cost: float = 0.0


class DrivenLeg(NamedTuple):
    start: Start
    steps: Steps
    cost: float
    is_direct: bool = False
    """The leg is one curve over free floor, which smoothing could not improve."""


class NoLeg(NamedTuple):
    is_cut_off: bool
    """Even the inscribed disc has no way."""
    trapped_in: Points | None = None
    """If the start is shut in, every point that it could reach."""


class LegSearch:
    """Finds legs on one map, for one query."""

    def __init__(self, scene: Scene, floor: Floor, search: GridSearch, deadline: Deadline) -> None:
        self._graph, self._world, self._floor, self._search = scene.graph, scene.world, floor, search
        self._deadline = deadline

    def find(self, starts: Sequence[Start], goal: Stop, *, is_thorough: bool) -> tuple[DrivenLeg | NoLeg, int]:
        """A leg from any of some nearby starts to a goal that fits, and the expansions that it took.

        A search that is not thorough may miss a tight one.
        """
        if leg := self._direct(starts[0], goal):
            return leg, 0
        if not (starts := self._joined_to(goal[0], starts)):
            return NoLeg(is_cut_off=True), 0
        expansions = 0
        for attempt in range(_ATTEMPTS if is_thorough else 1):
            lattice = lattice_of(self._floor.steering, self._world.reach + self._world.margin, attempt)
            roots = [
                start._replace(yaw=heading)
                for start in starts
                for heading in self._headings(start.point, start.yaw, attempt)
            ]
            forest, is_solved = self._grow(lattice, roots, goal, attempt)
            state = forest.state[0]
            expansions += int(state["expanded"]) - 1
            if is_solved:
                return self._read(forest, roots), expansions
            if forest.trees[state["side"]]["nodes"] > _RETRIED_NODES:
                break
        trapped_in = forward_points(forest) if state["side"] == FORWARD else None
        return NoLeg(is_cut_off=False, trapped_in=trapped_in), expansions

    def _joined_to(self, goal: complex, starts: Sequence[Start]) -> list[Start]:
        """The starts from which the grid has a way. The grid search is left aimed at the first."""
        graph, root = self._graph, self._graph.cell_at(goal)
        starts = [start for start in starts if not graph.separate(graph.cell_at(start.point), root)]
        if starts:
            self._search.aim(graph, root, graph.cell_at(starts[0].point))
        return [start for start in starts if self._search.settle(graph.cell_at(start.point), self._deadline) < math.inf]

    def _direct(self, start: Start, goal: Stop) -> DrivenLeg | None:
        world, curve = self._world, new_curve()
        least, yaw = cheapest_curve(self._floor.steering, start.point, start.yaw, *goal, curve)
        cost = curve_cost(self._floor, start.point, yaw, curve, STANDING, STANDING)
        if cost <= least + 1e-6 and fits(world, start.point, yaw) and curve_is_clear(world, start.point, yaw, curve):
            return DrivenLeg(
                start._replace(yaw=yaw),
                driven(start.point, yaw, curve[:MOTIONS].tolist()),
                start.cost + cost,
                is_direct=True,
            )
        return None

    def _headings(self, point: complex, yaw: float, attempt: int) -> list[float]:
        if not math.isnan(yaw):
            return [yaw]
        headings = np.linspace(0, math.tau, _HEADINGS << attempt // 3, endpoint=False).tolist()
        return [heading for heading in headings if fitting_yaw(self._world, point, heading) is not None]

    def _grow(self, lattice: Lattice, roots: list[Start], goal: Stop, attempt: int) -> tuple[Forest, bool]:
        world, deadline = self._world, self._deadline
        forest = plant(new_forest(*goal), FORWARD, roots, deadline)
        state, searches = forest.state[0], [self._search, self._search]
        views = [self._search.view()] * 2
        budget = max(_SLICE_ROUNDS * 4 // max(len(world.outline), 4), 1)
        while True:
            deadline.check()
            outcome = expansion.grow(world, self._floor, lattice, forest, (views[0], views[1]), budget)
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

    def _read(self, forest: Forest, roots: list[Start]) -> DrivenLeg:
        state = forest.state[0]
        (head, root), (tail, _) = branch(forest, int(state["from"])), branch(forest, int(state["to"]))
        start: Stop = forest.nodes[state["from"]].item()[:2]
        end: Stop = forest.nodes[state["to"]].item()[:2]
        cheapest_curve(self._floor.steering, *start, *end, forest.curve)
        middle = driven(*start, forest.curve[:MOTIONS].tolist())
        return DrivenLeg(roots[root - 1], concatenated([head, middle, tail]), float(state["best_cost"]))
