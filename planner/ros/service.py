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
from planner.maps.site import Site
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan
from planner.queries.verdict import Remainder, remainder_of
from planner.queries.warmup import warm_up
from planner.ros.costmap_service import CostmapService
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.goals import planned_through
from planner.ros.logs import log
from planner.ros.messages import Message, frame_of
from planner.ros.odometry import Odometry
from planner.ros.path_check import PathQuestion, check_poses
from planner.ros.replies import PathCheck, Refusal, Reply, classified
from planner.ros.settings import NodeSettings
from planner.ros.speed_limits import SpeedLimit, SpeedLimiter

WITHOUT_UPDATES = "map_msgs is not installed, so only whole maps are heard, not updates to them"


class _Query(NamedTuple):
    poses: list[Floats]
    """The start, any via poses, and the goal."""
    starts_at_robot: bool
    may_end_early: bool = False


class PlanningService(CostmapService):
    """Adds plans to the costmap. Building it compiles the planners. After that, no request makes it raise."""

    def __init__(self, settings: NodeSettings, lookup: Lookup, clock: Callable[[], float] = time.time) -> None:
        super().__init__(settings, lookup, clock)
        self.odometry = Odometry(clock)
        self._clicked_start: Floats | None = None
        self._last_plans: dict[str, Plan] = {}
        """By planner, with the latest last."""
        self._speed_limiter = SpeedLimiter()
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
        through_poses: bool = False,
    ) -> Reply:
        """Plans through `geometry_msgs/PoseStamped`s, from `start` or else from where TF has the robot.

        A `tolerance` of 0 leaves `search.goal_tolerance` in force. A plan `through_poses` may be a partial one.
        """

        def query(frames: Frames) -> _Query:
            if not goals:
                raise Refusal("no_goals", "the list of goals is empty")
            if len(goals) > limits.STATIONS:
                raise InputError(f"there are {len(goals):,} goals; the limit is {limits.STATIONS:,}")
            first = frames.robot(self.settings.robot_base_frame) if start is None else frames.pose("the start", start)
            via = [frames.pose(f"via pose {index}", goal) for index, goal in enumerate(goals[:-1])]
            return _Query([first, *via, frames.pose("the goal", goals[-1])], start is None, through_poses)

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
            if problem := self._why_stale():  # a behaviour tree would not wait for a reading to be applied
                raise Refusal("stale", problem)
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

    @property
    def has_speed_limits(self) -> bool:
        """Whether there can be one, or one that is in force has yet to be lifted."""
        site = self._own_site or Site()
        kinds = [each.kind for each in self.settings.layers.filters] + [mask.kind for mask in site.masks]
        return bool("speed" in kinds or any(zone.max_speed for zone in site.zones) or self._speed_limiter.limit.value)

    def speed_limit(self) -> SpeedLimit:
        """Where the robot is, or is about to be. While that is not known, the last one stays."""
        settings = self.settings
        with suppress(Refusal, FrameError):
            x, y, yaw = self._frames(0.0).robot(settings.robot_base_frame)
            costmap, way, lookahead_m = self._planner().costmap, np.array([complex(x, y)]), 0.0
            if settings.layers.lookahead and (plan := next(reversed(self._last_plans.values()), None)):
                rest = remainder_of(costmap.map, plan.poses, plan.motion_model, plan.robot, (x, y, yaw)).poses
                way = np.append(way, rest[:, :2] @ (1, 1j))
                lookahead_m = settings.layers.lookahead.metres(self.odometry.last_speed)
            self._speed_limiter.update(costmap, way, lookahead_m)
        return self._speed_limiter.limit

    def _last_plans_without(self, planner_id: str) -> dict[str, Plan]:
        return {key: plan for key, plan in self._last_plans.items() if key != planner_id}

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
            self._follow_maps()
            frame = self._live.frame
            if not choice:
                known = list(settings.planners)
                raise Refusal("invalid_planner", f"'planner_id' must be in {known}, not {shown(planner_id)}")
            self._wait_until_current(settings.costmap_update_timeout, cancel)
            poses, starts_at_robot, may_end_early = query(self._frames(settings.transform_timeout))
            start, *goals = [values.as_given(pose.tolist()) for pose in poses]
            choice = self.settings.planners.get(planner_id, choice)  # the body may have changed during the waits
            is_driving = starts_at_robot and choice.config.motion.max_speed is not None
            velocity = self.odometry.velocity(settings.odom_topic, settings.transform_tolerance) if is_driving else None
            plan_to = partial(
                self._planner(choice.config).plan,
                start,
                cancel=cancel,
                goal_tolerance=tolerance or None,
                previous=self._last_plans.get(planner_id),
                velocity=velocity,
            )
            plan, reached = planned_through(plan_to, goals, choice, may_end_early and settings.allows_partial_plans)
        except Exception as error:
            failure, message = classified(error, "no plan")
            if failure == "internal_error":  # keeping to the last plan might bring the fault back with every request
                self._last_plans = self._last_plans_without(planner_id)
            return Reply(None, frame, failure, message, time.monotonic() - began, choice)
        self._last_plans = self._last_plans_without(planner_id) | {planner_id: plan}
        return Reply(plan, frame, seconds=time.monotonic() - began, last_reached_index=reached)
