"""The reference queries for Hybrid-A*, with Nav2's recorded results."""

import csv
from typing import NamedTuple

from benchmarks import datasets
from planner import Config, Planner, load_map

QUERY_SETS = [(name, robot) for robot in ("dubins", "cart") for name in ("depot", "warehouse", "100by100_20")]


class Nav2Result(NamedTuple):
    length: float
    overlaps: float
    milliseconds: float
    pyastar_milliseconds: float


def planner_for(map_path, robot):
    return Planner(load_map(map_path), Config.load(datasets.robot_path(robot)))


def nav2_results(map_name, robot):
    """Each query, with Nav2's result or None if it found no plan."""
    columns = "length", "overlaps", "milliseconds", "pyastar2d_milliseconds"
    with open(datasets.SHARED / "queries" / "nav2-results.csv", newline="") as file:
        solved = {
            row["name"]: Nav2Result(*(float(row[column]) for column in columns))
            for row in csv.DictReader(file)
            if (row["map"], row["robot"], row["solved"]) == (map_name, robot, "1")
        }
    return [(datasets.query_of(row), solved.get(row["name"])) for row in datasets.query_rows(map_name, robot)]


def parking_cases():
    """Each case's name, map file and query."""
    folder = datasets.SHARED / "tpcap"
    with open(folder / "cases.csv", newline="") as file:
        return [(row["name"], folder / f"{row['name']}.yaml", datasets.query_of(row)) for row in csv.DictReader(file)]
