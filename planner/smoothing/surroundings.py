"""What the map adds to the cost of a span: the floor under it, and the obstacles beside the body."""

from __future__ import annotations

from typing import NamedTuple

from planner.base.arrays import Floats
from planner.base.jit import inlined
from planner.collision.one_way import rule_at
from planner.collision.primitives import between, direction, norm
from planner.collision.world import World, interpolated, interpolated_slowness, least_distance
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import MOST_COSTLY
from planner.motion.biarc import Chord, biarc_joint, biarc_turns
from planner.smoothing.aims import Aims
from planner.smoothing.band import UNKNOWNS_PER_NODE, Gradient, Nodes
from planner.smoothing.normal_equations import add_term

_FLOOR_SHARE = 0.6  # of the search's price for the costmap, since the body's clearance is priced apart from it
_FLOOR_WIDTH = 1.0  # over which the costmap is averaged, in comfortable clearances
_MOST_SLOWNESS = 2.0  # enough to keep a path out; a higher step would trap the nodes of one that crosses it
_WRONG_WAY = 30.0  # the cost per cell of driving straight against a one-way zone
_SLIGHT_SINE = 0.02  # a straight line that crosses one this far off square is left straight
_CROWDING = 8.0  # the cost per cell of a point of the body that touches an obstacle
_FLANK_CELLS = 1.5
_PROBE_SPACING = 0.6  # along the outline, as a share of the comfortable clearance


class _Sample(NamedTuple):
    """A pose on a span, at which the map is read for half of it."""

    point: complex
    heading: complex
    chord: Chord
    is_joint: bool
    """It is where the two arcs meet, and not the first node."""


@inlined
def surroundings_pace(world: World, aims: Aims, nodes: Nodes, index: int, chord: Chord, system: Floats) -> float:
    """The cost per cell of the span from a node. Its terms are added to the normal equations."""
    node, first, pace = nodes[index], UNKNOWNS_PER_NODE * index, 0.0
    crowding_weight = _CROWDING * (1 << 2 * node["times_too_near"])
    for is_joint in False, True:
        point = biarc_joint(chord, node["point"]) if is_joint else node["point"]
        is_near = least_distance(world, point) < world.reach + world.margin + aims.comfort
        heading = direction(node["yaw"] + is_joint * biarc_turns(chord)[0]) if is_near and world.reach else 0j
        sample = _Sample(point, heading, chord, is_joint)
        pace += _floor_pace(world, aims, sample, first, system)
        if world.zones.has_one_way:
            pace += _wrong_way_pace(world, sample, _WRONG_WAY * (1 << 2 * node["times_too_near"]), first, system)
        by_flanks = len(world.outline) == 1 and node["times_too_near"] > 0
        for side in range(len(world.outline) + by_flanks if is_near else 0):
            if by_flanks:
                crowding, by_point, by_yaw = _flank_crowding(world, aims.comfort, sample, side)
            else:
                crowding, by_point, by_yaw = _crowding(world, aims.comfort, sample, side)
            if crowding > 0:
                # For a cube, the second derivative is two thirds of the square of the first over the value.
                slope = crowding_weight * chord.length / 2
                add_term(system, first, _gradient(sample, by_point, by_yaw), slope, slope * 2 / (3 * crowding))
                pace += crowding_weight * crowding
    return pace / 2


@inlined
def _floor_pace(world: World, aims: Aims, sample: _Sample, first: int, system: Floats) -> float:
    """The costmap's cost per cell, averaged across the path.

    Down the middle of an aisle the cost has a crease, across which its gradient at one point would zigzag.
    """
    half_width, leftwards = _FLOOR_WIDTH * aims.comfort / 2, sample.chord.along * 1j
    middle, uphill = _floor_at(world, aims, sample.point)
    left = _floor_at(world, aims, sample.point + leftwards * half_width)[0]
    right = _floor_at(world, aims, sample.point - leftwards * half_width)[0]
    if left != right or left != middle:
        scale, along = sample.chord.length / 2, sample.chord.along
        slope, stiffness = (left - right) / (2 * half_width), abs(left - 2 * middle + right) / (half_width * half_width)
        add_term(system, first, _gradient(sample, leftwards, 0.0), scale * slope, scale * stiffness)
        add_term(system, first, _gradient(sample, along, 0.0), scale * (uphill * along.conjugate()).real, 0.0)
    return (left + 2 * middle + right) / 4


