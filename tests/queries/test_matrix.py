import math

import pytest

from planner import PlanningError
from tests.scenes import CART, DUBINS, SPINNER, floor, planner_for


@pytest.mark.parametrize("robot", [DUBINS, CART, SPINNER], ids=["dubins", "cart", "spinner"])
def test_a_matrix_holds_the_cost_of_each_plan_by_the_robots_own_shape_and_headings(robot):
    # The door passes each body, but not the circle round it. The last two stations are shut in, and off the map.
    planner = planner_for(floor(14, 8, (6, 0, 6.2, 3.6), (6, 4.4, 6.2, 8), (11, 0, 11.2, 8)), robot)
    stations = [(2, 2, 0), (3, 6, math.pi), (9, 4), (12.5, 4, 0), (20, 1)]
    matrix = planner.cost_matrix(stations)
    for row, start in enumerate(stations):
        for column, goal in enumerate(stations):
            try:
                cost = 0 if row == column else planner.plan(start, goal).cost
            except PlanningError:
                cost = math.inf
            assert matrix[row, column] == pytest.approx(cost)
    assert matrix[:3, :3].max() < math.inf == matrix[0, 3]
