"""How well hybrid plans drive, by the reference data's follower and referee: `python -m benchmarks.driving`."""

import argparse
import sys
from statistics import geometric_mean, mean
from typing import NamedTuple

import msgspec

from benchmarks import datasets
from benchmarks.hybrid import attempt, attempt_all, count_faulty, referee_for
from benchmarks.hybrid_data import parking_cases, planner_for
from benchmarks.measure import Targets, markdown_table
from planner import Planner


class Recorded(NamedTuple):
    """Means over the solved queries, for plans that were only shortened. From the reference data's README."""

    solved: int
    length_m: float
    drive_seconds: float


RECORDED = {
    ("depot", "amr"): Recorded(50, 13.81, 28.3),
    ("depot", "dubins"): Recorded(50, 12.42, 29.8),
    ("depot", "cart"): Recorded(50, 14.76, 30.6),
    ("warehouse", "amr"): Recorded(50, 28.56, 53.3),
    ("warehouse", "dubins"): Recorded(50, 29.03, 69.8),
    ("warehouse", "cart"): Recorded(50, 29.62, 53.8),
    ("100by100_20", "amr"): Recorded(50, 53.55, 90.5),
    ("100by100_20", "dubins"): Recorded(49, 50.01, 79.9),
    ("100by100_20", "cart"): Recorded(50, 54.74, 83.0),
}
KEPT_METRES, EXTRA_PADDING_METRES, DETOUR = 0.08, 0.1, 1.1


class Row(NamedTuple):
    name: str
    length_m: float
    drive_seconds: float
    length_ratio: float
    time_ratio: float
    least_clearance_m: float


def is_needlessly_close(planner, query, plan):
    """Whether a plan passes close to an obstacle although one for a larger robot is little longer."""
    if plan.min_clearance >= KEPT_METRES:
        return False
    padding = planner.config.robot.padding + EXTRA_PADDING_METRES
    roomy = attempt(Planner(planner.map, planner.config.updated({"robot.padding": padding})), query)
    return bool(roomy and not roomy.escape_length and roomy.length <= DETOUR * plan.length)


def count_touching(planner, plans):
    """How many plans lead plain pure pursuit into an obstacle."""
    follower, judge = datasets.load_follower(), referee_for(planner)
    robot = msgspec.to_builtins(planner.config.robot)
    return sum(judge.clearance_along(follower.pursue(p.poses, p.reverse, robot, {})[::5]).min() <= 0 for p in plans)


def measure(targets, map_name, robot, options):
    planner, name = planner_for(datasets.map_path(map_name), robot), f"{map_name}, {robot}"
    queries = list(map(datasets.query_of, datasets.query_rows(map_name, "cart" if robot == "amr" else robot)))
    attempts, recorded = attempt_all(planner, queries), RECORDED[map_name, robot]
    plans, section = list(filter(None, attempts)), msgspec.to_builtins(planner.config.robot)
    length = mean(plan.length for plan in plans)
    seconds = mean(datasets.load_follower().drive_time(plan.poses, plan.reverse, section, {}) for plan in plans)
    clearance = min(plan.min_clearance for plan in plans)
    row = Row(name, length, seconds, length / recorded.length_m, seconds / recorded.drive_seconds, clearance)
    close = sum(is_needlessly_close(planner, query, plan) for query, plan in zip(queries, attempts) if plan)
    targets.at_least(f"{name}, queries solved", len(plans), recorded.solved, "")
    targets.at_most(f"{name}, drive time over the recorded", row.time_ratio, 0.74)
    targets.at_most(f"{name}, length over the recorded", row.length_ratio, 1.1)
    targets.at_most(f"{name}, plans that pass needlessly close", close, 0, "")
    if options.judge:
        targets.at_most(f"{name}, plans with a fault", count_faulty(planner, queries, attempts), 0, "")
        targets.at_most(f"{name}, plans on which pure pursuit touches", count_touching(planner, plans), 0, "")
    return row


def parking(targets, options):
    unsolved = faulty = 0
    for _, map_path, query in parking_cases():
        planner = planner_for(map_path, "car")
        plan = attempt(planner, query)
        unsolved += not plan
        faulty += count_faulty(planner, [query], [plan]) if options.judge else 0
    targets.at_most("parking, cases unsolved", unsolved, 0, "")
    if options.judge:
        targets.at_most("parking, plans with a fault", faulty, 0, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", action="store_true", help="also have the referee and pure pursuit judge every plan")
    options, targets = parser.parse_args(), Targets()
    if not datasets.SHARED.is_dir():
        print(f"skipped: the reference data is not in {datasets.SHARED}")
        return 0
    rows = [measure(targets, *query_set, options) for query_set in RECORDED]
    targets.at_most("drive time over the recorded, in all", geometric_mean(row.time_ratio for row in rows), 0.65)
    targets.at_most("length over the recorded, in all", geometric_mean(row.length_ratio for row in rows), 1.05)
    parking(targets, options)
    header = ["map, robot", "length, m", "drive time, s", "length ratio", "time ratio", "least clearance, m"]
    print("", markdown_table(header, rows), sep="\n")
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
