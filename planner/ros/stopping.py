"""How a node ends. ROS's own handlers would let compiling run on, and would close ROS before a bond could be ended."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_signalled() -> Iterator[threading.Event]:
    """SIGINT or SIGTERM leaves the block quietly. The event is set too, in case a library swallows the interrupt."""
    signalled = threading.Event()

    def interrupt(*_: object) -> None:
        if not signalled.is_set():  # Ctrl-C under a launcher arrives twice
            signalled.set()
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, interrupt)
        yield signalled
