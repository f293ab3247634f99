"""The straight line along a stop's heading by which a robot docks and leaves. Everything is in the cell frame."""

from __future__ import annotations

import cmath
import itertools
import math
from typing import Any, NamedTuple

from planner.base.arrays import CellPose, Points, angle_between
from planner.base.deadline import Deadline
from planner.base.errors import Diagnosis, InputError, PlanningError
from planner.base.values import MOST_METRES, Pose, number
from planner.collision.one_way import first_breach
from planner.config.settings import Config
from planner.itinerary.tracking import Tracking
from planner.planners.protocol import Blocked, Evidence, planner_class
from planner.plans.path import Path
from planner.scene.fitting import nearest_fits
from planner.scene.scene import Scene

_RUN_IN_SLACK = 1.5  # times the least distance in which a steered robot gets onto the line
_PLACE_CELLS, _SLIVER_CELLS = 0.1, 1e-4
_AROUND = (0, 1, -1, 1j, -1j)


class Approach(NamedTuple):
    dock: CellPose
    length: float
    """Negative if the robot backs in."""
    speed: float = math.inf
    """The most, in cells a second."""

    @property
    def entry(self) -> CellPose:
        """Where the line begins."""
        point, yaw = self.dock
        return point - cmath.rect(self.length, yaw), yaw

    def path_in(self, scene: Scene) -> Path:
        if not self.length:
            return Path.at(self.dock, scene.model)
        return Path.straight(self.entry[0], *self.dock, self.length, scene.model)

    def path_out(self, scene: Scene) -> Path | None:
        """The line in the other gear, if there is any of it and it is clear."""
        path = Path.straight(self.dock[0], *self.entry, -self.length, scene.model)
        return path if self.length and _is_clear(scene, path) else None

    def may_leave(self, scene: Scene) -> bool:
        """Whether the robot may drive the line in the other gear."""
        return self.length < 0 or scene.config.planned_robot.may_back_up

    def is_clear(self, scene: Scene) -> bool:
        return _is_clear(scene, Path.straight(self.entry[0], *self.dock, self.length, scene.model))

    def place_of(self, pose: CellPose, tracking: Tracking) -> CellPose | None:
        """The nearest place on the line, if the robot counts as being there."""
        left = min(max(self._offset(pose).real, 0.0), abs(self.length))
        place = self._replace(length=math.copysign(left, self.length)).entry
        return place if tracking.covers(pose, place) else None

    def passes(self, pose: CellPose, scene: Scene) -> bool:
        return self.place_of(pose, Tracking.exact(scene)) is not None

    def followed_for(self, points: Points, hair: float) -> float:
        """How far a polyline runs on the line from its first point on. It may be a `hair` off it."""
        distance, length = 0.0, abs(self.length)
        for one, other in itertools.pairwise(self._offset((point, 0.0)) for point in points):
            if max(abs(one.imag), abs(other.imag), -one.real, one.real - length) > hair:
                break
            distance += abs(min(max(other.real, 0.0), length) - one.real)
        return distance

    def rest_out(self, place: CellPose) -> Approach:
        """The part between its beginning and a place on it."""
        return Approach(place, self._signed(abs(self.length) - self._offset(place).real))

    def rest_for(self, scene: Scene, pose: CellPose) -> Approach:
        """The part that is left for a robot on the line. One that is lined up just before it joins it farther on."""
        offset, yaw_error = self._offset(pose), angle_between(self.dock[1], pose[1])
        left, tracking = offset.real, Tracking.of(scene)
        if self.passes(pose, scene):
            return self._replace(length=self._signed(left))
        # In this distance two opposite arcs bring a steered robot onto the line, with no change of gear.
        radius = scene.config.planned_robot.min_turning_radius / scene.map.resolution
        run_in = math.sqrt(4 * radius * abs(offset.imag) + 2 * (radius * yaw_error) ** 2) + radius * yaw_error
        is_lined_up = abs(offset.imag) <= tracking.cells and yaw_error <= tracking.radians
        if is_lined_up and 0 < (part := left - _RUN_IN_SLACK * run_in) < abs(self.length):
            return self._replace(length=math.copysign(part, self.length))
        return self

    def nearest_clear(self, scene: Scene, before: CellPose, tolerance: float, deadline: Deadline) -> Approach:
        """The nearest within the tolerance whose line is clear, and not walled off from `before` if there is such.

        Raises Blocked or a PlanningError.
        """
        moved = (self._replace(dock=dock) for dock in nearest_fits(scene.world, *self.dock, tolerance, deadline))
        walled_off = None
        for approach in moved:
            if approach.is_clear(scene):
                if _may_be_joined(scene, before[0], approach.entry[0], deadline):
                    return approach
                walled_off = walled_off or approach
        if walled_off:
            return walled_off
        if not self._replace(length=0.0).is_clear(scene):
            raise Blocked("goal_blocked", before, self.dock, evidence=Evidence(approach=self.length))
        raise PlanningError("goal_blocked", self._obstruction(scene))

    def _signed(self, cells: float) -> float:
        """So much of the line as a length in its gear; 0 for a sliver."""
        return math.copysign(cells, self.length) if cells > _SLIVER_CELLS else 0.0

    def _offset(self, pose: CellPose) -> complex:
        """From a pose to the dock: along the way in, and across it."""
        return (self.dock[0] - pose[0]) * cmath.rect(math.copysign(1, self.length), -self.dock[1])

    def _obstruction(self, scene: Scene) -> Diagnosis:
        clear, blocked = self._replace(length=0.0), self
        while abs(blocked.length - clear.length) > _PLACE_CELLS:
            middle = self._replace(length=(clear.length + blocked.length) / 2)
            clear, blocked = (middle, blocked) if middle.is_clear(scene) else (clear, middle)
        place, resolution = scene.map.to_map(blocked.entry[0]), scene.map.resolution
        where = f"({place.real:.2f}, {place.imag:.2f})"
        if first_breach(scene.costmap, blocked.path_in(scene).steps):
            message = f"the approach goes against a one-way zone at {where}; only that of a site's station may"
            return Diagnosis(message, "one_way", (place.real, place.imag))
        is_marked = blocked.is_clear(scene.unmarked())
        message = (
            f"the approach of {abs(self.length) * resolution:g} m is blocked at {where}"
            + (" by a sensor's marks; " if is_marked else "; ")
            + f"only its last {math.floor(abs(clear.length) * resolution * 100) / 100:.2f} m are clear"
        )
        return Diagnosis(message, "marks" if is_marked else None, (place.real, place.imag))


