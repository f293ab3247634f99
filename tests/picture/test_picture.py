import dataclasses
import math

import numpy as np
import pytest
from PIL import Image

from planner import OccupancyMap, Planner, PlanningError
from planner.base.arrays import shrunk
from planner.picture import draw_failure, draw_plan, draw_regions
from planner.picture_ascii import draw_ascii
from planner.plans.sampling import track
from tests.plans.test_plan import sample
from tests.support import MAY_OVERHANG, POINT, configured, two_rooms

WALL, FORWARDS, REVERSING, TROUBLE = (0x23, 0x27, 0x2E), (0x15, 0x60, 0xBD), (0xC2, 0x29, 0x9B), (0xD6, 0x16, 0x1D)
START, GOAL = (0x14, 0x93, 0x4A), (0xE8, 0x59, 0x0C)
UNKNOWN, FIRST_REGION = (0xCF, 0xD3, 0xD8), (0xBE, 0xEA, 0xCF)


def pixels_of(path, colour):
    """x + iy of each pixel of that colour between the title and the legend."""
    rows, columns = np.nonzero((np.asarray(Image.open(path))[64:-104] == colour).all(axis=2))
    return columns - 1j * rows


def places_of(path, colour):
    """x + iy in metres of each pixel of that colour, in a picture of `two_rooms`. Its walls give the scale."""
    walls = pixels_of(path, WALL)
    return (pixels_of(path, colour) - complex(walls.real.min(), walls.imag.min())) * 6 / np.ptp(walls.real)


def test_a_plan_is_drawn_where_it_runs_and_nowhere_else(tmp_path):
    planner = Planner(two_rooms(20), configured({"export.spacing": 0.02}))
    plan = planner.plan((1, 0.8), (5, 3.2))
    draw_plan(tmp_path / "a.png", planner, plan)
    waypoints = plan.poses[:, 0] + 1j * plan.poses[:, 1]
    apart = np.abs(places_of(tmp_path / "a.png", FORWARDS)[:, None] - waypoints)
    assert apart.min(axis=1).max() < 0.05
    assert apart.min(axis=0)[8:-8].max() < 0.02  # markers cover the ends
    assert places_of(tmp_path / "a.png", START).mean() == pytest.approx(1 + 0.8j, abs=0.1)
    assert places_of(tmp_path / "a.png", GOAL).mean() == pytest.approx(5 + 3.2j, abs=0.1)


@pytest.mark.parametrize(("door", "rooms"), [(0, 1), (20, 2)])
def test_a_regions_colour_covers_the_rooms_that_are_joined(tmp_path, door, rooms):
    planner = Planner(two_rooms(door))
    draw_regions(tmp_path / "a.png", planner, planner.regions())
    assert len(set(places_of(tmp_path / "a.png", FIRST_REGION).real > 3.05)) == rooms


def test_a_plan_is_drawn_through_the_door_of_a_turned_map(tmp_path):
    turned = OccupancyMap(two_rooms(20).data, 0.05, (4e6, -7, math.pi / 2), name="$\\x$ 地図.yaml")
    planner = Planner(turned)
    draw_plan(tmp_path / "a.png", planner, planner.plan((4e6 - 0.6, -6), (4e6 - 0.6, -2)))
    walls, line = pixels_of(tmp_path / "a.png", WALL), pixels_of(tmp_path / "a.png", FORWARDS)
    assert np.ptp(walls.imag) / np.ptp(walls.real) == pytest.approx(1.5, abs=0.02)
    crossing = line[np.abs(line.imag - walls.imag.min() - np.ptp(walls.imag) * 3.05 / 6) < 3].real.mean()
    assert (crossing - walls.real.min()) / np.ptp(walls.real) == pytest.approx(0.5, abs=0.07)


