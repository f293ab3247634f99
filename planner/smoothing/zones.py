"""Keeps smoothing out of the cost and speed zones that the search went round, and from going against one-way zones."""

from __future__ import annotations

import math

from planner.base.arrays import Points
from planner.base.jit import inlined, routine, unsigned
from planner.collision.ground import cost_rate, line_cost
from planner.collision.one_way import BORDER_HALO, line_keeps_direction
from planner.collision.primitives import columns_near, moved, norm, rows_near
from planner.collision.world import World, cell_under
from planner.costmap.zones import Zones
from planner.motion.path import Steps

_COST_GIVE = 1.02  # a line through a zone may cost this much more than the grid path did, since both are sampled
_CHORD_SAG_CELLS = 0.01
_NONE, _ENTERED, _AVOIDED = range(3)


@inlined
def line_respects_zones(
    world: World, a: complex, b: complex, replaced: Points, cost_penalty: float, weighs: bool
) -> bool:
    """Whether a line from `a` to `b` may stand for some points. If it `weighs`, it must also cost no more."""
    if not (world.zones.has_one_way or world.zones.has_costly):
        return True
    touched, is_one_way = _zones_touched(world.zones, a, b, replaced)
    if touched == _AVOIDED or (is_one_way and not line_keeps_direction(world.zones, a, b, BORDER_HALO)):
        return False
    if touched != _ENTERED or not weighs:
        return True
    before, rate = 0.0, cost_rate(world, replaced[0], cost_penalty)
    for index in range(1, len(replaced)):
        last_rate, rate = rate, cost_rate(world, replaced[index], cost_penalty)
        before += norm(replaced[index] - replaced[index - 1]) * (last_rate + rate) / 2
    return line_cost(world, a, b, cost_penalty) <= _COST_GIVE * before


@routine
def enters_no_new_zone(zones: Zones, steps: Steps, replaced: Points) -> bool:
    """Whether every costly zone that some steps touch has one of the replaced points in it."""
    for step in steps:
        point, course, length, turn = step["point"], step["yaw"] + step["drift"], step["length"], step["turn"]
        chords, a = int(math.sqrt(abs(length * turn) / 8 / _CHORD_SAG_CELLS)) + 1, point
        for chord in range(1, chords + 1 if length else 0):
            b = moved(point, course, length * chord / chords, turn * chord / chords)
            if _zones_touched(zones, a, b, replaced)[0] == _AVOIDED:
                return False
            a = b
    return True


@routine
def _zones_touched(zones: Zones, a: complex, b: complex, replaced: Points) -> tuple[int, bool]:
    """The worst kind of costly zone that a line touches, and whether it touches a one-way zone."""
    rows, columns = zones.indices.shape
    touched, known, known_before, is_one_way = _NONE, 0, 0, False
    first_row, end_row = rows_near(a, b, BORDER_HALO, 0, rows)
    for row in range(first_row, end_row):
        first, end = columns_near(a, b, BORDER_HALO, row, 0, columns)
        for column in range(first, end):
            index = zones.indices[unsigned(row), unsigned(column)]
            if (index == 0) | (index == known) | (index == known_before):
                continue
            known, known_before = index, known
            is_one_way |= zones.rules[index]["is_one_way"]
            if zones.rules[index]["is_costly"]:
                if not _was_entered(zones, index, replaced):
                    return _AVOIDED, is_one_way
                touched = _ENTERED
    return touched, is_one_way


@inlined
def _was_entered(zones: Zones, index: int, points: Points) -> bool:
    """Whether a point lies in the same zones as a rule, at a place that masks make no cheaper."""
    rule = zones.rules[index]
    for point in points:
        other_index = zones.indices[cell_under(zones.indices, point)]
        if other_index == 0:
            continue
        other = zones.rules[other_index]
        is_as_costly = other["cost"] >= rule["cost"] and other["slowness"] >= rule["slowness"]
        if is_as_costly and other["costly_zones"] == rule["costly_zones"]:
            return True
    return False
