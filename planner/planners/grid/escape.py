"""The way out of a start that does not fit: first off any obstacle that it touches, and then out of a keepout zone."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from planner.base.arrays import CellPose
from planner.base.deadline import Deadline
from planner.collision.body import disc_fits
from planner.collision.contact import Contact
from planner.collision.ground import track_ground
from planner.collision.one_way import line_keeps_direction
from planner.collision.segments import segment_distance
from planner.collision.validity import may_escape_along
from planner.costmap.costs import INSCRIBED
from planner.motion.steps import polyline
from planner.planners.grid.ends import is_open_centre, links_from
from planner.planners.protocol import Blocked
from planner.planners.zone import ZoneExit, zone_around
from planner.scene.fitting import is_too_large
from planner.scene.scene import Scene
from planner.search.graph import astar
from planner.smoothing.polyline import Style, smooth_polyline

_ARRIVED = complex(-1, -1)  # the goal of a search that ends at any of many places
_AROUND = [complex(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
_DIP_CELLS = 0.1  # a step between two centres may pass this much nearer to a corner than its ends are


def way_out(scene: Scene, start: CellPose, goal: CellPose, deadline: Deadline) -> list[complex]:
    """From the start to where the body first fits, which may be the start itself. Raises Blocked."""
    if disc_fits(scene.world, start[0]):
        return [start[0]]
    if is_too_large(scene):
        raise Blocked("start_blocked", start, goal)
    zone = zone_around(scene, start[0], deadline)
    inside, corner = (zone.scene, zone.corner) if zone else (scene, 0j)
    points = [start[0] - corner]
    if not disc_fits(inside.world, points[0]):
        points = _off_obstacles(inside, points[0], deadline)
    if zone and points:
        points = _out_of_zone(zone, points, deadline)
    if not points:
        raise Blocked("start_blocked", start, goal)
    return [start[0], *(point + corner for point in points[1:])]


def _off_obstacles(scene: Scene, start: complex, deadline: Deadline) -> list[complex]:
    """The shortest path from a touching start to an open cell along which clearance never falls; empty if none.

    It touches no obstacle that the start is clear of.
    """
    contact = Contact(scene.costmap, scene.world, start, 0.0)
    if (shift := contact.freeing_shift(0.0)) is None:
        return []
    world, farthest = contact.world, max(2 * scene.world.margin, abs(shift)) + 3

    def neighbours(place: complex) -> Iterator[tuple[complex, float]]:
        deadline.check()
        if place != start and is_open_centre(scene, place):
            yield _ARRIVED, 0.0
        room = segment_distance(world, place, place, farthest)
        centre = scene.graph.centre_of(scene.graph.cell_at(place))
        for to in (centre + offset for offset in _AROUND):
            if (
                abs(to - start) <= farthest
                and track_ground(world, place, to, 0.0 if place == start else world.safety) < INSCRIBED
                and segment_distance(world, to, to, room) >= room - 1e-9
                and segment_distance(world, place, to, room) >= room - _DIP_CELLS
                and line_keeps_direction(world.zones, place, to)
                and may_escape_along(contact, polyline(np.array([place, to])))
            ):
                yield to, abs(to - place)

    def missing_room(place: complex, _: complex) -> float:
        """Clearance grows no faster than the robot drives, so this is the least that is left."""
        return 0.0 if place == _ARRIVED else world.margin - segment_distance(world, place, place, world.margin)

    return astar(start, _ARRIVED, neighbours, missing_room).path[:-1]


def _out_of_zone(zone: ZoneExit, beginning: list[complex], deadline: Deadline) -> list[complex]:
    """Goes on from some points of the zone's own scene by the shortest path; empty if there is none."""
    links = links_from(zone.scene, beginning[-1])
    lengths = [link.length + zone.distances.cost(link.cell) for link in links]
    if min(lengths, default=math.inf) == math.inf:
        return []
    link = links[lengths.index(min(lengths))]
    points = np.concatenate((link.points[:-1], zone.distances.path_from(link.cell)[0]))
    straight = smooth_polyline(zone.scene.world, Style(comfort=0.0, cost_penalty=0.0, corner=0.0), points, deadline)
    return [*beginning, *straight[1:].tolist()]
