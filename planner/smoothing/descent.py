"""Lowers the cost of a window of a band, by damped Gauss-Newton steps with a backtracking line search."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats
from planner.base.jit import inlined, kernel
from planner.collision.primitives import norm
from planner.collision.world import World
from planner.smoothing.aims import Aims
from planner.smoothing.band import UNKNOWNS_PER_NODE, Nodes
from planner.smoothing.normal_equations import DIAGONAL, RIGHT_SIDE, clear, new_system, solve
from planner.smoothing.objective import linearise

WINDOW = 64
"""The most nodes that move at once."""

_BORDER = 2  # nodes held on either side of a window, whose span gives the curvature to be met
_MOST_TRIALS = 30
_LEAST_GAIN = 2e-3  # for each cell of the window
_BACKTRACK, _LEAST_SHARE = 0.35, 0.01
_MOST_YAW_STEP = 0.8  # radians that a node may turn in one step
_POINT_DAMPING, _YAW_DAMPING, _RIGID = 1e-3, 1e-6, 1e30
_MOVE = np.dtype([("point", "c16"), ("yaw", "f8")])


class Scratch(NamedTuple):
    system: Floats
    moves: NDArray[np.void]


def new_scratch() -> Scratch:
    nodes = WINDOW + 2 * _BORDER
    return Scratch(new_system(UNKNOWNS_PER_NODE * nodes), np.empty(nodes, _MOVE))


@kernel
def relax_window(world: World, aims: Aims, band: Nodes, first: int, end: int, scratch: Scratch) -> None:
    """Moves the nodes from `first` to `end`, of which there are at most WINDOW."""
    low, high = max(first - _BORDER, 0), min(end + _BORDER, len(band))
    nodes, unknowns = band[low:high], UNKNOWNS_PER_NODE * (high - low)
    least, share, trusted_share = math.inf, 0.0, 1.0
    for _ in range(_MOST_TRIALS):
        clear(scratch.system, unknowns)
        cost = linearise(world, aims, nodes, low == 0, high == len(band), scratch.system)
        if cost < least:
            if least - cost < _LEAST_GAIN * share * len(nodes) * aims.spacing:
                return
            least, trusted_share = cost, min(2 * trusted_share, 1.0)
            share = min(trusted_share, _find_moves(world, aims, nodes, first - low, end - low, scratch))
            _move(nodes, scratch, share)
        elif share > _LEAST_SHARE:
            _move(nodes, scratch, (_BACKTRACK - 1) * share)
            trusted_share = share = _BACKTRACK * share
        else:
            break
    _move(nodes, scratch, -share)  # the last trial has not been shown to be better


@inlined
def _find_moves(world: World, aims: Aims, nodes: Nodes, first: int, end: int, scratch: Scratch) -> float:
    """Solves for the moves, and returns the share of them that leaps over no obstacle and folds no span."""
    system, damping = scratch.system, _POINT_DAMPING * aims.spacing / (aims.comfort * aims.comfort)
    for index in range(len(nodes)):
        x, is_border = UNKNOWNS_PER_NODE * index, not first <= index < end
        for unknown in x, x + 1:
            system[unknown, DIAGONAL] += _RIGID if is_border or nodes[index]["holds_point"] else damping
        system[x + 2, DIAGONAL] += _RIGID if is_border or nodes[index]["holds_yaw"] else _YAW_DAMPING
    solve(system, UNKNOWNS_PER_NODE * len(nodes))

    farthest, excess = max(world.reach + world.margin, aims.spacing), 1.0
    for index in range(len(nodes)):
        x, is_border, move = UNKNOWNS_PER_NODE * index, not first <= index < end, scratch.moves[index]
        shift = complex(system[x, RIGHT_SIDE], system[x + 1, RIGHT_SIDE])
        move["point"] = 0j if is_border or nodes[index]["holds_point"] else shift
        move["yaw"] = 0.0 if is_border or nodes[index]["holds_yaw"] else system[x + 2, RIGHT_SIDE]
        if not math.isfinite(norm(move["point"]) + move["yaw"]):  # two nodes in one place
            return 0.0
        excess = max(excess, norm(move["point"]) / farthest, abs(move["yaw"]) / _MOST_YAW_STEP)
    return 1 / excess


@inlined
def _move(nodes: Nodes, scratch: Scratch, share: float) -> None:
    for index in range(len(nodes) if share else 0):
        nodes[index]["point"] += scratch.moves[index]["point"] * share
        nodes[index]["yaw"] += scratch.moves[index]["yaw"] * share
