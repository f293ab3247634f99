"""How kernels are compiled and cached, and how work is spread over cores."""

from __future__ import annotations

import logging
import os
import re
import time
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

unsigned = cast(Callable[[Any], int], np.uint64)
"""Marks an index as never negative, which spares Numba the test for counting from the end."""

signed = cast(Callable[[Any], int], np.int64)
"""Widens a number, or hides that it is a constant, for which Numba would compile the callee again."""

# Without Numba's runtime a kernel cannot allocate, and passing it arrays costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, on first use, and caches it on disk."""
    # Numba notices changes only to the function's own file, so the cache's name stands for the imported ones too.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written: compile in every process
        compiled.enable_caching()
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A routine that is small and hot enough to be copied into its callers."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


@cache
def _fingerprint(module: str) -> int:
    path = Path(__file__).parent.joinpath(*module.split(".")[1:]).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imported = re.findall(rb"^from (planner\.[\w.]+) import", source, re.MULTILINE)
    return zlib.crc32(source + repr([_fingerprint(name.decode()) for name in imported]).encode())


class _CompileClock(event.Listener):  # type: ignore[misc]
    """Adds up the time in which Numba compiles or loads code, so that timeouts can leave it out."""

    seconds = 0.0
    _depth = 0
    _since = 0.0

    def on_start(self, _: Any) -> None:
        if self._depth == 0:
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.monotonic() - self._since

    def now(self) -> float:
        """A clock that stands still during compiling."""
        return (self._since if self._depth else time.monotonic()) - self.seconds


class _CompileNotice(event.Listener):  # type: ignore[misc]
    _said = False

    def on_start(self, started: Any) -> None:
        if not self._said and started.data["dispatcher"].py_func.__module__.startswith("planner."):
            self._said = True
            logging.getLogger("planner").info("compiling for this machine; later runs start at once")

    def on_end(self, _: Any) -> None:
        pass


work_clock = _CompileClock()
event.register("numba:compiler_lock", work_clock)
event.register("numba:compile", _CompileNotice())


def cores() -> int:
    """How many threads to use: the cores this process may run on, or `NUMBA_NUM_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, int(numba.config.NUMBA_NUM_THREADS))


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> list[Result]:
    with ThreadPoolExecutor(threads or cores()) as pool:
        return list(pool.map(work, items))
