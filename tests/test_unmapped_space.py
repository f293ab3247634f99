"""By default the whole body keeps out of unmapped space, and off the map's edge."""

import math

import numpy as np
import pytest
from scipy import ndimage

from planner import Config, OccupancyMap, Planner, PlanningError
from tests.answers import Answers
from tests.scenes import ROBOTS, floor
from tests.support import MAY_OVERHANG, ROOT, Judges, configured, judge

CONFIGS = {
    "disc": configured({"robot.radius": 0.35}),
    "sample cart": Config.load(ROOT / "config" / "cart.yaml"),
    **{name: configured(settings) for name, settings in ROBOTS.items()},
}
every_robot = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
ACROSS = (2, 3, 0), (8, 3, 0)


def known_strip():
    """0.4 m wide, through an unmapped area."""
    data = floor(10, 6).data.copy()
    data[:, 90:110] = -1
    data[56:64, 90:110] = 0
    return data


def gap_at_the_edge():
    data = np.zeros((120, 200), np.int8)
    data[8:, 100:104] = 100
    return data


def turned(pose, yaw):
    place = complex(*pose[:2]) * np.exp(1j * yaw)
    return place.real, place.imag, pose[2] + yaw


@every_robot
@pytest.mark.parametrize("yaw", [0, 0.6])
@pytest.mark.parametrize(("data", "named"), [(known_strip(), "unmapped space"), (gap_at_the_edge(), "map's edge")])
def test_a_gap_that_is_narrower_than_the_body_is_no_way(config, yaw, data, named):
    occupancy, ends = OccupancyMap(data, 0.05, (0, 0, yaw)), [turned(end, yaw) for end in ACROSS]
    planner = Planner(occupancy, config)
    with pytest.raises(PlanningError, match=f"{named}.*allow_unknown") as caught:
        planner.plan(*ends)
    assert caught.value.reason == "unreachable"
    overhanging = Planner(occupancy, config.updated(MAY_OVERHANG)).plan(*ends)
    assert named in planner.is_valid(overhanging).problem
    assert Planner(occupancy, config.updated({"costmap.allow_unknown": True})).is_valid(overhanging)


def test_inflating_all_unknown_cells_makes_the_edge_solid_too():
    config = configured({"costmap.inflate_unknown": True, "costmap.allow_unknown": True})
    with pytest.raises(PlanningError, match="map's edge"):
        Planner(OccupancyMap(gap_at_the_edge(), 0.05), config).plan(*ACROSS)


@pytest.mark.parametrize(("cells", "is_solid"), [(3, False), (4, True)])
def test_a_speck_is_not_solid(cells, is_solid):
    data = floor(10, 6).data.copy()
    data[62 : 62 + cells, 100 : 100 + cells] = -1
    assert (Planner(OccupancyMap(data, 0.05)).plan(*ACROSS).length > 6.001) == is_solid


@every_robot
def test_an_update_makes_unmapped_space_and_a_scan_reveals_it(config):
    planner = Planner(floor(10, 6), config)
    first = planner.plan(*ACROSS)
    planner.update(known_strip()[:, 90:110], 0, 90)
    with pytest.raises(PlanningError, match="unmapped space"):
        planner.plan(*ACROSS, previous=first)
    ends = np.column_stack([np.full(200, 7.0), np.linspace(1, 5, 200)])
    planner.observe((3, 3), ends, np.zeros(200, bool))
    assert planner.plan(*ACROSS).length == pytest.approx(6)
    assert np.array_equal(planner.costmap.costs, Judges(planner.costmap.map, config).costs)


@every_robot
def test_a_robot_that_overhangs_a_ragged_frontier_gets_a_plan_that_leaves_it(config):
    rng, answers = np.random.default_rng(0), Answers("unreachable")
    # A robot that can neither back up nor turn on the spot must face the known floor.
    is_nimble = config.robot.reverse or not config.robot.min_turning_radius
    for _ in range(20):
        frontier = 60 + ndimage.uniform_filter1d(rng.uniform(-10, 10, 160), 5)
        data = np.where(np.arange(200) < frontier[:, None], -1, floor(10, 8).data)
        occupancy, row = OccupancyMap(data, 0.05), rng.integers(50, 110)
        x = (math.ceil(frontier[row]) + rng.uniform(0.5, 4)) / 20
        start, goal = (x, (row + 0.5) / 20, rng.uniform(-1, 1) * (math.pi if is_nimble else 1)), (8, 4, 0)
        if plan := answers.to(Planner(occupancy, config).plan, start, goal):
            assert judge(occupancy, config, plan, start, goal).faults == []
    answers.assert_plans(20 if is_nimble else 18)  # a bulge of the frontier may lie just ahead
