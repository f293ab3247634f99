"""What a band costs, in cells of straight road at top speed, and how that changes as its nodes move.

The cost stands for the time to drive: length, and the squares of curvature and of its change, each over the value at
which it starts to slow the robot. A square matches the time lost in a bend well once braking for it is counted.

Each function prices one thing, adds its terms to the normal equations from the unknown `first` on, and returns the
price. A *bend* is the turn per cell travelled, in either gear, and a *pace* is a cost per cell.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from planner.base.arrays import Floats
from planner.base.jit import inlined, routine
from planner.collision.world import World
from planner.motion.biarc import Chord, biarc_turns, chord_of
from planner.smoothing.aims import Aims
from planner.smoothing.band import UNKNOWNS_PER_NODE, Gradient, Nodes
from planner.smoothing.normal_equations import add_term
from planner.smoothing.surroundings import surroundings_pace

_BENDING = 0.1  # the share of time added at the curvature that first slows the robot
_STEERING = 0.15  # and at the change of curvature that does
_SLOWEST = 0.6  # the least share of top speed to reckon with, so that a bend at a stop never seems free
_SPRING = 4.0  # keeps the nodes evenly spaced
_LIMIT_MARGIN = 0.04  # a bend within this share of the tightest allowed is pushed back
_BEYOND_LIMIT = 100.0  # the weight of that push
_PULL_BACK = 0.6  # towards the searched path, for a span that came too near an obstacle
_END_CURVATURE = 100.0  # times the price of the same change of curvature elsewhere
_UNBRAKED_STEERING = 20.0  # times the price of steering, added for a robot at top speed that has no room to slow down
_SPIN_ROUNDING = 0.1  # radians


class _Bend(NamedTuple):
    value: float
    gradient: Gradient


@routine
def linearise(world: World, aims: Aims, nodes: Nodes, starts_path: bool, ends_path: bool, system: Floats) -> float:
    """The cost of the spans between some consecutive nodes."""
    total, last_gear, last = 0.0, 0.0, _Bend(0.0, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0))
    for index in range(len(nodes) - 1):
        node, onward, first = nodes[index], nodes[index + 1], UNKNOWNS_PER_NODE * index
        gear = node["gear"]
        if node["times_too_near"]:
            offset, turned = node["point"] - node["searched_point"], node["yaw"] - node["searched_yaw"]
            total += _pull_back(aims, offset, turned, node["times_too_near"], first, system)
        if gear == 0:
            total += _spin(aims, onward["yaw"] - node["yaw"], first, system)
        if gear == 0 or node["is_searched"]:
            last_gear = 0.0
            continue
        chord = chord_of(node["point"], node["yaw"], onward["point"], onward["yaw"], gear)
        opening_turn, closing_turn = biarc_turns(chord)
        opening, closing = _bend(chord, opening_turn, -1.5, -0.5), _bend(chord, closing_turn, 0.5, 1.5)
        top_speed = aims.limits.max_speed if gear > 0 else aims.limits.max_reverse_speed
        speed = math.sqrt(aims.limits.max_acceleration * (node["from_stop"] + onward["from_stop"]))
        speed = min(max(speed, _SLOWEST * top_speed), top_speed)

        pace = aims.limits.max_speed / top_speed + surroundings_pace(world, aims, nodes, index, chord, system)
        radius = max(aims.radius, node["braking_radius"])
        for bend in opening, closing:
            pace += (
                _bending_pace(aims, bend, speed, radius, node["times_too_tight"], chord.length / 2, first, system) / 2
            )
        total += _length(chord, pace, node["rest_length"], first, system)

        weight = steering_weight(aims, speed) / (node["rest_length"] / 2)
        weight *= 1 + _UNBRAKED_STEERING * node["braking_radius"] * aims.limits.max_lateral_acceleration / top_speed**2
        total += _steering_within(opening, closing, weight, first, system)
        if last_gear == gear:
            total += _steering_across(last, opening, 1.0, weight, first, system)
        elif last_gear == -gear:
            # At rest, steering takes a time proportional to the change. This parabola has that slope at the limit.
            weight_at_rest = aims.limits.max_speed / aims.limits.max_curvature_rate * aims.radius / 2
            total += _steering_across(last, opening, -1.0, weight_at_rest, first, system)
        if starts_path and index == 0 and aims.first_speed:
            # A slow robot changes its curvature within a short way, and its odometry says little of it.
            kept = _END_CURVATURE * weight * min(aims.first_speed / top_speed, 1.0) ** 2
            total += _squared(opening.value - aims.first_bend, opening.gradient, kept, first, system)
        if ends_path and index == len(nodes) - 2 and aims.line_after:
            total += _squared(closing.value, closing.gradient, _END_CURVATURE * weight, first, system)
        last_gear, last = gear, closing
    return total


@inlined
def _squared(value: float, gradient: Gradient, weight: float, first: int, system: Floats) -> float:
    add_term(system, first, gradient, 2 * weight * value, 2 * weight)
    return weight * value * value


@inlined
def _gradient(chord: Chord, by_length: float, by_start_angle: float, by_end_angle: float) -> Gradient:
    """The gradient of a quantity that depends only on the chord."""
    by_end = chord.along * complex(by_length, -(by_start_angle + by_end_angle) / chord.length)
    return -by_end.real, -by_end.imag, by_start_angle, by_end.real, by_end.imag, by_end_angle


@inlined
def _bend(chord: Chord, turn: float, by_start_angle: float, by_end_angle: float) -> _Bend:
    """One arc's bend, from its turn and that turn's derivatives. The arc's length is taken to second order."""
    whole_turn = chord.end_angle - chord.start_angle
    stretch = 1 + min(whole_turn * whole_turn, 4.0) / 24
    per_cell = 2 / (chord.length * stretch)
    bend = turn * per_cell
    easing = bend * whole_turn / (12 * stretch) if abs(whole_turn) < 2 else 0.0
    by_start, by_end = by_start_angle * per_cell + easing, by_end_angle * per_cell - easing
    return _Bend(bend, _gradient(chord, -bend / chord.length, by_start, by_end))


