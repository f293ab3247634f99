"""What the service answers, and Nav2's numbers for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from planner.base.errors import Reason
from planner.plans.plan import Plan
from planner.ros.messages import Message, fill_path

Failure = Reason | Literal["no_map", "no_goals", "bad_request", "invalid_planner", "tf_error", "internal_error"]

_UNKNOWN = 200
_TO_POSE_CODES: dict[Failure | None, int] = {
    "invalid_planner": 201,
    "tf_error": 202,
    "start_outside_map": 203,
    "goal_outside_map": 204,
    "start_blocked": 205,
    "goal_blocked": 206,
    "timeout": 207,
    "unreachable": 208,
    "no_goals": 209,
}


@dataclass(frozen=True)
class Reply:
    """A plan in the frame `frame_id`, or a `failure` with a `message` for people."""

    plan: Plan | None = None
    frame_id: str = ""
    failure: Failure | None = None
    message: str = ""
    seconds: float = 0.0

    def error_code(self, *, through_poses: bool = False) -> int:
        """The code for `ComputePathToPose`, or for `ComputePathThroughPoses`."""
        if self.failure in (None, "cancelled"):
            return 0
        return _TO_POSE_CODES.get(self.failure, _UNKNOWN) + (100 if through_poses else 0)

    def fill_path(self, path: Message, new_pose_stamped: Callable[[], Message]) -> Message:
        """Writes the plan into a `nav_msgs/Path`, which stays empty after a failure, and returns that."""
        path.header.frame_id = self.frame_id
        return path if self.plan is None else fill_path(path, self.plan, new_pose_stamped, self.frame_id)


@dataclass(frozen=True)
class PathCheck:
    """`checked` is false if the question could not be answered; `invalid_indices` holds the first unsafe pose."""

    valid: bool
    checked: bool = True
    invalid_indices: tuple[int, ...] = ()
    message: str = ""
