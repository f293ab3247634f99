import math
from functools import partial

import numpy as np
import pytest

from benchmarks import datasets
from planner import Config, OccupancyMap, Plan, Planner, Site, load_map
from planner.plans.excess import first_excess
from tests.loop import Driver, excess_from, hall_with_pallet, state_at, tour_among_boxes
from tests.scenes import ROBOTS, floor
from tests.sites import zone
from tests.support import MAY_OVERHANG, OFFICE, configured, judge, needs_shared

TIMED = {"motion.max_speed": 1.0}
KINDS = {"disc": {}, "reversing disc": {"robot.reverse": True}, **ROBOTS}
every_robot = pytest.mark.parametrize("settings", KINDS.values(), ids=KINDS)
timed_or_not = pytest.mark.parametrize("timing", [TIMED, {}], ids=["timed", "untimed"])
FORK = floor(20, 10, (7, 3.5, 13, 6.5))
DOCKS = {f"dock {x}": {"x": x, "y": 8.5, "yaw": math.pi / 2, "approach": 1} for x in (4, 10, 16)}


def assert_sound(planner, plan, start):
    assert judge(planner.map, planner.config, plan, start if plan.start_offset else None).faults == []
    assert planner.is_valid(plan)


@every_robot
@pytest.mark.parametrize(
    "more", [{}, {"export.spacing": 0}, {"motion.max_yaw_rate": 2, "motion.max_yaw_acceleration": 0.7}]
)
def test_a_trip_that_is_replanned_from_files_takes_as_long_as_its_first_plan(settings, more, tmp_path):
    planner, goal = Planner(load_map(OFFICE), configured(settings | TIMED | more)), (10, 6, 3)
    plan = first = planner.plan((2, 2, 3), goal)
    for seconds in np.arange(0.7, first.duration - 2, 0.7):
        pose, velocity = state_at(plan, 0.7)
        plan.save(tmp_path / "plan.yaml")
        saved, times = Plan.load(tmp_path / "plan.yaml"), np.arange(0, plan.duration, 0.05)
        assert saved.sample(times) == pytest.approx(plan.sample(times), abs=1e-3)
        plan = planner.plan(pose, goal, previous=saved, velocity=velocity)
        assert plan.start_offset < (1e-3 if abs(velocity[0]) > 0.05 else 0.02)
        assert plan.reverse.sum() == 0 or planner.config.robot.reverse
        assert excess_from(velocity, plan, planner.config) == []
        assert first_excess(plan, plan.motion) is None
        assert seconds + plan.duration < 1.03 * first.duration
        if plan.duration < 1:
            break


@every_robot
@timed_or_not
def test_a_robot_is_on_its_plan_within_the_tolerance_and_joins_it_beyond(settings, timing):
    planner = Planner(floor(30, 6), configured(settings | timing))
    first = planner.plan((2, 3, 0), (28, 3, 0))
    replan = partial(planner.plan, goal=(28, 3, 0), previous=first, velocity=(0.8, 0, 0))
    tracking = replan((5.03, 3.14, 0.29))
    assert (*tracking.poses[0, :2], tracking.start_offset) == pytest.approx((5.03, 3, 0.14))
    for start in (5, 3.16, 0), (5, 2, 0.5):
        plan = replan(start)
        assert (*plan.poses[0], plan.start_offset) == (*start, 0)
        assert plan.poses[-100:, :2] == pytest.approx(first.poses[-100:, :2])
    exact = Planner(floor(30, 6), configured(settings | timing | {"search.tracking_tolerance": 0}))
    assert exact.plan((5, 3.01, 0), (28, 3, 0), previous=first).start_offset == 0


def test_a_tracking_robot_may_believe_itself_off_the_map():
    planner = Planner(OccupancyMap(np.zeros((40, 200)), 0.05), configured(MAY_OVERHANG))
    first = planner.plan((1, 0.03), (9, 0.03))
    assert planner.plan((3, -0.02), (9, 0.03), previous=first).start_offset == pytest.approx(0.05, abs=0.01)


