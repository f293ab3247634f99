"""What `is_path_valid` asks of a path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats
from planner.base.errors import InputError, shown
from planner.collision.validity import check_path
from planner.config.settings import Config
from planner.costmap.costs import INSCRIBED, LETHAL, NO_INFORMATION, Costmap
from planner.maps.frame import cells_under
from planner.maps.marks_layer import marks_on
from planner.maps.occupancy import UNKNOWN, OccupancyMap
from planner.plans.motion_models import MOTION_MODELS
from planner.ros.layers import Layers
from planner.ros.replies import PathCheck

_POSES_AT_ONCE = 64  # after a fault, so that listing every fault takes time in proportion to the path


class PathQuestion(NamedTuple):
    """The fields that releases of Nav2 after Jazzy add to the request, with their defaults."""

    max_cost: int = LETHAL
    consider_unknown_as_obstacle: bool = False
    layer_name: str = ""
    footprint: str = ""
    stop_at_first_collision: bool = True
    max_lookahead_distance: float = -1.0


def check_poses(costmap: Costmap, poses: Floats, escape_m: float, question: PathQuestion, layers: Layers) -> PathCheck:
    if question.max_lookahead_distance > 0:
        along = np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).cumsum()
        poses = poses[: 1 + np.searchsorted(along, question.max_lookahead_distance, "right")]
    costmap, config = _of_layer(costmap, question.layer_name, layers), _for_body(costmap.config, question.footprint)
    problems = _by_cost(costmap, poses, question)
    model, first, end = MOTION_MODELS[config.planner.motion_model], 0, len(poses)
    while first < len(poses):
        validity = check_path(costmap, poses[first:end], model, 0.0 if first else escape_m, config)
        if validity.waypoint is not None:
            problems[first + validity.waypoint] = validity.problem
            first += validity.waypoint + 1
        else:
            first = end - (end < len(poses))
        end = first + _POSES_AT_ONCE
        if question.stop_at_first_collision:
            break
    indices = sorted(problems)[: 1 if question.stop_at_first_collision else None]
    return PathCheck(not indices, invalid_indices=tuple(indices), message=problems[indices[0]] if indices else "")


def _by_cost(costmap: Costmap, poses: Floats, question: PathQuestion) -> dict[int, str]:
    """Blocked cells are left to the sweep, which is exact."""
    if question.max_cost >= INSCRIBED and not question.consider_unknown_as_obstacle:
        return {}
    cells = cells_under(costmap.costs.shape, costmap.map.poses_to_cells(poses)[0])
    costs, is_unknown = costmap.costs[cells], costmap.map.data[cells] == UNKNOWN
    is_costly = (costs >= question.max_cost) & (costs != NO_INFORMATION) & (question.max_cost < INSCRIBED)
    problems = dict.fromkeys(np.flatnonzero(is_costly).tolist(), f"the cost is {question.max_cost} or more")
    is_refused = is_unknown & question.consider_unknown_as_obstacle
    return problems | dict.fromkeys(np.flatnonzero(is_refused).tolist(), "the robot enters unknown space")


def _for_body(config: Config, footprint: str) -> Config:
    """Another body is swept at the poses' own headings, however it gets from one to the next."""
    if footprint.replace(" ", "") in ("", "[]"):
        return config
    robot = {"robot.footprint": footprint, "robot.holonomic": True, "robot.min_turning_radius": 0}
    return config.updated({**robot, "search.algorithm": "hybrid"})


def _of_layer(costmap: Costmap, name: str, layers: Layers) -> Costmap:
    """The map alone, or one layer's marks alone. Any other layer stands for the whole costmap."""
    grid = costmap.map
    if name and name not in layers.names:
        raise InputError(f"'layer_name' must be one of {list(layers.names)}, not {shown(name)}")
    if name and any(static.name == name for static in layers.statics):
        return Costmap(grid.with_layers([]), costmap.config)
    if any(sensor.layer == name for sensor in layers.sensors):
        empty = OccupancyMap(np.zeros_like(grid.data), grid.resolution, grid.origin)
        return Costmap(empty.with_layers(marks for marks in marks_on(grid) if marks.name == name), costmap.config)
    return costmap
