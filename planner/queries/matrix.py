"""Costs and durations between all pairs of stations, for any robot."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable

import numpy as np

from planner.base.arrays import Bools, CellPose, Floats
from planner.base.deadline import Deadline, Signal, timed_out
from planner.base.errors import Diagnosis, PlanningError
from planner.itinerary.stops import Itinerary, Stop
from planner.planners.protocol import Blocked, Request, RoutePlanner, planner_for
from planner.queries.pipeline import Pipeline
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch, each_with_a_search


def cost_matrix(scene: Scene, stops: list[CellPose], cancel: Signal | None = None) -> Floats:
    """`[from, to]`: the cost of the plan between every two, and inf where there is none.

    Raises a PlanningError if a search is cancelled or runs out of time, which says nothing of the way.
    """
    is_own = np.eye(len(stops), dtype=np.bool_)
    matrix, is_open = planner_for(scene, Deadline(cancel=cancel), GridSearch()).known_costs(stops)
    is_on_map = np.array([scene.map.contains(point) for point, _ in stops], np.bool_)
    is_open &= is_on_map & is_on_map[:, None]
    is_joined = is_own if scene.graph.is_directed or not is_open.any() else np.isfinite(matrix + matrix.T)

    def cost_by(planner: RoutePlanner, start: int, goal: int) -> float:
        request = Request([stops[start], stops[goal]], scene.config.search.goal_tolerance / scene.map.resolution)
        return planner.route(request).cost * scene.map.resolution

    _fill(scene, stops, cost_by, matrix, is_open, is_joined, cancel)
    return matrix


def duration_matrix(scene: Scene, stops: list[Stop], wanted: Bools, cancel: Signal | None = None) -> Floats:
    """The same in the seconds of whole timed plans. It is NaN for the pairs that are not `wanted`."""
    is_own = np.eye(len(stops), dtype=np.bool_)
    matrix = np.where(is_own, 0.0, np.where(wanted, math.inf, math.nan))

    def seconds_by(planner: RoutePlanner, start: int, goal: int) -> float:
        itinerary = Itinerary([stops[start], stops[goal]], scene.config.search.goal_tolerance)
        return Pipeline(planner, itinerary).plan()[0].duration or 0.0

    poses = [scene.map.pose_to_cells(stop.pose) for stop in stops]
    _fill(scene, poses, seconds_by, matrix, wanted & ~is_own, is_own, cancel)
    return matrix


def _fill(
    scene: Scene,
    poses: list[CellPose],
    measure: Callable[[RoutePlanner, int, int], float],
    matrix: Floats,
    is_open: Bools,
    is_joined: Bools,
    cancel: Signal | None,
) -> None:
    """Measures the pairs that are open. A start that has no way to a goal closes the pairs of those joined to it."""
    unproven: list[tuple[int, int]] = []

    def fill_column(search: GridSearch, goal: int) -> None:
        """The searches share the grid's costs to their goal."""
        for start in filter(is_open[:, goal].item, range(len(poses))):
            planner = planner_for(scene, Deadline(scene.config.search.timeout, cancel), search)
            try:
                matrix[start, goal] = measure(planner, start, goal)
            except (Blocked, PlanningError) as failure:
                if failure.reason in ("timeout", "cancelled"):
                    raise _stopped(scene, failure, poses[start], poses[goal]) from None
                if isinstance(failure, Blocked) and failure.reason == "unreachable" and not failure.evidence.is_proven:
                    unproven.append((start, goal))
                is_open[is_joined[start], goal] = False

    if is_open.any():
        each_with_a_search(scene.graph, fill_column, np.flatnonzero(is_open.any(axis=0)).tolist())
    if unproven:
        start, goal = min(unproven)
        message = "for %d of the pairs, such as %s, no way was found, though one may exist"
        logging.getLogger("planner").warning(message, len(unproven), _trip(scene, poses[start], poses[goal]))


def _stopped(scene: Scene, failure: Blocked | PlanningError, start: CellPose, goal: CellPose) -> PlanningError:
    why = timed_out(scene.config.search.timeout) if isinstance(failure, Blocked) else failure
    return PlanningError(failure.reason, Diagnosis(f"{_trip(scene, start, goal)}, {why}"))


def _trip(scene: Scene, start: CellPose, goal: CellPose) -> str:
    one, other = scene.map.to_map(start[0]), scene.map.to_map(goal[0])
    return f"from ({one.real:.2f}, {one.imag:.2f}) to ({other.real:.2f}, {other.imag:.2f})"
