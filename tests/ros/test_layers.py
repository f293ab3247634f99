"""Rolling windows, further static layers, and the layers and filters beyond the stock ones, without ROS."""

import math
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from planner import InputError, OccupancyMap
from planner.maps.marks_layer import marks_on
from planner.ros import sensors
from planner.ros.frames import FrameError
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.harness import At, laser_ranges, write_update
from tests.ros.stacks import Robot, move_base_file, nav2_file
from tests.ros.test_stack_service import give_mask, info
from tests.support import two_rooms

ROLLING = {"rolling_window": True, "width": 20, "height": 10, "resolution": 0.05}
NO_MAP = ROLLING | {"plugins": ["obstacle_layer", "inflation_layer"]}
CLOUD = {"topic": "points", "data_type": "PointCloud2", "max_obstacle_height": 2.0}
POST, OTHER_POST = [(1.32, 0.02, -0.5)], [(1.32, 0.52, -0.5)]
"""As the camera sees them."""
STVL = {"plugin": "spatio_temporal_voxel_layer/SpatioTemporalVoxelLayer", "observation_sources": "mark", "mark": CLOUD}

SONAR = {"plugin": "nav2_costmap_2d::RangeSensorLayer", "topics": ["a"]}


def with_layer(folder, layer, **keys):
    return nav2_file(folder, {"plugins": ["static_layer", "extra", "inflation_layer"], "extra": layer} | keys)


def move(robot, x, y):
    robot.frames = {"base_link": (x, y, 0), "laser": (x, y, 0, 0.3), "camera": (x, y, 0, 1)}


def way_of(reply):
    assert reply.plan, reply.message
    return shapely.LineString(reply.plan.poses[:, :2])


@pytest.mark.parametrize("place", [(0, 0), (512345.67, 5432109.87)], ids=["odometry", "UTM"])
@pytest.mark.parametrize("tracks_unknown", [True, False])
def test_with_no_map_marks_stay_put_as_the_window_rolls_and_go_when_it_has_left(tmp_path, place, tracks_unknown):
    robot, (x, y) = Robot(nav2_file(tmp_path, NO_MAP | {"track_unknown_space": tracks_unknown}), False), place
    move(robot, x, y)
    box = shapely.box(x + 1.52, y - 0.5, x + 2, y + 0.5)
    robot.sense(plain.scan(laser_ranges(At(x, y), box)))
    assert robot.cost(x - 3, y) == (255 if tracks_unknown else 0)
    robot.seconds += 60
    corners = set()
    for back in np.arange(0, 7, 0.7):
        move(robot, x - back, y + 0.1 * back)
        assert way_of(robot.plan(x + 3, y)).distance(shapely.LineString(box.exterior.coords[2:4])) > 0.2
        assert robot.cost(x + 1.52, y) == 254 != robot.cost(x + 1.46, y)
        assert robot.plan(x - back - 9.9, y + 0.1 * back + 4.9).plan, "the whole of Nav2's window is there"
        corners.add(robot.service.costmap().layout.origin)
    assert 2 < len(corners) < 8
    move(robot, x - 30, y)
    assert robot.plan(x + 3, y).error_code() == 204
    assert not any((layer.table.marks["cell"] != -1).any() for layer in marks_on(robot.service._planner().map))


def test_a_window_that_cannot_find_the_robot_says_so(tmp_path):
    robot = Robot(nav2_file(tmp_path, NO_MAP | {"global_frame": "odom"}), False)
    frames, robot.frames = robot.frames, {}
    reply = robot.plan(3, 2, 0, "odom")
    assert reply.error_code() == 202 and "base_link" in reply.message
    robot.frames = frames
    assert robot.plan(3, 2, 0, "odom").frame_id == "odom"


@pytest.mark.parametrize("resolution", [0.05, 0.1, 0.03])
def test_a_window_that_is_wider_than_the_map_keeps_its_walls_and_takes_its_updates(tmp_path, resolution):
    robot = Robot(nav2_file(tmp_path, ROLLING | {"resolution": resolution}), False)
    assert robot.plan().error_code() == 200
    rooms = two_rooms(20)
    rooms.data[30:50, -1] = 0  # a door to the outside
    robot.service.set_map(plain.grid(OccupancyMap(rooms.data, 0.05, (0.013, -0.021))))
    row, column = (rooms.data == 100).nonzero()
    x, y = 0.05 * column + 0.013, 0.05 * row - 0.021
    assert way_of(robot.plan(9, 5)).distance(shapely.union_all(shapely.box(x, y, x + 0.05, y + 0.05))) >= 0.21 - 1e-6
    if resolution == 0.05:
        assert (robot.service.costmap().costs == 254).sum() == len(x)
    robot.service.update_map(write_update(SimpleNamespace(), np.full((20, 2), 100), 30, 60))
    assert robot.plan(9, 5).error_code() == 208


