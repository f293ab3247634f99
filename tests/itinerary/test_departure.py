import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from planner import Config, InputError, OccupancyMap, Plan, Planner, PlanningError
from planner.plans.excess import first_excess
from tests.answers import BLOCKED, Answers
from tests.loop import excess_from, run_up_and_samples, state_at
from tests.scenes import ROBOTS, floor
from tests.sites import site_of, speed_excess, zone
from tests.support import Judges, cluttered_map, configured, follower, judge

KINDS = {"disc": {}, "reversing disc": {"robot.reverse": True}, "sliding disc": {"robot.holonomic": True}, **ROBOTS}
every_robot = pytest.mark.parametrize("robot", KINDS)
START, GOAL = (2, 3, 0), (18, 3, 0)


def timed(occupancy, robot, site=None, **settings):
    return Planner(occupancy, configured(KINDS[robot] | {"motion.max_speed": 1.5} | settings), site)


def assert_drivable(planner, plan, velocity, start, goal):
    assert judge(planner.map, planner.config, plan, start, goal).faults == []
    assert excess_from(velocity, plan, planner.config) == []
    assert first_excess(plan, plan.motion) is None
    assert plan.speeds[0] == pytest.approx(math.hypot(*velocity[:2]), abs=0.07)


@every_robot
def test_on_a_clear_road_the_robot_keeps_its_speed(robot):
    plan = timed(floor(20, 6), robot).plan(START, GOAL, velocity=(1.5, 0, 0))
    assert plan.duration == pytest.approx(16 / 1.5 + 1.5, rel=0.002)


@every_robot
@pytest.mark.parametrize("ahead", [4.0, 4.5, 5.0])
@pytest.mark.parametrize("keeps", [True, False])
def test_it_swerves_round_a_pallet_at_speed(robot, ahead, keeps):
    planner, velocity = timed(floor(20, 6), robot), (1.5, 0, 0.03)
    clear = planner.plan(START, GOAL, velocity=velocity)
    planner.update(np.full((20, 16), 100), 50, round(20 * (2 + ahead)))
    plan = planner.plan(START, GOAL, velocity=velocity, previous=clear if keeps else None)
    assert_drivable(planner, plan, velocity, START, GOAL)
    assert plan.speeds[plan.poses[:, 0] < 12].min() > 1.0


@every_robot
def test_it_brakes_before_it_turns_back(robot):
    planner, start, goal = timed(floor(20, 6), robot), (10, 3, 0), (3, 3, math.pi)
    plan = planner.plan(start, goal, velocity=(1.5, 0, 0))
    assert_drivable(planner, plan, (1.5, 0, 0), start, goal)
    assert plan.poses[:, 0].max() > 11.5


@every_robot
def test_only_a_robot_that_cannot_stop_is_too_fast(robot):
    aisle = floor(20, 8, (0, 0, 16, 2.3), (4, 3.7, 16, 5), (12, 2, 13, 4))
    planner, start = timed(aisle, robot, **{"robot.reverse": True}), (9, 3, 0)
    assert_drivable(planner, planner.plan(start, (2, 6), velocity=(1.5, 0, 0)), (1.5, 0, 0), start, None)
    with pytest.raises(PlanningError, match=r"takes 3\.24 m to stop.* blocked at \(11\.\d\d, 3\.00\)") as caught:
        planner.plan(start, (2, 6), velocity=(1.8, 0, 0))
    assert (caught.value.reason, caught.value.cause) == ("start_blocked", "too_fast")
    with pytest.raises(PlanningError, match="more than the map"):
        planner.plan(start, (2, 6), velocity=(9000, 0, 0))


@pytest.mark.parametrize("robot", ["disc", "spinner", "mecanum"])
@pytest.mark.parametrize("yaw_rate", [1, -1])
def test_a_turn_on_the_spot_is_carried_on_or_stopped(robot, yaw_rate):
    planner, start = timed(floor(20, 6), robot), (2, 3, -2)
    plan = planner.plan(start, GOAL, velocity=(0, 0, yaw_rate))
    assert_drivable(planner, plan, (0, 0, yaw_rate), start, GOAL)
    assert plan.yaw_rates[0] == pytest.approx(yaw_rate, abs=0.16)


@every_robot
def test_only_a_speed_limit_that_the_robot_is_already_breaking_lowers_the_first_speed(robot):
    site = site_of(zone("slow", 4.5, 0, 9, 6, max_speed=0.3))
    planner = timed(floor(20, 6), robot, site)
    for x, speed, first in (2, 1.5, 1.5), (1, 1.8, 1.5), (5, 1.5, 0.3):
        plan = planner.plan((x, 3, 0), GOAL, velocity=(speed, 0, 0))
        assert plan.speeds[0] == pytest.approx(first)
        assert speed_excess(plan, site) < 1.01
    with pytest.raises(PlanningError, match=r"cannot slow down in time for the speed limit at \(4\.\d\d, 3") as caught:
        planner.plan((4, 3, 0), GOAL, velocity=(1.5, 0, 0))
    assert caught.value.cause == "too_fast"


