"""What the service answers, and Nav2's numbers for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from planner.base.errors import InputError, PlannerFault, PlanningError, Reason
from planner.plans.plan import Plan
from planner.ros.frames import FrameError
from planner.ros.logs import log
from planner.ros.messages import Message, fill_path
from planner.ros.settings import PlannerChoice

Failure = (
    Reason
    | Literal["too_fast", "no_map", "no_goals", "bad_request", "invalid_planner", "tf_error", "stale", "internal_error"]
)

_UNKNOWN = 200
_TO_POSE_CODES: dict[Failure | None, int] = {
    "invalid_planner": 201,
    "tf_error": 202,
    "start_outside_map": 203,
    "goal_outside_map": 204,
    "start_blocked": 205,
    "goal_blocked": 206,
    "timeout": 207,
    "stale": 207,
    "unreachable": 208,
    "too_fast": 208,  # behaviour trees then let the robot stop, and ask again
    "no_goals": 209,
}


class Refusal(Exception):
    """A request that is turned down before any search."""

    def __init__(self, failure: Failure, message: str) -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class Reply:
    """A plan in the frame `frame_id`, or a `failure` with a `message` for people."""

    plan: Plan | None = None
    frame_id: str = ""
    failure: Failure | None = None
    message: str = ""
    seconds: float = 0.0
    planner: PlannerChoice | None = None
    """The one that failed."""
    last_reached_index: int = -1
    """Of the goals, if the plan is partial."""

    def error_code(self, *, through_poses: bool = False) -> int:
        """The code for `ComputePathToPose`, or for `ComputePathThroughPoses`."""
        if self.failure in (None, "cancelled"):
            return 0
        failure = "unreachable" if self._was_no_valid_path else self.failure
        return _TO_POSE_CODES.get(failure, _UNKNOWN) + (100 if through_poses else 0)

    @property
    def _was_no_valid_path(self) -> bool:
        """Whether the replaced planner says that of this blocked start or goal, upon which trees start a recovery."""
        if not self.planner:
            return False
        kind, has_tolerance = self.planner.replaced_kind, self.planner.config.search.goal_tolerance > 0
        if self.failure == "start_blocked":
            return "navfn" in kind or "thetastar" in kind
        return self.failure == "goal_blocked" and ("navfn" in kind or ("smac" in kind and has_tolerance))

    def fill_path(self, path: Message, new_pose_stamped: Callable[[], Message]) -> Message:
        """Writes the plan into a `nav_msgs/Path`, which stays empty after a failure, and returns that."""
        path.header.frame_id = self.frame_id
        return path if self.plan is None else fill_path(path, self.plan, new_pose_stamped, self.frame_id)


@dataclass(frozen=True)
class PathCheck:
    """`checked` is false if the question could not be answered; `invalid_indices` holds the unsafe poses."""

    valid: bool
    checked: bool = True
    invalid_indices: tuple[int, ...] = ()
    message: str = ""


def classified(error: Exception, outcome: str) -> tuple[Failure, str]:
    """Logs what stopped a request, and names it."""
    failure: Failure
    if isinstance(error, PlanningError):
        failure = "too_fast" if error.cause == "too_fast" else error.reason
    elif isinstance(error, Refusal):
        failure = error.failure
    elif isinstance(error, FrameError):
        failure = "tf_error"
    elif isinstance(error, InputError):
        failure = "bad_request"
    else:
        log.error("%s, because of a fault in the planner", outcome, exc_info=error)
        return "internal_error", f"a fault in the planner: {error if isinstance(error, PlannerFault) else repr(error)}"
    log.warning("%s: %s", outcome, error)
    return failure, str(error)
