"""What planners share whose robot has a heading, and moves along arcs or twists."""

from __future__ import annotations

from planner.base.arrays import CellPose
from planner.collision.one_way import first_breach
from planner.motion.curves import MOTIONS, cheapest_curve, new_curve
from planner.motion.room import path_is_clear
from planner.motion.steering import Steering, steering_of
from planner.motion.steps import end_of
from planner.planners.protocol import RoutePlanner
from planner.plans.motion_models import Steps
from planner.plans.path import Path
from planner.scene.fitting import has_room
from planner.scene.scene import Scene


class ArcPlanner(RoutePlanner):
    """For the motion models `arcs` and `twists`."""

    looks_ahead = True
    trial_seconds = 0.5

    @classmethod
    def is_clear(cls, scene: Scene, path: Path) -> bool:
        is_apart = has_room(scene.world, *path.pose(0)) and path_is_clear(scene.world, path.steps)
        return is_apart and not first_breach(scene.costmap, path.steps)

    @property
    def reverse_penalty(self) -> float:
        return self.scene.config.search.reverse_penalty

    @property
    def steering(self) -> Steering:
        return steering_of(self.scene.config, self.scene.map.resolution)

    def open_floor_turns(self, start: CellPose, goal: CellPose) -> list[float]:
        curve = new_curve()
        cheapest_curve(self.steering, *start, *goal, curve)
        return [turn for _, turn, _ in curve[:MOTIONS].tolist()]

    def path_along(self, steps: Steps) -> Path:
        return Path.of_steps(steps, end_of(steps), self.scene.model)
