"""How a robot gets from one waypoint to the next. Checking and drawing both ask the model that a plan carries."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices, Points


class Motions(NamedTuple):
    """An arc for each two waypoints in a row, in the unit of their points."""

    yaws: Floats
    """The body's, at its start."""
    lengths: Floats
    """Negative backwards."""
    turns: Floats
    slips: Floats
    """How far it ends from the second waypoint: 0 unless the robot would have to move in a way that it cannot."""
    drifts: Floats
    """The angle from the body's heading to the direction of travel: 0 unless the robot slides."""


class MotionModel(NamedTuple):
    name: str
    motions: Callable[[Points, Floats], Motions]
    """From the waypoints' points and yaws."""
    turns_body: bool
    """Whether the waypoints' yaws say how the body lies. If not, only the circle round it is known to be clear."""


def _lines(points: Points, _: Floats) -> Motions:
    chords = np.diff(points)
    return Motions(np.angle(chords), np.abs(chords), *np.zeros((3, len(chords))))


def _turns_and_chords(points: Points, yaws: Floats) -> tuple[Floats, Points]:
    """Each chord is along and across its step's mean heading."""
    turns = (np.diff(yaws) + math.pi) % math.tau - math.pi
    return turns, np.diff(points) * np.exp(-1j * (yaws[:-1] + turns / 2))


def _arcs(points: Points, yaws: Floats) -> Motions:
    turns, chords = _turns_and_chords(points, yaws)
    lengths = chords.real / np.sinc(turns / math.tau)
    return Motions(yaws[:-1].copy(), lengths, turns, np.abs(chords.imag), np.zeros(len(turns)))


def _twists(points: Points, yaws: Floats) -> Motions:
    turns, chords = _turns_and_chords(points, yaws)
    lengths = np.abs(chords) / np.sinc(turns / math.tau)
    return Motions(yaws[:-1].copy(), lengths, turns, np.zeros(len(turns)), np.angle(chords) * (lengths > 0))


def corners_between(motions: Motions) -> Floats:
    """By how much the direction of travel jumps at each waypoint; 0 at the ends and beside a turn on the spot."""
    jumps = (np.diff(motions.drifts) + math.pi) % math.tau - math.pi
    return np.concatenate([[0.0], jumps * (motions.lengths[:-1] * motions.lengths[1:] != 0), [0.0]])


LINES, ARCS = MotionModel("lines", _lines, turns_body=False), MotionModel("arcs", _arcs, turns_body=True)
TWISTS = MotionModel("twists", _twists, turns_body=True)
"""A constant velocity in the body's frame and a constant yaw rate: an arc that the body need not face along."""
MOTION_MODELS = {model.name: model for model in (LINES, ARCS, TWISTS)}


def poses_along(points: Points, yaws: Floats, turns: Floats, steps: Indices, shares: Floats) -> tuple[Points, Floats]:
    """The points and yaws at these shares of the way from the waypoints `steps` to the next."""
    half_turns = turns[steps] / 2
    # The part of an arc's chord that leads to a share of the arc; with sinc it holds for a straight line too.
    along = shares * np.sinc(shares * half_turns / np.pi) / np.sinc(half_turns / np.pi)
    chords = (points[steps + 1] - points[steps]) * np.exp(1j * (shares - 1) * half_turns)
    return points[steps] + chords * along, yaws[steps] + turns[steps] * shares
