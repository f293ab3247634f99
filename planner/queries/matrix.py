"""Costs between all pairs of stations, for any robot."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from planner.base.arrays import Floats
from planner.base.deadline import Deadline
from planner.base.errors import PlanningError
from planner.base.values import Pose
from planner.collision.body import disc_fits
from planner.planners.grid.gaps import may_have_gaps
from planner.planners.protocol import Blocked, planner_class
from planner.planners.scene import Scene
from planner.queries.fields import grid_cost_matrix
from planner.search.grid.search import GridSearch, each_with_a_search


def cost_matrix(scene: Scene, stations: list[Pose]) -> Floats:
    """`[from, to]`: the cost of the plan between every two, and inf where there is none."""
    stops = [scene.map.pose_to_cells(station) for station in stations]
    if scene.config.planner.searches_headings:
        matrix = np.where(np.eye(len(stops), dtype=np.bool_), 0.0, math.inf)
        is_usable, tolerance = [scene.map.contains(point) for point, _ in stops], scene.config.search.goal_tolerance
    else:  # one flood serves a whole column, but knows nothing of gaps off the cells' centres
        matrix = grid_cost_matrix(scene, stations)
        has_gaps = bool(np.isinf(matrix).any()) and may_have_gaps(scene)
        is_usable, tolerance = [has_gaps and disc_fits(scene.world, point) for point, _ in stops], 0.0

    def fill_column(search: GridSearch, goal: int) -> None:
        """The searches share the grid's costs to their goal."""
        for start in np.flatnonzero(np.isinf(matrix[:, goal]) & is_usable).tolist():
            planner = planner_class(scene.config.planner)(scene, search, Deadline(scene.config.search.timeout))
            with suppress(Blocked, PlanningError):
                route = planner.search([stops[start], stops[goal]], tolerance / scene.map.resolution)
                matrix[start, goal] = route.cost * scene.map.resolution

    if any(is_usable):
        each_with_a_search(scene.graph, fill_column, np.flatnonzero(is_usable).tolist())
    return matrix
