"""Makes a leg that is already safe better to drive. The time limit ends this, and the best leg so far stands."""

from __future__ import annotations

import logging
import math

import numpy as np

from planner.base.arrays import Bools, Window, area_of, window_of
from planner.collision.one_way import keeps_setback
from planner.costmap.clearance import SIXTEENTHS
from planner.motion.room import ROOM_METRES, padded, path_is_clear, room_along
from planner.motion.steps import count_cusps, length_of
from planner.planners.hybrid.centring import ENOUGH_ROOM, centred, room_at_ends
from planner.planners.hybrid.problem import Leg, Problem
from planner.planners.hybrid.retraction import Stuck, retracted, slimmed
from planner.planners.hybrid.trees import Budget, Trees
from planner.planners.hybrid.tuning import TUNING
from planner.planners.protocol import UntilTimeout
from planner.scene.fitting import fitting_yaw

_GRID_EXCESS = 1.2  # a grid path zigzags, and keeps farther from walls than a leg needs to
_CLEARLY_MORE = 1.1

_log = logging.getLogger(__name__)


def improved(problem: Problem, leg: Leg) -> Leg:
    problem.work.until_found = problem.work.expansions
    with UntilTimeout():
        for improvement in _with_fewer_cusps, _with_room, _with_gentler_bends:
            if better := improvement(problem, leg):
                _log.debug("%s: found", improvement.__name__)
                leg = better
    return leg


def _with_fewer_cusps(problem: Problem, leg: Leg) -> Leg | None:
    """A leg that shuffles to and fro is sought again, with each change of gear at many times the cost."""
    if (cusps := count_cusps(leg.steps)) <= TUNING.few_cusps:
        return None
    usual = problem.floor.steering
    dear = usual._replace(cusp_cost=TUNING.dear_cusp_scales * usual.scale)
    if not (aimed := problem.steered(dear).aimed()):
        return None
    most_nodes = min(TUNING.nodes_per_cusp * (cusps - TUNING.few_cusps), TUNING.most_nodes_for_cusps)
    found = Trees(aimed, problem.scene.world).run(Budget(most_nodes))
    if not isinstance(found, Leg) or (fewer := count_cusps(found.steps)) >= cusps:
        return None
    return found._replace(cost=found.cost - fewer * (dear.cusp_cost - usual.cusp_cost))


def _with_room(problem: Problem, leg: Leg) -> Leg | None:
    """Another leg that has all the room, or else this one with as much as it can be given."""
    roomy = _padded_leg(problem, leg)
    if roomy and count_cusps(roomy.steps) <= count_cusps(leg.steps):
        return roomy
    pushed, least = _centred(problem, leg), TUNING.room_before_cusps * ROOM_METRES / problem.scene.map.resolution
    return roomy if roomy and not path_is_clear(padded(problem.scene.world, least), (pushed or leg).steps) else pushed


def _padded_leg(problem: Problem, leg: Leg) -> Leg | None:
    """Where a leg passes close to an obstacle, one with room to spare is sought, and taken if little longer."""
    world, room = problem.scene.world, ROOM_METRES / problem.scene.map.resolution
    roomy = padded(world, room)
    if path_is_clear(roomy, leg.steps) or fitting_yaw(roomy, *problem.goal) is None:
        return None
    starts = tuple(start for start in problem.starts if fitting_yaw(roomy, start.point, start.yaw) is not None)
    is_grazing = not path_is_clear(padded(world, TUNING.grazing_share * room), leg.steps)
    longest = (TUNING.grazing_detour if is_grazing else TUNING.roomy_detour) * length_of(leg.steps)
    if not (aimed := _round_narrow_places(problem._replace(starts=starts), room, longest)):
        return None
    least_nodes = TUNING.roomy_least_sliding_nodes if world.slides else TUNING.roomy_least_nodes
    most_nodes = min(max(TUNING.roomy_work * problem.work.until_found, least_nodes), TUNING.roomy_most_nodes)
    trees = Trees(aimed, roomy)
    if not isinstance(found := trees.direct() or trees.run(Budget(most_nodes)), Leg):
        return None
    return found if _is_worth(found, leg, longest) else None


def _round_narrow_places(problem: Problem, room: float, longest: float) -> Problem | None:
    """Aimed on a grid without the places that lack room. None unless that has a path of about this length."""
    scene, closed, aimed = problem.scene, dict[Window, Bools](), problem.aimed()
    least_spare = room - math.sqrt(0.5)  # a cell's centre may be this much worse than its best point
    least_clearance = int((scene.config.costmap_radius / scene.map.resolution + least_spare) * SIXTEENTHS)
    for _ in range(TUNING.most_reroutes):
        if not aimed:
            break
        points = aimed.grid_path()
        if not len(narrow := points[aimed.spare_along(points) < least_spare]):
            return aimed if np.abs(np.diff(points)).sum() <= _GRID_EXCESS * longest + 2 else None
        window = scene.costmap.grown(window_of(narrow), math.ceil(problem.size + room))
        closed[window] = scene.world.clearance[area_of(window)] < least_clearance
        aimed = aimed.on(problem.graph.without(closed)).aimed((1 + problem.floor.cost_penalty) * _GRID_EXCESS * longest)
    return None


def _centred(problem: Problem, leg: Leg) -> Leg | None:
    """Where the leg still lacks room, it is pushed to the middle of what there is."""
    world, room = problem.scene.world, ROOM_METRES / problem.scene.map.resolution
    if not (found := centred(world, problem.floor.steering, leg.steps, room, problem.deadline)):
        return None
    if not keeps_setback(world.zones, leg.start.setback, found[0]):
        return None
    # The band cannot keep the room of a slide, or of a footprint that fits to within the clearance field's error.
    is_kept = world.slides or (leg.retracted and world.reach)
    return leg._replace(steps=found[0], retracted=found[1] if is_kept else ())


def _with_gentler_bends(problem: Problem, leg: Leg) -> Leg | None:
    """A leg that enters a gap at full lock cannot be centred. So one is sought with steering to spare, and centred."""
    world, steering, room = problem.scene.world, problem.floor.steering, ROOM_METRES / problem.scene.map.resolution
    if not steering.radius or (least := room_along(world, leg.steps, room)) >= ENOUGH_ROOM * room:
        return None
    if not (aimed := problem.aimed()):
        return None
    widest = aimed.spare_along(aimed.grid_path()).min() + 0.5  # the middle of a gap may lie between two centres
    if least >= TUNING.centred_share * min(widest, room_at_ends(world, leg.steps, room)):
        return None
    gentle = aimed.steered(steering._replace(radius=TUNING.gentle_radii * steering.radius))
    found = Trees(gentle, slimmed(world, TUNING.gentle_slimming)).run(Budget(TUNING.roomy_least_nodes))
    if not isinstance(found, Leg):
        return None
    if isinstance(pushed := retracted(world, steering, found.steps, problem.deadline, found.start.setback), Stuck):
        return None
    found = found._replace(steps=pushed[0], retracted=pushed[1])
    found = _centred(problem, found) or found
    is_roomier = room_along(world, found.steps, room) > _CLEARLY_MORE * least
    return found if is_roomier and _is_worth(found, leg, TUNING.grazing_detour * length_of(leg.steps)) else None


def _is_worth(roomier: Leg, leg: Leg, longest: float) -> bool:
    has_few_cusps = count_cusps(roomier.steps) <= max(count_cusps(leg.steps), TUNING.few_cusps)
    return has_few_cusps and length_of(roomier.steps) <= longest
