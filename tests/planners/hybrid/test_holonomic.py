import dataclasses
import math

import numpy as np
import pytest

from planner import Config, InputError, Plan, PlanningError
from planner.plans.excess import first_excess
from tests.answers import BLOCKED, Answers
from tests.scenes import MECANUM, faultless, floor, planner_for
from tests.sites import site_of, sited, zone
from tests.support import ROOT, cluttered_map, configured, follower, judge

HALL = floor(20, 10)
# 0.8 m wide along x, then 1.1 m wide along y. The body, 1.0 by 0.6 m, needs 1.17 m to turn round.
ELL = floor(7, 7, (0, 0, 7, 1), (0, 1.8, 4.9, 7), (6, 0, 7, 7))
ROUND_THE_CORNER = (1, 1.4, 0), (5.45, 6, 0)
TIMED = MECANUM | {"motion.max_speed": 1.0, "motion.max_reverse_speed": 0.3}


def drifts(plan):
    """For each step that moves, the angle between heading and travel, and the distance along the plan."""
    chords, yaws = np.diff(plan.poses[:, 0] + 1j * plan.poses[:, 1]), np.unwrap(plan.poses[:, 2])
    moves = abs(chords) > 1e-6
    return np.angle(chords * np.exp(-0.5j * (yaws[1:] + yaws[:-1])))[moves], np.cumsum(abs(chords))[moves]


@pytest.mark.parametrize("metres", [0.1, 0.5, 1, 2])
@pytest.mark.parametrize("yaw", [0, 0.4, math.pi / 2, -math.pi / 2, math.pi])
def test_a_sidestep_is_a_straight_slide_that_turns_no_more_than_asked(metres, yaw):
    plan, verdict = faultless(HALL, MECANUM, (5, 4, 0), (5, 4 + metres, yaw))
    assert abs(plan.poses[:, 0] - 5).max() < 1e-6
    assert verdict.turning == pytest.approx(abs(yaw), abs=1e-6)
    assert (np.diff(plan.poses[:, 1]) > 0).all()


def test_a_sidestep_beside_a_wall_is_a_straight_slide_too():
    plan, verdict = faultless(HALL, MECANUM, (5, 0.5, 0), (5, 2.5, 0))
    assert (plan.length, verdict.turning) == pytest.approx((2, 0))


def test_on_a_long_way_it_faces_where_it_goes_and_turns_as_it_travels():
    plan, _ = faultless(HALL, MECANUM, (3, 5, 2), (17, 5, -2))
    angles, along = drifts(plan)
    assert plan.length == pytest.approx(14, abs=0.01)
    assert len(angles) == len(plan.poses) - 1
    assert abs(angles[(along > 2.5) & (along < 11.5)]).max() < 1e-3


def test_a_corner_with_no_room_to_turn_is_slid_round_without_shuffling():
    plan, verdict = faultless(ELL, MECANUM, *ROUND_THE_CORNER)
    assert plan.length < 9.1
    assert verdict.turning < 0.8
    with pytest.raises(PlanningError):
        planner_for(ELL, MECANUM | {"robot.holonomic": False, "search.timeout": 0.2}).plan(*ROUND_THE_CORNER)


def test_a_slide_and_a_drive_meet_at_a_via_point_with_no_yaw():
    bay = floor(12, 8, (0, 0, 4.4, 2.5), (5.5, 0, 12, 2.5))
    for y in 2.2, 2.5, 2.9:
        plan, verdict = faultless(bay, MECANUM, (4.95, 1, 0), (11, 6, 0), [(4.95, y)])
        assert plan.length == pytest.approx(verdict.length, abs=1e-6)


def test_it_slides_off_a_wall_that_it_touches():
    plan, _ = faultless(HALL, MECANUM, (5, 0.3, 0), (12, 5, 0))
    assert 0.05 <= plan.escape_length < 0.1


def test_it_slides_out_of_a_keepout_zone_by_the_nearest_side():
    planner = sited(HALL, configured(MECANUM), site_of(zone("pit", 2, 4, 12, 6, keepout=True)))
    plan = planner.plan((7, 5.7, 0), (15, 8, 0))
    assert 0.6 <= plan.escape_length < 0.7
    assert planner.is_valid(plan)


def test_a_one_way_zone_goes_by_travel_and_not_by_heading():
    planner = sited(HALL, configured(MECANUM), site_of(zone("north", 4, 3, 6, 7, direction=math.pi / 2)))
    assert planner.plan((5, 4, -math.pi / 2), (5, 5, -math.pi / 2)).length == pytest.approx(1)
    against = planner_for(HALL, MECANUM).plan((5, 5, math.pi / 2), (5, 4, math.pi / 2))
    assert planner.is_valid(against).zone == "north"


