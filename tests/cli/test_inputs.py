from pathlib import Path

import pytest

from planner import values
from planner.cli.inputs import read_pose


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
    assert read_pose("--goal", ["1", "2", "-6.2832"]) == pytest.approx((1, 2, 0), abs=1e-4)
    assert values.pose("goal", (1, 2, 7))[2] == pytest.approx(0.7168, abs=1e-4)
