"""Holds timed plans to a site's speed limits."""

from __future__ import annotations

import numpy as np

from planner.base.arrays import Floats, Indices
from planner.base.errors import shown
from planner.collision.validity import Validity
from planner.costmap.costs import Costmap
from planner.maps.frame import cells_under
from planner.maps.site_layer import site_layer
from planner.plans.path import Path, equal_parts
from planner.plans.plan import Plan
from planner.plans.sampling import path_of

_PART_CELLS = 0.5
_ROUNDING_CELLS = 0.01
_FORGIVEN = 1.01
_STEPS_AT_ONCE = 512  # bounds the memory that a plan from a file can take


def has_speed_limits(costmap: Costmap) -> bool:
    return bool(costmap.zones.indices.size and costmap.zones.rules["max_speed"].min() < np.inf)


def capped(costmap: Costmap, path: Path) -> tuple[Path, Floats]:
    """The path with a waypoint wherever the limit changes, and each step's limit in cells a second."""
    zones, (steps, begins, ends) = costmap.zones, _parts_of(path, _PART_CELLS)
    a, b = path.poses_at(steps, begins)[0], path.poses_at(steps, ends)[0]
    turns = abs(path.steps["turn"][steps]) * (ends - begins)
    # The box round a part is smaller than a cell, so it overlaps just the cells that its corners are in.
    sag = abs(b - a) * turns / 4 + _ROUNDING_CELLS
    half = abs((b - a).real) / 2 + sag + 1j * (abs((b - a).imag) / 2 + sag)
    corners = (a + b) / 2 + np.array([half, -half, half.conj(), -half.conj()])
    limits = zones.rules["max_speed"][zones.indices[cells_under(zones.indices.shape, corners)]].min(axis=0)
    is_added = (begins > 0) & (limits != np.roll(limits, 1))
    return path.cut(steps[is_added], begins[is_added]), limits[is_added | (begins == 0)] / costmap.map.resolution


def first_lower_limit(costmap: Costmap, path: Path) -> complex | None:
    """Where a path first meets a lower limit than it starts under, if it does."""
    if not has_speed_limits(costmap):
        return None
    path, caps = capped(costmap, path)
    return path.pose(int(lower[0]))[0] if len(lower := np.flatnonzero(caps < caps[0])) else None


def _parts_of(path: Path, longest: float) -> tuple[Indices, Floats, Floats]:
    return equal_parts(np.ceil(abs(path.steps["length"]) / longest).astype(np.intp))


def check_speeds(costmap: Costmap, plan: Plan) -> Validity:
    """For a plan that stays on the map."""
    if plan.speeds is None or not has_speed_limits(costmap):
        return Validity(True)
    zones, whole, squares = costmap.zones, path_of(plan, costmap.map), plan.speeds**2
    for first in range(0, len(squares) - 1, _STEPS_AT_ONCE):
        path = whole.between(first, first + _STEPS_AT_ONCE)
        steps, begins, ends = _parts_of(path, _PART_CELLS / 2)
        shares = (begins + ends) / 2
        points = path.poses_at(steps, shares)[0]
        rules = zones.indices[cells_under(zones.indices.shape, points)]
        # At constant acceleration, it is the square of the speed that is linear in distance.
        speeds = np.sqrt(squares[first + steps] * (1 - shares) + squares[first + steps + 1] * shares)
        if len(over := np.flatnonzero(speeds > _FORGIVEN * zones.rules["max_speed"][rules])):
            at = over[0]
            return _too_fast(costmap, first + int(steps[at]) + 1, points[at], speeds[at], rules[at])
    return Validity(True)


def _too_fast(costmap: Costmap, waypoint: int, point: complex, speed: float, rule: int) -> Validity:
    layer, limit, place = site_layer(costmap.map), costmap.zones.rules["max_speed"][rule], costmap.map.to_map(point)
    assert layer
    names = layer.rules[rule].costly_zones
    zone = next((zone.name for zone in layer.site.zones if zone.name in names and zone.max_speed == limit), None)
    source = "a speed mask" if zone is None else f"zone {shown(zone)}"
    problem = f"the robot drives at {speed:.2f} m/s where {source} allows {limit:g}"
    return Validity(False, waypoint, (float(place.real), float(place.imag)), problem, zone)
