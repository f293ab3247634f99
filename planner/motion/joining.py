"""Slight changes to the beginning of a path, by which a robot that tracks it can go on from its own velocity."""

from __future__ import annotations

import cmath
import math

from planner.motion.braking import curve
from planner.motion.limits import Limits
from planner.motion.steps import end_of
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.motion_models import Steps
from planner.plans.path import Path

_WIDEST_ANGLE = math.pi / 4  # between the robot's travel and the path's, that easing in takes up


def run_up(path: Path, velocity: Velocity, limits: Limits, length: float) -> Steps:
    """A step that ends at a path's start: its first extended or, if that goes another way, the robot's curve."""
    along = Velocity.on(path, 0, 1.0) if len(path.steps) else AT_REST
    velocity = along if (along.linear * velocity.linear.conjugate()).real > 0 else velocity
    behind = end_of(curve(path.pose(0), velocity, limits, -length, [velocity.bend]))
    return curve(behind, velocity, limits, length, [velocity.bend])


def eased_in(path: Path, velocity: Velocity) -> Path | None:
    """For a holonomic robot: some short steps, moved aside and turned so that they start as the robot is moving.

    The difference in velocity falls smoothly to nothing at their end, which stays. None if the robot goes another way.
    """
    if not path.steps["length"].all():
        return None
    along = Velocity.on(path, 0, 1.0)
    if abs(angle := cmath.phase(velocity.linear / along.linear)) > _WIDEST_ANGLE:
        return None
    share = path.distances() / path.length
    offsets = -path.length * (0.5 - share + share**3 - share**4 / 2)  # its slope falls from 1 to 0 as a smoothstep
    leftwards = 1j * along.linear * cmath.rect(1, path.pose(0)[1])
    points = path.points + offsets * math.tan(angle) * leftwards
    yaws = path.yaws + offsets * (velocity.bend - along.bend)
    return Path.through(points, yaws, path.model, path.reverse)
