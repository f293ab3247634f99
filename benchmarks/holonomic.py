"""A carrier on mecanum wheels, beside the same body on two wheels and a steered cart, on the cart's queries.

python -m benchmarks.holonomic
"""

import argparse
import math
import sys
from functools import partial

import msgspec
import numpy as np

from benchmarks import datasets
from benchmarks.hybrid_data import planner_for
from benchmarks.measure import Targets, best_seconds, markdown_table
from planner import Config, OccupancyMap, Planner

MAPS = ("depot", "warehouse", "100by100_20")
ROBOTS = ("omni", "amr", "cart")


def compare(name, count):
    """For each query and robot the seconds and the length, and the referee's faults in `omni`'s plans."""
    planners = [planner_for(datasets.map_path(name), robot) for robot in ROBOTS]
    referee = datasets.load_referee()
    judge = referee.Referee(
        referee.read_map(datasets.map_path(name)), msgspec.to_builtins(planners[0].config), solid_edge=True
    ).judge
    seconds, lengths, faults = [], [], 0
    for query in map(datasets.query_of, datasets.query_rows(name, "cart")[:count]):
        plans = [planner.plan(*query) for planner in planners]
        seconds.append(best_seconds([partial(planner.plan, *query, reuse=False) for planner in planners]))
        lengths.append([plan.length for plan in plans])
        faults += len(judge(plans[0].poses.round(6), plans[0].reverse, *query).faults)
    return np.array(seconds), np.array(lengths), faults


def worst_sidestep():
    """The most by which a sidestep on open floor strays from its line, in metres."""
    planner = Planner(OccupancyMap(np.zeros((200, 200), np.int8), 0.05), Config.load(datasets.robot_path("omni")))
    goals = [
        (5, 5 + metres, yaw) for metres in (0.1, 0.5, 1, 2) for yaw in (0, 0.5, math.pi / 2, -math.pi / 2, math.pi)
    ]
    return max(np.abs(planner.plan((5, 5, 0), goal).poses[:, 0] - 5).max() for goal in goals)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queries", type=int, help="the most for each map")
    count, targets, rows = parser.parse_args().queries, Targets(), []
    for name in MAPS:
        seconds, lengths, faults = compare(name, count)
        medians, totals = np.median(seconds, axis=0), lengths.sum(axis=0)
        rows.append([name, str(len(seconds)), *(1e3 * medians), *totals, (lengths[:, 0] / lengths[:, 1]).max()])
        targets.at_most(f"{name}: faults", faults, 0, "")
        targets.at_most(f"{name}: median time against cart's", medians[0] / medians[2], 1)
        targets.at_most(f"{name}: total time against cart's", seconds[:, 0].sum() / seconds[:, 2].sum(), 1)
        targets.at_most(f"{name}: length against amr's", totals[0] / totals[1], 1)
    targets.at_most("a sidestep's distance from its line", 1e3 * worst_sidestep(), 1, " mm")
    header = [f"{robot}, {unit}" for unit in ("median ms", "total m") for robot in ROBOTS]
    print("\n" + markdown_table(["map", "queries", *header, "worst length against amr's"], rows))
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
