"""The inner loop of Hybrid-A* (Dolgov, Thrun, Montemerlo and Diebel, 2010), with a second tree from the goal.

A move is queued on sampled costs alone, and its sweep is tested only when it leaves the queue, as few do. A blocked
move is queued again at half its length, for bins of half the size, so the search is fine only beside obstacles.
"""

from __future__ import annotations

import math

from planner.base.jit import inlined, kernel, routine, signed
from planner.collision.body import traced_motion_is_clear
from planner.collision.one_way import setback_after
from planner.collision.primitives import Motion, moved, norm
from planner.collision.sweep import Sweep
from planner.collision.world import World, cell_under, is_on_map
from planner.costmap.clearance import SIXTEENTHS
from planner.motion.cost import Floor, curve_cost, curve_is_clear, motion_cost
from planner.motion.curves import MOTIONS, cheapest_curve
from planner.motion.steering import switch_cost
from planner.planners.hybrid.forest import BACKWARD, FORWARD, GOAL, PATCHES, Forest, ancestor, is_taken, put_in_bin
from planner.planners.hybrid.lattice import MOST_LEVELS, Lattice, bin_of
from planner.planners.hybrid.queues import pop, push
from planner.planners.hybrid.tuning import TUNING
from planner.search.grid.search import View, settled_cost

PAUSED, FINISHED, EXHAUSTED, STALLED, NEEDS_FIELD, NEEDS_NODES, NEEDS_ENTRIES = range(7)
_UNPRICED = -1.0


@kernel
def grow(world: World, floor: Floor, lattice: Lattice, forest: Forest, fields: tuple[View, View], budget: int) -> int:
    """Searches for up to `budget` rounds, and says why it stopped. Calling again goes on from there."""
    state = forest.state[0]
    for _ in range(budget):
        if state["nodes"] == len(forest.nodes):
            return NEEDS_NODES
        if forest.entries[0]["child"] + len(lattice.moves) + 1 >= len(forest.entries):
            return NEEDS_ENTRIES
        if state["expanded"] < state["nodes"]:
            node = state["expanded"]
            state["side"] = forest.nodes[node]["side"]
            if not _expand(floor, lattice, forest, fields[state["side"]], node):
                return NEEDS_FIELD
            state["expanded"] += 1
            if _try_curves(world, floor, lattice, forest, node):
                return FINISHED
            continue
        is_solved = state["best_cost"] < math.inf
        if is_solved and state["idle"] > TUNING.idle_before_accepting:
            return FINISHED
        waiting = TUNING.idle_per_cell_before_second_tree * forest.trees[FORWARD]["least_field"]
        if state["sides"] == 1 and state["idle"] > TUNING.idle_before_accepting + waiting:
            return STALLED
        side = state["side"] = _next_side(forest) if state["sides"] == 2 else FORWARD
        level = _next_level(lattice, forest, side)
        if level < 0:
            return FINISHED if is_solved else EXHAUSTED
        _try_move(world, floor, lattice, forest, side, level)
    return PAUSED


@inlined
def _next_side(forest: Forest) -> int:
    """The trees take turns, but one that is confined, and so has few coarse nodes, gets most of them."""
    side = BACKWARD if forest.trees[BACKWARD]["work"] < forest.trees[FORWARD]["work"] else FORWARD
    is_roomier = forest.trees[side]["coarse_nodes"] > 4 * forest.trees[1 - side]["coarse_nodes"]
    forest.trees[side]["work"] += TUNING.confined_tree_turns if is_roomier else 1
    return side


@inlined
def _next_level(lattice: Lattice, forest: Forest, side: int) -> int:
    """The level with the least key, or -1. Each finer level may compete half as often as the one before it."""
    forest.trees[side]["pops"] += 1
    turns, chosen, least = forest.trees[side]["pops"], -1, math.inf
    for level in range(lattice.levels):
        top = forest.tops[side * MOST_LEVELS + level]
        if top:
            if forest.entries[top]["key"] < least:
                chosen, least = level, forest.entries[top]["key"]
            if turns & 1:
                break
            turns >>= 1
    return chosen


@inlined
def _motion_of(forest: Forest, node: int) -> Motion:
    here = forest.nodes[node]
    return Motion(here["length"], here["turn"], here["drift"])


@inlined
def _move(lattice: Lattice, move: int, fineness: float) -> Motion:
    return Motion(lattice.moves[move, 0] / fineness, lattice.moves[move, 1] / fineness, lattice.moves[move, 2])


