"""The layers of keepout cells, and of a whole site."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Area, Bools, Int8s, Points, Shorts, read_only
from planner.maps.occupancy import OCCUPIED, OccupancyMap
from planner.maps.site import Site

SETBACK_METRES = 0.2
"""How far a plan may fall behind the farthest that it has come along a one-way zone."""


@dataclass(frozen=True, eq=False)
class Keepout:
    """The layer of cells that are closed by rule. A robot that finds itself in one may drive out."""

    cells: Bools

    def paint(self, occupancy: Int8s, area: Area) -> None:
        occupancy[self.cells[area]] = OCCUPIED


class OneWay(NamedTuple):
    zone: str
    direction: complex
    """A unit vector in the cell frame."""


class Rule(NamedTuple):
    """Rule 0 is this default, which restricts nothing."""

    cost: int = 0
    """From 0 to 99, as a terrain's occupancy."""
    max_speed: float = math.inf
    speed_share: float = math.inf
    """The limit as a share of the robot's top speed."""
    one_ways: tuple[OneWay, ...] = ()
    costly_zones: tuple[str, ...] = ()
    """The names of the cost and speed zones."""
    near_speed: float = math.inf
    near_share: float = math.inf
    """The limits that hold just beside the cell. They weigh on a route, and do not slow it."""
    near_zone: str = ""
    weight: float = 1.0
    """Likewise, how many times as much a metre costs on a one-way zone's edge or between two lanes."""


class Body(NamedTuple):
    """What a site's layer depends on of the robot."""

    reach: tuple[int, int]
    """For keepouts beyond the map's edge, as from `keepout.reach_of`."""
    half_width_m: float


@dataclass(frozen=True, eq=False)
class SiteLayer(Keepout):
    """Only its keepout `cells` show in the occupancy, so no threshold can turn a zone's cost into a wall."""

    site: Site
    body: Body | None
    """None for the part of a map in which an escape is planned."""
    rule_indices: Shorts
    rules: tuple[Rule, ...]
    approach_lines: Points
    """`[station, 2]`: the ends of each, in the cell frame."""

    def one_ways_within(self, area: Area) -> SiteLayer:
        """For a map that is cut out of this one: its one-way zones, and nothing else."""
        indices = read_only(self.rule_indices[area].copy())
        rules = tuple(Rule(one_ways=rule.one_ways) for rule in self.rules)
        return dataclasses.replace(
            self, cells=np.zeros(indices.shape, np.bool_), body=None, rule_indices=indices, rules=rules
        )


def site_layer(occupancy: OccupancyMap) -> SiteLayer | None:
    return next((layer for layer in occupancy.layers if isinstance(layer, SiteLayer)), None)
