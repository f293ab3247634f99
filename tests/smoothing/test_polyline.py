import numpy as np
import pytest

from planner import OccupancyMap, Planner, load_map
from tests.support import OFFICE, configured, judge, two_rooms


def turns(plan):
    steps = np.diff(plan.poses[:, 0] + 1j * plan.poses[:, 1])
    return abs(np.angle(steps[1:] / steps[:-1]))


def test_open_floor_is_crossed_in_a_straight_line():
    occupancy = OccupancyMap(np.zeros((200, 300)), 0.05)
    assert Planner(occupancy).plan((1, 1), (13, 6)).length == pytest.approx(13)
    assert len(Planner(occupancy, configured({"export.spacing": 0})).plan((1, 1), (13, 6)).poses) == 2


@pytest.mark.parametrize(("start", "goal"), [((1, 3.3), (5, 3.3)), ((2, 0.7), (4, 0.7)), ((1, 0.7), (5, 3.3))])
def test_a_door_is_passed_in_its_middle(start, goal):
    poses = Planner(two_rooms(18)).plan(start, goal).poses
    assert poses[abs(poses[:, 0] - 3.05).argmin(), 1] == pytest.approx(1.95, abs=0.08)


@pytest.mark.parametrize(("start", "goal"), [((2, 2), (18, 10)), ((2, 10), (12.5, 3.5)), ((9, 11), (2, 2))])
def test_corners_are_round(start, goal):
    assert turns(Planner(load_map(OFFICE)).plan(start, goal)).max() < np.radians(25)


def test_costly_terrain_is_not_cut_across():
    data = np.zeros((100, 100), np.int8)
    data[:70, 30:70] = 99
    poses = Planner(OccupancyMap(data, 0.05), configured({"search.cost_penalty": 10})).plan((0.5, 1), (4.5, 1)).poses
    assert np.count_nonzero(data[(poses[:, 1] / 0.05).astype(int), (poses[:, 0] / 0.05).astype(int)]) <= 2


def test_a_spacing_of_0_gives_a_few_corners_joined_by_safe_lines():
    office, config = load_map(OFFICE), configured({"export.spacing": 0})
    plan = Planner(office, config).plan((2, 2), (18, 10))
    assert len(plan.poses) < 20
    assert plan.length < Planner(office, configured({"smoothing.enabled": False})).plan((2, 2), (18, 10)).length
    assert judge(office, config, plan).faults == []
