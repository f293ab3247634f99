"""A site's rules for one robot, in the form that kernels take."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Records, Shorts, read_only
from planner.base.limits import OVERLAPPING_DIRECTIONS
from planner.config.settings import Config
from planner.maps.occupancy import OccupancyMap
from planner.maps.site_layer import SETBACK_METRES, Rule, site_layer
from planner.maps.site_rules import margin_cells

MOST_SLOWNESS = 1000.0
"""A slower zone weighs on the route as if it were this slow, which keeps the search's whole-number costs in range."""
_PLANNED_SETBACK_METRES = 0.9 * SETBACK_METRES  # the rest is for sampling, and for arcs that become chords

RULE = np.dtype(
    [
        ("slowness", "f8"),  # how many times as much a metre costs: by its time, and more in a margin
        ("max_speed", "f8"),
        ("directions", "c16", (OVERLAPPING_DIRECTIONS,)),  # unit vectors, then zeros
        (
            "costly_zones",
            "i4",
        ),  # the same number for the same cost and speed zones, and the same margins
        ("cost", "u1"),  # the least, on Nav2's scale
    ],
    align=True,
)


class Zones(NamedTuple):
    """`rules[indices[row, column]]` holds in a cell. Without a site, `indices` is empty."""

    indices: Shorts
    rules: Records
    has_one_way: bool
    has_costly: bool
    metre: float
    most_setback: float
    """What planning allows in a one-way zone. Both are in cells."""


NO_ZONES = Zones(read_only(np.zeros((0, 0), np.uint16)), np.zeros(1, RULE), False, False, 0.0, 0.0)


def top_speed(config: Config) -> float:
    """The speed in m/s that zones' limits are weighed against, and that a percentage is of."""
    return config.motion.max_speed or 1.0


def zones_of(occupancy: OccupancyMap, config: Config, most_costly: int) -> Zones:
    """`most_costly` is the cost that a terrain of 100 would have."""
    if not (layer := site_layer(occupancy)) or len(layer.rules) == 1:
        return NO_ZONES
    rules, numbers = np.zeros(len(layer.rules), RULE), dict[object, int]()
    rules["max_speed"] = [min(rule.max_speed, rule.speed_share * top_speed(config)) for rule in layer.rules]
    rules["slowness"] = [_slowness(rule, config, occupancy.resolution) for rule in layer.rules]
    rules["directions"] = [_directions(rule) for rule in layer.rules]
    rules["costly_zones"] = [
        numbers.setdefault((rule.costly_zones, rule.near_zone, rule.weight), len(numbers)) for rule in layer.rules
    ]
    rules["cost"] = [most_costly * rule.cost // 100 for rule in layer.rules]
    has_one_way, has_costly = bool(rules["directions"].any()), bool(rules["cost"].any() or rules["slowness"].max() > 1)
    metre = 1 / occupancy.resolution
    most_setback = _PLANNED_SETBACK_METRES * metre if layer.body else 0.0  # an escape leaves it all to what follows
    return Zones(read_only(layer.rule_indices), rules, has_one_way, has_costly, metre, most_setback)


def speed_limits(zones: Zones, shape: tuple[int, ...]) -> Floats:
    """Each cell's limit in m/s; inf where there is none. Read-only."""
    if not zones.indices.size:
        return np.broadcast_to(math.inf, shape)
    return read_only(zones.rules["max_speed"][zones.indices])


def _slowness(rule: Rule, config: Config, resolution: float) -> float:
    """The margin of a slower place is half as slow as that. For a timed plan, crossing it also pays for braking."""
    top, least = top_speed(config), top_speed(config) / MOST_SLOWNESS
    speed = max(min(rule.max_speed, rule.speed_share * top, top), least)
    near = max(min(rule.near_speed, rule.near_share * top, speed), least)
    extra = (top / near - top / speed) / 2
    if config.motion.max_speed and near < speed:
        lost_seconds = (speed - near) ** 2 / (2 * config.motion.max_acceleration * speed)
        extra = max(extra, top * lost_seconds / (int(margin_cells(resolution)) * resolution))
    return min(top / speed * rule.weight + extra, MOST_SLOWNESS)


def _directions(rule: Rule) -> list[complex]:
    directions = list(dict.fromkeys(way.direction for way in rule.one_ways))
    return directions + [0j] * (OVERLAPPING_DIRECTIONS - len(directions))
