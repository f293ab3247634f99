"""Who lets whom pass, as an action dependency graph (Hönig and others, 2019).

Every order waits for something that the timetable has happen earlier, so orders cannot wait for each other in a ring.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Indices
from planner.fleet.courses import Timetable


class Order(NamedTuple):
    """`robot` may not leave its `waypoint` until `other` has reached `other_waypoint`."""

    robot: int
    waypoint: int
    other: int
    other_waypoint: int


def passing_orders(timetables: Sequence[Timetable], waypoints: Sequence[Indices], gap: float) -> list[Order]:
    """`waypoints` are each plan's at the poses of its course."""
    return sorted(
        Order(robot, int(waypoints[robot][step - 1]), other, int(waypoints[other][cleared - 1]))
        for robot, own in enumerate(timetables)
        for other, theirs in enumerate(timetables)
        if other != robot
        for step, cleared in _waits(own, theirs, gap)
    )


def _waits(own: Timetable, other: Timetable, gap: float) -> Iterator[tuple[int, int]]:
    """Steps that may not begin before one of the other's has."""
    steps, firsts, ends = own.course.meetings(other.course, gap).T
    if not len(steps):
        return
    # The timetables keep the two apart, so of a run of the other's steps, only those that are over by then count.
    ends = np.minimum(ends, other.times.searchsorted(own.times[steps], "right") - 1)
    is_earlier = (ends > firsts) & (steps > 0)
    held, cleared, last = -1, 0, -1
    for step, end in zip(steps[is_earlier].tolist(), ends[is_earlier].tolist()):
        # One order serves for the steps in a row after it, as far as that delays no robot that is on time.
        if end > cleared and (held < 0 or step > last + 1 or other.times[end] > own.times[held]):
            if held >= 0:
                yield held, cleared
            held = step
        cleared, last = max(cleared, end), step
    if held >= 0:
        yield held, cleared
