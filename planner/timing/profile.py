"""The quickest speeds along a path that ends at rest: one pass forwards for speeding up, one backwards for braking.

This is time-optimal path parameterisation by numerical integration (Bobrow, Dubowsky and Gibson, 1985). Between two of
the waypoints that come out, acceleration is constant. Turns on the spot are timed alike, in radians.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices, Records
from planner.base.deadline import Deadline
from planner.base.jit import inlined, kernel, routine
from planner.collision.primitives import between, moved
from planner.motion.limits import Limits
from planner.motion.steps import put
from planner.motion.velocity import AT_REST, Velocity
from planner.plans.excess import YAW_WINDOW_SECONDS
from planner.plans.motion_models import STEP, Steps
from planner.plans.path import Path, check_count
from planner.plans.sampling import share_driven
from planner.timing.facing import SLIGHT_CORNER, with_turns
from planner.timing.pieces import JOINT, PIECE, cut
from planner.timing.sliding import sliding_limits

_LEAST_SAVING = 0.01  # of a piece's seconds, for which it is worth more waypoints
_LEAST_SECONDS = 0.004  # likewise; and no phase or wait is shorter
_MOST_PASSES = 40
_FORGIVEN = 1.03  # of the yaw acceleration
_TIME, _SPEED, _YAW_RATE, _TURNED = range(4)
_share_driven = inlined(share_driven)


class Profile(NamedTuple):
    path: Path
    """With more waypoints on the same track."""
    times: Floats
    speeds: Floats
    """Along the path, in cells a second; never negative."""
    yaw_rates: Floats

    @property
    def first_velocity(self) -> Velocity:
        rate = self.speeds.item(0) or abs(self.yaw_rates.item(0))
        return Velocity.on(self.path, 0, rate) if rate else AT_REST


class _Input(NamedTuple):
    waypoints: Steps
    is_polyline: bool
    """If so, its steps are straight although the yaw turns along them."""
    first_rate: float
    """The speed to start at, or the yaw rate if the first step is a turn on the spot."""


class _Output(NamedTuple):
    waypoints: Steps
    columns: Floats
    places: Indices
    """Where each given waypoint is among these."""


def profile(
    path: Path,
    limits: Limits,
    *,
    velocity: Velocity = AT_REST,
    speed_caps: Floats | None = None,
    halts: Sequence[int] = (),
    headed: Sequence[int] = (),
    deadline: Deadline | None = None,
) -> Profile:
    """Times a path. Everything is in the cell frame.

    Args:
        path: Of any motion model.
        limits: The robot's.
        velocity: The robot's at the start. The profile begins with as much of it as the path allows.
        speed_caps: The highest speed on each step: above 0, or inf.
        halts: The waypoints at which to come to rest.
        headed: The waypoints of a polyline whose yaws the robot must take, besides those that have a drift.
        deadline: Checked between passes.
    """
    is_polyline = not path.model.turns_body
    caps = np.full(len(path.steps), math.inf) if speed_caps is None else speed_caps
    if is_polyline:
        path, caps, halts = with_turns(path, limits, caps, halts, headed)
    if path.waypoints["drift"].any():
        caps, halts = sliding_limits(path.steps, limits, caps, halts)
    given, size = _Input(path.waypoints, is_polyline, _first_rate(path, velocity)), len(path.waypoints)
    joints, pieces = np.zeros(size, JOINT), np.empty(3 * size, PIECE)
    joints["rests"][0] = not given.first_rate
    if len(halts):
        joints["rests"][list(halts)] = True
    pieces = pieces[: cut(limits, path.steps, caps, velocity, joints, pieces) + 1]
    output = _Output(np.empty(4 * len(pieces), STEP), np.empty((4, 4 * len(pieces))), np.zeros(size, np.intp))
    for _ in range(_MOST_PASSES):
        count = _drive(limits, given, pieces, output)
        if not _slow_for_yaw_acceleration(limits, pieces, output.columns, count):
            break
        if deadline:
            deadline.check()
    check_count(count)
    timed = Path(output.waypoints[:count], path.model, tuple(map(output.places.item, path.stops)))
    return Profile(timed, *output.columns[:_TURNED, :count])


def _first_rate(path: Path, velocity: Velocity) -> float:
    """The part of a velocity that goes along the first step."""
    if velocity == AT_REST or not len(path.steps):
        return 0.0
    unit = Velocity.on(path, 0, 1.0)
    if not unit.linear:
        return max(velocity.yaw_rate * unit.yaw_rate, 0.0)
    speed, angle = cmath.polar(velocity.linear / unit.linear)
    return speed if abs(angle) <= SLIGHT_CORNER else max(speed * math.cos(angle), 0.0)


@kernel
def _drive(limits: Limits, given: _Input, pieces: Records, output: _Output) -> int:
    """Writes the timed waypoints, and returns their count."""
    first, last = pieces[0], len(pieces) - 1
    first["entry"] = 0.0 if first["rests"] else min(given.first_rate, first["cap"])
    for index in range(last):
        following = pieces[index + 1]
        if not following["rests"]:
            following["entry"] = min(_reached(limits, pieces, index, pieces[index]["entry"], 1.0), following["cap"])
    for index in range(last - 1, -1, -1):
        braked = _reached(limits, pieces, index, pieces[index + 1]["entry"], -1.0)
        pieces[index]["entry"] = min(pieces[index]["entry"], braked)
    put(output.waypoints, 0, given.waypoints[0]["point"], given.waypoints[0]["yaw"], 0.0, 0.0, 0.0)
    output.columns[:, 0], count = 0.0, 1
    _write_rates(output.columns, 0, given.waypoints[0]["length"], given.waypoints[0]["turn"], first["entry"])
    for index in range(last):
        count = _write_piece(limits, given, pieces, index, output, count)
        output.places[pieces[index]["step"] + 1] = pieces[index]["last_written"] = count - 1
    return count


@kernel
def _slow_for_yaw_acceleration(limits: Limits, pieces: Records, columns: Floats, count: int) -> bool:
    """Lowers the caps wherever jumps in curvature and changes of speed add up to too much yaw acceleration."""
    window, has_slowed, first, behind, ahead = YAW_WINDOW_SECONDS, False, 0, 0, 0
    for index in range(count):
        now = columns[_TIME, index]
        behind, before = _turned_at(columns, count, behind, now - window)
        ahead, after = _turned_at(columns, count, ahead, now + window)
        used = abs(before + after - 2 * columns[_TURNED, index]) / window**2 / limits.max_yaw_acceleration
        if used <= _FORGIVEN:
            continue
        while pieces[first]["last_written"] <= behind and first < len(pieces) - 2:
            first += 1
        for at in range(first, len(pieces) - 1):
            piece, written = pieces[at], pieces[at - 1]["last_written"] if at else 0
            if written > ahead:
                break
            if not piece["spins"]:
                top = 0.0
                for waypoint in range(written, piece["last_written"] + 1):
                    top = max(top, columns[_SPEED, waypoint])
                piece["cap"], has_slowed = min(piece["cap"], top / math.sqrt(used)), True
    return has_slowed


@inlined
def _turned_at(columns: Floats, count: int, index: int, time: float) -> tuple[int, float]:
    """The last waypoint up to a time, looking from `index` on, and how far the robot has turned by that time."""
    while index < count - 1 and columns[_TIME, index + 1] <= time:
        index += 1
    if index == count - 1 or time <= 0:  # before the start, the robot turned as it does there
        return index, columns[_TURNED, index] + columns[_YAW_RATE, 0] * min(time, 0.0)
    before, after = columns[_SPEED, index], columns[_SPEED, index + 1]
    if before + after == 0:
        before, after = abs(columns[_YAW_RATE, index]) + 1e-12, abs(columns[_YAW_RATE, index + 1]) + 1e-12
    elapsed = (time - columns[_TIME, index]) / (columns[_TIME, index + 1] - columns[_TIME, index])
    turn = columns[_TURNED, index + 1] - columns[_TURNED, index]
    return index, columns[_TURNED, index] + turn * _share_driven(elapsed, before, after)


@inlined
def _reached(limits: Limits, pieces: Records, index: int, speed: float, sense: float) -> float:
    """The highest speed at a piece's far end, going through it forwards (`sense` 1) or backwards in time."""
    piece = pieces[index]
    acceleration = limits.max_yaw_acceleration if piece["spins"] else limits.max_acceleration
    top = min(piece["cap"], math.sqrt(speed**2 + 2 * acceleration * piece["size"]))
    if piece["curvature"] == 0:
        return top
    # Speeding up in a bend takes yaw acceleration. A bend that tightens takes the share `speed / change_cap` of that.
    gain = 2 * piece["size"] * limits.max_yaw_acceleration / abs(piece["curvature"])
    taken = gain / piece["change_cap"] if sense * piece["felt_change"] * piece["curvature"] > 0 else 0.0
    square = speed**2 + gain
    return min(top, 2 * square / (taken + math.sqrt(taken**2 + 4 * square)))


