"""A robot with a laser, in ROS 2. It obeys cmd_vel at once, and nothing in its way stops it."""

import math
import threading
import time
from typing import NamedTuple

import numpy as np
import rclpy
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from tf2_msgs.msg import TFMessage

from tests.ros.harness import At, write_cloud, write_transform
from tests.ros.ros2_client import LATCHED
from tests.sensing import caster

STEP_SECONDS = 0.025
STEPS_A_SCAN = 8
COMMAND_SECONDS = 0.5  # like a real base, it stops when commands do
BEAMS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
LASER_REACH = 12.0
# Neither is the identity, so that a wrong frame shows.
ODOM = At(3.0, -2.0, 0.7, "map")
LASER = At(0.1, 0.0, 1.0, "base_link")
LASER_HEIGHT, CAMERA_HEIGHT, PALLET_HEIGHT = 0.2, 0.8, 0.14
PIXELS = caster.camera(0, 0.6, 80, 60)
ERROR_KEPT = 0.9  # from one scan to the next


class Sample(NamedTuple):
    seconds: float
    x: float
    y: float
    speed: float
    yaw: float


class Build(NamedTuple):
    error_m: float = 0.0
    """The standard deviation of its localiser's error along each axis. None is for a real localiser."""
    turning_radius: float = 0.0
    has_camera: bool = False
    """It sees the floor and the pallets."""
    lag_seconds: float = 0.0
    """By which all its stamps are behind the clock."""


class SimulatedRobot:
    """With `own_clock` it publishes /clock, which starts near zero."""

    def __init__(self, floor, namespace, at, own_clock, build):
        self.floor, self.trace, self._build = floor, [], build
        self._rng, self._error = np.random.default_rng(0), np.zeros(2)
        self._at, self._lock = at, threading.Lock()
        self._command, self._commanded = Twist(), -math.inf
        self._steps, self._stepped = 0, time.monotonic()
        self._epoch = 1 - self._stepped if own_clock else time.time() - self._stepped
        self._node = node = rclpy.create_node("robot", namespace=namespace)
        self._clock = node.create_publisher(Clock, "/clock", 1) if own_clock else None
        self._tf = node.create_publisher(TFMessage, "tf", 100)
        self._odometry = node.create_publisher(Odometry, "odom", 10)
        self._scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._clouds = node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
        camera = write_transform(TransformStamped(), "camera", At(0, 0, 0, "base_link"))
        camera.transform.translation.z = CAMERA_HEIGHT
        laser = write_transform(TransformStamped(), "base_scan", LASER)
        laser.transform.translation.z = LASER_HEIGHT
        body = write_transform(TransformStamped(), "base_link", At(0, 0, 0, "base_footprint"))
        node.create_publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[body, laser, camera]))
        node.create_subscription(Twist, "cmd_vel", self._obey, 1)
        node.create_timer(STEP_SECONDS, self._step)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        self._node.destroy_node()

    def place(self, at):
        """Carries the robot there, and starts a new trace."""
        with self._lock:
            self._at, self._command, self.trace = at, Twist(), []

    def _spin(self):
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        while not self._closing.is_set():
            executor.spin_once(0.1)

    def _obey(self, command):
        self._command, self._commanded = command, time.monotonic()

    def _step(self):
        now = time.monotonic()
        with self._lock:
            twist = self._command if now - self._commanded < COMMAND_SECONDS else Twist()
            if radius := self._build.turning_radius:
                most = abs(twist.linear.x) / radius
                twist.angular.z = min(max(twist.angular.z, -most), most)
            way, turn = twist.linear.x * (now - self._stepped), twist.angular.z * (now - self._stepped)
            self._at = at = compose(self._at, At(way * math.cos(turn / 2), way * math.sin(turn / 2), turn))
            self.trace.append(Sample(now, at.x, at.y, twist.linear.x, at.yaw))
        self._steps, self._stepped = self._steps + 1, now
        if self._clock:
            self._clock.publish(Clock(clock=self._stamp(now + self._build.lag_seconds)))
        self._publish_pose(at, twist, now)
        if self._steps % STEPS_A_SCAN == 0:
            self._publish_scan(compose(at, LASER), now)
            drift = (self._build.error_m or 0) * math.sqrt(1 - ERROR_KEPT**2) * self._rng.normal(size=2)
            self._error = ERROR_KEPT * self._error + drift
            if self._build.has_camera:
                self._publish_cloud(at, now)

    def _stamp(self, seconds):
        return Time(seconds=seconds + self._epoch - self._build.lag_seconds).to_msg()

    def _publish_pose(self, at, twist, now):
        in_odom = compose(At(0, 0, -ODOM.yaw, "odom"), At(at.x - ODOM.x, at.y - ODOM.y, at.yaw))
        base = write_transform(TransformStamped(), "base_footprint", in_odom)
        base.header.stamp = self._stamp(now)
        odom = write_transform(TransformStamped(), "odom", At(*(ODOM[:2] + self._error), ODOM.yaw))
        odom.header.stamp = self._stamp(now + 1)  # dated ahead, as AMCL does
        self._tf.publish(TFMessage(transforms=[base] if self._build.error_m is None else [odom, base]))
        odometry = Odometry(header=base.header, child_frame_id="base_footprint")
        odometry.pose.pose.position.x, odometry.pose.pose.position.y = in_odom.x, in_odom.y
        odometry.pose.pose.orientation, odometry.twist.twist = base.transform.rotation, twist
        self._odometry.publish(odometry)

    def _publish_scan(self, laser, now):
        scan = LaserScan(angle_min=BEAMS[0], angle_max=BEAMS[-1], angle_increment=BEAMS[1] - BEAMS[0])
        scan.header.frame_id, scan.header.stamp = "base_scan", self._stamp(now)
        scan.range_min, scan.range_max = 0.05, LASER_REACH
        scan.ranges = self.floor.ranges(laser.x, laser.y, laser.yaw + BEAMS, LASER_REACH).tolist()
        self._scans.publish(scan)

    def _publish_cloud(self, at, now):
        eye, rays = np.array([at.x, at.y, CAMERA_HEIGHT]), PIXELS @ caster.rotation(at.yaw).T
        ranges = CAMERA_HEIGHT / -PIXELS[:, 2]
        for left, bottom, right, top in self.floor.pallets:
            pallet = caster.Box((left + right) / 2, (bottom + top) / 2, 0, right - left, top - bottom, PALLET_HEIGHT)
            ranges = np.minimum(ranges, pallet.distances(eye, rays))
        cloud = write_cloud(PointCloud2(), PointField, PIXELS * ranges[:, None])
        cloud.header.stamp = self._stamp(now)
        self._clouds.publish(cloud)


def compose(outer, inner):
    cos, sin = math.cos(outer.yaw), math.sin(outer.yaw)
    x, y = outer.x + cos * inner.x - sin * inner.y, outer.y + sin * inner.x + cos * inner.y
    return At(x, y, outer.yaw + inner.yaw, outer.frame)
