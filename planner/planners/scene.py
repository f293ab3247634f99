"""Everything that a query reads."""

from __future__ import annotations

import copy

from planner.base.arrays import Int8s
from planner.collision.world import world_of
from planner.config.settings import Config
from planner.costmap.costs import Costmap
from planner.maps.occupancy import OccupancyMap
from planner.maps.site import Site
from planner.maps.site_layer import site_layer
from planner.planners.site_layers import with_site
from planner.search.grid.moves import GridGraph


class Scene:
    """One robot's settings, a map with its layers, and what is derived from the two.

    Any number of threads may read it, but not during `update` or `set_site`. The site is a layer of the map, so
    without a `site` the map keeps the one that it has.
    """

    def __init__(self, occupancy: OccupancyMap, config: Config, site: Site | None = None) -> None:
        self.config = config
        if site is not None:
            occupancy = with_site(occupancy, site, config)
        elif (layer := site_layer(occupancy)) and layer.reach:
            occupancy = with_site(occupancy, layer.site, config, quietly=True)  # it may be laid for another body
        self._adopt(Costmap(occupancy, config))
        self.graph = GridGraph(self.costmap, self.world)

    @property
    def site(self) -> Site | None:
        return layer.site if (layer := site_layer(self.map)) else None

    def copy(self) -> Scene:
        twin = copy.copy(self)
        twin._adopt(self.costmap.copy())
        twin.graph = self.graph.copy(twin.costmap, twin.world)
        return twin

    def update(self, data: Int8s, row: int, column: int) -> None:
        """Replaces a rectangle of the map's own occupancy, in place. Doing it twice changes nothing more."""
        self.graph.refresh(self.costmap.update(data, row, column))

    def set_site(self, site: Site | None) -> None:
        """Replaces the site, and leaves the map and its other layers. Doing it twice changes nothing more."""
        costmap = Costmap(with_site(self.map, site, self.config), self.config)
        graph = GridGraph(costmap, world_of(costmap))
        graph.inherit_landmarks(self.graph)
        self._adopt(costmap)
        self.graph = graph

    def _adopt(self, costmap: Costmap) -> None:
        self.costmap, self.map, self.world = costmap, costmap.map, world_of(costmap)
