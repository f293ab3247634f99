"""The order in which the grid search keeps cells in memory.

Row by row, each step up or down would reach another cache line, and on a large map another page. So the map is cut into
bands of 16 rows, and each band is stored column by column. A cell's *address* is its index in that order. Outside the
search's arrays a cell is always `row * columns + column`.
"""

from __future__ import annotations

import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base import limits
from planner.base.arrays import Bytes, Longs, Window
from planner.base.errors import InputError
from planner.base.jit import inlined, kernel, signed, unsigned
from planner.search.grid.steps import COLUMN_STEPS, ROW_STEPS

_ROW_BITS = 4
BAND_ROWS = 1 << _ROW_BITS


@inlined
def address_at(columns: int, row: Any, column: Any) -> Any:
    """Of one cell, or of arrays of them."""
    return (row >> _ROW_BITS) * columns + column << _ROW_BITS | row & BAND_ROWS - 1


@inlined
def address_of(columns: int, cell: Any) -> Any:
    return address_at(columns, cell // columns, cell % columns)


@inlined
def row_and_column(columns: int, address: int) -> tuple[int, int]:
    band = signed(np.uint32(address >> _ROW_BITS) // np.uint32(columns))
    return band << _ROW_BITS | address & BAND_ROWS - 1, (address >> _ROW_BITS) - band * columns


@inlined
def neighbour(offsets: Longs, address: int, direction: int) -> int:
    return address + signed(offsets[unsigned((address & BAND_ROWS - 1) * 8 + direction)])


@lru_cache(maxsize=16)
def offsets_for(columns: int) -> Longs:
    """From an address to each neighbour's, by its row within the band and by the direction."""
    rows = np.arange(BAND_ROWS)[:, None]
    return np.ravel(address_at(columns, rows + ROW_STEPS, np.array(COLUMN_STEPS)) - rows).astype(np.int64)


def address_count(rows: int, columns: int) -> int:
    """The last band is filled up with blocked cells."""
    count = -(-rows // BAND_ROWS) * BAND_ROWS * columns
    if count > limits.ADDRESSES:
        raise InputError(f"a map of {rows:,} rows may have {columns * limits.ADDRESSES // count:,} columns at most")
    return count


def untiled(array: NDArray[Any], columns: int, window: Window) -> NDArray[Any]:
    """A window of an array that is in the order of addresses, as rows."""
    bottom, top, left, right = window
    bands = array.reshape(-1, columns, BAND_ROWS)[bottom // BAND_ROWS : -(-top // BAND_ROWS), left:right]
    return bands.transpose(0, 2, 1).reshape(-1, bands.shape[1])[bottom % BAND_ROWS :][: top - bottom]


def tiled(array: NDArray[Any]) -> NDArray[Any]:
    """Rows, in the order of addresses."""
    padded = np.zeros((address_count(*array.shape) // array.shape[1], array.shape[1]), array.dtype)
    padded[: len(array)] = array
    return padded.reshape(-1, BAND_ROWS, array.shape[1]).transpose(0, 2, 1).ravel()


class TiledMoves:
    """Each cell's cost in `levels`, and its moves in `outward` and `inward`, by address."""

    def __init__(self, shape: tuple[int, ...], level: type = np.uint8, moves: type = np.uint8) -> None:
        self.levels: NDArray[Any] = np.zeros(address_count(*shape), level)
        self.outward: NDArray[Any] = np.zeros(len(self.levels), moves)
        self.inward = self.outward

    def copy(self) -> TiledMoves:
        twin = copy.copy(self)
        twin.levels, twin.outward = self.levels.copy(), self.outward.copy()
        twin.inward = twin.outward if self.inward is self.outward else self.inward.copy()
        return twin

    def fill(self, costs: Bytes, moves: Bytes, window: Window) -> None:
        _fill(costs, moves, window, self.levels, self.outward)


@kernel
def _fill(costs: Bytes, moves: Bytes, window: Window, levels: Bytes, outward: Bytes) -> None:
    bottom, top, left, right = window
    for row in range(bottom, top):
        first = address_at(costs.shape[1], row, 0)
        for column in range(left, right):
            address, cell = unsigned(first + column * BAND_ROWS), (unsigned(row), unsigned(column))
            levels[address], outward[address] = costs[cell], moves[cell]
