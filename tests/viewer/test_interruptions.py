"""The viewer when its process is ended or its link drops."""

import os
import random
import re
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from planner import Site
from tests.viewer.driver import Server, Tab, near

FILE = Path("warehouse.site.yaml")
SAMPLE = f"warehouse.yaml --site {FILE}"
ROUNDS = int(os.environ.get("PLANNER_KILL_ROUNDS", "1"))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_77_what_was_shown_for_a_second_is_offered_back_however_the_process_ended(view, ending, seed):
    chance, original = random.Random(f"{ending}.{seed}"), Site.load(FILE)
    tab, server = view(SAMPLE)
    shown_at, ended_at = {}, []

    def end():
        ended_at.append(time.monotonic())
        server.process.send_signal(ending)

    def click(pixel):
        """With the bare mouse, which does not wait for a page that has died."""
        tab.page.mouse.click(pixel.real, pixel.imag)

    tab.open("Site")
    station_tool, save = tab.centre_of(".q-btn-toggle .q-btn", 4), tab.centre_of(".q-tab-panel .q-btn")
    timer = threading.Timer(chance.uniform(1.2, 3), end)
    while not ended_at:
        name = f"station {len(shown_at) + 1}"
        click(station_tool)
        click(tab.pixel((4 + len(shown_at) % 30, 10 + 2 * (len(shown_at) // 30))))
        while name not in tab.text(".layer-site") and not ended_at:
            time.sleep(0.01)
        if not shown_at:
            timer.start()
        shown_at[name] = time.monotonic()
        if chance.random() < 0.1 and (seed or ending == signal.SIGKILL):
            click(save)
    server.process.communicate()

    on_disk = Site.load(FILE)
    added = [name for name in on_disk.stations if name not in original.stations]
    assert (on_disk.zones, added) == (original.zones, list(shown_at)[: len(added)])
    due = {name for name, seconds in shown_at.items() if seconds < ended_at[0] - 1} - set(added)
    tab, _ = view(SAMPLE)
    if due:
        assert "station" in tab.text(".offer")
        tab.press("Restore")
        tab.open("Site")
        tab.press("Save")
    assert {"station 1", *due} <= set(Site.load(FILE).stations)


class Relay:
    """Forwards another loopback port to the viewer's, as `ssh -L` does."""

    def __init__(self, host):
        self._target, self._links, self.is_up = ("127.0.0.1", int(host.split(":")[1])), [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://localhost:{self._listener.getsockname()[1]}/"
        threading.Thread(target=self._accept, daemon=True).start()

    def drop(self):
        self.is_up = False
        for link in self._links:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._links.append(self._listener)
        self.drop()
        for link in self._links:
            link.close()

    def _accept(self):
        with suppress(OSError):
            while near_end := self._listener.accept()[0]:
                if not self.is_up:
                    near_end.close()
                    continue
                self._links += (ends := [near_end, socket.create_connection(self._target)])
                for source, sink in ends, ends[::-1]:
                    threading.Thread(target=self._copy, args=(source, sink), daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with suppress(OSError):
            while received := source.recv(1 << 16):
                sink.sendall(received)
            sink.shutdown(socket.SHUT_WR)


def test_77_a_link_that_drops_in_a_drag_loses_no_finished_edit_and_leaves_no_half_one(browser, folder):
    with Server(*SAMPLE.split()) as server, Relay(server.host) as relay:
        tab = Tab(browser, relay.url)
        tab.press("Station")
        tab.click((8, 4))
        tab.page.mouse.move(tab.pixel((8, 4)).real, tab.pixel((8, 4)).imag)
        tab.page.mouse.down()
        tab.page.mouse.move(tab.pixel((8, 8)).real, tab.pixel((8, 8)).imag)
        expect(tab.field("y")).to_have_value(re.compile(r"^(7\.9|8)"))
        relay.drop()
        expect(tab.page.locator("#popup")).to_have_attribute("aria-hidden", "false")
        tab.page.mouse.up()
        relay.is_up = True
        expect(tab.page.locator("#popup")).to_have_attribute("aria-hidden", "true")
        tab.settle()
        shown = float(tab.field("y").input_value())
        tab.type("Station name", "far")
        tab.press("Save")
        assert Site.load(FILE).stations["far"].y == shown and (shown,) in (near(4), near(8))
        tab.page.context.close()
