"""When a search must stop. Kernels work in short slices, and ask between them."""

from __future__ import annotations

import math
from typing import Protocol

from planner.base.clock import work_clock
from planner.base.errors import Diagnosis, PlanningError


class Signal(Protocol):
    """A `threading.Event`, or anything like one."""

    def is_set(self) -> bool: ...


class Deadline:
    """Goes by the clock of the thread that made it, whichever thread checks it."""

    def __init__(self, seconds: float = math.inf, cancel: Signal | None = None) -> None:
        self._seconds, self._cancel = seconds, cancel
        self._clock = work_clock.current
        self._end = self._clock.now() + seconds

    def check(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise PlanningError("cancelled", Diagnosis("the search was cancelled"))
        if self._clock.now() > self._end:
            message = f"the search was still going after {self._seconds:g} s; 'search.timeout' sets that limit"
            raise PlanningError("timeout", Diagnosis(message))
