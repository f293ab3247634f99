"""A node's ROS parameters, checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from planner.base import values
from planner.base.errors import InputError, shown
from planner.config.settings import Config


@dataclass(frozen=True)
class NodeSettings:
    """docs/ros.md says what each one does."""

    config: Config = field(default_factory=Config)
    map_file: str = ""
    robot_base_frame: str = "base_link"
    transform_timeout: float = 0.3
    planner_plugins: tuple[str, ...] = ("GridBased",)

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> NodeSettings:
        """Takes nested keys (ROS 1) or dotted ones (ROS 2). Other names are ignored, since Nav2's files have many."""
        given = dict(_dotted(parameters))
        files = given.get("config", "")
        paths = [
            path for path in (files if isinstance(files, (list, tuple)) else [files]) if values.text("config", path)
        ]
        overrides = {key: value for key, value in given.items() if key.partition(".")[0] in Config.__struct_fields__}
        names = given.get("planner_plugins", cls.planner_plugins)
        if not isinstance(names, (list, tuple)):
            raise InputError(f"'planner_plugins' must be a list of names, not {shown(names)}")
        nav2_limits = values.flag("nav2_limits", given.get("nav2_limits", False))
        if nav2_limits and not paths:
            raise InputError("'nav2_limits' needs Nav2's parameter file as 'config'")
        return cls(
            Config.load(*paths, overrides=overrides, nav2_limits=nav2_limits) if paths else Config().updated(overrides),
            values.text("map_file", given.get("map_file", cls.map_file)),
            values.text("robot_base_frame", given.get("robot_base_frame", cls.robot_base_frame)).lstrip("/"),
            values.number("transform_timeout", given.get("transform_timeout", cls.transform_timeout), 0, 60),
            tuple(values.text("planner_plugins", name) for name in names),
        )


def _dotted(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
