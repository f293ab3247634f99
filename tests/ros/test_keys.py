"""No key of a Nav2 file is ignored in silence."""

import math
from types import SimpleNamespace

import pytest
import shapely

from benchmarks.datasets import SHARED
from planner import InputError, OccupancyMap
from planner.config.ros_params.known_keys import HARMLESS, HONOURED
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.stacks import Robot, nav2_file
from tests.ros.test_stack_service import FILTERS, give_mask, info
from tests.scenes import floor
from tests.support import needs_shared, two_rooms

CAR = {"GridBased": {"plugin": "nav2_smac_planner::SmacPlannerHybrid", "minimum_turning_radius": 0.5}}
PLANNERS = {"planner": "Own", "navfn": "Navfn", "thetastar": "ThetaStar", "planner2d": "SmacPlanner2D"}
PLANNERS |= {"hybrid": "SmacPlannerHybrid", "lattice": "SmacPlannerLattice"}


def settings_with(folder, part, key, value):
    """Of a stack that has that part."""
    family, _, source = part.partition(" ")
    costmap, server = {"rolling_window": True}, {}
    if part in PLANNERS or part == "server":
        server = {"GridBased.plugin": PLANNERS.get(part, "Navfn")}
        server[key if part == "server" else f"GridBased.{key}"] = value
    elif part in ("costmap", "source"):
        costmap[key if part == "costmap" else f"obstacle_layer.scan.{key}"] = value
    else:
        costmap["filters" if part in ("keepout", "speed", "binary") else "plugins"] = ["it"]
        costmap["it"] = {"plugin": family, "observation_sources": "eye", "filter_info_topic": "info", "topics": ["a"]}
        costmap["it"] |= {"voxel_decay": 5.0}
        costmap[f"it.eye.{key}" if source else f"it.{key}"] = value
    return NodeSettings.from_parameters({"config": nav2_file(folder, costmap, server)})


@pytest.mark.parametrize("part", HONOURED)
def test_each_honoured_key_is_read_and_no_harmless_one_is(tmp_path, part):
    nonsense, unread = [[1]], []
    for key in set(HONOURED[part].split()) - {"enabled", "group_connectivity_type"}:
        try:
            settings_with(tmp_path, part, key, nonsense)
            unread.append(key)
        except InputError as error:
            assert key in str(error)
    assert set(unread) <= {"map_topic"}  # the static layer's own counts first
    for key in HARMLESS.get(part, "").split():
        settings_with(tmp_path, part, key, nonsense)


@needs_shared
@pytest.mark.parametrize("name", ["humble", "jazzy", "main", "turtlebot4"])
def test_the_stock_files_have_no_key_to_name(name, caplog):
    NodeSettings.from_parameters({"config": str(SHARED / "nav2_params" / f"{name}.yaml")})
    assert "no effect here" not in caplog.text


def test_any_other_key_is_named(tmp_path, caplog):
    costmap = {
        "unknown_cost_value": 50,
        "obstacle_layer.scan.obstacle_range": 9.0,
        "inflation_layer.inflation_raduis": 1,
    }
    server = CAR | {"GridBased.non_straight_penalty": 1.5, "GridBased.change_penalty": 0.0, "novelty": 1}
    NodeSettings.from_parameters({"config": nav2_file(tmp_path, costmap | {"unlisted_layer.enabled": True}, server)})
    (warning,) = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert set(warning.partition(": ")[2].split(", ")) == {*costmap, "GridBased.non_straight_penalty", "novelty"}


@pytest.mark.parametrize(
    ("mode", "is_straight"), [("DEFAULT", False), ("BIDIRECTIONAL", True), ("ALL_DIRECTION", True)]
)
def test_the_heading_mode_loosens_goals_and_via_poses(tmp_path, mode, is_straight):
    robot = Robot(nav2_file(tmp_path, server=CAR | {"GridBased.goal_heading_mode": mode}), floor(12, 6))
    plan = robot.service.plan([plain.stamped(4, 2, math.pi), plain.stamped(8, 2, math.pi)]).plan
    assert (plan.length < 7.4) == is_straight


@pytest.mark.parametrize("blocked", range(5))
def test_a_partial_plan_ends_before_the_first_goal_that_cannot_be_reached(tmp_path, blocked):
    goals = [plain.stamped(1 + 0.3 * index + 3 * (index == blocked), 1 + index % 2) for index in range(5)]
    robot = Robot(nav2_file(tmp_path, server={"allow_partial_planning": True}), two_rooms(0))
    reply = robot.service.plan(goals, through_poses=True)
    if blocked:
        assert reply.last_reached_index == blocked - 1
        assert reply.plan.poses[-1, 0] == pytest.approx(goals[blocked - 1].pose.position.x)
        assert robot.service.plan(goals[:blocked], through_poses=True).last_reached_index == -1
    else:
        assert reply.error_code(through_poses=True) == 308
    assert robot.service.plan(goals).error_code() == 208
    robot.service.change({"allow_partial_planning": False}, {})
    assert robot.service.plan(goals, through_poses=True).error_code() == 208


def test_with_a_lookahead_the_speed_limit_comes_a_braking_distance_early_and_holds(tmp_path):
    keys = FILTERS | {"keepout_filter.enabled": False, "speed_filter.enable_path_lookahead": True}
    robot = Robot(nav2_file(tmp_path, keys), floor(8, 4))
    give_mask(robot, 1, OccupancyMap([[0, 0, 0, 0, 30, 0, 0, 0]] * 4, 1.0), info(1))
    assert robot.plan(7, 2).plan and robot.service.settings.needs_odometry
    heard = []
    for x, speed in (2.6, 1), (3.1, 1), (3.3, 0.3), (4.5, 0.3), (5.3, 0.3):
        robot.frames["base_link"] = x, 2, 0
        twist = SimpleNamespace(linear=SimpleNamespace(x=speed, y=0), angular=SimpleNamespace(z=0))
        robot.service.odometry.take(SimpleNamespace(twist=SimpleNamespace(twist=twist)))
        heard.append(robot.service.speed_limit().value)
    assert heard == [0, 30, 30, 30, 0]


@pytest.mark.parametrize(("radius", "kept"), [(0.4, 0.4), (0.05, 0.21), (-1.0, 0.21)])
def test_a_custom_inscribed_radius_is_kept_clear_but_never_shrinks_the_body(tmp_path, radius, kept):
    keys = {"inflation_layer.custom_inscribed_radius": radius, "inflation_layer.inflation_radius": 0.0}
    plan = Robot(nav2_file(tmp_path, keys), floor(6, 4, (2.5, 1.5, 3, 2.5))).plan().plan
    assert kept <= shapely.LineString(plan.poses[:, :2]).distance(shapely.box(2.5, 1.5, 3, 2.5)) < kept + 0.15
