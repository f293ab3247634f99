"""A robot's outline: a simple polygon about the reference point."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from planner.base import limits, values
from planner.base.errors import InputError, shown
from planner.base.files import parse_yaml

Footprint = tuple[tuple[float, float], ...]


def read_footprint(key: str, value: Any) -> Footprint:
    """Corners from a list of [x, y], or from the string that Nav2 writes one as."""
    if isinstance(value, str):
        _check_count(key, (value.count(",") + 1) // 2)  # before the time is spent on parsing it
    pairs = _pairs(key, value)
    _check_count(key, len(pairs))
    given = [complex(*(values.number(key, metres, -1e4, 1e4) for metres in pair)) for pair in pairs]
    corners = [a for a, b in _sides(given) if a != b]  # many tools repeat the first corner at the end
    sides = _sides(corners)
    apart = ((i, j) for i, j in itertools.combinations(range(len(sides)), 2) if 1 < j - i < len(sides) - 1)
    if any(_meet(*sides[i], *sides[j]) for i, j in apart):
        raise InputError(f"'{key}' crosses itself; list the corners in order round the body: {shown(value)}")
    if abs(sum(_cross(a, b) for a, b in sides)) < 1e-9:
        raise InputError(f"'{key}' must have three or more corners that enclose an area, not {shown(value)}")
    return tuple((corner.real, corner.imag) for corner in corners)


def inscribed_radius(footprint: Footprint) -> float:
    """The radius of the largest disc about the reference point inside the body; 0 if that point is outside."""
    sides = _sides([complex(*corner) for corner in footprint])
    crossings = sum((a.imag > 0) != (b.imag > 0) and _cross(a, b) / (b.imag - a.imag) > 0 for a, b in sides)
    if crossings % 2 == 0:
        return 0.0
    return min(abs(a + (b - a) * min(max((a / (a - b)).real, 0), 1)) for a, b in sides)


def _check_count(key: str, corners: int) -> None:
    if corners > limits.FOOTPRINT_CORNERS:
        raise InputError(f"'{key}' has {corners} corners; the limit is {limits.FOOTPRINT_CORNERS}")


def _pairs(key: str, value: Any) -> list[Any]:
    with suppress(TypeError, InputError):
        pairs = list(parse_yaml(value) if isinstance(value, str) else value)
        if all(len(pair) == 2 and not isinstance(pair, (str, bytes, Mapping, set)) for pair in pairs):
            return pairs
    raise InputError(f"'{key}' must be a list of [x, y] corners, not {shown(value)}")


def _sides(corners: list[complex]) -> list[tuple[complex, complex]]:
    return list(zip(corners, corners[1:] + corners[:1]))


def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


def _meet(a: complex, b: complex, c: complex, d: complex) -> bool:
    sides_of_ab = _cross(b - a, c - a), _cross(b - a, d - a)
    if max(map(abs, sides_of_ab)) < 1e-12:  # on one line
        along = ((c - a) / (b - a)).real, ((d - a) / (b - a)).real
        return min(along) <= 1 and max(along) >= 0
    return sides_of_ab[0] * sides_of_ab[1] <= 0 and _cross(d - c, a - c) * _cross(d - c, b - c) <= 0
