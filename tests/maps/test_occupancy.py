import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, OccupancyMap
from tests.support import centre


def test_a_drawing_has_its_last_line_as_row_0():
    assert OccupancyMap.from_ascii("#.?\n.5.").data.tolist() == [[0, 50, 0], [100, 0, -1]]


@pytest.mark.parametrize("drawing", ["", "..\n.", ".x"])
def test_a_bad_drawing_is_refused(drawing):
    with pytest.raises(InputError):
        OccupancyMap.from_ascii(drawing)


@pytest.mark.parametrize(
    "data", [[], [[]], [0, 0], [[0], [0, 0]], [[101]], [[-2]], [[255]], [[0.5]], [[math.nan]], [[True]], [["0"]], None]
)
def test_what_is_not_occupancy_is_refused(data):
    with pytest.raises(InputError):
        OccupancyMap(data, 0.05)


@pytest.mark.parametrize(("resolution", "origin"), [(0, (0, 0)), (math.nan, (0, 0)), (1, (0, math.inf)), (1, (0,))])
def test_a_bad_resolution_or_origin_is_refused(resolution, origin):
    with pytest.raises(InputError):
        OccupancyMap([[0]], resolution, origin)


def test_a_map_keeps_its_own_copy_of_any_array():
    source = np.asfortranarray(np.arange(6, dtype=np.int8).reshape(2, 3))
    occupancy = OccupancyMap(source, 1)
    source[:] = 0
    assert occupancy.data.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_bounds_follow_the_origins_yaw():
    assert OccupancyMap(np.zeros((2, 4)), 0.5, (1, 1, math.pi / 2)).bounds == pytest.approx((0, 1, 1, 3))


@given(st.floats(-5e9, 5e9), st.floats(-7, 7), st.integers(0, 9), st.integers(0, 9))
def test_a_cells_centre_converts_both_ways_at_any_origin(offset, yaw, row, column):
    occupancy = OccupancyMap(np.zeros((10, 10)), 0.05, (offset, -offset, yaw))
    place, cell = complex(*centre(occupancy, row, column)), complex(column + 0.5, row + 0.5)
    assert abs(occupancy.to_cells(place) - cell) < 1e-4
    assert abs(occupancy.to_map(cell) - place) < 5e-6
