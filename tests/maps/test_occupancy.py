import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, OccupancyMap, Planner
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


def test_an_array_that_marks_walls_with_1_is_refused_and_from_mask_takes_it():
    walls = np.zeros((20, 20))
    walls[:15, 10] = 1
    for array in walls, walls.astype(int).tolist(), np.where(np.eye(20), -1, walls):
        with pytest.raises(InputError, match="from_mask"):
            OccupancyMap(array, 1.0)
    for mask in walls, walls > 0, 255 * walls.astype(np.uint8):
        occupancy = OccupancyMap.from_mask(mask)
        assert np.array_equal(occupancy.data, 100 * walls) and occupancy.resolution == 1
    assert Planner(occupancy).plan((2.5, 2.5), (17.5, 2.5)).poses[:, 1].max() > 15


def test_a_patch_may_hold_only_0_and_1():
    planner = Planner(OccupancyMap(np.zeros((20, 20)), 1.0))
    planner.update([[0, 1]], 5, 5)
    assert planner.map.data[5, 6] == 1
