"""The speed limit that a controller is told: the site's and the filters', at the robot and perhaps on its way ahead."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.costmap.costs import Costmap
from planner.costmap.zones import top_speed
from planner.maps.frame import cells_under
from planner.maps.occupancy import UNKNOWN
from planner.maps.site_layer import site_layer
from planner.ros.filters import value_at


class SpeedLimit(NamedTuple):
    """As in `nav2_msgs/SpeedLimit`, where 0 is no limit."""

    value: float = 0.0
    is_percentage: bool = False


class SpeedLimiter:
    def __init__(self) -> None:
        self.limit = SpeedLimit()
        self._held_m = 0.0

    def update(self, costmap: Costmap, way: Points, lookahead_m: float) -> None:
        """`way` starts at the robot. Braking for a limit would shorten the lookahead, so that is held meanwhile."""
        lookahead_m = max(lookahead_m, self._held_m)
        along = np.cumsum(abs(np.diff(way, prepend=way[0])))
        ahead = np.interp(np.linspace(0, lookahead_m, 2 + int(lookahead_m / costmap.map.resolution)), along, way)
        here, self.limit = self._lowest(costmap, way[:1]), self._lowest(costmap, ahead)
        self._held_m = 0.0 if here == self.limit else lookahead_m

    def _lowest(self, costmap: Costmap, places: Points) -> SpeedLimit:
        """If the first place is off the speed masks, or where they are unknown, the last limit stays."""
        grid = costmap.map
        if not (layer := site_layer(grid)):
            return SpeedLimit()
        points = np.array([point for point in grid.to_cells(places).tolist() if grid.contains(point)], np.complex128)
        rules = [layer.rules[index] for index in np.unique(layer.rule_indices[cells_under(grid.data.shape, points)])]
        share = min((rule.speed_share for rule in rules), default=math.inf)
        max_speed = min((rule.max_speed for rule in rules), default=math.inf)
        if share * top_speed(costmap.config) < max_speed:
            return SpeedLimit(round(100 * share, 6), is_percentage=True)
        if max_speed < math.inf:
            return SpeedLimit(max_speed)
        found = [value_at(mask.grid, places[0]) for mask in layer.site.masks if mask.kind == "speed"]
        return self.limit if found and {*found} <= {None, UNKNOWN} else SpeedLimit()
