"""A timeout leaves out the time that its own thread spends on compiling, and no other."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from planner import PlanningError
from planner.base.cores import on_all_cores
from planner.base.deadline import Deadline


@pytest.fixture
def spend(monkeypatch):
    """Stops the system's clock, and moves it on by some seconds."""
    spent = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: sum(spent))
    return spent.append


@contextmanager
def another_thread_compiling(finish):
    started = threading.Event()

    def compile_until_told():
        with global_compiler_lock:
            started.set()
            finish.wait()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(compile_until_told)
        started.wait()
        try:
            yield
        finally:
            finish.set()


def assert_has_left(deadline, seconds, spend):
    spend(seconds - 0.5)
    deadline.check()
    spend(1)
    with pytest.raises(PlanningError, match="still going"):
        deadline.check()


def test_the_clock_runs_while_another_thread_compiles(spend):
    deadline = Deadline(10)
    with another_thread_compiling(threading.Event()):
        assert_has_left(deadline, 10, spend)


def test_the_clock_stops_while_its_own_thread_compiles(spend):
    deadline = Deadline(10)
    spend(3)
    with global_compiler_lock:
        with global_compiler_lock:
            spend(50)
        spend(50)
    assert_has_left(deadline, 7, spend)


def test_the_clock_stops_only_once_its_thread_waits_for_the_compiler(spend):
    deadline, finish = Deadline(10), threading.Event()

    class OnWaiting(event.Listener):
        def on_start(self, _):
            spend(100)
            finish.set()

        def on_end(self, _):
            pass

    with another_thread_compiling(finish):
        spend(3)
        with event.install_listener("numba:compiler_lock", OnWaiting()), global_compiler_lock:
            pass
    assert_has_left(deadline, 7, spend)


def test_the_clock_stops_while_its_workers_compile(spend):
    deadline = Deadline(10)
    on_all_cores(global_compiler_lock(spend), [50, 50, 50], threads=2)
    assert_has_left(deadline, 10, spend)
