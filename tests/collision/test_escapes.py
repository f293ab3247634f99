"""An escape may scrape what the start touches, and nothing else."""

import numpy as np
import pytest

from planner import Planner
from tests.scenes import CART, DUBINS, SPINNER, box, floor
from tests.sites import site_of, zone
from tests.support import Judges, configured, judge

CAR = {"robot.footprint": box(0.9, 0.3, 0.35), "robot.min_turning_radius": 1.2, "robot.reverse": True}
WALL, BOX = (0, 0, 16, 1), (6.2, 1, 7, 1.3)
START, GOAL = (5, 1.3327, 0.0078), (13, 4, 0)


@pytest.mark.parametrize("is_sensed", [False, True])
def test_an_escape_keeps_out_of_a_box_that_stands_against_the_touched_wall(is_sensed):
    config, with_box = configured(CAR), floor(16, 6, WALL, BOX)
    planner = Planner(floor(16, 6, WALL) if is_sensed else with_box, config)
    if is_sensed:
        planner.observe((6.6, 3), (np.argwhere(with_box.data != planner.map.data)[:, ::-1] + 0.5) / 20)
    plan = planner.plan(START, GOAL)
    assert judge(with_box, config, plan, START, GOAL).faults == []
    assert Judges(with_box, config).scraping_depth(plan.poses, plan.escape_length) <= 0.5
    assert not planner.is_valid(Planner(floor(16, 6, WALL), config).plan(START, GOAL))


@pytest.mark.parametrize("robot", [{}, DUBINS, CART, SPINNER])
def test_a_replan_from_inside_a_keepout_zone_goes_round_a_new_barrier(robot):
    planner = Planner(floor(16, 10), configured(robot), site_of(zone("pit", 3, 1, 9, 9, keepout=True)))
    first = planner.plan((7, 5, 0), (14, 5, 0))
    planner.observe((7, 5), [(8.31, y) for y in np.arange(4.5, 5.5, 0.02)])
    assert not planner.is_valid(first)
    assert planner.is_valid(planner.plan((7, 5, 0), (14, 5, 0), previous=first))
