"""Plans that suit a stack's controller, and the habits of the planner that they replace."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.datasets import SHARED
from planner import OccupancyMap
from planner.ros.frames import FrameError, fresh_transform
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.stacks import Robot, move_base_file, nav2_file
from tests.scenes import floor
from tests.support import needs_shared

CARRIER = {"footprint": "[[0.5, 0.3], [0.5, -0.3], [-0.5, -0.3], [-0.5, 0.3]]"}
REEDS_SHEPP = {
    "GridBased": {"plugin": "nav2_smac_planner::SmacPlannerHybrid", "motion_model_for_search": "REEDS_SHEPP"}
}
PURSUIT = "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
MPPI, DWB = "nav2_mppi_controller::MPPIController", "dwb_core::DWBLocalPlanner"
GRACEFUL, SHIM = "nav2_graceful_controller::GracefulController", "nav2_rotation_shim_controller::RotationShimController"


def widest_gap(plan):
    return np.hypot(*np.diff(plan.poses[:, :2], axis=0).T).max()


@needs_shared
def test_the_stock_files_poses_are_dense_enough_for_mppi():
    plan = Robot(str(SHARED / "nav2_params" / "jazzy.yaml")).plan().plan
    assert 20 * widest_gap(plan) < 1.4


@pytest.mark.parametrize(("resolution", "spacing"), [(0.1, 0.05), (0.05, 0.05), (0.025, 0.025)])
def test_poses_are_at_most_a_cell_apart_unless_a_spacing_is_given(tmp_path, resolution, spacing):
    robot = Robot(nav2_file(tmp_path))
    robot.service.set_map(plain.grid(OccupancyMap(np.zeros((200, 300)), resolution)))
    assert widest_gap(robot.plan().plan) == pytest.approx(spacing, rel=0.05)
    robot.service.change({"export.spacing": 0.3}, {})
    assert widest_gap(robot.plan(5, 3).plan) > 0.2


@pytest.mark.parametrize(("controller", "spacing"), [(PURSUIT, 0.05 * math.sqrt(2)), (MPPI, 0.05)])
def test_smacs_poses_are_a_cells_diagonal_apart_unless_the_controller_counts_them(tmp_path, controller, spacing):
    robot = Robot(nav2_file(tmp_path, CARRIER, REEDS_SHEPP, controller={"FollowPath.plugin": controller}))
    robot.service.set_map(plain.grid(floor(15, 10)))
    assert widest_gap(robot.plan().plan) == pytest.approx(spacing, rel=0.05)


@pytest.mark.parametrize(
    ("keys", "may_reverse"),
    [
        ({"plugin": PURSUIT}, False),
        ({"plugin": PURSUIT, "allow_reversing": True}, True),
        ({"plugin": MPPI}, True),
        ({"plugin": MPPI, "vx_min": 0.0}, False),
        ({"plugin": DWB}, False),
        ({"plugin": DWB, "min_vel_x": -0.1}, True),
        ({"plugin": GRACEFUL}, False),
        ({"plugin": GRACEFUL, "allow_backward": True}, True),
        ({"plugin": SHIM, "primary_controller": PURSUIT}, False),
        ({"plugin": SHIM, "primary_controller": DWB, "min_vel_x": -0.1}, True),
        ({"plugin": SHIM, "primary_controller": {"plugin": MPPI, "vx_min": 0.0}}, False),
        ({"plugin": "acme::Controller"}, True),
    ],
)
def test_plans_reverse_only_if_the_controller_can(tmp_path, keys, may_reverse):
    given = {"config": nav2_file(tmp_path, CARRIER, REEDS_SHEPP, controller={"FollowPath": keys})}
    assert NodeSettings.from_parameters(given).config.robot.reverse == may_reverse
    assert NodeSettings.from_parameters(given | {"robot.reverse": True}).config.robot.reverse


def carrier(folder, controller, occupancy, **parameters):
    return Robot(nav2_file(folder, CARRIER, controller={"FollowPath.plugin": controller}), occupancy, **parameters)


def test_a_carrier_backs_into_a_dead_end_and_out_of_it_only_if_its_controller_can(tmp_path, caplog):
    dead_end, inside = floor(14, 8, (4, 0, 14, 1.5), (4, 2.5, 14, 8)), plain.stamped(8, 2, 0)
    for robot in carrier(tmp_path, MPPI, dead_end), carrier(tmp_path, PURSUIT, dead_end, robot={"reverse": True}):
        assert robot.plan(8, 2, math.pi).plan.reverse.any() and robot.plan(1, 5, 0, start=inside).plan
    robot = carrier(tmp_path, PURSUIT, dead_end)
    plan, refused = robot.plan(8, 2, math.pi).plan, robot.plan(1, 5, 0, start=inside)
    assert not plan.reverse.any() and plan.poses[-1] == pytest.approx([8, 2, 0], abs=0.1)
    assert "the goal's heading takes reversing" in caplog.text
    assert refused.error_code() == 208 and "reverse at (8.00, 2.00)" in refused.message


def test_a_carrier_keeps_the_goals_heading_by_driving_round_to_the_far_end_of_an_aisle(tmp_path):
    robot = carrier(tmp_path, PURSUIT, floor(44, 8, (4, 0, 40, 1.5), (4, 2.5, 40, 5)))
    for x in 4.6, 5, 6, 8:
        plan = robot.plan(x, 2, math.pi).plan
        assert not plan.reverse.any() and plan.poses[-1] == pytest.approx([x, 2, math.pi])


@pytest.mark.parametrize(("server", "binds"), [({}, False), (REEDS_SHEPP, True)], ids=["NavFn", "Reeds-Shepp"])
def test_a_via_poses_yaw_binds_only_where_the_replaced_planners_would(tmp_path, server, binds):
    robot = Robot(nav2_file(tmp_path, CARRIER, server), floor(10, 6))
    plan = robot.service.plan([plain.stamped(5, 3, 0), plain.stamped(2, 3, math.pi)], plain.stamped(8, 3, math.pi)).plan
    assert (abs(plan.poses[plan.stops[0], 2]) < 1e-6, plan.length > 6.01) == (binds, binds)


def test_a_pose_that_lags_as_under_slam_is_taken_except_where_move_base_would_refuse_it(tmp_path):
    def takes(seconds_old, parameters, **options):
        stamped = SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=50, nanosec=0)), transform=True)
        try:
            return fresh_transform(
                stamped, 50 + seconds_old, NodeSettings.from_parameters(parameters, **options).most_pose_age_seconds
            )
        except FrameError:
            return False

    nav2 = {"config": nav2_file(tmp_path, {"transform_tolerance": 0.1})}
    assert takes(0.5, nav2) and takes(0.5, {}) and not takes(4, nav2)
    assert not takes(0.5, nav2 | {"transform_tolerance": 0.3})
    assert not takes(0.5, {"config": move_base_file(tmp_path)}, is_ros1=True)


@pytest.mark.parametrize(("checker", "tolerance"), [("near", 0.1), (["near"], 0.1), (7, 0.25)])
def test_the_controller_is_read_however_the_goal_checker_is_named(tmp_path, checker, tolerance):
    keys = {"goal_checker_plugin": checker, "near.yaw_goal_tolerance": 0.1, "FollowPath.motion_model": "Omni"}
    config = NodeSettings.from_parameters({"config": nav2_file(tmp_path, CARRIER, controller=keys)}).config
    assert (config.search.goal_yaw_tolerance, config.robot.holonomic) == (tolerance, True)
