"""Editing with real keys and a real mouse: nothing is lost, and the page shows what it means."""

import signal
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from planner import Site
from tests.viewer.driver import near, shown_poses

FILE = Path("warehouse.site.yaml")
SAMPLE = f"warehouse.yaml --site {FILE}"
HEAD = "# Hall 2\nformat: octile-site/1\n"
WEST, MIDDLE, EAST = (f"polygon: [[{x}, 12], [{x + 2}, 12], [{x + 2}, 16], [{x}, 16]], cost: 5" for x in (1, 4, 7))
CLOSED = "".join(f"  - [{x}, {y}]  # {x} {y}\n" for x, y in [(1, 12), (3, 12), (3, 16), (1, 16), (1.0, 12)])


def select(tab, place):
    tab.press("Move")
    tab.click(place)


def save(tab):
    tab.open("Site")
    tab.press("Save")


def rename(tab):
    select(tab, (2, 14))
    tab.type("Zone name", "ramp")


def delete(tab):
    select(tab, (2, 14))
    tab.key("Delete")


def draw(tab):
    tab.press("Zone")
    tab.drag((4, 12), (6, 16))
    tab.type("Corners", "[[4, 12], [6, 12], [6, 16]]")


def move_corner(tab):
    select(tab, (2, 14))
    tab.type("Corners", "[[1, 12], [3, 12], [3.5, 16], [1, 16]]")


DRAWN = '- {name: "zone 1", polygon: [[4.0, 12.0], [6.0, 12.0], [6.0, 16.0]], keepout: true}\n'
SAVES = {
    "74 tab": (f"{HEAD}zones:\n- {{name: a, {WEST}}}\t# wet\n", rename, "name: a", 'name: "ramp"'),
    "74 byte-order mark": ("\ufeffformat: octile-site/1\n# Hall 2\n", draw, "/1\n", f"/1\nzones:\n{DRAWN}"),
    "74 dash": (
        f"{HEAD}zones:\n- # no-go area\n  {{{WEST}}}\n- {{name: b, {EAST}}}  # dry\n",
        delete,
        f"- # no-go area\n  {{{WEST}}}\n",
        "",
    ),
    "75 list": (f"{HEAD}zones: [\n  {{name: a, {WEST}}},  # wet\n  {{{EAST}}}  # dry\n]\n", rename, ": a", ': "ramp"'),
    "75 zone": (
        f"{HEAD}zones:\n- {{  # wet\n  {WEST}  # survey\n  }}\n",
        rename,
        "  # survey\n",
        ',  # survey\n  name: "ramp"\n',
    ),
    "75 closed": (f"{HEAD}zones:\n- cost: 5\n  polygon:\n{CLOSED}", move_corner, "[3, 16]", "[3.5, 16]"),
    "75 unnamed": (f"{HEAD}zones:\n- {{{WEST}}}\n- {{{MIDDLE}}}\n- {{{EAST}}}\n", delete, f"- {{{WEST}}}\n", ""),
}


@pytest.mark.parametrize("case", SAVES)
def test_saving_changes_only_what_was_edited(view, case):
    text, edit, before, after = SAVES[case]
    FILE.write_text(text)
    tab, _ = view(SAMPLE)
    edit(tab)
    save(tab)
    assert FILE.read_text() == text.replace(before, after)


def test_74_a_save_that_must_drop_a_comment_asks_first(view):
    FILE.write_text(text := f"{HEAD}zones:\n- cost: 5\n  polygon:\n{CLOSED}")
    tab, _ = view(SAMPLE)
    select(tab, (2, 14))
    tab.page.mouse.dblclick(tab.pixel((3, 16)).real, tab.pixel((3, 16)).imag)
    tab.settle()
    tab.button("Save").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("would lose:\n# 3 16")
    assert FILE.read_text() == text
    tab.button("Save anyway").click()
    expect(tab.page.locator(".site-state")).to_contain_text("saved")
    assert FILE.read_text() == text.replace("  - [3, 16]  # 3 16\n", "")


