"""Scanline rasterisation of polygons, by the even-odd rule.

Corners are in the cell frame, and results cover a window of the map.
"""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Bools, Floats, Indices, Points, Window

_TOUCHING_CELLS = 1e-4
"""An overlap thinner than this is rounding: a shape on the map's own grid takes exactly its own cells."""


def window_round(corners: Points, shape: tuple[int, ...]) -> Window:
    """The polygon's bounding box, cut to the map. It may be empty."""
    ys, xs = corners.imag.tolist(), corners.real.tolist()
    bottom, top = (min(max(row, 0), shape[0]) for row in (min(ys), max(ys)))
    left, right = (min(max(column, 0), shape[1]) for column in (min(xs), max(xs)))
    return math.floor(bottom), math.ceil(top), math.floor(left), math.ceil(right)


def cells_overlapped(corners: Points, window: Window) -> Bools:
    """Those whose centres it holds, and those that a side passes through."""
    return cells_enclosed(corners, np.roll(corners, -1), window)


def cells_enclosed(tails: Points, heads: Points, window: Window) -> Bools:
    """The same for any number of polygons and holes, given as the ends of their sides in any order."""
    sides = _Sides(tails, heads, window)
    cells = sides.centres_held()
    cells[sides.cells_crossed()] = True
    return cells


class _Sides:
    def __init__(self, tails: Points, heads: Points, window: Window) -> None:
        self._rows, self._columns = window[1] - window[0], window[3] - window[2]
        # Rounding removes the noise of the change of frame.
        tails, heads = (ends.round(7) - complex(window[2], window[0]) for ends in (tails, heads))
        rises = tails.imag <= heads.imag
        self._low, self._high = np.where(rises, tails, heads), np.where(rises, heads, tails)

    def centres_held(self) -> Bools:
        sides, rows = _ranges(np.ceil(self._low.imag - 0.5), np.ceil(self._high.imag - 0.5), self._rows)
        x = _x_at(self._low[sides], self._high[sides], rows.astype(np.float64) + 0.5)
        crossings = np.zeros((self._rows, self._columns + 1), np.bool_)
        np.logical_xor.at(crossings, (rows, np.ceil(x - 0.5).clip(0, self._columns).astype(np.intp)), True)
        return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]

    def cells_crossed(self) -> tuple[Indices, Indices]:
        sides, rows = _cells_between(self._low.imag, self._high.imag, self._rows)
        low, high = self._low[sides], self._high[sides]
        enters, leaves = _x_at(low, high, np.maximum(rows, low.imag)), _x_at(high, low, np.minimum(rows + 1, high.imag))
        spans, columns = _cells_between(np.minimum(enters, leaves), np.maximum(enters, leaves), self._columns)
        return rows[spans], columns


def _x_at(one: Points, other: Points, y: Floats) -> Floats:
    """On the lines through pairs of points. A level line gives the x of `one`."""
    step = other - one
    return np.asarray(one.real + step.real * (y - one.imag) / np.where(step.imag, step.imag, 1))


def _cells_between(lows: Floats, highs: Floats, count: int) -> tuple[Indices, Indices]:
    return _ranges(np.floor(lows + _TOUCHING_CELLS), np.ceil(highs - _TOUCHING_CELLS), count)


def _ranges(firsts: Floats, ends: Floats, count: int) -> tuple[Indices, Indices]:
    """For each number from 0 to `count` in each `range(first, end)`: the index of that range, and the number."""
    starts = firsts.clip(0, count).astype(np.intp)
    lengths = np.maximum(ends.clip(0, count).astype(np.intp) - starts, 0)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (starts + lengths - lengths.cumsum())[owners]
