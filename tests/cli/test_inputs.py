from pathlib import Path

import pytest

from planner.base import values
from planner.cli.inputs import read_place


@pytest.mark.parametrize(
    "poses", ["--start 2 2 --goal 5 5 180", "--start 2 2 -90 --goal 5 5", "--start 2 2 --via 3 3 7 --goal 5 5"]
)
def test_a_typed_yaw_beyond_a_full_turn_is_refused_with_a_hint_at_degrees(run, poses):
    status, _, err = run(f"plan office.yaml {poses}")
    assert status == 2 and "degrees" in err and err.count("\n") == 1


def test_a_sheets_yaw_beyond_a_full_turn_is_refused_by_line_and_column(run):
    Path("queries.csv").write_text("start_x,start_y,goal_x,goal_y,goal_yaw\n2,2,3,3,1\n2,2,3,3,90\n")
    status, _, err = run("batch office.yaml queries.csv -o plans")
    assert status == 2 and "line 3: 'goal_yaw'" in err and "90 degrees is 1.5708" in err


def test_a_rounded_full_turn_may_be_typed_and_python_wraps_any_yaw():
    assert read_place("--goal", ["1", "2", "-6.2832"]) == pytest.approx((1, 2, 0), abs=1e-4)
    assert values.pose("goal", (1, 2, 7))[2] == pytest.approx(0.7168, abs=1e-4)


def test_config_files_count_in_order_and_set_may_give_the_size(run):
    Path("costmap.yaml").write_text("global_costmap: {footprint_padding: 0.02, inflation_radius: 0.4}")
    Path("padding.yaml").write_text("footprint_padding: 0.05")
    line = "inspect office.yaml --config costmap.yaml --config padding.yaml"
    status, _, err = run(line)
    assert status == 2 and "size is missing" in err and err.count("\n") == 1
    assert "a robot 0.50 m wide" in run(f"{line} --set robot.radius=0.2").out


def test_no_config_file_may_be_overwritten(run):
    for name in "ab":
        Path(f"{name}.yaml").write_text("robot: {radius: 0.2}")
    status, _, err = run("plan office.yaml --start 2 2 --goal 3 3 --config a.yaml --config b.yaml -o a.yaml")
    assert status == 2 and "overwrite" in err
