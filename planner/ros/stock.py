"""Messages that are made before they are needed. Making a path's poses takes longer than planning it."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from planner.ros.messages import Message

_MOST = 5000  # about 3 MB of poses
_SENDING_SECONDS = 0.002  # in which the node begins to send the reply that emptied the stock


class Stock:
    """Hands out each message once. Thread-safe."""

    def __init__(self, make: Callable[[], Message]) -> None:
        self._make = make
        self._messages: list[Message] = []
        self._wanted = 0
        self._maker = ThreadPoolExecutor(1)

    def take(self) -> Message:
        try:
            return self._messages.pop()
        except IndexError:
            self._wanted = min(self._wanted + 1, _MOST)
            return self._make()

    def refill(self) -> None:
        """Returns at once. The stock soon holds as many as were ever taken between two refills."""
        self._maker.submit(self._fill)

    def _fill(self) -> None:
        time.sleep(_SENDING_SECONDS)
        for count in range(self._wanted - len(self._messages)):
            self._messages.append(self._make())
            if count % 16 == 0:
                time.sleep(0)  # lets the threads that serve requests have the interpreter
