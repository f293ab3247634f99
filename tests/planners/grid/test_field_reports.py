"""Faults that users have reported in other planners."""

import numpy as np
import pytest

from planner import OccupancyMap, Planner, PlanningError
from tests.support import POINT, configured, judge, two_rooms


@pytest.mark.parametrize("inflation_radius", [0, 0.05, 0.2])
def test_safety_does_not_depend_on_the_inflation(inflation_radius):
    config = configured({"robot.radius": 0.3, "costmap.inflation_radius": inflation_radius})
    plan = Planner(two_rooms(14), config).plan((1, 3.5), (5, 3.5))
    assert judge(two_rooms(14), config, plan).faults == []
    with pytest.raises(PlanningError):
        Planner(two_rooms(11), config).plan((1, 3.5), (5, 3.5))


@pytest.mark.parametrize("spacing", [0, 0.1])
def test_no_shortcut_crosses_a_thin_diagonal_wall(spacing):
    data = 100 * np.eye(40, dtype=np.int8)
    data[36:, 36:] = 0
    occupancy, config = OccupancyMap(data, 0.05), configured(POINT | {"export.spacing": spacing})
    plan = Planner(occupancy, config).plan((0.125, 0.375), (0.375, 0.125))
    assert plan.length > 4
    assert judge(occupancy, config, plan).faults == []


def test_a_lone_cell_between_two_waypoints_is_avoided():
    data = np.zeros((41, 100), np.int8)
    data[20, 50] = 100
    occupancy, config = OccupancyMap(data, 0.05), configured({"costmap.inflation_radius": 0, "export.spacing": 0})
    assert judge(occupancy, config, Planner(occupancy, config).plan((0.5, 1.025), (4.5, 1.025))).faults == []


def test_a_long_robot_finds_its_way_along_an_aisle_that_holds_its_circle():
    data = np.full((40, 200), 100, np.int8)
    data[9:31] = 0
    footprint = [[0.45, 0.31], [0.45, -0.31], [-0.45, -0.31], [-0.45, 0.31]]
    occupancy, config = OccupancyMap(data, 0.05), configured({"robot.footprint": footprint})
    assert judge(occupancy, config, Planner(occupancy, config).plan((1, 1, 0), (9, 1, 0))).faults == []


@pytest.mark.parametrize("angle", [0, 0.1, 0.4, np.pi / 4])
@pytest.mark.parametrize("width", [0.7, 0.75, 1.2])
def test_a_corridor_is_driven_straight_down_its_middle(width, angle):
    rows, columns = np.indices((240, 240))
    along = np.exp(1j * angle)
    across = ((columns + 0.5 + 1j * (rows + 0.5)) * 0.05 - (1 + 1j)) / along
    occupancy = OccupancyMap(np.where(abs(across.imag) < width / 2, 0, 100), 0.05)
    start, goal = 1 + 1j + (0.5 + 0.06j) * along, 1 + 1j + (10.5 - 0.06j) * along
    poses = Planner(occupancy).plan((start.real, start.imag), (goal.real, goal.imag)).poses
    track = (poses[:, 0] + 1j * poses[:, 1] - (1 + 1j)) / along
    track = track[(track.real > 2) & (track.real < 9)]
    assert abs(track.imag).max() <= 0.06
    assert abs(np.diff(np.angle(np.diff(track)))).sum() < 0.3


@pytest.mark.parametrize("shape", [(30_000, 12), (12, 30_000), (601, 600)])
def test_a_long_tall_or_winding_map_gives_a_whole_plan(shape):
    data = np.zeros(shape, np.int8)
    if min(shape) > 12:
        data[1::4, :-1] = data[3::4, 1:] = 100
    goal = (shape[1] - 0.5) * 0.05, (shape[0] - 0.5) * 0.05
    planner = Planner(OccupancyMap(data, 0.05), configured(POINT))
    plan = planner.plan((0.025, 0.025), goal)
    assert plan.poses[-1, :2] == pytest.approx(goal)
    assert plan.length > (8900 if data.any() else 1499)
    assert planner.is_valid(plan)
