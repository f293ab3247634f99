"""The rules of a stack's obstacle and voxel layers, without ROS."""

import math
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, OccupancyMap
from planner.ros.frames import FrameError, fresh_transform
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.harness import At, laser_ranges
from tests.ros.stacks import BOX, LASER, WALLS, Robot, move_base_file, nav2_file
from tests.scenes import floor
from tests.support import two_rooms

EYE = At(0.7, 2)
CAMERA = {"topic": "points", "data_type": "PointCloud2", "min_obstacle_height": 0.1, "max_obstacle_height": 3.0}


def ahead(metres):
    """A scan with one beam, which passes through the centres of a row of cells."""
    scan = plain.scan([metres])
    scan.angle_min = 0.0
    return scan


@pytest.fixture
def robot_with(tmp_path):
    def build(costmap=None, **scan):
        robot = Robot(nav2_file(tmp_path, {"obstacle_layer.scan": LASER | scan} | (costmap or {})))
        robot.frames |= {
            "laser": (0.525, 2.025, 0, 0.3),
            "camera": (0.525, 2.025, 0, 1),
            "base_link": (0.525, 2.025, 0),
        }
        return robot

    return build


@pytest.mark.parametrize("write", [nav2_file, move_base_file])
def test_a_box_is_avoided_while_the_laser_sees_it_and_no_longer(write, tmp_path):
    robot = Robot(write(tmp_path))
    straight = robot.plan().plan
    robot.sense(plain.scan(laser_ranges(EYE, WALLS | BOX)))
    assert not robot.service.check(plain.path(straight.poses)).valid
    seen_face = shapely.LineString([(1.9, 1.6), (1.9, 2.4)])
    assert shapely.LineString(robot.plan().plan.poses[:, :2]).distance(seen_face) > 0.2
    robot.sense(plain.scan(laser_ranges(EYE, WALLS)))
    assert robot.plan().plan.length == pytest.approx(straight.length, rel=0.01)


def test_ranges_bound_marking_and_clearing(robot_with):
    robot = robot_with(obstacle_min_range=0.4, obstacle_max_range=2.2, raytrace_min_range=0.8, raytrace_max_range=1.5)
    for metres in 2.3, 2.0, 1.0, 0.5, 0.3:
        robot.sense(ahead(metres))
    assert robot.marks() == [(1.025, 2.025), (1.525, 2.025), (2.525, 2.025)]
    robot.sense(ahead(5))
    assert robot.marks() == [(1.025, 2.025), (2.525, 2.025)]


@pytest.mark.parametrize(
    ("scan", "beam", "is_erased"),
    [
        ({}, 9.0, True),
        ({"clearing": False}, 9.0, False),
        ({}, math.inf, False),
        ({"inf_is_valid": True}, math.inf, True),
        *(({"inf_is_valid": True}, beam, False) for beam in (math.nan, -math.inf, 10.0, 0.01)),
    ],
)
def test_which_beams_clear(robot_with, scan, beam, is_erased):
    robot = robot_with(**scan)
    robot.sense(ahead(1))
    robot.sense(ahead(beam))
    assert robot.marks() == ([] if is_erased else [(1.525, 2.025)])


def test_a_source_that_does_not_mark_or_is_too_high_marks_nothing(robot_with, caplog):
    for scan in {"marking": False}, {"max_obstacle_height": 0.0}:
        robot = robot_with(**scan)
        robot.sense(ahead(1))
        assert robot.marks() == []
    assert "raise its 'max_obstacle_height'" in caplog.text


def with_camera(layer="obstacle_layer", **keys):
    sources = "scan depth" if layer == "obstacle_layer" else "depth"
    layers = {f"{layer}.observation_sources": sources, f"{layer}.depth": CAMERA, **keys}
    return layers | {"plugins": list(dict.fromkeys(["static_layer", "obstacle_layer", layer, "inflation_layer"]))}


def test_a_cloud_counts_between_the_floor_and_the_top_of_the_voxels(robot_with):
    robot = robot_with(with_camera("voxels", **{"voxels.plugin": "nav2_costmap_2d::VoxelLayer", "voxels.z_voxels": 8}))
    heights = {1.0: 0.05, 1.1: 0.15, 1.2: 1.55, 1.3: 1.65, 1.4: math.nan}
    robot.sense(plain.cloud([(x, 0, z - 1) for x, z in heights.items()]), "depth")
    assert robot.marks() == [(1.625, 2.025), (1.725, 2.025)]


