"""Judges plans and works out costs with Shapely and SciPy. It shares no code with the planner.

Inside, lengths are metres along the grid's axes from its lower-left corner, and a point is a complex number.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse import csgraph

SLACK = 1e-4
"""How deep a plan may dip into a forbidden cell, since a file holds six decimals."""

_ROUNDING = 2e-5
# A sample's greatest motion. A chord this short lies within a quarter of the slack of its arc.
_SAMPLE_METRES, _SAMPLE_RADIANS = 0.01, 0.02


class Verdict(NamedTuple):
    faults: list[str]
    length: float
    min_clearance: float
    """From the padded body to the nearest obstacle, after the escape."""
    turning: float
    cusps: int


class Sweep(NamedTuple):
    """Poses so close together that the motion from one to the next counts as straight."""

    points: np.ndarray
    yaws: np.ndarray
    travelled: np.ndarray


def wrapped(angle):
    return np.angle(np.exp(1j * angle))


def pairs(points):
    return np.stack([points.real, points.imag], axis=-1)


def segments(points):
    """From each point to the next, along the first axis."""
    return shapely.linestrings(pairs(np.stack([points[:-1], points[1:]], axis=-1)))


def along_arc(point, yaw, length, turn, shares):
    """The points and yaws at these shares of an arc. Its `length` is negative for driving backwards."""
    turned = turn * np.asarray(shares)
    return point + length * np.asarray(shares) * np.sinc(turned / math.tau) * np.exp(
        1j * (yaw + turned / 2)
    ), yaw + turned


def swept_shapes(outline, points, yaws):
    """For each move from a pose to the next, a row of shapes: its corners' trails, and the outline at both ends."""
    corners = points[:, None] + np.exp(1j * yaws)[:, None] * outline
    if len(outline) == 1:
        # Shapely's `dwithin` finds nothing near a line of no length.
        return np.where(corners[:-1] == corners[1:], shapely.points(pairs(corners[1:])), segments(corners))
    bodies = shapely.polygons(pairs(corners))
    return np.column_stack([bodies[:-1], bodies[1:], shapely.multilinestrings(segments(corners))])


class Cells:
    """Some cells as squares. Their outer sides are moved in by `slack`. A `fence` is a ring of them round the map."""

    def __init__(self, chosen, size, slack=SLACK, fence=False):
        chosen = np.pad(chosen, 1, constant_values=fence)
        self._chosen, self._size = chosen, size
        around = np.pad(chosen, 1)
        beside = around[1:-1, :-2], around[:-2, 1:-1], around[1:-1, 2:], around[2:, 1:-1]
        is_rim = chosen & ~np.all(beside, axis=0)
        self._inner = chosen & ~is_rim
        self._rim = rows, columns = np.nonzero(is_rim)
        left, below, right, above = (slack * ~side[self._rim] for side in beside)
        x, y = (columns - 1) * size, (rows - 1) * size
        self._tree = shapely.STRtree(shapely.box(x + left, y + below, x + size - right, y + size - above))

    def distance(self, shapes):
        """The least from any of the shapes."""
        shapes = shapes.ravel()
        # Only the rim is in the tree, so a shape that lies wholly inside is found by its vertices.
        columns, rows = np.floor(shapely.get_coordinates(shapes) / self._size).astype(int).T + 1
        on_map = (rows >= 0) & (columns >= 0) & (rows < self._inner.shape[0]) & (columns < self._inner.shape[1])
        if self._inner[rows[on_map], columns[on_map]].any():
            return 0.0
        return float(self.rim_distances(shapes).min(initial=math.inf))

    def rim_distances(self, shapes):
        found = np.full(len(shapes), math.inf)
        (asked, _), distances = self._tree.query_nearest(shapes, return_distance=True, all_matches=False)
        found[asked] = distances
        return found

    def groups_near(self, shapes, reach):
        """The numbers of the connected groups of cells within reach of any of the shapes."""
        groups, _ = ndimage.label(self._chosen, np.ones((3, 3)))
        return set(groups[self._rim][self._tree.query(shapes.ravel(), "dwithin", reach)[1]])


def in_squares(cells, side):
    """The cells that lie in a full square of them. All round the map counts as such cells."""
    around = np.pad(cells, side, constant_values=True)
    return ndimage.grey_opening(around, (side, side), mode="nearest")[side:-side, side:-side]