def test_a_disabled_static_layer_loses_its_walls_and_keeps_its_size(tmp_path):
    robot = Robot(nav2_file(tmp_path, {"static_layer.enabled": False}), two_rooms(0))
    assert way_of(robot.plan()).length == pytest.approx(4.3) and robot.plan(7, 2).error_code() == 204
    robot.service.change({}, {"static_layer.enabled": True})
    assert robot.plan().error_code() == 208


def test_a_costmap_with_no_map_that_does_not_roll_lies_at_its_origin(tmp_path):
    keys = NO_MAP | {"rolling_window": False, "origin_x": -4.0, "origin_y": 1.0}
    assert Robot(nav2_file(tmp_path, keys), False).service.costmap().layout.bounds == (-4, 1, 16, 11)


def test_move_base_rolls_too(tmp_path):
    path = tmp_path / "global.yaml"
    path.write_text("global_costmap: {robot_radius: 0.2, static_map: false, rolling_window: true, width: 12}")
    assert Robot(str(path), False).plan(6.5, 2).plan
    assert Robot(move_base_file(tmp_path), False).plan().error_code() == 200


def test_a_window_of_too_many_cells_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'width'.*cells"):
        NodeSettings.from_parameters({"config": nav2_file(tmp_path, NO_MAP | {"width": 5000, "height": 5000})})


@pytest.mark.parametrize("use_maximum", [True, False])
def test_a_second_static_layer_adds_virtual_walls(tmp_path, use_maximum):
    layer = {"plugin": "nav2_costmap_2d::StaticLayer", "map_topic": "walls"}
    robot = Robot(with_layer(tmp_path, layer, use_maximum=use_maximum))
    assert "'walls'" in robot.plan().message
    second, walls = robot.service.settings.layers.statics[1], plain.grid(OccupancyMap([[100] * 10 + [0] * 10], 0.1))
    walls.header.frame_id, robot.frames["turned"] = "turned", (1.7, 1.4, 1.2)
    robot.service.set_map(walls, second)
    wall = shapely.affinity.rotate(shapely.box(1.7, 1.4, 2.7, 1.5), 1.2, (1.7, 1.4), use_radians=True)
    assert way_of(robot.plan()).distance(wall) > 0.21 and robot.cost(3.05, 0.5) == 254
    robot.service.update_map(write_update(SimpleNamespace(), np.zeros((1, 10), int), 0, 0), second)
    assert way_of(robot.plan()).intersects(wall)


def test_no_plan_is_made_while_a_further_map_cannot_be_placed(tmp_path):
    robot = Robot(with_layer(tmp_path, {"plugin": "StaticLayer", "map_topic": "walls", "enabled": False}))
    assert robot.plan().plan
    robot.service.change({}, {"extra.enabled": True})
    assert robot.plan().error_code() == 207 and "'walls'" in robot.plan().message
    walls = plain.grid(OccupancyMap([[100]], 2.0, (2, 1)))
    walls.header.frame_id = "site"
    robot.service.set_map(walls, robot.service.settings.layers.statics[1])
    assert robot.plan().error_code() == 207 and "'site'" in robot.plan().message
    robot.frames["site"] = 0, 0, 0
    assert robot.plan().error_code() == 208


def test_a_containers_layers_apply_until_it_is_disabled(tmp_path):
    container = {
        "plugin": "nav2_costmap_2d::PluginContainerLayer",
        "plugins": ["depth", "wide"],
        "depth": {"plugin": "nav2_costmap_2d::VoxelLayer", "observation_sources": "mark", "mark": CLOUD},
        "wide": {"plugin": "nav2_costmap_2d::LegacyInflationLayer", "inflation_radius": 0.9},
    }
    robot = Robot(with_layer(tmp_path, container))
    robot.sense(plain.cloud(POST), "mark")
    assert robot.marks() == [(2.025, 2.025)] and robot.service.settings.config.costmap.inflation_radius == 0.9
    robot.service.change({}, {"extra.enabled": False})
    assert robot.marks() == [] and robot.service.settings.config.costmap.inflation_radius == 0.55


