"""The grid graph under speed and one-way zones, which need more than a byte for a cell's cost and for its moves.

A one-way zone is cut into strips across its direction, each as deep as the setback that planning allows. A step into or
out of its cells is barred if it leads to an earlier strip. So no path falls farther back than that, and a strip can be
followed across the zone at any angle to the grid.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Bools, Bytes, Floats, Longs, Shorts, Window
from planner.base.jit import inlined, kernel, signed, unsigned
from planner.costmap.zones import Zones
from planner.search.grid.steps import ALONE, COLUMN_STEPS, GENTLE, ROW_STEPS, UNIFORM, UNPRUNED
from planner.search.grid.tiles import TiledMoves, address_at, untiled

_COLUMN_STEPS, _ROW_STEPS = np.array(COLUMN_STEPS), np.array(ROW_STEPS)
_LEAST_STRIP_CELLS = 1e-3
_STRIP_PHASE = math.sqrt(0.5)  # keeps the strips' borders off whole rows and columns, which rounding would split


class ZoneMoves(TiledMoves):
    """`levels` holds a cell's cost in its low byte, and above that its index into `slownesses`.

    `outward` and `inward` hold its moves in the low byte, and in the high byte the neighbours that a robot may not
    drive to, or come from.
    """

    def __init__(self, zones: Zones, *, obeys_one_way: bool = True) -> None:
        self._zones = zones
        self.slownesses: Floats
        self.slownesses, speed_ranks = np.unique(zones.rules["slowness"], return_inverse=True)
        self._speed_ranks = speed_ranks.astype(np.int64)
        self._is_one_way = (zones.rules["directions"][:, 0] != 0) & obeys_one_way
        super().__init__(zones.indices.shape, np.uint16 if speed_ranks.max() < 256 else np.uint32, np.uint16)
        if zones.has_one_way and obeys_one_way:
            self.inward = np.zeros_like(self.outward)

    def least_speed_rank(self) -> int:
        """Of the fastest floor that the map has."""
        whole = 0, self._zones.indices.shape[0], 0, self._zones.indices.shape[1]
        return int(untiled(self.levels, whole[3], whole).min()) >> 8

    def fill(self, costs: Bytes, moves: Bytes, window: Window) -> None:
        filled = self.levels, self.outward, self.inward
        _fill(costs, moves, self._zones, self._speed_ranks, self._is_one_way, window, *filled)


@kernel
def _fill(
    costs: Bytes,
    moves: Bytes,
    zones: Zones,
    speed_ranks: Longs,
    is_one_way: Bools,
    window: Window,
    levels: NDArray[Any],
    outward: Shorts,
    inward: Shorts,
) -> None:
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            cell, address = (unsigned(row), unsigned(column)), unsigned(address_at(costs.shape[1], row, column))
            own, pattern = signed(zones.indices[cell]), signed(moves[cell])
            levels[address] = speed_ranks[own] << 8 | costs[cell]
            allowed = 255 if pattern in (UNIFORM, GENTLE) else 0 if pattern == ALONE else pattern
            no_exit, no_entry, is_border = 0, 0, False
            is_plain = not (is_one_way[own] or _differs_nearby(zones.indices, row, column))
            for direction in range(0 if is_plain or not allowed else 8):
                other = _index_at(zones.indices, row + _ROW_STEPS[direction], column + _COLUMN_STEPS[direction])
                pattern = allowed if speed_ranks[other] != speed_ranks[own] else pattern
                is_border |= other != own and (is_one_way[own] or is_one_way[other])
                for rule in own, other:
                    if is_one_way[rule]:
                        leads_back, leads_on = _changes_strip(zones, rule, row, column, direction)
                        no_exit, no_entry = no_exit | leads_back << direction, no_entry | leads_on << direction
            # Within a zone, the short cut past a sharp turn is allowed wherever the turn is, but the same steps in
            # another order may be barred. At its border, any short cut may be.
            if is_border:
                pattern, no_exit, no_entry = UNPRUNED, no_exit | 255 - allowed, no_entry | 255 - allowed
            elif is_one_way[own] and pattern == UNIFORM:
                pattern = GENTLE
            outward[address], inward[address] = no_exit << 8 | pattern, no_entry << 8 | pattern


@inlined
def _changes_strip(zones: Zones, rule: int, row: int, column: int, direction: int) -> tuple[bool, bool]:
    """Whether a step leads to an earlier strip of any of a rule's directions, and whether to a later one."""
    leads_back = leads_on = False
    for along in zones.rules[rule]["directions"]:
        if along == 0:
            break
        here = _strip(zones, along, row, column)
        there = _strip(zones, along, row + _ROW_STEPS[direction], column + _COLUMN_STEPS[direction])
        leads_back, leads_on = leads_back | (there < here), leads_on | (there > here)
    return leads_back, leads_on


@inlined
def _strip(zones: Zones, along: complex, row: int, column: int) -> int:
    return math.floor(
        (column * along.real + row * along.imag) / max(zones.most_setback, _LEAST_STRIP_CELLS) + _STRIP_PHASE
    )


@inlined
def _index_at(indices: Shorts, row: int, column: int) -> int:
    rows, columns = indices.shape
    return signed(indices[unsigned(min(max(row, 0), rows - 1)), unsigned(min(max(column, 0), columns - 1))])


@inlined
def _differs_nearby(indices: Shorts, row: int, column: int) -> bool:
    own, differences = _index_at(indices, row, column), 0
    for up in range(-1, 2):
        for right in range(-1, 2):
            differences |= own ^ _index_at(indices, row + up, column + right)
    return differences != 0
