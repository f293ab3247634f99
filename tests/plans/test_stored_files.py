"""Files exactly as releases wrote them. They must open for ever: add to these, and never edit one."""

import pytest
import yaml

from planner import InputError, Plan

PLAN_1 = """\
format: octile-plan/1
frame_id: map
map: office.yaml
algorithm: hybrid
robot: {footprint: [[0.500000, 0.200000], [0.500000, -0.200000], [-0.100000, 0.000000]], padding: 0.050000, \
min_turning_radius: 0.400000, reverse: true}
allow_unknown: true
inflate_unknown: false
length: 0.200000
cost: 0.450000
bound: null
min_clearance: 0.184000
escape_length: 0.100000
goal_offset: 0.025000
waypoints:
- {x: 1.000000, y: -2.000000, yaw: 0.000000}
- {x: 1.100000, y: -2.000000, yaw: 0.000000}
- {x: 1.000000, y: -2.000000, yaw: 0.000000, reverse: true}
"""


def test_a_plan_in_format_1_opens_whole(tmp_path):
    (tmp_path / "plan.yaml").write_text(PLAN_1)
    plan = Plan.load(tmp_path / "plan.yaml")
    assert plan.poses.tolist() == [[1, -2, 0], [1.1, -2, 0], [1, -2, 0]]
    assert plan.reverse.tolist() == [False, False, True]
    assert plan.robot.footprint == ((0.5, 0.2), (0.5, -0.2), (-0.1, 0))
    assert (plan.escape_length, plan.goal_offset, plan.allow_unknown) == (0.1, 0.025, True)
    assert plan.dumps() == PLAN_1


def test_a_plan_in_format_1_for_unmapped_space_on_a_turned_map_opens_whole(tmp_path):
    text = PLAN_1.replace("inflate_unknown: false", "inflate_unknown: auto").replace(
        "waypoints", "map_yaw: 0.500000\nwaypoints"
    )
    (tmp_path / "plan.yaml").write_text(text)
    plan = Plan.load(tmp_path / "plan.yaml")
    assert (plan.inflate_unknown, plan.map_yaw) == ("auto", 0.5)
    assert plan.dumps() == text


PLAN_2 = """\
format: octile-plan/2
frame_id: map
map: office.yaml
algorithm: hybrid
robot: {radius: 0.220000, padding: 0.000000, min_turning_radius: 0.000000, reverse: true}
allow_unknown: false
inflate_unknown: false
length: 0.500000
cost: 0.500000
bound: null
min_clearance: 0.184000
escape_length: 0.000000
goal_offset: 0.000000
motion_model: arcs
motion: {max_speed: 1.000000, max_reverse_speed: null, max_acceleration: 0.500000, max_lateral_acceleration: 0.500000, \
max_yaw_rate: 1.000000, max_yaw_acceleration: 2.000000, max_curvature_rate: 1.000000}
stops: [2]
waypoints:
- {x: 1.000000, y: 2.000000, yaw: 0.000000, time: 0.000000, speed: 0.000000, yaw_rate: 0.000000}
- {x: 0.750000, y: 2.000000, yaw: 0.000000, time: 1.000000, speed: 0.500000, yaw_rate: 0.000000, reverse: true}
- {x: 0.500000, y: 2.000000, yaw: 0.000000, time: 2.000000, speed: 0.000000, yaw_rate: 0.000000, reverse: true}
- {x: 0.500000, y: 2.000000, yaw: 0.250000, time: 2.500000, speed: 0.000000, yaw_rate: 1.000000}
- {x: 0.500000, y: 2.000000, yaw: 0.500000, time: 3.000000, speed: 0.000000, yaw_rate: 0.000000}
"""


@pytest.mark.parametrize("text", [PLAN_2, yaml.safe_dump(yaml.safe_load(PLAN_2))], ids=["as saved", "laid out anew"])
def test_a_plan_in_format_2_opens_whole(text, tmp_path):
    (tmp_path / "plan.yaml").write_text(text)
    plan = Plan.load(tmp_path / "plan.yaml")
    assert (plan.duration, plan.stops, plan.motion.max_speed) == (3, [2], 1)
    assert plan.sample([0.5, 2.25]).ravel() == pytest.approx([0.9375, 2, 0, 0.5, 2, 0.0625])
    assert plan.dumps() == PLAN_2


def test_a_plan_in_format_2_that_starts_under_way_opens_whole(tmp_path):
    text = PLAN_2.replace("motion_model", "start_offset: 0.030000\nmotion_model").replace("time: 1.0", "time: 0.5")
    text = text.replace("time: 0.000000, speed: 0.000000", "time: 0.000000, speed: 0.500000")
    (tmp_path / "plan.yaml").write_text(text)
    plan = Plan.load(tmp_path / "plan.yaml")
    assert (plan.start_offset, plan.speeds[0]) == (0.03, 0.5)
    assert plan.sample([0.25])[0] == pytest.approx([0.875, 2, 0])
    assert plan.dumps() == text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("plan/2", "plan/1", "needs 'format: octile-plan/2'"),
        ("time: 2.500000", "time: 1.500000", "waypoint 3: 'time' must not go back"),
        ("speed: 0.500000", "speed: -0.500000", "waypoint 1: 'speed'"),
        (" time: 2.500000,", "", "waypoint 3: 'time' is missing"),
        ("stops: [2]", "stops: [5]", "'stops'"),
        ("stops: [2]", "stops: [1.5]", "'stops'"),
        ("model: arcs", "model: hops", "'motion_model'"),
        ("motion: {", "# {", "both 'motion' and a 'time'"),
    ],
)
def test_a_damaged_plan_in_format_2_is_refused(old, new, words, tmp_path):
    (tmp_path / "plan.yaml").write_text(PLAN_2.replace(old, new))
    with pytest.raises(InputError, match=words):
        Plan.load(tmp_path / "plan.yaml")
