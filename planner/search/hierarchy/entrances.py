"""Chooses the cells at which paths may pass from a cluster to the next. Both make the same choice."""

from __future__ import annotations

from planner.base.arrays import Indices, Ints
from planner.base.jit import inlined, kernel, routine, signed
from planner.search.grid.clusters import SIDE, SLOTS_A_SIDE
from planner.search.grid.moves import GridArrays
from planner.search.grid.tiles import address_of

_SPACING = 17  # four along an open side


@kernel
def choose_entrances(grid: GridArrays, rows: int, across: int, chosen: Indices, entrances: Ints) -> None:
    """Writes a row of `entrances` for each chosen cluster. A row of the map has `across` clusters."""
    last_row, last_column = rows - 1, grid.columns - 1
    for index, cluster in enumerate(chosen):
        bottom, left = cluster // across * SIDE, cluster % across * SIDE
        height, width = min(SIDE, last_row - bottom), min(SIDE, last_column - left)
        corner, slots = bottom * grid.columns + left, entrances[index]
        for slot in range(len(slots)):
            slots[slot] = -1
        sides = (
            (bottom > 0, corner, 1, width),
            (left > 0, corner, grid.columns, height),
            (bottom + SIDE < last_row, corner + height * grid.columns, 1, width),
            (left + SIDE < last_column, corner + width, grid.columns, height),
        )
        for side in range(4):
            has_neighbour, first, stride, steps = sides[side]
            if has_neighbour:
                _along_side(grid, first, stride, steps + 1, slots[side * SLOTS_A_SIDE : (side + 1) * SLOTS_A_SIDE])


@routine
def _along_side(grid: GridArrays, first: int, stride: int, count: int, slots: Ints) -> None:
    """Each run of open cells gets entrances at even spacing. Where slots run short, the shortest runs get none."""
    shortest = 1
    while _fill(grid, first, stride, count, shortest, slots) > len(slots):
        shortest += 1
        for slot in range(len(slots)):
            slots[slot] = -1


@inlined
def _fill(grid: GridArrays, first: int, stride: int, count: int, shortest: int, slots: Ints) -> int:
    """Returns how many slots that takes."""
    used, begin = 0, 0
    for end in range(1, count + 1):
        kind = _kind(grid, first + begin * stride)
        if end < count and _kind(grid, first + end * stride) == kind:
            continue
        length = end - begin
        pieces = -(-length // _SPACING) if kind >= 0 and length >= shortest else 0
        for piece in range(pieces):
            low, high = begin + length * piece // pieces, begin + length * (piece + 1) // pieces
            if used < len(slots):
                slots[used] = first + _cheapest(grid, first, stride, low, high) * stride
            used += 1
        begin = end
    return used


@inlined
def _kind(grid: GridArrays, cell: int) -> int:
    """-1 if it is blocked, and otherwise the steps that are barred there: each one-way lane needs its own entrance."""
    moves = signed(grid.moves[address_of(grid.columns, cell)])
    return moves >> 8 if moves & 255 else -1


@inlined
def _cheapest(grid: GridArrays, first: int, stride: int, low: int, high: int) -> int:
    """Of equals, the one nearest the middle."""
    best = low
    for place in range(low + 1, high):
        cost = grid.costs[address_of(grid.columns, first + place * stride)]
        least = grid.costs[address_of(grid.columns, first + best * stride)]
        if cost < least or (cost == least and abs(2 * place + 1 - low - high) < abs(2 * best + 1 - low - high)):
            best = place
    return best
