"""The layer of keepout zones."""

from __future__ import annotations

from dataclasses import dataclass

from planner.base.arrays import Area, Bools, Int8s
from planner.maps.occupancy import OCCUPIED


@dataclass(frozen=True, eq=False)
class Keepout:
    """The layer of cells that are closed by rule. A robot that finds itself in one may drive out."""

    cells: Bools

    def paint(self, occupancy: Int8s, area: Area) -> None:
        occupancy[self.cells[area]] = OCCUPIED
