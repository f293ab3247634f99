"""Where the map's frame meets the cell frame: a query's poses go in, and a Plan or an explained failure comes out."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from planner.deadline import Deadline
from planner.errors import Diagnosis, PlanningError
from planner.explain import diagnose
from planner.plan import Plan
from planner.route import Blocked, Route, Stop
from planner.search.grid import cost_bound
from planner.search.moves import GridGraph
from planner.snapshots import Snapshots, Version
from planner.tightest import least_clearance
from planner.values import Pose


def answer(snapshots: Snapshots, graph: GridGraph, goal: Pose, find: Callable[[], Plan]) -> Plan | PlanningError:
    """The plan that `find` makes, or an error that holds on to neither the map nor the search's memory."""
    try:
        return find()
    except Blocked as blocked:
        is_via = blocked.goal[0] != graph.costmap.map.pose_to_cells(goal)[0]
        return failure(snapshots.version_of(graph), blocked, "via point" if is_via else "goal")
    except PlanningError as stopped:
        return PlanningError(stopped.reason, stopped.diagnosis)


def raised(outcome: Plan | PlanningError) -> Plan:
    if isinstance(outcome, Plan):
        return outcome
    try:
        raise outcome
    finally:
        del outcome  # or the error and its traceback would keep each other alive


def failure(version: Version, blocked: Blocked, goal_name: str = "goal") -> PlanningError:
    """An error that, when it is read, explains the map that the search saw."""
    reason, start, goal = blocked.reason, blocked.start, blocked.goal

    def explain() -> Diagnosis:
        with version.lease() as graph:
            return diagnose(graph, reason, start, goal, goal_name)

    return PlanningError(reason, explain)


def stops_of(graph: GridGraph, poses: list[Pose]) -> list[Stop]:
    grid = graph.costmap.map
    stops = [grid.pose_to_cells(pose) for pose in poses]
    for index, stop in enumerate(stops):
        if not grid.contains(stop[0]):
            raise Blocked("goal_outside_map" if index else "start_outside_map", stop, stop)
    return stops


def plan_of(graph: GridGraph, route: Route, start: Pose, goal: Pose, deadline: Deadline) -> Plan:
    grid, config = graph.costmap.map, graph.config
    poses = grid.poses_to_map(route.points, route.yaws)
    goal_offset = math.dist(poses[-1, :2], goal[:2]) if route.goal_moved else 0.0
    # The round trip through cells costs the last bits, and the ends are promised exactly.
    for index, pose in ((0, start),) if route.goal_moved else ((0, start), (-1, goal)):
        poses[index] = pose[0], pose[1], poses[index, 2] if math.isnan(pose[2]) else pose[2]
    clearance = least_clearance(
        graph.world, route.points, route.yaws, route.lengths, graph.is_relaxed, float(route.escape_length), deadline
    )
    return Plan(
        poses=poses,
        reverse=route.lengths < 0,
        length=float(np.add.reduce(abs(route.lengths))) * grid.resolution,
        cost=route.cost * grid.resolution,
        expansions=route.expansions,
        algorithm=config.algorithm,
        robot=config.robot,
        min_clearance=clearance * grid.resolution,
        escape_length=route.escape_length * grid.resolution,
        goal_offset=goal_offset,
        bound=None if graph.is_relaxed else cost_bound(graph),
        map_name=grid.name,
        allow_unknown=config.costmap.allow_unknown,
        inflate_unknown=config.costmap.inflate_unknown,
    )
