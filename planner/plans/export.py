"""A plan as text. The numbers are formatted directly, because a YAML emitter takes longer than most searches."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import yaml

from planner.base.arrays import Floats
from planner.base.errors import InputError
from planner.config.planners import PLANNERS
from planner.plans.data import PlanData
from planner.plans.sampling import curvatures, distances

FORMAT_1, FORMAT_2 = "octile-plan/1", "octile-plan/2"

_PLAIN_TEXT = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*", re.ASCII | re.IGNORECASE)


def check_frame(format: str, map_yaw: float) -> None:
    """Refuses a format of Nav2's for a rotated map.

    Turning the poses back would not do: the plan would no longer join the start and goal that were asked for.
    """
    if format in ("nav2", "path") and _is_rotated(map_yaw):
        raise InputError(
            f"the map's origin has a yaw of {map_yaw:g}, which Nav2's costmaps and AMCL ignore, so the poses of a "
            f"'{format}' file would be misplaced; set that yaw to 0 and plan with poses in Nav2's frame, "
            "or use the format 'yaml' or 'csv'"
        )


def _is_rotated(map_yaw: float) -> bool:
    """To the six decimals of a file."""
    return round(math.remainder(map_yaw, math.tau), 6) != 0


def _scalar(value: Any) -> str:
    """A value that YAML 1.1 and 1.2 both read back as the same type."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        if _PLAIN_TEXT.fullmatch(value):
            return value
        text = value.encode(errors="replace").decode()  # a file's name need not be Unicode
        return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).rstrip()
    if isinstance(value, tuple):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_scalar(item)}" for key, item in value.items()) + "}"
    return ".inf" if value == math.inf else f"{round(value, 6) + 0.0:.6f}"


def _filled(template: str, rows: Floats) -> str:
    """A template for all rows, filled in one call."""
    without_minus_zero = np.where(np.abs(rows) <= 5e-7, 0.0, rows)
    return template % tuple(without_minus_zero.ravel().tolist())


def _by_direction(plan: PlanData, forwards: str, backwards: str) -> str:
    return "".join([backwards if reverse else forwards for reverse in plan.reverse.tolist()])


def _timing(plan: PlanData) -> list[Floats]:
    return [column for column in (plan.times, plan.speeds, plan.yaw_rates) if column is not None]


def _native(plan: PlanData) -> str:
    has_usual_model = plan.motion_model.name == PLANNERS[plan.algorithm].motion_model
    fits_format_1 = plan.times is None and not plan.stops and has_usual_model and not plan.start_offset
    # Format 1 has no `holonomic`, and a plan that fits it makes no use of that.
    robot = {key: value for key, value in plan.robot.to_dict().items() if key != "holonomic" or not fits_format_1}
    header = {
        "format": FORMAT_1 if fits_format_1 else FORMAT_2,
        "frame_id": plan.frame_id,
        "map": plan.map_name,
        "algorithm": plan.algorithm,
        "robot": robot,
        "allow_unknown": plan.allow_unknown,
        "inflate_unknown": plan.inflate_unknown,
        "length": plan.length,
        "cost": plan.cost,
        "bound": plan.bound,
        "min_clearance": plan.min_clearance,
        "escape_length": plan.escape_length,
        "goal_offset": plan.goal_offset,
    }
    if _is_rotated(plan.map_yaw):
        header["map_yaw"] = plan.map_yaw
    if plan.start_offset:
        header["start_offset"] = plan.start_offset
    lines = [f"{key}: {_scalar(value)}\n" for key, value in header.items()]
    if not fits_format_1:
        motion = plan.motion and msgspec.structs.asdict(plan.motion)
        lines.append(f"motion_model: {plan.motion_model.name}\nmotion: {_scalar(motion)}\nstops: {plan.stops}\n")
    waypoint, rows = "- {x: %.6f, y: %.6f, yaw: %.6f", plan.poses
    if timing := _timing(plan):
        waypoint, rows = waypoint + ", time: %.6f, speed: %.6f, yaw_rate: %.6f", np.column_stack([rows, *timing])
    waypoints = _filled(_by_direction(plan, waypoint + "}\n", waypoint + ", reverse: true}\n"), rows)
    return "".join(lines) + "waypoints:\n" + waypoints


def _x_y_w_z(plan: PlanData) -> Floats:
    """Each waypoint's position, and the two parts of its quaternion that are not 0."""
    half_yaws = plan.poses[:, 2] / 2
    return np.column_stack([plan.poses[:, :2], np.cos(half_yaws), np.sin(half_yaws)])


def _nav2(plan: PlanData) -> str:
    pose = "    pose: [%.6f, %.6f, 0.000000]\n    orientation: [%.6f, 0.000000, 0.000000, %.6f]\n"
    template = "".join([f"  waypoint{index}:\n{pose}" for index in range(len(plan.poses))])
    return "waypoints:\n" + _filled(template, _x_y_w_z(plan))


def _path(plan: PlanData) -> str:
    header = f"header: {_scalar({'frame_id': plan.frame_id})}\n"
    pose = (
        f"- {header.replace('%', '%%')}"
        "  pose:\n"
        "    position: {x: %.6f, y: %.6f, z: 0.000000}\n"
        "    orientation: {x: 0.000000, y: 0.000000, z: %.6f, w: %.6f}\n"
    )
    return header + "poses:\n" + _filled(pose * len(plan.poses), _x_y_w_z(plan)[:, [0, 1, 3, 2]])


def _csv(plan: PlanData) -> str:
    names, more, rows = "x,y,yaw,reverse", "", plan.poses
    if timing := _timing(plan):
        names, more = names + ",distance,curvature,time,speed", ",%.6f" * 4
        rows = np.column_stack([rows, distances(plan), curvatures(plan), *timing[:2]])
    return f"{names}\n" + _filled(_by_direction(plan, f"%.6f,%.6f,%.6f,0{more}\n", f"%.6f,%.6f,%.6f,1{more}\n"), rows)


WRITERS: dict[str, Callable[[PlanData], str]] = {"yaml": _native, "nav2": _nav2, "path": _path, "csv": _csv}
