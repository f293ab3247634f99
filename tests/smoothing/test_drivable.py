import math
import threading

import msgspec
import numpy as np
import pytest

from planner import PlanningError
from planner.base.deadline import Deadline
from planner.motion.steps import divided, driven, merged
from planner.scene.scene import Scene
from planner.smoothing.band import BAND_NODE, give_up
from planner.smoothing.drivable import smooth_legs
from tests.answers import BLOCKED, Answers
from tests.scenes import CART, DUBINS, ROBOTS, SPINNER, box, faultless, floor, planner_for
from tests.support import Judges, cluttered_map, configured, follower, judge

each_robot = pytest.mark.parametrize("robot", ROBOTS.values(), ids=ROBOTS)
RAW = {"smoothing.enabled": False}
SLALOM = floor(16, 8, (4, 0, 4.3, 5), (8, 3, 8.3, 8), (12, 0, 12.3, 5))
ACROSS = (2, 2, math.pi / 2), (14, 2, -math.pi / 2)
CELL = 0.05
CORNER = driven(100 + 100j, 0.0, [(100.0, 0.0), (8 * math.pi, math.pi / 2)])  # ends at full lock, for CART


def drive_time(settings, plan):
    robot = {key.removeprefix("robot."): value for key, value in settings.items()}
    return follower().drive_time(plan.poses, plan.reverse, robot, {})


def curvatures(plan):
    """Of each step, in 1/m."""
    chords = np.hypot(*np.diff(plan.poses[:, :2], axis=0).T)
    return np.diff(np.unwrap(plan.poses[:, 2])) / np.maximum(chords, 1e-12)


def smoothed(settings, legs, fixed_yaws, deadline=None, ends_straight=False):
    """The legs on an open floor of 20 by 20 m, in cells."""
    scene = Scene(floor(20, 20), configured(settings))
    return smooth_legs(scene.world, scene.config, CELL, legs, fixed_yaws, ends_straight, deadline or Deadline())


def end_of(steps):
    """By integrating the headings finely, without the planner's own formula."""
    shares = (np.arange(1000) + 0.5) / 1000
    moves = steps["length"] * np.exp(1j * (steps["yaw"][:, None] + steps["turn"][:, None] * shares)).mean(axis=1)
    return steps["point"][0] + moves.sum(), steps["yaw"][0] + steps["turn"].sum()


@each_robot
def test_a_slalom_is_much_quicker_to_drive_and_little_longer(robot):
    plan, raw = (faultless(SLALOM, robot | changes, *ACROSS)[0] for changes in ({}, RAW))
    assert drive_time(robot, plan) < 0.75 * drive_time(robot, raw)
    assert plan.length < 1.05 * raw.length


@each_robot
def test_curvature_changes_gradually(robot):
    plan, _ = faultless(SLALOM, robot, *ACROSS)
    assert np.abs(np.diff(curvatures(plan)[5:-5])).max() < 0.3


@each_robot
def test_pure_pursuit_touches_nothing(robot):
    plan, _ = faultless(SLALOM, robot, *ACROSS)
    config = planner_for(SLALOM, robot).config
    trace = follower().pursue(plan.poses, plan.reverse, msgspec.to_builtins(config.robot), {})
    assert Judges(SLALOM, config).clearance_along(trace[::5]).min() > 0


@each_robot
def test_the_body_keeps_its_distance_even_with_no_inflation(robot):
    assert faultless(SLALOM, robot | {"costmap.inflation_radius": 0}, *ACROSS)[1].min_clearance > 0.08


def test_a_gap_that_leaves_no_room_is_passed_by_for_one_beside_it():
    wall = floor(14, 6, (7, 0, 7.1, 2.75), (7, 3.25, 7.1, 3.4), (7, 4.4, 7.1, 6))
    assert faultless(wall, DUBINS | {"costmap.inflation_radius": 0}, (1, 3, 0), (13, 3, 0))[1].min_clearance > 0.08


def test_a_gap_that_the_body_all_but_grazes_is_worth_a_longer_way_round():
    wall, robot = floor(8, 8, (4, 0, 4.1, 2.75), (4, 3.2, 4.1, 3.5)), DUBINS | {"costmap.inflation_radius": 0}
    plan, verdict = faultless(wall, robot, (2.7, 2.975, 0), (5.4, 2.975, 0))
    assert verdict.min_clearance > 0.08
    assert plan.length > 1.15 * 2.7


def test_a_gap_that_leaves_no_room_is_still_taken_if_it_is_the_only_one():
    wall = floor(14, 6, (7, 0, 7.1, 2.75), (7, 3.25, 7.1, 6))
    plan, _ = faultless(wall, DUBINS, (1, 1, 2), (13, 5, 2))
    assert drive_time(DUBINS, plan) < 0.8 * drive_time(DUBINS, faultless(wall, DUBINS | RAW, (1, 1, 2), (13, 5, 2))[0])


@each_robot
def test_a_lap_flows_through_its_via_points(robot):
    via = [(14, 2), (14, 8), (2, 8, math.pi), (2, 4)]
    plan, verdict = faultless(floor(16, 10, (4, 4, 12, 6)), robot, (5, 2, 0), (8, 2, 0), via)
    for stop in via:
        gaps = np.hypot(*(plan.poses[:, :2] - stop[:2]).T)
        assert gaps.min() < 1e-9
        assert len(stop) == 2 or math.cos(plan.poses[gaps.argmin(), 2] - stop[2]) == pytest.approx(1, abs=1e-12)
    assert verdict.cusps == 0
    assert drive_time(robot, plan) < 1.05 * follower().rest_to_rest(plan.length, 1.0, 0.5)


