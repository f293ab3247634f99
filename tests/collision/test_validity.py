import math

import numpy as np
import pytest

from planner import OccupancyMap, Planner, load_map
from planner.collision.validity import check_path
from planner.costmap.costs import Costmap
from planner.plans.motion_models import ARCS, LINES
from tests.support import OFFICE, Judges, cluttered_map, configured, two_rooms

CART = {"robot.footprint": [[0.4, 0.2], [0.4, -0.2], [-0.2, -0.2], [-0.2, 0.2]], "robot.reverse": True}
ELL = {"robot.footprint": [[0.4, 0.3], [0.4, 0.1], [0.1, 0.1], [0.1, -0.2], [-0.2, -0.2], [-0.2, 0.3]]}


def random_arcs(rng):
    poses = [rng.uniform([0, 0, -3], [6, 4.5, 3])]
    for chord, turn in rng.uniform([0, -1.5], [0.5, 1.5], (2, 2)) * (rng.random((2, 2)) < 0.8):
        heading = poses[-1][2] + turn / 2
        poses.append(poses[-1] + [chord * math.cos(heading), chord * math.sin(heading), turn])
    return np.array(poses)


@pytest.mark.parametrize(
    "robot",
    [{}, {"robot.radius": 0}, {"search.algorithm": "hybrid"}, CART, CART | {"robot.padding": 0.07}, ELL],
    ids=["disc", "point", "disc on arcs", "cart", "padded cart", "concave"],
)
@pytest.mark.parametrize("unknown", [{}, {"costmap.allow_unknown": True}, {"costmap.inflate_unknown": True}])
def test_random_motions_are_judged_as_shapely_judges_them(robot, unknown):
    rng, config = np.random.default_rng(1), configured(robot | unknown | {"export.spacing": 0})
    occupancy = cluttered_map(rng, boxes=25)
    costmap, judges, safe = Costmap(occupancy, config), Judges(occupancy, config), []
    for poses in (random_arcs(rng) for _ in range(100)):
        verdict = judges.judge(poses)
        if verdict.faults or verdict.min_clearance > 0.003:  # the judges sample, so they may miss a graze
            safe.append(not verdict.faults)
            assert check_path(costmap, poses, ARCS if config.algorithm == "hybrid" else LINES).valid == safe[-1], (
                poses,
                verdict,
            )
    assert 5 < sum(safe) < len(safe) - 5


def test_plans_nudged_towards_a_wall_are_judged_as_shapely_judges_them():
    planner, verdicts = Planner(load_map(OFFICE)), []
    poses, judges = planner.plan((2, 2), (18, 10)).poses, Judges(planner.map, planner.config)
    for shift in np.random.default_rng(0).uniform(-0.5, 0.5, (100, 3)):
        verdicts.append(not judges.judge(poses + shift).faults)
        assert check_path(planner.costmap, poses + shift, LINES).valid == verdicts[-1]
    assert any(verdicts) and not all(verdicts)


def test_a_new_obstacle_invalidates_a_plan_from_the_first_waypoint_near_it():
    planner = Planner(OccupancyMap(np.zeros((80, 120)), 0.05))
    plan = planner.plan((1, 2), (5, 2))
    planner.update([[100]], 40, 60)
    verdict = planner.is_valid(plan)
    assert not verdict and verdict.problem
    assert plan.poses[verdict.waypoint, 0] == pytest.approx(3 - 0.22, abs=0.1 + 1e-9)
    assert math.dist(verdict.place, (3, 2)) < 0.35
    planner.update([[0]], 40, 60)
    assert planner.is_valid(plan)


def test_a_plan_is_judged_with_its_own_robot():
    small, large = (Planner(two_rooms(10), configured({"robot.radius": radius})) for radius in (0.1, 0.4))
    assert large.is_valid(small.plan((1, 2), (5, 2)))
    assert not small.is_valid(Planner(two_rooms(24), large.config).plan((1, 1.9), (5, 1.9)))


@pytest.mark.parametrize("far", [(-0.01, 1), (1, 4.01), (1e7, -1e7)])
def test_a_path_that_leaves_the_map_is_invalid(far):
    costmap = Costmap(OccupancyMap(np.zeros((80, 120)), 0.05))
    for poses in [(1, 1, 0), (*far, 0)], [(*far, 0), (1, 1, 0)], [(*far, 0)]:
        assert not check_path(costmap, np.array(poses, float), LINES)


def test_an_escape_never_excuses_crossing_an_occupied_cell():
    assert not check_path(Costmap(two_rooms(0)), np.array([(2.9, 1, 0), (4, 1, 0)]), LINES, escape_length=5)
