"""The ROS 2 node: the interface of Nav2's `planner_server` over a PlanningService.

One thread spins and hands all slow work to a pool, so the bond, TF and cancel requests never wait for a search.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import nav2_msgs.srv
import rclpy
import tf2_ros
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import IsPathValid
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.time import Time
from rclpy.type_support import check_for_type_support

from planner.base.errors import InputError
from planner.ros.frames import FrameError
from planner.ros.logs import forward_log, log
from planner.ros.messages import Message, fill_grid
from planner.ros.replies import Reply
from planner.ros.ros2_bond import Heartbeat
from planner.ros.service import WITHOUT_UPDATES, PlanningService
from planner.ros.settings import NodeSettings
from planner.ros.stopping import until_signalled

Result = TypeVar("Result")

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SEARCH_THREADS = 4
_KEEP_RESULTS_SECONDS = 10  # rclpy's 15 minutes of paths would fill the memory of a robot that replans
_ACTIONS = {"compute_path_to_pose": ComputePathToPose, "compute_path_through_poses": ComputePathThroughPoses}


@dataclass(frozen=True)
class _GoalCancel:
    """Set when the client cancels its goal, or the node stops being active."""

    goal_handle: Any
    inactive: threading.Event

    def is_set(self) -> bool:
        return self.inactive.is_set() or bool(self.goal_handle.is_cancel_requested)


class PlannerServer(LifecycleNode):  # type: ignore[misc]
    """Configuring reads the parameters and compiles; requests are taken only while it is active."""

    def __init__(self) -> None:
        super().__init__(
            "planner_server", allow_undeclared_parameters=True, automatically_declare_parameters_from_overrides=True
        )
        self._inactive = threading.Event()
        self._inactive.set()
        self._searches = ThreadPoolExecutor(_SEARCH_THREADS)
        self._chores = ThreadPoolExecutor(2)  # maps and path checks do not queue behind searches
        self._heartbeat = Heartbeat(self)
        self._tf = tf2_ros.Buffer()
        self._tf_listener = tf2_ros.TransformListener(self._tf, self)
        # After a simulator's reset, the old poses would pass for the latest.
        backwards = JumpThreshold(min_forward=None, min_backward=Duration(nanoseconds=-1), on_clock_change=False)
        self._on_reset = self.get_clock().create_jump_callback(backwards, post_callback=lambda _: self._tf.clear())
        for server in self.services:
            if server.srv_type is ChangeState:
                server.callback = partial(_change_state_or_refuse, server.callback)
        self._plans = self.create_publisher(Path, "plan", 1)
        self._action_servers: list[ActionServer] = []
        self._on_cleanup: list[Callable[[], object]] = []

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        parameters = {name: parameter.value for name, parameter in self.get_parameters_by_prefix("").items()}
        try:
            self._service = PlanningService(NodeSettings.from_parameters(parameters), self._lookup)
            self._connect_map()
            self._connect_requests()
        except Exception as error:  # rclpy would swallow it without a word
            log.error("%s", error, exc_info=not isinstance(error, InputError))
            self.on_cleanup(state)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._inactive = threading.Event()  # a new one, so that searches stopped by the last stay stopped
        self._heartbeat.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState | None = None) -> TransitionCallbackReturn:
        self._inactive.set()
        self._heartbeat.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        while self._on_cleanup:
            self._on_cleanup.pop()()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self.on_deactivate()
        for pool in self._searches, self._chores:
            pool.shutdown(cancel_futures=True)
        super().destroy_node()

    def _connect_map(self) -> None:
        service = self._service
        in_turn = MutuallyExclusiveCallbackGroup()  # the next map is not taken until this one is built
        if service.file_map is None:
            on_map = partial(self._in_pool, self._chores, service.set_map)
            self._subscribe(OccupancyGrid, "map", on_map, _LATCHED, in_turn)
        else:
            maps = self.create_publisher(OccupancyGrid, "map", _LATCHED)
            maps.publish(fill_grid(OccupancyGrid(), service.file_map))
            self._on_cleanup.append(partial(self.destroy_publisher, maps))
        try:
            from map_msgs.msg import OccupancyGridUpdate

            check_for_type_support(OccupancyGridUpdate)
        except (ImportError, AttributeError):  # the latter if it is ROS 1's, which Debian installs for all to see
            log.warning(WITHOUT_UPDATES)
        else:
            on_update = partial(self._in_pool, self._chores, service.update_map)
            self._subscribe(OccupancyGridUpdate, self.resolve_topic_name("map") + "_updates", on_update, 100, in_turn)
        clear = getattr(nav2_msgs.srv, "ClearEntireCostmap", None)  # a build trimmed to planning has none
        if clear and not service.settings.config.costmap.already_inflated:
            # Nav2's stock behaviour trees do not load without this service. A plain map has no sensor marks to clear.
            self._serve(clear, "global_costmap/clear_entirely_global_costmap", self._clear_costmap)

    def _connect_requests(self) -> None:
        self._subscribe(PoseStamped, "goal_pose", self._on_click, 1, MutuallyExclusiveCallbackGroup())
        self._subscribe(PoseWithCovarianceStamped, "initialpose", self._service.set_clicked_start, 1, None)
        self._serve(IsPathValid, "is_path_valid", self._is_path_valid)
        # These outlive a cleanup, because a stopped goal may still have its result to send.
        self._action_servers = self._action_servers or [
            ActionServer(
                self,
                action,
                name,
                partial(self._compute_path, action),
                callback_group=ReentrantCallbackGroup(),
                goal_callback=lambda _: GoalResponse.REJECT if self._inactive.is_set() else GoalResponse.ACCEPT,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=_KEEP_RESULTS_SECONDS,
            )
            for name, action in _ACTIONS.items()
        ]

    def _subscribe(self, kind: type, topic: str, callback: Callable[[Message], Any], qos: Any, group: Any) -> None:
        subscription = self.create_subscription(kind, topic, callback, qos, callback_group=group)
        self._on_cleanup.append(partial(self.destroy_subscription, subscription))

    def _serve(self, kind: type, name: str, callback: Callable[[Message, Message], Any]) -> None:
        server = self.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())
        self._on_cleanup.append(partial(self.destroy_service, server))

    async def _compute_path(self, action: Any, goal_handle: Any) -> Message:
        request, through_poses = goal_handle.request, action is ComputePathThroughPoses
        # After Jazzy, the first has its list inside a nav_msgs/Goals, and the second has viapoints.
        if through_poses:
            goals = list(getattr(request.goals, "goals", request.goals))
        else:
            goals = [*getattr(request, "viapoints", ()), request.goal]
        start, cancel = request.start if request.use_start else None, _GoalCancel(goal_handle, self._inactive)
        search = partial(self._service.plan, goals, start, planner_id=request.planner_id, cancel=cancel)
        reply, path = await self._in_pool(self._searches, self._with_path, search)
        result = action.Result(path=path, planning_time=Duration(seconds=reply.seconds).to_msg())
        _set_if_present(result, error_code=reply.error_code(through_poses=through_poses), error_msg=reply.message)
        if goal_handle.is_cancel_requested:
            goal_handle.canceled()
        elif reply.plan is None:
            goal_handle.abort()
        else:
            goal_handle.succeed()
            if self._plans.get_subscription_count():
                self._plans.publish(path)
        return result

    async def _on_click(self, goal: Message) -> None:
        if not self._inactive.is_set():
            search = partial(self._service.plan_to_click, goal, self._inactive)
            _, path = await self._in_pool(self._searches, self._with_path, search)
            self._plans.publish(path)

    async def _is_path_valid(self, request: Message, response: Message) -> Message:
        if not self._inactive.is_set():
            check = await self._in_pool(self._chores, self._service.check, request.path)
            response.is_valid, response.invalid_pose_indices = check.valid, list(check.invalid_indices)
            _set_if_present(response, success=check.checked)
        return response

    def _clear_costmap(self, _: Message, response: Message) -> Message:
        _set_if_present(response, success=True)
        return response

    def _with_path(self, search: Callable[[], Reply]) -> tuple[Reply, Message]:
        reply = search()
        path = Path()
        path.header.stamp = self.get_clock().now().to_msg()
        return reply, reply.fill_path(path, PoseStamped)

    async def _in_pool(self, pool: ThreadPoolExecutor, work: Callable[[Any], Result], argument: Any) -> Result:
        executor = self.executor
        finished = Future(executor=executor)

        def resume(_: object) -> None:
            finished.set_result(True)
            executor.wake()

        job = pool.submit(work, argument)
        job.add_done_callback(resume)
        await finished
        return job.result()

    def _lookup(self, target: str, source: str, stamp: Message | None) -> Message:
        try:
            return self._tf.lookup_transform_core(target, source, Time.from_msg(stamp) if stamp else Time()).transform
        except (tf2_ros.TransformException, ValueError) as error:  # the latter for a negative stamp
            raise FrameError(error) from None


def _change_state_or_refuse(change: Callable[..., Message], request: Message, response: Message) -> Message:
    """rclpy raises at a transition that is asked for out of turn, and leaves its client waiting."""
    try:
        return change(request, response)
    except RuntimeError as error:
        log.warning("refused a lifecycle transition: %s", error)
        return response


def _set_if_present(message: Message, **fields: object) -> None:
    """For the fields that only some releases of nav2_msgs have."""
    for name, value in fields.items():
        if hasattr(message, name):
            setattr(message, name, value)


def main() -> int:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = PlannerServer(), SingleThreadedExecutor()
    executor.add_node(node)
    logger = node.get_logger()
    forward_log(logger.info, logger.warning, logger.error)
    try:
        with until_signalled() as signalled:
            if node.get_parameter("autostart_node").value is True:
                if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                    return 2
                node.trigger_activate()
            while not signalled.is_set():
                try:
                    executor.spin_once(timeout_sec=0.2)
                except Exception as error:  # such as an answer to a client that has gone
                    log.error("a request failed: %r", error)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
