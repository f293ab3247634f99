"""Reads a plan back from its file."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np

from planner.base import limits, values
from planner.base.arrays import Floats
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, naming, parse_yaml, read_bytes
from planner.base.records import NotNegative, Record, one_of
from planner.config.planners import PLANNERS
from planner.config.settings import Config, RobotConfig
from planner.plans.export import FORMAT_NAME
from planner.plans.motion_models import MOTION_MODELS

_SAVED_NUMBER = rb"(-?\d{1,12}\.\d{1,17})"
_SAVED_WAYPOINT = re.compile(rb"^- \{x: %b, y: %b, yaw: %b(, reverse: true)?\}\r?\n" % ((_SAVED_NUMBER,) * 3), re.M)


def read_plan(path: StrPath) -> dict[str, Any]:
    """The fields of the Plan."""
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
        fields["map_name"] = fields.pop("map")
        fields["motion_model"] = MOTION_MODELS[PLANNERS[fields["algorithm"]].motion_model]
        return fields | {"poses": table[:, :3].copy(), "reverse": table[:, 3] > 0}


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
    if keys.get("format") != FORMAT_NAME:
        raise InputError(
            f"'format' must be {FORMAT_NAME}, not {shown(keys.get('format'))}; "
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

    algorithm: Annotated[str, one_of(*PLANNERS)]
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
