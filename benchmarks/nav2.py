"""Times compute_path_to_pose beside Nav2's own planner_server: `python -m benchmarks.nav2 [MAP ...]`.

It needs ROS 2 and an optimised build of Nav2. Both servers get the same parameter file, map and Python client, on
loopback. Each time is the mean, over the queries that both solve, in the best of a few passes. The referee judges
each server's paths.
"""

import argparse
import cmath
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import msgspec
import numpy as np
import yaml
from ament_index_python import get_package_prefix
from lifecycle_msgs.msg import State

from benchmarks import datasets
from benchmarks.hybrid_data import QUERY_SETS
from benchmarks.measure import Targets, markdown_table
from planner import Config, load_map
from tests.ros.harness import At, Process, pose_of, wait_until
from tests.ros.ros2_client import Client, ros2

HEADER = [
    "map, robot",
    "Nav2 solves",
    "we solve",
    "Nav2's round trip, ms",
    "ours, ms",
    "ours over Nav2's",
    "Nav2's `planning_time`, ms",
    "ours, ms",
    "Nav2's poses a path",
    "ours",
    "Nav2's paths with contact",
    "ours",
    "Nav2's that turn too tightly",
    "ours",
]


class Reading(NamedTuple):
    round_trip_ms: float
    planning_ms: float
    poses: int


def stack_parameters(robot, resolution):
    """NavFn for a disc and Smac Hybrid-A* for the others, set as for the results recorded with the queries."""
    config = Config.load(datasets.robot_path(robot))
    planner = {"plugin": "nav2_navfn_planner::NavfnPlanner", "allow_unknown": False}
    if turning_radius := config.robot.min_turning_radius:
        planner |= {
            "plugin": "nav2_smac_planner::SmacPlannerHybrid",
            "minimum_turning_radius": turning_radius,
            "motion_model_for_search": "REEDS_SHEPP" if config.robot.reverse else "DUBIN",
            "analytic_expansion_max_length": 5 * turning_radius,
        }
    body = config.robot.footprint
    size = {"footprint": str([list(corner) for corner in body])} if body else {"robot_radius": config.robot.radius}
    costmap = size | {
        "footprint_padding": 0.0,
        "track_unknown_space": True,
        "update_frequency": 1.0,
        "resolution": resolution,  # Smac turns its radius into cells before any map has come
        "plugins": ["static_layer", "inflation_layer"],
        "static_layer": {"plugin": "nav2_costmap_2d::StaticLayer"},
        "inflation_layer": {
            "plugin": "nav2_costmap_2d::InflationLayer",
            "inflation_radius": config.costmap.inflation_radius,
            "cost_scaling_factor": config.costmap.cost_scaling_factor,
        },
    }
    return {
        "planner_server": {"ros__parameters": {"planner_plugins": ["GridBased"], "GridBased": planner}},
        "global_costmap": {"global_costmap": {"ros__parameters": costmap}},
    }


def start_server(running, folder, namespace, program, map_name, robot):
    """A client of a server that is active, and has planned."""
    parameters = folder / f"{namespace}.yaml"
    occupancy = load_map(datasets.map_path(map_name))
    parameters.write_text(yaml.safe_dump({namespace: stack_parameters(robot, occupancy.resolution)}))
    command = [*program, "--ros-args", "-r", f"__ns:=/{namespace}", "--params-file", parameters]
    server = running.enter_context(Process(command, folder / f"{namespace}.txt"))
    client = Client(namespace, server, State.PRIMARY_STATE_UNCONFIGURED)
    running.callback(client.close)
    assert client.change_state("configure"), server.output
    queries = queries_of(map_name, robot)
    client.publish_transform("base_link", queries[0][0])
    client.publish_map(occupancy)
    assert client.change_state("activate"), server.output
    wait_until(lambda: any(ask(client, query)[0].poses for query in queries[:3]), 30, lambda: server.output[-2000:])
    return client


