"""The cheapest order in which to visit stops, on costs that may differ by direction."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from planner.base import values
from planner.base.arrays import Floats
from planner.base.errors import Diagnosis, InputError, PlannerFault, PlanningError, shown
from planner.core import Planner
from planner.maps.site import Place, located
from planner.maps.site_parts import Station
from planner.plans.plan import Plan

MOST_EXACT_STOPS = 12
_PLANNED_NEIGHBOURS = 8
_SOLVER_ITERATIONS = 1200  # a count, since a time limit would give another order on another machine
_SOLVER_UNITS = 1_000_000  # it takes whole numbers, and the dearest leg gets this many


class Tour(NamedTuple):
    order: list[int]
    """The indices of the stops, as they are visited."""
    plan: Plan
    arrivals: list[int]
    """The plan's waypoint at each of them, and then at the goal if there is one."""

    @property
    def arrival_times(self) -> list[float] | None:
        """Seconds from the start at each of `arrivals`; None if the plan is untimed."""
        return None if self.plan.times is None else self.plan.times[self.arrivals].tolist()


def plan_tour(planner: Planner, start: Place, stops: Iterable[Place], goal: Place | None = None) -> Tour:
    """Finds the `best_order`, and the one plan that `planner.visit` makes of it.

    Args:
        planner, start, stops, goal: As for `best_order`.

    Returns:
        The tour. Without a `goal`, the last stop is the plan's goal, and so is not among `plan.stops`.

    Raises:
        InputError: As for `best_order`, or there is neither a stop nor a goal.
        PlanningError: A stop cannot be reached. The message names it.

    >>> tour = plan_tour(office, (2, 2), [(18, 10), (4, 6)])
    >>> tour.order, tour.plan.poses[tour.arrivals, :2].round(2).tolist()
    ([1, 0], [[4.0, 6.0], [18.0, 10.0]])
    """
    places = values.pose_list("stops", stops)
    order = best_order(planner, start, places, goal)
    plan = planner.visit(start, [*(places[index] for index in order), *([] if goal is None else [goal])])
    return Tour(order, plan, [*plan.stops, len(plan.poses) - 1])


def best_order(planner: Planner, start: Place, stops: Iterable[Place], goal: Place | None = None) -> list[int]:
    """Orders stops by `planner.duration_matrix` or, if plans are untimed, by `planner.cost_matrix`.

    That is exact up to 12 stops, and takes PyVRP beyond. The same query always gets the same order.

    Args:
        planner: The robot on its map and site.
        start: Where the tour starts.
        stops: Poses, or stations or their names.
        goal: Where it ends; by default at whichever stop is cheapest.

    Returns:
        The indices of `stops`, in the order in which to visit them.

    Raises:
        InputError: A pose is malformed, or there are more than 12 stops and the extra `tours` is not installed.
        PlanningError: No tour visits every stop, or a search ran out of time. The message names the stop.

    >>> best_order(office, (2, 2), [(18, 10), (4, 6), (10, 6)])
    [1, 2, 0]
    """
    site = planner.site
    places: list[Place] = [
        located(site, place) for place in (start, *values.pose_list("stops", stops), *([] if goal is None else [goal]))
    ]
    count = len(places) - 1 - (goal is not None)
    roles = ["start", *(f"stop {index}" for index in range(count)), "goal"]
    names = [_named(role, place) for role, place in zip(roles, places)]
    solve = _exact_order if count <= MOST_EXACT_STOPS else _Solver().order
    matrix = planner.cost_matrix if planner.config.motion.max_speed is None else partial(_seconds, planner, count)
    costs = matrix(places)
    if planner.config.search.goal_tolerance and np.isinf(costs).any():
        costs = matrix(_as_reached(planner, places))
    if missing := _missing_leg(costs, count):
        raise _no_tour(planner, places, names, *missing)
    # The start and the end become one place: legs from it leave the start, and legs to it reach the end.
    cycle_costs = costs[: count + 1, : count + 1].copy()
    cycle_costs[1:, 0] = 0.0 if goal is None else costs[1:-1, -1]
    order = solve(cycle_costs) if count else []
    # A robot with a heading may lack a leg although a chain of others joins its ends.
    for leg in zip([0, *order], [*order, *([] if goal is None else [count + 1])]):
        if costs[leg] == math.inf:
            raise _no_tour(planner, places, names, *leg)
    return [stop - 1 for stop in order]


def _seconds(planner: Planner, count: int, places: list[Place]) -> Floats:
    """Of the legs that a tour can have. With many stops, only those between neighbours are planned."""
    is_leg = np.ones((len(places),) * 2, np.bool_)
    is_leg[:, 0] = is_leg[count + 1 :] = False
    if count <= MOST_EXACT_STOPS:
        return np.nan_to_num(planner.duration_matrix(places, pairs=is_leg), nan=0.0, posinf=math.inf)
    costs = planner.cost_matrix(places)
    ranks = [costs.argsort(axis, "stable").argsort(axis) for axis in (0, 1)]
    seconds = planner.duration_matrix(places, pairs=is_leg & (np.minimum(*ranks) <= _PLANNED_NEIGHBOURS))
    is_known = np.isfinite(seconds + costs) & (costs > 0)
    # The others are taken to lie on the line that fits the known ones best.
    design = np.column_stack([costs[is_known], np.ones(is_known.sum())])
    rate, overhead = np.linalg.lstsq(design, seconds[is_known], rcond=None)[0].clip(1e-9)
    return np.where(np.isnan(seconds), rate * costs + overhead, seconds)


