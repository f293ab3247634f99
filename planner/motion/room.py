"""Room to spare: the clearance that a plan keeps, beyond the guarantee, wherever that takes little more length."""

from __future__ import annotations

from typing import NamedTuple

from planner.base.jit import kernel
from planner.collision.body import twist_is_clear
from planner.collision.ground import ARC_TOLERANCE
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import World
from planner.plans.motion_models import Steps

ROOM_METRES = 0.1


class Keep(NamedTuple):
    """The room that a stretch must leave the body if it is to replace another."""

    cells: float
    share: float
    """Of what the other has to spare, if that is less."""


def padded(world: World, cells: float) -> World:
    """Kernels compile this too, so it cannot use `_replace`."""
    clearance, occupancy, costs, ground, outline, margin, reach, safety, forgiven, zones, slides, solid_edge = world
    return World(
        clearance, occupancy, costs, ground, outline, margin + cells, reach, safety, forgiven, zones, slides, solid_edge
    )


@kernel
def path_is_clear(world: World, steps: Steps) -> bool:
    """Whether the world's body is clear all along some steps, from a pose with no obstacle inside its outline."""
    for step in steps:
        if not twist_is_clear(world, step["point"], step["yaw"], step["length"], step["turn"], step["drift"]):
            return False
    return True


@kernel
def room_along(world: World, steps: Steps, most: float) -> float:
    """The least that the body has to spare, in cells, up to `most`."""
    least = world.margin + most
    for step in steps:
        sweep = Sweep(step["point"], step["yaw"], step["length"], step["turn"], step["drift"])
        least = sweep_distance(world, sweep, least, 0.0, ARC_TOLERANCE / 4)
    return least - world.margin
