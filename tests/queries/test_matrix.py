import math
import threading

import numpy as np
import pytest

from planner import PlanningError
from tests.answers import BLOCKED, Answers
from tests.scenes import CART, DUBINS, SPINNER, floor, planner_for


def planned_costs(planner, stations, answers):
    def cost(start, goal):
        return plan.cost if (plan := answers.to(planner.plan, start, goal)) else math.inf

    return [[0 if start == goal else cost(start, goal) for goal in stations] for start in stations]


@pytest.mark.parametrize("robot", [DUBINS, CART, SPINNER], ids=["dubins", "cart", "spinner"])
def test_a_matrix_holds_the_cost_of_each_plan_by_the_robots_own_shape_and_headings(robot):
    # The door passes each body, but not the circle round it. The last two stations are shut in, and off the map.
    planner = planner_for(floor(14, 8, (6, 0, 6.2, 3.6), (6, 4.4, 6.2, 8), (11, 0, 11.2, 8)), robot)
    stations = [(2, 2, 0), (3, 6, math.pi), (9, 4), (12.5, 4, 0), (20, 1)]
    matrix, answers = planner.cost_matrix(stations), Answers("unreachable", "start_outside_map", "goal_outside_map")
    np.testing.assert_allclose(matrix, planned_costs(planner, stations, answers), rtol=1e-6)
    assert matrix[:3, :3].max() < math.inf == matrix[0, 3]


@pytest.mark.parametrize("tolerance", [0, 0.4])
def test_a_discs_matrix_counts_escapes_and_the_tolerance_as_plans_do(tolerance):
    planner = planner_for(floor(10, 5, (7, 0, 7.05, 5)), {"search.goal_tolerance": tolerance})
    stations = [(2, 0.26), (5, 3), (4, 4.9), (7.3, 2), (9, 2), (7.02, 4), (3, 1)]
    answers = Answers(*BLOCKED)
    np.testing.assert_allclose(planner.cost_matrix(stations), planned_costs(planner, stations, answers), rtol=1e-5)
    answers.assert_plans(20 if tolerance else 8)


def test_a_search_that_runs_out_of_time_or_is_cancelled_is_not_taken_for_no_way():
    walled, stations, cancel = floor(14, 8, (6, 0, 6.2, 6)), [(2, 2, 0), (12, 2, 3)], threading.Event()
    with pytest.raises(PlanningError, match="still going") as caught:
        planner_for(walled, CART | {"search.timeout": 1e-6}).cost_matrix(stations)
    assert caught.value.reason == "timeout"
    cancel.set()
    for robot in {}, CART:
        with pytest.raises(PlanningError, match="cancelled"):
            planner_for(walled, robot).cost_matrix(stations, cancel=cancel)


def test_a_pair_for_which_no_way_was_found_without_a_proof_is_named(caplog):
    assert planner_for(floor(6, 1), DUBINS).cost_matrix([(5.5, 0.5, 0), (1, 0.5, 0)])[0, 1] == math.inf
    assert "from (5.50, 0.50) to (1.00, 0.50), no way was found, though one may exist" in caplog.text
