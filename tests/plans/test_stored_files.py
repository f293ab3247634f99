"""Files exactly as releases wrote them. They must open for ever: add to these, and never edit one."""

from planner import Plan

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