@pytest.mark.parametrize(
    ("label", "typed", "why"),
    [("Limit (m/s)", "0,5", "'Limit' must be a number"), ("Zone name", "walkway", "another zone is named 'walkway'")],
)
def test_76_a_refusal_outlasts_its_form_and_save_points_to_it(view, label, typed, why):
    original = FILE.read_text()
    tab, _ = view(SAMPLE)
    select(tab, (23, 11))
    tab.type("Cost (1-99)", 9)
    tab.type_only(label, typed)
    tab.click((8, 4))
    expect(tab.field(label)).to_have_count(0)
    expect(tab.page.get_by_role("alert")).to_contain_text(why)
    tab.button("Save").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text(f"of zone 'crossing' was refused: {why}")
    tab.button("Cancel").click()
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    assert FILE.read_text() == original
    tab.click((23, 11))
    tab.type(label, 0.5)
    tab.press("Save")
    assert FILE.read_text() != original and tab.text(".refusal") == ""


def test_78_a_drag_that_is_refused_or_cancelled_changes_nothing(view):
    tab, _ = view(SAMPLE)
    select(tab, (23, 11))
    corners = tab.field("Corners").input_value()
    tab.drag((22, 10), (27, 12), steps=20)
    expect(tab.page.get_by_role("alert")).to_contain_text("'Corners' crosses itself")
    tab.page.mouse.move(tab.pixel((22, 10)).real, tab.pixel((22, 10)).imag)
    tab.page.mouse.down()
    tab.page.mouse.move(tab.pixel((21, 9)).real, tab.pixel((21, 9)).imag, steps=3)
    expect(tab.field("Corners")).not_to_have_value(corners)
    tab.page.keyboard.press("Escape")
    tab.page.mouse.up()
    tab.settle()
    assert (tab.field("Corners").input_value(), tab.button("Undo").is_enabled()) == (corners, False)


def test_79_backspace_takes_the_last_corner_and_nothing_behind_a_dialog(view):
    tab, _ = view(SAMPLE)
    select(tab, (23, 11))
    tab.press("Zone")
    for corner in (2, 12), (6, 12), (8, 14):
        tab.click(corner)
    tab.key("Backspace")
    tab.click((6, 16))
    tab.key("Enter")
    tab.button("Read again").click()
    expect(tab.button("Cancel")).to_be_visible()
    for key in "Backspace", "Control+z":
        tab.page.keyboard.press(key)
    tab.button("Cancel").click()
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    save(tab)
    zones = Site.load(FILE).zones
    assert (len(zones), zones[-1].polygon) == (8, (near(2, 12), near(6, 12), near(6, 16)))


def test_80_the_status_follows_the_disk_and_reading_again_keeps_the_work(view):
    original = FILE.read_text()
    tab, _ = view(SAMPLE)
    select(tab, (23, 11))
    status = tab.page.locator(".site-state")
    FILE.write_text(original.replace("cost: 60", "cost: 70"))
    expect(status).to_have_text(f"{FILE}: changed on disk")
    tab.type("Limit (m/s)", 0.2)
    FILE.rename("moved.yaml")
    expect(status).to_have_text(f"{FILE}: missing, and edited here")
    tab.press("Read again")
    expect(tab.page.get_by_role("alert")).to_contain_text("is not on disk")
    assert (tab.field("Limit (m/s)").input_value(), tab.button("Undo").is_enabled()) == ("0.2", True)
    Path("moved.yaml").rename(FILE)
    expect(status).to_contain_text("changed on disk")
    tab.button("Read again").click()
    tab.button("Keep my changes").click()
    expect(status).to_have_text(f"{FILE}: edited")
    tab.press("Save")
    assert FILE.read_text() == original.replace("cost: 60", "cost: 70").replace("speed: 0.3", "speed: 0.2")


def test_81_there_is_one_undo_and_fields_show_what_the_plan_uses(view):
    tab, _ = view("office.yaml --set robot.radius=0.3")
    tab.click((4, 6))
    tab.click((16, 6))
    tab.open("Robot")
    radius = tab.field("Radius (m)")
    tab.type("Radius (m)", 0.35)
    tab.drag((16, 6), (14, 6))
    tab.key("Control+z")
    assert radius.input_value() == "0.35"
    tab.type("Top speed (m/s)", 1)
    tab.type("Top speed (m/s)", "")
    tab.type_only("Radius (m)", 7)
    for shown in ("0.35", ""), ("0.35", "1.0"), ("0.35", ""), ("0.3", ""):
        tab.key("Control+z")
        assert (radius.input_value(), tab.field("Top speed (m/s)").input_value()) == shown
    tab.type("Radius (m)", 0.35)
    tab.type("Radius (m)", "wide")
    tab.click((10, 6))
    expect(radius).to_have_value("0.35")
    tab.open("Plan")
    assert "--set robot.radius=0.35 -o" in tab.text(".command") and shown_poses(tab)[1] == near(16, 6)


