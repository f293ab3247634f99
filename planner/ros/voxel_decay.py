"""The voxels of a layer that time clears and not rays: the spatio-temporal and the non-persistent voxel layer.

The model is that of Macenski's `spatio_temporal_voxel_layer`. A voxel goes when its decay runs out. At each update of
the costmap, one of age t in a clearing sensor's frustum ages by a further `acceleration` * t^3 / 6.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bools, Floats, Indices, Longs, Points
from planner.maps.occupancy import OccupancyMap

LINEAR, _EXPONENTIAL = 0, 1  # as a `decay_model`; any other is persistent
DEPTH_CAMERA, _LIDAR = 0, 1  # as a `model_type`
_ALL_ROUND_RADIANS = 6.27
_AXIS_BITS = 21


class Decay(NamedTuple):
    """By default, a voxel lasts only while a sensor sees it."""

    seconds: float = -1.0
    model: int = LINEAR
    update_hertz: float = 0.0

    def seconds_left(self, ages: Floats) -> Floats:
        if self.model == LINEAR:
            return self.seconds - ages
        return self.seconds * (np.exp(-ages) if self.model == _EXPONENTIAL else np.ones(len(ages)))


class Frustum(NamedTuple):
    """What a sensor covers. A depth camera looks along its z, and a lidar along its x. Angles are of the whole view."""

    model: int
    near_m: float
    far_m: float
    horizontal_angle: float
    vertical_angle: float
    vertical_padding_m: float
    acceleration: float

    def holds(self, pose: Floats, points: Floats) -> Bools:
        """`pose`, of 3 by 4, is the sensor's in the frame of the points."""
        x, y, z = ((points - pose[:, 3]) @ pose[:, :3]).T
        aside, up = self.horizontal_angle / 2, self.vertical_angle / 2
        if self.model == _LIDAR:
            ranges = np.hypot(x, y)
            is_in_view = abs(z) + self.vertical_padding_m <= ranges * abs(math.tan(up))
            is_in_view &= (abs(np.arctan2(y, x)) <= aside) | (self.horizontal_angle > _ALL_ROUND_RADIANS)
        elif self.model == DEPTH_CAMERA:
            ranges = z / (math.cos(aside) * math.cos(up))  # along the pyramid's edges
            is_in_view = (abs(x) <= ranges * math.sin(aside)) & (abs(y) <= z * math.tan(up))
        else:
            return np.zeros(len(points), np.bool_)
        is_held: Bools = is_in_view & (ranges >= self.near_m) & (ranges <= self.far_m)
        return is_held


class Projection(NamedTuple):
    """The cells that have a voxel."""

    points: Floats
    """One in each, at a height of 0."""
    latest_seconds: float
    has_lost_cells: bool
    """Since the last projection."""


class DecayingVoxels:
    """One layer's, in the map's frame. Each is as wide as a cell, and holds its latest point."""

    def __init__(self) -> None:
        self._points = np.empty((0, 3))
        self._seen_seconds, self._added_age_seconds = np.empty(0), np.empty(0)
        self._projected = np.empty((0, 3))
        self._last_update = 0
        self._views: dict[str, tuple[Frustum, Floats]] = {}
        """Of each clearing source that has sent a reading since the last update, with its pose."""

    @property
    def places(self) -> Points:
        return _places(self._points)

    def mark(self, points: Floats, seconds: float, grid: OccupancyMap, voxel_m: float) -> None:
        self._points = np.concatenate([points, self._points])
        self._seen_seconds = np.concatenate([np.full(len(points), seconds), self._seen_seconds])
        self._added_age_seconds = np.concatenate([np.zeros(len(points)), self._added_age_seconds])
        keys = _cell_keys(self._points, grid) << _AXIS_BITS | _axis_keys(self._points[:, 2] / voxel_m)
        self.keep(np.unique(keys, return_index=True)[1])

    def add_view(self, source: str, frustum: Frustum, pose: Floats) -> None:
        self._views[source] = frustum, pose

    def decay(self, decay: Decay, now_seconds: float, before_seconds: float) -> None:
        """Only the voxels that were last seen before that time decay."""
        is_due = self._seen_seconds < before_seconds
        ages = np.maximum(now_seconds - self._seen_seconds + self._added_age_seconds, 0)
        accelerations = np.zeros(len(ages))
        if self._views and (update := math.floor(now_seconds * decay.update_hertz)) != self._last_update:
            for frustum, pose in self._views.values():
                accelerations = np.maximum(accelerations, frustum.acceleration * frustum.holds(pose, self._points))
            self._views, self._last_update = {}, update
        added_seconds = is_due * accelerations * ages * ages * ages / 6
        self._added_age_seconds += added_seconds
        self.keep(np.flatnonzero(~is_due | (decay.seconds_left(ages) >= added_seconds)))

    def expire(self, before_seconds: float) -> None:
        self.keep(np.flatnonzero(self._seen_seconds >= before_seconds))

    def keep(self, indices: Indices) -> None:
        self._points, self._seen_seconds = self._points.take(indices, axis=0), self._seen_seconds[indices]
        self._added_age_seconds = self._added_age_seconds[indices]

    def project(self, grid: OccupancyMap) -> Projection:
        cells, firsts = np.unique(_cell_keys(self._points, grid), return_index=True)
        has_lost_cells = not np.isin(_cell_keys(self._projected, grid), cells).all()
        self._projected = self._points.take(firsts, axis=0) * (1, 1, 0)
        return Projection(self._projected, self._seen_seconds.max(initial=0), has_lost_cells)


def _places(points: Floats) -> Points:
    return points[:, 0] + 1j * points[:, 1]


def _cell_keys(points: Floats, grid: OccupancyMap) -> Longs:
    """Also for cells beyond the map, which may yet grow or roll over them."""
    cells = grid.to_cells(_places(points))
    return _axis_keys(cells.imag) << _AXIS_BITS | _axis_keys(cells.real)


def _axis_keys(coordinates: Floats) -> Longs:
    return np.floor(coordinates).astype(np.int64) & (1 << _AXIS_BITS) - 1
