"""Cuts a path into pieces, each with one highest speed.

Curvature changes in jumps at waypoints, which no robot can follow. Each jump is therefore spread over a short window
about its waypoint, and the robot is slow enough there to steer through it, or to change its yaw rate.
"""

from __future__ import annotations

import math

import numpy as np

from planner.base.arrays import Floats, Records
from planner.base.jit import inlined, kernel, routine
from planner.motion.limits import Limits
from planner.motion.velocity import Velocity
from planner.plans.motion_models import Steps

JOINT = np.dtype([(name, "f8") for name in ("jump", "window", "reach_back")] + [("rests", "?")], align=True)
"""A waypoint: the jump in curvature there, and how far windows from here on reach back past it."""

_PIECE_FLOATS = ("begin", "end", "size", "curvature", "steering", "felt_change", "cap", "change_cap", "entry", "wait")
PIECE = np.dtype(
    [("step", "i8"), ("last_written", "i8"), *((name, "f8") for name in _PIECE_FLOATS), ("spins", "?"), ("rests", "?")],
    align=True,
)
"""The shares `begin` to `end` of a `step`.

`size` is in cells, or in radians if it `spins`; `cap` and the speed at its `entry` are in that unit a second.
`steering` is the change of curvature along it, and `felt_change` that change as it counts against the yaw acceleration.
If the robot `rests` at its entry, it stays for `wait` seconds. It ends at the timed waypoint `last_written`.
"""

JUMP_SECONDS = 0.27
"""A jump in yaw rate or in direction is no larger than what the limits on acceleration give in this time."""
_WIDEST_WINDOW_M = 0.2
_NARROWEST_STEERING_M = 0.1
_STEERING_LAG = 0.015  # radians; this over the jump widens the window, and leaves the robot on course
_LARGE_JUMP_PER_M, _CREEPING_SPEED = 1.0, 0.05  # few drives hold fewer m/s than this
_YAW_LAG = 0.095  # radians that a robot may fall behind while its yaw rate catches up with a jump
_LEAST_CUT = 0.2  # of a window's half
_NEGLIGIBLE = 0.02  # of a limit, at top speed


@kernel
def cut(limits: Limits, steps: Steps, caps: Floats, velocity: Velocity, joints: Records, pieces: Records) -> int:
    """Writes up to three pieces a step and one of no size at the end, and returns their count without that one."""
    _find_jumps(limits, steps, joints)
    lagging_cap = math.inf if joints[0]["rests"] else _lagging_cap(limits, steps, velocity)
    joints[0]["window"] = 2 * _NARROWEST_STEERING_M * limits.metre if lagging_cap < limits.max_speed else 0.0
    count, reach, margin = 0, 0.0, 0.0
    for step in range(len(steps)):
        joint, following, length, turn = joints[step], joints[step + 1], steps[step]["length"], steps[step]["turn"]
        size, back = abs(length), following["reach_back"]
        reach = 0.0 if joint["rests"] else max(reach, joint["window"] / 2)
        margin = _LEAST_CUT * min(joint["window"] or math.inf, following["window"] or math.inf, limits.metre / 5) / 2
        begin = 0.0
        for at in min(reach, size - back), max(reach, size - back):
            if begin * size + margin < at < size - margin:
                _put(pieces, count, step, begin, at / size, length, turn, joint["rests"])
                count, begin = count + 1, at / size
        _put(pieces, count, step, begin, 1.0, length, turn, joint["rests"])
        count, reach = count + 1, max(reach - size, 0.0)
    _put(pieces, count, len(steps), 0.0, 1.0, 0.0, 0.0, True)
    for index in range(1, count):
        step = pieces[index]["step"]
        if pieces[index]["begin"] == 0 and joints[step]["jump"] != 0:
            window = joints[step]["window"] or _WIDEST_WINDOW_M * limits.metre
            _spread(limits, pieces, index, joints[step]["jump"], window, _share_in_window(limits, steps, joints, step))
    for index in range(count):
        step = pieces[index]["step"]
        _set_cap(limits, pieces, index, steps[step]["length"] < 0, caps[step])
    index, left = 0, joints[0]["window"] / 2
    while left > _LEAST_CUT * joints[0]["window"] / 2 and not pieces[index]["rests"]:
        pieces[index]["cap"] = min(pieces[index]["cap"], lagging_cap)
        index, left = index + 1, left - pieces[index]["size"]
    return count


@inlined
def _lagging_cap(limits: Limits, steps: Steps, velocity: Velocity) -> float:
    """A moving robot that has yet to steer to the path's curvature gains no speed meanwhile, or slows."""
    if not limits.is_steered:
        return math.inf
    window, curvature = _NARROWEST_STEERING_M * limits.metre, velocity.yaw_rate / velocity.linear.real
    least, most, walked = math.inf, -math.inf, 0.0
    for step in steps:  # it may be steering for a jump just ahead already
        if walked < window and step["length"] * velocity.linear.real > 0:
            least, most = min(least, step["turn"] / step["length"]), max(most, step["turn"] / step["length"])
        walked += abs(step["length"])
    jump = max(least - curvature, curvature - most, 0.0)
    held = 0.0 if _takes_a_stop(limits, jump) else abs(velocity.linear)
    return float(max(held, limits.max_curvature_rate * window / jump))


