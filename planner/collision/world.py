"""A map and a body, in the form that kernels take."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Bytes, Points, Shorts
from planner.base.jit import inlined, signed, unsigned
from planner.collision.primitives import norm
from planner.config.settings import Config
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import MOST_COSTLY, NO_INFORMATION, Costmap
from planner.costmap.zones import NO_ZONES, Zones
from planner.maps import frame

_ROUNDING_METRES = 1e-5  # covers six decimals in a file, and float64 at an origin of billions
_FORGIVEN_METRES = 5e-5  # far more than six decimals lose, and far less than a robot can hold
_TIE_CELLS = 1e-7


class World(NamedTuple):
    """A map and a body. The body is `outline`, a polygon or one point, grown by `margin`."""

    clearance: Shorts
    occupancy: Bytes
    costs: Bytes
    ground: Bytes
    """A cell's least cost by its occupancy; from INSCRIBED up, the reference point may not enter."""
    outline: Points
    margin: float
    reach: float
    """From the reference point to the outline's farthest corner."""
    safety: float
    """What to add to `margin` so that a plan is still clear after it is rounded."""
    forgiven: float
    """The overlap that a check of a finished plan forgives."""
    zones: Zones = NO_ZONES
    slides: bool = False
    """Whether the body may travel in a direction that it does not face."""
    has_solid_edge: bool = False
    """Whether all beyond the map's edge is solid."""


def world_of(costmap: Costmap, config: Config | None = None) -> World:
    """The costmap's own robot on its map, or that of another configuration."""
    config, resolution = config or costmap.config, costmap.map.resolution
    robot = config.planned_robot
    if robot.footprint:
        outline, margin_m = np.array([complex(*corner) for corner in robot.footprint]) / resolution, robot.padding
    else:
        outline, margin_m = np.zeros(1, np.complex128), config.costmap_radius
    ground = costmap.ground_costs.copy()
    if config.costmap.allow_unknown and not config.costmap.is_unmapped_solid:
        ground[NO_INFORMATION] = MOST_COSTLY
    # A body may touch an obstacle, but a bare point or outline may not: that is how it would slip through a corner.
    margin = max(margin_m / resolution - _TIE_CELLS, _TIE_CELLS)
    reach = float(np.abs(outline).max())
    safety = _ROUNDING_METRES / resolution + 1e-6 * reach
    occupancy = costmap.map.data.view(np.uint8)
    forgiven = min(_FORGIVEN_METRES / resolution, 0.01)
    return World(
        costmap.clearance,
        occupancy,
        costmap.costs,
        ground,
        outline,
        margin,
        reach,
        safety,
        forgiven,
        costmap.zones,
        robot.holonomic,
        # A bare point cannot overhang, and may start or end on the edge itself.
        costmap.config.costmap.is_unmapped_solid and bool(reach or margin_m),
    )


is_on_map, _cell_of = inlined(frame.is_on_map), inlined(frame.cell_of)


@inlined
def cell_under(grid: NDArray[Any], point: complex) -> tuple[int, int]:
    """`frame.cell_of`, as an index into one of the map's arrays."""
    row, column = _cell_of(grid.shape, point)
    return unsigned(row), unsigned(column)


@inlined
def is_solid(world: World, row: int, column: int) -> bool:
    """For any cell, on the map or off it."""
    rows, columns = world.clearance.shape
    if 0 <= row < rows and 0 <= column < columns:
        return bool(world.clearance[unsigned(row), unsigned(column)] == 0)
    return world.has_solid_edge


@inlined
def distance_to_edge(world: World, point: complex) -> float:
    """How far a point is inside the map's edge; negative outside it."""
    rows, columns = world.occupancy.shape
    return float(min(point.real, point.imag, columns - point.real, rows - point.imag))


@inlined
def least_distance(world: World, point: complex) -> float:
    """A quick lower bound on the distance to the nearest solid square, within a cell and a half of the truth."""
    rows, columns = world.clearance.shape
    row, column = cell_under(world.costs, point)
    # Off the map, a point is farther from every square than the nearest point on the map is.
    x, y = min(max(point.real, 0.0), columns), min(max(point.imag, 0.0), rows)
    off_centre = norm(complex(x - column - 0.5, y - row - 0.5))
    return float(world.clearance[row, column] / SIXTEENTHS - off_centre)


@inlined
def interpolated(world: World, grid: Bytes | Shorts, point: complex) -> tuple[float, complex]:
    """The bilinear value of one of the world's grids between the centres of its cells, and its gradient."""
    low, high, left, right, share = _centres_round(world, point)
    return _bilinear(
        float(grid[low, left]), float(grid[low, right]), float(grid[high, left]), float(grid[high, right]), share
    )


@inlined
def interpolated_slowness(world: World, point: complex, most: float) -> tuple[float, complex]:
    """The same for the zones' slowness, each cell's up to `most`."""
    (low, high, left, right, share), indices, rules = (
        _centres_round(world, point),
        world.zones.indices,
        world.zones.rules,
    )
    return _bilinear(
        min(rules[indices[low, left]]["slowness"], most),
        min(rules[indices[low, right]]["slowness"], most),
        min(rules[indices[high, left]]["slowness"], most),
        min(rules[indices[high, right]]["slowness"], most),
        share,
    )


@inlined
def _centres_round(world: World, point: complex) -> tuple[int, int, int, int, complex]:
    """Their two rows and two columns, and how far the point is from the first of each to the second."""
    rows, columns = world.costs.shape
    low, left = cell_under(world.costs, point - (0.5 + 0.5j))
    high, right = unsigned(min(signed(low) + 1, rows - 1)), unsigned(min(signed(left) + 1, columns - 1))
    x, y = min(max(point.real - 0.5 - left, 0.0), 1.0), min(max(point.imag - 0.5 - low, 0.0), 1.0)
    return low, high, left, right, complex(x, y)


@inlined
def _bilinear(
    low_left: float, low_right: float, high_left: float, high_right: float, share: complex
) -> tuple[float, complex]:
    low_rise, high_rise = low_right - low_left, high_right - high_left
    below, above = low_left + low_rise * share.real, high_left + high_rise * share.real
    return below + (above - below) * share.imag, complex(low_rise + (high_rise - low_rise) * share.imag, above - below)