@inlined
def _bending_pace(
    aims: Aims,
    bend: _Bend,
    speed: float,
    radius: float,
    times_too_tight: int,
    length: float,
    first: int,
    system: Floats,
) -> float:
    """The cost per cell of slowing for an arc, and of steering nearly to the tightest `radius`."""
    limits, value = aims.limits, bend.value
    free_radius = max(speed * speed / limits.max_lateral_acceleration, speed / limits.max_yaw_rate)
    free_radius = min(free_radius, aims.widest_radius)
    # The second part is what an arc is longer than its chord.
    weight = _BENDING * limits.max_speed / speed * free_radius * free_radius + length * length / 6
    margin, limit_weight = _LIMIT_MARGIN / (1 << times_too_tight), _BEYOND_LIMIT * (1 << 3 * times_too_tight)
    beyond = abs(value) * radius - 1 + margin
    excess = max(beyond, 0.0)
    slope = weight * value + math.copysign(limit_weight * excess * radius, value)
    # Add the curvature limit's term to the Hessian before the limit is reached, to avoid overshoot.
    arm = radius / (1 + (excess - beyond) / (2 * margin))
    add_term(system, first, bend.gradient, 2 * slope * length, 2 * (weight + limit_weight * arm * arm) * length)
    return weight * value * value + limit_weight * excess * excess


@inlined
def steering_weight(aims: Aims, speed: float) -> float:
    """The cost per cell of the square of the curvature's change per cell."""
    change = free_change(aims, speed)
    return _STEERING * aims.limits.max_speed / (speed * change * change)


@inlined
def free_change(aims: Aims, speed: float) -> float:
    """The change of curvature per cell that does not slow the robot."""
    limits = aims.limits
    change = limits.max_curvature_rate / speed if aims.radius else limits.max_yaw_acceleration / (speed * speed)
    return max(change, 8 / (aims.widest_radius * aims.widest_radius))


@inlined
def _steering_within(before: _Bend, after: _Bend, weight: float, first: int, system: Floats) -> float:
    """The cost of the change of curvature in the middle of a span."""
    a, b = before.gradient, after.gradient
    gradient = b[0] - a[0], b[1] - a[1], b[2] - a[2], b[3] - a[3], b[4] - a[4], b[5] - a[5]
    return _squared(after.value - before.value, gradient, weight, first, system)


@routine
def _steering_across(before: _Bend, after: _Bend, sense: float, weight: float, first: int, system: Floats) -> float:
    """The same at a node. At a cusp `sense` is -1, since the same steering bends the other way in the other gear."""
    a, b, change = before.gradient, after.gradient, after.value - sense * before.value
    by_previous = -sense * a[0], -sense * a[1], -sense * a[2]
    by_node = b[0] - sense * a[3], b[1] - sense * a[4], b[2] - sense * a[5]
    add_term(system, first - UNKNOWNS_PER_NODE, by_previous + by_node + b[3:], 2 * weight * change, 2 * weight)
    return weight * change * change


@inlined
def _length(chord: Chord, pace: float, rest_length: float, first: int, system: Floats) -> float:
    """The span at `pace` a cell, with a spring along it."""
    stretch, spring, tension = chord.length - rest_length, _SPRING / rest_length, pace / chord.length
    add_term(system, first, _gradient(chord, 1.0, 0.0, 0.0), pace + 2 * spring * stretch, 2 * spring + tension)
    # A line grows with the square of a sideways move, which its gradient does not show.
    aside = 1j * chord.along
    add_term(system, first, (-aside.real, -aside.imag, 0.0, aside.real, aside.imag, 0.0), 0.0, tension)
    return pace * chord.length + spring * stretch * stretch


@inlined
def _spin(aims: Aims, turn: float, first: int, system: Floats) -> float:
    """The time of a turn on the spot, rounded off near 0."""
    cells_per_radian, size = aims.limits.max_speed / aims.limits.max_yaw_rate, math.hypot(turn, _SPIN_ROUNDING)
    add_term(system, first, (0.0, 0.0, -1.0, 0.0, 0.0, 1.0), cells_per_radian * turn / size, cells_per_radian / size)
    return cells_per_radian * size


@routine
def _pull_back(aims: Aims, offset: complex, turned: float, times_too_near: int, first: int, system: Floats) -> float:
    """Draws a node back to the searched path, which is known to be clear."""
    weight = _PULL_BACK * (1 << 2 * times_too_near) / aims.comfort
    cost = _squared(offset.real, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0), weight, first, system)
    cost += _squared(offset.imag, (0.0, 1.0, 0.0, 0.0, 0.0, 0.0), weight, first, system)
    return cost + _squared(turned, (0.0, 0.0, 1.0, 0.0, 0.0, 0.0), weight * aims.spacing * aims.spacing, first, system)
