"""Routes for a robot with a heading: the escape, a chain of legs, and shortcuts."""

from __future__ import annotations

import itertools
import math

from planner.base.deadline import Deadline
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.driving import floor_of
from planner.motion.path import Steps, end_of, length_of
from planner.motion.waypoints import Waypoints, along_arcs
from planner.planners.hybrid.chain import Chain
from planner.planners.hybrid.escape import escapes
from planner.planners.hybrid.trees import DrivenLeg, Start
from planner.planners.hybrid.zone_exit import zone_exits
from planner.planners.protocol import Blocked, Route, Stop
from planner.planners.scene import Scene
from planner.planners.stops import has_room
from planner.planners.zone import zone_around
from planner.search.grid.search import GridSearch
from planner.smoothing.shortcuts import with_shortcuts

_SCRAPING_RATE = 2.0  # times the costliest floor, so that the search prefers a short escape
_KEEPOUT_RATE = 50.0  # so that it takes the shortest way out from which there is a way on


class HybridPlanner:
    """A `RoutePlanner` whose paths are arcs, lines and turns on the spot."""

    bound = None

    def __init__(self, scene: Scene, grid_search: GridSearch, deadline: Deadline) -> None:
        self._scene, self._search, self._deadline = scene, grid_search, deadline
        self._floor = floor_of(scene.world, scene.graph.moves, scene.config, scene.map.resolution)

    def search(self, stops: list[Stop], tolerance: float) -> Route[DrivenLeg]:
        world = self._scene.world
        ways_out = {} if has_room(world, *stops[0]) else self._ways_out(stops[0], stops[1])
        for before, stop in itertools.pairwise(stops):
            self._deadline.check()
            if not tolerance and not has_room(world, *stop):
                raise Blocked("goal_blocked", before, stop)
        chain = Chain(self._scene, self._floor, self._search, stops, tolerance, self._deadline)
        legs, goal = chain.cheapest(list(ways_out) or [Start(*stops[0])])
        route = Route([*stops[:-1], goal], legs, sum(leg.cost for leg in legs), chain.expansions)
        route.goal_moved = goal[0] != stops[-1][0]
        if ways_out:
            steps = ways_out[legs[0].start]
            route.escape, route.escape_length = DrivenLeg(Start(*stops[0]), steps, 0.0), length_of(steps)
        return route

    def smooth(self, route: Route[DrivenLeg]) -> Route[DrivenLeg]:
        for index, leg in enumerate(route.legs):
            if not leg.is_direct:
                free_start = index == 0 and route.escape is None and math.isnan(route.stops[0][1])
                free_end = index == len(route.legs) - 1 and math.isnan(route.stops[-1][1])
                steps = with_shortcuts(self._scene.world, self._floor, leg.steps, free_start, free_end, self._deadline)
                route.legs[index] = leg._replace(steps=steps)
        return route

    def resample(self, route: Route[DrivenLeg], spacing: float) -> Waypoints:
        paths = [leg.steps for leg in ([route.escape] if route.escape else []) + route.legs]
        return along_arcs(route.legs[0].start.yaw, paths, *route.stops[-1], spacing)

    def open_floor_turns(self, start: Stop, goal: Stop) -> list[float]:
        curve = new_curve()
        cheapest_curve(self._floor.steering, *start, *goal, curve)
        return [turn for _, turn in curve[:MOTIONS].tolist()]

    def _ways_out(self, start: Stop, goal: Stop) -> dict[Start, Steps]:
        """Each way out of a start that does not fit, by where it ends."""
        scene, steering = self._scene, self._floor.steering
        if zone := zone_around(scene, start[0], self._deadline):
            ways, rate = zone_exits(scene.world, zone, steering, *start, self._deadline), _KEEPOUT_RATE
        else:
            ways, rate = escapes(scene, steering, *start, self._deadline), _SCRAPING_RATE
        if not ways:
            raise Blocked("start_blocked", start, goal)
        return {
            Start(*end_of(steps), rate * (1 + self._floor.cost_penalty) * length_of(steps)): steps for steps in ways
        }
