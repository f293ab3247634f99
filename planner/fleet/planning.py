"""One plan among others, and plans for a whole fleet."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from planner.base import limits, values
from planner.base.deadline import Deadline, Signal
from planner.base.errors import Diagnosis, InputError, PlanningError, shown
from planner.core import Planner
from planner.fleet.courses import Mover, timetable_of
from planner.fleet.detours import Scratch
from planner.fleet.orders import Order, passing_orders
from planner.fleet.priorities import by_priority, improve
from planner.fleet.robots import Manner, Robot
from planner.fleet.routes import EFFORT_AT_LAST, Trip
from planner.fleet.scheduling import Room
from planner.fleet.turns import in_turns
from planner.fleet.waits import Wait, waits_of
from planner.maps.site import Place
from planner.plans.plan import Plan

Job = tuple[Planner, Place, Place]

_DETOURS = 4
_ROBOTS_A_TIMEOUT = 20


class Fleet(NamedTuple):
    plans: list[Plan]
    """In the order of the jobs."""
    orders: list[Order]
    """Robots that obey them never collide or deadlock, however late any of them runs."""
    delays: list[float]
    """The seconds by which each arrives later than it would alone."""
    waits: list[Wait]


def plan_among(
    planner: Planner,
    start: Place,
    goal: Place,
    others: Iterable[Mover],
    gap: float = 0.1,
    *,
    cancel: Signal | None = None,
    **options: Any,
) -> Plan:
    """Finds a timed plan that keeps clear of others, by slowing, waiting or taking another way.

    Args:
        planner, start, goal, cancel: As for `Planner.plan`.
        others: Timed plans and tracks, on the clock of the new plan. Each stays at its end.
        gap: The least metres between bodies. Where it costs little, the plan keeps more.
        options: The other arguments of `Planner.plan`, such as `velocity` and `previous`.

    Returns:
        The plan. The robot is safe at its goal for good.

    Raises:
        InputError: As for `Planner.plan`, or a plan is untimed.
        PlanningError: There is no plan. If the others are why, its `cause` is `traffic`.

    >>> from planner import Config, Planner, load_map
    >>> from planner.fleet import Track, conflicts
    >>> timed = Planner(load_map("maps/office.yaml"), Config().updated({"motion.max_speed": 1}))
    >>> walker = Track([0, 10], [(16, 6), (4, 6)], radius=0.3)
    >>> conflicts([plan_among(timed, (6, 6), (14, 6), [walker]), walker])
    []
    """
    _check_planner("'planner'", planner)
    gap = values.metres("gap", gap)
    traffic = [
        timetable_of(other, f"others[{index}]")
        for index, other in enumerate(values.listed("others", others, "plans and tracks"))
    ]
    if options.get("via") is not None:
        options["via"] = values.pose_list("via", options["via"])
    deadline = Deadline(planner.config.search.timeout, cancel)
    robot = Robot("the robot", Scratch(planner), Trip(start, goal, options), _among_others(gap), deadline)
    if (
        choice := robot.quickest(traffic, _DETOURS)
        or robot.round_the_parked(None, traffic, EFFORT_AT_LAST)
        or robot.stepping_aside(traffic)
    ):
        return robot.routes.plan_for(choice.schedule)[0]
    raise robot.failure(traffic)


def plan_fleet(
    jobs: Iterable[Job],
    gap: float = 0.1,
    *,
    names: Sequence[str] | None = None,
    cancel: Signal | None = None,
    progress: Callable[[str, int], None] | None = None,
) -> Fleet:
    """Finds timed plans, on one clock, with which no two robots come within a gap of each other.

    It succeeds if each robot has a way round every other's start and goal. The longest `search.timeout` among the
    planners holds for the whole call, once for every 20 robots.

    Args:
        jobs: Each a `(planner, start, goal)`. The robots may differ, and may share a planner.
        gap: The least metres between bodies.
        names: What errors call the robots; by default their indices.
        cancel: As for `Planner.plan`.
        progress: Called with a stage's name and the robots that are through it.

    Returns:
        The `plans`, the passing `orders`, the `delays` and the `waits`.

    Raises:
        InputError: A job is malformed or untimed, there are too many, or two starts or two goals are within the gap.
        PlanningError: There are no such plans, or none were found in time. It names the robots and the place.

    >>> from planner import Config, Planner, load_map
    >>> from planner.fleet import conflicts
    >>> timed = Planner(load_map("maps/office.yaml"), Config().updated({"motion.max_speed": 1}))
    >>> conflicts(plan_fleet([(timed, (6, 6), (14, 6)), (timed, (14, 6), (6, 6))]).plans)
    []
    """
    jobs, gap = _checked_jobs(jobs), values.metres("gap", gap)
    labels = (
        [f"robot {index}" for index in range(len(jobs))]
        if names is None
        else [f"robot {shown(name)}" for name in names]
    )
    if not len(set(labels)) == len(labels) == len(jobs):
        twice = next((f"; {label} comes twice" for label in labels if labels.count(label) > 1), "")
        raise InputError(f"each of the {len(jobs)} robots needs a name of its own{twice}")
    timeout = max((planner.config.search.timeout for planner, _, _ in jobs), default=0)
    deadline = Deadline(timeout * math.ceil(len(jobs) / _ROBOTS_A_TIMEOUT), cancel)
    robots = _robots(jobs, labels, gap, deadline, _counting(progress, "alone", len(jobs)))
    _check_ends(robots, gap)
    choices = by_priority(robots, _counting(progress, "together", len(jobs)))
    if choices is None:
        choices = in_turns(robots, _counting(progress, "in turns", len(jobs)))
    try:
        improve(choices, _counting(progress, "improving", len(jobs)))
    except PlanningError as error:
        if error.reason != "timeout":
            raise
    planned = [robot.routes.plan_for(choices[robot].schedule) for robot in robots]
    timetables = [robot.timetable(choices[robot]) for robot in robots]
    return Fleet(
        [plan for plan, _ in planned],
        passing_orders(timetables, [waypoints for _, waypoints in planned], gap),
        [choices[robot].cost - robot.alone.seconds for robot in robots],
        [
            wait
            for index, robot in enumerate(robots)
            for wait in waits_of(index, choices[robot].schedule, timetables, gap)
        ],
    )


def _among_others(gap: float) -> Manner:
    """A robot that replans is never quite where its last plan had it, so it needs room to give up."""
    return Manner({Room(gap + 0.12, 0.3): 0.0, Room(gap + 0.05, 0.1): 1.0, Room(gap, 0.0): 3.0}, detour_seconds=0.7)


def _in_a_fleet(gap: float) -> Manner:
    """A robot that runs late has its orders. The time that a detour takes to plan is better spent on priorities."""
    return Manner({Room(gap, 0.0): 0.0}, detour_seconds=3.0)


def _check_planner(what: str, given: Any) -> None:
    if not isinstance(given, Planner):
        raise InputError(f"{what} must be a Planner, not {shown(given)}")


def _checked_jobs(given: Iterable[Job]) -> list[Job]:
    jobs = values.listed("jobs", given, "(planner, start, goal)")
    if len(jobs) > limits.FLEET_ROBOTS:
        raise InputError(f"there are {len(jobs):,} robots; the limit is {limits.FLEET_ROBOTS:,}")
    for index, job in enumerate(jobs):
        if not isinstance(job, tuple | list) or len(job) != 3:
            raise InputError(f"job {index} must be (planner, start, goal), not {shown(job)}")
        _check_planner(f"the first part of job {index}", job[0])
    return jobs


def _counting(progress: Callable[[str, int], None] | None, stage: str, count: int) -> Callable[[], None]:
    """A stage may go through the robots more than once."""
    numbers = itertools.cycle(range(1, count + 1))
    return lambda: progress(stage, next(numbers)) if progress else None


def _robots(
    jobs: list[Job], names: list[str], gap: float, deadline: Deadline, on_step: Callable[[], None]
) -> list[Robot]:
    scratches, robots = {planner: Scratch(planner) for planner, _, _ in jobs}, []
    for name, (planner, start, goal) in zip(names, jobs):
        try:
            robots.append(Robot(name, scratches[planner], Trip(start, goal, {}), _in_a_fleet(gap), deadline))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except PlanningError as error:
            diagnosis: Diagnosis = dataclasses.replace(error.diagnosis, message=f"{name}: {error}")
            raise PlanningError(error.reason, diagnosis) from None
        on_step()
    return robots


def _check_ends(robots: list[Robot], gap: float) -> None:
    courses = [robot.alone.course for robot in robots]
    for word, ends in ("starts", [course.start for course in courses]), ("goals", [course.end for course in courses]):
        for (robot, end), (other, other_end) in itertools.combinations(zip(robots, ends), 2):
            if len(end.meetings(other_end, gap)):
                x, y = end.place(0)
                pair = f"{robot.name} and {other.name}"
                raise InputError(f"the {word} of {pair} are within {gap:g} m of each other, at ({x:.2f}, {y:.2f})")
