"""Smoothing for a holonomic robot, before and after the band, which knows only a robot that faces its way.

Before it, each slide is straightened, and becomes a line between two turns where there is room for those. After it,
the turns on the spot at the two ends are spread over the first and the last stretch of travel.
"""

from __future__ import annotations

import cmath
import itertools
import math

import numpy as np

from planner.base.deadline import Deadline
from planner.collision.world import World
from planner.costmap.clearance import SIXTEENTHS
from planner.maps.frame import cell_of
from planner.motion.cost import Floor, path_cost
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.room import ROOM_METRES, Keep
from planner.motion.steps import driven, end_of
from planner.plans.motion_models import TWISTS, Steps
from planner.plans.path import Path, concatenated
from planner.smoothing.replacement import COST_SLACK, may_replace
from planner.smoothing.turning import end_spin, with_turn

_STEP_METRES, _STEP_TURN = 0.095, 0.1
"""Of the twists that follow a track while the body turns. Each bows out from it by a millimetre at most."""
_KEPT_ROOM = 0.85  # a share of the room to spare, since the sweeps are not exact
_KEPT_SHARE = 0.95
_SIDESTEP_COST = 1.15  # one slide may cost this many times the whole leg that it stands for
_HALF_TURN_SIDESTEPS, _LEAST_TURNING_SIDESTEPS = 0.8, 0.2
"""The distance over which half a turn is spread, and the least for any turn, as shares of the longest sidestep."""
_TURNING_SHARES = (1.0, 0.5, 0.25)
_ALIGNED = 1e-9


