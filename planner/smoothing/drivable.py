"""Smooths a path so that it drives well: curvature changes gradually, and the body keeps its distance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.base.deadline import Deadline
from planner.collision.body import fits
from planner.collision.world import World
from planner.config.settings import Config
from planner.motion.room import ROOM_METRES, Keep
from planner.motion.steps import merged
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.motion_models import STEP, Steps
from planner.plans.path import concatenated
from planner.smoothing.aims import Aims, aims_of
from planner.smoothing.band import Band, give_up, is_even, lay
from planner.smoothing.descent import WINDOW, new_scratch, relax_window
from planner.smoothing.runs import Pruning, runs_of
from planner.smoothing.spans import PASSED, TOO_NEAR, TOO_TIGHT, first_failing_span, inspector_of, write_spans

_OVERLAP = 16  # nodes that one window shares with the next
_REPAIR_REACH = 5  # nodes that move again on either side of a span that failed
_MOST_REPAIRS = 2  # of one span for one reason
_COUNTERS = {TOO_NEAR: "times_too_near", TOO_TIGHT: "times_too_tight"}


class _Pass(NamedTuple):
    least_end_spin: float
    least_spin: float
    least_run_metres: float
    kept_room_metres: float
    kept_share: float
    """Each pass asks a little less than the one before it gave, since the sweeps are not exact."""


_PASSES = (
    _Pass(
        least_end_spin=0.0, least_spin=3.2, least_run_metres=0.0, kept_room_metres=0.9 * ROOM_METRES, kept_share=0.88
    ),
    _Pass(
        least_end_spin=0.3, least_spin=0.3, least_run_metres=0.15, kept_room_metres=0.85 * ROOM_METRES, kept_share=0.97
    ),
)
"""The first pass tries to swing round every corner up to a half turn, so a spin that outlasts it is one that space
demands. The second spaces the nodes evenly again, and leaves out the spins and stubs that the first has shrunk. It
is needless where the first has left nothing of the kind."""


def smooth_legs(
    world: World,
    config: Config,
    resolution: float,
    legs: Sequence[Steps],
    fixed_yaws: Sequence[bool],
    line_after: float,
    deadline: Deadline,
    velocity: Velocity = AT_REST,
) -> list[Steps]:
    """The legs between some stops as one smooth curve, each still running exactly from its stop to the next.

    `fixed_yaws` says for each stop, the start and the goal included, whether its heading must stay. A start that goes
    on as the `velocity` does, and a straight end before a `line_after` of so many cells, are steered for but not
    promised: a stretch that cannot be smoothed within the guarantee and the turning radius stays as it was searched.
    """
    result = [merged(leg) for leg in legs]
    first_length = next((length for leg in result for length in leg["length"].tolist() if length), 0.0)
    aims = aims_of(world, config, resolution, velocity if velocity.faces(first_length) else AT_REST, line_after)
    for each in _PASSES:
        moving = [index for index, leg in enumerate(result) if len(leg)]
        if not moving:
            break
        # Stops with no motion between them are one stop.
        firsts = [0, *(index + 1 for index in moving), len(fixed_yaws)]
        fixed = [any(fixed_yaws[first:end]) for first, end in pairwise(firsts)]
        spins = aims.radius == 0
        may_spin = spins and fixed[0] and not aims.first_speed, spins and fixed[-1] and not line_after
        paths = [result[index] for index in moving]
        runs = runs_of(
            paths, may_spin, Pruning(each.least_end_spin, each.least_spin, each.least_run_metres / resolution)
        )
        band = lay(paths, runs, fixed, aims)
        relaxation = Relaxation(world, Keep(each.kept_room_metres / resolution, each.kept_share), aims, band, deadline)
        relaxation.relax()
        is_last = each is _PASSES[-1] or is_even(band.nodes, _PASSES[-1].least_run_metres / resolution)
        for index, leg in zip(moving, relaxation.legs(merges=is_last)):
            result[index] = leg
        if is_last:
            break
    return result


class Relaxation:
    """Relaxes a band window by window, and repairs it until every span passes."""

    def __init__(self, world: World, room: Keep, aims: Aims, band: Band, deadline: Deadline) -> None:
        self._world, self._aims, self._band, self._deadline = world, aims, band, deadline
        self._scratch, self._inspector = new_scratch(), inspector_of(world, room, aims, band)

    def relax(self) -> None:
        """Moves the band's nodes, and leaves every span safe."""
        stops = self._band.stops
        for first in range(0, max(len(self._band.nodes) - _OVERLAP, 1), WINDOW - _OVERLAP):
            self._descend(first, first + WINDOW)
        checked = 0
        while checked < stops[-1]:  # a span fails only so often before it is given up, so this takes linear time
            span, verdict = self._first_fault(checked, min(checked + WINDOW, stops[-1]))
            checked = span if verdict == PASSED else self._repair(span, verdict)

    def legs(self, merges: bool) -> list[Steps]:
        """With `merges`, in as few arcs as keep their shape."""
        return [self._steps(first, end, merges) for first, end in pairwise(self._band.stops)]

    def _descend(self, first: int, end: int) -> None:
        self._deadline.check()
        relax_window(self._world, self._aims, self._band.nodes, first, end, self._scratch)

    def _first_fault(self, first: int, end: int) -> tuple[int, int]:
        self._deadline.check()
        nodes = self._band.nodes
        # A sweep is valid only for what follows a pose that fits, and a free start may have turned.
        if first == 0 and not (nodes["holds_yaw"][0] or fits(self._world, nodes["point"][0], nodes["yaw"][0])):
            return 0, TOO_NEAR
        return first_failing_span(self._inspector, nodes, first, end)

    def _repair(self, span: int, verdict: int) -> int:
        """Raises the price of a span's fault, or gives the span up. Returns the first span that may have changed."""
        nodes = self._band.nodes
        times = nodes[_COUNTERS[verdict]]
        if times[span] < _MOST_REPAIRS:
            beside = times[max(span - 1, 0) : span + 2]
            np.maximum(beside, times[span] + 1, out=beside)
        else:
            give_up(nodes, span, _REPAIR_REACH)
        first = max(span - _REPAIR_REACH, 0)
        self._descend(first, span + 2 + _REPAIR_REACH)
        return max(first - 1, 0)

    def _steps(self, first: int, end: int, merges: bool) -> Steps:
        nodes, positions, pieces = self._band.nodes, self._band.nodes["position"], []
        for low in range(first, end, WINDOW):
            self._deadline.check()
            high = min(low + WINDOW, end)
            steps = np.empty(2 * (high - low) + math.ceil(positions.item(high) - positions.item(low)), STEP)
            pieces.append(steps[: write_spans(self._inspector, nodes, low, high, merges, steps)])
        return merged(concatenated(pieces))
