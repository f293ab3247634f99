"""Goals whose heading is free, or may be either way round."""

from __future__ import annotations

import math
from functools import partial

from planner.base.arrays import angle_between
from planner.itinerary.stops import Itinerary
from planner.planners.protocol import RoutePlanner, UntilTimeout
from planner.plans.plan import Plan
from planner.queries.pipeline import Pipeline
from planner.replanning.switching import PlanComparison, if_found

_SAME = 2e-5  # metres and radians: what six decimals in a file can do


def planned(
    planner: RoutePlanner, itinerary: Itinerary, previous: Plan | None, known: PlanComparison | None
) -> tuple[Plan, PlanComparison]:
    """As `Pipeline.plan`, with the heading that the itinerary's `goal_heading_mode` allows."""
    x, y, yaw = itinerary.stops[-1].pose
    if itinerary.goal_heading_mode == "fixed" or math.isnan(yaw):
        return Pipeline(planner, itinerary).plan(previous, known)

    def facing(heading: float) -> tuple[Plan, PlanComparison]:
        stops = [*itinerary.stops[:-1], itinerary.stops[-1]._replace(pose=(x, y, heading))]
        return Pipeline(planner, itinerary._replace(stops=stops)).plan(previous, known)

    if itinerary.goal_heading_mode == "free":
        return facing(math.nan)
    ways = yaw, math.remainder(yaw + math.pi, math.tau)
    if previous is not None and math.dist(previous.poses[-1, :2], (x, y)) <= itinerary.tolerance_m + _SAME:
        for way in (way for way in ways if angle_between(way, previous.poses[-1, 2]) <= _SAME):
            if kept := if_found(partial(facing, way)):  # a replan does not change its mind
                return kept
    # The plan to any heading shows which way round is likelier, and whether the other could be clearly better.
    free = facing(math.nan)[0]
    likely, other = sorted(ways, key=lambda way: angle_between(way, free.poses[-1, 2]))
    if not (best := if_found(lambda: facing(likely))):
        return facing(other)
    if _price(best[0]) > _price(free) * (1 + planner.scene.config.search.switch_margin):
        with UntilTimeout():
            best = min(best, if_found(lambda: facing(other)) or best, key=lambda found: _price(found[0]))
    return best


def _price(plan: Plan) -> float:
    return plan.cost if plan.duration is None else plan.duration
