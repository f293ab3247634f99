"""Costs from a few cells far apart. By the triangle inequality they bound the cost between any two (ALT)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Area, Bools, Bytes
from planner.costmap.costs import MOST_COSTLY

LANDMARKS = 16
_MOST_DOUBTFUL = 8  # past this many the map has moved on, and they stay suspended until the next `prepare`


class Landmarks(NamedTuple):
    table: NDArray[Any]
    """`[cell, landmark]`: the cost in quanta, rounded down. A cell's row is half a cache line: LANDMARKS of 16 bits,
    or half as many of 32."""
    quantum: int
    costs: Bytes
    """The costs and open cells that the table was made for. Its bounds hold while nothing is cheaper than these."""
    was_open: Bools
    doubtful: tuple[Area, ...] = ()
    """The updated areas in which something is."""

    def after_update(self, costs: Bytes, moves: Bytes, area: Area) -> Landmarks:
        """An obstacle that comes and goes leaves the landmarks usable; one that vanishes suspends them."""

        def is_cheaper(area: Area) -> bool:
            fell = np.minimum(costs[area], MOST_COSTLY) < np.minimum(self.costs[area], MOST_COSTLY)
            return bool(((fell | ~self.was_open[area]) & (moves[area] != 0)).any())

        if len(self.doubtful) > _MOST_DOUBTFUL:
            return self
        untouched = [old for old in self.doubtful if not _overlap(old, area)]
        touched = [area, *(old for old in self.doubtful if old != area and _overlap(old, area))]
        return self._replace(doubtful=(*untouched, *filter(is_cheaper, touched)))


def _overlap(area: Area, other: Area) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(area, other))
