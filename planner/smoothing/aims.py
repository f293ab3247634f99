"""What smoothing aims for, with the sizes that follow from the robot and its limits."""

from __future__ import annotations

from typing import NamedTuple

from planner.collision.world import World
from planner.config.settings import Config
from planner.motion.limits import Limits, limits_of
from planner.motion.room import ROOM_METRES
from planner.motion.steering import steering_of
from planner.motion.velocity import Velocity

_SPACING_METRES = 0.4  # arcs half as long are the longest that a controller reads as one gradual change
_WIDEST_RADIUS_METRES = 6.0


class Aims(NamedTuple):
    """Lengths are in cells."""

    limits: Limits
    radius: float
    """The turning radius; 0 for a robot that turns on the spot."""
    cost_penalty: float
    spacing: float
    """Between two nodes."""
    comfort: float
    """A body with more clearance than this pays nothing."""
    widest_radius: float
    """However fast the robot is, a bend wider than this is worth neither a detour nor a close pass."""
    line_after: float
    """The length of a line that follows. The robot should arrive with its wheels straight, and need not stop."""
    first_speed: float
    first_bend: float
    """A robot that is under way should keep this turn per cell at first."""


def aims_of(world: World, config: Config, resolution: float, velocity: Velocity, line_after: float) -> Aims:
    radius, size = steering_of(config, resolution).radius, world.reach + world.margin
    return Aims(
        limits_of(config, resolution),
        radius,
        config.search.cost_penalty,
        spacing=max(min(_SPACING_METRES / resolution, 3 * max(size, radius)), 2.0),
        comfort=max(min(2 * ROOM_METRES / resolution, 2 * size), 1.0),
        widest_radius=max(_WIDEST_RADIUS_METRES / resolution, 3 * radius),
        line_after=line_after,
        first_speed=velocity.speed,
        first_bend=velocity.bend,
    )
