import math

import numpy as np
import pytest

from planner import OccupancyMap, Planner, PlanningError
from tests.sites import directed_costs, random_site, set_site, setback, site_of, sited, zone
from tests.support import POINT, centre, configured, open_cells, random_map

SETTINGS = [{}, {"search.strategy": "bidirectional"}, {"search.connectivity": 4}, {"costmap.allow_unknown": True}]
SETTINGS += [{"search.strategy": "bidirectional", "search.heuristic": "zero"}]


def assert_costs_equal_dijkstras(planner, data, site, rng):
    grid, cells = planner.map, open_cells(planner, rng, 6)
    fresh = Planner(OccupancyMap(data, grid.resolution, grid.origin), planner.config, site)
    least = directed_costs(fresh.costmap, planner.config, cells)
    expected, stations = np.array([least[:, row, column] for row, column in cells]).T, [centre(grid, *c) for c in cells]
    matrix = planner.cost_matrix(stations)
    is_line = matrix < expected / 1.5  # within the setback, where the grid's path goes round
    assert matrix[~is_line] == pytest.approx(expected[~is_line])
    assert [planner.cost_field(stations[0]).costs[cell] for cell in cells] == pytest.approx(expected[:, 0])
    for goal, start in np.ndindex(expected.shape):  # one goal after another, so that searches are resumed
        if matrix[start, goal] == math.inf:
            with pytest.raises(PlanningError):
                planner.plan(stations[start], stations[goal])
        else:
            plan = planner.plan(stations[start], stations[goal])
            assert plan.cost == pytest.approx(matrix[start, goal])
            assert setback(plan, site) <= 0.2
            assert planner.is_valid(plan)


@pytest.mark.parametrize("seed", range(60))
def test_costs_equal_dijkstras_on_a_directed_graph_prepared_or_not_and_after_changes(seed):
    rng = np.random.default_rng(seed)
    origin = (3, -2, rng.choice([0, 0, 0.4]))
    data = random_map(rng, 50, 0.08).data if seed % 3 == 0 else np.where(rng.random((50, 60)) < 0.01, 100, 0)
    occupancy = OccupancyMap(data, 0.5, origin)
    inflation = {"costmap.inflation_radius": 2.0} if seed % 4 == 1 else {}
    config, size = configured(POINT | SETTINGS[seed % 5] | inflation), min(data.shape) / 8
    first = random_site(rng, occupancy.bounds, 8, size, *([("direction", "cost")] if seed % 2 else []))
    planner = sited(occupancy, config, first)
    assert_costs_equal_dijkstras(planner, data, first, rng)
    planner.prepare()
    assert_costs_equal_dijkstras(planner, data, first, rng)
    data[1:3, 1:] = rng.choice([0, 0, 0, 100], data[1:3, 1:].shape)
    planner.update(data[1:3, 1:], 1, 1)
    assert_costs_equal_dijkstras(planner, data, first, rng)
    planner.prepare()
    set_site(planner, second := random_site(rng, occupancy.bounds, 8, size))
    assert_costs_equal_dijkstras(planner, data, second, rng)


def test_hundreds_of_different_speeds_each_weigh_exactly():
    speeds = np.linspace(0.05, 0.95, 300)
    site = site_of(*(zone(str(x), x + 1, 0, x + 2, 1, max_speed=speed) for x, speed in enumerate(speeds)))
    planner = sited(OccupancyMap(np.zeros((1, 302)), 1.0), configured(POINT), site)
    slowness = np.array([1, *(1 / speeds), 1])
    margins = (slowness[1] - 1) / 4 + (slowness[1:-2] - slowness[2:-1]).sum() / 2 + (slowness[-2] - 1) / 4
    assert planner.plan((0.5, 0.5), (301.5, 0.5)).cost == pytest.approx(1 + (1 / speeds).sum() + margins)
