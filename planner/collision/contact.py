"""What a start already touches. Its escape may scrape those obstacles, and must clear all others.

The robot is taken to be where the smallest shift that frees it would put it. Moved by that shift, its escape must be
all but clear of everything. That keeps it out of a box that stands against the touched wall.
"""

from __future__ import annotations

import cmath
import math

import numpy as np

from planner.base.arrays import Area, Bools, Bytes, area_of, read_only
from planner.base.jit import kernel, routine
from planner.collision.body import fits, overlaps_cell
from planner.collision.closed_zones import is_near_known_space, without_keepouts
from planner.collision.components import components
from planner.collision.ground import track_ground
from planner.collision.primitives import depth_in, direction, inset
from planner.collision.segments import segment_distance
from planner.collision.world import World, distance_to_edge, is_solid
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import INSCRIBED, LETHAL, MOST_COSTLY, NO_INFORMATION, Costmap
from planner.costmap.zones import NO_ZONES
from planner.maps.frame import cell_of
from planner.maps.occupancy import OCCUPIED, UNKNOWN, OccupancyMap
from planner.maps.site_layer import Keepout

_KEEPOUT = 2  # as a kind of cell, beside 0 for free and 1 for solid
_DIRECTIONS, _HALVINGS = 32, 7
_NEAR_CELLS = 0.05
OBSTACLE, UNMAPPED_SPACE, MAP_EDGE = "an obstacle", "unmapped space", "the map's edge"


def longest_escape(world: World) -> float:
    """How far, in cells, a robot may drive to get clear of what it touches."""
    return 6 * (world.reach + world.margin) + 20


class Contact:
    """What an escape from one pose is tested against. `length` is that of the escape, if it is known."""

    def __init__(self, costmap: Costmap, world: World, point: complex, yaw: float, length: float = 0.0) -> None:
        self._point, self._shifts = point, dict[float, complex | None]()
        self.world = _while_escaping(costmap, world, point)
        """With the ground that the reference point may cross on the way out."""
        row, column = cell_of(world.clearance.shape, point)
        radius = math.ceil(max(length, longest_escape(world)) + world.reach + world.margin) + 3
        area = area_of(costmap.grown((row, row, column, column), radius))
        self.corner = complex(area[1].start, area[0].start)
        """Where the cell frame of `others` starts."""
        clearance = world.clearance[area].copy()
        local = self.world._replace(
            clearance=read_only(clearance),
            occupancy=read_only(world.occupancy[area].copy()),
            costs=read_only(world.costs[area].copy()),
            outline=inset(world.outline, world.forgiven - world.margin),
            zones=NO_ZONES,
        )
        touched, margin = np.zeros(clearance.shape, np.bool_), max(world.margin - world.forgiven, 1e-9)
        _mark_overlapped(local._replace(margin=margin), point - self.corner, yaw, touched)
        overhangs_edge = _overhangs_edge(world._replace(outline=local.outline), point, yaw, margin)
        kinds, is_unknown = _kinds_of_obstacle(costmap.map, world, area), costmap.map.data[area] == UNKNOWN
        self.is_only_unmapped = bool((overhangs_edge or touched.any()) and is_unknown[touched].all())
        """Whether all that the body overlaps is unmapped space, or beyond the edge."""
        if self.is_only_unmapped:
            kinds *= is_unknown
        # The other cells' clearance is now too low, which makes the sweep slower but no less exact.
        clearance.flat[components(kinds, np.flatnonzero(touched), 1)[0]] = SIXTEENTHS // 2
        self.others = local._replace(has_solid_edge=world.has_solid_edge and not overhangs_edge)
        """The world within an escape's reach, less the connected obstacles that the body overlaps."""
        self._walls = world._replace(ground=world.ground * (world.ground == LETHAL))

    def freeing_shift(self, yaw: float) -> complex | None:
        """The smallest shift after which the body would fit at that heading; None if there is none near."""
        if yaw not in self._shifts:
            shift = _freeing_shift(self._walls, self._point, yaw, longest_escape(self._walls) / 2)
            self._shifts[yaw] = None if cmath.isnan(shift) else shift
        return self._shifts[yaw]

    def eroded(self, cells: float) -> World:
        """The whole map, for a body that may reach so far into any solid cell."""
        world = self._walls
        # Moving a polygon's sides in moves its corners farther.
        outline = inset(world.outline, (cells - world.margin) * math.sqrt(0.5))
        return world._replace(outline=outline, margin=max(world.margin - cells, 1e-9))


