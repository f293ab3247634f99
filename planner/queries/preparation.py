"""What `prepare` builds, and its copy on disk: clusters for the hierarchy, and landmarks for any other search."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base import array_cache
from planner.base.arrays import grown, window_holding
from planner.planners.scene import Scene
from planner.search.grid.clusters import Clusters
from planner.search.grid.moves import GridGraph
from planner.search.grid.preparation import build_landmarks, landmarks_of
from planner.search.hierarchy.building import build_all

_LAYOUT = 1  # raise it whenever what the saved arrays mean changes


def prepare(scene: Scene, *, saves: bool = False) -> Path | None:
    """Returns where it was saved. Sensors' marks are left out: they only ever add cost, and soon change."""
    graph = scene.unobserved().graph
    if graph.clusters:
        build_all(graph, graph.clusters)
        arrays: list[NDArray[Any]] = list(graph.clusters)
    else:
        landmarks = build_landmarks(graph)
        arrays = [landmarks.table, np.array([landmarks.quantum])] if landmarks else []
    _adopt(scene.graph, graph, arrays)
    return array_cache.save(_kind(graph), _key(graph), arrays) if saves else None


def load_preparation(scene: Scene) -> bool:
    if not array_cache.has_any(_kind(scene.graph)):
        return False
    graph = scene.unobserved().graph
    if (arrays := array_cache.load(_kind(graph), _key(graph))) is not None:
        _adopt(scene.graph, graph, arrays)
    return arrays is not None


def _adopt(graph: GridGraph, unobserved: GridGraph, arrays: list[NDArray[Any]]) -> None:
    if graph.clusters:
        clusters = Clusters(arrays[0].copy(), *arrays[1:])
        if graph is not unobserved and (marked := window_holding(graph.costs != unobserved.costs)):
            clusters.forget(grown(marked, 1, graph.costs.shape))
        graph.clusters = clusters
    elif arrays:
        graph.landmarks = landmarks_of(unobserved, arrays[0], int(arrays[1][0]))


def _kind(graph: GridGraph) -> str:
    return "{}.{}x{}".format("clusters" if graph.clusters else "landmarks", *graph.moves.shape)


def _key(graph: GridGraph) -> str:
    """The steps and their costs are all that the map, the site and the settings come to."""
    digest = hashlib.sha256(bytes([_LAYOUT]))
    for array in graph.arrays.costs, graph.arrays.moves, graph.arrays.half_steps:
        digest.update(array.data)
    return digest.hexdigest()[:32]
