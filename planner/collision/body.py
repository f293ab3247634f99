"""Whether the body fits at a pose, and whether it keeps the guarantee along a motion."""

from __future__ import annotations

from planner.base.jit import kernel, routine, unsigned
from planner.collision.ground import ARC_TOLERANCE, track_ground, track_is_clear
from planner.collision.one_way import line_keeps_direction
from planner.collision.primitives import columns_near, direction, is_inside, rows_near, segment_to_square
from planner.collision.segments import long_segment_distance
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World, is_on_map
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import INSCRIBED
from planner.maps import frame
from planner.plans.motion_models import Steps


@kernel
def line_is_clear(world: World, a: complex, b: complex) -> bool:
    """Whether a disc keeps the guarantee from `a` to `b`, exactly, and has no setback in a one-way zone."""
    return (not world.zones.has_one_way or line_keeps_direction(world.zones, a, b)) and disc_passes(world, a, b)


@kernel
def disc_passes(world: World, a: complex, b: complex) -> bool:
    """The same whatever one-way zones say."""
    is_apart = long_segment_distance(world, a, b, world.margin, world.margin) >= world.margin
    return is_apart and track_ground(world, a, b, 0.0) < INSCRIBED


@kernel
def lines_are_clear(world: World, waypoints: Steps) -> bool:
    """`disc_passes` along a polyline."""
    for index in range(1, len(waypoints)):
        if not disc_passes(world, waypoints[index - 1]["point"], waypoints[index]["point"]):
            return False
    return True


def disc_fits(world: World, point: complex) -> bool:
    """`fits` for a disc, which spares compiling the sweep."""
    if not frame.is_on_map(world.costs.shape, point):
        return False
    cell = frame.cell_of(world.costs.shape, point)
    is_roomy = world.clearance.item(cell) > (world.margin + 1) * SIXTEENTHS
    return (is_roomy and world.ground.item(world.occupancy.item(cell)) < INSCRIBED) or line_is_clear(
        world, point, point
    )


@kernel
def fits(world: World, point: complex, yaw: float) -> bool:
    """Whether the body is clear at a pose, inside as well as out, with its reference point where that may be."""
    if not is_on_map(world.costs.shape, point) or track_ground(world, point, point, 0.0) >= INSCRIBED:
        return False
    if sweep_distance(world, Sweep(point, yaw, 0.0, 0.0, 0.0), world.margin, world.margin, 0.0) < world.margin:
        return False
    return not encloses_solid(world, point, yaw)


@routine
def encloses_solid(world: World, point: complex, yaw: float) -> bool:
    if len(world.outline) == 1:
        return False
    rows, columns = world.clearance.shape
    inverse = direction(-yaw)
    first_row, end_row = rows_near(point, point, world.reach, 0, rows)
    for row in range(first_row, end_row):
        column, end = columns_near(point, point, world.reach, row, 0, columns)
        while column < end:
            room = world.clearance[unsigned(row), unsigned(column)]
            if room == 0 and is_inside(world.outline, (complex(column + 0.5, row + 0.5) - point) * inverse):
                return True
            column += max(room // SIXTEENTHS, 1)
    return False


@routine
def overlaps_cell(world: World, point: complex, yaw: float, row: int, column: int) -> bool:
    centre, heading = complex(column + 0.5, row + 0.5), direction(yaw)
    for side in range(len(world.outline)):
        tail, head = point + heading * world.outline[side - 1], point + heading * world.outline[side]
        if segment_to_square(tail, head, centre, 0.5) < world.margin:
            return True
    return is_inside(world.outline, (centre - point) * heading.conjugate())


@kernel
def twist_is_clear(world: World, point: complex, yaw: float, length: float, turn: float, drift: float) -> bool:
    """Whether the guarantee holds all along a motion from a pose that fits, even after rounding."""
    return traced_motion_is_clear(world, Sweep(point, yaw, length, turn, drift), 1.0)


@routine
def traced_motion_is_clear(world: World, sweep: Sweep, sense: float) -> bool:
    """The same for a motion that starts at the sweep's pose or, with a `sense` of -1, ends there."""
    point, course, length, turn = sweep.point, sweep.yaw + sweep.drift, sense * sweep.length, sense * sweep.turn
    needed = world.margin + world.safety
    if (
        sweep_distance(world, Sweep(point, sweep.yaw, length, turn, sweep.drift), needed, needed, ARC_TOLERANCE)
        < needed
    ):
        return False
    return track_is_clear(world, point, course, length, turn, world.safety)