@routine
def _find_jumps(limits: Limits, steps: Steps, joints: Records) -> None:
    joints[len(steps)]["rests"] = True
    top = max(limits.max_speed, limits.max_reverse_speed)
    binding = min(limits.max_yaw_acceleration / top, limits.max_curvature_rate if limits.is_steered else math.inf) / top
    for index in range(len(steps) - 1, 0, -1):
        joint, before, after = joints[index], steps[index - 1], steps[index]
        if before["length"] == 0 and after["length"] == 0:
            joint["rests"] |= before["turn"] * after["turn"] <= 0
        elif before["length"] * after["length"] <= 0:
            joint["rests"] = True
        elif not joint["rests"]:
            joint["jump"] = after["turn"] / after["length"] - before["turn"] / before["length"]
            if _takes_a_stop(limits, abs(joint["jump"])):
                joint["rests"], joint["jump"] = True, 0.0
                continue
            if abs(joint["jump"]) > _NEGLIGIBLE * binding * _WIDEST_WINDOW_M * limits.metre:
                joint["window"] = _window(limits, abs(joint["jump"]))
            joint["reach_back"] = max(joint["window"] / 2, joints[index + 1]["reach_back"] - abs(after["length"]))


@inlined
def _takes_a_stop(limits: Limits, jump: float) -> bool:
    """Whether a steered robot stands to steer through a large jump, since it would have to creep."""
    is_large = limits.is_steered and jump * limits.metre > _LARGE_JUMP_PER_M
    return is_large and limits.max_curvature_rate * _NARROWEST_STEERING_M < _CREEPING_SPEED * jump


@inlined
def _window(limits: Limits, jump: float) -> float:
    if limits.is_steered:
        return min(_WIDEST_WINDOW_M * limits.metre, _NARROWEST_STEERING_M * limits.metre + _STEERING_LAG / jump)
    return min(_WIDEST_WINDOW_M * limits.metre, _yaw_rate_window(limits, jump))


@routine
def _share_in_window(limits: Limits, steps: Steps, joints: Records, at: int) -> float:
    """How much of a jump is steered within its window. The rest is, while braking for it and speeding up again."""
    window, widest = joints[at]["window"], _WIDEST_WINDOW_M * limits.metre
    if not limits.is_steered or not 0 < window < widest:
        return 1.0
    gap = 1.5 * widest
    for sense in -1, 1:  # the next jump needs its own share of the way
        index, walked = at + sense, abs(steps[at + min(sense, 0)]["length"])
        while walked < gap and index > 0 and not joints[index]["rests"] and joints[index]["window"] == 0:
            index, walked = index + sense, walked + abs(steps[index + min(sense, 0)]["length"])
        if joints[index]["rests"] or joints[index]["jump"] * joints[at]["jump"] > 0:
            gap = min(gap, walked)
    flank, acceleration = max(min(gap, widest) - window, 0.0) / 2, limits.max_acceleration
    seconds, share = abs(joints[at]["jump"]) / limits.max_curvature_rate, window / (window + 2 * flank)
    for _ in range(3):  # the share sets the speed, and that the time on the flanks
        speed = window / (seconds * share)
        share = 1 - 2 * (math.sqrt(speed**2 + 2 * acceleration * flank) - speed) / acceleration / seconds
    return float(share)


@inlined
def _yaw_rate_window(limits: Limits, jump: float) -> float:
    """How far the robot gets while its yaw rate catches up, at the speed at which it may take this jump."""
    return min(JUMP_SECONDS**2 * limits.max_yaw_acceleration, 2 * _YAW_LAG) / jump


@routine
def _put(
    pieces: Records, index: int, step: int, begin: float, end: float, length: float, turn: float, rests: bool
) -> None:
    piece = pieces[index]
    piece["step"], piece["begin"], piece["end"] = step, begin, end
    piece["spins"], piece["rests"] = length == 0, rests and begin == 0
    piece["size"], piece["curvature"] = abs(length or turn) * (end - begin), turn / length if length else 0.0
    piece["steering"] = piece["felt_change"] = piece["entry"] = piece["wait"] = 0.0
    if piece["rests"] and index and length:
        piece["wait"] = piece["curvature"] - pieces[index - 1]["curvature"]  # `_set_cap` makes seconds of it


@routine
def _spread(limits: Limits, pieces: Records, at: int, jump: float, window: float, steered_share: float) -> None:
    """Shares out a jump at a piece's entry. What reaches past a stop is steered while standing there."""
    sharpness = max(1.0, window / _yaw_rate_window(limits, abs(jump)))
    for sense in -1, 1:
        index, left = at + min(sense, 0), window / 2
        while left > 0 and index >= 0:
            piece, edge = pieces[index], pieces[index + max(sense, 0)]
            change = jump * min(left, piece["size"]) / window
            piece["steering"] += change * steered_share
            if left < piece["size"]:  # it also holds some of the way on which the rest is steered
                piece["steering"] += jump * min(
                    steered_share * (piece["size"] - left) / window, (1 - steered_share) / 2
                )
            piece["felt_change"] += change * sharpness
            index, left = index + sense, left - piece["size"]
            if edge["rests"] and left > 0:
                edge["wait"] += jump * left / window
                break


@inlined
def _set_cap(limits: Limits, pieces: Records, index: int, backwards: bool, cap: float) -> None:
    piece = pieces[index]
    piece["wait"] = abs(piece["wait"]) / limits.max_curvature_rate if limits.is_steered and index else 0.0
    if piece["spins"]:
        piece["cap"], piece["change_cap"] = limits.max_yaw_rate, math.inf
        return
    bend = abs(piece["curvature"])
    piece["change_cap"] = math.sqrt(limits.max_yaw_acceleration * piece["size"] / abs(piece["felt_change"]))
    piece["cap"] = min(
        limits.max_reverse_speed if backwards else limits.max_speed,
        math.sqrt(limits.max_lateral_acceleration / bend),
        limits.max_yaw_rate / bend,
        piece["change_cap"],
        limits.max_curvature_rate * piece["size"] / abs(piece["steering"]) if limits.is_steered else math.inf,
        cap,
    )
