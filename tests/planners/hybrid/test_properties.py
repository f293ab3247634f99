"""Random bodies on random maps."""

import math

import numpy as np
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from planner import OccupancyMap
from tests.answers import BLOCKED, Answers
from tests.judge import along_arc, swept_shapes
from tests.scenes import faultless
from tests.support import cluttered_map, configured


def random_robot(rng):
    """A disc, or a star-shaped polygon that is usually concave."""
    corners = rng.integers(4, 10)
    angles = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * math.tau / corners
    outline = np.exp(1j * angles) * rng.uniform(0.05, 0.45, corners)
    body = {"robot.footprint": np.column_stack([outline.real, outline.imag]).tolist()}
    return (body if rng.random() < 0.8 else {"robot.radius": rng.uniform(0.02, 0.3)}) | {
        "robot.padding": rng.choice([0, 0.03]),
        "robot.min_turning_radius": rng.choice([0, rng.uniform(0.02, 1)]),
        "robot.reverse": bool(rng.integers(2)),
        "costmap.inflation_radius": rng.choice([0, 0.7]),
        "search.algorithm": "hybrid",
        "smoothing.enabled": bool(rng.integers(4)),
        "export.spacing": rng.choice([0, 0.1]),
    }


def random_drive(rng, robot):
    """Points and yaws along a few motions that the robot can make, all on a floor of 6 by 6 m."""
    points, yaws = np.array([complex(*rng.uniform(2.5, 3.5, 2))]), rng.uniform(-3, 3, 1)
    for length in rng.uniform(0.2, 0.55, 4) * rng.choice([1, -1 if robot.reverse else 1], 4):
        turn = rng.uniform(-1, 1) * min(abs(length) / max(robot.min_turning_radius, 1e-9), 2)
        arc_points, arc_yaws = along_arc(points[-1], yaws[-1], length, turn, np.linspace(0, 1, 30)[1:])
        points, yaws = np.append(points, arc_points), np.append(yaws, arc_yaws)
    return points, yaws


def floor_around(rng, robot, points, yaws, spare):
    """Boxes from a few to wall-to-wall, on every cell but those that come within `spare` of the drive."""
    outline = np.array([complex(*corner) for corner in robot.footprint or [(0, 0)]])
    margin = robot.padding + (0 if robot.footprint else robot.radius) + spare
    data = cluttered_map(rng, (120, 120), boxes=rng.choice([40, 200, 1500])).data.copy()
    rows, columns = np.nonzero(data)
    squares = shapely.STRtree(shapely.box(columns / 20, rows / 20, (columns + 1) / 20, (rows + 1) / 20))
    near = squares.query(swept_shapes(outline, points, yaws).ravel(), "dwithin", margin)[1]
    data[rows[near], columns[near]] = 0
    return OccupancyMap(data, 0.05)


@settings(max_examples=100)
@given(st.integers(0, 2**32))
def test_a_goal_that_can_be_driven_to_with_two_cells_to_spare_is_reached(seed):
    rng = np.random.default_rng(seed)
    chosen = random_robot(rng)
    robot = configured(chosen).robot
    points, yaws = random_drive(rng, robot)
    start, goal = ((points[end].real, points[end].imag, yaws[end]) for end in (0, -1))
    plan, _ = faultless(floor_around(rng, robot, points, yaws, spare=0.1), chosen, start, goal)
    assert plan.escape_length == 0
    assert plan.goal_offset <= 0.025  # a drive that ends within half a cell of its start need not be made


def test_no_body_ever_overlaps_an_obstacle_or_steers_too_tightly():
    answers = Answers(*BLOCKED, "timeout")

    @settings(max_examples=200)
    @given(st.integers(0, 2**32))
    @example(193773125)  # the first way out grazes a second obstacle
    def ask(seed):
        rng = np.random.default_rng(seed)
        occupancy, chosen = cluttered_map(rng), random_robot(rng) | {"search.timeout": 0.3}
        start, goal = (pose[: rng.choice([2, 3, 3])] for pose in rng.uniform((0.5, 0.5, -3), (5.5, 4, 3), (2, 3)))
        answers.to(faultless, occupancy, chosen, start, goal)

    ask()
    answers.assert_plans(120)
