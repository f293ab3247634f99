"""Takes a body through a passage that it only just fits.

There a search would have to hit on poses to within millimetres. So the search is made for a slimmer body, and its path
is then pushed out of the obstacles by Gauss-Newton steps, which keep it drivable. The result counts only if it passes
the sweep. The idea is small-step retraction (Saha, Latombe, Chang and Prinz, 2005).
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats, Records
from planner.base.deadline import Deadline
from planner.base.jit import kernel
from planner.collision.body import twist_is_clear
from planner.collision.one_way import setback_after_steps
from planner.collision.primitives import direction, inset
from planner.collision.separation import list_corners
from planner.collision.world import World
from planner.config.footprint import inscribed_radius
from planner.motion.room import room_along
from planner.motion.steering import Steering
from planner.motion.steps import divided, end_of, merged
from planner.planners.hybrid.retraction_terms import (
    GROUP,
    POSE_NODE,
    Demands,
    Nearby,
    add_driving,
    add_obstacles,
    add_sliding,
)
from planner.plans.motion_models import ARCS, TWISTS, Steps
from planner.plans.path import Path, concatenated
from planner.smoothing.normal_equations import DIAGONAL, RIGHT_SIDE, clear, new_system, solve

_STEP_CELLS = 2.0
"""No point of the body moves farther between two nodes, so that the corners' arcs are nearly straight."""
_STRETCH = 1.25
_FARTHEST_PUSH_CELLS = 6.0
_STAGES = Demands(room=1.0, rigidity=3e2), Demands(room=0.4, rigidity=1e3), Demands(room=0.17, rigidity=3e3)
"""Asking for much room centres the body. Asking for less then lets the tightest places decide."""
_ITERATIONS = 12
_ENOUGH_ROOM = 0.07
_EXACT = 1e8
_EXACT_ITERATIONS, _EXACT_DAMPING = 8, 20.0
_SLIP_CELLS, _SETTLED_SLIP_CELLS = 1e-6, 1e-3  # the latter once the poses no longer move
_ON_THE_SPOT_CELLS = 0.02
_DAMPING, _HELD = 0.005, 1e30
_LONGEST_MOVE, _SETTLED_MOVE = 1.5, 0.02
_SLICE_NODES = 4000


class Stuck(NamedTuple):
    """Where the body overlaps most after it has been pushed as far as it goes."""

    point: complex
    is_off_ground: bool = False
    """The body is clear, but its reference point crosses ground that it may not, such as specks of unknown floor."""


def slimmed(world: World, cells: float) -> World:
    """The body with up to this much taken off all round."""
    off_margin = min(cells, world.margin - world.safety if len(world.outline) > 1 else 0.4 * world.margin)
    corners = tuple((corner.real, corner.imag) for corner in world.outline.tolist())
    off_outline = min(cells - off_margin, 0.4 * inscribed_radius(corners)) if len(corners) > 1 else 0.0
    return world._replace(margin=world.margin - off_margin, outline=inset(world.outline, off_outline))


