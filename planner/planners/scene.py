"""Everything that a query reads."""

from __future__ import annotations

import copy

from planner.base.arrays import Int8s
from planner.collision.world import world_of
from planner.config.settings import Config
from planner.costmap.costs import Costmap
from planner.maps.occupancy import OccupancyMap
from planner.search.grid.moves import GridGraph


class Scene:
    """One robot's settings, a map with its layers, and what is derived from the two.

    Any number of threads may read it, but not during `update`.
    """

    def __init__(self, occupancy: OccupancyMap, config: Config) -> None:
        self.config = config
        self._adopt(Costmap(occupancy, config))
        self.graph = GridGraph(self.costmap, self.world)

    def copy(self) -> Scene:
        twin = copy.copy(self)
        twin._adopt(self.costmap.copy())
        twin.graph = self.graph.copy(twin.costmap, twin.world)
        return twin

    def update(self, data: Int8s, row: int, column: int) -> None:
        """Replaces a rectangle of the map's own occupancy, in place. Doing it twice changes nothing more."""
        self.graph.refresh(self.costmap.update(data, row, column))

    def _adopt(self, costmap: Costmap) -> None:
        self.costmap, self.map, self.world = costmap, costmap.map, world_of(costmap)
