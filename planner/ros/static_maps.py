"""The map under a node's sensors and filters: the maps of its static layers as one, perhaps in a rolling window."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Int8s
from planner.maps.occupancy import FREE, UNKNOWN, OccupancyMap
from planner.maps.overlay import overlay
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.layers import Extent, StaticLayer
from planner.ros.replies import Refusal
from planner.ros.settings import NodeSettings


class Framed(NamedTuple):
    grid: OccupancyMap
    frame: str


class StaticMaps:
    """The caller holds the live map's lock, but for `is_due`."""

    def __init__(self, settings: NodeSettings, lookup: Lookup) -> None:
        self._lookup, self._settings = lookup, settings
        self._received: dict[str, Framed] = {}
        """By layer."""
        self._refusals: dict[str, Refusal] = {}
        self._latest: Framed | None = None
        """What was last handed over, unless that is out of date."""
        self.problem = ""
        """Why it cannot be brought up to date."""

    def configure(self, settings: NodeSettings) -> None:
        if _what_counts(settings) != _what_counts(self._settings):
            self._latest = None
        self._settings = settings

    def take(self, layer: StaticLayer, received: Framed) -> None:
        self._received[layer.name], self._latest = received, None

    def refuse(self, layer: StaticLayer, reason: str) -> Refusal:
        self._refusals[layer.name] = Refusal("no_map", f"the only map so far was refused: {reason}")
        return self._refusals[layer.name]

    def patch(self, layer: StaticLayer, data: Int8s, row: int, column: int) -> bool:
        """True if the layer's map is the whole, so that the same patch brings the planners up to date."""
        if not (received := self._received.get(layer.name)):
            return False
        received.grid.write(received.grid.area_for(data, row, column), data)
        self._latest = received if received is self._latest else None
        return self._latest is not None

    def is_due(self) -> bool:
        """Whether there is something new to hand over. Raises a FrameError if a window cannot find the robot."""
        extent = self._settings.layers.extent
        if not (latest := self._latest) or not (extent and extent.margin_cells):
            return not latest
        off_centre = latest.grid.to_cells(self._robot(latest.frame)) - complex(extent.columns, extent.rows) / 2
        return max(abs(off_centre.real), abs(off_centre.imag)) > extent.margin_cells

    def hand_over(self, adopt: Callable[[OccupancyMap, str], None]) -> None:
        """Passes on the whole, in the first map's frame. Raises a Refusal or a FrameError for what it still needs."""
        try:
            self._latest, self.problem = self._combined(), ""  # one that `adopt` refuses is not offered again
        except (Refusal, FrameError) as error:
            self.problem = str(error)
            raise
        adopt(*self._latest)

    def _combined(self) -> Framed:
        layers, first = self._settings.layers, None
        enabled = [(layer, self._map_of(layer)) for layer in layers.statics if layer.is_enabled]
        if enabled or not layers.extent:
            first = self._map_of(layers.statics[0])
        if len(enabled) == 1 and not (layers.extent or layers.statics[0].denoising.reach_cells):
            whole = enabled[0][1]
        else:
            whole = self._blank(first)
            for layer, (grid, frame) in enabled:
                placed = Frames(self._lookup, whole.frame, 0.0).placed(f"the map on '{layer.topic}'", grid, frame)
                overlay(whole.grid, _denoised(placed, layer))
        return whole

    def _map_of(self, layer: StaticLayer) -> Framed:
        if received := self._received.get(layer.name):
            return received
        if refusal := self._refusals.get(layer.name):
            raise refusal.with_traceback(None)
        raise Refusal("no_map", f"no map has arrived yet on the '{layer.topic}' topic")

    def _blank(self, first: Framed | None) -> Framed:
        frame, like = first.frame if first else self._settings.global_frame, first and first.grid
        if extent := self._settings.layers.extent:
            corner = self._corner(extent, frame, like.corner if like else extent.corner)
            shape, resolution, origin = (
                (extent.rows, extent.columns),
                extent.resolution,
                (corner.real, corner.imag, 0.0),
            )
        else:
            assert like
            shape, resolution, origin = like.data.shape, like.resolution, like.origin
        blank = OccupancyMap(np.full(shape, _fill(self._settings), np.int8), resolution, origin)
        if like:
            blank.name, blank.occupied_from = like.name, like.occupied_from
        return Framed(blank, frame)

    def _corner(self, extent: Extent, frame: str, anchor: complex) -> complex:
        """A window moves by whole cells from the anchor, so that marks and walls keep their places in their cells."""
        if not extent.margin_cells:
            return extent.corner
        cells = (self._robot(frame) - anchor) / extent.resolution - complex(extent.columns, extent.rows) / 2
        return anchor + complex(math.floor(cells.real + 0.5), math.floor(cells.imag + 0.5)) * extent.resolution

    def _robot(self, frame: str) -> complex:
        return complex(*Frames(self._lookup, frame, 0.0).robot(self._settings.robot_base_frame)[:2])


def shows_same_place(old: OccupancyMap, new: OccupancyMap) -> bool:
    """Whether the new map has at least half of the old one's walls, as one that SLAM has grown does."""
    resampled = OccupancyMap(np.full(old.data.shape, UNKNOWN, np.int8), old.resolution, old.origin)
    overlay(resampled, new)
    is_kept = resampled.data[old.data >= old.occupied_from] >= new.occupied_from
    return bool(2 * is_kept.sum() >= is_kept.size)


def _fill(settings: NodeSettings) -> int:
    return FREE if settings.config.costmap.allow_unknown and not settings.layers.tracks_unknown else UNKNOWN


def _what_counts(settings: NodeSettings) -> tuple[object, ...]:
    return settings.layers.statics, settings.layers.extent, settings.global_frame, _fill(settings)


def _denoised(grid: OccupancyMap, layer: StaticLayer) -> OccupancyMap:
    if not layer.denoising.reach_cells:
        return grid
    clean = grid.copy()
    clean.data[layer.denoising.specks(grid.data >= grid.occupied_from)] = FREE
    return clean