def retracted(
    world: World, steering: Steering, path: Steps, deadline: Deadline, setback: float = 0.0
) -> tuple[Steps, tuple[slice, ...]] | Stuck:
    """A clear path between the same two poses, and which steps of it are new: those round the overlaps."""
    steps = in_short_steps(world, path)
    pieces = []
    for piece, overlaps in stretches(world, steering, steps, ~clear_steps(world, steps, deadline)):
        pushed = _pushed_clear(world, steering, piece, deadline) if overlaps else piece
        if isinstance(pushed, Stuck):
            return pushed
        if world.zones.has_one_way and (setback := setback_after_steps(world.zones, setback, pushed)) == math.inf:
            return Stuck(pushed["point"].item(len(pushed) // 2))
        pieces.append((pushed, overlaps))
    return rejoined(pieces)


def pushed_towards(
    world: World, steering: Steering, steps: Steps, demands: Demands, deadline: Deadline
) -> Steps | None:
    """Some short steps, after one push towards all the room that is demanded. None unless they are then clear."""
    nodes = _nodes_of(in_short_steps(world, steps, _STRETCH), end_of(steps)[0], steering.may_reverse)
    nearby, system = _nearby_corners(world, nodes), new_system(3 * len(nodes))
    _settle(world, steering, demands, demands.room, nodes, nearby, system, deadline)
    pushed = _made_exact(world, steering, demands.room, nodes, nearby, system, deadline)
    return pushed if pushed is not None and clear_steps(world, pushed, deadline).all() else None


def in_short_steps(world: World, path: Steps, stretch: float = 1.0) -> Steps:
    return divided(merged(path), stretch * _STEP_CELLS, stretch * _STEP_CELLS / max(world.reach, 1.0))


def stretches(
    world: World, steering: Steering, steps: Steps, is_marked: Bools, radii: float = 1.0
) -> list[tuple[Steps, bool]]:
    """The path in parts, and whether each holds marked steps. Those reach so many turning radii beyond the body."""
    border = math.ceil((world.reach + world.margin + radii * steering.radius) / _STEP_CELLS) + 4
    moves = np.convolve(is_marked, np.ones(2 * border + 1))[border:-border] > 0
    edges = [0, *(np.flatnonzero(np.diff(moves)) + 1).tolist(), len(steps)]
    return [(steps[first:end], bool(moves[first])) for first, end in itertools.pairwise(edges)]


def rejoined(pieces: list[tuple[Steps, bool]]) -> tuple[Steps, tuple[slice, ...]]:
    """As one path, and where the marked ones lie in it."""
    edges = itertools.pairwise(itertools.accumulate((len(steps) for steps, _ in pieces), initial=0))
    tight = tuple(slice(*ends) for ends, (_, is_tight) in zip(edges, pieces) if is_tight)
    return concatenated([steps for steps, _ in pieces]), tight


def _pushed_clear(world: World, steering: Steering, steps: Steps, deadline: Deadline) -> Steps | Stuck:
    end = end_of(steps)[0]
    for demands in _STAGES:
        nodes = _nodes_of(in_short_steps(world, steps, _STRETCH), end, steering.may_reverse)
        nearby, system = _nearby_corners(world, nodes), new_system(3 * len(nodes))
        room = _settle(world, steering, demands, demands.room / 2, nodes, nearby, system, deadline)
        if room >= _ENOUGH_ROOM or demands is _STAGES[-1]:
            exact = nodes.copy()
            pushed = _made_exact(world, steering, demands.room, exact, nearby, system, deadline)
            if pushed is not None and clear_steps(world, pushed, deadline).all():
                return pushed
        steps = _steps_of(world, nodes)
    if not len(blocked := np.flatnonzero(~clear_steps(world, steps, deadline))):
        return Stuck(nodes["point"].item(len(steps) // 2))
    return Stuck(nodes["point"].item(int(np.median(blocked))), room_along(world, steps[blocked], 1.0) > _ENOUGH_ROOM)


def _settle(
    world: World,
    steering: Steering,
    demands: Demands,
    enough: float,
    nodes: Records,
    nearby: Nearby,
    system: Floats,
    deadline: Deadline,
) -> float:
    """Returns the least room that the body then has. It may stop once that is `enough`."""
    for iteration in range(_ITERATIONS):
        deadline.check()
        room, _, move = _iterate(world, steering, demands, nodes, nearby, system, _DAMPING * (1 + iteration) ** 2)
        if move < _SETTLED_MOVE or (room > enough and move < room / 2):
            break
    return room


def _made_exact(
    world: World, steering: Steering, room: float, nodes: Records, nearby: Nearby, system: Floats, deadline: Deadline
) -> Steps | None:
    """Takes out the last of the sideslip, which the penalty has left. None if that does not settle."""
    if world.slides:
        return _steps_of(world, nodes)
    for _ in range(_EXACT_ITERATIONS):
        deadline.check()
        steps = _steps_of(world, nodes)
        gears = nodes["gear"][:-1]
        gears[steps["length"] * gears < _ON_THE_SPOT_CELLS] = 0
        _, violation, move = _iterate(world, steering, Demands(room, _EXACT), nodes, nearby, system, _EXACT_DAMPING)
        if violation < (_SETTLED_SLIP_CELLS if move < 1e-4 else _SLIP_CELLS):
            steps = _steps_of(world, nodes)
            steps["length"][gears == 0] = 0
            steps = steps[(gears != 0) | (steering.radius == 0)]
            is_steerable = np.abs(steps["length"]) >= steering.radius * np.abs(steps["turn"])
            if is_steerable.all() and (steering.may_reverse or (steps["length"] >= 0).all()):
                return np.asarray(steps)
    return None


def _nodes_of(steps: Steps, end: complex, may_reverse: bool) -> Records:
    nodes = np.zeros(len(steps) + 1, POSE_NODE)
    nodes["point"] = np.append(steps["point"], end)
    nodes["yaw"] = steps["yaw"][0] + np.append(0, np.cumsum(steps["turn"]))
    # A step that hardly moves takes the gear of the last that does, so that it cannot grow into a change of gear.
    lengths = nodes["rest_length"][:-1] = steps["length"]
    moving = np.flatnonzero(np.abs(lengths) > _STEP_CELLS / 10)
    nearest = moving[(np.searchsorted(moving, np.arange(len(steps)), "right") - 1).clip(0)] if len(moving) else None
    nodes["gear"][:-1] = 1 if nearest is None or not may_reverse else np.sign(lengths[nearest])
    return nodes


def _steps_of(world: World, nodes: Records) -> Steps:
    return Path.through(nodes["point"], nodes["yaw"], TWISTS if world.slides else ARCS).steps


def clear_steps(world: World, steps: Steps, deadline: Deadline) -> Bools:
    is_clear, count = np.empty(len(steps), np.bool_), max(_SLICE_NODES // len(world.outline), 1)
    for first in range(0, len(steps), count):
        deadline.check()
        _test_steps(world, steps[first : first + count], is_clear[first : first + count])
    return is_clear


def _nearby_corners(world: World, nodes: Records) -> Nearby:
    ends = np.zeros((len(nodes) - 2) // GROUP + 2, np.int64)
    nearby = Nearby(np.empty(32 * len(nodes), np.complex128), ends)
    while (count := _list_nearby(world, nodes, nearby)) > len(nearby.corners):
        nearby = Nearby(np.empty(count, np.complex128), ends)
    return nearby


@kernel
def _test_steps(world: World, steps: Steps, is_clear: Bools) -> None:
    for index in range(len(steps)):
        step = steps[index]
        is_clear[index] = twist_is_clear(world, step["point"], step["yaw"], step["length"], step["turn"], step["drift"])


@kernel
def _list_nearby(world: World, nodes: Records, nearby: Nearby) -> int:
    border = world.margin + _FARTHEST_PUSH_CELLS
    for group in range(len(nearby.ends) - 1):
        low, high = complex(math.inf, math.inf), complex(-math.inf, -math.inf)
        for index in range(group * GROUP, min((group + 1) * GROUP + 1, len(nodes))):
            for side in range(len(world.outline)):
                point = nodes[index]["point"] + direction(nodes[index]["yaw"]) * world.outline[side]
                low = complex(min(low.real, point.real - border), min(low.imag, point.imag - border))
                high = complex(max(high.real, point.real + border), max(high.imag, point.imag + border))
        nearby.ends[group + 1] = list_corners(world, low, high, nearby.corners, nearby.ends[group])
    return int(nearby.ends[len(nearby.ends) - 1])


@kernel
def _iterate(
    world: World, steering: Steering, demands: Demands, nodes: Records, nearby: Nearby, system: Floats, damping: float
) -> tuple[float, float, float]:
    """One step, with both end poses held. Returns the least room and the largest violation before it, and its size."""
    unknowns, reach = 3 * len(nodes), max(world.reach + world.margin, 1.0)
    clear(system, unknowns)
    violation = (
        add_sliding(reach, nodes, system) if world.slides else add_driving(steering, demands, reach, nodes, system)
    )
    room = add_obstacles(world, demands.room, nodes, nearby, system)
    for unknown in range(unknowns):
        is_held = unknown < 3 or unknown >= unknowns - 3
        system[unknown, DIAGONAL] += _HELD if is_held else damping * (reach * reach if unknown % 3 == 2 else 1.0)
    solve(system, unknowns)
    move = 0.0
    for unknown in range(3, unknowns - 3):
        move = max(move, abs(system[unknown, RIGHT_SIDE]) * (reach if unknown % 3 == 2 else 1.0))
    share = min(1.0, _LONGEST_MOVE / move)
    for index in range(1, len(nodes) - 1 if math.isfinite(move) else 0):
        nodes[index]["point"] += complex(
            share * system[3 * index, RIGHT_SIDE], share * system[3 * index + 1, RIGHT_SIDE]
        )
        nodes[index]["yaw"] += share * system[3 * index + 2, RIGHT_SIDE]
    return room, violation, move
