"""The reference queries, judged by the referee as they are saved."""

import numpy as np
import pytest

from benchmarks.datasets import REAL_MAPS, map_path, query_of, query_rows, robot_path
from planner import Config, Planner, load_map
from tests.support import needs_shared, referee, referee_of

pytestmark = needs_shared


@pytest.fixture(scope="module", params=REAL_MAPS)
def case(request):
    planner = Planner(load_map(map_path(request.param)), Config.load(robot_path("disc")))
    rows = query_rows(request.param)
    queries = list(map(query_of, rows))
    return planner, queries, [planner.plan(*query) for query in queries], [float(row["optimal_cost"]) for row in rows]


def test_costs_are_optimal_and_preparing_changes_no_plan(case):
    planner, queries, plans, optima = case
    assert [plan.cost for plan in plans] == pytest.approx(optima, rel=1e-5)
    prepared = Planner(planner.map, planner.config)
    prepared.prepare()
    for query, plan in zip(queries, plans):
        assert np.array_equal(prepared.plan(*query).poses, plan.poses)


def test_smoothing_is_safe_and_cuts_turning_without_adding_length_or_losing_clearance(case):
    planner, queries, plans, _ = case
    unsmoothed = Planner(planner.map, planner.config.updated({"smoothing.enabled": False}))
    judge, measures = referee_of(planner.map, planner.config).judge, []
    for query, smooth in zip(queries, plans):
        for plan in unsmoothed.plan(*query), smooth:
            verdict = judge(plan.poses.round(6), plan.reverse, *query)
            assert (verdict.faults, plan.escape_length, plan.goal_offset) == ([], 0, 0), query
            assert plan.length == pytest.approx(verdict.length, abs=1e-3)
            assert planner.is_valid(plan)
            measures.append((verdict.turning, verdict.length, verdict.min_clearance))
    before, after = np.mean(measures[::2], axis=0), np.mean(measures[1::2], axis=0)
    assert after[0] <= before[0] / 3
    assert after[1] <= before[1]
    assert after[2] > before[2] - planner.map.resolution


def test_a_saved_plan_reads_back_for_the_referee_with_its_true_clearance(case, tmp_path):
    planner, queries, plans, _ = case
    judge = referee_of(planner.map, planner.config).judge
    for query, plan in list(zip(queries, plans))[::10]:
        plan.save(tmp_path / "plan.yaml")
        fields, poses, reverse = referee().read_plan(tmp_path / "plan.yaml")
        verdict = judge(poses, reverse, *query)
        assert not verdict.faults
        assert fields["min_clearance"] == pytest.approx(verdict.min_clearance, abs=1e-3)
