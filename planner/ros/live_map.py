"""A node's map: a Planner for each configuration, all with the same occupancy, site and marks."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache

from planner.base.errors import shown
from planner.config.settings import Config
from planner.core import Planner
from planner.maps.occupancy import OccupancyMap
from planner.maps.site import Site
from planner.ros.logs import log
from planner.ros.replies import Refusal
from planner.ros.settings import Spacing
from planner.scene.site_layers import with_site


class LiveMap:
    """Changes of configuration and site take no time: the next caller of `planner` does their work."""

    layout: OccupancyMap
    """Once there is a map: one with the present one's size, resolution and origin."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Held for every edit. Whoever holds it may read a planner's costmap safely."""
        self.configs: list[Config] = []
        self.spacing: Spacing | None = None
        """Of waypoints, whatever the configurations say."""
        self.site: Site | None = None
        self.is_inflated = False
        """The map is a published costmap, whatever the configurations say."""
        self.why_none: Exception = Refusal("no_map", "no map has arrived yet")
        self._frame = ""
        self._planners: dict[Config, Planner] = {}

    def __bool__(self) -> bool:
        return bool(self._planners)

    @property
    def frame(self) -> str:
        self._require_map()
        return self._frame

    def planner(self, config: Config | None = None) -> Planner:
        """For a configuration, or else the first."""
        with self.lock:
            self._require_map()
            wanted = self._as_needed([*self.configs, *([config] if config else [])], self.layout)
            if set(wanted) != self._planners.keys():
                old, some = self._planners, next(iter(self._planners.values()))
                self._planners = {each: old.get(each) or _prepared(some.map, each) for each in dict.fromkeys(wanted)}
            planner, site = self._planners[wanted[-1 if config else 0]], self.site
            if planner.site is not site:
                planner.set_site(site)
                planner.load_preparation()
            return planner

    def planners(self) -> list[Planner]:
        return list(self._planners.values())

    def replace_map(self, new: OccupancyMap, frame: str) -> None:
        """With no marks. Plans in progress finish on the old map, which keeps its own."""
        with self.lock:
            if frame != self._frame:
                self.site = None  # its masks lie in the old frame
                log.info("took a map of %d by %d cells in the frame %s", *new.data.shape[::-1], shown(frame))
            maps = {each: with_site(new, self.site, each, quietly=True) for each in self._as_needed(self.configs, new)}
            self._planners, self._frame = {each: _prepared(grid, each) for each, grid in maps.items()}, frame
            self.layout = new

    def move_to(self, new: OccupancyMap) -> None:
        """Another map in the same frame. The marks that lie on it stay where they are."""
        left, bottom, right, top = new.bounds
        with self.lock:
            self.edit(lambda planner: planner.replace_map(new))
            if not self.layout.has_same_grid(new):
                outline = (left, bottom), (right, bottom), (right, top), (left, top)
                self.edit(lambda planner: planner.clear_observations(outside=outline))
            self.layout = new

    def edit(self, change: Callable[[Planner], None]) -> None:
        with self.lock:
            for planner in self._planners.values():
                change(planner)

    def _require_map(self) -> None:
        if not self:
            raise self.why_none.with_traceback(None)

    def _as_needed(self, configs: list[Config], layout: OccupancyMap) -> list[Config]:
        changes: list[tuple[str, float]] = [("costmap.already_inflated", True)] * self.is_inflated
        if self.spacing:
            changes.append(("export.spacing", min(self.spacing.cells * layout.resolution, self.spacing.most_m)))
        return [_updated(config, *changes) for config in configs]


def _prepared(occupancy: OccupancyMap, config: Config) -> Planner:
    planner = Planner(occupancy, config)
    planner.load_preparation()
    return planner


@lru_cache
def _updated(config: Config, *changes: tuple[str, float]) -> Config:
    return config.updated(dict(changes))