@inlined
def _move_count(floor: Floor, lattice: Lattice, forest: Forest, point: complex) -> int:
    """How many of the lattice's moves to try from a point."""
    if lattice.facing_moves == len(lattice.moves):
        return lattice.facing_moves
    is_idle = forest.state[0]["idle"] > TUNING.idle_before_sliding_nearby
    room = floor.turning_room + SIXTEENTHS * (TUNING.sliding_steps * lattice.step if is_idle else 1.0)
    return len(lattice.moves) if floor.clearance[cell_under(floor.costs, point)] < room else lattice.facing_moves


@inlined
def _reached(forest: Forest, node: int, motion: Motion) -> tuple[complex, float]:
    """The pose that a motion joins to a node: after it in the forward tree, and before it in the backward one."""
    here = forest.nodes[node]
    sense = 1.0 if here["side"] == FORWARD else -1.0
    length, turn = sense * motion.length, sense * motion.turn
    return moved(here["point"], here["yaw"] + motion.drift, length, turn), here["yaw"] + turn


@inlined
def _cost_by(floor: Floor, forest: Forest, node: int, motion: Motion, point: complex, yaw: float) -> float:
    """The cost from the root to the pose that a motion reaches."""
    here = forest.nodes[node]
    if not is_on_map(floor.moves.shape, point) or floor.moves[cell_under(floor.moves, point)] == 0:
        return math.inf
    if here["side"] == FORWARD:
        point, yaw = here["point"], here["yaw"]
    switch = switch_cost(floor.steering, _motion_of(forest, node), motion)
    return float(here["cost"] + switch + motion_cost(floor, point, yaw, motion))


@inlined
def _retry_finer(lattice: Lattice, forest: Forest, node: int, move: int, level: int) -> None:
    here = forest.nodes[node]
    if level + 1 < lattice.levels:
        key = here["cost"] + TUNING.heuristic_weight * here["field"] + lattice.step
        push(forest.entries, forest.tops, here["side"] * MOST_LEVELS + level + 1, key, _UNPRICED, node, move)


@inlined
def _patch(lattice: Lattice, side: int, point: complex) -> tuple[int, int, int]:
    return side, int(point.imag / (2 * lattice.step)) % PATCHES, int(point.real / (2 * lattice.step)) % PATCHES


@routine
def _field_at(floor: Floor, forest: Forest, field: View, point: complex) -> float:
    """The grid's cost to go. If that is negative it is not known yet, and the cell is noted for the caller."""
    row, column = cell_under(floor.moves, point)
    forest.state[0]["wanted_cell"] = signed(row) * field.columns + signed(column)
    return settled_cost(field, signed(row), signed(column))


@inlined
def _expand(floor: Floor, lattice: Lattice, forest: Forest, field: View, node: int) -> bool:
    """Queues a node's moves. False if the field must first be extended; the next call takes up the rest."""
    here, state = forest.nodes[node], forest.state[0]
    here["field"] = _field_at(floor, forest, field, here["point"])
    if here["field"] < 0:
        return False
    per_visit = TUNING.revisit_penalty * lattice.step * max(state["idle"] - TUNING.idle_before_revisit_penalty, 0)
    for move in range(
        state["next_move"], _move_count(floor, lattice, forest, here["point"]) if here["field"] < math.inf else 0
    ):
        motion = _move(lattice, move, 1.0)
        point, yaw = _reached(forest, node, motion)
        if is_taken(forest.nodes, forest.bins, bin_of(lattice, point, yaw, 1.0, here["side"])):
            continue
        cost = _cost_by(floor, forest, node, motion, point, yaw)
        to_go = _field_at(floor, forest, field, point) if cost < math.inf else math.inf
        if to_go < 0:
            state["next_move"] = move
            return False
        if to_go < math.inf:
            key = (
                cost + TUNING.heuristic_weight * to_go + per_visit * forest.visits[_patch(lattice, here["side"], point)]
            )
            push(forest.entries, forest.tops, here["side"] * MOST_LEVELS, key, cost, node, move)
        else:
            _retry_finer(lattice, forest, node, move, 0)
    state["next_move"] = 0
    return True


