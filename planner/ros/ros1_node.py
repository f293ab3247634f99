"""The ROS 1 node: `move_base`'s planning interface over a PlanningService."""

from __future__ import annotations

import sys
import threading
from functools import partial
from importlib import import_module

import rospy
import tf2_ros
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from nav_msgs.srv import GetPlan, GetPlanResponse
from rospy.numpy_msg import numpy_msg

from planner.background import preparing
from planner.base.errors import InputError
from planner.ros.frames import FrameError, fresh_transform
from planner.ros.layers import StaticLayer
from planner.ros.logs import forward_log, log
from planner.ros.messages import Message, fill_grid
from planner.ros.replies import Reply
from planner.ros.service import WITHOUT_UPDATES, PlanningService
from planner.ros.settings import NodeSettings
from planner.ros.stock import Stock
from planner.ros.stopping import until_signalled

# rospy drops stale messages only among those that it reads in one go, so the buffer must hold whole maps.
_MAP_BUFFER_BYTES = 1 << 26


class PlannerNode:
    """Call `rospy.init_node` first. `make_plan` is advertised last, when everything is compiled."""

    def __init__(self) -> None:
        self._tf = tf2_ros.Buffer()
        self._tf_listener = tf2_ros.TransformListener(self._tf)
        self._stopping = threading.Event()
        rospy.on_shutdown(self._stopping.set)
        above = {
            key: rospy.get_param(found) for key in ("footprint", "robot_radius") if (found := rospy.search_param(key))
        }
        settings = NodeSettings.from_parameters(rospy.get_param("~", {}), is_ros1=True, inherited=above)
        self.service = service = PlanningService(settings, self._lookup, rospy.get_time)
        self._plans = rospy.Publisher("plan", Path, queue_size=1, latch=True)
        self._poses = Stock(PoseStamped)
        for layer in settings.layers.statics:
            self._connect_map(layer)
        if settings.layers.sensors:
            self._connect_sensors()
        if settings.needs_odometry:
            rospy.Subscriber(settings.odom_topic, Odometry, service.odometry.take, queue_size=1, tcp_nodelay=True)
        rospy.Subscriber("initialpose", PoseWithCovarianceStamped, service.set_clicked_start, queue_size=1)
        rospy.Subscriber("move_base_simple/goal", PoseStamped, self._on_click, queue_size=1)
        rospy.Service("make_plan", GetPlan, self._make_plan)

    def _connect_map(self, layer: StaticLayer) -> None:
        service, topic = self.service, rospy.resolve_name(layer.topic)
        if service.file_map is not None and layer == service.settings.layers.statics[0]:
            self._maps = rospy.Publisher(layer.topic, OccupancyGrid, queue_size=1, latch=True)
            self._maps.publish(fill_grid(OccupancyGrid(), service.file_map, service.settings.global_frame))
        else:
            service.listen_on(topic)
            # numpy_msg views the cells in place, where rospy would unpack them into a tuple.
            kind = numpy_msg(OccupancyGrid)
            rospy.Subscriber(layer.topic, kind, service.set_map, layer, queue_size=1, buff_size=_MAP_BUFFER_BYTES)
        try:
            from map_msgs.msg import OccupancyGridUpdate
        except ImportError:
            log.warning(WITHOUT_UPDATES)
        else:
            rospy.Subscriber(f"{topic}_updates", numpy_msg(OccupancyGridUpdate), service.update_map, layer)

    def _connect_sensors(self) -> None:
        try:
            messages, services = import_module("sensor_msgs.msg"), import_module("std_srvs.srv")
        except ImportError as error:
            raise InputError(f"the costmap's sensors need sensor_msgs and std_srvs: {error}") from None
        for sensor in self.service.settings.layers.sensors:
            kind, observe = getattr(messages, sensor.data_type), partial(self.service.observe, sensor)
            rospy.Subscriber(sensor.topic, kind, observe, queue_size=5, buff_size=_MAP_BUFFER_BYTES)
            log.info("'%s' takes %s from '%s'", sensor.layer, sensor.data_type, rospy.resolve_name(sensor.topic))
        rospy.Service("clear_costmaps", services.Empty, self._clear_costmaps)

    def _clear_costmaps(self, _: Message) -> Message:
        self.service.clear()
        return []

    def _make_plan(self, request: Message) -> Message:
        start = request.start if request.start.header.frame_id else None
        reply = self.service.plan([request.goal], start, tolerance=request.tolerance, cancel=self._stopping)
        return GetPlanResponse(plan=self._publish(reply))

    def _on_click(self, goal: Message) -> None:
        self._publish(self.service.plan_to_click(goal, self._stopping))

    def _publish(self, reply: Reply) -> Message:
        path = Path()
        path.header.stamp = rospy.Time.now()
        reply.fill_path(path, self._poses.take)
        if not self._stopping.is_set():
            self._plans.publish(path)
        self._poses.refill()
        return path

    def _lookup(self, target: str, source: str, stamp: Message | None) -> Message:
        try:
            found = self._tf.lookup_transform_core(target, source, stamp or rospy.Time())
        except tf2_ros.TransformException as error:
            raise FrameError(error) from None
        if stamp is not None:
            return found.transform
        return fresh_transform(found, rospy.get_time(), self.service.settings.most_pose_age_seconds)


def main() -> int:
    try:
        with until_signalled() as signalled:
            rospy.init_node("octile_planner", disable_signals=True)
            forward_log(rospy.loginfo, rospy.logwarn, rospy.logerr)
            with preparing(PlannerNode().service.planners):
                if not signalled.is_set():
                    rospy.spin()
    except InputError as error:
        log.error("%s", error)
        return 2
    finally:
        rospy.signal_shutdown("the node is ending")
    return 0


if __name__ == "__main__":
    sys.exit(main())
