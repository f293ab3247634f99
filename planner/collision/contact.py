"""What a start already touches. Its escape may scrape those obstacles, and must clear all others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Area, Bools, Int8s, area_of, read_only, window_holding
from planner.base.jit import kernel
from planner.collision.body import overlaps_cell
from planner.collision.components import components
from planner.collision.primitives import depth_in, direction, inset
from planner.collision.segments import segment_distance
from planner.collision.world import World, while_escaping
from planner.config.settings import Config
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import Costmap
from planner.costmap.zones import NO_ZONES
from planner.maps.frame import cell_of
from planner.maps.occupancy import OCCUPIED, UNKNOWN, OccupancyMap
from planner.maps.site_layer import Keepout, site_layer

_KEEPOUT = 2  # as a kind of cell, beside 0 for free and 1 for solid
_JUST_INSIDE_METRES = 0.15  # from known floor: no more than an error of localisation


class Surroundings(NamedTuple):
    """A part of the map, whose own cell frame starts at `corner`."""

    map: OccupancyMap
    corner: complex
    area: Area


def longest_escape(world: World) -> float:
    """How far, in cells, a robot may drive to get clear of what it touches."""
    return 6 * (world.reach + world.margin) + 20


def without_contact(
    occupancy: OccupancyMap, world: World, point: complex, yaw: float, length: float = 0.0
) -> tuple[World, complex]:
    """The world within an escape's reach, less the connected obstacles that the body overlaps at this pose.

    The second result is where its cell frame starts. `length` is that of the escape, if it is known.
    """
    row, column = cell_of(world.clearance.shape, point)
    radius = math.ceil(max(length, longest_escape(world)) + world.reach + world.margin) + 3
    area = slice(max(row - radius, 0), row + radius), slice(max(column - radius, 0), column + radius)
    corner = complex(area[1].start, area[0].start)
    clearance = world.clearance[area].copy()
    kinds = (clearance == 0).view(np.uint8)
    for layer in occupancy.layers:
        if isinstance(layer, Keepout):  # a zone and the wall beside it are two obstacles
            kinds[layer.cells[area] & (world.ground[_real(occupancy, area)] != world.ground[OCCUPIED])] = _KEEPOUT
    local = while_escaping(world)._replace(
        clearance=read_only(clearance),
        occupancy=read_only(world.occupancy[area].copy()),
        costs=read_only(world.costs[area].copy()),
        outline=inset(world.outline, world.forgiven - world.margin),
        zones=NO_ZONES,
    )
    touched = np.zeros(kinds.shape, np.bool_)
    _mark_overlapped(local._replace(margin=max(world.margin - world.forgiven, 1e-9)), point - corner, yaw, touched)
    # The other cells' clearance is now too low, which makes the sweep slower but no less exact.
    clearance.flat[components(kinds, np.flatnonzero(touched), 1)[0]] = SIXTEENTHS // 2
    return local, corner


def without_zone(costmap: Costmap, point: complex, config: Config) -> Surroundings | None:
    """The keepout zone or the rim of unknown space that a point is in, with room round it, as if it were open floor.

    None if the point is in neither.
    """
    occupancy = costmap.map
    if not occupancy.contains(point) or (zone := _closed_by_rule(costmap, point)) is None:
        return None
    robot = config.robot
    room_m = 4 * (robot.circumscribed_radius + robot.padding) + 2 * robot.min_turning_radius
    bounds = window_holding(zone)
    assert bounds
    bottom, top, left, right = window = costmap.grown(bounds, math.ceil(room_m / occupancy.resolution) + 8)
    area = area_of(window)
    data = np.where(zone[area], _real(occupancy, area), occupancy.data[area])
    data[zone[area] & (occupancy.data[area] == UNKNOWN)] = 0
    # Walls stand where the map was cut, since the body could touch what lies beyond.
    for is_cut, side in (
        (bottom, data[0]),
        (len(zone) - top, data[-1]),
        (left, data.T[0]),
        (len(zone.T) - right, data.T[-1]),
    ):
        if is_cut:
            side[:] = OCCUPIED
    part = OccupancyMap(data, occupancy.resolution, occupied_from=occupancy.occupied_from)
    if layer := site_layer(occupancy):
        part = part.with_layer(layer.one_ways_within(area))
    return Surroundings(part, complex(left, bottom), area)


def _closed_by_rule(costmap: Costmap, point: complex) -> Bools | None:
    """The cells of the keepout zone that a point is in or, if it is just inside unknown space, those near it."""
    occupancy = costmap.map
    keepouts = [layer.cells for layer in occupancy.layers if isinstance(layer, Keepout)]
    cell = row, column = cell_of(occupancy.data.shape, point)
    if any(cells[cell] for cells in keepouts):
        zone, seed = (
            np.zeros(occupancy.data.shape, np.bool_),
            np.array([np.ravel_multi_index(cell, occupancy.data.shape)]),
        )
        zone.flat[components(np.logical_or.reduce(keepouts).view(np.uint8), seed, 1)[0]] = True
        return zone
    if occupancy.data[cell] != UNKNOWN or costmap.config.costmap.allow_unknown:
        return None
    depth = _JUST_INSIDE_METRES / occupancy.resolution
    area = area_of(costmap.grown((row, row + 1, column, column + 1), math.ceil(2 * depth)))
    rows, columns = np.ogrid[area]
    apart = np.hypot((abs(rows + 0.5 - point.imag) - 0.5).clip(0), (abs(columns + 0.5 - point.real) - 0.5).clip(0))
    is_unknown = occupancy.data[area] == UNKNOWN
    if is_unknown[apart <= depth].all():
        return None
    zone = np.zeros(occupancy.data.shape, np.bool_)
    zone[area] = is_unknown & (apart <= 2 * depth)
    return zone


def cells_touched(world: World, point: complex, yaw: float, spare: float) -> list[tuple[int, int]]:
    """The row and column of each solid cell that the body comes within `spare` cells of."""
    marked = np.zeros(world.clearance.shape, np.bool_)
    _mark_overlapped(world._replace(margin=world.margin + spare), point, yaw, marked)
    return [(row, column) for row, column in np.argwhere(marked).tolist()]


def _real(occupancy: OccupancyMap, area: Area) -> Int8s:
    """The occupancy without what is closed only by rule."""
    return occupancy.painted(area, (layer for layer in occupancy.layers if not isinstance(layer, Keepout)))


@kernel
def _mark_overlapped(world: World, point: complex, yaw: float, marked: Bools) -> None:
    rows, columns = world.clearance.shape
    reach = world.reach + world.margin + 1
    for row in range(int(max(point.imag - reach, 0)), int(min(point.imag + reach + 1, rows))):
        for column in range(int(max(point.real - reach, 0)), int(min(point.real + reach + 1, columns))):
            marked[row, column] = world.clearance[row, column] == 0 and overlaps_cell(world, point, yaw, row, column)


@kernel
def overlap_depth(world: World, point: complex, yaw: float) -> float:
    """How deep the body is in obstacles, in cells. For a polygon, the root of the squared depths of all cells."""
    if len(world.outline) == 1:
        return world.margin - segment_distance(world, point, point, world.margin)
    rows, columns = world.clearance.shape
    halo = world.margin + math.sqrt(0.5)
    reach, inverse, total = world.reach + halo, direction(-yaw), 0.0
    for row in range(int(max(point.imag - reach, 0)), int(min(point.imag + reach + 1, rows))):
        for column in range(int(max(point.real - reach, 0)), int(min(point.real + reach + 1, columns))):
            if world.clearance[row, column] == 0:
                depth = depth_in(world.outline, (complex(column + 0.5, row + 0.5) - point) * inverse)
                total += max(halo + depth, 0.0) ** 2
    return math.sqrt(total)
