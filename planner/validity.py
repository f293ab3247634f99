"""Measures a finished path against a map: is it still safe, and by how much?"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats, Points
from planner.collision import (
    ARC_TOLERANCE,
    World,
    direction,
    encloses_solid,
    least_distance,
    long_segment_distance,
    moved,
    norm,
    sweep_distance,
    track_is_clear,
    while_escaping,
    world_of,
)
from planner.config import Config
from planner.costmap import Costmap
from planner.errors import InputError
from planner.jit import inlined, kernel
from planner.occupancy import OCCUPIED

_PLACE_CELLS = 0.01
_FAR_CELLS = 64  # so far from everything, one look at a pose is cheaper than sweeping the motions near it
_FORGIVEN_METRES = 5e-5  # far more than six decimals lose, and far less than a robot can hold


@dataclass(frozen=True)
class Validity:
    """True if the path is safe. Otherwise the way to `waypoint` is not, first at `place`."""

    valid: bool
    waypoint: int | None = None
    place: tuple[float, float] | None = None
    problem: str = ""

    def __bool__(self) -> bool:
        return self.valid


def check_path(
    costmap: Costmap, poses: Floats, arcs: bool, escape_length: float = 0.0, config: Config | None = None
) -> Validity:
    """Holds map-frame poses to the guarantee, for the costmap's robot or another; `arcs` is for `hybrid`."""
    poses = np.asarray(poses, float)
    if poses.ndim != 2 or poses.shape[1] != 3 or not len(poses) or not np.isfinite(poses).all():
        raise InputError("a path must be one or more poses of three finite numbers: x, y and yaw")
    grid, world = costmap.map, world_of(costmap, config)
    points, yaws = grid.poses_to_cells(poses)
    forgiven = min(_FORGIVEN_METRES / grid.resolution, 0.01)
    escape = escape_length / grid.resolution
    index, point, is_body = _first_fault(world, while_escaping(world), points, yaws, arcs, escape, forgiven)
    if index < 0:
        return Validity(True)
    rows, columns = grid.data.shape
    if is_body or (grid.contains(point) and grid.data[int(point.imag), int(point.real)] == OCCUPIED):
        problem = "the body overlaps an obstacle"
    elif min(point.real, point.imag, columns - point.real, rows - point.imag) < _PLACE_CELLS:
        problem = "the robot leaves the map"
    else:
        problem = "the robot enters unknown or forbidden space"
    place = grid.to_map(point)
    return Validity(False, index, (place.real, place.imag), problem)


@inlined
def _motion(points: Points, yaws: Floats, arcs: bool, index: int) -> tuple[float, float, float]:
    """The yaw, length and turn of the motion that reaches a waypoint. The first is reached by standing still."""
    before = max(index - 1, 0)
    step = points[index] - points[before]
    if not arcs:
        return math.atan2(step.imag, step.real), norm(step), 0.0
    turn = (yaws[index] - yaws[before] + math.pi) % math.tau - math.pi
    ahead = (step * direction(-yaws[before] - turn / 2)).real
    return yaws[before], ahead * (turn / 2 / math.sin(turn / 2) if abs(turn) > 1e-9 else 1.0), turn


@inlined
def _slips(points: Points, yaw: float, length: float, turn: float, index: int) -> float:
    """How far a waypoint lies from the end of the arc towards it."""
    return norm(moved(points[max(index - 1, 0)], yaw, length, turn) - points[index])


@kernel
def _first_fault(
    world: World, escaping_world: World, points: Points, yaws: Floats, arcs: bool, escape: float, forgiven: float
) -> tuple[int, complex, bool]:
    """The first waypoint whose motion is unsafe (-1 if none), where it becomes so, and whether the body is at fault."""
    travelled, has_escaped = 0.0, False
    for index in range(len(points)):
        start = points[max(index - 1, 0)]
        yaw, length, turn = _motion(points, yaws, arcs, index)
        is_escaping = travelled < escape - forgiven
        travelled += abs(length)
        # No robot drives a step that slips sideways, so allow for whichever way it really goes.
        slip = _slips(points, yaw, length, turn, index) if arcs else 0.0
        needed = max(world.margin - forgiven + (slip if slip > forgiven else 0.0), 1e-9)
        if not is_escaping and not has_escaped and encloses_solid(world, start, yaw):
            return index, start, True
        has_escaped = not is_escaping
        safe, unsafe, is_body = 0.0, 1.0, False
        for attempt in range(64):  # the whole motion, and then, if that fails, a bisection for the place
            share = (safe + unsafe) / 2 if attempt else 1.0
            part, part_turn = length * share, turn * share
            strays = not track_is_clear(
                escaping_world if is_escaping else world, start, yaw, part, part_turn, -forgiven
            )
            hits = not (strays or is_escaping) and (
                sweep_distance(world, start, yaw, part, part_turn, needed, needed, forgiven / 2) < needed
            )
            if hits or strays:
                unsafe, is_body = share, hits
            else:
                safe = share
            if (unsafe - safe) * (abs(length) + abs(turn)) < _PLACE_CELLS / 2 and (safe == 1 or attempt):
                break
        if safe < 1:
            return index, moved(start, yaw, length * unsafe, turn * unsafe), is_body
    return -1, 0j, False


@kernel
def least_clearance(world: World, points: Points, yaws: Floats, lengths: Floats, arcs: bool, escape: float) -> float:
    """From the body to the nearest obstacle along a safe route, after its escape, in cells."""
    first, travelled = 0, 0.0
    while travelled < escape - 1e-6 and first < len(points) - 1:
        first += 1
        travelled += abs(lengths[first])
    # Starting where it looks tightest lets the clearance field dismiss nearly all the rest.
    tightest, room = first, math.inf
    for candidate in range(first, len(points)):
        here = least_distance(world, points[candidate])
        if here < room:
            tightest, room = candidate, here
    least = math.inf
    for limit in (room + 2, math.inf):  # the field's word is enough, unless the nearest obstacle is past its horizon
        least = sweep_distance(world, points[tightest], yaws[tightest], 0.0, 0.0, limit, 0.0, 0.0)
        if least < limit:
            break
    if least > _FAR_CELLS:  # there the field could not say which waypoint is tightest
        least = sweep_distance(world, points[-1], yaws[-1], 0.0, 0.0, least, 0.0, 0.0)
    index, spare = first, 0.0
    while index < len(points) - 1 and least < math.inf:
        start, index = index, index + 1
        if arcs:
            yaw, length, turn = _motion(points, yaws, arcs, index)
            travel = abs(length) + abs(turn) * world.reach
            if least > _FAR_CELLS and spare < travel:
                spare = sweep_distance(world, points[start], yaw, 0.0, 0.0, 1.25 * least, 0.0, 0.0) - least
            spare -= travel
            if spare < 0:
                least = sweep_distance(world, points[start], yaw, length, turn, least, 0.0, ARC_TOLERANCE / 4)
        else:
            step = points[index] - points[start]
            while index < len(points) - 1 and norm(points[index + 1] - points[index] - step) < 1e-9:
                index += 1
            least = long_segment_distance(world, points[start], points[index], least, 0.0)
    return max(least - world.margin, 0.0)
