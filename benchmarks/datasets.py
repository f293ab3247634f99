"""The reference data: real maps, seeded queries and a referee. It is other people's, so it lies beside the checkout."""

import csv
import functools
import importlib.util
import os
import sys
from pathlib import Path

SHARED = Path(os.environ.get("PLANNER_REFERENCE_DATA", Path(__file__).resolve().parents[2] / "shared"))
ABSENT = f"the reference data is not in {SHARED}"
REAL_MAPS = ("tb3_sandbox", "small_house", "depot", "stata_basement", "warehouse", "100by100_10", "100by100_20")


def map_path(name):
    return SHARED / "maps" / ("small_house/map.yaml" if name == "small_house" else f"{name}.yaml")


def robot_path(name):
    return SHARED / "robots" / f"{name}.yaml"


def query_rows(map_name, robot="disc"):
    with open(SHARED / "queries" / f"{map_name}.{robot}.csv", newline="") as file:
        return list(csv.DictReader(file))


def query_of(row):
    return tuple(tuple(float(row[f"{end}_{key}"]) for key in ("x", "y", "yaw")) for end in ("start", "goal"))


@functools.cache
def _load(name):
    spec = importlib.util.spec_from_file_location(name, SHARED / f"{name}.py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_referee():
    return _load("referee")


def load_follower():
    return _load("follower")


def load_tight():
    load_referee()  # which it imports by name
    return _load("tight")


def load_loop():
    load_referee(), load_follower()  # which it imports by name
    return _load("loop")


def load_traffic():
    load_referee()  # which it imports by name
    return _load("traffic")