class Sliding:
    """Serves one route. Every path that it returns is as safe as the one that it was given."""

    def __init__(self, world: World, floor: Floor, resolution: float, deadline: Deadline) -> None:
        self._world, self._floor, self._deadline = world, floor, deadline
        self._room, self._longest_step = ROOM_METRES / resolution, _STEP_METRES / resolution

    def parts(self, steps: Steps, stands_alone: bool) -> list[tuple[Steps, bool]]:
        """The path in stretches, and whether each slides. If it `stands_alone`, all of it may become one slide."""
        if not len(steps):
            return [(steps, False)]
        if stands_alone and (slide := self._sidestep(steps)) is not None:
            return [(slide, True)]
        if not steps["drift"].any():
            return [(steps, False)]
        steps = concatenated(self._simplified(run) if slides else run for run, slides in _runs(steps))
        return _runs(steps) if len(steps) else [(steps, False)]

    def with_free_start(self, steps: Steps) -> Steps | None:
        """The path less its first turn on the spot, if it travels and the body can turn right round at its start."""
        moving = np.flatnonzero(steps["length"])
        return steps[moving[0] :] if len(moving) and self._can_turn_at(steps["point"][0]) else None

    def with_free_end(self, steps: Steps) -> Steps | None:
        """The same at its end."""
        moving = np.flatnonzero(steps["length"])
        return steps[: moving[-1] + 1] if len(moving) and self._can_turn_at(end_of(steps)[0]) else None

    def turning_under_way(self, legs: list[Steps], first_yaw: float, last_yaw: float) -> list[Steps]:
        """The legs from and to these headings, which are NaN where an end was not freed or has none."""
        if not math.isnan(first_yaw):
            point, yaw = legs[0][0].item()[:2]
            legs[0] = concatenated([_spin(point, first_yaw, yaw), legs[0]])
        if not math.isnan(last_yaw):
            legs[-1] = concatenated([legs[-1], _spin(*end_of(legs[-1]), last_yaw)])
        legs[0] = self._without_end_spin(legs[0], at_start=True)
        legs[-1] = self._without_end_spin(legs[-1], at_start=False)
        return legs

    def _can_turn_at(self, point: complex) -> bool:
        clearance = self._world.clearance
        spare = SIXTEENTHS * (self._room / 2 + 1)  # the cell is for the way from its centre to the point
        return bool(clearance[cell_of(clearance.shape, point)] > self._floor.turning_room + spare)

    def _sidestep(self, steps: Steps) -> Steps | None:
        """One slide for the whole path, if that is the cheapest way on open floor and will do here."""
        curve = new_curve()
        point, yaw = steps[0].item()[:2]
        cheapest_curve(self._floor.steering, point, yaw, *end_of(steps), curve)
        if not curve[:MOTIONS, 2].any():
            return None
        slide = self._straight(steps, float(curve[:MOTIONS, 1].sum()))
        is_cheap = path_cost(self._floor, slide) <= _SIDESTEP_COST * path_cost(self._floor, steps)
        return slide if is_cheap and self._may_replace(slide, steps) else None

    def _simplified(self, steps: Steps) -> Steps:
        """Slides as a line that the robot faces along, or else as one straight slide, or else by halves."""
        self._deadline.check()
        slide = self._straight(steps, float(steps["turn"].sum()))
        if path_cost(self._floor, slide) <= COST_SLACK * path_cost(self._floor, steps):
            for simpler in _faced(steps), slide:
                if self._may_replace(simpler, steps):
                    return simpler
        half = len(steps) // 2
        return concatenated([self._simplified(steps[:half]), self._simplified(steps[half:])]) if half else steps

    def _straight(self, steps: Steps, turn: float) -> Steps:
        """From the path's start to its end along the line between them, turning evenly."""
        (point, yaw), end = steps[0].item()[:2], end_of(steps)[0]
        count = max(abs(end - point) / self._longest_step, 2 * abs(turn) / _STEP_TURN) if abs(turn) > _ALIGNED else 1
        shares = np.arange(math.ceil(count) + 1) / math.ceil(count)
        return Path.through(point + (end - point) * shares, yaw + turn * shares, TWISTS).steps

    def _without_end_spin(self, steps: Steps, *, at_start: bool) -> Steps:
        """Spreads the turn on the spot at one end over as much of the travel beside it as there is room for."""
        count, turn, travel = end_spin(steps, at_start)
        if not (count and travel):
            return steps
        spin, rest = (steps[:count], steps[count:]) if at_start else (steps[-count:], steps[:-count])
        sidesteps = max(_HALF_TURN_SIDESTEPS * abs(turn) / math.pi, _LEAST_TURNING_SIDESTEPS)
        for share in _TURNING_SHARES:
            distance = share * min(sidesteps * self._floor.steering.longest_sidestep, travel)
            longest = min(self._longest_step, _STEP_TURN * distance / (2 * abs(turn) + _STEP_TURN))
            blended, new = with_turn(rest, at_start, turn, distance, longest)
            if self._may_replace(
                blended[new], concatenated([spin, with_turn(rest, at_start, 0.0, distance, longest)[0][new]])
            ):
                return blended
        return steps

    def _may_replace(self, new: Steps, old: Steps) -> bool:
        self._deadline.check()
        return may_replace(self._world, self._floor.cost_penalty, Keep(_KEPT_ROOM * self._room, _KEPT_SHARE), new, old)


def _runs(steps: Steps) -> list[tuple[Steps, bool]]:
    slides = steps["drift"] != 0
    edges = [0, *(np.flatnonzero(slides[1:] != slides[:-1]) + 1).tolist(), len(steps)]
    return [(steps[first:end], bool(slides[first])) for first, end in itertools.pairwise(edges)]


def _turn_between(yaw: float, other: float) -> float:
    turn = math.remainder(other - yaw, math.tau)
    return turn if abs(turn) > _ALIGNED else 0.0


def _spin(point: complex, yaw: float, to_yaw: float) -> Steps:
    return driven(point, yaw, [(0.0, _turn_between(yaw, to_yaw))])


def _faced(steps: Steps) -> Steps:
    """A turn, a line and a turn between the path's end poses."""
    (point, yaw), (end, end_yaw) = steps[0].item()[:2], end_of(steps)
    bearing = cmath.phase(end - point)
    turns = _turn_between(yaw, bearing), _turn_between(bearing, end_yaw)
    return driven(point, yaw, [(0.0, turns[0]), (abs(end - point), 0.0), (0.0, turns[1])])