def _as_reached(planner: Planner, places: list[Place]) -> list[Place]:
    """The robot leaves a stop from where the tolerance has moved it."""
    reached = places[:1]
    for place, plan in zip(places[1:], planner.plan_many((places[0], place) for place in places[1:])):
        if isinstance(plan, PlannerFault):
            raise plan
        if isinstance(plan, Plan) and plan.goal_offset:
            x, y, yaw = plan.poses[-1].tolist()
            place = dataclasses.replace(place, x=x, y=y) if isinstance(place, Station) else (x, y, yaw)[: len(place)]
        reached.append(place)
    return reached


def _named(role: str, place: Place) -> str:
    x, y, _ = values.pose(role, place)
    if isinstance(place, Station):
        return f"station {shown(place.name)}"
    return f"{'' if role.startswith('stop') else 'the '}{role} ({x:.2f}, {y:.2f})"


def _missing_leg(costs: Floats, count: int) -> tuple[int, int] | None:
    """Two places between which every tour needs a path, and there is none."""
    no_path = np.isinf(costs)
    needed = no_path & no_path.T  # one of any two stops comes before the other
    needed[0], needed[:, count + 1 :] = no_path[0], no_path[:, count + 1 :]
    legs = np.argwhere(needed)
    return (int(legs[0, 0]), int(legs[0, 1])) if len(legs) else None


def _no_tour(planner: Planner, places: list[Place], names: list[str], origin: int, target: int) -> PlanningError:
    message = f"{names[target]} cannot be reached from {names[origin]}"
    try:
        planner.plan(places[origin], places[target], approach=None if planner.config.motion.max_speed else 0)
    except PlanningError as error:
        return PlanningError(error.reason, dataclasses.replace(error.diagnosis, message=f"{message}: {error}"))
    return PlanningError("start_blocked", Diagnosis(f"{message}, where the robot does not fit"))


def _scaled(cycle_costs: Floats) -> Any:
    """The costs in the solver's units, in which a missing leg costs more than any tour without one."""
    has_path = np.isfinite(cycle_costs)
    scaled = cycle_costs * (_SOLVER_UNITS / (cycle_costs[has_path].max() or 1))
    return np.where(has_path, scaled, _SOLVER_UNITS * (len(cycle_costs) + 1))


def _exact_order(cycle_costs: Floats) -> list[int]:
    """Held and Karp, "A dynamic programming approach to sequencing problems" (1962).

    `least[visited, last]` is the cost of the cheapest path through a set of stops that ends at one of them.
    """
    costs, count = _scaled(cycle_costs), len(cycle_costs) - 1
    bits = 1 << np.arange(count)
    least = np.full((1 << count, count), math.inf)
    least[bits, np.arange(count)] = costs[0, 1:]
    for visited in range(1, 1 << count):
        onward = np.flatnonzero(visited & bits == 0)
        least[visited | bits[onward], onward] = (least[visited, :, None] + costs[1:, onward + 1]).min(axis=0)
    order, visited = [0], (1 << count) - 1
    while visited:
        last = int(np.argmin(least[visited] + costs[1:, order[-1]]))
        order.append(last + 1)
        visited ^= 1 << last
    return order[:0:-1]


class _Solver:
    """PyVRP: Wouda, Lan and Kool, "PyVRP: a high-performance VRP solver package" (2024).

    It is imported before the matrix is made, so that a missing extra is reported at once.
    """

    def __init__(self) -> None:
        try:
            import pyvrp
        except ImportError:
            raise InputError(
                f"ordering more than {MOST_EXACT_STOPS} stops needs PyVRP: pip install 'octile-planner[tours]'"
            ) from None
        self._pyvrp: Any = pyvrp

    def order(self, cycle_costs: Floats, stop: Any = None) -> list[int]:
        """`stop` is one of PyVRP's stopping criteria."""
        pyvrp, costs, stops = self._pyvrp, np.rint(_scaled(cycle_costs)).astype(np.int64), range(1, len(cycle_costs))
        # Python 3.10 gets PyVRP 0.11, in which a client holds its own coordinates. The matrix overrides them.
        has_locations = hasattr(pyvrp, "Location")
        if has_locations:
            places = [[pyvrp.Location(0, 0)] * len(costs), [pyvrp.Client(index) for index in stops], [pyvrp.Depot(0)]]
        else:
            places = [[pyvrp.Client(0, 0) for _ in stops], [pyvrp.Depot(0, 0)]]
        problem = pyvrp.ProblemData(*places, [pyvrp.VehicleType()], [costs], [np.zeros_like(costs)])
        stop = stop or pyvrp.stop.MaxIterations(_SOLVER_ITERATIONS)
        (route,) = pyvrp.solve(problem, stop, seed=0, collect_stats=False).best.routes()
        return [visit.idx + 1 for visit in route if visit.is_client()] if has_locations else list(route.visits())
