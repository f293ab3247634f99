"""Seeded queries that mix robots, sites, laser scans, `previous` and `velocity`: `python -m benchmarks.combined`.

Each scene is a part of a real map, with unmapped patches cut into it and boxes that only the laser shows. The referee
judges every plan with `inflate_unknown: auto`, and the follower every timed one.
"""

import argparse
import cmath
import logging
import math
import sys
from collections import Counter
from functools import cache, partial

import msgspec
import numpy as np

from benchmarks import datasets
from planner import Config, OccupancyMap, Planner, PlannerFault, PlanningError, load_map
from tests import sites
from tests.loop import run_up_and_samples
from tests.support import referee_of

TRIPS_A_SCENE, QUERIES_A_TRIP = 5, 4
_ROBOTS = ("disc", "amr", "cart", "dubins", "omni", "car")
_SIDE_METRES = 20.0


@cache
def _real_map(name):
    return load_map(datasets.map_path(name))


def _patches(rng, shape, count, least, most):
    """Boxes and ragged blobs, whose sides are between so many cells."""
    (rows, columns), found = np.indices(shape), np.zeros(shape, bool)
    for _ in range(count):
        (row, column), (height, width) = rng.uniform(0, shape), rng.uniform(least, most, 2)
        up, right = 2 * abs(rows - row) / height, 2 * abs(columns - column) / width
        found |= np.maximum(up, right) < 1 if rng.random() < 0.6 else np.hypot(up, right) < rng.uniform(0.8, 1, shape)
    return found


