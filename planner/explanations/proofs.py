"""Whether a search that found no path has shown that there is none.

A grid has only the cells' centres and eight directions, and the circle round a body is wider than the body.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from planner.base.arrays import CellPose
from planner.base.deadline import Deadline
from planner.base.errors import PlanningError
from planner.costmap.clearance import SIXTEENTHS
from planner.explanations.offers import has_route
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch

_UNSEEN_GAP_CELLS = 0.1  # the grid planner finds every gap that leaves a disc this much on each side


def holds_off_the_grid(
    scene: Scene, start: CellPose, goal: CellPose, widest_path: Callable[[], tuple[int, bool]]
) -> bool:
    """For a planner that has tried all that its grid allows. `widest_path` gives that function's answer."""
    if scene.graph.is_relaxed and not scene.graph.is_directed:
        return True
    robot, resolution = scene.config.robot, scene.map.resolution
    radius = (robot.inscribed_radius + robot.padding) / resolution
    narrowest, is_unknown = widest_path()
    if (
        narrowest < 0
        or is_unknown
        or (scene.world.clearance.item(narrowest) + 1) / SIXTEENTHS + math.sqrt(0.5) < radius
    ):
        return True  # no point of that cell has room, and no path is wider
    if scene.graph.is_directed:  # its steps do not use all the setback that a one-way zone allows
        return False
    slimmer = {"robot.radius": max(radius - _UNSEEN_GAP_CELLS, 0) * resolution, "robot.padding": 0}
    trial = Scene(scene.map, scene.config.updated(slimmer))
    try:
        return not has_route(trial, GridSearch(), [start, goal], Deadline(scene.config.search.timeout))
    except PlanningError:
        return False
