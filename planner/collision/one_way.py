"""The rule of one-way zones. The reference point's *setback* is how far it is behind the farthest that it has come
along a zone's direction since it entered. That may not exceed 0.2 m, except on a station's approach line.

Planning keeps one setback for all zones, which is never less than that in any of them, and allows a little less of it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import direction, from_segment, moved, norm
from planner.collision.world import cell_under
from planner.costmap.costs import Costmap
from planner.costmap.zones import Zones
from planner.maps.site_layer import SETBACK_METRES, site_layer
from planner.plans.motion_models import Steps

_STRIDE_METRES = 0.01
_ROUNDING_CELLS = 1e-6
_FORGIVEN_METRES = 1e-4  # more than six decimals in a file can move a point
_ANY_DIRECTION = 0j


class Breach(NamedTuple):
    """Where a path first breaks the rule."""

    step: int
    point: complex
    direction: complex
    """That of the zone."""


def first_breach(costmap: Costmap, steps: Steps, *, is_finished: bool = False) -> Breach | None:
    """By the rule itself, one direction at a time. The steps must stay on the map.

    Unless the path `is_finished`, it needs a stride to spare, since spacing and saving it will move the samples.
    """
    if keeps_setback(costmap.zones, 0.0, steps):
        return None
    results = _by_direction(costmap, steps, SETBACK_METRES if is_finished else SETBACK_METRES - _STRIDE_METRES)
    found = [Breach(step, point, each) for each, (step, point, _, _) in results if step >= 0]
    return min(found, key=lambda breach: breach.step, default=None)


def setbacks_along(costmap: Costmap, steps: Steps) -> tuple[float, float]:
    """By the rule itself, in cells: the largest along some steps that keep it, and that at their end."""
    found = [setbacks for _, (_, _, *setbacks) in _by_direction(costmap, steps, SETBACK_METRES)]
    largest, last = np.max(found, axis=0) if found else (0.0, 0.0)
    return float(largest), float(last)


def _by_direction(
    costmap: Costmap, steps: Steps, most_m: float
) -> Iterator[tuple[complex, tuple[int, complex, float, float]]]:
    zones = costmap.zones
    if zones.has_one_way and (layer := site_layer(costmap.map)):
        most = most_m * zones.metre - costmap.reserved_setback
        for each in filter(None, np.unique(zones.rules["directions"]).tolist()):
            yield each, _follow(zones, each, most, layer.approach_lines, steps)


def keeps_setback(zones: Zones, setback: float, steps: Steps) -> bool:
    """Whether planning may take some steps that begin with this setback, in cells."""
    return not zones.has_one_way or setback_after_steps(zones, setback, steps) < math.inf


def setback_at_end(zones: Zones, setback: float, steps: Steps) -> float:
    """Of steps that keep the rule."""
    return min(setback_after_steps(zones, setback, steps), zones.most_setback) if zones.has_one_way else 0.0


@kernel
def setback_after_steps(zones: Zones, setback: float, steps: Steps) -> float:
    """`setback_after` each in turn."""
    for step in steps:
        course = step["yaw"] + step["drift"]
        setback = setback_after(zones, setback, step["point"], course, step["length"], step["turn"], 1.0)
    return setback


@routine
def setback_after(
    zones: Zones, setback: float, point: complex, course: float, length: float, turn: float, sense: float
) -> float:
    """In cells, after a motion; inf if it exceeds what planning allows on the way.

    With a `sense` of -1 time runs backwards, and the result is the most that the path will fall behind from there on.
    """
    if not zones.has_one_way or length == 0:
        return setback
    strides = _strides(zones, length)
    chord, bend = moved(0j, course, length / strides, turn / strides), direction(turn / strides)
    for _ in range(strides):
        setback = _after_stride(zones, setback, point + chord / 2, chord * sense)
        if setback > zones.most_setback + _ROUNDING_CELLS:
            return math.inf
        point, chord = point + chord, chord * bend
    return setback


@routine
def setback_after_line(zones: Zones, setback: float, a: complex, b: complex) -> float:
    return setback_after(zones, setback, a, math.atan2(b.imag - a.imag, b.real - a.real), norm(b - a), 0.0, 1.0)


@kernel
def line_keeps_direction(zones: Zones, a: complex, b: complex) -> bool:
    """Whether a line has no setback at all, and so may be a part of any path."""
    strict = Zones(zones.indices, zones.rules, zones.has_one_way, zones.has_costly, zones.metre, 0.0)
    return setback_after_line(strict, 0.0, a, b) < math.inf


@routine
def joint_keeps_setback(zones: Zones, head: Points, known: int, tail: Points) -> bool:
    """Whether planning may join two polylines by a line. `tail`, and `head` up to `known`, keep the rule."""
    if not zones.has_one_way:
        return True
    first, gained, setback = known, 0.0, 0.0
    while first > 0 and gained < zones.most_setback:  # any setback from before that has been made up
        gained -= _lost(zones, _ANY_DIRECTION, head[first], head[first] - head[first - 1])
        first -= 1
    for index in range(first + 1, len(head)):
        setback = setback_after_line(zones, setback, head[index - 1], head[index])
        setback = min(setback, zones.most_setback) if index <= known else setback
    point = head[-1]
    for onward in tail:
        setback, point = setback_after_line(zones, setback, point, onward), onward
        if not 0 < setback < math.inf:
            break
    return setback < math.inf


@inlined
def _strides(zones: Zones, length: float) -> int:
    return int(abs(length) / min(max(_STRIDE_METRES * zones.metre, 0.01), 0.5)) + 1


@inlined
def rule_at(zones: Zones, point: complex) -> np.void:
    rule: np.void = zones.rules[zones.indices[cell_under(zones.indices, point)]]
    return rule


@inlined
def _lost(zones: Zones, only: complex, point: complex, travel: complex) -> float:
    """The most that some travel goes against the directions at a point, or against `only` one; -inf if none holds."""
    lost = -math.inf
    for allowed in rule_at(zones, point)["directions"]:
        if allowed == 0:
            break
        if only in (_ANY_DIRECTION, allowed):
            lost = max(lost, -(travel * allowed.conjugate()).real)
    return lost


@inlined
def _after_stride(zones: Zones, setback: float, middle: complex, travel: complex) -> float:
    """Outside the zones a setback runs down with distance, since a check's strides may miss a brief exit."""
    lost = _lost(zones, _ANY_DIRECTION, middle, travel)
    if lost == -math.inf:
        return max(setback - norm(travel), 0.0) if setback else 0.0
    return max(setback + lost, 0.0)


