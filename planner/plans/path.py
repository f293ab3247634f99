"""The one form of a path, from a planner's result to the finished plan."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from planner.base import limits
from planner.base.arrays import Bools, CellPose, Floats, Indices, Points, wrapped
from planner.base.errors import InputError
from planner.plans.motion_models import STEP, MotionModel, Steps

_STEP_BYTES = np.dtype((np.void, STEP.itemsize))  # NumPy copies records field by field, which is several times slower


@dataclass(slots=True)
class Path:
    """Waypoints, and the motions that a model joins them by. Points and lengths share one unit: cells, or metres."""

    waypoints: Steps
    """Each with the motion to the next. The last has none. Kernels take this array."""
    model: MotionModel
    stops: tuple[int, ...] = ()
    """The waypoint of each stop between the start and the goal."""

    @classmethod
    def at(cls, pose: CellPose, model: MotionModel) -> Path:
        """Standing still."""
        return cls(np.array([(*pose, 0.0, 0.0, 0.0)], STEP), model)

    @classmethod
    def of_steps(cls, steps: Steps, end: CellPose, model: MotionModel) -> Path:
        return cls(concatenated([steps, cls.at(end, model).waypoints]), model)

    @classmethod
    def through(cls, points: Points, yaws: Floats, model: MotionModel, reverse: Bools | None = None) -> Path:
        """`reverse` marks the poses that are reached backwards."""
        waypoints = np.zeros(len(points), STEP)
        waypoints["point"], waypoints["yaw"] = points, yaws
        gears = np.ones(len(points) - 1) if reverse is None else 1.0 - 2.0 * reverse[1:]
        steps = waypoints[:-1]
        steps["length"], steps["turn"], steps["drift"] = model.motions(points, yaws, gears)
        return cls(waypoints, model)

    @classmethod
    def straight(cls, start: complex, end: complex, yaw: float, length: float, model: MotionModel) -> Path:
        """Along a heading, between two points that are this signed length apart."""
        return cls(np.array([(start, yaw, *model.along_heading(length)), (end, yaw, 0.0, 0.0, 0.0)], STEP), model)

    @property
    def steps(self) -> Steps:
        return self.waypoints[:-1]

    @property
    def points(self) -> Points:
        return self.waypoints["point"]

    @property
    def yaws(self) -> Floats:
        return self.waypoints["yaw"]

    @property
    def length(self) -> float:
        return float(np.abs(self.waypoints["length"]).sum())

    def pose(self, index: int) -> CellPose:
        return cast(CellPose, self.waypoints.item(index)[:2])

    @property
    def reverse(self) -> Bools:
        """Which waypoints are reached backwards, as `through` takes it."""
        return np.append(False, self.steps["length"] < 0)

    def distances(self) -> Floats:
        """From the start to each waypoint."""
        along = np.zeros(len(self.waypoints))
        np.abs(self.steps["length"]).cumsum(out=along[1:])
        return along

    def waypoint_at(self, distance: float, *, latest: bool = False) -> int:
        """The first that is this far along, or else the last. The `latest` comes after any turn on the spot there."""
        if distance <= 0 and not latest:
            return 0
        along = self.distances()
        first = min(int(along.searchsorted(distance)), len(along) - 1)
        return int(along.searchsorted(along[first], "right")) - 1 if latest else first

    def poses_at(self, steps: Indices, shares: Floats) -> tuple[Points, Floats]:
        """The points and yaws at these shares of these steps."""
        points, turns = self.points, self.waypoints["turn"][steps]
        # The part of an arc's chord that leads to a share of the arc; with sinc it holds for a straight line too.
        along = shares * np.sinc(shares * turns / math.tau) / np.sinc(turns / math.tau)
        chords = (points[steps + 1] - points[steps]) * np.exp(0.5j * (shares - 1) * turns)
        return points[steps] + chords * along, self.yaws[steps] + turns * shares

    def between(self, first: int, last: int) -> Path:
        """From one waypoint to another, with the stops from the first up to the last."""
        waypoints = _copied(self.waypoints, slice(first, last + 1))
        waypoints[-1] = *waypoints.item(-1)[:2], 0.0, 0.0, 0.0
        return Path(waypoints, self.model, tuple(stop - first for stop in self.stops if first <= stop <= last))

    def after(self, step: int, share: float, pose: CellPose) -> Path:
        """From the pose at a share of a step to the end."""
        waypoints = _copied(self.waypoints, slice(step, None))
        _, yaw, length, turn, drift = waypoints.item(0)
        waypoints[0] = *pose, length * (1 - share), turn * (1 - share), drift + (yaw + turn * share - pose[1])
        return Path(waypoints, self.model, tuple(stop - step for stop in self.stops if stop >= step))

    def cut(self, steps: Indices, shares: Floats) -> Path:
        """The same path with a waypoint at each of these places, which are in order and strictly within their steps."""
        check_count(len(self.waypoints) + len(steps))
        counts = np.bincount(steps, minlength=len(self.waypoints)) + 1
        waypoints = _copied(self.waypoints, np.repeat(np.arange(len(counts)), counts))
        added, begins, ends = steps + np.arange(len(steps)) + 1, np.zeros(len(waypoints)), np.ones(len(waypoints))
        begins[added] = ends[added - 1] = shares
        waypoints["point"][added], waypoints["yaw"][added] = self.poses_at(steps, shares)
        waypoints["length"] *= ends - begins
        waypoints["turn"] *= ends - begins
        return Path(waypoints, self.model, tuple(stop + int(steps.searchsorted(stop)) for stop in self.stops))

    def shifted(self, offset: complex) -> Path:
        waypoints = _copied(self.waypoints, slice(None))
        waypoints["point"] += offset
        return Path(waypoints, self.model, self.stops)

    def without_waits(self, least_length: float, least_turn: float) -> tuple[Path, list[int]]:
        """Less the steps that move no more than this, and where they were. Those that only turn lose their length."""
        moves = np.abs(self.waypoints["length"]) > least_length
        if not moves[:-1].all():
            self.waypoints["length"] *= moves
            moves[:-1] |= np.abs(wrapped(np.diff(self.yaws))) > least_turn
        moves[-1] = True
        if moves.all():
            return self, []
        stops = tuple(int(np.count_nonzero(moves[:stop])) for stop in self.stops)
        return Path(_copied(self.waypoints, moves.nonzero()[0]), self.model, stops), moves.cumsum()[~moves].tolist()

    def with_yaws(self, yaws: Sequence[float]) -> Path:
        """With the yaws asked for at the start, each stop and the goal. It may change this path's array."""
        waypoints, indices = self.model.with_yaws(self.waypoints, (0, *self.stops, len(self.waypoints) - 1), yaws)
        return self if waypoints is self.waypoints else Path(waypoints, self.model, tuple(indices[1:-1]))


