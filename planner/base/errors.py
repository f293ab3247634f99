"""The three kinds of failure: the input is bad, a valid query has no plan, or the planner is at fault."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Reason = Literal[
    "start_outside_map", "goal_outside_map", "start_blocked", "goal_blocked", "unreachable", "timeout", "cancelled"
]
Cause = Literal["narrow", "unknown", "walled_off", "manoeuvre", "one_way", "marks", "too_fast", "traffic"]

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxstring, _brief.maxother = 2, 60, 60


def shown(value: object) -> str:
    """A user's value as one short line, however large or deep it is."""
    return " ".join(_brief.repr(value).split("\n"))


class InputError(ValueError):
    """A file, setting or argument is wrong. The message is one line that names it."""


class PlannerFault(RuntimeError):
    """A bug in the planner, such as a finished plan that fails its final check. The query may well have a plan.

    It is not a PlanningError, so that no code which tries alternatives takes it for a dead end.
    """


@dataclass(frozen=True)
class Diagnosis:
    """Why there is no plan. Places are in the map's frame, and lengths in metres."""

    message: str
    cause: Cause | None = None
    bottleneck: tuple[float, float] | None = None
    width: float | None = None
    needed_width: float | None = None
    nearest: tuple[float, ...] | None = None
    bounds: tuple[float, float, float, float] | None = None
    is_proven: bool = False


class PlanningError(Exception):
    """There is no plan. `reason` is set at once; the message and other fields are worked out when first read."""

    def __init__(self, reason: Reason, diagnosis: Diagnosis | Callable[[], Diagnosis] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self._diagnosis = diagnosis or Diagnosis(reason.replace("_", " "))

    @property
    def diagnosis(self) -> Diagnosis:
        known = self._diagnosis
        if callable(known):
            known = self._diagnosis = known()
        return known

    @property
    def cause(self) -> Cause | None:
        """What makes a goal unreachable, or `too_fast` for a robot that cannot stop."""
        return self.diagnosis.cause

    @property
    def is_proven(self) -> bool:
        """For an unreachable goal: whether there is certainly no path. If not, none was found."""
        return self.diagnosis.is_proven

    @property
    def bottleneck(self) -> tuple[float, float] | None:
        """The narrowest point of the widest path to the goal, where that enters unknown space, or a mark on it."""
        return self.diagnosis.bottleneck

    @property
    def width(self) -> float | None:
        """How wide the bottleneck is."""
        return self.diagnosis.width

    @property
    def needed_width(self) -> float | None:
        """How wide the robot is, with its padding."""
        return self.diagnosis.needed_width

    @property
    def nearest(self) -> tuple[float, ...] | None:
        """The nearest pose where the robot fits, for a blocked start or goal."""
        return self.diagnosis.nearest

    @property
    def bounds(self) -> tuple[float, float, float, float] | None:
        """The map's (min x, min y, max x, max y), for a pose outside it."""
        return self.diagnosis.bounds

    def __str__(self) -> str:
        return self.diagnosis.message

    def __reduce__(self) -> tuple[Any, ...]:
        return PlanningError, (self.reason, self.diagnosis)
