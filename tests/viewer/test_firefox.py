"""The page in a stock Firefox, which Playwright cannot drive. So these speak WebDriver BiDi to it."""

import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from planner import Site
from tests.viewer.driver import PATIENCE_MS, Server, require

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
CONTROL, ENTER = "\ue009", "\ue007"


class Window:
    def __init__(self, link):
        self._link = link
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def open(self, url):
        self._call("browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 720})
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def until(self, expression):
        """Its value, once that is true."""
        give_up_at, target = time.monotonic() + PATIENCE_MS / 1000, {"context": self._context}
        while time.monotonic() < give_up_at:
            script = f"JSON.stringify(({expression}) ?? null)"
            reply = self._call("script.evaluate", expression=script, target=target, awaitPromise=False)
            if value := json.loads(reply.get("result", {}).get("value", "null")):
                return value
            time.sleep(0.05)
        pytest.fail(f"never true: {expression}")

    def shows(self, selector, text=""):
        """Waits for such an element, and returns its centre."""
        found = f"[...document.querySelectorAll({selector!r})].find(one => one.textContent.includes({text!r}))"
        box = self.until(f"{found}?.getBoundingClientRect()")
        return complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *pixels):
        """A click, or a drag through several pixels."""
        first, *later = ({"type": "pointerMove", "x": round(at.real), "y": round(at.imag)} for at in pixels)
        self._act("pointer", [first, {"type": "pointerDown", "button": 0}, *later, {"type": "pointerUp", "button": 0}])

    def type(self, *chords):
        for chord in chords:
            self._act("key", [{"type": move, "value": key} for move in ("keyDown", "keyUp") for key in chord])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def _call(self, method, **params):
        self._link.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._link.recv(PATIENCE_MS / 1000))
        assert reply["type"] == "success", reply
        return reply["result"]


@pytest.fixture
def firefox(tmp_path_factory):
    require(FIREFOX, "firefox")
    profile = tmp_path_factory.mktemp("firefox")
    with ExitStack() as cleanup:
        # Offline, it reaches only loopback.
        command = [FIREFOX, "--headless", "--offline", "--profile", profile, "--remote-debugging-port", "0"]
        process = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        cleanup.callback(process.terminate)
        address = next(found[0] for line in process.stderr if (found := re.search(r"ws://127\.0\.0\.1:\d+", line)))
        yield Window(cleanup.enter_context(connect(f"{address}/session", proxy=None)))


def test_a_plan_is_placed_and_a_site_is_saved_in_firefox(folder, firefox):
    with Server("warehouse.yaml", "--site", "new.yaml") as server:
        firefox.open(server.url)
        firefox.shows(".map img")
        start, goal = firefox.shows(".map") - 240 + 150j, firefox.shows(".map") - 240 - 150j
        firefox.press(start)
        firefox.press(goal)
        assert abs(firefox.shows(".forwards.track") - (start + goal) / 2) < 15

        firefox.press(firefox.shows(".toolbar .q-btn", "Zone"))
        firefox.press(start - 60, start - 80 - 30j, start - 100 - 60j)
        firefox.shows(".layer-site", "zone 1")
        firefox.press(firefox.shows("[aria-label='Limit (m/s)']"))
        firefox.type(*"0.4", ENTER, CONTROL + "a", *"0.5", ENTER)
        firefox.shows(".layer-site", "0.5 m/s")
        firefox.type(CONTROL + "z")
        firefox.until("document.activeElement.value === '0.4'")
        firefox.press(firefox.shows(".q-btn", "Save"))
        firefox.shows(".site-state", "saved")
    (zone,) = Site.load("new.yaml").zones
    assert (len(zone.polygon), zone.max_speed, zone.keepout) == (4, 0.4, False)
