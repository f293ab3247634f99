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
from planner.fleet.robots import Choice, Robot, parked
from planner.fleet.routes import EFFORT_AT_LAST
from planner.fleet.scheduling import Route

_MOST_REFUGES = 2  # for one robot


def in_turns(robots: Sequence[Robot], on_step: Callable[[], None]) -> Choices:
    """Raises a PlanningError if some robots can neither go nor make way."""
    # The nearest refuge is the quickest, but may shut in another that has to make way later.
    # And one search that finds nothing could take all the time, while another robot might have gone.
    for effort, in_the_open in (EFFORT_AT_LAST, False), (math.inf, True):
        turns = _Turns(robots, on_step, effort, in_the_open=in_the_open)
        turns.take()
        if not turns.waiting:
            return turns.choices
    raise turns.waiting[0].failure(turns.traffic(turns.waiting[0]))


class _Turns:
    def __init__(
        self, robots: Sequence[Robot], on_step: Callable[[], None], effort: float, *, in_the_open: bool
    ) -> None:
        self._robots, self._on_step, self._effort, self._in_the_open = robots, on_step, effort, in_the_open
        self.choices: Choices = {}
        """What each has driven so far."""
        self.waiting = list(robots)
        self._refuges = Counter[Robot]()

    def take(self) -> None:
        """Until none can move."""
        has_moved = True
        while has_moved:
            arrived = [robot for robot in list(self.waiting) if self._go(robot)]
            has_moved = bool(arrived) or any(map(self._clear_the_way, list(self.waiting)))

    def traffic(self, robot: Robot) -> list[Timetable]:
        return [self._timetable(other) for other in self._robots if other is not robot]

    def _timetable(self, robot: Robot) -> Timetable:
        if choice := self.choices.get(robot):
            return robot.timetable(choice)
        return standing(robot.alone.course.start, 0.0, math.inf, robot.name)

    def _lead(self, robot: Robot) -> Route | None:
        return self.choices[robot].schedule.route if robot in self.choices else None

    def _go(self, robot: Robot) -> bool:
        lead, others = self._lead(robot), parked(self.traffic(robot))
        has_gone = (not lead and self._drive(robot, robot.alone)) or self._drive(
            robot, robot.routes.to_goal(lead, others, self._effort)
        )
        if has_gone:
            self.waiting.remove(robot)
            self._on_step()
        return has_gone

    def _drive(self, robot: Robot, route: Route | None) -> bool:
        """On from what it has driven so far, which the others count on and so stays as it is."""
        so_far = self.choices.get(robot)
        traffic = [other._replace(times=other.times - (so_far.cost if so_far else 0)) for other in self.traffic(robot)]
        if not route or not (choice := robot.timed(route, traffic)):
            return False
        whole = so_far.schedule.then(choice.schedule) if so_far else choice.schedule
        self.choices[robot] = Choice(whole, whole.arrival)
        return True

    def _clear_the_way(self, robot: Robot) -> bool:
        """Moves those that stand on its way to refuges, and then the robot. Returns whether any has moved."""
        if not (wanted := robot.routes.to_goal(self._lead(robot), (), self._effort)):
            return False
        others = [other for other in self._robots if other is not robot]
        in_the_way = [other for other in others if robot.meets(wanted.course, self._timetable(other).course.end)]
        if moved := [other for other in in_the_way if self._make_way(other, wanted)]:
            self._go(robot)
        return bool(moved)

    def _make_way(self, robot: Robot, passing: Route) -> bool:
        if self._refuges[robot] == _MOST_REFUGES:
            return False
        lead, others = self._lead(robot), parked(self.traffic(robot))
        routes = robot.routes.to_refuges(lead, others, [passing.course], in_the_open=self._in_the_open)
        if not any(self._drive(robot, route) for route in routes):
            return False
        self._refuges[robot] += 1
        self.waiting += [robot] * (robot not in self.waiting)
        return True
