import math

import numpy as np
import pytest

from planner import OccupancyMap
from planner.collision import moved, track_is_clear, world_of
from planner.costmap import Costmap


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
