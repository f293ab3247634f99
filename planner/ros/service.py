"""Every decision that a planning node makes, without ROS."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from planner.base import limits, values
from planner.base.arrays import Floats
from planner.base.deadline import Signal
from planner.base.errors import InputError, PlanningError, shown
from planner.collision.validity import check_path
from planner.core import Planner
from planner.maps.map_file import load_map
from planner.maps.occupancy import OccupancyMap
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan
from planner.queries.warmup import warm_up
from planner.ros.frames import FrameError, Frames, Lookup
from planner.ros.logs import log
from planner.ros.messages import Message, frame_of, map_from_grid, patch_from_update
from planner.ros.replies import Failure, PathCheck, Reply
from planner.ros.settings import NodeSettings

DEFAULT_FRAME = "map"
WITHOUT_UPDATES = "map_msgs is not installed, so only whole maps are heard, not updates to them"


class _Loaded(NamedTuple):
    planner: Planner
    frame: str


class _Refusal(Exception):
    def __init__(self, failure: Failure, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class PlanningService:
    """Takes ROS messages of either version. Once it is built, any thread may call it, and no request makes it raise.

    Building it compiles the planner, and loads `settings.map_file` as `file_map` if there is one.
    """

    def __init__(self, settings: NodeSettings, lookup: Lookup) -> None:
        self.settings, self._lookup = settings, lookup
        self._loaded: _Loaded | None = None
        self._why_no_map = "no map has arrived yet on the 'map' topic"
        self._map_lock = threading.Lock()
        self._clicked_start: Floats | None = None
        self._last_plan: Plan | None = None
        self.file_map = load_map(settings.map_file) if settings.map_file else None
        config, robot = settings.config, settings.config.robot
        warm_up(config)
        if self.file_map is not None:
            self._adopt(self.file_map, DEFAULT_FRAME)
        body = (
            f"a footprint of {len(robot.footprint)} corners" if robot.footprint else f"a radius of {robot.radius:g} m"
        )
        log.info("ready to plan with %s for %s", config.algorithm, body)

    def set_map(self, grid: Message) -> None:
        """Takes a `nav_msgs/OccupancyGrid`. A bad one is logged, and the map before it stays."""
        try:
            with self._map_lock:
                self._adopt(map_from_grid(grid), frame_of(grid) or DEFAULT_FRAME)
        except Exception as error:
            self._why_no_map = f"the only map so far was refused: {_classified(error, 'refused a map')[1]}"

    def update_map(self, update: Message) -> None:
        """Takes a `map_msgs/OccupancyGridUpdate`, which is how costmaps publish their changes."""
        try:
            with self._map_lock:
                if self._loaded and update.width and update.height:
                    self._loaded.planner.update(*patch_from_update(update))
        except Exception as error:
            _classified(error, "refused a map update")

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

        def stops(frames: Frames) -> list[Floats]:
            if planner_id and planner_id not in (known := self.settings.planner_plugins):
                raise _Refusal("invalid_planner", f"'planner_id' must be in {list(known)}, not {shown(planner_id)}")
            if not goals:
                raise _Refusal("no_goals", "the list of goals is empty")
            if len(goals) > limits.STATIONS:
                raise InputError(f"there are {len(goals):,} goals; the limit is {limits.STATIONS:,}")
            first = frames.robot(self.settings.robot_base_frame) if start is None else frames.pose("the start", start)
            via = [frames.pose(f"via pose {index}", goal) for index, goal in enumerate(goals[:-1])]
            return [first, *via, frames.pose("the goal", goals[-1])]

        return self._answer(stops, tolerance, cancel)

    def plan_to_click(self, goal: Message, cancel: Signal | None = None) -> Reply:
        """Plans to a goal from RViz. With no robot in TF, the start is the click before, or `set_clicked_start`'s."""

        def stops(frames: Frames) -> list[Floats]:
            end = frames.pose("the goal", goal)
            try:
                return [frames.robot(self.settings.robot_base_frame), end]
            except FrameError as error:
                if self._clicked_start is None:
                    self._clicked_start = end
                    raise FrameError(f"this click is the start, so click again for the goal ({error})") from None
                return [self._clicked_start, end]

        reply = self._answer(stops, 0.0, cancel)
        if reply.plan is not None:
            self._clicked_start = reply.plan.poses[-1]
        elif reply.failure in ("start_blocked", "start_outside_map"):
            self._clicked_start = None
        return reply

    def set_clicked_start(self, estimate: Message) -> None:
        """Takes RViz's pose estimate, a `geometry_msgs/PoseWithCovarianceStamped`."""
        try:
            frames = Frames(self._lookup, self._current().frame, 0.0)
            self._clicked_start = frames.poses("the pose estimate", [estimate.pose.pose], frame_of(estimate))[0]
        except Exception as error:
            _classified(error, "ignored a pose estimate")

    def check(self, path: Message) -> PathCheck:
        """Whether a `nav_msgs/Path` is safe, from its pose nearest the robot (or else its first) to its end."""
        try:
            planner, map_frame = self._current()
            if not path.poses:
                return PathCheck(False, message="the path is empty")
            if len(path.poses) > limits.WAYPOINTS:
                raise InputError(f"the path has {len(path.poses):,} poses; the limit is {limits.WAYPOINTS:,}")
            frames = Frames(self._lookup, map_frame, 0.0)
            frame = frame_of(path) or frame_of(path.poses[0]) or map_frame
            poses = frames.poses("the path", [stamped.pose for stamped in path.poses], frame)
            poses[:, 2] = np.nan_to_num(poses[:, 2])
            passed = 0
            with suppress(FrameError):
                robot = frames.robot(self.settings.robot_base_frame)
                passed = int(np.linalg.norm(poses[:, :2] - robot[:2], axis=1).argmin())
            model = MOTION_MODELS[planner.config.planner.motion_model]
            with self._map_lock:  # an update would change the costmap under us
                validity = check_path(planner.costmap, poses[passed:], model, self._escape_left(poses, passed))
        except Exception as error:
            return PathCheck(False, checked=False, message=_classified(error, "cannot check the path")[1])
        if validity.waypoint is None:
            return PathCheck(validity.valid)
        return PathCheck(False, invalid_indices=(passed + validity.waypoint,), message=validity.problem)

    def _escape_left(self, poses: Floats, passed: int) -> float:
        """A Path cannot say that it begins by backing off a wall, so our latest plan is recognised by its points."""
        plan = self._last_plan
        if plan is None or not np.array_equal(plan.poses[:, :2], poses[:, :2]):
            return 0.0
        driven = np.linalg.norm(np.diff(poses[: passed + 1, :2], axis=0), axis=1).sum()
        return max(plan.escape_length - float(driven), 0.0)

    def _answer(self, stops: Callable[[Frames], list[Floats]], tolerance: float, cancel: Signal | None) -> Reply:
        began, frame = time.monotonic(), DEFAULT_FRAME
        try:
            planner, frame = self._current()
            poses = stops(Frames(self._lookup, frame, self.settings.transform_timeout))
            start, *via, goal = [values.as_given(pose.tolist()) for pose in poses]
            self._last_plan = plan = planner.plan(
                start, goal, via, cancel=cancel, goal_tolerance=tolerance or None, previous=self._last_plan
            )
        except Exception as error:
            failure, message = _classified(error, "no plan")
            return Reply(None, frame, failure, message, time.monotonic() - began)
        return Reply(plan, frame, seconds=time.monotonic() - began)

    def _current(self) -> _Loaded:
        if self._loaded is None:
            raise _Refusal("no_map", self._why_no_map)
        return self._loaded

    def _adopt(self, new: OccupancyMap, frame: str) -> None:
        """Redoes only the rectangle that changed, if the new map lies where the old one does."""
        if self._loaded and self._loaded.frame == frame and _layout(self._loaded.planner.map) == _layout(new):
            changed = self._loaded.planner.map.data != new.data
            rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
            if rows.size:
                patch = new.data[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
                self._loaded.planner.update(patch, int(rows[0]), int(columns[0]))
            return
        first, self._loaded = self._loaded is None, _Loaded(Planner(new, self.settings.config), frame)
        if first:
            log.info("took a map of %d by %d cells in the frame %s", *new.data.shape[::-1], shown(frame))


def _layout(occupancy: OccupancyMap) -> tuple[object, ...]:
    return occupancy.data.shape, occupancy.resolution, occupancy.origin


def _classified(error: Exception, outcome: str) -> tuple[Failure, str]:
    """Logs what stopped a request, and names it."""
    failure: Failure
    if isinstance(error, PlanningError):
        failure = error.reason
    elif isinstance(error, _Refusal):
        failure = error.failure
    elif isinstance(error, FrameError):
        failure = "tf_error"
    elif isinstance(error, InputError):
        failure = "bad_request"
    else:
        log.error("%s, because of a fault in the planner", outcome, exc_info=error)
        return "internal_error", f"a fault in the planner: {error!r}"
    log.warning("%s: %s", outcome, error)
    return failure, str(error)
