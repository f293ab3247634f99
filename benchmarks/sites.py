"""Judges plans on sites, and times tours and zones: `python -m benchmarks.sites [PART ...]`."""

import argparse
import logging
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np
from pyvrp.stop import MaxRuntime

from benchmarks import datasets
from benchmarks.grid import pyastar_pass
from benchmarks.measure import Targets, best_seconds, plan_all
from planner import Config, OccupancyMap, Planner, PlanningError, load_map, tours
from tests import sites
from tests.judge import Judge
from tests.scenes import ROBOTS, floor
from tests.support import configured

_PLANS_A_SITE = 20


def rules(targets, options):
    """Plans on random sites, judged by Shapely."""
    occupancy = floor(16, 12, (5, 3, 6, 7), (9, 8, 13, 8.5))
    robots = {"disc": {}, **ROBOTS}
    robots |= {f"timed {name}": settings | {"motion.max_speed": 1.5} for name, settings in robots.items()}
    for name in options.robots or robots:
        rng, config = np.random.default_rng(0), configured(robots[name] | {"search.timeout": options.timeout})
        counts, deepest = Counter(), 0.0
        while counts["plans"] < options.plans:
            site = sites.random_site(rng, (2, 2, 14, 10), 10, 1.3)
            planner = sites.sited(occupancy, config, site)
            judge = Judge(OccupancyMap(np.where(sites.overlapped(occupancy, site), 100, occupancy.data), 0.05), config)
            for start, goal in rng.uniform((1, 1, -3), (15, 11, 3), (_PLANS_A_SITE, 2, 3)):
                try:
                    plan = planner.plan(start, goal)
                except PlanningError as error:
                    counts[error.reason] += 1
                    continue
                counts["plans"] += 1
                after_escape = np.cumsum(np.hypot(*np.diff(plan.poses[:, :2], axis=0).T)) > plan.escape_length - 1e-3
                first = int(after_escape.argmax()) + 1 if plan.escape_length else 0
                touches = judge.judge(plan.poses[first:], plan.reverse[first:]).faults
                setback = sites.setback(plan, site)
                counts["faults"] += bool(touches) or bool(setback > 0.2) or not planner.is_valid(plan)
                counts["faults"] += plan.times is not None and bool(sites.speed_excess(plan, site) > 1.001)
                deepest = max(deepest, setback)
        print(f"{name}: {dict(counts)}; a setback of at most {deepest:.3f} m")
        targets.at_most(f"{name}, plans that break a rule", counts["faults"], 0, "")


def _warehouse():
    planner = Planner(load_map(datasets.map_path("warehouse")), Config.load(datasets.robot_path("disc")))
    return planner, list(map(datasets.query_of, datasets.query_rows("warehouse")))


def tour(targets, options):
    planner, queries = _warehouse()
    regions = planner.regions()
    cells = np.random.default_rng(0).choice(np.argwhere(regions == 1), 51)
    start, *stops = places = [(p.real, p.imag) for p in planner.map.to_map(cells @ [1j, 1] + (0.5 + 0.5j))]
    order = [0, *np.add(tours.best_order(planner, start, stops), 1)]
    ours, pyastar = best_seconds([partial(tours.best_order, planner, start, stops), pyastar_pass(planner, queries)], 2)
    targets.at_most(f"50 stops ({ours:.2f} s) over 50 of pyastar2d's queries", ours / (50 * pyastar / len(queries)), 1)
    costs = planner.cost_matrix(places)
    costs[:, 0] = 0
    best = [0, *tours._Solver().order(costs, MaxRuntime(options.solver_seconds))]
    excess = costs[order[:-1], order[1:]].sum() / costs[best[:-1], best[1:]].sum() - 1
    targets.at_most(f"cost above the solver's best in {options.solver_seconds:g} s", 100 * excess, 1, "%")


def zones(targets, options):
    """Only queries that have a plan with the zones are timed. It is CPU time, of one thread."""
    bare, queries = _warehouse()
    for seed in range(3):
        site = sites.random_site(np.random.default_rng(seed), bare.map.bounds, 200, options.zone_size)
        zoned, solved = sites.sited(bare.map, bare.config, site), []
        for query in queries:
            with suppress(PlanningError):
                zoned.plan(*query)
                solved.append(query)
        planners = zoned, Planner(bare.map, bare.config)
        for state in "unprepared", "prepared":
            with_zones, without = np.min([[_cpu_seconds(each, solved) for each in planners] for _ in range(2)], axis=0)
            targets.at_most(f"200 zones over none, {len(solved)} queries, {state}", with_zones / without, 1.5)
            for each in planners if state == "unprepared" else ():
                each.prepare()


def replans(targets, options):
    """Replans from 3 cm beside the plan, a tenth of the way along it, over first plans. It is CPU time."""
    bare, queries = _warehouse()
    for name, settings in {"disc": {}, "timed disc": {"motion.max_speed": 1.0}, **ROBOTS}.items():
        planner, rng = Planner(bare.map, configured(settings)), np.random.default_rng(0)
        planner.warmup()
        seconds = Counter()
        for start, goal in queries[: options.replans]:
            with suppress(PlanningError):
                first, plan = _timed(partial(planner.plan, start, goal, reuse=False))
                pose = plan.poses[len(plan.poses) // 10] + rng.normal(0, 0.03, 3)
                replan = partial(planner.plan, pose, goal, previous=plan)
                unchanged = _timed(replan)[0]
                planner.update(planner.map.data[:1, :1], 0, 0)
                seconds.update(first=first, unchanged=unchanged, updated=_timed(replan)[0], count=1)
        print(f"{name}: a first plan takes {1e3 * seconds['first'] / seconds['count']:.1f} ms")
        targets.at_most(f"{name}, a replan over a first plan", seconds["unchanged"] / seconds["first"], 0.2)
        print(f"{name}, the same after an update: {seconds['updated'] / seconds['first']:.2f}")


def _timed(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def _cpu_seconds(planner, queries):
    return _timed(partial(plan_all, planner, queries))[0]


def main():
    parts = {part.__name__: part for part in (rules, tour, replans, zones)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--plans", type=int, default=1000, help="for each robot")
    parser.add_argument("--robots", nargs="+", help="such as disc or 'timed cart'; by default all")
    parser.add_argument("--timeout", type=float, default=1.0, help="seconds for each of those")
    parser.add_argument("--replans", type=int, default=40, help="for each robot")
    parser.add_argument("--solver-seconds", type=float, default=30.0)
    parser.add_argument("--zone-size", type=float, default=1.0, help="metres from a zone's middle to its far corners")
    options, targets = parser.parse_args(), Targets()
    logging.getLogger("planner").setLevel(logging.ERROR)
    for name in options.parts:
        parts[name](targets, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
