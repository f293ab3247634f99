"""The hierarchical strategy, beside SciPy's Dijkstra and the judges."""

import math

import numpy as np
import pytest

from benchmarks.generated import KINDS, generate, random_queries
from planner import OccupancyMap, Planner, PlanningError, Site
from planner.search.grid.search import GridSearch
from planner.search.hierarchy import building, search
from tests.support import POINT, centre, cluttered_map, configured, dijkstra, judge, open_cells

HIERARCHICAL = {"search.strategy": "hierarchical"}


def cost(planner, start, goal):
    try:
        return planner.plan(start, goal).cost
    except PlanningError as error:
        assert error.reason in ("unreachable", "start_blocked", "goal_blocked")
        return math.inf


@pytest.fixture
def ways(monkeypatch):
    """Whether the hierarchy answered each query, and not the exact search behind it."""
    answered, find = [], search._cells_to_pass
    monkeypatch.setattr(search, "_cells_to_pass", lambda *given: answered.append(found := find(*given)) or found)
    return answered


@pytest.mark.parametrize("kind", KINDS)
def test_plans_are_safe_near_the_optimum_and_the_same_when_prepared(kind, ways):
    occupancy, config = generate(kind, 700, seed=3), configured(HIERARCHICAL)
    planner, prepared, excesses = Planner(occupancy, config), Planner(occupancy, config), []
    prepared.prepare()
    queries = random_queries(planner.costmap, 12, seed=1)
    goal = queries[0][1]
    least = dijkstra(planner, (int(goal[1] / 0.05), int(goal[0] / 0.05)))
    for start, _ in queries:
        plan = planner.plan(start, goal)
        assert plan.bound is None and np.array_equal(plan.poses, prepared.plan(start, goal).poses)
        excesses.append(plan.cost / least[int(start[1] / 0.05), int(start[0] / 0.05)] - 1)
    assert judge(occupancy, config, plan, start, goal).faults == []
    assert min(excesses) > -1e-5 and np.mean(excesses) < 0.02 and max(excesses) < 0.05
    assert sum(map(bool, ways)) > len(ways) / 2


@pytest.mark.parametrize("shape", [(1, 400), (400, 2), (65, 385), (129, 130), (200, 257)])
@pytest.mark.parametrize("walls", [0, 0.2, 0.38])
def test_there_is_a_plan_exactly_where_there_is_a_way_on_any_shape_of_map(shape, walls):
    rng = np.random.default_rng(shape)
    occupancy = OccupancyMap(np.where(rng.random(shape) < walls, 100, rng.integers(0, 60, shape)), 1.0)
    planner = Planner(occupancy, configured(POINT | HIERARCHICAL | {"search.connectivity": rng.choice([4, 8])}))
    goal, *starts = open_cells(planner, rng, 9)
    least = dijkstra(planner, goal)
    for start in starts:
        found = cost(planner, centre(occupancy, *start), centre(occupancy, *goal))
        assert least[start] * (1 - 1e-5) <= found <= 1.3 * least[start] * (1 + 1e-5)


def test_one_way_lanes_and_slow_zones_are_kept_and_priced(ways):
    def strip(low, high, left=2, right=28, **rule):
        return {"polygon": [[left, low], [right, low], [right, high], [left, high]], **rule}

    zones = [strip(-1, 2.3, direction=0), strip(2.3, 4.4, direction=math.pi), strip(4.4, 11, 10, 20, max_speed=0.1)]
    occupancy, site = cluttered_map(np.random.default_rng(0), (200, 600), 6), Site.from_dict({"zones": zones})
    exact, planner = Planner(occupancy, site=site), Planner(occupancy, configured(HIERARCHICAL), site)
    for query in [((1, 8), (29, 8)), ((29, 8), (1, 8)), ((25, 1), (5, 1)), ((5, 3), (25, 3))]:
        plan = planner.plan(*query)
        assert exact.is_valid(plan)
        assert 1 - 1e-9 <= plan.cost / exact.plan(*query).cost < 1.05
    assert all(ways)


def test_changes_rebuild_only_the_clusters_that_they_touch_and_give_a_fresh_planners_costs(monkeypatch):
    rng, config, built = np.random.default_rng(0), configured(HIERARCHICAL), []
    planner, build = Planner(generate("clutter", 600), config), building.build
    planner.prepare()
    monkeypatch.setattr(search, "build", lambda *given: built.extend(given[2]) or build(*given))
    for step, query in enumerate(random_queries(planner.costmap, 12, metres_apart=25)):
        x, y, _ = (poses := Planner(planner.map).plan_many([query])[0].poses)[len(poses) // 2]
        if step % 2:
            planner.observe((x, y), (x, y) + rng.uniform(-0.5, 0.5, (20, 2)))
        else:
            planner.update(np.full((10, 10), rng.choice([0, 100])), min(int(y * 20), 590), min(int(x * 20), 590))
        built.clear()
        found = cost(planner, *query)
        assert len(built) <= 9
        assert found == cost(Planner(planner.map, config), *query)


def test_a_long_query_searches_a_small_part_of_what_the_exact_search_does():
    occupancy = generate("terrain", 1200)
    exact, planner = Planner(occupancy), Planner(occupancy, configured(HIERARCHICAL))
    (query,) = random_queries(exact.costmap, 1, metres_apart=55)
    assert 0 < planner.expanded(*query).sum() < exact.expanded(*query).sum() / 3


@pytest.mark.parametrize(
    "robot",
    [
        {"robot.min_turning_radius": 0.4},
        {"robot.footprint": [[0.4, 0.2], [0.4, -0.2], [-0.2, -0.2], [-0.2, 0.2]], "robot.holonomic": True},
    ],
)
def test_it_guides_a_robot_with_a_heading_in_stages(robot, monkeypatch):
    occupancy, roots, aim = generate("rooms", 1100), set(), GridSearch.aim
    whole, config = Planner(occupancy, configured(robot)), configured(robot | HIERARCHICAL)
    start, goal = (2.5, 2.5, 0), (52.5, 47.5, 1)
    least = whole.plan(start, goal)
    monkeypatch.setattr(GridSearch, "aim", lambda *given, **keys: roots.add(given[2]) or aim(*given, **keys))
    plan = Planner(occupancy, config).plan(start, goal)
    assert len(roots) > 3
    assert judge(occupancy, config, plan, start, goal).faults == []
    assert plan.length < 1.05 * least.length
