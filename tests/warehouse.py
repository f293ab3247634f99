"""A warehouse with 30 docks, two-lane roads, one-way aisles and slow zones, at any angle to the grid."""

import cmath
import math

import numpy as np
import shapely

from planner import OccupancyMap, Site
from tests.judge import pairs
from tests.scenes import box
from tests.sites import cell_points, rectangle

WIDTH, HEIGHT = 34, 28
ROBOTS = {
    "disc": {"robot.radius": 0.22},
    "amr": {"robot.footprint": box(0.5, 0.5, 0.3), "costmap.inflation_radius": 1.0},
    "forklift": {
        "robot.footprint": box(1.2, 0.4, 0.45),
        "robot.min_turning_radius": 1.0,
        "robot.reverse": True,
        "costmap.inflation_radius": 1.0,
    },
}
LANES = [("south, east", "south, west"), ("north, east", "north, west")]
_RACKS = [(left, 8, left + 2, 20) for left in (5, 11.5, 18, 24.5)]
_ZONES = [
    ("south, east", (5, 4, 26.5, 6), {"direction": 0}),
    ("south, west", (5, 6, 26.5, 8), {"direction": math.pi}),
    ("north, east", (5, 20, 26.5, 22), {"direction": 0}),
    ("north, west", (5, 22, 26.5, 24), {"direction": math.pi}),
    ("aisle 1", (7, 8, 11.5, 20), {"direction": math.pi / 2}),
    ("aisle 2", (13.5, 8, 18, 20), {"direction": -math.pi / 2}),
    ("aisle 3", (20, 8, 24.5, 20), {"direction": math.pi / 2}),
    ("crossing", (0, 13, 5, 15), {"max_speed": 0.4}),
    ("packing", (28.5, 10, 34, 18), {"max_speed": 0.5}),
]
_AISLE_DOCKS = [
    (x, y, yaw) for left in (7, 13.5, 20) for x, yaw in ((left + 1.4, math.pi), (left + 3.1, 0)) for y in (11, 14, 17)
]
_WALL_DOCKS = [
    *((x, 1.4, -math.pi / 2) for x in (3, 9, 15, 21, 29)),
    *((32.6, y, 0) for y in (6, 12, 16, 22)),
    *((1.4, y, math.pi) for y in (9, 19, 24)),
]


def warehouse(degrees, seed=0, resolution=0.05):
    """The map and the site, turned as a whole. Each dock is taught up to 3 degrees and 5 cm off its place."""
    turn, rng = cmath.rect(1, math.radians(degrees)), np.random.default_rng(seed)

    def polygon(sides):
        return pairs(np.array([complex(*corner) for corner in rectangle(*sides)]) * turn)

    hall = shapely.Polygon(polygon((0, 0, WIDTH, HEIGHT)))
    left, bottom, right, top = np.round(hall.buffer(0.5).bounds, 1)
    shape, origin = (round((top - bottom) / resolution), round((right - left) / resolution)), (left, bottom, 0)
    centres = cell_points(OccupancyMap(np.zeros(shape), resolution, origin))
    free = hall.difference(shapely.MultiPolygon([shapely.Polygon(polygon(rack)) for rack in _RACKS]))
    occupancy = OccupancyMap(
        np.where(shapely.contains_xy(free, centres.real, centres.imag), 0, 100), resolution, origin
    )
    stations = {}
    for number, (x, y, yaw) in enumerate(_AISLE_DOCKS + _WALL_DOCKS):
        place = (complex(x, y) + cmath.rect(rng.uniform(-0.05, 0.05), yaw + math.pi / 2)) * turn
        yaw = math.remainder(yaw + math.radians(degrees + rng.uniform(-3, 3)), math.tau)
        stations[f"d{number}"] = {"x": place.real, "y": place.imag, "yaw": yaw, "approach": 0.8, "approach_speed": 0.3}
    zones = [{"name": name, "polygon": polygon(sides).tolist(), **rule} for name, sides, rule in _ZONES]
    for one in zones:
        if "direction" in one:
            one["direction"] = math.remainder(one["direction"] + math.radians(degrees), math.tau)
    return occupancy, Site.from_dict({"stations": stations, "zones": zones})
