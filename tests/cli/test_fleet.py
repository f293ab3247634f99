import csv
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from planner import Plan
from planner.cli import main
from planner.fleet import Fleet
from tests.fleet.support import least_gap, run_late
from tests.support import OFFICE, ROOT

HEADER = "name,start_x,start_y,goal_x,goal_y,config\n"
SWAP = HEADER + "=east,6,6,14,6,\nwest,14,6,6,6,robots/cart.yaml\n"
TIMED = "--set", "motion.max_speed=1"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    os.makedirs("jobs/robots")
    shutil.copy(ROOT / "config/cart.yaml", "jobs/robots")

    def command(name, *arguments, sheet=None):
        if sheet:
            Path("jobs/all.csv").write_text(sheet)
        status = main([name, str(OFFICE), *["jobs/all.csv"] * bool(sheet), *arguments])
        out, err = capsys.readouterr()
        return status, out.splitlines(), [line for line in err.splitlines() if "compiling" not in line]

    return command


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_the_plans_orders_summary_and_film_fit_together_and_pass_the_check(run):
    status, _, said = run("fleet", "-o", "out", "--gif", "film.gif", "--gap", "0.2", *TIMED, sheet=SWAP)
    assert status == 0 and said[-1].startswith("planned 2 robots")
    names, files = zip(*((row["name"], f"out/{row['file']}") for row in rows("out/summary.csv")))
    plans = [Plan.load(file) for file in files]
    assert names == ("'=east", "west") and [bool(plan.robot.footprint) for plan in plans] == [False, True]
    orders = [
        (names.index(row["robot"]), int(row["waypoint"]), names.index(row["other"]), int(row["other_waypoint"]))
        for row in rows("out/orders.csv")
    ]
    assert least_gap(plans) >= 0.2 and {run_late(Fleet(plans, orders, [], []), seed) for seed in range(10)} == {None}
    assert Image.open("film.gif").n_frames > 20
    status, lines, _ = run("check", *files)
    assert (status, len(lines), lines[-1]) == (0, 3, "no conflict: the 2 robots keep 0.1 m apart")


def test_the_summary_says_who_waits_where_and_for_whom(run):
    assert run("fleet", "-o", "out", *TIMED, sheet=HEADER + "a,8,6,11,6,\nb,8.8,6.8,8.8,5.2,\n")[0] == 0
    assert [row["waits"].partition(" s ")[2] for row in rows("out/summary.csv")] == ["", "at (8.80, 6.80) for a"]


def test_check_reports_plans_that_meet_and_refuses_to_compare_untimed_ones(run):
    for name, start, goal, timed in ("a", "6", "14", TIMED), ("b", "14", "6", TIMED), ("c", "6", "7", ()):
        run("plan", "--start", start, "6", "--goal", goal, "6", "-o", f"{name}.yaml", *timed)
    status, lines, _ = run("check", "a.yaml", "b.yaml")
    assert status == 1 and lines[-1].startswith("conflict at (10.0") and lines[-1].endswith("a.yaml and b.yaml collide")
    status, _, (line,) = run("check", "a.yaml", "c.yaml")
    assert status == 2 and line.startswith("c.yaml: ")


@pytest.mark.parametrize(
    ("sheet", "options", "words"),
    [
        (HEADER + "a,6,6,14,6,\nb,8,6,14,6,\n", TIMED, "the goals of robot 'a' and robot 'b'"),
        (HEADER + "a,6,6,14,6,\na,8,6,12,6,\n", TIMED, "robot 'a' comes twice"),
        (HEADER + "a,6,6,14,6,lost.yaml\n", TIMED, "lost.yaml"),
        (SWAP.replace("config", "Config file"), TIMED, "must be named 'config'"),
        (HEADER + "a,6,6,14,6,\n" * 501, TIMED, "limit of 500 robots"),
        (SWAP, (), "set 'motion.max_speed'"),
        (SWAP, ("--gap", "-1"), "--gap"),
        (SWAP, ("--gif", "jobs/robots/cart.yaml"), "would overwrite the input"),
    ],
    ids=range(8),
)
def test_bad_jobs_get_one_line_and_no_plan(run, sheet, options, words):
    status, _, (line,) = run("fleet", "-o", "out", *options, sheet=sheet)
    assert status == 2 and words in line and not list(Path().glob("out/*"))
