"""The layer of keepout zones."""

from __future__ import annotations

from typing import NamedTuple

from planner.base.arrays import Area, Bools, Int8s
from planner.maps.occupancy import OCCUPIED


class Keepout(NamedTuple):
    """The layer of cells that are closed by rule. A robot that finds itself in one may drive out."""

    cells: Bools

    def paint(self, occupancy: Int8s, area: Area) -> None:
        occupancy[self.cells[area]] = OCCUPIED
