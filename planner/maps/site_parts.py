"""A site's stations, zones and masks, and how each is read from a site file's keys."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from planner.base import limits, values
from planner.base.arrays import Points
from planner.base.errors import InputError, shown
from planner.base.geometry import Corner, crossing_sides, enclosed_area, points_of, without_repeats
from planner.maps.map_file import load_map
from planner.maps.occupancy import OccupancyMap

MOST_CORNERS = 1_000
_NOTHING = (None, "", "~", "null", "Null", "NULL")
_YES_AND_NO = {"yes": True, "on": True, "no": False, "off": False}
_ZONE_RULES = ("keepout", "cost", "max_speed", "direction")
_SPEED_SCALE = ("base", "multiplier", "percent")
_LEAST_AREA_M2 = 1e-12
_MOST_DWELL_SECONDS = 86_400
_LEAST_SPEED = 1e-6  # in m/s: the least that a plan file can hold


@dataclass(frozen=True)
class Station:
    """A named pose. It unpacks as `(x, y)` or `(x, y, yaw)`, so it serves wherever a pose does."""

    name: str
    x: float
    y: float
    yaw: float | None = None
    approach: float | None = None
    """The length of the straight run with which a robot arrives, in metres. A negative one backs in."""
    approach_speed: float | None = None
    """The most on that run, in and out, in m/s."""
    dwell: float | None = None
    """The seconds for which a timed tour rests here."""

    @property
    def pose(self) -> tuple[float, ...]:
        return (self.x, self.y) if self.yaw is None else (self.x, self.y, self.yaw)

    def __iter__(self) -> Iterator[float]:
        return iter(self.pose)

    def __len__(self) -> int:
        return len(self.pose)

    def __getitem__(self, index: Any) -> Any:
        return self.pose[index]


@dataclass(frozen=True)
class Zone:
    """A polygon in the map's frame, and the rules that hold in it."""

    name: str
    polygon: tuple[Corner, ...]
    keepout: bool = False
    cost: int | None = None
    max_speed: float | None = None
    direction: float | None = None

    @property
    def corners(self) -> Points:
        return points_of(self.polygon)


@dataclass(frozen=True)
class Mask:
    """One of Nav2's filter masks. In a speed mask, a value `v` sets the limit `base + multiplier * v`."""

    kind: str
    """`keepout` or `speed`."""
    path: Path
    grid: OccupancyMap = field(compare=False, repr=False)
    base: float = 0.0
    multiplier: float = 1.0
    percent: bool = False

    @property
    def name(self) -> str:
        return self.path.name


def is_given(value: Any) -> bool:
    return not (isinstance(value, str | None) and value in _NOTHING)


def read_name(name: Any) -> str:
    if isinstance(name, bool) or not isinstance(name, str | int) or not str(name).strip():
        raise InputError(f"a name must be text, not {shown(name)}")
    return str(name)


def read_station(name: str, given: Any) -> Station:
    keys = values.known_keys(
        "a station", given, ("x", "y", "yaw", "approach", "approach_speed", "dwell"), needed=("x", "y")
    )
    yaw = values.typed_yaw("yaw", values.number("yaw", keys["yaw"])) if is_given(keys.get("yaw")) else None
    approach = (
        values.number("approach", keys["approach"], -values.MOST_METRES, values.MOST_METRES)
        if is_given(keys.get("approach"))
        else None
    )
    if approach and yaw is None:
        raise InputError("'approach' needs a 'yaw' to approach along")
    speed = _speed("approach_speed", keys["approach_speed"]) if is_given(keys.get("approach_speed")) else None
    if speed and approach is None:
        raise InputError("'approach_speed' needs an 'approach' to hold on")
    dwell = values.number("dwell", keys["dwell"], 0, _MOST_DWELL_SECONDS) if is_given(keys.get("dwell")) else None
    return Station(name, _coordinate("x", keys["x"]), _coordinate("y", keys["y"]), yaw, approach, speed, dwell)


def read_zone(name: str, given: Any) -> Zone:
    keys = values.known_keys("a zone", given, ("name", "polygon", *_ZONE_RULES), needed=("polygon",))
    if not any(rule in keys for rule in _ZONE_RULES):
        raise InputError(f"it has no rule; give one or more of {', '.join(_ZONE_RULES)}")
    return Zone(
        name,
        _polygon(keys["polygon"]),
        keepout=_flag("keepout", keys.get("keepout", False)),
        cost=_cost(keys["cost"]) if "cost" in keys else None,
        max_speed=_speed("max_speed", keys["max_speed"]) if "max_speed" in keys else None,
        direction=_direction(keys["direction"]) if "direction" in keys else None,
    )


def read_mask(given: Any, folder: Path) -> Mask:
    keys = values.known_keys("a mask", given, ("keepout", "speed", *_SPEED_SCALE))
    if ("keepout" in keys) == ("speed" in keys):
        raise InputError("it must name one file, as either 'keepout' or 'speed'")
    kind = "keepout" if "keepout" in keys else "speed"
    base = values.number("base", keys.get("base", 0))
    multiplier = values.number("multiplier", keys.get("multiplier", 1))
    percent = _flag("percent", keys.get("percent", False))
    if kind == "keepout" and (base, multiplier, percent) != (0, 1, False):
        raise InputError("'base', 'multiplier' and 'percent' are for speed masks")
    if kind == "speed" and not any(key in keys for key in _SPEED_SCALE):
        raise InputError("a speed mask needs its scale: 'base', 'multiplier' and 'percent', as in Nav2's filter info")
    name = str(keys[kind]) if isinstance(keys[kind], Path) else values.text(kind, keys[kind])
    path = folder / name.replace("\\", "/")
    return Mask(kind, path.parent.resolve() / path.name, load_map(path), base, multiplier, percent)


def _flag(key: str, value: Any) -> bool:
    return values.flag(key, _YES_AND_NO.get(str(value).lower(), value))


def _coordinate(key: str, value: Any) -> float:
    number = values.number(key, value)
    return values.number(key, number, -limits.COORDINATE_METRES, limits.COORDINATE_METRES)


def _cost(value: Any) -> int:
    if not (cost := values.number("cost", value, 1, 99)).is_integer():
        raise InputError(f"'cost' must be a whole number from 1 to 99, not {shown(value)}")
    return int(cost)


def _speed(key: str, value: Any) -> float:
    return values.number(key, values.number(key, value, 0, above=True), _LEAST_SPEED)


def _direction(value: Any) -> float:
    return values.typed_yaw("direction", values.number("direction", value))


def _polygon(given: Any) -> tuple[Corner, ...]:
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(given, list | tuple):
        raise InputError(f"'polygon' must be a list of [x, y] corners, not {shown(given)}")
    for corner in given:
        if not isinstance(corner, list | tuple | np.ndarray) or len(corner) != 2:
            raise InputError(f"each corner of 'polygon' must be [x, y], not {shown(corner)}")
    corners = without_repeats([(_coordinate("polygon", x), _coordinate("polygon", y)) for x, y in given])
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise InputError(f"'polygon' must have 3 to {MOST_CORNERS:,} different corners, not {len(corners):,}")
    points = points_of(corners)
    if sides := crossing_sides(points):
        one, other = (f"({corners[side][0]:g}, {corners[side][1]:g})" for side in sides)
        raise InputError(f"'polygon' crosses itself, on the sides from {one} and {other}; list its corners in order")
    if math.isclose(enclosed_area(points), 0, abs_tol=_LEAST_AREA_M2):
        raise InputError("'polygon' has no area: its corners lie on one line")
    return tuple(corners)
