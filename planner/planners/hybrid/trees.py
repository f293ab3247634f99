"""One run of Hybrid-A*: it feeds the inner loop with grid costs, memory and a second tree."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.collision.body import fits
from planner.collision.one_way import keeps_setback
from planner.collision.primitives import STANDING
from planner.collision.world import World
from planner.motion.cost import corners_of, curve_cost, curve_is_clear
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.steps import driven
from planner.planners.hybrid import expansion
from planner.planners.hybrid.forest import (
    BACKWARD,
    FORWARD,
    Forest,
    ancestor,
    forward_points,
    new_forest,
    path_found,
    plant,
    with_more_entries,
    with_more_nodes,
)
from planner.planners.hybrid.lattice import HALVINGS_A_STEP, Lattice, lattice_of
from planner.planners.hybrid.problem import Leg, Problem, Start
from planner.planners.hybrid.tuning import TUNING
from planner.scene.fitting import fitting_yaw, snug_yaws
from planner.search.grid.search import GridSearch

_SLICE_ROUNDS = 500  # a millisecond or two for a plain body
_HEADINGS = 32


class Unfinished(NamedTuple):
    """A run that found no path."""

    closest: complex
    """As far as the forward tree got."""
    exhausted_nodes: int | None = None
    """The size of the tree that ran out of moves; None if the run was given up first."""
    trapped_in: Points | None = None
    """If that was the forward tree, all of its points."""
    is_off_ground: bool = False
    """As in `Stuck`. No push heeds the ground, so no other slimming will help."""


class Budget(NamedTuple):
    """When a run that has found no path is given up."""

    nodes: float = math.inf
    is_hopeless: Callable[[complex, bool], bool] = lambda *_: False
    """Asked now and then, with the place where the forward tree is stuck, and whether this is the first time."""


class Trees:
    """Runs for the robot's own body, or for a padded or slimmed one."""

    def __init__(self, problem: Problem, world: World) -> None:
        own, floor = problem.scene.world, problem.floor
        self._problem, self._world = problem, world
        self._floor = floor if world.outline is own.outline else floor._replace(corners=corners_of(world))
        self._at_ends = world if world.margin > own.margin else own
        """Where an end's heading is free, it is one at which this body fits."""

    def run(self, budget: Budget, halvings: int = 0) -> Leg | Unfinished:
        """The problem must be aimed. The bins are halved so many times."""
        lattice = lattice_of(self._floor.steering, self._world.reach + self._world.margin, halvings)
        roots = [
            start._replace(yaw=each)
            for start in self._problem.starts
            for each in self._headings(start.point, start.yaw, halvings)
        ]
        forest, outcome = self._grow(lattice, roots, halvings, budget)
        state = forest.state[0]
        self._problem.work.expansions += int(state["expanded"]) - 1
        if outcome == expansion.FINISHED:
            steps, root = path_found(forest)
            return Leg(roots[root - 1], steps, float(state["best_cost"]))
        if outcome != expansion.EXHAUSTED:
            return Unfinished(_closest(forest))
        trapped_in = forward_points(forest) if state["side"] == FORWARD else None
        return Unfinished(_closest(forest), int(forest.trees[state["side"]]["nodes"]), trapped_in)

    def direct(self, most_excess: float = 1e-6) -> Leg | None:
        """The cheapest curve from the first start, if it is clear and costs at most so much more than on free floor."""
        world, start, curve = self._world, self._problem.starts[0], new_curve()
        least, yaw = cheapest_curve(self._floor.steering, start.point, start.yaw, *self._problem.goal, curve)
        cost = curve_cost(self._floor, start.point, yaw, curve, STANDING, STANDING)
        if (
            cost - least < most_excess
            and fits(world, start.point, yaw)
            and curve_is_clear(world, start.point, yaw, curve)
        ):
            steps = driven(start.point, yaw, curve[:MOTIONS].tolist())
            if keeps_setback(world.zones, start.setback, steps):
                return Leg(start._replace(yaw=yaw), steps, start.cost + cost)
        return None

    def _headings(self, point: complex, yaw: float, halvings: int) -> list[float]:
        if not math.isnan(yaw):
            return [yaw]
        headings = np.linspace(0, math.tau, _HEADINGS << halvings // HALVINGS_A_STEP, endpoint=False).tolist()
        fitting = [heading for heading in headings if fitting_yaw(self._at_ends, point, heading) is not None]
        return fitting if len(fitting) > len(headings) / 2 else fitting + snug_yaws(self._at_ends, point)

    def _grow(self, lattice: Lattice, roots: list[Start], halvings: int, budget: Budget) -> tuple[Forest, int]:
        world, deadline, goal = self._world, self._problem.deadline, self._problem.goal
        forest = plant(new_forest(*goal), FORWARD, roots, deadline)
        state, searches = forest.state[0], [self._problem.search] * 2
        views = [self._problem.search.view()] * 2
        rounds = max(_SLICE_ROUNDS * 4 // max(len(world.outline), 4), 1)
        idle_limit = TUNING.idle_before_barrier_test
        while True:
            deadline.check()
            outcome = expansion.grow(world, self._floor, lattice, forest, (views[0], views[1]), rounds)
            if outcome == expansion.FINISHED:
                return forest, outcome
            is_unsolved = state["best_cost"] == math.inf
            is_spent = is_unsolved and state["nodes"] > budget.nodes
            if is_unsolved and not is_spent and state["idle"] > idle_limit:
                is_spent = budget.is_hopeless(_closest(forest), idle_limit == TUNING.idle_before_barrier_test)
                idle_limit *= 3
            if outcome == expansion.EXHAUSTED or is_spent:
                return forest, outcome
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
                ends = [Start(goal[0], heading) for heading in self._headings(*goal, halvings)]
                forest = plant(forest, BACKWARD, ends, deadline)

    def _aim_backward(self, forest: Forest, goal: complex) -> GridSearch:
        graph, (forward, backward) = self._problem.graph, forest.trees
        distance = TUNING.backward_target_scales * self._floor.steering.scale
        backward["target"] = target = ancestor(forest.nodes, int(forward["closest"]), distance)
        partner = self._problem.search.partner()
        partner.aim(graph, graph.cell_at(forest.nodes[target]["point"]), graph.cell_at(goal), outward=True)
        return partner


def _closest(forest: Forest) -> complex:
    return complex(forest.nodes[forest.trees[FORWARD]["closest"]]["point"])
