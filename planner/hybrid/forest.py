"""The search's memory: a tree of poses from each end, in arrays that grow with the states visited."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.arrays import Bytes, Floats, Ints, Records
from planner.deadline import Deadline
from planner.hybrid.curves import new_curve
from planner.hybrid.lattice import MOST_LEVELS
from planner.hybrid.path import STEP, Steps, put
from planner.hybrid.queues import ENTRY, Entries
from planner.jit import inlined, kernel

FORWARD, BACKWARD = 0, 1
GOAL = 0
"""The node that stands for the goal, whose yaw may be NaN. It is in neither tree, so as a link 0 means none."""

# A node's motion is always as the robot drives it: from its parent in the forward tree, and to it in the backward one.
_POSE_AND_MOTION = [("point", "c16"), ("yaw", "f8"), ("length", "f8"), ("turn", "f8")]
_BOOKKEEPING = [("cost", "f8"), ("bin", "i8"), ("field", "f4"), ("parent", "i4"), ("next", "i4"), ("side", "i4")]
NODE = np.dtype(_POSE_AND_MOTION + _BOOKKEEPING)
_TREE_COUNTERS = ["target", "closest", "pops", "work", "nodes", "coarse_nodes"]
_TREE = np.dtype([("least_field", "f8"), ("shot_credit", "f8")] + [(name, "i8") for name in _TREE_COUNTERS])
_COUNTERS = ["nodes", "expanded", "sides", "idle", "from", "to", "side", "wanted_cell", "next_move"]
_STATE = np.dtype([("best_cost", "f8")] + [(name, "i8") for name in _COUNTERS])

PATCHES = 256
_FIRST_SIZE = 1 << 11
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
    """One record. The best way found goes by a curve from the node `from` to the node `to`."""
    curve: Floats


def new_forest(goal: complex, goal_yaw: float) -> Forest:
    nodes, entries = np.empty(_FIRST_SIZE, NODE), np.empty(4 * _FIRST_SIZE, ENTRY)
    nodes[GOAL], entries[0] = (goal, goal_yaw, 0, 0, 0, 0, 0, 0, 0, BACKWARD), (0, 0, 0, 0, 0, 0)
    return Forest(
        nodes,
        np.zeros(_FIRST_SIZE, np.int32),
        np.zeros((2, _FIRST_SIZE), np.int32),
        np.zeros((2, PATCHES, PATCHES), np.uint8),
        entries,
        np.zeros(2 * MOST_LEVELS, np.int32),
        np.array([(math.inf, math.inf, GOAL, GOAL, 0, 0, 0, 0)] * 2, _TREE),
        np.array([(math.inf, 1, 1, 1, 0, 0, 0, 0, 0, 0)], _STATE),
        new_curve(),
    )


def plant(forest: Forest, side: int, roots: Sequence[tuple[complex, float, float]], deadline: Deadline) -> Forest:
    """Adds roots, each a point, a yaw and a cost. Their bin is one that no pose falls in."""
    first = int(forest.state[0]["nodes"])
    while first + len(roots) >= len(forest.nodes):
        forest = with_more_nodes(forest, deadline)
    for index, (point, yaw, cost) in enumerate(roots, first):
        forest.nodes[index] = point, yaw, 0, 0, cost, -1, 0, 0, 0, side
    _file_all(forest.nodes, forest.bins, first, first + len(roots))
    forest.state[0]["nodes"], forest.state[0]["sides"] = first + len(roots), side + 1
    return forest


def with_more_nodes(forest: Forest, deadline: Deadline) -> Forest:
    count, nodes = int(forest.state[0]["nodes"]), _enlarged(forest.nodes, deadline)
    bins = np.zeros(len(nodes), np.int32)
    for first in range(1, count, _CHUNK):
        deadline.check()
        _file_all(nodes, bins, first, min(first + _CHUNK, count))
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


def branch(forest: Forest, node: int) -> tuple[Steps, int]:
    """The steps between a node and its root, in the order in which they are driven, and that root."""
    count, root = _trace(forest.nodes, node, np.empty(0, STEP))
    steps = np.empty(count, STEP)
    _trace(forest.nodes, node, steps)
    return steps, root


@inlined
def is_taken(nodes: Records, bins: Ints, key: int) -> bool:
    node = bins[key & (len(bins) - 1)]
    while node and nodes[node]["bin"] != key:
        node = nodes[node]["next"]
    return bool(node)


@inlined
def file(nodes: Records, bins: Ints, node: int) -> None:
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
def _file_all(nodes: Records, bins: Ints, first: int, end: int) -> None:
    for node in range(first, end):
        file(nodes, bins, node)


@kernel
def _trace(nodes: Records, node: int, steps: Steps) -> tuple[int, int]:
    count = 0
    while nodes[node]["parent"]:
        here = nodes[node]
        if count < len(steps):
            is_forward = here["side"] == FORWARD
            start = nodes[here["parent"] if is_forward else node]
            index = len(steps) - 1 - count if is_forward else count
            put(steps, index, start["point"], start["yaw"], here["length"], here["turn"])
        node, count = here["parent"], count + 1
    return count, node
