"""Who comes too near whom, when and where."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from planner.base import values
from planner.base.arrays import Floats
from planner.fleet.courses import Mover, Timetable, timetable_of
from planner.fleet.sweeps import measure
from planner.plans.path import equal_parts

_SAMPLE_METRES = 0.002
_ROUNDING_METRES = 1e-5


class Conflict(NamedTuple):
    robot: int
    other: int
    """Their indices, the lower first."""
    time: float
    """When they come within the gap."""
    until: float
    """When they are that far apart again; inf if they never are."""
    place: tuple[float, float]
    """Midway between their reference points, at `time`."""
    distance: float
    """The least between their bodies; 0 if they touch."""


def conflicts(plans: Iterable[Mover], gap: float = 0.1) -> list[Conflict]:
    """Finds each time that two bodies are nearer than a gap, to within 2 mm.

    Args:
        plans: Timed plans and tracks, on one clock. Each stays at its end.
        gap: Metres.

    Returns:
        The conflicts, the earliest first.

    Raises:
        InputError: A plan is untimed, or the gap is negative.

    >>> from planner.fleet import Track
    >>> (conflict,) = conflicts([Track([0, 10], [(0, 0), (10, 0)], 0.3), Track([0], [(5, 0)], 0.6)])
    >>> round(conflict.time, 1), round(conflict.until, 1), conflict.distance
    (4.0, 6.0, 0.0)
    """
    movers, gap = values.listed("plans", plans, "plans and tracks"), values.metres("gap", gap)
    tables = [timetable_of(mover, f"plan {index}") for index, mover in enumerate(movers)]
    found = []
    for one, other in itertools.combinations(range(len(movers)), 2):
        for times in _times_when_near(tables[one], tables[other], gap):
            poses, other_poses, distances = movers[one].sample(times), movers[other].sample(times), np.empty(len(times))
            measure(tables[one].course.body, poses, tables[other].course.body, other_poses, distances)
            is_near = distances < max(gap - _ROUNDING_METRES, _ROUNDING_METRES)
            for first, end in np.flatnonzero(np.diff(is_near, prepend=False, append=False)).reshape(-1, 2).tolist():
                x, y, _ = ((poses[first] + other_poses[first]) / 2).tolist()
                until = times.item(min(end, len(times) - 1))
                found.append(Conflict(one, other, times.item(first), until, (x, y), float(distances[first:end].min())))
    return sorted(found, key=lambda conflict: conflict.time)


def _times_when_near(own: Timetable, other: Timetable, gap: float) -> Iterator[Floats]:
    """For each period in which their steps meet, times so close together that neither moves much between them."""
    steps, firsts, ends = own.course.meetings(other.course, gap + _ROUNDING_METRES).T
    steps = np.unique(steps[(other.times[firsts] <= own.times[steps + 1]) & (other.times[ends] >= own.times[steps])])
    for period in np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1) if len(steps) else []:
        begin, end = own.times[period[0]], own.times[period[-1] + 1]
        yield np.unique(np.concatenate([[begin, end], _close_times(own, begin, end), _close_times(other, begin, end)]))


def _close_times(table: Timetable, begin: float, end: float) -> Floats:
    times = table.times
    moving = np.flatnonzero((times[1:-1] >= begin) & (times[:-2] <= end))
    parts, _, shares = equal_parts((table.course.sweeps.steps["move"][moving] / _SAMPLE_METRES).astype(np.intp))
    steps = moving[parts]
    return np.asarray(times[steps] + shares * (times[steps + 1] - times[steps])).clip(begin, end)
