"""Chooses landmarks and measures from them, on all cores."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Ints, Longs
from planner.base.deadline import Deadline
from planner.search.grid.landmarks import LANDMARKS, Landmarks
from planner.search.grid.moves import UNIT, GridGraph
from planner.search.grid.search import GridSearch, each_with_a_search

_SAMPLES = 60_000
_REGIONS_SERVED = 64
_COARSEST_STEPS = 1.0  # once a quantum of 16 bits is more than this, half the landmarks at 32 bits do better
_HEADROOM = 1.4  # other landmarks may see farther than the first; costs past the table's range are clipped, safely


def build_landmarks(graph: GridGraph, deadline: Deadline) -> Landmarks | None:
    """None if no cell is open."""
    roots = _choose(graph.regions.label_all(deadline))
    if not len(roots):
        return None
    graph = graph.two_way()  # the bounds use each cost in both directions
    first = GridSearch()
    first.flood(graph, roots[:, 0].tolist(), deadline)
    reach, step = _HEADROOM * first.highest_cost * UNIT, graph.cheapest_steps[0]
    is_long = reach / np.iinfo(np.uint16).max > _COARSEST_STEPS * step
    roots = roots[:, :: 1 + is_long]
    table = np.zeros((len(graph.arrays.moves), roots.shape[1]), np.uint32 if is_long else np.uint16)
    quantum = int(reach / np.iinfo(table.dtype).max) + 1
    first.write_quanta(quantum, table, 0)
    del first

    def measure(search: GridSearch, landmark: int) -> None:
        deadline.check()
        search.flood(graph, roots[:, landmark].tolist(), deadline)
        search.write_quanta(quantum, table, landmark)

    each_with_a_search(graph, measure, range(1, roots.shape[1]))
    return landmarks_of(graph, table, quantum)


def landmarks_of(graph: GridGraph, table: NDArray[Any], quantum: int) -> Landmarks:
    return Landmarks(table, quantum, graph.costs.copy(), graph.moves != 0)


def _choose(labels: Ints) -> Longs:
    """`[region, landmark]`: cells spread round the rim of each large region. Regions share the table's columns."""
    stride = max(1, round(math.sqrt(np.count_nonzero(labels) / _SAMPLES)))
    sample = labels[::stride, ::stride]
    rows, columns = np.nonzero(sample)
    regions = sample[rows, columns]
    sizes = np.bincount(regions)
    around = np.exp(1j * math.tau * (np.arange(LANDMARKS) / LANDMARKS + 1 / 8))
    rim = (around / np.maximum(abs(around.real), abs(around.imag)) + 1 + 1j) / 2  # of the unit square
    chosen = []
    for region in np.argsort(-sizes, kind="stable")[: min(_REGIONS_SERVED, np.count_nonzero(sizes))]:
        y, x = rows[regions == region] * stride, columns[regions == region] * stride
        targets = zip(x.min() + rim.real * np.ptp(x), y.min() + rim.imag * np.ptp(y))
        nearest = [np.argmin((x - target_x) ** 2 + (y - target_y) ** 2) for target_x, target_y in targets]
        chosen.append(y[nearest] * labels.shape[1] + x[nearest])
    return np.array(chosen, np.int64)
