import math

import pytest
import shapely
import shapely.affinity

from planner import PlanningError
from tests.scenes import CART, DUBINS, SPINNER, faultless, floor, planner_for

ROOM = floor(8, 6)  # its left wall ends at x = 0.05


@pytest.mark.parametrize(
    ("robot", "start"),
    [
        (DUBINS, (0.22, 3, 0)),
        (DUBINS, (0.22, 3, math.pi / 2)),
        (DUBINS, (0.22, 3)),
        (DUBINS | {"robot.reverse": True}, (0.22, 3, math.pi)),
        (CART, (0.6, 3, math.pi)),
        (CART, (0.3, 3, 0.2)),
        (CART, (0.33, 3, math.pi / 2)),
        (CART | {"robot.padding": 0.1}, (0.42, 3, math.pi / 2)),
        (CART, (0.3, 3)),
        (SPINNER, (0.45, 3, 0)),
        (SPINNER, (0.34, 3, math.pi / 2)),
        ({"search.algorithm": "hybrid"}, (0.22, 3, math.pi)),
    ],
)
def test_a_start_that_touches_a_wall_drives_clear_of_it(robot, start):
    plan, _ = faultless(ROOM, robot, start, (6, 3, 0))
    assert 0 < plan.escape_length < 1.5


def test_backing_out_never_deepens_the_overlap():
    plan, _ = faultless(ROOM, CART | {"export.spacing": 0.01}, (0.6, 3, 3), (6, 3, 0))
    body, wall = shapely.Polygon(CART["robot.footprint"]), shapely.box(-9, 0, 0.05, 6)
    placed = (
        shapely.affinity.translate(shapely.affinity.rotate(body, yaw, (0, 0), use_radians=True), x, y)
        for x, y, yaw in plan.poses
    )
    areas = [polygon.intersection(wall).area for polygon in placed]
    assert areas[0] > 0
    assert areas == sorted(areas, reverse=True)


@pytest.mark.parametrize(("robot", "start"), [(DUBINS, (0.22, 3, math.pi)), (CART, (0.02, 3, 0))])
def test_a_start_with_no_way_out_but_through_the_wall_is_blocked(robot, start):
    with pytest.raises(PlanningError) as caught:
        planner_for(ROOM, robot).plan(start, (6, 3, 0))
    assert caught.value.reason == "start_blocked"