class Scene:
    def __init__(self, seed):
        self._rng = rng = np.random.default_rng(seed)
        whole = _real_map(datasets.REAL_MAPS[seed % len(datasets.REAL_MAPS)])
        metre = 1 / whole.resolution
        corner = (rng.choice(np.argwhere(whole.data == 0)) - _SIDE_METRES * metre / 2).clip(0).astype(int)
        data = whole.data[tuple(slice(first, first + int(_SIDE_METRES * metre)) for first in corner)].copy()
        origin = (3.0, -2.0, rng.choice([0, rng.uniform(-3, 3)]))
        boxes = _patches(rng, data.shape, 6, 0.3 * metre, metre)
        self._world = datasets.load_referee().Grid(np.where(boxes, 100, data), whole.resolution, origin)
        data[_patches(rng, data.shape, 10, 0.1 * metre, 3 * metre)] = -1
        self._map = OccupancyMap(data, whole.resolution, origin)
        settings = {
            "costmap.inflate_unknown": "auto",
            "motion.max_speed": [None, 0.6, 1.0, 2.0][rng.integers(4)],
            "search.goal_tolerance": rng.choice([0, 0.25]),
            "search.timeout": 0.5,
        }
        self.config = Config.load(datasets.robot_path(_ROBOTS[seed % len(_ROBOTS)]), overrides=settings)
        self.site = sites.random_site(rng, self._map.bounds, 8, 2.0) if rng.random() < 0.5 else None
        self.planner = Planner(self._map, self.config, self.site)
        self._kept_out = sites.overlapped(self._map, self.site) if self.site else np.zeros(data.shape, bool)

    def pose(self):
        """Mostly with room for the robot, and else on any free cell."""
        rng, costs = self._rng, self.planner.costmap.costs
        is_roomy = rng.random() < 0.85 and (costs < 100).any()
        row, column = rng.choice(np.argwhere(costs < 100 if is_roomy else self._map.data == 0)) + rng.random(2)
        place = self._map.to_map(complex(column, row))
        return place.real, place.imag, rng.uniform(-math.pi, math.pi)

    def velocity(self):
        """One that the robot can have."""
        rng, robot, motion = self._rng, self.config.robot, self.config.motion
        if not motion.max_speed or rng.random() < 0.3:
            return None
        turned = rng.uniform(-math.pi, math.pi) if robot.holonomic else math.pi * (robot.reverse and rng.random() < 0.3)
        linear = cmath.rect(rng.uniform(0.01, motion.max_speed), turned)
        most = min(motion.max_yaw_rate, motion.max_lateral_acceleration / abs(linear))
        most = min(most, abs(linear) / robot.min_turning_radius) if robot.min_turning_radius else most
        return linear.real, linear.imag, rng.uniform(-most, most) * rng.integers(2)

    def approach(self):
        return self._rng.choice([0, 0, 0.8, -0.8 if self.config.planned_robot.may_back_up else 0.8])

    def along(self, plan):
        """The pose and velocity that a robot reports some way along a plan, now and then from well beside it."""
        rng = self._rng
        error = rng.normal(0, rng.choice([0, 0.02, 0.02, 0.2]), 3)
        if plan.times is None:
            return plan.poses[rng.integers(len(plan.poses) // 2 + 1)] + error, None
        pose, later = plan.sample(rng.uniform(0, 0.6) * plan.duration + np.array([0, 0.02]))
        linear = complex(*(later - pose)[:2]) / 0.02 * cmath.rect(1, -(pose[2] + later[2]) / 2)
        velocity = np.array([linear.real, linear.imag * self.config.robot.holonomic, (later[2] - pose[2]) / 0.02])
        return pose + error, velocity * rng.uniform(0.97, 1.03, 3)

    def scan(self, pose):
        if self._rng.random() < 0.6:
            self.planner.observe(pose[:2], *datasets.load_loop().scan(self._world, pose, pose))

    def faults(self, plan, start, goal, velocity):
        """The referee is given the map with the laser's marks and the floor that it showed, as the planner has them."""
        seen, grid = self.planner.costmap.map.data, self._map
        zones = np.where(self._kept_out, 100, seen)
        first = np.searchsorted(_distances(plan), plan.escape_length - 1e-5)
        faults = self._judged(zones, plan.poses[first:], plan.reverse[first:], None, None if plan.goal_offset else goal)
        if plan.escape_length:  # it may lead out of a keepout zone, but through no wall
            walls = np.where(self._kept_out, grid.data, seen)
            faults += self._judged(walls, plan.poses, plan.reverse, None, None, plan.escape_length)
        if abs(math.dist(start[:2], plan.poses[0, :2]) - plan.start_offset) > 1e-5 or plan.start_offset > 0.15001:
            faults.append("the plan misses its start")
        if self.site and sites.setback(plan, self.site) > 0.2:
            faults.append("the plan goes against a one-way zone")
        return faults + (self._timing_faults(plan, velocity) if plan.times is not None else [])

    def _judged(self, data, poses, *others):
        occupancy = OccupancyMap(data, self._map.resolution, self._map.origin)
        return referee_of(occupancy, self.config).judge(poses.round(6), *others).faults

    def _timing_faults(self, plan, velocity):
        motion, velocity = self.config.motion, (0, 0, 0) if velocity is None else velocity
        faults = datasets.load_follower().excess(run_up_and_samples(velocity, plan), msgspec.to_builtins(motion))
        speed, start = math.hypot(*velocity[:2]), plan.poses[0, 0] + 1j * plan.poses[0, 1]
        near = start + 0.1 * np.exp(1j * np.arange(9) * math.pi / 4) * (np.arange(9) < 8)  # zones go by cells
        zones = [zone for zone in (self.site.zones if self.site else ()) if zone.max_speed]
        is_speeding = any(speed > zone.max_speed and sites.held(zone.polygon, near).any() for zone in zones)
        if plan.speeds[0] < speed - max(0.1, speed / 10) - 1e-9 and not is_speeding:
            faults.append(f"it starts at {plan.speeds[0]:.2f} m/s, not {speed:.2f}")
        return faults + ["it is too fast in a zone"] * bool(zones and sites.speed_excess(plan, self.site) > 1.001)


def _distances(plan):
    chords, turns = np.hypot(*np.diff(plan.poses[:, :2], axis=0).T), np.diff(np.unwrap(plan.poses[:, 2]))
    return np.append(0, (chords / np.sinc(turns * (plan.algorithm != "astar") / math.tau)).cumsum())


def outcomes(seed):
    """For each query of a scene, the kind of its answer and what is wrong with that."""
    scene = Scene(seed)
    for _ in range(TRIPS_A_SCENE):
        plan = None
        for _ in range(QUERIES_A_TRIP):
            if plan:
                start, velocity = scene.along(plan)
            else:
                start, velocity, goal = scene.pose(), scene.velocity(), scene.pose()
                ask = partial(scene.planner.plan, goal=goal, approach=scene.approach())
            scene.scan(start)
            previous, plan = plan, None
            try:
                plan = ask(start, previous=previous, velocity=velocity)
            except PlannerFault as fault:
                yield "PlannerFault", [str(fault)]
            except PlanningError as error:
                is_lost = previous and error.reason != "timeout" and _succeeds(partial(ask, start, velocity=velocity))
                faults = [f"the replan fails where a fresh plan does not: {error}"] if is_lost else []
                yield "too_fast" if error.cause == "too_fast" else error.reason, faults
            else:
                yield "replan" if previous else "plan", scene.faults(plan, start, goal, velocity)


def _succeeds(ask):
    try:
        return bool(ask())
    except PlanningError:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="of the first scene")
    options, kinds = parser.parse_args(), Counter()
    if not datasets.SHARED.is_dir():
        sys.exit(datasets.ABSENT)
    logging.getLogger("planner").setLevel(logging.ERROR)  # some zones miss a turned map
    for seed in range(options.seed, options.seed + options.queries // (TRIPS_A_SCENE * QUERIES_A_TRIP)):
        for number, (kind, faults) in enumerate(outcomes(seed)):
            kinds.update([kind, *["FAULT"][: len(faults)]])
            if faults:
                print(f"scene {seed}, query {number}, {kind}: {faults}", flush=True)
    print(", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    return int("FAULT" in kinds)


if __name__ == "__main__":
    sys.exit(main())
