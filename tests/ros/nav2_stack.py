"""Starts Nav2 on `depot` through our launch file, with the map's servers and a simulated robot, and sends it goals."""

import copy
import os
import re
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import NamedTuple

import numpy as np
import yaml
from ament_index_python import get_packages_with_prefixes
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowWaypoints, NavigateThroughPoses, NavigateToPose, SmoothPath
from nav2_msgs.srv import ClearEntireCostmap
from PIL import Image
from rclpy.action import ActionClient
from rclpy.duration import Duration

from benchmarks.datasets import SHARED, map_path
from tests.ros.floor import Floor
from tests.ros.harness import COMPILE_SECONDS, ROOT, At, Process, write_pose
from tests.ros.ros2_client import Client, result_of
from tests.ros.simulated_robot import Build, SimulatedRobot

GLOBAL, LOCAL = "global_costmap", "local_costmap"
PURE_PURSUIT = {
    "controller_server.FollowPath": {"plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"}
}
KEEPOUT_MASK = SHARED / "masks" / "depot_keepout.yaml"
SPEED_ZONE, ZONE_PERCENT = (3.0, 5.0, 4.5, 11.0), 40
UNUSED_SERVERS = "route_server", "docking_server"
PACKAGES = [
    "nav2_amcl",
    "nav2_behaviors",
    "nav2_bringup",
    "nav2_bt_navigator",
    "nav2_collision_monitor",
    "nav2_controller",
    "nav2_lifecycle_manager",
    "nav2_map_server",
    "nav2_regulated_pure_pursuit_controller",
    "nav2_smoother",
    "nav2_velocity_smoother",
    "nav2_waypoint_follower",
    "ros2launch",
]


class Setup(NamedTuple):
    """How a stack differs from the stock one."""

    namespace: str = ""
    filters: bool = False
    use_sim_time: bool = False
    changes: dict = PURE_PURSUIT
    """To the parameters, each as `node.key`."""
    build: Build = Build()
    """Without an `error_m`, bringup.launch.py starts the map's server and AMCL."""
    has_map: bool = True
    planner_package: str = "octile_planner"


def missing_packages():
    return sorted(set(PACKAGES) - set(get_packages_with_prefixes()))


class Stack(Client):
    """A client of bt_navigator and smoother_server, with the `robot` that they drive."""

    def __init__(self, namespace, launch, robot):
        super().__init__(namespace, launch)
        self.robot, self._recoveries = robot, {}
        for action, name in (NavigateToPose, "navigate_to_pose"), (NavigateThroughPoses, "navigate_through_poses"):
            kind = action.Impl.FeedbackMessage  # also of the goals that the waypoint follower sends
            self.ros.create_subscription(kind, f"{name}/_action/feedback", self._count_recoveries, 1)
        self._to_pose = ActionClient(self.ros, NavigateToPose, "navigate_to_pose")
        self._through_poses = ActionClient(self.ros, NavigateThroughPoses, "navigate_through_poses")
        self._follower = ActionClient(self.ros, FollowWaypoints, "follow_waypoints")
        self._smoother = ActionClient(self.ros, SmoothPath, "smooth_path")

    def set_scene(self, start, boxes=(), pallets=()):
        """Carries the robot to `start`, and has the costmaps forget the last scene."""
        self.robot.floor.put(boxes, pallets)
        self.robot.place(start)
        time.sleep(0.5)  # for the last scans of the old scene to arrive
        for costmap in "local_costmap", "global_costmap":
            self.call(ClearEntireCostmap, f"{costmap}/clear_entirely_{costmap}")

    def navigate(self, *goals):
        """A goal handle."""
        poses = [write_pose(PoseStamped(), at) for at in goals]
        self._recoveries.clear()
        if len(poses) == 1:
            return self._start(self._to_pose, NavigateToPose.Goal(pose=poses[0]))
        return self._start(self._through_poses, NavigateThroughPoses.Goal(poses=poses))

    def follow_waypoints(self, *goals):
        self._recoveries.clear()
        return self._start(self._follower, FollowWaypoints.Goal(poses=[write_pose(PoseStamped(), at) for at in goals]))

    def outcome_or_cancel(self, handle, seconds):
        ended, is_done = self._in_spinner(handle.get_result_async), threading.Event()
        ended.add_done_callback(lambda _: is_done.set())
        if not is_done.wait(seconds):
            self.cancel(handle)
        return result_of(ended)

    @property
    def recoveries(self):
        return sum(self._recoveries.values())

    def smooth(self, path):
        limit = Duration(seconds=5).to_msg()
        request = SmoothPath.Goal(path=path, max_smoothing_duration=limit, check_for_collisions=True)
        return self.outcome(self._start(self._smoother, request)).result

    def _start(self, action, request):
        self.node.wait_until(action.server_is_ready)
        return result_of(self._in_spinner(lambda: action.send_goal_async(request)))

    def _count_recoveries(self, message):
        self._recoveries[bytes(message.goal_id.uuid)] = message.feedback.number_of_recoveries


