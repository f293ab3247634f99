"""When a robot has all but arrived, and should stay rather than loop or spin for the last centimetres."""

from __future__ import annotations

import math
from collections.abc import Callable

from planner.base.arrays import CellPose, turns_through
from planner.base.errors import PlanningError
from planner.itinerary.tracking import Tracking
from planner.planners.protocol import Blocked, Route, RoutePlanner
from planner.plans.path import Path
from planner.scene.fitting import fitting_yaw, has_room

_AT = Tracking(cells=0.5, radians=0.02)
_NEAR_METRES = 0.25  # where Nav2's controllers stop by default
_NEEDLESS_TURNING = math.pi / 2
"""A path that turns this much more than its end headings differ is a loop, or a spin there and back."""


class Arrival:
    """The rules for one query. `tolerance` is in cells."""

    def __init__(self, planner: RoutePlanner, tolerance: float) -> None:
        self._planner, self._scene, self._tolerance = planner, planner.scene, tolerance

    @staticmethod
    def is_at(pose: CellPose, goal: CellPose) -> bool:
        return _AT.covers(pose, goal)

    def counts(self, pose: CellPose, goal: CellPose) -> bool:
        """Whether a robot may stay at a pose, where the exact goal would take a loop."""
        return self.is_at(pose, goal) or self._is_near(pose, goal)

    def route(self, poses: list[CellPose], find: Callable[[list[CellPose]], Route], *, docks: bool = False) -> Route:
        """What `find` makes of the poses, less any needless loop. If it `docks`, that is by an approach."""
        if len(poses) > 2:
            merged = self._without_needless_loops(poses, keeps_goal=docks)
            route = find(merged)
            route.goal_moved |= merged[-1] is not poses[-1]
            return route
        start, goal = poses
        is_in_reach = abs(goal[0] - start[0]) <= max(self._tolerance, _AT.cells)
        if not (is_in_reach and (still := self._standstill(start, goal))):
            return find(poses)
        is_near = self._is_near(start, goal)
        if self.is_at(start, goal) or (is_near and not docks and self._takes_a_loop(start, goal)):
            return still
        try:
            route = find(poses)
        except (Blocked, PlanningError) as failure:
            if is_near and (isinstance(failure, Blocked) or failure.reason == "goal_blocked"):
                return still
            raise
        # Obstacles may force a loop too, and the tolerance may have moved the goal to where the robot already is.
        end = route.path.pose(-1)[0], goal[1]
        turns = turns_through([start[1], *route.path.yaws.tolist(), goal[1]])
        detours = docks and len(route.path.steps) > 1  # it is not on the line, and must go back to its beginning
        is_needless = self._is_near(start, end) and (detours or _is_loop(turns))
        return still if is_needless or self.is_at(start, end) else route

    def _standstill(self, start: CellPose, goal: CellPose) -> Route | None:
        """The start alone, if the body fits there."""
        yaw = fitting_yaw(self._scene.world, start[0], goal[1] if math.isnan(start[1]) else start[1])
        if yaw is None:
            return None
        path = Path.at((start[0], yaw), self._scene.model)
        return Route(path, [start, (start[0], yaw)], 0.0, goal_moved=True, bound=self._planner.bound)

    def _without_needless_loops(self, poses: list[CellPose], *, keeps_goal: bool) -> list[CellPose]:
        """Moves each pose onto the one before it, where that is near enough and the exact pose would take a loop."""
        merged = poses[:1]
        for pose in poses[1 : -1 if keeps_goal else None]:
            before = merged[-1]
            is_needless = (
                self.counts(before, pose) and self._takes_a_loop(before, pose) and has_room(self._scene.world, *before)
            )
            merged.append((before[0], pose[1] if math.isnan(before[1]) else before[1]) if is_needless else pose)
        return merged + poses[len(merged) :]

    def _is_near(self, pose: CellPose, goal: CellPose) -> bool:
        cells = min(self._tolerance, _NEAR_METRES / self._scene.map.resolution)
        return cells > 0 and Tracking(cells, self._scene.config.search.goal_yaw_tolerance).covers(pose, goal)

    def _takes_a_loop(self, start: CellPose, goal: CellPose) -> bool:
        return _is_loop(self._planner.open_floor_turns(start, goal))


def _is_loop(turns: list[float]) -> bool:
    return sum(map(abs, turns)) - abs(math.remainder(sum(turns), math.tau)) > _NEEDLESS_TURNING
