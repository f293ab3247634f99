"""Traces one reading's rays over a layer of marks. Points are in the cell frame, and heights in metres.

The rays first spare the marks on which they end. Then they show the floor, and list the other marks whose cells they
cross near those marks' heights. `visibility.py` decides which of these to erase. Last, the rays' ends are marked.

A cell holds a mark for each voxel in which a point lay, with the exact point and the direction from which it was seen.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats, Indices, Points
from planner.base.jit import inlined, kernel, unsigned
from planner.collision.world import cell_under, is_on_map
from planner.maps.marks_layer import CROSSED, FIRST_UNUSED, FLOOR, MARKED, NONE, OUTSIDE, READING, TOO_FAR, MarkTable
from planner.sensing.table import add_mark, cell_holding, cell_number, first_in_bucket, set_flag

RANGE_NOISE_METRES = 0.05
"""How far along its ray a point may lie from the surface that the ray hit."""
_HEIGHT_NOISE_METRES = 0.02
_HOLDS_END, _SETTLED = 4, 8
"""A cell's flags during `trace`: a ray ends in it, perhaps on an obstacle; all its marks are spared or listed."""
_RISING_SINE = 0.1
"""What a ray this steep hits is solid above the point. What a level or falling one hits is solid below it."""
_LEVEL_SINE = 0.03
_INSET_CELLS = 1e-3  # so that a point on a cell's border is in the same cell after a change of frame


class Reading(NamedTuple):
    starts: Points
    ends: Points
    start_zs: Floats
    end_zs: Floats
    marks: Bools
    seconds: float
    cell_m: float
    voxel_m: float
    shows_floor: bool


class _Walk(NamedTuple):
    """A ray as a line that is no steeper than 45 degrees. For a steeper one, it `swaps` rows and columns."""

    ray: int
    start: complex
    end: complex
    swaps: bool
    floor: int
    """The flag that it sets, or 0."""


def trace(table: MarkTable, reading: Reading) -> Indices:
    """Returns a row for each mark that rays cross and none spares: its index, and that of one such ray."""
    crossed = np.empty((len(table.marks), 2), np.intp)
    _trace(table, reading, crossed)
    return crossed[: table.state[CROSSED]]


@kernel
def _trace(table: MarkTable, reading: Reading, crossed: Indices) -> None:
    table.state[READING] += 1
    table.state[CROSSED] = 0
    for ray in range(len(reading.ends)):
        _spare(table, reading, ray)
    floor = FLOOR if reading.shows_floor else 0
    for ray in range(len(reading.ends)):
        a, b = reading.starts[ray], reading.ends[ray]
        if _length_m(reading, ray) <= RANGE_NOISE_METRES:
            continue
        if abs(b.real - a.real) >= abs(b.imag - a.imag):
            _walk(table, reading, _Walk(ray, a, b, False, floor), crossed)
        else:
            _walk(table, reading, _Walk(ray, complex(a.imag, a.real), complex(b.imag, b.real), True, floor), crossed)
    for end in reading.ends:
        _reset_flags(table, end)
    for row in range(table.state[CROSSED]):
        _reset_flags(table, table.marks[crossed[row, 0]]["point"])


@kernel
def mark(table: MarkTable, reading: Reading, first: int) -> int:
    """Marks the ends of the rays from `first` on. Returns where it stopped, which is early if the table is full."""
    for ray in range(first, len(reading.ends)):
        end, z = reading.ends[ray], reading.end_zs[ray]
        cell = cell_holding(table, end) if reading.marks[ray] else TOO_FAR
        if cell == TOO_FAR:
            continue
        direction, sine = direction_of(reading, ray)
        found = _mark_to_renew(table, cell, z, sine, reading.voxel_m)
        if found == NONE:
            if table.state[FIRST_UNUSED] == NONE:
                return ray
            found = add_mark(table, cell, end)
        elif table.marks[found]["seconds"] > reading.seconds:
            continue  # a delayed reading must not make a mark older
        elif table.marks[found]["renewed_by"] == table.state[READING] and z < table.marks[found]["z"]:
            continue  # of a reading's points in one voxel the highest stands, which most rays can reach to erase
        record = table.marks[found]
        record["point"], record["z"] = complex(_inset(end.real), _inset(end.imag)), z
        record["direction"], record["sine"], record["seconds"] = direction, sine, reading.seconds
        record["renewed_by"] = table.state[READING]
    return len(reading.ends)


