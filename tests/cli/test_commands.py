import csv
import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

from planner import Config, Plan, Planner, load_map
from tests.support import OFFICE, ROOT, dijkstra, judge

PLAN = "plan office.yaml --start 2 2 --goal 18 10"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def save_mask(x, y):
    """A square of 0.4 m about that place."""
    Image.new("L", (2, 2), 0).save("mask.pgm")
    Path("mask.yaml").write_text(f"image: mask.pgm\nresolution: 0.2\norigin: [{x - 0.2}, {y - 0.2}, 0]")
    return shapely.box(x - 0.2, y - 0.2, x + 0.2, y + 0.2)


def test_help_imports_neither_numpy_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "planner", "plan", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    assert "--start X Y [YAW]" in ran.stdout
    assert not re.search(r"\| +(numpy|numba)$", ran.stderr, re.MULTILINE)


@pytest.mark.parametrize("format", ["yaml", "nav2", "path", "csv"])
def test_standard_output_and_the_file_hold_the_librarys_plan(run, format):
    expected = Planner(load_map(OFFICE)).plan((2, 2), (18, 10), [(10, 6)]).dumps(format)
    printed = run(f"{PLAN} --via 10 6 --format {format}")
    assert printed[:2] == (0, expected)
    assert "planned with astar" in printed.err
    assert run(f"{PLAN} --via 10 6 --format {format} -o plan")[:2] == (0, "")
    assert Path("plan").read_text() == expected


def test_negative_numbers_work_as_typed(run):
    Path("moved.yaml").write_text(yaml.safe_dump(yaml.safe_load(OFFICE.read_text()) | {"origin": [-10, -6, 0]}))
    ran = run("plan moved.yaml --start -8. -4 -.5 --goal -1e-3 -1E-3 -3 --format csv")
    assert ran.out.splitlines()[1] == "-8.000000,-4.000000,-0.500000,0"
    assert ran.out.splitlines()[-1] == "-0.001000,-0.001000,-3.000000,0"


def test_set_overrides_the_config_file(run):
    Path("robot.yaml").write_text("robot: {radius: 0.3, padding: 0.01}")
    plan = yaml.safe_load(run(f"{PLAN} --config robot.yaml --set robot.radius=1e-1").out)
    assert (plan["robot"]["radius"], plan["robot"]["padding"]) == (0.1, 0.01)


def test_no_plan_is_explained_and_drawn_and_the_old_plan_kept(run):
    Path("plan.yaml").write_text("before")
    ran = run("plan office.yaml --start 2 2 --goal 18 2 -o plan.yaml --png why.png")
    assert ran[:2] == (1, "")
    assert re.search(r"^no plan: .*0\.40 m.*\[unreachable\]$", ran.err, re.MULTILINE)
    assert (Path("plan.yaml").read_text(), Image.open("why.png").format) == ("before", "PNG")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "COMMAND"),
        ("plan office.yaml --start 2 2", "--goal"),
        ("plan office.yaml --start 2 --goal 3 3", "--start"),
        ("plan office.yaml --start 2 2 --goal -inf 3", "--goal"),
        ("plan office.yaml --start 2 2 nan --goal 3 3", "--start"),
        ("plan lost.yaml --start 2 2 --goal 3 3 -o old.yaml", "lost.yaml"),
        (f"{PLAN} -o old.yaml --set robot.raduis=1", "robot.radius"),
        (f"{PLAN} -o old.yaml --set robot.radius=-1", "-1"),
        (f"{PLAN} -o old.yaml --set robot.radius", "section.key=value"),
        (f"{PLAN} -o old.yaml --png lost/a.png", "lost/a.png"),
        (f"{PLAN} -o . --png a.png", "folder"),
        (f"{PLAN} -o a --png ./a", "another output"),
        (f"{PLAN} --expanded", "--png"),
        (f"{PLAN} -o ./office.yaml", "overwrite"),
        (f"{PLAN} -o link", "overwrite"),
        (f"{PLAN} --config old.yaml -o old.yaml", "overwrite"),
        (f"{PLAN} --keepout mask.yaml --png mask.pgm", "overwrite"),
        ("plan mask.pgm --start 0 0 --goal 0 0 -o mask.yaml", "overwrite"),
        ("inspect mask.yaml --png mask.pgm", "overwrite"),
        ("check office.yaml old.yaml --png old.yaml", "overwrite"),
        ("matrix office.yaml old.yaml -o old.yaml", "overwrite"),
        ("check office.yaml office.yaml", "format"),
    ],
)
def test_bad_input_is_one_line_and_changes_no_file(run, line, named):
    Path("old.yaml").write_text("robot: {}")
    os.symlink("office.yaml", "link")
    save_mask(0, 0)
    before = files()
    ran = run(line)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert named in ran.err
    assert files() == before


