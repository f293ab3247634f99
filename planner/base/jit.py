"""How kernels are compiled. Every use of Numba's private names is here, so a new Numba can break only this module."""

from __future__ import annotations

import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, event, serialize
from numba.core.dispatcher import Dispatcher
from numba.cpython.unsafe import numbers
from numba.misc.appdirs import AppDirs

from planner.base import cache_files
from planner.base.clock import work_clock
from planner.base.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

unsigned = cast(Callable[[Any], int], np.uint64)
"""Marks an index as never negative, which spares Numba the test for counting from the end."""

signed = cast(Callable[[Any], int], np.int64)
"""Widens a number, or hides that it is a constant, for which Numba would compile the callee again."""

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)
"""The position of an integer's lowest set bit. Only compiled code can call it."""

# Without Numba's runtime a kernel cannot allocate, and passing it arrays costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# The settings in `numba.config` that change the machine code. Each comes from a NUMBA_ environment variable.
_CODE_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DEBUG_JIT",
    "DISABLE_INTEL_SVML",
    "ENABLE_AVX",
    "EXTEND_VARIABLE_LIFETIMES",
    "FULL_TRACEBACKS",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, on first use, and caches it on disk."""
    compiled = _compiled(function)
    compiled._cache = _KernelCache(compiled)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True))


def inlined(function: Function) -> Function:
    """A routine that is small and hot enough to be copied into its callers."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True, forceinline=True))


def interpreted(function: Function) -> Function:
    """The plain function that a kernel or routine was made from, for Python to call."""
    return cast(Function, getattr(function, "py_func", function))


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    if function.__closure__:
        # The linker and the cache tell functions apart by name, and all that one factory makes have the same name.
        function.__qualname__ += f"_{fingerprint(function, _unwrap)[:16]}"
    return numba.njit(**_OPTIONS, **options)(function)


def _unwrap(value: Any) -> Any:
    """The values that define a compiled function or one of Numba's types."""
    if isinstance(value, Dispatcher):
        return value.py_func, repr(sorted(value.targetoptions.items())), repr(value.locals)
    if isinstance(value, numba.types.Dispatcher):
        return (value.dispatcher,)
    if isinstance(value, numba.types.BaseTuple):
        # A record type's text leaves out the names of its fields.
        return getattr(value, "instance_class", None), *value.types
    if isinstance(value, numba.types.Type):
        return str(value), getattr(value, "instance_class", None)
    return value


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """Replaces Numba's cache, which misses edits to other files, trusts damaged files and needs to write to read.

    Numba calls it with the compiler's lock held.
    """

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = cache_files.load(*self._entry(signature, context))
        if content is None:
            return None
        try:
            parts = pickle.loads(content)
        except (ImportError, AttributeError):  # it names a module or class that has since moved
            return None
        return compiler.CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # such code holds addresses that are valid only in this process
            cache_files.save(*self._entry(signature, result.target_context), serialize.dumps(result._reduce()))

    def _entry(self, signature: Any, context: Any) -> tuple[list[Path], str, str]:
        """The folders, the file's name and the key. Builds with different names stay side by side."""
        function = interpreted(self._compiled)
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        settings = [getattr(numba.config, name, None) for name in _CODE_SETTINGS]
        processor = context.codegen().magic_tuple()
        build = fingerprint(repr((function.__qualname__, signature, versions, settings, processor)), _unwrap)
        key = fingerprint((build, signature, self._compiled), _unwrap)
        source, user_wide = Path(function.__code__.co_filename), AppDirs("numba", appauthor=False).user_cache_dir
        folders = cache_files.cache_folders(source, numba.config.CACHE_DIR, user_wide)
        return folders, f"{function.__module__}.{function.__name__}-{build[:16]}", key


class _PauseWhileCompiling(event.Listener):  # type: ignore[misc]
    """Numba calls this in the thread that wants the compiler's lock, before it waits and after it lets go."""

    def on_start(self, _: Any) -> None:
        work_clock.current.pause()

    def on_end(self, _: Any) -> None:
        work_clock.current.resume()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    _said = False

    def on_start(self, started: Any) -> None:
        if not self._said and interpreted(started.data["dispatcher"]).__module__.startswith("planner."):
            self._said = True
            logging.getLogger("planner").info("compiling for this machine; later runs start at once")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _PauseWhileCompiling())
event.register("numba:compile", _CompileNotice())