def test_82_playback_skips_frames_while_the_browser_is_behind(view):
    tab, _ = view("warehouse.yaml --set motion.max_speed=0.1")
    tab.click((4, 4))
    tab.click((38, 12))
    frames = []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    tab.page.reload()
    tab.calibrate()
    tab.page.context.new_cdp_session(tab.page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
    tab.button("Play or pause").click()
    expect(tab.page.locator(".clock")).not_to_have_text("0.0 s")
    # While the browser paints nothing, nothing may queue up for it.
    tab.page.evaluate("() => { window.paint = requestAnimationFrame; window.requestAnimationFrame = () => {}; }")
    tab.page.wait_for_timeout(1000)
    count = len(frames)
    tab.page.wait_for_timeout(2000)
    assert len(frames) - count < 10


def test_83_the_tool_in_hand_decides_what_a_click_does(view):
    tab, _ = view(SAMPLE)
    tab.click((16, 4.5))
    below = tab.pixel((16, 4.5)) + 36j
    tab.drag(below, below)
    assert shown_poses(tab)[0] == near(16, 4.5)
    tab.drag((16, 4.5), (8, 4.5))
    start, goal = shown_poses(tab)
    assert (start, len(goal)) == (near(8, 4.5), 2)


def test_84_an_edit_that_changes_more_than_it_was_asked_to_says_so(view):
    tab, _ = view(SAMPLE)
    for tool, place in ("Start", (8, 4)), ("Goal", (2, 2)):
        tab.press(tool)
        tab.click(place)
    tab.open("Site")
    tab.field("Station or zone").click()
    tab.page.get_by_role("option", name="dock (station)").click()
    tab.press("Delete")
    assert tab.text(".notice") == "The goal is no longer station 'dock', so the plan no longer docks there."
    draw(tab)
    tab.page.get_by_role("checkbox", name="One-way").click()
    expect(tab.page.locator(".notice")).to_contain_text("no longer a keepout")
    tab.click((1, 8))
    tab.type("Limit (m/s)", 0.4)
    assert "'dock leveller' is a keepout" in tab.text(".notice")
    save(tab)
    assert [zone.keepout for zone in Site.load(FILE).zones[-2:]] == [True, False]


def test_85_an_empty_file_is_a_site_and_a_name_that_cannot_be_saved_is_refused(view):
    FILE.write_text("")
    tab, _ = view(SAMPLE)
    tab.press("Station")
    tab.click((8, 4))
    tab.field("Station name").fill("n" * 1100)
    tab.key("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("100 characters, not 1,100")
    tab.press("Dismiss")
    tab.press("Save")
    assert list(Site.load(FILE).stations) == ["station 1"]


@pytest.mark.parametrize("pause_seconds", [0.01, 0.05, 0.15])
def test_85_two_quick_ctrl_cs_leave_no_traceback(view, pause_seconds):
    _, server = view("office.yaml")
    server.process.send_signal(signal.SIGINT)
    time.sleep(pause_seconds)
    assert server.interrupt() == (130, "", "interrupted\n")


def test_85_the_robot_shows_at_the_start_and_a_failure_has_a_ring_and_the_panels_words(view):
    tab, _ = view("office.yaml --set motion.max_speed=1")
    tab.click((4, 6))
    tab.click((16, 6))
    assert abs(tab.centre_of(".robot") - tab.pixel((4, 6))) < 3
    tab.open("Robot")
    tab.type("Timeout (s)", 1e-9)
    expect(tab.page.get_by_role("status")).to_contain_text("'Timeout'")
    assert abs(tab.centre_of(".trouble") - tab.pixel((16, 6))) < 3


def test_85_a_narrow_window_has_a_map_as_wide_as_itself_and_every_control(view):
    tab, _ = view(SAMPLE)
    tab.page.set_viewport_size({"width": 640, "height": 720})
    tab.until("document.querySelector('.map').clientWidth > 600")
    tab.open("Robot")
    tab.button("Download configuration").scroll_into_view_if_needed()
    expect(tab.button("Download configuration")).to_be_in_viewport(ratio=0.9)
    assert tab.page.evaluate("document.querySelector('.viewer').scrollWidth") <= 640
