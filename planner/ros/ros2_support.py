"""What the ROS 2 server and its costmap both need from rclpy."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from rclpy.type_support import check_for_type_support

from planner.base.errors import InputError
from planner.ros.logs import log
from planner.ros.messages import Message

Result = TypeVar("Result")

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Connections:
    """A node's subscriptions, publishers, services and timers that are closed together."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._closers: list[Callable[[], object]] = []

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[Message], Any], qos: Any, group: Any = None
    ) -> None:
        subscription = self._node.create_subscription(kind, topic, callback, qos, callback_group=group)
        self._closers.append(partial(self._node.destroy_subscription, subscription))

    def publisher(self, kind: type, topic: str, qos: Any) -> Any:
        publisher = self._node.create_publisher(kind, topic, qos)
        self._closers.append(partial(self._node.destroy_publisher, publisher))
        return publisher

    def serve(self, kind: type, name: str, callback: Callable[[Message, Message], Any]) -> None:
        server = self._node.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())
        self._closers.append(partial(self._node.destroy_service, server))

    def repeat(self, seconds: float, callback: Callable[[], Any]) -> None:
        """By the wall clock, which goes on while a simulator is paused."""
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timer = self._node.create_timer(seconds, callback, MutuallyExclusiveCallbackGroup(), steady)
        self._closers.append(partial(self._node.destroy_timer, timer))

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()


class ParameterWatch:
    """Passes on what others set on a node, and shows the values that came from files."""

    def __init__(self, node: Node, on_change: Callable[[dict[str, Any]], None]) -> None:
        self._node, self._on_change = node, on_change
        self._showing = threading.local()
        node.add_on_set_parameters_callback(self._on_set)

    def show(self, parameters: Mapping[str, Any]) -> None:
        self._showing.is_on = True
        for name, value in parameters.items():
            with suppress(TypeError, OverflowError):  # YAML has values that a parameter cannot hold
                self._node.set_parameters([Parameter(name, value=value)])
        self._showing.is_on = False

    def _on_set(self, parameters: list[Parameter]) -> Message:
        try:
            if not getattr(self._showing, "is_on", False):
                self._on_change(values_of(parameters))
        except InputError as error:
            log.warning("refused a parameter: %s", error)
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def values_of(parameters: Any) -> dict[str, Any]:
    return {each.name: each.value.tolist() if hasattr(each.value, "tolist") else each.value for each in parameters}


async def in_pool(node: Node, pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any) -> Result:
    """Lets the node's executor go on meanwhile."""
    executor = node.executor
    finished = Future(executor=executor)

    def resume(_: object) -> None:
        finished.set_result(True)
        executor.wake()

    job = pool.submit(work, *arguments)
    job.add_done_callback(resume)
    await finished
    return job.result()


def spin(executor: SingleThreadedExecutor, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            executor.spin_once(timeout_sec=0.2)
        except InvalidHandle:  # another thread closed a connection
            continue
        except Exception as error:  # such as an answer to a client that has gone
            log.error("a request failed: %r", error)


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    """On a thread of its own."""
    executor, stop = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)
    thread = threading.Thread(target=spin, args=(executor, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        executor.wake()
        thread.join()


def set_if_present(message: Message, **fields: object) -> None:
    """For the fields that only some releases of nav2_msgs have."""
    for name, value in fields.items():
        if hasattr(message, name):
            setattr(message, name, value)


def installed(package: str, name: str) -> type | None:
    """A message's class, if this ROS 2 has it."""
    with suppress(ImportError, AttributeError):  # the latter also for ROS 1's, which Debian installs for all to see
        kind: type = getattr(import_module(f"{package}.msg"), name)
        check_for_type_support(kind)
        return kind
    return None
