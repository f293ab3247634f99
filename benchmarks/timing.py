"""Timed plans: whether they keep their limits, can be tracked and are quick, and what timing costs.

python -m benchmarks.timing [--queries N] [--maps NAME...]
"""

import argparse
import functools
import runpy
import sys
import time
from types import SimpleNamespace

import msgspec
import numpy as np

from benchmarks import datasets
from benchmarks.generated import posed_queries
from benchmarks.hybrid_data import parking_cases
from benchmarks.measure import Targets, markdown_table
from benchmarks.worst import ROBOTS
from planner import Config, Planner, PlanningError, load_map
from planner.motion.limits import limits_of
from planner.plans.excess import first_excess
from planner.plans.sampling import distances, path_of
from planner.timing.profile import profile

KEYS = (
    "speed",
    "reverse_speed",
    "acceleration",
    "lateral_acceleration",
    "yaw_rate",
    "yaw_acceleration",
    "curvature_rate",
)
LIMITS = {
    name: {f"motion.max_{key}": value for key, value in zip(KEYS, numbers)}
    for name, numbers in {
        "default": (1.0, 1.0, 0.5, 0.5, 1.0, 2.0, 1.0),
        "gentle": (0.5, 0.2, 0.25, 0.2, 0.6, 1.0, 0.5),
        "brisk": (2.0, 0.8, 1.0, 1.2, 2.0, 4.0, 2.0),
        "car": (2.5, 1.5, 1.0, 1.5, 0.8, 1.5, 0.2),
    }.items()
}
DISC_SECONDS = {"depot": 19.6, "warehouse": 37.3}
"""The mean drive time of untimed plans."""


@functools.cache
def follower():
    return SimpleNamespace(**runpy.run_path(str(datasets.SHARED / "follower.py")))


def planner_for(map_path, robot, limits=None):
    return Planner(load_map(map_path), Config.load(datasets.robot_path(robot), overrides=LIMITS.get(limits)))


def queries_of(map_name, robot, count=None):
    rows = datasets.query_rows(map_name, "cart" if robot == "amr" else robot)
    return [datasets.query_of(row) for row in rows[:count]]


def solved(planner, queries):
    for query in queries:
        try:
            yield query, planner.plan(*query)
        except PlanningError:
            continue


def driven(plan, referee=None):
    """The limits that a plan breaks, the tracking error, its duration over the drive time, and whether it touches."""
    judge, robot, motion = follower(), plan.robot.to_dict(), msgspec.structs.asdict(plan.motion)
    samples = plan.sample(np.arange(0, plan.duration + judge.TICK, judge.TICK))
    trace = judge.track(samples, robot, motion)
    broken = judge.excess(samples, motion) + [excess.problem for excess in [first_excess(plan, plan.motion)] if excess]
    touches = bool(referee) and not plan.escape_length and referee.clearance_along(trace[::5]).min() <= 0
    least_seconds = judge.drive_time(plan.poses, plan.reverse, robot, motion)
    return broken, np.hypot(*(trace - samples)[:, :2].T).max(), plan.duration / least_seconds, touches


def quality(maps, count, targets):
    rows, referees = [], datasets.load_referee()

    def add(name, results):
        broken, errors, ratios, touches = zip(*results)
        for problems in filter(None, broken):
            print(name, problems, file=sys.stderr)
        rows.append([name, sum(map(bool, broken)), 100 * max(errors), np.mean(ratios), max(ratios), sum(touches)])

    for robot in "disc", "amr", "dubins", "cart":
        for limits in "default", "gentle", "brisk":
            results = []
            for name in maps:
                planner = planner_for(datasets.map_path(name), robot, limits)
                grid = referees.Grid(planner.map.data, planner.map.resolution, planner.map.origin)
                referee = referees.Referee(grid, msgspec.to_builtins(planner.config), solid_edge=True)
                results += [driven(plan, referee) for _, plan in solved(planner, queries_of(name, robot, count))]
            add(f"{robot}, {limits}", results)
    add("parking", [driven(planner_for(path, "car", "car").plan(*query)) for _, path, query in parking_cases()[:count]])
    header = ["robot, limits", "beyond a limit", "worst tracking, cm", "duration / drive time", "worst", "touching"]
    print(markdown_table(header, [[n, str(b), e, mean, worst, str(t)] for n, b, e, mean, worst, t in rows]))
    targets.at_most("plans beyond a limit", sum(row[1] for row in rows), 0, "")
    targets.at_most("tracking error", max(row[2] for row in rows), 3, " cm")
    targets.at_most("duration over drive time", max(row[4] for row in rows), 1.05)
    targets.at_most("tracked plans that touch", sum(row[5] for row in rows), 0, "")


