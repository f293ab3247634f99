import os
from unittest import mock

import pytest
from hypothesis import settings

from benchmarks.datasets import ABSENT, SHARED

# Seeded, and with no deadline: the first example may have to compile a kernel.
settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure():
    # CI sets this where it sees the data, so that a run which overlooks it cannot pass by skipping.
    if os.environ.get("PLANNER_REQUIRE_REFERENCE_DATA") and not SHARED.is_dir():
        raise pytest.UsageError(f"PLANNER_REQUIRE_REFERENCE_DATA is set, but {ABSENT}")


def pytest_terminal_summary(terminalreporter):
    if not SHARED.is_dir():
        skipped = sum(ABSENT in report.longreprtext for report in terminalreporter.stats.get("skipped", []))
        terminalreporter.section("no reference data", yellow=True)
        terminalreporter.line(f"{ABSENT}; PLANNER_REFERENCE_DATA names another folder")
        terminalreporter.line(f"tests skipped for that: {skipped}; the others had no second opinion from its judges")


@pytest.fixture(autouse=True, scope="session")
def own_cache_folder(tmp_path_factory):
    """So that tests neither read nor evict what the user has prepared or left unsaved."""
    cache, state = (str(tmp_path_factory.mktemp(name)) for name in ("cache", "state"))
    with mock.patch.dict(os.environ, PLANNER_CACHE_DIR=cache, XDG_STATE_HOME=state):
        yield
