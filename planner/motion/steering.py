"""How a robot may move, and what its motions cost on free floor.

A *motion* is a signed length in cells and a change of heading: an arc, a line, or (with no length) a turn on the spot.
"""

from __future__ import annotations

from typing import NamedTuple

from planner.base.jit import inlined
from planner.config.settings import Config

NEGLIGIBLE = 1e-8
"""A motion of fewer cells and radians than this is no motion."""
_LEAST_RADIUS = 1e-3  # curves are solved in radii, and a smaller unit would lose their precision


class Steering(NamedTuple):
    """Lengths and costs are in cells."""

    radius: float
    may_reverse: bool
    reverse_penalty: float = 0.0
    cusp_cost: float = 0.0
    change_cost: float = 0.0
    scale: float = 1.0
    """The size of a manoeuvre, and the cost of a radian turned on the spot."""


def steering_of(config: Config, resolution: float) -> Steering:
    robot, search = config.robot, config.search
    radius = max(robot.min_turning_radius / resolution, _LEAST_RADIUS) if robot.min_turning_radius else 0.0
    scale = max(radius, robot.circumscribed_radius / resolution / 2, 1.0)
    return Steering(
        radius,
        robot.reverse,
        search.reverse_penalty,
        search.cusp_penalty * scale,
        search.steering_penalty * scale,
        scale,
    )


@inlined
def is_motion(length: float, turn: float) -> bool:
    return abs(length) + abs(turn) > NEGLIGIBLE


@inlined
def effort(steering: Steering, length: float, turn: float) -> float:
    if length == 0:
        return abs(turn) * steering.scale
    return length if length > 0 else -length * (1 + steering.reverse_penalty)


@inlined
def same_steering(length: float, turn: float, next_length: float, next_turn: float) -> bool:
    """Whether two motions have one curvature."""
    one, other = turn * next_length, next_turn * length
    return abs(one - other) <= 1e-9 * abs(one + other)


@inlined
def switch_cost(steering: Steering, length: float, turn: float, next_length: float, next_turn: float) -> float:
    """What it costs to follow one motion with another."""
    cusp = steering.cusp_cost if length * next_length < 0 else 0.0
    return cusp if same_steering(length, turn, next_length, next_turn) else cusp + steering.change_cost