def _while_escaping(costmap: Costmap, world: World, point: complex) -> World:
    """A published costmap's inscribed zone may be crossed. So may unknown cells, if the whole body must leave them."""
    ground = np.where(world.ground == INSCRIBED, np.uint8(MOST_COSTLY), world.ground)
    if costmap.config.costmap.is_unmapped_solid and is_near_known_space(costmap, point):
        ground[NO_INFORMATION] = MOST_COSTLY
    return world._replace(ground=ground)


def _kinds_of_obstacle(occupancy: OccupancyMap, world: World, area: Area) -> Bytes:
    """A keepout zone and the wall beside it are two obstacles."""
    kinds: Bytes = (world.clearance[area] == 0).view(np.uint8)
    for layer in occupancy.layers:
        if isinstance(layer, Keepout):
            is_wall = world.ground[without_keepouts(occupancy, area)] == world.ground[OCCUPIED]
            kinds[layer.cells[area] & ~is_wall] = _KEEPOUT
    return kinds


def cells_touched(world: World, point: complex, yaw: float, spare: float) -> list[tuple[int, int]]:
    """The row and column of each solid cell that the body comes within `spare` cells of."""
    marked = np.zeros(world.clearance.shape, np.bool_)
    _mark_overlapped(world._replace(margin=world.margin + spare), point, yaw, marked)
    return [(row, column) for row, column in np.argwhere(marked).tolist()]


def what_is_near(world: World, point: complex, yaw: float) -> str:
    """Names what the body touches at a pose, for a message."""
    touched = [world.occupancy[cell] for cell in cells_touched(world, point, yaw, _NEAR_CELLS)]
    if touched and min(touched) == NO_INFORMATION:
        return UNMAPPED_SPACE
    return MAP_EDGE if not touched and _overhangs_edge(world, point, yaw, world.margin + _NEAR_CELLS) else OBSTACLE


def unmapped_within(world: World, point: complex, cells: float) -> str | None:
    """Names the solid unmapped space, or else the solid edge, that is so near a point."""
    disc = world._replace(outline=np.zeros(1, np.complex128), reach=0.0, margin=cells)
    if any(world.occupancy[cell] == NO_INFORMATION for cell in cells_touched(disc, point, 0.0, 0.0)):
        return UNMAPPED_SPACE
    return MAP_EDGE if _overhangs_edge(disc, point, 0.0, cells) else None


def _overhangs_edge(world: World, point: complex, yaw: float, margin: float) -> bool:
    corners = point + world.outline * cmath.rect(1, 0.0 if math.isnan(yaw) else yaw)
    return world.has_solid_edge and any(distance_to_edge(world, corner) < margin for corner in corners.tolist())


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
    halo = world.margin + math.sqrt(0.5)
    reach, inverse, total = world.reach + halo, direction(-yaw), 0.0
    for row in range(math.floor(point.imag - reach), math.ceil(point.imag + reach)):
        for column in range(math.floor(point.real - reach), math.ceil(point.real + reach)):
            if is_solid(world, row, column):
                depth = depth_in(world.outline, (complex(column + 0.5, row + 0.5) - point) * inverse)
                total += max(halo + depth, 0.0) ** 2
    return math.sqrt(total)


@kernel
def _freeing_shift(world: World, point: complex, yaw: float, longest: float) -> complex:
    """NaN if there is none. It looks in widening rings, and then refines the direction."""
    if fits(world, point, yaw):
        return 0j
    stride, step = max(0.25, (world.reach + world.margin) / 100), math.tau / _DIRECTIONS
    for ring in range(1, int(longest / stride) + 1):
        length, angle = ring * stride, 0.0
        for turn in range(_DIRECTIONS):
            shorter = _shortened_shift(world, point, yaw, turn * step, length, stride)
            if shorter < length:
                length, angle = shorter, turn * step
        if length < ring * stride:
            for halving in range(_HALVINGS):
                for other in angle - step / (2 << halving), angle + step / (2 << halving):
                    shorter = _shortened_shift(world, point, yaw, other, length, stride)
                    if shorter < length:
                        length, angle = shorter, other
            return length * direction(angle)
    return complex(math.nan, math.nan)


@routine
def _shortened_shift(world: World, point: complex, yaw: float, angle: float, length: float, stride: float) -> float:
    """The least shift in one direction that frees the body, up to a stride shorter than `length`; else `length`."""
    too_short, trial = max(length - stride, 0.0), length * (1 - 1e-3)  # a tie goes to the earlier direction
    for attempt in range(_HALVINGS):
        place = point + trial * direction(angle)
        if fits(world, place, yaw) and track_ground(world, point, place, 0.0) < INSCRIBED:
            length = trial
        elif attempt == 0:
            break
        else:
            too_short = trial
        trial = (too_short + length) / 2
    return length
