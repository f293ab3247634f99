"""Judges of several plans, on Shapely. Where the reference data is present, its judges are a second opinion."""

import itertools

import msgspec
import numpy as np
import shapely

from benchmarks.datasets import SHARED, load_traffic
from planner import Config, OccupancyMap, Planner
from planner.fleet import Track
from planner.plans.excess import first_excess
from tests.support import ROOT, follower, judge, samples_of

BOX = [[0.4, 0.25], [0.4, -0.25], [-0.4, -0.25], [-0.4, 0.25]]
ROBOTS = {
    "disc": Config(),
    "spinner": Config().updated({"robot.footprint": BOX}),
    "cart": Config.load(ROOT / "config" / "cart.yaml", overrides={"robot.padding": 0}),
    "mecanum": Config.load(ROOT / "config" / "mecanum.yaml", overrides={"robot.padding": 0}),
}


def timed(robot, settings=None):
    return ROBOTS[robot].updated({"motion.max_speed": 1, **(settings or {})})


def on_floor(robot, *rooms, origin=(0, 0, 0), settings=None):
    """A planner on rooms that are each `(left, bottom, right, top)`, in metres from the origin."""
    data = np.full((20 * int(max(room[3] for room in rooms) + 1), 20 * int(max(room[2] for room in rooms) + 1)), 100)
    for left, bottom, right, top in (np.array(rooms) * 20).round().astype(int):
        data[bottom:top, left:right] = 0
    return Planner(OccupancyMap(data, 0.05, origin), timed(robot, settings))


def bodies(mover, poses):
    """Shapes, and the radius by which they are grown."""
    if isinstance(mover, Track) or not mover.robot.footprint:
        return shapely.points(poses[:, :2]), (mover if isinstance(mover, Track) else mover.robot).radius
    corners = (poses[:, :1] + 1j * poses[:, 1:2]) + np.exp(1j * poses[:, 2:]) * [
        complex(*xy) for xy in mover.robot.footprint
    ]
    return shapely.polygons(np.dstack([corners.real, corners.imag])), 0.0


def gaps(one, other, times):
    (shapes, radius), (other_shapes, other_radius) = (bodies(mover, mover.sample(times)) for mover in (one, other))
    return (shapely.distance(shapes, other_shapes) - radius - other_radius).clip(0)


def least_gap(plans, others=None):
    times = np.arange(0, max(mover.times[-1] for mover in (*plans, *(others or ()))) + 0.1, 0.02)
    pairs = itertools.combinations(plans, 2) if others is None else itertools.product(plans, others)
    return min(gaps(*pair, times).min() for pair in pairs)


def run_late(fleet, seed):
    """Robots obey their orders, and otherwise move at random. Returns what went wrong, if anything."""
    rng, at = np.random.default_rng(seed), [0] * len(fleet.plans)
    shapes, radii = zip(*(bodies(plan, plan.poses) for plan in fleet.plans))

    def may_go(robot):
        held = (at[other] < there for who, here, other, there in fleet.orders if (who, here) == (robot, at[robot]))
        return at[robot] + 1 < len(shapes[robot]) and not any(held)

    while free := list(filter(may_go, range(len(at)))):
        robot = rng.choice(free)
        for _ in itertools.takewhile(lambda _, robot=robot: may_go(robot), range(rng.integers(1, 150))):
            at[robot] += 1
            apart = shapely.distance(shapes[robot][at[robot]], [each[here] for each, here in zip(shapes, at)])
            if np.count_nonzero(apart <= radii[robot] + np.array(radii)) > 1:
                return f"robot {robot} collides at its waypoint {at[robot]}"
    return None if at == [len(each) - 1 for each in shapes] else f"deadlock at {at}"


def assert_drivable(planner, plan, start, goal):
    assert judge(planner.map, planner.config, plan, start, goal).faults == []
    assert planner.is_valid(plan) and first_excess(plan, plan.motion) is None
    if not plan.speeds[0]:
        assert follower().excess(samples_of(plan), msgspec.to_builtins(plan.motion)) == []


def assert_sound(jobs, fleet, gap=0.1):
    for (planner, *ends), plan in zip(jobs, fleet.plans, strict=True):
        assert_drivable(
            planner, plan, *(planner.site.stations[end].pose if isinstance(end, str) else end for end in ends)
        )
    assert least_gap(fleet.plans) >= gap
    assert [run_late(fleet, seed) for seed in range(3)] == [None] * 3
    if SHARED.is_dir():
        poses, robots = zip(*((plan.poses, msgspec.to_builtins(plan.robot)) for plan in fleet.plans))
        assert {load_traffic().run_late(poses, robots, fleet.orders, seed) for seed in range(20)} == {None}
