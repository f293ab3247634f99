"""Lets plans and updates overlap: a map is changed in place when nothing is reading it, and copied first otherwise."""

from __future__ import annotations

import threading
from collections.abc import Callable

from planner.search.moves import GridGraph


class Lease:
    """While this object lives, its graph does not change."""

    __slots__ = ("_readers", "graph")

    def __init__(self, graph: GridGraph, readers: list[None]) -> None:
        # A list's append and pop are atomic, and take no lock that a finalizer could deadlock on.
        readers.append(None)
        self.graph, self._readers = graph, readers

    def renewed(self) -> Lease:
        return Lease(self.graph, self._readers)

    def __del__(self) -> None:
        self._readers.pop()


class Snapshots:
    def __init__(self, graph: GridGraph) -> None:
        self.latest = graph
        self._readers: list[None] = []
        self._lock = threading.Lock()

    def lease(self) -> Lease:
        with self._lock:
            return Lease(self.latest, self._readers)

    def change(self, edit: Callable[[GridGraph], None]) -> None:
        with self._lock:
            if self._readers:
                self.latest, self._readers = self.latest.copy(), []
            edit(self.latest)
