"""The one rule for what is on the map, and the one way from a point to its cell.

Points are in the cell frame. Kernels compile these same functions, so they use only what Numba knows.
"""

from __future__ import annotations


def is_on_map(shape: tuple[int, ...], point: complex) -> bool:
    """A cell holds its lower and left sides, so the map's top and right edges are off it."""
    return 0 <= point.real < shape[1] and 0 <= point.imag < shape[0]


def cell_of(shape: tuple[int, ...], point: complex) -> tuple[int, int]:
    """The row and column under a point, or those of the nearest cell. They index the map wherever the point is."""
    return min(max(int(point.imag), 0), shape[0] - 1), min(max(int(point.real), 0), shape[1] - 1)
