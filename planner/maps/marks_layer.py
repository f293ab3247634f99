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
NONE, TOO_FAR = -1, -2
"""As a mark's `cell`: the record is unused; the mark is of an earlier map, and this one is nowhere near it."""

MARK = np.dtype(
    [
        ("point", "c16"),  # in the cell frame
        ("z", "f8"),  # metres
        ("direction", "c8"),  # the horizontal and vertical parts of the unit vector along which it was seen
        ("sine", "f4"),
        ("next", "i4"),  # in its bucket, or among the unused
        ("cell", "i8"),  # negative off the map
        ("seconds", "f8"),  # when it was last marked
        ("settled_by", "i8"),  # the number of the last reading that spared it or listed it as crossed
        ("renewed_by", "i8"),  # and of the last that marked it
    ]
)
FIRST_UNUSED, OUTSIDE, CROSSED, READING, CHANGED = range(5)
_UNCHANGED = 1 << 62, 0, 1 << 62, 0
_MOST_DELAY_SECONDS, _READINGS_TO_RESTART = 10.0, 3
"""So many readings in a row, each so far behind the newest, show that the clock has restarted."""


class MarkTable(NamedTuple):
    """A byte for each cell, and a hash table from cells to their marks, whose size goes by their number."""

    flags: Bytes
    marks: Records
    buckets: Ints
    """The first mark of each. Their count is a power of two."""
    state: Longs
    """OUTSIDE is how many cells beyond the map's edge rays can meet marks, and CROSSED how many marks the last reading
    met. From CHANGED on, it is the window that holds every cell whose flags have changed."""


def empty_table(flags: Bytes, capacity: int = 0) -> MarkTable:
    size = 1 << max(capacity, 255).bit_length()
    marks = np.zeros(size, MARK)
    marks["cell"], marks["next"][:-1], marks["next"][-1] = NONE, np.arange(1, size), NONE
    return MarkTable(flags, marks, np.full(size, NONE, np.int32), np.array([0] * CHANGED + [*_UNCHANGED], np.int64))


class ReadingClock(NamedTuple):
    """The times that came with the readings, which may arrive out of order."""

    newest_seconds: float
    last_seconds: float
    """Of the reading that arrived last."""
    far_behind: int = 0
    """How many readings in a row have been too late for a mere delay."""

    def after(self, seconds: float) -> ReadingClock:
        is_far_behind = seconds < self.newest_seconds - _MOST_DELAY_SECONDS
        far_behind = self.far_behind + (seconds != self.last_seconds) if is_far_behind else 0
        if seconds >= self.newest_seconds or far_behind == _READINGS_TO_RESTART:
            return ReadingClock(seconds, seconds)
        return ReadingClock(self.newest_seconds, seconds, far_behind)


@dataclass(eq=False)
class Marks:
    """It changes in place, so each copy of a map has its own."""

    name: str
    table: MarkTable
    clock: ReadingClock | None = None
    """Without one, ages go by the monotonic clock."""
    oldest_seconds: float = math.inf
    """No mark is from before this."""
    denoising: Denoising = field(default_factory=Denoising)

    @property
    def now_seconds(self) -> float:
        return self.clock.newest_seconds if self.clock else time.monotonic()

    def tell_time(self, seconds: float, *, is_given: bool) -> None:
        """Takes a reading's time. If the clock has restarted or is another one, the marks keep their ages."""
        clock = (self.clock.after(seconds) if self.clock else ReadingClock(seconds, seconds)) if is_given else None
        is_another = bool(clock) != bool(self.clock)
        if is_another or (clock and clock.newest_seconds < self.now_seconds):
            marks = self.table.marks.copy()
            is_moved, ages = is_another | (marks["seconds"] > seconds), self.now_seconds - marks["seconds"]
            marks["seconds"][is_moved] = seconds - ages[is_moved]
            oldest = float(marks["seconds"].min(where=marks["cell"] != NONE, initial=math.inf))
            self.table, self.oldest_seconds = self.table._replace(marks=marks), oldest
        self.clock = clock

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
        clock = self.clock or ReadingClock(now := time.monotonic(), now)
        return Marks, (self.name, self.table, clock, self.oldest_seconds, self.denoising)


def marks_on(occupancy: OccupancyMap) -> list[Marks]:
    return [layer for layer in occupancy.layers if isinstance(layer, Marks)]


def without_marks(occupancy: OccupancyMap, *, keeps_floor: bool) -> OccupancyMap:
    floors = [
        Marks(each.name, empty_table(each.table.flags & np.uint8(FLOOR))) for each in marks_on(occupancy) if keeps_floor
    ]
    return occupancy.with_layers([*(layer for layer in occupancy.layers if not isinstance(layer, Marks)), *floors])
