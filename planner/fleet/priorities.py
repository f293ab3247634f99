"""Prioritised planning (Erdmann and Lozano-Pérez, 1987), and then swaps of priority that lower the sum of arrivals."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from planner.fleet.courses import Timetable, standing
from planner.fleet.robots import Choice, Robot

Choices = dict[Robot, Choice]

_MOST_PROMOTIONS = 3  # of one robot
_LEAVING_SECONDS = 3.0
_FIRST_DETOURS, _LATER_DETOURS = 2, 1
_MOST_WORK = 5.5  # in all, as a multiple of planning each robot alone
_MOST_RIVALS = 3
_WORTH_A_SWAP_SECONDS, _LEAST_GAIN_SECONDS = 1.0, 0.1


def traffic_of(choices: Choices) -> list[Timetable]:
    return [robot.timetable(choice) for robot, choice in choices.items()]


def by_priority(robots: Sequence[Robot], on_step: Callable[[], None]) -> Choices | None:
    """Short trips go first. A robot that finds no way goes ahead of those that shut it in, who then plan again."""
    waiting, choices = sorted(robots, key=lambda robot: robot.alone.seconds), Choices()
    promotions = Counter[Robot]()
    while waiting:
        robot, traffic = waiting.pop(0), traffic_of(choices)
        choice = robot.quickest([*traffic, *_foreseen(waiting)], _FIRST_DETOURS) or robot.quickest(traffic, 0)
        if not choice and promotions[robot] < _MOST_PROMOTIONS and (rivals := _shutting_in(robot, choices)):
            promotions[robot] += 1
            choices = {other: choices[other] for other in choices if other not in rivals}
            waiting[:0] = robot, *rivals
        elif choice := choice or robot.stepping_aside(traffic):
            choices[robot] = choice
            on_step()
        else:
            return None
    return choices


def improve(choices: Choices, on_step: Callable[[], None]) -> None:
    """Each robot that is late tries again, ahead of one of those that hold it up.

    The work is counted, not timed, so that the same jobs get the same plans. `choices` are valid at every moment.
    """
    most_work = _MOST_WORK * sum(robot.routes.slices_alone for robot in choices)
    for rank in range(_MOST_RIVALS):
        for robot in sorted(choices, key=lambda robot: robot.alone.seconds - choices[robot].cost):
            if sum(each.work for each in choices) > most_work:
                return
            if (delay := choices[robot].cost - robot.alone.seconds) >= _WORTH_A_SWAP_SECONDS:
                others = {other.name: other for other in choices if other is not robot}
                traffic = traffic_of({other: choices[other] for other in others.values()})
                found = robot.hindrances(robot.alone, traffic, delay)
                _try_again(choices, [robot, *(others[each.other.name] for each in found[rank : rank + 1])])
            on_step()


def _shutting_in(robot: Robot, choices: Choices) -> list[Robot]:
    """Those that come to its start, where it could otherwise wait; or else those that stay on its way."""
    start = robot.alone.course.start
    if passing := [other for other in choices if robot.meets(start, choices[other].schedule.route.course)]:
        return passing
    staying = {each.other.name for each in robot.hindrances(robot.alone, traffic_of(choices)) if each.is_lasting}
    return [other for other in choices if other.name in staying]


def _try_again(choices: Choices, order: Sequence[Robot]) -> None:
    """Plans robots in turn, and keeps that if it lowers the sum."""
    trial = {robot: choice for robot, choice in choices.items() if robot not in order}
    spare = sum(choices[robot].cost - robot.alone.seconds for robot in order) - _LEAST_GAIN_SECONDS
    for number, robot in enumerate(order, 1):
        traffic, latest = [*traffic_of(trial), *_foreseen(order[number:])], robot.alone.seconds + spare
        if not (choice := robot.quickest(traffic, _LATER_DETOURS, latest)):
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
