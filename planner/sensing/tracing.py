"""What one reading does to a layer of marks. Points are in the cell frame, and heights in metres.

Its rays first spare what they end on, then erase what they pass through, and last mark their ends.

A flat reading has heights of NaN, and its rays erase whole cells. With heights, a cell holds a mark for each voxel in
which a point lay. The mark keeps the exact point, and is solid for a voxel's height beyond it as the sensor saw it. It
is erased when a ray crosses its cell at those heights, and rays pass at them on both sides of the point. So a ray that
skims a pallet's top or side, however closely, erases nothing:

    camera o--__
                --__            a ray that passes above the mark
                    --__
            ____x_______--__    the mark `x`, seen from above
           |    :       |       and its solid heights

Nothing says how flat rays lie to marks that have a height, so neither kind of ray erases the other's marks.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from planner.base.arrays import Bools, Floats, Points
from planner.base.jit import inlined, kernel, signed, unsigned
from planner.collision.primitives import between, norm
from planner.collision.world import cell_under, is_on_map
from planner.maps.marks_layer import FIRST_UNUSED, FLOOR, MARKED, NONE, READING, MarkTable
from planner.sensing.table import add_mark, cell_number, first_in_bucket, remove_mark, set_flag

_HOLDS_END = 4  # a cell's flag, set only during `erase`: a flat ray ends in it
_CROSSED, _LEFT, _RIGHT, _SPARED, _RENEWED = 1, 2, 4, 8, 16
"""What a reading has done to a mark."""
_SEEN_THROUGH = _CROSSED | _LEFT | _RIGHT
RANGE_NOISE_METRES = 0.05
"""A ray that hits an obstacle erases nothing so near its end, where noise puts marks before the surface."""
_HEIGHT_NOISE_METRES = 0.02
_ROUNDING_METRES, _ROUNDING_CELLS = 1e-3, 4e-3
_RISING_SLOPE = 0.1
"""What a ray this steep hits is solid above the point. What a level or falling one hits is solid below it."""
_NEAR_COLUMNS = 3.0  # half a cell, the foot of a mark that lies two cells aside, and the cell before that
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


class _Ray(NamedTuple):
    start: complex
    end: complex
    start_z: float
    end_z: float


@kernel
def erase(table: MarkTable, reading: Reading) -> None:
    table.state[READING] += 1
    rows, columns = table.flags.shape
    for index in range(len(reading.ends)):
        _spare(table, reading, _ray(reading, index))
    for index in range(len(reading.ends)):
        ray = _ray(reading, index)
        if not math.isnan(ray.end_z):
            rise = ray.end_z - ray.start_z
            length_m = norm(complex(norm(ray.end - ray.start) * reading.cell_m, rise))
            if length_m <= RANGE_NOISE_METRES:
                continue
            if reading.marks[index]:
                share = 1 - RANGE_NOISE_METRES / length_m
                ray = _Ray(ray.start, between(ray.start, ray.end, share), ray.start_z, ray.start_z + rise * share)
        a, b, floor = ray.start, ray.end, FLOOR if reading.shows_floor else 0
        if abs(b.real - a.real) >= abs(b.imag - a.imag):
            _walk(table, ray, floor, a, b, (rows, columns), False)
        else:
            _walk(table, ray, floor, complex(a.imag, a.real), complex(b.imag, b.real), (columns, rows), True)
    for end in reading.ends:
        if is_on_map(table.flags.shape, end):
            table.flags[cell_under(table.flags, end)] &= 255 - _HOLDS_END


@kernel
def mark(table: MarkTable, reading: Reading, first: int) -> int:
    """Marks the ends of the rays from `first` on. Returns where it stopped, which is early if the table is full."""
    for index in range(first, len(reading.ends)):
        ray = _ray(reading, index)
        if not (reading.marks[index] and is_on_map(table.flags.shape, ray.end)):
            continue
        cell = cell_number(table, cell_under(table.flags, ray.end))
        found = _mark_in_voxel(table, cell, ray.end_z, reading.voxel_m)
        if found == NONE:
            if table.state[FIRST_UNUSED] == NONE:
                return index
            found = add_mark(table, cell)
        elif _note(table, table.marks[found], 0) & _RENEWED and ray.end_z < table.marks[found]["z"]:
            continue  # of a reading's points in one voxel the highest stands, which most rays can reach to erase
        record = table.marks[found]
        record["point"] = complex(_inset(ray.end.real), _inset(ray.end.imag))
        record["bottom"], record["top"] = _solid_heights(reading, ray)
        record["z"], record["seconds"] = ray.end_z, reading.seconds
        _note(table, record, _RENEWED)
    return len(reading.ends)


@inlined
def _ray(reading: Reading, index: int) -> _Ray:
    return _Ray(reading.starts[index], reading.ends[index], reading.start_zs[index], reading.end_zs[index])


@inlined
def _note(table: MarkTable, record: Any, events: int) -> int:
    """Adds to what this reading has done to a mark, and returns all of that."""
    earlier = record["events"] if record["reading"] == table.state[READING] else 0
    record["reading"], record["events"] = table.state[READING], earlier | events
    return signed(earlier | events)


@inlined
def _inset(cells: float) -> float:
    return min(max(cells, math.floor(cells) + _INSET_CELLS), math.floor(cells) + 1 - _INSET_CELLS)


@inlined
def _solid_heights(reading: Reading, ray: _Ray) -> tuple[float, float]:
    """Of what a ray ends on."""
    slope = (ray.end_z - ray.start_z) / (norm(ray.end - ray.start) * reading.cell_m + 1e-12)
    top = ray.end_z + reading.voxel_m * min(max(slope / _RISING_SLOPE, 0.0), 1.0)
    return top - reading.voxel_m - _ROUNDING_METRES, top + _ROUNDING_METRES


@inlined
def _mark_in_voxel(table: MarkTable, cell: int, z: float, voxel_m: float) -> int:
    index = first_in_bucket(table, cell)
    while index != NONE:
        other = table.marks[index]
        if other["cell"] == cell and (
            math.isnan(other["z"]) if math.isnan(z) else other["z"] // voxel_m == z // voxel_m
        ):
            break
        index = other["next"]
    return index


@inlined
def _spare(table: MarkTable, reading: Reading, ray: _Ray) -> None:
    """With heights it spares only the marks near its end, or rays to the floor would spare all that stood there."""
    if not is_on_map(table.flags.shape, ray.end):
        return
    place = cell_under(table.flags, ray.end)
    if math.isnan(ray.end_z):
        table.flags[place] |= _HOLDS_END
    elif table.flags[place] & MARKED:
        cell, (bottom, top) = cell_number(table, place), _solid_heights(reading, ray)
        index = first_in_bucket(table, cell)
        while index != NONE:
            other = table.marks[index]
            if other["cell"] == cell and bottom - _HEIGHT_NOISE_METRES <= other["z"] <= top + _HEIGHT_NOISE_METRES:
                _note(table, other, _SPARED)
            index = other["next"]


@inlined
def _walk(table: MarkTable, ray: _Ray, floor: int, a: complex, b: complex, shape: tuple[int, int], swaps: bool) -> None:
    """Visits the cells of a line that is no steeper than 45 degrees. A steeper one `swaps` its rows and columns.

    In each column, it meets only the cell where it enters and the cell where it leaves.
    """
    rows, columns = shape
    left, right = (a, b) if a.real <= b.real else (b, a)
    slope = (right.imag - left.imag) / (right.real - left.real) if right.real > left.real else 0.0
    first, last = math.floor(min(max(left.real, 0.0), columns)), math.floor(max(min(right.real, columns - 1), -1.0))
    enters, is_flat = left.imag + slope * (max(first, left.real) - left.real), math.isnan(ray.end_z)
    leaves = left.imag + slope * (first + 1 - left.real)
    for column in range(first, last):
        if not (
            abs(leaves - rows / 2) < rows / 2 - 2 and _is_known(table, floor, is_flat, column, enters, leaves, swaps)
        ):
            _visit_column(table, ray, floor, column, enters, leaves, swaps)
        enters, leaves = leaves, leaves + slope
    if first <= last:
        _visit_column(table, ray, floor, last, enters, leaves if last + 1 < right.real else right.imag, swaps)


@inlined
def _is_known(
    table: MarkTable, floor: int, is_flat: bool, column: int, enters: float, leaves: float, swaps: bool
) -> bool:
    """Whether there is nothing for `_visit_column` to do, which is the usual case. It does not look at the bounds."""
    flags, one, other = table.flags, int(enters), int(leaves)
    news = (flags[_place(one, column, swaps)] ^ floor) | (flags[_place(other, column, swaps)] ^ floor)
    if not is_flat:
        low, high = min(one, other) - 1, max(one, other) + 1
        news |= (flags[_place(low, column, swaps)] | flags[_place(high, column, swaps)]) & MARKED
    return not news


@inlined
def _place(row: int, column: int, swaps: bool) -> tuple[int, int]:
    return (unsigned(column), unsigned(row)) if swaps else (unsigned(row), unsigned(column))


@inlined
def _visit_column(
    table: MarkTable, ray: _Ray, floor: int, column: int, enters: float, leaves: float, swaps: bool
) -> None:
    """The cells that a ray crosses and, if it has heights, the one on either side."""
    rows, beside = table.flags.shape[1 if swaps else 0], 0 if math.isnan(ray.end_z) else 1
    low, high = min(enters, leaves), max(enters, leaves)
    first, last = math.floor(min(max(low, -2.0), rows + 1)), math.floor(min(max(high, -2.0), rows + 1))
    heights = _heights_near(ray, column, swaps)
    for row in range(max(first - beside, 0), min(last + beside + 1, rows)):
        place, is_crossed = _place(row, column, swaps), first <= row <= last
        if not table.flags[place] & _HOLDS_END:
            if is_crossed:
                set_flag(table, place, floor, True)
            if table.flags[place] & MARKED:
                _pass_marks(table, ray, heights, cell_number(table, place), _CROSSED if is_crossed else 0)


@inlined
def _heights_near(ray: _Ray, column: int, swaps: bool) -> tuple[float, float]:
    """The least and the most that `_sides_passed` can find for a mark in that column. NaN rules out no mark."""
    start, end = (ray.start.imag, ray.end.imag) if swaps else (ray.start.real, ray.end.real)
    if start == end:
        return math.nan, math.nan
    slope = (ray.end_z - ray.start_z) / (end - start)
    middle, spread = ray.start_z + slope * (column + 0.5 - start), _NEAR_COLUMNS * abs(slope)
    return middle - spread, middle + spread


@inlined
def _pass_marks(table: MarkTable, ray: _Ray, heights: tuple[float, float], cell: int, crossed: int) -> None:
    index = first_in_bucket(table, cell)
    while index != NONE:
        other, following = table.marks[index], table.marks[index]["next"]
        is_far = (other["cell"] != cell) | (other["top"] < heights[0]) | (other["bottom"] > heights[1])
        sides = 0 if is_far else _sides_passed(ray, other)
        if sides and _note(table, other, sides | crossed) == _SEEN_THROUGH:
            remove_mark(table, index)
        index = following


@inlined
def _sides_passed(ray: _Ray, other: Any) -> int:
    """0 unless the ray gets past the mark's point, and is at its solid heights within a cell before that."""
    if math.isnan(ray.end_z):
        return _LEFT | _RIGHT if math.isnan(other["z"]) else 0
    step, rise = ray.end - ray.start, ray.end_z - ray.start_z
    length, aside, one, another = norm(step), 0.0, ray.start_z, ray.end_z
    if length > _ROUNDING_CELLS:  # or it runs straight up or down
        offset = (other["point"] - ray.start) * step.conjugate()
        along, aside = offset.real / length, offset.imag / length
        if not -_ROUNDING_CELLS <= along <= length:
            return 0
        one, another = ray.start_z + rise * along / length, ray.start_z + rise * max(along - 1, 0.0) / length
    if not (min(one, another) <= other["top"] and max(one, another) >= other["bottom"]):
        return 0
    return (_LEFT if aside <= _ROUNDING_CELLS else 0) | (_RIGHT if aside >= -_ROUNDING_CELLS else 0)