@inlined
def direction_of(reading: Reading, ray: int) -> tuple[complex, float]:
    """The horizontal and vertical parts of a ray's unit vector. Both are 0 if it has no length."""
    per_metre = 1 / max(_length_m(reading, ray), 1e-12)
    step, rise = reading.ends[ray] - reading.starts[ray], reading.end_zs[ray] - reading.start_zs[ray]
    return step * (reading.cell_m * per_metre), rise * per_metre


@inlined
def may_end_on_obstacle(reading: Reading, ray: int) -> bool:
    """A level ray that marks nothing has not ended on the floor, but perhaps on something too far away to mark."""
    return bool(reading.marks[ray] or reading.end_zs[ray] == reading.start_zs[ray])


@inlined
def share_above(sine: float) -> float:
    """How much of an obstacle is taken to lie above the point at which a ray of this slope hit it."""
    return min(max(sine / _RISING_SINE, 0.0), 1.0)


@inlined
def _length_m(reading: Reading, ray: int) -> float:
    step, rise = (reading.ends[ray] - reading.starts[ray]) * reading.cell_m, reading.end_zs[ray] - reading.start_zs[ray]
    return math.sqrt(step.real**2 + step.imag**2 + rise**2)


@inlined
def _inset(cells: float) -> float:
    return min(max(cells, math.floor(cells) + _INSET_CELLS), math.floor(cells) + 1 - _INSET_CELLS)


@inlined
def _mark_to_renew(table: MarkTable, cell: int, z: float, sine: float, voxel_m: float) -> int:
    """Level rays keep their own mark in a voxel, so that a laser's point never replaces the edge that a camera saw."""
    index, level, is_level = first_in_bucket(table, cell), np.floor(z / voxel_m), abs(sine) < _LEVEL_SINE
    while index != NONE:
        other = table.marks[index]
        is_in_voxel = other["cell"] == cell and np.floor(other["z"] / voxel_m) == level
        if is_in_voxel and (abs(other["sine"]) < _LEVEL_SINE) == is_level:
            break
        index = other["next"]
    return index


@inlined
def _spare(table: MarkTable, reading: Reading, ray: int) -> None:
    """Only the marks near the height of its end, or rays to the floor would spare all that stood there."""
    end = reading.ends[ray]
    if not is_on_map(table.flags.shape, end):
        _spare_marks(table, reading, ray)
        return
    place = cell_under(table.flags, end)
    table.flags[place] |= _HOLDS_END if may_end_on_obstacle(reading, ray) else 0
    if table.flags[place] & (MARKED | _SETTLED) == MARKED and _spare_marks(table, reading, ray):
        table.flags[place] |= _SETTLED


@inlined
def _spare_marks(table: MarkTable, reading: Reading, ray: int) -> bool:
    """Returns whether it spared all that the cell has."""
    cell, are_all_spared = cell_holding(table, reading.ends[ray]), True
    middle_z = reading.end_zs[ray] + (share_above(direction_of(reading, ray)[1]) - 0.5) * reading.voxel_m
    index = NONE if cell == TOO_FAR else first_in_bucket(table, cell)
    while index != NONE:
        other = table.marks[index]
        if other["cell"] == cell:
            if abs(other["z"] - middle_z) <= reading.voxel_m / 2 + _HEIGHT_NOISE_METRES:
                other["settled_by"] = table.state[READING]
            are_all_spared &= other["settled_by"] == table.state[READING]
        index = other["next"]
    return are_all_spared


@inlined
def _reset_flags(table: MarkTable, point: complex) -> None:
    if is_on_map(table.flags.shape, point):
        table.flags[cell_under(table.flags, point)] &= MARKED | FLOOR


