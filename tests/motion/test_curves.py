import cmath
import itertools
import math

import numpy as np
import pytest

from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.steering import Steering


def curve_between(steering, start, goal):
    curve = new_curve()
    cost, yaw = cheapest_curve(
        steering, complex(*start[:2]), float(start[2]), complex(*goal[:2]), float(goal[2]), curve
    )
    return cost, yaw, curve[:MOTIONS, :2]


def drive(point, yaw, motions):
    for length, turn in motions:
        point += length * np.sinc(turn / math.tau) * cmath.exp(1j * (yaw + turn / 2))
        yaw += turn
    return point, yaw


def assert_drivable(steering, start, goal):
    cost, yaw, motions = curve_between(steering, start, goal)
    end, end_yaw = drive(complex(*start[:2]), yaw, motions)
    assert abs(end - complex(*goal[:2])) < 1e-6
    assert math.isnan(start[2]) or yaw == start[2]
    assert math.isnan(goal[2]) or abs(math.remainder(end_yaw - goal[2], math.tau)) < 1e-6
    assert (np.abs(motions[:, 1]) * steering.radius <= np.abs(motions[:, 0]) + 1e-9).all()
    assert steering.may_reverse or (motions[:, 0] >= 0).all()
    return cost, motions


def pose_pairs(count):
    """Radius, start and goal: first goals on a lattice where circles touch or coincide, then random ones."""
    random = np.random.default_rng(3)
    lattice = list(itertools.product(range(-4, 5), range(-4, 5), np.arange(-4, 4) * math.pi / 4))
    for goal in lattice:
        yield 1.0, (0.0, 0.0, 0.0), goal
    for x, y, yaw in lattice:
        radius, start = random.uniform(0.2, 5), random.uniform(-3, 3, 3)
        point = complex(*start[:2]) + radius * complex(x, y) * cmath.exp(1j * start[2])
        yield radius, start, (point.real, point.imag, start[2] + yaw)
    for _ in range(count - 2 * len(lattice)):
        spread = random.choice([0.05, 1, 3, 20])
        start, goal = random.uniform(-1, 1, (2, 3)) * (spread, spread, math.pi)
        yield random.uniform(0.2, 3), start, goal


@pytest.mark.parametrize("may_reverse", [False, True])
def test_lengths_equal_ompls_and_each_curve_ends_on_its_goal(may_reverse):
    base = pytest.importorskip("ompl.base")
    space = (base.ReedsSheppStateSpace if may_reverse else base.DubinsStateSpace)(1.0)
    states = space.allocState(), space.allocState()
    for radius, start, goal in pose_pairs(10_000):
        for state, (x, y, yaw) in zip(states, (start, goal)):
            state.setX(x / radius), state.setY(y / radius), state.setYaw(yaw)
        cost, motions = assert_drivable(Steering(radius, may_reverse), start, goal)
        assert cost == pytest.approx(np.abs(motions[:, 0]).sum(), abs=1e-6)
        assert cost == pytest.approx(radius * space.distance(*states), abs=1e-5), (radius, start, goal)


@pytest.mark.parametrize("may_reverse", [False, True])
@pytest.mark.parametrize("radius", [0.0, 1.5])
@pytest.mark.parametrize("free", [0, 1])
def test_a_free_heading_costs_no_more_than_any_given_one(may_reverse, radius, free):
    steering = Steering(radius, may_reverse)
    for poses in np.random.default_rng(5).uniform(-4, 4, (150, 2, 3)):
        costs = []
        for poses[free, 2] in [math.nan, *np.linspace(0, math.tau, 24)]:
            costs.append(assert_drivable(steering, *poses)[0])
        assert costs[0] <= min(costs) + 1e-9


def test_two_free_headings_are_joined_by_a_line():
    cost, yaw, _ = curve_between(Steering(2.0, True), (0, 0, math.nan), (3, 4, math.nan))
    assert (cost, yaw) == pytest.approx((5, math.atan2(4, 3)))


def test_a_reverse_penalty_backs_up_a_little_way_but_turns_round_for_a_long_one():
    steering = Steering(1.0, True, reverse_penalty=0.5, cusp_cost=0.5)
    near, far = (assert_drivable(steering, (0, 0, 0), (-distance, 0, 0))[1][:, 0] for distance in (2, 50))
    assert near.sum() == pytest.approx(-2)
    assert far.max() > 45
