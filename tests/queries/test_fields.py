import numpy as np
import pytest

from planner import InputError, Planner, PlanningError, load_map
from planner.base import limits
from tests.support import OFFICE, centre, dijkstra, judge, two_rooms


@pytest.fixture(scope="module")
def office():
    return Planner(load_map(OFFICE))


def test_a_field_plans_for_any_start_at_the_cost_of_a_search(office):
    field = office.cost_field((18.01, 10.02, 1))
    for start in (2, 2), (10, 6, 3), (9, 11), (0.2, 2), (18.01, 10.02, 1):
        plan = field.plan(start)
        assert plan.cost == pytest.approx(office.plan(start, (18.01, 10.02)).cost)
        assert judge(office.map, office.config, plan, start, (18.01, 10.02, 1)).faults == []


def test_a_field_of_several_goals_leads_to_the_nearest(office):
    cells = (40, 40), (200, 360), (40, 360)
    goals = [centre(office.map, *cell) for cell in cells]
    field = office.cost_field(goals)
    np.testing.assert_allclose(field.costs, np.min([dijkstra(office, cell) for cell in cells], axis=0), rtol=1e-5)
    for start, goal in zip([(3, 6), (15, 6), (19, 4)], goals):
        assert field.plan(start).poses[-1, :2] == pytest.approx(goal)


@pytest.mark.parametrize(
    ("start", "reason"), [((18, 2), "unreachable"), ((-1, 0), "start_outside_map"), ((14.9, 10.4), "start_blocked")]
)
def test_a_field_fails_as_a_search_does(office, start, reason):
    with pytest.raises(PlanningError) as caught:
        office.cost_field((2, 2)).plan(start)
    assert caught.value.reason == reason
    assert str(caught.value)


def test_a_field_keeps_to_the_map_that_it_was_made_on():
    planner = Planner(two_rooms(20))
    field, before = planner.cost_field((5, 2)), planner.plan((1, 2), (5, 2))
    planner.update(np.full((20, 2), 100), 30, 60)
    planner.plan((1, 1), (2, 3))
    assert np.array_equal(field.plan((1, 2)).poses, before.poses)


def test_a_matrix_holds_the_cost_of_each_plan(office):
    stations = [(2, 2), (18, 10), (10, 6), (2, 2), (18, 2)]
    matrix = office.cost_matrix(stations)
    expected = [[office.plan(a, b).cost for b in stations[:4]] for a in stations[:4]]
    np.testing.assert_allclose(matrix[:4, :4], expected, rtol=1e-5)
    assert matrix[4].tolist() == matrix[:, 4].tolist() == [np.inf] * 4 + [0]


def test_no_goals_bad_stations_and_too_many_are_bad_input(office):
    with pytest.raises(InputError):
        office.cost_field([])
    for stations in [(2, 2), (np.nan, 2)], [(2, 2)] * (limits.STATIONS + 1):
        with pytest.raises(InputError):
            office.cost_matrix(stations)


def test_regions_are_numbered_by_falling_size(office):
    regions = office.regions()
    assert np.array_equal(regions == 1, np.isfinite(dijkstra(office, (40, 40))))
    assert np.array_equal(regions == 0, office.costmap.costs > 252)
    assert regions[40, 360] == 2
