"""Prepares the planners of a program that runs for long, while it goes on serving."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from planner.base.errors import PlanningError
from planner.core import Planner

_POLL_SECONDS = 1.0
_REST = 20  # times as long as preparing took, so that a map that keeps changing takes little of the processor
_PEAK_BYTES_A_CELL = 64
_MEMORY_SHARE = 1 / 16


@contextmanager
def preparing(planners: Callable[[], Iterable[Planner]]) -> Iterator[None]:
    """Meanwhile, a thread prepares whichever of the present planners are not, where memory allows."""
    stop = threading.Event()
    thread = threading.Thread(target=_keep_prepared, args=(planners, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _keep_prepared(planners: Callable[[], Iterable[Planner]], stop: threading.Event) -> None:
    rest_seconds = 0.0
    while not stop.wait(_POLL_SECONDS + rest_seconds):
        began = time.monotonic()
        with suppress(PlanningError):  # it was cancelled
            for planner in planners():
                if not planner.is_prepared and _fits_in_memory(planner):
                    planner.prepare(cancel=stop)
                    logging.getLogger("planner").debug("prepared the map in %.2f s", time.monotonic() - began)
        rest_seconds = _REST * (time.monotonic() - began)


def _fits_in_memory(planner: Planner) -> bool:
    """The hierarchy's clusters are small beside the costmap. Landmarks are not."""
    if planner.config.search.strategy == "hierarchical":
        return True
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 1 << 32
    return _PEAK_BYTES_A_CELL * planner.map.data.size <= _MEMORY_SHARE * memory
