"""The end-to-end tests that both nodes must pass. Each ROS version's file supplies the `ros` fixture."""

import math
import re
import signal
import sys

import numpy as np
import pytest
import shapely

from planner import Config, OccupancyMap, load_map
from tests.ros.harness import COMPILE_SECONDS, ROOT, At, Process, laser_ranges
from tests.ros.stacks import BOX, LASER, WALLS, move_base_file, nav2_file
from tests.support import OFFICE, Judges, configured, two_rooms

START, GOAL = At(1.0, 0.8, 0.5), At(5.0, 0.8, -1.0)
OPEN, SHUT = two_rooms(20), two_rooms(0)
MOVED = two_rooms(0)
MOVED.data[55:75, 60:62] = 0


def assert_safe(answer, occupancy, start, goal, radius=0.22):
    assert answer.frame == "map"
    assert answer.code in (0, None)
    np.testing.assert_allclose(answer.poses[[0, -1]], [start[:3], goal[:3]], atol=1e-5)
    rows, columns = np.nonzero(occupancy.data == 100) * np.array(occupancy.resolution)
    walls = shapely.box(columns, rows, columns + occupancy.resolution, rows + occupancy.resolution)
    assert shapely.distance(shapely.LineString(answer.poses[:, :2]), walls).min() >= radius - 1e-6


def assert_refused(client, start, goal, code, words):
    said = len(client.node.output)
    answer = client.plan(start, goal)
    assert len(answer.poses) == 0
    assert answer.code in (code, None)
    client.node.wait_until(lambda: words in client.node.output[said:])


def show(client, occupancy):
    """Publishes a map, and waits until plans show that the node has it."""
    nothing_free = OccupancyMap(np.full_like(occupancy.data, 100), occupancy.resolution)
    for shown, solvable in (nothing_free, False), (occupancy, True):
        client.publish_map(shown)
        client.node.wait_until(lambda solvable=solvable: bool(len(client.plan(START, START).poses)) == solvable)


def documented_example(library):
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "ros.md").read_text(), re.DOTALL)
    (example,) = [block for block in blocks if f"import {library}\n" in block]
    return example


def assert_example_runs(library, folder, arguments):
    command = [sys.executable, "-c", documented_example(library), *arguments]
    with Process(command, folder / "example.txt") as example:
        assert example.popen.wait(COMPILE_SECONDS) == 0, example.output
    assert int(re.search(r"(\d+) poses", example.output)[1]) > 100


