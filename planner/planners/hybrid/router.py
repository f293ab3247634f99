"""Routes for a robot with a heading: the escape, a chain of legs, and smoothing."""

from __future__ import annotations

import itertools
import math

import numpy as np

from planner.collision.one_way import first_breach
from planner.motion.cost import Floor, floor_of
from planner.motion.room import room_along
from planner.motion.steps import driven, end_of, length_of, merged
from planner.motion.velocity import AT_REST
from planner.planners.arcs import ArcPlanner
from planner.planners.hybrid.barriers import Barriers
from planner.planners.hybrid.chain import Chain
from planner.planners.hybrid.escape import ways_out
from planner.planners.hybrid.forest import FORWARD, GOAL, ancestor, new_forest, plant, with_more_nodes
from planner.planners.hybrid.problem import Problem, Start, Work
from planner.planners.hybrid.retraction import retracted
from planner.planners.hybrid.shaping import smoothed
from planner.planners.protocol import Blocked, Request, Route, UntilTimeout
from planner.plans.path import Path, concatenated
from planner.scene.fitting import has_room
from planner.smoothing.sliding import Sliding


class HybridPlanner(ArcPlanner):
    def route(self, request: Request) -> Route:
        scene, poses, deadline, floor = self.scene, request.poses, self.deadline, self._floor()
        escapes = {} if has_room(scene.world, *poses[0]) else ways_out(scene, floor, poses[0], poses[1], deadline)
        for before, pose in itertools.pairwise(poses):
            deadline.check()
            if not request.tolerance and not has_room(scene.world, *pose):
                raise Blocked("goal_blocked", before, pose)
        starts = tuple(escapes) or (Start(*poses[0]),)
        whole = Problem(scene, floor, scene.graph, self.grid_search, deadline, starts, poses[-1], Work())
        legs, goal = Chain(whole, poses, request.tolerance).legs(persists=request.persists)
        escape, parts = [escapes[legs[0].start]] if escapes else [], [leg.steps for leg in legs]
        if request.smooths:
            fixed_yaws = [not math.isnan(yaw) for _, yaw in poses]
            fixed_yaws[0] |= bool(escapes)
            request = request._replace(velocity=AT_REST) if escapes else request
            with UntilTimeout():
                shaped = smoothed(scene, floor, legs, fixed_yaws, request, deadline)
                # Slides, and the joints between pieces, are shaped without regard to one-way zones.
                if not first_breach(scene.costmap, concatenated([*escape, *shaped])):
                    parts = shaped
        parts = [merged(steps) for steps in (*escape, *parts)]
        steps = concatenated(parts)
        if math.isnan(end_yaw := goal[1]):
            end_yaw = end_of(steps)[1] if len(steps) else legs[0].start.yaw
        path = Path.of_steps(steps, (goal[0], end_yaw), scene.model)
        path.stops = tuple(itertools.accumulate(map(len, parts)))[len(escape) : -1]
        cost, escape_length = sum(leg.cost for leg in legs), sum(map(length_of, escape), 0.0)
        return Route(path, [*poses[:-1], goal], cost, whole.work.expansions, escape_length, goal[0] != poses[-1][0])

    def warm_up(self) -> None:
        """Retracts a line across the whole map, smooths a slide, and looks for a barrier at its start."""
        scene, floor, deadline, length = self.scene, self._floor(), self.deadline, self.scene.map.data.shape[1] - 1
        points = scene.graph.centre_of(scene.map.data.size // 4) + np.arange(length, dtype=np.complex128)
        start, line = points.item(0), driven(points.item(0), 0.0, [(length - 1.0, 0.0)])
        retracted(scene.world, floor.steering, line, deadline)
        room_along(scene.world, line, 1.0)
        forest = plant(new_forest(0j, 0.0), FORWARD, [Start(0j, 0.0)], deadline)
        ancestor(with_more_nodes(forest, deadline).nodes, GOAL, 0.0)  # only a long search asks for these
        if scene.world.slides:
            sliding = Sliding(scene.world, floor, scene.map.resolution, deadline)
            sliding.parts(driven(start, 0.0, [(1.0, 0.0, 1.0)]), stands_alone=True)
            sliding.turning_under_way([line], 1.0, math.nan)
        Barriers(scene, [(start, 0.0)], (points.item(-1), 0.0), deadline).examine(points, start)

    def _floor(self) -> Floor:
        return floor_of(self.scene.world, self.scene.graph.moves, self.scene.config, self.steering)
