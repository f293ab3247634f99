"""Routes for a disc: the escape, a grid path for each leg, and then straight lines with round corners."""

from __future__ import annotations

import itertools
import math

import numpy as np

from planner.base.arrays import Bools, CellPose, Floats
from planner.base.deadline import Deadline
from planner.collision.body import disc_fits, disc_passes
from planner.collision.one_way import first_breach
from planner.motion.room import padded
from planner.motion.steps import driven, polyline
from planner.motion.velocity import AT_REST
from planner.planners.grid.escape import way_out
from planner.planners.grid.floods import GridField, flooded_costs
from planner.planners.grid.gaps import leg_through_gaps
from planner.planners.grid.legs import GridLeg, find_leg
from planner.planners.grid.ridges import path_along
from planner.planners.lines import CHORD_SAG_METRES, LinePlanner
from planner.planners.protocol import Blocked, Evidence, Field, Request, Route, UntilTimeout
from planner.plans.motion_models import Steps
from planner.plans.path import Path, joined
from planner.scene.fitting import nearest_fits
from planner.search.grid.heuristic import cost_bound
from planner.smoothing.drivable import smooth_legs
from planner.smoothing.polyline import smooth_polyline, style_of


class GridPlanner(LinePlanner):
    @property
    def bound(self) -> float | None:
        return None if self.scene.graph.clusters else cost_bound(self.scene.graph)

    def route(self, request: Request) -> Route:
        if request.line_after < 0:
            # Its legs run forwards, and it has yet to turn round at the goal, so it may arrive at any heading.
            request = request._replace(poses=[*request.poses[:-1], (request.poses[-1][0], math.nan)], line_after=0.0)
        scene, search, deadline, poses = self.scene, self.grid_search, self.deadline, request.poses
        escape = way_out(scene, poses[0], poses[1], deadline)
        legs, here, bound, is_moved = [], escape[-1], self.bound, False
        search.take_expansions()
        for before, pose in itertools.pairwise(poses):
            deadline.check()
            fits = disc_fits(scene.world, pose[0])
            leg = find_leg(scene, search, here, pose[0], deadline, is_alone=len(poses) == 2) if fits else None
            if leg is None and fits and (leg := leg_through_gaps(scene, search, here, pose[0], deadline)):
                bound = None
            if (is_moved := leg is None) and request.tolerance > 0:
                leg = self._leg_to_nearest(here, pose[0], request.tolerance)
            if leg is None:
                evidence = Evidence(is_proven=here == before[0], tolerance=request.tolerance)
                raise Blocked("unreachable" if fits else "goal_blocked", (here, before[1]), pose, "", evidence)
            legs.append(leg)
            here = leg.points.item(-1)
        route = self._route_along(request, escape, legs)
        route.expansions, route.goal_moved, route.bound = search.take_expansions(), is_moved, bound
        return route

    def field(self, goals: list[CellPose]) -> Field:
        def finish(poses: list[CellPose], escape: list[complex], leg: GridLeg, deadline: Deadline) -> Route:
            request = Request(poses, smooths=self.scene.config.smoothing.enabled)
            return type(self)(self.scene, self.grid_search, deadline)._route_along(request, escape, [leg])

        return GridField(self.scene, self.grid_search, goals, finish)

    def known_costs(self, poses: list[CellPose]) -> tuple[Floats, Bools]:
        return flooded_costs(self.scene, poses, self.deadline)

    def warm_up(self) -> None:
        centre = np.array([self.scene.graph.centre_of(0)])
        path_along(self.scene.world, np.zeros(1, np.int64), centre, centre, self.deadline)
        disc_passes(self.scene.world, 0j, 0j)

    def _leg_to_nearest(self, start: complex, goal: complex, tolerance: float) -> GridLeg | None:
        for point, _ in nearest_fits(self.scene.world, goal, 0.0, tolerance, self.deadline):
            if leg := find_leg(self.scene, self.grid_search, start, point, self.deadline):
                return leg
        return None

    def _route_along(self, request: Request, escape: list[complex], legs: list[GridLeg]) -> Route:
        scene, config, paths, cost = self.scene, self.scene.config, [], 0.0
        uses_band = request.smooths and config.motion.max_speed is not None
        style = style_of(scene.costmap, scene.world, rounds_corners=not uses_band)
        for points, leg_cost in legs:
            if request.smooths:
                spent = points.copy() if scene.graph.is_directed else points
                with UntilTimeout():
                    points = smooth_polyline(scene.world, style, spent, self.deadline)
            paths.append(polyline(points, keeps_all=config.export.spacing > 0 and not uses_band))
            cost += leg_cost
        if uses_band:
            yaws = [math.nan if len(escape) > 1 else request.poses[0][1], *(yaw for _, yaw in request.poses[1:])]
            with UntilTimeout():
                paths = self._quick_to_drive(paths, yaws, request)
        route = Route(joined(paths, at_stops=True), request.poses, cost)
        if request.smooths and first_breach(scene.costmap, route.path.steps):  # the setbacks of two legs add up
            return self._route_along(request._replace(smooths=False), escape, legs)
        if len(escape) > 1:
            leaving = polyline(np.array(escape), keeps_all=config.export.spacing > 0)
            route.path, route.escape_length = joined([leaving, route.path]), leaving.length
        return route

    def _quick_to_drive(self, legs: list[Path], yaws: list[float], request: Request) -> list[Path]:
        """Straight legs as the band smooths them, in short chords. `yaws` are those at the stops, or NaN."""
        scene, has_yaw = self.scene, [not math.isnan(yaw) for yaw in yaws]
        world = padded(scene.world, CHORD_SAG_METRES / scene.map.resolution)
        spun, velocity = _with_spins(legs, yaws), request.velocity if has_yaw[0] else AT_REST
        arcs = smooth_legs(
            world, scene.config, scene.map.resolution, spun, has_yaw, request.line_after, self.deadline, velocity
        )
        paths = [
            self.along_chords(steps, leg.pose(-1)[0], *ends)
            for steps, leg, ends in zip(arcs, legs, itertools.pairwise(has_yaw))
        ]
        return [path if self.is_clear(scene, path) else leg for path, leg in zip(paths, legs)]


def _with_spins(legs: list[Path], yaws: list[float]) -> list[Steps]:
    """Each leg's lines, with the turns on the spot between them."""
    result, yaw = [], yaws[0]
    for leg, last_yaw in zip(legs, yaws[1:]):
        motions, first_yaw = [], yaw
        for heading, length in [*leg.steps[["yaw", "length"]].tolist(), (last_yaw, 0.0)]:
            if math.isnan(yaw):
                first_yaw = yaw = heading
            turn = 0.0 if math.isnan(heading) else math.remainder(heading - yaw, math.tau)
            motions += [(0.0, turn), (length, 0.0)]
            yaw += turn
        result.append(driven(leg.pose(0)[0], first_yaw, motions))
    return result
