"""What a stack's controller says about the robot: when it has arrived, whether it steers, whether it moves sideways."""

from __future__ import annotations

import math
import re
from typing import Any

from planner.base import values
from planner.base.errors import InputError
from planner.config.ros_params.parameters import Parameters, Reading, Setting, name, names

_ROSPARAM_ANGLE = re.compile(r"(deg|rad)\((.*)\)")


def take_nav2_controller(reading: Reading, server: Parameters) -> None:
    try:
        older_name = server["goal_checker_plugin"].read(name, "goal_checker")
        for checker in server["goal_checker_plugins"].read(names, [older_name])[:1]:
            _take_yaw_tolerance(reading, server[checker])
        for controller in server["controller_plugins"].read(names, ["FollowPath"])[:1]:
            _take_nav2_motion(reading, server[controller])
    except InputError as error:  # a plan can do without these keys
        reading.notes.append(f"the controller is not read ({error})")


def _take_nav2_motion(reading: Reading, controller: Parameters) -> None:
    model = controller["motion_model"].read(name, "DiffDrive")
    kind = controller[model]["plugin"].read(name, model).lower()  # newer releases make the model a plugin
    if "ackermann" in kind:
        radius = controller[model]["min_turning_r"] or controller["AckermannConstraints.min_turning_r"]
        backwards = controller["vx_min"].setting(lambda key, value: values.number(key, value) < 0, True)
        _take_steering(reading, radius.setting(values.metres, 0.2), backwards)
    elif "omni" in kind:
        _take_sideways(reading, controller["motion_model"])
    elif _is_positive(controller["max_vel_y"]):
        _take_sideways(reading, controller["max_vel_y"])


def take_local_planner(reading: Reading, planner: Parameters) -> None:
    """move_base's name for the controller."""
    _take_yaw_tolerance(reading, planner)
    radius = planner["min_turning_radius"].setting(values.metres, 0.0)
    if radius.value != 0:
        backwards = planner["max_vel_x_backwards"].setting(lambda key, value: values.number(key, value) > 0, True)
        _take_steering(reading, radius, backwards)
    elif planner["holonomic_robot"].raw is True:
        _take_sideways(reading, planner["holonomic_robot"])
    elif _is_positive(planner["max_vel_y"]):
        _take_sideways(reading, planner["max_vel_y"])


def _take_steering(reading: Reading, radius: Setting, backwards: Setting) -> None:
    """A grid planner knows of no turning radius, so on a steered robot only the controller has it."""
    if "robot.min_turning_radius" not in reading.settings:
        reading.settings |= {"robot.min_turning_radius": radius, "robot.reverse": backwards}
        reading.notes.append("the turning radius is the controller's")


def _take_sideways(reading: Reading, evidence: Parameters) -> None:
    reading.settings.setdefault("robot.holonomic", Setting(True, evidence.source))


def _is_positive(speed: Parameters) -> bool:
    return isinstance(speed.raw, (int, float)) and speed.raw > 0


def _take_yaw_tolerance(reading: Reading, checker: Parameters) -> None:
    tolerance = checker["yaw_goal_tolerance"].setting(_radians)
    if isinstance(tolerance.value, InputError):
        reading.notes.append(f"the yaw tolerance is not read ({tolerance.value})")
    elif tolerance.value is not None:
        reading.settings["search.goal_yaw_tolerance"] = tolerance


def _radians(key: str, value: Any) -> float:
    angle = _ROSPARAM_ANGLE.fullmatch(value) if isinstance(value, str) else None
    size = values.number(key, angle[2] if angle else value, 0)
    return min(math.radians(size) if angle and angle[1] == "deg" else size, math.tau)