@inlined
def _peak(limits: Limits, pieces: Records, index: int) -> tuple[float, float]:
    """The highest speed within a piece, and the acceleration that leads to it and from it."""
    piece = pieces[index]
    mean_square = (piece["entry"] ** 2 + pieces[index + 1]["entry"] ** 2) / 2
    acceleration = limits.max_yaw_acceleration if piece["spins"] else limits.max_acceleration
    top = min(piece["cap"], math.sqrt(mean_square + acceleration * piece["size"]))
    if piece["curvature"] != 0:
        if mean_square == 0:  # it must get going, so it leaves yaw acceleration for that
            top = min(top, piece["change_cap"] / 2)
        spare = limits.max_yaw_acceleration * (1 - top / piece["change_cap"])
        acceleration = min(acceleration, spare / abs(piece["curvature"]))
    return min(top, math.sqrt(mean_square + acceleration * piece["size"])), acceleration


@routine
def _write_piece(limits: Limits, given: _Input, pieces: Records, index: int, output: _Output, count: int) -> int:
    """A wait, then one even change of speed; or speeding up, cruising and braking, where that is quicker."""
    piece = pieces[index]
    step, size, entry, leave = piece["step"], piece["size"], piece["entry"], pieces[index + 1]["entry"]
    done, speed, span = piece["begin"], entry, piece["end"] - piece["begin"]
    if piece["wait"] > _LEAST_SECONDS:
        count = _write(given, output, count, step, done, done, piece["wait"], 0.0)
    peak, acceleration = _peak(limits, pieces, index)
    if peak >= max(entry, leave) and acceleration > 0 and size > 0:
        rise, fall = (peak**2 - entry**2) / (2 * acceleration), (peak**2 - leave**2) / (2 * acceleration)
        seconds = (2 * peak - entry - leave) / acceleration + (size - rise - fall) / peak
        if 2 * size / (entry + leave) > seconds * (1 + _LEAST_SAVING) + _LEAST_SECONDS:
            for at in rise, size - fall:
                share = piece["begin"] + span * at / size
                phase = 2 * (share - done) / span * size / (speed + peak)
                is_apart = phase > _LEAST_SECONDS and 2 * (size - at) / (peak + leave) > _LEAST_SECONDS
                if is_apart or (speed == 0 and leave == 0):
                    count = _write(given, output, count, step, done, share, phase, peak)
                    done, speed = share, peak
    seconds = 2 * (piece["end"] - done) / span * size / (speed + leave) if size else 0.0
    return _write(given, output, count, step, done, piece["end"], seconds, leave)


