import math
import pickle

import numpy as np
import pytest

from planner import OccupancyMap, Planner, PlanningError
from planner.keepout import with_keepout
from planner.maps.site import Site
from tests.answers import BLOCKED, Answers
from tests.scenes import ROBOTS, floor
from tests.sites import (
    enters,
    overlapped,
    random_site,
    rectangle,
    samples,
    set_site,
    setback,
    site_of,
    sited,
    zone,
)
from tests.support import MAY_OVERHANG, configured, judge

EVERY_ROBOT = {"disc": {}, **ROBOTS}
every_robot = pytest.mark.parametrize("settings", EVERY_ROBOT.values(), ids=EVERY_ROBOT)


@every_robot
def test_no_plan_goes_against_a_one_way_zone_or_into_a_keepout(settings):
    rng, occupancy, answers = np.random.default_rng(1), floor(12, 9, (5, 3, 6, 6)), Answers(*BLOCKED, "timeout")
    config = configured(settings | {"search.timeout": 0.3})
    for _ in range(4):
        site = random_site(rng, (2, 2, 10, 7), 6, 1.3)
        planner = sited(occupancy, config, site)
        walled = OccupancyMap(np.where(overlapped(occupancy, site), 100, occupancy.data), 0.05)
        for start, goal in rng.uniform((1, 1, -3), (11, 8, 3), (5, 2, 3)):
            if not (plan := answers.to(planner.plan, start, goal)):
                continue
            assert planner.is_valid(plan)
            assert setback(plan, site) <= 0.2
            assert plan.escape_length or judge(walled, config, plan, start, goal).faults == []
    answers.assert_plans(12)


@every_robot
def test_two_opposite_lanes_give_keep_right_traffic(settings):
    site = site_of(zone("east", 4, 0, 16, 3, direction=0), zone("west", 4, 3, 16, 6, direction=3.14))
    planner = sited(floor(20, 6), configured(settings), site)
    for start, goal, side in ((1.5, 4, 0), (18.5, 4, 0), -1), ((18.5, 2, math.pi), (1.5, 2, math.pi), 1):
        points, _ = samples(planner.plan(start, goal))
        assert (side * (points[abs(points.real - 10) < 5].imag - 3) > 0).all()


@every_robot
@pytest.mark.parametrize("direction", [1.57, 1.5708, -1.57])
def test_a_one_way_zone_may_be_crossed_square_in_both_senses(settings, direction):
    planner = sited(floor(10, 5), configured(settings), site_of(zone("lane", 3, 0, 7, 5, direction=direction)))
    for start, goal in ((2, 2.51, 0), (8, 2.51, 0)), ((8, 2.51, 3.1416), (2, 2.51, 3.1416)):
        plan = planner.plan(start, goal)
        assert plan.length < 6.1 and planner.is_valid(plan)


def test_ends_off_their_cells_centres_cross_a_lane_straight_and_the_matrix_agrees():
    planner = sited(floor(10, 5), configured(), site_of(zone("lane", 0, 0, 10, 5, direction=0)))
    ends = (5.04, 1), (5.04, 4)
    assert planner.plan(*ends).length == pytest.approx(3)
    assert planner.cost_matrix(ends)[0, 1] == pytest.approx(planner.plan(*ends).cost)
    assert planner.cost_field(ends[1]).plan(ends[0]).length == pytest.approx(3)


@every_robot
def test_a_station_just_outside_a_lane_can_be_left_and_reached_against_the_lane(settings):
    planner = sited(floor(14, 1.2), configured(settings), site_of(zone("lane", 5, 0, 9, 2, direction=0)))
    for start, goal in (4.99, 2), (12, 9.01):
        plan = planner.plan((start, 0.6, math.pi), (goal, 0.6, math.pi))
        assert plan.length == pytest.approx(3, abs=0.05) and planner.is_valid(plan)


def test_a_reversing_robot_goes_by_its_direction_of_travel():
    planner = sited(floor(10, 1.2), configured(ROBOTS["cart"]), site_of(zone("lane", 0, 0, 10, 2, direction=0)))
    assert planner.plan((2, 0.6, math.pi), (8, 0.6, math.pi)).reverse[1:].all()
    with pytest.raises(PlanningError, match="one-way zone 'lane'"):
        planner.plan((8, 0.6, math.pi), (2, 0.6, math.pi))


@pytest.mark.parametrize("gain", [0.95, 1.05])
def test_a_slow_zone_is_skirted_exactly_when_that_is_quicker(gain):
    config, ends, sides = configured({"costmap.inflation_radius": 0}), ((1, 5), (19, 5)), (8, 3, 12, 7)
    round_it = 2 * math.hypot(7, 2) + 4
    speed = 4 / (round_it * (1 + 1.4 * (gain - 1)) - 14)  # the grid's ways are some per cent longer than lines
    plan = sited(floor(20, 10), config, site_of(zone("slow", *sides, max_speed=speed))).plan(*ends)
    assert enters(plan, rectangle(*sides)) == (gain < 1)


