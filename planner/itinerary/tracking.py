"""When a robot counts as being at a place on the path that it follows."""

from __future__ import annotations

from typing import NamedTuple

from planner.base.arrays import CellPose, angle_between
from planner.scene.scene import Scene

_RADIANS_A_METRE = 2.0
_ROUNDING_METRES = 2e-5  # what six decimals in a file can do


class Tracking(NamedTuple):
    cells: float
    radians: float

    @classmethod
    def of(cls, scene: Scene) -> Tracking:
        """The error that is the controller's to correct."""
        return cls._within(max(scene.config.search.tracking_tolerance, _ROUNDING_METRES), scene)

    @classmethod
    def exact(cls, scene: Scene) -> Tracking:
        return cls._within(_ROUNDING_METRES, scene)

    @classmethod
    def _within(cls, metres: float, scene: Scene) -> Tracking:
        return cls(metres / scene.map.resolution, _RADIANS_A_METRE * metres)

    def covers(self, pose: CellPose, place: CellPose) -> bool:
        return abs(pose[0] - place[0]) <= self.cells and angle_between(pose[1], place[1]) <= self.radians
