"""What happens to a layer of marks within a polygon, and when the map is replaced. Points are in the cell frame."""

from __future__ import annotations

import copy

import numpy as np

from planner.base.arrays import Bools, Bytes, Points, Window, window_holding
from planner.base.jit import kernel
from planner.collision.primitives import is_inside
from planner.collision.world import cell_under, is_on_map
from planner.maps.marks_layer import FLOOR, MARKED, NONE, OUTSIDE, Marks, MarkTable
from planner.maps.occupancy import OccupancyMap
from planner.maps.polygons import window_round
from planner.sensing.table import cell_holding, cell_number, first_in_bucket, keep_only, remove_mark, set_flag

_SAMPLES = (0.5 + 0.5j, 0.01 + 0.01j, 0.99 + 0.01j, 0.01 + 0.99j, 0.99 + 0.99j)


def held_by(corners: Points, points: Points) -> Bools:
    """Which points lie in a polygon."""
    held = np.empty(len(points), np.bool_)
    _hold(corners, np.ascontiguousarray(points), held)
    return held


@kernel
def _hold(corners: Points, points: Points, held: Bools) -> None:
    for index in range(len(points)):
        held[index] = is_inside(corners, points[index])


def show_floor(table: MarkTable, corners: Points) -> None:
    """Erases the marks in a polygon, also off the map, and shows the floor of the cells whose centres it holds."""
    outside, (rows, columns) = int(table.state[OUTSIDE]), table.flags.shape
    window = window_round(corners + complex(outside, outside), (rows + 2 * outside, columns + 2 * outside))
    bottom, top, left, right = (edge - outside for edge in window)
    _show_floor(table, corners, (bottom, top, left, right))


@kernel
def _show_floor(table: MarkTable, corners: Points, window: Window) -> None:
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            cell = cell_number(table, (row, column))
            flags = table.flags[row, column] if cell >= 0 else FLOOR | MARKED  # off the map, only the table can tell
            if not flags & FLOOR and is_inside(corners, complex(column + 0.5, row + 0.5)):
                set_flag(table, (row, column), FLOOR, True)
            index = first_in_bucket(table, cell) if flags & MARKED else NONE
            while index != NONE:
                following = table.marks[index]["next"]
                if table.marks[index]["cell"] == cell and is_inside(corners, table.marks[index]["point"]):
                    remove_mark(table, index)
                index = following


@kernel
def forget_floor(table: MarkTable, within: Points, outside: Points, window: Window) -> None:
    """In the cells whose centres are within one polygon and outside another. Either may have no corners."""
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            if table.flags[row, column] & FLOOR:
                centre = complex(column + 0.5, row + 0.5)
                if (not len(within) or is_inside(within, centre)) and not is_inside(outside, centre):
                    set_flag(table, (row, column), FLOOR, False)


def laid_on(new: OccupancyMap, layer: Marks, old: OccupancyMap) -> Marks:
    """The same obstacles on another map, and as much of the floor as that covers."""
    flags, marks = np.zeros(new.data.shape, np.uint8), layer.table.marks.copy()
    if seen := window_holding(layer.table.flags != 0):
        corners = np.array([complex(column, row) for row in seen[:2] for column in seen[2:]])
        window = window_round(new.to_cells(old.to_map(corners)), flags.shape)
        _copy_floor(layer.table.flags, old.to_cells(new.corner), new.cell_side / old.cell_side, window, flags)
    marks["point"] = new.to_cells(old.to_map(marks["point"]))
    marks["direction"] *= old.cell_side / old.resolution / (new.cell_side / new.resolution)
    moved = copy.copy(layer)
    moved.table = moved.table._replace(flags=flags, marks=marks)
    _find_cells(moved.table)
    keep_only(moved, np.ones(len(marks), np.bool_))
    moved.forget_changes()
    return moved


@kernel
def _copy_floor(old: Bytes, corner: complex, side: complex, window: Window, new: Bytes) -> None:
    """A new cell `z` starts at `corner + z * side` in the old cell frame. It is floor only if all of it was."""
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            flag = FLOOR
            for sample in _SAMPLES:
                point = corner + (complex(column, row) + sample) * side
                flag &= old[cell_under(old, point)] if is_on_map(old.shape, point) else 0
            new[row, column] = flag


@kernel
def _find_cells(table: MarkTable) -> None:
    for mark in table.marks:
        if mark["cell"] != NONE:
            mark["cell"] = cell_holding(table, mark["point"])
