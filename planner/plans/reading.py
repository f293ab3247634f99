"""Reads a plan back from its file."""

from __future__ import annotations

import math
import re
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np

from planner.base import limits, values
from planner.base.arrays import Floats
from planner.base.errors import InputError, shown
from planner.base.files import StrPath, naming, parse_yaml, read_bytes
from planner.base.records import NotNegative, Record
from planner.config.planners import PLANNERS, planner_entry
from planner.config.settings import Config, MotionConfig, RobotConfig, flag_or_auto
from planner.plans.export import FORMAT_1, FORMAT_2
from planner.plans.motion_models import MOTION_MODELS, TWISTS

_SAVED_NUMBER = rb"(-?\d{1,12}\.\d{1,17})"
_POSE_KEYS = ("x", "y", "yaw")
_TIMED_KEYS = (*_POSE_KEYS, "time", "speed", "yaw_rate")
_SAVED_WAYPOINTS = [
    re.compile(
        rb"^- \{%b(, reverse: true)?\}\r?\n" % b", ".join(b"%b: %b" % (key.encode(), _SAVED_NUMBER) for key in keys),
        re.M,
    )
    for keys in (_POSE_KEYS, _TIMED_KEYS)
]
_ONLY_IN_FORMAT_2 = ("motion_model", "motion", "stops", "start_offset")


def read_plan(path: StrPath) -> dict[str, Any]:
    """The fields of the Plan."""
    with naming(path):
        content = read_bytes(path, limits.PLAN_BYTES)
        # Counted before parsing, so that the refusal is quick. The header's text may add a few.
        _check_count(max(content.count(b"yaw") - content.count(b"yaw_rate"), content.count(b"*")) - 100)
        header, table = _split_saved_waypoints(content)
        keys = _header_keys(parse_yaml(header))
        waypoints = keys.pop("waypoints")
        fields = msgspec.structs.asdict(_Header(**keys))
        columns = _TIMED_KEYS if fields["motion"] else _POSE_KEYS
        if table is not None and table.shape[1] != len(columns) + 1:
            raise InputError("a timed plan has both 'motion' and a 'time' at each waypoint, and an untimed one neither")
        if table is None:
            table = _waypoint_table(waypoints, columns)
        _check_count(len(table))
        if max(fields["stops"], default=0) >= len(table):
            raise InputError(f"'stops' must be among the {len(table):,} waypoints, not {shown(fields['stops'])}")
        fields["map_name"] = fields.pop("map")
        usual = planner_entry(fields["algorithm"], fields["robot"].holonomic).motion_model
        fields["motion_model"] = MOTION_MODELS[fields["motion_model"] or usual]
        if fields["motion_model"] is TWISTS and not fields["robot"].holonomic:
            raise InputError("'motion_model: twists' needs a 'robot' with 'holonomic: true'")
        fields |= _timing(table) if fields["motion"] else {}
        return fields | {"poses": table[:, :3].copy(), "reverse": table[:, -1] > 0}


def _timing(table: Floats) -> dict[str, Floats]:
    times, speeds, yaw_rates = table[:, 3:6].T.copy()
    for rule, broken in (
        ("'time' must be 0 at first", times[:1] != 0),
        ("'time' must not go back", np.diff(times, prepend=0) < 0),
        ("'speed' must not be negative; 'reverse' gives the gear", speeds < 0),
    ):
        if broken.any():
            raise InputError(f"waypoint {broken.argmax()}: {rule}")
    return {"times": times, "speeds": speeds, "yaw_rates": yaw_rates}


def _check_count(waypoints: int) -> None:
    if waypoints > limits.WAYPOINTS:
        raise InputError(f"the plan has more than the limit of {limits.WAYPOINTS:,} waypoints")


def _split_saved_waypoints(content: bytes) -> tuple[bytes, Floats | None]:
    """Takes off the waypoints if they are still laid out as saved, which spares the YAML parser nearly all its work."""
    if key := re.search(rb"^waypoints:\r?\n", content, re.M):
        lines = content[key.end() :]
        found = _SAVED_WAYPOINTS[b"time" in lines[:200]].findall(lines)
        if lines.endswith(b"\n") and len(found) == lines.count(b"\n"):
            *numbers, reverse = zip(*found)
            columns = [*(list(map(float, column)) for column in numbers), list(map(bool, reverse))]
            return content[: key.end()], np.array(columns, float).T
    return content, None


