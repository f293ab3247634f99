import math

import numpy as np
import pytest

from planner import Planner, PlanningError, Site
from tests.scenes import floor
from tests.support import configured, judge

CAR = {"robot.min_turning_radius": 0.6, "robot.radius": 0.2}
ROBOTS = {
    "disc": {},
    "car": CAR,
    "timed cart": {"robot.footprint": [[0.4, 0.2], [0.4, -0.2], [-0.2, -0.2], [-0.2, 0.2]], "motion.max_speed": 1},
}


def planner_for(occupancy, robot, mode, site=None):
    return Planner(occupancy, configured(robot | {"search.goal_heading_mode": mode}), site)


@pytest.mark.parametrize("robot", ROBOTS.values(), ids=ROBOTS)
@pytest.mark.parametrize("seed", range(4))
def test_either_way_is_about_as_good_as_the_better_way_and_a_replan_keeps_it(robot, seed):
    rng, occupancy = np.random.default_rng(seed), floor(10, 8, (4.5, 3, 5.5, 5))
    occupancy = type(occupancy)(occupancy.data, 0.05, (0, 0, 0.2))
    start, (x, y, yaw) = (1.2, 4, rng.uniform(-3, 3)), (7, rng.uniform(4, 7), rng.uniform(-3, 3))
    fixed, either = (planner_for(occupancy, robot, mode) for mode in ("fixed", "either_way"))
    plan, ways = either.plan(start, (x, y, yaw)), [fixed.plan(start, (x, y, way)) for way in (yaw, yaw + math.pi)]
    assert not judge(occupancy, either.config, plan, start, (x, y)).faults
    assert math.sin(plan.poses[-1, 2] - yaw) == pytest.approx(0, abs=1e-5)
    assert (plan.duration or plan.cost) <= 1.1 * min(way.duration or way.cost for way in ways)
    for way in ways:
        again = either.plan(way.poses[len(way.poses) // 2], (x, y, yaw), previous=way)
        assert math.cos(again.poses[-1, 2] - way.poses[-1, 2]) == pytest.approx(1)


@pytest.mark.parametrize("mode", ["either_way", "free"])
def test_a_car_that_cannot_face_out_of_a_bay_faces_into_it(mode):
    bay, start, goal = floor(8, 4, (5, 0, 8, 1.6), (5, 2.4, 8, 4)), (1, 2, 0), (7, 2, math.pi)
    with pytest.raises(PlanningError):
        planner_for(bay, CAR, "fixed").plan(start, goal)
    assert planner_for(bay, CAR, mode).plan(start, goal).poses[-1] == pytest.approx((7, 2, 0), abs=0.05)


def test_a_station_and_an_approach_keep_their_headings():
    site = Site.from_dict({"stations": {"dock": {"x": 6, "y": 3, "yaw": 3}}})
    planner = planner_for(floor(9, 6), CAR, "free", site)
    for plan in planner.plan((1, 3, 0), "dock"), planner.plan((1, 3, 0), (6, 3, 3), approach=0.5):
        assert plan.poses[-1, 2] == pytest.approx(3)
