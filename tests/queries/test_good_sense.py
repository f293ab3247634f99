"""Plans that are safe could still be foolish: a lap to correct a centimetre, or a loop at a via point."""

import itertools
import math

import numpy as np
import pytest

from planner import InputError, PlanningError, load_map
from tests.scenes import CART, DUBINS, SPINNER, box, faultless, floor, planner_for

ROOM = floor(12, 8)
AISLE = floor(20, 8, (2, 1.5, 18, 6.5))
TOLERANT = {"search.goal_tolerance": 0.25}
EVERY_ROBOT = pytest.mark.parametrize("robot", [{}, DUBINS, CART, SPINNER], ids=["disc", "dubins", "cart", "spinner"])


@EVERY_ROBOT
@pytest.mark.parametrize("start", [(10.01, 0.75, 0), (10, 0.75, 0.001), (10, 0.77, -0.019)])
def test_a_robot_within_half_a_cell_of_its_goal_stays_where_it_is(robot, start):
    plan = planner_for(AISLE, robot).plan(start, (10, 0.75, 0))
    assert plan.poses.tolist() == [list(start)]
    assert plan.goal_offset == pytest.approx(math.dist(start[:2], (10, 0.75)))


@pytest.mark.parametrize("robot", [{}, DUBINS, SPINNER], ids=["disc", "dubins", "spinner"])
@pytest.mark.parametrize("start", [(6.2, 4, 0), (6, 4.15, 0.1)])
def test_within_the_tolerance_it_stays_rather_than_loop_or_spin_there_and_back(robot, start):
    assert planner_for(ROOM, robot | TOLERANT).plan(start, (6, 4, 0)).poses.tolist() == [list(start)]
    assert planner_for(ROOM, robot).plan(start, (6, 4, 0)).goal_offset == 0


@pytest.mark.parametrize(
    ("robot", "start"),
    [
        (DUBINS, (5.8, 4, 0)),  # straight ahead
        (CART, (6.2, 4, 0)),  # straight back
        (SPINNER, (6, 4, 0.2)),  # one short turn
        (DUBINS, (6.3, 4, 0)),  # farther than a controller would stop
        (DUBINS, (6.1, 4, 0.3)),  # past the yaw tolerance
    ],
)
def test_a_goal_is_still_reached_exactly_where_that_is_easy_or_the_robot_has_not_arrived(robot, start):
    plan, _ = faultless(ROOM, robot | {"search.goal_tolerance": 0.5}, start, (6, 4, 0))
    assert (plan.goal_offset, len(plan.poses) > 1) == (0, True)


def test_a_robot_that_has_reached_a_moved_goal_does_not_loop_when_it_replans():
    planner = planner_for(ROOM, DUBINS | {"search.goal_tolerance": 0.6})
    in_wall = 6, 7.99, 0
    arrived = planner.plan((2, 6, 0), in_wall).poses[-1] + (0.06, 0, 0)
    assert len(planner.plan(arrived, in_wall).poses) == 1


def test_a_via_point_just_passed_takes_no_loop_but_a_lap_is_driven():
    planner = planner_for(ROOM, DUBINS | TOLERANT)
    assert planner.plan((2.05, 4, 0), (8, 4, 0), [(2, 4, 0)]).length == pytest.approx(5.95)
    assert planner.plan((2, 4, 0), (8, 4, 0), [(8.05, 4, 0)]).length == pytest.approx(6.05)
    assert planner.plan((2, 4, 0), (2, 4, 0), [(8, 4)]).length > 12


def test_free_headings_at_via_points_are_chosen_for_the_whole_route():
    hall, robot = floor(40, 30), {"robot.min_turning_radius": 1.8}
    plan, _ = faultless(hall, robot, (5, 15, 0), (21, 15, 0), [(15, 11), (20, 15)])
    assert plan.length <= planner_for(hall, robot).plan((5, 15, 0), (21, 15, 0), [(15, 11, 0), (20, 15, 0)]).length


