"""Whether a plan is safe and keeps the site's rules, as a whole or from where the robot is."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from planner.base.values import Pose
from planner.collision.validity import Validity, check_plan
from planner.costmap.costs import Costmap
from planner.maps.occupancy import OccupancyMap
from planner.plans.plan import Plan
from planner.queries.map_poses import in_map_frame
from planner.queries.speed_zones import check_speeds
from planner.queries.ways import place_of, way_of


def verdict_on(costmap: Costmap, plan: Plan, start: Pose | None = None) -> Validity:
    passed, rest = (0, plan) if start is None or len(plan.poses) < 2 else _rest(costmap.map, plan, start)
    verdict = check_plan(costmap, rest) and check_speeds(costmap, rest)
    return verdict if verdict.waypoint is None else dataclasses.replace(verdict, waypoint=passed + verdict.waypoint)


def _rest(grid: OccupancyMap, plan: Plan, start: Pose) -> tuple[int, Plan]:
    """The last waypoint that the robot has passed, and as much of the plan from its place on as the checks read."""
    way = way_of(plan, grid)
    place = place_of(way, grid.pose_to_cells(start), range(len(way.points) - 1), 1 / grid.resolution, latest=False)
    step, share = place.step, place.share
    poses, speeds = plan.poses[step:].copy(), None if plan.speeds is None else plan.speeds[step:].copy()
    poses[:1] = in_map_frame(grid, np.array([place.point]), np.array([place.yaw]), np.zeros(1))[0]
    if speeds is not None:
        speeds[0] = math.sqrt(speeds[0] ** 2 * (1 - share) + speeds[1] ** 2 * share)
    driven_m = (abs(way.lengths[: step + 1]).sum() + abs(way.lengths[step + 1]) * share) * grid.resolution
    escape_m = max(plan.escape_length - driven_m, 0.0)
    return step, dataclasses.replace(
        plan, poses=poses, reverse=plan.reverse[step:], speeds=speeds, escape_length=escape_m, stops=[]
    )
