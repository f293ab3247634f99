"""Works out the rule of each cell from a site's cost, speed and one-way zones, and its masks.

A zone holds on every cell that its polygon overlaps. Beside it lie *margins*, which only weigh on a route.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from planner.base import limits
from planner.base.arrays import Bools, Bytes, Shorts, Window, area_of, dilated
from planner.base.errors import InputError, shown
from planner.base.geometry import enclosed_area
from planner.maps.occupancy import OCCUPIED, OccupancyMap
from planner.maps.polygons import cells_overlapped, window_round
from planner.maps.site import Site
from planner.maps.site_layer import SETBACK_METRES, OneWay, Rule
from planner.maps.site_parts import Mask, Zone

MOST_RULES = 1 << 16
_VALUES = OCCUPIED + 1
_BAND_CELLS = 1 << 18
_MARGIN_METRES = 0.1  # for a controller's error
_EDGE_WEIGHT, _LANE_LINE_WEIGHT = 1.5, 3.0
_OPPOSITE = -0.9  # the cosine between the directions of two lanes
_LEAST_DEPTH_METRES = 1.5 * SETBACK_METRES
"""Along its direction. A thinner one-way zone could be crossed backwards within the setback."""


class _RuleGrid:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.indices: Shorts = np.zeros(shape, np.uint16)
        self.rules = [Rule()]
        self._known = {Rule(): 0}

    def paint(self, window: Window, values: Bytes, combined: Callable[[Rule, int], Rule]) -> None:
        """Combines the rule of each cell with its value, unless that is 0."""
        indices, is_set = self.indices[area_of(window)], values != 0
        pairs = indices[is_set].astype(np.int32) * _VALUES + values[is_set]
        table = np.bincount(pairs)
        for pair in np.flatnonzero(table).tolist():
            table[pair] = self._index_of(combined(self.rules[pair // _VALUES], pair % _VALUES))
        indices[is_set] = table[pairs]

    def _index_of(self, rule: Rule) -> int:
        if rule not in self._known:
            if len(self.rules) == MOST_RULES:
                raise InputError(f"the site's zones and masks overlap in more than the limit of {MOST_RULES:,} ways")
            self._known[rule] = len(self.rules)
            self.rules.append(rule)
        return self._known[rule]


def margin_cells(resolution: float) -> float:
    """The radius of the margin round a zone, between cells' centres. Smoothing may cut into its outermost cell."""
    return _MARGIN_METRES / resolution + 1.5


def rules_on(occupancy: OccupancyMap, site: Site, half_width_m: float) -> tuple[Shorts, tuple[Rule, ...], list[str]]:
    """Each cell's index into the rules, the rules, and a remark on each zone or mask that has no effect."""
    grid, remarks, margin = _RuleGrid(occupancy.data.shape), [], margin_cells(occupancy.resolution)
    for zone in site.zones:
        if (zone.cost, zone.max_speed, zone.direction) != (None, None, None):
            window, cells = _cells_of(occupancy, zone, margin)
            grid.paint(window, cells.view(np.uint8), partial(_with_zone, zone))
            if zone.max_speed:
                rim = dilated(cells, margin) & ~cells
                grid.paint(window, rim.view(np.uint8), partial(_with_near_zone, zone.name, zone.max_speed))
            if zone.direction is not None:
                _paint_one_way(grid, occupancy, zone)
            if not cells.any():
                remarks.append(f"zone {shown(zone.name)} lies off the map, so it has no effect")
    for zone in site.zones:
        if zone.direction is not None:
            _paint_lane_lines(grid, occupancy, zone, half_width_m)
    for mask in site.masks:
        if not _paint_mask(grid, occupancy, mask) and mask.kind == "speed":
            remarks.append(f"speed mask {shown(mask.name)} sets no limit on this map")
    return grid.indices, tuple(grid.rules), remarks


def _cells_of(occupancy: OccupancyMap, zone: Zone, border: float, sweep: complex = 0j) -> tuple[Window, Bools]:
    """Those that a zone overlaps as it moves from `-sweep` to `sweep`, in a window with a border of so many cells."""
    corners, beyond = occupancy.to_cells(zone.corners), (border + abs(sweep) + 1) * (1 + 1j)
    window = window_round(np.append(corners - beyond, corners + beyond), occupancy.data.shape)
    shifts = np.linspace(-sweep, sweep, 2 * math.ceil(abs(sweep)) + 1)
    return window, np.logical_or.reduce([cells_overlapped(corners + shift, window) for shift in shifts])


def _direction_and_width_m(occupancy: OccupancyMap, zone: Zone) -> tuple[complex, float]:
    """A one-way zone's direction in the cell frame, and how far it extends across that."""
    assert zone.direction is not None
    across = (zone.corners * cmath.rect(1, -zone.direction)).imag
    return cmath.rect(1, round((zone.direction - occupancy.origin[2]) % math.tau, 12)), float(np.ptp(across))


def _paint_one_way(grid: _RuleGrid, occupancy: OccupancyMap, zone: Zone) -> None:
    """Its margin lies on both sides of its edge, so that no route gains by dipping into it."""
    margin, (direction, width_m) = margin_cells(occupancy.resolution), _direction_and_width_m(occupancy, zone)
    lacking_m = max(_LEAST_DEPTH_METRES - enclosed_area(zone.corners) / width_m, 0.0)
    window, cells = _cells_of(occupancy, zone, margin, direction * lacking_m / 2 / occupancy.resolution)
    grid.paint(window, cells.view(np.uint8), partial(_with_one_way, OneWay(zone.name, direction)))
    edge = dilated(cells, margin) & dilated(~cells, margin)
    grid.paint(window, edge.view(np.uint8), partial(_with_weight, _EDGE_WEIGHT))


