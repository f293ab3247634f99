"""Checks every Moving AI scenario against its published optimal length: `python -m benchmarks.movingai`."""

import sys

import numpy as np

from benchmarks.datasets import SHARED
from benchmarks.measure import Targets
from planner import Config, OccupancyMap, Planner


def lengths(name, stride=1):
    """Our costs, and the published ones."""
    lines = (SHARED / f"movingai/{name}.map").read_text().splitlines()[4:]
    occupancy = OccupancyMap([[0 if mark in ".GS" else 100 for mark in line] for line in lines], 1)
    settings = {"robot.radius": 0, "costmap.inflation_radius": 0, "smoothing.enabled": False, "export.spacing": 0}
    planner = Planner(occupancy, Config().updated(settings))
    scenarios = np.loadtxt(SHARED / f"movingai/{name}.map.scen", skiprows=1, usecols=range(4, 9))[::stride]
    return np.array([planner.plan(row[:2] + 0.5, row[2:4] + 0.5).cost for row in scenarios]), scenarios[:, 4]


def main():
    if not SHARED.is_dir():
        return f"the reference data is not in {SHARED}"
    targets = Targets()
    for name in "arena", "maze512-32-9":
        found, published = lengths(name)
        wrong = np.count_nonzero(~np.isclose(found, published, rtol=1e-5))
        targets.at_most(f"{name}, lengths that differ, of {len(found):,}", wrong, 0, "")
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
