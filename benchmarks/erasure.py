"""Whether sensors keep the obstacles that are there, and erase those that have gone: `python -m benchmarks.erasure`.

A robot with a laser and a depth camera wanders among six obstacles, and plans past them after every reading. Then one
is taken away, and the robot looks at its place. The ray caster and the verdicts use no planner code.
"""

import argparse
import math
import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import shapely

from benchmarks.measure import Targets
from planner import Config, OccupancyMap, Planner, PlanningError
from tests.sensing.caster import DEPTH, WIDTH, Box, camera, cast, laser, rotation

NOISE_METRES, CELL_METRES, RADIUS_METRES = 0.02, 0.05, 0.2
PADDING_METRES = 4 * NOISE_METRES
"""A surface that was seen once may have its only point this far behind it."""
LASER_Z, CAMERA_Z, PITCH = 0.3, 1.0, 0.45
RANGE_METRES, LEAST_HEIGHT_METRES = 4.0, 0.08
STEPS, STEP_METRES, SCANS_TO_CLEAR = 12, 0.3, 3
ROOM = shapely.box(0, 0, WIDTH, DEPTH)

# The spans of each kind's length, width, underside and height, in metres.
KINDS = {
    "crate": [(0.3, 1.1), (0.3, 1.1), (0, 0), (0.35, 0.9)],
    "pallet": [(0.5, 1.1), (0.5, 1.1), (0, 0), (0.12, 0.295)],
    "table top": [(0.5, 1.1), (0.5, 1.1), (0.305, 0.5), (0.03, 0.06)],
    "raised fork": [(0.9, 1.2), (0.1, 0.15), (0.305, 0.4), (0.04, 0.06)],
    "panel": [(0.8, 1.3), (0.03, 0.06), (0, 0), (0.35, 0.9)],
    "pole": [(0.04, 0.08), (0.04, 0.08), (0, 0), (0.35, 0.9)],
}


@dataclass
class Tally:
    queries: int = 0
    clearances_m: list[float] = field(default_factory=list)
    """For each plan, from the body to the nearest point that was seen of an obstacle that is still there."""
    crossed: Counter = field(default_factory=Counter)
    """How many plans touched each kind of obstacle."""
    scans_to_clear: list[float] = field(default_factory=list)
    """For each obstacle that was taken away; infinite if it went on blocking."""

    def percent_cleared(self, scans):
        return 100 * np.mean(np.array(self.scans_to_clear) <= scans)


