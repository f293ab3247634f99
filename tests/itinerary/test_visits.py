import dataclasses
import math

import numpy as np
import pytest
import shapely

from planner import InputError, Planner, PlanningError, Site
from planner.plans.excess import first_excess
from planner.tours import plan_tour
from tests.scenes import ROBOTS, floor
from tests.sites import enters, random_site, setback, site_of, speed_excess, zone
from tests.support import configured, judge

TIMED = {"motion.max_speed": 1.5}
KINDS = {"disc": {}, "reversing disc": {"robot.reverse": True}, **ROBOTS}
every_robot = pytest.mark.parametrize("settings", KINDS.values(), ids=KINDS)
STATIONS = {
    "home": {"x": 2, "y": 2, "yaw": 0},
    "dock": {"x": 13, "y": 7, "yaw": math.pi / 2, "approach": 1},
    "shelf": {"x": 8, "y": 2},
    "007": {"x": 4, "y": 7, "yaw": math.pi},
}
SITE = Site.from_dict({"stations": STATIONS})


@every_robot
def test_a_timed_tour_halts_at_each_station_and_docks(settings):
    planner = Planner(floor(16, 10), configured(settings | TIMED), SITE)
    names = ["007", "dock", "shelf"]
    tour = plan_tour(planner, "home", names, "home")
    plan, visited = tour.plan, [names[index] for index in tour.order]
    assert judge(planner.map, planner.config, plan, (2, 2, 0), (2, 2, 0)).faults == []
    assert first_excess(plan, plan.motion) is None
    for name, waypoint, time in zip([*visited, "home"], tour.arrivals, tour.arrival_times, strict=True):
        assert plan.sample([time])[0, :2] == pytest.approx(SITE.stations[name][:2])
        assert plan.speeds[waypoint] == 0
    docked = plan.stops[visited.index("dock")]
    assert plan.poses[docked - 8 : docked + 1, [0, 2]] == pytest.approx(np.tile([13, math.pi / 2], (9, 1)))
    assert plan.reverse[docked + 3] == (planner.config.robot.reverse and not planner.config.robot.holonomic)
    if planner.config.robot.holonomic:
        assert plan.poses[docked : docked + 9, [0, 2]] == pytest.approx(np.tile([13, math.pi / 2], (9, 1)))


def test_a_station_whose_approach_is_blocked_is_named():
    with pytest.raises(PlanningError, match="station 'dock'"):
        plan_tour(Planner(floor(16, 10, (12, 6.2, 14, 6.3)), site=SITE), "home", ["dock", "shelf"])


def test_a_name_stands_for_a_pose_and_brings_its_approach():
    planner = Planner(floor(16, 10), site=SITE)
    plan = planner.plan((2, 2, 0), (13, 7, math.pi / 2), approach=1).dumps()
    assert planner.plan("home", "dock").dumps() == planner.plan_many([("home", "dock")])[0].dumps() == plan
    assert planner.plan("home", "dock", approach=0).dumps() != plan
    assert planner.cost_field("shelf").plan("home").cost == pytest.approx(planner.cost_matrix(["home", "shelf"])[0, 1])
    with pytest.raises(InputError, match="no station 'Dok'; did you mean 'dock'"):
        planner.plan("home", "shelf", via=["Dok"])
    with pytest.raises(InputError, match="must be a Site"):
        planner.set_site("site.yaml")
    assert planner.site is SITE


@every_robot
@pytest.mark.parametrize("spacing", [0, 0.1])
def test_a_timed_plan_keeps_every_speed_limit(settings, spacing):
    rng, config, limited = np.random.default_rng(0), configured(settings | TIMED | {"export.spacing": spacing}), 0
    for _ in range(6):
        site = random_site(rng, (2, 2, 10, 6), 12, 1.5, kinds=("max_speed",))
        site = dataclasses.replace(
            site, zones=(*site.zones, *site_of(zone("all across", 5, 0, 7, 8, max_speed=0.4)).zones)
        )
        planner = Planner(floor(12, 8), config, site)
        plan = planner.plan((1.5, 1.5, 0), (10.5, 6.5, 1))
        assert speed_excess(plan, site) < 1.001
        assert planner.is_valid(plan) and first_excess(plan, plan.motion) is None
        limited += speed_excess(plan, site) > 0.99
    assert limited


def test_a_plan_is_slow_only_in_the_zone_and_one_that_speeds_there_is_invalid():
    planner = Planner(floor(20, 2), configured(TIMED | {"export.spacing": 0}))
    fast = planner.plan((1, 1), (19, 1))
    planner.set_site(site_of(zone("crossing", 9, 0, 11, 2, max_speed=0.5)))
    assert planner.plan((1, 1), (19, 1)).duration == pytest.approx(fast.duration + 2 / 0.5 - 2 / 1.5 + 4 / 3, abs=0.1)
    verdict = planner.is_valid(fast)
    assert verdict.zone == "crossing" and verdict.place == pytest.approx((9, 1), abs=0.02)
    assert planner.is_valid(fast, start=(11.5, 1))


@every_robot
def test_an_approach_goes_with_a_one_way_zone_and_never_against_it(settings):
    planner = Planner(floor(16, 10), configured(settings), site_of(zone("lane", 8, 4, 12, 6, direction=0)))
    assert planner.is_valid(planner.plan((2, 5, 0), (10, 5, 0), approach=1))
    with pytest.raises(PlanningError, match="approach"):
        planner.plan((2, 5, 0), (11.5, 5, math.pi), approach=1)


@every_robot
@pytest.mark.parametrize("timing", [{}, TIMED], ids=["untimed", "timed"])
def test_smoothing_enters_no_zone_that_the_search_went_round(settings, timing):
    rng, config = np.random.default_rng(0), configured(settings | timing)
    for _ in range(15):
        site = random_site(rng, (3, 2, 9, 6), 6, 1.0, kinds=("max_speed", "cost"))
        ends = (1.5, rng.uniform(2, 6), 0), (10.5, rng.uniform(2, 6), 0)
        raw, smooth = (
            Planner(floor(12, 8), config.updated({"smoothing.enabled": on}), site).plan(*ends) for on in (False, True)
        )
        for one in site.zones:
            polygon = shapely.Polygon(one.polygon)
            if (one.cost or one.max_speed < 1) and not enters(raw, polygon.buffer(0.075).exterior.coords):
                assert not enters(smooth, one.polygon)


def test_a_timed_disc_does_not_curve_to_its_goal_against_a_one_way_zone():
    rng, config = np.random.default_rng(0), configured(TIMED)
    for _ in range(10):
        site = random_site(rng, (2, 2, 10, 6), 6, 1.3, kinds=("direction",))
        planner = Planner(floor(12, 8), config, site)
        for query in rng.uniform((1, 1, -3), (11, 7, 3), (20, 2, 3)):
            assert setback(planner.plan(*query), site) <= 0.2


@every_robot
@pytest.mark.parametrize("via", [[], [(9.2, 2.5)]])
def test_an_approach_that_loses_ground_in_a_one_way_zone_leaves_less_setback_to_the_search(settings, via):
    site = site_of(zone("lane", 3, 0, 14, 7, direction=0))
    planner = Planner(floor(16, 10), configured(settings), site)
    for x in 9.15, 9.2, 9.25, 9.3:
        assert setback(planner.plan((x, 1, 1.57), (9, 5, 1.7), via, approach=1), site) <= 0.2
