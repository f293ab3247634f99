"""Every decision that a planning node makes, without ROS."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from planner.base import limits, values
from planner.base.arrays import Floats
from planner.base.deadline import Signal
from planner.base.errors import InputError, shown
from planner.config.settings import Config
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan
from planner.plans.sampling import distances
from planner.queries.verdict import Remainder, remainder_of
from planner.queries.warmup import warm_up
from planner.ros.costmap_service import CostmapService
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.logs import log, warn_throttled
from planner.ros.messages import Message, frame_of
from planner.ros.odometry import Odometry
from planner.ros.path_check import PathQuestion, check_poses
from planner.ros.replies import PathCheck, Refusal, Reply, classified
from planner.ros.settings import NodeSettings

WITHOUT_UPDATES = "map_msgs is not installed, so only whole maps are heard, not updates to them"
_ROUNDING_METRES = 1e-6


class _Query(NamedTuple):
    poses: list[Floats]
    """The start, any via poses, and the goal."""
    starts_at_robot: bool


class PlanningService(CostmapService):
    """Adds plans to the costmap. Building it compiles the planners. After that, no request makes it raise."""

    def __init__(self, settings: NodeSettings, lookup: Lookup, clock: Callable[[], float] = time.time) -> None:
        super().__init__(settings, lookup, clock)
        self.odometry = Odometry(clock)
        self._clicked_start: Floats | None = None
        self._last_plans: dict[str, Plan] = {}
        """By planner, with the latest last."""
        self._warm: set[tuple[object, ...]] = set()
        self.warm_up()
        robot = settings.config.robot
        body = (
            f"a footprint of {len(robot.footprint)} corners" if robot.footprint else f"a radius of {robot.radius:g} m"
        )
        algorithms = dict.fromkeys(choice.config.algorithm for choice in settings.planners.values())
        log.info("ready to plan with %s for %s", " and ".join(algorithms), body)

    def warm_up(self) -> None:
        """Compiles what the present settings need. After a `change`, that spares the next plan the wait."""
        for config, *_ in self.settings.planners.values():
            kind = config.planner, config.search.strategy, bool(config.robot.footprint), config.motion.max_speed is None
            if kind not in self._warm:
                self._warm.add(kind)
                warm_up(config)

    def plan(
        self,
        goals: Sequence[Message],
        start: Message | None = None,
        *,
        planner_id: str = "",
        tolerance: float = 0.0,
        cancel: Signal | None = None,
    ) -> Reply:
        """Plans through `geometry_msgs/PoseStamped`s, from `start` or else from where TF has the robot.

        A `tolerance` of 0 leaves `search.goal_tolerance` in force.
        """

        def query(frames: Frames) -> _Query:
            if not goals:
                raise Refusal("no_goals", "the list of goals is empty")
            if len(goals) > limits.STATIONS:
                raise InputError(f"there are {len(goals):,} goals; the limit is {limits.STATIONS:,}")
            first = frames.robot(self.settings.robot_base_frame) if start is None else frames.pose("the start", start)
            via = [frames.pose(f"via pose {index}", goal) for index, goal in enumerate(goals[:-1])]
            return _Query([first, *via, frames.pose("the goal", goals[-1])], start is None)

        return self._answer(query, planner_id, tolerance, cancel)

    def plan_to_click(self, goal: Message, cancel: Signal | None = None) -> Reply:
        """Plans to a goal from RViz. With no robot in TF, the start is the click before, or `set_clicked_start`'s."""

        def query(frames: Frames) -> _Query:
            end = frames.pose("the goal", goal)
            try:
                return _Query([frames.robot(self.settings.robot_base_frame), end], True)
            except FrameError as error:
                if self._clicked_start is None:
                    self._clicked_start = end
                    raise FrameError(f"this click is the start, so click again for the goal ({error})") from None
                return _Query([self._clicked_start, end], False)

        reply = self._answer(query, "", 0.0, cancel)
        if reply.plan is not None:
            self._clicked_start = reply.plan.poses[-1]
        elif reply.failure in ("start_blocked", "start_outside_map"):
            self._clicked_start = None
        return reply

    def set_clicked_start(self, estimate: Message) -> None:
        """Takes RViz's pose estimate, a `geometry_msgs/PoseWithCovarianceStamped`."""
        try:
            frames = self._frames(0.0)
            self._clicked_start = frames.poses("the pose estimate", [estimate.pose.pose], frame_of(estimate))[0]
        except Exception as error:
            classified(error, "ignored a pose estimate")

    def check(self, path: Message, question: PathQuestion | None = None) -> PathCheck:
        """Whether a `nav_msgs/Path` is safe, from the robot's place on it (or else its first pose) to its end."""
        try:
            frames = self._frames(0.0)
            if not path.poses:
                return PathCheck(False, checked=False, message="the path is empty")
            if len(path.poses) > limits.WAYPOINTS:
                raise InputError(f"the path has {len(path.poses):,} poses; the limit is {limits.WAYPOINTS:,}")
            self._wait_until_current(0.0)
            frame = frame_of(path) or frame_of(path.poses[0]) or self._live.frame
            poses = frames.poses("the path", [stamped.pose for stamped in path.poses], frame)
            poses[:, 2] = np.nan_to_num(poses[:, 2])
            config, escape_m = self._origin_of(poses)
            with self._live.lock:
                costmap, rest = self._planner(config).costmap, Remainder(0, 0.0, 0.0, poses)
                with suppress(FrameError):
                    x, y, yaw = frames.robot(self.settings.robot_base_frame)
                    model = MOTION_MODELS[config.planner.motion_model]
                    rest = remainder_of(costmap.map, poses, model, config.robot, (x, y, yaw))
                escape_m = max(escape_m - rest.driven_m, 0.0)
                check = check_poses(costmap, rest.poses, escape_m, question or PathQuestion(), self.settings.layers)
        except Exception as error:
            return PathCheck(False, checked=False, message=classified(error, "cannot check the path")[1])
        indices = tuple(rest.passed + index for index in check.invalid_indices)
        return dataclasses.replace(check, invalid_indices=indices)

    def _origin_of(self, poses: Floats) -> tuple[Config, float]:
        """Which planner made a path, and the length of its escape. A Path says neither, but its points do."""
        planners = self.settings.planners
        made = [(planners[key].config, plan) for key, plan in self._last_plans.items() if key in planners]
        for config, plan in reversed(made):
            if np.array_equal(plan.poses[:, :2], poses[:, :2]):
                return config, plan.escape_length
        return made[-1][0] if made else self.settings.config, 0.0

    def _answer(
        self, query: Callable[[Frames], _Query], planner_id: str, tolerance: float, cancel: Signal | None
    ) -> Reply:
        began, frame, settings = time.monotonic(), self.settings.global_frame, self.settings
        planner_id = planner_id or next(iter(settings.planners))
        choice = settings.planners.get(planner_id)
        try:
            frame = self._live.frame
            if not choice:
                known = list(settings.planners)
                raise Refusal("invalid_planner", f"'planner_id' must be in {known}, not {shown(planner_id)}")
            self._wait_until_current(settings.costmap_update_timeout, cancel)
            poses, starts_at_robot = query(self._frames(settings.transform_timeout))
            start, *via, goal = [values.as_given(pose.tolist()) for pose in poses]
            choice = self.settings.planners.get(planner_id, choice)  # the body may have changed during the waits
            is_driving = starts_at_robot and choice.config.motion.max_speed is not None
            velocity = self.odometry.velocity(settings.odom_topic, settings.transform_tolerance) if is_driving else None
            plan_to = partial(
                self._planner(choice.config).plan,
                start,
                via=via if choice.keeps_via_yaws else [pose[:2] for pose in via],
                cancel=cancel,
                goal_tolerance=tolerance or None,
                previous=self._last_plans.get(planner_id),
                velocity=velocity,
            )
            goal = goal if choice.keeps_goal_yaw else goal[:2]
            plan = plan_to(goal) if choice.may_reverse else _forwards(plan_to, goal)
        except Exception as error:
            failure, message = classified(error, "no plan")
            return Reply(None, frame, failure, message, time.monotonic() - began, choice)
        others = {key: other for key, other in self._last_plans.items() if key != planner_id}
        self._last_plans = others | {planner_id: plan}
        return Reply(plan, frame, seconds=time.monotonic() - began)


def _forwards(plan_to: Callable[[Sequence[float]], Plan], goal: Sequence[float]) -> Plan:
    """A grid planner would lead forwards to the goal's place, so its heading gives way if that takes reversing."""
    place = _first_reversing(plan := plan_to(goal))
    if place and len(goal) > 2 and not (place := _first_reversing(plan := plan_to(goal[:2]))):
        warn_throttled(
            "heading", "the goal's heading takes reversing, which the controller cannot do, so the plan ends at another"
        )
    if place:
        raise Refusal(
            "unreachable",
            f"the robot has to reverse at ({place[0]:.2f}, {place[1]:.2f}), which the controller cannot do",
        )
    return plan


def _first_reversing(plan: Plan) -> list[float] | None:
    """An escape does not count: its few centimetres are the localiser's error."""
    reverses = np.flatnonzero(plan.reverse & (distances(plan) > plan.escape_length + _ROUNDING_METRES))
    return plan.poses[reverses[0] - 1, :2].tolist() if len(reverses) else None
