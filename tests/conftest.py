import os
from unittest import mock

import pytest
from hypothesis import settings

# Seeded, and with no deadline: the first example may have to compile a kernel.
settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def own_cache_folder(tmp_path_factory):
    """So that tests neither read nor evict what the user has prepared."""
    with mock.patch.dict(os.environ, PLANNER_CACHE_DIR=str(tmp_path_factory.mktemp("cache"))):
        yield