def joined(paths: Sequence[Path], *, at_stops: bool = False) -> Path:
    """Paths of which each starts where the one before it ends, as one. The joints may become stops."""
    if len(paths) == 1:
        return paths[0]
    stops, first = [], 0
    for number, path in enumerate(paths):
        stops += [first] * (at_stops and number > 0) + [first + stop for stop in path.stops]
        first += len(path.waypoints) - 1
    check_count(first + 1)
    return Path(concatenated([*(path.steps for path in paths[:-1]), paths[-1].waypoints]), paths[0].model, tuple(stops))


def equal_parts(counts: Indices) -> tuple[Indices, Floats, Floats]:
    """Each step in so many parts, or one. For each part: its step, and the shares at which it begins and ends."""
    counts = np.maximum(counts, 1)
    steps = np.repeat(np.arange(len(counts)), counts)
    numbers, counts = np.arange(len(steps)) - (counts.cumsum() - counts)[steps], counts[steps]
    return steps, numbers / counts, (numbers + 1) / counts


def concatenated(parts: Iterable[Steps]) -> Steps:
    """A lone part is not copied."""
    arrays = list(parts)
    return arrays[0] if len(arrays) == 1 else np.concatenate([each.view(_STEP_BYTES) for each in arrays]).view(STEP)


def check_count(waypoints: float) -> None:
    if waypoints > limits.WAYPOINTS:
        raise InputError(
            f"this plan needs {waypoints:,.0f} waypoints; the limit is {limits.WAYPOINTS:,}, so raise 'export.spacing'"
        )


def _copied(steps: Steps, which: slice | Indices) -> Steps:
    return steps.view(_STEP_BYTES)[which].copy().view(STEP)