@every_robot
@pytest.mark.parametrize("rule", [{"cost": 30}, {"max_speed": 0.1}])
def test_smoothing_stays_out_of_a_zone_that_the_search_went_round(settings, rule):
    site, ends = site_of(zone("zone", 4, 3, 8, 5, **rule)), ((1, 4, 0), (11, 4.2, 0))
    raw = sited(floor(12, 8), configured(settings | {"smoothing.enabled": False}), site).plan(*ends)
    smooth = sited(floor(12, 8), configured(settings), site).plan(*ends)
    assert enters(smooth, rectangle(4, 3, 8, 5)) <= enters(raw, rectangle(4, 3, 8, 5))
    assert not enters(smooth, rectangle(4.3, 3.3, 7.7, 4.7))


@every_robot
@pytest.mark.parametrize(("rule", "kind"), [({"direction": 3.14}, "one-way"), ({"keepout": True}, "keepout")])
def test_errors_and_checks_name_the_zone_that_is_in_the_way(settings, rule, kind):
    site = site_of(
        zone("aside", 2, 0, 2.5, 0.5, **rule), zone("gate", 5, 0, 6, 4, **rule), zone("x", 0, 0, 1, 1, cost=9)
    )
    config, ends = configured(settings), ((2, 2, 0), (8, 2, 0))
    planner = sited(floor(10, 4), config, site)
    with pytest.raises(PlanningError) as caught:
        planner.plan(*ends)
    verdict = planner.is_valid(Planner(floor(10, 4), config).plan(*ends))
    set_site(planner, None)  # the error still explains the site that it met
    assert str(caught.value).endswith(f"closed by {kind} zone 'gate'")
    assert not verdict and verdict.zone == "gate" and f"{kind} zone 'gate'" in verdict.problem
    assert planner.plan(*ends).length == pytest.approx(6, abs=0.1)


def test_a_goal_in_a_keepout_names_it():
    with pytest.raises(PlanningError, match="keepout zone 'pit'"):
        sited(floor(10, 4), configured(), site_of(zone("pit", 7, 1, 9, 3, keepout=True))).plan((2, 2), (8, 2))


def test_a_goal_behind_a_one_way_zone_moves_within_its_tolerance():
    planner = sited(floor(10, 4), configured(), site_of(zone("gate", 5, 0, 6, 4, direction=3.14)))
    assert planner.plan((2, 2), (6.5, 2), goal_tolerance=2).goal_offset == pytest.approx(1.5, abs=0.06)


@every_robot
def test_a_start_in_a_keepout_zone_drives_out_the_way_that_a_one_way_zone_allows(settings):
    site = site_of(zone("pit", 4, 0, 7, 5, keepout=True), zone("lane", 3, 0, 8, 5, direction=0))
    planner = sited(floor(12, 5), configured(settings), site)
    plan = planner.plan((4.5, 2.5, 0), (10, 2.5, 0))
    assert plan.escape_length > 2.5 and planner.is_valid(plan) and setback(plan, site) < 0.01


def test_a_cost_zone_is_never_a_wall_and_leaves_unknown_space_unknown():
    site = site_of(zone("rough", 0, 0, 3, 1, cost=99, max_speed=0.4))
    costmap = sited(
        OccupancyMap([[0, -1, 10, 0]], 1.0), configured({"costmap.lethal_threshold": 50} | MAY_OVERHANG), site
    ).costmap
    assert costmap.costs.tolist() == [[249, 255, 249, 0]]
    assert costmap.speed_limits.tolist() == [[0.4, 0.4, 0.4, math.inf]]


def test_the_map_a_keepout_mask_and_the_site_never_erase_one_another():
    occupancy = with_keepout(OccupancyMap([[0, 0, 0, 0]], 1.0), OccupancyMap([[100]], 1.0))
    planner = sited(occupancy, configured(), site_of(zone("pit", 1, 0, 2, 1, keepout=True)))
    planner.update([[0, 0, 0, 100]], 0, 0)
    assert pickle.loads(pickle.dumps(planner)).map.data.tolist() == [[100, 100, 0, 100]]
    set_site(planner, site_of(zone("pit", 2, 0, 4, 1, keepout=True)))
    assert planner.map.data.tolist() == [[100, 0, 100, 100]]
    set_site(planner, Site())
    assert planner.map.data.tolist() == [[100, 0, 0, 100]]
