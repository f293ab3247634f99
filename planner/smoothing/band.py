"""A band: poses laid along a searched path, which smoothing then moves (after Quinlan and Khatib's elastic band, 1993).

Two nodes in a row are joined by a *span*, which its first node describes. A span is a biarc (two arcs that meet without
a kink) or a turn on the spot. Any two poses have one, so a band is always an exact path between its end poses.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import moved, norm
from planner.plans.motion_models import Steps
from planner.plans.path import concatenated
from planner.smoothing.aims import Aims
from planner.smoothing.runs import Run

BAND_NODE = np.dtype(
    [
        ("point", "c16"),
        ("yaw", "f8"),  # never wrapped, so that a turn on the spot keeps its sense
        ("searched_point", "c16"),  # the pose on the searched path where the node was laid
        ("searched_yaw", "f8"),
        ("position", "f8"),  # of that pose: the index of its step, plus the share of that step before it
        ("gear", "f8"),  # 1 forwards, -1 backwards, and 0 for a turn on the spot
        ("rest_length", "f8"),  # of the span, as it was laid
        ("from_stop", "f8"),  # cells to the nearest place where the robot stands still
        ("braking_radius", "f8"),  # the tightest bend that a robot under way can take here, if it brakes from the start
        ("setback", "f8"),  # in a one-way zone, once the spans before have passed
        ("times_too_near", "i4"),  # how often the span, or the next on either side, has failed each exact test
        ("times_too_tight", "i4"),
        ("holds_point", "?"),
        ("holds_yaw", "?"),
        ("is_searched", "?"),  # the span has been given up, and stands for the searched steps
    ],
    align=True,
)
Nodes = NDArray[np.void]
UNKNOWNS_PER_NODE = 3
"""x, y and yaw."""
Gradient = tuple[float, float, float, float, float, float]
"""By the unknowns of a span's first node, and then of its second."""

_SLIVER = 1e-3  # cells; a node this near the end of a step is laid on that end
_STRAIGHT_RADIANS = 0.01  # in all, which allows for yaws that were typed with two decimals
_EVEN_SHARE = 0.3  # of its length, by which a span of an even band may have grown or shrunk


class Band(NamedTuple):
    searched: Steps
    nodes: Nodes
    stops: list[int]
    """The node at the start of each leg, and the last one."""


def lay(legs: Sequence[Steps], runs: Sequence[Run], fixed_yaws: Sequence[bool], aims: Aims) -> Band:
    """A band along the runs of some legs. `fixed_yaws` has a flag for the start of each leg, and one for the end.

    The legs' yaws may be unwrapped in place.
    """
    searched = concatenated(legs)
    lengths, stops = np.abs(searched["length"]).tolist(), [0] * (len(legs) + 1)
    rows, count = [], 0
    for run in runs:
        length = sum(lengths[run.first : run.end])
        spans = max(round(length / aims.spacing), 2) if run.gear else 1
        rows.append((run.first, run.end, run.gear, spans, length / spans))
        count = stops[run.leg + 1] = count + spans
    nodes = np.zeros(count + 1, BAND_NODE)
    _lay_runs(searched, np.array(rows), aims, nodes)
    holds_point, holds_yaw = nodes["holds_point"], nodes["holds_yaw"]
    for stop, is_fixed in zip(stops, fixed_yaws):
        holds_point[stop], holds_yaw[stop] = True, is_fixed
    # A line between two aligned stops would otherwise bow, to ease the steering into the leg beside it.
    for index, leg in enumerate(legs if len(legs) > 1 else ()):
        is_aligned = fixed_yaws[index] and fixed_yaws[index + 1] and (index or not aims.first_bend)
        if is_aligned and abs(leg["turn"]).sum() < _STRAIGHT_RADIANS:
            holds_point[stops[index] : stops[index + 1]] = holds_yaw[stops[index] : stops[index + 1]] = True
    return Band(searched, nodes, stops)


