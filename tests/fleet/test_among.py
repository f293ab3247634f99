import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.datasets import ABSENT, SHARED
from benchmarks.fleets import trip_among
from planner import InputError, Planner, PlanningError
from planner.fleet import Track, plan_among
from tests.fleet.support import ROBOTS, assert_drivable, least_gap, on_floor

HALL = 0.5, 0.5, 16, 9
WEST, AISLE, EAST = (0.5, 0.5, 5, 6), (5, 2.5, 13, 3.5), (13, 0.5, 18, 6)


def waits(plan):
    """Where it stands still for over half a second."""
    stands = ~np.diff(plan.poses, axis=0).any(axis=1) & (np.diff(plan.times) > 0.5)
    return plan.poses[:-1][stands, :2]


@pytest.mark.parametrize("robot", ROBOTS)
@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), speed=st.sampled_from([0, 0, 0.4, 1]), spacing=st.sampled_from([0.1, 0.1, 1]))
def test_a_plan_among_walkers_keeps_the_gap_and_the_limits_on_a_turned_map(robot, seed, speed, spacing):
    rng, turn = np.random.default_rng(seed), np.exp(0.5j)
    planner = on_floor(robot, HALL, origin=(100, 50, 0.5), settings={"export.spacing": spacing})

    def placed(x, y):
        point = 100 + 50j + turn * complex(x, y)
        return point.real, point.imag

    start, via, goal = (*placed(3, 4.5), rng.uniform(-3, 3)), placed(8, rng.uniform(3, 6)), (*placed(14, 4.5), 0.5)
    walkers = [
        Track(
            rng.uniform(0, 8) + np.array([0, 7]), [placed(rng.uniform(6, 12), y) for y in rng.permutation([1, 8])], 0.3
        )
        for _ in range(4)
    ]
    plan = plan_among(planner, start, goal, walkers, 0.15, via=[via], velocity=(speed, 0, 0))
    assert least_gap([plan], walkers) >= 0.15
    assert_drivable(planner, plan, start, goal)
    assert plan.poses[plan.stops[0], :2] == pytest.approx(via) and plan.speeds[0] == pytest.approx(speed, abs=0.05)


def test_with_nobody_near_it_is_the_plan_alone():
    planner = on_floor("disc", HALL)
    plan = plan_among(planner, (2, 2), (14, 2), [Track([0, 9], [(2, 7), (14, 7)], 0.3)])
    assert plan.dumps() == planner.plan((2, 2), (14, 2)).dumps()


@pytest.mark.parametrize("robot", ROBOTS)
def test_it_moves_over_for_an_oncoming_robot_and_leaves_the_planners_map_alone(robot):
    planner = on_floor(robot, HALL)
    ends, before = ((2, 4.5, 0), (14, 4.5, 0)), planner.costmap.costs.copy()
    oncoming = planner.plan((14, 4.5, np.pi), (2, 4.5, np.pi))
    plan = plan_among(planner, *ends, [oncoming])
    assert least_gap([plan, oncoming]) >= 0.1 and plan.duration < 1.2 * oncoming.duration and not len(waits(plan))
    assert plan.min_clearance == pytest.approx(planner.plan(*ends).min_clearance, abs=0.1)
    assert (planner.costmap.costs == before).all()


@pytest.mark.parametrize("robot", ROBOTS)
def test_it_waits_before_a_narrow_aisle_and_not_in_it(robot):
    planner, oncoming = on_floor(robot, WEST, AISLE, EAST), Track([0, 11, 14], [(15, 3), (4, 3), (4, 5.5)], 0.3)
    plan = plan_among(planner, (1.5, 3, 0), (16, 3, 0), [oncoming])
    assert least_gap([plan], [oncoming]) >= 0.1 and len(waits(plan)) and (waits(plan)[:, 0] < 4).all()


def test_it_takes_another_aisle_where_that_is_quicker_than_waiting():
    planner, oncoming = (
        on_floor("disc", WEST, AISLE, EAST, (5, 5, 13, 6)),
        Track([0, 30, 33], [(13, 3), (4, 3), (4, 1)], 0.3),
    )
    plan = plan_among(planner, (1.5, 3), (16, 3), [oncoming])
    assert least_gap([plan], [oncoming]) >= 0.1 and plan.poses[:, 1].max() > 5 and plan.duration < 22


def test_a_robot_under_way_slows_without_stopping_for_a_short_delay():
    planner = on_floor("disc", (0.5, 4, 16, 5), (7.5, 0.5, 8.5, 9))
    crossing = Track([0, 8], [(8, 0.5), (8, 8.5)], 0.3)
    plan = plan_among(planner, (3.2, 4.5, 0), (14, 4.5), [crossing], velocity=(1, 0, 0))
    assert least_gap([plan], [crossing]) >= 0.1 and 0.2 < plan.speeds[plan.poses[:, 0] < 8].min() < 0.8


def test_it_steps_into_a_bay_for_one_that_it_cannot_pass():
    planner, oncoming = on_floor("disc", (0.5, 2.5, 16, 3.5), (4, 3.5, 5, 4.6)), Track([0, 14], [(15, 3), (1, 3)], 0.3)
    plan = plan_among(planner, (2, 3), (15, 3), [oncoming])
    assert least_gap([plan], [oncoming]) >= 0.1 and plan.poses[:, 1].max() > 3.6 and plan.stops == []
    assert_drivable(planner, plan, (2, 3), (15, 3))


def test_it_arrives_only_once_its_goal_stays_clear():
    late = Track([40, 48], [(14, 1), (14, 8)], 0.3)
    plan = plan_among(on_floor("disc", HALL), (2, 4.5), (14, 4.5), [late])
    assert least_gap([plan], [late]) >= 0.1 and 44 < plan.duration < 48


@pytest.mark.parametrize(
    ("x", "reason", "words"),
    [(9, "unreachable", r"get past others\[1\] at \([78]\.\d\d, 3\.0"), (2.3, "start_blocked", "starts within")],
)
def test_one_who_stays_in_the_way_is_named(x, reason, words):
    others = [Track([0], [(17, 5)], 0.3), Track([0], [(x, 3)], 0.3)]
    with pytest.raises(PlanningError, match=words) as failure:
        plan_among(on_floor("cart", WEST, AISLE, EAST), (2, 3, 0), (16, 3, 0), others)
    assert (failure.value.reason, failure.value.cause) == (reason, "traffic")


def test_it_is_cancelled_and_needs_a_timed_planner():
    planner, cancel = on_floor("disc", HALL), threading.Event()
    cancel.set()
    with pytest.raises(PlanningError, match="cancelled"):
        plan_among(planner, (2, 2), (9, 2), [], cancel=cancel)
    with pytest.raises(InputError, match="max_speed"):
        plan_among(Planner(planner.map), (2, 2), (9, 2), [])


@pytest.mark.skipif(not SHARED.is_dir(), reason=ABSENT)
@pytest.mark.parametrize("robot", ROBOTS)
def test_a_robot_that_replans_among_walkers_arrives_without_contact(robot):
    walkers = [Track([0, 14], [(15, 4.6), (1, 4.6)], 0.3), Track([6, 13], [(10, 1), (10, 8)], 0.3)]
    trip, gap = trip_among(on_floor(robot, HALL), ((2.5, 4.5, 0), (14, 4.5, 0)), walkers, seed=1)
    assert trip.arrived and gap > 0.05 and trip.seconds < 21
