"""The slowest of many random queries on the real maps, beside their median: `python -m benchmarks.worst`."""

import argparse
import itertools
import sys
import time
from contextlib import suppress

import numpy as np

from benchmarks import datasets
from benchmarks.generated import posed_queries
from benchmarks.measure import Targets, markdown_table
from planner import Config, Planner, PlanningError, load_map

ROBOTS = ("disc", "dubins", "amr", "omni", "cart", "car", "fleet_car")
_RETIMED = 20


def query_seconds(planner, query):
    """None if it has no plan."""
    began = time.perf_counter()
    with suppress(PlanningError):
        planner.plan(*query, reuse=False)
        return time.perf_counter() - began


def timed_queries(planner, queries, count):
    """Those that have a plan, slowest first, and how many have none. The slowest are timed again, in case of noise."""
    planner.warmup()
    timed, failures = [], 0
    for query in queries:
        if seconds := query_seconds(planner, query):
            timed.append((seconds, query))
        failures += not seconds
        if len(timed) == count:
            break
    timed.sort(reverse=True)
    again = [(min(seconds, query_seconds(planner, query) or seconds), query) for seconds, query in timed[:_RETIMED]]
    return sorted(again + timed[_RETIMED:], reverse=True), failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", nargs="+", default=datasets.REAL_MAPS)
    parser.add_argument("--robots", nargs="+", default=ROBOTS)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options, targets, rows = parser.parse_args(), Targets(), []
    for robot, name in itertools.product(options.robots, options.maps):
        planner = Planner(load_map(datasets.map_path(name)), Config.load(datasets.robot_path(robot)))
        timed, failures = timed_queries(planner, posed_queries(planner, 2 * options.count, options.seed), options.count)
        if timed:
            median, high, most = np.percentile([1e3 * seconds for seconds, _ in timed], [50, 99, 100])
            targets.at_most(f"{name}, {robot}, slowest over median, at {timed[0][1]}", most / median, 20)
            rows.append([f"{name}, {robot}", str(len(timed)), str(failures), median, high, most, most / median])
    print(markdown_table(["map, robot", "plans", "without", "median, ms", "99%", "slowest", "over median"], rows))
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
