"""The kinds of array that the stages pass one another, and what several stages do to them."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int8s = NDArray[np.int8]
Shorts = NDArray[np.uint16]
Masks = NDArray[np.uint64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Indices = NDArray[np.intp]
Records = NDArray[np.void]
Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
"""x + iy. A product with `exp(i * yaw)` is a rotation, and `abs` a length."""

CellPose = tuple[complex, float]
"""A point in the cell frame and a yaw, which is NaN for any heading."""

Window = tuple[int, int, int, int]
"""First row, end row, first column and end column; the ends are excluded."""
Area = tuple[slice, slice]
"""The same, as an index."""

Array = TypeVar("Array", bound=NDArray[Any])


def wrapped(angle: Any) -> Any:
    """The same direction or directions, within half a turn of 0. Kernels compile this too."""
    return angle - math.tau * np.floor(angle / math.tau + 0.5)


def angle_between(yaw: float, other: float) -> float:
    """The smaller one, unsigned. With NaN, which is any heading, it is 0."""
    angle = abs(math.remainder(other - yaw, math.tau))
    return 0.0 if math.isnan(angle) else angle


def turns_through(yaws: Iterable[float]) -> list[float]:
    """The shorter turn from each yaw to the next. A NaN is passed over."""
    given = [yaw for yaw in yaws if not math.isnan(yaw)]
    return [math.remainder(after - before, math.tau) for before, after in itertools.pairwise(given)]


def area_of(window: Window) -> Area:
    return slice(window[0], window[1]), slice(window[2], window[3])


def window_of(points: Points) -> Window:
    """The cells that hold some points of the cell frame. It may reach off the map."""
    bottom, top, left, right = map(
        math.floor, (points.imag.min(), points.imag.max(), points.real.min(), points.real.max())
    )
    return bottom, top + 1, left, right + 1


def window_holding(cells: Bools) -> Window | None:
    """The least that holds all those that are set."""
    rows, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    return (int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1) if len(rows) else None


def grown(window: Window, cells: int, shape: tuple[int, ...]) -> Window:
    """The window with a border round it, as far as the map goes."""
    bottom, top, left, right = window
    return max(bottom - cells, 0), min(top + cells, shape[0]), max(left - cells, 0), min(right + cells, shape[1])


def cut_out(grid: NDArray[Any], window: Window, beyond: Any) -> NDArray[Any]:
    """A copy of a window that overlaps the grid. Where it reaches off the grid, it holds the value `beyond`."""
    bottom, top, left, right = window
    inside, part = grown(window, 0, grid.shape), np.full_like(grid, beyond, shape=(top - bottom, right - left))
    part[inside[0] - bottom : inside[1] - bottom, inside[2] - left : inside[3] - left] = grid[area_of(inside)]
    return part


def union(window: Window, other: Window) -> Window:
    return min(window[0], other[0]), max(window[1], other[1]), min(window[2], other[2]), max(window[3], other[3])


def read_only(array: Array) -> Array:
    """A view that refuses writing. The array itself stays writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def dilated(grid: Array, radius: float) -> Array:
    """The largest value among the cells whose centres are within a radius of each cell's."""
    result, across, reached = grid.copy(), grid.copy(), 0
    for rise in range(min(int(radius), len(grid) - 1), -1, -1):
        while reached < int(math.sqrt(radius**2 - rise**2)):
            reached += 1
            np.maximum(across[:, reached:], grid[:, :-reached], out=across[:, reached:])
            np.maximum(across[:, :-reached], grid[:, reached:], out=across[:, :-reached])
        np.maximum(result[rise:], across[: len(grid) - rise], out=result[rise:])
        np.maximum(result[: len(grid) - rise], across[rise:], out=result[: len(grid) - rise])
    return result


def shrunk(grid: NDArray[Any], step: int) -> NDArray[Any]:
    """The largest value in each block of `step` by `step` cells, so that a thin wall is not lost."""
    for _ in range(2):
        largest = grid[::step].copy()
        for offset in range(1, step):
            rows = grid[offset::step]
            np.maximum(largest[: len(rows)], rows, out=largest[: len(rows)])
        grid = largest.T
    return grid
