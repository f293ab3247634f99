"""Pushes a clear path to the middle of each gap in which it lacks room, by the same steps as retraction."""

from __future__ import annotations

import numpy as np

from planner.base.deadline import Deadline
from planner.collision.world import World
from planner.motion.room import padded, path_is_clear, room_along
from planner.motion.steering import Steering
from planner.motion.steps import end_of
from planner.planners.hybrid.retraction import clear_steps, in_short_steps, pushed_towards, rejoined, stretches
from planner.planners.hybrid.retraction_terms import Demands
from planner.plans.motion_models import STEP, Steps

ENOUGH_ROOM = 0.95
"""A path with this share of the room is left as it is."""
_LINING_UP_RADII = 2.0  # before and after a gap, in which a steered robot gets square to it
_ROUNDS, _RIGIDITY, _LEAST_GAIN = 5, 1e3, 0.05
_RETREAT = 0.45  # the share of its demand that is left after a push has failed
_MORE_SHARE, _MORE_CELLS = 0.4, 0.07  # what a later round asks for, beyond what the path has


def centred(
    world: World, steering: Steering, path: Steps, room: float, deadline: Deadline
) -> tuple[Steps, tuple[slice, ...]] | None:
    """With up to `room` cells to spare, and which of its steps lie round the gaps. None if nothing is gained."""
    roomy = padded(world, ENOUGH_ROOM * room)
    if path_is_clear(roomy, path) or not len(steps := in_short_steps(world, path)):
        return None
    has_gained, pieces = False, []
    for piece, lacks in stretches(world, steering, steps, ~clear_steps(roomy, steps, deadline), _LINING_UP_RADII):
        pushed = _pushed_to_middle(world, steering, piece, room, deadline) if lacks else piece
        has_gained |= pushed is not piece
        pieces.append((pushed, lacks))
    return rejoined(pieces) if has_gained else None


def room_at_ends(world: World, steps: Steps, most: float) -> float:
    ends = np.array([(*pose, 0.0, 0.0, 0.0) for pose in (steps.item(0)[:2], end_of(steps))], STEP)
    return room_along(world, ends, most)


def _pushed_to_middle(world: World, steering: Steering, steps: Steps, room: float, deadline: Deadline) -> Steps:
    """The first round asks for all the room. The side with more corners then pushes harder, so later ones ask less."""
    least, wanted = room_along(world, steps, room), room
    enough = ENOUGH_ROOM * room_at_ends(world, steps, room)  # they stay where they are
    for _ in range(_ROUNDS):
        if least >= enough:
            break
        if (pushed := pushed_towards(world, steering, steps, Demands(wanted, _RIGIDITY), deadline)) is None:
            wanted = least + _RETREAT * (wanted - least)
            continue
        before, after = least, room_along(world, pushed, room)
        if after > before:
            steps, least = pushed, after
        last_wanted, wanted = wanted, min((1 + _MORE_SHARE) * least + _MORE_CELLS, room)
        if wanted >= last_wanted and after <= (1 + _LEAST_GAIN) * before:
            break
    return steps
