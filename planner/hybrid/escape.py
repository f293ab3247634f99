"""Ways out of a start at which the body already touches an obstacle."""

from __future__ import annotations

import math
from collections.abc import Iterator

from planner.collision import (
    ARC_TOLERANCE,
    World,
    direction,
    fits,
    is_inside,
    moved,
    segment_distance,
    to_segment_squared,
    track_is_clear,
    while_escaping,
)
from planner.deadline import Deadline
from planner.hybrid.path import Steps, driven
from planner.hybrid.steering import Steering
from planner.jit import kernel

_HEADINGS = 16
_RADII = (1, 2, 4, 16, 64)
"""Of the arcs tried, in turning radii. A long body that lies along a wall can leave it only gently."""
_SLACKS = (1e-6, 0.25)
"""By how many cells the overlap may deepen: not at all or, failing that, by what a swinging tail needs."""


def escapes(world: World, steering: Steering, point: complex, yaw: float, deadline: Deadline) -> list[Steps]:
    """Short drivable paths to poses that fit, along which the overlap never deepens; the shortest comes first."""
    roomy = world._replace(margin=world.margin + world.safety + 2 * ARC_TOLERANCE)
    headings = [math.tau * turn / _HEADINGS for turn in range(_HEADINGS)] if math.isnan(yaw) else [yaw]
    for slack in _SLACKS:
        found = [
            driven(point, heading, motions)
            for heading in headings
            for spin, gear, curvature in _openings(steering, may_spin=not math.isnan(yaw))
            if (motions := _back_out(roomy, point, heading, spin, gear, curvature, slack, deadline))
        ]
        if found:
            return sorted(found, key=lambda steps: (abs(steps[-1]["length"]), abs(steps["turn"]).sum()))
    return []


def _openings(steering: Steering, may_spin: bool) -> Iterator[tuple[float, float, float]]:
    """A turn on the spot, a gear and a curvature."""
    for gear in (1.0, -1.0) if steering.may_reverse else (1.0,):
        yield 0.0, gear, 0.0
        for radius in _RADII:
            yield 0.0, gear, 1 / (radius * steering.scale)
            yield 0.0, gear, -1 / (radius * steering.scale)
        if may_spin and steering.radius == 0:
            for turn in range(1, _HEADINGS // 2 + 1):
                yield math.tau * turn / _HEADINGS, gear, 0.0
                yield -math.tau * turn / _HEADINGS, gear, 0.0


def _back_out(
    world: World,
    point: complex,
    yaw: float,
    spin: float,
    gear: float,
    curvature: float,
    slack: float,
    deadline: Deadline,
) -> list[tuple[float, float]] | None:
    """The motions from a pose to the first one that fits, unless the overlap deepens on the way."""
    size = world.reach + world.margin
    stride = max(0.25, size / 100)
    least = _overlap(world, point, yaw)
    spun = math.ceil(abs(spin) * world.reach / stride)
    farthest = 2 * size + (min(math.pi / 2 / abs(curvature), 4 * size + 20) if curvature else 0.0)
    for sample in range(1, spun + int(farthest / stride) + 2):
        deadline.check()
        length = gear * stride * max(sample - spun, 0)
        heading, turn = yaw + spin * (min(sample / spun, 1.0) if spun else 1.0), length * curvature
        place = moved(point, heading, length, turn)
        overlap = _overlap(world, place, heading + turn)
        if overlap > least + slack:
            break
        least = min(least, overlap)
        if length and fits(world, place, heading + turn):
            is_clear = track_is_clear(while_escaping(world), point, heading, length, turn, 0.0)
            return [(0.0, spin), (length, turn)] if is_clear else None
    return None


@kernel
def _overlap(world: World, point: complex, yaw: float) -> float:
    """How deep the body is in obstacles, in cells. For a polygon, the root of the squared depths of all cells."""
    if len(world.outline) == 1:
        return world.margin - segment_distance(world, point, point, world.margin)
    rows, columns = world.clearance.shape
    halo = world.margin + math.sqrt(0.5)
    reach, inverse, total = world.reach + halo, direction(-yaw), 0.0
    for row in range(int(max(point.imag - reach, 0)), int(min(point.imag + reach + 1, rows))):
        for column in range(int(max(point.real - reach, 0)), int(min(point.real + reach + 1, columns))):
            if world.clearance[row, column] == 0:
                centre, squared = (complex(column + 0.5, row + 0.5) - point) * inverse, math.inf
                for side in range(len(world.outline)):
                    tail = world.outline[side - 1]
                    squared = min(squared, to_segment_squared(centre - tail, world.outline[side] - tail))
                depth = math.sqrt(squared) if is_inside(world.outline, centre) else -math.sqrt(squared)
                total += max(halo + depth, 0.0) ** 2
    return math.sqrt(total)