def cpu_seconds(call, passes=3):
    def once():
        began = time.process_time()
        call()
        return time.process_time() - began

    return min(once() for _ in range(passes))


def toppra_duration(plan, motion):
    """For a plan in one gear, as a spline of distance and yaw. It knows no lateral or steering limit."""
    import toppra

    along = distances(plan)
    path = toppra.SplineInterpolator(along, np.column_stack([along, np.unwrap(plan.poses[:, 2])]))
    constraints = [
        toppra.constraint.JointVelocityConstraint(np.array([motion.max_speed, motion.max_yaw_rate])),
        toppra.constraint.JointAccelerationConstraint(np.array([motion.max_acceleration, motion.max_yaw_acceleration])),
    ]
    speeds = toppra.algorithm.TOPPRA(constraints, path, gridpoints=along).compute_parameterization(0, 0)[1]
    return float(np.sum(2 * np.diff(along) / (speeds[1:] + speeds[:-1])))


def beside_toppra(count, targets):
    planner = planner_for(datasets.map_path("depot"), "dubins")
    plans = [plan for _, plan in solved(planner, queries_of("depot", "dubins", count))]
    config = Config().updated(LIMITS["default"] | {"motion.max_lateral_acceleration": 1e4})
    ways, limits = [path_of(plan) for plan in plans], limits_of(config, 1.0)
    ours = cpu_seconds(lambda: [profile(way, limits) for way in ways])
    theirs = cpu_seconds(lambda: [toppra_duration(plan, config.motion) for plan in plans])
    ratios = [profile(way, limits).times[-1] / toppra_duration(plan, config.motion) for way, plan in zip(ways, plans)]
    print(f"a profile takes {1e6 * ours / len(plans):.0f} us; its duration is {np.mean(ratios):.3f} of toppra's")
    targets.at_least("speed over toppra's", theirs / ours, 10)


def added_time(maps, count, targets):
    for name in maps:
        for robot in ROBOTS:
            planners = [planner_for(datasets.map_path(name), robot, limits) for limits in (None, "default")]
            queries = [query for query, _ in solved(planners[0], posed_queries(planners[0], count or 50))]
            calls = [lambda planner=planner, queries=queries: list(solved(planner, queries)) for planner in planners]
            untimed, timed = np.min([[cpu_seconds(call, 1) for call in calls] for _ in range(5)], axis=0)
            times = f"{1e3 * untimed / len(queries):.2f} to {1e3 * timed / len(queries):.2f} ms"
            targets.at_most(f"timing adds, {name}, {robot} ({times})", 100 * (timed / untimed - 1), 20, "%")


def disc_drive_times(targets):
    for name, baseline in DISC_SECONDS.items():
        plans = [
            plan
            for _, plan in solved(planner_for(datasets.map_path(name), "disc", "default"), queries_of(name, "disc"))
        ]
        seconds = np.mean([follower().drive_time(plan.poses, plan.reverse, {}, {}) for plan in plans])
        print(f"{name}, disc: {np.mean([plan.length for plan in plans]):.2f} m in {seconds:.1f} s")
        targets.at_most(f"drive time of timed over untimed discs, {name}", seconds / baseline, 0.94)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, help="the first so many of each set")
    parser.add_argument("--maps", nargs="+", default=["depot", "warehouse", "100by100_20"])
    args, targets = parser.parse_args(), Targets()
    disc_drive_times(targets)
    quality(args.maps, args.queries, targets)
    beside_toppra(args.queries, targets)
    added_time(args.maps, args.queries, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
