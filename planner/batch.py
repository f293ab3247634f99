"""Many queries at once, on threads or on any `concurrent.futures.Executor`."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import pickle
import platform
import threading
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from planner.base import values
from planner.base.cores import cores
from planner.base.deadline import Signal, check_signal
from planner.base.errors import Diagnosis, InputError, PlannerFault, PlanningError, Reason, shown
from planner.maps.site import Place, Site, located
from planner.maps.site_parts import Station
from planner.plans.plan import Plan

Ends = tuple[Place, Place]

Result = Plan | PlanningError | PlannerFault
"""Of one query. A fault is handed back like a failure, so that it costs the other queries nothing."""

_Answer = Result | Reason
"""From another process a failure is only its reason, since pickling the error would explain it, which is slow."""

_LOCAL_CHUNK_SECONDS = 0.03
_REMOTE_CHUNK_SECONDS = 0.25
_MOST_IN_A_CHUNK = 64
_HELD_PER_THREAD = 256
"""Results come out in order, so this many may pile up behind a slow query before workers are left idle."""
_POLL_SECONDS = 0.05
_PLANNERS_KEPT = 2


class Solver(Protocol):
    """A `Planner`. It must pickle, to run in other processes."""

    @property
    def site(self) -> Site | None: ...

    def plan(self, start: Place, goal: Place, *, cancel: Signal | None = None) -> Plan: ...


def solve_each(
    planner: Solver,
    queries: Iterable[Sequence[Place]],
    *,
    executor: Executor | None = None,
    cancel: Signal | None = None,
) -> Generator[Result, None, None]:
    """Plans a stream of queries, reading only a little ahead. Closing the generator stops the work.

    Args:
        planner: A Planner.
        queries, executor, cancel: As for `Planner.plan_many`.

    Yields:
        A Plan, a PlanningError or a PlannerFault for each query, in order.

    Raises:
        InputError: A query is malformed.

    >>> [result.algorithm for result in solve_each(office, [((2, 2), (4, 6))])]
    ['astar']
    """
    check_signal(cancel)
    pool = executor or ThreadPoolExecutor(cores(), "planner")
    batch = _Batch(planner, pool, cancel)
    try:
        yield from batch.results(_checked(queries, planner.site))
    finally:
        batch.abandon()
        if executor is None:
            pool.shutdown(wait=False)


def _checked(queries: Iterable[Sequence[Place]], site: Site | None) -> Iterator[Ends]:
    for index, query in enumerate(queries):
        try:
            start, goal = query
        except (TypeError, ValueError):
            raise InputError(f"query {index} must be (start, goal), not {shown(query)}") from None
        yield _end(f"start of query {index}", start, site), _end(f"goal of query {index}", goal, site)


def _end(key: str, given: Place, site: Site | None) -> Place:
    place = located(site, given)
    return place if isinstance(place, Station) else values.as_given(values.pose(key, place))


class _Reply(NamedTuple):
    answers: list[_Answer] | None
    """None from a worker that lacks the map."""
    seconds: float
    process: tuple[str, int]
    thread: int


@dataclass
class _Chunk:
    queries: list[Ends]
    answers: list[_Answer] | None = None
    sent_at: float = 0.0
    map_for: tuple[str, int] | None = None
    """The process at whose request this chunk carries the map."""


class _Batch:
    """Keeps an executor fed with chunks of queries.

    An executor cannot address one worker, so chunks go out without the map, and one that comes back from a process
    that lacks it goes out again with it. That also serves workers that join late or replace dead ones.
    """

    def __init__(self, planner: Solver, executor: Executor, cancel: Signal | None) -> None:
        self._planner, self._executor, self._cancel = planner, executor, cancel
        self._abandoned = False
        self._shares_memory = isinstance(executor, ThreadPoolExecutor)
        self._packed = b"" if self._shares_memory else zlib.compress(pickle.dumps(planner), 1)
        self._key = hashlib.sha256(self._packed).digest()
        self._chunk_size = 1
        self._running: dict[Future[_Reply], _Chunk] = {}
        self._threads_seen: set[object] = set()
        self._map_arrived_at: dict[tuple[str, int], float] = {}

    def is_set(self) -> bool:
        """Whether to stop. This makes a batch the cancel signal of its own searches."""
        return self._abandoned or (self._cancel is not None and self._cancel.is_set())

    def abandon(self) -> None:
        self._abandoned = True
        for future in self._running:
            future.cancel()

    def results(self, queries: Iterator[Ends]) -> Iterator[Result]:
        chunks: deque[_Chunk] = deque()
        held = 0
        while not self.is_set():
            threads = max(cores(), len(self._threads_seen))
            while len(self._running) < 2 * threads and held < _HELD_PER_THREAD * threads:
                if not (taken := list(itertools.islice(queries, self._chunk_size))):
                    break
                chunks.append(_Chunk(taken))
                held += len(taken)
                self._send(chunks[-1])
            if not chunks:
                return
            if chunks[0].answers is not None:
                held -= len(chunks[0].queries)
                yield from self._unpack(chunks.popleft())
                wait_seconds = 0.0
            else:
                wait_seconds = _POLL_SECONDS
            for future in wait(self._running, wait_seconds, FIRST_COMPLETED).done:
                self._receive(self._running.pop(future), future.result())
        self.abandon()
        for chunk in itertools.chain(chunks, (_Chunk([query]) for query in queries)):
            yield from self._unpack(chunk)

    def _send(self, chunk: _Chunk) -> None:
        chunk.sent_at = time.perf_counter()
        if self._shares_memory:
            future = self._executor.submit(_solve, self._planner, chunk.queries, self)
        else:
            packed = self._packed if chunk.map_for else None
            future = self._executor.submit(_solve_elsewhere, self._key, packed, chunk.queries)
        self._running[future] = chunk

    def _receive(self, chunk: _Chunk, reply: _Reply) -> None:
        self._threads_seen.add((reply.process, reply.thread))
        if chunk.map_for:
            self._map_arrived_at[chunk.map_for] = time.perf_counter()
        if reply.answers is not None:
            chunk.answers = reply.answers
            wanted_seconds = _LOCAL_CHUNK_SECONDS if self._shares_memory else _REMOTE_CHUNK_SECONDS
            fitting = int(wanted_seconds * len(chunk.queries) / max(reply.seconds, 1e-6))
            self._chunk_size = max(1, min(fitting, 2 * self._chunk_size, _MOST_IN_A_CHUNK))
            return
        # A chunk that left before the map had arrived does not show that it must be sent again.
        if chunk.sent_at > self._map_arrived_at.get(reply.process, -math.inf):
            chunk.map_for = reply.process
            self._map_arrived_at[reply.process] = math.inf
        self._send(chunk)

    def _unpack(self, chunk: _Chunk) -> Iterator[Result]:
        for index, query in enumerate(chunk.queries):
            answer = chunk.answers[index] if chunk.answers else PlanningError("cancelled")
            if isinstance(answer, str):
                answer = PlanningError(answer, partial(_explained, self._key, self._packed, query, answer))
            yield answer


def _explained(key: bytes, packed: bytes, query: Ends, reason: Reason) -> Diagnosis:
    """Repeats the query in this process, on the planner as it was sent."""
    try:
        _planner_from(key, packed).plan(*query)
    except PlanningError as error:
        return error.diagnosis
    return PlanningError(reason).diagnosis


def _reply(answers: list[_Answer] | None, seconds: float = 0.0) -> _Reply:
    return _Reply(answers, seconds, (platform.node(), os.getpid()), threading.get_ident())


def _solve(planner: Solver, queries: list[Ends], cancel: Signal | None = None) -> _Reply:
    began = time.perf_counter()
    answers: list[_Answer] = []
    for start, goal in queries:
        try:
            answers.append(planner.plan(start, goal, cancel=cancel))
        except (PlanningError, PlannerFault) as error:
            answers.append(error.with_traceback(None))
    return _reply(answers, time.perf_counter() - began)


_planners: dict[bytes, Solver] = {}
"""The planners that this process last unpacked."""
_planners_lock = threading.Lock()


def _planner_from(key: bytes, packed: bytes | None) -> Solver:
    """Raises KeyError if it was never sent."""
    with _planners_lock:
        if key not in _planners and packed is not None:
            while len(_planners) >= _PLANNERS_KEPT:
                del _planners[next(iter(_planners))]
            _planners[key] = pickle.loads(zlib.decompress(packed))
        return _planners[key]


def _solve_elsewhere(key: bytes, packed: bytes | None, queries: list[Ends]) -> _Reply:
    try:
        planner = _planner_from(key, packed)
    except KeyError:
        return _reply(None)
    reply = _solve(planner, queries)
    return reply._replace(answers=[_to_send(answer) for answer in reply.answers or ()])


def _to_send(answer: _Answer) -> _Answer:
    return answer.reason if isinstance(answer, PlanningError) and answer.reason != "timeout" else answer
