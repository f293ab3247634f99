"""What counts as an obstacle, and that it stays one."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
import shapely
from PIL import Image

from planner import Config, OccupancyMap, Planner, PlanningError, load_map
from planner.keepout import with_keepout
from tests.scenes import CART, DUBINS, SPINNER, faultless, floor, planner_for
from tests.support import ROOT, configured, judge

ROBOTS = pytest.mark.parametrize("robot", [{}, DUBINS, CART, SPINNER], ids=["disc", "dubins", "cart", "spinner"])


def saved(folder, pixels, **keys):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / "map.pgm")
    lines = {"image": "map.pgm", "resolution": 0.05, "origin": [0, 0, 0]} | keys
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in lines.items()))
    return load_map(folder / "map.yaml")


@pytest.mark.parametrize("occupancy", [65, 70, 90, 99])
@pytest.mark.parametrize("robot", [{}, CART], ids=["disc", "cart"])
def test_a_wall_of_probabilities_is_passed_by_its_door(occupancy, robot):
    room = floor(10, 6, (4.95, 0, 5.05, 4.6), value=occupancy)
    plan, _ = faultless(room, robot, (2, 2), (8, 2))
    assert plan.poses[:, 1].max() > 4.8


def test_a_wall_of_probabilities_that_an_update_brings_is_a_wall_too():
    planner = Planner(floor(10, 6))
    plan = planner.plan((2, 2), (8, 2))
    planner.update(np.full((120, 2), 70), 0, 99)
    assert planner.is_valid(plan).problem == "the body overlaps an obstacle"
    with pytest.raises(PlanningError, match="obstacles part them"):
        planner.plan((2, 2), (8, 2))


@pytest.mark.parametrize(
    ("mode", "settings", "lethal"),
    [
        ("raw", {}, [False, True, True]),
        ("raw", {"costmap.lethal_threshold": 100}, [False, False, True]),
        ("raw", {"costmap.already_inflated": True}, [False, False, True]),
        ("scale", {}, [False, False, True]),
        ("scale", {"costmap.lethal_threshold": 50}, [True, True, True]),
    ],
)
def test_the_threshold_is_65_unless_the_source_or_the_user_says(tmp_path, mode, settings, lethal):
    pixels = [64, 80, 100] if mode == "raw" else [92, 51, 0]
    occupancy = saved(tmp_path, [pixels], mode=mode, free_thresh=0, occupied_thresh=1)
    assert occupancy.data.tolist() == [[64, 80, 100]]
    planner = Planner(occupancy, configured(settings))
    for twin in (
        planner,
        pickle.loads(pickle.dumps(planner)),
        Planner(with_keepout(occupancy, OccupancyMap([[0]], 1)), planner.config),
    ):
        assert (twin.costmap.costs[0] == 254).tolist() == lethal


def test_black_is_occupied_and_white_is_free_at_thresholds_of_1_and_0(tmp_path):
    assert saved(tmp_path, [[0, 128, 255]], occupied_thresh=1.0, free_thresh=0.0).data.tolist() == [[100, -1, 0]]


def wall_and_post(row, column):
    data = np.zeros((120, 240), np.int8)
    data[:20] = data[row, column] = 100
    return OccupancyMap(data, 0.05)


def test_a_car_that_backs_off_a_wall_clears_the_post_beside_it():
    occupancy, config = wall_and_post(25, 77), Config.load(ROOT / "config/car.yaml")
    plan = Planner(occupancy, config).plan((3, 1.17, 0), (10, 4, 0))
    assert plan.escape_length > 0
    assert judge(occupancy, config, plan, (3, 1.17, 0), (10, 4, 0)).faults == []


def test_a_disc_that_backs_off_a_wall_clears_the_post_beside_it():
    plan, _ = faultless(wall_and_post(27, 60), {}, (3, 1.12), (3, 4))
    assert shapely.LineString(plan.poses[:, :2]).distance(shapely.box(3, 1.35, 3.05, 1.4)) >= 0.22 - 1e-4


@pytest.mark.parametrize("robot", [{}, CART], ids=["disc", "cart"])
def test_an_escape_is_invalid_once_a_new_obstacle_stands_in_its_way(robot):
    planner = planner_for(floor(8, 6), robot)
    plan = planner.plan((0.2, 3, 0), (6, 3, 0))
    longer = dataclasses.replace(plan, escape_length=3.0)
    assert planner.is_valid(longer)
    planner.update([[100]], 62, 30)
    assert planner.is_valid(longer).problem == "the body overlaps an obstacle"


def zone(left, bottom, right, top):
    return OccupancyMap(np.full((round(20 * (top - bottom)), round(20 * (right - left))), 100), 0.05, (left, bottom))


def test_a_keepout_zone_outlasts_updates_and_copies_and_erases_nothing():
    room = floor(10, 6)
    planner = Planner(with_keepout(with_keepout(room, zone(4, 0, 5, 4)), zone(7, 5, 8, 6)))
    costs = planner.costmap.costs.copy()
    for twin in Planner(planner.map), pickle.loads(pickle.dumps(planner)), planner:
        twin.update(np.full((120, 200), 100), 0, 0)
        twin.update(room.data, 0, 0)
        assert np.array_equal(twin.costmap.costs, costs)
        assert twin.plan((2, 2), (8, 2)).poses[:, 1].max() > 4.2
        assert np.array_equal(twin.map.base, room.data)


def way_out(room, mask, robot, start, goal):
    """A plan from inside a zone, which clears the walls throughout and the zone after its escape."""
    planner = Planner(with_keepout(room, mask), configured(robot))
    plan = planner.plan(start, goal)
    assert planner.is_valid(plan)
    assert not planner.is_valid(dataclasses.replace(plan, escape_length=0.0))
    assert judge(room, planner.config, dataclasses.replace(plan, escape_length=0.0), start, goal).faults == []
    driven = np.append(0, np.cumsum(np.hypot(*np.diff(plan.poses[:, :2], axis=0).T)))
    first = np.argmin(abs(driven - plan.escape_length))
    rest = dataclasses.replace(plan, poses=plan.poses[first:], reverse=plan.reverse[first:], escape_length=0.0)
    assert judge(planner.map, planner.config, rest).faults == []
    return plan


@pytest.mark.parametrize(
    ("robot", "most"),
    [({}, 0.33), (DUBINS, 0.3), (CART, 0.4), (SPINNER, 0.55)],
    ids=["disc", "dubins", "cart", "spinner"],
)
def test_a_start_just_inside_a_keepout_zone_drives_straight_out(robot, most):
    assert 0.25 <= way_out(floor(12, 8), zone(2, 2, 6, 6), robot, (5.97, 4, 0), (10, 4, 0)).escape_length <= most


@ROBOTS
def test_a_start_deep_in_a_zone_leaves_by_the_near_side_though_the_goal_is_beyond_the_far_one(robot):
    plan = way_out(floor(16, 10), zone(4, 2, 11, 8), robot, (5, 5, math.pi), (14, 5, 0))
    assert 1.2 < plan.escape_length < 1.6


@ROBOTS
def test_the_way_out_of_a_zone_goes_round_the_walls_that_the_zone_covers(robot):
    room = floor(16, 12, (4.2, 4.5, 4.3, 7.5))
    assert way_out(room, zone(4, 2, 12, 10), robot, (5.5, 6, math.pi), (1.5, 6)).escape_length > 2.3


@ROBOTS
def test_a_start_in_a_zone_that_also_touches_a_wall_leaves_both(robot):
    planner = Planner(with_keepout(floor(12, 8), zone(0, 2, 2, 7)), configured(robot))
    plan = planner.plan((0.2, 4.5, 0), (10, 4, 0))
    assert planner.is_valid(plan)
    assert 2 < plan.escape_length < 2.6


@ROBOTS
def test_a_zone_is_never_left_through_a_wall_nor_entered_for_a_goal(robot):
    walls = (2, 2, 6, 2.1), (2, 5.9, 6, 6), (2, 2, 2.1, 6), (5.9, 2, 6, 6)
    planner = Planner(with_keepout(floor(12, 8, *walls), zone(2, 2, 6, 6)), configured(robot))
    for query, reason in (((4, 4), (9, 4)), "start_blocked"), (((9, 4), (4, 4)), "goal_blocked"):
        with pytest.raises(PlanningError, match="keepout zone") as caught:
            planner.plan(*query)
        assert caught.value.reason == reason


def test_an_escape_from_a_zones_side_may_not_cross_it():
    room = floor(12, 8)
    across = dataclasses.replace(Planner(room).plan((1.9, 4), (9, 4)), escape_length=6.0)
    assert not Planner(with_keepout(room, zone(2, 2, 6, 6))).is_valid(across)
