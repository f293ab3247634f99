"""The search's memory: a tree of poses from each end, in arrays that grow with the states visited."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bytes, Floats, Ints, Points, Records
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel, signed
from planner.collision.primitives import moved
from planner.motion.curves import MOTIONS, new_curve
from planner.motion.steps import put
from planner.planners.hybrid.lattice import MOST_LEVELS
from planner.planners.hybrid.queues import ENTRY, Entries
from planner.plans.motion_models import STEP, Steps

FORWARD, BACKWARD = 0, 1
GOAL = 0
"""The node that stands for the goal, whose yaw may be NaN. It is in neither tree, so as a link 0 means none."""

NODE = np.dtype(
    [
        ("point", "c16"),
        ("yaw", "f8"),
        ("length", "f8"),  # the motion as it is driven: from the parent in the forward tree, and to it in the backward
        ("turn", "f8"),
        ("drift", "f8"),
        ("cost", "f8"),  # from the root
        ("bin", "i8"),
        ("field", "f4"),  # the grid's cost to go
        ("setback", "f4"),  # in a one-way zone: so far in the forward tree, and the most still to come in the backward
        ("parent", "i4"),
        ("next", "i4"),  # in the same slot of `Forest.bins`
        ("side", "i4"),
    ],
    align=True,
)
_TREE = np.dtype(
    [
        ("least_field", "f8"),
        ("closest", "i8"),  # the node that has it
        ("target", "i8"),  # the node that curves aim at
        ("analytic_credit", "f8"),  # grows with each expansion, and is spent on trying a curve
        ("pops", "i8"),
        ("work", "i8"),  # the tree with less goes next
        ("nodes", "i8"),
        ("coarse_nodes", "i8"),  # those of level 0
    ]
)
_STATE = np.dtype(
    [
        ("nodes", "i8"),
        ("expanded", "i8"),  # nodes are expanded in order
        ("sides", "i8"),  # 2 once there is a backward tree
        ("idle", "i8"),  # expansions since the last progress
        ("best_cost", "f8"),  # of the best path found, which goes by a curve between these two nodes:
        ("from", "i8"),
        ("to", "i8"),
        ("side", "i8"),  # when the loop pauses: the tree at work,
        ("wanted_cell", "i8"),  # the cell whose cost to go it lacks,
        ("next_move", "i8"),  # and the move to go on with
    ]
)
_FIRST_TREES, _FIRST_STATE = np.zeros(2, _TREE), np.zeros(1, _STATE)
_FIRST_TREES["least_field"] = _FIRST_TREES["analytic_credit"] = _FIRST_STATE["best_cost"] = math.inf
_FIRST_STATE["nodes"] = _FIRST_STATE["expanded"] = _FIRST_STATE["sides"] = 1

PATCHES = 256
_FIRST_SIZE = 1 << 11
_FIRST_STEPS = 256
_CHUNK = 1 << 15


class Forest(NamedTuple):
    nodes: Records
    bins: Ints
    """A hash table of each bin's node, chained through `next`."""
    meetings: Ints
    """By side, a node in each coarse bin. A clash overwrites, which loses only a chance to join the trees."""
    visits: Bytes
    """By side, how many nodes lie in each patch of floor, whatever their heading. The patches wrap round."""
    entries: Entries
    tops: Ints
    """A queue for each side and level."""
    trees: Records
    state: Records
    """One record."""
    curve: Floats
    best_curve: Floats
    """The one in the best path found."""


def new_forest(goal: complex, goal_yaw: float) -> Forest:
    nodes, entries = np.empty(_FIRST_SIZE, NODE), np.empty(4 * _FIRST_SIZE, ENTRY)
    entries[0] = 0
    _put_root(nodes, GOAL, goal, goal_yaw, 0.0, 0.0, BACKWARD)
    return Forest(
        nodes=nodes,
        bins=np.zeros(_FIRST_SIZE, np.int32),
        meetings=np.zeros((2, _FIRST_SIZE), np.int32),
        visits=np.zeros((2, PATCHES, PATCHES), np.uint8),
        entries=entries,
        tops=np.zeros(2 * MOST_LEVELS, np.int32),
        trees=_FIRST_TREES.copy(),
        state=_FIRST_STATE.copy(),
        curve=new_curve(),
        best_curve=new_curve(),
    )


def plant(
    forest: Forest, side: int, roots: Sequence[tuple[complex, float, float, float]], deadline: Deadline
) -> Forest:
    """Adds roots, each a point, a yaw, a cost and a setback."""
    state = forest.state[0]
    first = int(state["nodes"])
    while first + len(roots) >= len(forest.nodes):
        forest = with_more_nodes(forest, deadline)
    for index, (point, yaw, cost, setback) in enumerate(roots, first):
        _put_root(forest.nodes, index, point, yaw, cost, setback, side)
    state["nodes"], state["sides"] = first + len(roots), side + 1
    return forest


