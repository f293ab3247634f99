"""Times `Planner.plan` beside pyastar2d and the best peer: `python -m benchmarks.grid [MAP ...]`."""

import argparse
import csv
import re
import sys
import tracemalloc
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyastar2d

from benchmarks import datasets, generated
from benchmarks.measure import Targets, best_seconds, figure, markdown_table, plan_all, seconds
from planner import Config, Planner, load_map

_LARGE_REAL_MAPS = ("stata_basement", "warehouse", "100by100_10", "100by100_20")
_HEADER = ("map", "million cells", "pyastar2d, ms", "best peer, ms", "unsmoothed, ms", "smoothed, ms", "prepared, ms")


@dataclass
class Result:
    """Times are mean seconds a query."""

    name: str
    cells: int
    pyastar: float
    best_peer: float
    raw: float
    smoothed: float
    prepared: float
    preparing: float
    prepared_bytes: int

    @property
    def speedup(self):
        return self.best_peer / self.smoothed

    @property
    def prepared_speedup(self):
        return self.best_peer / self.prepared


def navfn_ratio(name):
    """NavFn's time over pyastar2d's, as recorded with the reference queries. It needs a C++ build to be run here."""
    with open(datasets.SHARED / "queries" / "nav2-results.csv", newline="") as file:
        rows = [
            row for row in csv.DictReader(file) if (row["map"], row["planner"], row["solved"]) == (name, "navfn", "1")
        ]
    return sum(float(row["milliseconds"]) for row in rows) / sum(float(row["pyastar2d_milliseconds"]) for row in rows)


def pyastar_pass(planner, queries):
    """A call that runs pyastar2d over the queries, on the planner's own costs."""
    costs = planner.costmap.costs
    weights = np.where(costs < 253, 1 + 2 * costs.astype(np.float32) / 252, np.inf).astype(np.float32)
    points = [[planner.map.to_cells(complex(*end[:2])) for end in query] for query in queries]
    cells = [[(int(point.imag), int(point.real)) for point in ends] for ends in points]
    return lambda: [pyastar2d.astar_path(weights, start, goal, allow_diagonal=True) for start, goal in cells]


def measure(name, options):
    if name in datasets.REAL_MAPS:
        planner = Planner(load_map(datasets.map_path(name)), Config.load(datasets.robot_path("disc")))
        queries = [(start[:2], goal[:2]) for start, goal in generated.posed_queries(planner, 50, options.seed)]
        peer_ratio = min(1, navfn_ratio(name))
    else:
        planner = Planner(generated.generate(name, options.side, options.seed))
        queries, peer_ratio = generated.random_queries(planner.costmap, options.queries, options.seed), 1
    raw = Planner(planner.map, planner.config.updated({"smoothing.enabled": False}))
    prepared_bytes = _bytes_to_prepare(Planner(planner.map, planner.config))  # which also compiles
    prepared = Planner(planner.map, planner.config)
    preparing = seconds(prepared.prepare)
    for each in raw, planner, prepared:
        plan_all(each, queries[-1:])
    calls = [pyastar_pass(planner, queries), *(partial(plan_all, each, queries) for each in (raw, planner, prepared))]
    pyastar, *ours = (total / len(queries) for total in best_seconds(calls, options.passes))
    return Result(name, planner.map.data.size, pyastar, pyastar * peer_ratio, *ours, preparing, prepared_bytes)


def _bytes_to_prepare(planner):
    Planner(generated.generate("rooms", 200)).prepare()  # so that the compiler's memory is not counted
    tracemalloc.start()
    planner.prepare()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def table(results):
    rows = [
        [r.name, r.cells / 1e6]
        + [1e3 * time for time in (r.pyastar, r.best_peer, r.raw, r.smoothed, r.prepared)]
        + [f"{r.speedup:.1f}x", f"{r.prepared_speedup:.1f}x", 1e3 * r.preparing]
        for r in results
    ]
    return markdown_table([*_HEADER, "speed-up", "prepared speed-up", "`prepare`, ms"], rows)


def judge(results):
    targets = Targets()
    for r in results:
        targets.at_least(f"{r.name}, over the best peer", r.speedup, 2)
        targets.at_least(f"{r.name}, prepared, over unprepared", r.smoothed / r.prepared, 1)
        targets.at_most(f"{r.name}, preparing", r.preparing / r.pyastar, 300, " pyastar2d queries")
        targets.at_most(f"{r.name}, preparing", r.prepared_bytes / r.cells, 64, " bytes a cell")
    if large := [r.prepared_speedup for r in results if r.name in _LARGE_REAL_MAPS]:
        targets.at_least(f"geometric mean of {len(large)} large real maps, prepared", geometric_mean(large), 20)
    for label, names in ("real", datasets.REAL_MAPS), ("generated", generated.KINDS):
        if group := [r for r in results if r.name in names]:
            mean = f"geometric mean of {len(group)} {label} maps"
            targets.at_least(f"{mean}, unsmoothed, over pyastar2d", geometric_mean(r.pyastar / r.raw for r in group), 2)
            targets.at_least(
                f"{mean}, over the best peer", geometric_mean(r.speedup for r in group), 10 if label == "real" else 3.5
            )
            print(f"       {mean}, prepared: {figure(geometric_mean(r.prepared_speedup for r in group))}x")
    return targets.status


def write_table(path, text):
    """Replaces the table that has our header, if the file holds one, and otherwise adds it at the end."""
    page = path.read_text() if path.exists() else ""
    page, found = re.subn(rf"^{re.escape(text.splitlines()[0])}\n(\|.*\n)*", lambda _: text, page, flags=re.MULTILINE)
    path.write_text(page if found else page + text)


def draw_chart(path, results):
    from matplotlib.figure import Figure

    chart = Figure(figsize=(8, 1.2 + 0.42 * len(results)), layout="constrained")
    axes, places = chart.subplots(), np.arange(len(results))
    for shift, label, colour, speedups in [
        (-0.2, "unprepared", "#1f6fb4", [r.speedup for r in results]),
        (0.2, "after prepare()", "#e8963c", [r.prepared_speedup for r in results]),
    ]:
        axes.bar_label(axes.barh(places + shift, speedups, 0.38, color=colour, label=label), fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=1, label="best peer")
    axes.set_yticks(places, [r.name for r in results])
    axes.invert_yaxis()
    axes.set_xlabel("times faster than the best peer, smoothing included")
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(loc="outside upper center", ncols=3, frameon=False)
    chart.savefig(path, dpi=100)


def main():
    available = [*(datasets.REAL_MAPS if datasets.SHARED.is_dir() else ()), *generated.KINDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP", help=f"default: all of {', '.join(available)}")
    parser.add_argument("--side", type=int, default=1500, help="cells along a generated map; 6325 gives 40 million")
    parser.add_argument("--queries", type=int, default=20, help="on each generated map")
    parser.add_argument("--seed", type=int, default=0, help="of all queries, and of the generated maps")
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--markdown", type=Path, metavar="FILE.md", help="put the table in this file")
    parser.add_argument("--chart", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    if strangers := set(options.maps) - set(available):
        parser.error(f"no map is called {min(strangers)!r}; there are {', '.join(available)}")
    results = [measure(name, options) for name in options.maps or available]
    print(table(results))
    if options.markdown:
        write_table(options.markdown, table(results))
    if options.chart:
        draw_chart(options.chart, results)
    return judge(results)


if __name__ == "__main__":
    sys.exit(main())
