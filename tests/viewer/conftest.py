import shutil
from contextlib import ExitStack

import pytest

from tests.support import ROOT
from tests.viewer.driver import CHROMIUM, Server, Tab, chromium, require


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with copies of the sample maps and configurations."""
    for path in *ROOT.glob("maps/*.yaml"), *ROOT.glob("maps/*.png"), *ROOT.glob("config/*.yaml"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM, "chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def view(browser, folder):
    """Starts the command and opens its page, which must log no error and fetch nothing from elsewhere."""
    with ExitStack() as cleanup:

        def start(arguments):
            server = cleanup.enter_context(Server(*arguments.split()))
            tab = Tab(browser, server.url)
            cleanup.callback(check, tab, server)
            return tab, server

        def check(tab, server):
            tab.page.context.close()
            assert [url for url in tab.requested if not url.removeprefix("blob:").startswith(server.url)] == []
            assert tab.errors == [] or server.process.returncode is not None

        yield start
