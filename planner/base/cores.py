"""How work is spread over cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

from planner.base.clock import work_clock

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """How many threads to use: the cores this process may run on, or `NUMBA_NUM_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, int(numba.config.NUMBA_NUM_THREADS))


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> list[Result]:
    # The caller waits while a worker compiles, so its clock has to stop too.
    with ThreadPoolExecutor(threads or cores(), initializer=work_clock.share, initargs=(work_clock.current,)) as pool:
        return list(pool.map(work, items))
