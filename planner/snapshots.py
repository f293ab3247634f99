"""Lets plans and updates overlap: a map is changed in place when nothing is reading it, and copied first otherwise."""

from __future__ import annotations

import pickle
import threading
import weakref
import zlib
from collections.abc import Callable

from planner.costmap import Costmap
from planner.search.moves import GridGraph


class Lease:
    """Gives a graph that does not change until the `with` block ends."""

    __slots__ = ("_graph", "_readers")

    def __init__(self, graph: GridGraph, readers: list[None]) -> None:
        readers.append(None)  # a list's append and pop are atomic
        self._graph, self._readers = graph, readers

    def __enter__(self) -> GridGraph:
        return self._graph

    def __exit__(self, *_: object) -> None:
        self._readers.pop()


class Version:
    """The map that a failed query saw, for its explanation. Once the map moves on, only a compressed copy is kept."""

    def __init__(self, graph: GridGraph, readers: list[None], lock: threading.Lock) -> None:
        self._kept: GridGraph | bytes = graph
        self._readers, self._lock = readers, lock

    def lease(self) -> Lease:
        with self._lock:
            if isinstance(kept := self._kept, GridGraph):
                return Lease(kept, self._readers)
        return Lease(GridGraph(Costmap(*pickle.loads(zlib.decompress(kept)))), [])

    def pack(self) -> None:
        if isinstance(graph := self._kept, GridGraph):
            self._kept = zlib.compress(pickle.dumps((graph.costmap.map, graph.config)), 1)


class Snapshots:
    """A Planner's graph through its updates. Thread-safe."""

    def __init__(self, graph: GridGraph) -> None:
        self._latest = graph
        self._readers: list[None] = []
        self._keepers: weakref.WeakSet[object] = weakref.WeakSet()
        self._version: Callable[[], Version | None] = lambda: None
        self._unfinished: Callable[[GridGraph], None] | None = None
        self._lock = threading.Lock()

    def lease(self) -> Lease:
        with self._lock:
            if self._unfinished:
                self._finish()
            return Lease(self._latest, self._readers)

    def keep(self, keeper: object) -> GridGraph:
        """The present graph, which does not change for as long as `keeper` lives."""
        with self._lock:
            self._finish()
            self._keepers.add(keeper)
            return self._latest

    def version_of(self, graph: GridGraph) -> Version:
        """For a graph that the caller has leased or kept."""
        with self._lock:
            if graph is self._latest:
                version = self._version() or Version(graph, self._readers, self._lock)
                self._version = weakref.ref(version)
                return version
        version = Version(graph, [], self._lock)
        version.pack()
        return version

    def change(self, edit: Callable[[GridGraph], None]) -> None:
        """Applies an edit wholly or not at all. One that is interrupted is run again, so it must be repeatable."""
        with self._lock:
            self._finish()
            if version := self._version():
                version.pack()
                self._version = lambda: None
            if self._readers or self._keepers:
                self._latest, self._readers, self._keepers = self._latest.copy(), [], weakref.WeakSet()
            self._unfinished = edit
            self._finish()

    def _finish(self) -> None:
        if self._unfinished:
            self._unfinished(self._latest)
            self._unfinished = None
