import json
import math

import numpy as np
import pytest

from planner import InputError, OccupancyMap, Planner
from tests.config.ros_params.documents import BOX_TEXT, DISC, costmap, node, planner

SAMPLES = "/opt/nowhere/sample_primitives/5cm_resolution"


def lattice(path):
    return DISC | planner("SmacPlannerLattice", lattice_filepath=path)


@pytest.mark.parametrize(
    ("kind", "tolerance", "timeout"),
    [
        ("NavfnPlanner", 0.5, 10),
        ("ThetaStarPlanner", 0, 10),
        ("SmacPlanner2D", 0.125, 2),
        ("SmacPlannerHybrid", 0.25, 5),
        ("SmacPlannerLattice", 0.25, 5),
    ],
)
def test_what_is_left_out_takes_nav2s_default(load, kind, tolerance, timeout):
    config = load(costmap(robot_radius=0.3, track_unknown_space=True) | planner(kind))
    assert (config.search.goal_tolerance, config.search.timeout) == (tolerance, timeout)
    assert (config.robot.padding, config.costmap.allow_unknown, config.costmap.lethal_threshold) == (0.01, True, "auto")


@pytest.mark.parametrize(
    ("keys", "allowed"), [({}, True), ({"track_unknown_space": False}, True), ({"track_unknown_space": True}, False)]
)
def test_unknown_space_is_free_unless_the_costmap_tracks_it(load, keys, allowed):
    layer = {"inflate_around_unknown": True}
    config = load(
        costmap(robot_radius=0.3, inflation_layer=layer, **keys) | planner("NavfnPlanner", allow_unknown=False)
    )
    assert (config.costmap.allow_unknown, config.costmap.inflate_unknown) == (allowed, "auto" if allowed else True)


def test_the_default_lattice_steers_and_keeps_its_threshold_penalty_and_time_limit(load):
    keys = {"allow_reverse_expansion": True, "reverse_penalty": 30, "max_planning_time": 0.7, "cost_penalty": 4}
    config = load(costmap(footprint=BOX_TEXT, lethal_cost_threshold=55) | planner("SmacPlannerLattice", **keys))
    assert (config.robot.min_turning_radius, config.robot.reverse, config.costmap.lethal_threshold) == (0.5, True, 55)
    assert (config.search.reverse_penalty, config.search.timeout, config.search.cost_penalty) == (29, 0.7, 4)


@pytest.mark.parametrize(("theirs", "ours"), [(0.5, 0), (2.1, 1.1), (1e6, 1000)])
def test_the_reverse_multiplier_becomes_a_share_within_our_range(load, theirs, ours):
    assert load(DISC | planner("SmacPlannerHybrid", reverse_penalty=theirs)).search.reverse_penalty == ours


@pytest.mark.parametrize(("model", "radius"), [("ackermann", 2), ("diff", 0), ("omni", 0)])
@pytest.mark.parametrize("folder", ["{}/", "", "/home/nobody/robot/", "$(find-pkg-share robot)/"])
def test_a_lattice_file_is_read_where_it_is_or_beside_the_parameters(load, tmp_path, model, radius, folder):
    metadata = {"motion_model": model, "turning_radius": 2, "num_of_headings": 16}
    (tmp_path / "moves.json").write_text(json.dumps({"lattice_metadata": metadata, "primitives": []}))
    robot = load(lattice(folder.format(tmp_path) + "moves.json")).robot
    assert (robot.min_turning_radius, robot.holonomic) == (radius, model == "omni")


@pytest.mark.parametrize(("sample", "radius"), [("1m_turning_radius/ackermann", 1), ("0.5m_turning_radius/diff", 0)])
def test_a_missing_sample_lattice_is_known_by_its_name(load, sample, radius):
    assert load(lattice(f"{SAMPLES}/{sample}/output.json")).robot.min_turning_radius == radius


def test_another_missing_lattice_is_an_error_that_an_override_answers(load):
    with pytest.raises(InputError, match=r"'lattice_filepath'.*--set robot\.min_turning_radius"):
        load(lattice("/opt/nowhere/a.json"))
    config = load(lattice("/opt/nowhere/a.json"), overrides={"robot.min_turning_radius": 0.7})
    assert config.robot.min_turning_radius == 0.7


@pytest.mark.parametrize("content", ["", "[]", '{"lattice_metadata": {"motion_model": "hop", "turning_radius": 1}}'])
def test_a_damaged_lattice_file_is_named(load, tmp_path, content):
    (tmp_path / "moves.json").write_text(content)
    with pytest.raises(InputError, match=r"moves\.json: "):
        load(lattice("moves.json"))


def test_the_goal_checker_gives_the_yaw_tolerance(load):
    server = node("controller_server", goal_checker_plugins=["near"], near={"yaw_goal_tolerance": 0.1})
    assert load(DISC | server).search.goal_yaw_tolerance == 0.1


def test_an_ackermann_controller_gives_the_radius_that_a_grid_planner_lacks(load):
    keys = {"motion_model": "Ackermann", "AckermannConstraints": {"min_turning_r": 0.9}, "vx_min": 0.0}
    robot = load(costmap(footprint=BOX_TEXT) | node("controller_server", FollowPath=keys)).robot
    assert (robot.min_turning_radius, robot.reverse) == (0.9, False)


@pytest.mark.parametrize("keys", [{"motion_model": "Omni"}, {"max_vel_y": 0.3}])
def test_a_controller_that_moves_sideways_makes_the_robot_holonomic(load, keys):
    document = costmap(footprint=BOX_TEXT) | node("controller_server", FollowPath=keys)
    assert (load(document).robot.holonomic, load(document).robot.reverse) == (True, False)
    assert not load(document, overrides={"robot.holonomic": False}).robot.holonomic


def test_a_turning_radius_counts_over_a_controller_that_moves_sideways(load, caplog):
    controller = node("controller_server", FollowPath={"motion_model": "Omni"})
    robot = load(DISC | planner("SmacPlannerHybrid") | controller).robot
    assert (robot.min_turning_radius, robot.holonomic) == (0.4, False)
    assert "sideways" in caplog.text


@pytest.mark.parametrize("kind", ["NavfnPlanner", "SmacPlanner2D", "ThetaStarPlanner"])
def test_a_grid_planners_robot_backs_off_a_wall_and_otherwise_drives_forwards(load, kind):
    room = OccupancyMap(np.pad(np.zeros((118, 178), np.int8), 1, constant_values=100), 0.05)
    routes = Planner(room, load(costmap(footprint=BOX_TEXT) | planner(kind)))

    def metres_backwards(start, goal):
        plan = routes.plan(start, goal)
        return np.hypot(*np.diff(plan.poses[:, :2], axis=0).T)[plan.reverse[1:]].sum()

    assert 0 < metres_backwards((8.38, 3, 0), (2, 3, math.pi)) < 0.6
    for goal in (2, 3, 0), (2, 3), (5.5, 3, 0):
        assert metres_backwards((6, 3, 0), goal) == 0