@inlined
def _floor_at(world: World, aims: Aims, point: complex) -> tuple[float, complex]:
    """What the costmap and the zones add to the cost per cell, and its gradient."""
    weight, (cost, uphill) = _FLOOR_SHARE * aims.cost_penalty / MOST_COSTLY, interpolated(world, world.costs, point)
    pace, uphill = weight * cost, between(0j, uphill, weight)
    if world.zones.has_costly:
        slowness, slower = interpolated_slowness(world, point, _MOST_SLOWNESS)
        pace, uphill = pace + slowness - 1, uphill + slower
    return pace, uphill


@inlined
def _wrong_way_pace(world: World, sample: _Sample, weight: float, first: int, system: Floats) -> float:
    """The square of the sine by which the span goes against each one-way zone, beyond a slight one."""
    along, length, pace = sample.chord.along, sample.chord.length, 0.0
    for allowed in rule_at(world.zones, sample.point)["directions"]:
        against = -along * allowed.conjugate()
        excess = against.real - _SLIGHT_SINE
        if excess > 0:
            by_end = along * complex(0.0, -against.imag / length)
            gradient = -by_end.real, -by_end.imag, 0.0, by_end.real, by_end.imag, 0.0
            add_term(system, first, gradient, weight * length * excess, weight * length)
            pace += weight * excess * excess
    return pace


@inlined
def _gradient(sample: _Sample, by_point: complex, by_yaw: float) -> Gradient:
    """The gradient of a quantity that depends only on the sample's pose."""
    if not sample.is_joint:
        return by_point.real, by_point.imag, by_yaw, 0.0, 0.0, 0.0
    # The joint lies an eighth of the chord aside for each radian of turn, and turns twice as far as the chord does.
    chord = sample.chord
    by_turn = -(by_point * chord.along.conjugate()).imag * chord.length / 8
    swing = chord.along * complex(0.0, 2 * by_yaw / chord.length)
    by_start, by_end = by_point * 0.5 - swing, by_point * 0.5 + swing
    return by_start.real, by_start.imag, -by_yaw / 2 - by_turn, by_end.real, by_end.imag, -by_yaw / 2 + by_turn


@inlined
def _crowding(world: World, comfort: float, sample: _Sample, side: int) -> tuple[float, complex, float]:
    """The sum along one side of the cube of the share of `comfort` that is missing, and its two derivatives."""
    tail, head = world.outline[side - 1] * sample.heading, world.outline[side] * sample.heading
    probes = int(norm(head - tail) / (_PROBE_SPACING * comfort)) + 1
    total, by_point, by_yaw, probe = 0.0, 0j, 0.0, 0
    while probe < probes:
        arm = between(tail, head, probe / probes)
        missing, push = _probed(world, comfort, sample.point + arm, world.margin)
        if missing > 0:
            total += missing * missing * missing
            by_point, by_yaw = by_point + push, by_yaw + (push * arm.conjugate()).imag
        probe += 1 + int(max(-missing, 0.0) / _PROBE_SPACING)
    return total, by_point, by_yaw


@inlined
def _flank_crowding(world: World, comfort: float, sample: _Sample, side: int) -> tuple[float, complex, float]:
    """The same for a disc, from a point to its left or right. At its centre, the field blurs the middle of a gap."""
    offset = min(world.margin, _FLANK_CELLS)
    flank = sample.point + sample.chord.along * complex(0.0, offset if side else -offset)
    missing, push = _probed(world, comfort, flank, world.margin - offset)
    return max(missing, 0.0) ** 3, push, 0.0


@inlined
def _probed(world: World, comfort: float, point: complex, margin: float) -> tuple[float, complex]:
    """The share of `comfort` that a point lacks beyond a margin, and the gradient of its cube."""
    sixteenths, away = interpolated(world, world.clearance, point)
    missing = 1 - (sixteenths / SIXTEENTHS - margin) / comfort
    return missing, away * (-3 * missing * missing / (comfort * SIXTEENTHS))
