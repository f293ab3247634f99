"""The node `global_costmap`, which Nav2 keeps inside its planner server. Here it takes in TF, maps and all sensors.

It spins on its own thread, so that none of those delays the answer to a goal.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

import nav2_msgs.msg
import tf2_ros
from geometry_msgs.msg import Polygon, PolygonStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from planner.ros.frames import FrameError, fresh_transform
from planner.ros.layers import Filter
from planner.ros.logs import log
from planner.ros.messages import Message, fill_grid, shortest_decimal
from planner.ros.ros2_costmap_outputs import CostmapOutputs
from planner.ros.ros2_support import LATCHED, Connections, ParameterWatch, in_pool, installed
from planner.ros.sensor_layers import Sensor
from planner.ros.service import WITHOUT_UPDATES, PlanningService

_NAME = "global_costmap"
_TF_DEPTH = 100


class CostmapNode(Node):  # type: ignore[misc]
    """Names from the parameter file are resolved by the `server`, so they are in the robot's namespace."""

    def __init__(self, server: Node) -> None:
        namespace = f"{server.get_namespace().rstrip('/')}/{_NAME}"
        super().__init__(_NAME, namespace=namespace, use_global_arguments=False, allow_undeclared_parameters=True)
        self._resolve, self.ros_clock = server.resolve_topic_name, server.get_clock()
        self._service: PlanningService | None = None
        self.changes: dict[str, Any] = {}
        """The parameters that others have set."""
        self._watch = ParameterWatch(self, self._on_parameters)
        self._pool, self._reading_thread = ThreadPoolExecutor(3), ThreadPoolExecutor(1)
        self._is_reading_queued = False
        self._inputs: dict[str, tuple[object, Connections]] = {}
        """Each group of subscriptions, with the settings that it was made for."""
        self._masks: dict[str, Connections] = {}
        self._outputs: CostmapOutputs | None = None
        self._tf = tf2_ros.Buffer()
        static = QoSProfile(depth=_TF_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, take, qos in (
            ("/tf", self._tf.set_transform, _TF_DEPTH),
            ("/tf_static", self._tf.set_transform_static, static),
        ):
            self.create_subscription(TFMessage, self._resolve(topic), partial(self._on_transforms, take), qos)
        # After a simulator's reset, the old poses would pass for the latest.
        backwards = JumpThreshold(min_forward=None, min_backward=Duration(nanoseconds=-1), on_clock_change=False)
        self._on_reset = self.ros_clock.create_jump_callback(backwards, post_callback=lambda _: self._tf.clear())

    def connect(self, service: PlanningService) -> None:
        self._service, settings = service, service.settings
        assert settings.parameters
        self._watch.show(settings.parameters.of_costmap)
        self._connect_inputs(service)
        is_echo = self.resolve_topic_name("costmap") in [self._resolve(each.topic) for each in settings.layers.statics]
        self._outputs = CostmapOutputs(self, service, self._pool, self._resolve, publishes_costs=not is_echo)

    def disconnect(self) -> None:
        for connections in *(group for _, group in self._inputs.values()), *self._masks.values():
            connections.close()
        self._inputs.clear()
        if self._outputs:
            self._outputs.close()
        self._service = self._outputs = None

    def change(self, of_server: dict[str, Any], of_costmap: dict[str, Any]) -> None:
        """Raises an InputError, and changes nothing, if a value is wrong."""
        if not (service := self._service):
            return
        service.change(of_server, of_costmap)
        self._connect_inputs(service)
        if self._outputs:
            self._outputs.follow_settings()
        self._pool.submit(service.warm_up)

    def destroy_node(self) -> None:
        for pool in self._pool, self._reading_thread:
            pool.shutdown(cancel_futures=True)
        super().destroy_node()

    def now_seconds(self) -> float:
        return float(self.ros_clock.now().nanoseconds / 1e9)

    def lookup(self, target: str, source: str, stamp: Message | None) -> Message:
        return self.lookup_stamped(target, source, stamp).transform

    def lookup_stamped(self, target: str, source: str, stamp: Message | None) -> Message:
        try:
            found = self._tf.lookup_transform_core(target, source, Time.from_msg(stamp) if stamp else Time())
        except (tf2_ros.TransformException, ValueError) as error:  # the latter for a negative stamp
            raise FrameError(error) from None
        if not stamp and (service := self._service):
            fresh_transform(found, self.now_seconds(), service.settings.most_pose_age_seconds)
        return found

    def _connect_inputs(self, service: PlanningService) -> None:
        """Only the groups whose topics have changed: a latched map would come again, and undo its updates."""
        layers = service.settings.layers
        for connect, wiring in (
            (self._connect_maps, {(each.name, each.topic, each.is_latched) for each in layers.statics}),
            (self._connect_footprint, service.settings.has_stamped_footprint),
            (self._connect_sensors, [(each.layer, each.name, each.topic, each.data_type) for each in layers.sensors]),
            (self._connect_filters, [(each.name, each.info_topic) for each in layers.filters]),
            (self._connect_odometry, (service.settings.odom_topic, service.settings.needs_odometry)),
        ):
            wired, group = self._inputs.get(connect.__name__, (None, Connections(self)))
            if wired != wiring:
                group.close()
                self._inputs[connect.__name__] = wiring, group
                connect(service, group)

    def _connect_maps(self, service: PlanningService, group: Connections) -> None:
        for index, layer in enumerate(service.settings.layers.statics):
            topic, in_turn = self._resolve(layer.topic), MutuallyExclusiveCallbackGroup()
            if service.file_map is None or index:
                service.listen_on(topic)
                on_map = partial(in_pool, self, self._pool, partial(service.set_map, layer=layer))
                group.subscribe(OccupancyGrid, topic, on_map, LATCHED if layer.is_latched else 1, in_turn)
            else:
                grid = fill_grid(OccupancyGrid(), service.file_map, service.settings.global_frame)
                group.publisher(OccupancyGrid, topic, LATCHED).publish(grid)
            if kind := installed("map_msgs", "OccupancyGridUpdate"):
                on_update = partial(in_pool, self, self._pool, partial(service.update_map, layer=layer))
                group.subscribe(kind, f"{topic}_updates", on_update, 100, in_turn)
            else:
                log.warning(WITHOUT_UPDATES)

    def _connect_footprint(self, service: PlanningService, group: Connections) -> None:
        kind = PolygonStamped if service.settings.has_stamped_footprint else Polygon
        group.subscribe(kind, "footprint", lambda message: self._on_footprint(getattr(message, "polygon", message)), 10)

    def _connect_sensors(self, service: PlanningService, group: Connections) -> None:
        for sensor in service.settings.layers.sensors:
            kind, topic = getattr(import_module("sensor_msgs.msg"), sensor.data_type), self._resolve(sensor.topic)
            group.subscribe(kind, topic, partial(self._on_reading, service, sensor), qos_profile_sensor_data)
            log.info("'%s' takes %s from '%s'", sensor.layer, sensor.data_type, topic)

    def _connect_odometry(self, service: PlanningService, group: Connections) -> None:
        if service.settings.needs_odometry:
            topic = self._resolve(service.settings.odom_topic)
            group.subscribe(Odometry, topic, service.odometry.take, qos_profile_sensor_data)

    def _connect_filters(self, service: PlanningService, group: Connections) -> None:
        for each in (each for each in service.settings.layers.filters if each.info_topic):
            on_info = partial(self._on_filter_info, service, each)
            group.subscribe(nav2_msgs.msg.CostmapFilterInfo, self._resolve(each.info_topic), on_info, LATCHED)
            toggle = partial(self._toggle, each.name)
            group.serve(import_module("std_srvs.srv").SetBool, f"{each.name}/toggle_filter", toggle)

    def _on_reading(self, service: PlanningService, sensor: Sensor, message: Message) -> None:
        service.sensors.enqueue(sensor, message)
        self._apply_readings_soon(service)

    def _on_transforms(self, take: Callable[[Message, str], None], message: Message) -> None:
        for transform in message.transforms:
            take(transform, "default_authority")
        if (service := self._service) and service.sensors.waits_for_transforms:
            self._apply_readings_soon(service)

    def _apply_readings_soon(self, service: PlanningService) -> None:
        def apply() -> None:
            self._is_reading_queued = False
            service.apply_readings()

        if not self._is_reading_queued:
            self._is_reading_queued = True
            self._reading_thread.submit(apply)

    def _on_filter_info(self, service: PlanningService, source: Filter, info: Message) -> None:
        mask = self._masks.setdefault(source.name, Connections(self))
        mask.close()
        if topic := service.filters.set_info(source, info):
            on_mask = partial(in_pool, self, self._pool, service.filters.set_mask, source)
            mask.subscribe(OccupancyGrid, self._resolve(topic), on_mask, LATCHED, MutuallyExclusiveCallbackGroup())

    def _toggle(self, name: str, request: Message, response: Message) -> Message:
        (result,) = self.set_parameters([Parameter(f"{name}.enabled", value=request.data)])
        response.success, response.message = result.successful, result.reason
        return response

    def _on_footprint(self, polygon: Message) -> None:
        corners = str([[shortest_decimal(point.x), shortest_decimal(point.y)] for point in polygon.points])
        if polygon.points and corners != self.changes.get("footprint"):
            self.set_parameters([Parameter("footprint", value=corners)])

    def _on_parameters(self, changes: dict[str, Any]) -> None:
        self.change({}, changes)
        self.changes |= changes
