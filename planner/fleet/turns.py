"""Robots take turns: each goes round all the others, which stand at their starts or goals or make way.

If each has a way round the others' starts and goals, this succeeds (Čáp and others, 2015). Their moves still overlap
in time wherever they can.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from planner.fleet.courses import Timetable, standing
from planner.fleet.priorities import Choices
from planner.fleet.robots import Robot

_MOST_REFUGES = 2  # for one robot


class Turns:
    def __init__(self, robots: Sequence[Robot], on_step: Callable[[], None]) -> None:
        self._robots, self._on_step = robots, on_step
        self._choices: Choices = {}
        self._waiting = list(robots)
        self._refuges = Counter[Robot]()

    def choices(self) -> Choices:
        """Raises a PlanningError if some robots can neither go nor make way."""
        while self._waiting:
            moved = [robot for robot in list(self._waiting) if self._go(robot)]
            if not moved and not any(map(self._clear_the_way, list(self._waiting))):
                raise self._waiting[0].failure(self._traffic(self._waiting[0]))
        return self._choices

    def _traffic(self, robot: Robot) -> list[Timetable]:
        return [
            other.timetable(choice)
            if (choice := self._choices.get(other))
            else standing(other.alone.course.start, 0.0, math.inf, other.name)
            for other in self._robots
            if other is not robot
        ]

    def _go(self, robot: Robot) -> bool:
        traffic, so_far = self._traffic(robot), self._choices.get(robot)
        choice = (None if so_far else robot.quickest(traffic, 0)) or robot.round_the_parked(
            so_far and so_far.schedule.route, traffic
        )
        if choice:
            self._choices[robot] = choice
            self._waiting.remove(robot)
            self._on_step()
        return bool(choice)

    def _clear_the_way(self, robot: Robot) -> bool:
        """Moves those that stand on its way to refuges, and then the robot. Returns whether any has moved."""
        in_the_way = {
            each.other.name for each in robot.hindrances(robot.alone, self._traffic(robot)) if each.is_lasting
        }
        moved = [other for other in self._robots if other.name in in_the_way and self._make_way(other, robot)]
        if moved:
            self._go(robot)
        return bool(moved)

    def _make_way(self, robot: Robot, passing: Robot) -> bool:
        if self._refuges[robot] == _MOST_REFUGES:
            return False
        traffic, so_far = self._traffic(robot), self._choices.get(robot)
        for route in robot.to_refuges(so_far and so_far.schedule.route, traffic, [passing.alone.course]):
            if choice := robot.timed(route, traffic):
                self._choices[robot] = choice
                self._refuges[robot] += 1
                self._waiting += [robot] * (robot not in self._waiting)
                return True
        return False
