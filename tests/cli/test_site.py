from pathlib import Path

import pytest

from planner import Plan

SITE = """format: octile-site/1
stations:
  desk: {x: 2, y: 2}
  007: {x: 4, y: 6}
  $\\bad$: {x: 10, y: 6}
  =door: {x: 18, y: 10}
zones:
- {name: hall, polygon: [[6, 4], [8, 4], [8, 8], [6, 8]], max_speed: 0.3}
"""
ON_SITE = "office.yaml --site site.yaml"


@pytest.fixture(autouse=True)
def site(run):
    Path("site.yaml").write_text(SITE)


def test_a_tour_lists_its_arrivals_and_passes_the_check(run):
    ran = run(
        f"tour {ON_SITE} --start desk --visit =door 007 --goal desk --set motion.max_speed=1 -o t.yaml --png t.png"
    )
    plan = Plan.load("t.yaml")
    assert ran.status == 0 and len(plan.stops) == 2 and "'007'" in ran.err
    assert all(f"{plan.times[stop]:.1f} s" in ran.err for stop in plan.stops)
    assert run(f"check {ON_SITE} t.yaml").status == 0


def test_check_names_the_zone_that_a_plan_speeds_in(run):
    run("plan office.yaml --start 2 2 --goal 18 10 --set motion.max_speed=1 -o p.yaml")
    ran = run(f"check {ON_SITE} p.yaml")
    assert ran.status == 1 and "zone 'hall' allows 0.3" in ran.out


def test_names_stand_for_poses(run):
    assert run(f"plan {ON_SITE} --start desk --goal 007").out == run(f"plan {ON_SITE} --start 2 2 --goal 4 6").out
    assert "did you mean 'desk'" in run(f"plan {ON_SITE} --start dsk --goal 007").err
    assert "'007' at (4.00, 6.00), in region 1" in run(f"inspect {ON_SITE}").out
    assert run(f"matrix {ON_SITE}").out.startswith("name,desk,007,$\\bad$,'=door\n")
    Path("s.csv").write_text("name\n007\ndesk\n")
    assert run(f"matrix {ON_SITE} s.csv").out.startswith("name,007,desk\n")


def test_a_matrix_in_seconds_has_the_durations_of_plans_that_dock(run):
    Path("site.yaml").write_text(SITE.replace("y: 2}", "y: 2, yaw: 3.14, approach: 0.5, approach_speed: 0.1}"))
    Path("s.csv").write_text("name\n007\ndesk\n")
    timed = f"{ON_SITE} --set motion.max_speed=1"
    run(f"plan {timed} --start 007 --goal desk -o p.yaml")
    for sheet, row, column in ("", 2, 1), ("s.csv", 1, 2):
        seconds = run(f"matrix {timed} --seconds {sheet}").out.splitlines()[row].split(",")[column]
        assert float(seconds) == pytest.approx(Plan.load("p.yaml").duration, abs=1e-5)
    untimed = run(f"matrix {ON_SITE} --seconds")
    assert untimed.status == 2 and "motion.max_speed" in untimed.err


def test_a_batch_takes_names_and_does_not_resume_under_other_rules(run):
    Path("q.csv").write_text("start,goal,goal_x,goal_y\ndesk,007,,\n007,,18,10\n")
    line = f"batch {ON_SITE} q.csv -o out --resume"
    assert run(line).status == 0 and "2 finished before" in run(line).err
    Path("site.yaml").write_text(SITE.replace("x: 2,", "x: 2.1,"))
    assert "1 finished before" in run(line).err
    Path("site.yaml").write_text(SITE.replace("0.3", "0.4"))
    assert "another site" in run(line).err


def test_an_output_may_not_replace_the_site_or_its_masks(run):
    Path("mask.yaml").write_text(Path("office.yaml").read_text())
    Path("site.yaml").write_text(SITE + "masks: [{keepout: mask.yaml}]")
    for output in "site.yaml", "mask.yaml":
        assert "would overwrite" in run(f"plan {ON_SITE} --start desk --goal 007 -o {output}").err