@pytest.mark.parametrize("yaw_rate", [0, 0.2, 0.6, 1])
@pytest.mark.parametrize("x", [2, 10])
def test_a_fast_robot_gets_a_plan_from_its_real_speed_or_is_too_fast(x, yaw_rate):
    data = np.pad(np.zeros((398, 398)), 1, constant_values=100)
    data[:300, 150:160] = 100
    limits = {"max_speed": 5, "max_acceleration": 1, "max_lateral_acceleration": 1}
    planner = Planner(OccupancyMap(data, 0.1), Config.from_dict({"robot": {"radius": 0.25}, "motion": limits}))
    answers, velocity = Answers("too_fast"), (4.5, 0, yaw_rate)
    if plan := answers.to(planner.plan, (x, 10, 0), (10, 30), velocity=velocity):
        assert plan.speeds[0] > 4.4
        assert follower().excess(run_up_and_samples((4.5, 0, min(yaw_rate, 1 / 4.5)), plan), limits) == []
    answers.assert_plans(x == 2 and yaw_rate <= 0.2)


@every_robot
def test_a_replan_keeps_the_limits_from_odometry_that_differs_from_its_previous_plan(robot):
    rng, planner = np.random.default_rng(0), timed(floor(12, 8, (5, 0, 5.5, 5)), robot)
    first, answers = planner.plan((2, 2, 1), goal := (9, 2, 0.5)), Answers("too_fast")
    for seconds in rng.uniform(0, first.duration, 40):
        pose, velocity = state_at(first, seconds)
        velocity = velocity + rng.uniform(-1, 1, 3) * (0.03, 0.1 * planner.config.robot.holonomic, 0.4)
        if plan := answers.to(planner.plan, pose, goal, previous=first, velocity=velocity):
            speed = math.hypot(*velocity[:2])
            assert plan.speeds[0] >= min(speed - max(0.1, speed / 10), 1.5)
            assert [each for each in excess_from(velocity, plan, planner.config) if "max_acc" not in each] == []
    answers.assert_plans(38)


@pytest.mark.parametrize("robot", ["sliding disc", "mecanum"])
@pytest.mark.parametrize("leftward", [-0.2, -0.06, 0.06, 0.2])
def test_a_robot_that_its_controller_is_sliding_sideways_is_eased_back_onto_its_plan(robot, leftward):
    planner = timed(floor(12, 8, (5, 0, 5.5, 5)), robot)
    first, delays = planner.plan((2, 2, 1), goal := (9, 2, -1)), []
    for share in 0.2, 0.35, 0.5, 0.65:
        pose, (forward, aside, yaw_rate) = state_at(first, share * first.duration)
        velocity = forward, aside + leftward, yaw_rate
        plan = planner.plan(pose, goal, previous=first, velocity=velocity)
        assert judge(planner.map, planner.config, plan, pose, goal).faults == []
        assert follower().excess(run_up_and_samples(velocity, plan), {"max_speed": 1.5}) == []
        delays.append(plan.duration - (1 - share) * first.duration)
    # One that slides out of a bend at the lateral limit has to brake.
    assert sum(delay < 0.5 for delay in delays) >= (1 if leftward > 0 else 3)


@pytest.mark.parametrize("robot", ["disc", "dubins", "spinner"])
def test_a_robot_that_seems_just_too_late_to_stop_starts_a_little_earlier_on_its_plan(robot):
    planner = timed(floor(20, 6), robot)
    plan = planner.plan((17.99, 3, 0), GOAL, velocity=(0.25, 0, 0), previous=planner.plan(START, GOAL))
    assert plan.speeds[0] >= 0.15
    assert plan.length == pytest.approx(0.01 + plan.start_offset) and plan.start_offset < 0.06


@pytest.mark.parametrize("robot", ["disc", "dubins", "spinner"])
def test_odometry_never_makes_a_plan_that_the_robot_may_not_drive(robot):
    planner = timed(floor(20, 6), robot)
    plan = planner.plan(START, GOAL, velocity=(-0.09, 0.1, 0))
    assert (plan.speeds[0], plan.length) == (0, pytest.approx(16))
    for velocity, problem in ((-0.2, 0, 0), "moving backwards"), ((1, 0, 1.5), "turns faster than the 0.50 rad/s"):
        with pytest.raises(PlanningError, match=problem) as caught:
            planner.plan(START, GOAL, velocity=velocity)
        assert caught.value.cause == "too_fast"


def test_an_untimed_plan_ignores_the_velocity():
    planner = Planner(floor(20, 6))
    assert planner.plan((10, 3), START, velocity=(9, 0, 1)).dumps() == planner.plan((10, 3), START).dumps()


