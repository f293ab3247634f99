"""Reads a band out as steps, and holds them to the guarantee, the turning radius and the room that the search left."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.base.jit import kernel, routine
from planner.collision.one_way import setback_after_steps
from planner.collision.primitives import direction
from planner.collision.world import World
from planner.motion.biarc import write_biarc
from planner.motion.room import Keep
from planner.motion.steps import put
from planner.plans.motion_models import STEP, Steps
from planner.smoothing.aims import Aims
from planner.smoothing.band import Band, Nodes, pose_at
from planner.smoothing.objective import free_change
from planner.smoothing.replacement import steps_may_replace

PASSED, TOO_TIGHT, TOO_NEAR = range(3)

_ROUNDING = 1e-9
_WIDEST_TURN = 2.0  # of one arc; beyond it, a biarc is on its way to being a loop
_SAMPLES = 64  # of the searched path beside a span
_MERGE_CELLS = 0.2  # how far aside a long biarc may pass a node that it stands for
_MERGE_YAW = 0.004  # and how far its heading may differ there, in radians
_MERGE_SHARE = 0.025  # for slow steering it is less: this share of the turn that the free change adds over a span


class Inspector(NamedTuple):
    """What a span is tested against."""

    world: World
    room: Keep
    aims: Aims
    searched: Steps
    trial: Steps
    samples: Points


def inspector_of(world: World, room: Keep, aims: Aims, band: Band) -> Inspector:
    trial, samples = np.empty(len(band.searched) + 4, STEP), np.empty(_SAMPLES, np.complex128)
    return Inspector(world, room, aims, band.searched, trial, samples)


@routine
def _write_span(nodes: Nodes, first: int, last: int, steps: Steps) -> int:
    """Writes the biarc, or the turn on the spot, from one node to a later one, and returns the number of steps."""
    start, end = nodes[first], nodes[last]
    if start["gear"] == 0:
        put(steps, 0, start["point"], start["yaw"], 0.0, end["yaw"] - start["yaw"], 0.0)
        return 1
    write_biarc(start["point"], start["yaw"], end["point"], end["yaw"], start["gear"], steps)
    return 2


@routine
def _write_searched(searched: Steps, position: float, end: float, steps: Steps) -> int:
    """Writes the searched path between two positions, and returns the number of steps."""
    count = 0
    for index in range(int(position), math.ceil(end)):
        step, share = searched[index], min(index + 1, end) - max(index, position)
        point, yaw = pose_at(searched, max(index, position))
        put(steps, index - int(position), point, yaw, share * step["length"], share * step["turn"], 0.0)
        count += 1
    return count


@routine
def _verdict(inspector: Inspector, nodes: Nodes, first: int, last: int) -> int:
    trial = inspector.trial
    steps = trial[: _write_span(nodes, first, last, trial)]
    for step in steps:
        length, turn = abs(step["length"]), abs(step["turn"])
        if not (turn * inspector.aims.radius <= length * (1 + _ROUNDING) and (length == 0 or turn < _WIDEST_TURN)):
            return TOO_TIGHT
    # Nodes slide along the path, so the span is compared with a longer stretch than its own.
    before, after, rest = nodes[max(first - 1, 0)], nodes[min(last + 1, len(nodes) - 1)], trial[len(steps) :]
    searched = rest[: _write_searched(inspector.searched, before["position"], after["position"], rest)]
    world, penalty = inspector.world, inspector.aims.cost_penalty
    return PASSED if steps_may_replace(world, penalty, inspector.room, steps, searched, inspector.samples) else TOO_NEAR


@kernel
def first_failing_span(inspector: Inspector, nodes: Nodes, first: int, end: int) -> tuple[int, int]:
    """The first of the spans from `first` to `end` that does not pass, and why; or `end`."""
    for index in range(first, end):
        verdict = PASSED if nodes[index]["is_searched"] else _verdict(inspector, nodes, index, index + 1)
        if verdict != PASSED:
            return index, verdict
        blamed = _blamed_for_setback(inspector, nodes, index) if inspector.world.zones.has_one_way else -1
        if blamed >= 0:
            return blamed, TOO_NEAR
    return end, PASSED


@routine
def _blamed_for_setback(inspector: Inspector, nodes: Nodes, index: int) -> int:
    """Carries the setback over a span. If it gets too large, the last span that can still move; otherwise -1."""
    zones, node, trial = inspector.world.zones, nodes[index], inspector.trial
    if node["is_searched"]:
        count = _write_searched(inspector.searched, node["position"], nodes[index + 1]["position"], trial)
    else:
        count = _write_span(nodes, index, index + 1, trial)
    setback = setback_after_steps(zones, node["setback"], trial[:count])
    nodes[index + 1]["setback"] = min(setback, zones.most_setback)
    if setback < math.inf:
        return -1
    while nodes[index]["is_searched"]:
        if index == 0 or nodes[index]["setback"] == 0:  # the searched path is as it was, and only sampled otherwise
            return -1
        index -= 1
    return index


@kernel
def write_spans(inspector: Inspector, nodes: Nodes, first: int, end: int, merges: bool, steps: Steps) -> int:
    """Writes the steps of some spans that have passed, and returns their number.

    With `merges`, one biarc stands for several spans where it keeps close to their nodes.
    """
    aims = inspector.aims
    merge_yaw = min(_MERGE_SHARE * free_change(aims, aims.limits.max_speed) * aims.spacing * aims.spacing, _MERGE_YAW)
    count = 0
    while first < end:
        last = first + 1
        if nodes[first]["is_searched"]:
            count += _write_searched(
                inspector.searched, nodes[first]["position"], nodes[last]["position"], steps[count:]
            )
        else:
            farthest = last
            while merges and farthest < end and _may_stand_for(nodes, first, farthest + 1, merge_yaw, inspector.trial):
                farthest += 1
            while farthest > last and _verdict(inspector, nodes, first, farthest) != PASSED:
                farthest = (first + farthest) // 2
            last = farthest
            count += _write_span(nodes, first, last, steps[count:])
        first = last
    return count


@routine
def _may_stand_for(nodes: Nodes, first: int, last: int, merge_yaw: float, trial: Steps) -> bool:
    """Whether one biarc keeps close to the nodes between two others, of which all but the last have passed."""
    gear, latest = nodes[first]["gear"], nodes[last - 1]
    if gear == 0 or latest["gear"] != gear or latest["is_searched"]:
        return False
    biarc = trial[: _write_span(nodes, first, last, trial)]
    for index in range(first + 1, last, (last - first + 3) // 4):
        point, yaw = pose_at(biarc, 2 * (index - first) / (last - first))
        aside = ((nodes[index]["point"] - point) * direction(-yaw)).imag
        if not (abs(aside) < _MERGE_CELLS and abs(nodes[index]["yaw"] - yaw) < merge_yaw):
            return False
    return True
