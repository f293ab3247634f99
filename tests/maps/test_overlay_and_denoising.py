import numpy as np
import pytest
import shapely
from scipy import ndimage

from planner import OccupancyMap, Planner
from planner.maps.overlay import overlay


def squares(grid, cells):
    row, column = cells.nonzero()
    x, y, yaw = grid.origin
    corners = (np.array([0, 1, 1 + 1j, 1j]) + (column + 1j * row)[:, None]) * grid.resolution * np.exp(1j * yaw)
    return shapely.union_all(shapely.polygons(np.stack([corners.real + x, corners.imag + y], axis=-1)))


@pytest.mark.parametrize("seed", range(20))
def test_an_overlay_covers_every_wall_and_little_more(seed):
    rng = np.random.default_rng(seed)
    source = OccupancyMap(100 * (rng.random((20, 30)) < 0.05), rng.uniform(0.03, 0.2), rng.uniform(-1, 1, 3))
    target = OccupancyMap(np.full((25, 20), -1), 0.1, (*rng.uniform(-1.5, 0, 2), rng.uniform(-0.3, 0.3)))
    overlay(target, source)
    walls, covered = squares(source, source.data == 100), squares(target, target.data == 100)
    assert (walls & squares(target, target.data < 100)).buffer(-3e-4).is_empty
    assert (covered - walls.buffer(0.1 * 1.42 + 0.51 * source.resolution)).is_empty


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("least", [2, 3, 6])
def test_denoised_marks_are_scipys_large_groups_after_every_change(least, connectivity):
    rng, planner, marked = (
        np.random.default_rng(least),
        Planner(OccupancyMap(np.zeros((40, 40)), 1.0)),
        np.zeros((40, 40)),
    )
    for _ in range(60):
        left, bottom = rng.integers(0, 35, 2)
        if rng.random() < 0.8:
            points = rng.uniform(0.01, 5, (7, 2)) + (left, bottom)
            planner.observe(points, points, denoise=(least, connectivity))
            marked[tuple(points.astype(int).T[::-1])] = 1
        else:
            planner.clear_observations(within=np.array([(0, 0), (5, 0), (5, 5), (0, 5)]) + (left, bottom))
            marked[bottom : bottom + 5, left : left + 5] = 0
        labels, _ = ndimage.label(marked, ndimage.generate_binary_structure(2, connectivity // 4))
        assert np.array_equal(
            planner.costmap.costs == 254, (labels > 0) & (np.bincount(labels.ravel())[labels] >= least)
        )
