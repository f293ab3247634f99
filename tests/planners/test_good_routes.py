"""Routes that a site's engineer would accept."""

import cmath
import itertools
import math

import numpy as np
import pytest
import shapely

from planner import OccupancyMap, Planner, PlanningError, Site
from tests import doors
from tests.judge import pairs
from tests.scenes import CART, ROBOTS, box, faultless, floor
from tests.sites import cell_points, lane_overlap, rectangle, samples, setback, site_of, speed_excess, zone
from tests.support import configured, judge
from tests.warehouse import ROBOTS as CARRIERS
from tests.warehouse import warehouse

TIMED = {"motion.max_speed": 1.5}
EVERY_ROBOT = {"disc": {}, "timed disc": TIMED, **ROBOTS}
every_robot = pytest.mark.parametrize("settings", EVERY_ROBOT.values(), ids=EVERY_ROBOT)


def turned(points, degrees, about):
    return pairs(
        about + np.array([complex(*point) for point in points]) * cmath.rect(1, math.radians(degrees))
    ).tolist()


def track(plan):
    return shapely.LineString(plan.poses[:, :2])


@pytest.mark.parametrize("off_square", [0.01, -0.01, 0.5, -0.5])
@pytest.mark.parametrize(
    "settings", [{"robot.reverse": True}, CART, ROBOTS["mecanum"]], ids=["disc", "cart", "mecanum"]
)
def test_a_dock_off_square_in_a_one_way_aisle_is_entered_and_left_by_its_line(settings, off_square):
    dock = {"x": 8, "y": 6, "yaw": math.pi / 2 + off_square, "approach": 1}
    site = Site.from_dict({"stations": {"dock": dock}, "zones": [zone("aisle", 0, 0, 16, 7, direction=0)]})
    planner = Planner(floor(16, 7), configured(settings), site)
    plan = planner.visit((2, 2, 0), ["dock", (14, 2, 0)])
    entry = shapely.Point(8 + math.sin(off_square), 6 - math.cos(off_square))
    for part in plan.poses[: plan.stops[0] + 1], plan.poses[plan.stops[0] :]:
        assert shapely.LineString(part[:, :2]).distance(entry) < 1e-4
    assert planner.is_valid(plan) and setback(plan, site) <= 0.2


@pytest.mark.parametrize("degrees", [1, -1, 2.5, 7, 30])
@pytest.mark.parametrize("settings", [{}, TIMED, ROBOTS["spinner"]], ids=["disc", "timed disc", "spinner"])
def test_a_one_way_aisle_off_the_grid_is_crossed_straight_from_door_to_door(settings, degrees):
    along, middle = cmath.rect(1, math.radians(degrees)), 5 + 5j
    places = (cell_points(floor(10, 10)) - middle) / along
    is_wall = (abs(abs(places.imag) - 1.6) < 0.1) & (abs(places.real) > 0.5)
    site = site_of(
        {"polygon": turned(rectangle(-9, -1.5, 9, 1.5), degrees, middle), "direction": math.radians(degrees)}
    )
    planner = Planner(OccupancyMap(is_wall * 100, 0.05), configured(settings), site)
    for ends in itertools.permutations(turned([(0, -3), (0, 3)], degrees, middle)):
        plan = planner.plan(*ends)
        assert track(plan).hausdorff_distance(shapely.LineString(ends)) < 0.04 and planner.is_valid(plan)


@pytest.mark.parametrize(("behind", "is_allowed"), [(0.19, True), (0.21, False)])
def test_check_allows_a_setback_of_a_fifth_of_a_metre_in_all(behind, is_allowed):
    planner = Planner(floor(10, 6))
    plan = planner.plan((5, 1), (5 - behind, 5), via=[(5 - behind / 2, 3)])
    planner.set_site(site_of(zone("aisle", 0, 0, 10, 6, direction=0), zone("up", 0, 0, 10, 6, direction=1.4)))
    verdict = planner.is_valid(plan)
    assert (bool(verdict), verdict.zone) == (is_allowed, None if is_allowed else "aisle")


