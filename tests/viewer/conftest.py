import shutil

import pytest

from tests.support import ROOT


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with copies of the sample maps and configurations."""
    for path in *ROOT.glob("maps/*.yaml"), *ROOT.glob("maps/*.png"), *ROOT.glob("config/*.yaml"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
