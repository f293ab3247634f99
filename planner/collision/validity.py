"""Measures a finished path against a map: is it still safe?"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from planner.base.arrays import Floats
from planner.base.errors import InputError, shown
from planner.base.jit import inlined, kernel
from planner.collision.body import encloses_solid
from planner.collision.closed_zones import without_zone
from planner.collision.contact import Contact, cells_touched, what_is_near
from planner.collision.ground import track_is_clear
from planner.collision.one_way import first_breach
from planner.collision.primitives import moved, norm
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World, world_of
from planner.config.settings import Config
from planner.costmap.costs import LETHAL, Costmap
from planner.maps.frame import cell_of
from planner.maps.polygons import cells_overlapped
from planner.maps.site_layer import site_layer
from planner.plans.motion_models import MotionModel, Steps
from planner.plans.path import Path
from planner.plans.plan import Plan

_PLACE_CELLS = 0.01
_SCRAPE_CELLS, _PLANNED_SCRAPE_CELLS = 0.5, 0.45
"""How deep a shifted escape may reach into a solid cell. A planner leaves some of that for rounding."""
_GROUND, _BODY, _ONE_WAY = range(3)


class _Fault(NamedTuple):
    waypoint: int
    """The first that is unsafe to reach; -1 if none is."""
    point: complex
    yaw: float
    """The body's, or a one-way zone's own."""
    kind: int


@dataclass(frozen=True)
class Validity:
    """True if the path is safe. Otherwise the way to `waypoint` is not, first at `place`."""

    valid: bool
    waypoint: int | None = None
    place: tuple[float, float] | None = None
    problem: str = ""
    zone: str | None = None
    """The site's zone whose rule the path breaks."""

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
    # NumPy's division can differ in the last bit, which would put a start that was planned on the map's edge off it.
    points[0] = grid.to_cells(complex(*poses[0, :2]))
    path = Path.through(points, yaws, model)
    fault = _fault_of(costmap, config or costmap.config, world, path, escape_length / grid.resolution)
    return Validity(True) if fault.waypoint < 0 else _unsafe(costmap, world, fault)


def first_unsafe_waypoint(costmap: Costmap, world: World, path: Path, escape_length: float) -> int | None:
    """The same test in the cell frame, for the costmap's robot. It is the first that is unsafe to reach."""
    waypoint = _fault_of(costmap, costmap.config, world, path, escape_length).waypoint
    return None if waypoint < 0 else waypoint


def _fault_of(costmap: Costmap, config: Config, world: World, path: Path, escape_length: float) -> _Fault:
    fault = _fault_after_escape(costmap, config, world, path, escape_length)
    driven = path.steps if fault.waypoint < 0 else path.steps[: max(fault.waypoint - 1, 0)]
    if breach := first_breach(costmap, driven, is_finished=True):
        return _Fault(breach.step + 1, breach.point, cmath.phase(breach.direction), _ONE_WAY)
    return fault


def _fault_after_escape(costmap: Costmap, config: Config, world: World, path: Path, escape_length: float) -> _Fault:
    escaped = path.waypoint_at(escape_length - world.forgiven) if costmap.map.contains(path.pose(0)[0]) else 0
    if escaped:
        fault = _escape_fault(costmap, config, world, path.between(0, escaped))
        if fault.waypoint >= 0:
            return fault
    fault = _first_fault(world, path.waypoints[escaped:])
    return fault if fault.waypoint < 0 else fault._replace(waypoint=escaped + fault.waypoint)


def first_unsafe_point(world: World, path: Path) -> complex | None:
    """Where a path with no escape first breaks the guarantee."""
    fault = _first_fault(world, path.waypoints)
    return None if fault.waypoint < 0 else fault.point


def may_escape_along(contact: Contact, path: Path) -> bool:
    """Whether a path from a start that touches obstacles, or a disc's later step, keeps the rules for an escape."""
    return (
        _fault_with_others(contact, path).waypoint < 0
        and _fault_when_shifted(contact, path, _PLANNED_SCRAPE_CELLS).waypoint < 0
    )


def _escape_fault(costmap: Costmap, config: Config, world: World, escape: Path) -> _Fault:
    point, yaw = escape.pose(0)
    if zone := without_zone(costmap, point, config):  # most of the way out of one is driven clear of every wall
        costmap = Costmap(zone.map, config)
        contact = Contact(costmap, world_of(costmap, config), point - zone.corner, yaw, escape.length)
        fault = _fault_with_others(contact, escape.shifted(-zone.corner))
        return fault._replace(point=fault.point + zone.corner)
    contact = Contact(costmap, world, point, yaw, escape.length)
    faults = _fault_with_others(contact, escape), _fault_when_shifted(contact, escape, _SCRAPE_CELLS)
    return min(faults, key=lambda fault: (fault.waypoint < 0, fault.waypoint))