@pytest.mark.parametrize("settings", [{}, ROBOTS["spinner"]], ids=["disc", "spinner"])
def test_a_goal_just_behind_is_reached_but_short_steps_back_do_not_add_up(settings):
    planner = Planner(floor(10, 6), configured(settings), site_of(zone("aisle", 0, 0, 10, 6, direction=0)))
    for x in np.linspace(5, 5.2, 7):
        assert planner.plan((x, 1), (x - 0.15, 5)).length < 4.1
    for plan_it in planner.visit, lambda start, stops: planner.plan(start, stops[-1], stops[:-1]):
        with pytest.raises(PlanningError, match="one-way zone 'aisle'"):
            plan_it((5, 1), [(4.85, 3), (4.7, 5)])


@every_robot
@pytest.mark.parametrize("rule", [{"max_speed": 0.3}, {"cost": 80}, {"direction": math.pi}], ids=lambda rule: min(rule))
@pytest.mark.parametrize("degrees", [0, 7, 30])
def test_a_route_skirts_a_zone_smoothly_and_with_room(settings, rule, degrees):
    polygon, yaw = turned(rectangle(-4, -0.97, 4, 4), degrees, 9 + 9j), math.radians(degrees)
    rule = {"direction": yaw - math.pi} if "direction" in rule else rule
    start, goal = ((*place, yaw) for place in turned([(-7.5, 0), (7.5, 0)], degrees, 9 + 9j))
    plan = Planner(floor(18, 18), configured(settings), site_of({"polygon": polygon, **rule})).plan(start, goal)
    assert track(plan).distance(shapely.Polygon(polygon)) > 0.04
    assert abs(np.diff(np.unwrap(plan.poses[:, 2]))).sum() < 2.5


def test_a_timed_disc_is_not_slowed_by_the_zone_that_it_skirts():
    site = site_of(zone("slow", 10, 8.03, 30, 16, max_speed=0.3))
    assert (
        Planner(floor(40, 20), configured(TIMED | {"robot.radius": 0.3}), site).plan((3, 10), (37, 10)).duration < 26.5
    )


def test_a_timed_plan_counts_the_braking_for_a_short_slow_zone():
    # Driving through its 0.4 m takes 1 s more, and braking and speeding up 1.9 s. The way round is 1.7 m longer.
    site = site_of(zone("bump", 9.8, 0, 10.2, 8, max_speed=0.3))
    assert Planner(floor(20, 12), configured(TIMED), site).plan((1, 4.4), (19, 4.4)).poses[:, 1].max() > 8


@every_robot
def test_a_zone_thinner_than_a_cell_takes_effect(settings):
    def across(**rule):
        return Planner(floor(10, 3), configured(settings | TIMED), site_of(zone("thin", 5.0, 0, 5.01, 3, **rule)))

    plan = across(max_speed=0.2).plan((2, 1.5, 0), (8, 1.5, 0))
    assert np.interp(5.005, plan.poses[:, 0], plan.speeds) < 0.201
    assert across(cost=50).costmap.costs[30, 100] == 126
    with pytest.raises(PlanningError, match="one-way zone 'thin'"):
        across(direction=math.pi).plan((2, 1.5, 0), (8, 1.5, 0))


