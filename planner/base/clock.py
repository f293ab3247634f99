"""The clock that timeouts go by. It stands still while its own thread compiles."""

from __future__ import annotations

import threading
import time


class Clock:
    """Monotonic seconds, less the pauses. Pauses may overlap. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open_pauses = 0
        # Seconds paused so far, and when the current pause began. As one value, `now` needs no lock to read them.
        self._paused: tuple[float, float | None] = 0.0, None

    def now(self) -> float:
        seconds, since = self._paused
        return (time.monotonic() if since is None else since) - seconds

    def pause(self) -> None:
        with self._lock:
            self._open_pauses += 1
            if self._open_pauses == 1:
                self._paused = self._paused[0], time.monotonic()

    def resume(self) -> None:
        with self._lock:
            seconds, since = self._paused
            if since is None:  # the compiler was already running when this module was imported
                return
            self._open_pauses -= 1
            if self._open_pauses == 0:
                self._paused = seconds + time.monotonic() - since, None


class _WorkClock(threading.local):
    """Each thread's own clock."""

    def __init__(self) -> None:
        self.current = Clock()

    def now(self) -> float:
        return self.current.now()

    def share(self, clock: Clock) -> None:
        """Puts this thread on the clock of the thread that it works for."""
        self.current = clock


work_clock = _WorkClock()
