"""The ALT heuristic (Goldberg and Harrelson, 2005, "Computing the shortest path: A* search meets graph theory").

It stores the costs from a few cells far apart. By the triangle inequality they bound the cost between any two.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Area, Bools, Bytes
from planner.costmap.costs import MOST_COSTLY

LANDMARKS = 16
_MOST_CHEAPER_AREAS = 8  # with more, the landmarks stay suspended until the next `prepare`


class Landmarks(NamedTuple):
    table: NDArray[Any]
    """`[address, landmark]`: the cost in quanta, rounded down. A cell's row is half a cache line: LANDMARKS of 16 bits,
    or half as many of 32."""
    quantum: int
    costs: Bytes
    """The costs and open cells that the table was made for. Its bounds hold while nothing is cheaper than these."""
    was_open: Bools
    cheaper_areas: tuple[Area, ...] = ()
    """The updated areas in which something is cheaper."""

    def after_update(self, costs: Bytes, moves: Bytes, area: Area) -> Landmarks:
        """An obstacle that comes and goes leaves the landmarks usable; one that vanishes suspends them."""

        def is_cheaper(area: Area) -> bool:
            fell = np.minimum(costs[area], MOST_COSTLY) < np.minimum(self.costs[area], MOST_COSTLY)
            return bool(((fell | ~self.was_open[area]) & (moves[area] != 0)).any())

        if len(self.cheaper_areas) > _MOST_CHEAPER_AREAS:
            return self
        untouched = [old for old in self.cheaper_areas if not _overlap(old, area)]
        touched = [area, *(old for old in self.cheaper_areas if old != area and _overlap(old, area))]
        return self._replace(cheaper_areas=(*untouched, *filter(is_cheaper, touched)))


def _overlap(area: Area, other: Area) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(area, other))
