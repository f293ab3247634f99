"""The ROS 2 node, with a real client, and with Nav2's lifecycle manager and colcon where they are installed."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from planner import OccupancyMap, load_map
from tests.ros.harness import COMPILE_SECONDS, ROOT, At, Process, read_path, write_pose
from tests.ros.scenarios import GOAL, MOVED, OPEN, START, Scenarios, assert_example_runs, assert_safe, show
from tests.support import OFFICE

pytest.importorskip("rclpy")
nav2_services = pytest.importorskip("nav2_msgs.srv")
bond = pytest.importorskip("bond.msg")

SUCCEEDED, CANCELED, ABORTED = 4, 5, 6
UNCONFIGURED, INACTIVE, ACTIVE = 1, 2, 3


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    client = importlib.import_module("tests.ros.ros2_client")
    with client.ros2(tmp_path_factory.mktemp("ros2")):
        yield client


def begin_a_long_search(client):
    """Thousands of legs, each round a wall of a large map."""
    data = np.zeros((1000, 1000), np.int8)
    data[:950, 500] = 100
    show(client, OccupancyMap(data, 0.05))
    handle = client.send(START, [At(1 + 47 * (leg % 2), 1 + leg / 100) for leg in range(1, 1000)])
    assert handle.accepted
    return handle


class TestRos2(Scenarios):
    def test_a_goal_succeeds_with_its_planning_time_or_aborts_with_a_message(self, client):
        good = client.outcome(client.send(START, GOAL, "GridBased"))
        assert good.status == SUCCEEDED
        assert good.result.planning_time.nanosec > 0
        bad = client.outcome(client.send(START, GOAL, "Other"))
        assert bad.status == ABORTED
        assert getattr(bad.result, "error_code", 201) == 201
        assert "GridBased" in getattr(bad.result, "error_msg", "GridBased")

    def test_a_path_through_poses_visits_each(self, client):
        answer = client.plan(START, [At(1, 3), At(5, 3), GOAL])
        assert_safe(answer, OPEN, START, GOAL)
        visits = [np.linalg.norm(answer.poses[:, :2] - via, axis=1) for via in [(1, 3), (5, 3)]]
        assert max(distances.min() for distances in visits) < 1e-5
        assert visits[0].argmin() < visits[1].argmin()

    @pytest.mark.parametrize(("goals", "code"), [([], 309), ([At(3.05, 0.5), GOAL], 306), ([At(1, 1, 0, "x")], 302)])
    def test_codes_through_poses_are_a_hundred_higher(self, client, goals, code):
        answer = client.plan(START, goals)
        assert len(answer.poses) == 0
        assert answer.code in (code, None)

    def test_a_path_is_valid_until_its_door_shuts(self, client):
        path = client.ask(START, GOAL)
        response = client.is_path_valid(path)
        assert response.is_valid and getattr(response, "success", True)
        client.publish_map(MOVED)
        client.node.wait_until(lambda: not client.is_path_valid(path).is_valid)
        (index,) = client.is_path_valid(path).invalid_pose_indices
        assert 2.6 < read_path(path).poses[index, 0] < 3.0
        assert not client.is_path_valid(type(path)()).is_valid

    @pytest.mark.skipif(not hasattr(nav2_services, "ClearEntireCostmap"), reason="nav2_msgs is trimmed")
    def test_the_clearing_service_that_behaviour_trees_need_is_there(self, client):
        assert client.call(nav2_services.ClearEntireCostmap, "global_costmap/clear_entirely_global_costmap")

    def test_viapoints_are_visited_where_the_action_has_them(self, ros, client):
        if not hasattr(ros.ComputePathToPose.Goal, "viapoints"):
            pytest.skip("this nav2_msgs has no viapoints")
        answer = client.plan(START, GOAL, viapoints=[write_pose(ros.PoseStamped(), At(1, 3))])
        assert np.linalg.norm(answer.poses[:, :2] - (1, 3), axis=1).min() < 1e-5

    def test_a_transition_out_of_turn_is_refused(self, client):
        assert not client.change_state("configure")
        assert client.state() == ACTIVE

    def test_the_robot_is_followed_through_a_simulators_reset(self, start_node):
        with start_node("simulated", use_sim_time=True, robot_base_frame="rover") as client:
            show(client, OPEN)
            for second, robot in (500, At(1, 1)), (501, At(1, 2)), (3, At(1, 3)):

                def starts_at_the_robot(second=second, robot=robot):
                    client.publish_motion("rover", robot, second)
                    return client.plan(None, GOAL).poses[:1, :2].tolist() == [[robot.x, robot.y]]

                client.node.wait_until(starts_at_the_robot)

    def test_during_a_search_the_bond_beats_others_are_served_and_a_cancel_ends_it(self, client):
        beats = client.listen(bond.Status, "bond")
        handle = begin_a_long_search(client)
        heard = len(beats)
        client.node.wait_until(lambda: len(beats) > heard + 2)
        assert len(client.plan(START, GOAL).poses)
        assert client.cancel(handle).goals_canceling
        outcome = client.outcome(handle)
        assert (outcome.status, outcome.result.path.poses) == (CANCELED, [])

    def test_deactivating_ends_searches_and_rejects_goals_until_it_is_active_again(self, client):
        handle = begin_a_long_search(client)
        assert client.change_state("deactivate")
        assert client.outcome(handle).status == ABORTED
        assert not client.send(START, GOAL).accepted
        assert all(client.change_state(step) for step in ("cleanup", "configure", "activate"))
        client.node.wait_until(lambda: len(client.plan(START, GOAL).poses))  # the latched map comes again


def test_nav2s_lifecycle_manager_bonds_pauses_resumes_and_resets(ros, tmp_path):
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    folders = os.pathsep.join(str(Path(prefix, "lib", "nav2_lifecycle_manager")) for prefix in prefixes)
    program = shutil.which("lifecycle_manager", path=folders) or pytest.skip("nav2_lifecycle_manager is not installed")
    command = [program, "--ros-args", "-r", "__ns:=/managed", "-p", "node_names:=[planner_server]"]
    manage = nav2_services.ManageLifecycleNodes
    with (
        Process(ros.node_command("managed", autostart_node=False, map_file=OFFICE), tmp_path / "node.txt") as node,
        Process(command, tmp_path / "manager.txt") as manager,
    ):
        client = ros.Client("managed", node, UNCONFIGURED)
        steps = (
            ("STARTUP", ACTIVE),
            ("PAUSE", INACTIVE),
            ("RESUME", ACTIVE),
            ("RESET", UNCONFIGURED),
            ("STARTUP", ACTIVE),
        )
        for step, state in steps:
            response = client.call(manage, "lifecycle_manager/manage_nodes", command=getattr(manage.Request, step))
            assert response.success, manager.output
            assert client.state() == state
        beats = client.listen(bond.Status, "bond")
        node.wait_until(lambda: len(beats) > 100)  # both sides beat ten times a second, so this outlasts the timeout
        assert len(client.plan(At(2, 2), At(18, 10)).poses)
        assert "connected with bond" in manager.output
        assert "IS DOWN" not in manager.output


def test_colcon_builds_a_package_whose_launch_file_serves_the_documented_example(ros, tmp_path):
    for module in "colcon_ros", "ros2launch":
        pytest.importorskip(module)
    source = tmp_path / "src" / "octile_planner"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "install", "log"))
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=tmp_path, check=True, timeout=COMPILE_SECONDS)
    arguments = f"map_file:=src/octile_planner/maps/{OFFICE.name} namespace:=launched"
    script = f". install/setup.sh && exec ros2 launch octile_planner planner_server.launch.py {arguments}"
    with Process(["sh", "-c", script], tmp_path / "launch.txt", cwd=tmp_path) as launch:
        client = ros.Client("launched", launch)
        assert_safe(client.plan(At(2, 2), At(18, 10)), load_map(OFFICE), At(2, 2), At(18, 10))
        assert_example_runs("rclpy", tmp_path, ["--ros-args", "-r", "__ns:=/launched"])
    assert "finished cleanly" in launch.output