def test_a_robot_that_can_spin_swings_round_a_hairpin_where_there_is_room():
    plan, _ = faultless(floor(10, 6), SPINNER, (2, 3, 0), (2, 3.2, math.pi), [(8, 3)])
    assert np.abs(curvatures(plan)).max() < 3


def test_a_robot_that_can_spin_turns_back_in_an_aisle_with_room_for_little_else():
    aisle, query = floor(10, 1.25), ((2, 0.625, 0), (2, 0.625, math.pi), [(8, 0.625)])
    plan, raw = (faultless(aisle, SPINNER | changes, *query)[0] for changes in ({}, RAW))
    assert drive_time(SPINNER, plan) < 1.02 * drive_time(SPINNER, raw)


@each_robot
def test_a_straight_line_stays_one_step(robot):
    plan, _ = faultless(floor(60, 30), robot | {"export.spacing": 0}, (3, 3, math.atan(0.4)), (53, 23, math.atan(0.4)))
    assert len(plan.poses) == 2


@each_robot
def test_a_gentle_route_takes_few_arcs(robot):
    plan, _ = faultless(floor(60, 20, (29, 0, 31, 10)), robot | {"export.spacing": 0}, (3, 5, 0), (57, 5, 0))
    assert len(plan.poses) < 1.5 * plan.length


@pytest.mark.parametrize("value", [60, -1], ids=["terrain", "unknown"])
def test_no_corner_is_cut_across_ground_that_the_search_went_round(value):
    occupancy = floor(12, 12, (0, 3, 8, 12), value=value)
    plan, _ = faultless(occupancy, DUBINS | {"search.cost_penalty": 5}, (2, 2, 0), (9, 10, math.pi / 2))
    assert not ((plan.poses[:, 0] < 7.95) & (plan.poses[:, 1] > 3.05)).any()


def test_a_manoeuvre_with_no_slack_stays_while_the_rest_is_smoothed():
    car = CART | {"robot.footprint": box(0.9, 0.3, 0.3), "robot.min_turning_radius": 1.2}
    street = floor(16, 8, (0, 0, 11, 0.8), (12.6, 0, 16, 0.8), (6, 0, 6.2, 4))
    query = (2, 2, math.pi / 2), (11.5, 0.42, 0)
    (plan, verdict), (raw, _) = faultless(street, car, *query), faultless(street, car | RAW, *query)
    assert verdict.cusps > 1
    assert drive_time(car, plan) < 0.9 * drive_time(car, raw)


@pytest.mark.parametrize("seed", range(12))
def test_routes_through_clutter_keep_the_guarantee_and_their_stops(seed):
    rng = np.random.default_rng(seed)
    robot = [*ROBOTS.values(), SPINNER | {"robot.reverse": True}][seed % 4]
    planner = planner_for(cluttered_map(rng, (120, 150), 5), robot | {"export.spacing": 0.1 * (seed % 3)})
    answers = Answers(*BLOCKED)
    for stops in rng.uniform((1, 1, -3), (6.5, 5, 3), (8, 3, 3)):
        start, via, goal = (tuple(stop[: rng.integers(2, 4)]) for stop in stops)
        if not (plan := answers.to(planner.plan, start, goal, [via, via[:2]])):
            continue
        assert judge(planner.map, planner.config, plan, start, goal).faults == []
        assert planner.is_valid(plan)
        assert np.hypot(*(plan.poses[:, :2] - via[:2]).T).min() < 1e-9
        assert np.array_equal(plan.poses, planner.plan(start, goal, [via, via[:2]], reuse=False).poses)
    answers.assert_plans(4)


def test_a_path_can_be_made_to_end_with_straight_wheels():
    (free,), (straight,) = (smoothed(CART, [CORNER], [True, True], ends_straight=each) for each in (False, True))
    assert abs(free["turn"][-1] / free["length"][-1]) / CELL > 0.5
    assert abs(straight["turn"][-1] / straight["length"][-1]) / CELL < 0.02
    assert end_of(straight) == pytest.approx(end_of(CORNER), abs=1e-4)


def test_slower_steering_gives_a_gentler_change_of_curvature():
    def steepest_change(rate):
        (steps,) = smoothed(CART | {"motion.max_curvature_rate": rate}, [CORNER], [True, True])
        short = divided(merged(steps), 4.0, math.inf)
        return np.abs(np.diff(short["turn"] / short["length"])).max()

    assert steepest_change(0.3) < 0.7 * steepest_change(3.0)


def test_a_short_stub_in_reverse_vanishes():
    path = driven(100 + 100j, 0.0, [(-2.0, 0.1), (150.0, 0.0)])
    (steps,) = smoothed(CART, [path], [True, True])
    assert (steps["length"] > 0).all()
    assert end_of(steps) == pytest.approx(end_of(path), abs=1e-4)


def test_smoothing_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(PlanningError) as caught:
        smoothed(CART, [CORNER], [True, True], deadline=Deadline(cancel=cancel))
    assert caught.value.reason == "cancelled"


def test_a_span_that_is_given_up_leaves_its_neighbours_in_order():
    nodes = np.zeros(20, BAND_NODE)
    nodes["searched_point"] = np.arange(20)
    nodes["point"] = nodes["searched_point"] + 3  # they have slid along the path by three spans
    give_up(nodes, 9, reach=5)
    assert (np.diff(nodes["point"].real) > 0).all()
    assert nodes["point"][[0, 9, 10, 19]].tolist() == [3, 9, 10, 22]
    assert np.flatnonzero(nodes["is_searched"]).tolist() == [9]
