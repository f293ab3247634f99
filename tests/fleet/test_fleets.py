import itertools
import math
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner import InputError, Planner, PlanningError, Site, load_map
from planner.fleet import plan_fleet
from tests.fleet.support import ROBOTS, assert_sound, on_floor, run_late, timed
from tests.support import ROOT

HALL, CORRIDOR = (0.5, 0.5, 12, 12), (0.5, 2.5, 14, 3.6)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), gap=st.sampled_from([0, 0.1, 0.3]))
def test_mixed_robots_whose_goals_may_be_others_starts_never_collide_however_late(seed, gap):
    rng, rooms = np.random.default_rng(seed), [(0.5, 0.5, 12, 5.5), (0.5, 6.5, 12, 12), (2, 5, 3.4, 7), (9, 5, 10.4, 7)]
    planners = [on_floor(robot, *rooms, origin=(-3, 7, 2.0)) for robot in ROBOTS]
    points = (
        -3 + 7j + np.exp(2j) * np.array([complex(*xy) for xy in itertools.product([2, 4.8, 7.6, 10.4], [2.5, 9.5])])
    )
    places = [(point.real, point.imag, rng.uniform(-3, 3)) for point in points]
    jobs = [
        (planners[rng.integers(4)], places[a], places[b]) for a, b in zip(*rng.permuted([range(8)] * 2, axis=1)[:, :6])
    ]
    assert_sound(jobs, plan_fleet(jobs, gap), gap)


def test_a_mixed_fleet_docks_on_a_site_with_one_way_aisles():
    grid, site = load_map(ROOT / "maps/warehouse.yaml"), Site.load(ROOT / "maps/warehouse.site.yaml")
    planners, names = [Planner(grid, timed(robot), site) for robot in ("cart", "mecanum", "disc")], list(site.stations)
    jobs = [(planners[number % 3], name, names[number - 4]) for number, name in enumerate(names)]
    fleet = plan_fleet(jobs)
    assert_sound(jobs, fleet)
    docking = fleet.plans[4].poses[fleet.plans[4].poses[:, 0] < 2.75]
    assert docking[-5:, 1] == pytest.approx(2, abs=1e-3)
    assert [plan.dumps() for plan in plan_fleet(jobs).plans] == [plan.dumps() for plan in fleet.plans]


def test_a_crossing_takes_a_few_orders_and_one_wait_and_those_who_never_meet_have_none():
    planner = on_floor("disc", (0.5, 6, 12, 7), (6, 0.5, 7, 12), (9, 0.5, 12, 3))
    jobs = [(planner, (1, 6.5), (11, 6.5)), (planner, (6.5, 1), (6.5, 11.5)), (planner, (10, 1), (11, 2))]
    fleet = plan_fleet(jobs)
    assert_sound(jobs, fleet)
    (wait,) = fleet.waits
    assert {(order.robot, order.other) for order in fleet.orders} == {(wait.robot, wait.other)} == {(1, 0)}
    assert len(fleet.orders) <= 4
    assert sum(fleet.delays) == pytest.approx(wait.seconds, abs=0.01) and 0.5 < wait.seconds < 2
    assert any(run_late(fleet._replace(orders=[]), seed) for seed in range(200))


@pytest.mark.parametrize("robot", ["disc", "spinner", "mecanum"])
@pytest.mark.parametrize(
    "refuge", [(3, 3.6, 4.6, 5.2), (6.4, 3.6, 8, 5.2), (14, 0.5, 18, 6)], ids=["bay", "midway", "hall"]
)
def test_two_robots_swap_ends_of_a_corridor_that_holds_one(robot, refuge):
    planner = on_floor(robot, CORRIDOR, refuge, settings={"robot.radius": 0.3} if robot == "disc" else None)
    jobs = [(planner, (1.5, 3.05), (13, 3.05)), (planner, (13, 3.05), (1.5, 3.05))]
    assert_sound(jobs, plan_fleet(jobs))


def test_two_carts_swap_ends_by_way_of_a_hall():
    planner = on_floor("cart", CORRIDOR, (14, 0.5, 19, 6))
    jobs = [(planner, (1.5, 3.05, 0), (13, 3.05, 0)), (planner, (13, 3.05, 0), (1.5, 3.05, 0))]
    assert_sound(jobs, plan_fleet(jobs))


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_swap_that_is_impossible_names_the_robots_and_the_place(robot):
    planner = on_floor(robot, (0.5, 2.6, 14, 3.5), settings={"search.timeout": math.inf, "robot.reverse": True})
    with pytest.raises(PlanningError, match=r"robot 'a' cannot get past robot 'b' at \(\d+\.\d\d, 3\.0") as failure:
        plan_fleet([(planner, (1.5, 3.05, 0), (13, 3.05, 0)), (planner, (13, 3.05, 0), (1.5, 3.05, 0))], names="ab")
    assert (failure.value.reason, failure.value.cause) == ("unreachable", "traffic")


def test_robots_side_by_side_at_little_more_than_the_gap_can_leave_and_park():
    planner = on_floor("spinner", HALL)
    jobs = [(planner, (2, 4 + 0.63 * number, 0), (9, 4 + 0.63 * number, 0)) for number in range(4)]
    fleet = plan_fleet(jobs)
    assert_sound(jobs, fleet)
    assert (max(fleet.delays), fleet.orders) == (pytest.approx(0, abs=1e-6), [])


def test_robots_in_bays_off_one_lane_all_get_through():
    bays = [(1 + 1.5 * number, 3.4, 2 + 1.5 * number, 4.8) for number in range(8)]
    planner, places = on_floor("disc", (0.5, 2.6, 14, 3.4), *bays), [(bay[0] + 0.5, 4.3) for bay in bays]
    jobs = [(planner, places[start], places[goal]) for start, goal in [(0, 7), (6, 1), (2, 5), (4, 3)]]
    assert_sound(jobs, plan_fleet(jobs))


def test_the_timeout_and_cancelling_end_it():
    cancel, ends = threading.Event(), [((2, 2), (9, 9)), ((9, 9), (2, 2))]
    with pytest.raises(PlanningError, match=r"search\.timeout"):
        plan_fleet([(on_floor("disc", HALL, settings={"search.timeout": 1e-9}), *pair) for pair in ends])
    with pytest.raises(PlanningError, match="cancelled"):
        plan_fleet([(on_floor("disc", HALL), *pair) for pair in ends], cancel=cancel, progress=lambda *_: cancel.set())


@pytest.mark.parametrize(
    ("ends", "error", "words"),
    [
        ([((2, 2), (9, 9)), ((5, 2), (9, 9.3))], InputError, r"the goals of robot 0 and robot 1 are within 0\.1 m"),
        ([((2, 2), (9, 9)), ((2, 2), (5, 9))], InputError, "the starts of robot 0 and robot 1"),
        ([((2, 2), (9, 9)), ((5, 2), "dock")], InputError, "robot 1: 'dock' is not a pose"),
        ([((2, 2),)], InputError, "job 0 must be"),
        ([((2, 2), (9, 9))] * 501, InputError, "the limit is 500"),
        ([((2, 2), (9, 9)), ((5, 2), (0.2, 5))], PlanningError, "robot 1: the goal"),
    ],
)
def test_bad_jobs_are_named(ends, error, words):
    planner = on_floor("disc", HALL)
    with pytest.raises(error, match=words):
        plan_fleet([(planner, *pair) for pair in ends])


def test_no_jobs_are_an_empty_fleet():
    assert plan_fleet([]) == ([], [], [], [])