def test_a_keepout_zone_fails_the_old_plan_and_bends_the_new_one(run):
    run("plan office.yaml --start 2 6 --goal 18 6 -o old.yaml")
    x, y, _ = min(Plan.load("old.yaml").poses, key=lambda pose: abs(pose[0] - 10))
    zone = save_mask(x, y)
    checked = run("check office.yaml old.yaml --keepout mask.yaml --png unsafe.png")
    place = shapely.Point(*map(float, re.match(r"unsafe at \((.+?), (.+?)\)", checked.out).groups()))
    assert checked.status == 1
    assert place.distance(zone) < 0.35
    run("plan office.yaml --start 2 6 --goal 18 6 -o new.yaml --keepout mask.yaml")
    assert shapely.LineString(Plan.load("new.yaml").poses[:, :2]).distance(zone) >= 0.22


def test_check_uses_the_plans_own_robot_unless_told_otherwise(run):
    run("plan office.yaml --start 2 2 --goal 18 2 --set robot.radius=0.1 -o plan.yaml")
    assert run("check office.yaml plan.yaml").out.startswith("safe")
    assert run("check office.yaml plan.yaml --set robot.radius=0.22").status == 1


def test_check_agrees_with_the_referee_on_nudged_plans(run):
    office, rng, verdicts = load_map(OFFICE), np.random.default_rng(1), set()
    plan = Planner(office).plan((2, 2), (18, 10))
    for _ in range(15):
        nudged = dataclasses.replace(plan, poses=plan.poses + [*rng.normal(0, 0.25, 2), 0])
        nudged.save("plan.yaml")
        unsafe = bool(judge(office, Config(), nudged).faults)
        assert run("check office.yaml plan.yaml").status == unsafe
        verdicts.add(unsafe)
    assert verdicts == {True, False}


def test_inspect_describes_the_map_and_gives_a_usable_place_in_each_region(run):
    ran = run("inspect office.yaml --png regions.png")
    assert "400 x 240 cells of 0.05 m, 20.00 x 12.00 m" in ran.out
    assert f"{(load_map(OFFICE).data == 100).mean():.1%} occupied" in ran.out
    first, second, *_ = (" ".join(place) for place in re.findall(r"at \((.+), (.+)\)", ran.out))
    assert run(f"plan office.yaml --start 2 2 --goal {first}").status == 0
    assert "[unreachable]" in run(f"plan office.yaml --start {first} --goal {second}").err


def test_the_matrix_agrees_with_scipy_and_keeps_names_as_text(run):
    Path("stations.csv").write_text('name;x;y\n=dock;2,01;2,01\n"desk, left";18,01;10,01\nstore;18,01;2,01\n')
    ran = run("matrix office.yaml stations.csv")
    header, *rows = csv.reader(ran.out.splitlines())
    assert header[1:] == [row[0] for row in rows] == ["'=dock", "desk, left", "store"]
    cost, inf = dijkstra(Planner(load_map(OFFICE)), (40, 40))[200, 360], np.inf
    expected = [[0, cost, inf], [cost, 0, inf], [inf, inf, 0]]
    np.testing.assert_allclose(np.array([row[1:] for row in rows], float), expected, rtol=1e-5)
    assert "'store'" in ran.err


def test_compare_shows_costs_within_their_bounds_and_what_a_heuristic_saves(run):
    _, *rows = map(str.split, run("compare office.yaml --start 2.01 2.01 --goal 18.01 10.01").out.splitlines())
    optimum = dijkstra(Planner(load_map(OFFICE)), (40, 40))[200, 360]
    for *_, cost, _, bound, _, _ in rows:
        assert optimum - 1e-3 < float(cost) < float(bound.replace("none", "inf")) * optimum + 1e-3
    by_name = {" ".join(row[:3]): row for row in rows}
    assert by_name["astar manhattan 1"][5] != "1"
    assert int(by_name["astar octile 1"][6]) < int(by_name["astar zero 1"][6])


def test_a_search_can_be_seen_as_text_and_in_the_picture(run):
    assert set("SG*o#") <= set(run(f"{PLAN} --ascii --png plain.png").err.rpartition("planned")[0])
    run(f"{PLAN} --expanded --png expanded.png")
    assert Path("plain.png").read_bytes() != Path("expanded.png").read_bytes()


def test_warmup_says_what_is_ready(run):
    ran = run("warmup --algorithm astar")
    assert (ran.status, "astar is ready" in ran.err, "hybrid" in ran.err) == (0, True, False)
