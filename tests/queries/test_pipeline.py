"""No plan leaves unchecked, whatever a planner makes."""

import re

import numpy as np
import pytest

from planner import PlannerFault
from planner.motion.steps import spaced
from planner.planners.grid.router import GridPlanner
from planner.planners.hybrid.router import HybridPlanner
from planner.planners.protocol import Route
from planner.plans.path import Path
from tests.scenes import DUBINS, MECANUM, SPINNER, floor, planner_for
from tests.sites import site_of, zone

START, GOAL = (1, 1, 0), (7, 1, 0)
IN_THE_WAY = 3.5, 0, 4.5, 2


def straight_on(planner, request):
    (start, yaw), (goal, _) = request.poses
    return Route(Path.straight(start, goal, yaw, abs(goal - start), planner.scene.model), request.poses, 0.0)


@pytest.mark.parametrize("timing", [{}, {"motion.max_speed": 1}], ids=["untimed", "timed"])
@pytest.mark.parametrize("robot", [{}, {"robot.radius": 0}, DUBINS, SPINNER, MECANUM])
@pytest.mark.parametrize("hazard", ["obstacle", "unmapped", "keepout", "one-way"])
def test_a_planners_line_through_a_hazard_is_withheld(monkeypatch, hazard, robot, timing):
    monkeypatch.setattr(GridPlanner, "route", straight_on)
    monkeypatch.setattr(HybridPlanner, "route", straight_on)
    planner = planner_for(
        floor(8, 5, IN_THE_WAY, value={"obstacle": 100, "unmapped": -1}.get(hazard, 0)), robot | timing
    )
    if rule := {"keepout": {"keepout": True}, "one-way": {"direction": 3.14}}.get(hazard):
        planner.set_site(site_of(zone("pit", *IN_THE_WAY, **rule)))
    with pytest.raises(PlannerFault, match=f"{hazard}.*withheld") as caught:
        planner.plan(START, GOAL)
    assert 2.9 < float(re.search(r"at \((.*?),", str(caught.value))[1]) < 3.75


@pytest.mark.parametrize("kind", [GridPlanner, HybridPlanner])
@pytest.mark.parametrize("moved", [0, 9, -1], ids=["first", "later", "last"])
def test_waypoints_that_their_motions_or_their_ends_belie_are_withheld(monkeypatch, kind, moved):
    """The motions that are left are safe, but the poses that a robot would get are joined through the wall."""
    route_of = kind.route

    def with_a_gap(planner, request):
        route = route_of(planner, request)
        kept = {0: np.s_[-9:], -1: np.s_[:9]}.get(moved, np.r_[:9, -9:0])
        route.path.waypoints = spaced(route.path, 2.0).waypoints[kept].copy()
        route.path.waypoints[["length", "turn"]][-1] = 0.0, 0.0
        return route

    monkeypatch.setattr(kind, "route", with_a_gap)
    with pytest.raises(PlannerFault, match="withheld"):
        planner_for(floor(8, 5, IN_THE_WAY), DUBINS if kind is HybridPlanner else {}).plan(START, GOAL)
