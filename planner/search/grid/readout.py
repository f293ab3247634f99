"""Reads paths and costs from the labels that a search has left."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Floats, Longs, Points
from planner.base.jit import kernel, signed, unsigned
from planner.search.grid.expansion import successors
from planner.search.grid.frontier import CLOSED, CURSOR, FROM_ROOT, LAST_BUCKET, UNLABELLED, Frontier, cost_of, unpack
from planner.search.grid.moves import UNIT, GridArrays
from planner.search.grid.steps import COLUMN_STEPS, ROW_STEPS
from planner.search.grid.tiles import address_at, neighbour

_COLUMN_STEPS, _ROW_STEPS = np.array(COLUMN_STEPS), np.array(ROW_STEPS)


@kernel
def descend(grid: GridArrays, labels: Longs, base: int, cell: int, root: int, centres: Points) -> tuple[int, int]:
    """Writes the centres of a cheapest path from a labelled cell to a root, and returns their count and its cost.

    Of equal paths it takes the one nearest the straight line to `root`, so the result depends on the map alone. The
    count is 0 if `centres` is too short. `grid` holds the search's steps reversed.
    """
    costs, moves, half_steps, offsets, columns = grid
    row, column = divmod(cell, columns)
    line_rows, line_columns = root // columns - row, root % columns - column
    address, aside, total = address_at(columns, row, column), 0, 0
    for count in range(len(centres)):
        centres[count] = complex(column + 0.5, row + 0.5)
        here = cost_of(labels, base, address)
        if here <= CLOSED:
            return count + 1, total
        directions = successors(moves[unsigned(address)], FROM_ROOT)
        least, chosen, chosen_aside, chosen_step = UNLABELLED, 0, 0, 0
        for direction in range(8):
            if directions >> direction & 1:
                beside = neighbour(offsets, address, direction)
                there = cost_of(labels, base, beside)
                step = (
                    half_steps[2 * signed(costs[unsigned(address)]) + direction % 2]
                    + half_steps[2 * signed(costs[unsigned(beside)]) + direction % 2]
                )
                if there < here and there + step <= least:
                    then_aside = aside + ROW_STEPS[direction] * line_columns - COLUMN_STEPS[direction] * line_rows
                    if there + step < least or abs(then_aside) < abs(chosen_aside):
                        least, chosen, chosen_aside, chosen_step = there + step, direction, then_aside, step
        address = neighbour(offsets, address, chosen)
        row, column = row + _ROW_STEPS[chosen], column + _COLUMN_STEPS[chosen]
        aside, total = chosen_aside, total + chosen_step
    return 0, 0


@kernel
def best_meeting(frontier: Frontier, other_labels: Longs, other_base: int) -> tuple[int, int]:
    """The cheapest path through a queued cell that a search from the other end has labelled: its cost and address."""
    least, meeting = UNLABELLED, -1
    for bucket in range(frontier.state[CURSOR], frontier.state[LAST_BUCKET] + 1):
        entry = signed(frontier.heads[bucket])
        while entry:
            queued = frontier.entries[entry]
            address, _, entry = unpack(queued["packed"])
            through = queued["cost"] + cost_of(other_labels, other_base, address)
            if through < least:
                least, meeting = through, address
    return least, meeting


@kernel
def read_costs(labels: Longs, base: int, scale: float, costs: Floats) -> None:
    """Fills `costs[row, column]`."""
    rows, columns = costs.shape
    for row in range(rows):
        for column in range(columns):
            cost = cost_of(labels, base, address_at(columns, row, column))
            costs[row, column] = cost * (scale / UNIT) if cost < UNLABELLED else math.inf


@kernel
def write_quanta(labels: Longs, base: int, quantum: int, table: NDArray[Any], landmark: int) -> None:
    for address in range(len(labels)):
        cost = cost_of(labels, base, address)
        if cost < UNLABELLED:
            table[address, landmark] = min(unsigned(cost) // unsigned(quantum), unsigned(np.iinfo(table.dtype).max))