def test_reversing_has_a_colour_of_its_own_and_the_same_plan_the_same_bytes(tmp_path):
    planner = Planner(two_rooms(20))
    plan = sample(poses=np.array([[1, 1, 0], [2, 1, 0], [1.5, 1, 0.0]]), reverse=np.array([False, False, True]))
    draw_plan(tmp_path / "a.png", planner, plan)
    draw_plan(tmp_path / "b.png", planner, plan)
    draw_plan(tmp_path / "c.png", planner, dataclasses.replace(plan, reverse=np.zeros(3, bool)))
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    backing = places_of(tmp_path / "a.png", REVERSING)
    assert (backing.real.min(), backing.real.max()) == pytest.approx((1.5, 2), abs=0.1)
    assert np.abs(backing.imag - 1).max() < 0.06
    assert not pixels_of(tmp_path / "c.png", REVERSING).size


@pytest.mark.parametrize(("goal", "field"), [((5, 1), "bottleneck"), ((3.05, 0.5), "nearest"), ((-9, 1), None)])
def test_a_failure_is_drawn_with_a_ring_round_its_place(tmp_path, goal, field):
    planner = Planner(two_rooms(8))
    with pytest.raises(PlanningError) as failure:
        planner.plan((0.2, 1), goal)
    draw_failure(tmp_path / "a.png", planner, failure.value, [(0.2, 1), goal])
    marked = places_of(tmp_path / "a.png", TROUBLE)
    if field:
        offsets = marked - complex(*getattr(failure.value, field)[:2])
        ring = offsets[np.abs(offsets) < 0.13]
        assert set(np.angle(ring) // (math.pi / 2)) >= {-2, -1, 0, 1}
    else:
        assert not marked.size


@pytest.mark.parametrize(
    ("shape", "value", "colour"),
    [
        ((1, 1), 0, FIRST_REGION),
        ((1, 2), -1, UNKNOWN),
        ((1, 1), 100, WALL),
        ((1, 5000), 100, WALL),
        ((5000, 1), 100, WALL),
    ],
)
def test_a_map_of_any_shape_is_drawn_in_its_proportions(tmp_path, shape, value, colour):
    planner = Planner(OccupancyMap(np.full(shape, value), 0.05), configured(MAY_OVERHANG))
    draw_regions(tmp_path / "a.png", planner, planner.regions())
    assert max(Image.open(tmp_path / "a.png").size) < 2000
    drawn = pixels_of(tmp_path / "a.png", colour)
    size = np.array([np.ptp(drawn.imag), np.ptp(drawn.real)])
    assert size.max() > 900
    assert size / size.max() == pytest.approx(np.divide(shape, max(shape)), abs=0.01)


def test_shrinking_keeps_the_largest_of_each_block():
    grid = np.random.default_rng(0).integers(0, 99, (10, 14))
    assert np.array_equal(shrunk(grid, 4), np.pad(grid, ((0, 2), (0, 2))).reshape(3, 4, 4, 4).max(axis=(1, 3)))


def test_a_hybrid_plans_track_follows_its_arcs():
    quarter = sample(poses=np.array([[2, 0, math.pi / 2], [0, 2, math.pi]]), reverse=np.zeros(2, bool))
    points, yaws, _ = track(quarter, 0.1)
    assert len(points) > 20
    np.testing.assert_allclose(points, 2 * np.exp(1j * (yaws - math.pi / 2)), atol=1e-12)


def test_ascii_shows_the_map_as_it_was_drawn_and_the_plan_on_it():
    drawing = "...#?\n.#.#5\n.#..."
    planner = Planner(OccupancyMap.from_ascii(drawing), configured(POINT | {"smoothing.enabled": False}))
    assert draw_ascii(planner.map) == drawing
    ends = (0.5, 0.5), (3.5, 0.5)
    assert draw_ascii(planner.map, planner.plan(*ends)) == "***#?\n*#*#5\nS#*G."
    assert draw_ascii(planner.map, expanded=planner.expanded(*ends)).startswith("ooo#?\no#o#")


def test_ascii_shrinks_a_large_map_and_keeps_its_walls():
    assert draw_ascii(two_rooms(0), most_characters=8).split() == ["########", *["#...#..#"] * 4, "########"]
