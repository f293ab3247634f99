import itertools
import math

import numpy as np
import pytest

from benchmarks import movingai
from planner import OccupancyMap, Planner, PlanningError
from planner.config.settings import HEURISTICS, STRATEGIES
from tests.search.grid.rooms import ROOMS
from tests.support import POINT, centre, configured, dijkstra, needs_shared, open_cells, random_map

RAW = POINT | {"smoothing.enabled": False, "export.spacing": 0}


def cost_between(planner, start, goal):
    try:
        return planner.plan(centre(planner.map, *start), centre(planner.map, *goal)).cost
    except PlanningError as error:
        assert error.reason == "unreachable"
        return math.inf


def random_planner(seed):
    rng = np.random.default_rng(seed)
    settings = {
        "search.connectivity": int(rng.choice([4, 8, 8])),
        "search.cost_penalty": rng.choice([0, 0.3, 2, 2, 50, 1000]),
        "costmap.allow_unknown": seed % 3 == 0,
        "costmap.inflation_radius": rng.choice([0, 0.2]),
    }
    occupancy = random_map(rng, resolution=0.1, origin=rng.uniform(-3, 3, 3))
    if seed % 5 == 0:  # no cell is free of cost, so the heuristic is scaled up
        occupancy.data[occupancy.data == 0] = 30
    return Planner(occupancy, configured(RAW | settings)), rng


@pytest.mark.parametrize(
    ("drawing", "cost"),
    [(".. ..", math.sqrt(2)), ("#. ..", 2), ("?. ..", 2), ("#. .#", math.inf), (".5 ..", math.sqrt(2) * 1.5)],
)
def test_a_diagonal_never_cuts_a_corner(drawing, cost):
    planner = Planner(OccupancyMap.from_ascii(drawing), configured(RAW))
    assert cost_between(planner, (0, 0), (1, 1)) == pytest.approx(cost)


@pytest.mark.parametrize("heuristic", HEURISTICS)
@pytest.mark.parametrize(("blocked", "start", "goal", "cost"), [room[:4] for room in ROOMS])
def test_every_heuristic_is_exact_on_four_neighbours(blocked, start, goal, cost, heuristic):
    config = configured(RAW | {"search.connectivity": 4, "search.heuristic": heuristic})
    plan = Planner(OccupancyMap(100 * blocked, 1), config).plan(np.add(start[::-1], 0.5), np.add(goal[::-1], 0.5))
    assert (plan.cost, plan.length, plan.bound) == pytest.approx((cost, cost, 1))


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_every_optimal_variant_the_field_and_the_matrix_agree_with_scipy(first_seed):
    unreachable = 0
    for seed in range(first_seed, first_seed + 50):
        planner, rng = random_planner(seed)
        cells = open_cells(planner, rng, 4)
        fields = [dijkstra(planner, cell) for cell in cells]
        expected = np.array([[field[cell] for cell in cells] for field in fields])
        places = [centre(planner.map, *cell) for cell in cells]
        np.testing.assert_allclose(planner.cost_field(places[0]).costs, fields[0], rtol=1e-5)
        np.testing.assert_allclose(planner.cost_matrix(places), expected, rtol=1e-5)
        unreachable += np.isinf(expected).sum()
        planner.prepare()
        variants = [planner] + [
            Planner(planner.map, planner.config.updated({"search.heuristic": heuristic, "search.strategy": strategy}))
            for heuristic, strategy in itertools.product(HEURISTICS, ["astar", "bidirectional"])
            if heuristic != "manhattan" or planner.config.search.connectivity == 4
        ]
        for variant in variants:
            costs = [cost_between(variant, cell, cells[0]) for cell in cells]
            assert costs == pytest.approx(expected[0], rel=1e-5), (seed, variant.config.search)
    assert unreachable


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("weight", [1.2, 3, 1000])
def test_a_weighted_search_keeps_the_bound_that_it_states(weight, strategy):
    for seed in range(40):
        exact, rng = random_planner(seed)
        config = exact.config.updated({"search.heuristic_weight": weight, "search.strategy": strategy})
        planner, (goal, *starts) = Planner(exact.map, config), open_cells(exact, rng, 5)
        if seed % 2:
            planner.prepare()
        least, most = dijkstra(exact, goal), 1e9 if strategy == "greedy" else weight
        for start in starts:
            assert least[start] * (1 - 1e-5) <= cost_between(planner, start, goal) <= least[start] * most * (1 + 1e-5)


@pytest.mark.parametrize(
    ("settings", "bound"),
    [
        ({}, 1),
        ({"search.strategy": "bidirectional"}, 1),
        ({"search.heuristic_weight": 1.5}, 1.5),
        ({"search.heuristic": "manhattan"}, None),
        ({"search.strategy": "greedy"}, None),
    ],
)
def test_a_plan_says_what_bound_holds_on_its_cost(settings, bound):
    assert Planner(OccupancyMap(np.zeros((5, 5)), 1), configured(settings)).plan((1, 1), (4, 3)).bound == bound


def test_a_better_heuristic_expands_fewer_cells():
    blocked, start, goal, *_ = ROOMS[1]
    counts = []
    for heuristic in "zero", "chebyshev", "octile":
        planner = Planner(OccupancyMap(100 * blocked, 1), configured(RAW | {"search.heuristic": heuristic}))
        expanded = planner.expanded(centre(planner.map, *start), centre(planner.map, *goal))
        assert expanded[start] and expanded[goal] and not expanded[blocked].any()
        counts.append(expanded.sum())
    assert counts[0] > counts[1] > counts[2]


def test_a_short_query_on_a_large_map_expands_few_cells():
    assert Planner(OccupancyMap(np.zeros((2000, 2000)), 0.05)).plan((50, 50), (54, 53)).expansions < 100**2


@needs_shared
@pytest.mark.parametrize(("name", "stride"), [("arena", 1), ("maze512-32-9", 40)])
def test_moving_ai_scenarios_give_their_published_lengths(name, stride):
    """`python -m benchmarks.movingai` runs them all."""
    found, published = movingai.lengths(name, stride)
    np.testing.assert_allclose(found, published, rtol=1e-5)
