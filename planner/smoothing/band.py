"""A band: poses laid along a searched path, which smoothing then moves.

Two nodes in a row are joined by a *span*, which its first node describes. A span is a biarc (two arcs that meet without
a kink) or a turn on the spot. Any two poses have one, so a band is always an exact path between its end poses.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats
from planner.base.jit import kernel, routine
from planner.collision.primitives import moved
from planner.motion.path import Steps, concatenated
from planner.smoothing.runs import Run

BAND_NODE = np.dtype(
    [
        ("point", "c16"),
        ("yaw", "f8"),  # never wrapped, so that a turn on the spot keeps its sense
        ("home", "c16"),  # the pose on the searched path where the node was laid
        ("home_yaw", "f8"),
        ("place", "f8"),  # of the home: the index of its step, plus the share of that step before it
        ("gear", "f8"),  # 1 forwards, -1 backwards, and 0 for a turn on the spot
        ("rest_length", "f8"),  # of the span, as it was laid
        ("from_stop", "f8"),  # cells to the nearest place where the robot stands still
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

_SLIVER = 1e-3  # cells; a node this near the end of a step is laid on that end


class Band(NamedTuple):
    searched: Steps
    nodes: Nodes
    stops: list[int]
    """The node at the start of each leg, and the last one."""


def lay(legs: Sequence[Steps], runs: Sequence[Run], fixed_yaws: Sequence[bool], spacing: float) -> Band:
    """A band along the runs of some legs. `fixed_yaws` has a flag for the start of each leg, and one for the end."""
    searched = concatenated(legs)
    searched["yaw"][1:] = searched["yaw"][0] + searched["turn"][:-1].cumsum()
    along = np.zeros(len(searched) + 1)
    np.abs(searched["length"]).cumsum(out=along[1:])
    spans = [max(round((along[run.end] - along[run.first]) / spacing), 2) if run.gear else 1 for run in runs]
    nodes, stops, first = np.zeros(sum(spans) + 1, BAND_NODE), [0] * (len(legs) + 1), 0
    for run, count in zip(runs, spans):
        _lay_run(searched, along, run.first, run.end, run.gear, nodes[first : first + count + 1])
        first = stops[run.leg + 1] = first + count
    for stop, is_fixed in zip(stops, fixed_yaws):
        nodes["holds_point"][stop], nodes["holds_yaw"][stop] = True, is_fixed
    _measure_from_stops(nodes)
    return Band(searched, nodes, stops)


@routine
def pose_at(steps: Steps, place: float) -> tuple[complex, float]:
    index = min(int(place), len(steps) - 1)
    step, share = steps[index], place - index
    turn = share * step["turn"]
    return moved(step["point"], step["yaw"], share * step["length"], turn), step["yaw"] + turn


@kernel
def _lay_run(searched: Steps, along: Floats, first: int, end: int, gear: float, nodes: Nodes) -> None:
    spans, step = len(nodes) - 1, first
    rest_length = (along[end] - along[first]) / spans
    for index in range(spans + 1):
        node = nodes[index]
        node["place"] = first if index == 0 else end
        if 0 < index < spans:
            distance = along[first] + index * rest_length
            while step < end - 1 and along[step + 1] <= distance:
                step += 1
            behind, ahead = distance - along[step], along[step + 1] - distance
            node["place"] = step + (0.0 if behind < _SLIVER else 1.0 if ahead < _SLIVER else behind / (behind + ahead))
        node["point"], node["yaw"] = node["home"], node["home_yaw"] = pose_at(searched, node["place"])
        node["gear"], node["rest_length"] = gear, rest_length
        node["holds_point"] |= gear == 0


@kernel
def _measure_from_stops(nodes: Nodes) -> None:
    for index in range(1, len(nodes) - 1):
        before, node = nodes[index - 1], nodes[index]
        node["from_stop"] = before["from_stop"] + before["rest_length"] if before["gear"] == node["gear"] else 0.0
    for index in range(len(nodes) - 2, 0, -1):
        node = nodes[index]
        node["from_stop"] = min(node["from_stop"], nodes[index + 1]["from_stop"] + node["rest_length"])
