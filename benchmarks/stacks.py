"""Drives four whole Nav2 stacks with our planner server and with Nav2's: `python -m benchmarks.stacks [STACK ...]`.

It needs ROS 2, Nav2 and an idle machine, and runs in real time. Both servers get the same file and the same random
trips on `depot`, with a localiser that is 2 cm wrong. Shapely judges contact, on the robot's true poses.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from benchmarks.datasets import map_path
from benchmarks.measure import Targets, markdown_table
from tests.ros.floor import Floor
from tests.ros.harness import At
from tests.ros.nav2_stack import GLOBAL, LOCAL, PURE_PURSUIT, Setup, running_stack
from tests.ros.ros2_client import ros2
from tests.ros.simulated_robot import Build

SUCCEEDED, MOST_SECONDS, ERROR_METRES = 4, 90, 0.02
HEADER = ["stack", "planner", "arrived", "contacts", "recoveries", "seconds where both arrive", "least gap, m"]


def body(back, front, half_width):
    corners = [[front, half_width], [front, -half_width], [back, -half_width], [back, half_width]]
    return {f"{costmap}.footprint": str(corners) for costmap in (GLOBAL, LOCAL)}, shapely.Polygon(corners)


def camera_layer(costmap, *others):
    source = {"topic": "/points", "data_type": "PointCloud2", "clearing": True, "min_obstacle_height": 0.05}
    layer = {"plugin": "nav2_costmap_2d::VoxelLayer", "z_resolution": 0.1, "observation_sources": "depth"}
    return {
        f"{costmap}.plugins": [*others, "camera_layer", "inflation_layer"],
        f"{costmap}.camera_layer": layer | {"depth": source | {"max_obstacle_height": 2.0}},
    }


def stacks():
    """Each one's setup and body."""
    disc, (cart_keys, cart), (car_keys, car) = (
        shapely.Point(0, 0).buffer(0.22),
        body(-0.5, 0.5, 0.3),
        body(-0.15, 0.55, 0.22),
    )
    cart_keys |= (
        PURE_PURSUIT | camera_layer(GLOBAL, "static_layer", "obstacle_layer") | camera_layer(LOCAL, "voxel_layer")
    )
    smac = {
        "minimum_turning_radius": 0.8,
        "motion_model_for_search": "REEDS_SHEPP",
        "analytic_expansion_max_length": 4.0,
    }
    car_keys |= PURE_PURSUIT | {
        "planner_server.GridBased": smac | {"plugin": "nav2_smac_planner::SmacPlannerHybrid"},
        "controller_server.FollowPath.use_rotate_to_heading": False,
        "controller_server.FollowPath.allow_reversing": True,
    }
    window = {"rolling_window": True, "width": 30, "height": 30, "plugins": ["obstacle_layer", "inflation_layer"]}
    no_map_keys = PURE_PURSUIT | {f"{GLOBAL}.{key}": value for key, value in window.items()}
    no_map_keys["collision_monitor.base_shift_correction"] = False  # it would ask TF for the present
    return {
        "stock": (Setup(changes={}, build=Build(ERROR_METRES)), disc),
        "cart": (Setup(changes=cart_keys, build=Build(ERROR_METRES, has_camera=True)), cart),
        "car": (Setup(changes=car_keys, build=Build(ERROR_METRES, turning_radius=0.6)), car),
        "no_map": (Setup(changes=no_map_keys, build=Build(ERROR_METRES, lag_seconds=0.5), has_map=False), disc),
    }


class Trip(NamedTuple):
    start: At
    goals: list[At]
    """Several go to the waypoint follower."""
    boxes: list
    pallets: list


class Outcome(NamedTuple):
    has_arrived: bool
    gap_m: float
    recoveries: int
    seconds: float


