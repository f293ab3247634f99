"""The spatio-temporal voxel layer, whose voxels decay and which traces no rays."""

import math

import numpy as np
import pytest

from tests.ros import plain_messages as plain
from tests.ros.stacks import Robot
from tests.ros.test_layers import CLOUD, POST, STVL, move, with_layer
from tests.scenes import floor

MARK = 2.025, 2.025
LIDAR = {"model_type": 1, "vertical_fov_angle": 1.0, "horizontal_fov_angle": 6.29, "decay_acceleration": 5.0}
BEYOND = 2.4 * np.array(POST)
"""Its ray passes through the post, and it is too far to mark."""


def robot_with_post(folder, clearing=None, layer=None, costmap=None, post=POST, **parameters):
    sources = {"observation_sources": "mark clear", "clear": CLOUD | {"marking": False, "clearing": True}}
    sources["clear"] |= clearing or {}
    file = with_layer(folder, STVL | {"voxel_decay": 15.0} | sources | (layer or {}), **costmap or {})
    robot = Robot(file, **parameters)
    robot.sense(plain.cloud(post), "mark")
    assert len(robot.marks()) == 1
    return robot


def seconds_until_gone(robot, points=BEYOND):
    """With readings at 10 Hz, for 20 s at most."""
    for tenths in range(1, 201):
        robot.seconds += 0.1
        for source in "clear", "mark":
            robot.sense(plain.cloud(points), source)
        if not robot.marks():
            return tenths / 10
    return math.inf


@pytest.mark.parametrize(
    ("clearing", "layer", "seconds"),
    [
        ({}, {}, 15),
        (LIDAR, {}, 1.2),
        (LIDAR | {"max_z": 1.0}, {}, 15),
        (LIDAR | {"vertical_fov_angle": 0.5}, {}, 15),
        (LIDAR | {"clearing": False}, {}, 15),
        (LIDAR, {"decay_model": 1}, 1.0),
        (LIDAR, {"decay_model": 2}, 1.2),
        ({}, {"decay_model": 2}, math.inf),
        (LIDAR, {"mapping_mode": True}, math.inf),
        ({}, {"voxel_decay": -1.0}, 0.1),
    ],
)
def test_a_voxel_that_is_seen_through_decays_and_sooner_in_an_accelerating_frustum(tmp_path, clearing, layer, seconds):
    assert seconds_until_gone(robot_with_post(tmp_path, clearing, layer)) == pytest.approx(seconds, abs=0.25)


@pytest.mark.parametrize(
    ("post", "seconds"), [((0.52, 0.02, 1), 1.2), ((0.62, 0.02, 0.9), 15), ((0.02, 0.52, 1), 15), (POST[0], 15)]
)
def test_a_depth_cameras_frustum_lies_along_its_z(tmp_path, post, seconds):
    robot = robot_with_post(tmp_path, {"decay_acceleration": 5.0}, post=[post])
    assert seconds_until_gone(robot) == pytest.approx(seconds, abs=0.25)


def test_the_acceleration_counts_once_for_each_update_of_the_costmap(tmp_path):
    assert 2 <= seconds_until_gone(robot_with_post(tmp_path, LIDAR, costmap={"update_frequency": 1.0})) <= 3


def test_what_is_still_seen_does_not_decay(tmp_path):
    assert seconds_until_gone(robot_with_post(tmp_path, LIDAR | {"decay_acceleration": 1e6}), POST) == math.inf


def test_a_voxel_under_the_body_is_an_obstacle_again_once_the_robot_has_left(tmp_path):
    robot = robot_with_post(tmp_path)
    for x, marks in (2.0, []), (1.0, [MARK]):
        robot.seconds += 1
        move(robot, x, 2)
        robot.sense(plain.cloud([]), "mark")
        assert robot.marks() == marks


@pytest.mark.parametrize(("kind", "count"), [("passthrough", 1), ("voxel", 1), ("none", 3)])
def test_heights_are_limited_only_by_a_filter(tmp_path, kind, count):
    source = CLOUD | {"filter": kind, "min_obstacle_height": 0.3, "max_obstacle_height": 0.8}
    robot = Robot(with_layer(tmp_path, STVL | {"mark": source}))
    robot.sense(plain.cloud([(1.02, 0.02, -0.9), (1.12, 0.02, -0.5), (1.22, 0.02, 0.2)]), "mark")
    assert len(robot.marks()) == count


@pytest.mark.parametrize(
    ("forget", "count"),
    [
        (lambda service: service.clear(), 0),
        (lambda service: service.clear(3.0), 0),
        (lambda service: service.clear(1.0), 1),
        (lambda service: service.clear(3.0, keep=True), 1),
        (lambda service: service.clear(1.0, keep=True), 0),
        (lambda service: service.set_map(plain.grid(floor(7, 5))), 0),
        (lambda service: [service.change({}, {"extra.enabled": each}) for each in (False, True)], 0),
        (lambda service: service.change({"costmap.mark_lifetime": 0.5}, {}), 0),
        (lambda service: service.change({}, {"robot_radius": 0.3}), 1),
    ],
)
def test_voxels_are_forgotten_when_other_marks_are(tmp_path, forget, count):
    robot = robot_with_post(tmp_path)
    robot.seconds += 1
    robot.sense(plain.cloud([]), "mark")
    forget(robot.service)
    assert (robot.cost(*MARK) == 254) == count
