"""A real ROS 2 client, on loopback only."""

import os
import sys
import threading
from contextlib import contextmanager
from unittest import mock

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import IsPathValid
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, PointCloud2, PointField, Range
from tf2_msgs.msg import TFMessage

from tests.ros import harness
from tests.ros.harness import read_path, wait_until, write_pose

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# The sizes let a depth camera's clouds through.
_CYCLONE_ON_LOOPBACK = """<CycloneDDS><Domain>
<General><Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>
<AllowMulticast>false</AllowMulticast>
<MaxMessageSize>65000B</MaxMessageSize><FragmentSize>60000B</FragmentSize></General>
<Internal><SocketReceiveBufferSize max="16MB"/></Internal>
<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
<Peers><Peer address="127.0.0.1"/></Peers></Discovery>
</Domain></CycloneDDS>"""


@contextmanager
def ros2(folder):
    """Confines this process and its children to loopback, in a domain other than a robot's usual 0."""
    if "cyclonedds" in rclpy.get_rmw_implementation_identifier():
        loopback = {"CYCLONEDDS_URI": _CYCLONE_ON_LOOPBACK, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}
        loopback["ROS_LOCALHOST_ONLY"] = "0"  # it would name the interface a second time, which Cyclone refuses
    else:
        loopback = {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    domain = str(1 + os.getpid() % 100)
    with mock.patch.dict(os.environ, loopback, ROS_DOMAIN_ID=domain, ROS_STATIC_PEERS="", ROS_HOME=str(folder)):
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        try:
            yield
        finally:
            while Client.open:
                Client.open[-1].close()
            rclpy.shutdown()


def node_command(namespace, **parameters):
    settings = [
        word for name, value in ({"autostart_node": True} | parameters).items() for word in ("-p", f"{name}:={value}")
    ]
    return [sys.executable, "-m", "planner.ros.ros2_node", "--ros-args", "-r", f"__ns:=/{namespace}", *settings]


def result_of(future, seconds=60):
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    assert done.wait(seconds), "no answer"
    return future.result()


class Client:
    """Talks to the node in one namespace."""

    open = []  # noqa: RUF012

    def __init__(self, namespace, node, state=State.PRIMARY_STATE_ACTIVE):
        self.namespace, self.node, self.plans = namespace, node, []
        self.ros = rclpy.create_node("client", namespace=namespace)
        self._publishers, self._services, self._transforms = {}, {}, {}
        self.to_pose = ActionClient(self.ros, ComputePathToPose, "compute_path_to_pose")
        self.through_poses = ActionClient(self.ros, ComputePathThroughPoses, "compute_path_through_poses")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.ros)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        self.open.append(self)
        node.wait_until(lambda: self.state() == state, harness.COMPILE_SECONDS)

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(0.1)

    def close(self):
        self.open.remove(self)
        self._closing.set()
        self._thread.join()
        self.ros.destroy_node()

    def _in_spinner(self, work):
        """rclpy's clients lose an answer that the spinning thread takes before they have noted their request."""
        return result_of(self._executor.create_task(lambda: [work()]))[0]

    def call(self, kind, name, **fields):
        if name not in self._services:
            self._services[name] = self.ros.create_client(kind, name)
        self.node.wait_until(self._services[name].service_is_ready, harness.COMPILE_SECONDS)
        future = self._in_spinner(lambda: self._services[name].call_async(kind.Request(**fields)))
        return result_of(future, harness.COMPILE_SECONDS)

    def state(self):
        return self.call(GetState, "planner_server/get_state").current_state.id

    def change_state(self, label):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{label.upper()}"))
        return self.call(ChangeState, "planner_server/change_state", transition=transition).success

    def listen(self, kind, topic, qos=10, read=lambda message: message):
        """A list that grows."""
        heard = []
        subscription = self.ros.create_subscription(kind, topic, lambda message: heard.append(read(message)), qos)
        wait_until(lambda: self.ros.count_publishers(subscription.topic_name))
        return heard

    def listen_to_plans(self):
        self.plans = self.listen(Path, "plan", read=read_path)

    def publish(self, topic, message, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.ros.create_publisher(type(message), topic, qos)
        wait_until(self._publishers[topic].get_subscription_count)
        self._publishers[topic].publish(message)

    def publish_map(self, occupancy, spoil=lambda grid: None, topic="map"):
        spoil(grid := harness.write_grid(OccupancyGrid(), occupancy))
        self.publish(topic, grid, LATCHED)

    def publish_update(self, data, row, column):
        from map_msgs.msg import OccupancyGridUpdate

        self.publish("map_updates", harness.write_update(OccupancyGridUpdate(), data, row, column))

    def publish_transform(self, child, at, height=0.0):
        self._transforms[child] = harness.write_transform(TransformStamped(), child, at)
        self._transforms[child].transform.translation.z = height
        self.publish("/tf_static", TFMessage(transforms=list(self._transforms.values())), LATCHED)

    def publish_motion(self, child, at, second):
        """Simulated time comes to this second, with the child frame at this pose."""
        self.publish("/clock", Clock(clock=Time(sec=second)))
        moving = harness.write_transform(TransformStamped(), child, at)
        moving.header.stamp.sec = second
        self.publish("/tf", TFMessage(transforms=[moving]))

    def publish_speed(self, forward):
        odometry = Odometry()
        odometry.twist.twist.linear.x = forward
        self.publish("odom", self._stamped(odometry))

    def publish_scan(self, ranges):
        self.publish("scan", self._stamped(harness.write_scan(LaserScan(), ranges)), qos_profile_sensor_data)

    def publish_range(self, metres):
        cone = self._stamped(Range(field_of_view=0.6, min_range=0.05, max_range=4.0, range=metres))
        cone.header.frame_id = "base_link"
        self.publish("sonar", cone)

    def publish_cloud(self, points):
        self.publish(
            "points",
            self._stamped(harness.write_cloud(PointCloud2(), PointField, points, "laser")),
            qos_profile_sensor_data,
        )

    def publish_pose(self, child, at):
        """Once, so that it grows old."""
        moving = self._stamped(harness.write_transform(TransformStamped(), child, at))
        self.publish("/tf", TFMessage(transforms=[moving]))

    def _stamped(self, message):
        message.header.stamp = self.ros.get_clock().now().to_msg()
        return message

    def published_map(self):
        maps = self.listen(OccupancyGrid, "map", LATCHED)
        return wait_until(lambda: maps)[0]

    def click(self, at):
        self.publish("goal_pose", write_pose(PoseStamped(), at))

    def click_start(self, at):
        self.publish("initialpose", write_pose(PoseWithCovarianceStamped(), at))

    def send(self, start, goal, planner_id="", **fields):
        """A goal handle. A list of goals goes to compute_path_through_poses."""
        if isinstance(goal, list):
            action, request = self.through_poses, ComputePathThroughPoses.Goal()
            getattr(request.goals, "goals", request.goals).extend(write_pose(PoseStamped(), at) for at in goal)
        else:
            action, request = self.to_pose, ComputePathToPose.Goal(goal=write_pose(PoseStamped(), goal), **fields)
        request.planner_id, request.use_start = planner_id, start is not None
        if start:
            write_pose(request.start, start)
        self.node.wait_until(action.server_is_ready)
        return result_of(self._in_spinner(lambda: action.send_goal_async(request)))

    def cancel(self, handle):
        return result_of(self._in_spinner(handle.cancel_goal_async))

    def outcome(self, handle):
        """`.status` and `.result`."""
        return result_of(self._in_spinner(handle.get_result_async))

    def ask(self, start, goal, **options):
        """The path as ROS delivers it."""
        return self.outcome(self.send(start, goal, **options)).result.path

    def plan(self, start, goal, **options):
        result = self.outcome(self.send(start, goal, **options)).result
        return read_path(result.path, getattr(result, "error_code", None))

    def is_path_valid(self, path):
        return self.call(IsPathValid, "is_path_valid", path=path)
