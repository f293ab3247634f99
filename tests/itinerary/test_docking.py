import math

import numpy as np
import pytest

from planner import InputError, PlanningError
from tests.scenes import ROBOTS, floor, planner_for
from tests.support import judge

HALL, DOCK = floor(12, 8, (5, 0, 5.5, 4)), (9.0, 4.0, 0.0)
ALL_ROBOTS = {"disc": {}, **ROBOTS}
each_robot = pytest.mark.parametrize("robot", ALL_ROBOTS)
each_gear = pytest.mark.parametrize("length", [1.5, -1.5])


def docked(robot, start, length, settings=None, goal=DOCK, via=None):
    planner = planner_for(HALL, ALL_ROBOTS[robot] | ({"robot.reverse": True} if length < 0 else {}) | (settings or {}))
    plan = planner.plan(start, goal, via, approach=length)
    assert judge(HALL, planner.config, plan, start, None if plan.goal_offset else goal).faults == []
    assert planner.is_valid(plan)
    return plan


@each_robot
@each_gear
@pytest.mark.parametrize("settings", [{}, {"motion.max_speed": 1}, {"export.spacing": 0}])
def test_the_last_stretch_is_straight_aligned_and_in_one_gear(robot, length, settings):
    plan = docked(robot, (2, 2, 1), length, settings, via=[(4, 6)])
    entry = np.flatnonzero(np.hypot(*(plan.poses[:, :2] - (9 - length, 4)).T) < 1e-9)[-1]
    assert plan.poses[entry:, 1:] == pytest.approx(np.tile([4, 0], (len(plan.poses) - entry, 1)), abs=2e-3)
    assert (np.diff(plan.poses[entry:, 0]) * length > 0).all()
    assert set(plan.reverse[entry + 1 :]) == {length < 0 and not plan.robot.holonomic}
    assert plan.poses[plan.stops, :2] == pytest.approx(np.array([[4, 6]]))


@each_robot
@each_gear
@pytest.mark.parametrize(
    ("left", "aside", "askew"), [(1, 0, 0), (0.5, 0, 0), (0.05, 0, 0), (1.02, 0.03, 0.05), (0.6, -0.02, 0.03)]
)
@pytest.mark.parametrize("settings", [{"search.reverse_penalty": 49}, {"motion.max_speed": 1}])
def test_a_robot_on_its_way_in_carries_on(robot, length, left, aside, askew, settings):
    plan = docked(robot, (9 - left * length, 4 + aside, askew), length, settings)
    assert plan.length == pytest.approx(abs(min(left, 1) * length))
    assert np.abs(plan.poses[:, 2]).max() < 0.6


@each_robot
def test_a_robot_at_the_dock_stays(robot):
    assert len(docked(robot, (9.01, 4, 0), 1).poses) == 1
    assert len(docked(robot, (9.05, 4.05, 0.1), 1, {"search.goal_tolerance": 0.2}).poses) == 1


@each_robot
def test_a_blocked_approach_says_where(robot):
    with pytest.raises(
        PlanningError, match=r"approach of 3 m is blocked at \((5\.\d\d|6\.00), 2\.00\); only its last (1\.|0\.99)"
    ) as caught:
        docked(robot, (2, 2, 1), 3, goal=(7, 2, 0))
    assert caught.value.reason == "goal_blocked"
    assert 5.5 < caught.value.bottleneck[0] < 6.01  # the longest body reaches 0.5 m behind


@each_robot
def test_the_pose_offered_for_a_blocked_dock_has_a_clear_approach(robot):
    with pytest.raises(PlanningError) as caught:
        docked(robot, (2, 6, 0), 1.5, goal=(5.45, 2, 0))
    assert docked(robot, (2, 6, 0), 1.5, goal=caught.value.nearest).goal_offset == 0


@each_robot
def test_the_tolerance_moves_the_goal_with_its_line(robot):
    plan = docked(robot, (2, 6, 0), 3, {"search.goal_tolerance": 0.5}, goal=(7, 4.1, 0))
    assert 0.1 < plan.goal_offset < 0.3
    assert np.ptp(plan.poses[plan.poses[:, 0] > 4.2, 1]) < 1e-9


def test_a_line_that_is_cut_off_is_named():
    with pytest.raises(PlanningError, match="beginning of the approach"):
        planner_for(floor(12, 8, (5, 0, 5.5, 8)), {}).plan((2, 2), DOCK, approach=1)


@pytest.mark.parametrize(
    ("goal", "length", "words"),
    [
        (DOCK[:2], 1, "needs a yaw"),
        (DOCK, -1, "robot.reverse"),
        (DOCK, math.nan, "a number"),
        (DOCK, "far", "a number"),
    ],
)
def test_an_approach_that_cannot_be_meant_is_refused(goal, length, words):
    with pytest.raises(InputError, match=words):
        planner_for(HALL, {}).plan((2, 2), goal, approach=length)
