import math

import numpy as np
import pytest

from planner import InputError, Plan, Planner
from planner.base.deadline import Deadline
from tests.scenes import ROBOTS, SPINNER, floor, planner_for
from tests.sites import site_of, zone
from tests.support import configured, judge

TIMED = {"motion.max_speed": 1.0}
KINDS = {"disc": {}, "timed disc": TIMED, "sparse disc": {"export.spacing": 0}, **ROBOTS}
KINDS |= {"timed cart": ROBOTS["cart"] | TIMED, "sparse dubins": ROBOTS["dubins"] | {"export.spacing": 0}}
every_robot = pytest.mark.parametrize("settings", KINDS.values(), ids=KINDS)
FORK, START, GOAL = floor(20, 10, (7, 3.5, 13, 6.5)), (2, 5, 0), (18, 5, 0)


def side(plan):
    return np.sign(np.interp(10, plan.poses[:, 0], plan.poses[:, 1]) - 5)


def assert_sound(planner, plan, start, goal):
    assert judge(planner.map, planner.config, plan, start, goal).faults == []
    assert planner.is_valid(plan)


@every_robot
def test_noise_at_a_fork_neither_changes_the_route_nor_wears_the_plan(settings):
    planner, rng = Planner(FORK, configured(settings)), np.random.default_rng(0)
    plan = first = planner.plan(START, GOAL)
    for _ in range(200):
        start = START + rng.normal(0, 0.03, 3)
        plan = planner.plan(start, GOAL, previous=plan)
        assert side(plan) == side(first)
    assert_sound(planner, plan, start, GOAL)
    assert plan.length < first.length + 0.3
    assert len(plan.poses) < 1.2 * len(first.poses) + 40
    assert plan.duration is None or plan.duration < 1.1 * first.duration


@every_robot
def test_a_robot_that_replans_from_files_as_it_drives_arrives(settings, tmp_path):
    planner, rng = Planner(FORK, configured(settings)), np.random.default_rng(1)
    goal = (10, 8.2, math.pi)
    plan = first = planner.plan(START, goal)
    for _ in range(int(first.length / 0.3) + 5):
        along = np.append(0, np.hypot(*np.diff(plan.poses[:, :2], axis=0).T).cumsum())
        if along[-1] < 1.5:
            break
        start = plan.poses[np.searchsorted(along, 0.3)] + rng.normal(0, 0.01, 3)
        plan.save(tmp_path / "plan.yaml")
        plan = planner.plan(start, goal, previous=Plan.load(tmp_path / "plan.yaml"))
        assert_sound(planner, plan, start, goal if plan.length else None)
    assert np.hypot(*(start[:2] - goal[:2])) < 2


@every_robot
def test_a_blocked_or_dearer_route_is_left_and_a_slightly_dearer_one_is_not(settings):
    planner = Planner(FORK, configured(settings))
    first = planner.plan(START, GOAL)
    bottom, top = (6.5, 10) if side(first) > 0 else (0, 3.5)
    for share, stays in (0.04, True), (0.2, False):
        planner.set_site(site_of(zone("slow", 8, bottom, 12, top, max_speed=4 / (4 + share * first.cost))))
        assert (side(planner.plan(START, GOAL, previous=first)) == side(first)) == stays
    planner.set_site(None)
    planner.update(np.full((70, 2), 100), int(bottom * 20), 200)
    assert side(planner.plan(START, GOAL, previous=first)) == -side(first)


@pytest.mark.parametrize("settings", [{}, ROBOTS["dubins"]], ids=["disc", "dubins"])
def test_a_lap_that_crosses_itself_keeps_its_remaining_via_points(settings):
    planner, via = Planner(floor(12, 12), configured(settings)), [(10, 10), (10, 2), (2, 10)]
    first = planner.plan((2, 2), (2, 2), via)
    for passed, (begin, end) in enumerate(zip([0, *first.stops], first.stops)):
        start = first.poses[(begin + end) // 2] + 0.02
        plan = planner.plan(start, (2, 2), via[passed:], previous=first)
        assert plan.poses[plan.stops, :2] == pytest.approx(np.array(via[passed:]))
        assert plan.poses[-20:] == pytest.approx(first.poses[-20:])
        assert_sound(planner, plan, start, (2, 2))


def test_a_plan_for_another_goal_approach_or_robot_is_not_kept():
    planner = Planner(FORK, configured(ROBOTS["cart"]))
    others = planner.plan(START, (18, 4, 0)), Planner(FORK).plan(START, GOAL), planner.plan(START, GOAL)
    for other in others:
        plan = planner.plan(START, GOAL, approach=-1, previous=other)
        assert plan.dumps() == planner.plan(START, GOAL, approach=-1).dumps()
    with pytest.raises(InputError, match="'previous' must be a Plan"):
        planner.plan(START, GOAL, previous="plan.yaml")


@every_robot
def test_an_obstacle_behind_the_robot_does_not_count(settings):
    planner = Planner(floor(20, 4), configured(settings))
    plan = planner.plan((2, 2, 0), (18, 2, 0))
    planner.update([[100]], 40, 120)
    assert planner.is_valid(plan, start=(8, 2.03, 0))
    assert planner.is_valid(plan, start=(4, 2.03)).waypoint == planner.is_valid(plan).waypoint > 0


def test_a_safe_plan_is_kept_when_time_runs_out_in_comparing_it(monkeypatch):
    planner = Planner(FORK, configured())
    first = planner.plan(START, GOAL)
    planner.update([[100]], 1, 1)
    monkeypatch.setattr("planner.replanning.switching._least_grid_cost", lambda *_: Deadline(-1).check())
    plan = planner.plan(first.poses[5], GOAL, previous=first)
    assert plan.poses == pytest.approx(first.poses[5:])


@pytest.mark.parametrize("settings", [{}, SPINNER], ids=["disc", "spinner"])
def test_a_new_goal_or_via_point_within_the_tolerance_of_the_old_one_is_driven_to(settings):
    planner = planner_for(floor(12, 6), settings | {"search.goal_tolerance": 0.5})
    old = planner.plan((1, 1, 0), (10, 3, 0), via=[(5, 4)])
    assert planner.plan((1, 1, 0), (10.4, 3, 0), via=[(5, 4)], previous=old).poses[-1].tolist() == [10.4, 3, 0]
    plan = planner.plan((1, 1, 0), (10, 3, 0), via=[(5, 3.6)], previous=old)
    assert plan.poses[plan.stops[0], :2] == pytest.approx([5, 3.6])
