"""Whether one stretch of a path may replace another. Every shaper asks this.

The new stretch must keep the guarantee. It may enter no costly zone that the old one went round, and cross little worse
terrain. Where it does cross terrain or a zone, it may cost little more.
"""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Points
from planner.base.jit import inlined, kernel, routine, signed, unsigned
from planner.collision.ground import ARC_TOLERANCE, track_ground
from planner.collision.primitives import columns_near, moved, rows_near
from planner.collision.segments import long_segment_distance
from planner.collision.world import World, cell_under
from planner.costmap.costs import INSCRIBED
from planner.costmap.zones import Zones
from planner.motion.cost import line_cost, path_cost, plain_floor
from planner.motion.room import Keep, padded, path_is_clear, room_along
from planner.motion.steps import length_of
from planner.plans.motion_models import Steps

COST_SLACK = 1.03
"""Both costs are sampled, so a stretch that is no worse may seem to cost this many times as much."""
_LINE_GROUND_SLACK, _CURVE_GROUND_SLACK = 8, 64
"""How much costlier terrain it may cross, of 252. A line gains only length by that, but a wide bend gains speed."""
_CHORD_SAG_CELLS = 0.01
_ZONE_HALO = 0.01
_FREE, _COSTLY, _AVOIDED = range(3)

_padded = inlined(padded)


def may_replace(world: World, cost_penalty: float, room: Keep, new: Steps, old: Steps) -> bool:
    """For steps from a pose that fits."""
    return steps_may_replace(world, cost_penalty, room, new, old, np.empty(2 * int(length_of(old)) + 2, np.complex128))


@kernel
def steps_may_replace(world: World, cost_penalty: float, room: Keep, new: Steps, old: Steps, samples: Points) -> bool:
    """The same, with memory for samples of the old steps."""
    if not _keeps_room(world, room, new, old):
        return False
    allowed, worst = -1, _FREE
    for step in new:
        a, course, length, turn = step["point"], step["yaw"] + step["drift"], step["length"], step["turn"]
        chords = int(math.sqrt(abs(length * turn) / 8 / _CHORD_SAG_CELLS)) + 1
        for chord in range(1, chords + 1):
            b = moved(step["point"], course, length * chord / chords, turn * chord / chords)
            ground = track_ground(world, a, b, 0.0) if cost_penalty else 0
            if ground or world.zones.has_costly:
                if allowed < 0:
                    allowed = _sample(world, old if len(old) else new, samples) + _CURVE_GROUND_SLACK
                worst = max(worst, _floor_under(world.zones, a, b, ground, allowed, samples))
            a = b
    if worst == _COSTLY:
        floor = plain_floor(world, cost_penalty, 0.0)
        return path_cost(floor, new) <= COST_SLACK * path_cost(floor, old)
    return worst == _FREE


@routine
def line_may_replace(world: World, cost_penalty: float, a: complex, b: complex, old: Points) -> bool:
    """For a disc's line, in place of points about a cell apart. Room and one-way zones are left to the caller."""
    ground, needed = track_ground(world, a, b, world.safety), world.margin + world.safety
    if ground >= INSCRIBED or long_segment_distance(world, a, b, needed, needed) < needed:
        return False
    terrain, old_terrain = ground if cost_penalty else 0, 0
    if terrain:
        for point in old:
            old_terrain = max(old_terrain, signed(world.ground[world.occupancy[cell_under(world.costs, point)]]))
    worst = _floor_under(world.zones, a, b, terrain, old_terrain + _LINE_GROUND_SLACK, old)
    if worst == _COSTLY:
        before = 0.0
        for index in range(1, len(old)):
            before += line_cost(world, cost_penalty, old[index - 1], old[index])
        return line_cost(world, cost_penalty, a, b) <= COST_SLACK * before
    return worst == _FREE


