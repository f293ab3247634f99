"""How soon the viewer shows a dragged plan and a very large map: `python -m benchmarks.viewer`. It needs Chromium."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import datasets, generated
from benchmarks.measure import Targets, markdown_table, seconds
from planner import Config, Planner, load_map
from tests.viewer.driver import ROOT, Server, Tab, chromium

_LARGE_SIDE = 6_400
_MOVES = 120

# Moves the pressed mouse 60 times a second, and notes where the drawn plan ends each time that it has been painted.
_DRAG = """async ([pixels, left, top]) => {
  const map = document.querySelector(".map"), moved = [], painted = [];
  const observer = new MutationObserver(() => {
    const end = document.querySelector(".forwards.track")?.getAttribute("d").trim().split(/[ M]/).pop();
    const note = () => painted.push([performance.now(), ...end.split(",").map(Number)]);
    if (end) requestAnimationFrame(() => setTimeout(note));
  });
  observer.observe(document.querySelector(".layer-answer"), { childList: true });
  const began = performance.now();
  for (const [x, y] of pixels) {
    moved.push(began + (moved.length * 1000) / 60);
    await new Promise((done) => setTimeout(done, moved.at(-1) - performance.now()));
    map.dispatchEvent(new PointerEvent("pointermove", { clientX: x + left, clientY: y + top }));
  }
  await new Promise((done) => setTimeout(done, 1500));
  observer.disconnect();
  return [moved, painted];
}"""


def drag_delays_ms(tab, start, goals):
    """For each move of the goal, the time until a plan to there, or to a later place, is on the screen."""
    for tool, place in ("Start", start), ("Goal", goals[0]):
        tab.press(tool)
        tab.click(place)
    box = tab.page.locator(".map").bounding_box()
    pressed = tab.pixel(goals[0])
    pixels = np.array([tab.pixel(goal) for goal in goals[1:]]) - complex(box["x"], box["y"])
    tab.page.mouse.move(pressed.real, pressed.imag)
    tab.page.mouse.down()
    moved, painted = tab.page.evaluate(_DRAG, [[[at.real, at.imag] for at in pixels.tolist()], box["x"], box["y"]])
    tab.page.mouse.up()
    shown = [(when, abs(pixels - complex(x, y)).argmin()) for when, x, y in painted]
    return [
        min((when for when, move in shown if move >= number and when > sent), default=np.inf) - sent
        for number, sent in enumerate(moved)
    ]


def far_drag(map_path, config_path):
    """A start at one end of the map, and the last part of its plan to the other end, for the goal to move along."""
    planner = Planner(load_map(map_path), Config.load(config_path))
    queries = generated.random_queries(planner.costmap, 30)
    longest = max((plan for plan in planner.plan_many(queries) if hasattr(plan, "poses")), key=lambda plan: plan.length)
    along = np.linspace(0.55 * len(longest.poses), len(longest.poses) - 1, _MOVES + 1).astype(int)
    return longest.poses[0, :2].tolist(), longest.poses[along, :2].tolist()


def dragging(browser, targets):
    map_path = datasets.map_path("warehouse") if datasets.SHARED.is_dir() else ROOT / "maps/warehouse.yaml"
    rows = []
    for robot in "round", "cart", "car":
        config_path = ROOT / "config" / f"{robot}.yaml"
        start, goals = far_drag(map_path, config_path)
        with Server(map_path, "--config", config_path) as server:
            tab = Tab(browser, server.url)
            rows.append([robot, *np.percentile(drag_delays_ms(tab, start, goals), [50, 95], method="higher")])
            tab.page.close()
    print(markdown_table([f"robot on {map_path.name}", "median (ms)", "95th percentile (ms)"], rows))
    for robot, median_ms, _ in rows:
        targets.at_most(f"from a drag to the painted plan, {robot}", median_ms, 100, " ms")


def large_map(browser, folder):
    Image.fromarray(np.where(generated.generate("rooms", _LARGE_SIDE).data[::-1], 0, 254).astype(np.uint8)).save(
        folder / "large.pgm"
    )
    (folder / "large.yaml").write_text(f"image: large.pgm\nresolution: {generated.RESOLUTION}\norigin: [0, 0, 0]\n")
    began = time.perf_counter()
    with Server(folder / "large.yaml") as server:
        tab = Tab(browser, server.url)
        print(f"{_LARGE_SIDE**2:,} cells are on the screen {time.perf_counter() - began:.1f} s after the command")

        def zoom_to_cells():
            tab.page.mouse.wheel(0, -1500)
            tab.until("document.querySelector('.map img').src.includes('step=1&')")

        tab.page.mouse.move(400, 300)
        print(f"and single cells {1000 * seconds(zoom_to_cells):.0f} ms after zooming in")


def main():
    targets = Targets()
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        dragging(browser, targets)
        large_map(browser, Path(folder))
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
