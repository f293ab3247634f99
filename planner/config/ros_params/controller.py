"""How the robot moves, from the parameters of a stack's controller and of Nav2's `velocity_smoother`."""

from __future__ import annotations

import math
import re
from functools import partial
from typing import Any

from planner.base import values
from planner.base.errors import InputError, shown
from planner.config.ros_params.parameters import Parameters, Reading, Setting, name, names

_ROSPARAM_ANGLE = re.compile(r"(deg|rad)\((.*)\)")
_SMOOTHER_DEFAULTS = {
    "max_velocity": (0.5, 2.5),
    "min_velocity": (0.5, 2.5),
    "max_accel": (2.5, 3.2),
    "max_decel": (2.5, 3.2),
}


def take_nav2_controller(reading: Reading, server: Parameters) -> None:
    for part, take in ("goal checker", _take_goal_checker), ("controller", _take_controllers):
        try:
            take(reading, server)
        except InputError as error:  # a plan can do without these keys
            reading.notes.append(f"the {part} is not read ({error})")


def _take_goal_checker(reading: Reading, server: Parameters) -> None:
    listed = server["goal_checker_plugins"] or server["goal_checker_plugin"]  # the older key has a name, or a list
    for checker in listed.read(
        lambda key, value: names(key, [value] if isinstance(value, str) else value), ["goal_checker"]
    )[:1]:
        _take_yaw_tolerance(reading, server[checker])


def _take_controllers(reading: Reading, server: Parameters) -> None:
    controllers = [_primary(server[each]) for each in server["controller_plugins"].read(names, ["FollowPath"])]
    for _, keys in controllers[:1]:
        _take_nav2_motion(reading, keys)
    reading.controller_may_reverse = not controllers or any(_may_reverse(*each) for each in controllers)
    reading.controller_counts_poses = any("mppi" in kind for kind, _ in controllers)
    planners = reading.settings.get("robot.reverse", Setting(False))
    if planners.value is True and not reading.controller_may_reverse:
        reading.settings["robot.reverse"] = Setting(False, max(planners.source, server.source))
        reading.notes.append("the planner may reverse, but the controller cannot, so no plan does")


def _primary(controller: Parameters) -> tuple[str, Parameters]:
    """The class, in lower case, and the keys of what follows the path. A rotation shim hands that to another."""
    inner = controller["primary_controller"]
    if inner.children:  # newer releases give it a group of its own
        return inner["plugin"].read(name, "").lower(), inner
    return (inner or controller["plugin"]).read(name, "").lower(), controller


def _may_reverse(kind: str, keys: Parameters) -> bool:
    """One that is not known is taken to be able to."""
    if "purepursuit" in kind:
        return bool(keys["allow_reversing"].read(values.flag, False))
    if "graceful" in kind:
        return bool(keys["allow_backward"].read(values.flag, False))
    if "dwb" in kind:
        return bool(keys["min_vel_x"].read(values.number, 0.0) < 0)
    return "mppi" not in kind or keys["vx_min"].read(values.number, -0.35) < 0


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


def take_velocity_smoother(reading: Reading, smoother: Parameters) -> None:
    """Of two limits where we have one, such as for speeding up and for braking, the lower counts."""
    given = [smoother[key] for key in _SMOOTHER_DEFAULTS if smoother[key]]
    if not given:
        raise InputError("Nav2's limits were asked for, but no file gives a 'velocity_smoother' any")
    source = max(parameter.source for parameter in given)
    axes = partial(_along_and_about, slides=reading.settings.keys() >= {"robot.holonomic", "robot.footprint"})
    ahead, back, rise, fall = (smoother[key].read(axes, default) for key, default in _SMOOTHER_DEFAULTS.items())
    limits = {
        "motion.max_speed": ahead[0],
        "motion.max_acceleration": min(rise[0], fall[0]),
        "motion.max_yaw_rate": min(ahead[1], back[1]),
        "motion.max_yaw_acceleration": min(rise[1], fall[1]),
    }
    limits |= {"motion.max_reverse_speed": back[0]} if back[0] else {"robot.reverse": False}
    reading.settings |= {key: Setting(value, source) for key, value in limits.items()}


def _along_and_about(key: str, axes: Any, slides: bool) -> tuple[float, float]:
    """The sizes of the parts along x and about z. For a robot that `slides`, a lower one along y stands for x."""
    if not isinstance(axes, list) or len(axes) not in (3, 6):
        raise InputError(f"'{key}' must be a list of 3 or 6 numbers, not {shown(axes)}")
    along = abs(values.number(key, axes[0]))
    aside = abs(values.number(key, axes[1])) if slides else 0.0
    return min(along, aside or along), abs(values.number(key, axes[-1]))
