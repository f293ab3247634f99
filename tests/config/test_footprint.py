import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from planner import InputError
from planner.config.footprint import inscribed_radius, read_footprint

TRIANGLE = ((1.0, 0.0), (-1.0, 1.0), (-1.0, -1.0))


@pytest.mark.parametrize(
    "given", [TRIANGLE, np.array(TRIANGLE), "[ [1,0], [-1, 1e0],[-1.,-1] ]", TRIANGLE + TRIANGLE[:1]]
)
def test_a_footprint_may_be_a_list_an_array_a_string_or_a_closed_ring(given):
    assert read_footprint("footprint", given) == TRIANGLE


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[0, 0], [1, 1], [1, 0], [0, 2]], "crosses itself"),
        ([[0, 0], [1, 1], [2, 2]], "area"),
        ([[0, 0], [1, 1]], "area"),
        ([], "area"),
        ([[0, 0], [1, 0], [0, float("nan")]], "nan"),
        ([[0, 0, 0], [1, 0, 0], [0, 1, 0]], "list of"),
        (["00", "10", "01"], "list of"),
        ("[[0, 0], [1, 0], [0, 1]", "list of"),
        (0.3, "list of"),
    ],
)
def test_a_bad_footprint_is_refused_by_its_key(given, message):
    with pytest.raises(InputError, match=f"'footprint'.*{message}"):
        read_footprint("footprint", given)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=3, max_size=6, unique=True))
def test_simple_polygons_and_their_inscribed_radii_agree_with_shapely(corners):
    polygon, origin = shapely.Polygon(corners), shapely.Point(0, 0)
    if polygon.is_valid:
        expected = polygon.exterior.distance(origin) if polygon.contains(origin) else 0
        assert inscribed_radius(read_footprint("footprint", corners)) == pytest.approx(expected)
    else:
        with pytest.raises(InputError):
            read_footprint("footprint", corners)
