"""A plan, and reading one back from its file."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

from planner import export, limits, values
from planner.arrays import Bools, Floats
from planner.config import Config, RobotConfig
from planner.errors import InputError, shown
from planner.files import StrPath, naming, parse_yaml, read_bytes, write_text
from planner.records import NotNegative, Record, one_of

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
        """Writes the text of the plan's file.

        Args:
            format: `yaml`, `nav2`, `path` or `csv`.

        Returns:
            The text, which is always the same for the same plan.

        Raises:
            InputError: The format is unknown.

        >>> from planner import Planner, load_map
        >>> plan = Planner(load_map("maps/office.yaml")).plan((2, 2, 0), (3, 2))
        >>> plan.dumps("csv").splitlines()[:2]
        ['x,y,yaw,reverse', '2.000000,2.000000,0.000000,0']
        """
        return export.WRITERS[values.choice("format", format, export.WRITERS)](self)

    def save(self, path: StrPath, format: str = "yaml") -> None:
        """Replaces a file whole, or leaves it as it was.

        Args:
            path: The file. Its suffix does not choose the format.
            format: As for `dumps`. Only `yaml` can be loaded again.

        Raises:
            InputError: The format is unknown, or the file cannot be written.

        >>> from planner import Planner, load_map
        >>> Planner(load_map("maps/office.yaml")).plan((2, 2), (3, 2)).save("plan.csv", "csv")
        """
        write_text(path, self.dumps(format))

    @classmethod
    def load(cls, path: StrPath) -> Plan:
        """Reads a saved plan.

        Args:
            path: A file in the `yaml` format.

        Returns:
            The plan, to six decimals and with `expansions` 0.

        Raises:
            InputError: The file is unreadable, too large or not a plan.

        >>> from planner import Planner, load_map
        >>> Planner(load_map("maps/office.yaml")).plan((2, 2), (3, 2)).save("plan.yaml")
        >>> Plan.load("plan.yaml").poses[-1, :2].tolist()
        [3.0, 2.0]
        """
        with naming(path):
            content = read_bytes(path, limits.PLAN_BYTES)
            # Counted before parsing, so that the refusal is quick. The header's text may add a few.
            _check_count(max(content.count(b"yaw"), content.count(b"*")) - 100)
            header, table = _split_saved_waypoints(content)
            keys = _known_keys(parse_yaml(header))
            waypoints = keys.pop("waypoints")
            if table is None:
                table = _waypoint_table(waypoints)
            _check_count(len(table))
            fields = msgspec.structs.asdict(_Header(**keys))
            return cls(poses=table[:, :3].copy(), reverse=table[:, 3] > 0, map_name=fields.pop("map"), **fields)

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
    keys = {key: value for key, value in keys.items() if key != "format"}
    _check_keys(keys, _REQUIRED, _Header.__struct_fields__)
    return keys


def _check_keys(keys: Mapping[Any, Any], required: tuple[str, ...], optional: tuple[str, ...]) -> None:
    for key in keys:
        if key not in required and key not in optional:
            raise values.unknown_key(key, required + optional)
    for key in required:
        if key not in keys:
            raise InputError(f"'{key}' is missing")


def _robot(_: str, keys: Any) -> RobotConfig:
    robot = Config.from_dict({"robot": values.mapping("'robot'", keys)}).robot
    if "radius" not in keys and not robot.footprint:
        raise InputError(f"'robot' must give a radius or a footprint, not {shown(keys)}")
    return robot


def _clearance(key: str, value: Any) -> float:
    return math.inf if value == math.inf else values.number(key, value)


def _bound(key: str, value: Any) -> float | None:
    return None if value is None else values.number(key, value, 1)


class _Header(Record, frozen=True):
    """A plan file's keys, other than its format and its waypoints."""

    algorithm: Annotated[str, one_of("astar", "hybrid")]
    robot: Annotated[RobotConfig, _robot]
    length: NotNegative
    cost: NotNegative
    min_clearance: Annotated[float, _clearance]
    escape_length: NotNegative = 0.0
    goal_offset: NotNegative = 0.0
    bound: Annotated[float | None, _bound] = None
    map: Annotated[str, values.text] = ""
    frame_id: Annotated[str, values.text] = "map"
    allow_unknown: bool = False
    inflate_unknown: bool = False


_REQUIRED = (*(field.name for field in msgspec.structs.fields(_Header) if field.required), "waypoints")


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
