"""Finds specks: groups of a few occupied cells that touch no other."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from planner.base import values
from planner.base.arrays import Bools, Ints
from planner.base.errors import InputError, shown
from planner.base.jit import kernel, signed

_MOST_CELLS = 1_000


class Denoising(NamedTuple):
    """By default, no group is too small."""

    least_cells: int = 1
    connectivity: int = 8

    @classmethod
    def checked(cls, key: str, given: Any) -> Denoising:
        if not (isinstance(given, tuple | list) and len(given) == 2 and given[1] in (4, 8)):
            raise InputError(f"'{key}' must be a number of cells and a connectivity of 4 or 8, not {shown(given)}")
        return cls(int(values.number(key, given[0], 1, _MOST_CELLS)), int(given[1]))

    @property
    def reach_cells(self) -> int:
        """Whether a cell is in a speck depends on no cell farther away."""
        return self.least_cells - 1

    def specks(self, is_occupied: Bools) -> Bools:
        is_speck, group = np.zeros(is_occupied.shape, np.bool_), np.empty(np.count_nonzero(is_occupied), np.int32)
        _find_specks(is_occupied.copy(), self.least_cells, self.connectivity == 8, group, is_speck)
        return is_speck


@kernel
def _find_specks(is_left: Bools, least_cells: int, has_diagonals: bool, group: Ints, is_speck: Bools) -> None:
    """Takes the groups out of `is_left` one by one, breadth first."""
    rows, columns = is_left.shape
    for seed in range(is_left.size):
        if not is_left.flat[seed]:
            continue
        group[0], size, done, is_left.flat[seed] = seed, 1, 0, False
        while done < size:
            row, column = divmod(signed(group[done]), columns)
            done += 1
            for y in range(max(row - 1, 0), min(row + 2, rows)):
                for x in range(max(column - 1, 0), min(column + 2, columns)):
                    if is_left[y, x] and (has_diagonals or y == row or x == column):
                        group[size], size, is_left[y, x] = y * columns + x, size + 1, False
        for index in range(size if size < least_cells else 0):
            is_speck.flat[group[index]] = True
