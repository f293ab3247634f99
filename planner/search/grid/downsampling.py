"""A heuristic that sees walls: the costs of a search on a grid with a node for every fourth row and column.

A node stands at the corner of four blocks of cells, and costs as little as the cheapest open cell in them. Under octile
steps, the cheapest path across blocks of even cost runs along their sides and diagonals, so no path on the map is
cheaper than the one between the nodes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.base.arrays import Bytes, Longs, Window, area_of, shrunk
from planner.base.jit import inlined, signed, unsigned
from planner.costmap.costs import INSCRIBED, MOST_COSTLY
from planner.search.grid.tiles import BAND_ROWS, address_at

BLOCK, _BLOCK_BITS = 4, 2
ERROR_STEPS = 6
"""Interpolation errs, at both ends of a path together, by less than so many costliest steps and so many cheapest."""


class DownsampledCosts(NamedTuple):
    """What the search between nodes has found. It is rooted at the target, and was aimed at `row` and `column`."""

    labels: Longs
    base: int
    columns: int
    """Of nodes; 0 if there was no such search."""
    settled_below: int
    row: int
    column: int


NOT_DOWNSAMPLED = DownsampledCosts(np.zeros(1, np.int64), 0, 0, 0, 0, 0)


def nodes_round(window: Window) -> Window:
    """The corners of the blocks that a window of cells meets."""
    bottom, top, left, right = window
    return bottom // BLOCK, (top - 1) // BLOCK + 2, left // BLOCK, (right - 1) // BLOCK + 2


def nearest_node(cell: int, columns: int, node_columns: int) -> int:
    row, column = divmod(cell, columns)
    return (row + BLOCK // 2) // BLOCK * node_columns + (column + BLOCK // 2) // BLOCK


def downsample(costs: Bytes, moves: Bytes, node_costs: Bytes, nodes: Window) -> None:
    """Fills a window of the nodes' costs."""
    bottom, top, left, right = nodes
    area = area_of((max(bottom - 1, 0) * BLOCK, top * BLOCK, max(left - 1, 0) * BLOCK, right * BLOCK))
    blocks = shrunk((INSCRIBED - np.minimum(costs[area], MOST_COSTLY)) * (moves[area] != 0), BLOCK)
    savings = np.zeros((top - bottom + 1, right - left + 1), np.uint8)
    savings[int(bottom == 0) :, int(left == 0) :][: blocks.shape[0], : blocks.shape[1]] = blocks
    savings = np.maximum(savings[:-1], savings[1:])
    node_costs[area_of(nodes)] = INSCRIBED - np.maximum(savings[:, :-1], savings[:, 1:])


@inlined
def downsampled_estimate(downsampled: DownsampledCosts, row: int, column: int, beyond: int) -> int:
    """Interpolates between the four nodes round a cell. `beyond` is the octile cost from it to the search's aim."""
    most = max(downsampled.settled_below - (beyond >> _BLOCK_BITS), 0)  # a node that is not settled costs at least this
    node = address_at(downsampled.columns, row >> _BLOCK_BITS, column >> _BLOCK_BITS)
    up, right = 2 * (row & BLOCK - 1) + 1, 2 * (column & BLOCK - 1) + 1  # in eighths of a block
    low = _share(downsampled, node, most) * (8 - right) + _share(downsampled, node + BAND_ROWS, most) * right
    node = address_at(downsampled.columns, (row >> _BLOCK_BITS) + 1, column >> _BLOCK_BITS)
    high = _share(downsampled, node, most) * (8 - right) + _share(downsampled, node + BAND_ROWS, most) * right
    return (low * (8 - up) + high * up) * BLOCK


@inlined
def _share(downsampled: DownsampledCosts, node: int, most: int) -> int:
    """An eighth of an eighth of a node's cost. Labels of earlier searches read as enormous."""
    return signed(min(unsigned(downsampled.labels[unsigned(node)] - downsampled.base), unsigned(most))) >> 6
