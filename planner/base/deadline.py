"""When a search must stop. Kernels work in short slices, and ask between them."""

from __future__ import annotations

import math
from typing import Protocol

from planner.base.clock import work_clock
from planner.base.errors import Diagnosis, InputError, PlanningError, shown


class Signal(Protocol):
    """A `threading.Event`, or anything like one."""

    def is_set(self) -> bool: ...


class Deadline:
    """Goes by the clock of the thread that made it, whichever thread checks it."""

    def __init__(self, seconds: float = math.inf, cancel: Signal | None = None) -> None:
        check_signal(cancel)
        self._seconds, self._cancel = seconds, cancel
        self._clock = work_clock.current
        self._end = self._clock.now() + seconds

    def lift(self) -> None:
        """From now on, only `cancel` stops the work."""
        self._end = math.inf

    def has_ended(self) -> bool:
        return (self._cancel is not None and self._cancel.is_set()) or self._clock.now() > self._end

    def check(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise PlanningError("cancelled", Diagnosis("the search was cancelled"))
        if self._clock.now() > self._end:
            raise PlanningError("timeout", Diagnosis(timed_out(self._seconds)))


def timed_out(seconds: float) -> str:
    return f"the search was still going after {seconds:g} s; 'search.timeout' sets that limit"


def check_signal(cancel: object) -> None:
    if cancel is not None and (isinstance(cancel, type) or not callable(getattr(cancel, "is_set", None))):
        raise InputError(f"'cancel' must be a threading.Event, not {shown(cancel)}")
