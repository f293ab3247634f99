"""Everything that a query reads."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from planner.base.arrays import Indices, Int8s, Window, area_of, union, window_holding
from planner.collision.world import World, world_of
from planner.config.settings import Config
from planner.costmap.changes import windows_near
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import Costmap
from planner.keepout import MaskLayer, with_keepout
from planner.maps.marks_layer import Marks, empty_table, marks_on, without_marks
from planner.maps.occupancy import OccupancyMap
from planner.maps.site import Site
from planner.maps.site_layer import site_layer
from planner.plans.motion_models import MOTION_MODELS
from planner.scene.site_layers import with_site
from planner.search.grid.moves import GridGraph
from planner.sensing.areas import laid_on
from planner.sensing.observations import Erasure, Expiry, Floor, Rays

_JITTER_METRES = 0.15  # how far the error of a robot's pose moves a wall's marks from one scan to the next


class Scene:
    """One robot's settings, a map with its layers, and what is derived from the two.

    Any number of threads may read it, but not while it changes or is `stale`. The site is a layer of the map, so
    without a `site` the map keeps the one that it has.
    """

    map: OccupancyMap
    world: World

    def __init__(self, occupancy: OccupancyMap, config: Config, site: Site | None = None) -> None:
        self.config, self.planner = config, config.planner
        self.model = MOTION_MODELS[self.planner.motion_model]
        if site is not None:
            occupancy = with_site(occupancy, site, config)
        elif (layer := site_layer(occupancy)) and layer.body:
            occupancy = with_site(occupancy, layer.site, config, quietly=True)  # it may be laid for another body
        self._adopt(Costmap(occupancy, config))
        self.graph = GridGraph(self.costmap, self.world)
        self.stale: Window | None = None
        """Where marks may have changed since costs were worked out. Scans come far more often than queries."""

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
        self.map.area_for(data, row, column)
        self.graph.refresh(self.costmap.update(data, row, column))

    def observe(self, seen: Rays | Floor, name: str) -> None:
        """Changes one layer of marks in place, and leaves the scene stale. Doing it twice changes nothing more."""
        layers = marks_on(self.costmap.map)
        if name not in (marks.name for marks in layers):
            table = empty_table(np.zeros(self.map.data.shape, np.uint8))
            self.costmap.add_empty_layer(Marks(name, table, layers[0].clock if layers else None))
        self.map = self.costmap.map
        if isinstance(seen, Rays):
            if layers and seen.is_late_for(layers[0]) and (expiry := self.due_expiry()):
                self.change_marks(expiry)
            for marks in marks_on(self.map):
                marks.tell_time(seen.seconds, is_given=seen.is_time_given)
        self.change_marks(seen, name)

    def change_marks(self, change: Rays | Floor | Erasure | Expiry, name: str | None = None) -> None:
        """The same for the layer of that name if there is one, or for all."""
        for marks in marks_on(self.map):
            if name in (marks.name, None):
                change.apply(marks, self.map)
                if window := marks.changed:
                    self.stale = union(self.stale or window, window)

    def due_expiry(self) -> Expiry | None:
        """The change that drops old marks, if some may have outlived `costmap.mark_lifetime`."""
        if (lifetime := self.config.costmap.mark_lifetime) is None:
            return None
        expiry = Expiry(lifetime)
        return expiry if any(map(expiry.is_due, marks_on(self.map))) else None

    def catching_up(self) -> Callable[[Scene], None]:
        """The edit that brings a stale scene up to date. Doing it twice changes nothing more."""
        assert self.stale
        area = area_of(self.stale)
        differs = self.map.painted(area, self.map.layers) != self.map.data[area]
        rows, columns = np.divmod(np.flatnonzero(differs), differs.shape[1])
        cells = rows + self.stale[0], columns + self.stale[2]
        return partial(Scene._redo, changed=self.stale, cells=cells, were_at_edges=self._are_at_edges(cells))

    def _are_at_edges(self, cells: tuple[Indices, Indices]) -> bool:
        return bool(self.costmap.clearance[cells].max(initial=0) <= SIXTEENTHS * _JITTER_METRES / self.map.resolution)

    def _redo(self, changed: Window, cells: tuple[Indices, Indices], were_at_edges: bool) -> None:
        if windows := windows_near(*cells, self.costmap.influence, self.map.data.shape):
            self.costmap.repaint(changed, windows)
        is_slight = were_at_edges and self._are_at_edges(cells)
        for window in windows:
            self.graph.refresh(window, is_slight=is_slight)
        for marks in marks_on(self.map):
            marks.forget_changes()
        self.stale = None

    def unmarked(self, *, keeps_floor: bool = True) -> Scene:
        """The scene without the obstacles that sensors have seen, and perhaps without the floor."""
        return Scene(without_marks(self.map, keeps_floor=keeps_floor), self.config) if marks_on(self.map) else self

    def with_less_setback(self, cells: float) -> Scene:
        """For planning one part of a route, when the other parts fall so far behind in a one-way zone."""
        twin, costmap, zones = copy.copy(self), copy.copy(self.costmap), self.costmap.zones
        costmap.zones = zones._replace(most_setback=max(zones.most_setback - cells, 0.0))
        costmap.reserved_setback = cells
        twin._adopt(costmap)
        twin.graph = GridGraph(costmap, twin.world)
        return twin

    def is_like(self, new: OccupancyMap) -> bool:
        """Whether another map could differ only in its own occupancy."""
        old = self.map
        return (
            old.has_same_grid(new) and (old.name, old.occupied_from) == (new.name, new.occupied_from) and not new.layers
        )

    def replace_map(self, new: OccupancyMap) -> None:
        """Rebinds every part. The site and the marks stay, and so do keepout masks unless the new map has its own."""
        if self.is_like(new):
            twin = self.copy()
            if window := window_holding(self.map.base != new.data):
                twin.update(new.data[area_of(window)], window[0], window[2])
        else:
            if not any(isinstance(layer, MaskLayer) for layer in new.layers):
                for layer in self.map.layers:
                    new = with_keepout(new, layer.mask, self.config) if isinstance(layer, MaskLayer) else new
            if self.site:
                new = with_site(new, self.site, self.config, quietly=True)
            others = [layer for layer in new.layers if not isinstance(layer, Marks)]
            moved = [laid_on(new, marks, self.map) for marks in marks_on(self.map)]
            twin = Scene(new.with_layers([*others, *moved]), self.config)
        self._adopt(twin.costmap)
        self.graph = twin.graph

    def set_site(self, site: Site | None) -> None:
        """Replaces the site, and leaves the map and its other layers. Doing it twice changes nothing more."""
        costmap = Costmap(with_site(self.map, site, self.config), self.config)
        graph = GridGraph(costmap, world_of(costmap))
        graph.inherit_landmarks(self.graph)
        self._adopt(costmap)
        self.graph = graph

    def _adopt(self, costmap: Costmap) -> None:
        self.costmap, self.map, self.world = costmap, costmap.map, world_of(costmap)
