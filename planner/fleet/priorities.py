"""Prioritised planning (Erdmann and Lozano-Pérez, 1987), and then swaps of priority that lower the sum of arrivals."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from planner.fleet.courses import Timetable, standing
from planner.fleet.robots import Choice, Robot
from planner.fleet.routes import EFFORT_AT_LAST

Choices = dict[Robot, Choice]

_MOST_FAILURES = 6  # of one robot
_LEAVING_SECONDS = 3.0
_DETOURS, _DETOURS_WHEN_SPARING = 3, 1
_MOST_RIVALS = 3
_WORTH_A_SWAP_SECONDS, _LONG_DELAY_SECONDS, _LEAST_GAIN_SECONDS = 1.0, 10.0, 0.1
# The work in all, as a multiple of planning each robot alone, up to which it is spent on any delay, and on long ones.
_USUAL_WORK, _MOST_WORK = 5.5, 14.0


def traffic_of(choices: Choices) -> list[Timetable]:
    return [robot.timetable(choice) for robot, choice in choices.items()]


def by_priority(robots: Sequence[Robot], on_step: Callable[[], None]) -> Choices | None:
    """Short trips go first. When a robot finds no way, those that shut it in plan again.

    In turn, it goes ahead of them, and they go first but keep clear of its start, so that it can wait there.
    """
    waiting, choices = sorted(robots, key=lambda robot: robot.alone.seconds), Choices()
    failures = Counter[Robot]()
    while waiting:
        robot, traffic = waiting.pop(0), traffic_of(choices)
        kept_clear = [
            standing(other.alone.course.start, 0.0, math.inf, other.name) for other in waiting if failures[other] > 1
        ]
        detours = _DETOURS if _work_of(robots) < _MOST_WORK else _DETOURS_WHEN_SPARING
        choice = robot.quickest([*traffic, *kept_clear, *_foreseen(waiting)], detours)
        choice = choice or robot.quickest([*traffic, *kept_clear], 0) or robot.quickest(traffic, 0)
        if not choice and failures[robot] < _MOST_FAILURES and (rivals := _shutting_in(robot, choices)):
            failures[robot] += 1
            choices = {other: choices[other] for other in choices if other not in rivals}
            waiting[:0] = [robot, *rivals] if failures[robot] % 2 else [*rivals, robot]
        elif choice := choice or robot.round_the_parked(None, traffic, EFFORT_AT_LAST) or robot.stepping_aside(traffic):
            choices[robot] = choice
            on_step()
        else:
            return None
    return choices


def improve(choices: Choices, on_step: Callable[[], None]) -> None:
    """Each robot that is late tries again, ahead of one of those that hold it up.

    The work is counted, not timed, so that the same jobs get the same plans. `choices` are valid at every moment.
    """
    for rank in range(_MOST_RIVALS):
        for robot in sorted(choices, key=lambda robot: robot.alone.seconds - choices[robot].cost):
            delay = choices[robot].cost - robot.alone.seconds
            most_work = _MOST_WORK if delay > _LONG_DELAY_SECONDS else _USUAL_WORK
            if delay >= _WORTH_A_SWAP_SECONDS and _work_of(choices) < most_work:
                others = {other.name: other for other in choices if other is not robot}
                traffic = traffic_of({other: choices[other] for other in others.values()})
                found = robot.hindrances(robot.alone, traffic, delay)
                _try_again(choices, [robot, *(others[each.other.name] for each in found[rank : rank + 1])])
            on_step()


def _work_of(robots: Collection[Robot]) -> float:
    return sum(robot.work for robot in robots) / max(sum(robot.routes.slices_alone for robot in robots), 1)


def _shutting_in(robot: Robot, choices: Choices) -> list[Robot]:
    """Those that come to its start, where it could otherwise wait; or else the fewest that end on a route of its."""
    start = robot.alone.course.start
    if passing := [other for other in choices if robot.meets(start, choices[other].schedule.route.course)]:
        return passing
    routes = [route.course for route in robot.routes.known.values() if route]
    staying = ([other for other in choices if robot.meets(course, other.alone.course.end)] for course in routes)
    return min(staying, key=len)


def _try_again(choices: Choices, order: Sequence[Robot]) -> None:
    """Plans robots in turn, and keeps that if it lowers the sum."""
    trial = {robot: choice for robot, choice in choices.items() if robot not in order}
    spare = sum(choices[robot].cost - robot.alone.seconds for robot in order) - _LEAST_GAIN_SECONDS
    for number, robot in enumerate(order, 1):
        traffic, latest = [*traffic_of(trial), *_foreseen(order[number:])], robot.alone.seconds + spare
        if not (choice := robot.quickest(traffic, _DETOURS_WHEN_SPARING, latest)):
            return
        trial[robot], spare = choice, latest - choice.cost
    choices.update(trial)


def _foreseen(robots: Iterable[Robot]) -> Iterable[Timetable]:
    """Those that have yet to be planned need time to leave their starts, and would like their goals once they can."""
    for robot in robots:
        course = robot.alone.course
        clear = course.sweeps.moved.searchsorted(2 * (course.body.outer_radius + course.body.margin))
        yield standing(
            course.start, 0.0, min(robot.alone.times[clear], robot.alone.seconds) + _LEAVING_SECONDS, robot.name
        )
        yield standing(course.end, robot.alone.seconds, math.inf, robot.name)
