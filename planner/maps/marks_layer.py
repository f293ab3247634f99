"""The layer of what sensors have seen: obstacles, and floor that the map calls unknown."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from planner.base.arrays import Area, Bytes, Int8s, Ints, Longs, Records, Window, area_of, grown
from planner.maps.denoising import Denoising
from planner.maps.occupancy import OCCUPIED, OccupancyMap

MARKED, FLOOR = 1, 2
"""A cell's flags: it holds a mark; a ray or the robot has passed through it."""
NONE, OFF_MAP = -1, -2
"""As a mark's `cell`: the record is unused; the mark is of an earlier map, and this one does not cover it."""

MARK = np.dtype(
    [
        ("point", "c16"),  # in the cell frame
        ("z", "f8"),  # metres, like the next two; NaN from a flat reading
        ("bottom", "f8"),  # the heights between which the obstacle is taken to be solid
        ("top", "f8"),
        ("seconds", "f8"),  # when it was last marked
        ("reading", "i8"),  # the number of the last reading that came by it
        ("events", "i8"),  # and what that did to it
        ("cell", "i4"),
        ("next", "i4"),  # in its bucket, or among the unused
    ]
)
FIRST_UNUSED, READING, CHANGED = range(3)
_UNCHANGED = 1 << 62, 0, 1 << 62, 0


class MarkTable(NamedTuple):
    """A byte for each cell, and a hash table from cells to their marks, whose size goes by their number."""

    flags: Bytes
    marks: Records
    buckets: Ints
    """The first mark of each. Their count is a power of two."""
    state: Longs
    """From CHANGED on, the window that holds every cell whose flags have changed."""


def empty_table(flags: Bytes, capacity: int = 0) -> MarkTable:
    size = 1 << max(capacity, 255).bit_length()
    marks = np.zeros(size, MARK)
    marks["cell"], marks["next"][:-1], marks["next"][-1] = NONE, np.arange(1, size), NONE
    return MarkTable(flags, marks, np.full(size, NONE, np.int32), np.array([0, 0, *_UNCHANGED], np.int64))


@dataclass(eq=False)
class Marks:
    """It changes in place, so each copy of a map has its own."""

    name: str
    table: MarkTable
    given_seconds: float | None = None
    """The time that came with the latest reading. Without one, ages go by the monotonic clock."""
    oldest_seconds: float = math.inf
    """No mark is from before this."""
    denoising: Denoising = field(default_factory=Denoising)

    @property
    def now_seconds(self) -> float:
        return time.monotonic() if self.given_seconds is None else self.given_seconds

    @property
    def changed(self) -> Window | None:
        """Where cells have changed since `forget_changes`."""
        bottom, top, left, right = self.table.state[CHANGED:].tolist()
        return grown((bottom, top, left, right), self.denoising.reach_cells, self.table.flags.shape) if top else None

    def denoise(self, denoising: Denoising) -> None:
        if denoising != self.denoising:
            rows, columns = self.table.flags.shape
            self.table.state[CHANGED:], self.denoising = (0, rows, 0, columns), denoising

    def forget_changes(self) -> None:
        self.table.state[CHANGED:] = _UNCHANGED

    def on_map(self) -> Records:
        marks: Records = self.table.marks[self.table.marks["cell"] >= 0]
        return marks

    def paint(self, occupancy: Int8s, area: Area) -> None:
        flags = self._without_specks(area) if self.denoising.reach_cells else self.table.flags[area]
        is_unseen, is_marked = (flags == 0).view(np.int8), (flags & MARKED).view(np.int8)
        np.maximum(occupancy, is_marked * OCCUPIED - is_unseen, out=occupancy)  # unknown is -1, and free 0

    def _without_specks(self, area: Area) -> Bytes:
        shape = self.table.flags.shape
        (bottom, top, _), (left, right, _) = map(slice.indices, area, shape)
        around = grown((bottom, top, left, right), self.denoising.reach_cells, shape)
        flags = self.table.flags[area_of(around)].copy()
        flags[self.denoising.specks(flags & MARKED != 0)] &= 255 - MARKED
        return flags[bottom - around[0] : top - around[0], left - around[2] : right - around[2]]

    def __copy__(self) -> Marks:
        return replace(self, table=MarkTable._make(array.copy() for array in self.table))

    def __reduce__(self) -> tuple[Any, ...]:
        # The clock stops, since another machine's monotonic clock would give wrong ages.
        return Marks, (self.name, self.table, self.now_seconds, self.oldest_seconds, self.denoising)


def marks_on(occupancy: OccupancyMap) -> list[Marks]:
    return [layer for layer in occupancy.layers if isinstance(layer, Marks)]


def without_marks(occupancy: OccupancyMap, *, keeps_floor: bool) -> OccupancyMap:
    floors = [
        Marks(each.name, empty_table(each.table.flags & np.uint8(FLOOR))) for each in marks_on(occupancy) if keeps_floor
    ]
    return occupancy.with_layers([*(layer for layer in occupancy.layers if not isinstance(layer, Marks)), *floors])