@routine
def _write(
    given: _Input, output: _Output, count: int, index: int, done: float, share: float, seconds: float, rate: float
) -> int:
    """Appends the waypoint at a share of a step. The one before it is at the share `done`."""
    step, following, columns = given.waypoints[index], given.waypoints[index + 1], output.columns
    length, turn, yaw = step["length"], step["turn"], step["yaw"] + step["turn"] * share
    if share == 1:
        point, yaw = following["point"], following["yaw"]
    elif given.is_polyline:
        point = between(step["point"], following["point"], share)
    else:
        point = moved(step["point"], step["yaw"] + step["drift"], length * share, turn * share)
    before = output.waypoints[count - 1]
    before["length"], before["turn"], before["drift"] = length * (share - done), turn * (share - done), step["drift"]
    put(output.waypoints, count, point, yaw, 0.0, 0.0, 0.0)
    columns[_TIME, count] = columns[_TIME, count - 1] + seconds
    columns[_TURNED, count] = columns[_TURNED, count - 1] + before["turn"]
    _write_rates(columns, count, length, turn, rate)
    return count + 1


@inlined
def _write_rates(columns: Floats, index: int, length: float, turn: float, rate: float) -> None:
    columns[_SPEED, index] = rate if length else 0.0
    columns[_YAW_RATE, index] = rate * turn / abs(length or turn) if turn else 0.0
