"""The layer of obstacles that sensors have seen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from planner.base.arrays import Area, Int8s, Points, Shorts
from planner.maps.occupancy import OCCUPIED, OccupancyMap


@dataclass(eq=False)
class Marks:
    """It changes in place, so each copy of a map has its own."""

    name: str
    spots: Shorts
    """0 in a cell with no mark. Otherwise where in the cell the latest point lay, for laying it on another map."""
    off_map: Points = field(default_factory=lambda: np.empty(0, np.complex128))
    """In the map's frame: the marks of an earlier map that this one does not cover."""

    def paint(self, occupancy: Int8s, area: Area) -> None:
        occupancy[self.spots[area] != 0] = OCCUPIED

    def __copy__(self) -> Marks:
        return replace(self, spots=self.spots.copy())


def marks_on(occupancy: OccupancyMap) -> list[Marks]:
    return [layer for layer in occupancy.layers if isinstance(layer, Marks)]


def without_marks(occupancy: OccupancyMap) -> OccupancyMap:
    return occupancy.with_layers(layer for layer in occupancy.layers if not isinstance(layer, Marks))
