import itertools
import sys

import numpy as np
import pytest

from planner import InputError, PlanningError, tours
from planner.maps.site import Site
from planner.tours import best_order, plan_tour
from tests.scenes import SPINNER, floor, planner_for
from tests.sites import site_of, sited, zone
from tests.support import configured
from tests.warehouse import ROBOTS as CARRIERS
from tests.warehouse import warehouse


@pytest.fixture(scope="module")
def lanes():
    site = site_of(zone("east", 2, 0, 8, 3, direction=0), zone("west", 2, 3, 8, 6, direction=3.14))
    return sited(floor(10, 6), configured(), site)


@pytest.mark.parametrize("has_goal", [False, True])
@pytest.mark.parametrize("count", [0, 1, 2, 5, 9])
def test_the_order_is_as_cheap_as_brute_force_finds(lanes, count, has_goal):
    start, *stops, goal = places = np.random.default_rng(count).uniform(0.5, (9.5, 5.5), (count + 2, 2))
    costs, end = lanes.cost_matrix(places), [count + 1] * has_goal
    order = best_order(lanes, start, stops, goal if has_goal else None)
    tours = np.array(
        [[0, *visits, *end] for visits in [np.add(order, 1), *itertools.permutations(range(1, count + 1))]]
    )
    totals = costs[tours[:, :-1], tours[:, 1:]].sum(axis=1)
    assert sorted(order) == list(range(count)) and totals[0] == pytest.approx(totals.min())


def test_the_solver_follows_a_one_way_corridor():
    pytest.importorskip("pyvrp")
    planner = sited(floor(22, 1), configured(), site_of(zone("lane", 0, 0, 22, 1, direction=0)))
    xs = np.random.default_rng(0).permutation(20) + 1.0
    assert best_order(planner, (0.5, 0.5), [(x, 0.5) for x in xs]) == np.argsort(xs).tolist()


def test_an_unreachable_station_is_named_with_the_zone_that_cuts_it_off():
    stations = {"near": {"x": 2, "y": 1}, "far": {"x": 8, "y": 1}}
    site = Site.from_dict({"stations": stations, "zones": [zone("gate", 5, 0, 6, 2, direction=3.14)]})
    with pytest.raises(PlanningError, match=r"station 'far' cannot be reached from the start .*zone 'gate'"):
        best_order(sited(floor(10, 2), configured(), site), (1, 1), site.stations.values())


def test_a_missing_extra_is_named(lanes, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvrp", None)
    with pytest.raises(InputError, match=r"octile-planner\[tours\]"):
        best_order(lanes, (1, 1), [(1, 2)] * 13)


@pytest.mark.parametrize("robot", [{}, SPINNER], ids=["disc", "spinner"])
def test_a_start_that_touches_a_wall_and_stops_that_the_tolerance_moves_get_an_order(robot):
    room = floor(10, 5, (5.9, 2, 6.3, 3))
    assert best_order(planner_for(room, robot), (2, 0.26 if not robot else 0.34, 0), [(8, 2), (4, 2)]) == [1, 0]
    lenient = planner_for(room, robot | {"search.goal_tolerance": 0.8})
    # With a goal, every stop must be left again, so the order does not depend on which is dearest to leave.
    assert best_order(lenient, (1, 2), [(9, 2), (6.1, 2.5), (3, 4.9)], goal=(9, 1)) == [2, 1, 0]
    with pytest.raises(PlanningError, match=r"stop 1 .* is in an obstacle"):
        best_order(planner_for(room, robot), (1, 2), [(9, 2), (6.1, 2.5)])


def test_a_timed_tour_is_ordered_by_its_seconds_docking_included():
    occupancy, site = warehouse(0)
    planner = sited(occupancy, configured(CARRIERS["forklift"] | {"motion.max_speed": 1.5}), site)
    start, *stops = "d26", "d19", "d29", "d27", "d21"
    least = min(planner.visit(start, order).duration for order in itertools.permutations(stops))
    assert plan_tour(planner, start, stops).plan.duration == pytest.approx(least)


def test_a_long_timed_tour_is_nearly_as_quick_as_with_every_leg_planned():
    pytest.importorskip("pyvrp")
    planner = sited(floor(20, 12, (9, 0, 10, 9)), configured({"motion.max_speed": 1}), None)
    places = [place for place in np.random.default_rng(0).uniform(1, (19, 11), (24, 2)) if abs(place[0] - 9.5) > 1]
    seconds = planner.duration_matrix(places)
    seconds[:, 0] = 0
    order, best = [0, *np.add(best_order(planner, places[0], places[1:]), 1)], [0, *tours._Solver().order(seconds)]
    assert seconds[order[:-1], order[1:]].sum() <= 1.01 * seconds[best[:-1], best[1:]].sum()