@pytest.mark.parametrize(("model", "is_gone"), [(0, True), (2, False)])
def test_a_spatio_temporal_layers_marks_decay_once_they_are_out_of_sight(tmp_path, model, is_gone):
    robot = Robot(with_layer(tmp_path, STVL | {"voxel_decay": 15.0, "decay_model": model}))
    robot.sense(plain.cloud(POST), "mark")
    for seconds, count in (14, 2), (2, 1 if is_gone else 2):
        robot.seconds += seconds
        robot.sense(plain.cloud(OTHER_POST), "mark")
        assert len(robot.marks()) == count


def test_a_non_persistent_layer_holds_what_its_sensors_last_saw(tmp_path):
    kind = "nav2_costmap_2d/NonPersistentVoxelLayer"
    robot = Robot(with_layer(tmp_path, STVL | {"plugin": kind}))
    for points, marks in (POST, [(2.025, 2.025)]), (OTHER_POST, [(2.025, 2.525)]), ([], []), (POST, [(2.025, 2.025)]):
        robot.seconds += 0.1
        robot.sense(plain.cloud(points), "mark")
        assert robot.marks() == marks
    robot.seconds += 100
    assert robot.marks() == [(2.025, 2.025)], "a silent sensor is no sign that the way is clear"


def test_a_range_sensor_marks_and_clears_its_cone(tmp_path):
    layer = {"plugin": "nav2_costmap_2d::RangeSensorLayer", "topics": ["/sonar"], "clear_on_max_reading": True}
    robot = Robot(with_layer(tmp_path, layer | {"no_readings_timeout": 1.0}))
    move(robot, 0.7, 2.02)
    assert robot.plan().error_code() == 207
    robot.sense(plain.cone(1.02), "/sonar")
    arc = np.array(robot.marks()) - (0.7, 2.02)
    assert np.ptp(arc[:, 1]) == pytest.approx(2 * math.sin(0.25), abs=0.05)
    assert np.linalg.norm(arc, axis=1) == pytest.approx(1.02, abs=0.04)
    for cone, marks in (
        (plain.cone(2.62), [(3.325, 2.025)]),
        (plain.cone(math.nan), [(3.325, 2.025)]),
        (plain.cone(math.inf), [(3.325, 2.025)]),
        (plain.cone(4.0), []),
        (plain.cone(-math.inf, 0.42, 0.42, 0.0), [(1.125, 2.025)]),
        (plain.cone(math.inf, 0.6, 0.6, 0.2), []),
    ):
        robot.sense(cone, "/sonar")
        assert robot.marks() == marks


def test_a_sonars_echo_beyond_phi_is_an_arc_that_denoising_leaves(tmp_path):
    robot = Robot(with_layer(tmp_path, SONAR, plugins=["static_layer", "extra", "denoise_layer", "inflation_layer"]))
    robot.sense(plain.cone(1.5), "a")
    assert np.ptp(np.array(robot.marks())[:, 1]) == pytest.approx(0.75, abs=0.051)


@pytest.mark.parametrize(
    ("keys", "cone", "marks"),
    [
        ({}, plain.cone(1.02, 0.05, 1.02, 0.0), [(1.725, 2.025)]),
        ({"input_sensor_type": "FIXED"}, plain.cone(-math.inf, 0.42, 4.0, 0.0), [(1.125, 2.025)]),
        ({}, plain.cone(-math.inf, 0.12, 0.12, 0.0), [(0.825, 2.025)]),
    ],
    ids=["at the most range", "declared fixed", "under the body"],
)
def test_a_range_layer_marks_whatever_nav2s_does(tmp_path, keys, cone, marks):
    robot = Robot(with_layer(tmp_path, SONAR | keys))
    move(robot, 0.7, 2.02)
    robot.sense(cone, "a")
    assert robot.marks() == marks


