"""Signed distances between the body and obstacles, with their directions, for moving a pose clear.

A polygon meets the squares in two ways: an obstacle's convex corner against the outline, and a corner of the outline
against an obstacle's face. Only the sweep decides whether a motion is safe.
"""

from __future__ import annotations

import math

from planner.base.arrays import Points
from planner.base.jit import routine, unsigned
from planner.collision.primitives import between, from_segment, is_inside
from planner.collision.world import World, is_on_map, is_solid

_DEEPEST = 4  # cells; a point farther inside an obstacle is given this depth


@routine
def outline_separation(outline: Points, body_point: complex) -> tuple[float, complex]:
    """The distance from the outline to a point, negative inside, and the direction in which that grows."""
    least, away = math.inf, 1 + 0j
    for side in range(len(outline)):
        tail = outline[side - 1]
        offset = from_segment(body_point - tail, outline[side] - tail)
        squared = offset.real**2 + offset.imag**2
        if squared < least:
            least, away = squared, offset
    distance = math.sqrt(least) * (-1 if is_inside(outline, body_point) else 1)
    return distance, between(0j, away, 1 / distance) if distance else 0j


@routine
def face_separation(world: World, point: complex, axis: complex, within: float) -> float:
    """How far a point can move along an axis before it enters a solid cell, or `within` if that is less.

    From inside one it is negative: the way back out, in the opposite direction.
    """
    up, right = int(axis.imag), int(axis.real)
    row, column = math.floor(point.imag), math.floor(point.real)
    if not (world.has_solid_edge or is_on_map(world.clearance.shape, point)):
        return within
    to_border = 0.5 + right * (column + 0.5 - point.real) + up * (row + 0.5 - point.imag)
    is_in_solid = is_solid(world, row, column)
    sense = -1 if is_in_solid else 1
    for cells in range(_DEEPEST if is_in_solid else int(within) + 1):
        row, column = row + sense * up, column + sense * right
        if is_solid(world, row, column) != is_in_solid:
            return to_border - 1 - cells if is_in_solid else min(to_border + cells, within)
    return -float(_DEEPEST) if is_in_solid else within


@routine
def list_corners(world: World, low: complex, high: complex, corners: Points, count: int) -> int:
    """Adds the obstacles' convex corners in a rectangle to the `count` there are, as far as there is room for them."""
    clearance = world.clearance
    rows, columns = clearance.shape
    for row in range(max(int(low.imag), 0), min(int(high.imag) + 1, rows + 1)):
        was_below, was_above = False, False
        first = max(int(low.real) - 1, 0)
        for column in range(first, min(int(high.real) + 1, columns + 1)):
            below = row > 0 and column < columns and clearance[unsigned(row - 1), unsigned(column)] == 0
            above = row < rows and column < columns and clearance[unsigned(row), unsigned(column)] == 0
            # Of the four cells that meet here, one is solid, or two that touch only here.
            solid = int(was_below) + int(was_above) + int(below) + int(above)
            if (solid == 1 or (solid == 2 and was_below == above)) and (column > first or first == 0):
                if count < len(corners):
                    corners[count] = complex(column, row)
                count += 1
            was_below, was_above = below, above
    return count
