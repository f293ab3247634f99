"""Says why there is no plan, and where."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from functools import partial

from planner.base.errors import Diagnosis, Reason
from planner.collision.segments import segment_distance
from planner.collision.world import World
from planner.costmap.costs import LETHAL
from planner.maps.marks_layer import marks_on
from planner.maps.occupancy import UNKNOWN, OccupancyMap
from planner.planners.protocol import Evidence, Stop
from planner.planners.scene import Scene
from planner.planners.stops import has_room
from planner.queries.blame import is_one_way, listed, to_blame, to_blame_for_trip
from planner.queries.bottleneck import widest_way
from planner.queries.offers import DECIMALS, reversing_helps, working_pose

_REVERSING_HINT = "with 'robot.reverse: true' there is a plan"


def diagnose(
    scene: Scene, reason: Reason, start: Stop, goal: Stop, goal_name: str = "goal", evidence: Evidence | None = None
) -> Diagnosis:
    name, stop = ("start", start) if reason.startswith("start") else (goal_name, goal)
    evidence = evidence or Evidence()
    if reason.endswith("outside_map"):
        return _outside(scene.map, name, stop[0])
    if reason.endswith("blocked"):
        return _blocked(scene, name, start, goal, evidence.approach)
    if reason == "unreachable":
        physical = partial(_unreachable, scene, start, goal, name)
        if evidence.barrier is not None:
            physical = partial(_barrier, scene, evidence.barrier, name)
        diagnosis = _by_rule(scene, start, goal, name, physical) or physical()
        return dataclasses.replace(diagnosis, is_proven=evidence.is_proven)
    return Diagnosis(f"the search ended early: {reason}")


def _place(grid: OccupancyMap, cell_point: complex) -> tuple[float, float]:
    point = grid.to_map(cell_point)
    return point.real, point.imag


def _written(*numbers: float, decimals: int = 2) -> str:
    return f"({', '.join(f'{round(number, decimals) + 0.0:.{decimals}f}' for number in numbers)})"


def _outside(grid: OccupancyMap, name: str, point: complex) -> Diagnosis:
    left, bottom, right, top = grid.bounds
    message = f"the {name} {_written(*_place(grid, point))} is outside the map, which "
    if abs(math.remainder(grid.origin[2], math.pi / 2)) > 1e-6:
        message += f"is turned by {grid.origin[2]:g} rad and "
    message += f"spans x {left:.2f} to {right:.2f} and y {bottom:.2f} to {top:.2f}"
    return Diagnosis(message, bounds=grid.bounds)


def _blocked(scene: Scene, name: str, start: Stop, goal: Stop, approach: float) -> Diagnosis:
    grid, (point, yaw) = scene.map, start if name == "start" else goal
    message = f"the {name} {_written(*_place(grid, point))} {_what_blocks(scene, point)}"
    if name == "start":
        blamed = to_blame_for_trip(scene, start, goal)
    else:
        blamed = to_blame(scene, lambda trial: has_room(trial.world, point, yaw))
    message += f", because of {listed(blamed)}; " if blamed else "; "
    if name == "start" and reversing_helps(scene, start, goal):
        message += f"{_REVERSING_HINT}; "
    if nearest := working_pose(scene, start, goal, moves_start=name == "start", approach=approach):
        away_m = math.dist(nearest[:2], _place(grid, point))
        message += f"the nearest pose that works is {_written(*nearest, decimals=DECIMALS)}, {away_m:.2f} m away"
        return Diagnosis(message, nearest=nearest)
    heading = "" if math.isnan(yaw) or not scene.config.planner.searches_headings else " at that heading"
    return Diagnosis(f"{message}no pose near it was found to work{heading}")


def _what_blocks(scene: Scene, point: complex) -> str:
    grid, world, cell = scene.map, scene.world, scene.graph.cell_at(point)
    if scene.costmap.costs.item(cell) == LETHAL:
        if grid.base.item(cell) >= scene.costmap.lethal_threshold:
            return "is in an obstacle"
        is_marked = any(marks.spots.item(cell) for marks in marks_on(grid))
        return "is in an obstacle that a sensor saw" if is_marked else "is in a keepout zone"
    if grid.data.item(cell) == UNKNOWN and not scene.config.costmap.allow_unknown:
        return "is in unknown space ('costmap.allow_unknown' permits that)"
    if scene.config.costmap_radius == 0:
        return "touches an obstacle"
    if len(world.outline) == 1 and (room := segment_distance(world, point, point, world.margin)) < world.margin:
        needed_m = scene.config.costmap_radius
        return f"is {room * grid.resolution:.3f} m from an obstacle, and the robot needs {needed_m:.3f} m"
    return "is too near an obstacle for the robot's body"


def _by_rule(
    scene: Scene, start: Stop, goal: Stop, name: str, physical_cause: Callable[[], Diagnosis]
) -> Diagnosis | None:
    """For a trip that only the site's rules prevent."""
    if not (blamed := to_blame_for_trip(scene, start, goal)):
        return None
    message = f"the way to the {name} {_written(*_place(scene.map, goal[0]))} is closed by {listed(blamed)}"
    if any(map(is_one_way, blamed)):
        return Diagnosis(message, "one_way")
    physical = physical_cause()
    return dataclasses.replace(physical, message=f"{message}; {physical.message}" if physical.bottleneck else message)


