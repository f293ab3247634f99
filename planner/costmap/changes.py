"""Which windows of a costmap must be redone after scattered cells have changed."""

from __future__ import annotations

import numpy as np

from planner.base.arrays import Indices, Window

_BAND_HORIZONS = 4  # each window also reads a horizon above and below itself, so thin bands would not pay
_GAP_HORIZONS = 4


def windows_near(rows: Indices, columns: Indices, horizon: int, shape: tuple[int, ...]) -> list[Window]:
    """Windows that do not overlap, and hold each cell within `horizon` of one of these, which are in order of rows."""
    if not len(rows):
        return []
    height, found = _BAND_HORIZONS * horizon, []
    for bottom in range(max(rows[0] - horizon, 0), min(rows[-1] + horizon + 1, shape[0]), height):
        top = min(bottom + height, shape[0])
        first, end = np.searchsorted(rows, (bottom - horizon, top + horizon))
        if first == end:
            continue
        order = first + np.argsort(columns[first:end])
        xs, ys = columns[order], rows[order]
        starts = np.concatenate(([0], 1 + np.flatnonzero(xs[1:] - xs[:-1] > _GAP_HORIZONS * horizon)))
        extents = (
            reduce.reduceat(places, starts).tolist() for places in (ys, xs) for reduce in (np.minimum, np.maximum)
        )
        for low, high, left, right in zip(*extents):
            found.append(
                (
                    max(low - horizon, bottom),
                    min(high + horizon + 1, top),
                    max(left - horizon, 0),
                    min(right + horizon + 1, shape[1]),
                )
            )
    return found