@pytest.mark.parametrize(("layer", "marks_far"), [("obstacle_layer", True), ("voxel_layer", False)])
def test_a_high_cameras_ranges_are_measured_along_its_rays(robot_with, layer, marks_far):
    robot = robot_with(with_camera(layer, **{f"{layer}.depth.obstacle_min_range": 0.6}))
    robot.frames["camera"] = 0.525, 2.025, 0, 1.2
    box, too_near, far = [(0.5, 0, -0.9), (0.5, 0, -0.2)], (0.4, 0.2, -0.1), (2.4, 0, -1.0)
    robot.sense(plain.cloud([*box, too_near, far, (math.inf, 0, 0)]), "depth")
    assert robot.marks() == [(1.025, 2.025), *[(2.925, 2.025)] * marks_far]


@pytest.mark.parametrize(("keys", "count"), [({}, 1), ({"voxel_layer.min_obstacle_height": 0.0}, 0)])
def test_a_voxel_layer_has_no_least_height_unless_it_is_given_one(robot_with, keys, count):
    below = {"voxel_layer.origin_z": -0.5, "voxel_layer.depth.min_obstacle_height": -0.5}
    robot = robot_with(with_camera("voxel_layer", **below | keys))
    robot.sense(plain.cloud([(1, 0, -1.1)]), "depth")
    assert len(robot.marks()) == count


@pytest.mark.parametrize(("levels", "count"), [(10, 0), (4, 1)])
def test_a_sensor_above_the_voxels_clears_none(robot_with, caplog, monkeypatch, levels, count):
    monkeypatch.setattr("planner.ros.logs._last_warned", {})
    robot = robot_with(
        with_camera("voxel_layer", **{"voxel_layer.z_voxels": levels, "voxel_layer.depth.clearing": True})
    )
    for point in (1, 0, -0.5), (2, 0, -1):
        robot.sense(plain.cloud([point]), "depth")
    assert len(robot.marks()) == count and ("clears nothing" in caplog.text) == count


def test_a_tilted_cameras_points_are_turned_into_the_map(robot_with):
    robot, lookup = robot_with(with_camera()), plain.transform(0.525, 2.025)
    lookup.translation.z, lookup.rotation = 1.0, SimpleNamespace(x=-0.5, y=0.5, z=-0.5, w=0.5)  # an optical frame
    robot.service.sensors._lookup = lambda *_: lookup
    robot.sense(plain.cloud([(0.5, 0.2, 1.0), (0.0, 0.95, 1.5)]), "depth")  # right, down, ahead
    assert robot.marks() == [(1.525, 1.525)]


@pytest.mark.parametrize(("layer", "outlasts_the_view"), [("obstacle_layer", False), ("voxel_layer", True)])
def test_a_laser_does_not_erase_what_a_camera_sees_or_another_layer_saw(robot_with, layer, outlasts_the_view):
    robot = robot_with(with_camera(layer))
    robot.sense(plain.cloud([(1, 0, -0.8)]), "depth")
    robot.sense(ahead(9))
    assert robot.marks() == [(1.525, 2.025)]
    robot.sense(plain.cloud([]), "depth")
    robot.sense(ahead(9))
    assert bool(robot.marks()) == outlasts_the_view


def test_a_reading_persists_against_rays_for_as_long_as_it_is_told(robot_with):
    robot = robot_with(observation_persistence=1.0)
    for seconds, metres, count in (0, 1, 1), (0.9, 9, 1), (0.2, 9, 0):
        robot.seconds += seconds
        robot.sense(ahead(metres))
        assert len(robot.marks()) == count


@pytest.mark.parametrize("clears_footprint", [True, False])
def test_the_robots_own_body_is_no_obstacle(robot_with, clears_footprint):
    robot = robot_with({"obstacle_layer.footprint_clearing_enabled": clears_footprint}, clearing=False)
    robot.sense(ahead(1))
    robot.frames["base_link"] = robot.frames["laser"] = 1.425, 2.025, math.pi
    robot.sense(ahead(0.15))
    assert len(robot.marks()) == (0 if clears_footprint else 2)


def test_a_reading_waits_for_tf_and_is_applied_before_the_next_plan(robot_with):
    robot = robot_with()
    laser = robot.frames.pop("laser")
    robot.sense(ahead(1))
    assert robot.marks() == []
    robot.frames["laser"] = laser
    assert robot.plan().plan.length > 4.55