class Judge:
    def __init__(self, occupancy_map, config):
        self._map, self._config, robot = occupancy_map, config, config.robot
        self.lethal_threshold = config.costmap.lethal_threshold
        if self.lethal_threshold == "auto":
            self.lethal_threshold = 100 if config.costmap.already_inflated else 65
        self._is_occupied, self._is_unknown = occupancy_map.data >= self.lethal_threshold, occupancy_map.data < 0
        inflates, size = config.costmap.inflate_unknown, occupancy_map.resolution
        self._is_fenced = not config.costmap.allow_unknown if inflates == "auto" else inflates
        side = math.ceil(round(0.2 / size, 6)) if inflates == "auto" else 1
        self._is_solid = self._is_occupied | (self._is_fenced and in_squares(self._is_unknown, side))
        self._occupied, self._unknown = Cells(self._is_occupied, size), Cells(self._is_unknown, size)
        self._solid = Cells(self._is_solid, size, fence=self._is_fenced)
        needs_arcs = bool(robot.footprint or robot.min_turning_radius)
        self._drives_arcs = {"auto": needs_arcs, "hybrid": True, "astar": False}[config.search.algorithm]
        # The body is the outline, grown by the margin.
        corners = np.array([complex(*corner) for corner in robot.footprint or ()])
        if robot.footprint and self._drives_arcs:
            self._outline, self._margin = corners, robot.padding
        else:
            self._outline, self._margin = np.zeros(1), max(np.abs(corners), default=robot.radius) + robot.padding

    def judge(self, poses, reverse=None, start=None, goal=None, escape_length=0.0):
        poses = np.array(poses, float)
        if not np.isfinite(poses).all():
            return Verdict(["a waypoint is not a number"], math.nan, math.nan, math.nan, 0)
        backwards = np.zeros(len(poses), bool) if reverse is None else np.array(reverse, bool)
        if len(poses) == 1:
            poses, backwards = poses.repeat(2, axis=0), backwards.repeat(2)
        points, yaws = self._on_grid(poses[:, 0] + 1j * poses[:, 1]), poses[:, 2] - self._map.origin[2]
        steps, backwards = np.diff(points), backwards[1:]
        moves = np.abs(steps) > 1e-6
        turns = wrapped(np.diff(yaws if self._drives_arcs else np.angle(steps[np.abs(steps) > SLACK])))
        sweep = self._sweep(points, yaws, escape_length)
        shapes = swept_shapes(self._outline, sweep.points, sweep.yaws)
        escaping = sweep.travelled[:-1] < escape_length - _ROUNDING
        gap, spacing = self._solid.distance(shapes[~escaping]), self._config.export.spacing or math.inf
        is_holonomic = self._drives_arcs and self._config.robot.holonomic  # any twist will do, and it has no gears
        broken = {
            "it does not begin at the start": _misses(poses[0], start),
            "it does not end at the goal": _misses(poses[-1], goal),
            "waypoints are too far apart": np.abs(steps).max() > spacing + _ROUNDING,
            "it reverses without a reverse gear": backwards.any() and (is_holonomic or not self._config.robot.reverse),
            "the body hits an obstacle": gap == 0 or gap < self._margin,
            "the escape touches a new obstacle": escaping.any() and self._touches_new(sweep, shapes[escaping]),
            **self._track_rules(sweep.points, escaping),
            **(self._steering_rules(steps, yaws, turns, backwards) if self._drives_arcs and not is_holonomic else {}),
        }
        return Verdict(
            faults=[fault for fault, happens in broken.items() if happens],
            length=float(sweep.travelled[-1]),
            min_clearance=gap - SLACK - self._margin,
            turning=float(np.abs(turns).sum()),
            cusps=int(np.diff(backwards[moves]).sum()),
        )

    def scraping_depth(self, poses, escape_length):
        """How deep an escape reaches into solid cells, in cells, once moved by the least shift that frees its start."""
        points, yaws = self._on_grid(poses[:, 0] + 1j * poses[:, 1]), poses[:, 2] - self._map.origin[2]
        sweep, size = self._sweep(points, yaws, escape_length), self._map.resolution
        escaping = sweep.travelled <= escape_length
        for length in np.arange(0, 20, 0.04) * size:
            shifts = length * np.exp(1j * np.radians(np.arange(0, 360, 2)))
            gaps = self._solid.rim_distances(self._bodies(points[0] + shifts, yaws[0]))
            if gaps.max() > self._margin:
                break
        bodies = self._bodies(sweep.points[escaping] + shifts[gaps.argmax()], sweep.yaws[escaping])
        for depth in np.arange(0, 20, 0.05):
            margin = self._margin - depth * size
            if self._solid.distance(bodies if margin >= 0 else shapely.buffer(bodies, margin)) > max(margin, 0):
                return depth
        return math.inf

    def _bodies(self, points, yaws):
        corners = pairs(points[:, None] + np.exp(1j * np.atleast_1d(yaws))[:, None] * self._outline)
        return shapely.points(corners[:, 0]) if len(self._outline) == 1 else shapely.polygons(corners)

    def clearance_along(self, poses):
        """From the padded body to the nearest obstacle, at each pose."""
        points, yaws = self._on_grid(poses[:, 0] + 1j * poses[:, 1]), poses[:, 2] - self._map.origin[2]
        bodies = self._bodies(points, yaws)[:, None]
        return np.array([self._solid.distance(body) for body in bodies]) - SLACK - self._margin

    def cell(self, place):
        point = self._on_grid(complex(*place[:2])) / self._map.resolution
        return math.floor(point.imag), math.floor(point.real)

    @cached_property
    def costs(self):
        """Each cell's cost on Nav2's scale. It asks Shapely about every cell, so it suits small maps."""
        data, size, settings = self._map.data, self._map.resolution, self._config.costmap
        centres = shapely.points(*(size * (np.indices(data.shape).reshape(2, -1)[::-1] + 0.5)))
        solid = Cells(self._is_solid, size, slack=0, fence=self._is_fenced)
        clearance = solid.rim_distances(centres).reshape(data.shape) * ~self._is_solid
        radius = self._margin
        if len(self._outline) > 1:
            radius += shapely.distance(shapely.linearrings(pairs(self._outline)), shapely.Point(0, 0))
        is_inflated, inflation = clearance <= settings.inflation_radius + 1e-9, np.zeros(data.shape)
        inflation[is_inflated] = 252 * np.exp(-settings.cost_scaling_factor * (clearance[is_inflated] - radius).clip(0))
        graded = np.maximum(inflation.astype(int), 252 * data.astype(int) // 100)
        return np.select([self._is_occupied, clearance < radius - 1e-9, self._is_unknown], [254, 253, 255], graded)

    def optimum(self, start, goal):
        """The least cost of a grid path between the cells of two places; inf if there is none."""
        return float(least_costs(self.costs, self._map.resolution, self._config, self.cell(start))[self.cell(goal)])

    def _on_grid(self, points):
        x, y, yaw = self._map.origin
        return (points - complex(x, y)) * np.exp(-1j * yaw)

    def _sweep(self, points, yaws, escape_length):
        pieces, travelled, reach = [(points[:1], yaws[:1], [0.0])], 0.0, np.abs(self._outline).max()
        for point, yaw, step, turn in zip(points, yaws, np.diff(points), wrapped(np.diff(yaws)) * self._drives_arcs):
            length, count = abs(step) / np.sinc(turn / math.tau), 1
            if self._drives_arcs or travelled < escape_length:
                count += int(max((length + reach * abs(turn)) / _SAMPLE_METRES, abs(turn) / _SAMPLE_RADIANS))
            shares = np.arange(1, count + 1) / count
            # The arc is laid through both waypoints, even where the robot does not face along it.
            on_arc, _ = along_arc(point, np.angle(step) - turn / 2, length, turn, shares)
            pieces.append((on_arc, yaw + turn * shares, travelled + length * shares))
            travelled += length
        return Sweep(*map(np.concatenate, zip(*pieces)))

    def _touches_new(self, sweep, escape_shapes):
        at_start = swept_shapes(self._outline, sweep.points[[0, 0]], sweep.yaws[[0, 0]])
        touched_before = self._solid.groups_near(at_start, self._margin + 2 * SLACK)
        return not self._solid.groups_near(escape_shapes, self._margin) <= touched_before

    def _track_rules(self, points, escaping):
        track, extent = segments(points), self._map.resolution * np.array(self._map.data.shape[::-1])
        avoids_unknown = not self._config.costmap.allow_unknown
        return {
            "the reference point is off the map": (np.abs(pairs(points) - extent / 2) > extent / 2 + SLACK).any(),
            "the reference point is in an occupied cell": self._occupied.distance(track) == 0,
            "the reference point is in an unknown cell": avoids_unknown
            and self._unknown.distance(track[~escaping]) == 0,
        }

    def _steering_rules(self, steps, yaws, turns, backwards):
        # An arc's chord points halfway between the headings at its ends.
        chords = np.where(backwards, -steps, steps) * np.exp(-1j * (yaws[:-1] + turns / 2))
        shortest = 2 * self._config.robot.min_turning_radius * np.abs(np.sin(turns / 2))
        return {
            "it slides sideways": (np.abs(chords.imag) > _ROUNDING).any(),
            "it moves against its gear": (chords.real < -_ROUNDING).any(),
            "it steers too tightly": (np.abs(chords) < shortest - _ROUNDING).any(),
        }


def _misses(pose, wanted):
    if wanted is None:
        return False
    return max([math.dist(pose[:2], wanted[:2]), *(abs(wrapped(pose[2] - yaw)) for yaw in wanted[2:])]) > 1e-5


def least_costs(costs, resolution, config, cell):
    """The least cost of a grid path from `cell` to every cell."""
    passable = (costs < 253) | ((costs == 255) & config.costmap.allow_unknown)
    rate = 1 + config.search.cost_penalty * np.minimum(costs, 252).ravel() / 252
    (rows, columns), padded = costs.shape, np.pad(passable, 1)
    edges = []
    for up, right in [(0, 1), (1, 0), (1, 1), (1, -1)][: config.search.connectivity // 2]:
        needed = [(0, 0), (up, right), (up, 0), (0, right)]
        a = np.flatnonzero(np.all([padded[1 + r :, 1 + c :][:rows, :columns] for r, c in needed], axis=0))
        b = a + up * columns + right
        edges.append((math.hypot(up, right) * resolution * (rate[a] + rate[b]) / 2, a, b))
    weights, a, b = map(np.concatenate, zip(*edges))
    graph = sparse.csr_matrix((weights, (a, b)), shape=(costs.size,) * 2)
    return csgraph.dijkstra(graph, directed=False, indices=cell[0] * columns + cell[1]).reshape(costs.shape)
