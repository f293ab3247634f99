"""The ways out of a start that does not fit: first off any obstacle that it touches, and then out of a keepout zone."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from planner.base.arrays import CellPose
from planner.base.deadline import Deadline
from planner.base.jit import kernel
from planner.collision.body import fits
from planner.collision.contact import Contact, longest_escape, overlap_depth
from planner.collision.one_way import keeps_setback, setback_at_end
from planner.collision.primitives import moved
from planner.collision.validity import may_escape_along
from planner.collision.world import World
from planner.motion.cost import Floor
from planner.motion.steering import Steering
from planner.motion.steps import driven, end_of, length_of, spaced
from planner.planners.hybrid.problem import Start
from planner.planners.hybrid.zone_exit import fitting_headings, out_of_zone, with_escape_margin
from planner.planners.protocol import Blocked
from planner.planners.zone import zone_around
from planner.plans.motion_models import Steps
from planner.plans.path import Path
from planner.scene.fitting import is_too_large
from planner.scene.scene import Scene

_HEADINGS = 16
_RADII = (1, 2, 4, 16, 64)
"""Of the arcs tried, in turning radii. A long body that lies along a wall can leave it only gently."""
_ROUNDING_CELLS = 1e-6
_SHUNT_SIZES = (1, 2, 3)
_SCRAPING_RATE = 2.0  # times the costliest floor, so that the search prefers a short escape
_KEEPOUT_RATE = 50.0  # so that it takes the shortest way out from which it can drive on


class _Opening(NamedTuple):
    """A path to try: a turn on the spot or a straight shunt, then an arc that goes on until the body fits."""

    gear: float
    curvature: float = 0.0
    spin: float = 0.0
    shunt: float = 0.0
    drift: float = 0.0


def ways_out(scene: Scene, floor: Floor, start: CellPose, goal: CellPose, deadline: Deadline) -> dict[Start, Steps]:
    """Each by where it ends, the shortest first. The search chooses among them. Raises Blocked."""
    if is_too_large(scene):
        raise Blocked("start_blocked", start, goal)
    zone = zone_around(scene, start[0], deadline)
    inside, point = (zone.scene, start[0] - zone.corner) if zone else (scene, start[0])
    yaws = fitting_headings(inside.world, point, start[1]) if zone else []
    paths = [] if yaws else _off_obstacles(inside, floor.steering, point, start[1], deadline)
    if zone:
        paths = out_of_zone(scene.world, zone, floor.steering, point, yaws, paths, deadline)
    if not paths:
        raise Blocked("start_blocked", start, goal)
    zones, rate = scene.world.zones, (_KEEPOUT_RATE if zone else _SCRAPING_RATE) * (1 + floor.cost_penalty)
    return {Start(*end_of(steps), rate * length_of(steps), setback_at_end(zones, 0.0, steps)): steps for steps in paths}


def _off_obstacles(scene: Scene, steering: Steering, point: complex, yaw: float, deadline: Deadline) -> list[Steps]:
    """Short drivable paths to poses that fit, the shortest first.

    They are those along which the overlap never deepens, if there are any. Others may scrape as far as the rules for
    an escape allow, which is enough for a swinging tail.
    """
    headings = [math.tau * turn / _HEADINGS for turn in range(_HEADINGS)] if math.isnan(yaw) else [yaw]
    contacts = {heading: Contact(scene.costmap, scene.world, point, heading) for heading in headings}
    arcs, size = _arcs(steering), scene.world.reach + scene.world.margin
    direct, spins = _slides(steering) + arcs, _spins(steering) if steering.radius == 0 and not math.isnan(yaw) else []
    # With a post ahead, a car must first back along the wall.
    shunts = [arc._replace(shunt=-arc.gear * size * n) for n in _SHUNT_SIZES for arc in arcs] * steering.may_reverse
    for openings, may_deepen in (direct + spins, False), (direct, True), (shunts, True), (spins, True):
        paths = [
            path
            for heading, contact in contacts.items()
            for path in _safe_paths(scene, contact, (point, heading), openings, may_deepen, deadline)
        ]
        if paths:
            return sorted(paths, key=lambda steps: (length_of(steps), abs(steps["turn"]).sum()))
    return []


def _gears(steering: Steering) -> tuple[float, ...]:
    return (1.0, -1.0) if steering.may_reverse else (1.0,)


def _arcs(steering: Steering) -> list[_Opening]:
    curvatures = [0.0, *(side / (radius * steering.scale) for radius in _RADII for side in (1, -1))]
    return [_Opening(gear, curvature) for gear in _gears(steering) for curvature in curvatures]


def _spins(steering: Steering) -> list[_Opening]:
    turns = [side * math.tau * turn / _HEADINGS for turn in range(1, _HEADINGS // 2 + 1) for side in (1, -1)]
    return [_Opening(gear, spin=turn) for gear in _gears(steering) for turn in turns]


def _slides(steering: Steering) -> list[_Opening]:
    drifts = [math.remainder(math.tau * turn / _HEADINGS, math.tau) for turn in range(1, _HEADINGS)]
    return [_Opening(1.0, drift=drift) for drift in drifts if steering.longest_sidestep]


def _safe_paths(
    scene: Scene, contact: Contact, start: CellPose, openings: list[_Opening], may_deepen: bool, deadline: Deadline
) -> Iterator[Steps]:
    point, yaw = start
    roomy, longest = with_escape_margin(scene.world), longest_escape(scene.world)
    for opening in openings:
        deadline.check()
        if length := _length_to_fit(roomy, point, yaw, opening, may_deepen, longest):
            steps = driven(
                point, yaw, [(opening.shunt, opening.spin), (length, length * opening.curvature, opening.drift)]
            )
            path = spaced(Path.of_steps(steps, end_of(steps), scene.model), 0.0)
            if may_escape_along(contact, path) and keeps_setback(scene.world.zones, 0.0, steps):
                yield steps


@kernel
def _length_to_fit(
    world: World, point: complex, yaw: float, opening: _Opening, may_deepen: bool, longest: float
) -> float:
    """The signed length of the opening's arc up to the first pose that fits, or 0 if there is none."""
    size, curvature = world.reach + world.margin, opening.curvature
    stride = max(0.25, size / 100)
    least = math.inf if may_deepen else overlap_depth(world, point, yaw)
    before_arc = math.ceil((abs(opening.spin) * world.reach + abs(opening.shunt)) / stride)
    farthest = min(2 * size + math.pi / 2 / abs(curvature), longest) if curvature else 2 * size
    for sample in range(1, before_arc + int(farthest / stride) + 2):
        share, length = min(sample / max(before_arc, 1), 1.0), opening.gear * stride * max(sample - before_arc, 0)
        heading, turn = yaw + opening.spin * share, length * curvature
        place = moved(moved(point, yaw, opening.shunt * share, 0.0), heading + opening.drift, length, turn)
        overlap = 0.0 if may_deepen else overlap_depth(world, place, heading + turn)
        if overlap > least + _ROUNDING_CELLS:
            break
        least = min(least, overlap)
        if length and fits(world, place, heading + turn):
            return length
    return 0.0
