"""Long searches go on by a downsampled estimate. Here slices are tiny, so that nearly every search does."""

import numpy as np
import pytest

from benchmarks.generated import KINDS, generate
from planner import OccupancyMap, Planner, PlanningError, Site
from planner.search.grid import search
from tests.support import centre, configured, dijkstra, open_cells


def drawn(planner, rng):
    return [centre(planner.map, *cell) for cell in open_cells(planner, rng, 2)]


@pytest.fixture
def downsamplings(monkeypatch):
    count, with_downsampled, may_downsample = [], search.with_downsampled, search.may_downsample
    monkeypatch.setattr(search, "_SLICE_EXPANSIONS", 150)
    monkeypatch.setattr(search, "may_downsample", lambda *given: may_downsample(*given[:3], 1 << 62))
    monkeypatch.setattr(search, "is_worth_downsampling", lambda *_: True)
    monkeypatch.setattr(search, "with_downsampled", lambda *given: count.append(1) or with_downsampled(*given))
    return count


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"search.cost_penalty": 30}, {"search.connectivity": 4, "robot.radius": 0}, {"search.heuristic_weight": 1.5}],
)
def test_costs_stay_optimal_through_updates_and_for_starts_that_resume(kind, settings, downsamplings):
    rng = np.random.default_rng(len(kind))
    planner = Planner(OccupancyMap(generate(kind, 330).data[:, 3:], 0.05), configured(settings))
    bound = planner.config.search.heuristic_weight
    for round_ in range(3):
        goal, *starts = open_cells(planner, rng, 6)
        least = dijkstra(planner, goal)
        for start in starts:
            for place in start, (max(start[0] - 20, 0), start[1]):
                if least[place] < np.inf:
                    found = planner.plan(centre(planner.map, *place), centre(planner.map, *goal)).cost
                    assert least[place] * (1 - 1e-5) <= found <= least[place] * bound * (1 + 1e-5)
        field = planner.cost_field(centre(planner.map, *goal)) if round_ else None  # so that the update copies
        planner.update(np.zeros((90, 130)), *rng.integers(0, 190, 2))
        del field
    assert downsamplings


@pytest.mark.parametrize("robot", [{}, {"robot.min_turning_radius": 0.3}])
def test_downsampling_changes_no_plan(robot, request):
    lane = {"polygon": [[3, 3], [12, 3], [12, 9], [3, 9]], "direction": 0, "max_speed": 0.5}
    planner = Planner(generate("rooms", 400), configured(robot), Site.from_dict({"zones": [lane]}))
    queries = [drawn(planner, np.random.default_rng(seed)) for seed in range(10)]

    def answers():
        results = Planner(planner.map, planner.config).plan_many(queries)
        return [each.reason if isinstance(each, PlanningError) else each.dumps() for each in results]

    before, downsamplings = answers(), request.getfixturevalue("downsamplings")
    assert answers() == before and downsamplings
    assert {answer for answer in before if not answer.startswith("format")} <= {"unreachable"}
    assert sum(answer.startswith("format") for answer in before) >= 8


def test_a_long_search_expands_far_fewer_cells_with_it(monkeypatch):
    planner, query = Planner(generate("maze", 1000)), ((1, 1), (49, 49))
    downsampled = planner.plan(*query)
    monkeypatch.setattr(search, "may_downsample", lambda *_: False)
    plain = planner.plan(*query, reuse=False)
    assert plain.cost == downsampled.cost and downsampled.expansions < 0.85 * plain.expansions


def test_landmarks_serve_ways_too_long_for_16_bits():
    data = np.zeros((299, 400), np.int8)
    data[1::4, 1:] = data[3::4, :-1] = 100  # one corridor of 60,000 cells
    planner = Planner(OccupancyMap(data, 1.0), configured({"robot.radius": 0, "costmap.inflation_radius": 0}))
    query = (200.5, 150.5), (200.5, 190.5)
    plain = planner.plan(*query)
    planner.prepare()
    prepared = planner.plan(*query, reuse=False)
    assert prepared.cost == plain.cost and prepared.expansions < 0.6 * plain.expansions