def queries_of(map_name, robot):
    """Turned about the map's origin, since a Nav2 stack lays a map as if that had no yaw."""
    x, y, yaw = load_map(datasets.map_path(map_name)).origin

    def laid(pose):
        offset = complex(pose[0] - x, pose[1] - y) * cmath.rect(1, -yaw)
        return At(x + offset.real, y + offset.imag, pose[2] - yaw)

    return [list(map(laid, datasets.query_of(row))) for row in datasets.query_rows(map_name, robot)]


def ask(client, query):
    began = time.perf_counter()
    result = client.outcome(client.send(*query, planner_id="GridBased")).result
    round_trip, planning = time.perf_counter() - began, result.planning_time
    reading = Reading(1e3 * round_trip, 1e3 * planning.sec + 1e-6 * planning.nanosec, len(result.path.poses))
    return reading, np.array([pose_of(stamped) for stamped in result.path.poses])


def fault_counts(map_name, robot, paths):
    """Of the paths on which the body touches an obstacle, and of those that turn more tightly than the robot can."""
    referee, grid = datasets.load_referee(), load_map(datasets.map_path(map_name))
    config = msgspec.to_builtins(Config.load(datasets.robot_path(robot)))
    judge = referee.Referee(referee.Grid(grid.data, grid.resolution, (*grid.origin[:2], 0.0)), config, solid_edge=True)
    faults = [" ".join(judge.judge(poses).faults) for poses in paths if len(poses)]
    return [sum(words in each for each in faults) for words in ("the body overlaps", "a turn is tighter")]


def compare(targets, folder, map_name, robot, passes):
    programs = {
        "nav2": [Path(get_package_prefix("nav2_planner"), "lib", "nav2_planner", "planner_server")],
        "ours": [sys.executable, "-m", "planner.ros.ros2_node"],
    }
    queries = queries_of(map_name, robot)
    with ExitStack() as running:
        clients = [
            start_server(running, folder, f"{name}_{map_name}_{robot}", program, map_name, robot)
            for name, program in programs.items()
        ]
        answers = [[ask(client, query) for query in queries] for client in clients]
        first_pass = np.array([[reading for reading, _ in row] for row in answers])
        solved = first_pass[..., Reading._fields.index("poses")] > 0
        both = solved.all(axis=0)
        timed = [query for query, kept in zip(queries, both) if kept]
        others = [[[ask(client, query)[0] for query in timed] for client in clients] for _ in range(passes - 1)]
    nav2, ours = (Reading(*row) for row in np.mean([first_pass[:, both], *others], axis=2).min(axis=0))
    name, ratio = f"{map_name}, {robot}", ours.round_trip_ms / nav2.round_trip_ms
    targets.at_most(f"{name}, round trip over Nav2's", ratio, 1)
    times = [nav2.round_trip_ms, ours.round_trip_ms, ratio, nav2.planning_ms, ours.planning_ms]
    faults = np.transpose([fault_counts(map_name, robot, [poses for _, poses in row]) for row in answers]).ravel()
    targets.at_most(f"{name}, faults in our paths", faults[1::2].sum(), 0, "")
    row = [name, *map(str, solved.sum(axis=1)), *times, f"{nav2.poses:.0f}", f"{ours.poses:.0f}", *map(str, faults)]
    print(markdown_table(HEADER, [row]).splitlines()[-1], file=sys.stderr)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["warehouse"], help=f"from {', '.join(datasets.REAL_MAPS)}")
    parser.add_argument("--robots", nargs="+", default=["disc", "dubins", "cart"])
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()
    cases = [(name, robot) for robot in options.robots for name in options.maps]
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder, ros2(Path(folder)):
        rows = [
            compare(targets, Path(folder), name, robot, options.passes)
            for name, robot in cases
            if robot == "disc" or (name, robot) in QUERY_SETS
        ]
    if hybrid := [1 / row[HEADER.index("ours over Nav2's")] for row in rows if not row[0].endswith("disc")]:
        targets.at_least("geometric mean of the round trips' speed-ups over Smac", geometric_mean(hybrid), 6)
    print(markdown_table(HEADER, rows))
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
