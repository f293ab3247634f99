"""What stations ask of a timed plan: a speed on their approach lines, and a rest. Everything is in the cell frame."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats
from planner.itinerary.approach import Approach, approaches_near
from planner.itinerary.stops import Stop
from planner.plans.path import Path
from planner.scene.scene import Scene
from planner.timing.profile import Profile

_ROUNDING_METRES = 1e-4


class _Stretch(NamedTuple):
    """Between two distances along a path."""

    begin: float
    end: float
    speed: float


def capped_on_approaches(
    scene: Scene, path: Path, caps: Floats | None, stops: list[Stop]
) -> tuple[Path, Floats | None]:
    """The path and each step's limit, lowered to the `approach_speed` on the lines by which it docks and leaves."""
    hair = _ROUNDING_METRES / scene.map.resolution
    for begin, end, speed in list(_slow_stretches(scene, path, stops, hair)):
        caps = np.full(len(path.steps), math.inf) if caps is None else caps
        for distance in begin, end:
            along = path.distances()
            step = max(int(along.searchsorted(distance)) - 1, 0)
            if along[step] + hair < distance < along[step + 1] - hair:
                share = (distance - along[step]) / (along[step + 1] - along[step])
                path, caps = path.cut(np.array([step]), np.array([share])), np.insert(caps, step, caps[step])
        along = path.distances()
        is_on_line = (along[:-1] >= begin - hair) & (along[1:] <= end + hair)
        caps[is_on_line] = np.minimum(caps[is_on_line], speed)
    return path, caps


def _slow_stretches(scene: Scene, path: Path, stops: list[Stop], hair: float) -> Iterator[_Stretch]:
    metre, waypoints = 1 / scene.map.resolution, (0, *path.stops, len(path.steps))
    lines = [(0, line) for line in approaches_near(scene, path.pose(0)[0], hair)] if scene.site else []
    for at, stop in zip(waypoints, stops):
        if stop.approach_m and stop.approach_speed:
            dock = path.pose(at)[0], scene.map.pose_to_cells(stop.pose)[1]  # the tolerance may have moved it
            lines.append((at, Approach(dock, stop.approach_m * metre, stop.approach_speed * metre)))
    for at, line in lines:
        if line.speed < math.inf:
            here = path.distances()[at]
            before, after = (line.followed_for(points, hair) for points in (path.points[at::-1], path.points[at:]))
            if before + after > hair:
                yield _Stretch(here - before, here + after, line.speed)


def with_dwells(timed: Profile, seconds: Sequence[float]) -> Profile:
    """With a wait of so many seconds at each stop between the ends, where it is at rest. A stop is the wait's start."""
    stops, waits = np.array(timed.path.stops), np.array(seconds, float)
    counts, delays = np.ones(len(timed.times), np.intp), np.zeros(len(timed.times))
    np.add.at(delays, stops, waits)
    counts += delays > 0
    firsts, sources = counts.cumsum() - counts, np.repeat(np.arange(len(counts)), counts)
    waypoints, times, resting = timed.path.waypoints[sources], timed.times[sources], firsts[delays > 0]
    for field in "length", "turn", "drift":
        waypoints[field][resting] = 0.0
    times += np.bincount(resting + 1, delays[delays > 0], len(times)).cumsum()
    path = Path(waypoints, timed.path.model, tuple(firsts[stops].tolist()))
    return Profile(path, times, timed.speeds[sources], timed.yaw_rates[sources])
