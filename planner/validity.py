"""Measures a finished path against a map: is it still safe?"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats, Points
from planner.collision import (
    World,
    direction,
    encloses_solid,
    moved,
    norm,
    sweep_distance,
    track_is_clear,
    world_of,
)
from planner.config import Config
from planner.contact import without_contact, without_zone
from planner.costmap import LETHAL, Costmap
from planner.errors import InputError
from planner.frame import cell_of
from planner.jit import inlined, kernel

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


def check_path(
    costmap: Costmap, poses: Floats, arcs: bool, escape_length: float = 0.0, config: Config | None = None
) -> Validity:
    """Holds map-frame poses to the guarantee, for the costmap's robot or another; `arcs` is for `hybrid`."""
    poses = np.asarray(poses, float)
    if poses.ndim != 2 or poses.shape[1] != 3 or not len(poses) or not np.isfinite(poses).all():
        raise InputError("a path must be one or more poses of three finite numbers: x, y and yaw")
    grid, world = costmap.map, world_of(costmap, config)
    points, yaws = grid.poses_to_cells(poses)
    escape = escape_length / grid.resolution - world.forgiven
    escaped = _waypoint_after(points, yaws, arcs, escape) if grid.contains(points[0]) else 0
    if escaped:
        others, corner = _escape_world(costmap, config or costmap.config, points[0], yaws[0], escape)
        index, point, is_body = _first_fault(others, points[: escaped + 1] - corner, yaws[: escaped + 1], arcs)
        if index >= 0:
            return _unsafe(costmap, index, point + corner, is_body)
    index, point, is_body = _first_fault(world, points[escaped:], yaws[escaped:], arcs)
    return Validity(True) if index < 0 else _unsafe(costmap, escaped + index, point, is_body)


def is_safe(world: World, points: Points, yaws: Floats, *, arcs: bool) -> bool:
    """The same test on waypoints in the cell frame, with no escape."""
    return _first_fault(world, points, yaws, arcs)[0] < 0


def _escape_world(costmap: Costmap, config: Config, point: complex, yaw: float, length: float) -> tuple[World, complex]:
    """What an escape from this pose must stay clear of, and where that world's cell frame starts."""
    offset = 0j
    if zone := without_zone(costmap, point, config):
        costmap, offset = zone.costmap, zone.corner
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


@inlined
def motion_to(points: Points, yaws: Floats, arcs: bool, index: int) -> tuple[float, float, float]:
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
def _waypoint_after(points: Points, yaws: Floats, arcs: bool, length: float) -> int:
    """The first waypoint that is at least this far along, or else the last."""
    index = 0
    while length > 0 and index < len(points) - 1:
        index += 1
        length -= abs(motion_to(points, yaws, arcs, index)[1])
    return index


@kernel
def _first_fault(world: World, points: Points, yaws: Floats, arcs: bool) -> tuple[int, complex, bool]:
    """The first waypoint whose motion is unsafe (-1 if none), where it becomes so, and whether the body is at fault."""
    if encloses_solid(world, points[0], yaws[0]):
        return 0, points[0], True
    forgiven = world.forgiven
    for index in range(len(points)):
        start = points[max(index - 1, 0)]
        yaw, length, turn = motion_to(points, yaws, arcs, index)
        # No robot drives a step that slips sideways, so allow for whichever way it really goes.
        slip = _slips(points, yaw, length, turn, index) if arcs else 0.0
        needed = max(world.margin - forgiven + (slip if slip > forgiven else 0.0), 1e-9)
        safe, unsafe, is_body = 0.0, 1.0, False
        for attempt in range(64):  # the whole motion, and then, if that fails, a bisection for the place
            share = (safe + unsafe) / 2 if attempt else 1.0
            part, part_turn = length * share, turn * share
            strays = not track_is_clear(world, start, yaw, part, part_turn, -forgiven)
            hits = (
                not strays and sweep_distance(world, start, yaw, part, part_turn, needed, needed, forgiven / 2) < needed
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
