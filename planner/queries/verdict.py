"""Judges a finished plan on the present map: whether it is safe, and where it is tightest."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

from planner.base.arrays import Floats
from planner.base.deadline import Deadline
from planner.base.values import Pose
from planner.collision.tightest import clearance_of
from planner.collision.validity import Validity, check_plan
from planner.collision.world import world_of
from planner.config.settings import Config, RobotConfig, SearchConfig
from planner.costmap.costs import Costmap
from planner.itinerary.speed_zones import check_speeds
from planner.maps.occupancy import OccupancyMap
from planner.plans.motion_models import MotionModel
from planner.plans.path import Path
from planner.plans.plan import Plan
from planner.plans.sampling import path_of, track
from planner.replanning.locating import Locator

_TIE_CELLS = 0.01


class Remainder(NamedTuple):
    """What lies ahead of a robot on a path."""

    passed: int
    """The last waypoint that it has passed."""
    share: float
    """Of the way from there to the next."""
    driven_m: float
    poses: Floats
    """Its own place on the path, and the later waypoints."""


def remainder_of(grid: OccupancyMap, poses: Floats, model: MotionModel, robot: RobotConfig, pose: Pose) -> Remainder:
    """Where it is in doubt, the robot is taken to be at the earlier place."""
    if len(poses) < 2:
        return Remainder(0, 0.0, 0.0, poses)
    path, (point, yaw) = Path.through(*grid.poses_to_cells(poses), model), grid.pose_to_cells(pose)
    if robot.holonomic and not model.turns_body:  # it may face any way as it follows the lines
        yaw = math.nan
    _, step, share, (point, yaw) = Locator(path, 1 / grid.resolution).earliest((point, yaw))
    place, rest = grid.to_map(point), poses[step:].copy()
    rest[0] = place.real, place.imag, math.remainder(yaw + grid.origin[2], math.tau)
    driven = path.distances()[step] + abs(path.steps["length"][step]) * share
    return Remainder(step, share, float(driven) * grid.resolution, rest)


def verdict_on(costmap: Costmap, plan: Plan, start: Pose | None = None) -> Validity:
    passed, rest = (0, plan) if start is None or len(plan.poses) < 2 else _rest(costmap.map, plan, start)
    verdict = check_plan(costmap, rest) and check_speeds(costmap, rest)
    return verdict if verdict.waypoint is None else dataclasses.replace(verdict, waypoint=passed + verdict.waypoint)


def _rest(grid: OccupancyMap, plan: Plan, start: Pose) -> tuple[int, Plan]:
    """The last waypoint that the robot has passed, and as much of the plan from its place on as the checks read."""
    step, share, driven_m, poses = remainder_of(grid, plan.poses, plan.motion_model, plan.robot, start)
    speeds = None if plan.speeds is None else plan.speeds[step:].copy()
    if speeds is not None:
        speeds[0] = math.sqrt(speeds[0] ** 2 * (1 - share) + speeds[1] ** 2 * share)
    escape_m = max(plan.escape_length - driven_m, 0.0)
    return step, dataclasses.replace(
        plan, poses=poses, reverse=plan.reverse[step:], speeds=speeds, escape_length=escape_m, stops=[]
    )


def least_clearance(costmap: Costmap, plan: Plan) -> float:
    """In metres, after any escape, for a plan of the costmap's own robot."""
    grid, path = costmap.map, path_of(plan, costmap.map)
    escaped = path.waypoint_at(plan.escape_length / grid.resolution - 1e-6)
    return clearance_of(world_of(costmap), path, escaped, Deadline()).cells * grid.resolution


def tightest_spot(costmap: Costmap, plan: Plan) -> tuple[float, float] | None:
    """The reference point's place, after any escape, by halving the plan; None if the map has no obstacle."""
    config = Config(robot=plan.robot, costmap=costmap.config.costmap, search=SearchConfig(algorithm=plan.algorithm))
    grid, world, deadline = costmap.map, world_of(costmap, config), Deadline()
    places, yaws, _ = track(plan, grid.resolution / 2)
    path = Path.through(grid.to_cells(places), yaws - grid.origin[2], plan.motion_model)

    def clearance(first: int, last: int) -> float:
        return clearance_of(world, path.between(first, last), 0, deadline).cells

    first, last = path.waypoint_at(plan.escape_length / grid.resolution - 1e-6), len(path.steps)
    if (least := clearance(first, last)) == math.inf:
        return None
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (first, middle) if clearance(first, middle) <= least + _TIE_CELLS else (middle, last)
    place = places[min(first, last, key=lambda index: clearance(index, index))]
    return float(place.real), float(place.imag)
