"""The biarc between two poses: two arcs that meet without a kink (Bolton, 1975). Here their chords are equal."""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import moved, norm, wrapped
from planner.motion.steps import put
from planner.plans.motion_models import Steps

_STRAIGHT_RADIANS = 1e-9


class Chord(NamedTuple):
    """The line between two poses, and the angles by which their directions of travel lie to the left of it."""

    length: float
    along: complex
    start_angle: float
    end_angle: float


@inlined
def chord_of(start: complex, start_yaw: float, end: complex, end_yaw: float, gear: float) -> Chord:
    """The yaws differ by the whole turn, so they are not wrapped."""
    line = end - start
    length = norm(line) + 1e-300
    start_angle = wrapped(start_yaw - math.atan2(gear * line.imag, gear * line.real))
    return Chord(length, line * (1 / length), start_angle, start_angle + end_yaw - start_yaw)


@kernel
def write_biarc(start: complex, start_yaw: float, end: complex, end_yaw: float, gear: float, steps: Steps) -> None:
    chord, point, yaw = chord_of(start, start_yaw, end, end_yaw, gear), start, start_yaw
    arc_chord = gear * chord.length / (2 * math.cos((chord.end_angle - chord.start_angle) / 4))
    for index, turn in enumerate(biarc_turns(chord)):
        is_straight = abs(turn) <= _STRAIGHT_RADIANS
        length = arc_chord if is_straight else arc_chord * (turn / 2) / math.sin(turn / 2)
        put(steps, index, point, yaw, length, 0.0 if is_straight else turn, 0.0)
        point, yaw = moved(point, yaw, length, turn), yaw + turn


@routine
def biarc_turns(chord: Chord) -> tuple[float, float]:
    """The turns of the first arc and the second."""
    return -(3 * chord.start_angle + chord.end_angle) / 2, (chord.start_angle + 3 * chord.end_angle) / 2


@routine
def biarc_joint(chord: Chord, start: complex) -> complex:
    """Where the two arcs meet, to third order in the biarc's turn."""
    angle = (chord.start_angle - chord.end_angle) / 4
    return start + chord.along * complex(chord.length / 2, chord.length / 2 * angle * (1 + angle * angle * (1 / 3)))
