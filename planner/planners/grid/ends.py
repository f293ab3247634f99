"""Joins exact points to the grid's cell centres."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from planner.collision.body import line_is_clear
from planner.collision.one_way import line_keeps_direction
from planner.scene.scene import Scene

_NEARBY = sorted((complex(x, y) for x in range(-2, 3) for y in range(-2, 3)), key=abs)


class Link(NamedTuple):
    """A clear path from an exact point to the centre of an open cell."""

    points: list[complex]
    cell: int
    length: float


def link_along(scene: Scene, points: list[complex]) -> Link:
    return Link(points, scene.graph.cell_at(points[-1]), path_length(points))


def path_length(points: list[complex]) -> float:
    return math.fsum(map(abs, map(operator.sub, points[1:], points)))


def _clear_test(scene: Scene, arriving: bool) -> Callable[[complex, complex], bool]:
    """Tests a line that is listed from an exact point outwards. A robot that is `arriving` drives it the other way."""
    world = scene.world
    if arriving and world.zones.has_one_way:
        return lambda a, b: line_is_clear(world, b, a)
    return partial(line_is_clear, world)


def links_from(scene: Scene, point: complex, *, arriving: bool = False) -> list[Link]:
    """From a point where the body fits: to its own cell's centre if possible, or else to every open one in sight."""
    centre = scene.graph.centre_of(cell := scene.graph.cell_at(point))
    is_open, length = scene.graph.is_open(cell), abs(point - centre)
    if is_open and length < 1e-9:
        return [Link([point, centre], cell, length)]
    is_clear = _clear_test(scene, arriving)
    if is_open:
        if is_clear(point, centre):
            return [Link([point, centre], cell, length)]
        for elbow in complex(point.real, centre.imag), complex(centre.real, point.imag):
            if is_clear(point, elbow) and is_clear(elbow, centre):
                return [link_along(scene, [point, elbow, centre])]
    centres = (centre + offset for offset in _NEARBY)
    links = (link_along(scene, [point, to]) for to in centres if is_open_centre(scene, to) and is_clear(point, to))
    if is_open and not line_keeps_direction(scene.world.zones, *((centre, point) if arriving else (point, centre))):
        return list(itertools.islice(links, 1))  # the next centre along a one-way zone stands in for its own
    return list(links)


def is_open_centre(scene: Scene, centre: complex) -> bool:
    return scene.map.contains(centre) and scene.graph.is_open(scene.graph.cell_at(centre))