@inlined
def _walk(table: MarkTable, reading: Reading, walk: _Walk, crossed: Indices) -> None:
    """Visits a ray's cells, on the map and as far outside it as there are marks.

    In each column, it meets only the cell where it enters and the cell where it leaves.
    """
    rows, columns = (table.flags.shape[1], table.flags.shape[0]) if walk.swaps else table.flags.shape
    left, right = (walk.start, walk.end) if walk.start.real <= walk.end.real else (walk.end, walk.start)
    slope = (right.imag - left.imag) / (right.real - left.real) if right.real > left.real else 0.0
    outside = table.state[OUTSIDE]
    first = math.floor(min(max(left.real, -outside), columns + outside))
    last = math.floor(max(min(right.real, columns + outside - 1), -outside - 1))
    enters = left.imag + slope * (max(first, left.real) - left.real)
    leaves = left.imag + slope * (first + 1 - left.real)
    for column in range(first, last):
        is_inside = abs(leaves - rows / 2) < rows / 2 - 1 and unsigned(column) < unsigned(columns)
        if not (is_inside and _is_known(table, walk, column, enters, leaves)):
            _visit_column(table, reading, walk, column, enters, leaves, crossed)
        enters, leaves = leaves, leaves + slope
    if first <= last:
        _visit_column(table, reading, walk, last, enters, leaves if last + 1 < right.real else right.imag, crossed)


@inlined
def _is_known(table: MarkTable, walk: _Walk, column: int, enters: float, leaves: float) -> bool:
    """Whether there is nothing for `_visit_column` to do, which is the usual case. It does not look at the bounds."""
    one, other, at = unsigned(int(enters)), unsigned(int(leaves)), unsigned(column)
    first, second = (
        table.flags[(at, one) if walk.swaps else (one, at)],
        table.flags[(at, other) if walk.swaps else (other, at)],
    )
    return not (first ^ walk.floor) | (second ^ walk.floor)


@inlined
def _visit_column(
    table: MarkTable, reading: Reading, walk: _Walk, column: int, enters: float, leaves: float, crossed: Indices
) -> None:
    outside = table.state[OUTSIDE]
    lowest, end = -outside, table.flags.shape[1 if walk.swaps else 0] + outside
    first = math.floor(min(max(min(enters, leaves), lowest), end))
    last = math.floor(max(min(max(enters, leaves), end - 1), lowest - 1))
    for row in range(first, last + 1):
        place = (column, row) if walk.swaps else (row, column)
        cell = cell_number(table, place)
        if cell < 0:
            _list_marks(table, reading, walk, column, cell, crossed)
            continue
        flags = table.flags[place]
        if not flags & (_HOLDS_END | FLOOR):
            set_flag(table, place, walk.floor, True)
        if flags & (MARKED | _SETTLED) == MARKED and _list_marks(table, reading, walk, column, cell, crossed):
            table.flags[place] |= _SETTLED


@inlined
def _list_marks(table: MarkTable, reading: Reading, walk: _Walk, column: int, cell: int, crossed: Indices) -> bool:
    """Lists those that are within a voxel's height of the ray, unless they were seen after it.

    Returns whether all the cell's marks are now spared or listed.
    """
    start_z, rise = reading.start_zs[walk.ray], reading.end_zs[walk.ray] - reading.start_zs[walk.ray]
    run = walk.end.real - walk.start.real
    middle, spread = rise / 2, abs(rise) / 2
    if abs(run) > 1:
        middle, spread = rise / run * (column + 0.5 - walk.start.real), abs(rise / run) / 2
    index, is_settled = first_in_bucket(table, cell), True
    while index != NONE:
        other = table.marks[index]
        if other["cell"] == cell and other["settled_by"] != table.state[READING]:
            if abs(other["z"] - start_z - middle) <= spread + reading.voxel_m and other["seconds"] <= reading.seconds:
                other["settled_by"] = table.state[READING]
                row = table.state[CROSSED]
                crossed[row, 0], crossed[row, 1], table.state[CROSSED] = index, walk.ray, row + 1
            else:
                is_settled = False
        index = other["next"]
    return is_settled