@kernel
def is_even(nodes: Nodes, shortest_run: float) -> bool:
    """Whether every span is a biarc of about the length that it was laid with, and none could be part of a stub."""
    for index in range(len(nodes) - 1):
        node = nodes[index]
        length = norm(nodes[index + 1]["point"] - node["point"])
        is_stretched = abs(length - node["rest_length"]) > _EVEN_SHARE * node["rest_length"]
        if is_stretched or 2 * length < shortest_run or node["gear"] == 0 or node["is_searched"]:
            return False
    return True


def give_up(nodes: Nodes, span: int, reach: int) -> None:
    """Puts a span back on the searched path for good, and the nodes within `reach` of it part of the way.

    Nodes slide along the path. Left where they are, they could lie behind its end, and every span would fail in turn.
    """
    first = max(span - reach, 0)
    near = nodes[first : span + 2 + reach]
    kept = (abs(np.arange(len(near)) + first - span - 0.5) - 0.5) / (reach + 1)
    for field in "point", "yaw":
        searched = near[f"searched_{field}"]
        near[field] = searched + kept * (near[field] - searched)
    ends = nodes[span : span + 2]
    ends["holds_point"] = ends["holds_yaw"] = ends["is_searched"][0] = True


@routine
def pose_at(steps: Steps, position: float) -> tuple[complex, float]:
    index = min(int(position), len(steps) - 1)
    step, share = steps[index], position - index
    turn = share * step["turn"]
    return moved(step["point"], step["yaw"], share * step["length"], turn), step["yaw"] + turn


@kernel
def _lay_runs(searched: Steps, runs: Floats, aims: Aims, nodes: Nodes) -> None:
    """A row of `runs` has a run's first step, end step and gear, and the number and length of its spans."""
    for index in range(1, len(searched)):
        searched[index]["yaw"] = searched[index - 1]["yaw"] + searched[index - 1]["turn"]
    laid = 0
    for run in range(len(runs)):
        step, end, spans = int(runs[run, 0]), int(runs[run, 1]), int(runs[run, 3])
        gear, rest_length, behind = runs[run, 2], runs[run, 4], 0.0
        for index in range(spans + 1):
            node = nodes[laid + index]
            node["position"] = step if index == 0 else end
            if 0 < index < spans:
                step, behind, share = _walked(searched, step, end, behind + rest_length)
                node["position"] = step + share
            node["point"], node["yaw"] = node["searched_point"], node["searched_yaw"] = pose_at(
                searched, node["position"]
            )
            node["gear"], node["rest_length"] = gear, rest_length
            node["holds_point"] |= gear == 0
        laid += spans
    _measure_from_stops(aims, nodes)


@inlined
def _walked(steps: Steps, step: int, end: int, distance: float) -> tuple[int, float, float]:
    """The step that lies some distance on from the start of another, and how far along it: in cells, and as a share."""
    while step < end - 1 and abs(steps[step]["length"]) <= distance:
        step, distance = step + 1, distance - abs(steps[step]["length"])
    ahead = abs(steps[step]["length"]) - distance
    return step, distance, 0.0 if distance < _SLIVER else 1.0 if ahead < _SLIVER else distance / (distance + ahead)


@inlined
def _measure_from_stops(aims: Aims, nodes: Nodes) -> None:
    limits, square = aims.limits, aims.first_speed * aims.first_speed
    nodes[0]["from_stop"], nodes[-1]["from_stop"] = square / (2 * limits.max_acceleration), aims.line_after
    for node in nodes:
        if square > 0:
            node["braking_radius"] = max(
                square / limits.max_lateral_acceleration, math.sqrt(square) / limits.max_yaw_rate
            )
        square -= 2 * limits.max_acceleration * node["rest_length"]
    for index in range(1, len(nodes) - 1):
        before, node = nodes[index - 1], nodes[index]
        node["from_stop"] = before["from_stop"] + before["rest_length"] if before["gear"] == node["gear"] else 0.0
    for index in range(len(nodes) - 2, 0, -1):
        node = nodes[index]
        node["from_stop"] = min(node["from_stop"], nodes[index + 1]["from_stop"] + node["rest_length"])