def test_a_range_layer_times_out_only_when_none_of_its_topics_has_a_usable_reading(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("planner.ros.logs._last_warned", {})
    robot = Robot(with_layer(tmp_path, SONAR | {"topics": ["a", "b"], "no_readings_timeout": 1.0}))
    robot.sense(plain.cone(0.5), "b")
    robot.seconds += 2
    robot.sense(plain.cone(0.5), "a")
    assert robot.plan().plan and "'b' is 2.00 s old" in caplog.text
    robot.seconds += 2
    robot.sense(plain.cone(math.nan), "a")
    assert robot.plan().error_code() == 207 and "'no_readings_timeout' is 1" in robot.plan().message


@pytest.mark.parametrize(
    ("order", "count"),
    [
        (["static_layer", "obstacle_layer", "inflation_layer", "denoise_layer"], 2),
        (["static_layer", "inflation_layer", "obstacle_layer", "denoise_layer"], 1),
    ],
)
def test_a_denoise_layer_leaves_what_has_been_inflated(tmp_path, order, count):
    rooms = two_rooms(20)
    rooms.data[10, 10] = 100
    robot = Robot(nav2_file(tmp_path, {"plugins": order, "obstacle_layer.scan": CLOUD}), rooms)
    robot.sense(plain.cloud(POST))
    assert robot.marks() == [(0.525, 0.525), (2.025, 2.025)][:count]


@pytest.mark.parametrize("is_after", [True, False])
def test_a_denoise_layer_drops_the_specks_of_the_layers_before_it(tmp_path, is_after):
    order = ["static_layer", "denoise_layer", "inflation_layer"]
    order.insert(1 if is_after else 2, "obstacle_layer")
    rooms, keys = two_rooms(20), {"plugins": order, "obstacle_layer.scan": CLOUD, "denoise_layer.minimal_group_size": 2}
    rooms.data[10, 10] = 100
    robot = Robot(nav2_file(tmp_path, keys), rooms)
    robot.sense(plain.cloud(POST))
    assert robot.marks() == ([] if is_after else [(2.025, 2.025)])
    robot.sense(plain.cloud([(1.37, 0.07, -0.5)]))
    assert robot.marks() == [(2.025, 2.025), (2.075, 2.075)]


def test_a_binary_filter_flips_within_its_mask(tmp_path):
    keys = {"plugin": "nav2_costmap_2d::BinaryFilter", "filter_info_topic": "info", "binary_state_topic": "horn"}
    robot, heard = Robot(nav2_file(tmp_path, {"filters": ["horn"], "horn": keys})), []
    give_mask(robot, 0, OccupancyMap([[0, 100, -1, 30, 100]], 0.5, (0, 2)), info(3))
    for x in np.arange(0.25, 3, 0.5):
        move(robot, x, 2.2)
        heard.append(robot.service.binary_states()["horn"])
    assert heard == [False, True, True, False, True, False] and robot.marks() == []


def test_of_the_clouds_that_have_queued_up_the_newest_counts(tmp_path):
    robot = Robot(nav2_file(tmp_path, {"obstacle_layer.scan": CLOUD}))
    for points in POST, OTHER_POST:
        robot.service.sensors.enqueue(robot.service.settings.layers.sensors[0], plain.cloud(points))
    assert robot.plan().plan and robot.marks() == [(2.025, 2.525)]


def test_a_path_is_checked_while_a_cloud_is_being_read(tmp_path, monkeypatch):
    robot, checks, read = Robot(nav2_file(tmp_path, {"obstacle_layer.scan": CLOUD})), [], sensors.reading_of
    path = plain.path(robot.plan().plan.poses)

    def read_after_a_check(*arguments):
        asker = threading.Thread(target=lambda: checks.append(robot.service.check(path)), daemon=True)
        asker.start()
        asker.join(20)
        assert [check.valid for check in checks] == [True]
        return read(*arguments)

    monkeypatch.setattr(sensors, "reading_of", read_after_a_check)
    robot.sense(plain.cloud(POST))
    assert not robot.service.check(path).valid


def test_clouds_are_applied_though_tf_lags_behind_more_of_them_than_are_queued(tmp_path):
    class Lagging(Robot):
        def _lookup(self, target, source, stamp):
            if stamp is not None and stamp > self.seconds - 0.5:
                raise FrameError("that is in the future")
            return super()._lookup(target, source, stamp)

    robot = Lagging(nav2_file(tmp_path, {"obstacle_layer.scan": CLOUD}))
    for _ in range(20):
        robot.seconds += 1 / 30
        cloud = plain.cloud(POST)
        cloud.header.stamp = robot.seconds
        robot.sense(cloud)
    assert robot.marks() == [(2.025, 2.025)]
