"""Finds one leg: by a single curve, or else by a table of ever more thorough attempts. Then it improves the leg."""

from __future__ import annotations

import logging
import math
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points, area_of, window_of
from planner.costmap.clearance import SIXTEENTHS
from planner.planners.hybrid.barriers import Barriers
from planner.planners.hybrid.improvements import improved
from planner.planners.hybrid.problem import Leg, Problem, Work
from planner.planners.hybrid.retraction import Stuck, retracted, slimmed
from planner.planners.hybrid.trees import Budget, Trees, Unfinished
from planner.planners.hybrid.tuning import TUNING
from planner.search.grid.moves import GridGraph

_log = logging.getLogger(__name__)


class Effort(IntEnum):
    QUICK = 0
    """For a pose that is one of many to try."""
    THOROUGH = 1
    """Finer bins too, for as long as the trees that run out of moves are small."""
    PERSISTENT = 2
    """Finer bins down to the finest, or to the deadline."""


class Attempt(NamedTuple):
    name: str
    least_effort: Effort
    slimming: float = 0.0
    """Cells off the body, whose path is then retracted. More makes the search quicker, and less leaves less to do."""
    forwards_only: bool = False
    """A bin keeps one state, and in a narrow place reverse moves can claim bins that a forward path needs."""
    halvings: int | None = None
    """Of the bins, for a search that goes on until it runs out of moves. With None it has a budget of nodes."""


_SHORT_SEARCH = Attempt("short search", Effort.QUICK)
_SLIMMEST = Attempt("slimmed by 2.5 cells", Effort.QUICK, slimming=2.5)
ATTEMPTS = (
    _SHORT_SEARCH,
    _SLIMMEST,
    Attempt("slimmed by 1.5 cells", Effort.THOROUGH, slimming=1.5),
    Attempt("slimmed by 0.8 cells", Effort.THOROUGH, slimming=0.8),
    Attempt("slimmed by 2 cells", Effort.THOROUGH, slimming=2.0),
    Attempt("slimmed, forwards only", Effort.THOROUGH, slimming=1.5, forwards_only=True),
    Attempt("whole search", Effort.QUICK, halvings=0),
    Attempt("bins of a half", Effort.THOROUGH, halvings=1),
    Attempt("bins of a quarter", Effort.THOROUGH, halvings=2),
    Attempt("bins of a sixteenth", Effort.THOROUGH, halvings=4),
)


class NoLeg(NamedTuple):
    is_proven: bool
    """There is no leg, however the robot steers. If not, none was found."""
    cut_graph: GridGraph | None = None
    """A graph that parts the ends, whatever their headings."""
    barrier: complex | None = None
    """Where the body was shown not to get through, though its inscribed disc does."""
    trapped_in: Points | None = None
    """If the start is shut in, every point that it could reach."""
    could_go_on: bool = False
    """A persistent search has finer bins to try."""


def find_leg(problem: Problem, effort: Effort) -> Leg | NoLeg:
    """The goal must fit."""
    own = problem._replace(work=Work())  # an improvement's budget goes by this leg's work alone
    found = _found(own, effort)
    problem.work.expansions += own.work.expansions
    return found


def _found(problem: Problem, effort: Effort) -> Leg | NoLeg:
    if leg := Trees(problem, problem.scene.world).direct():
        return improved(problem, leg)
    if not (aimed := problem.aimed()):
        # The grid's steps do not use all the setback that a one-way zone allows.
        leg = Trees(problem, problem.scene.world).direct(math.inf) if problem.graph.is_directed else None
        return leg or NoLeg(is_proven=True, cut_graph=problem.graph)
    attempts = [attempt for attempt in ATTEMPTS if _suits(attempt, aimed, effort)]
    barriers = Barriers(aimed.scene, [start[:2] for start in aimed.starts], aimed.goal, aimed.deadline)
    return _in_turn(aimed, attempts, effort, barriers)


def _suits(attempt: Attempt, problem: Problem, effort: Effort) -> bool:
    steering = problem.floor.steering
    if attempt.least_effort > effort or (attempt.forwards_only and not (steering.may_reverse and steering.radius)):
        return False
    return attempt is not _SHORT_SEARCH or not _is_tight(problem)


def _is_tight(problem: Problem) -> bool:
    narrow_cells = np.count_nonzero(problem.spare_along(problem.grid_path()) < TUNING.tight_cells)
    return bool(narrow_cells > 2 * problem.size + TUNING.doorway_cells)


def _is_stuck_in_gap(problem: Problem, place: complex, is_first_look: bool) -> bool:
    """Whether a search that has idled for long does so where the grid's path is tight, which slimming suits better."""
    if is_first_look:
        return False
    path = problem.grid_path()
    return bool((problem.spare_along(path[abs(path - place) < 2 * problem.size]) < TUNING.tight_cells).any())