@every_robot
@pytest.mark.parametrize("more", [TIMED, {}, {"export.spacing": 0}], ids=["timed", "untimed", "sparse"])
def test_only_the_blocked_part_of_a_plan_is_replaced(settings, more):
    planner, start, goal = Planner(floor(50, 6), configured(settings | more)), (2, 3, 0), (48, 3, 0)
    first = planner.plan(start, goal, [(40, 3, 0)])
    planner.update(np.full((12, 12), 100), 54, 400)
    plan = planner.plan(start, goal, [(40, 3, 0)], previous=first)
    assert_sound(planner, plan, start)
    x, y, _ = plan.poses.T
    assert y[(x < 15) | (x > 30)] == pytest.approx(3)
    assert plan.poses[plan.stops[0]] == pytest.approx([40, 3, 0])
    assert plan.duration is None or plan.duration < 1.03 * first.duration
    assert planner.config.export.spacing or len(plan.poses) < 60


@every_robot
def test_a_repair_that_is_a_detour_gives_way_to_another_route(settings):
    planner, start, goal = Planner(FORK, configured(settings)), (2, 2, 0), (18, 5, 0)
    first = planner.plan(start, goal)
    planner.update(np.full((70, 4), 100), 0, 160)
    plan = planner.plan(start, goal, previous=first)
    assert plan.length < 1.1 * planner.plan(start, goal).length
    assert not (plan.poses[:, 1] < 3.5)[plan.poses[:, 0] > 8].any()


