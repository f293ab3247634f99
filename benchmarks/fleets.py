"""Fleets, and plans among people: `python -m benchmarks.fleets PART ...`. It needs the reference data."""

import argparse
import itertools
import math
import resource
import sys
import time

import msgspec
import numpy as np

from benchmarks import datasets
from benchmarks.measure import Targets, markdown_table
from planner import Config, OccupancyMap, Planner, PlanningError, load_map
from planner.fleet import Track, conflicts, plan_among, plan_fleet
from planner.plans.excess import first_excess

GAP = 0.1
MOST_RATIOS = {"cars20": 1.10, "cars50": 1.08, "cars100": 1.03, "amr20": 1.08, "amr40": 1.3}
WALKERS, WALKER_RADIUS = 5, 0.3


def timed(robot):
    return Config.load(datasets.robot_path(robot), overrides={"motion.max_speed": 1.0})


def on_shared_map(name, config):
    referee, path = datasets.load_referee(), datasets.map_path(name)
    return Planner(load_map(path), config), referee.Referee(
        referee.read_map(path), msgspec.to_builtins(config), solid_edge=True
    )


def instances(name, seed):
    """A planner, its referee and the jobs."""
    traffic = datasets.load_traffic()
    if name.startswith("cars"):
        config = Config.load(datasets.robot_path("fleet_car"))
        for grid, jobs in traffic.car_instances(datasets.SHARED / "fleets" / f"{name}.jsonl"):
            referee = datasets.load_referee().Referee(grid, msgspec.to_builtins(config), solid_edge=True)
            yield Planner(OccupancyMap(grid.data, grid.resolution, grid.origin), config), referee, jobs
    else:
        planner, referee = on_shared_map("warehouse", timed("amr"))
        for number in range(20):
            yield planner, referee, traffic.draw_jobs(referee, int(name.removeprefix("amr")), seed + number)


def plan_faults(referee, plan, start, goal):
    follower = datasets.load_follower()
    samples = plan.sample(np.arange(0, plan.duration + follower.TICK, follower.TICK))
    faults = referee.judge(plan.poses, plan.reverse, start, goal, plan.escape_length).faults
    own = [excess.problem] if (excess := first_excess(plan, plan.motion)) else []
    return faults + follower.excess(samples, msgspec.to_builtins(plan.motion)) + own


def least_gap(plans):
    times = np.arange(0, max(plan.duration for plan in plans) + 0.1, 0.05)
    robots = [msgspec.to_builtins(plan.robot) for plan in plans]
    return datasets.load_traffic().least_gap([plan.sample(times) for plan in plans], robots)


def fleet_faults(referee, jobs, fleet, late_runs):
    poses, robots = [plan.poses for plan in fleet.plans], [msgspec.to_builtins(plan.robot) for plan in fleet.plans]
    faults = [fault for plan, job in zip(fleet.plans, jobs) for fault in plan_faults(referee, plan, *job)]
    faults += filter(
        None, (datasets.load_traffic().run_late(poses, robots, fleet.orders, seed) for seed in range(late_runs))
    )
    return faults + [f"a gap of {gap:.3f} m" for gap in [least_gap(fleet.plans)] if gap < GAP]


def fleets(targets, name, options):
    rows, faults, failures = [], [], 0
    for planner, referee, jobs in itertools.islice(instances(name, options.seed), options.count):
        if not rows:
            plan_fleet([(planner, *job) for job in jobs[:10]])
        began = time.perf_counter()
        alone = sum(planner.plan(*job).duration for job in jobs)
        between = time.perf_counter()
        try:
            fleet = plan_fleet([(planner, *job) for job in jobs], GAP)
        except PlanningError as error:
            failures += 1
            print(error)
            continue
        ratio = sum(plan.duration for plan in fleet.plans) / alone
        rows.append((ratio, between - began, time.perf_counter() - between, len(fleet.orders)))
        faults += fleet_faults(referee, jobs, fleet, options.late_runs) if options.late_runs else []
    ratio, alone_seconds, seconds, orders = np.mean(rows, axis=0)
    header = ["jobs", "solved", "sum of arrivals", "worst", "alone (s)", "together (s)", "orders"]
    print(
        markdown_table(header, [[name, str(len(rows)), f"{ratio:.3f}", max(rows)[0], alone_seconds, seconds, orders]])
    )
    print(*faults[:10], sep="\n")
    targets.at_most(f"{name}, unsolved", failures, 0, "")
    if options.late_runs:
        targets.at_most(f"{name}, faults", len(faults), 0, "")
    targets.at_most(f"{name}, sum of arrivals", ratio, MOST_RATIOS[name])
    targets.at_most(f"{name}, planning time", seconds / alone_seconds, 8)


def walker(strolling, lone, rng):
    """One who crosses or meets the robot's way as it would come by, and who starts and ends well clear of it."""
    while True:
        seconds = rng.uniform(0.2, 0.8) * lone.duration
        x, y, _ = lone.sample([seconds])[0]
        speed, heading = rng.uniform(0.8, 1.4), np.exp(1j * rng.uniform(0, math.tau))
        first, last = (complex(x, y) + heading * rng.uniform(3, 8) * sense for sense in (-1, 1))
        try:
            way = strolling.plan((first.real, first.imag), (last.real, last.imag), [(x, y)])
        except PlanningError:
            continue
        points = way.poses[:, :2]
        times = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum()) / speed
        times, kept = np.unique(times - times[way.stops[0]] + seconds, return_index=True)
        track = Track(times, points[kept], WALKER_RADIUS)
        ends, early = track.sample([0, 1e6])[:, :2], track.sample(np.arange(0, 3, 0.2))[:, :2]
        is_apart = np.linalg.norm(ends[:, None] - lone.poses[:, :2], axis=2).min() > 1.2
        if is_apart and np.linalg.norm(early - lone.poses[0, :2], axis=1).min() > 1.5:
            return track


