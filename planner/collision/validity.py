"""Measures a finished path against a map: is it still safe?"""

from __future__ import annotations

from dataclasses import dataclass

import msgspec
import numpy as np

from planner.base.arrays import Floats, Points
from planner.base.errors import InputError
from planner.base.jit import inlined, kernel
from planner.collision.body import encloses_solid
from planner.collision.contact import without_contact, without_zone
from planner.collision.ground import track_is_clear
from planner.collision.primitives import moved
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World, world_of
from planner.config.settings import Config
from planner.costmap.costs import LETHAL, Costmap
from planner.maps.frame import cell_of
from planner.plans.motion_models import MotionModel, Motions
from planner.plans.plan import Plan

_PLACE_CELLS = 0.01


@dataclass(frozen=True)
class Validity:
    """True if the path is safe. Otherwise the way to `waypoint` is not, first at `place`."""

    valid: bool
    waypoint: int | None = None
    place: tuple[float, float] | None = None
    problem: str = ""

    def __bool__(self) -> bool:
        return self.valid


def check_plan(costmap: Costmap, plan: Plan) -> Validity:
    """Holds a plan to the guarantee, for its own robot."""
    search = msgspec.structs.replace(costmap.config.search, algorithm=plan.algorithm)
    config = msgspec.structs.replace(costmap.config, robot=plan.robot, search=search)
    return check_path(costmap, plan.poses, plan.motion_model, plan.escape_length, config)


def check_path(
    costmap: Costmap, poses: Floats, model: MotionModel, escape_length: float = 0.0, config: Config | None = None
) -> Validity:
    """Holds map-frame poses to the guarantee, for the costmap's robot or that of another configuration."""
    poses = np.asarray(poses, float)
    if poses.ndim != 2 or poses.shape[1] != 3 or not len(poses) or not np.isfinite(poses).all():
        raise InputError("a path must be one or more poses of three finite numbers: x, y and yaw")
    grid, world = costmap.map, world_of(costmap, config)
    points, yaws = grid.poses_to_cells(poses)
    escape, escaped = escape_length / grid.resolution - world.forgiven, 0
    if escape > 0 and grid.contains(points[0]):
        driven = np.cumsum(np.abs(model.motions(points, yaws).lengths))
        escaped = min(int(np.searchsorted(driven, escape)) + 1, len(driven))
    if escaped:
        others, corner = _escape_world(costmap, config or costmap.config, points[0], yaws[0], driven[escaped - 1])
        index, point, is_body = _fault(others, points[: escaped + 1] - corner, yaws[: escaped + 1], model)
        if index >= 0:
            return _unsafe(costmap, index, point + corner, is_body)
    index, point, is_body = _fault(world, points[escaped:], yaws[escaped:], model)
    return Validity(True) if index < 0 else _unsafe(costmap, escaped + index, point, is_body)


def is_safe(world: World, points: Points, yaws: Floats, model: MotionModel) -> bool:
    """The same test on waypoints in the cell frame, with no escape."""
    return _fault(world, points, yaws, model)[0] < 0


def _fault(world: World, points: Points, yaws: Floats, model: MotionModel) -> tuple[int, complex, bool]:
    return _first_fault(world, points, yaws[0], model.motions(points, yaws))


def _escape_world(costmap: Costmap, config: Config, point: complex, yaw: float, length: float) -> tuple[World, complex]:
    """What an escape from this pose must stay clear of, and where that world's cell frame starts."""
    offset = 0j
    if zone := without_zone(costmap, point, config):
        costmap, offset = Costmap(zone.map, config), zone.corner
    world, corner = without_contact(costmap.map, world_of(costmap, config), point - offset, yaw, length)
    return world, offset + corner


def _unsafe(costmap: Costmap, waypoint: int, point: complex, is_body: bool) -> Validity:
    grid, hair = costmap.map, _PLACE_CELLS * (1 + 1j)
    if is_body or (grid.contains(point) and costmap.costs[cell_of(grid.data.shape, point)] == LETHAL):
        problem = "the body overlaps an obstacle"
    elif not (grid.contains(point - hair) and grid.contains(point + hair)):
        problem = "the robot leaves the map"
    else:
        problem = "the robot enters unknown or forbidden space"
    place = grid.to_map(point)
    return Validity(False, waypoint, (place.real, place.imag), problem)


@kernel
def _first_fault(world: World, points: Points, first_yaw: float, motions: Motions) -> tuple[int, complex, bool]:
    """The first waypoint that is unsafe to reach (-1 if none), at what place, and whether the body is at fault."""
    if encloses_solid(world, points[0], first_yaw):
        return 0, points[0], True
    for index in range(len(points)):
        sweep, slip = Sweep(points[0], first_yaw, 0.0, 0.0), 0.0
        if index:
            step = index - 1
            sweep = Sweep(points[step], motions.yaws[step], motions.lengths[step], motions.turns[step])
            slip = motions.slips[step]
        # No robot drives a step that slips sideways, so allow for whichever way it really goes.
        needed = max(world.margin - world.forgiven + (slip if slip > world.forgiven else 0.0), 1e-9)
        share, is_body = _unsafe_share(world, sweep, needed)
        if share >= 0:
            return index, moved(sweep.point, sweep.yaw, sweep.length * share, sweep.turn * share), is_body
    return -1, 0j, False


@inlined
def _unsafe_share(world: World, sweep: Sweep, needed: float) -> tuple[float, bool]:
    """How far along a motion it becomes unsafe (-1 if never), by bisection, and whether the body is at fault."""
    safe, unsafe, share, is_body = 0.0, 1.0, 1.0, False
    for _ in range(64):
        part = Sweep(sweep.point, sweep.yaw, sweep.length * share, sweep.turn * share)
        strays = not track_is_clear(world, part.point, part.yaw, part.length, part.turn, -world.forgiven)
        hits = not strays and sweep_distance(world, part, needed, needed, world.forgiven / 2) < needed
        if hits or strays:
            unsafe, is_body = share, hits
        elif share == 1:
            return -1.0, False
        else:
            safe = share
        if share < 1 and (unsafe - safe) * (abs(sweep.length) + abs(sweep.turn)) < _PLACE_CELLS / 2:
            break
        share = (safe + unsafe) / 2
    return unsafe, is_body