def test_the_check_sweeps_a_slide_between_its_waypoints():
    plan = planner_for(HALL, MECANUM | {"export.spacing": 0}).plan((5, 4, 0), (5, 6, 0))
    assert len(plan.poses) == 2
    assert not planner_for(floor(20, 10, (5.4, 5, 5.45, 5.05)), MECANUM).is_valid(plan)
    assert planner_for(floor(20, 10, (5.55, 5, 5.6, 5.05)), MECANUM).is_valid(plan)


@pytest.mark.parametrize("metres", [1, -1])
def test_it_docks_forwards_or_backwards_with_no_reverse_gear(metres):
    planner = planner_for(HALL, TIMED)
    plan = planner.plan((3, 3, 1), (12, 6, 0), approach=metres)
    angles, along = drifts(plan)
    assert np.cos(angles[along > along[-1] - 0.99]) == pytest.approx(metres)
    assert judge(HALL, planner.config, plan, (3, 3, 1), (12, 6, 0)).faults == []
    assert first_excess(plan, planner.config.motion) is None


def timed_plans(settings):
    yield ELL, planner_for(ELL, settings).plan(*ROUND_THE_CORNER)
    rng, answers = np.random.default_rng(5), Answers(*BLOCKED)
    for _ in range(12):
        occupancy = cluttered_map(rng, (140, 180), 10)
        start, goal, *via = rng.uniform((0.5, 0.5, -3), (8.5, 6.5, 3), (rng.integers(2, 4), 3))
        if plan := answers.to(planner_for(occupancy, settings).plan, start, goal, via, goal_tolerance=0.5):
            yield occupancy, plan
    answers.assert_plans(11)


@pytest.mark.parametrize("settings", [{}, {"smoothing.enabled": False}, {"export.spacing": 0}])
def test_timed_plans_are_safe_and_keep_their_limits(settings):
    config = configured(TIMED | settings)
    for occupancy, plan in timed_plans(TIMED | settings):
        verdict, samples = judge(occupancy, config, plan), plan.sample(np.arange(0, plan.duration + 0.02, 0.02))
        assert verdict.faults == []
        assert (plan.length, plan.min_clearance) == pytest.approx((verdict.length, verdict.min_clearance), abs=2e-3)
        assert follower().excess(samples, {"max_speed": 1.0, "max_reverse_speed": 0.3}) == []
        assert first_excess(plan, config.motion) is None


def test_a_slide_that_is_too_fast_backwards_breaks_the_limits():
    plan = planner_for(HALL, MECANUM | {"motion.max_speed": 1.0}).plan((5, 5, 0), (4, 5.2, 0))
    assert "max_reverse_speed" in first_excess(plan, configured(TIMED).motion).problem


def test_a_saved_plan_keeps_its_twists(tmp_path):
    planner = planner_for(ELL, TIMED)
    plan = planner.plan(*ROUND_THE_CORNER)
    plan.save(tmp_path / "plan.yaml")
    loaded, times = Plan.load(tmp_path / "plan.yaml"), np.linspace(0, plan.duration, 50)
    assert (loaded.robot, loaded.motion_model.name) == (plan.robot, "twists")
    assert loaded.sample(times) == pytest.approx(plan.sample(times), abs=1e-4)
    assert planner.is_valid(loaded)
    assert first_excess(loaded, loaded.motion) is None
    dataclasses.replace(plan, robot=Config().robot).save(tmp_path / "plan.yaml")
    with pytest.raises(InputError, match="holonomic"):
        Plan.load(tmp_path / "plan.yaml")


def test_only_a_plan_with_twists_needs_format_2():
    twists = planner_for(HALL, MECANUM).plan((5, 4, 0), (5, 5, 0)).dumps()
    disc = planner_for(HALL, {"robot.holonomic": True}).plan((5, 4, 0), (5, 5, 0)).dumps()
    assert twists.startswith("format: octile-plan/2\n") and "motion_model: twists\n" in twists
    assert disc == planner_for(HALL, {}).plan((5, 4, 0), (5, 5, 0)).dumps()


def test_a_disc_slides_under_hybrid():
    plan, verdict = faultless(HALL, {"robot.holonomic": True, "search.algorithm": "hybrid"}, (5, 4, 0), (5, 5, 0))
    assert (plan.length, verdict.turning) == pytest.approx((1, 0))


def test_a_holonomic_robot_cannot_have_a_turning_radius():
    with pytest.raises(InputError, match=r"robot\.holonomic.*robot\.min_turning_radius"):
        Config.load(ROOT / "config" / "mecanum.yaml", overrides={"robot.min_turning_radius": 0.5})