@pytest.mark.parametrize("seed", range(6))
def test_no_pair_of_given_headings_makes_a_much_cheaper_route(seed):
    planner = planner_for(floor(30, 30), {"robot.min_turning_radius": 1.5, "smoothing.enabled": False})
    start, goal, one, other = np.random.default_rng(seed).uniform((9, 9, -3), (21, 21, 3), (4, 3)).tolist()
    pairs = itertools.product(np.linspace(0, math.tau, 12, endpoint=False), repeat=2)
    least = min(planner.plan(start, goal, [(*one[:2], a), (*other[:2], b)]).cost for a, b in pairs)
    assert planner.plan(start, goal, [one[:2], other[:2]]).cost <= 1.02 * least


def test_close_via_points_round_a_circle_are_one_lap():
    via = [(10 + 3 * math.sin(angle), 10 - 3 * math.cos(angle)) for angle in np.linspace(0, math.tau, 21)[1:-1]]
    plan, _ = faultless(floor(20, 20), {"robot.min_turning_radius": 1.8}, (10, 7, 0), (10, 7, 0), via)
    assert plan.length < 1.01 * 3 * math.tau


@EVERY_ROBOT
@pytest.mark.parametrize("via", [(6, 7.85), (6, 7.85, 0)])
def test_a_blocked_via_point_moves_within_the_tolerance(robot, via):
    plan, _ = faultless(ROOM, robot | {"search.goal_tolerance": 0.5}, (2, 4, 0), (10, 4, 0), [via])
    assert np.hypot(*(plan.poses[:, :2] - via[:2]).T).min() <= 0.5
    assert plan.goal_offset == 0
    with pytest.raises(PlanningError, match="via point"):
        planner_for(ROOM, robot).plan((2, 4, 0), (10, 4, 0), [via])


@EVERY_ROBOT
def test_a_via_point_that_is_cut_off_moves_to_this_side_of_the_wall(robot):
    plan, _ = faultless(
        floor(12, 8, (0, 6, 12, 6.05)), robot | {"search.goal_tolerance": 1.5}, (2, 3), (10, 3), [(6, 6.7)]
    )
    assert plan.poses[:, 1].max() > 5.2


def failure(planner, start, goal):
    with pytest.raises(PlanningError) as caught:
        planner.plan(start, goal)
    return caught.value


def test_the_pose_that_an_error_offers_can_be_driven_to():
    robot = {"robot.footprint": box(0.5, 0.3, 0.3), "robot.min_turning_radius": 0.5}
    error = failure(planner_for(ROOM, robot | {"search.goal_tolerance": 0.5}), (2, 4, 0), (11.7, 4, math.pi))
    faultless(ROOM, robot, (2, 4, 0), error.nearest)
    assert f"{error.nearest[0]:.3f}" in str(error)


@EVERY_ROBOT
def test_the_pose_offered_is_on_the_other_ends_side_of_the_wall(robot):
    planner = planner_for(floor(12, 8, (6, 0, 6.4, 8)), robot)
    assert planner.plan((2, 4), failure(planner, (2, 4), (6.35, 4)).nearest).poses[-1, 0] < 6
    assert planner.plan(failure(planner, (6.35, 4), (2, 4)).nearest, (2, 4)).poses[0, 0] < 6


@pytest.mark.parametrize("x", [9.4, 9.55], ids=["nose near the wall", "nose touching it"])
def test_an_error_names_the_reverse_setting_where_that_is_what_stops_the_robot(x):
    room, robot, query = floor(10, 8), {"robot.footprint": box(0.45, 0.45, 0.47)}, ((x, 4, 0), (2, 4, math.pi))
    message = str(failure(planner_for(room, robot), *query))
    assert "robot.reverse" in message and "narrows" not in message
    faultless(room, robot | {"robot.reverse": True}, *query)


@pytest.mark.parametrize("image", ["image: map.pgm\n", "image: floor.png\n", "image:\n", ""])
def test_a_missing_image_names_the_likely_one(tmp_path, image):
    (tmp_path / "floor.pgm").write_bytes(b"P5 1 1 255 \xff")
    (tmp_path / "floor.yaml").write_text(f"{image}resolution: 0.05\norigin: [0, 0, 0]\n")
    with pytest.raises(InputError, match=r"did you mean 'floor\.pgm'"):
        load_map(tmp_path / "floor.yaml")
