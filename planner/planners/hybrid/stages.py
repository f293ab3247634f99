"""A long leg in stages, along the hierarchy's path. Each stage needs grid costs only round itself."""

from __future__ import annotations

import cmath
from collections.abc import Iterator

import numpy as np

from planner.base.arrays import CellPose, Points
from planner.collision.segments import clearances_at
from planner.planners.hybrid.attempts import Effort, find_leg
from planner.planners.hybrid.problem import Leg, Problem
from planner.plans.path import concatenated
from planner.scene.fitting import has_room
from planner.scene.scene import Scene
from planner.search.hierarchy.search import hierarchical_path

_LEAST_STAGE_CELLS, _STAGE_SIZES = 300, 20
_TANGENT_SHARE = 0.08  # of a stage, to either side


def staged_leg(problem: Problem) -> Leg | None:
    """None leaves it to one whole search: the hierarchy's path is short, or this body cannot take it."""
    graph, goal, starts = problem.graph, problem.goal, problem.starts
    stage = int(max(_LEAST_STAGE_CELLS, _STAGE_SIZES * max(problem.floor.steering.scale, problem.size)))
    cells = graph.cell_at(starts[0].point), graph.cell_at(goal[0])
    found = all(map(graph.is_open, cells)) and hierarchical_path(graph, problem.search, *cells, problem.deadline)
    if not found or len(found[0]) < 3 * stage:
        return None
    legs: list[Leg] = []
    has_missed = False
    for pose in *_poses_along(problem.scene, found[0], stage), goal:
        if isinstance(leg := find_leg(problem._replace(starts=starts, goal=pose), Effort.QUICK), Leg):
            legs.append(leg)
            starts, has_missed = (problem.start_after(leg, pose),), False
        elif has_missed or pose is goal:
            return None
        else:
            has_missed = True
    return _as_one(legs)


def _poses_along(scene: Scene, points: Points, stage: int) -> Iterator[CellPose]:
    """About a stage apart, where the path is roomy and straight, and facing along it."""
    reach = int(_TANGENT_SHARE * stage)
    for middle in range(stage, len(points) - stage // 2, stage):
        places = np.arange(middle - stage // 4, middle + stage // 4)
        behind, ahead = points[places] - points[places - reach], points[places + reach] - points[places]
        best = int(np.argmax(clearances_at(scene.world, points[places]) - abs(ahead - behind)))
        pose = points.item(places[best]), cmath.phase(behind[best] + ahead[best])
        if has_room(scene.world, *pose):
            yield pose


def _as_one(legs: list[Leg]) -> Leg:
    retracted, before = [], 0
    for leg in legs:
        retracted += [slice(before + part.start, before + part.stop) for part in leg.retracted]
        before += len(leg.steps)
    steps = concatenated([leg.steps for leg in legs])
    return Leg(legs[0].start, steps, sum(leg.cost for leg in legs), tuple(retracted))