@inlined
def _keeps_room(world: World, room: Keep, new: Steps, old: Steps) -> bool:
    if path_is_clear(_padded(world, room.cells), new):
        return True
    kept = room.share * room_along(world, old, room.cells / room.share) - ARC_TOLERANCE  # which the next sweep may lose
    return path_is_clear(_padded(world, max(kept, 0.0)), new)


@routine
def _sample(world: World, steps: Steps, samples: Points) -> int:
    """Spreads the samples evenly along the steps, and returns the worst ground between them."""
    total, behind, index, ground = 0.0, 0.0, 0, 0
    for step in steps:
        total += abs(step["length"])
    for number in range(len(samples)):
        along = total * number / (len(samples) - 1)
        while index < len(steps) - 1 and behind + abs(steps[index]["length"]) < along:
            behind, index = behind + abs(steps[index]["length"]), index + 1
        step = steps[index]
        share = (along - behind) / abs(step["length"]) if step["length"] else 0.0
        samples[number] = moved(
            step["point"], step["yaw"] + step["drift"], step["length"] * share, step["turn"] * share
        )
        ground = max(ground, track_ground(world, samples[max(number - 1, 0)], samples[number], 0.0))
    return ground


@routine
def _floor_under(zones: Zones, a: complex, b: complex, ground: int, allowed_ground: int, old: Points) -> int:
    """Whether a line whose worst ground is known crosses free floor, costly floor, or what the old points avoided."""
    if ground > allowed_ground:
        return _AVOIDED
    return max(_zones_under(zones, a, b, old) if zones.has_costly else _FREE, _COSTLY if ground else _FREE)


@routine
def _zones_under(zones: Zones, a: complex, b: complex, old: Points) -> int:
    rows, columns = zones.indices.shape
    worst, known, known_before = _FREE, 0, 0
    first_row, end_row = rows_near(a, b, _ZONE_HALO, 0, rows)
    for row in range(first_row, end_row):
        first, end = columns_near(a, b, _ZONE_HALO, row, 0, columns)
        for column in range(first, end):
            index = signed(zones.indices[unsigned(row), unsigned(column)])
            if (index == 0) | (index == known) | (index == known_before):
                continue
            index = _eroded(zones, row, column)
            is_costly = zones.rules[index]["cost"] > 0 or zones.rules[index]["slowness"] > 1
            if is_costly and index != known and not _was_entered(zones, index, old):
                return _AVOIDED
            known, known_before, worst = index, known, _COSTLY if is_costly else worst
    return worst


@routine
def _eroded(zones: Zones, row: int, column: int) -> int:
    """A cell's rule, or at a margin's edge that of the cell beyond.

    A grid path hugs the steps of a margin's oblique edge, and a line along that path must cut their corners.
    """
    rows, columns = zones.indices.shape
    own = best = signed(zones.indices[unsigned(row), unsigned(column)])
    for up, right in (1, 0), (-1, 0), (0, 1), (0, -1):
        if 0 <= row + up < rows and 0 <= column + right < columns:
            other = signed(zones.indices[unsigned(row + up), unsigned(column + right)])
            is_quicker = zones.rules[other]["slowness"] < zones.rules[best]["slowness"]
            is_same_floor = zones.rules[other]["cost"] >= zones.rules[own]["cost"]
            is_same_floor &= zones.rules[other]["max_speed"] == zones.rules[own]["max_speed"]
            best = other if is_quicker and is_same_floor else best
    return best


@inlined
def _was_entered(zones: Zones, index: int, points: Points) -> bool:
    """Whether a point lies in the same zones as a rule, at a place that masks make no cheaper."""
    rule = zones.rules[index]
    for point in points:
        row, column = cell_under(zones.indices, point)
        if zones.indices[row, column] == 0:
            continue
        other = zones.rules[_eroded(zones, signed(row), signed(column))]
        is_as_costly = other["cost"] >= rule["cost"] and other["slowness"] >= rule["slowness"]
        if is_as_costly and other["costly_zones"] == rule["costly_zones"]:
            return True
    return False
