"""Adds and removes the marks of a `MarkTable`, and keeps its flags and its window of changes in step."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Bools
from planner.base.jit import inlined, kernel, routine, signed, unsigned
from planner.maps.marks_layer import (
    CHANGED,
    FIRST_UNUSED,
    MARKED,
    NONE,
    OUTSIDE,
    READING,
    TOO_FAR,
    Marks,
    MarkTable,
    empty_table,
)

_GOLDEN = 0x9E3779B1  # multiplying by it spreads the cells of a row or a column over all the buckets
_MARGIN_CELLS = 2_000
"""Points up to this far outside the map are marked too, since it may grow over them."""


def keep_only(layer: Marks, is_kept: Bools) -> None:
    """Forgets the other marks, and leaves room for at least as many again as are kept."""
    old = layer.table
    is_kept = is_kept & (old.marks["cell"] != NONE)
    new = empty_table(old.flags, 2 * int(np.count_nonzero(is_kept)))
    new.state[READING:] = old.state[READING:]
    _carry_over(old, is_kept, new)
    layer.table, layer.oldest_seconds = new, float(old.marks["seconds"].min(where=is_kept, initial=np.inf))


@kernel
def _carry_over(old: MarkTable, is_kept: Bools, new: MarkTable) -> None:
    """The two share their flags."""
    for index in range(len(old.marks)):
        if old.marks[index]["cell"] >= 0 and not is_kept[index]:
            set_flag(new, _place_of(new, old.marks[index]["cell"]), MARKED, False)
    for index in range(len(old.marks)):
        if is_kept[index]:
            place = add_mark(new, old.marks[index]["cell"], old.marks[index]["point"])
            following = new.marks[place]["next"]
            new.marks[place] = old.marks[index]
            new.marks[place]["next"] = following


@inlined
def first_in_bucket(table: MarkTable, cell: int) -> int:
    """The marks of a cell are among those that follow on from this one."""
    return signed(table.buckets[_bucket_of(table, cell)])


@inlined
def _bucket_of(table: MarkTable, cell: int) -> int:
    return unsigned(signed(cell) * _GOLDEN >> 24 & len(table.buckets) - 1)


@routine
def add_mark(table: MarkTable, cell: int, point: complex) -> int:
    """Takes an unused record, of which there must be one, and returns its index."""
    index = table.state[FIRST_UNUSED]
    mark, bucket = table.marks[index], _bucket_of(table, cell)
    table.state[FIRST_UNUSED] = mark["next"]
    mark["cell"], mark["next"], table.buckets[bucket] = cell, table.buckets[bucket], index
    if cell >= 0:
        set_flag(table, _place_of(table, cell), MARKED, True)
    elif cell != TOO_FAR:
        table.state[OUTSIDE] = max(table.state[OUTSIDE], math.floor(_cells_outside(table, point)) + 1)
    return signed(index)


@routine
def remove_mark(table: MarkTable, index: int) -> None:
    mark, is_last = table.marks[index], True
    cell, bucket = mark["cell"], _bucket_of(table, mark["cell"])
    if table.buckets[bucket] == index:
        table.buckets[bucket] = mark["next"]
    other = first_in_bucket(table, cell)
    while other != NONE:
        if table.marks[other]["next"] == index:
            table.marks[other]["next"] = mark["next"]
        is_last &= table.marks[other]["cell"] != cell
        other = table.marks[other]["next"]
    mark["cell"], mark["next"], table.state[FIRST_UNUSED] = NONE, table.state[FIRST_UNUSED], index
    if is_last and cell >= 0:
        set_flag(table, _place_of(table, cell), MARKED, False)


@inlined
def cell_number(table: MarkTable, place: tuple[int, int]) -> int:
    """The cells of the margin round the map have the numbers below TOO_FAR."""
    row, column, columns = signed(place[0]), signed(place[1]), signed(table.flags.shape[1])
    if 0 <= row < table.flags.shape[0] and 0 <= column < columns:
        return row * columns + column
    return TOO_FAR - 1 - (row + _MARGIN_CELLS) * (columns + 2 * _MARGIN_CELLS) - (column + _MARGIN_CELLS)


@inlined
def cell_holding(table: MarkTable, point: complex) -> int:
    if not _cells_outside(table, point) < _MARGIN_CELLS:
        return TOO_FAR
    return cell_number(table, (math.floor(point.imag), math.floor(point.real)))


@inlined
def _cells_outside(table: MarkTable, point: complex) -> float:
    rows, columns = table.flags.shape
    return float(max(-point.real, point.real - columns, -point.imag, point.imag - rows))


@inlined
def _place_of(table: MarkTable, cell: int) -> tuple[int, int]:
    return divmod(signed(cell), signed(table.flags.shape[1]))


@inlined
def set_flag(table: MarkTable, place: tuple[int, int], flag: int, is_set: bool) -> None:
    before, row, column = signed(table.flags[place]), signed(place[0]), signed(place[1])
    table.flags[place] = before | flag if is_set else before & ~flag
    if table.flags[place] != before:
        window = table.state[CHANGED:]
        window[0], window[1] = min(window[0], row), max(window[1], row + 1)
        window[2], window[3] = min(window[2], column), max(window[3], column + 1)
