"""Updates, replanning, stopping and long runs: `python -m benchmarks.live [PART]`."""

import argparse
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets, generated
from benchmarks.measure import Targets, best_seconds, plan_all, seconds
from planner import Config, OccupancyMap, Planner, PlanningError, load_map
from planner.costmap.costs import Costmap

_SAMPLES = Path(__file__).parents[1] / "maps"


def updates(targets):
    occupancy, rng = load_map(datasets.map_path("warehouse")), np.random.default_rng(0)
    planner, patches = Planner(occupancy), []
    plan_all(planner, [datasets.query_of(datasets.query_rows("warehouse")[0])])
    for row, column in rng.integers(0, np.array(occupancy.data.shape) - 40, (50, 2)).tolist():
        patches.append((np.full((40, 40), 100, np.int8), row, column))
        patches.append((occupancy.data[row : row + 40, column : column + 40], row, column))
    total, build = best_seconds([lambda: [planner.update(*p) for p in patches], partial(Costmap, occupancy)], 5)
    each = total / len(patches)
    targets.at_least(f"a costmap build over a 40 by 40 update ({1e3 * each:.3f} ms)", build / each, 30)


def replanning(targets):
    occupancy = load_map(datasets.map_path("warehouse"))
    for robot, wanted in ("disc", 5), ("dubins", 2), ("cart", 2):
        planner, times = Planner(occupancy, Config.load(datasets.robot_path(robot))), []
        planner.warmup()
        for start, goal in map(datasets.query_of, datasets.query_rows("warehouse", robot)[:25]):
            with suppress(PlanningError):  # some queries have no solution for a car
                began = time.perf_counter()
                poses = planner.plan(start, goal).poses
                first = time.perf_counter() - began
                travelled = np.cumsum(np.hypot(*np.diff(poses[:, :2], axis=0).T))
                further = poses[min(np.searchsorted(travelled, 0.5) + 1, len(poses) - 1)]
                times.append((first, seconds(partial(planner.plan, further, goal))))
        first, again = np.mean(times, axis=0)
        what = f"{robot}, a first plan ({1e3 * first:.2f} ms) over one from 0.5 m along ({1e3 * again:.2f} ms)"
        targets.at_least(what, first / again, wanted)


def _lateness(planner, query, delay, stop=None, cancel=None):
    """Seconds from the moment that a search should stop until it does."""
    timer = threading.Timer(delay, stop or (lambda: None))
    began = time.perf_counter()
    timer.start()
    try:
        planner.plan(*query, cancel=cancel, reuse=False)
    except (PlanningError, KeyboardInterrupt):
        return time.perf_counter() - began - delay
    finally:
        timer.cancel()
    raise RuntimeError("the search was too short to be stopped")


def stopping(targets):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts by ignoring it
    occupancy = generated.generate("terrain", 5000)
    occupancy.data[:100, :100] = occupancy.data[-100:, -100:] = 0
    query = (2, 2, 0), (248, 248, 0)
    for algorithm in "astar", "hybrid":
        config = Config().updated({"robot.min_turning_radius": 0.4 * (algorithm == "hybrid")})
        planner, late = Planner(occupancy, config), {"cancel": [], "timeout": [], "Ctrl-C": []}
        planner.warmup()
        whole = min(seconds(partial(planner.plan, *query, reuse=False)) for _ in range(2))
        for delay in np.linspace(0.03, 0.6, 7) * whole:
            cancel = threading.Event()
            late["cancel"].append(_lateness(planner, query, delay, cancel.set, cancel))
            late["Ctrl-C"].append(_lateness(planner, query, delay, partial(os.kill, os.getpid(), signal.SIGINT)))
            hurried = Planner(occupancy, config.updated({"search.timeout": delay}))
            late["timeout"].append(_lateness(hurried, query, delay))
        for way, times in late.items():
            targets.at_most(f"{algorithm}, the slowest stop by {way}", 1e3 * max(times), 50, " ms")


def smoothing(targets):
    """Over rough terrain nearly every line is refused, which is the smoother's worst case."""
    times = []
    for side in 2000, 7000:
        terrain = OccupancyMap(np.random.default_rng(0).integers(0, 60, (side, side), np.int8), 0.05)
        planner, query = (
            Planner(terrain, Config().updated({"search.timeout": 100})),
            ((0.1, 0.1), (side / 20 - 0.1,) * 2),
        )
        planner.plan(*query)
        times += best_seconds([partial(planner.plan, *query)])  # the search is resumed, which leaves the rest
    targets.at_most(f"smoothing 3.5 times the length ({1e3 * times[1]:.0f} ms)", times[1] / times[0], 5)


def threads(targets, duration=60):
    """Eight threads plan while one shuts each of two doors in turn. A plan must be right for one of the two maps."""
    office = load_map(_SAMPLES / "office.yaml")
    patches = [office.data[140:228, 20:128].copy() for _ in range(2)]
    patches[0][4:7], patches[1][:, 100:103] = 100, 100
    live, *versions = (Planner(office) for _ in range(3))
    for version, patch in zip(versions, patches):
        version.update(patch, 140, 20)
    live.update(patches[0], 140, 20)
    queries = [((2.0, 10.8), goal) for goal in [(2, 2), (18, 10), (10, 6), (9, 11)]]
    costs = [[version.plan(*query).cost for version in versions] for query in queries]
    end = time.monotonic() + duration

    def plan(count):
        verdicts = []
        while time.monotonic() < end:
            result = live.plan(*queries[(count := count + 1) % len(queries)])
            pairs = zip(versions, costs[count % len(queries)])
            verdicts.append(any(abs(result.cost - cost) < 1e-6 and version.is_valid(result) for version, cost in pairs))
        return verdicts

    with ThreadPoolExecutor(8) as pool:
        results, changes = pool.map(plan, range(8)), 0
        while time.monotonic() < end:
            live.update(patches[(changes := changes + 1) % 2], 140, 20)
        verdicts = [verdict for each in results for verdict in each]
    what = f"of {len(verdicts):,} plans beside {changes:,} updates, right for neither map"
    targets.at_most(what, verdicts.count(False), 0, "")


def memory(targets):
    planner, resident = Planner(load_map(_SAMPLES / "office.yaml")), []
    queries = generated.random_queries(planner.costmap, 10_000, metres_apart=2)
    for _ in range(11):
        plan_all(planner, queries)
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    targets.at_most("growth of memory over 100,000 plans", (resident[-1] - resident[0]) / 2**20, 1, " MiB")


def main():
    parts = {part.__name__: part for part in (updates, replanning, stopping, smoothing, threads, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen, targets = parser.parse_args().part, Targets()
    for name in [chosen] if chosen else parts:
        if name in ("updates", "replanning") and not datasets.SHARED.is_dir():
            print(f"skipped {name}: the reference data is not in {datasets.SHARED}")
        else:
            parts[name](targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
