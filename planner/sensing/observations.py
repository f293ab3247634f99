"""The checked arguments of `Planner.observe` and `clear_observations`, and what each does to a layer of marks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from planner.base import limits, values
from planner.base.arrays import Bools, Points, Window
from planner.base.errors import InputError, shown
from planner.maps.marks_layer import Marks
from planner.maps.occupancy import OccupancyMap
from planner.maps.polygons import window_round
from planner.sensing.marking import held_by, marked_points, trace


class Rays(NamedTuple):
    """In the map's frame. All have an end that is finite."""

    sensors: Points
    points: Points
    marks: Bools

    @classmethod
    def checked(cls, sensor: Any, points: Any, marks: Any) -> Rays:
        ends = _points("points", points)
        starts = _points("sensor", sensor if _is_table(sensor) else [values.pose("sensor", sensor)[:2]])
        if len(starts) not in (1, len(ends)) or not (abs(starts) <= 2 * limits.COORDINATE_METRES).all():
            raise InputError(f"'sensor' must be one finite (x, y), or one for each of the {len(ends):,} points")
        flags = np.asarray(True if marks is None else marks)
        if flags.shape not in ((), ends.shape) or (flags.size and flags.dtype.kind not in "biu"):
            raise InputError(f"'marks' must be true or false for each of the {len(ends):,} points, not {shown(marks)}")
        has_end = abs(ends) <= 2 * limits.COORDINATE_METRES
        starts, flags = np.broadcast_to(starts, ends.shape), np.broadcast_to(flags != 0, ends.shape)
        return cls(starts[has_end], ends[has_end], flags[has_end])

    def window_on(self, grid: OccupancyMap) -> Window:
        return _window_round(grid, np.concatenate((self.sensors, self.points)))

    def apply(self, layer: Marks, grid: OccupancyMap) -> None:
        trace(layer.spots, grid.to_cells(self.sensors), grid.to_cells(self.points), self.marks)


class Erasure(NamedTuple):
    """Forgets the marks that are within one polygon and outside another. Either may be left out."""

    within: Points | None
    outside: Points | None

    @classmethod
    def checked(cls, within: Any, outside: Any) -> Erasure:
        return cls(_polygon("within", within), _polygon("outside", outside))

    def window_on(self, grid: OccupancyMap) -> Window:
        rows, columns = grid.data.shape
        return (0, rows, 0, columns) if self.within is None else _window_round(grid, self.within)

    def apply(self, layer: Marks, grid: OccupancyMap) -> None:
        points = marked_points(layer.spots, self.window_on(grid))
        erased = points[self._takes(grid.to_map(points))]
        layer.spots[erased.imag.astype(np.intp), erased.real.astype(np.intp)] = 0
        layer.off_map = layer.off_map[~self._takes(layer.off_map)]

    def _takes(self, places: Points) -> Bools:
        taken = np.ones(len(places), np.bool_) if self.within is None else held_by(self.within, places)
        return taken if self.outside is None else taken & ~held_by(self.outside, places)


def _window_round(grid: OccupancyMap, places: Points) -> Window:
    if not len(places):
        return 0, 0, 0, 0
    points = grid.to_cells(places)
    least, most = complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())
    return window_round(np.array([least - (1 + 1j), most + (1 + 1j)]), grid.data.shape)


def _is_table(given: Any) -> bool:
    try:
        return np.ndim(given) == 2
    except ValueError:
        return False


def _points(key: str, given: Any) -> Points:
    try:
        table = np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        table = None
    if table is None or not (table.shape == (0,) or (table.ndim == 2 and table.shape[1] == 2)):
        raise InputError(f"'{key}' must be rows of x and y, not {shown(given)}")
    return table.ravel().view(np.complex128)


def _polygon(key: str, given: Any) -> Points | None:
    if given is None:
        return None
    corners = _points(key, given)
    if len(corners) < 3 or not (abs(corners) <= 2 * limits.COORDINATE_METRES).all():
        raise InputError(f"'{key}' must be three or more finite corners, not {shown(given)}")
    return corners
