"""What smoothing aims for, with the sizes that follow from the robot and its limits."""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.collision.world import World
from planner.motion.driving import Floor
from planner.motion.limits import Limits
from planner.motion.room import ROOM_METRES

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
    end_curvature: float
    """NaN if any will do."""


def aims_of(world: World, floor: Floor, limits: Limits, resolution: float, end_curvature: float = math.nan) -> Aims:
    radius, size = floor.steering.radius, world.reach + world.margin
    return Aims(
        limits,
        radius,
        floor.cost_penalty,
        spacing=max(min(_SPACING_METRES / resolution, 3 * max(size, radius)), 2.0),
        comfort=max(min(2 * ROOM_METRES / resolution, 2 * size), 1.0),
        widest_radius=max(_WIDEST_RADIUS_METRES / resolution, 3 * radius),
        end_curvature=float(end_curvature),
    )
