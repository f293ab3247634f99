import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, Plan, Planner
from planner.fleet import Track, conflicts
from planner.plans.excess import first_excess
from tests.fleet.support import ROBOTS, gaps, on_floor

HALL = 0.5, 0.5, 9, 9
NOTCHED = [[0.6, 0.4], [0.6, 0.2], [0, 0.2], [0, -0.2], [0.6, -0.2], [0.6, -0.4], [-0.3, -0.4], [-0.3, 0.4]]
PLANNERS = [
    *(on_floor(robot, HALL) for robot in ROBOTS),
    on_floor("spinner", HALL, settings={"robot.footprint": NOTCHED}),
]


def random_plan(rng, stops=1):
    planner, poses = PLANNERS[rng.integers(len(PLANNERS))], rng.uniform((3, 3, -3), (7, 7, 3), (1 + stops, 3))
    return planner.visit(poses[0], poses[1:])


@given(st.integers(0, 10**6), st.sampled_from([0.02, 0.1, 0.7]), st.booleans())
def test_conflicts_are_where_shapely_finds_the_bodies_too_near(seed, gap, is_track):
    rng = np.random.default_rng(seed)
    one, other = random_plan(rng), Track([-1, 4, 9], rng.uniform(3, 7, (3, 2)), 0.3) if is_track else random_plan(rng)
    times = np.arange(0, max(one.duration, other.times[-1]) + 1, 0.01)
    apart, found, is_listed = gaps(one, other, times), conflicts([one, other], gap), np.zeros(len(times), bool)
    for conflict in found:
        is_listed |= (times >= conflict.time) & (times <= conflict.until)
    assert is_listed[apart < gap - 0.005].all() and not is_listed[apart > gap + 0.005].any()
    assert min((conflict.distance for conflict in found), default=gap) == pytest.approx(min(apart.min(), gap), abs=0.01)


def test_a_conflict_says_who_when_and_where_and_a_robot_stays_at_its_goal():
    parked, late = PLANNERS[0].plan((2, 2), (5, 2)), Track([100, 110], [(5, 7), (5, 2)], 0.28)
    (conflict,) = conflicts([Track([0], [(8, 8)], 0.1), parked, late])
    assert conflict == (1, 2, pytest.approx(108.8, abs=0.01), math.inf, pytest.approx((5, 2.3), abs=0.01), 0)


def test_padding_counts_as_body():
    plan, walker = (
        on_floor("disc", HALL, settings={"robot.padding": 0.05}).plan((2, 2), (2, 2)),
        Track([0], [(2.64, 2)], 0.3),
    )
    assert [conflict.distance for conflict in conflicts([plan, walker])] == [pytest.approx(0.07)]


@given(st.integers(0, 10**6), st.floats(0, 1.1))
def test_the_rest_of_a_plan_is_the_same_motion_and_can_be_saved(tmp_path_factory, seed, share):
    plan = random_plan(np.random.default_rng(seed), stops=2)
    rest, times = plan.after(passed := share * plan.duration), np.linspace(0, plan.duration, 50)
    apart = rest.sample(times) - plan.sample(times + passed)
    assert abs(apart[:, :2]).max() < 1e-5 and abs(np.exp(1j * apart[:, 2]) - 1).max() < 1e-5
    assert rest.poses[rest.stops].tolist() == [plan.poses[at].tolist() for at in plan.stops if plan.times[at] >= passed]
    rest.save(path := tmp_path_factory.getbasetemp() / "rest.yaml")
    assert first_excess(Plan.load(path), plan.motion) is None and PLANNERS[0].is_valid(Plan.load(path))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda plan: Track([1, 1], [(0, 0), (1, 1)], 0.3), "each later"),
        (lambda plan: Track([0, 1], [(0, 0)], 0.3), "for each of its times"),
        (lambda plan: Track([0], [(0, math.nan)], 0.3), "finite"),
        (lambda plan: Track([0], [(0, 0)], -1), "radius"),
        (lambda plan: conflicts([plan, Track([0, 1], [(0, 0), (1e9, 0)], 0.3)]), "limit"),
        (lambda plan: conflicts([plan, Planner(PLANNERS[0].map).plan((2, 2), (3, 3))]), "plan 1 is untimed"),
        (lambda plan: conflicts([plan, "plan.yaml"]), "plan 1 must be"),
        (lambda plan: conflicts(plan), "must be a list"),
        (lambda plan: conflicts([plan], -1), "gap"),
        (lambda plan: plan.after(-1), "seconds"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call(PLANNERS[0].plan((2, 2), (3, 3)))
