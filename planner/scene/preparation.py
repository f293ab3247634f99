"""What `prepare` builds, and its copy on disk: clusters for the hierarchy, and landmarks for any other search."""

from __future__ import annotations

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import area_of, grown, window_holding
from planner.base.deadline import Deadline
from planner.base.disk_cache import DiskCache, user_folders
from planner.scene.scene import Scene
from planner.scene.snapshots import Snapshots
from planner.search.grid.clusters import Clusters
from planner.search.grid.moves import GridGraph
from planner.search.grid.preparation import build_landmarks, landmarks_of
from planner.search.hierarchy.building import build_all

MOST_SAVED = 8
_NEARLY_ALL = 0.9
_LAYOUT = 3  # raise it whenever what the saved arrays mean changes


def prepare(snapshots: Snapshots, deadline: Deadline, *, saves: bool = False) -> Path | None:
    """Returns the file, if it was saved.

    Sensors' marks are left out: they only ever add cost, and soon change. So is the floor that they saw, if it is
    saved for a later run, which will start without that.
    """
    with snapshots.lease() as scene:
        plain = scene.unmarked(keeps_floor=not saves)
        graph = plain.graph
        if graph.clusters:
            build_all(graph, graph.clusters, deadline)
            arrays: list[NDArray[Any]] = list(graph.clusters)
        else:
            landmarks = build_landmarks(graph, deadline)
            arrays = [landmarks.table, np.array([landmarks.quantum])] if landmarks else []
        snapshots.add(partial(_adopt, prepared=plain, arrays=arrays))
        return _cache().save(*_entry(graph), arrays) if saves else None


def is_prepared(graph: GridGraph) -> bool:
    if graph.clusters:
        return bool(graph.clusters.is_built.mean() > _NEARLY_ALL)  # a search builds the few that marks keep changing
    return graph.landmarks is not None and not graph.landmarks.cheaper_areas


def load_preparation(snapshots: Snapshots) -> bool:
    with snapshots.lease() as scene:
        if not _cache().has_any(f"{_kind(scene.graph)}-"):
            return False
        plain = scene.unmarked(keeps_floor=False)
        if (arrays := _cache().load(*_entry(plain.graph))) is not None:
            snapshots.add(partial(_adopt, prepared=plain, arrays=arrays))
        return arrays is not None


def _adopt(scene: Scene, prepared: Scene, arrays: list[NDArray[Any]]) -> None:
    """Gives the present scene, which may have changed in the meantime, as much as still holds of it."""
    graph, before = scene.graph, prepared.graph
    if not (arrays and scene.map.has_same_grid(prepared.map) and scene.site is prepared.site):
        return
    if graph.clusters:
        is_same = graph is before
        clusters = Clusters(arrays[0].copy(), *(arrays[1:] if is_same else map(np.copy, arrays[1:])))
        if not is_same and (changed := window_holding((graph.costs != before.costs) | (graph.moves != before.moves))):
            clusters.forget(grown(changed, 1, graph.costs.shape))
        graph.clusters = clusters
    else:
        landmarks = landmarks_of(before, arrays[0], int(arrays[1][0]))
        whole = area_of(scene.costmap.whole)
        graph.landmarks = landmarks if graph is before else landmarks.after_update(graph.costs, graph.moves, whole)


def _cache() -> DiskCache:
    chosen = os.environ.get("PLANNER_CACHE_DIR")
    folders = [Path(chosen, "prepared")] if chosen else user_folders("prepared")
    return DiskCache(folders, MOST_SAVED, is_private=True)  # the arrays show the floor plan


def _kind(graph: GridGraph) -> str:
    return "{}.{}x{}".format("clusters" if graph.clusters else "landmarks", *graph.moves.shape)


def _entry(graph: GridGraph) -> tuple[str, str]:
    """The file's name and its key. The map, the site and the settings matter only by the steps and their costs."""
    digest = hashlib.sha256(bytes([_LAYOUT]))
    for array in graph.arrays.costs, graph.arrays.moves, graph.arrays.half_steps:
        digest.update(array.data)
    key = digest.hexdigest()[:32]
    return f"{_kind(graph)}-{key}", key
