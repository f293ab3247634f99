import dataclasses
import math

import msgspec
import numpy as np
import pytest
import shapely

from benchmarks.timing import LIMITS
from planner import InputError, Plan
from planner.plans.excess import first_excess
from tests.answers import BLOCKED, Answers
from tests.scenes import ROBOTS, faultless, floor, planner_for
from tests.support import cluttered_map, follower, judge, samples_of, tracking_error

ALL_ROBOTS = {"disc": {}, **ROBOTS}
TIMED = LIMITS["default"]
HALL = floor(12, 8, (5, 0, 5.5, 5))
ACROSS = (2, 2, 2.5), (9, 2, 0.5)


@pytest.mark.parametrize("robot", ALL_ROBOTS)
@pytest.mark.parametrize("seed", range(6))
def test_random_timed_plans_are_safe_keep_their_limits_and_read_back(robot, seed, tmp_path):
    rng = np.random.default_rng(seed)
    occupancy = cluttered_map(rng, (140, 160), 10, (3, -2, 0.4 * seed))
    settings = ALL_ROBOTS[robot] | list(LIMITS.values())[seed % 3] | {"export.spacing": [0.1, 0][seed % 2]}
    planner = planner_for(occupancy, settings | {"smoothing.enabled": seed != 4, "search.goal_tolerance": 0.3})
    answers = Answers(*BLOCKED)
    for _ in range(6):
        places = occupancy.to_map(rng.uniform(15, 145, 3) + 1j * rng.uniform(15, 125, 3))
        start, goal, via = ((at.real, at.imag, rng.uniform(-3, 3))[: rng.choice([2, 3, 3])] for at in places)
        vias, approach = [via][: rng.integers(2)], rng.choice([0, 0.5]) * (len(goal) > 2)
        if not (plan := answers.to(planner.plan, start, goal, vias, approach=approach)):
            continue
        assert judge(occupancy, planner.config, plan, start, None if plan.goal_offset else goal).faults == []
        assert all(math.dist(plan.poses[stop, :2], via[:2]) <= 0.3 + 1e-9 for stop in plan.stops)
        plan.save(tmp_path / "plan.yaml")
        loaded, times = Plan.load(tmp_path / "plan.yaml"), np.arange(-0.1, plan.duration + 0.1, 0.02)
        assert first_excess(loaded, loaded.motion) is None
        assert loaded.dumps() == plan.dumps()
        samples = plan.sample(times)
        assert loaded.sample(times) == pytest.approx(samples, abs=1e-4)
        assert np.abs(np.diff(samples[:, 2])).max() <= 0.0201 * plan.motion.max_yaw_rate
        assert plan.sample(plan.times)[:, :2] == pytest.approx(plan.poses[:, :2])
    answers.assert_plans(4)


@pytest.mark.parametrize("robot", ALL_ROBOTS)
@pytest.mark.parametrize("limits", ["default", "gentle", "brisk"])
@pytest.mark.parametrize("spacing", [0.1, 0])
def test_the_follower_finds_no_excess_and_stays_on_a_timed_plan(robot, limits, spacing):
    plan, _ = faultless(HALL, ALL_ROBOTS[robot] | LIMITS[limits] | {"export.spacing": spacing}, *ACROSS, [(8, 6.5)])
    samples, motion = samples_of(plan), msgspec.structs.asdict(plan.motion)
    assert follower().excess(samples, motion) == []
    assert first_excess(plan, plan.motion) is None
    error = tracking_error(follower().track(samples, plan.robot.to_dict(), motion), samples)
    assert error < 0.03 or plan.robot.holonomic  # the follower's vehicle cannot slide


def test_a_timed_disc_plan_is_quicker_to_drive_than_an_untimed_one():
    plans = [planner_for(HALL, settings).plan(*ACROSS) for settings in ({}, TIMED)]
    untimed, timed = (follower().drive_time(plan.poses, plan.reverse, {}, {}) for plan in plans)
    assert timed < 0.94 * untimed


def test_samples_of_a_disc_lie_on_the_lines_between_its_waypoints():
    plan = planner_for(HALL, TIMED).plan(*ACROSS)
    samples = plan.sample(np.linspace(0, plan.duration, 500))
    assert shapely.distance(shapely.linestrings(plan.poses[:, :2]), shapely.points(samples[:, :2])).max() < 1e-9


def test_a_timed_disc_drives_through_a_via_point_without_stopping():
    plan = planner_for(HALL, TIMED).plan((1, 1), (1, 5), via=[(3, 3)])
    assert plan.speeds[plan.stops[0]] > 0.2


@pytest.mark.parametrize("robot", ALL_ROBOTS)
@pytest.mark.parametrize("timing", [{}, TIMED])
def test_stops_are_the_via_points_even_after_an_escape(robot, timing):
    via = [(3, 6.5), (3, 6.5), (8, 6.5, 0)]
    plan = planner_for(HALL, ALL_ROBOTS[robot] | timing).plan((0.25, 3, 0), (9, 2), via)
    assert plan.escape_length
    assert plan.poses[plan.stops, :2] == pytest.approx(np.array([stop[:2] for stop in via]))


@pytest.mark.parametrize("robot", ALL_ROBOTS)
def test_a_robot_that_has_arrived_gets_a_plan_of_no_duration(robot):
    plan = planner_for(HALL, ALL_ROBOTS[robot] | TIMED).plan((2, 2, 1), (2, 2, 1))
    assert plan.duration == 0
    assert plan.sample([0, 5]).tolist() == [[2, 2, 1]] * 2
    assert first_excess(plan, plan.motion) is None


def test_an_untimed_plan_has_no_times_and_says_how_to_get_them():
    plan = planner_for(HALL, {}).plan(*ACROSS)
    assert (plan.times, plan.speeds, plan.duration, plan.stops) == (None, None, None, [])
    assert plan.dumps().startswith("format: octile-plan/1\n")
    with pytest.raises(InputError, match=r"motion\.max_speed"):
        plan.sample([0])


@pytest.mark.parametrize("times", [[math.nan], "soon", [[1, 2]], None])
def test_sample_refuses_what_is_no_time(times):
    with pytest.raises(InputError, match="'times'"):
        planner_for(HALL, TIMED).plan(*ACROSS).sample(times)


@pytest.mark.parametrize("key", TIMED)
def test_each_limit_is_found_broken_once_it_is_lowered(key):
    planner = planner_for(HALL, ROBOTS["cart"] | TIMED)
    plan = planner.plan(*ACROSS, approach=-1)
    assert key in first_excess(plan, planner.config.updated({key: 0.01}).motion).problem


def test_times_that_were_squeezed_are_found_out():
    plan = planner_for(HALL, TIMED).plan((1, 1), (4, 1))
    assert "do not match" in first_excess(dataclasses.replace(plan, times=plan.times / 2), plan.motion).problem
