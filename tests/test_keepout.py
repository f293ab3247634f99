import logging
import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from planner import OccupancyMap, Planner, load_map
from planner.keepout import with_keepout
from tests.support import MAY_OVERHANG, POINT, SHARED, configured, needs_shared


def squares(occupancy, chosen):
    x, y, yaw = occupancy.origin
    cos, sin = occupancy.resolution * math.cos(yaw), occupancy.resolution * math.sin(yaw)
    boxes = [shapely.box(column, row, column + 1, row + 1) for row, column in np.argwhere(chosen)]
    return [affinity.affine_transform(box, [cos, -sin, sin, cos, x, y]) for box in boxes]


def zone_of(mask):
    return shapely.union_all(squares(mask, mask.data == 100))


def random_mask(rng, origin):
    yaw = rng.choice([0, math.pi / 2, rng.uniform(-3, 3)])
    data = rng.choice([0, -1, 50, 100], (12, 14), p=[0.7, 0.1, 0.1, 0.1])
    return OccupancyMap(data, rng.choice([0.03, 0.1, 0.27]), (*(origin + rng.uniform(-0.5, 1.5, 2)), yaw))


@pytest.mark.parametrize("seed", range(30))
def test_exactly_the_cells_that_a_mask_overlaps_become_occupied(seed):
    rng = np.random.default_rng(seed)
    floor = OccupancyMap(np.zeros((16, 20)), 0.1, (3, -2, rng.choice([0, 0.4])))
    mask = random_mask(rng, np.array([3, -2]))
    marked = with_keepout(floor, mask, configured(POINT)).data.ravel() == 100
    cells, zone = squares(floor, floor.data == 0), zone_of(mask)
    assert marked[shapely.intersects(shapely.buffer(cells, -1e-4), zone)].all()
    assert not marked[~shapely.intersects(cells, zone)].any()


def test_a_mask_on_the_maps_own_grid_marks_only_its_own_cells():
    floor = OccupancyMap.from_ascii("?.... ..5.. .....", 0.05, (-10.35, 4e6, 0.3))
    mask = OccupancyMap.from_ascii("...#. ?#... ....#", 0.05, (-10.35, 4e6, 0.3))
    assert with_keepout(floor, mask).data.tolist() == OccupancyMap.from_ascii("?..#. .#5.. ....#").data.tolist()
    assert not (floor.data == 100).any()


@pytest.mark.parametrize("corner", [(1.9, -0.25), (-0.25, 1.9), (4.05, 1.9), (1.9, 4.05)])
def test_the_body_does_not_overhang_a_zone_just_off_the_map(corner):
    floor, mask = OccupancyMap(np.zeros((80, 80)), 0.05), OccupancyMap([[100]], 0.2, corner)
    config = configured({"robot.radius": 0.3, "costmap.inflation_radius": 0} | MAY_OVERHANG)
    x, y = np.clip(np.add(corner, 0.1), 0.1, 3.9)
    ends = [(0.5, y), (3.5, y)] if corner[0] == 1.9 else [(x, 0.5), (x, 3.5)]
    plan = Planner(with_keepout(floor, mask, config), config).plan(*ends)
    assert shapely.LineString(plan.poses[:, :2]).distance(zone_of(mask)) >= 0.3


def test_a_footprint_cannot_reach_aslant_into_a_zone_off_the_map():
    floor, mask = OccupancyMap(np.zeros((40, 40)), 0.1), OccupancyMap([[100]], 0.1, (2.0, -0.5))
    config = configured({"robot.footprint": [[1, 0.02], [-0.1, 0.02], [-0.1, -0.02], [1, -0.02]]})
    marked = with_keepout(floor, mask, config)
    poking = shapely.LineString([(1.5, 0.15), (2.05, -0.45)])
    assert poking.intersects(zone_of(marked))
    assert not marked.data[1:-1, 1:-1].any()


def test_a_mask_that_misses_the_map_is_pointed_out(caplog):
    floor, mask = OccupancyMap(np.zeros((9, 9)), 0.1), OccupancyMap([[100]], 1e5, (1e11, -1e11, 1))
    with caplog.at_level(logging.INFO, "planner"):
        assert not with_keepout(floor, mask).data.any()
    assert "no occupied cell" in caplog.text


@needs_shared
@pytest.mark.parametrize("name", ["depot", "warehouse"])
def test_nav2s_masks_are_laid_over_their_maps(name):
    floor, mask = load_map(SHARED / "maps" / f"{name}.yaml"), load_map(SHARED / "masks" / f"{name}_keepout.yaml")
    assert (mask.resolution, mask.origin) == (floor.resolution, floor.origin)
    assert np.array_equal(with_keepout(floor, mask).data, np.where(mask.data == 100, 100, floor.data))


def test_a_mask_of_many_bands_has_no_seams():
    data = np.random.default_rng(0).choice([0, 100], (1200, 700))
    assert np.array_equal(with_keepout(OccupancyMap(0 * data, 0.05), OccupancyMap(data, 0.05)).data, data)
