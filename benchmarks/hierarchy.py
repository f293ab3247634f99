"""The hierarchical strategy, weights and saved preparations: `python -m benchmarks.hierarchy [PART ...]`."""

import argparse
import os
import sys
import tempfile
import tracemalloc
from functools import partial
from statistics import geometric_mean, mean

import numpy as np

from benchmarks import datasets, generated
from benchmarks.grid import pyastar_pass
from benchmarks.measure import Targets, best_seconds, markdown_table, plan_all, seconds
from planner import Config, Planner, load_map

HIERARCHICAL = Config().updated({"search.strategy": "hierarchical"})
_UPDATES = 20


def _update_seconds(planner, rng):
    """Of an update of 40 by 40 cells, and of that with building its clusters again."""
    places = rng.integers(0, np.array(planner.map.data.shape) - 40, (_UPDATES, 2)).tolist()
    updating = seconds(lambda: [planner.update(np.full((40, 40), 100), *place) for place in places])
    return updating / _UPDATES, (updating + seconds(planner.prepare)) / _UPDATES


def campus(targets, options):
    rows, speedups, excesses = [], [], []
    Planner(generated.generate("rooms", 400), HIERARCHICAL).warmup()
    for kind in options.kinds:
        exact = Planner(generated.generate(kind, options.side, options.seed))
        queries = generated.random_queries(exact.costmap, options.queries, options.seed)
        planner = Planner(exact.map, HIERARCHICAL)
        preparing = seconds(planner.prepare)
        own = [planner.plan(*query).cost / exact.plan(*query).cost - 1 for query in queries]
        peer = seconds(pyastar_pass(exact, queries)) / len(queries)
        cold = seconds(partial(plan_all, exact, queries)) / len(queries)
        ours = best_seconds([partial(plan_all, planner, queries)])[0] / len(queries)
        updating, rebuilt = _update_seconds(planner, np.random.default_rng(options.seed))
        targets.at_least(f"{kind}, over pyastar2d", peer / ours, 35)
        targets.at_least(f"{kind}, the exact search over pyastar2d", peer / cold, 2)
        if kind == "terrain":
            targets.at_most("terrain, preparing", preparing / peer, 10, " pyastar2d queries")
            targets.at_most(f"terrain, an update ({1e3 * updating:.2f} ms)", 1e3 * updating / preparing, 1, "/1000")
            targets.at_most(
                f"the same and its clusters ({1e3 * rebuilt:.2f} ms)", 1e3 * rebuilt / preparing, 1, "/1000"
            )
        rows.append([kind, 1e3 * peer, f"{peer / cold:.1f}x", 1e3 * ours, f"{peer / ours:.0f}x"])
        rows[-1] += [f"{mean(own):.1%}", f"{max(own):.1%}", preparing]
        speedups.append(peer / ours)
        excesses += own
    small = generated.generate("terrain", 1500)
    tracemalloc.start()
    Planner(small)
    plain = tracemalloc.get_traced_memory()[1]
    Planner(small, HIERARCHICAL).prepare()
    targets.at_most("preparing", (tracemalloc.get_traced_memory()[1] - plain) / small.data.size, 8, " bytes a cell")
    tracemalloc.stop()
    targets.at_least("geometric mean", geometric_mean(speedups), 150)
    targets.at_most("mean excess of cost", 100 * mean(excesses), 2, "%")
    targets.at_most("worst excess of cost", 100 * max(excesses), 5, "%")
    header = [
        "map",
        "pyastar2d, ms",
        "exact",
        "hierarchical, ms",
        "hierarchical",
        "mean excess",
        "worst",
        "`prepare`, s",
    ]
    print(markdown_table(header, rows))


def _scenes(options):
    for name in datasets.REAL_MAPS if datasets.SHARED.is_dir() else ():
        yield name, load_map(datasets.map_path(name)), list(map(datasets.query_of, datasets.query_rows(name)))
    for kind in options.kinds:
        occupancy = generated.generate(kind, 1500, options.seed)
        yield kind, occupancy, generated.random_queries(Planner(occupancy).costmap, 12, options.seed)


def weights(targets, options):
    for name, occupancy, queries in _scenes(options):
        planners = [
            Planner(occupancy, Config().updated({"search.heuristic_weight": w})) for w in (1, 1.01, 1.2, 1.5, 5)
        ]
        exact, *weighted = best_seconds([partial(plan_all, each, queries) for each in planners])
        ratios = ", ".join(f"{each / exact:.2f}" for each in weighted)
        targets.at_most(f"{name}, weights of 1.01, 1.2, 1.5 and 5 over 1 ({ratios})", max(weighted) / exact, 1.1)


def saved(targets, options):
    with tempfile.TemporaryDirectory() as os.environ["PLANNER_CACHE_DIR"]:
        for name, occupancy, _ in _scenes(options):
            for kind, config in ("landmarks", Config()), ("clusters", HIERARCHICAL):
                if name in ("warehouse", "terrain"):
                    Planner(occupancy, config).prepare(save=True)
                    building = seconds(Planner(occupancy, config).prepare)
                    loading = min(seconds(Planner(occupancy, config).load_preparation) for _ in range(3))
                    targets.at_least(
                        f"{name}, building {kind} over loading ({1e3 * loading:.1f} ms)", building / loading, 20
                    )


def main():
    parts = {part.__name__: part for part in (campus, weights, saved)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--kinds", nargs="+", default=list(generated.KINDS))
    parser.add_argument("--side", type=int, default=6325, help="cells along a map of the campus")
    parser.add_argument("--queries", type=int, default=6, help="on each of those")
    parser.add_argument("--seed", type=int, default=0)
    options, targets = parser.parse_args(), Targets()
    for name in options.parts:
        parts[name](targets, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
