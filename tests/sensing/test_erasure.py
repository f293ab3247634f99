"""A mark goes only when rays show that its obstacle has gone, or when it has outlived its lifetime."""

import subprocess
import sys

import numpy as np
import pytest
import shapely

from benchmarks import erasure
from planner import OccupancyMap, Planner
from tests.ros.harness import ROOT
from tests.scenes import floor
from tests.support import configured

FACE = np.column_stack([np.linspace(6, 10, 81) + 0.01, np.full(81, 5.04)])
POINT = 2.02, 1.02


def mark_count(planner):
    return np.count_nonzero((planner.map.data == 100) & (planner.map.base != 100))


def at_height(points, height):
    return np.column_stack([points, np.full((len(points), len(height)), height)])


def fan(sensor, metres, angles):
    return sensor + metres * np.column_stack([np.cos(angles), np.sin(angles)])


flat_and_level = pytest.mark.parametrize("height", [(), (0.3,)], ids=["flat", "level"])


@flat_and_level
def test_a_ray_along_a_face_does_not_erase_it(height):
    planner = Planner(floor(16, 10))
    planner.observe((8, 2, *height), at_height(FACE, height))
    planner.observe((2, 5.01, *height), [(14, 5.01, *height)], [False])
    assert mark_count(planner) == 81
    way = shapely.LineString(planner.plan((8, 2), (8, 8)).poses[:, :2])
    assert way.distance(shapely.LineString(FACE)) > planner.config.robot.radius


@flat_and_level
def test_one_scan_through_its_place_erases_a_face_that_has_gone(height):
    planner = Planner(floor(16, 10))
    planner.observe((8, 2, *height), at_height(FACE, height))
    planner.observe(
        (7.3, 2.2, *height), at_height(fan((7.3, 2.2), 6, np.radians(np.arange(0, 180, 0.5))), height), False
    )
    assert mark_count(planner) == 0


@flat_and_level
@pytest.mark.parametrize(("nearest_m", "count"), [(3.0, 0), (0.7, 1)])
def test_a_mark_stays_if_the_ray_nearest_to_it_is_stopped_before_it(height, nearest_m, count):
    planner, sensor = Planner(floor(6, 2)), (1.02, 1.02)
    planner.observe((*sensor, *height), [(*POINT, *height)])
    ends = np.vstack([fan(sensor, 3, [-0.015, 0.015]), fan(sensor, nearest_m, [0.002])])
    planner.observe((*sensor, *height), at_height(ends, height), False)
    assert mark_count(planner) == count


@pytest.mark.parametrize("edge_z", [0.24, 0.33, 0.37])
def test_an_edge_stays_until_a_ray_passes_where_the_camera_saw_it(edge_z):
    planner, camera = Planner(floor(8, 4)), np.array([1, 2, 1])
    edge = np.array([(3.02, y, edge_z) for y in np.arange(1.52, 2.5, 0.05)])
    planner.observe(camera, edge)
    planner.observe((1, 2, 0.3), at_height(fan((1, 2), 5, np.linspace(-0.5, 0.5, 400)), (0.3,)), False)
    assert mark_count(planner) == len(edge)
    planner.observe(camera, camera + 1.2 * (edge - camera), False)
    assert mark_count(planner) == 0


@pytest.fixture
def forgetful():
    return Planner(floor(4, 2), configured({"costmap.mark_lifetime": 5}))


@pytest.mark.parametrize("delayed_seconds", [994, 900])
def test_a_delayed_reading_does_not_make_a_mark_older(forgetful, delayed_seconds):
    for seconds in 1000, delayed_seconds:
        forgetful.observe((1, 1), [POINT], time=seconds)
    forgetful.observe((1, 1), [], time=1000.1)
    assert mark_count(forgetful) == 1
    forgetful.observe((1, 1), [], time=1005.1)
    assert mark_count(forgetful) == 0


def test_a_delayed_ray_does_not_erase_what_was_seen_after_it(forgetful):
    forgetful.observe((1, 1.02), [POINT], time=1000)
    for seconds, count in (999, 1), (1001, 0):
        forgetful.observe((1, 1.02), [(3, 1.02)], False, seconds)
        assert mark_count(forgetful) == count


def test_a_delayed_reading_does_not_bring_back_a_mark_that_has_expired(forgetful):
    forgetful.observe((1, 1), [POINT], time=1000)
    for seconds in 1006, 1004:
        forgetful.observe((1, 1), [], time=seconds)
    assert mark_count(forgetful) == 0


def test_after_the_clock_restarts_marks_are_erased_and_expire_again(forgetful):
    forgetful.observe((1, 1.02), [POINT, (1.02, 1.52)], time=1000)
    for seconds in 0.0, 0.1, 0.2:
        forgetful.observe((1, 1.02), [(3, 1.02)], False, seconds)
    assert mark_count(forgetful) == 1
    forgetful.observe((1, 1), [], time=5.3)
    assert mark_count(forgetful) == 0


@flat_and_level
@pytest.mark.parametrize("has_gone", [False, True])
def test_a_point_beyond_the_edge_is_an_obstacle_once_the_map_grows_over_it(height, has_gone):
    planner = Planner(OccupancyMap(np.zeros((40, 80)), 0.05))
    planner.observe((3, 1.02, *height), [(5.02, 1.02, *height)])
    if has_gone:
        planner.observe((3, 1.02, *height), [(7, 1.02, *height)], False)
    planner.replace_map(OccupancyMap(np.zeros((40, 160)), 0.05))
    assert np.argwhere(planner.map.data == 100).tolist() == ([] if has_gone else [[20, 100]])


def test_in_random_scenes_no_plan_crosses_what_was_seen_and_what_is_taken_away_goes():
    tally = erasure.measure(range(20))
    assert len(tally.clearances_m) > max(300, 0.95 * tally.queries) and not tally.crossed
    assert len(tally.scans_to_clear) >= 18 and tally.percent_cleared(erasure.SCANS_TO_CLEAR) == 100


def test_marking_and_erasing_compile_nothing_after_warmup():
    code = """
from tests.ros.test_service import compiled_kernels
from tests.sensing.test_erasure import *
planner = Planner(floor(4, 2))
planner.warmup()
ready = compiled_kernels()
for height in (), (0.3,):
    planner.observe((1, 1.02, *height), [(*POINT, *height)])
    planner.observe((1, 1.02, *height), [(3, 1.02, *height)], False)
assert mark_count(planner) == 0 and compiled_kernels() == ready, compiled_kernels() - ready
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