class Scenarios:
    is_ros1 = False

    @pytest.fixture
    def client(self, shared_client):
        show(shared_client, OPEN)
        return shared_client

    def test_the_judges_accept_a_path_on_a_published_map(self, client):
        answer = client.plan(START, GOAL)
        assert Judges(OPEN, Config()).judge(answer.poses, None, START[:3], GOAL[:3]).faults == []

    def test_a_path_keeps_off_the_walls_and_is_published(self, client):
        goal = GOAL._replace(y=3.3)
        client.listen_to_plans()

        def heard():
            answer = client.plan(START, goal)
            return any(np.array_equal(plan.poses, answer.poses) for plan in client.plans) and answer

        assert_safe(client.node.wait_until(heard), OPEN, START, goal)

    def test_a_changed_map_changes_the_path(self, client):
        assert client.plan(START, GOAL).poses[:, 1].max() < 2.5
        client.publish_map(MOVED)
        client.node.wait_until(lambda: client.plan(START, GOAL).poses[:, 1].max() > 2.9)
        assert_safe(client.plan(START, GOAL), MOVED, START, GOAL)

    def test_a_map_of_another_size_and_origin_replaces_the_old_one(self, client):
        turned = OccupancyMap(np.zeros((30, 50)), 0.1, (-10, -10, math.pi / 2))
        client.publish_map(turned)
        client.node.wait_until(lambda: len(client.plan(At(-10.5, -9.5), At(-12.5, -5.5)).poses))
        assert_refused(client, At(-10.5, -9.5), At(-9.5, -9.5), 204, "outside")

    def test_an_update_shuts_and_opens_a_door(self, client):
        if hasattr(pytest.importorskip("map_msgs.msg").OccupancyGridUpdate, "_md5sum") != self.is_ros1:
            pytest.skip("map_msgs is the other ROS version's")
        for value, solvable in (100, False), (0, True):
            client.publish_update(np.full((20, 2), value), 30, 60)
            client.node.wait_until(lambda solvable=solvable: bool(len(client.plan(START, GOAL).poses)) == solvable)

    def test_an_unreachable_goal_gets_an_empty_path_and_a_reason(self, client):
        show(client, two_rooms(6))
        assert_refused(client, START, GOAL, 208, "0.30 m")

    @pytest.mark.parametrize(
        ("start", "goal", "code", "words"),
        [
            (START, GOAL._replace(frame="nowhere"), 202, "nowhere"),
            (START, GOAL._replace(frame=""), 202, "no frame_id"),
            (START._replace(frame="not a %s frame"), GOAL, 202, "not a %s frame"),
            (At(-5, 1), GOAL, 203, "outside"),
            (START, At(50, 1), 204, "outside"),
            (At(3.05, 0.5), GOAL, 205, "start"),
            (START, At(3.05, 0.5), 206, "goal"),
            (START, At(math.nan, 1), 200, "finite"),
            (START, At(1, 1, math.nan), 200, "finite"),
            (At(1e300, 1), GOAL, 200, "finite"),
        ],
    )
    def test_a_bad_request_is_refused_and_the_next_is_served(self, client, start, goal, code, words):
        assert_refused(client, start, goal, code, words)
        assert_safe(client.plan(START, GOAL), OPEN, START, GOAL)

    def test_a_malformed_map_leaves_the_old_one_in_use(self, client):
        client.publish_map(SHUT, spoil=lambda grid: setattr(grid.info, "width", 7))
        client.node.wait_to_say("refused a map: 'data' must have 7 by 80 cells")
        assert_safe(client.plan(START, GOAL), OPEN, START, GOAL)

    def test_the_start_comes_from_tf_and_a_goal_may_be_in_any_frame(self, client):
        client.publish_transform("odom", At(1.0, 1.0, math.pi / 2))
        client.publish_transform("base_link", At(2.0, -0.5, 0.25, "odom"))
        goal = At(0.5, -4.0, -1.0, "/odom")
        client.node.wait_until(lambda: len(client.plan(None, goal).poses))
        assert_safe(client.plan(None, goal), OPEN, At(1.5, 3.0, math.pi / 2 + 0.25), At(5.0, 1.5, math.pi / 2 - 1))

    def test_a_timed_node_lets_a_moving_robot_brake_before_it_turns_back(self, start_node):
        with start_node("moving", **{"motion.max_speed": 1.0, "transform_tolerance": 60.0}) as client:
            client.publish_map(OPEN)
            client.publish_transform("base_link", At(1.5, 3.0, 0.0))
            behind = At(0.6, 3.0, 3.0)
            client.node.wait_until(lambda: len(client.plan(None, behind).poses))
            assert client.plan(None, behind).poses[:, 0].max() < 1.7
            client.node.wait_to_say("taken to stand still")

            def reach_at_speed():
                client.publish_speed(1.0)  # each time, as ROS 2 loses what comes before it has discovered the sender
                return client.plan(None, behind).poses[:, 0].max()

            client.node.wait_until(lambda: reach_at_speed() > 2.1)

    def start_with_sensor(self, start_node, name, folder, **scan):
        changes = {f"obstacle_layer.scan.{key}": value for key, value in scan.items()}
        return start_node(
            name,
            config=move_base_file(folder, keys={"scan": LASER | scan}) if self.is_ros1 else nav2_file(folder, changes),
        )

    @pytest.mark.parametrize("data_type", ["LaserScan", "PointCloud2"])
    def test_a_plan_goes_round_a_box_that_a_sensor_sees_and_returns_when_it_leaves(
        self, start_node, tmp_path, data_type
    ):
        eye, goal, topic = At(0.7, 2), At(5, 2), "scan" if data_type == "LaserScan" else "points"
        with self.start_with_sensor(start_node, topic, tmp_path, data_type=data_type, topic=topic) as client:
            show(client, OPEN)
            client.publish_transform("laser", eye)

            def way_on_seeing(obstacles):
                ranges = laser_ranges(eye, obstacles)
                if data_type == "LaserScan":
                    client.publish_scan(ranges)
                else:
                    points = ranges * np.exp(1j * math.tau * np.arange(len(ranges)) / len(ranges))
                    client.publish_cloud(np.column_stack([points.real, points.imag, np.full(len(points), 0.3)]))
                return shapely.LineString(client.plan(eye, goal).poses[:, :2])

            straight, seen_face = way_on_seeing(WALLS), shapely.LineString([(1.9, 1.6), (1.9, 2.4)])
            assert straight.intersects(BOX)
            client.node.wait_until(lambda: way_on_seeing(WALLS | BOX).distance(seen_face) > 0.2)
            client.node.wait_until(lambda: way_on_seeing(WALLS).hausdorff_distance(straight) < 0.05)
            assert "Traceback" not in client.node.output

    def test_a_silent_sensor_and_a_stale_pose_get_no_plan(self, start_node, tmp_path):
        with self.start_with_sensor(start_node, "silent", tmp_path, expected_update_rate=0.5) as client:
            client.publish_map(OPEN)
            client.publish_transform("laser", At(0.7, 2))

            def plans_after_a_scan():
                client.publish_scan([9.0])
                return len(client.plan(START, GOAL).poses)

            client.node.wait_until(plans_after_a_scan)
            client.node.wait_until(lambda: not len(client.plan(START, GOAL).poses))
            assert_refused(client, START, GOAL, 207, "'expected_update_rate' is 0.5")
        with start_node("stale", robot_base_frame="wanderer", transform_tolerance=0.3) as client:
            show(client, OPEN)
            client.node.wait_until(lambda: client.publish_pose("wanderer", START) or len(client.plan(None, GOAL).poses))
            client.node.wait_until(lambda: not len(client.plan(None, GOAL).poses))
            assert_refused(client, None, GOAL, 202, "'transform_tolerance' is 0.3 s")

    def test_a_rolling_window_takes_two_maps_and_a_sonar(self, start_node, tmp_path):
        keys = {"rolling_window": True, "width": 20, "height": 20, "resolution": 0.05}
        keys |= {"plugins": ["static_layer", "walls", "sonar", "inflation_layer"]}
        keys |= {"walls": {"plugin": "StaticLayer", "map_topic": "walls"}}
        keys |= {"sonar": {"plugin": "RangeSensorLayer", "topics": ["sonar"]}}
        with start_node("window", config=nav2_file(tmp_path, keys)) as client:
            client.publish_transform("base_link", eye := At(0.7, 2))
            client.publish_map(OPEN)
            client.publish_map(OccupancyMap([[100]], 0.5, (4, 1.8)), topic="walls")
            client.node.wait_until(lambda: len(client.plan(At(-3, 2), At(9, 2)).poses))

            def way_on_hearing(metres):
                client.publish_range(metres)
                return shapely.LineString(client.plan(None, At(5.3, 2)).poses[:, :2])

            assert way_on_hearing(9.0).distance(shapely.box(4, 1.8, 4.5, 2.3)) > 0.2
            client.node.wait_until(lambda: way_on_hearing(1.0).distance(shapely.Point(eye.x + 1, eye.y)) > 0.4)

    def test_a_layer_that_cannot_be_applied_ends_the_node_by_name(self, ros, tmp_path):
        config = nav2_file(tmp_path, {"plugins": ["static_layer", "people"], "people.plugin": "ProxemicLayer"})
        with Process(ros.node_command("people", config=config), tmp_path / "node.txt") as node:
            assert node.popen.wait(60) == 2
        assert "cannot apply 'people' (ProxemicLayer)" in node.output

    def test_a_new_node_says_that_it_has_no_map_then_plans_for_its_robot_and_stops_cleanly(self, start_node):
        with start_node("fresh", **{"robot.radius": 0.4, "robot_base_frame": "absent"}) as client:
            assert_refused(client, START, GOAL, 200, "no map has arrived")
            show(client, OPEN)
            assert_safe(client.plan(START, GOAL), OPEN, START, GOAL, radius=0.4)
            assert client.node.stop(signal.SIGTERM) == 0
            assert "Traceback" not in client.node.output

    def test_rviz_alone_is_enough_to_see_a_map_and_plans(self, start_node):
        office = load_map(OFFICE)
        with start_node("rviz", map_file=OFFICE, robot_base_frame="absent") as client:
            assert np.array_equal(client.published_map().data, office.data.ravel())
            client.listen_to_plans()
            client.click(At(2, 2))
            client.node.wait_to_say("click again")
            client.click(At(18, 10, 1))
            client.node.wait_until(lambda: client.plans and len(client.plans[-1].poses))
            assert_safe(client.plans[-1], office, At(2, 2), At(18, 10, 1))

            def from_the_estimate():
                client.click_start(At(10, 6))
                heard = len(client.plans)
                client.click(At(2, 2))
                client.node.wait_until(lambda: len(client.plans) > heard)
                return np.allclose(client.plans[-1].poses[0], (10, 6, 0))

            client.node.wait_until(from_the_estimate)

    def test_the_judges_accept_the_arcs_of_a_car_like_robot(self, start_node):
        settings = {"robot.min_turning_radius": 0.4}
        judges = Judges(OPEN, configured(settings))
        with start_node("car", **settings) as client:
            show(client, OPEN)
            assert judges.judge(client.plan(START, GOAL).poses, None, START[:3], GOAL[:3]).faults == []

    def test_a_bad_parameter_ends_the_node_with_one_line(self, ros, tmp_path):
        with Process(ros.node_command("bad", **{"robot.radios": 0.3}), tmp_path / "node.txt") as node:
            assert node.popen.wait(60) == 2
        assert "did you mean 'robot.radius'" in node.output
        assert "Traceback" not in node.output

    def test_ctrl_c_ends_a_node_that_is_still_compiling(self, ros, tmp_path):
        empty_cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        with Process(ros.node_command("compiling"), tmp_path / "node.txt", env=empty_cache) as node:
            node.wait_to_say("compiling for")
            assert node.stop() == 0
        assert "ready" not in node.output
