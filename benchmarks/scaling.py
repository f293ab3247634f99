"""How building a Planner compares with OpenCV, and how it grows to 40 million cells: `python -m benchmarks.scaling`.

Memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import datasets, generated
from benchmarks.measure import Targets, best_seconds, plan_all
from planner import OccupancyMap, Planner, load_map
from planner.base.cores import cores

_SIDES = 2000, 6325


def compare_with_opencv(targets, name, occupancy):
    cv2.setNumThreads(cores())
    free = (occupancy.data != 100).astype(np.uint8)
    transform = partial(cv2.distanceTransform, free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    ours, theirs = best_seconds([partial(Planner, occupancy), transform])
    what = f"{name}, {free.size / 1e6:.1f} million cells, build ({1e3 * ours:.1f} ms) over OpenCV's transform"
    targets.at_most(what, ours / theirs, 0.5)
    return ours


def _resident_bytes(key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak_bytes(path, queries):
    """The peak after building and after planning, map included, above a warm interpreter's own memory."""
    Planner(generated.generate("hall", 200)).plan((1, 1), (9, 9))
    Path("/proc/self/clear_refs").write_text("5")  # forgets this process's peak so far
    own = _resident_bytes("VmRSS")
    planner = Planner(OccupancyMap(np.load(path), generated.RESOLUTION))
    built = _resident_bytes("VmHWM") - own
    plan_all(planner, queries)
    return built, _resident_bytes("VmHWM") - own


def peak_bytes_in_a_new_process(occupancy, queries):
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        np.save(path := Path(folder, "map.npy"), occupancy.data)
        return pool.submit(_peak_bytes, path, queries).result()


def grow(targets, kind):
    large = generated.generate(kind, _SIDES[1])
    # A walled corner of the large map, so that the same short queries can be asked of each.
    small = OccupancyMap(large.data[: _SIDES[0], : _SIDES[0]], generated.RESOLUTION)
    small.data[-1] = small.data[:, -1] = 100
    planner = Planner(small)
    nearby = generated.random_queries(planner.costmap, 200, metres_apart=5)
    short = [query for query in nearby if planner.plan(*query).length < 7]
    sizes = []
    for occupancy in small, large:
        build = compare_with_opencv(targets, kind, occupancy)
        planner = Planner(occupancy)
        built, peak = peak_bytes_in_a_new_process(occupancy, generated.random_queries(planner.costmap, 5))
        cells = occupancy.data.size
        targets.at_most(f"{kind}, {cells / 1e6:.1f} million cells, peak memory", peak / cells, 24, " bytes a cell")
        sizes.append((build, built, best_seconds([partial(plan_all, planner, short)], 5)[0] / len(short)))
    build, memory, query = np.divide(sizes[1], sizes[0])
    targets.at_most(f"{kind}, growth of the build's time", build, 13)
    targets.at_most(f"{kind}, growth of the build's memory", memory, 13)
    targets.at_most(f"{kind}, growth of a 5 m query (to {1e3 * sizes[1][2]:.2f} ms)", query, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP", help="as for benchmarks.grid")
    targets = Targets()
    for name in parser.parse_args().maps or [
        *(datasets.REAL_MAPS if datasets.SHARED.is_dir() else ()),
        *generated.KINDS,
    ]:
        if name in generated.KINDS:
            grow(targets, name)
        elif (occupancy := load_map(datasets.map_path(name))).data.size > 1e6:
            compare_with_opencv(targets, name, occupancy)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
