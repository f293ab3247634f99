"""The page, used with the mouse in Chromium. No test waits for a set time."""

import cmath
import io
import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from planner import Config, Planner, PlanningError, Site, load_map
from planner.plans.export import WRITERS
from tests.viewer.driver import near, shown_poses
from tests.viewer.support import output_of, save_map

WALL = 0x23, 0x27, 0x2E


def is_wall(tab):
    return (np.asarray(Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")) == WALL).all(axis=2)


def test_the_plan_follows_the_mouse_and_downloads_as_the_librarys(view):
    tab, _ = view("office.yaml --config cart.yaml")
    tab.click((3, 3))
    tab.click((15, 6))
    tab.press("Via")
    tab.drag((9, 6), (11, 6))
    tab.drag((3, 3), (2, 2))
    tab.drag((9, 6), (10, 6))
    tab.drag(tab.centre_of(".start.ring"), (4, 2))

    tab.page.mouse.move(tab.pixel((15, 6)).real, tab.pixel((15, 6)).imag)
    tab.page.mouse.down()
    tab.page.mouse.move(tab.pixel((18, 10)).real, tab.pixel((18, 10)).imag, steps=5)
    tab.until(f"document.querySelector('.swept')?.getBoundingClientRect().top < {tab.pixel((18, 10)).imag}")
    tab.page.mouse.up()
    tab.drag(tab.centre_of(".goal.ring"), (18, 11.5))

    start, via, goal = shown_poses(tab)
    assert (start, via, goal) == (near(2, 2, 0), near(10, 6, 0), near(18, 10, 1.57))
    planner = Planner(load_map("office.yaml"), Config.load("cart.yaml"))
    plan = planner.plan(start, goal, [via])
    expect(tab.page.locator(".figure.length")).to_have_text(f"{plan.length:.2f} m")
    expect(tab.page.locator(".figure.clearance")).to_have_text(f"{plan.min_clearance:.2f} m")
    assert abs(tab.centre_of(".map .tightest") - tab.pixel(planner.tightest_spot(plan))) < 3
    for format in WRITERS:
        tab.field("Format").click()
        tab.page.get_by_role("option", name=format).click()
        assert tab.download("Download plan") == plan.dumps(format).encode()
    tab.press("Copy command")
    tab.page.get_by_text("Copied").wait_for()
    assert output_of(tab.page.evaluate("navigator.clipboard.readText()")) == plan.dumps("csv").encode()


def test_a_failure_is_explained_and_the_form_cures_it_and_times_the_plan(view):
    tab, _ = view("office.yaml")
    tab.click((2, 2))
    tab.click((18, 2))
    start, goal = shown_poses(tab)
    with pytest.raises(PlanningError) as failure:
        Planner(load_map("office.yaml")).plan(start, goal)
    expect(tab.page.get_by_role("status")).to_have_text(f"No plan: {failure.value}")
    assert abs(tab.centre_of(".bottleneck") - tab.pixel(failure.value.bottleneck)) < 3

    def floor_colours():
        picture = Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")
        return [picture.getpixel((int(at.real), int(at.imag))) for at in map(tab.pixel, [(3, 3), (17, 3)])]

    before = floor_colours()
    tab.page.get_by_text("Reachable floor").click()
    tab.until("document.querySelector('.map img').src.includes('region=1')")
    assert [old != new for old, new in zip(before, floor_colours())] == [True, False]

    tab.open("Robot")
    tab.type("Radius (m)", "0,15")
    expect(tab.page.get_by_role("alert")).to_contain_text("'Radius' must be a number")
    tab.type("Radius (m)", 0.15)
    tab.type("Top speed (m/s)", 1)
    Path("robot.yaml").write_bytes(tab.download("Download configuration"))
    config = Config().updated({"robot.radius": 0.15, "motion.max_speed": 1})
    assert Config.load("robot.yaml") == config

    duration = f"{Planner(load_map('office.yaml'), config).plan(start, goal).duration:.1f} s"
    expect(tab.page.locator(".figure.duration")).to_have_text(duration)
    tab.press("16x")
    tab.press("Play or pause")
    expect(tab.page.locator(".clock")).to_have_text(duration)
    tab.settle()
    assert abs(tab.centre_of(".robot") - tab.pixel(goal)) < 3


def test_a_site_is_drawn_edited_undone_and_saved_with_all_else_kept(view):
    file, name = Path("warehouse.site.yaml"), '<img src=x onerror="alert(1)">: #1'
    original = file.read_text() + "masks:\n- {speed: office.yaml, base: 9.0}  # by the survey\n"
    file.write_text(original)
    files = sorted(os.listdir())
    tab, server = view(f"warehouse.yaml --site {file}")

    tab.press("Zone")
    for corner in (2, 12), (6, 12), (6, 16), (2, 12):
        tab.click(corner)
    tab.drag((6, 16), (7, 17))
    tab.drag((4, 12), (4, 10.5))
    tab.drag((2, 12), (1, 14))
    tab.page.keyboard.press("Control+z")
    tab.type("Limit (m/s)", 0.4)
    tab.press("Station")
    tab.drag((8, 4), (8, 6))
    tab.type("Station name", "dock")
    expect(tab.page.get_by_role("alert")).to_contain_text("another station is named 'dock'")
    tab.type("Station name", name)
    tab.type("Straight approach (m); negative backs in", 0.5)
    tab.type("Approach speed (m/s)", 0.2)
    tab.type("Dwell (s)", 5)
    tab.click((23, 11))
    tab.page.keyboard.press("Delete")
    tab.settle()

    tab.page.reload()
    tab.calibrate()
    expect(tab.page.locator(".layer-site")).to_contain_text(name[:25])
    assert (tab.page.locator("img").count(), file.read_text()) == (1, original)
    tab.press("Undo")
    tab.press("Redo")
    tab.open("Site")
    tab.press("Save")

    site = Site.load(file)
    assert site.stations[name].pose == near(8, 4, 1.57)
    assert (site.stations[name].approach_speed, site.stations[name].dwell) == (0.2, 5)
    zone = site.zones[-1]
    assert (zone.keepout, zone.max_speed) == (False, 0.4)
    assert zone.polygon == (near(2, 12), near(4, 10.5), near(6, 12), near(7, 17))
    (lost_line,) = set(original.splitlines()) - set(file.read_text().splitlines())
    assert "crossing" in lost_line

    file.write_text(original)
    tab.click((8, 4))
    tab.press("Delete")
    tab.press("Save")
    tab.page.get_by_text("has changed on disk").wait_for()
    assert file.read_text() == original
    tab.button("Read again").click()
    tab.button("Drop my changes").click()
    expect(tab.page.locator(".layer-site")).to_contain_text("crossing")
    assert (server.interrupt(), sorted(os.listdir())) == ((130, "", "interrupted\n"), files)


def test_without_a_site_file_the_site_is_downloaded_and_ctrl_c_prints_it(view):
    tab, server = view("office.yaml")
    tab.click((4, 6))
    tab.click((16, 6))
    tab.press("Zone")
    tab.drag((9, 5.8), (10, 8))
    Path("site.yaml").write_bytes(tab.download("Download site"))
    assert Site.load("site.yaml").zones[0].polygon == (near(9, 5.8), near(10, 5.8), near(10, 8), near(9, 8))
    tab.open("Plan")
    assert tab.download("Download plan") == output_of(tab.page.locator(".command").text_content())
    assert server.interrupt()[:2] == (130, Path("site.yaml").read_text())


def test_a_search_that_never_ends_holds_up_neither_the_page_nor_the_next_plan_nor_ctrl_c(view):
    walls = np.zeros((1200, 2400), bool)  # two halls, joined by a passage whose bends are too sharp
    walls[:, 1140:1260] = True
    walls[500:516, 1140:1208] = walls[500:700, 1192:1208] = walls[684:700, 1192:1260] = False
    tab, server = view(f"{save_map('halls', walls)} --set robot.min_turning_radius=3 --set search.timeout=.inf")
    tab.click((20, 30))

    def ask_for_the_other_hall():
        tab.press("Goal")
        tab.page.mouse.click(tab.pixel((100, 30)).real, tab.pixel((100, 30)).imag)
        expect(tab.page.locator(".waiting")).to_be_visible()
        tab.catch_up()

    ask_for_the_other_hall()
    tab.drag((100, 30), (40, 30))
    assert abs(tab.centre_of(".forwards.track") - tab.pixel((30, 30))) < 3
    ask_for_the_other_hall()
    assert server.interrupt() == (130, "", "interrupted\n")


def test_a_rotated_map_far_from_the_origin_is_drawn_where_its_metres_are(view):
    walls, corner, turn = np.zeros((100, 200), bool), complex(500_000, 5_000_000), cmath.rect(1, 0.6)
    walls[70:80, 150:160] = True
    tab, _ = view(save_map("turned", walls, (corner.real, corner.imag, 0.6)))
    tab.press("Move")
    pillar = corner + turn * (7.75 + 3.75j)

    def find_pillar():
        rows, columns = np.nonzero(is_wall(tab)[50:640, :920])
        pixel = complex(round(np.median(columns)), 50 + round(np.median(rows)))
        assert abs(tab.reading_at(pixel) - pillar) < 0.04
        return pixel

    first = find_pillar()
    tab.drag(first, 400 + 300j)
    assert abs(find_pillar() - (400 + 300j)) < 2
    tab.press("Zoom in")
    assert abs(find_pillar() - (400 + 300j)) > 50


def test_a_map_of_40_million_cells_keeps_thin_walls_and_is_sharp_when_zoomed(view):
    walls = np.zeros((6400, 6400), bool)
    walls[:, 3201] = walls[3190:3210, 3190:3200:2] = True
    tab, _ = view(save_map("large", walls))
    assert is_wall(tab)[100:600, :920].any(axis=1).all()
    tab.page.mouse.move(tab.pixel((160, 160)).real, tab.pixel((160, 160)).imag)
    tab.page.mouse.wheel(0, -1500)
    tab.until("document.querySelector('.map img').src.includes('step=1&')")
    tab.calibrate()
    edges = np.flatnonzero(np.diff(is_wall(tab)[int(tab.pixel((160, 160)).imag), :920])) + 1
    columns = [*range(3190, 3200), 3201, 3202]
    assert edges.tolist() == pytest.approx([tab.pixel((0.05 * column, 160)).real for column in columns], abs=1.5)


def test_no_control_covers_another_or_is_cut_off(view):
    tab, _ = view("warehouse.yaml --site warehouse.site.yaml --config car.yaml --set motion.max_speed=1")
    tab.click((4, 4))
    tab.click((8, 18))
    tab.click((23, 11))
    for size, panel in itertools.product([(1280, 720), (1920, 1080)], ["Plan", "Robot", "Site"]):
        tab.page.set_viewport_size({"width": size[0], "height": size[1]})
        tab.open(panel)
        tab.settle()
        controls = tab.page.locator(".viewer").locator(
            ".map, .q-btn, .q-field, .q-checkbox, .q-tab, .q-slider, .figure, .message, .command, .hint, .key"
        )
        boxes = np.array(controls.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())"))
        low, high = (np.array([[box[x], box[y]] for box in boxes]) for x, y in [("left", "top"), ("right", "bottom")])
        overlaps = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low) > 1).all(axis=2)
        assert not np.triu(overlaps, 1).any()
        assert (low >= 0).all() and (high <= size).all()
