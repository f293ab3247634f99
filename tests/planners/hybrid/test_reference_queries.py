import pytest

from benchmarks import datasets
from benchmarks.hybrid_data import QUERY_SETS, nav2_results, parking_cases, planner_for
from tests.support import judge, needs_shared, referee_of

pytestmark = needs_shared


@pytest.mark.parametrize(("map_name", "robot"), QUERY_SETS)
def test_whatever_nav2_solves_cleanly_is_solved_without_fault_and_no_longer(map_name, robot):
    planner = planner_for(datasets.map_path(map_name), robot)
    referee, ours, theirs = referee_of(planner.map, planner.config), 0, 0
    for number, (query, nav2) in enumerate(nav2_results(map_name, robot)):
        if nav2 and not nav2.overlaps:
            plan = planner.plan(*query)
            assert planner.is_valid(plan)
            if number % 4 == 0:  # the referee is slow; `python -m benchmarks.hybrid --judge` gives it them all
                assert referee.judge(plan.poses, plan.reverse, *query).faults == []
            ours, theirs = ours + plan.length, theirs + nav2.length
    assert 0 < ours <= 1.02 * theirs


@pytest.mark.parametrize("case", range(1, 21))
def test_a_parking_case_is_solved_both_ways_without_fault(case):
    _, map_path, query = parking_cases()[case - 1]
    planner = planner_for(map_path, "car")
    for start, goal in query, query[::-1]:
        plan = planner.plan(start, goal)
        assert plan.escape_length == 0
        assert judge(planner.map, planner.config, plan, start, goal).faults == []


def test_a_body_that_sticks_where_the_grids_path_is_cramped_soon_goes_round(caplog):
    planner = planner_for(datasets.map_path("depot"), "amr")
    with caplog.at_level("DEBUG", "planner"):
        plan = planner.plan((22.525, 1.725, -0.7433), (22.575, 6.725, 0.1906))
    assert "detour: found" in caplog.messages and plan.expansions < 4000 and planner.is_valid(plan)