@every_robot
@pytest.mark.parametrize("keeps", [True, False])
def test_a_tour_that_is_replanned_round_a_box_halts_and_docks_at_each_station(settings, keeps):
    planner = Planner(floor(20, 10), configured(settings | TIMED), Site.from_dict({"stations": DOCKS}))
    first = planner.visit((2, 2, 0), list(DOCKS))
    x, y, _ = first.poses[(first.stops[1] + len(first.poses)) // 2]
    planner.update(np.full((6, 6), 100), round(20 * y) - 3, round(20 * x) - 3)
    pose, velocity = state_at(first, 2)
    plan = planner.visit(pose + 0.02, list(DOCKS), previous=first if keeps else None, velocity=velocity)
    assert_sound(planner, plan, pose + 0.02)
    for stop, dock in zip([*plan.stops, len(plan.poses) - 1], DOCKS.values(), strict=True):
        assert plan.speeds[stop] == 0
        assert plan.poses[stop - 9 : stop + 1, [0, 2]] == pytest.approx(np.tile([dock["x"], dock["yaw"]], (10, 1)))
    assert not keeps or plan.poses[plan.stops[1] - 40] in first.poses


def test_a_plan_that_passes_its_stations_without_docking_is_not_kept_for_a_tour():
    planner = Planner(floor(20, 10), configured(TIMED), Site.from_dict({"stations": DOCKS}))
    passing = planner.plan((2, 2, 0), "dock 16", ["dock 4", "dock 10"])
    assert (
        planner.visit((2, 2, 0), list(DOCKS), previous=passing).dumps() == planner.visit((2, 2, 0), list(DOCKS)).dumps()
    )


@pytest.mark.parametrize("robot", ["reversing disc", "cart", "mecanum"])
@pytest.mark.parametrize("start", ["dock 10", (10.03, 8.54, 1.6), (9.95, 8.1, 1.5)])
@timed_or_not
def test_a_robot_on_a_stations_line_backs_out_along_it(robot, start, timing):
    planner = Planner(floor(20, 10), configured(KINDS[robot] | timing), Site.from_dict({"stations": DOCKS}))
    for plan in planner.plan(start, (3, 3)), planner.visit(start, ["dock 4"]):
        entry = int(np.argmax(plan.poses[:, 1] < 7.5 + 1e-6))
        assert plan.poses[: entry + 1, 0] == pytest.approx(10)
        assert plan.poses[:entry, 2] == pytest.approx(math.pi / 2)


def test_a_robot_that_has_backed_out_and_drives_off_over_the_line_is_not_sent_back():
    planner = Planner(floor(20, 10), configured(ROBOTS["cart"]), Site.from_dict({"stations": DOCKS}))
    pose, goal = np.array([10, 8.5, math.pi / 2]), (13, 8.5, 0)
    for _ in range(80):
        plan = planner.plan(pose, goal)
        if plan.length < 1:
            return
        pose = plan.poses[1]
    pytest.fail(f"it is still at {pose}")


def test_a_dock_across_a_one_way_aisle_is_not_left_for_a_centimetre():
    aisle = zone("aisle", 10, 5, 12.5, 25, direction=-math.pi / 2)
    planner = Planner(
        floor(30, 30, (12.5, 5, 20, 25), (4, 5, 10, 25)),
        configured(ROBOTS["spinner"]),
        Site.from_dict({"zones": [aisle]}),
    )
    assert planner.plan((11, 14.99, 0), (11.5, 15, 0), approach=0.8).length == pytest.approx(0.5)


@every_robot
@pytest.mark.parametrize("keeps", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_an_untimed_robot_that_steps_along_each_plan_with_noise_docks(settings, keeps, seed):
    planner, start = Planner(floor(8, 8), configured(settings)), (2, 3.4, 0)
    plan = partial(planner.plan, goal=(4, 4, 0), approach=0.8)
    driver = Driver(planner, plan, plan(start))
    assert driver.steps_to_dock(start, seed, keeps_previous=keeps)
    assert not driver.answers.failures


@pytest.mark.parametrize("yaw", np.arange(0.64, 6.3, 0.5))
def test_a_disc_on_the_line_of_a_dock_that_faces_a_wall_drives_straight_on(yaw):
    cells = (np.arange(160) + 0.5) / 20
    ahead = ((cells + 1j * cells[:, None] - (4 + 4j)) * np.exp(-1j * yaw)).real
    planner = Planner(OccupancyMap(100 * (ahead > 0.39), 0.05), configured({"search.goal_tolerance": 0.25}))
    plan = planner.plan((4 - 0.2 * math.cos(yaw), 4 - 0.2 * math.sin(yaw), yaw), (4, 4, yaw), approach=1)
    assert plan.length == pytest.approx(0.2)
    assert np.ptp(plan.poses[:, 2]) < 1e-9


@pytest.mark.parametrize("y", [4.93, 5.13])
@pytest.mark.parametrize("keeps", [True, False])
def test_a_dock_in_a_wall_moves_to_the_robots_side_and_is_reached(y, keeps):
    planner = Planner(floor(10, 10, (0, 5, 10, 5.2)), configured({"search.goal_tolerance": 0.5}))
    plan = partial(planner.plan, goal=(6, y, 0), approach=1)
    first = plan((1, 2, 0))
    assert first.poses[-1] == pytest.approx([6, 4.76, 0], abs=0.03)
    assert Driver(planner, plan, first).steps_to_dock((1, 2, 0), 0, keeps_previous=keeps)


def test_a_moved_goal_is_kept_until_its_place_is_free_and_within_easy_reach():
    planner = Planner(floor(20, 6), configured(ROBOTS["dubins"] | {"search.goal_tolerance": 0.6}))
    planner.update(np.full((4, 4), 100), 58, 358)
    goal = (18, 3, 1.57)
    first = planner.plan((2, 3, 0), goal)
    planner.update([[100]], 5, 5)
    assert planner.plan(first.poses[20], goal, previous=first).goal_offset == pytest.approx(first.goal_offset)
    planner.update(np.zeros((4, 4)), 58, 358)
    assert planner.plan(first.poses[20], goal, previous=first).goal_offset == 0
    assert planner.plan(first.poses[-3], goal, previous=first).length < 0.6


def test_a_wall_whose_marks_only_jitter_prompts_no_search_but_a_door_that_opens_does():
    planner, start, goal = Planner(FORK), (2, 2), (18, 2)
    door = np.column_stack([np.full(70, 10.0), np.arange(0.025, 3.5, 0.05)])
    planner.observe((8, 2), door)
    plan = planner.plan(start, goal)
    for shift in 0.03, 0.08:
        planner.observe((8, 8), [(10, 6.5 + shift)])
        plan = planner.plan(start, goal, previous=plan)
        assert plan.expansions == 0
    planner.clear_observations()
    assert planner.plan(start, goal, previous=plan).length == pytest.approx(16)


@every_robot
def test_a_kept_plan_is_not_lost_to_the_time_limit(settings):
    first = Planner(FORK, configured(settings)).plan((2, 5, 0), (18, 5, 0))
    hurried = Planner(FORK, configured(settings | {"search.timeout": 1e-9}))
    assert hurried.plan(first.poses[5], (18, 5, 0), previous=first).poses == pytest.approx(first.poses[5:])


@needs_shared
def test_a_robot_whose_pose_strays_into_an_unknown_cell_gets_a_plan():
    planner, goal = Planner(load_map(datasets.map_path("stata_basement")), configured(MAY_OVERHANG)), (-3.9095, 18.1814)
    for previous in planner.plan((-2.4392, 23.6727), goal), None:
        assert planner.is_valid(planner.plan((-5.19424, 17.48531), goal, previous=previous))


@needs_shared
@every_robot
@pytest.mark.parametrize("hertz", [1, 10])
def test_in_the_closed_loop_a_robot_docks_on_time_on_a_turned_map(settings, hertz):
    planner = Planner(OccupancyMap(FORK.data, 0.05, (0, 0, 0.5)), configured(settings | TIMED))
    start, goal = (0, 4, 2), (10.5, 15, 2)
    plan = partial(planner.plan, goal=goal, approach=0.8)
    trip = Driver(planner, plan).drive(start, goal, hertz=hertz, most_seconds=60)
    assert trip.arrived
    assert trip.seconds < 1.1 * plan(start).duration + 3
    assert trip.refusals == 0


@needs_shared
@pytest.mark.parametrize("robot", ["disc", "amr", "dubins"])
@pytest.mark.parametrize(("kind", "most_seconds"), [("pallet", 20), ("aisle", 45)])
def test_in_the_closed_loop_a_robot_passes_a_pallet_or_goes_round_a_shut_aisle(robot, kind, most_seconds):
    config = Config.load(datasets.robot_path(robot), overrides={"motion.max_speed": 1.2})
    trip, clearance = hall_with_pallet(config, 2, 0, kind)
    assert trip.arrived
    assert trip.seconds < most_seconds
    assert clearance > 0
    assert trip.refusals <= 1


@needs_shared
def test_in_the_closed_loop_a_tour_docks_at_each_station_while_boxes_come_and_go():
    assert tour_among_boxes(configured(ROBOTS["cart"] | TIMED), 3, 0) == 3


def test_a_robot_whose_place_on_its_plan_is_blocked_starts_from_its_own_pose():
    planner = Planner(floor(20, 6))
    first = planner.plan((2, 3), (18, 3))
    planner.update([[100]], 56, 100)
    plan = planner.plan((5, 3.12), (18, 3), previous=first)
    assert (plan.start_offset, plan.escape_length) == (0, 0)


def test_a_robot_that_has_strayed_from_a_stop_that_is_still_listed_goes_back_to_it():
    planner = Planner(floor(20, 6))
    first = planner.visit((5, 3), [(5, 3), (18, 3)])
    plan = planner.visit((5, 4), [(5, 3), (18, 3)], previous=first)
    assert plan.poses[[0, *plan.stops], :2].tolist() == [[5, 4], [5, 3]]


def test_a_robot_that_stands_just_short_of_where_it_is_to_steer_is_not_sent_there():
    planner = Planner(floor(8, 8), configured(ROBOTS["dubins"] | TIMED | {"smoothing.enabled": False}))
    first = planner.plan((2, 2, 0), (6, 6, 0))
    wait = np.flatnonzero((first.speeds[1:] == 0) & (first.speeds[:-1] == 0))[0]
    pose = first.sample([first.times[wait] - 0.2])[0]
    assert planner.plan(pose, (6, 6, 0), previous=first).poses[0] == pytest.approx(first.poses[wait])
    moving = planner.plan(pose, (6, 6, 0), previous=first, velocity=state_at(first, first.times[wait] - 0.2)[1])
    assert moving.start_offset == 0
