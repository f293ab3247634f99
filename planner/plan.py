"""A plan, and reading one back from its file."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from planner import export, limits, values
from planner.arrays import Bools, Floats
from planner.config import Config, RobotConfig
from planner.errors import InputError, shown
from planner.files import StrPath, naming, parse_yaml, read_bytes, write_text

_REQUIRED = ("algorithm", "robot", "length", "cost", "min_clearance", "waypoints")
_DEFAULTS = {
    "frame_id": "map",
    "map": "",
    "allow_unknown": False,
    "inflate_unknown": False,
    "bound": None,
    "escape_length": 0.0,
    "goal_offset": 0.0,
}
_SAVED_NUMBER = rb"(-?\d{1,12}\.\d{1,17})"
_SAVED_WAYPOINT = re.compile(rb"^- \{x: %b, y: %b, yaw: %b(, reverse: true)?\}\r?\n" % ((_SAVED_NUMBER,) * 3), re.M)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan:
    """A way from a start to a goal, in the map's frame, in metres and radians."""

    poses: Floats
    """(N, 3): x, y and yaw."""
    reverse: Bools
    """(N,): whether each waypoint is reached driving backwards."""
    length: float
    cost: float
    """The search's cost, before smoothing."""
    algorithm: str
    robot: RobotConfig
    min_clearance: float
    """From the body to the nearest obstacle."""
    expansions: int = 0
    """Not saved: it depends on what was planned before, and a file does not."""
    escape_length: float = 0.0
    goal_offset: float = 0.0
    bound: float | None = None
    """`cost` is at most this many times the optimum; None promises nothing."""
    map_name: str = ""
    allow_unknown: bool = False
    inflate_unknown: bool = False
    frame_id: str = "map"

    @property
    def cusps(self) -> list[int]:
        """The waypoints at which the robot changes between forwards and backwards."""
        moves = np.flatnonzero(np.diff(self.poses[:, :2], axis=0).any(axis=1))
        return [int(index) for index in moves[1:][np.diff(self.reverse[moves + 1])]]

    def dumps(self, format: str = "yaml") -> str:
        """The text of the plan's file, as `yaml`, `nav2`, `path` or `csv`."""
        return export.WRITERS[values.choice("format", format, export.WRITERS)](self)

    def save(self, path: StrPath, format: str = "yaml") -> None:
        """Replaces the file whole, or leaves it as it was."""
        write_text(path, self.dumps(format))

    @classmethod
    def load(cls, path: StrPath) -> Plan:
        """Reads a plan that was saved in the `yaml` format."""
        with naming(path):
            content = read_bytes(path, limits.PLAN_BYTES)
            # Counted before parsing, so that the refusal is quick. The header's text may add a few.
            _check_count(max(content.count(b"yaw"), content.count(b"*")) - 100)
            header, table = _split_saved_waypoints(content)
            keys = _known_keys(parse_yaml(header))
            if table is None:
                table = _waypoint_table(keys["waypoints"])
            _check_count(len(table))
            clearance = keys["min_clearance"]
            return cls(
                poses=table[:, :3].copy(),
                reverse=table[:, 3] > 0,
                algorithm=values.choice("algorithm", keys["algorithm"], ("astar", "hybrid")),
                robot=_robot(keys["robot"]),
                length=values.number("length", keys["length"], 0),
                cost=values.number("cost", keys["cost"], 0),
                min_clearance=math.inf if clearance == math.inf else values.number("min_clearance", clearance),
                escape_length=values.number("escape_length", keys["escape_length"], 0),
                goal_offset=values.number("goal_offset", keys["goal_offset"], 0),
                bound=None if keys["bound"] is None else values.number("bound", keys["bound"], 1),
                map_name=_text("map", keys["map"]),
                frame_id=_text("frame_id", keys["frame_id"]),
                allow_unknown=values.flag("allow_unknown", keys["allow_unknown"]),
                inflate_unknown=values.flag("inflate_unknown", keys["inflate_unknown"]),
            )

    def __repr__(self) -> str:
        return f"<Plan by {self.algorithm}: {len(self.poses)} waypoints, {self.length:.2f} m, cost {self.cost:.2f}>"


def _check_count(waypoints: int) -> None:
    if waypoints > limits.WAYPOINTS:
        raise InputError(f"the plan has more than the limit of {limits.WAYPOINTS:,} waypoints")


def _split_saved_waypoints(content: bytes) -> tuple[bytes, Floats | None]:
    """Takes off the waypoints if they are still laid out as saved, which spares the YAML parser nearly all its work."""
    if key := re.search(rb"^waypoints:\r?\n", content, re.M):
        lines = content[key.end() :]
        found = _SAVED_WAYPOINT.findall(lines)
        if lines.endswith(b"\n") and len(found) == lines.count(b"\n"):
            rows = [(float(x), float(y), float(yaw), bool(reverse)) for x, y, yaw, reverse in found]
            return content[: key.end()], np.array(rows)
    return content, None


def _known_keys(document: Any) -> dict[str, Any]:
    keys = values.mapping("a plan file", document)
    if keys.get("format") != export.FORMAT_NAME:
        raise InputError(
            f"'format' must be {export.FORMAT_NAME}, not {shown(keys.get('format'))}; "
            "only plans saved in the yaml format can be read back"
        )
    _check_keys(keys, _REQUIRED, ("format", *_DEFAULTS))
    return {**_DEFAULTS, **keys}


def _check_keys(keys: Mapping[Any, Any], required: tuple[str, ...], optional: tuple[str, ...]) -> None:
    for key in keys:
        if key not in required and key not in optional:
            raise values.unknown_key(key, required + optional)
    for key in required:
        if key not in keys:
            raise InputError(f"'{key}' is missing")


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"'{key}' must be text, not {shown(value)}")
    return value


def _robot(keys: Any) -> RobotConfig:
    robot = Config.from_dict({"robot": values.mapping("'robot'", keys)}).robot
    if "radius" not in keys and not robot.footprint:
        raise InputError(f"'robot' must give a radius or a footprint, not {shown(keys)}")
    return robot


def _waypoint_table(waypoints: Any) -> Floats:
    if not isinstance(waypoints, list) or not waypoints:
        raise InputError(f"'waypoints' must list one or more of {{x, y, yaw}}, not {shown(waypoints)}")
    far, rows = limits.COORDINATE_METRES, []
    for index, waypoint in enumerate(waypoints):
        try:
            _check_keys(values.mapping("it", waypoint), ("x", "y", "yaw"), ("reverse",))
            pose = [values.number(key, waypoint[key], -far, far) for key in ("x", "y", "yaw")]
            rows.append((*pose, "reverse" in waypoint and values.flag("reverse", waypoint["reverse"])))
        except InputError as error:
            raise InputError(f"waypoint {index}: {error}") from None
    return np.array(rows)
