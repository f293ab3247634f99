"""The grid search's way in from Python. Numba reads every field name of a named tuple at every call, which on a small
map takes a twentieth of the query. So these take plain tuples."""

from __future__ import annotations

from typing import Any

from planner.base.arrays import Longs
from planner.base.jit import inlined, kernel
from planner.search.grid import expansion
from planner.search.grid.frontier import Frontier
from planner.search.grid.guide import Guide, Order
from planner.search.grid.moves import GridArrays
from planner.search.grid.pooling import PooledCosts

Plain = tuple[Any, ...]


def plain(guide: Guide) -> Plain:
    return guide.row, guide.column, guide.landmarks, guide.pooled[:], guide.order[:]


@inlined
def _named(guide: Plain) -> Guide:
    return Guide(guide[0], guide[1], guide[2], PooledCosts(*guide[3]), Order(*guide[4]))


@kernel
def restart(columns: int, guide: Plain, frontier: Plain, roots: Longs) -> None:
    expansion.restart(columns, _named(guide), Frontier(*frontier), roots)


@kernel
def expand(grid: Plain, guide: Plain, frontier: Plain, watched: int, slack: int, limit: int, budget: int) -> int:
    return expansion.expand(GridArrays(*grid), _named(guide), Frontier(*frontier), watched, slack, limit, budget)
