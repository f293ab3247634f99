"""Poses and obstacles on the map's edges. CI runs these with Numba's bounds checks too."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import awkward
from planner import OccupancyMap, Planner, PlanningError
from planner.maps.frame import cell_of, is_on_map
from tests.answers import BLOCKED
from tests.scenes import box, faultless
from tests.support import judge


@given(st.integers(-8, 28), st.integers(-8, 20))
def test_any_point_has_a_cell_and_on_the_map_it_is_the_one_under_it(x_quarters, y_quarters):
    point = complex(x_quarters, y_quarters) / 4
    row, column = cell_of((3, 5), point)
    assert row in range(3) and column in range(5)
    assert is_on_map((3, 5), point) == ((row, column) == (math.floor(point.imag), math.floor(point.real)))


def test_a_goal_that_moves_towards_the_top_edge_stays_on_the_map():
    data = np.zeros((200, 400))
    data[190:195, 295:305] = 100
    robot = {"robot.footprint": box(0.5, 0.3, 0.24), "robot.reverse": True, "search.goal_tolerance": 0.25}
    with pytest.raises(PlanningError) as caught:
        faultless(OccupancyMap(data, 0.05), robot, (2, 2, 0), (15, 9.9, 0))
    assert caught.value.reason == "goal_blocked"
    assert caught.value.nearest[1] < 10


def test_an_escape_towards_the_top_edge_stays_on_the_map():
    data = np.zeros((200, 400))
    data[185:194, 295:305] = 100
    with pytest.raises(PlanningError) as caught:
        faultless(
            OccupancyMap(data, 0.05), {"robot.footprint": box(0.5, 0.29, 0.24)}, (15, 9.9, math.pi / 2), (2, 2, 0)
        )
    assert caught.value.reason in ("start_blocked", "unreachable")


def faults_of(planner, plan, start, goal):
    return list(judge(planner.map, planner.config, plan, start, goal).faults)


@pytest.mark.parametrize("robot", range(len(awkward.ROBOTS)), ids=awkward.ROBOTS)
def test_poses_and_obstacles_on_edges_and_corners_give_a_safe_plan_or_a_reason(robot):
    failures = []
    for seed in range(5):
        occupancy, config, queries = awkward.scene(seed * len(awkward.ROBOTS) + robot)
        planner = Planner(occupancy, config)
        for query in queries:
            kind, faults = awkward.outcome(planner, query, partial(faults_of, planner))
            assert faults == [], query
            failures += [kind] * (kind not in ("plan", "escape", "moved goal"))
    assert set(failures) <= {*BLOCKED, "start_outside_map", "goal_outside_map", "timeout"}
    assert 5 * awkward.QUERIES_A_SCENE - len(failures) >= 16


@pytest.mark.parametrize(
    ("seed", "number", "kind"),
    [(7497, 4, "escape"), (7604, 9, "moved goal")],
    ids=["an escape that ends on the moved goal", "a push that settles with sideslip"],
)
def test_a_short_leg_that_lacks_room_gives_a_faultless_plan(seed, number, kind):
    occupancy, config, queries = awkward.scene(seed)
    planner = Planner(occupancy, config.updated({"search.timeout": 10}))
    assert awkward.outcome(planner, queries[number], partial(faults_of, planner)) == (kind, [])
