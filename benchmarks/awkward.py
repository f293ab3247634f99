"""Seeded queries where planners tend to break: on edges and corners, against obstacles, and all but arrived.

    NUMBA_BOUNDSCHECK=1 python -m benchmarks.awkward --queries 20000

has the referee judge each plan, and plans with each pose that an error offers.
"""

import argparse
import collections
import math
import sys
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks import datasets
from planner import Config, OccupancyMap, Planner, PlanningError

QUERIES_A_SCENE = 10
BOX = [[0.3, 0.2], [0.3, -0.2], [-0.15, -0.2], [-0.15, 0.2]]
ELL = [[0.3, 0.25], [0.3, 0.1], [0.1, 0.1], [0.1, -0.15], [-0.15, -0.15], [-0.15, 0.25]]
ROBOTS = {
    "point": {"radius": 0.0},
    "disc": {"radius": 0.15},
    "padded disc": {"radius": 0.2, "padding": 0.025},
    "dubins": {"radius": 0.15, "min_turning_radius": 0.3},
    "reeds-shepp": {"radius": 0.1, "min_turning_radius": 0.4, "reverse": True},
    "spinner": {"footprint": BOX},
    "reversing spinner": {"footprint": BOX, "reverse": True, "padding": 0.02},
    "cart": {"footprint": BOX, "min_turning_radius": 0.4, "reverse": True},
    "concave": {"footprint": ELL, "min_turning_radius": 0.2, "reverse": True},
    "mecanum": {"footprint": BOX, "holonomic": True},
    "concave mecanum": {"footprint": ELL, "holonomic": True, "padding": 0.02},
}


class Query(NamedTuple):
    start: tuple
    goal: tuple
    via: list


def scene(seed):
    """A map, a configuration and some queries."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(30, 70, 2)
    data = np.zeros(shape, np.int8)
    for _ in range(rng.integers(0, 9)):
        size = rng.choice([1, 1, 2, 6, 25], 2)
        # As often against an edge, or within a body's width of it, as anywhere else.
        row, column = (
            rng.choice([0, 5, side - 5 - extent, side - extent, *rng.integers(side, size=4)])
            for side, extent in zip(shape, size)
        )
        data[max(row, 0) : row + size[0], max(column, 0) : column + size[1]] = rng.choice([100, 100, 100, 70, 40, -1])
    origin = [(0, 0, 0), (0, 0, 0), (-3.2, 7.05, 0), (1.5, -2, rng.uniform(-3, 3))][rng.integers(4)]
    occupancy = OccupancyMap(data, 0.05, origin)
    config = Config.from_dict(
        {
            "robot": list(ROBOTS.values())[seed % len(ROBOTS)],
            "costmap": {
                "allow_unknown": bool(rng.integers(2)),
                "inflate_unknown": [True, False, "auto"][rng.integers(3)],
            },
            "search": {"goal_tolerance": rng.choice([0, 0.25, 0.5]), "timeout": 0.5},
            "smoothing": {"enabled": rng.random() < 0.8},
            "export": {"spacing": rng.choice([0, 0.1])},
        }
    )
    return occupancy, config, [_query(rng, occupancy) for _ in range(QUERIES_A_SCENE)]


def _query(rng, occupancy):
    start, goal, *via = (_pose(rng, occupancy) for _ in range(rng.choice([2, 2, 2, 3, 4])))
    if rng.random() < 0.1:
        goal = tuple(np.add(start, rng.normal(size=len(start)) * rng.choice([0.01, 0.1])).tolist())
    return Query(start, goal, via)


def _pose(rng, occupancy):
    """On or by an edge, beside an obstacle, or anywhere; at a whole, half or quarter cell, or off all of them."""
    shape, solid = np.array(occupancy.data.shape), np.argwhere(occupancy.data > 64)
    cell = rng.uniform(0, shape)
    if (kind := rng.integers(4)) == 0:
        inset = rng.choice([0, 0, 0.25, 0.5, 1, 2], 2)
        cell = np.choose(rng.integers(3, size=2), [cell, inset, shape - inset])
    elif kind == 1 and len(solid):
        cell = (solid[rng.integers(len(solid))] + rng.uniform(-6, 7, 2)).clip(0, shape)
    if parts := rng.choice([0, 1, 2, 4]):
        cell = np.rint(cell * parts) / parts
    place = occupancy.to_map(complex(cell[1], cell[0]))
    yaw = occupancy.origin[2] + rng.choice([rng.uniform(-math.pi, math.pi), rng.integers(4) * math.pi / 2])
    return (place.real, place.imag, math.remainder(yaw, math.tau))[: rng.choice([2, 3, 3])]


def outcome(planner, query, faults_of):
    """What kind of answer a query gets, and what is wrong with it. `faults_of(plan, start, goal)` judges a plan."""
    try:
        plan = planner.plan(*query)
    except PlanningError as error:
        return error.reason, _offer_faults(planner, query, error)
    has_stayed = len(plan.poses) == 1 or math.dist(([query.start, *query.via])[-1][:2], query.goal[:2]) <= 0.25
    faults = faults_of(plan, query.start, None if plan.goal_offset else query.goal[:2] if has_stayed else query.goal)
    if plan.goal_offset > max(planner.config.search.goal_tolerance, planner.map.resolution / 2) + 1e-9:
        faults.append("the goal moved too far")
    if not (validity := planner.is_valid(plan)):
        faults.append(f"its own check fails: {validity}")
    return "escape" if plan.escape_length else "moved goal" if plan.goal_offset else "plan", faults


def _offer_faults(planner, query, error):
    if error.reason != "goal_blocked" or query.via or error.nearest is None:
        return [] if str(error) else ["the error has no message"]
    try:
        planner.plan(query.start, error.nearest, goal_tolerance=0)
    except PlanningError as second:
        return [] if second.reason == "timeout" else [f"the pose offered is {second.reason}"]
    return []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first scene")
    args = parser.parse_args()
    referee, kinds = datasets.load_referee(), collections.Counter()
    for seed in range(args.seed, args.seed + args.queries // QUERIES_A_SCENE):
        occupancy, config, queries = scene(seed)
        planner = Planner(occupancy, config)
        grid = referee.Grid(occupancy.data, occupancy.resolution, occupancy.origin)
        judge = referee.Referee(grid, msgspec.to_builtins(config), solid_edge=True).judge

        def faults_of(plan, start, goal, judge=judge):
            return judge(plan.poses.round(6), plan.reverse, start, goal, plan.escape_length).faults

        for number, query in enumerate(queries):
            kind, faults = outcome(planner, query, faults_of)
            kinds.update([kind, *["FAULT"][: len(faults)]])
            if faults:
                print(f"scene {seed}, query {number}, {kind}: {faults}", flush=True)
    print(", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    return int("FAULT" in kinds)


if __name__ == "__main__":
    sys.exit(main())