@inlined
def _try_move(world: World, floor: Floor, lattice: Lattice, forest: Forest, side: int, level: int) -> None:
    """Takes a move from its queue, and makes a node of it if it is clear and reaches a new bin."""
    cost, parent, move = pop(forest.entries, forest.tops, side * MOST_LEVELS + level)
    fineness = float(1 << level)
    motion = _move(lattice, move, fineness)
    point, yaw = _reached(forest, parent, motion)
    key = bin_of(lattice, point, yaw, fineness, 2 * level + side)
    if is_taken(forest.nodes, forest.bins, key):
        return
    if cost == _UNPRICED:
        cost = _cost_by(floor, forest, parent, motion, point, yaw)
    sense, origin = 1.0 if side == FORWARD else -1.0, forest.nodes[parent]
    sweep = Sweep(origin["point"], origin["yaw"], motion.length, motion.turn, motion.drift)
    setback = _setback_by(world, origin["setback"], sweep, sense)
    if cost + setback == math.inf or not traced_motion_is_clear(world, sweep, sense):
        _retry_finer(lattice, forest, parent, move, level)
        return
    node = forest.state[0]["nodes"]
    forest.state[0]["nodes"] += 1
    forest.trees[side]["nodes"] += 1
    forest.trees[side]["coarse_nodes"] += level == 0
    patch = _patch(lattice, side, point)
    forest.visits[patch] = min(forest.visits[patch] + 1, 255)
    new = forest.nodes[node]
    new["point"], new["yaw"] = point, yaw
    new["length"], new["turn"], new["drift"] = motion
    new["cost"], new["setback"], new["bin"], new["parent"], new["side"] = cost, setback, key, parent, side
    put_in_bin(forest.nodes, forest.bins, node)


@inlined
def _setback_by(world: World, setback: float, sweep: Sweep, sense: float) -> float:
    course = sweep.yaw + sweep.drift
    return setback_after(
        world.zones, float(setback), sweep.point, course, sense * sweep.length, sense * sweep.turn, sense
    )


@inlined
def _curve_keeps_setback(world: World, forest: Forest, first: int, second: int) -> bool:
    """For the forest's curve between two nodes, and the backward tree's path from there on."""
    point, yaw, setback = (
        forest.nodes[first]["point"],
        forest.nodes[first]["yaw"],
        float(forest.nodes[first]["setback"]),
    )
    for index in range(MOTIONS if world.zones.has_one_way else 0):
        length, turn, drift = forest.curve[index, 0], forest.curve[index, 1], forest.curve[index, 2]
        setback = _setback_by(world, setback, Sweep(point, yaw, length, turn, drift), 1.0)
        point, yaw = moved(point, yaw + drift, length, turn), yaw + turn
    return bool(setback + forest.nodes[second]["setback"] <= world.zones.most_setback)


@inlined
def _try_curves(world: World, floor: Floor, lattice: Lattice, forest: Forest, node: int) -> bool:
    """Tries curves to the tree's target and into the other tree. True if one is as cheap as the grid's path."""
    here, state, scale = forest.nodes[node], forest.state[0], floor.steering.scale
    side = here["side"]
    tree = forest.trees[side]
    state["idle"] += 1
    if here["field"] < tree["least_field"]:
        tree["least_field"], tree["closest"], state["idle"] = here["field"], node, 0

    tree["analytic_credit"] += TUNING.analytic_scales * scale
    distance = norm(forest.nodes[tree["target"]]["point"] - here["point"])
    if tree["analytic_credit"] >= distance:
        tree["analytic_credit"] = 0.0
        _try_curve(world, floor, forest, node, tree["target"])

    coarseness = lattice.bin_size / (1.4 * lattice.step)
    slot = bin_of(lattice, here["point"], here["yaw"], coarseness, 2 * MOST_LEVELS) & (forest.meetings.shape[1] - 1)
    other = signed(forest.meetings[1 - side, slot])
    forest.meetings[side, slot] = node
    if other and norm(forest.nodes[other]["point"] - here["point"]) < 2 * lattice.step:
        _try_curve(world, floor, forest, node, ancestor(forest.nodes, other, TUNING.join_scales * scale))
    return bool(state["from"] == node and state["to"] == GOAL and state["best_cost"] <= here["cost"] + here["field"])


@routine
def _try_curve(world: World, floor: Floor, forest: Forest, node: int, other: int) -> None:
    """Keeps the path by a curve between nodes of the two sides, if it is clear and the cheapest yet."""
    first, second = (node, other) if forest.nodes[node]["side"] == FORWARD else (other, node)
    start, end, state = forest.nodes[first], forest.nodes[second], forest.state[0]
    point, yaw, cost = start["point"], start["yaw"], start["cost"] + end["cost"]
    if cost + norm(end["point"] - point) >= state["best_cost"]:
        return
    least, _ = cheapest_curve(floor.steering, point, yaw, end["point"], end["yaw"], forest.curve)
    if cost + least < state["best_cost"]:
        before, after = _motion_of(forest, first), _motion_of(forest, second)
        cost += curve_cost(floor, point, yaw, forest.curve, before, after)
        is_better = cost < state["best_cost"] and _curve_keeps_setback(world, forest, first, second)
        if is_better and curve_is_clear(world, point, yaw, forest.curve):
            if cost < 0.99 * state["best_cost"]:
                state["idle"] = 0
            state["best_cost"], state["from"], state["to"] = cost, first, second
            for index in range(MOTIONS):
                for column in range(3):
                    forest.best_curve[index, column] = forest.curve[index, column]
