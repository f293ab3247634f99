"""What would turn a failed query into a plan. Everything offered has been planned with."""

from __future__ import annotations

import copy
import math
from contextlib import suppress

from planner.base.arrays import CellPose
from planner.base.deadline import Deadline
from planner.base.errors import PlanningError
from planner.base.values import Pose, as_given
from planner.itinerary.approach import Approach
from planner.planners.protocol import Blocked, Request, planner_for
from planner.scene.fitting import Misses, has_room, nearest_fits
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch

DECIMALS = 3
_POSES_TRIED = 50_000
_MOST_SECONDS = 2.0


def working_pose(
    scene: Scene, start: CellPose, goal: CellPose, *, moves_start: bool, approach: float = 0.0
) -> tuple[float, ...] | None:
    """The pose nearest to one end with which the query has a plan, in the map's frame and as a message prints it.

    If the other end is blocked too, it is the nearest pose where the body fits.
    """
    grid, world, search = scene.map, scene.world, GridSearch()
    (point, yaw), other = (start, goal) if moves_start else (goal, start)
    is_checkable = grid.contains(other[0]) and other[0] != point and (not moves_start or has_room(world, *other))
    # A millimetre to spare, so that the pose still fits when it is rounded.
    roomy = world._replace(margin=world.margin + 10**-DECIMALS * (1 / grid.resolution + world.reach))
    deadline, misses = _deadline(scene), Misses(point)
    with suppress(PlanningError):
        for near, near_yaw in nearest_fits(roomy, point, yaw, math.inf, deadline, _POSES_TRIED):
            if misses.cover(near):
                continue
            pose = _as_printed(scene, near, near_yaw if len(world.outline) > 1 else yaw)
            stop = grid.pose_to_cells(pose)
            if not has_room(world, *stop) or (approach and not Approach(stop, approach).is_clear(scene)):
                continue
            stop = Approach(stop, approach).entry if approach else stop
            if not is_checkable or has_route(scene, search, [stop, goal] if moves_start else [start, stop], deadline):
                return tuple(as_given(pose))
            misses.add(near)
    return None


def reversing_helps(scene: Scene, start: CellPose, goal: CellPose) -> bool:
    """Whether a robot that may only drive forwards would have a plan if it could reverse."""
    if scene.config.robot.may_back_up:
        return False
    reversing = copy.copy(scene)
    reversing.config = scene.config.updated({"robot.reverse": True})
    with suppress(PlanningError):
        return has_route(reversing, GridSearch(), [start, goal], _deadline(scene))
    return False


def _deadline(scene: Scene) -> Deadline:
    return Deadline(min(scene.config.search.timeout, _MOST_SECONDS))


def _as_printed(scene: Scene, point: complex, yaw: float) -> Pose:
    grid = scene.map
    place, map_yaw = grid.to_map(point), math.remainder(yaw + grid.origin[2], math.tau)
    return round(place.real, DECIMALS), round(place.imag, DECIMALS), round(map_yaw, DECIMALS)


def has_route(scene: Scene, search: GridSearch, stops: list[CellPose], deadline: Deadline) -> bool:
    try:
        planner_for(scene, deadline, search).route(Request(stops, persists=False))
    except Blocked:
        return False
    return True
