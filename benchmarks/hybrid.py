"""Hybrid-A* beside Nav2's, and on the parking cases: `python -m benchmarks.hybrid [--judge]`."""

import argparse
import sys
from functools import partial
from statistics import geometric_mean, mean, median

import msgspec

from benchmarks import datasets
from benchmarks.grid import pyastar_pass
from benchmarks.hybrid_data import QUERY_SETS, nav2_results, parking_cases, planner_for
from benchmarks.measure import Targets, best_seconds, markdown_table, seconds
from planner import PlanningError


def attempt(planner, query):
    try:
        return planner.plan(*query, reuse=False)
    except PlanningError:
        return None


def attempt_all(planner, queries):
    return [attempt(planner, query) for query in queries]


def referee_for(planner):
    referee, grid = datasets.load_referee(), planner.map
    return referee.Referee(
        referee.Grid(grid.data, grid.resolution, grid.origin), msgspec.to_builtins(planner.config), solid_edge=True
    )


def count_faulty(planner, queries, plans):
    judge = referee_for(planner)
    solved = [(query, plan) for query, plan in zip(queries, plans) if plan]
    return sum(bool(judge.judge(p.poses, p.reverse, *query, p.escape_length).faults) for query, p in solved)


def against_nav2(targets, map_name, robot, options):
    """Nav2 needs a C++ build, so its time here is pyastar2d's times the ratio recorded with the queries."""
    planner, name = planner_for(datasets.map_path(map_name), robot), f"{map_name}, {robot}"
    planner.warmup()
    queries, nav2 = zip(*nav2_results(map_name, robot))
    plans = attempt_all(planner, queries)
    timed = [query for query, theirs in zip(queries, nav2) if theirs]
    ours, pyastar = best_seconds([partial(attempt_all, planner, timed), pyastar_pass(planner, timed)], options.passes)
    nav2_seconds = pyastar * sum(r.milliseconds for r in nav2 if r) / sum(r.pyastar_milliseconds for r in nav2 if r)
    both = [(plan.length, theirs.length) for plan, theirs in zip(plans, nav2) if plan and theirs]
    length_ratio = sum(length for length, _ in both) / sum(length for _, length in both)
    missed = sum(not plan and bool(theirs) and not theirs.overlaps for plan, theirs in zip(plans, nav2))
    targets.at_most(f"{name}, queries that only Nav2 solves cleanly", missed, 0, "")
    targets.at_most(f"{name}, length over Nav2's", length_ratio, 1.02)
    targets.at_least(f"{name}, speed over Nav2's", nav2_seconds / ours, 8)
    if options.judge:
        targets.at_most(f"{name}, plans with a fault", count_faulty(planner, queries, plans), 0, "")
    times = [1e3 * total / len(timed) for total in (nav2_seconds, ours)]
    row = [name, str(len(timed)), str(sum(map(bool, plans))), *times, f"{nav2_seconds / ours:.1f}x", length_ratio]
    return row, nav2_seconds / ours


def parking(targets, options):
    times, plans, faulty = [], [], 0
    for _, map_path, query in parking_cases():
        planner, queries = planner_for(map_path, "car"), [query, query[::-1]]
        plans += attempt_all(planner, queries)
        times += best_seconds([partial(attempt, planner, each) for each in queries], options.passes)
        faulty += count_faulty(planner, queries, plans[-2:]) if options.judge else 0
    queries = list(map(datasets.query_of, datasets.query_rows("warehouse")))
    yardstick = seconds(pyastar_pass(planner_for(datasets.map_path("warehouse"), "disc"), queries)) / len(queries)
    targets.at_most("parking, cases unsolved", sum(not plan for plan in plans), 0, "")
    targets.at_most("parking, median time over pyastar2d's mean on warehouse", median(times) / yardstick, 3)
    if options.judge:
        targets.at_most("parking, plans with a fault", faulty, 0, "")
    lengths = [plan.length for plan in plans if plan]
    row = [f"{len(lengths)} of {len(plans)}", 1e3 * median(times), 1e3 * max(times), mean(lengths)]
    return markdown_table(["parking cases solved, both ways", "median, ms", "slowest, ms", "mean length, m"], [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--judge", action="store_true", help="also have the referee judge every plan")
    options, targets = parser.parse_args(), Targets()
    if not datasets.SHARED.is_dir():
        print(f"skipped: the reference data is not in {datasets.SHARED}")
        return 0
    rows, speed_ups = zip(*(against_nav2(targets, *query_set, options) for query_set in QUERY_SETS))
    targets.at_least("speed over Nav2's, as a geometric mean", geometric_mean(speed_ups), 20)
    header = ["map, robot", "Nav2 solves", "we solve", "Nav2, ms", "ours, ms", "speed-up", "length over Nav2's"]
    print("", markdown_table(header, rows), parking(targets, options), sep="\n")
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