def trips(floor, outline, count, rng, *, with_pallets):
    """4 to 7 m long, with something in the way: a wall, or else a box or a pallet. The last has two waypoints."""
    reach = shapely.hausdorff_distance(shapely.Point(0, 0), outline)
    floor_for_centre = shapely.box(0, 0, *np.array(floor.solid.shape[::-1]) * floor.resolution).buffer(-1.0)
    roomy = max((floor_for_centre - floor.walls.buffer(reach + 0.25)).geoms, key=lambda part: part.area)
    found = []
    while len(found) < count:
        start = rng.uniform(roomy.bounds[:2], roomy.bounds[2:])
        bearing = rng.uniform(-math.pi, math.pi)
        goal = start + rng.uniform(4, 7) * np.array([math.cos(bearing), math.sin(bearing)])
        line, middle = shapely.LineString([start, goal]), (start + goal) / 2
        extra = [(*(middle - 0.3), *(middle + 0.3))] if roomy.contains(line) else []
        left = roomy - shapely.box(*extra[0]).buffer(reach + 0.25) if extra else roomy
        near = shapely.get_parts(left & line.buffer(2.0))
        if not any(shapely.contains_xy(part, *np.transpose([start, goal])).all() for part in near):
            continue
        goals = [At(*goal, bearing + rng.uniform(-1.5, 1.5))]
        if len(found) == count - 1:
            goals.append(At(*start, bearing + math.pi))
        is_pallet = with_pallets and len(found) % 2 == 0
        if extra or not is_pallet:
            found.append(
                Trip(At(*start, rng.uniform(-math.pi, math.pi)), goals, *(([], extra) if is_pallet else (extra, [])))
            )
    return found


def drive(stack, trip, outline):
    stack.set_scene(trip.start, trip.boxes, trip.pallets)
    time.sleep(1.2)  # the stock global costmap takes in its sensors once a second
    began = time.monotonic()
    handle = stack.follow_waypoints(*trip.goals) if len(trip.goals) > 1 else stack.navigate(*trip.goals)
    ended = stack.outcome_or_cancel(handle, MOST_SECONDS * len(trip.goals))
    seconds, trace = time.monotonic() - began, list(stack.robot.trace)
    is_there = math.dist((trace[-1].x, trace[-1].y), trip.goals[-1][:2]) < 0.4
    has_arrived = is_there and ended.status == SUCCEEDED and not getattr(ended.result, "missed_waypoints", [])
    return Outcome(has_arrived, stack.robot.floor.gap(outline, trace), stack.recoveries, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="*", default=list(stacks()), help=f"from {', '.join(stacks())}")
    parser.add_argument("--trips", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--planners", nargs="+", default=["octile_planner", "nav2_planner"])
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the stacks' output")
    options, targets, rows, totals = parser.parse_args(), Targets(), [], 0
    with tempfile.TemporaryDirectory() as scratch, ros2(Path(scratch)):
        for name in options.stacks:
            (setup, outline), outcomes = stacks()[name], []
            rng = np.random.default_rng([options.seed, list(stacks()).index(name)])
            chosen = trips(Floor(map_path("depot")), outline, options.trips, rng, with_pallets=setup.build.has_camera)
            for planner in options.planners:
                (folder := (options.logs or Path(scratch)) / f"{name}_{planner}").mkdir(parents=True)
                with running_stack(folder, setup._replace(planner_package=planner)) as stack:
                    outcomes.append([])
                    for trip in chosen:
                        outcomes[-1].append(drive(stack, trip, outline))
                        print(name, planner, outcomes[-1][-1], file=sys.stderr)
            arrived, gaps, recoveries, seconds = np.moveaxis(np.array(outcomes), 2, 0)
            sums = np.array([arrived, gaps <= 0, recoveries, seconds * arrived.all(axis=0)]).sum(axis=2).T
            totals += sums
            for planner, row, gap in zip(options.planners, sums, gaps.min(axis=1)):
                rows.append([name, planner, *(f"{value:.0f}" for value in row), f"{gap:.2f}"])
    print(markdown_table(HEADER, rows))
    ours, nav2 = totals[0], totals[-1]
    targets.at_most("trips that fail, and contacts", options.trips * len(options.stacks) - ours[0] + ours[1], 0, "")
    if len(totals) > 1:
        targets.at_most("recoveries beyond Nav2's", ours[2] - nav2[2], 0, "")
        targets.at_most("time to arrive over Nav2's", ours[3] / nav2[3], 1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