def _paint_lane_lines(grid: _RuleGrid, occupancy: OccupancyMap, zone: Zone, half_width_m: float) -> None:
    """The strip of a lane, and of the floor at its ends, in which the body would be too near an opposite lane."""
    direction, width_m = _direction_and_width_m(occupancy, zone)
    if width_m < 2 * half_width_m:
        return
    radius = min(half_width_m + 2 * _MARGIN_METRES, width_m / 2) / occupancy.resolution
    window, cells = _cells_of(occupancy, zone, 2 * radius)
    indices = grid.indices[area_of(window)]
    is_opposite = np.bincount(indices.ravel()) > 0
    for index in np.flatnonzero(is_opposite).tolist():
        is_opposite[index] = any((way.direction / direction).real < _OPPOSITE for way in grid.rules[index].one_ways)
    if is_opposite.any():
        opposite = is_opposite[indices]
        strip = dilated(opposite, radius) & dilated(cells, radius) & (cells | ~opposite)
        grid.paint(window, strip.view(np.uint8), partial(_with_weight, _LANE_LINE_WEIGHT))


def _with_zone(zone: Zone, rule: Rule, _: int) -> Rule:
    if not (zone.cost or zone.max_speed):
        return rule
    return rule._replace(
        cost=max(rule.cost, zone.cost or 0),
        max_speed=min(rule.max_speed, zone.max_speed or math.inf),
        costly_zones=(*rule.costly_zones, zone.name),
    )


def _with_one_way(one_way: OneWay, rule: Rule, _: int) -> Rule:
    if len({one_way.direction, *(way.direction for way in rule.one_ways)}) > limits.OVERLAPPING_DIRECTIONS:
        raise InputError(
            f"zone {shown(one_way.zone)} overlaps one-way zones of {limits.OVERLAPPING_DIRECTIONS} other directions "
            "in one place, which is the limit"
        )
    return rule._replace(one_ways=(*rule.one_ways, one_way))


def _with_near_zone(name: str, max_speed: float, rule: Rule, _: int) -> Rule:
    is_slowest = max_speed < min(rule.max_speed, rule.near_speed)
    return rule._replace(near_speed=max_speed, near_zone=name) if is_slowest else rule


def _with_weight(weight: float, rule: Rule, _: int) -> Rule:
    return rule._replace(weight=max(rule.weight, weight))


def _paint_mask(grid: _RuleGrid, occupancy: OccupancyMap, mask: Mask) -> bool:
    """Samples the mask at the cells' centres, as Nav2 does, and says whether that changed any."""
    has_rule = np.zeros(256, np.bool_)  # by the value as a byte, in which unknown is 255
    has_rule[1:_VALUES] = [_with_mask(mask, Rule(), value) != Rule() for value in range(1, _VALUES)]
    source = mask.grid.data.view(np.uint8)
    source = np.pad(source * has_rule[source], 1)
    if not source.any():
        return False
    rows, columns = occupancy.data.shape
    band_rows, values = max(_BAND_CELLS // columns, 1), np.empty((rows, columns), np.uint8)
    bands = [(bottom, min(bottom + band_rows, rows), 0, columns) for bottom in range(0, rows, band_rows)]
    for band in bands:
        centres = np.arange(columns) + 1j * np.arange(*band[:2])[:, None] + (0.5 + 0.5j)
        mask_points = mask.grid.to_cells(occupancy.to_map(centres)) + (1 + 1j)
        values[area_of(band)] = source[
            mask_points.imag.clip(0, source.shape[0] - 1).astype(int),
            mask_points.real.clip(0, source.shape[1] - 1).astype(int),
        ]
        grid.paint(band, values[area_of(band)], partial(_with_mask, mask))
    if mask.kind == "speed":
        # It maps values to ranks that rise as the limit falls, and those back again.
        ranks = np.array([0, *(range(1, _VALUES) if mask.multiplier < 0 else range(OCCUPIED, 0, -1))], np.uint8)
        slowest = ranks[dilated(ranks[values], margin_cells(occupancy.resolution))]
        slowest *= slowest != values
        for band in bands:
            grid.paint(band, slowest[area_of(band)], partial(_with_near_mask, mask))
    return bool(values.any())


def _with_near_mask(mask: Mask, rule: Rule, value: int) -> Rule:
    near = _with_mask(mask, Rule(max_speed=rule.near_speed, speed_share=rule.near_share), value)
    return rule._replace(near_speed=near.max_speed, near_share=near.speed_share)


def _with_mask(mask: Mask, rule: Rule, value: int) -> Rule:
    if mask.kind == "keepout":
        return rule._replace(cost=max(rule.cost, value)) if value < OCCUPIED else rule
    limit = round(mask.base + mask.multiplier * value, 9)
    if limit <= 0 or (mask.percent and limit > 100):  # Nav2 reads these as no limit
        return rule
    if mask.percent:
        return rule._replace(speed_share=min(rule.speed_share, limit / 100))
    return rule._replace(max_speed=min(rule.max_speed, limit))
