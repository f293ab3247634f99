import doctest
import re
from importlib import import_module

import pytest

import planner
from tests.support import OFFICE, ROOT

WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("planner/**/*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_a_docstrings_example_gives_what_it_shows(module, tmp_path, monkeypatch):
    for folder in "maps", "config":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    names = {name: getattr(planner, name) for name in planner.__all__}
    office = planner.Planner(planner.load_map(OFFICE), planner.Config.load("config/round.yaml"))
    failed, attempted = doctest.testmod(import_module(module), extraglobs=names | {"office": office})
    assert attempted and not failed


def test_the_reference_lists_every_public_name_and_every_member_of_a_planner():
    listed = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text()))
    assert {*planner.__all__, *(name for name in vars(planner.Planner) if not name.startswith("_"))} <= listed
