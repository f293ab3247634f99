"""Where the body fits at and near a stop."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from planner.base.arrays import CellPose, Points
from planner.base.deadline import Deadline
from planner.base.jit import kernel, routine, unsigned
from planner.collision.body import disc_fits, fits, twist_is_clear
from planner.collision.ground import track_ground
from planner.collision.primitives import columns_near, depth_in, direction, norm, rows_near
from planner.collision.world import World, distance_to_edge, is_on_map
from planner.config.footprint import inscribed_radius
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import INSCRIBED
from planner.scene.scene import Scene

_HEADINGS_TRIED = [math.tau * turn / 32 for turn in sorted(range(32), key=lambda turn: -math.gcd(turn, 32))]
_MOST_SNUG_HEADINGS = 6  # of those
_FINEST_TURN_CELLS = 0.01  # how far the farthest corner moves between two headings
_SUBCELL_RINGS = 2
_RING_CELLS = 50_000  # a few milliseconds of sorting
_QUARTERS = range(-4 * _SUBCELL_RINGS, 4 * _SUBCELL_RINGS + 1)
_SUBCELL_OFFSETS = sorted((complex(x, y) / 4 for x in _QUARTERS for y in _QUARTERS), key=abs)


def fitting_yaw(world: World, point: complex, yaw: float) -> float | None:
    """`yaw` if the body fits there; for a yaw of NaN, some heading at which it does."""
    if len(world.outline) == 1:
        return yaw if disc_fits(world, point) else None
    if not math.isnan(yaw):
        return yaw if fits(world, point, yaw) else None
    usual = next((heading for heading in _HEADINGS_TRIED if fits(world, point, heading)), None)
    return next(_middle_yaws(world, point), None) if usual is None else usual


def snug_yaws(world: World, point: complex) -> list[float]:
    """The middle of each range of headings at which the body fits; none where it has room to turn much."""
    if len(world.outline) == 1:
        return []
    usual = (heading for heading in _HEADINGS_TRIED if fits(world, point, heading))
    is_roomy = next(itertools.islice(usual, _MOST_SNUG_HEADINGS, None), None) is not None
    return [] if is_roomy else list(_middle_yaws(world, point))


def _middle_yaws(world: World, point: complex) -> Iterator[float]:
    """Of each range of headings at which a footprint fits, however narrow."""
    end = 0.0
    while end < math.tau:
        first, end = _next_fitting_range(world, point, end)
        if first < end:
            yield (first + end) / 2


@kernel
def _next_fitting_range(world: World, point: complex, first_yaw: float) -> tuple[float, float]:
    """Turns the body from a heading towards a full turn. The result is its first and last such heading, or empty."""
    if not is_on_map(world.costs.shape, point) or track_ground(world, point, point, 0.0) >= INSCRIBED:
        return math.tau, math.tau
    yaw, step = first_yaw, _FINEST_TURN_CELLS / world.reach
    while yaw < math.tau:
        yaw += step
        turn = _turn_to_clear(world, point, yaw)
        if turn == 0 and fits(world, point, yaw):
            return yaw - step / 2, _last_fitting(world, point, yaw, step) + step / 2
        yaw += turn
    return math.tau, math.tau


@routine
def _last_fitting(world: World, point: complex, yaw: float, step: float) -> float:
    steps = 0
    while steps * step < math.tau and fits(world, point, yaw + (steps + 1) * step):
        steps += 1
    return yaw + steps * step


@routine
def _turn_to_clear(world: World, point: complex, yaw: float) -> float:
    """The least that the body must turn to get clear of the discs inside the solid cells that it overlaps.

    The same goes for its corners and a solid edge.
    """
    rows, columns = world.clearance.shape
    halo, inverse, turn = world.reach + world.margin, direction(-yaw), 0.0
    for side in range(len(world.outline) if world.has_solid_edge else 0):
        corner = world.outline[side] * inverse.conjugate()
        turn = max(turn, (world.margin - distance_to_edge(world, point + corner)) / norm(corner))
    first_row, end_row = rows_near(point, point, halo, 0, rows)
    for row in range(first_row, end_row):
        column, end = columns_near(point, point, halo, row, 0, columns)
        while column < end:
            room = world.clearance[unsigned(row), unsigned(column)]
            if room == 0:
                centre = (complex(column + 0.5, row + 0.5) - point) * inverse
                turn = max(turn, (depth_in(world.outline, centre) + world.margin + 0.5) / norm(centre))
            column += max(room // SIXTEENTHS, 1)
    return turn


def has_room(world: World, point: complex, yaw: float) -> bool:
    """Whether the body fits with enough to spare for a motion to start or end there."""
    heading = fitting_yaw(world, point, yaw)
    return heading is not None and twist_is_clear(world, point, 0.0 if math.isnan(heading) else heading, 0.0, 0.0, 0.0)


def is_too_large(scene: Scene) -> bool:
    """Whether the body is larger than the whole map, or its inscribed disc fits on none of the floor."""
    world = scene.world
    if world.reach > math.hypot(*world.clearance.shape):
        return True
    if scene.graph.moves.view(np.bool_).any():  # this stops at the first open cell
        return False
    on_floor = world.clearance[world.ground[world.occupancy] < INSCRIBED]
    radius = scene.config.costmap_radius / scene.map.resolution
    return len(on_floor) > 0 and (int(on_floor.max()) + 1) / SIXTEENTHS + math.sqrt(0.5) < radius


class Misses:
    """Poses near a wanted one that proved unreachable. Those right beside them are not worth a search."""

    def __init__(self, wanted: complex) -> None:
        self._wanted, self._points = wanted, np.empty(0, np.complex128)

    def __len__(self) -> int:
        return len(self._points)

    def add(self, point: complex) -> None:
        self._points = np.append(self._points, point)

    def cover(self, point: complex) -> bool:
        return bool(len(self) and np.abs(self._points - point).min() < max(1.0, abs(point - self._wanted) / 4))


def _cells_around(world: World, point: complex, within: float, deadline: Deadline) -> Iterator[complex]:
    """The centres of cells where the inscribed disc fits and the reference point may be, nearest first."""
    least_clearance = world.margin
    if len(world.outline) > 1:
        least_clearance += inscribed_radius(tuple((corner.real, corner.imag) for corner in world.outline.tolist()))
    rows, columns = world.clearance.shape
    within = min(within, max(abs(corner - point) for corner in (0, columns, rows * 1j, columns + rows * 1j)))
    inner, outer = float(_SUBCELL_RINGS), 8.0
    while inner < within:
        deadline.check()
        outer = min(outer, within)
        centres = np.empty(int(math.pi * ((outer + 1) ** 2 - (inner - 1) ** 2)), np.complex128)
        centres = centres[: _ring(world, point, inner, outer, max(int(least_clearance * SIXTEENTHS), 1), centres)]
        yield from centres[np.argsort(np.abs(centres - point), kind="stable")].tolist()
        inner, outer = outer, min(2 * outer, math.sqrt(outer**2 + _RING_CELLS / math.pi))


@kernel
def _ring(world: World, point: complex, inner: float, outer: float, least_sixteenths: int, centres: Points) -> int:
    """Lists the roomy centres that are farther than `inner` and no farther than `outer`, and returns their count."""
    rows, columns = world.clearance.shape
    count = 0
    for row in range(max(int(point.imag - outer), 0), min(int(point.imag + outer) + 1, rows)):
        rise = row + 0.5 - point.imag
        half_chord, half_hole = math.sqrt(max(outer**2 - rise**2, 0.0)), math.sqrt(max(inner**2 - rise**2, 0.0))
        column, end = max(int(point.real - half_chord) - 1, 0), min(int(point.real + half_chord) + 1, columns)
        while column < end:
            centre = complex(column + 0.5, row + 0.5)
            is_roomy = world.clearance[row, column] >= least_sixteenths
            if (
                is_roomy
                and world.ground[world.occupancy[row, column]] < INSCRIBED
                and inner < norm(centre - point) <= outer
            ):
                centres[count], count = centre, count + 1
            is_in_hole = abs(centre.real - point.real) < half_hole - 1
            column = max(column + 1, int(point.real + half_hole) - 1 if is_in_hole else 0)
    return count


def nearest_fits(
    world: World, point: complex, yaw: float, within: float, deadline: Deadline, most_tries: int | None = None
) -> Iterator[CellPose]:
    """Poses at which the body fits, nearest first: a quarter of a cell apart close by, then cell centres."""
    offsets = itertools.takewhile(lambda offset: abs(offset) <= min(within, _SUBCELL_RINGS), _SUBCELL_OFFSETS)
    close, farther = (point + offset for offset in offsets), _cells_around(world, point, within, deadline)
    for candidate in itertools.islice(itertools.chain(close, farther), most_tries):
        deadline.check()
        if (heading := fitting_yaw(world, candidate, yaw)) is not None:
            yield candidate, heading
