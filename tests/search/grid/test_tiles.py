import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, Planner
from planner.search.grid import tiles
from planner.search.grid.steps import COLUMN_STEPS, ROW_STEPS
from tests.scenes import floor

sides = st.integers(1, 50)


@given(sides, sides, st.data())
def test_an_address_finds_its_cell_and_its_neighbours(rows, columns, data):
    cells = np.arange(rows * columns).reshape(rows, columns)
    stored, offsets = tiles.tiled(cells), tiles.offsets_for(columns)
    row, column = data.draw(st.integers(0, rows - 1)), data.draw(st.integers(0, columns - 1))
    address = tiles.address_of(columns, cells.item(row, column))
    assert stored[address] == cells[row, column] and tiles.row_and_column(columns, address) == (row, column)
    for direction, up, right in zip(itertools.count(), ROW_STEPS, COLUMN_STEPS):
        if 0 <= row + up < rows and 0 <= column + right < columns:
            assert stored[tiles.neighbour(offsets, address, direction)] == cells[row + up, column + right]
    top, right = data.draw(st.integers(row + 1, rows)), data.draw(st.integers(column + 1, columns))
    assert (tiles.untiled(stored, columns, (row, top, column, right)) == cells[row:top, column:right]).all()


def test_a_map_that_outgrows_the_addresses_once_its_last_band_is_filled_is_refused():
    assert tiles.address_count(20_000, 25_000) == 500_000_000
    with pytest.raises(InputError, match="33,554,432 columns at most"):
        tiles.address_count(1, 40_000_000)


def test_one_planner_searches_maps_of_the_same_size_and_other_shapes():
    planner = Planner(floor(4, 8))
    for width, height in (4, 8), (8, 4), (3, 3), (8, 8):
        occupancy = floor(width, height, (1.4, 0, 1.6, 2))
        planner.replace_map(occupancy)
        assert planner.plan((0.5, 0.5), (2.5, 0.5)).cost == Planner(occupancy).plan((0.5, 0.5), (2.5, 0.5)).cost