def _in_turn(problem: Problem, attempts: list[Attempt], effort: Effort, barriers: Barriers) -> Leg | NoLeg:
    """Where a slimmed search was stuck, a way round is sought, and failing that a barrier.

    After each barrier, the attempts that can find one start again on the grid without it.
    """
    waiting = attempts
    while True:
        attempt, *waiting = waiting
        found = _tried(problem, attempt, barriers)
        _log.debug("%s: %s", attempt.name, "found" if isinstance(found, Leg) else "failed")
        if isinstance(found, Leg):
            return improved(problem, found)
        if attempt is _SHORT_SEARCH and found.exhausted_nodes is not None:  # an end is hemmed in, which finer bins suit
            attempts = waiting = [each for each in waiting if not each.slimming or each.least_effort is Effort.QUICK]
        if found.is_off_ground:
            waiting = [each for each in waiting if not each.slimming]
        elif attempt.slimming and barriers.graph is problem.graph:
            if attempt is _SLIMMEST and (detour := _detour(problem, found.closest)):
                return improved(*detour)
            barriers.examine(problem.grid_path(), found.closest)
        if attempt.slimming and barriers.graph is not problem.graph:
            if isinstance(rerouted := _round_barrier(problem, barriers), NoLeg):
                return rerouted
            problem, slims = rerouted, rerouted.graph is barriers.graph
            waiting = [each for each in attempts if each.halvings is not None or (slims and each.slimming)]
        is_large = attempt.halvings is not None and (found.exhausted_nodes or 0) > TUNING.nodes_worth_refining
        if not waiting or (is_large and effort is Effort.THOROUGH):
            return NoLeg(is_proven=False, trapped_in=found.trapped_in, could_go_on=bool(waiting))


def _most_nodes(problem: Problem) -> float:
    return TUNING.least_nodes + TUNING.nodes_per_size * problem.grid_cost() / max(problem.size, 4.0)


def _tried(problem: Problem, attempt: Attempt, barriers: Barriers) -> Leg | Unfinished:
    """A slimmed search that idles takes a quick look for a barrier."""
    world, path = problem.scene.world, problem.grid_path
    if attempt.halvings is not None:
        return Trees(problem, world).run(Budget(), attempt.halvings)
    if not attempt.slimming:
        return Trees(problem, world).run(Budget(_most_nodes(problem), partial(_is_stuck_in_gap, problem)))
    budget = Budget(_most_nodes(problem), lambda place, _: barriers.examine(path(), place, is_quick=True))
    if attempt.forwards_only:
        problem = problem.steered(problem.floor.steering._replace(may_reverse=False))
    if not isinstance(found := Trees(problem, slimmed(world, attempt.slimming)).run(budget), Leg):
        return found
    pushed = retracted(world, problem.floor.steering, found.steps, problem.deadline, found.start.setback)
    if isinstance(pushed, Stuck):
        return Unfinished(pushed.point, is_off_ground=pushed.is_off_ground)
    return found._replace(steps=pushed[0], retracted=pushed[1])


def _detour(problem: Problem, stuck: complex) -> tuple[Problem, Leg] | None:
    """The problem on a grid without the cramped cells round a place, and its leg. None if that way is far or fails."""
    scene = problem.scene
    window = scene.costmap.grown(window_of(np.array([stuck])), math.ceil(problem.size))
    is_cramped = scene.world.clearance[area_of(window)] < problem.size * SIXTEENTHS
    if not is_cramped.any():
        return None
    graph = problem.graph.without({window: is_cramped})
    if rerouted := _rerouted(problem, graph, TUNING.stuck_detour * problem.grid_cost()):
        found = Trees(rerouted, scene.world).run(Budget(_most_nodes(rerouted)))
        _log.debug("detour: %s", "found" if isinstance(found, Leg) else "failed")
        if isinstance(found, Leg):
            return rerouted, found
    problem.aimed()  # the next attempt needs the grid search back
    return None


def _rerouted(problem: Problem, graph: GridGraph, most_cost: float = math.inf) -> Problem | None:
    """Aimed on another grid. Filling the goal's region shows much sooner than a search that there is no path."""
    graph.regions.label(graph.cell_at(problem.goal[0]), problem.deadline)
    return problem.on(graph).aimed(most_cost)


def _round_barrier(problem: Problem, barriers: Barriers) -> Problem | NoLeg:
    """The problem on the grid without the barriers. If that has no path either, there is no leg."""
    graph, root = barriers.graph, barriers.graph.cell_at(problem.goal[0])
    if rerouted := _rerouted(problem, graph):
        return rerouted
    if all(graph.separate(graph.cell_at(start.point), root) for start in problem.starts):
        return NoLeg(is_proven=True, cut_graph=None if barriers.depend_on_ends else graph, barrier=barriers.first_place)
    # The proof takes a path along a window's rim for granted, which a one-way zone may forbid. So it is set aside.
    whole = problem.on(problem.scene.graph).aimed()
    assert whole
    return whole
