import doctest

import pytest

from planner import config, plan
from tests.support import ROOT


@pytest.mark.parametrize("module", [config, plan], ids=lambda module: module.__name__)
def test_a_docstrings_example_gives_what_it_shows(module, tmp_path, monkeypatch):
    for folder in "maps", "config":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
