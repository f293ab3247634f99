import shutil
from typing import NamedTuple

import pytest

from planner.cli import main
from tests.support import OFFICE


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a new folder that holds office.yaml and its image."""
    for path in OFFICE.parent.glob("office.*"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return lambda line: Ran(main(line.split()), *capsys.readouterr())
