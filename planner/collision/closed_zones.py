"""Floor that is closed only by rule: keepout zones, and specks of unknown space. A robot that is in one may leave."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Area, Bools, Int8s, area_of, window_holding
from planner.collision.components import components
from planner.config.settings import Config
from planner.costmap.costs import Costmap
from planner.maps.frame import cell_of
from planner.maps.occupancy import OCCUPIED, UNKNOWN, OccupancyMap
from planner.maps.site_layer import Keepout, site_layer

_JUST_INSIDE_METRES = 0.15  # from known floor: no more than an error of localisation


class Surroundings(NamedTuple):
    """A part of the map, whose own cell frame starts at `corner`."""

    map: OccupancyMap
    corner: complex
    area: Area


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
    data = np.where(zone[area], without_keepouts(occupancy, area), occupancy.data[area])
    data[zone[area] & (occupancy.data[area] == UNKNOWN)] = 0
    # Walls stand where the map was cut, since the body could touch what lies beyond. A solid edge does as much.
    for is_cut, side in (
        (bottom, data[0]),
        (len(zone) - top, data[-1]),
        (left, data.T[0]),
        (len(zone.T) - right, data.T[-1]),
    ):
        if is_cut and not config.costmap.is_unmapped_solid:
            side[:] = OCCUPIED
    part = OccupancyMap(data, occupancy.resolution, occupied_from=occupancy.occupied_from)
    if layer := site_layer(occupancy):
        part = part.with_layer(layer.one_ways_within(area))
    return Surroundings(part, complex(left, bottom), area)


def _closed_by_rule(costmap: Costmap, point: complex) -> Bools | None:
    """The cells of the keepout zone that a point is in or, if it is just inside unknown space that is not solid, those
    near it.
    """
    occupancy = costmap.map
    keepouts = [layer.cells for layer in occupancy.layers if isinstance(layer, Keepout)]
    cell = cell_of(occupancy.data.shape, point)
    if any(cells[cell] for cells in keepouts):
        zone, seed = (
            np.zeros(occupancy.data.shape, np.bool_),
            np.array([np.ravel_multi_index(cell, occupancy.data.shape)]),
        )
        zone.flat[components(np.logical_or.reduce(keepouts).view(np.uint8), seed, 1)[0]] = True
        return zone
    is_forbidden = occupancy.data[cell] == UNKNOWN and not costmap.config.costmap.allow_unknown
    if not (is_forbidden and costmap.clearance[cell] and is_near_known_space(costmap, point)):
        return None
    area, is_near = _cells_within(costmap, point, 2 * _JUST_INSIDE_METRES)
    zone = np.zeros(occupancy.data.shape, np.bool_)
    zone[area] = is_near & (occupancy.data[area] == UNKNOWN) & (costmap.clearance[area] > 0)
    return zone


def is_near_known_space(costmap: Costmap, point: complex) -> bool:
    area, is_near = _cells_within(costmap, point, _JUST_INSIDE_METRES)
    return bool((costmap.map.data[area][is_near] != UNKNOWN).any())


def _cells_within(costmap: Costmap, point: complex, metres: float) -> tuple[Area, Bools]:
    (row, column), radius = cell_of(costmap.costs.shape, point), metres / costmap.map.resolution
    area = area_of(costmap.grown((row, row + 1, column, column + 1), math.ceil(radius)))
    rows, columns = np.ogrid[area]
    apart = np.hypot((abs(rows + 0.5 - point.imag) - 0.5).clip(0), (abs(columns + 0.5 - point.real) - 0.5).clip(0))
    return area, apart <= radius


def without_keepouts(occupancy: OccupancyMap, area: Area) -> Int8s:
    """The occupancy without what is closed only by rule."""
    return occupancy.painted(area, (layer for layer in occupancy.layers if not isinstance(layer, Keepout)))
