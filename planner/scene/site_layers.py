"""Lays a site over a map."""

from __future__ import annotations

import cmath
import logging

import numpy as np

from planner.base.arrays import Points, area_of, read_only
from planner.base.errors import InputError, shown
from planner.config.settings import Config
from planner.keepout import Coverage, reach_of
from planner.maps.occupancy import OccupancyMap
from planner.maps.polygons import cells_overlapped, window_round
from planner.maps.site import Site
from planner.maps.site_layer import Body, SiteLayer, site_layer
from planner.maps.site_rules import rules_on


def with_site(
    occupancy: OccupancyMap, site: Site | None, config: Config | None = None, *, quietly: bool = False
) -> OccupancyMap:
    """Gives a map a site as a layer, in place of any that it has. Its other layers stay.

    Args:
        occupancy: The map.
        site: The site, or None for none.
        config: The robot, for its reach beyond the map's edge.
        quietly: Do not log a warning for each zone or mask that has no effect on this map.

    Returns:
        The map with the site. The one given is not changed.

    Raises:
        InputError: `site` is not a Site.

    >>> pit = Site.from_dict({"zones": [{"name": "pit", "polygon": [[1, 0], [2, 0], [2, 1]], "keepout": True}]})
    >>> with_site(OccupancyMap([[0, 0, 0]], 1.0), pit).data.tolist()
    [[0, 100, 0]]
    """
    if not isinstance(site, Site | None):
        raise InputError(f"a site must be a Site, as from Site.load or Site.from_dict, not {shown(site)}")
    old, body = site_layer(occupancy), _body_of(config or Config(), occupancy.resolution)
    others = [layer for layer in occupancy.layers if layer is not old]
    if site is None:
        return occupancy.with_layers(others) if old else occupancy
    if old and old.site is site and old.body == body:
        return occupancy
    indices, rules, remarks = rules_on(occupancy, site, body.half_width_m)
    coverage = Coverage(occupancy, body.reach)
    remarks += _cover_keepouts(coverage, site)
    for remark in () if quietly else dict.fromkeys(remarks):
        logging.getLogger("planner").warning("%s", remark)
    layer = SiteLayer(coverage.forbidden(), site, body, read_only(indices), rules, _approach_lines(occupancy, site))
    return occupancy.with_layers([*others, layer])


def _body_of(config: Config, resolution: float) -> Body:
    robot = config.planned_robot
    half_width_m = max(abs(y) for _, y in robot.footprint) if robot.footprint else robot.circumscribed_radius
    return Body(reach_of(config, resolution), half_width_m + robot.padding)


def _approach_lines(occupancy: OccupancyMap, site: Site) -> Points:
    ends = [
        complex(station.x, station.y) - cmath.rect(length, station.yaw)
        for station in site.stations.values()
        if station.approach and station.yaw is not None
        for length in (0.0, station.approach)
    ]
    return occupancy.to_cells(np.array(ends, np.complex128)).reshape(-1, 2)


def _cover_keepouts(coverage: Coverage, site: Site) -> list[str]:
    """Returns a remark on each that has no effect."""
    remarks, grid = [], coverage.map
    for zone in site.zones:
        if zone.keepout:
            corners = grid.to_cells(zone.corners) + coverage.offset
            window = window_round(corners, coverage.cells.shape)
            overlapped = cells_overlapped(corners, window)
            coverage.cells[area_of(window)] |= overlapped
            if not overlapped.any():
                remarks.append(f"zone {shown(zone.name)} lies off the map, so it has no effect")
    for mask in site.masks:
        if mask.kind == "keepout":
            coverage.add_mask(mask.grid)
            rows, columns = mask.grid.data.shape
            corners = grid.to_cells(mask.grid.to_map(np.array([0, columns, columns + rows * 1j, rows * 1j])))
            if not coverage.cells[area_of(window_round(corners + coverage.offset, coverage.cells.shape))].size:
                remarks.append(f"keepout mask {shown(mask.name)} lies off the map, so it has no effect")
    return remarks
