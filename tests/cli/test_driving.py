import csv

import pytest
from PIL import Image

from planner import Config, InputError, Plan
from planner.cli import main
from tests.scenes import ROBOTS, floor, planner_for
from tests.support import OFFICE

QUERY = ["plan", str(OFFICE), "--start", "2", "2", "0", "--goal", "10", "6", "0", "--approach", "0.5"]
TIMED = ["--set", "motion.max_speed=0.8"]
NAV2 = """\
global_costmap: {global_costmap: {ros__parameters: {robot_radius: 0.2}}}
velocity_smoother:
  ros__parameters:
    max_velocity: [0.7, 0.0, 1.5]
    min_velocity: [-0.3, 0.0, -1.2]
    max_accel: [2.0, 0.0, 3.0]
    max_decel: [-1.0, 0.0, -3.5]
"""


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nav2.yaml").write_text(NAV2)


def test_the_suffix_chooses_csv_which_has_distance_curvature_time_and_speed(capsys):
    assert main([*QUERY, *TIMED, "-o", "plan.CSV", "--png", "plan.png"]) == 0
    with open("plan.CSV") as file:
        *_, last = csv.DictReader(file)
    assert list(last) == ["x", "y", "yaw", "reverse", "distance", "curvature", "time", "speed"]
    assert f"{float(last['distance']):.2f} m, {float(last['time']):.1f} s" in capsys.readouterr().err
    assert main([*QUERY, "--format", "yaml", "-o", "plan.csv", "--png", "untimed.png"]) == 0
    assert Plan.load("plan.csv").duration is None
    with Image.open("plan.png") as timed, Image.open("untimed.png") as untimed:
        assert timed.height > untimed.height + 200


def test_check_holds_a_timed_plan_to_its_own_limits_or_to_others(capsys):
    main([*QUERY, *TIMED, "-o", "plan.yaml"])
    check = ["check", str(OFFICE), "plan.yaml"]
    assert main(check) == main([*check, "--config", "nav2.yaml"]) == 0
    assert "keep the motion limits" in capsys.readouterr().out
    assert main([*check, "--config", "nav2.yaml", "--set", "motion.max_acceleration=0.1"]) == 1
    assert main([*check, "--set", "motion.max_speed=0.5"]) == 1
    assert "0.8 where 'motion.max_speed' is 0.5" in capsys.readouterr().out


def test_a_batch_saves_timed_plans(tmp_path):
    (tmp_path / "queries.csv").write_text("name,start_x,start_y,goal_x,goal_y\none,2,2,10,6\n")
    assert main(["batch", str(OFFICE), "queries.csv", "-o", "out", "--config", "nav2.yaml", "--nav2-limits"]) == 0
    assert Plan.load("out/one.yaml").speeds.max() == 0.7


def test_nav2s_limits_are_taken_only_on_request():
    assert Config.load("nav2.yaml").motion == Config().motion
    motion = Config.load("nav2.yaml", nav2_limits=True, overrides={"motion.max_speed": 0.6}).motion
    assert (motion.max_speed, motion.max_reverse_speed, motion.max_acceleration) == (0.6, 0.3, 1.0)
    assert (motion.max_yaw_rate, motion.max_yaw_acceleration) == (1.2, 3.0)


@pytest.mark.parametrize("text", [NAV2.partition("velocity")[0], "robot: {radius: 0.2}", NAV2.replace("0.7, 0.0,", "")])
def test_limits_that_are_asked_for_and_missing_or_wrong_are_an_error(text, tmp_path):
    (tmp_path / "nav2.yaml").write_text(text)
    with pytest.raises(InputError, match=r"asked for|max_velocity"):
        Config.load("nav2.yaml", nav2_limits=True)


@pytest.mark.parametrize("settings", [{}, ROBOTS["cart"]])
def test_the_tightest_spot_is_in_the_door(settings):
    planner = planner_for(floor(12, 8, (6, 0, 6.1, 3.5), (6, 4.5, 6.1, 8)), settings)
    assert planner.tightest_spot(planner.plan((2, 3, 0), (10, 5, 0))) == pytest.approx((6, 4), abs=0.7)


def test_a_replan_under_way_replaces_its_previous_plan_and_passes_the_check(capsys):
    assert main([*QUERY, *TIMED, "-o", "plan.yaml"]) == 0
    first = Plan.load("plan.yaml")
    x, y, yaw = first.sample([5])[0]
    moving = ["--start", str(x + 0.02), str(y - 0.03), str(yaw), "--velocity", "0.6", "0", "-0.0"]
    assert main([*QUERY, *TIMED, *moving, "--previous", "plan.yaml", "-o", "plan.yaml"]) == 0
    plan = Plan.load("plan.yaml")
    assert plan.speeds[0] == 0.6
    assert 0 < plan.start_offset < 0.04
    assert plan.duration == pytest.approx(first.duration - 5, abs=0.3)
    assert "m from the robot" in capsys.readouterr().err
    assert main(["check", str(OFFICE), "plan.yaml"]) == 0


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("--velocity 1 0", 2, "expected 3 arguments"),
        ("--velocity 0,5 0 0", 2, "'--velocity' must be forward and leftward speed"),
        ("--velocity 0.5 0 0 --start 2 2", 2, "the start needs a yaw"),
        ("--velocity 3 0 0 --start 2 2 3.14", 1, "takes 9.00 m to stop"),
        ("--previous nav2.yaml", 2, "nav2.yaml"),
        ("--previous plan.yaml --png plan.yaml", 2, "would overwrite the input"),
        ("--previous plan.yaml -o plan.yaml --format csv", 2, "would overwrite the input"),
    ],
)
def test_what_cannot_be_done_under_way_is_said(words, status, said, capsys):
    assert main([*QUERY, *TIMED, "-o", "plan.yaml"]) == 0
    assert main([*QUERY, *TIMED, *words.split()]) == status
    assert said in capsys.readouterr().err
