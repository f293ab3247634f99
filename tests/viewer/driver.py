"""Runs `planner view` in a process of its own, and uses its page in Chromium as a person would."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE_MS = 120_000  # the first plan may have to compile

_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def require(program, name):
    if not program:
        (pytest.fail if os.environ.get("PLANNER_REQUIRE_BROWSER") else pytest.skip)(f"{name} is not on the PATH")


def shown_poses(tab):
    """As the command under the form has them."""
    found = re.findall(r"--(?:start|via|goal)((?: -?\d\S*)+)", tab.page.locator(".command").text_content())
    return [tuple(map(float, words.split())) for words in found]


def near(*numbers):
    return pytest.approx(numbers, abs=0.08)


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


class Server:
    def __init__(self, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "planner", "view", *map(str, arguments), "--no-browser"],
            # NiceGUI does not clean up if it sees pytest's variable.
            env={
                **{key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"},
                "PYTHONPATH": str(ROOT),
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        said = ""
        while not (address := re.search(r"http://(127\.0\.0\.1:\d+)/", said)):
            said += (line := self.process.stderr.readline())
            assert line, said
        self.url, self.host = address[0], address[1]

    def interrupt(self):
        """Presses Ctrl-C. Returns the exit status, standard output, and what else was said but for compiling."""
        self.process.send_signal(signal.SIGINT)
        out, err = self.process.communicate(timeout=PATIENCE_MS / 1000)
        return self.process.returncode, out, re.sub("compiling for this machine.*\n", "", err)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


class Tab:
    """Places are `(x, y)` in metres. It learns where they are on the screen from the page's own readout."""

    def __init__(self, browser, url, size=(1280, 720)):
        context = browser.new_context(
            viewport={"width": size[0], "height": size[1]}, permissions=["clipboard-read", "clipboard-write"]
        )
        context.set_default_timeout(PATIENCE_MS)
        self.page, self.requested, self.errors = context.new_page(), [], []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.goto(url)
        self.calibrate()

    def calibrate(self):
        self.page.locator(".map img").wait_for(state="attached")
        box = self.page.locator(".map").bounding_box()
        first, last = (complex(box["x"] + x, box["y"] + box["height"] - 40) for x in (20, box["width"] - 20))
        self._pixel, self._place = first, self.reading_at(first)
        self.pixel_m = (self.reading_at(last) - self._place).real / (last - first).real

    def reading_at(self, pixel):
        readout = self.page.locator(".pointer")
        self.page.mouse.move(1, 1)
        self.until("!document.querySelector('.pointer')")
        self.page.mouse.move(pixel.real, pixel.imag)
        return complex(*map(float, re.findall(r"-?[\d.]+", readout.text_content())))

    def until(self, condition):
        self.page.wait_for_function(f"() => {condition}")

    def pixel(self, place):
        return self._pixel + (complex(*place) - self._place).conjugate() / self.pixel_m

    def centre_of(self, selector, number=0):
        """Read in one step, because the page replaces a shape whenever it changes."""
        found = f"document.querySelectorAll({selector!r})[{number}]?.getBoundingClientRect().toJSON()"
        box = self.page.wait_for_function(f"() => {found}").json_value()
        return complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def click(self, place):
        self.page.mouse.click(self.pixel(place).real, self.pixel(place).imag)
        self.settle()

    def drag(self, source, target, steps=4):
        """Each end is a place, or a pixel as a complex number."""
        source, target = (end if isinstance(end, complex) else self.pixel(end) for end in (source, target))
        self.page.mouse.move(source.real, source.imag)
        self.page.mouse.down()
        self.page.mouse.move(target.real, target.imag, steps=steps)
        self.page.mouse.up()
        self.settle()

    def catch_up(self):
        """Waits until the server has dealt with all that was done so far, by the readout's round trip."""
        self.reading_at(self._pixel)

    def settle(self):
        self.catch_up()
        self.until("!document.querySelector('.busy')")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def open(self, panel):
        self.page.get_by_role("tab", name=panel).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def type_only(self, label, text):
        self.field(label).click()
        for key in "Control+a", "Backspace":
            self.page.keyboard.press(key)
        self.page.keyboard.type(str(text))

    def type(self, label, text):
        self.type_only(label, text)
        self.key("Enter")

    def key(self, name):
        self.page.keyboard.press(name)
        self.settle()

    def text(self, selector):
        return " ".join(self.page.locator(selector).all_text_contents())

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path().read_bytes()