def _header_keys(document: Any) -> dict[str, Any]:
    keys = values.mapping("a plan file", document)
    if keys.get("format") not in (FORMAT_1, FORMAT_2):
        raise InputError(
            f"'format' must be {FORMAT_1} or {FORMAT_2}, not {shown(keys.get('format'))}; "
            "only plans saved in the yaml format can be read back"
        )
    if keys["format"] == FORMAT_1 and (newer := [key for key in _ONLY_IN_FORMAT_2 if key in keys]):
        raise InputError(f"'{newer[0]}' needs 'format: {FORMAT_2}'")
    keys = {key: value for key, value in keys.items() if key != "format"}
    values.known_keys("a plan file", keys, _REQUIRED + _Header.__struct_fields__, _REQUIRED)
    return keys


def _robot(_: str, keys: Any) -> RobotConfig:
    robot = Config.from_dict({"robot": values.mapping("'robot'", keys)}).robot
    if "radius" not in keys and not robot.footprint:
        raise InputError(f"'robot' must give a radius or a footprint, not {shown(keys)}")
    return robot


def _clearance(key: str, value: Any) -> float:
    return math.inf if value == math.inf else values.number(key, value)


def _bound(key: str, value: Any) -> float | None:
    return None if value is None else values.number(key, value, 1)


def _motion_model(key: str, name: Any) -> str | None:
    return None if name is None else values.choice(key, name, MOTION_MODELS)


def _motion(_: str, keys: Any) -> MotionConfig | None:
    if keys is None:
        return None
    motion = Config.from_dict({"motion": keys}).motion
    if motion.max_speed is None:
        raise InputError(f"'motion' must give a max_speed, not {shown(keys)}")
    return motion


def _stops(key: str, stops: Any) -> list[int]:
    if isinstance(stops, list):
        indices = [values.number(key, stop, 0) for stop in stops]
        if all(index.is_integer() for index in indices) and indices == sorted(indices):
            return [int(index) for index in indices]
    raise InputError(f"'{key}' must list the indices of waypoints in order, not {shown(stops)}")


class _Header(Record, frozen=True):
    """A plan file's keys, other than its format and its waypoints."""

    algorithm: Annotated[str, partial(values.choice, options=PLANNERS)]
    robot: Annotated[RobotConfig, _robot]
    length: NotNegative
    cost: NotNegative
    min_clearance: Annotated[float, _clearance]
    escape_length: NotNegative = 0.0
    goal_offset: NotNegative = 0.0
    start_offset: NotNegative = 0.0
    bound: Annotated[float | None, _bound] = None
    map: Annotated[str, values.text] = ""
    map_yaw: Annotated[float, values.number] = 0.0
    frame_id: Annotated[str, values.text] = "map"
    allow_unknown: bool = False
    inflate_unknown: Annotated[bool | str, flag_or_auto] = "auto"
    motion_model: Annotated[str | None, _motion_model] = None
    motion: Annotated[MotionConfig | None, _motion] = None
    stops: Annotated[list[int], _stops] = msgspec.field(default_factory=list)


_REQUIRED = (*(field.name for field in msgspec.structs.fields(_Header) if field.required), "waypoints")


def _waypoint_table(waypoints: Any, columns: tuple[str, ...]) -> Floats:
    if not isinstance(waypoints, list) or not waypoints:
        raise InputError(f"'waypoints' must list one or more of {{x, y, yaw}}, not {shown(waypoints)}")
    far, rows = limits.COORDINATE_METRES, []
    for index, waypoint in enumerate(waypoints):
        try:
            values.known_keys("it", waypoint, (*columns, "reverse"), columns)
            numbers = [values.number(key, waypoint[key], -far, far) for key in columns]
            rows.append((*numbers, "reverse" in waypoint and values.flag("reverse", waypoint["reverse"])))
        except InputError as error:
            raise InputError(f"waypoint {index}: {error}") from None
    return np.array(rows)