def forward_points(forest: Forest) -> Points:
    nodes = forest.nodes[GOAL + 1 : forest.state[0]["nodes"]]
    return np.asarray(nodes["point"][nodes["side"] == FORWARD])


@kernel
def _put_root(nodes: Records, index: int, point: complex, yaw: float, cost: float, setback: float, side: int) -> None:
    root = nodes[index]
    root["point"], root["yaw"], root["cost"], root["setback"], root["side"] = point, yaw, cost, setback, side
    root["length"], root["turn"], root["drift"], root["field"], root["parent"], root["next"] = 0, 0, 0, 0, 0, 0
    root["bin"] = -1  # no pose falls in it


def with_more_nodes(forest: Forest, deadline: Deadline) -> Forest:
    count, nodes = int(forest.state[0]["nodes"]), _enlarged(forest.nodes, deadline)
    bins = np.zeros(len(nodes), np.int32)
    for first in range(1, count, _CHUNK):
        deadline.check()
        _put_all_in_bins(nodes, bins, first, min(first + _CHUNK, count))
    # A slot is the hash's low bits, so repeating the table keeps every node findable.
    meetings = np.tile(forest.meetings, 4) if len(nodes) <= 1 << 19 else forest.meetings
    return forest._replace(nodes=nodes, bins=bins, meetings=meetings)


def with_more_entries(forest: Forest, deadline: Deadline) -> Forest:
    return forest._replace(entries=_enlarged(forest.entries, deadline))


def _enlarged(records: Records, deadline: Deadline) -> Records:
    larger = np.empty(4 * len(records), records.dtype)  # pages that are never touched take no memory
    for first in range(0, len(records), _CHUNK):
        deadline.check()
        chunk = records[first : first + _CHUNK]
        larger[first : first + len(chunk)].view(np.uint8)[:] = chunk.view(np.uint8)
    return larger


def path_found(forest: Forest) -> tuple[Steps, int]:
    """The steps of the best path, and the root that it starts from."""
    steps = np.empty(_FIRST_STEPS, STEP)
    while (written := _write_way(forest.nodes, forest.state, forest.best_curve, steps))[0] > len(steps):
        steps = np.empty(written[0], STEP)
    return steps[: written[0]], written[1]


@inlined
def is_taken(nodes: Records, bins: Ints, key: int) -> bool:
    node = bins[key & (len(bins) - 1)]
    while node and nodes[node]["bin"] != key:
        node = nodes[node]["next"]
    return bool(node)


@inlined
def put_in_bin(nodes: Records, bins: Ints, node: int) -> None:
    slot = nodes[node]["bin"] & (len(bins) - 1)
    nodes[node]["next"], bins[slot] = bins[slot], node


@kernel
def ancestor(nodes: Records, node: int, cost_back: float) -> int:
    """The first node towards the root that is this much cheaper, or else the root."""
    wanted = nodes[node]["cost"] - cost_back
    while nodes[node]["parent"] and nodes[node]["cost"] > wanted:
        node = nodes[node]["parent"]
    return node


@kernel
def _put_all_in_bins(nodes: Records, bins: Ints, first: int, end: int) -> None:
    for node in range(first, end):
        put_in_bin(nodes, bins, node)


@kernel
def _write_way(nodes: Records, state: Records, curve: Floats, steps: Steps) -> tuple[int, int]:
    """Returns the number of steps and the forward root, and writes the steps if there is room."""
    first, second = state[0]["from"], state[0]["to"]
    (head, root), (tail, _) = _depth(nodes, first), _depth(nodes, second)
    if head + MOTIONS + tail > len(steps):
        return head + MOTIONS + tail, root
    node = first
    for index in range(head - 1, -1, -1):
        here, node = nodes[node], signed(nodes[node]["parent"])
        put(steps, index, nodes[node]["point"], nodes[node]["yaw"], here["length"], here["turn"], here["drift"])
    count, point, yaw = head, nodes[first]["point"], nodes[first]["yaw"]
    for index in range(MOTIONS):
        length, turn, drift = curve[index, 0], curve[index, 1], curve[index, 2]
        if length or turn:
            put(steps, count, point, yaw, length, turn, drift)
            count, point, yaw = count + 1, moved(point, yaw + drift, length, turn), yaw + turn
    node = second
    for index in range(count, count + tail):
        here, node = nodes[node], signed(nodes[node]["parent"])
        put(steps, index, here["point"], here["yaw"], here["length"], here["turn"], here["drift"])
    return count + tail, root


@inlined
def _depth(nodes: Records, node: int) -> tuple[int, int]:
    """How many steps a node is from its root, and that root."""
    count = 0
    while nodes[node]["parent"]:
        node, count = signed(nodes[node]["parent"]), count + 1
    return count, node
