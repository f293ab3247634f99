"""A service that is configured from a whole Nav2 parameter file: its planners, filters, changes and views."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from benchmarks.datasets import SHARED
from planner import InputError, OccupancyMap, Planner
from planner.ros.costmap_views import looks_published, published
from planner.ros.path_check import PathQuestion
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.stacks import Robot, nav2_file
from tests.scenes import floor
from tests.support import cluttered_map, needs_shared, two_rooms

FILTERS = {
    "filters": ["keepout_filter", "speed_filter"],
    "keepout_filter": {"plugin": "nav2_costmap_2d::KeepoutFilter", "filter_info_topic": "keepout_info"},
    "speed_filter": {"plugin": "nav2_costmap_2d::SpeedFilter", "filter_info_topic": "speed_info"},
}
TWO_PLANNERS = {
    "planner_plugins": ["Grid", "Car"],
    "Grid": {"plugin": "nav2_navfn_planner::NavfnPlanner", "tolerance": 0.0},
    "Car": {"plugin": "nav2_smac_planner::SmacPlannerHybrid", "minimum_turning_radius": 0.4, "tolerance": 0.0},
}


def info(kind=0, base=0.0, multiplier=1.0):
    return SimpleNamespace(type=kind, filter_mask_topic="mask", base=base, multiplier=multiplier)


def give_mask(robot, index, mask, announced=None, frame="map"):
    source, grid = robot.service.settings.layers.filters[index], plain.grid(mask)
    grid.header.frame_id = frame
    assert robot.service.filters.set_info(source, announced or info()) == "mask"
    robot.service.filters.set_mask(source, grid)


@needs_shared
@pytest.mark.parametrize("name", ["humble", "jazzy", "main", "turtlebot4"])
def test_stock_files_give_their_sensor_whether_as_config_or_from_a_launch_file(name):
    path = str(SHARED / "nav2_params" / f"{name}.yaml")
    settings = NodeSettings.from_parameters({"config": path})
    assert settings == NodeSettings.from_parameters({}, [path], "/robot")
    (sensor,) = settings.layers.sensors
    assert (sensor.topic.lstrip("/"), sensor.marking_range, sensor.clears) == ("scan", (0, 2.5), True)
    assert [each.kind for each in settings.layers.filters] == (["keepout", "speed"] if name == "main" else [])


def test_launch_files_count_only_if_they_describe_a_costmap_and_then_for_the_nodes_own_robot(tmp_path):
    own = tmp_path / "own.yaml"
    own.write_text("/**: {ros__parameters: {autostart_node: true, skip_layers: !!python/tuple [a, b]}}")
    assert not NodeSettings.from_parameters({}, [str(own)]).is_from_stack
    both = tmp_path / "both.yaml"
    for name, radius in ("a", 0.3), ("b", 0.4):
        with both.open("a") as file, open(nav2_file(tmp_path, {"robot_radius": radius}, namespace=name)) as one:
            file.write(one.read().replace("&id", f"&{name}"))
    assert NodeSettings.from_parameters({}, [str(own), str(both)], "/b").config.robot.radius == 0.4
    with pytest.raises(InputError, match="2 namespaces"):
        NodeSettings.from_parameters({}, [str(both)], "/c")


def test_frames_and_topics_come_from_the_file(tmp_path):
    keys = {"robot_base_frame": "base_footprint", "static_layer.map_topic": "floor", "transform_tolerance": 1.5}
    path = nav2_file(tmp_path, keys | {"obstacle_layer.scan.topic": "<robot_namespace>/front"})
    settings = NodeSettings.from_parameters({"config": path, "robot_base_frame": ""})
    assert (settings.robot_base_frame, settings.layers.statics[0].topic) == ("base_footprint", "floor")
    assert (settings.layers.sensors[0].topic, settings.transform_tolerance) == ("front", 1.5)


def test_each_planner_id_has_its_own_robot_and_codes_and_all_see_the_marks(tmp_path):
    robot = Robot(nav2_file(tmp_path, server=TWO_PLANNERS))
    robot.sense(plain.scan([1.2]))
    plans = [robot.plan(planner_id=each).plan for each in ("", "Grid", "Car")]
    assert [plan.algorithm for plan in plans] == ["astar", "astar", "hybrid"]
    assert all(shapely.LineString(plan.poses[:, :2]).distance(shapely.Point(1.9, 2)) > 0.2 for plan in plans)
    assert all(robot.service.check(plain.path(plan.poses)).valid for plan in plans)
    wall = plain.stamped(3.05, 0.5)
    assert [robot.plan(3.05, 0.5, planner_id=each).error_code() for each in ("Grid", "Car", "Other")] == [208, 206, 201]
    assert [robot.plan(start=wall, planner_id=each).error_code() for each in ("Grid", "Car")] == [208, 205]
    robot.service.change({"Car.tolerance": 0.1}, {})
    assert robot.plan(3.05, 0.5, planner_id="Car").error_code(through_poses=True) == 308


def test_the_final_approach_can_set_the_last_heading(tmp_path):
    robot = Robot(nav2_file(tmp_path, server={"GridBased.use_final_approach_orientation": True}))
    assert robot.plan(5, 2, 3).plan.poses[-1, 2] == pytest.approx(0, abs=0.2)


def test_the_origins_yaw_is_ignored_as_the_stack_ignores_it(tmp_path):
    assert Robot(nav2_file(tmp_path), OccupancyMap(two_rooms(20).data, 0.05, (0, 0, 1.0))).plan().plan


def test_a_node_that_honours_the_origins_yaw_warns_that_a_stack_does_not(caplog, monkeypatch):
    monkeypatch.setattr("planner.ros.logs._last_warned", {})
    robot = Robot("", OccupancyMap(two_rooms(20).data, 0.05, (0, 0, 1.0)))
    assert robot.service.costmap().layout.origin[2] == pytest.approx(1.0) and "which plans honour" in caplog.text


@pytest.mark.parametrize("is_from_stack", [True, False])
def test_a_new_body_counts_at_once_and_a_bad_one_changes_nothing(tmp_path, is_from_stack):
    robot = Robot(nav2_file(tmp_path) if is_from_stack else "")
    for server, costmap, passes in [
        ({}, {"robot_radius": 0.6}, False),
        ({}, {"footprint": "[[0.5, 0.3], [0.5, -0.3], [-0.5, -0.3], [-0.5, 0.3]]"}, True),
        ({}, {"footprint_padding": 0.21}, False),
        ({"robot.radius": 0.1}, {}, True),
        ({}, {"robot_radius": 0.3}, False),
    ]:
        robot.service.change(server, costmap)
        assert bool(robot.plan(start=plain.stamped(1.5, 2), tolerance=0.01).plan) == passes
    before = robot.service.settings
    for costmap in {"footprint": "[[0, 0], [1]]"}, {"robot_radius": -1}:
        with pytest.raises(InputError):
            robot.service.change({}, costmap)
    assert robot.service.settings is before


def test_a_keepout_filter_is_waited_for_obeyed_and_toggled(tmp_path):
    robot = Robot(nav2_file(tmp_path, FILTERS))
    assert robot.plan().error_code() == 207 and "'skip_layers'" in robot.plan().message
    robot.service.filters.set_info(robot.service.settings.layers.filters[0], info())
    assert robot.plan().error_code() == 207
    give_mask(robot, 0, OccupancyMap([[100], [100]], 0.5, (2.8, 1.5, 0.7)))
    assert "keepout mask 'keepout_filter'" in robot.plan().message
    robot.service.change({}, {"keepout_filter.enabled": False})
    assert robot.plan().plan


def test_plans_go_on_without_a_keepout_filter_that_is_skipped_or_only_a_placeholder(tmp_path):
    assert Robot(nav2_file(tmp_path, FILTERS), skip_layers="keepout_filter").plan().plan
    assert Robot(nav2_file(tmp_path, FILTERS | {"keepout_filter.enabled": "KEEPOUT_ZONE_ENABLED"})).plan().plan


def test_a_mask_in_another_frame_needs_its_transform(tmp_path):
    robot = Robot(nav2_file(tmp_path, FILTERS))
    give_mask(robot, 0, OccupancyMap([[100, 50]], 0.5, (1, 0)), frame="hall")
    assert robot.plan().error_code() == 202
    robot.frames["hall"] = 5, 0, math.pi / 2
    assert (robot.cost(4.75, 1.25), robot.cost(4.75, 1.95)) == (254, 126)


@pytest.mark.parametrize(
    ("announced", "limits"),
    [(info(1, 100, -1), [(70, True), (40, True)]), (info(2, 0, 0.01), [(0.3, False), (0.6, False)])],
)
def test_the_speed_limit_follows_the_robot_by_nav2s_rules(tmp_path, announced, limits):
    robot = Robot(nav2_file(tmp_path, FILTERS))
    give_mask(robot, 1, OccupancyMap([[0, 30, -1, 0, 60]], 0.5, (0, 2)), announced)
    heard = []
    for x in np.arange(0.25, 3, 0.5):
        robot.frames["base_link"] = x, 2.2, 0
        heard.append(tuple(robot.service.speed_limit()))
    assert heard == [(0, False), limits[0], limits[0], (0, False), limits[1], limits[1]]


def test_a_site_files_zones_apply_beside_the_filters_and_can_be_replaced(tmp_path):
    site = tmp_path / "site.yaml"
    site.write_text("format: octile-site/1\nzones: [{polygon: [[0, 1], [1, 1], [1, 3], [0, 3]], max_speed: 0.2}]")
    robot = Robot(nav2_file(tmp_path, FILTERS), site=str(site))
    give_mask(robot, 0, OccupancyMap([[100]], 0.5, (4, 0.5)))
    assert (robot.service.speed_limit().value, robot.cost(4.2, 0.7)) == (0.2, 254)
    robot.service.change({"site": ""}, {})
    assert (robot.service.speed_limit().value, robot.cost(4.2, 0.7)) == (0, 254)


def test_the_further_questions_of_is_path_valid(tmp_path):
    occupancy = two_rooms(20)
    occupancy.data[38:42, 100:102] = -1
    robot = Robot(nav2_file(tmp_path), occupancy)
    path = plain.path([(x, 2, 0) for x in np.arange(0.71, 5.5, 0.1)])

    def unsafe_x(**asked):
        check = robot.service.check(path, PathQuestion(**asked))
        assert check.checked and check.valid != bool(check.invalid_indices)
        return [round(path.poses[index].pose.position.x, 1) for index in check.invalid_indices]

    assert unsafe_x() == unsafe_x(footprint="[[0.2, 0.45], [0.2, -0.45], [-0.5, -0.1]]", max_cost=253) == []
    assert unsafe_x(footprint="[[0.2, 0.6], [0.2, -0.6], [-0.2, 0]]") == [2.8]
    assert unsafe_x(consider_unknown_as_obstacle=True) == [5.0]
    assert 2.7 <= unsafe_x(max_cost=10)[0] <= 3
    robot.sense(plain.scan([1.32]))
    assert unsafe_x() == unsafe_x(layer_name="obstacle_layer") == unsafe_x(max_lookahead_distance=1.2) == [1.8]
    assert unsafe_x(stop_at_first_collision=False) == [1.8, 1.9, 2.0, 2.1, 2.2]
    assert unsafe_x(layer_name="static_layer") == unsafe_x(max_lookahead_distance=1.0) == []
    for asked in {"layer_name": "other"}, {"footprint": "wide"}:
        assert not robot.service.check(path, PathQuestion(**asked)).checked


def test_costs_and_the_body_are_shown_as_nav2_shows_them(tmp_path):
    robot = Robot(nav2_file(tmp_path, {"footprint": "[[0.4, 0.1], [0.4, -0.1], [-0.1, -0.1], [-0.1, 0.1]]"}))
    assert published(np.array([0, 1, 128, 252, 253, 254, 255], np.uint8)).tolist() == [0, 1, 50, 98, 99, 100, -1]
    poses = [plain.stamped(2.7, 1, yaw) for yaw in (0, math.pi)] + [plain.stamped(-1, 0)]
    assert robot.service.costs_at(poses, of_body=False) == [robot.cost(2.7, 1)] * 2 + [-1]
    assert [cost == 254 for cost in robot.service.costs_at(poses, of_body=True)] == [True, False, True]
    robot.frames["base_link"] = 1, 2, math.pi / 2
    corners, frame = robot.service.footprint()
    assert frame == "map" and np.isclose(corners, 0.89 + 2.41j).any()
    before = robot.service.costmap()
    assert robot.service.costmap().changes_since(before) is None
    robot.sense(plain.scan([1.02]))
    bottom, top, left, right = robot.service.costmap().changes_since(before)
    assert bottom < 40 < top < bottom + 30 and left < 34 < right < left + 30


def test_a_published_costmap_is_known_by_its_topic_or_its_cells_and_a_slam_map_is_not():
    grid = OccupancyMap(published(Planner(two_rooms(12)).costmap.costs), 0.05)
    start = plain.stamped(1, 1)
    assert Robot("", grid).plan(start=start).plan
    assert not Robot("", grid, costmap={"already_inflated": False}).plan(start=start).plan
    robot = Robot("", OccupancyMap(np.minimum(grid.data, 99), 0.05))
    assert not robot.plan(start=start).plan
    robot.service.listen_on("/robot/global_costmap/costmap")
    assert robot.plan(start=start).plan
    slam = cluttered_map(rng := np.random.default_rng(0)).data
    assert not looks_published(np.where(slam == 100, rng.integers(97, 101, slam.shape), slam))


@pytest.mark.parametrize("costmap", [{}, {"footprint": "[[0.3, 0.2], [0.3, -0.2], [-0.3, -0.2], [-0.3, 0.2]]"}])
def test_a_path_that_returns_the_way_it_went_is_invalid_all_the_way_out_to_a_box(tmp_path, costmap):
    robot, rng = Robot(nav2_file(tmp_path, costmap), floor(12, 1.3)), np.random.default_rng(0)
    robot.frames["base_link"] = 1, 0.65, 0
    plan = robot.service.plan([plain.stamped(11, 0.65, math.pi / 2), plain.stamped(1, 0.65, math.pi)]).plan
    blocked, path = floor(12, 1.3, (10.6, 0.5, 10.8, 0.8)), plain.path(plan.poses)
    robot.service.set_map(plain.grid(blocked))
    planner = Planner(blocked, robot.service.settings.config)
    for index, pose in enumerate(plan.poses + rng.normal(0, 0.03, plan.poses.shape)):
        robot.frames["base_link"] = tuple(pose)
        is_out = index <= plan.stops[0]
        if is_out or 1.5 < pose[0] < 9.5:
            assert robot.service.check(path).valid == bool(planner.is_valid(plan, pose)) == (not is_out)
        assert not (is_out and planner.is_valid(plan, pose[:2]))  # with no heading to go by