def approaches_near(scene: Scene, point: complex, cells: float) -> list[Approach]:
    """Those of the site's stations that may come within this distance of a point."""
    grid, stations = scene.map, scene.site.stations.values() if scene.site else ()
    place, metres = grid.to_map(point), cells * grid.resolution
    return [
        Approach(
            grid.pose_to_cells((station.x, station.y, station.yaw)),
            station.approach / grid.resolution,
            (station.approach_speed or math.inf) / grid.resolution,
        )
        for station in stations
        if station.approach
        and station.yaw is not None
        and abs(complex(station.x, station.y) - place) <= abs(station.approach) + metres
    ]


def checked_approach(approach: Any, goal: Pose, config: Config) -> float:
    """The caller's length in metres. Raises InputError."""
    metres = number("approach", approach, -MOST_METRES, MOST_METRES)
    if metres and math.isnan(goal[2]):
        raise InputError("'approach' runs along the goal's heading, so the goal needs a yaw")
    if metres < 0 and not config.planned_robot.may_back_up:
        raise InputError("a negative 'approach' backs in, which needs 'robot.reverse: true'")
    return metres


def _may_be_joined(scene: Scene, one: complex, other: complex, deadline: Deadline) -> bool:
    """False if they are in different regions. A point whose cell is closed goes by an open cell beside it."""
    graph = scene.graph
    near = [[cell for step in _AROUND if graph.is_open(cell := graph.cell_at(end + step))] for end in (one, other)]
    if not all(near):
        return True
    graph.regions.label(near[0][0], deadline)
    return not all(graph.separate(near[0][0], cell) for cell in near[1])


def _is_clear(scene: Scene, line: Path) -> bool:
    return all(map(scene.map.contains, line.points.tolist())) and planner_class(scene).is_clear(scene, line)
