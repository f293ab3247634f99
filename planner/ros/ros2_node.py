"""The ROS 2 node: the interface of Nav2's `planner_server` over a PlanningService.

One thread spins and hands all slow work to a pool, so the bond, goals and cancel requests never wait for a search.
"""

from __future__ import annotations

import gc
import itertools
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import IsPathValid
from nav_msgs.msg import Path
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from planner.background import preparing
from planner.base.errors import InputError
from planner.ros.logs import forward_log, log
from planner.ros.messages import Message
from planner.ros.path_check import PathQuestion
from planner.ros.replies import Reply
from planner.ros.ros2_bond import Heartbeat
from planner.ros.ros2_costmap import CostmapNode
from planner.ros.ros2_support import Connections, ParameterWatch, in_pool, set_if_present, spin, spinning, values_of
from planner.ros.service import PlanningService
from planner.ros.settings import NodeParameters, costmap_arguments
from planner.ros.stock import Stock
from planner.ros.stopping import until_signalled

_SEARCH_THREADS = 4
_KEEP_RESULTS_SECONDS = 10  # rclpy's 15 minutes of paths would fill the memory of a robot that replans
_SWITCH_SECONDS = 0.0005  # the default 5 ms at each thread switch would use up the 20 ms that behaviour trees wait
_ACTIONS = {"compute_path_to_pose": ComputePathToPose, "compute_path_through_poses": ComputePathThroughPoses}
_READ_ON_CONFIGURING = {"config", "map_file", "nav2_limits"}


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
        self._checks = ThreadPoolExecutor(1)  # path checks do not queue behind searches
        self._heartbeat = Heartbeat(self)
        self.costmap = CostmapNode(self)
        self._given = values_of(self.get_parameters_by_prefix("").values())
        self._watch = ParameterWatch(self, self._on_parameters)
        self._watch.show({"planner_plugins": self._given.get("planner_plugins", ["GridBased"])})  # RViz needs it
        for server in self.services:
            if server.srv_type is ChangeState:
                server.callback = partial(_change_state_or_refuse, server.callback)
        self._plans = self.create_publisher(Path, "plan", 1)
        self._poses = Stock(PoseStamped)
        self._action_servers: list[ActionServer] = []
        self._requests, self._background = Connections(self), ExitStack()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        files = [path for option, path in itertools.pairwise(sys.argv) if option == "--params-file"]
        try:
            given = self._given | costmap_arguments(sys.argv)
            parameters = NodeParameters(given, files, self.get_namespace(), is_ros1=False)
            settings = parameters.changed({}, self.costmap.changes).settings()
            self._service = PlanningService(settings, self.costmap.lookup, self.costmap.now_seconds)
            planner_plugins = {"planner_plugins": list(settings.planners)}
            self._watch.show(parameters.in_files("planner_server") | self._given | planner_plugins)
            self.costmap.connect(self._service)
            self._connect_requests()
            self._background.enter_context(preparing(self._service.planners))
            gc.collect()
            gc.freeze()  # or each full collection would walk Numba's objects, longer than a behaviour tree waits
        except Exception as error:  # rclpy would swallow it silently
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
        self._requests.close()
        self._background.close()
        self.costmap.disconnect()
        gc.unfreeze()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self.on_deactivate()
        self._background.close()
        for pool in self._searches, self._checks:
            pool.shutdown(cancel_futures=True)
        self.costmap.destroy_node()
        super().destroy_node()

    def _on_parameters(self, changes: dict[str, Any]) -> None:
        self.costmap.change({key: value for key, value in changes.items() if key not in _READ_ON_CONFIGURING}, {})
        self._given |= changes
        for key in changes.keys() & _READ_ON_CONFIGURING:
            log.info("'%s' takes effect when the node is next configured", key)

    def _connect_requests(self) -> None:
        # In a stack, RViz's goals are for bt_navigator.
        if self._given.get("autostart_node") is True or not self._service.settings.is_from_stack:
            self._requests.subscribe(PoseStamped, "goal_pose", self._on_click, 1, MutuallyExclusiveCallbackGroup())
            self._requests.subscribe(PoseWithCovarianceStamped, "initialpose", self._service.set_clicked_start, 1)
        self._requests.serve(IsPathValid, "is_path_valid", self._is_path_valid)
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

    async def _compute_path(self, action: Any, goal_handle: Any) -> Message:
        request, through_poses = goal_handle.request, action is ComputePathThroughPoses
        # After Jazzy, the first has its list inside a nav_msgs/Goals, and the second has viapoints.
        if through_poses:
            goals = list(getattr(request.goals, "goals", request.goals))
        else:
            goals = [*getattr(request, "viapoints", ()), request.goal]
        start, cancel = request.start if request.use_start else None, _GoalCancel(goal_handle, self._inactive)
        options = {"planner_id": request.planner_id, "cancel": cancel, "through_poses": through_poses}
        search = partial(self._service.plan, goals, start, **options)
        reply, path = await in_pool(self, self._searches, self._with_path, search)
        result = action.Result(path=path, planning_time=Duration(seconds=reply.seconds).to_msg())
        set_if_present(result, error_code=reply.error_code(through_poses=through_poses), error_msg=reply.message)
        set_if_present(result, last_reached_index=reply.last_reached_index)
        if goal_handle.is_cancel_requested:
            goal_handle.canceled()
        elif reply.plan is None:
            goal_handle.abort()
        else:
            goal_handle.succeed()
            if self._plans.get_subscription_count():
                self._plans.publish(path)
        self._poses.refill()
        return result

    async def _on_click(self, goal: Message) -> None:
        if not self._inactive.is_set():
            search = partial(self._service.plan_to_click, goal, self._inactive)
            _, path = await in_pool(self, self._searches, self._with_path, search)
            self._plans.publish(path)
            self._poses.refill()

    async def _is_path_valid(self, request: Message, response: Message) -> Message:
        if not self._inactive.is_set():
            asked = {field: getattr(request, field) for field in PathQuestion._fields if hasattr(request, field)}
            check = await in_pool(self, self._checks, self._service.check, request.path, PathQuestion(**asked))
            response.is_valid, response.invalid_pose_indices = check.valid, list(check.invalid_indices)
            set_if_present(response, success=check.checked)
        return response

    def _with_path(self, search: Callable[[], Reply]) -> tuple[Reply, Message]:
        """As in Nav2, building the path counts as planning."""
        began, reply, path = time.monotonic(), search(), Path()
        path.header.stamp = self.get_clock().now().to_msg()
        reply.fill_path(path, self._poses.take)
        return replace(reply, seconds=time.monotonic() - began), path


def _change_state_or_refuse(change: Callable[..., Message], request: Message, response: Message) -> Message:
    """rclpy raises at a transition that is asked for out of turn, and leaves its client waiting."""
    try:
        return change(request, response)
    except RuntimeError as error:
        log.warning("refused a lifecycle transition: %s", error)
        return response


def main() -> int:
    sys.setswitchinterval(_SWITCH_SECONDS)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = PlannerServer(), SingleThreadedExecutor()
    executor.add_node(node)
    logger = node.get_logger()
    forward_log(logger.info, logger.warning, logger.error)
    try:
        with until_signalled() as signalled, spinning(node.costmap):
            if node.get_parameter("autostart_node").value is True:
                if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                    return 2
                node.trigger_activate()
            spin(executor, signalled)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
