"""Robots that replan as they drive, in the reference data's closed loop: `python -m benchmarks.under_way [PART]`."""

import argparse
import itertools
import logging
import math
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import datasets, generated
from benchmarks.grid import pyastar_pass
from benchmarks.measure import Targets, best_seconds, seconds
from planner import Config, OccupancyMap, Plan, Planner, PlanningError, load_map
from planner.plans.excess import first_excess
from tests.loop import Driver, excess_from, hall_with_pallet, tour_among_boxes
from tests.sites import random_site
from tests.support import OFFICE, referee_of

ROBOTS, RATES = ("disc", "amr", "cart", "dubins", "omni"), (1, 2, 10)
_MAPS = ("depot", "office", "warehouse", "clutter", "small_house", "rooms", "stata_basement")
_AUDITED = 10  # one replan in so many is saved, read back and held to the limits


@cache
def _map(name):
    if name in generated.KINDS:  # turned off the grid
        return OccupancyMap(generated.generate(name, 400).data, generated.RESOLUTION, (3.0, -2.0, 0.4))
    return load_map(OFFICE if name == "office" else datasets.map_path(name))


def _config(robot, **settings):
    return Config.load(datasets.robot_path(robot), overrides={"motion.max_speed": 1.0, **settings})


@cache
def _referee(name, robot):
    return referee_of(_map(name), _config(robot))


@cache
def _costmap(name, robot):
    return Planner(_map(name), _config(robot)).costmap


def draw_trip(seed, timed=True):
    """A planner, a query that has a plan, and that plan. Maps, robots and rates take turns; the rest is random."""
    rng, name, robot = np.random.default_rng(seed), _MAPS[seed % len(_MAPS)], ROBOTS[seed % len(ROBOTS)]
    settings = {"search.goal_tolerance": rng.choice([0, 0.25]), "search.timeout": 1}
    config, occupancy = _config(robot, **settings, **{"motion.max_speed": 1.0 if timed else None}), _map(name)
    site = random_site(rng, occupancy.bounds, 12, 3.0) if rng.random() < 0.4 else None
    logging.getLogger("planner").setLevel(logging.ERROR)  # some zones miss a turned map
    planner, bare = Planner(occupancy, config, site), _costmap(name, robot)
    length = rng.choice([0, 0, 0.8, -0.8 if config.planned_robot.may_back_up else 0.8]) if timed else 0.8
    while True:
        if site and rng.random() < 0.02:  # its zones may leave no room for a trip
            planner.set_site(random_site(rng, occupancy.bounds, 12, 3.0))
        ends = generated.random_queries(bare, 1, rng.integers(1 << 30), rng.uniform(2, 15))[0]
        start, goal = ((*end, rng.uniform(-math.pi, math.pi)) for end in ends)
        with suppress(PlanningError):
            first = planner.plan(start, goal, approach=length)
            if not first.escape_length and (first.duration or 0) < 90:
                return name, robot, planner, start, goal, length, first


def _audit(planner, plan, velocity, folder):
    """The limits that a replan breaks, and whether its file samples otherwise."""
    plan.save(Path(folder) / "plan.yaml")
    saved, times = Plan.load(Path(folder) / "plan.yaml"), np.arange(0, plan.duration, 0.05)
    faults = excess_from(velocity, plan, planner.config)
    faults += ["check"] * bool(first_excess(saved, saved.motion) or not planner.is_valid(saved))
    faults += ["reverses"] * bool(plan.reverse.any() and not planner.config.robot.reverse)
    return faults + ["saved"] * bool(abs(saved.sample(times) - plan.sample(times)).max(initial=0) > 1e-3)


def one_trip(noise, seed):
    name, robot, planner, start, goal, length, first = draw_trip(seed)
    driver = Driver(planner, partial(planner.plan, goal=goal, approach=length), first)
    hertz = RATES[seed % len(RATES)]
    trip = driver.drive(
        start, first.poses[-1], hertz=hertz, noise=noise, seed=seed, most_seconds=2 * first.duration + 20
    )
    with tempfile.TemporaryDirectory() as folder:
        audits = [_audit(planner, plan, velocity, folder) for velocity, plan in driver.replans[seed % 7 :: _AUDITED]]
    touches = first.min_clearance >= 0.1 and _referee(name, robot).clearance_along(trip.trace[::3]).min() <= 0
    label = f"seed {seed}: {robot} on {name} at {hertz} Hz"
    return label, trip.arrived, trip.seconds, first.duration, touches, trip.refusals, audits


