"""Doors and corridors that a robot only just fits, at any angle to the grid."""

import cmath
import math

import numpy as np

from planner import OccupancyMap
from tests.scenes import CART, DUBINS, MECANUM, box

ROBOTS = {
    "disc": {"robot.radius": 0.22},
    "timed disc": {"robot.radius": 0.22, "motion.max_speed": 1.0},
    "spinner": {"robot.footprint": box(0.42, 0.42, 0.21)},
    "dubins": DUBINS,
    "cart": CART,
    "mecanum": MECANUM,
}


def random_door(robot, seed):
    """A map, two poses on either side of its wall, and the clearance of a straight line through the middle."""
    rng = np.random.default_rng(seed)
    half_width = robot["robot.footprint"][0][1] if "robot.footprint" in robot else robot["robot.radius"]
    spare, depth = rng.uniform(0.02, 0.2), rng.choice([rng.uniform(0.1, 0.3), rng.uniform(1, 3)])
    along, middle = cmath.rect(1, rng.choice([0, rng.uniform(0, math.pi)])), 6 + 6j + complex(*rng.uniform(0, 0.05, 2))
    rows, columns = np.indices((240, 240))
    centres = ((columns + 0.5 + 1j * (rows + 0.5)) * 0.05 - middle) / along
    half_cell = 0.025 * (abs(along.real) + abs(along.imag))
    is_wall = (abs(centres.real) < depth / 2) & (abs(centres.imag) > half_width + spare / 2 + half_cell)
    across = centres[is_wall].imag
    best = (across[across > 0].min() - across[across < 0].max()) / 2 - half_cell - half_width
    ends = [middle + along * complex(side * (depth / 2 + rng.uniform(1.8, 3)), rng.uniform(-2, 2)) for side in (-1, 1)]
    return OccupancyMap(is_wall * 100, 0.05), [(end.real, end.imag, rng.uniform(-3, 3)) for end in ends], best
