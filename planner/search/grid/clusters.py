"""The hierarchy's memory: square clusters of cells, their entrances, and the costs between those.

Neighbouring clusters share the line of cells between them, which no step can jump. An entrance is a cell of that line.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Bools, Ints, Window

SIDE = 64
"""Steps across a cluster, which therefore has one more row and column of cells."""
SLOTS_A_SIDE = 8
SLOTS = 4 * SLOTS_A_SIDE
"""The bottom's, the left's, the top's and the right's, so that a slot's twin next door is half of them on."""


class Clusters(NamedTuple):
    is_built: Bools
    """`[row, column]`. The other arrays go by a cluster's place in this one, flattened."""
    entrances: Ints
    """`[cluster, slot]`: a cell of the map, or -1."""
    costs: NDArray[np.float32]
    """`[cluster, to, from]`: in cells, without leaving the cluster."""

    @classmethod
    def unbuilt(cls, shape: tuple[int, ...]) -> Clusters:
        rows, columns = (max(-(-(side - 1) // SIDE), 1) for side in shape)
        count = rows * columns
        return cls(
            np.zeros((rows, columns), np.bool_),
            np.zeros((count, SLOTS), np.int32),
            np.zeros((count, SLOTS, SLOTS), np.float32),
        )

    def copy(self) -> Clusters:
        return Clusters(self.is_built.copy(), self.entrances.copy(), self.costs.copy())

    def forget(self, window: Window) -> None:
        """Those that hold a cell of the window are built again when a search next comes to them."""
        bottom, top, left, right = window
        rows = slice(max(bottom - 1, 0) // SIDE, (top - 1) // SIDE + 1)
        self.is_built[rows, max(left - 1, 0) // SIDE : (right - 1) // SIDE + 1] = False

    def holding(self, cell: int, map_columns: int) -> int:
        (rows, columns), (row, column) = self.is_built.shape, divmod(cell, map_columns)
        return int(min(row // SIDE, rows - 1) * columns + min(column // SIDE, columns - 1))
