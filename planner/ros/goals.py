"""Takes a request's goals as the replaced planner would, and keeps to what the controller can follow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from planner.base.arrays import angle_between
from planner.base.errors import PlanningError
from planner.base.values import PoseLike
from planner.plans.plan import Plan
from planner.plans.sampling import distances
from planner.ros.logs import log, warn_throttled
from planner.ros.replies import Refusal
from planner.ros.settings import PlannerChoice

ALL_GOALS = -1
_ROUNDING_METRES = 1e-6
_OF_A_GOAL = "goal_blocked", "goal_outside_map", "unreachable"


def planned_through(
    plan_to: Callable[..., Plan], goals: list[PoseLike], choice: PlannerChoice, may_end_early: bool
) -> tuple[Plan, int]:
    """`plan_to` takes a goal and `via`. Returns also the index of the last goal that is reached, or ALL_GOALS."""

    def as_far_as(last: int) -> Plan:
        find = partial(plan_to, via=[_as_via(goals[at], goals[at + 1], choice) for at in range(last)])
        goal = goals[last] if choice.keeps_goal_yaw else goals[last][:2]
        return find(goal) if choice.may_reverse else _forwards(find, goal)

    best, reached, missed, trying = None, -1, len(goals), len(goals) - 1
    while missed - reached > 1:  # all the goals first, and then by bisection
        try:
            best, reached = as_far_as(trying), trying
        except PlanningError as error:
            if not (may_end_early and error.reason in _OF_A_GOAL and trying):
                raise
            missed, why = trying, str(error)
        trying = (reached + missed) // 2
    assert best
    if missed == len(goals):
        return best, ALL_GOALS
    log.warning("the plan ends after %d of %d goals: %s", missed, len(goals), why)
    return best, reached


def _as_via(pose: PoseLike, following: PoseLike, choice: PlannerChoice) -> PoseLike:
    """One that may be passed either way round is passed facing towards the next."""
    mode = choice.config.search.goal_heading_mode
    if len(pose) == 2 or mode == "free" or not choice.keeps_via_yaws:
        return pose[:2]
    x, y, yaw = pose
    is_backwards = angle_between(yaw, math.atan2(following[1] - y, following[0] - x)) > math.pi / 2
    return (x, y, yaw + math.pi) if mode == "either_way" and is_backwards else pose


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