def test_a_silent_sensor_gives_nav2s_timeout_until_it_speaks(robot_with):
    robot, path = robot_with(expected_update_rate=0.2), plain.path([(1, 1, 0)])
    assert "no usable reading has come on 'scan'" in robot.plan().message
    robot.sense(ahead(9))
    assert robot.plan().plan and robot.service.check(path).valid
    robot.seconds += 0.3
    assert (robot.plan().error_code(), robot.service.check(path).checked) == (207, False)
    assert "'scan' is 0.30 s old" in robot.plan().message
    robot.service.change({"costmap_update_timeout": 30.0}, {})
    threading.Timer(0.05, robot.sense, [ahead(9)]).start()
    assert robot.plan().plan


def test_an_old_pose_is_refused_and_a_static_one_is_not():
    def stamped(sec):
        return SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=0)), transform="pose")

    assert [fresh_transform(stamped(sec), 50.2, 0.3) for sec in (0, 50, 51)] == ["pose"] * 3
    with pytest.raises(FrameError, match=r"1\.20 s old"):
        fresh_transform(stamped(49), 50.2, 0.3)
    with pytest.raises(FrameError, match="use_sim_time"):
        fresh_transform(stamped(49), 1.8e9, 0.3)


def test_clearing_forgets_all_but_what_is_seen_now(robot_with):
    def marked_four():
        robot = robot_with(clearing=False)
        for metres in 0.5, 1, 1.5, 2:
            robot.sense(ahead(metres))
        return robot

    for arguments, options, left in [
        ((), {}, [2.525]),
        ((2.2,), {}, [2.025, 2.525]),
        ((2.2,), {"keep": True}, [1.025, 1.525, 2.525]),
        ((0.4, plain.stamped(1.5, 2)), {}, [1.025, 2.025, 2.525]),
    ]:
        robot = marked_four()
        assert robot.service.clear(*arguments, **options)
        assert [x for x, _ in robot.marks()] == left
    assert not robot.service.clear(math.nan) and not robot.service.clear(layers=["static_layer"])


@pytest.mark.parametrize("noise", [0, 0.03])
def test_backing_away_does_not_erase_a_box_that_the_laser_still_hits(tmp_path, noise):
    robot, rng = Robot(nav2_file(tmp_path), floor(8, 4)), np.random.default_rng(0)
    scene, face = shapely.box(0.05, 0.05, 7.95, 3.95).exterior | shapely.box(4.02, 1.6, 4.4, 2.4), np.s_[33:47, 76:84]
    for x in 2.5, *[1.3] * 20:
        robot.frames["base_link"] = robot.frames["laser"] = x + rng.normal(0, noise), 2, 0
        robot.sense(plain.scan(laser_ranges(At(x, 2), scene)))
    assert (robot.service.costmap().costs[face] == 254).any(axis=1).all()


@pytest.mark.parametrize("persistence", [0.0, 1.0])
def test_a_reading_that_stopped_coming_is_not_marked_again(robot_with, persistence):
    robot = robot_with(with_camera(**{"obstacle_layer.depth.observation_persistence": persistence}))
    robot.sense(plain.cloud([(2.4, y, -0.5) for y in np.arange(-0.6, 0.6, 0.02)]), "depth")
    assert robot.service.clear() and robot.plan().error_code() == 208
    robot.seconds += 3600
    assert "a sensor's marks at (2.93, " in robot.plan().message and "3,600 s ago" in robot.plan().message
    assert robot.service.clear() and robot.plan().plan


def test_a_nodes_marks_expire_by_ros_time_though_another_sensor_goes_on(tmp_path):
    robot = Robot(nav2_file(tmp_path, with_camera()), **{"costmap.mark_lifetime": 2})
    robot.sense(plain.cloud([(1.02, 0.02, -0.5)]), "depth")
    for count in 1, 1, 0:
        robot.seconds += 0.9
        robot.sense(ahead(9))
        assert len(robot.marks()) == count
    robot.sense(ahead(1))
    robot.seconds += 3
    assert robot.marks() == []


def test_marking_old_readings_again_does_not_age_newer_marks(tmp_path):
    keys = with_camera(**{"obstacle_layer.depth.observation_persistence": 60.0, "obstacle_layer.scan.clearing": False})
    robot = Robot(nav2_file(tmp_path, keys), **{"costmap.mark_lifetime": 20})
    for _ in range(3):
        robot.seconds += 1
        robot.sense(plain.cloud([(1.02, 0.52, -0.5)]), "depth")
    robot.seconds += 15
    for metres in 1.02, 2.02:
        robot.sense(ahead(metres))
    assert robot.service.clear(0.5)
    robot.seconds += 10
    assert len(robot.marks()) == 2


