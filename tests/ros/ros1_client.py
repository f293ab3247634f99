"""A real ROS 1 master and client, on loopback only."""

import os
import socket
import sys
from contextlib import contextmanager
from unittest import mock

import rosgraph
import rospy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from nav_msgs.srv import GetPlan
from sensor_msgs.msg import LaserScan, PointCloud2, PointField, Range
from tf2_msgs.msg import TFMessage

from tests.ros import harness
from tests.ros.harness import Process, read_path, wait_until, write_pose


@contextmanager
def ros1(folder):
    """rospy starts once in a process, and so does this."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    loopback = {"ROS_MASTER_URI": f"http://127.0.0.1:{port}", "ROS_IP": "127.0.0.1", "ROS_HOSTNAME": "127.0.0.1"}
    command = [sys.executable, "-c", "import rosmaster; rosmaster.rosmaster_main()", "--core", "-p", port]
    with (
        mock.patch.dict(os.environ, loopback, ROS_HOME=str(folder), ROS_LOG_DIR=str(folder)),
        Process(command, folder / "master.txt") as master,
    ):
        master.wait_until(rosgraph.is_master_online)
        rospy.init_node("client", argv=[], disable_signals=True)
        try:
            yield
        finally:
            rospy.signal_shutdown("done")


def node_command(namespace, **parameters):
    settings = [f"_{name.replace('.', '/')}:={value}" for name, value in parameters.items()]
    return [sys.executable, "-m", "planner.ros.ros1_node", f"__ns:=/{namespace}", *settings]


class Client:
    """Talks to the node in one namespace."""

    def __init__(self, namespace, node):
        self.namespace, self.node, self.plans = namespace, node, []
        self._name = lambda name: rospy.names.ns_join(f"/{namespace}", name)
        self._publishers, self._transforms = {}, {}
        services = rosgraph.Master("/client").getSystemState
        node.wait_until(lambda: self._name("make_plan") in dict(services()[2]), harness.COMPILE_SECONDS)
        self.make_plan = rospy.ServiceProxy(self._name("make_plan"), GetPlan)

    def listen_to_plans(self):
        listener = rospy.Subscriber(self._name("plan"), Path, lambda path: self.plans.append(read_path(path)))
        wait_until(listener.get_num_connections)

    def publish(self, topic, message, latch=False):
        if topic not in self._publishers:
            self._publishers[topic] = rospy.Publisher(self._name(topic), type(message), queue_size=10, latch=latch)
        wait_until(self._publishers[topic].get_num_connections)
        self._publishers[topic].publish(message)

    def publish_map(self, occupancy, spoil=lambda grid: None, topic="map"):
        spoil(grid := harness.write_grid(OccupancyGrid(), occupancy))
        self.publish(topic, grid, latch=True)

    def publish_update(self, data, row, column):
        from map_msgs.msg import OccupancyGridUpdate

        self.publish("map_updates", harness.write_update(OccupancyGridUpdate(), data, row, column))

    def publish_transform(self, child, at):
        self._transforms[child] = harness.write_transform(TransformStamped(), child, at)
        self.publish("/tf_static", TFMessage(list(self._transforms.values())), latch=True)

    def publish_scan(self, ranges):
        self.publish("scan", self._stamped(harness.write_scan(LaserScan(), ranges)))

    def publish_range(self, metres):
        cone = self._stamped(Range(field_of_view=0.6, min_range=0.05, max_range=4.0, range=metres))
        cone.header.frame_id = "base_link"
        self.publish("sonar", cone)

    def publish_cloud(self, points):
        self.publish("points", self._stamped(harness.write_cloud(PointCloud2(), PointField, points, "laser")))

    def publish_speed(self, forward):
        odometry = Odometry()
        odometry.twist.twist.linear.x = forward
        self.publish("odom", self._stamped(odometry))

    def publish_pose(self, child, at):
        """Once, so that it grows old."""
        moving = self._stamped(harness.write_transform(TransformStamped(), child, at))
        self.publish("/tf", TFMessage(transforms=[moving]))

    def _stamped(self, message):
        message.header.stamp = rospy.Time.now()
        return message

    def published_map(self):
        return rospy.wait_for_message(self._name("map"), OccupancyGrid, 30)

    def click(self, at):
        self.publish("move_base_simple/goal", write_pose(PoseStamped(), at))

    def click_start(self, at):
        self.publish("initialpose", write_pose(PoseWithCovarianceStamped(), at))

    def ask(self, start, goal, tolerance=0.0):
        """The path as ROS delivers it."""
        first = write_pose(PoseStamped(), start) if start else PoseStamped()
        return self.make_plan(first, write_pose(PoseStamped(), goal), tolerance).plan

    def plan(self, start, goal, **options):
        return read_path(self.ask(start, goal, **options))