@kernel
def _follow(
    zones: Zones, only: complex, most: float, approach_lines: Points, steps: Steps
) -> tuple[int, complex, float, float]:
    """The step and the point at which the setback along one direction is too much; the step is -1 if it never is.

    Then the largest setback up to there, and the last.
    """
    setback, largest, hair = 0.0, 0.0, _FORGIVEN_METRES * zones.metre
    for index, step in enumerate(steps):
        point, strides = step["point"], _strides(zones, step["length"])
        chord = moved(0j, step["yaw"] + step["drift"], step["length"] / strides, step["turn"] / strides)
        bend = direction(step["turn"] / strides)
        for _ in range(strides if step["length"] else 0):
            middle, lost = point + chord / 2, math.inf
            for corner in 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j:  # a zone's very edge is outside it
                lost = min(lost, _lost(zones, only, middle + hair * corner, chord))
            setback = max(setback + lost, 0.0)
            if setback and _is_on_any(approach_lines, point, point + chord, hair):
                setback = 0.0
            largest = max(largest, setback)
            if setback > most + hair:
                return index, middle, largest, setback
            point, chord = point + chord, chord * bend
    return -1, 0j, largest, setback


@inlined
def _is_on_any(lines: Points, a: complex, b: complex, hair: float) -> bool:
    for line in lines:
        along = line[1] - line[0]
        if norm(from_segment(a - line[0], along)) <= hair and norm(from_segment(b - line[0], along)) <= hair:
            return True
    return False
