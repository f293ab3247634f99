"""The motion limits in the parameters of Nav2's `velocity_smoother`."""

from __future__ import annotations

from functools import partial
from typing import Any

from planner.base import values
from planner.base.errors import InputError, shown
from planner.config.ros_params.parameters import Parameters, Reading, Setting

_DEFAULTS = {"max_velocity": (0.5, 2.5), "min_velocity": (0.5, 2.5), "max_accel": (2.5, 3.2), "max_decel": (2.5, 3.2)}


def take_limits(reading: Reading, smoother: Parameters) -> None:
    """Of two limits where we have one, such as for speeding up and for braking, the lower counts."""
    given = [smoother[key] for key in _DEFAULTS if smoother[key]]
    if not given:
        raise InputError("Nav2's limits were asked for, but no file gives a 'velocity_smoother' any")
    source = max(parameter.source for parameter in given)
    axes = partial(_along_and_about, slides=reading.settings.keys() >= {"robot.holonomic", "robot.footprint"})
    ahead, back, rise, fall = (smoother[key].read(axes, default) for key, default in _DEFAULTS.items())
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
