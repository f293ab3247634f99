import array
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from planner import InputError, OccupancyMap, Planner
from planner.ros.messages import fill_grid, fill_path, map_from_grid, planar_poses
from tests.ros import plain_messages as plain
from tests.ros.harness import read_path
from tests.support import two_rooms

DRAWN = OccupancyMap.from_ascii("#.? \n .5.", 0.05, (1, -2, 0.5))


@pytest.mark.parametrize("container", [tuple, lambda cells: array.array("b", cells), np.int8])
def test_a_grid_becomes_a_map_whatever_holds_its_cells(container):
    grid = plain.grid(DRAWN)
    grid.data, grid.info.resolution = container([0, 50, 0, 100, 0, -1]), float(np.float32(0.05))
    occupancy = map_from_grid(grid)
    assert occupancy.data.tolist() == [[0, 50, 0], [100, 0, -1]]
    assert occupancy.resolution == 0.05
    assert occupancy.origin == pytest.approx((1, -2, 0.5))


def test_a_map_is_written_as_an_independent_writer_does():
    ours, theirs = fill_grid(plain.empty_grid(), DRAWN), plain.grid(DRAWN)
    assert (ours.header, ours.info, list(ours.data)) == (theirs.header, theirs.info, theirs.data)


def test_an_origin_with_no_orientation_is_not_turned():
    grid = plain.grid(DRAWN)
    grid.info.origin = plain.pose()
    assert map_from_grid(grid).origin == (0, 0, 0)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("width", 0, "1 to"), ("width", 4, "4 by 2"), ("height", 2**31, "1 to"), ("resolution", 0.0, "resolution")],
)
def test_a_malformed_grid_is_refused(field, value, words):
    grid = plain.grid(DRAWN)
    setattr(grid.info, field, value)
    with pytest.raises(InputError, match=words):
        map_from_grid(grid)


def test_a_path_holds_the_plans_poses():
    plan = Planner(two_rooms(20)).plan((1, 1, 3), (5, 1, -2))
    answer = read_path(fill_path(plain.path(frame=""), plan, plain.pose_stamped))
    np.testing.assert_allclose(answer.poses, plan.poses, atol=1e-12)
    assert answer.frame == "map"


@given(st.integers(0, 2**32), st.floats(0.01, 100))
def test_transforms_agree_with_scipy_in_three_dimensions_at_any_quaternion_length(seed, length):
    rng = np.random.default_rng(seed)
    (position, shift), quaternions = rng.normal(size=(2, 3)), rng.normal(size=(2, 4)) * length
    pose, transform = plain.pose(), plain.transform(0, 0)
    parts = pose.position, transform.translation, pose.orientation, transform.rotation
    for part, numbers in zip(parts, [position, shift, *quaternions]):
        vars(part).update(zip("xyzw", numbers))
    own, turn = (Rotation.from_quat(quaternion) for quaternion in quaternions)
    heading = (turn * own).apply([1, 0, 0])
    expected = [*(turn.apply(position) + shift)[:2], math.atan2(heading[1], heading[0])]
    np.testing.assert_allclose(planar_poses("it", [pose], transform)[0], expected, atol=1e-9)


def test_the_package_and_its_service_import_without_ros():
    code = "import sys; sys.modules.update(rospy=None, rclpy=None, nav_msgs=None); import planner.ros.service"
    subprocess.run([sys.executable, "-c", code], check=True)
