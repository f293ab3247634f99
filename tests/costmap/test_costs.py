import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import REAL_MAPS, map_path
from planner import Config, OccupancyMap, load_map
from planner.costmap.costs import Costmap
from tests.judge import Judge
from tests.support import MAY_OVERHANG, configured, needs_shared, random_map, referee_of


def assert_same_costs(ours, theirs):
    assert np.array_equal(np.where(ours > 252, ours, 0), np.where(theirs > 252, theirs, 0))
    assert np.abs(ours.astype(np.int16) - theirs).max() <= 1


def test_clearance_is_measured_to_the_square_and_not_to_its_centre():
    config = configured({"robot.radius": 0.6, "costmap.inflation_radius": 2.5, "costmap.cost_scaling_factor": 1})
    costs = Costmap(OccupancyMap.from_ascii("#....5?"), config.updated(MAY_OVERHANG)).costs
    assert costs.tolist() == [[254, 253, 102, 37, 0, 126, 255]]


@given(
    st.integers(0),
    st.floats(0, 0.6),
    st.floats(0, 3),
    st.floats(0, 8),
    st.booleans(),
    st.sampled_from(["auto", 30, 100]),
)
def test_costs_follow_from_shapelys_distances(seed, radius, inflation, scaling, inflate_unknown, lethal):
    occupancy = random_map(np.random.default_rng(seed), 50, walls=0.01, resolution=0.05)
    settings = {"inflation_radius": inflation, "cost_scaling_factor": scaling, "inflate_unknown": inflate_unknown}
    config = Config.from_dict({"robot": {"radius": radius}, "costmap": settings | {"lethal_threshold": lethal}})
    assert_same_costs(Costmap(occupancy, config).costs, Judge(occupancy, config).costs)


@needs_shared
@pytest.mark.parametrize("name", REAL_MAPS)
def test_a_real_maps_costs_equal_the_referees(name):
    occupancy = load_map(map_path(name))
    assert_same_costs(Costmap(occupancy).costs, referee_of(occupancy, Config()).costs)


def test_a_map_with_no_obstacle_costs_nothing():
    assert not Costmap(OccupancyMap(np.zeros((3, 3)), 0.05), configured(MAY_OVERHANG)).costs.any()


def test_an_inflated_costmap_is_not_inflated_again():
    config = configured({"costmap.already_inflated": True, "robot.radius": 0.01} | MAY_OVERHANG)
    costs = Costmap(OccupancyMap([[100, 99, 98, 1, 0, -1]], 0.05), config).costs
    assert costs.tolist() == [[254, 253, 252, 1, 0, 255]]
