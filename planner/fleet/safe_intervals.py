"""Safe-interval path planning (SIPP; Phillips and Likhachev, 2011) along one course, for a robot with inertia.

A state is a halt: a place at which the robot rests, and one interval in which nothing comes near it there. A move is
a run from one halt to a later one, as quick as the limits allow. Runs only lead on, so the states are settled in the
order of their places, and A*'s heuristic, the time that the rest takes alone, serves as a bound.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Floats, Indices, Records
from planner.base.jit import inlined, kernel, routine

DRIVE = np.dtype([(name, "f8") for name in ("speed", "left", "seconds", "length", "curvature", "yaw_acceleration")])
"""A step as the robot drives it alone: the speed and the seconds left at its beginning, and what it takes."""
BLOCK = np.dtype([("begin", "f8"), ("end", "f8")])
"""Seconds in which something is near a step."""
HALT = np.dtype([("arrival", "f8"), ("until", "f8"), ("step", "i8"), ("parent", "i8"), ("departure", "f8")])
"""Before a step, until something comes near. The robot left its `parent` halt at `departure`."""

_WORTH_A_HALT_SECONDS = 0.1
_TICK_SECONDS = 1e-6
_LEAST_YAW_SHARE = 0.05  # of the yaw acceleration, that changing speed in a bend may always take


class Problem(NamedTuple):
    steps: Records
    acceleration: float
    yaw_acceleration: float
    blocks: Records
    """In the order of their steps."""
    first_blocks: Indices
    """Of each step, and then their count."""
    places: Indices
    """The steps before which the robot may rest: in order, from the first to the last."""


class Run(NamedTuple):
    """For the beginning of each step."""

    speeds: Floats
    times: Floats


@kernel
def search(problem: Problem, latest_arrival: float, halts: Records, run: Run) -> int:
    """Returns the halt at the goal, or -1 if there is none by that time. `halts` has a row for each step and block."""
    steps, places, goal, best = problem.steps, problem.places, len(problem.steps) - 1, -1
    for halt in halts:
        halt["arrival"] = math.inf
    halts[0]["arrival"], halts[0]["step"], halts[0]["parent"] = 0.0, 0, -1
    halts[0]["until"] = 0.0 if steps[0]["speed"] else _safe_interval(problem, 0, 0.0)[1]
    for number in range(len(places) - 1):
        source = places[number]
        for parent in range(source + problem.first_blocks[source], source + problem.first_blocks[source + 1] + 1):
            earliest = halts[parent]["arrival"]
            for target_number in range(number, len(places) - 1):
                latest = min(halts[parent]["until"], latest_arrival - steps[source]["left"] - _TICK_SECONDS)
                if not earliest <= latest or earliest == math.inf:
                    break
                target = goal if target_number == number else places[target_number]  # the goal first, for its bound
                brakes_at = drive(problem, source, target, run)
                if brakes_at < 0:
                    continue
                if target < goal:  # what holds up this run before it brakes holds up every longer one
                    earliest = _first_clear(problem, source, brakes_at, run, earliest, latest)
                reached = _relax(problem, halts, parent, target, run, earliest, latest_arrival)
                if target == goal and reached >= 0:
                    best, latest_arrival = reached, halts[reached]["arrival"] - _WORTH_A_HALT_SECONDS
    return best


@kernel
def drive(problem: Problem, first: int, last: int, run: Run) -> int:
    """The run from rest, or from the robot's first speed, to rest. It is never faster than the robot is alone.

    Returns the step in which it begins to brake, or -1 if it cannot be driven.
    """
    steps, speeds, brakes_at = problem.steps, run.speeds, last - 1
    speeds[first], speeds[last] = 0.0 if first else steps[0]["speed"], 0.0
    for step in range(first, last - 1):
        speeds[step + 1] = steps[step + 1]["speed"]
        if speeds[step] < steps[step]["speed"]:
            speeds[step + 1] = min(speeds[step + 1], _reached(problem, step, speeds[step], steps[step]["speed"]))
    for step in range(last - 1, first - 1, -1):
        braked = _reached(problem, step, speeds[step + 1], steps[step + 1]["speed"])
        if braked >= speeds[step] or speeds[step + 1] == steps[step + 1]["speed"]:
            break
        if step == first:
            return -1
        speeds[step], brakes_at = braked, step - 1
    run.times[first] = 0.0
    for step in range(first, last):
        alone, slowed = steps[step]["speed"] + steps[step + 1]["speed"], speeds[step] + speeds[step + 1]
        run.times[step + 1] = run.times[step] + steps[step]["seconds"] * (alone / slowed if slowed < alone else 1.0)
    return brakes_at if run.times[last] < math.inf else -1


@kernel
def ease_off(problem: Problem, share: float) -> None:
    """Changes the steps so that the robot first brakes to a share of its speed, and then speeds up again."""
    steps, speed, is_braking = problem.steps, problem.steps[0]["speed"], True
    alone = speed
    for step in range(len(steps) - 1):
        onward = steps[step + 1]["speed"]
        gain = _reached(problem, step, speed, alone) ** 2 - speed**2
        least = (share * steps[0]["speed"]) ** 2
        slowed = min(math.sqrt(max(speed**2 - gain, least) if is_braking else speed**2 + gain), onward)
        if alone + onward > 0:
            steps[step]["seconds"] *= (alone + onward) / (speed + slowed)
        is_braking &= speed**2 - gain > least and slowed**2 > least
        steps[step + 1]["speed"], speed, alone = slowed, slowed, onward
        if slowed == onward and not is_braking:
            break


@inlined
def _reached(problem: Problem, index: int, speed: float, speed_alone: float) -> float:
    """The highest speed at one end of a step, from that at the other. In a bend, gaining it takes yaw acceleration."""
    step, most = problem.steps[index], problem.yaw_acceleration
    taken = step["yaw_acceleration"] * min(speed / speed_alone, 1.0) ** 2 if speed else 0.0
    acceleration = min(problem.acceleration, max(most - taken, _LEAST_YAW_SHARE * most) / step["curvature"])
    return math.sqrt(speed**2 + 2 * acceleration * step["length"])


@routine
def _relax(
    problem: Problem, halts: Records, parent: int, target: int, run: Run, departure: float, latest_arrival: float
) -> int:
    """Takes the run into each safe interval of its target that it can reach. Returns the one that lasts, or -1."""
    source, seconds = halts[parent]["step"], run.times[target]
    latest = min(halts[parent]["until"], latest_arrival - seconds - problem.steps[target]["left"])
    while departure < math.inf:
        departure = _first_clear(problem, source, target, run, departure, latest)
        if not departure <= latest:
            break
        index, until, cleared = _safe_interval(problem, target, departure + seconds)
        if departure + seconds < halts[index]["arrival"] - _WORTH_A_HALT_SECONDS:
            halt = halts[index]
            halt["arrival"], halt["until"], halt["step"] = departure + seconds, until, target
            halt["parent"], halt["departure"] = parent, departure
            if until == math.inf:
                return index
        departure = cleared - seconds + _TICK_SECONDS
    return -1


@routine
def _first_clear(problem: Problem, source: int, target: int, run: Run, departure: float, latest: float) -> float:
    """The first departure from this one on with which the run meets nothing; NaN if that is after `latest`."""
    is_clear = False
    while not is_clear:
        is_clear = True
        for step in range(source, target + 1):
            for index in range(problem.first_blocks[step], problem.first_blocks[step + 1]):
                block, enters, leaves = problem.blocks[index], run.times[step], run.times[min(step + 1, target)]
                if block["begin"] - leaves <= departure <= block["end"] - enters:
                    departure, is_clear = block["end"] - enters + _TICK_SECONDS, False
                    if departure > latest or departure == math.inf:
                        return math.nan
    return departure


@routine
def _safe_interval(problem: Problem, step: int, time: float) -> tuple[int, float, float]:
    """That of a step which holds a time: its row in `halts`, its end, and when what ends it has gone."""
    index, until, cleared = step + problem.first_blocks[step], math.inf, math.inf
    for block in problem.blocks[problem.first_blocks[step] : problem.first_blocks[step + 1]]:
        if block["end"] < time:
            index += 1
        elif block["begin"] < until:
            until, cleared = block["begin"], block["end"]
    return index, until, cleared
