"""Where on a path a robot is."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import CellPose, Floats, angle_between
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.path import Path

_METRES_A_RADIAN = 0.1, 0.3, 1.5
"""How much a wrong heading counts against a position: on a bare track, on a path with yaws, and near a stop."""
_WRONG_WAY_SECONDS = 1.0  # times the speed against a step, likewise
_STOPPING_METRES = 0.3
_STANDING_SPEED = 0.05  # m/s
_TIE_METRES, _DOUBTFUL_METRES, _UNCERTAIN_METRES = 0.02, 0.05, 0.2
"""A pass that fits a pose this much worse than the best is as good, may be the right one, or cannot be ruled out."""
_SLIVER = 2e-4  # metres or radians; six decimals would not hold the direction of so small a step


class Position(NamedTuple):
    """The pose at a share of a step."""

    misfit: float
    step: int
    share: float
    pose: CellPose


class Locator(NamedTuple):
    """Finds the position nearest a pose. Its yaw, unless NaN, and the velocity tell apart passes of one place."""

    path: Path
    metre: float
    has_yaws: bool = False
    """Whether the robot turns as the path's yaws do."""
    velocity: Velocity = AT_REST
    waits: Sequence[int] = ()
    """The waypoints at which a steered robot stands while its wheels turn."""
    is_stopping: bool = False
    """Whether a cusp or a stop is near. An error of heading there outlasts the move, and is the better measured."""

    def following(self, pose: CellPose, first: int, last: int) -> Position:
        """Between two waypoints, for a robot that drives the passes in turn.

        One that stands at a cusp, or where it is to steer, is put past that. It could be sent back to it for ever.
        """
        if first == last:
            return self._at_waypoint(first, pose)
        ties, lengths = self._ties(pose, first, last), self.path.waypoints["length"]
        shuffles = len({lengths[tie.step] > 0 for tie in ties if lengths[tie.step]}) > 1
        if self.has_yaws and (shuffles or abs(self.path.pose(last)[0] - pose[0]) < _STOPPING_METRES * self.metre):
            ties = self._replace(is_stopping=True)._ties(pose, first, last)
        best = _first_pass(ties, lengths)
        if self.velocity.speed <= _STANDING_SPEED * self.metre:
            best = self._past_rest(best, ties, pose, last)
        if best.step == last:
            return best
        (point, yaw), (end, end_yaw) = best.pose, self.path.pose(best.step + 1)
        is_sliver = abs(end - point) < _SLIVER * self.metre and angle_between(yaw, end_yaw) * self.has_yaws < _SLIVER
        return self._at_waypoint(best.step + 1, pose) if is_sliver else best

    def earliest(self, pose: CellPose) -> Position:
        """On the earliest pass that the robot may be on, as a safety check should: its pose and its tracking err."""
        fits = self._fits(pose, 0, len(self.path.steps), _UNCERTAIN_METRES)
        most = min(fit.misfit for fit in fits) + _UNCERTAIN_METRES * self.metre
        return _first_pass([fit for fit in fits if fit.misfit <= most], self.path.waypoints["length"])

    def _past_rest(self, best: Position, ties: list[Position], pose: CellPose, last: int) -> Position:
        """The pass in the other gear if that is as good, and then a wait that is as good as reached."""
        lengths, tie = self.path.waypoints["length"], _TIE_METRES * self.metre
        reversing = [each for each in ties if each.step > best.step and lengths[each.step] * lengths[best.step] < 0]
        if reversing and (second := _first_pass(reversing, lengths)).misfit <= best.misfit + tie:
            best = second
        wait = next((at for at in self.waits if best.step < at <= last), None)
        if wait and abs(lengths[best.step : wait]).sum() - best.share * abs(lengths[best.step]) < tie:
            return self._at_waypoint(wait, pose)
        return best

    def _ties(self, pose: CellPose, first: int, last: int) -> list[Position]:
        """The positions that may be the robot's. A pose that is exactly on the path leaves no doubt."""
        fits = self._fits(pose, first, last, _DOUBTFUL_METRES)
        least = min(fit.misfit for fit in fits)
        most = least + (_DOUBTFUL_METRES if least > _SLIVER * self.metre else _SLIVER) * self.metre
        return [fit for fit in fits if fit.misfit <= most]

    def _fits(self, pose: CellPose, first: int, end: int, slack_m: float) -> list[Position]:
        """On each step that may fit within so much of the best."""
        apart = abs(self.path.points[first:end] - pose[0])
        reach = self._fit(first + int(apart.argmin()), pose).misfit + slack_m * self.metre
        near = np.flatnonzero(apart - abs(self.path.waypoints["length"][first:end]) <= reach) + first
        return [self._fit(step, pose) for step in near.tolist()]

    def _at_waypoint(self, index: int, pose: CellPose) -> Position:
        place = self.path.pose(index)
        return Position(self._misfit(pose, place), index, 0.0, place)

    def _fit(self, step: int, pose: CellPose) -> Position:
        (point, yaw), (origin, heading, length, turn, drift) = pose, self.path.waypoints.item(step)
        end, end_heading = self.path.pose(step + 1)
        chord, turned = end - origin, turn or math.remainder(end_heading - heading, math.tau) * self.has_yaws
        radial = chord / (cmath.rect(1, turn) - 1) if abs(turn) > 1e-6 and length else 0j  # from the arc's centre
        by_place = (
            cmath.phase(1 + (point - origin) / radial) / turn if radial else ((point - origin) / (chord or 1)).real
        )
        # Each share counts by the square of how far the step goes in its own terms, as in a least-squares fit.
        place_weight, yaw_weight = length**2, 0.0 if math.isnan(yaw) else (turned * self._radian) ** 2
        by_yaw = math.remainder(yaw - heading, math.tau) / turned if yaw_weight else 0.0
        share = (place_weight * by_place + yaw_weight * by_yaw) / (place_weight + yaw_weight or 1.0)
        share = min(max(share, 0.0), 1.0)
        place = (
            origin + (radial * (cmath.rect(1, turn * share) - 1) if radial else chord * share),
            heading + turned * share,
        )
        if length:
            along = (self.velocity.linear * cmath.rect(math.copysign(1, length), -drift)).real
        else:
            along = self.velocity.yaw_rate * math.copysign(self._radian, turned)
        return Position(self._misfit(pose, place) + max(-along, 0.0) * _WRONG_WAY_SECONDS, step, share, place)

    @property
    def _radian(self) -> float:
        return _METRES_A_RADIAN[self.has_yaws + self.is_stopping] * self.metre

    def _misfit(self, pose: CellPose, place: CellPose) -> float:
        return abs(pose[0] - place[0]) + angle_between(pose[1], place[1]) * self._radian


def _first_pass(ties: list[Position], lengths: Floats) -> Position:
    """The best position on the first pass. That goes on for as long as each lies at the end of its step."""
    one_pass = ties[:1]
    for tie in ties[1:]:
        before = one_pass[-1]
        is_beside = before.share != 1 and lengths[before.step]
        has_left = lengths[before.step + 1 : tie.step].any()  # a turn on the spot that is no tie does not end a pass
        if is_beside or has_left or lengths[tie.step] * lengths[before.step] < 0:
            break
        one_pass.append(tie)
    return min(one_pass, key=lambda fit: fit.misfit)
