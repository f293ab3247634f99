"""Says why there is no plan, and where."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from functools import cache, partial

from planner.base.arrays import CellPose
from planner.base.deadline import timed_out
from planner.base.errors import Diagnosis, Reason
from planner.collision.contact import MAP_EDGE, OBSTACLE, UNMAPPED_SPACE, unmapped_within, what_is_near
from planner.collision.segments import segment_distance
from planner.collision.world import World
from planner.costmap.costs import LETHAL
from planner.explanations.blame import (
    Mark,
    MarksTrial,
    is_one_way,
    listed,
    nearest_mark,
    to_blame,
    to_blame_for_trip,
    works_with_overhang,
)
from planner.explanations.bottleneck import widest_path
from planner.explanations.offers import DECIMALS, reversing_helps, working_pose
from planner.explanations.proofs import holds_off_the_grid
from planner.maps.marks_layer import MARKED, marks_on
from planner.maps.occupancy import UNKNOWN, OccupancyMap
from planner.planners.protocol import Evidence
from planner.scene.fitting import has_room, is_too_large
from planner.scene.scene import Scene

_REVERSING_HINT = "with 'robot.reverse: true' there is a plan"
_GAP_SIDE_CELLS = 0.75  # the middle of a gap is known only to half a cell


def diagnose(
    scene: Scene,
    reason: Reason,
    start: CellPose,
    goal: CellPose,
    goal_name: str = "goal",
    evidence: Evidence | None = None,
) -> Diagnosis:
    name, stop = ("start", start) if reason.startswith("start") else (goal_name, goal)
    evidence = evidence or Evidence()
    if reason.endswith("outside_map"):
        return _outside(scene.map, name, stop[0])
    trial = MarksTrial(scene, start, goal, evidence) if nearest_mark(scene, stop[0]) else None
    if reason.endswith("blocked"):
        return _blocked(scene, name, start, goal, evidence.approach, trial)
    if reason == "timeout":
        return _timed_out(scene, start, goal, name, trial)
    widest = cache(partial(widest_path, scene, scene.graph.cell_at(start[0]), scene.graph.cell_at(goal[0])))
    if trial and (mark := trial.shutting_mark()):
        diagnosis = _marks(scene, f"the way to the {name} is shut by", mark)
    elif trial and trial.is_cut_off:  # it is without the marks too, and that cause will last
        diagnosis = diagnose(trial.unmarked, reason, start, goal, goal_name)
    else:
        physical = partial(_unreachable, scene, start, goal, name, widest)
        if evidence.barrier is not None:
            physical = partial(_barrier, scene, evidence.barrier, name)
        diagnosis = _by_rule(scene, start, goal, name, physical) or _by_unmapped_space(scene, start, goal, physical())
    is_proven = evidence.is_proven and holds_off_the_grid(scene, start, goal, widest)
    return dataclasses.replace(diagnosis, is_proven=is_proven)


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


def _marks(scene: Scene, what: str, mark: Mark) -> Diagnosis:
    place = _place(scene.map, mark.point)
    message = f"{what} a sensor's marks at {_written(*place)}, seen {max(mark.age_seconds, 0):,.0f} s ago"
    if scene.config.costmap.mark_lifetime is None:
        message += " ('costmap.mark_lifetime' lets marks expire)"
    return Diagnosis(message, "marks", place)


def _timed_out(scene: Scene, start: CellPose, goal: CellPose, name: str, trial: MarksTrial | None) -> Diagnosis:
    """For a search that had found nothing in coarse bins, and was trying finer ones."""
    message = f"{timed_out(scene.config.search.timeout)}. It had found no manoeuvre to the {name} so far"
    if trial and (mark := trial.shutting_mark()):
        return _marks(scene, f"{message}, though there is one without", mark)
    diagnosis = Diagnosis(f"{message}; {_REVERSING_HINT}" if reversing_helps(scene, start, goal) else message)
    return _by_unmapped_space(scene, start, goal, diagnosis)


def _blocked(
    scene: Scene, name: str, start: CellPose, goal: CellPose, approach: float, trial: MarksTrial | None
) -> Diagnosis:
    point, yaw = stop = start if name == "start" else goal
    if name == "start" and is_too_large(scene):
        return _fits_nowhere(scene)
    message = f"the {name} {_written(*_place(scene.map, point))} {_what_blocks(scene, point, yaw)}"
    if trial and has_room(trial.unmarked.world, point, yaw) and (mark := nearest_mark(scene, point)):
        diagnosis = _marks(scene, f"{message}, because of", mark)
    elif trial and (mark := trial.shutting_mark()):
        diagnosis = _marks(scene, f"{message}, and the way {'out of' if stop is start else 'near'} it is shut by", mark)
    else:
        if name == "start":
            blamed = to_blame_for_trip(scene, start, goal)
        else:
            blamed = to_blame(scene, lambda fewer: has_room(fewer.world, point, yaw))
        diagnosis = Diagnosis(f"{message}, because of {listed(blamed)}" if blamed else message)
    advice, nearest = _advice(scene, name, start, goal, approach)
    return dataclasses.replace(diagnosis, message=f"{diagnosis.message}; {advice}", nearest=nearest)


def _fits_nowhere(scene: Scene) -> Diagnosis:
    robot, (left, bottom, right, top) = scene.config.robot, scene.map.bounds
    if robot.footprint and len(scene.world.outline) > 1:
        length_m, width_m = (max(axis) - min(axis) + 2 * robot.padding for axis in zip(*robot.footprint))
        size = f"{length_m:g} by {width_m:g} m"
    else:
        size = f"{2 * scene.config.costmap_radius:g} m across"
    padded = f" with a padding of {robot.padding:g} m" if robot.padding else ""
    return Diagnosis(
        f"the body, which is {size}{padded}, fits nowhere on this map of {right - left:.2f} by {top - bottom:.2f} m; "
        "sizes are in metres"
    )


def _advice(
    scene: Scene, name: str, start: CellPose, goal: CellPose, approach: float
) -> tuple[str, tuple[float, ...] | None]:
    """For a blocked end: what would work, and the pose that it names."""
    grid, (point, yaw), message = scene.map, start if name == "start" else goal, ""
    if name == "start" and reversing_helps(scene, start, goal):
        message += f"{_REVERSING_HINT}; "
    if nearest := working_pose(scene, start, goal, moves_start=name == "start", approach=approach):
        away_m = math.dist(nearest[:2], _place(grid, point))
        message += f"the nearest pose that works is {_written(*nearest, decimals=DECIMALS)}, {away_m:.2f} m away"
        return message, nearest
    heading = "" if math.isnan(yaw) or not scene.graph.is_relaxed else " at that heading"
    return f"{message}no pose near it was found to work{heading}", None


def _what_blocks(scene: Scene, point: complex, yaw: float) -> str:
    grid, world, cell = scene.map, scene.world, scene.graph.cell_at(point)
    if scene.costmap.costs.item(cell) == LETHAL:
        if grid.base.item(cell) >= scene.costmap.lethal_threshold:
            return "is in an obstacle"
        is_marked = any(marks.table.flags.item(cell) & MARKED for marks in marks_on(grid))
        return "is in an obstacle that a sensor saw" if is_marked else "is in a keepout zone"
    if grid.data.item(cell) == UNKNOWN and not scene.config.costmap.allow_unknown:
        return "is in unknown space ('costmap.allow_unknown' permits that)"
    nearby = what_is_near(world, point, 0.0 if math.isnan(yaw) else yaw)
    hint = "" if nearby == OBSTACLE else f" ({_overhang_hint(scene)})"
    if scene.config.costmap_radius == 0:
        return f"touches {nearby}{hint}"
    if len(world.outline) == 1 and (room := segment_distance(world, point, point, world.margin)) < world.margin:
        needed_m = scene.config.costmap_radius
        return f"is {room * grid.resolution:.3f} m from {nearby}, and the robot needs {needed_m:.3f} m{hint}"
    return f"is too near {nearby} for the robot's body{hint}"


def _overhang_hint(scene: Scene) -> str:
    keys = "'costmap.allow_unknown' or " * (scene.config.costmap.inflate_unknown == "auto")
    return f"with {keys}'costmap.inflate_unknown: false' the body may overhang it"


def _by_unmapped_space(scene: Scene, start: CellPose, goal: CellPose, physical: Diagnosis) -> Diagnosis:
    """Adds that the trip would work if the body could overhang unmapped space and the map's edge."""
    if physical.cause in ("walled_off", "unknown") or not works_with_overhang(scene, start, goal):
        return physical
    what = f"{UNMAPPED_SPACE} or {MAP_EDGE}"
    if physical.bottleneck and physical.width:
        middle, room = scene.map.to_cells(complex(*physical.bottleneck)), physical.width / 2 / scene.map.resolution
        what = unmapped_within(scene.world, middle, room + _GAP_SIDE_CELLS) or what
    return dataclasses.replace(
        physical, message=f"{physical.message}; {what} narrows the way, and {_overhang_hint(scene)}"
    )


def _by_rule(
    scene: Scene, start: CellPose, goal: CellPose, name: str, physical_cause: Callable[[], Diagnosis]
) -> Diagnosis | None:
    """For a trip that only the site's rules prevent."""
    if not (blamed := to_blame_for_trip(scene, start, goal)):
        return None
    message = f"the way to the {name} {_written(*_place(scene.map, goal[0]))} is closed by {listed(blamed)}"
    if any(map(is_one_way, blamed)):
        return Diagnosis(message, "one_way")
    physical = physical_cause()
    return dataclasses.replace(physical, message=f"{message}; {physical.message}" if physical.bottleneck else message)


def _unreachable(
    scene: Scene, start: CellPose, goal: CellPose, name: str, widest: Callable[[], tuple[int, bool]]
) -> Diagnosis:
    grid, needed_m = scene.map, 2 * scene.config.costmap_radius
    narrowest, is_unknown = widest()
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
    if room >= scene.costmap.horizon - 1 or (scene.graph.is_relaxed and width_m >= needed_m):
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
