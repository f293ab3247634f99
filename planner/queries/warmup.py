"""A small scene on which a robot meets every kernel that it can need."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from planner.base.deadline import Deadline
from planner.base.errors import PlanningError
from planner.base.values import Pose
from planner.collision.one_way import first_breach, line_keeps_direction
from planner.collision.validity import check_plan
from planner.config.settings import Config
from planner.explanations.explain import diagnose
from planner.itinerary.stops import Itinerary, Stop
from planner.keepout import with_keepout
from planner.maps.occupancy import OccupancyMap
from planner.maps.overlay import overlay
from planner.maps.site import Site
from planner.motion.steps import driven, merged
from planner.planners.protocol import Blocked, planner_for
from planner.plans.plan import Plan
from planner.queries.matrix import cost_matrix
from planner.queries.pipeline import Pipeline
from planner.queries.verdict import tightest_spot
from planner.scene.scene import Scene
from planner.search.grid.preparation import build_landmarks
from planner.search.grid.search import GridSearch
from planner.search.hierarchy.search import hierarchical_path
from planner.sensing.observations import Erasure, Floor, Rays

# In cells of the scene, with any heading.
_START, _NEAR, _GOAL, _CUT_OFF = (15, 15), (20, 15), (56, 15), (80, 15)
_TOUCHING, _IN_WALL, _IN_KEEPOUT, _IN_LANE = (41.2, 15), (40.5, 15), (25, 43), (34.9, 50)


def warm_up(config: Config) -> None:
    """Compiles, or loads from the cache, everything that a Planner with these settings can need."""
    for task in warm_up_tasks(config):
        task()


def warm_up_tasks(config: Config) -> list[Callable[[], None]]:
    """`warm_up` in parts, which can run in any order and in any process."""
    trips = [
        (_START, _GOAL),
        (_START, _NEAR),
        (_START, _CUT_OFF),
        (_TOUCHING, _IN_WALL),
        (_IN_KEEPOUT, _START, _GOAL),
    ]
    exercises: list[Callable[[Scene], None]] = [partial(_plan, trip) for trip in trips]
    exercises += [_meet_rare_cases, _dock, _brake, _tabulate_costs, _sense, _cross_a_lane, _search_far]
    return [partial(_on_new_scene, config, exercise) for exercise in exercises]


def _on_new_scene(config: Config, exercise: Callable[[Scene], None]) -> None:
    robot = config.robot
    cell_m = max(robot.circumscribed_radius + robot.padding, robot.min_turning_radius, 0.1) / 4
    data = np.zeros((60, 90), np.int8)
    data[:36, 40] = data[:30, 70] = data[31:, 70] = 100  # a wall to go round, and one whose gap is too narrow
    settings = {"costmap.inflation_radius": 6 * cell_m, "export.spacing": cell_m, "search.timeout": 60}
    config = config.updated(settings)
    zone = OccupancyMap([[100]], 6 * cell_m, (22 * cell_m, 40 * cell_m))
    exercise(Scene(with_keepout(OccupancyMap(data, cell_m), zone, config), config))


def _pose(scene: Scene, cell: tuple[float, float], yaw: float = math.nan) -> Pose:
    return cell[0] * scene.map.resolution, cell[1] * scene.map.resolution, yaw


def _planned(scene: Scene, stops: list[Stop], previous: Plan | None = None, speed: float = 0.0) -> Plan:
    return Pipeline(planner_for(scene, Deadline()), Itinerary(stops, 0.0, (speed, 0.0, 0.0))).plan(previous)[0]


def _plan(trip: Sequence[tuple[float, float]], scene: Scene) -> None:
    scene.graph.landmarks = build_landmarks(scene.graph, Deadline())
    poses = [_pose(scene, cell) for cell in trip]
    try:
        plan = _planned(scene, list(map(Stop, poses)))
    except Blocked as blocked:
        diagnose(scene, blocked.reason, blocked.start, blocked.goal)
    else:
        check_plan(scene.costmap, plan)
        tightest_spot(scene.costmap, plan)


def _meet_rare_cases(scene: Scene) -> None:
    planner_for(scene, Deadline()).warm_up()
    merged(driven(0j, 0.0, [(1.0, 0.0)]))  # a repair does this where waypoints have no spacing


def _dock(scene: Scene) -> None:
    """And replans from that plan, and from beside it."""
    dock = Stop(_pose(scene, _GOAL, 0.0), approach_m=scene.map.resolution)
    with suppress(Blocked, PlanningError):
        plan = _planned(scene, [Stop(_pose(scene, _START, 2.0)), dock])
        x, y, yaw = plan.poses[len(plan.poses) // 4].tolist()
        for aside_m in 0.0, 0.3:
            _planned(scene, [Stop((x + aside_m, y, yaw + aside_m)), dock], plan)


def _brake(scene: Scene) -> None:
    """From a start that touches a wall, and heads away from the goal."""
    speed = math.sqrt(2 * scene.config.motion.max_acceleration * 8 * scene.map.resolution)
    with suppress(Blocked, PlanningError):
        _planned(scene, [Stop(_pose(scene, _TOUCHING, 0.0)), Stop(_pose(scene, _START))], speed=speed)


def _tabulate_costs(scene: Scene) -> None:
    cost_matrix(scene, [(complex(*cell), math.nan) for cell in (_START, _NEAR)])


def _sense(scene: Scene) -> None:
    seen = scene.map.resolution * np.array([[5, 5], [9, 5], [9, 9]])
    scene.observe(Rays.checked((0, 0), seen, None), "")
    scene.observe(Rays.checked((0, 0), 2 * seen, None), "")  # it sees through the first reading's marks
    scene.observe(Rays.checked((0, 0, 1), np.ones((1, 3)), None, denoising=(2, 8)), "")
    overlay(scene.map.with_layers([]), OccupancyMap([[0]], 1.0))
    scene.observe(Floor.checked(seen), "")
    scene.change_marks(Erasure.checked(seen, None))
    scene.catching_up()(scene)
    scene.replace_map(OccupancyMap(scene.map.base[1:], scene.map.resolution))


def _cross_a_lane(scene: Scene) -> None:
    """Speed and one-way zones widen the grid search's arrays, for which it is compiled again."""
    lane = scene.map.resolution * np.array([[30, 0], [50, 0], [50, 60], [30, 60]])
    scene.set_site(Site.from_dict({"zones": [{"polygon": lane, "direction": 0, "max_speed": 0.01}]}))
    _plan([_IN_LANE, _GOAL], scene)
    first_breach(scene.costmap, driven(49 + 50j, 0.0, [(-18.0, 0.0)]))
    line_keeps_direction(scene.world.zones, 0j, 0j)


def _search_far(scene: Scene) -> None:
    """Only a long path meets the downsampled heuristic or the hierarchy. It is searched with a zone too."""
    data = np.zeros((400, 500), np.int8)
    data[::2, ::2] = 1  # uneven floor, which takes no rays
    data[:380, 244:256] = 100
    scene, lane = Scene(OccupancyMap(data, scene.map.resolution), scene.config), [[0, 0], [9, 0], [9, 9]]
    for site in None, Site.from_dict({"zones": [{"polygon": scene.map.resolution * np.array(lane), "direction": 0}]}):
        scene.set_site(site)
        graph, search = scene.graph, GridSearch()
        start, goal = graph.cell_at(230 + 20j), graph.cell_at(270 + 20j)
        hierarchical_path(graph, search, start, goal, Deadline())
        search.aim(graph, goal, start)
        search.settle(start, Deadline())