def trips(targets, options):
    seeds = range(options.seed, options.seed + options.trips)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(one_trip, options.noise), seeds))
    late = 0
    for label, arrived, taken, planned, touches, refusals, _ in results:
        late += (is_late := taken > 1.1 * planned + 3)
        if not arrived or touches or (is_late and options.noise <= 0.02):
            print(f"{label}: {arrived=}, {taken:.1f} s of {planned:.1f}, {touches=}, {refusals=}")
    _, arrived, taken, planned, touches, _, audits = zip(*results)
    what = f"of {len(results):,} trips with {100 * options.noise:g} cm of noise"
    targets.at_least(f"{what}, arrived", 100 * np.mean(arrived), 100 if options.noise <= 0.02 else 99, "%")
    audits = list(itertools.chain(*audits))
    for kind, faults in itertools.groupby(sorted(itertools.chain(*audits)), lambda fault: fault.split(":")[0]):
        print(f"{len(found := list(faults))} of {len(audits):,} replans break {kind}; the worst is {found[-1]}")
    if options.noise <= 0.02:
        targets.at_most(f"{what}, late", late, 0, "")
        targets.at_most(f"{what}, touched an obstacle", sum(touches), 0, "")
        targets.at_most("mean time over the first plan's", np.mean(np.divide(taken, planned)), 1.05)
        targets.at_most("replans with a fault", sum(map(bool, audits)), 0, "")


def pallet(targets, options):
    for robot, hertz in itertools.product(ROBOTS, RATES):
        config = _config(robot, **{"motion.max_speed": 1.2})
        runs = [
            [hall_with_pallet(config, hertz, seed, kind) for kind in ("clear", "pallet", "aisle")] for seed in range(4)
        ]
        faults = sum(not trip.arrived or least <= 0 for run in runs for trip, least in run)
        targets.at_most(f"{robot} at {hertz} Hz, trips that touched or did not arrive", faults, 0, "")
        ratio = max(swerved.seconds / clear.seconds for (clear, _), (swerved, _), _ in runs)
        targets.at_most(f"{robot} at {hertz} Hz, the slowest trip round a pallet over a clear one", ratio, 1.05)


def tour(targets, options):
    for robot in ROBOTS:
        missed = sum(10 - tour_among_boxes(_config(robot), 10, seed) for seed in range(options.seed, options.seed + 3))
        targets.at_most(f"{robot}, docks missed in three tours of 10", missed, 0, "")


def stepping(targets, options):
    """An untimed robot is put 0.1 m along each plan, with 2 cm and 0.02 rad of noise."""
    missed = Counter()
    for seed, keeps in itertools.product(range(options.seed, options.seed + options.trips // 4), (True, False)):
        _, robot, planner, start, goal, length, plan = draw_trip(seed, timed=False)
        driver = Driver(planner, partial(planner.plan, goal=goal, approach=length), plan)
        if not driver.steps_to_dock(start, seed, keeps_previous=keeps):
            missed[keeps] += 1
            print(f"seed {seed}: {robot}, {'with' if keeps else 'without'} its previous plan")
    targets.at_most(f"of {options.trips // 4} untimed trips, did not dock", missed[True], 0, "")
    print(f"without `previous`, {missed[False]} did not dock")


def _replan_seconds(planner, queries):
    """For each plan of some trips with scans at 10 Hz: updating the costs, planning, and whether it is a first plan."""
    occupancy, loop, updates, rows = _map("warehouse"), datasets.load_loop(), [], []
    world = datasets.load_referee().Grid(occupancy.data, occupancy.resolution, occupancy.origin)

    def sense(_, pose, believed):
        planner.observe(believed[:2], *loop.scan(world, pose, believed))
        updates.append(seconds(lambda: planner.costmap))  # the next plan would do this itself

    for seed, (start, goal) in enumerate(queries):
        planner.clear_observations()
        assert planner.costmap
        driver = Driver(planner, partial(planner.plan, goal=goal))
        driver.drive(start, goal, hertz=10, seed=seed, sense=sense, most_seconds=40)
        rows += [(planning, not index) for index, planning in enumerate(driver.seconds)]
    return np.column_stack([updates, rows]).T


def speed(targets, options):
    for robot in ROBOTS:
        planner = Planner(_map("warehouse"), _config(robot))
        planner.warmup()
        rows = datasets.query_rows("warehouse", robot if robot in ("disc", "dubins") else "cart")
        queries = [datasets.query_of(row) for row in rows]
        peer = best_seconds([pyastar_pass(planner, queries)], 2)[0] / len(queries)
        updating, planning, is_first = _replan_seconds(planner, queries[:12])
        first, replans = (updating + planning)[is_first > 0].mean(), is_first == 0
        median, slow = np.percentile((updating + planning)[replans], [50, 99])
        targets.at_most(f"{robot}, the 99th percentile ({1e3 * slow:.1f} ms) over pyastar2d", slow / peer, 1)
        targets.at_most(f"{robot}, the median ({1e3 * median:.2f} ms) over a first plan", median / first, 0.2)
        print(f"       without updating the costs: {np.median(planning[replans]) / planning[is_first > 0].mean():.2f}x")


def main():
    parts = {part.__name__: part for part in (trips, pallet, tour, stepping, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--trips", type=int, default=1000)
    parser.add_argument("--noise", type=float, default=0.02, help="metres")
    parser.add_argument("--seed", type=int, default=0, help="of the first trip")
    options, targets = parser.parse_args(), Targets()
    if not datasets.SHARED.is_dir():
        sys.exit(datasets.ABSENT)
    for name in [options.part] if options.part else parts:
        parts[name](targets, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