def test_a_map_of_another_place_drops_old_marks_and_gets_what_is_seen_now(robot_with):
    robot = robot_with(clearing=False)
    robot.sense(ahead(2))
    robot.sense(ahead(1))
    robot.service.set_map(plain.grid(two_rooms(18)))
    assert robot.cost(1.525, 2.025) == robot.cost(2.525, 2.025) == 254
    robot.service.set_map(plain.grid(floor(7, 5)))
    assert robot.cost(1.525, 2.025) == 254 and robot.cost(2.525, 2.025) == 0


@pytest.mark.parametrize("shift", [0.0, 0.02])
def test_a_map_that_slam_has_grown_keeps_the_marks_that_are_out_of_sight(robot_with, shift):
    robot = robot_with(clearing=False)
    robot.sense(ahead(2))
    robot.sense(ahead(1))
    grown = np.pad(two_rooms(20).data, 20, constant_values=-1)
    robot.service.set_map(plain.grid(OccupancyMap(grown, 0.05, (shift - 1, shift - 1))))
    assert robot.cost(1.525, 2.025) == robot.cost(2.525, 2.025) == 254 and robot.cost(-0.9, -0.9) == 255


@pytest.mark.parametrize(("method", "code"), [(1, 0), (2, 208)])
def test_unknown_cells_in_the_lasers_view_are_free_unless_the_layer_keeps_them(tmp_path, method, code):
    file = nav2_file(tmp_path, {"obstacle_layer.combination_method": method}, {"GridBased.allow_unknown": False})
    robot = Robot(file, two_rooms(20, door_value=-1))
    assert robot.plan().error_code() == 208
    robot.sense(plain.scan(laser_ranges(EYE, WALLS)))
    assert robot.plan().error_code() == code


def test_unknown_cells_under_the_robot_are_free(tmp_path):
    robot = Robot(
        nav2_file(tmp_path, server={"GridBased.allow_unknown": False}), floor(6, 4, (0.6, 1.9, 0.8, 2.1), value=-1)
    )
    assert robot.plan().plan.escape_length == 0


def test_marks_outlast_a_new_body_but_not_their_layer(robot_with):
    robot = robot_with()
    robot.sense(ahead(2))
    robot.service.change({}, {"robot_radius": 0.3})
    assert robot.cost(2.525, 2.025) == 254
    robot.service.change({}, {"obstacle_layer.enabled": False})
    assert robot.cost(2.525, 2.025) == 0


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ({"data": b"short"}, "do not hold"),
        ({"fields": []}, "must include x, y and z"),
        ({"point_step": 4000, "width": 2}, "do not hold"),
    ],
)
def test_a_malformed_cloud_is_dropped_with_its_cause(robot_with, caplog, monkeypatch, spoil, words):
    monkeypatch.setattr("planner.ros.logs._last_warned", {})
    robot, cloud = robot_with(with_camera()), plain.cloud([(1, 0, 0)])
    vars(cloud).update(spoil)
    robot.sense(cloud, "depth")
    assert words in caplog.text and robot.marks() == []


def test_no_scan_is_a_fault_in_the_planner(robot_with, caplog):
    robot = robot_with(inf_is_valid=True)

    @given(st.lists(st.floats(width=32), min_size=1, max_size=5), *[st.floats(width=32)] * 3)
    def sense(ranges, increment, least, most):
        scan = plain.scan(ranges)
        scan.angle_increment, scan.range_min, scan.range_max = increment, least, most
        robot.sense(scan)

    sense()
    assert "fault" not in caplog.text


def test_a_layer_that_cannot_be_applied_is_named_unless_it_is_skipped(tmp_path):
    kinds = {"people.plugin": "social_layers::ProxemicLayer", "off.enabled": False}
    path = nav2_file(tmp_path, {"plugins": ["static_layer", "people", "off"], "filters": ["door_filter"], **kinds})
    with pytest.raises(InputError, match=r"'people' \(social.*'door_filter'.*costmap that it publishes.*'skip_layers'"):
        NodeSettings.from_parameters({"config": path})
    for skipped in ["people", "door_filter"], "people door_filter":
        assert NodeSettings.from_parameters({"config": path, "skip_layers": skipped}).layers.sensors == ()