def _unreachable(scene: Scene, start: Stop, goal: Stop, name: str) -> Diagnosis:
    grid, needed_m = scene.map, 2 * scene.config.costmap_radius
    narrowest, is_unknown = widest_way(scene, scene.graph.cell_at(start[0]), scene.graph.cell_at(goal[0]))
    if narrowest < 0:
        message = (
            f"no way joins the start to the {name} {_written(*_place(grid, goal[0]))}: obstacles part them entirely"
        )
        return Diagnosis(message, "walled_off", needed_width=needed_m)
    if is_unknown:
        place = _place(grid, scene.graph.centre_of(narrowest))
        message = f"only unknown space, from {_written(*place)}, joins the start to the {name}"
        hint = "" if scene.config.costmap.allow_unknown else "; 'costmap.allow_unknown' permits driving there"
        return Diagnosis(message + hint, "unknown", place, needed_width=needed_m)
    room, middle = _middle_of_gap(scene.world, scene.graph.centre_of(narrowest))
    place, width_m = _place(grid, middle), 2 * room * grid.resolution
    if room >= scene.costmap.horizon - 1 or (scene.config.planner.searches_headings and width_m >= needed_m):
        message = f"there is room to the {name}, but no manoeuvre of this robot's shape and steering was found"
        if reversing_helps(scene, start, goal):
            return Diagnosis(f"{message} that drives only forwards; {_REVERSING_HINT}", "manoeuvre")
        if room >= scene.world.reach + scene.world.margin:
            return Diagnosis(message + "; try another heading, or more room at either end", "manoeuvre")
        message += f"; the way narrows to {width_m:.2f} m at {_written(*place)}"
        return Diagnosis(message, "manoeuvre", place, width_m, needed_m)
    message = _narrows(name, width_m, place, needed_m)
    if width_m >= needed_m:
        message += f", and up to {grid.resolution / 5:.2g} m to spare"
    return Diagnosis(message, "narrow", place, width_m, needed_m)


def _barrier(scene: Scene, point: complex, name: str) -> Diagnosis:
    """For a place that the inscribed disc passes, and the body was proved not to."""
    grid, robot = scene.map, scene.config.robot
    room, middle = _middle_of_gap(scene.world, point)
    place, width_m = _place(grid, middle), 2 * room * grid.resolution
    needed_m = 2 * (robot.circumscribed_radius + robot.padding)
    if robot.footprint:
        message = (
            f"the body cannot get past {_written(*place)} on the way to the {name}, at any heading: the way is "
            f"{width_m:.2f} m wide there, and the body needs {needed_m:.2f} m to turn; it takes a wider way or a "
            "smaller footprint or padding"
        )
    else:
        message = _narrows(name, width_m, place, needed_m)
    return Diagnosis(message, "narrow", place, width_m, needed_m)


def _narrows(name: str, width_m: float, place: tuple[float, float], needed_m: float) -> str:
    return f"the way to the {name} narrows to {width_m:.2f} m at {_written(*place)}; the robot needs {needed_m:.2f} m"


def _middle_of_gap(world: World, centre: complex) -> tuple[float, complex]:
    """A gap's middle may lie on a cell's border. Its clearance in cells, and that point."""
    points = [centre + complex(x, y) / 2 for x in (0, -1, 1) for y in (0, -1, 1)]
    most = segment_distance(world, centre, centre, math.inf) + 0.5
    return max(((segment_distance(world, point, point, most), point) for point in points), key=lambda pair: pair[0])
