"""The shortest drivable ways out of a keepout zone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from planner.base.deadline import Deadline
from planner.collision.body import fits, twist_is_clear
from planner.collision.ground import ARC_TOLERANCE
from planner.collision.one_way import keeps_setback
from planner.collision.primitives import moved
from planner.collision.world import World
from planner.motion.room import padded
from planner.motion.steering import Steering
from planner.motion.steps import driven, end_of
from planner.planners.hybrid.lattice import lattice_of
from planner.planners.zone import ZoneExit
from planner.plans.motion_models import Steps
from planner.scene.fitting import has_room
from planner.search.graph import astar

_Pose = tuple[float, float, float]
_Beginning = tuple[float, tuple[tuple[float, float, float], ...]]
"""The heading at the start, and the length, turn and drift of each motion from there."""

_BEFORE, _AFTER = (-math.inf, 0.0, 0.0), (math.inf, 0.0, 0.0)  # the ends of a search with many starts and goals
_EXITS = 24  # more than one, since the robot may be unable to drive on from the nearest
_HEADINGS = 32
_HALVINGS = 6
_TIE_CELLS = 0.01


def with_escape_margin(world: World) -> World:
    """An escape ends where this body fits, which leaves room for the search's first curve."""
    return padded(world, world.safety + 2 * ARC_TOLERANCE)


def fitting_headings(world: World, point: complex, yaw: float) -> list[float]:
    headings = [math.tau * turn / _HEADINGS for turn in range(_HEADINGS)] if math.isnan(yaw) else [yaw]
    return [heading for heading in headings if has_room(world, point, heading)]


def out_of_zone(
    world: World,
    zone: ZoneExit,
    steering: Steering,
    point: complex,
    yaws: list[float],
    beginnings: list[Steps],
    deadline: Deadline,
) -> list[Steps]:
    """Paths to poses that fit in `world`, the shortest first, by A* on the lattice.

    They leave a point of the zone's own scene at one of the `yaws`, or by one of the `beginnings`.
    """
    inside, roomy = zone.scene, with_escape_margin(world)
    lattice = lattice_of(steering, world.reach + world.margin, 0)
    paths: dict[_Pose, _Beginning] = {(point.real, point.imag, yaw): (yaw, ()) for yaw in yaws}
    for steps in beginnings:
        end, yaw = end_of(steps)
        paths[end.real, end.imag, yaw] = float(steps[0]["yaw"]), tuple(steps[["length", "turn", "drift"]].tolist())
    bins_seen: set[tuple[int, int, int]] = set()
    found: list[Steps] = []

    def onward(pose: _Pose) -> Iterator[tuple[_Pose, float]]:
        deadline.check()
        here, heading = complex(*pose[:2]), pose[2]
        turns = round(heading / math.tau * lattice.headings) % lattice.headings
        if (key := (int(pose[0] / lattice.bin_size), int(pose[1] / lattice.bin_size), turns)) in bins_seen:
            return
        bins_seen.add(key)
        first_yaw, motions = paths[pose]
        # A last turn on the spot would lie beyond `escape_length`, so an exit ends with a move.
        if motions and motions[-1][0] and fits(roomy, here + zone.corner, heading):
            found.append(_shortened(roomy, driven(point + zone.corner, first_yaw, motions)))
            if len(found) == _EXITS:
                yield _AFTER, 0.0
            return
        for length, turn, drift in lattice.moves.tolist():
            there = moved(here, heading + drift, length, turn)
            is_clear = inside.map.contains(there) and twist_is_clear(inside.world, here, heading, length, turn, drift)
            if is_clear and keeps_setback(inside.world.zones, 0.0, driven(here, heading, [(length, turn, drift)])):
                reached = there.real, there.imag, heading + turn
                paths.setdefault(reached, (first_yaw, (*motions, (length, turn, drift))))
                yield reached, _path_cost([(length, turn, drift)])

    def neighbours(pose: _Pose) -> Iterator[tuple[_Pose, float]]:
        return (
            iter([(first, _path_cost(path[1])) for first, path in paths.items()]) if pose == _BEFORE else onward(pose)
        )

    def distance_left(pose: _Pose, _: _Pose) -> float:
        return -math.inf if pose == _AFTER else zone.distances.cost(inside.graph.cell_at(complex(*pose[:2])))

    paths = {pose: path for pose, path in paths.items() if distance_left(pose, _AFTER) < math.inf}
    astar(_BEFORE, _AFTER, neighbours, distance_left)
    return sorted(found, key=lambda steps: _path_cost(steps[["length", "turn", "drift"]].tolist()))


def _path_cost(motions: Iterable[tuple[float, float, float]]) -> float:
    """The length, with turning and sliding to break ties."""
    return sum(abs(length) + abs(turn) + _TIE_CELLS * abs(drift) for length, turn, drift in motions)


def _shortened(world: World, steps: Steps) -> Steps:
    """Ends the last step about where the body first fits."""
    point, yaw, length, turn, drift = steps[-1].item()
    too_short, enough = 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (too_short + enough) / 2
        if fits(world, moved(point, yaw + drift, length * share, turn * share), yaw + turn * share):
            enough = share
        else:
            too_short = share
    steps[-1] = point, yaw, length * enough, turn * enough, drift
    return steps
