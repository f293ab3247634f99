"""Times a route by the robot's limits, the site's, and what its stops ask. Everything is in the cell frame."""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Floats
from planner.base.deadline import Deadline
from planner.itinerary.speed_zones import capped, has_speed_limits
from planner.itinerary.stations import capped_on_approaches, with_dwells
from planner.itinerary.stops import Stop
from planner.motion.limits import Limits, limits_of
from planner.motion.velocity import Velocity
from planner.planners.protocol import Route
from planner.scene.scene import Scene
from planner.timing.profile import Profile, profile


def time_route(
    scene: Scene,
    route: Route,
    stops: list[Stop],
    velocity: Velocity,
    deadline: Deadline | None = None,
    *,
    may_speed: bool = False,
) -> Profile:
    """The route serves the first of these stops, or all. If it `may_speed`, a limit that it starts above is lifted."""
    path, caps = route.spaced_path(scene.config.export.spacing / scene.map.resolution), None
    stops, limits = stops[: len(route.poses)], limits_of(scene.config, scene.map.resolution)
    if len(path.steps) and has_speed_limits(scene.costmap):
        path, caps = capped(scene.costmap, path)
    path, caps = capped_on_approaches(scene, path, caps, stops)
    if may_speed:
        limits, caps = _lifted(limits, caps, velocity.speed)
    headed = [at for at, (_, yaw) in zip((*path.stops, -1), route.poses[1:]) if not math.isnan(yaw)]
    halts = [at for at, stop in zip(path.stops, stops[1:]) if stop.halts]
    timed = profile(path, limits, velocity=velocity, speed_caps=caps, halts=halts, headed=headed, deadline=deadline)
    dwells = [stop.dwell_seconds * stop.halts for stop in stops[1:-1]]
    return with_dwells(timed, dwells) if any(dwells) else timed


def _lifted(limits: Limits, caps: Floats | None, speed: float) -> tuple[Limits, Floats | None]:
    """A zone's limit is lifted only up to where a lower one begins, or the robot is no longer too fast."""
    if caps is not None:
        caps = np.where(np.logical_and.accumulate((caps >= caps[0]) & (caps < speed)), speed, caps)
    return limits._replace(
        max_speed=max(limits.max_speed, speed), max_reverse_speed=max(limits.max_reverse_speed, speed)
    ), caps
