"""Judges the routes on a site, and through doors: `python -m benchmarks.routes [PART ...]`."""

import argparse
import itertools
import math
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.measure import Targets
from planner import Plan, Planner, PlanningError
from planner.tours import plan_tour
from tests import doors, sites
from tests.judge import Judge
from tests.support import configured
from tests.warehouse import LANES, ROBOTS, warehouse

ANGLES = 0, 1, 7, 30, 45
TIMED = {"motion.max_speed": 1.5}


def _planner(robot, degrees, seed):
    occupancy, site = warehouse(degrees, seed)
    return Planner(occupancy, configured(ROBOTS[robot] | TIMED), site)


def angles(targets, options):
    """Every pair of stations at every angle. Shapely judges the rules, and sweeps the body along every 11th."""
    for robot in options.robots or ROBOTS:
        durations, counts, worst = [], Counter(), Counter()
        for degrees in ANGLES:
            planner = _planner(robot, degrees, options.seed)
            site, judge = planner.site, Judge(planner.map, planner.config)
            results = planner.plan_many(list(itertools.permutations(site.stations, 2))[:: options.every])
            durations.append([result.duration if isinstance(result, Plan) else math.nan for result in results])
            plans = [result for result in results if isinstance(result, Plan)]
            for plan in plans:
                overlap = max(sites.lane_overlap(plan, site, pair[::way]) for pair in LANES for way in (1, -1))
                worst |= Counter(setback=sites.setback(plan, site), speed=sites.speed_excess(plan, site), lane=overlap)
                counts.update(plans=1, over_lane=overlap > 0, faults=not planner.is_valid(plan))
            counts["faults"] += sum(bool(judge.judge(plan.poses, plan.reverse).faults) for plan in plans[::11])
            if options.pictures:
                _draw(options.pictures / f"{robot}-{degrees}.png", planner, plans)
        apart = [np.nanmean(abs(one / other - 1)) for one, other in itertools.permutations(np.array(durations), 2)]
        print(
            f"{robot}: {counts['plans']} plans, {counts['over_lane']} with up to {worst['lane']:.0%} over a lane's line"
        )
        targets.at_most(f"{robot}, pairs without a plan", int(np.isnan(durations).sum()), 0, "")
        targets.at_most(f"{robot}, mean difference in duration between two angles", 100 * max(apart), 5, "%")
        targets.at_most(f"{robot}, plans with a fault", counts["faults"], 0, "")
        targets.at_most(f"{robot}, setback", worst["setback"], 0.2, " m")
        targets.at_most(f"{robot}, speed over a zone's limit", worst["speed"], 1.001)


def _draw(path, planner, plans):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(16, 14), layout="tight").subplots()
    axes.imshow(planner.map.data, "Greys", origin="lower", extent=np.take(planner.map.bounds, [0, 2, 1, 3]), alpha=0.4)
    for zone in planner.site.zones:
        axes.fill(*np.array(zone.polygon).T, alpha=0.15)
    for plan in plans:
        axes.plot(*plan.poses[:, :2].T, linewidth=0.3)
    axes.figure.savefig(path)


def room(targets, options):
    """Through random doors and corridors with 2 to 20 cm to spare."""
    for robot in options.robots or doors.ROBOTS:
        tight = 0
        for seed in range(options.seed, options.seed + options.doors):
            occupancy, ends, best = doors.random_door(doors.ROBOTS[robot], seed)
            plan = Planner(occupancy, configured(doors.ROBOTS[robot])).plan(*ends)
            tight += plan.min_clearance < min(0.7 * best, 0.08)
        targets.at_most(f"{robot}, plans with under 70% of the room", 100 * tight / options.doors, 1, "%")


def detours(targets, options):
    """A plan's duration over the least of 20 through a random via point."""
    for robot in options.robots or ROBOTS:
        rng, ratios = np.random.default_rng(options.seed), []
        for degrees in ANGLES:
            planner = _planner(robot, degrees, options.seed)
            cells = np.argwhere(planner.costmap.costs == 0) @ [1j, 1] + (0.5 + 0.5j)
            for _ in range(options.trips):
                ends, forced = rng.choice(list(planner.site.stations), 2, replace=False).tolist(), []
                while len(forced) < 20:
                    via = planner.map.to_map(rng.choice(cells))
                    with suppress(PlanningError):
                        forced.append(planner.plan(*ends, via=[(via.real, via.imag)]).duration)
                ratios.append(planner.plan(*ends).duration / min(forced))
        print(f"{robot}: {sum(ratio > 1.05 for ratio in ratios)} of {len(ratios)} trips are over 5% slower")
        targets.at_most(f"{robot}, the worst over the best forced route", max(ratios), 1.05)


def tours(targets, options):
    """A tour's duration over the least of `visit` in every order."""
    for robot in options.robots or ROBOTS:
        rng, ratios = np.random.default_rng(options.seed), []
        for degrees, count in zip(ANGLES * 2, (4, 4, 4, 4, 4, 3, 5, 5, 5, 6)):
            planner = _planner(robot, degrees, options.seed)
            start, *stops = rng.choice(list(planner.site.stations), count + 1, replace=False).tolist()
            least = min(planner.visit(start, order).duration for order in itertools.permutations(stops))
            ratios.append(plan_tour(planner, start, stops).plan.duration / least)
        targets.at_most(f"{robot}, the worst of {len(ratios)} tours over brute force", max(ratios), 1.02)


def main():
    parts = {part.__name__: part for part in (angles, room, detours, tours)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--robots", nargs="+", help="by default all of the part's")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="plan only every so many pairs of stations")
    parser.add_argument("--pictures", type=Path, help="a folder for a picture of all routes at each angle")
    parser.add_argument("--doors", type=int, default=500, help="for each robot")
    parser.add_argument("--trips", type=int, default=20, help="for each robot and angle")
    options, targets = parser.parse_args(), Targets()
    for name in options.parts:
        parts[name](targets, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
