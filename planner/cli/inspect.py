"""`planner inspect`"""

from __future__ import annotations

from argparse import Namespace

import numpy as np

from planner.base.arrays import Ints
from planner.base.errors import shown
from planner.cli.console import DONE, counted, show
from planner.cli.inputs import check_outputs, make_planner
from planner.core import Planner
from planner.maps.frame import cell_of
from planner.maps.occupancy import FREE, UNKNOWN, OccupancyMap
from planner.maps.site_parts import Station

_LISTED_REGIONS = 8


def run(args: Namespace) -> int:
    check_outputs(args, [args.png])
    planner = make_planner(args)
    regions = planner.regions()
    count = int(regions.max())
    described = [_describe_region(planner, regions, number) for number in range(1, min(count, _LISTED_REGIONS) + 1)]
    lines = _describe_map(planner.map, planner.costmap.lethal_threshold)
    if site := planner.site:
        parts = (len(site.stations), "station"), (len(site.zones), "zone"), (len(site.masks), "mask")
        lines.append(f"site      {', '.join(counted(*part) for part in parts)}")
        lines += [_describe_station(planner, regions, station) for station in site.stations.values()]
    lines.append(f"regions   {count:,} that a robot {2 * planner.config.costmap_radius:.2f} m wide can move in")
    for number, (area_m2, place) in enumerate(described, 1):
        lines.append(f"{number:>3}  {area_m2:>12,.2f} m2, for example at ({place.real:.2f}, {place.imag:.2f})")
    if count > _LISTED_REGIONS:
        area_m2 = np.count_nonzero(regions > _LISTED_REGIONS) * planner.map.resolution**2
        lines.append(f"     {area_m2:>12,.2f} m2 in {counted(count - _LISTED_REGIONS, 'smaller region')}")
    if args.png is not None:
        from planner.picture import draw_regions

        draw_regions(args.png, planner, regions, [place for _, place in described])
    show("\n".join(lines) + "\n")
    return DONE


def _describe_map(occupancy: OccupancyMap, lethal_threshold: int) -> list[str]:
    data, side_m = occupancy.data, occupancy.resolution
    rows, columns = data.shape
    left, bottom, right, top = occupancy.bounds
    kinds = {"free": data == FREE, "occupied": data >= lethal_threshold, "unknown": data == UNKNOWN}
    counts = {name: int(np.count_nonzero(cells)) for name, cells in kinds.items()}
    if terrain := data.size - sum(counts.values()):
        counts["terrain"] = terrain
    return [
        f"map       {occupancy.name}",
        f"size      {columns} x {rows} cells of {side_m:g} m, {columns * side_m:.2f} x {rows * side_m:.2f} m",
        "origin    x {:.12g}, y {:.12g}, yaw {:g}".format(*occupancy.origin),
        f"bounds    x {left:.2f} to {right:.2f}, y {bottom:.2f} to {top:.2f}",
        "cells     " + ", ".join(f"{count / data.size:.1%} {name}" for name, count in counts.items()),
    ]


def _describe_station(planner: Planner, regions: Ints, station: Station) -> str:
    point, where = planner.map.to_cells(complex(station.x, station.y)), "off the map"
    if planner.map.contains(point):
        where = f"in region {number}" if (number := regions[cell_of(regions.shape, point)]) else "blocked"
    return f"          {shown(station.name)} at ({station.x:.2f}, {station.y:.2f}), {where}"


def _describe_region(planner: Planner, regions: Ints, number: int) -> tuple[float, complex]:
    """Its area in square metres, and a place in it with the most room, which can be typed as a start or goal."""
    cells = np.flatnonzero(regions == number)
    clearance = planner.costmap.clearance.ravel()[cells]
    rows, columns = np.divmod(cells[clearance == clearance.max()], regions.shape[1])
    central = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    place = planner.map.to_map(complex(columns[central] + 0.5, rows[central] + 0.5))
    return len(cells) * planner.map.resolution**2, place
