"""The biarc between two nodes of a band: two arcs with equal chords, which meet without a kink."""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.base.jit import inlined, routine
from planner.collision.primitives import norm
from planner.motion.curves import wrapped
from planner.smoothing.band import Nodes

Gradient = tuple[float, float, float, float, float, float]
"""By x, y and yaw of a span's first node, and then of its second."""


class Chord(NamedTuple):
    """The line between the nodes of a span, and the angles by which their ways of travel lie to the left of it."""

    length: float
    along: complex
    start_angle: float
    end_angle: float


@inlined
def chord_between(nodes: Nodes, first: int, last: int) -> Chord:
    start, end = nodes[first], nodes[last]
    line = end["point"] - start["point"]
    length = norm(line) + 1e-300
    start_angle = wrapped(start["yaw"] - math.atan2(start["gear"] * line.imag, start["gear"] * line.real))
    return Chord(length, line * (1 / length), start_angle, start_angle + end["yaw"] - start["yaw"])


@routine
def biarc_turns(chord: Chord) -> tuple[float, float]:
    """The turns of the first arc and the second."""
    return -(3 * chord.start_angle + chord.end_angle) / 2, (chord.start_angle + 3 * chord.end_angle) / 2


@routine
def biarc_length(chord: Chord, turn: float) -> float:
    """The length of the biarc's arc that turns by `turn`."""
    arc_chord = chord.length / (2 * math.cos((chord.end_angle - chord.start_angle) / 4))
    return arc_chord if abs(turn) < 1e-9 else arc_chord * (turn / 2) / math.sin(turn / 2)


@routine
def biarc_joint(chord: Chord, start: complex) -> complex:
    """Where the two arcs meet, to third order in the biarc's turn."""
    angle = (chord.start_angle - chord.end_angle) / 4
    return start + chord.along * complex(chord.length / 2, chord.length / 2 * angle * (1 + angle * angle * (1 / 3)))
