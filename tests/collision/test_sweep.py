import math

import numpy as np
import pytest

from planner import OccupancyMap
from planner.collision.ground import track_is_clear
from planner.collision.primitives import moved
from planner.collision.sweep import Sweep, sweep_distance
from planner.collision.world import world_of
from planner.costmap.costs import Costmap
from tests.judge import Cells, along_arc, swept_shapes
from tests.support import MAY_OVERHANG, configured


def world_with_unknown_row(row=None):
    data = np.zeros((40, 40), np.int8)
    if row is not None:
        data[row] = -1
    return world_of(Costmap(OccupancyMap(data, 1.0)))


def dip_to(lowest, radius=10.0, before=0.37, turn=1.0):
    """A left turn whose lowest point, which no chord ends on, has that height."""
    return moved(complex(20, lowest), 0.0, -before * radius, -before), -before, turn * radius, turn


@pytest.mark.parametrize(("lowest", "stays_on"), [(1e-5, True), (-1e-5, False)])
def test_an_arc_may_not_bulge_off_the_map_between_two_samples(lowest, stays_on):
    assert track_is_clear(world_with_unknown_row(), *dip_to(lowest), 0.0) == stays_on


def test_an_arc_may_start_along_the_edge_of_the_map():
    assert track_is_clear(world_with_unknown_row(), 20 + 0j, 0.0, 10.0, math.pi / 4, 1e-5)


@pytest.mark.parametrize(("lowest", "is_clear"), [(5 + 1e-5, True), (5 - 1e-3, False)])
def test_a_checker_forgives_an_arc_that_only_grazes_unknown_space(lowest, is_clear):
    assert track_is_clear(world_with_unknown_row(4), *dip_to(lowest), -1e-4) == is_clear


def swept_distance(world, point, yaw, length, turn, limit, tolerance):
    """The whole motion's distance. It stops early only at a collision."""
    return max(sweep_distance(world, Sweep(point, yaw, length, turn), limit, 0.0, tolerance), 0.0)


BODIES = {
    "point": None,
    "box": [[6, 3], [6, -3], [-2, -3], [-2, 3]],
    "concave": [[7, 5], [7, 2], [1, 2], [1, -4], [-3, -4], [-3, 5]],
}


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("motion", ["still", "line", "spin", "arc"])
def test_a_sweeps_distance_is_never_too_high_and_too_low_by_about_its_tolerance_at_most(body, motion):
    rng, footprint = np.random.default_rng(0), BODIES[body]
    data = 100 * (rng.random((70, 70)) < 0.004)
    data[20:24, 10:30] = data[40:60, 50] = 100
    robot = {"robot.footprint": footprint, "search.algorithm": "hybrid", **MAY_OVERHANG}
    world, squares = world_of(Costmap(OccupancyMap(data, 1.0), configured(robot))), Cells(data > 0, 1.0, slack=0)
    outline, nearer_than_the_limit = np.array([complex(*corner) for corner in footprint or [(0, 0)]]), 0
    for _ in range(60):
        point, yaw = complex(*rng.uniform(0, 70, 2)), rng.uniform(-4, 4)
        length = rng.uniform(-20, 20) * (motion in ("line", "arc"))
        turn = rng.uniform(-3, 3) * (motion in ("spin", "arc"))
        limit, tolerance = rng.choice([1.0, 4.0, 12.0]), rng.choice([0.02, 0.2])
        shapes = swept_shapes(
            outline, *along_arc(point, yaw, length, turn, np.linspace(0, 1, 300 if turn or length else 2))
        )
        if squares.distance(shapes[0, :1]) == 0:  # a motion must start from a pose that fits
            continue
        # Shapely's chords stray this far from the arcs, and a straight sweep is exact.
        above, below = (5e-4, 5e-4 + 1.5 * tolerance) if turn else (1e-9, 1e-9)
        truth = min(squares.distance(shapes), limit)
        assert truth - below <= swept_distance(world, point, yaw, length, turn, limit, tolerance) <= truth + above
        nearer_than_the_limit += 0 < truth < limit
    assert nearer_than_the_limit >= 5


def test_an_obstacle_that_is_only_just_within_the_limit_is_not_overlooked():
    rng = np.random.default_rng(1)
    data = 100 * (rng.random((70, 70)) < 0.003)
    world, squares = world_of(Costmap(OccupancyMap(data, 1.0), configured(MAY_OVERHANG))), Cells(data > 0, 1.0, slack=0)
    for _ in range(300):
        point, yaw, length = complex(*rng.uniform(-2, 72, 2)), rng.uniform(-4, 4), rng.uniform(0, 12)
        truth = squares.distance(swept_shapes(np.zeros(1, complex), *along_arc(point, yaw, length, 0.0, np.arange(2))))
        assert swept_distance(world, point, yaw, length, 0.0, truth + 1e-3, 0.02) == pytest.approx(truth, abs=1e-9)