@contextmanager
def running_stack(folder, setup):
    floor, namespace = Floor(map_path("depot")), setup.namespace
    (folder / "params.yaml").write_text(stack_parameters(setup))
    has_amcl, servers = setup.build.error_m is None, {}
    if setup.has_map and not has_amcl:
        servers["map_server"] = "map_server", {"yaml_filename": map_path("depot")}
    if setup.filters:
        servers |= filter_servers(namespace, "keepout", KEEPOUT_MASK, 0)
        servers |= filter_servers(namespace, "speed", write_speed_mask(folder, floor), 1)
    arguments = {
        "params_file": folder / "params.yaml",
        "use_sim_time": setup.use_sim_time,
        "skip_servers": ",".join(UNUSED_SERVERS),
        "planner_package": setup.planner_package,
        "map": map_path("depot"),
        "use_localization": has_amcl,
    } | ({"namespace": namespace} if namespace else {})
    command = ["ros2", "launch", "octile_planner", "bringup.launch.py"]
    command += [f"{name}:={value}" for name, value in arguments.items()]
    with ExitStack() as running:
        robot = running.enter_context(SimulatedRobot(floor, namespace, At(2, 2), setup.use_sim_time, setup.build))
        for name, (executable, parameters) in servers.items():
            running.enter_context(nav2_node(folder, namespace, name, "nav2_map_server", executable, parameters))
        managed = {"autostart": True, "node_names": list(servers), "bond_timeout": 0.0}
        if servers:
            running.enter_context(
                nav2_node(folder, namespace, "map_manager", "nav2_lifecycle_manager", "lifecycle_manager", managed)
            )
        launch = running.enter_context(
            Process(command, folder / "launch.txt", env=install_checkout(folder), cwd=folder)
        )
        launch.wait_until(
            lambda: re.search("navigation.*Managed nodes are active|Aborting bringup", launch.output), COMPILE_SECONDS
        )
        assert "Aborting bringup" not in launch.output, launch.output[-3000:]
        stack = Stack(namespace, launch, robot)
        running.callback(stack.close)
        yield stack


def stack_parameters(setup):
    """Jazzy's stock file, with only the changes that Nav2 itself needs for this setup."""
    text = (SHARED / "nav2_params" / "jazzy.yaml").read_text()
    if setup.namespace:
        text = text.replace("topic: /", "topic: <robot_namespace>/").replace('topic: "/', 'topic: "<robot_namespace>/')
    tree = yaml.safe_load(text)
    for dotted, value in setup.changes.items():
        node, *groups, key = dotted.split(".")
        parameters = tree[node].get(node, tree[node])["ros__parameters"]
        reduce(dict.get, groups, parameters)[key] = copy.deepcopy(value)
    if setup.filters:
        tree["global_costmap"]["global_costmap"]["ros__parameters"] |= {
            "filters": ["keepout_filter", "speed_filter"],
            "keepout_filter": {
                "plugin": "nav2_costmap_2d::KeepoutFilter",
                "filter_info_topic": "<robot_namespace>/keepout_info",
            },
            "speed_filter": {
                "plugin": "nav2_costmap_2d::SpeedFilter",
                "filter_info_topic": "<robot_namespace>/speed_info",
                "speed_limit_topic": "<robot_namespace>/speed_limit",
            },
        }
    return yaml.safe_dump(tree)


def filter_servers(namespace, name, mask, filter_type):
    topic = f"/{namespace}/{name}_mask".replace("//", "/")
    info = {"type": filter_type, "filter_info_topic": f"{name}_info", "mask_topic": topic}
    return {
        f"{name}_mask_server": ("map_server", {"yaml_filename": mask, "topic_name": topic}),
        f"{name}_info_server": ("costmap_filter_info_server", info),
    }


def write_speed_mask(folder, floor):
    percent = np.zeros(floor.solid.shape, np.uint8)
    left, bottom, right, top = (round(edge / floor.resolution) for edge in SPEED_ZONE)
    percent[bottom:top, left:right] = ZONE_PERCENT
    Image.fromarray(np.flipud(percent)).save(folder / "speed.pgm")
    header = yaml.safe_load(map_path("depot").read_text()) | {"image": "speed.pgm", "mode": "raw"}
    (folder / "speed.yaml").write_text(yaml.safe_dump(header))
    return folder / "speed.yaml"


def nav2_node(folder, namespace, name, package, executable, parameters):
    command = [f"{get_packages_with_prefixes()[package]}/lib/{package}/{executable}", "--ros-args"]
    command += ["-r", f"__ns:=/{namespace}", "-r", f"__node:={name}"]
    command += [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    return Process(command, folder / f"{name}.txt")


def install_checkout(folder):
    """An environment in which the package octile_planner is this checkout, unless colcon has built one."""
    if "octile_planner" in get_packages_with_prefixes():
        return {}
    marker = folder / "share" / "ament_index" / "resource_index" / "packages" / "octile_planner"
    program = folder / "lib" / "octile_planner" / "planner_server"
    for path in marker, program:
        path.parent.mkdir(parents=True)
    marker.touch()
    (folder / "share" / "octile_planner").symlink_to(ROOT / "launch_scripts")
    program.write_text(f'#!/bin/sh\ncd "{ROOT}"\nexec "{sys.executable}" -m planner.ros.ros2_node "$@"\n')
    program.chmod(0o755)
    return {"AMENT_PREFIX_PATH": os.pathsep.join([str(folder), os.environ["AMENT_PREFIX_PATH"]])}
