"""Random bodies on random maps, judged with Shapely alone."""

import math

import numpy as np
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from planner import PlanningError
from tests.hybrid.scenes import planner_for
from tests.support import cluttered_map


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
        "search.timeout": 0.3,
        "smoothing.enabled": bool(rng.integers(4)),
        "export.spacing": rng.choice([0, 0.1]),
    }


def swept_poses(plan):
    """Points and yaws a few millimetres apart on the arcs between waypoints, after the escape."""
    points, yaws, travelled = [], [], 0.0
    for a, b in zip(plan.poses, plan.poses[1:]):
        chord, turn = complex(*(b - a)[:2]), math.remainder(b[2] - a[2], math.tau)
        if travelled >= plan.escape_length - 1e-6:
            shares = np.linspace(0, 1, 2 + int((abs(chord) + abs(turn) / 2) / 0.005))
            along = np.expm1(1j * turn * shares) / np.expm1(1j * turn) if abs(turn) > 1e-9 else shares
            points.append(complex(*a[:2]) + chord * along)
            yaws.append(a[2] + turn * shares)
        travelled += abs(chord) / np.sinc(turn / math.tau)
    return np.concatenate(points), np.concatenate(yaws)


def assert_steerable(plan):
    steps = np.diff(plan.poses, axis=0)
    turns = (steps[:, 2] + math.pi) % math.tau - math.pi
    chords = (steps[:, 0] + 1j * steps[:, 1]) * np.exp(-1j * (plan.poses[:-1, 2] + turns / 2))
    ahead = np.where(plan.reverse[1:], -chords.real, chords.real)
    assert np.abs(chords.imag).max() < 1e-6
    assert (ahead >= 2 * plan.robot.min_turning_radius * np.sin(np.abs(turns) / 2) - 1e-6).all()
    assert plan.robot.reverse or not plan.reverse.any()


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_no_body_ever_overlaps_an_obstacle_or_steers_too_tightly(seed):
    rng = np.random.default_rng(seed)
    occupancy = cluttered_map(rng)
    planner = planner_for(occupancy, random_robot(rng))
    start, goal = (pose[: rng.choice([2, 3, 3])] for pose in rng.uniform((0.5, 0.5, -3), (5.5, 4, 3), (2, 3)))
    try:
        plan = planner.plan(start, goal)
    except PlanningError:
        assume(False)
    assert_steerable(plan)
    assert planner.is_valid(plan)

    robot, (points, yaws), (rows, columns) = plan.robot, swept_poses(plan), np.nonzero(occupancy.data == 100)
    if robot.footprint:
        corners = points[:, None] + np.exp(1j * yaws)[:, None] * [complex(*corner) for corner in robot.footprint]
        bodies, margin = shapely.polygons(np.dstack([corners.real, corners.imag])), robot.padding
    else:
        bodies, margin = shapely.points(points.real, points.imag), robot.radius + robot.padding
    squares = shapely.STRtree(shapely.box(columns / 20, rows / 20, (columns + 1) / 20, (rows + 1) / 20))
    assert squares.query(bodies, "dwithin", margin).size == 0
    assert (occupancy.data[(points.imag * 20).astype(int), (points.real * 20).astype(int)] != -1).all()