def _fault_with_others(contact: Contact, path: Path) -> _Fault:
    fault = _first_fault(contact.others, path.shifted(-contact.corner).waypoints)
    return fault._replace(point=fault.point + contact.corner)


def _fault_when_shifted(contact: Contact, path: Path, scrape_cells: float) -> _Fault:
    """A robot that overhangs only unmapped space may first turn on the spot, or it could never leave a frontier."""
    first = max(path.waypoint_at(contact.world.forgiven) - 1, 0) if contact.is_only_unmapped else 0
    onward = path.between(first, len(path.steps))
    point, yaw = onward.pose(0)
    if (shift := contact.freeing_shift(yaw if path.model.turns_body else 0.0)) is None:
        return _Fault(first, point, yaw, _BODY)
    fault = _first_fault(contact.eroded(scrape_cells), onward.shifted(shift).waypoints)
    return fault if fault.waypoint < 0 else _Fault(first + fault.waypoint, fault.point - shift, fault.yaw, _BODY)


def _unsafe(costmap: Costmap, world: World, fault: _Fault) -> Validity:
    grid, point, hair = costmap.map, fault.point, _PLACE_CELLS * (1 + 1j)
    zone: str | None
    if fault.kind == _ONE_WAY:
        zone = _one_way_zone(costmap, fault)
        problem = f"the robot drives against one-way zone {shown(zone)}"
    elif zone := _keepout_zone(costmap, world, fault):
        problem = f"the body overlaps keepout zone {shown(zone)}"
    elif fault.kind == _BODY or (grid.contains(point) and costmap.costs[cell_of(grid.data.shape, point)] == LETHAL):
        problem = f"the body overlaps {what_is_near(world, point, fault.yaw)}"
    elif not (grid.contains(point - hair) and grid.contains(point + hair)):
        problem = "the robot leaves the map"
    else:
        problem = "the robot enters unknown or forbidden space"
    place = grid.to_map(point)
    return Validity(False, fault.waypoint, (place.real, place.imag), problem, zone)


def _one_way_zone(costmap: Costmap, fault: _Fault) -> str:
    layer = site_layer(costmap.map)
    assert layer
    one_ways = layer.rules[int(layer.rule_indices[cell_of(layer.cells.shape, fault.point)])].one_ways
    return min(one_ways, key=lambda way: abs(way.direction - cmath.rect(1, fault.yaw))).zone


def _keepout_zone(costmap: Costmap, world: World, fault: _Fault) -> str | None:
    grid, layer = costmap.map, site_layer(costmap.map)
    if not (layer and grid.contains(fault.point)):
        return None
    touched = [cell for cell in cells_touched(world, fault.point, fault.yaw, 5 * _PLACE_CELLS) if layer.cells[cell]]
    for row, column in touched[:1]:
        for zone in layer.site.zones:
            if zone.keepout and cells_overlapped(grid.to_cells(zone.corners), (row, row + 1, column, column + 1)).any():
                return zone.name
    return None


@kernel
def _first_fault(world: World, waypoints: Steps) -> _Fault:
    start, start_yaw = waypoints[0]["point"], waypoints[0]["yaw"]
    if math.isnan(start_yaw):  # a polyline of no length
        start_yaw = 0.0
    if encloses_solid(world, start, start_yaw):
        return _Fault(0, start, start_yaw, _BODY)
    for index in range(len(waypoints)):
        sweep, slip = Sweep(start, start_yaw, 0.0, 0.0, 0.0), 0.0
        if index:
            step = waypoints[index - 1]
            sweep = Sweep(step["point"], step["yaw"], step["length"], step["turn"], step["drift"])
            slip = norm(
                waypoints[index]["point"] - moved(sweep.point, sweep.yaw + sweep.drift, sweep.length, sweep.turn)
            )
        # No robot drives a step that slips sideways, so allow for whichever way it really goes.
        needed = max(world.margin - world.forgiven + (slip if slip > world.forgiven else 0.0), 1e-9)
        share, is_body = _unsafe_share(world, sweep, needed)
        if share >= 0:
            place = moved(sweep.point, sweep.yaw + sweep.drift, sweep.length * share, sweep.turn * share)
            return _Fault(index, place, sweep.yaw + sweep.turn * share, _BODY if is_body else _GROUND)
    return _Fault(-1, 0j, 0.0, _GROUND)


@inlined
def _unsafe_share(world: World, sweep: Sweep, needed: float) -> tuple[float, bool]:
    """How far along a motion it becomes unsafe (-1 if never), by bisection, and whether the body is at fault."""
    safe, unsafe, share, is_body = 0.0, 1.0, 1.0, False
    for _ in range(64):
        part = Sweep(sweep.point, sweep.yaw, sweep.length * share, sweep.turn * share, sweep.drift)
        strays = not track_is_clear(world, part.point, part.yaw + part.drift, part.length, part.turn, -world.forgiven)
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
