"""Room to spare: the clearance that a plan keeps, beyond the guarantee, wherever that takes little more length."""

from __future__ import annotations

from planner.base.jit import kernel
from planner.collision.body import twist_is_clear
from planner.collision.world import World
from planner.motion.path import Steps

ROOM_METRES = 0.1


def padded(world: World, cells: float) -> World:
    return world._replace(margin=world.margin + cells)


@kernel
def path_is_clear(world: World, steps: Steps) -> bool:
    """Whether the world's body is clear all along some steps, from a pose with no obstacle inside its outline."""
    for step in steps:
        if not twist_is_clear(world, step["point"], step["yaw"], step["length"], step["turn"], step["drift"]):
            return False
    return True