@every_robot
@pytest.mark.parametrize("degrees", [0, 7])
def test_bodies_keep_to_their_lanes(settings, degrees):
    along, middle, yaw = cmath.rect(1, math.radians(degrees)), 10 + 4j, math.radians(degrees)
    occupancy = OccupancyMap((abs(((cell_points(floor(20, 8)) - middle) / along).imag) > 1.5) * 100, 0.05)
    site = site_of(
        {"name": "east", "polygon": turned(rectangle(-6, -1.5, 6, 0), degrees, middle), "direction": yaw},
        {"name": "west", "polygon": turned(rectangle(-6, 0, 6, 1.5), degrees, middle), "direction": yaw - math.pi},
    )
    planner, (left, right) = Planner(occupancy, configured(settings), site), turned([(-9, 0), (9, 0)], degrees, middle)
    east, west = (
        planner.plan((*left, yaw), (*right, yaw)),
        planner.plan((*right, yaw - math.pi), (*left, yaw - math.pi)),
    )
    assert lane_overlap(east, site, ["east", "west"]) == lane_overlap(west, site, ["west", "east"]) == 0
    for plan, side in (east, -1), (west, 1):
        places = (next(samples(plan)) - middle) / along
        assert (side * places.imag[abs(places.real) < 5] > 0.3).all()


def test_a_spinning_body_goes_square_through_the_middle_of_a_door():
    rng, occupancy = np.random.default_rng(0), floor(8, 6, (3.9, 0, 4.1, 2.7), (3.9, 3.25, 4.1, 6))
    for _ in range(10):
        ends = rng.uniform((1, 1, -3), (3, 5, 3)), rng.uniform((5, 1, -3), (7, 5, 3))
        assert faultless(occupancy, doors.ROBOTS["spinner"], *ends)[0].min_clearance > 0.05


@pytest.mark.parametrize("settings", doors.ROBOTS.values(), ids=doors.ROBOTS)
def test_a_plan_takes_most_of_the_room_in_a_door_or_a_corridor(settings):
    for seed in range(12):
        occupancy, ends, best = doors.random_door(settings, seed)
        assert faultless(occupancy, settings, *ends)[0].min_clearance >= min(0.7 * best, 0.08), seed


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("side", [0.8, -0.8])
def test_a_via_point_beside_a_wall_takes_the_heading_of_the_road(side, reverse):
    degrees, start = math.degrees(0.26), 1.5 + 2j
    road = abs(((cell_points(floor(33, 12)) - start) / cmath.rect(1, 0.26)).imag) < 1.1
    first, *via, last = turned([(0.5, 0), *((x, side) for x in (6, 12, 18, 24)), (29, 0)], degrees, start)
    car = {"robot.footprint": box(0.45, 0.1, 0.15), "robot.min_turning_radius": 0.75, "robot.reverse": reverse}
    plan, _ = faultless(OccupancyMap(~road * 100, 0.05), car, (*first, 0.26), (*last, 0.26), via)
    assert plan.poses[plan.stops, 2] == pytest.approx(0.26, abs=0.1)
    assert plan.length < 29.5 and not plan.cusps


@pytest.mark.parametrize("settings", [{"robot.min_turning_radius": 3.5}, TIMED], ids=["steered", "timed disc"])
def test_the_leg_between_two_aligned_poses_is_straight(settings):
    planner = Planner(OccupancyMap(np.zeros((200, 600)), 0.25), configured(settings))
    plan = planner.plan((15, 20, 0), (15, 24, math.pi), via=[(115, 20, 0), (115, 24, math.pi)])
    assert plan.poses[: plan.stops[0], 1] == pytest.approx(20) and plan.poses[plan.stops[1] :, 1] == pytest.approx(24)


@pytest.mark.parametrize("settings", CARRIERS.values(), ids=CARRIERS)
def test_a_warehouse_turned_off_the_grid_has_the_same_trips(settings):
    durations = []
    for degrees in 0, 7:
        occupancy, site = warehouse(degrees)
        planner = Planner(occupancy, configured(settings | TIMED), site)
        plans = [planner.plan(*ends) for ends in list(itertools.permutations(site.stations, 2))[::73]]
        for plan in plans:
            assert planner.is_valid(plan) and setback(plan, site) <= 0.2 and speed_excess(plan, site) < 1.001
        assert judge(occupancy, planner.config, plans[-1], plans[-1].poses[0], None).faults == []
        durations.append(np.array([plan.duration for plan in plans]))
    assert abs(durations[1] / durations[0] - 1).mean() < 0.05
