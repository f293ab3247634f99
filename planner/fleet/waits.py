"""Who waits where, and for whom."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.fleet.courses import Timetable
from planner.fleet.scheduling import Schedule


class Wait(NamedTuple):
    robot: int
    time: float
    seconds: float
    place: tuple[float, float]
    other: int | None
    """The robot that it then follows most closely; None if it passes no place after another."""


def waits_of(robot: int, chosen: Schedule, timetables: Sequence[Timetable], gap: float) -> Iterator[Wait]:
    course, steps = chosen.route.course, np.flatnonzero(chosen.waits).tolist()
    for step, end in zip(steps, [*steps[1:], len(chosen.waits)]):
        closest: tuple[float, int | None] = math.inf, None
        for other, theirs in enumerate(timetables):
            if other != robot:
                own, _, cleared = course.meetings(theirs.course, gap).T
                behind = (chosen.times[own] - theirs.times[cleared])[(own >= step) & (own <= end)]
                if (seconds := behind[behind >= 0].min(initial=math.inf)) < closest[0]:
                    closest = seconds, other
        x, y, _ = course.poses[max(step - 1, 0)].tolist()
        yield Wait(robot, chosen.times.item(step), chosen.waits.item(step), (x, y), closest[1])
