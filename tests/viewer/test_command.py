import http.client
import socket
import sys

import pytest

from planner.cli import main
from tests.support import OFFICE
from tests.viewer.driver import Server

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
PICTURE = "/backdrop.png?bottom=0&top=9&left=0&right=9&step=1&costs=true&region=0"


@pytest.fixture(scope="module")
def server():
    with Server(OFFICE) as running:
        yield running


def status(server, path, headers):
    connection = http.client.HTTPConnection(server.host, timeout=60)
    connection.request("GET", path, headers=headers)
    code = connection.getresponse().status
    connection.close()
    return code


@pytest.fixture
def refusal(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "planner.viewer.server", None)  # input that is not refused would serve for ever

    def run(*arguments):
        assert main(["view", *arguments, "--no-browser"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere.yaml", "nowhere.yaml"),
        ("office.yaml --port 70000", "from 0 to 65535"),
        ("office.yaml --port http", "invalid int value"),
        ("office.yaml --set robot.radius=-1", "robot.radius"),
        ("office.yaml --site office.yaml", "'format' is missing"),
        ("office.yaml --site no/site.yaml", "folder does not exist"),
        ("office.yaml --site .", "ordinary file"),
    ],
)
def test_bad_input_gets_one_line(folder, refusal, arguments, words):
    assert words in refusal(*arguments.split())


def test_a_busy_port_gets_one_line(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(str(OFFICE), "--port", str(taken.getsockname()[1]))


def test_a_missing_extra_gets_one_line(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    assert 'pip install ".[view]"' in refusal(str(OFFICE))


@pytest.mark.parametrize(
    ("path", "headers", "allowed"),
    [("/", {}, 200), (PICTURE, {}, 200), (SOCKET + "polling", {}, 200), (SOCKET + "websocket", UPGRADE, 101)],
)
def test_only_the_viewers_own_host_and_origin_are_answered(server, path, headers, allowed):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    for own in {}, {"Origin": f"http://{server.host}"}, tunnel:
        assert status(server, path, headers | own) == allowed
    for foreign in (
        {"Host": "example.org"},
        {"Host": "localhost.example.org", "Origin": "http://localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ):
        assert status(server, path, headers | foreign) == 403


@pytest.mark.parametrize("wrong", [("top=9", "top=9999"), ("step=1", "step=0"), ("left=0", "left=-1")])
def test_a_picture_of_cells_that_do_not_exist_is_refused(server, wrong):
    assert status(server, PICTURE.replace(*wrong), {}) in (404, 422)
