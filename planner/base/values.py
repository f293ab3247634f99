"""Checks on single values from users. Each returns the clean value, or raises an InputError that names the key."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from planner.base import limits
from planner.base.errors import InputError, shown

Pose = tuple[float, float, float]
"""x, y and yaw. Inside the package, a yaw of NaN means any heading."""
PoseLike = Sequence[float]

MOST_METRES = 1e4
MOST_FACTOR = 1e3

_ROUNDED_FULL_TURN = 6.284
_NEAR_MISS = 0.75  # one wrong letter in four


def number(key: str, value: Any, least: float = -math.inf, most: float = math.inf, *, above: bool = False) -> float:
    """A finite number in range; `above` excludes `least` itself."""
    with suppress(TypeError, ValueError, OverflowError):
        result = float(value)
        in_range = least <= result <= most and not (above and result == least)
        if in_range and math.isfinite(result) and not isinstance(value, bool):
            return result
    bounds = [f"above {least:g}" if above else f"of at least {least:g}"] if least > -math.inf else []
    bounds += [f"at most {most:g}"] if most < math.inf else []
    wanted = f"a number {' and '.join(bounds)}" if bounds else "a finite number"
    raise InputError(f"'{key}' must be {wanted}, not {shown(value)}")


def metres(key: str, value: Any) -> float:
    return number(key, value, 0, MOST_METRES)


def flag(key: str, value: Any) -> bool:
    word = str(value).strip().lower() if isinstance(value, (str, int, float)) else None
    if word not in ("true", "1", "1.0", "false", "0", "0.0"):
        raise InputError(f"'{key}' must be true or false, not {shown(value)}")
    return word in ("true", "1", "1.0")


def choice(key: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value.strip().lower() not in options:
        raise InputError(f"'{key}' must be one of {', '.join(options)}, not {shown(value)}")
    return value.strip().lower()


def text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"'{key}' must be text, not {shown(value)}")
    return value


def mapping(what: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must hold 'key: value' lines, not {shown(value)}")
    return value


def known_keys(what: str, value: Any, known: Collection[str], needed: Collection[str] = ()) -> Mapping[str, Any]:
    """A mapping that has only `known` keys, and of those all that are `needed`."""
    keys = mapping(what, value)
    for key in keys:
        if key not in known:
            raise unknown_key(key, known)
    for key in needed:
        if key not in keys:
            raise InputError(f"'{key}' is missing")
    return keys


def unknown_key(key: object, known: Collection[str]) -> InputError:
    return InputError(f"unknown key {shown(key)}{near_miss(key, known)}")


def near_miss(key: object, known: Collection[str]) -> str:
    """The end of a message that suggests what was meant, whichever section that is in; or nothing."""
    typed = str(key).lower()[:100]
    name = typed.rpartition(".")[2]

    def likeness(other: str) -> tuple[float, float]:
        other_name = other.lower().rpartition(".")[2]
        of_names = 1.0 if name == other.replace(".", "_") else _ratio(name, other_name)
        is_shortened = set(name.split("_")) < set(other_name.split("_"))
        return max(of_names, _NEAR_MISS if is_shortened else 0), _ratio(typed, other)

    nearest = max(known, key=likeness)
    return f"; did you mean {shown(nearest)}?" if likeness(nearest)[0] >= _NEAR_MISS else ""


def _ratio(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


def pose(key: str, value: Any) -> Pose:
    """`(x, y)` or `(x, y, yaw)`, with NaN in place of a yaw that was left out."""
    try:
        x, y, *rest = value
        x, y, far = float(x), float(y), limits.COORDINATE_METRES
        if abs(x) <= far and abs(y) <= far and not isinstance(value, (str, bytes, dict, set)):
            (yaw,) = rest or [None]
            if yaw is None:
                return x, y, math.nan
            if math.isfinite(yaw := float(yaw)):
                return x, y, math.remainder(yaw, math.tau)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"'{key}' must be x, y and an optional yaw, all finite (x and y within 1e12), not {shown(value)}")


def velocity(key: str, value: Any) -> tuple[float, float, float]:
    with suppress(TypeError, ValueError, OverflowError):
        forward, leftward, yaw_rate = rates = tuple(map(float, value))
        if all(abs(rate) <= limits.MOTION for rate in rates) and not isinstance(value, (str, bytes, dict, set)):
            return forward, leftward, yaw_rate
    raise InputError(
        f"'{key}' must be forward and leftward speed in m/s and yaw rate in rad/s, each within {limits.MOTION:,}, "
        f"not {shown(value)}"
    )


def listed(key: str, value: Any, of: str) -> list[Any]:
    """The items of any iterable but text. They are not checked."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"'{key}' must be a list of {of}, not {shown(value)}")
    return list(value)


def pose_list(key: str, value: Any) -> list[Any]:
    """Each may also name a station."""
    return listed(key, value, "poses")


def typed_yaw(key: str, radians: float) -> float:
    """A yaw that a person typed. Beyond a full turn it is most likely in degrees, so it is refused, not wrapped."""
    if abs(radians) > _ROUNDED_FULL_TURN:
        raise InputError(
            f"'{key}' has a yaw of {radians:g}, which is more than a full turn; yaws are in radians, "
            f"and {radians:g} degrees is {math.radians(radians):.5g}"
        )
    return radians


def as_given(inner_pose: PoseLike) -> PoseLike:
    """A pose in the form that the public calls take: without its yaw if that is NaN."""
    return inner_pose[:2] if math.isnan(inner_pose[2]) else inner_pose