@pytest.mark.parametrize("velocity", [(1, 0), (1, 0, 0, 0), (math.nan, 0, 0), (1e9, 0, 0), "100", 1.0, {1, 2, 3}])
def test_a_malformed_velocity_is_refused(velocity):
    with pytest.raises(InputError, match="'velocity' must be"):
        timed(floor(4, 4), "disc").visit((1, 1, 0), [(3, 3)], velocity=velocity)


@every_robot
def test_from_any_velocity_a_plan_keeps_the_limits_or_the_robot_cannot_stop(robot, tmp_path):
    answers = Answers(*BLOCKED, "too_fast", "timeout")

    @given(st.integers(0, 500))
    @example(380845)
    @example(368527)
    def ask(seed):
        ask_from_a_random_velocity(answers, robot, seed, tmp_path)

    ask()
    answers.assert_plans(36)


def ask_from_a_random_velocity(answers, robot, seed, folder):
    rng = np.random.default_rng(seed)
    clutter = OccupancyMap(cluttered_map(rng, (160, 200), 10).data.clip(0), 0.05, (1, -2, 0.7))
    planner = timed(clutter, robot, **{"search.timeout": 0.3})
    body, radius = planner.config.robot, planner.config.robot.min_turning_radius
    places = complex(1, -2) + (rng.uniform(2, 8, 2) + 1j * rng.uniform(2, 6, 2)) * np.exp(0.7j)
    start, goal = ((place.real, place.imag, rng.uniform(-3, 3)) for place in places)
    linear = complex(rng.uniform(-body.may_back_up, 1), rng.uniform(-0.6, 0.6) * body.holonomic) * rng.choice([0.1, 1])
    rate = rng.uniform(-1, 1) * min(1, 0.5 / abs(linear), abs(linear) / radius if radius else 1) * rng.integers(2)
    velocity = linear.real, linear.imag, rate
    too_fast_before = answers.failures["too_fast"]
    if not (plan := answers.to(planner.plan, start, goal, velocity=velocity)):
        if (
            answers.failures["too_fast"] > too_fast_before
        ):  # then holding its curvature while it brakes must take it too near something
            metres = np.linspace(0, abs(linear) * max(abs(linear) / 0.5, abs(rate) / 2) / 2, 50)
            turns = metres * rate / abs(linear)
            track = places[0] + metres * np.sinc(turns / math.tau) * linear / abs(linear) * np.exp(
                1j * (start[2] + turns / 2)
            )
            planned = planner.config.updated({"robot.holonomic": False}) if not body.footprint else planner.config
            assert (
                Judges(clutter, planned)
                .clearance_along(np.column_stack([track.real, track.imag, start[2] + turns]))
                .min()
                < 0.02
            )
        return
    assert_drivable(planner, plan, velocity, start, goal)
    plan.save(path := folder / "moving.yaml")
    times = np.arange(0, plan.duration, 0.1)
    assert Plan.load(path).sample(times) == pytest.approx(plan.sample(times), abs=1e-3)


@pytest.mark.parametrize("robot", ["disc", "dubins", "spinner"])
def test_a_robot_that_seems_to_graze_a_wall_steers_off_it_unless_it_is_heading_in(robot):
    planner = timed(floor(20, 6), robot)
    y = 0.05 + planner.config.robot.inscribed_radius - 0.01
    plan = planner.plan((2, y, 0.03), GOAL, velocity=(1, 0, 0))
    assert_drivable(planner, plan, (1, 0, 0), (2, y, 0.03), GOAL)
    assert 0 < plan.escape_length < 1.2
    with pytest.raises(PlanningError, match="cannot stop or swerve"):
        planner.plan((2, y, -0.2), GOAL, velocity=(1, 0, 0))


@every_robot
@pytest.mark.parametrize("speed", [0, 1])
@pytest.mark.parametrize("inflate_unknown", ["auto", False])
def test_a_start_just_inside_unknown_space_leaves_it_and_one_deep_inside_does_not(robot, speed, inflate_unknown):
    planner = timed(floor(20, 6, (1, 1, 3, 5), value=-1), robot, **{"costmap.inflate_unknown": inflate_unknown})
    body = planner.config.robot
    behind = bool(inflate_unknown) * (-min(body.footprint)[0] if body.footprint else body.radius)
    plan = planner.plan((2.95, 3, 0), GOAL, velocity=(speed, 0, 0))
    assert_drivable(planner, plan, (speed, 0, 0), (2.95, 3, 0), GOAL)
    assert 0.05 <= plan.escape_length - behind < 0.21
    assert planner.is_valid(plan)
    with pytest.raises(PlanningError, match=r"start .* is in unknown space"):
        planner.plan((2.8, 3, 0), GOAL, velocity=(speed, 0, 0))
