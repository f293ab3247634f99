"""An error names what really stands in the way, and claims a proof only where it has one."""

import math

import numpy as np
import pytest

from planner import PlanningError
from planner.base.deadline import Deadline
from planner.planners.hybrid.attempts import Effort, NoLeg, find_leg
from tests.scenes import CART, DUBINS, SPINNER, box, floor, planner_for
from tests.sites import site_of, sited, zone
from tests.support import configured, two_rooms

ROBOTS = pytest.mark.parametrize("robot", [{}, DUBINS, SPINNER], ids=["disc", "dubins", "spinner"])
TRIP = (1, 2, 0), (5, 2, 0)


def failure(planner, *query, **options):
    with pytest.raises(PlanningError) as caught:
        planner.plan(*query, **options)
    return caught.value


def see(planner, x, low, high):
    points = [(x, y) for y in np.arange(low, high, 0.02)]
    planner.observe(points, points)


@ROBOTS
def test_someone_who_stood_in_a_door_is_named_and_not_a_box_that_can_be_got_round(robot):
    planner = planner_for(two_rooms(20), robot)
    see(planner, 3.02, 1.8, 2.25), see(planner, 1.82, 1.95, 2.05), see(planner, 4.22, 1.95, 2.05)
    error = failure(planner, *TRIP)
    assert (error.reason, error.cause, error.is_proven) == ("unreachable", "marks", True)
    assert math.dist(error.bottleneck, (3.02, 2)) < 0.3 and "a sensor's marks at (3.02, " in str(error)


def test_marks_that_leave_the_inscribed_disc_a_way_but_not_the_body_are_named():
    planner = planner_for(floor(9, 4, (4, 0, 5, 1.5), (4, 2.5, 5, 4)), {"robot.footprint": box(0.1, 0.7, 0.35)})
    see(planner, 4.52, 1.5, 1.95)
    error = failure(planner, (2, 2, 0), (7, 2, 0))
    assert error.cause == "marks" and error.bottleneck[0] == pytest.approx(4.52)


def test_a_pallet_in_a_one_way_aisle_is_named_and_not_the_other_aisles_direction():
    site = site_of(zone("east", 2, 0, 6, 1.2, direction=0), zone("west", 2, 2.8, 6, 4, direction=3.14))
    planner = sited(floor(8, 4, (2, 1.2, 6, 2.8)), configured(), site)
    see(planner, 4.02, 0.2, 1.0)
    error = failure(planner, (1, 2), (7, 2))
    assert error.cause == "marks" and math.dist(error.bottleneck, (4.02, 0.6)) < 0.5 and "one-way" not in str(error)


def test_marks_are_not_blamed_for_a_door_that_is_too_narrow_anyway():
    planner = planner_for(two_rooms(6), {})
    see(planner, 3.02, 1.6, 1.7)
    error = failure(planner, *TRIP)
    assert (error.cause, error.width) == ("narrow", pytest.approx(0.3))


@ROBOTS
def test_marks_beside_a_goal_or_before_one_that_has_to_move_are_named(robot):
    planner = planner_for(two_rooms(20), robot)
    see(planner, 5.12, 1.9, 2.1)
    error = failure(planner, *TRIP)
    assert (error.reason, error.cause) == ("goal_blocked", "marks") and error.nearest
    see(planner, 3.02, 1.5, 2.5)
    error = failure(planner, TRIP[0], (5.9, 3, 0), goal_tolerance=0.6)
    assert (error.reason, error.cause) == ("goal_blocked", "marks") and error.bottleneck[0] == pytest.approx(3.02)


def test_marks_on_an_approach_are_named():
    planner = planner_for(two_rooms(20), {})
    see(planner, 4.22, 1.9, 2.1)
    error = failure(planner, *TRIP, approach=1.0)
    assert error.cause == "marks" and "by a sensor's marks" in str(error)


def test_time_that_runs_out_in_finer_bins_is_a_timeout(monkeypatch):
    def stuck_then_late(problem, effort):
        if effort is Effort.PERSISTENT:
            Deadline(-1).check()
        found = find_leg(problem, effort)
        return found._replace(could_go_on=True) if isinstance(found, NoLeg) else found

    monkeypatch.setattr("planner.planners.hybrid.chain.find_leg", stuck_then_late)
    planner, facing_a_wall = planner_for(floor(6, 1), DUBINS), [(5.5, 0.5, 0), (1, 0.5, 0)]
    error = failure(planner, *facing_a_wall)
    assert (error.reason, error.is_proven) == ("timeout", False) and "'robot.reverse: true'" in str(error)
    with pytest.raises(PlanningError, match=r"from \(5.50, 0.50\) to \(1.00, 0.50\), the search was still going"):
        planner.cost_matrix(facing_a_wall)


@pytest.mark.parametrize(
    ("door_cells", "robot", "is_proven"),
    [
        (0, {}, True),
        (8, {}, True),
        (8, {"robot.radius": 0.21}, True),
        (8, {"robot.radius": 0.2001}, False),  # it is too wide by less than the search resolves
        (
            14,
            {"robot.footprint": box(0.5, 0.5, 0.3), "search.algorithm": "astar"},
            False,
        ),  # only its circle is too wide
        (10, {"robot.footprint": box(0.5, 0.5, 0.3), "search.algorithm": "astar"}, True),
    ],
)
def test_the_grid_planner_claims_a_proof_only_if_the_body_itself_has_no_way(door_cells, robot, is_proven):
    error = failure(planner_for(two_rooms(door_cells), robot), *TRIP)
    assert (error.reason, error.is_proven) == ("unreachable", is_proven)


@pytest.mark.parametrize("direction", [math.pi, math.pi / 2 + 0.3])
def test_a_one_way_zone_that_closes_the_way_proves_nothing(direction):
    planner = sited(floor(10, 1), configured(), site_of(zone("aisle", 3, 0, 6, 1, direction=direction)))
    error = failure(planner, (1, 0.5), (9, 0.5))
    assert (error.cause, error.is_proven) == ("one_way", False)


@pytest.mark.parametrize(
    ("robot", "size"),
    [
        (CART | {"robot.padding": 10}, "20.9 by 20.6 m with a padding of 10 m"),
        (CART | {"robot.footprint": box(600, 300, 300)}, "900 by 600 m"),
        (CART | {"robot.footprint": box(900, 0, 300)}, "900 by 600 m"),
        ({"robot.radius": 22}, "44 m across"),
    ],
)
def test_a_body_that_fits_nowhere_is_named_with_its_size(robot, size):
    error = failure(planner_for(floor(30, 18), robot), (5, 5, 0), (20, 9, 0))
    assert error.reason == "start_blocked" and f"the body, which is {size}, fits nowhere" in str(error)


def test_a_start_that_touches_a_wall_is_not_taken_for_the_place_of_the_marks():
    planner = planner_for(two_rooms(20), DUBINS)
    see(planner, 3.02, 1.8, 2.25), see(planner, 1.02, 0.9, 1.0)
    error = failure(planner, (1, 0.17, 0.5), TRIP[1])
    assert (error.cause, error.is_proven) == ("marks", False) and error.bottleneck[0] == pytest.approx(3.02)
