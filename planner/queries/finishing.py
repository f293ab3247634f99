"""From a route to a Plan: resample, time, check, and leave the cell frame."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from planner.base.arrays import Bools, Floats, angle_between
from planner.base.deadline import Deadline
from planner.base.errors import PlannerFault
from planner.base.jit import inlined, kernel
from planner.collision.one_way import first_breach
from planner.collision.tightest import clearance_of
from planner.collision.validity import check_plan
from planner.itinerary.departure import Departure
from planner.itinerary.stops import Itinerary
from planner.maps import frame
from planner.planners.protocol import Route
from planner.plans.motion_models import Steps
from planner.plans.plan import Plan
from planner.scene.scene import Scene

_SAME_POSE, _ROUNDED_POSE = 1e-5, 2e-6  # in metres and radians; the latter is what six decimals can do
_ROUNDING_CELLS = 1e-6

_to_map = inlined(frame.to_map)


def finished(scene: Scene, route: Route, itinerary: Itinerary, departure: Departure, deadline: Deadline) -> Plan:
    """Raises a PlannerFault if the route breaks the guarantee, whichever planner made it."""
    deadline.lift()  # a safe route is not lost to the time limit
    grid, config, start, goal = scene.map, scene.config, itinerary.stops[0].pose, itinerary.stops[-1].pose
    if not len(route.path.steps) and math.isnan(route.path.pose(0)[1]):
        route.path.yaws[0] = -grid.origin[2]
    path = route.spaced_path(config.export.spacing / grid.resolution)
    # Timing only adds waypoints to the same curves, which would make them slower to measure.
    escaped = path.waypoint_at(route.escape_length - _ROUNDING_CELLS)
    clearance, needs_check = clearance_of(scene.world, path, escaped, deadline)
    needs_check |= escaped > 0 or path.model is not scene.model
    needs_check = needs_check or first_breach(scene.costmap, path.steps) is not None
    timing: dict[str, Any] = {}
    if config.motion.max_speed is not None:
        path, times, speeds, yaw_rates = departure.timed(route, deadline)
        timing = {"times": times.copy(), "speeds": speeds * grid.resolution, "yaw_rates": yaw_rates.copy()}
        timing["motion"] = config.motion
    poses, reverse = np.empty((len(path.waypoints), 3)), np.empty(len(path.waypoints), np.bool_)
    length = _write_poses(path.waypoints, grid.cell_side, grid.corner, grid.origin[2], poses, reverse)
    goal_offset = math.dist(poses[-1, :2], goal[:2]) if route.goal_moved else 0.0
    (point, yaw), (first_point, first_yaw) = grid.pose_to_cells(start), route.poses[0]
    start_moved = max(abs(first_point - point) * grid.resolution, angle_between(first_yaw, yaw)) > _ROUNDED_POSE
    start_offset = math.dist(poses[0, :2], start[:2]) if start_moved else 0.0
    # The round trip through cells costs the last bits, and the ends are promised exactly.
    for index, pose in [(0, start)] * (not start_moved) + [(-1, goal)] * (not route.goal_moved):
        x, y, yaw = poses[index].tolist()
        needs_check |= abs(pose[0] - x) + abs(pose[1] - y) > _SAME_POSE
        needs_check |= path.model.yaw_error(yaw, pose[2]) > _SAME_POSE
        poses[index, 0], poses[index, 1], poses[index, 2] = pose[0], pose[1], yaw if math.isnan(pose[2]) else pose[2]
    plan = Plan(
        poses=poses,
        reverse=reverse,
        length=length * grid.resolution,
        cost=route.cost * grid.resolution,
        expansions=route.expansions,
        algorithm=config.algorithm,
        motion_model=scene.model,
        robot=config.robot,
        min_clearance=clearance * grid.resolution,
        escape_length=route.escape_length * grid.resolution,
        goal_offset=goal_offset,
        start_offset=start_offset,
        bound=route.bound,
        map_name=grid.name,
        map_yaw=grid.origin[2],
        allow_unknown=config.costmap.allow_unknown,
        inflate_unknown=config.costmap.inflate_unknown,
        stops=list(path.stops),
        **timing,
    )
    return _checked(scene, plan) if needs_check else plan


def _checked(scene: Scene, plan: Plan) -> Plan:
    if verdict := check_plan(scene.costmap, plan):
        return plan
    assert verdict.place
    raise PlannerFault(
        f"{plan.algorithm} made a path on which {verdict.problem} at ({verdict.place[0]:.2f}, "
        f"{verdict.place[1]:.2f}), so it was withheld; please report this, with the map, the settings and the query"
    )


@kernel
def _write_poses(
    waypoints: Steps, cell_side: complex, corner: complex, origin_yaw: float, poses: Floats, reverse: Bools
) -> float:
    """In the map's frame, and returns the length in cells. On a small map, a chain of array operations would show."""
    length = arriving = 0.0
    for index, waypoint in enumerate(waypoints):
        place = _to_map(waypoint["point"], cell_side, corner)
        poses[index, 0], poses[index, 1] = place.real, place.imag
        poses[index, 2] = math.pi - (math.pi - origin_yaw - waypoint["yaw"]) % math.tau
        reverse[index], arriving = arriving < 0, waypoint["length"]
        length += abs(arriving)
    return length
