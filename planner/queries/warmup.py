"""A small scene on which a robot meets every kernel that it can need."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from planner.base.deadline import Deadline
from planner.base.errors import PlanningError
from planner.collision.validity import check_plan
from planner.config.settings import Config
from planner.keepout import with_keepout
from planner.maps.occupancy import OccupancyMap
from planner.maps.site import Site
from planner.planners.protocol import Blocked, planner_class
from planner.planners.scene import Scene
from planner.queries.explain import diagnose
from planner.queries.matrix import cost_matrix
from planner.queries.pipeline import plan_through
from planner.queries.tightest import tightest_spot
from planner.search.grid.preparation import build_landmarks
from planner.search.grid.search import GridSearch
from planner.sensing.observations import Erasure, Rays


def warm_up(config: Config) -> None:
    """Compiles, or loads from the cache, everything that a Planner with these settings can need."""
    robot = config.robot
    cell_m = max(robot.circumscribed_radius + robot.padding, robot.min_turning_radius, 0.1) / 4
    data = np.zeros((60, 90), np.int8)
    data[:36, 40] = data[:30, 70] = data[31:, 70] = 100  # a wall to go round, and one whose gap is too narrow
    settings = {"costmap.inflation_radius": 6 * cell_m, "export.spacing": cell_m, "search.timeout": 60}
    config = config.updated(settings)
    zone = OccupancyMap([[100]], 6 * cell_m, (22 * cell_m, 40 * cell_m))
    scene = Scene(with_keepout(OccupancyMap(data, cell_m), zone, config), config)
    scene.graph.landmarks, search = build_landmarks(scene.graph), GridSearch(data.size)
    cells = (15, 15), (20, 15), (56, 15), (80, 15), (41.2, 15), (40.5, 15), (25, 43)
    start, near, goal, cut_off, touching, in_wall, in_zone = ((x * cell_m, y * cell_m, math.nan) for x, y in cells)
    for poses in [start, goal], [start, near], [start, cut_off], [touching, in_wall], [in_zone, start, goal]:
        try:
            check_plan(scene.costmap, plan_through(scene, search, poses, 0.0, Deadline()))
        except Blocked as blocked:
            diagnose(scene, blocked.reason, blocked.start, blocked.goal)
    planner_class(config.planner)(scene, search, Deadline()).warm_up()
    headed = (*start[:2], 2.0), (*goal[:2], 0.0)
    with suppress(Blocked, PlanningError):
        tightest_spot(scene.costmap, plan_through(scene, search, [start, near], 0.0, Deadline()))
        plan_through(scene, search, list(headed), 0.0, Deadline(), approach_m=cell_m)
    if not config.planner.searches_headings:
        cost_matrix(scene, [start, goal])
    seen = cell_m * np.array([[5, 5], [9, 5], [9, 9]])
    scene.observe(Rays.checked((0, 0), seen, False), "")
    scene.change_marks(Erasure.checked(seen, None), None)
    scene.catching_up()(scene)
    # Speed and one-way zones widen the grid search's arrays, for which it is compiled again.
    lane = cell_m * np.array([[30, 0], [50, 0], [50, 60], [30, 60]])
    scene.set_site(Site.from_dict({"zones": [{"polygon": lane, "direction": 0, "max_speed": 0.01}]}))
    scene.graph.landmarks = build_landmarks(scene.graph)
    in_lane = 34.9 * cell_m, 50 * cell_m, math.nan
    check_plan(scene.costmap, plan_through(scene, search, [in_lane, goal], 0.0, Deadline()))