def trip_among(planner, job, tracks, seed):
    """The trip, and the least gap to a walker."""
    loop, traffic, config, calls = datasets.load_loop(), datasets.load_traffic(), planner.config, itertools.count()

    def replan(pose, velocity, previous):
        now = next(calls) / 2
        others = [Track(track.times - now, track.points, track.radius) for track in tracks]
        try:
            return plan_among(planner, pose, job[1], others, GAP, velocity=velocity, previous=previous)
        except PlanningError:
            return None

    robot = msgspec.to_builtins(config.robot)
    trip = loop.drive(replan, *job, robot, msgspec.to_builtins(config.motion), hertz=2, seed=seed, most_seconds=150)
    times, body = loop.TICK * np.arange(len(trip.trace)), {"radius": WALKER_RADIUS}
    return trip, min(
        (traffic.least_gap([trip.trace, track.sample(times)], [robot, body]) for track in tracks), default=1
    )


def walkers(targets, options):
    rows, robots = [], ("disc", "amr", "cart", "omni")
    strolling = Planner(load_map(datasets.map_path("depot")), Config().updated({"robot.radius": WALKER_RADIUS}))
    for robot in robots:
        (planner, referee), rng, trips = on_shared_map("depot", timed(robot)), np.random.default_rng(options.seed), []
        draws = (
            job for seed in itertools.count(options.seed) for job in datasets.load_traffic().draw_jobs(referee, 5, seed)
        )
        for job in itertools.islice(
            (job for job in draws if math.dist(job[0][:2], job[1][:2]) > 12), (options.count or 200) // 4
        ):
            lone = planner.plan(*job)
            clear, _ = trip_among(planner, job, [], len(trips))
            trip, gap = trip_among(planner, job, [walker(strolling, lone, rng) for _ in range(WALKERS)], len(trips))
            touches = gap <= 0 or referee.clearance_along(trip.trace[::3]).min() <= 0
            trips.append((trip.seconds / clear.seconds, gap, touches, not trip.arrived, trip.refusals))
        ratios, gaps, *counts = np.transpose(trips)
        rows.append([robot, str(len(trips)), ratios.mean(), gaps.min(), *(f"{each.sum():.0f}" for each in counts)])
    print(markdown_table(["robot", "trips", "time", "least gap (m)", "contacts", "not arrived", "refusals"], rows))
    targets.at_most("trips with contact, or that do not arrive", sum(int(row[4]) + int(row[5]) for row in rows), 0, "")
    targets.at_most("time among walkers", np.mean([row[2] for row in rows]), 1.15)


def stream(targets, options):
    """Twenty robots. The first to arrive gets the next job: a free place, at random."""
    planner, referee = on_shared_map("warehouse", timed("amr"))
    rng, places = (
        np.random.default_rng(options.seed),
        sum(datasets.load_traffic().draw_jobs(referee, 30, options.seed), ()),
    )
    plans, goals = [planner.plan(place, place) for place in places[:20]], list(range(20))
    seconds, megabytes, faults, refusals, ready = [], [], [], 0, np.zeros(20)
    while len(seconds) < (options.count or 1000):
        robot, passed = int(ready.argmin()), ready.min()
        if passed and options.late_runs:  # the seconds that have now been driven
            samples = [plan.sample(np.linspace(0, passed, int(passed * 20) + 2)) for plan in plans]
            gap = datasets.load_traffic().least_gap(samples, [msgspec.to_builtins(planner.config.robot)] * 20)
            faults += [f"a gap of {gap:.3f} m"] * (gap < GAP)
        plans, ready = [plan.after(passed) for plan in plans], ready - passed
        goal, began = rng.choice([index for index in range(len(places)) if index not in goals]), time.perf_counter()
        try:
            plan = plan_among(planner, places[goals[robot]], places[goal], plans[:robot] + plans[robot + 1 :], GAP)
        except PlanningError:
            refusals, ready[robot] = refusals + 1, 1.0
            continue
        seconds.append(time.perf_counter() - began)
        faults += plan_faults(referee, plan, places[goals[robot]], places[goal]) if options.late_runs else []
        plans[robot], goals[robot], ready[robot] = plan, goal, plan.duration
        faults += map(str, conflicts(plans, GAP)) if len(seconds) % 20 == 0 else []
        megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    median_ms, slowest_ms = 1000 * np.percentile(seconds, [50, 99])
    print(
        f"{len(seconds)} jobs and {refusals} refusals; {median_ms:.0f} ms each, {slowest_ms:.0f} at the 99th percentile"
    )
    print(*faults[:10], sep="\n")
    targets.at_most("faults", len(faults), 0, "")
    targets.at_most(
        "growth of peak memory in the second half", megabytes[-1] - megabytes[len(megabytes) // 2], 10, " MB"
    )


def main():
    parser, others = argparse.ArgumentParser(description=__doc__), {"walkers": walkers, "stream": stream}
    parser.add_argument("parts", nargs="+", choices=[*MOST_RATIOS, *others])
    parser.add_argument("--count", type=int, help="of instances, trips or jobs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--late-runs", type=int, default=20, help="for each fleet; 0 also leaves out the other judges")
    options, targets = parser.parse_args(), Targets()
    for part in options.parts:
        if part in others:
            others[part](targets, options)
        else:
            fleets(targets, part, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
