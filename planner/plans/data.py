"""What a plan holds, apart from its files."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from planner.base.arrays import Bools, Floats
from planner.config.settings import MotionConfig, RobotConfig
from planner.plans.motion_models import MotionModel


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PlanData:
    poses: Floats
    """(N, 3): x, y and yaw."""
    reverse: Bools
    """(N,): whether each waypoint is reached driving backwards."""
    length: float
    cost: float
    """The search's cost, before smoothing."""
    algorithm: str
    motion_model: MotionModel
    """How the robot gets from one waypoint to the next."""
    robot: RobotConfig
    min_clearance: float
    """From the body to the nearest obstacle."""
    expansions: int = 0
    """Not saved: it depends on what was planned before, and a file does not."""
    escape_length: float = 0.0
    goal_offset: float = 0.0
    start_offset: float = 0.0
    """From the robot's pose to the first waypoint, which lies on the plan or the approach that it was following."""
    bound: float | None = None
    """`cost` is at most this many times the optimum; None promises nothing."""
    map_name: str = ""
    map_yaw: float = 0.0
    """Of the map's origin."""
    allow_unknown: bool = False
    inflate_unknown: bool | str = "auto"
    frame_id: str = "map"
    stops: list[int] = field(default_factory=list)
    """The waypoint at each via point."""
    times: Floats | None = None
    """(N,): seconds from the start. This and the next three are None for an untimed plan."""
    speeds: Floats | None = None
    """(N,): metres a second along the path, in either gear."""
    yaw_rates: Floats | None = None
    """(N,): radians a second, as each waypoint is reached."""
    motion: MotionConfig | None = None
    """The limits that the times keep."""

    @property
    def duration(self) -> float | None:
        """Seconds from the start to the goal; None if the plan is untimed."""
        return None if self.times is None else float(self.times[-1])

    @property
    def cusps(self) -> list[int]:
        """The waypoints at which the robot changes between forwards and backwards."""
        moves = np.flatnonzero(np.diff(self.poses[:, :2], axis=0).any(axis=1))
        return [int(index) for index in moves[1:][np.diff(self.reverse[moves + 1])]]
