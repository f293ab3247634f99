"""Sites for tests, and judges of their rules that have no code in common with the planner."""

import cmath
import itertools
import math

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from planner import Planner
from planner.maps.site import Site
from tests.judge import along_arc, pairs, wrapped


def sited(occupancy, config, site):
    return Planner(occupancy, config, site=site)


def set_site(planner, site):
    planner.set_site(site)


def rectangle(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def zone(name, *sides, **rules):
    return {"name": name, "polygon": rectangle(*sides), **rules}


def site_of(*zones):
    return Site.from_dict({"zones": list(zones)})


def random_site(rng, bounds, count, size, kinds=("keepout", "cost", "max_speed", "direction", "direction")):
    """Star-shaped polygons and upright rectangles of about this size in metres, some with two rules."""
    zones = []
    for number in range(count):
        x, y = rng.uniform(bounds[:2], bounds[2:])
        sides = rng.integers(4, 8)
        corners = rng.uniform(0.3, 1, sides) * np.exp(1j * math.tau * (np.arange(sides) + rng.random(sides)) / sides)
        width, height = rng.uniform(0.2, 0.8, 2) * size
        upright = rectangle(x - width, y - height, x + width, y + height)
        rules = {
            "keepout": True,
            "cost": int(rng.integers(1, 100)),
            "max_speed": float(rng.choice([0.05, 0.3, 0.5, 0.8, 2])),
            "direction": rng.integers(8) * math.pi / 4 + rng.choice([0, 0, rng.uniform(0.02, 0.76)]),
        }
        chosen = {str(kind): rules[kind] for kind in rng.choice(kinds, rng.choice([1, 1, 1, 2]))}
        polygon = pairs(complex(x, y) + size * corners).tolist() if rng.random() < 0.5 else upright
        zones.append({"name": f"z{number}", "polygon": polygon, **chosen})
    return site_of(*zones)


def cell_points(occupancy, offset=0.5 + 0.5j):
    rows, columns = np.indices(occupancy.data.shape)
    x, y, yaw = occupancy.origin
    return complex(x, y) + (columns + 1j * rows + offset) * occupancy.resolution * np.exp(1j * yaw)


def held(polygon, points):
    return shapely.contains_xy(shapely.Polygon(polygon), points.real, points.imag)


def overlapped(occupancy, site):
    """The cells that keepout zones overlap by more than rounding."""
    corners = [cell_points(occupancy, 0.5 + 0.5j + 0.4999 * corner) for corner in (1 + 1j, 1j - 1, -1 - 1j, 1 - 1j)]
    squares = shapely.polygons(pairs(np.stack(corners, axis=-1)))
    return shapely.intersects(shapely.union_all([shapely.Polygon(z.polygon) for z in site.zones if z.keepout]), squares)


def directed_costs(costmap, config, cells):
    """`[from, row, column]` by SciPy, from each cell's cost and rule. docs/sites.md says which steps are barred."""
    costs, zones = costmap.costs.astype(float), costmap.zones
    rules = zones.rules[zones.indices.ravel() if zones.indices.size else np.zeros(costs.size, int)]
    rate = rules["slowness"] * (1 + config.search.cost_penalty * np.minimum(costs, 252).ravel() / 252)
    rows, columns = costs.shape
    padded, edges = np.pad((costs < 253) | ((costs == 255) & config.costmap.allow_unknown), 1), []

    def strips(cells, directions):
        along = ((cells % columns + 1j * (cells // columns))[:, None] * directions.conj()).real
        return np.floor(along * costmap.map.resolution / 0.18 + math.sqrt(0.5))

    for up, right in itertools.product((-1, 0, 1), repeat=2):
        if not 0 < abs(up) + abs(right) <= config.search.connectivity // 4:
            continue
        needed = [(0, 0), (up, right), (up, 0), (0, right)]
        a = np.flatnonzero(np.all([padded[1 + r :, 1 + c :][:rows, :columns] for r, c in needed], axis=0))
        step = up * columns + right
        directions = np.hstack([rules["directions"][a], rules["directions"][a + step]])
        a = a[(strips(a + step, directions) >= strips(a, directions)).all(axis=1)]
        edges.append((math.hypot(up, right) * costmap.map.resolution * (rate[a] + rate[a + step]) / 2, a, a + step))
    weights, a, b = map(np.concatenate, zip(*edges))
    graph = sparse.csr_matrix((weights, (a, b)), shape=(costs.size,) * 2)
    return csgraph.dijkstra(graph, indices=[row * columns + column for row, column in cells]).reshape(-1, rows, columns)


def samples(plan):
    """Points at most 5 mm apart along a plan, and the direction of travel at each."""
    points, yaws = plan.poses[:, 0] + 1j * plan.poses[:, 1], plan.poses[:, 2]
    found = [(np.empty(0, complex), np.empty(0))]
    for index, chord in enumerate(np.diff(points)):
        if abs(chord) > 1e-4:
            turn = 0.0 if plan.algorithm == "astar" else wrapped(yaws[index + 1] - yaws[index])
            length, count = abs(chord) / np.sinc(turn / math.tau), int(abs(chord) / 0.005) + 2
            shares = (np.arange(count) + 0.37) / count
            found.append(along_arc(points[index], np.angle(chord) - turn / 2, length, turn, shares))
    return map(np.concatenate, zip(*found))


def setback(plan, site):
    """The most, in metres, that a plan falls behind along a one-way zone's polygon. Approach lines do not count."""
    points, worst = next(samples(plan)), 0.0
    docks = [(complex(s.x, s.y), cmath.rect(s.approach, s.yaw)) for s in site.stations.values() if s.approach]
    lines = shapely.MultiLineString([pairs(np.array([dock, dock - line])) for dock, line in docks]).buffer(1e-4)
    is_judged = ~shapely.contains_xy(lines, points.real, points.imag)
    is_judged[1:-1] |= is_judged[:-2] & is_judged[2:]  # crossing a line is not docking
    for one in site.zones:
        if one.direction is not None:
            inside = np.flatnonzero(held(one.polygon, points) & is_judged)
            for stay in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1):
                along = (points[stay] * cmath.rect(1, -one.direction)).real
                worst = max(worst, (np.maximum.accumulate(along) - along).max(initial=0))
    return worst


def lane_overlap(plan, site, lanes):
    """The largest share of the body that is in one of two lanes, where the robot drives along the other.

    A robot that heads within 25 degrees of a lane's direction is driving along it.
    """
    (points, travel), robot, worst = samples(plan), plan.robot, 0.0
    own, other = (next(one for one in site.zones if one.name == name) for name in lanes)
    is_along = held(own.polygon, points) & (np.cos(travel - own.direction) > math.cos(math.radians(25)))
    for point, heading in zip(points[is_along][::20], travel[is_along][::20]):
        if robot.footprint:
            corners = np.array([complex(*corner) for corner in robot.footprint])
            body = shapely.Polygon(pairs(point + corners * cmath.rect(1, heading)))
        else:
            body = shapely.Point(point.real, point.imag).buffer(robot.radius)
        worst = max(worst, body.intersection(shapely.Polygon(other.polygon)).area / body.area)
    return worst


def enters(plan, polygon):
    return bool(held(polygon, next(samples(plan))).any())


def speed_excess(plan, site):
    """The highest share of a zone's limit at which a timed plan drives inside its polygon, from samples 10 ms apart."""
    poses = plan.sample(np.arange(0, plan.duration, 0.01))
    points = poses[:, 0] + 1j * poses[:, 1]
    speeds, insides = (
        abs(np.diff(points)) / 0.01,
        [(one, held(one.polygon, points)) for one in site.zones if one.max_speed],
    )
    return max((speeds[inside[1:] & inside[:-1]].max(initial=0) / one.max_speed for one, inside in insides), default=0)
