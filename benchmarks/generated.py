"""Seeded maps of any size, at 5 cm, and queries on them."""

import math

import numpy as np
from scipy import ndimage

from planner import OccupancyMap

RESOLUTION = 0.05
_WALL_CELLS = 3


def rooms(side, rng):
    """Rooms of 5 m, with a door in most walls."""
    pitch, door = 100, 22
    data = np.zeros((side, side), np.int8)
    for view in data, data.T:
        for wall in range(0, side, pitch):
            view[wall : wall + _WALL_CELLS] = 100
            for room in range(0, side, pitch):
                if rng.random() < 0.75:
                    first = room + rng.integers(_WALL_CELLS, pitch - door)
                    view[wall : wall + _WALL_CELLS, first : first + door] = 0
    return data


def maze(side, rng):
    """Corridors of 1.85 m, with exactly one way between any two places."""
    pitch = 40
    count = side // pitch
    data = np.full((side, side), 100, np.int8)
    trail, seen = [(0, 0)], {(0, 0)}
    while trail:
        row, column = trail[-1]
        beside = [(row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)]
        fresh = [cell for cell in beside if cell not in seen and min(cell) >= 0 and max(cell) < count]
        if not fresh:
            trail.pop()
            continue
        step = fresh[rng.integers(len(fresh))]
        (bottom, top), (left, right) = sorted((row, step[0])), sorted((column, step[1]))
        data[bottom * pitch + _WALL_CELLS : (top + 1) * pitch, left * pitch + _WALL_CELLS : (right + 1) * pitch] = 0
        seen.add(step)
        trail.append(step)
    return data


def clutter(side, rng):
    """Boxes of up to 1.5 m, over about a tenth of the floor."""
    data = np.zeros((side, side), np.int8)
    for row, column, height, width in rng.integers([0, 0, 2, 2], [side, side, 30, 30], (side * side // 2400, 4)):
        data[row : row + height, column : column + width] = 100
    return data


def hall(side, rng):
    """Open floor, with a pillar every 12 m and a few long partitions."""
    data = np.zeros((side, side), np.int8)
    pillars = np.flatnonzero((np.arange(side) + 120) % 240 < 10)
    data[np.ix_(pillars, pillars)] = 100
    for view in data, data.T:
        for row, column in rng.integers(0, side, (side * side // 500_000, 2)):
            view[row : row + _WALL_CELLS, column : column + 300] = 100
    return data


def terrain(side, rng):
    """Rolling costs, whose peaks cannot be crossed."""
    heights = ndimage.zoom(rng.uniform(-40, 120, (side // 80 + 2,) * 2).astype(np.float32), 80, order=1)
    return heights[:side, :side].clip(0, 100).astype(np.int8)


KINDS = {draw.__name__: draw for draw in (rooms, maze, clutter, hall, terrain)}


def generate(kind, side, seed=0):
    return OccupancyMap(KINDS[kind](side, np.random.default_rng(seed)), RESOLUTION, name=kind)


def random_queries(costmap, count, seed=0, metres_apart=None):
    """Pairs of cell centres in the largest open region: anywhere, or a given distance apart."""
    labels, _ = ndimage.label(costmap.costs < 253)
    region = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    rng, queries = np.random.default_rng(seed), []
    while len(queries) < count:
        ends = rng.integers(0, region.shape, (2, 2))
        if metres_apart:
            angle = rng.uniform(0, 2 * np.pi)
            offset = metres_apart / costmap.map.resolution * np.array([np.sin(angle), np.cos(angle)])
            ends[1] = (ends[0] + offset).clip(0, np.array(region.shape) - 1)
        if region[tuple(ends.T)].all():
            points = costmap.map.to_map(ends[:, 1] + 0.5 + (ends[:, 0] + 0.5) * 1j)
            queries.append(tuple((point.real, point.imag) for point in points.tolist()))
    return queries


def posed_queries(planner, count, seed=0):
    """Drawn as the reference queries are: 3 m or more apart in the largest open region, each end with room to turn.

    There are fewer than `count` if the map has hardly any such places.
    """
    grid, robot, rng = planner.map, planner.config.robot, np.random.default_rng(seed)
    reach = max(math.hypot(*corner) for corner in robot.footprint or [(robot.radius, 0)])
    clearance = (ndimage.distance_transform_edt(planner.costmap.costs != 254) - 0.5) * grid.resolution
    rows, columns = np.nonzero((planner.regions() == 1) & (clearance > reach + 0.1))
    points = grid.to_map(columns + 0.5 + (rows + 0.5) * 1j)
    pairs = rng.choice(points, (20 * count, 2)) if len(points) else np.empty((0, 2))
    pairs = pairs[abs(pairs[:, 0] - pairs[:, 1]) >= 3][:count]
    poses = np.dstack([pairs.real, pairs.imag, rng.uniform(-math.pi, math.pi, pairs.shape)])
    return [(tuple(start), tuple(goal)) for start, goal in poses.tolist()]
