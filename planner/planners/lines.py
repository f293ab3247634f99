"""What planners share whose robot is a disc that drives straight lines, and turns on the spot between them."""

from __future__ import annotations

import cmath
import math

import numpy as np

from planner.base.arrays import CellPose, turns_through
from planner.collision.body import lines_are_clear
from planner.collision.one_way import first_breach
from planner.motion.steps import divided, end_of, polyline
from planner.planners.protocol import RoutePlanner
from planner.plans.motion_models import ARCS, LINES, Steps
from planner.plans.path import Path
from planner.scene.scene import Scene

_CHORD_METRES, _CHORD_RADIANS = 0.095, 0.05
CHORD_SAG_METRES = _CHORD_METRES * _CHORD_RADIANS / 8
"""The farthest that `along_chords` strays from its arcs."""
_TANGENT_METRES = 0.004


class LinePlanner(RoutePlanner):
    """For the motion model `lines`."""

    looks_ahead = False

    @classmethod
    def is_clear(cls, scene: Scene, path: Path) -> bool:
        return lines_are_clear(scene.world, path.waypoints) and not first_breach(scene.costmap, path.steps)

    def open_floor_turns(self, start: CellPose, goal: CellPose) -> list[float]:
        """The turns on the spot before and after a straight line, where a heading is given."""
        facing = goal[0] - start[0]
        return turns_through([start[1], cmath.phase(facing) if facing else math.nan, goal[1]])

    def path_along(self, steps: Steps) -> Path:
        parts = divided(steps, _CHORD_METRES / self.scene.map.resolution, _CHORD_RADIANS)
        arcs = Path.of_steps(parts, end_of(parts), ARCS)
        return Path.through(arcs.points, arcs.yaws, LINES, arcs.reverse)

    def along_chords(self, steps: Steps, end: complex, has_first_yaw: bool, has_last_yaw: bool) -> Path:
        """Short lines that follow some arcs. At an end that has a yaw they are tangent, which saves a turn there."""
        metre = 1 / self.scene.map.resolution
        parts = divided(steps, _CHORD_METRES * metre, _CHORD_RADIANS)
        parts = parts[parts["length"] != 0]
        if not len(parts):
            return polyline(np.array([end]))
        first, last = (min(_TANGENT_METRES * metre, parts["length"].item(at) / 4) for at in (0, -1))
        head = [parts["point"].item(0) + cmath.rect(first, parts["yaw"].item(0))] * has_first_yaw
        tail = [end - cmath.rect(last, end_of(parts)[1])] * has_last_yaw
        return polyline(np.concatenate((parts["point"][:1], head, parts["point"][1:], tail, [end])), keeps_all=False)
