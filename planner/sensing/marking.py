"""Writes and erases the spots of a `Marks` layer. Points are in the cell frame."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Bools, Points, Shorts, Window
from planner.base.jit import inlined, kernel, unsigned
from planner.collision.primitives import is_inside
from planner.collision.world import cell_under, is_on_map
from planner.maps.marks_layer import Marks
from planner.maps.occupancy import OccupancyMap

_PARTS = 255  # of a cell's side; its square, and 0 for no mark, fit in 16 bits


@kernel
def trace(spots: Shorts, sensors: Points, points: Points, marks: Bools) -> None:
    """Erases each cell that a ray passes through, and then marks."""
    for sensor, point in zip(sensors, points):
        if abs(point.real - sensor.real) >= abs(point.imag - sensor.imag):
            _erase_shallow_line(spots, sensor, point)
        else:
            _erase_shallow_line(spots.T, complex(sensor.imag, sensor.real), complex(point.imag, point.real))
    for point, is_obstacle in zip(points, marks):
        if is_obstacle and is_on_map(spots.shape, point):
            across, up = min(int(point.real % 1 * _PARTS), _PARTS - 1), min(int(point.imag % 1 * _PARTS), _PARTS - 1)
            spots[cell_under(spots, point)] = 1 + up * _PARTS + across


@inlined
def _erase_shallow_line(spots: Shorts, a: complex, b: complex) -> None:
    """In each column, such a line meets only the cell where it enters and the cell where it leaves."""
    rows, columns = spots.shape
    left, right = (a, b) if a.real <= b.real else (b, a)
    slope = (right.imag - left.imag) / (right.real - left.real) if right.real > left.real else 0.0
    first, last = math.floor(min(max(left.real, 0.0), columns)), math.floor(max(min(right.real, columns - 1), -1.0))
    enters = left.imag + slope * (max(first, left.real) - left.real)
    for column in range(first, last + 1):
        leaves = left.imag + slope * (column + 1 - left.real) if column + 1 < right.real else right.imag
        if 0 <= enters < rows:
            spots[unsigned(enters), unsigned(column)] = 0
        if 0 <= leaves < rows:
            spots[unsigned(leaves), unsigned(column)] = 0
        enters = leaves


@kernel
def _hold(corners: Points, points: Points, held: Bools) -> None:
    for index in range(len(points)):
        held[index] = is_inside(corners, points[index])


def held_by(corners: Points, points: Points) -> Bools:
    """Which points lie in a polygon."""
    held = np.empty(len(points), np.bool_)
    _hold(corners, points, held)
    return held


def marked_points(spots: Shorts, window: Window) -> Points:
    bottom, top, left, right = window
    rows, columns = np.nonzero(part := spots[bottom:top, left:right])
    up, across = np.divmod(part[rows, columns] - 1, _PARTS)
    points: Points = left + columns + (across + 0.5) / _PARTS + (bottom + rows + (up + 0.5) / _PARTS) * 1j
    return points


def laid_on(new: OccupancyMap, marks: Marks, old: OccupancyMap) -> Marks:
    """The same obstacles on another map."""
    rows, columns = marks.spots.shape
    places = np.concatenate((marks.off_map, old.to_map(marked_points(marks.spots, (0, rows, 0, columns)))))
    points, spots = new.to_cells(places), np.zeros(new.data.shape, np.uint16)
    trace(spots, points, points, np.ones(len(points), np.bool_))
    rows, columns = new.data.shape
    is_off = (points.real < 0) | (points.real >= columns) | (points.imag < 0) | (points.imag >= rows)
    return Marks(marks.name, spots, places[is_off])