class Trial:
    """One scene. In half of them the laser's readings are flat, and in half the map's grid is turned to the room."""

    def __init__(self, seed, tally):
        self.rng, self.tally, self.laser_axes = np.random.default_rng(seed), tally, 2 + seed % 2
        self.kinds = self.rng.choice(list(KINDS), 6).tolist()
        places = [(x, y) for x in (1.6, 4, 6.4) for y in (1.6, 4.4)] + self.rng.uniform(-0.25, 0.25, (6, 2))
        self.boxes = [self._box(kind, place) for kind, place in zip(self.kinds, places)]
        self.seen = [np.empty((0, 2)) for _ in self.boxes]
        occupancy, self.centres = walled_map(self.rng.uniform(0, math.tau) * (seed // 2 % 2), self.rng)
        settings = {"robot.radius": RADIUS_METRES, "robot.padding": PADDING_METRES}
        # With no cost near obstacles, plans run as close to the marks as they may.
        self.planner = Planner(occupancy, Config().updated(settings | {"costmap.inflation_radius": 0}))

    def _box(self, kind, place):
        length, width, bottom, height = (self.rng.uniform(*span) for span in KINDS[kind])
        yaw = self.rng.choice([0, math.pi / 2, self.rng.uniform(0, math.pi)])
        return Box(*place, yaw, length, width, bottom + height, bottom)

    def run(self):
        x, y, yaw = WIDTH / 2, DEPTH / 2, self.rng.uniform(0, math.tau)
        for _ in range(STEPS):
            yaw += self.rng.normal(0, 0.5)
            while not self.is_free(*(ahead := (x + STEP_METRES * math.cos(yaw), y + STEP_METRES * math.sin(yaw)))):
                yaw += 0.8
            x, y = ahead
            self.scan(x, y, yaw)
            self.plan_past(x, y)
        self.take_one_away()

    def is_free(self, x, y):
        solids = [ROOM.exterior, *(box.outline for box in self.boxes)]
        return ROOM.contains(point := shapely.Point(x, y)) and shapely.distance(solids, point).min() > 0.42

    def scan(self, x, y, yaw):
        for z, directions, axes in (CAMERA_Z, camera(yaw, PITCH), 3), (LASER_Z, laser(yaw), self.laser_axes):
            eye = np.array([x, y, z])
            ranges, hits = cast(eye, directions, self.boxes)
            measured = np.minimum(ranges + self.rng.normal(0, NOISE_METRES, len(ranges)), RANGE_METRES)
            points = eye + directions * measured[:, None]
            marks = (measured < RANGE_METRES) & (points[:, 2] >= LEAST_HEIGHT_METRES)
            self.planner.observe(eye[:axes], points[:, :axes], marks)
            surface = eye[:2] + directions[:, :2] * ranges[:, None]
            self.seen = [np.vstack([old, surface[marks & (hits == index)]]) for index, old in enumerate(self.seen)]

    def plan_past(self, x, y):
        """To the far side of two of the obstacles that have been seen."""
        for index in self.rng.permutation([index for index, points in enumerate(self.seen) if len(points)])[:2]:
            centre = np.array(self.boxes[index][:2])
            goal = centre + 1.15 * (centre - (x, y)) / math.dist(centre, (x, y))
            if not self.is_free(*goal):
                continue
            self.tally.queries += 1
            try:
                plan = self.planner.plan((x, y), goal)
            except PlanningError as error:
                assert error.reason in ("unreachable", "start_blocked", "goal_blocked"), error
                continue
            way = shapely.LineString(plan.poses[:, :2])
            gaps = [distance_to(way, points) - RADIUS_METRES for points in self.seen]
            self.tally.clearances_m.append(min(gaps))
            if min(gaps) < 0:
                self.tally.crossed[self.kinds[np.argmin(gaps)]] += 1

    def take_one_away(self):
        for index in self.rng.permutation(len(self.boxes)):
            if self.is_blocking(gone := self.boxes[index]) and (poses := self.poses_in_full_view(gone)):
                del self.boxes[index], self.kinds[index], self.seen[index]
                scans = math.inf
                for count, pose in enumerate(poses, 1):
                    self.scan(*pose)
                    scans = math.inf if self.is_blocking(gone) else min(scans, count)
                self.tally.scans_to_clear.append(scans)
                self.plan_past(*poses[-1][:2])
                return

    def is_blocking(self, box):
        """Whether any cell in it or near it is occupied."""
        occupied = self.centres[self.planner.map.data == 100]
        return shapely.contains_xy(box.outline.buffer(0.15), occupied.real, occupied.imag).any()

    def poses_in_full_view(self, box):
        """Poses 5 cm apart from which both sensors see the whole of a box's place, if there are any."""
        others = shapely.union_all([other.outline for other in self.boxes if other is not box])
        corners = np.array([(*corner, z) for corner in box.outline.exterior.coords for z in (box.bottom, box.top)])
        for _ in range(30):
            yaw, metres, heading = self.rng.uniform((0, 1.2, 0), (math.tau, 3.2, math.tau))
            first = complex(box.x, box.y) - metres * np.exp(1j * yaw)
            poses = [(at.real, at.imag, yaw) for at in first + 0.05 * np.exp(1j * heading) * np.arange(SCANS_TO_CLEAR)]
            cone = (box.outline.buffer(0.15) | shapely.MultiPoint([pose[:2] for pose in poses])).convex_hull
            if not cone.intersects(others) and all(self.is_free(*pose[:2]) and shows(pose, corners) for pose in poses):
                return poses
        return None


def shows(pose, corners):
    """Whether they are all in the camera's image, and within its range."""
    offsets = (corners - (*pose[:2], CAMERA_Z)) @ rotation(pose[2], PITCH)
    is_in_image = abs(offsets[:, 1:]) < offsets[:, :1] * (0.68, 0.5)
    return is_in_image.all() and np.linalg.norm(offsets, axis=1).max() < RANGE_METRES - 0.2


def distance_to(way, points):
    return way.distance(shapely.multipoints(points)) if len(points) else math.inf


def walled_map(yaw, rng):
    """The room on a grid that is turned by `yaw`, and the centre of each cell."""
    side, turn = 210, np.exp(1j * yaw)
    corner = complex(WIDTH, DEPTH) / 2 - turn * CELL_METRES * (complex(side, side) / 2 + complex(*rng.random(2)))
    centres = corner + turn * CELL_METRES * (np.arange(side) + 0.5 + 1j * (np.arange(side)[:, None] + 0.5))
    is_floor = shapely.contains_xy(ROOM.buffer(-CELL_METRES), centres.real, centres.imag)
    return OccupancyMap(np.where(is_floor, 0, 100), CELL_METRES, (corner.real, corner.imag, yaw)), centres


def measure(seeds):
    tally = Tally()
    for seed in seeds:
        Trial(seed, tally).run()
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first scene")
    options, targets = parser.parse_args(), Targets()
    tally = measure(range(options.seed, options.seed + options.scenes))
    plans, removals = len(tally.clearances_m), len(tally.scans_to_clear)
    print(f"{plans:,} plans; the least clearance is {min(tally.clearances_m):.3f} m; crossed: {dict(tally.crossed)}")
    shares = ", ".join(f"{tally.percent_cleared(scans):.1f}%" for scans in range(1, SCANS_TO_CLEAR + 1))
    print(f"{removals:,} obstacles taken away; cleared after each scan: {shares}")
    targets.at_least("queries that got a plan", 100 * plans / tally.queries, 95, "%")
    targets.at_least("plans for each scene", plans / options.scenes, 10, "")
    targets.at_least("scenes in which an obstacle was taken away", 100 * removals / options.scenes, 90, "%")
    targets.at_most("plans that cross an obstacle that was seen", tally.crossed.total(), 0, "")
    targets.at_least(f"cleared within {SCANS_TO_CLEAR} scans", tally.percent_cleared(SCANS_TO_CLEAR), 99, "%")
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
