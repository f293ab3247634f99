"""Faults that users of other Hybrid-A* planners report."""

import math

import numpy as np
import pytest

from planner import OccupancyMap, PlanningError
from tests.scenes import CART, DUBINS, ROBOTS, SPINNER, box, faultless, floor, planner_for

each_robot = pytest.mark.parametrize("robot", ROBOTS.values(), ids=ROBOTS)
CORNER = floor(10, 10, (0, 2, 8, 10))
LONG = CART | {"robot.footprint": box(1.8, 0.3, 0.3), "robot.min_turning_radius": 1.2}


@pytest.mark.parametrize("cost_penalty", [0, 2])
def test_smoothing_neither_swings_a_long_body_into_a_wall_nor_bends_too_tightly(cost_penalty):
    settings, query = LONG | {"search.cost_penalty": cost_penalty}, ((1, 1, 0), (9, 7, math.pi / 2))
    _, smoothed = faultless(CORNER, settings, *query)
    _, raw = faultless(CORNER, settings | {"smoothing.enabled": False}, *query)
    assert smoothed.turning <= raw.turning + 0.05  # easing into a bend swings out a little first


def test_a_single_cell_wholly_inside_the_footprint_blocks_a_goal():
    with pytest.raises(PlanningError) as caught:
        planner_for(floor(10, 6, (7, 3, 7.05, 3.05)), LONG).plan((2, 3, 0), (6, 3, 0))
    assert caught.value.reason == "goal_blocked"


@each_robot
@pytest.mark.parametrize("aside", [0, 0.1, 0.2])
def test_a_single_cell_between_two_poses_is_driven_round(robot, aside):
    speck = floor(10, 6, (5, 3 + aside, 5.05, 3.05 + aside))
    plan, _ = faultless(speck, robot | {"export.spacing": 0, "search.cost_penalty": 0}, (2, 3, 0), (8, 3, 0))
    assert plan.length > 6


@pytest.mark.parametrize("inflation_radius", [0, 0.1, 0.35])
def test_safety_does_not_depend_on_the_inflation_radius(inflation_radius):
    faultless(CORNER, LONG | {"costmap.inflation_radius": inflation_radius}, (1, 1, 0), (9, 7, math.pi / 2))


def test_no_shortcut_crosses_a_thin_diagonal_wall():
    data = np.zeros((100, 100), np.int8)
    data[range(80), range(80)] = 100
    plan, _ = faultless(OccupancyMap(data, 0.05), DUBINS | {"robot.radius": 0}, (1, 2, 0), (2, 1, 0))
    assert plan.length > 7


@pytest.mark.parametrize("steering", [{}, {"robot.min_turning_radius": 0.5, "robot.reverse": True}])
def test_a_robot_of_90_by_62_cm_drives_along_an_aisle_of_110(steering):
    aisle = floor(14, 6, (3, 0, 11, 2.45), (3, 3.55, 11, 6))
    faultless(aisle, SPINNER | steering, (1.5, 1, math.pi / 2), (12.5, 5, math.pi / 2))


@each_robot
@pytest.mark.parametrize("ends", [((1.5, 1.2, 1.5), (18.5, 4.8, 1.5)), ((4, 2.85, 0), (16, 2.85, 0))])
def test_in_a_narrow_corridor_the_plan_runs_straight_down_the_middle(robot, ends):
    plan, _ = faultless(floor(20, 6, (3, 0, 17, 2.4), (3, 3.6, 17, 6)), robot, *ends)
    inside = plan.poses[(plan.poses[:, 0] > 6.5) & (plan.poses[:, 0] < 13.5)]
    assert np.abs(inside[:, 1] - 3).max() < 0.051
    assert np.abs(np.diff(inside[:, 2])).sum() < 0.05


@each_robot
def test_a_long_winding_tall_map_gives_a_whole_plan(robot):
    walls = [(2 * (n % 2), 2.5 * n, 6 + 2 * (n % 2), 2.5 * n + 0.1) for n in range(1, 40)]
    plan = (planner := planner_for(floor(8, 100, *walls), robot)).plan((4, 1.2, 0), (4, 98.8, 0))
    assert plan.length > 200
    assert tuple(plan.poses[-1]) == (4, 98.8, 0)
    assert planner.is_valid(plan)
