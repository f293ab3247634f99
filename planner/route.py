"""What either search hands back, in the cell frame, and what both need at a route's ends."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Points
from planner.clearance import SIXTEENTHS
from planner.collision import World, fits
from planner.costmap import INSCRIBED
from planner.deadline import Deadline
from planner.errors import Reason
from planner.footprint import inscribed_radius

Stop = tuple[complex, float]
"""A point in the cell frame and a yaw, which is NaN for any heading."""

_HEADINGS_TRIED = [math.tau * turn / 32 for turn in sorted(range(32), key=lambda turn: -math.gcd(turn, 32))]
_SUBCELL_RINGS = 2
_QUARTERS = range(-4 * _SUBCELL_RINGS, 4 * _SUBCELL_RINGS + 1)
_SUBCELL_OFFSETS = sorted((complex(x, y) / 4 for x in _QUARTERS for y in _QUARTERS), key=abs)


class Route(NamedTuple):
    points: Points
    yaws: Floats
    lengths: Floats
    """The signed length of the step that reaches each waypoint; 0 for the first."""
    cost: float
    expansions: int
    escape_length: float
    goal_moved: bool


class Blocked(Exception):
    """One leg of a route has no answer. The Planner turns this into a PlanningError that explains itself."""

    def __init__(self, reason: Reason, start: Stop, goal: Stop) -> None:
        super().__init__(reason)
        self.reason, self.start, self.goal = reason, start, goal


def fitting_yaw(world: World, point: complex, yaw: float) -> float | None:
    """`yaw` if the body fits there; for a yaw of NaN, some heading at which it does."""
    if len(world.outline) == 1:
        return yaw if fits(world, point, 0.0) else None
    return next(
        (heading for heading in (_HEADINGS_TRIED if math.isnan(yaw) else [yaw]) if fits(world, point, heading)), None
    )


def cells_around(world: World, point: complex, within: float, least_clearance: float) -> Iterator[Points]:
    """The centres of cells with that clearance where the reference point may be, in widening rings, nearest first."""
    rows, columns = world.clearance.shape
    inner, outer = -1.0, 8.0
    while inner < min(within, rows + columns + abs(point)):
        outer = min(outer, within)
        bottom, left = max(int(point.imag - outer), 0), max(int(point.real - outer), 0)
        window = slice(bottom, max(int(point.imag + outer) + 1, 0)), slice(left, max(int(point.real + outer) + 1, 0))
        roomy = world.clearance[window] >= max(int(least_clearance * SIXTEENTHS), 1)
        row, column = np.nonzero(roomy & (world.ground.take(world.occupancy[window]) < INSCRIBED))
        centres = column + (left + 0.5) + 1j * (row + (bottom + 0.5))
        distances = np.abs(centres - point)
        ring = np.flatnonzero((distances > inner) & (distances <= outer))
        yield centres[ring[np.argsort(distances[ring], kind="stable")]]
        inner, outer = outer, 2 * outer


def nearest_fits(
    world: World, point: complex, yaw: float, within: float, deadline: Deadline, most_tries: int | None = None
) -> Iterator[Stop]:
    """Poses at which the body fits, nearest first: a quarter of a cell apart close by, then cell centres."""
    close = [point + offset for offset in _SUBCELL_OFFSETS if abs(offset) <= min(within, _SUBCELL_RINGS)]
    inner_radius = world.margin
    if len(world.outline) > 1:
        inner_radius += inscribed_radius(tuple((corner.real, corner.imag) for corner in world.outline.tolist()))
    farther = (
        centre
        for ring in cells_around(world, point, within, inner_radius)
        for centre in ring.tolist()
        if abs(centre - point) > _SUBCELL_RINGS
    )
    for candidate in itertools.islice(itertools.chain(close, farther), most_tries):
        deadline.check()
        if (heading := fitting_yaw(world, candidate, yaw)) is not None:
            yield candidate, heading
