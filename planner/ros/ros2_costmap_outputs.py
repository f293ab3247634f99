"""The topics and services by which other nodes read the global costmap, clear it, and hear its filters."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import nav2_msgs.msg
import nav2_msgs.srv
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool

from planner.ros.costmap_views import CostmapCopy, fill_raw, fill_update, published
from planner.ros.frames import FrameError
from planner.ros.messages import Message, fill_grid, fill_pose
from planner.ros.replies import Refusal
from planner.ros.ros2_support import LATCHED, Connections, in_pool, installed, set_if_present
from planner.ros.service import PlanningService
from planner.ros.speed_limits import SpeedLimit

_TICK_SECONDS = 0.1
_UPDATES = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class _CostsTopic:
    """A whole costmap, and its updates where their message is installed."""

    def __init__(self, whole: Any, updates: Any, fill_whole: Callable[[Message, CostmapCopy], Message]) -> None:
        self._whole, self._updates, self._fill_whole = whole, updates, fill_whole
        self._sent: CostmapCopy | None = None
        self._listeners = 0

    @property
    def is_wanted(self) -> bool:
        return self._sent is None or bool(self._whole.get_subscription_count())

    def publish(self, copy: CostmapCopy, stamp: Message, *, always_whole: bool) -> None:
        """A new listener gets the whole, as it may have missed updates."""
        listeners, had = self._whole.get_subscription_count(), self._listeners
        window = copy.whole if listeners > had else copy.changes_since(self._sent)
        self._sent, self._listeners = copy, listeners
        if window:
            is_whole = always_whole or window == copy.whole or not self._updates
            publisher = self._whole if is_whole else self._updates
            message = publisher.msg_type()
            message.header.stamp = stamp
            publisher.publish(self._fill_whole(message, copy) if is_whole else fill_update(message, copy, window))


class CostmapOutputs:
    """Offers whichever of Nav2's services the installed `nav2_msgs` defines."""

    def __init__(
        self,
        node: Any,
        service: PlanningService,
        pool: ThreadPoolExecutor,
        resolve: Callable[[str], str],
        *,
        publishes_costs: bool,
    ) -> None:
        self._node, self._service, self._pool, self._resolve = node, service, pool, resolve
        self._lasting, self._costs_timer, self._hertz = Connections(node), Connections(node), 0.0
        self._footprints = self._lasting.publisher(PolygonStamped, "published_footprint", 10)
        self._speed_limits: dict[str, Any] = {}
        self._sent_limit = SpeedLimit()
        self._binary_states: dict[str, Any] = {}
        self._sent_states: dict[str, bool] = {}
        self._topics: list[_CostsTopic] = []
        if publishes_costs:
            self._add_topic("costmap", OccupancyGrid, installed("map_msgs", "OccupancyGridUpdate"), _fill_published)
            if raw := installed("nav2_msgs", "Costmap"):
                self._add_topic("costmap_raw", raw, installed("nav2_msgs", "CostmapUpdate"), fill_raw)
        for kind_name, name, answer in (
            ("ClearEntireCostmap", "clear_entirely_global_costmap", self._clear),
            ("ClearCostmapAroundRobot", "clear_around_global_costmap", self._clear),
            ("ClearCostmapAroundPose", "clear_around_pose_global_costmap", self._clear),
            ("ClearCostmapExceptRegion", "clear_except_global_costmap", partial(self._clear, keep=True)),
            ("GetCostmap", "get_costmap", self._get_costmap),
            ("GetCost", "get_cost_global_costmap", self._get_cost),
            ("GetCosts", "get_cost_global_costmap", self._get_costs),
        ):
            if kind := getattr(nav2_msgs.srv, kind_name, None):
                self._lasting.serve(kind, name, partial(in_pool, node, pool, answer))
        self._lasting.repeat(_TICK_SECONDS, self._tick)
        self.follow_settings()

    def follow_settings(self) -> None:
        settings = self._service.settings
        if settings.publish_frequency != self._hertz:
            self._hertz = hertz = settings.publish_frequency
            self._costs_timer.close()
            if hertz:
                publish = partial(in_pool, self._node, self._pool, self._publish_costs)
                self._costs_timer.repeat(max(1 / hertz, _TICK_SECONDS), publish)
        topics = [each.output_topic for each in settings.layers.filters if each.kind == "speed"] or ["speed_limit"]
        for topic in set(topics) - self._speed_limits.keys() if self._service.has_speed_limits else ():
            self._speed_limits[topic] = self._lasting.publisher(nav2_msgs.msg.SpeedLimit, self._resolve(topic), 10)
        for topic in {each.output_topic for each in settings.layers.filters if each.kind == "binary"}:
            if topic not in self._binary_states:
                self._binary_states[topic] = self._lasting.publisher(Bool, self._resolve(topic), _UPDATES)

    def close(self) -> None:
        self._costs_timer.close()
        self._lasting.close()

    def _add_topic(self, name: str, kind: type, update_kind: type | None, fill: Callable[..., Message]) -> None:
        updates = update_kind and self._lasting.publisher(update_kind, f"{name}_updates", _UPDATES)
        self._topics.append(_CostsTopic(self._lasting.publisher(kind, name, LATCHED), updates, fill))

    async def _tick(self) -> None:
        if self._speed_limits or self._binary_states or self._footprints.get_subscription_count():
            await in_pool(self._node, self._pool, self._publish_at_robot)

    def _stamp(self) -> Message:
        return self._node.ros_clock.now().to_msg()

    def _publish_costs(self) -> None:
        topics = [topic for topic in self._topics if topic.is_wanted]
        if topics and (copy := self._service.costmap()):
            for topic in topics:
                topic.publish(copy, self._stamp(), always_whole=self._service.settings.always_send_full_costmap)

    def _publish_at_robot(self) -> None:
        # A subscriber brings the polygon back into the robot's frame at its stamp, so that must be the pose's.
        try:
            latest = self._node.lookup_stamped(self._service.frame, self._service.settings.robot_base_frame, None)
        except (Refusal, FrameError):
            return
        if not (found := self._service.footprint(latest.header.stamp)):
            return
        message = PolygonStamped()
        (corners, message.header.frame_id), message.header.stamp = found, latest.header.stamp
        message.polygon.points = [Point32(x=corner.real, y=corner.imag) for corner in corners.tolist()]
        self._footprints.publish(message)
        states = self._service.binary_states()
        for topic, state in states.items() - self._sent_states.items():
            self._binary_states[topic].publish(Bool(data=state))
            self._sent_states[topic] = state
        # The topic is not latched, so a change is held back until the controller listens.
        listening = [each for each in self._speed_limits.values() if each.get_subscription_count()]
        if listening and (limit := self._service.speed_limit()) != self._sent_limit:
            self._sent_limit = limit
            for publisher in listening:
                publisher.publish(
                    publisher.msg_type(header=message.header, percentage=limit.is_percentage, speed_limit=limit.value)
                )

    def _clear(self, request: Message, response: Message, *, keep: bool = False) -> Message:
        side_m, around = getattr(request, "reset_distance", None), getattr(request, "pose", None)
        done = self._service.clear(side_m, around, keep=keep, layers=getattr(request, "plugins", ()))
        set_if_present(response, success=done)
        return response

    def _get_costmap(self, _: Message, response: Message) -> Message:
        if copy := self._service.costmap():
            response.map.header.stamp = self._stamp()
            fill_raw(response.map, copy)
        return response

    def _get_cost(self, request: Message, response: Message) -> Message:
        place = PoseStamped()
        fill_pose(place.pose, request.x, request.y, request.theta if math.isfinite(request.theta) else 0.0)
        (response.cost,) = self._service.costs_at([place], of_body=request.use_footprint) or [-1.0]
        return response

    def _get_costs(self, request: Message, response: Message) -> Message:
        costs = self._service.costs_at(request.poses, of_body=request.use_footprint)
        response.costs = costs or []
        set_if_present(response, success=costs is not None and min(costs, default=0) >= 0)
        return response


def _fill_published(grid: Message, copy: CostmapCopy) -> Message:
    return fill_grid(grid, copy.layout, copy.frame, published(copy.costs))
