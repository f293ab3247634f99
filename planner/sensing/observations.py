"""The checked arguments of the calls that sensors make, in the map's frame, and what each does to a layer of marks."""

from __future__ import annotations

import math
import time
from typing import Any, NamedTuple

import numpy as np

from planner.base import values
from planner.base.arrays import Bools, Floats, Points
from planner.base.errors import InputError, shown
from planner.maps.denoising import Denoising
from planner.maps.marks_layer import Marks
from planner.maps.occupancy import OccupancyMap
from planner.maps.polygons import window_round
from planner.sensing.areas import forget_floor, held_by, show_floor
from planner.sensing.table import keep_only
from planner.sensing.thinning import FARTHEST_METRES, Voxels, thinned
from planner.sensing.tracing import Reading, mark, trace
from planner.sensing.visibility import erase_seen_through

VOXEL_METRES = 0.08
_FLAT_HEIGHT_METRES = -2.0 * FARTHEST_METRES
"""A flat reading is a level one at this height. Its true height is unknown, so it must meet no other rays or marks."""
_NO_CORNERS = np.empty(0, np.complex128)


class Rays(NamedTuple):
    """`starts` has one row, or one for each of the `ends`. Rows are of x and y, and perhaps z."""

    starts: Floats
    ends: Floats
    marks: Bools
    seconds: float
    is_time_given: bool
    voxel_m: float
    shows_floor: bool
    denoising: Denoising | None

    @classmethod
    def checked(
        cls,
        sensor: Any,
        points: Any,
        marks: Any,
        seconds: Any = None,
        voxel_m: Any = VOXEL_METRES,
        shows_floor: Any = True,
        denoising: Any = None,
    ) -> Rays:
        ends = _table("points", points, (2, 3))
        flags = np.asarray(True if marks is None else marks)
        if flags.shape not in ((), (len(ends),)) or (flags.size and flags.dtype.kind not in "biu"):
            raise InputError(f"'marks' must be true or false for each of the {len(ends):,} points, not {shown(marks)}")
        return cls(
            _sensors(sensor, ends),
            ends,
            np.full(len(ends), flags, np.bool_),
            time.monotonic() if seconds is None else values.number("time", seconds),
            seconds is not None,
            voxel_height("voxel_height", voxel_m),
            values.flag("frees_unknown", shows_floor),
            None if denoising is None else Denoising.checked("denoise", denoising),
        )

    def is_late_for(self, layer: Marks) -> bool:
        return self.is_time_given and self.seconds < layer.now_seconds

    def apply(self, layer: Marks, grid: OccupancyMap) -> None:
        layer.denoise(self.denoising or layer.denoising)
        if not len(self.ends):  # it only tells the time
            return
        reading = self._reading_on(grid)
        erase_seen_through(layer.table, reading, trace(layer.table, reading))
        done = 0
        while (done := mark(layer.table, reading, done)) < len(reading.ends):
            keep_only(layer, np.ones(len(layer.table.marks), np.bool_))
        if self.seconds < layer.oldest_seconds and reading.marks.any():
            layer.oldest_seconds = self.seconds

    def _reading_on(self, grid: OccupancyMap) -> Reading:
        """Without the rays whose ends are not finite, and those that a camera repeats."""
        starts, ends, marks = self.starts, self.ends, self.marks
        if starts.shape == (1, 3):
            kept = thinned(Voxels.on(grid, self.voxel_m), ends, marks)
            ends, marks = ends.take(kept, axis=0), marks[kept]
        elif not (is_finite := abs(ends) <= FARTHEST_METRES).all():
            has_end = is_finite.all(axis=1)
            starts, ends, marks = starts[has_end] if len(starts) > 1 else starts, ends[has_end], marks[has_end]
        (sensors, sensor_zs), (points, zs) = _parted(starts, len(ends)), _parted(ends, len(ends))
        places = grid.to_cells(sensors), grid.to_cells(points), sensor_zs, zs
        return Reading(*places, marks, self.seconds, grid.resolution, self.voxel_m, self.shows_floor)


