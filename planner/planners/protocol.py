"""What the pipeline asks of a planner. Everything is in the cell frame, with lengths and costs in cells.

A new planner derives from `lines.LinePlanner` or `arcs.ArcPlanner`, and needs only its own `route`.
"""

from __future__ import annotations

import math
import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from planner.base.arrays import Bools, CellPose, Floats
from planner.base.deadline import Deadline
from planner.base.errors import InputError, PlanningError, Reason
from planner.motion.cost import path_cost, plain_floor
from planner.motion.steps import spaced
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.motion_models import Steps
from planner.plans.path import Path, joined
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch

_SAME_METRES = 3e-6


class Request(NamedTuple):
    poses: list[CellPose]
    """The start, and the poses to pass in order."""
    tolerance: float = 0.0
    """How far each but the first may move."""
    persists: bool = True
    """If not, the planner need not spend its time limit on a route that is unlikely to exist."""
    smooths: bool = False
    line_after: float = 0.0
    """The length of a line, or of a path that begins like one, that will follow the goal; negative backwards."""
    velocity: Velocity = AT_REST
    """At the start. The route should go on as it does, but the caller tests that."""


@dataclass(slots=True)
class Route:
    path: Path
    """Safe, in no more steps than its shape needs, and with a stop at each pose between the ends."""
    poses: list[CellPose]
    """Those requested. One that the robot does not take as it was asked has the yaw that it does take, or NaN."""
    cost: float
    expansions: int = 0
    escape_length: float = 0.0
    """Of the path's first part, if the start touches an obstacle."""
    goal_moved: bool = False
    bound: float | None = None
    """The most by which `cost` can exceed the optimum, as a factor; None promises nothing."""

    def spaced_path(self, spacing: float) -> Path:
        """With waypoints at most so far apart, and the yaws of `poses`."""
        return spaced(self.path, spacing).with_yaws([yaw for _, yaw in self.poses])

    @property
    def end(self) -> CellPose:
        """Where the robot is at the last, with the yaw that it was asked to take there if the path lacks that."""
        (point, yaw), asked_yaw = self.path.pose(-1), self.poses[-1][1]
        return point, yaw if math.isnan(asked_yaw) else asked_yaw

    def then(self, onward: Route, *, stops_between: bool) -> Route:
        """This route, and one that starts where it ends."""
        return Route(
            joined([self.path, onward.path], at_stops=stops_between),
            [*self.poses[: None if stops_between else -1], *onward.poses[1:]],
            self.cost + onward.cost,
            self.expansions + onward.expansions,
            self.escape_length,
            onward.goal_moved,
        )


class Evidence(NamedTuple):
    """What a search knows of its failure."""

    is_proven: bool = False
    """It has tried all that its grid allows, from the start as given. If not, no route was found."""
    barrier: complex | None = None
    """Where the body does not get through, though its inscribed disc does."""
    approach: float = 0.0
    """The signed length of the line that a blocked goal was to be reached by."""
    tolerance: float = 0.0
    """How far the goal was allowed to move."""


class Blocked(Exception):
    """One leg of a route has no answer. It becomes a PlanningError that explains itself."""

    def __init__(
        self, reason: Reason, start: CellPose, goal: CellPose, goal_name: str = "", evidence: Evidence | None = None
    ) -> None:
        super().__init__(reason)
        self.reason, self.start, self.goal, self.goal_name = reason, start, goal, goal_name
        self.evidence = evidence or Evidence()


class UntilTimeout:
    """A context for work on a route that is already safe. The time limit ends the work, and not the query."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, PlanningError) and error.reason == "timeout"


class Field(Protocol):
    """The result of one search from some goals. Thread-safe."""

    def costs(self) -> Floats:
        """From each cell to the nearest goal, in metres."""

    def route_from(self, start: CellPose, deadline: Deadline) -> tuple[int, Route]:
        """The index of the nearest goal, and the finished route to it. Raises Blocked."""


class RoutePlanner(ABC):
    """Serves one query, on one thread. Each method checks the deadline every few milliseconds."""

    looks_ahead: ClassVar[bool]
    """Whether the best pose at a stop depends on the next leg, even if the robot halts there."""
    trial_seconds: ClassVar[float] = math.inf
    """How long a search may take that only serves to explain a failure."""

    def __init__(self, scene: Scene, grid_search: GridSearch, deadline: Deadline) -> None:
        """`grid_search` is the planner's own for this query, and may still hold the last one's costs."""
        self.scene, self.grid_search, self.deadline = scene, grid_search, deadline

    @abstractmethod
    def route(self, request: Request) -> Route:
        """Searches and smooths. Raises Blocked."""

    @classmethod
    @abstractmethod
    def is_clear(cls, scene: Scene, path: Path) -> bool:
        """Whether a short path whose ends are on the map keeps the guarantee."""

    @abstractmethod
    def open_floor_turns(self, start: CellPose, goal: CellPose) -> list[float]:
        """The changes of heading between two poses if there were no obstacles."""

    @abstractmethod
    def path_along(self, steps: Steps) -> Path:
        """One or more motions as a path of its own motion model, with their yaws. It does not look at the map."""

    @property
    def bound(self) -> float | None:
        """That of its routes."""
        return None

    @property
    def reverse_penalty(self) -> float:
        return 0.0

    def cost_of(self, path: Path) -> float:
        """By the floor under the reference point, and the gear."""
        floor = plain_floor(self.scene.world, self.scene.config.search.cost_penalty, self.reverse_penalty)
        return path_cost(floor, path.steps)

    def request(self, poses: list[CellPose], **options: Any) -> Request:
        """As the settings ask. Two places that differ only by a file's rounding become one, with no drive between."""
        same = _SAME_METRES / self.scene.map.resolution
        merged = accumulate(poses, lambda last, pose: (last[0], pose[1]) if abs(pose[0] - last[0]) < same else pose)
        return Request(list(merged), smooths=self.scene.config.smoothing.enabled, **options)

    def route_of(self, path: Path) -> Route:
        """For a path with no stops that is known to be safe."""
        return Route(path, [path.pose(0), path.pose(-1)], self.cost_of(path))

    def field(self, goals: list[CellPose]) -> Field:
        """Raises Blocked for a goal that does not fit."""
        raise InputError(
            f"{self.scene.config.algorithm} has no cost field, as its costs are not the grid's; "
            "set 'search.algorithm' to astar"
        )

    def known_costs(self, poses: list[CellPose]) -> tuple[Floats, Bools]:
        """Metres `[from, to]` where it has a quicker means than `route`, and which pairs are left to that."""
        is_own = np.eye(len(poses), dtype=np.bool_)
        return np.where(is_own, 0.0, math.inf), ~is_own

    def warm_up(self) -> None:  # noqa: B027
        """Calls the kernels that ordinary queries do not reach, so that they are compiled."""


def planner_class(scene: Scene) -> type[RoutePlanner]:
    return _resolved(scene.planner.implementation)


def planner_for(scene: Scene, deadline: Deadline, grid_search: GridSearch | None = None) -> RoutePlanner:
    return planner_class(scene)(scene, grid_search or GridSearch(), deadline)


@cache
def _resolved(name: str) -> type[RoutePlanner]:
    found: type[RoutePlanner] = pkgutil.resolve_name(name)
    return found
