"""A table that a node's camera has seen, and a laser that sweeps under it."""

import math

import numpy as np
import pytest

from tests.ros import plain_messages as plain
from tests.ros.stacks import LASER, Robot, nav2_file
from tests.scenes import floor
from tests.sensing.caster import DEPTH, WIDTH, Box, camera, cast, laser

TABLE = Box(3.51, 3.01, 0.0, 0.8, 1.2, top=0.45, bottom=0.42)
CAMERA = LASER | {"topic": "points", "data_type": "PointCloud2", "min_obstacle_height": 0.05}
X, Y = 1.8, 3.0


def robot_with(folder, kind, depth=CAMERA):
    keys = {"plugin": f"nav2_costmap_2d::{kind}", "observation_sources": "scan depth", "depth": depth}
    robot = Robot(nav2_file(folder, {f"obstacle_layer.{key}": each for key, each in keys.items()}), floor(WIDTH, DEPTH))
    robot.frames = {"base_link": (X, Y, 0), "laser": (X, Y, 0, 0.3), "camera": (X, Y, 0, 1)}
    return robot


def look(robot, yaw, boxes):
    directions = camera(yaw)
    robot.sense(plain.cloud(directions * cast((X, Y, 1), directions, boxes)[0][:, None]), "depth")


def mark_count(robot):
    return np.count_nonzero(robot.service.costmap().costs[2:-2, 2:-2] == 254)


@pytest.mark.parametrize("kind", ["VoxelLayer", "ObstacleLayer"])
def test_a_table_top_stays_until_the_camera_sees_that_it_has_gone(tmp_path, caplog, kind):
    robot = robot_with(tmp_path, kind)
    look(robot, 0, [TABLE])
    seen = mark_count(robot)
    look(robot, math.pi, [TABLE])
    robot.sense(plain.scan(cast((X, Y, 0.3), laser(0), [TABLE])[0]))
    assert mark_count(robot) == seen > 250
    assert robot.plan(6, 3).plan.length > 4.5
    for _ in range(3):
        look(robot, 0, [])
    assert mark_count(robot) == 0 and "a laser erases" not in caplog.text


def test_in_an_obstacle_layer_the_laser_clears_for_a_camera_that_does_not_and_the_log_warns(tmp_path, caplog):
    robot = robot_with(tmp_path, "ObstacleLayer", CAMERA | {"clearing": False})
    look(robot, 0, [TABLE])
    assert mark_count(robot) > 250
    look(robot, math.pi, [])
    robot.sense(plain.scan(cast((X, Y, 0.3), laser(0), [])[0]))
    assert mark_count(robot) == 0 and "a laser erases what 'obstacle_layer.depth' saw" in caplog.text