class Floor(NamedTuple):
    """A polygon in which nothing stands."""

    corners: Points

    @classmethod
    def checked(cls, polygon: Any) -> Floor:
        return cls(_polygon("polygon", polygon))

    def apply(self, layer: Marks, grid: OccupancyMap) -> None:
        corners = grid.to_cells(self.corners)
        show_floor(layer.table, corners)


class Erasure(NamedTuple):
    """Forgets what was seen within one polygon and outside another. Either may have no corners."""

    within: Points
    outside: Points

    @classmethod
    def checked(cls, within: Any, outside: Any) -> Erasure:
        given = {"within": within, "outside": outside}
        return cls(*(_NO_CORNERS if corners is None else _polygon(key, corners) for key, corners in given.items()))

    def apply(self, layer: Marks, grid: OccupancyMap) -> None:
        within, outside, points = grid.to_cells(self.within), grid.to_cells(self.outside), layer.table.marks["point"]
        rows, columns = grid.data.shape
        window = window_round(within, (rows, columns)) if len(within) else (0, rows, 0, columns)
        forget_floor(layer.table, within, outside, window)
        is_kept = held_by(outside, points)
        keep_only(layer, is_kept | ~held_by(within, points) if len(within) else is_kept)


class Expiry(NamedTuple):
    """Forgets the marks that are older than a lifetime, or from before a time.

    Ages count from the reading that arrived last. It may be the first of a restarted clock, by whose old time all that
    the sensors now see would expire at once.
    """

    lifetime_seconds: float = math.inf
    before_seconds: float = -math.inf

    def is_due(self, layer: Marks) -> bool:
        return bool(self._has_expired(layer, layer.oldest_seconds))

    def apply(self, layer: Marks, _: OccupancyMap) -> None:
        if self.is_due(layer):
            keep_only(layer, ~self._has_expired(layer, layer.table.marks["seconds"]))

    def _has_expired(self, layer: Marks, seconds: Any) -> Any:
        now = layer.clock.last_seconds if layer.clock else layer.now_seconds
        return (now - seconds > self.lifetime_seconds) | (seconds < self.before_seconds)


def voxel_height(key: str, value: Any) -> float:
    return values.number(key, value, 1e-3, values.MOST_METRES)


def _table(key: str, given: Any, widths: tuple[int, ...]) -> Floats:
    try:
        table = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        table = None
    if table is None or not (table.shape == (0,) or (table.ndim == 2 and table.shape[1] in widths)):
        wanted = "x and y, or of x, y and z" if 3 in widths else "x and y"
        raise InputError(f"'{key}' must be rows of {wanted}, not {shown(given)}")
    return table if table.ndim == 2 else table.reshape(0, 2)


def _sensors(given: Any, ends: Floats) -> Floats:
    """One row, or one for each end. A flat reading's sensor may be a pose, whose yaw is of no use."""
    width = ends.shape[1]
    try:
        table = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        table = np.empty(0)
    if table.ndim == 1 and len(table) in (width, 3):
        table = table[None, :width]
    is_shaped = table.ndim == 2 and len(table) in (1, len(ends)) and (table.shape[1] == width or not len(ends))
    if not (is_shaped and (abs(table) <= FARTHEST_METRES).all()):
        wanted = "(x, y, z)" if width == 3 else "(x, y)"
        raise InputError(f"'sensor' must be one finite {wanted}, or one for each of the {len(ends):,} points")
    return table if len(ends) else ends


def _parted(table: Floats, count: int) -> tuple[Points, Floats]:
    """The points and heights of `count` rows, or of one row that many times."""
    points, heights = np.empty(count, np.complex128), np.empty(count)
    points.real, points.imag, heights[:] = (
        table[:, 0],
        table[:, 1],
        table[:, 2] if table.shape[1] == 3 else _FLAT_HEIGHT_METRES,
    )
    return points, heights


def _polygon(key: str, given: Any) -> Points:
    corners = _table(key, given, (2,))
    if len(corners) < 3 or not (abs(corners) <= FARTHEST_METRES).all():
        raise InputError(f"'{key}' must be three or more finite corners, not {shown(given)}")
    return _parted(corners, len(corners))[0]
