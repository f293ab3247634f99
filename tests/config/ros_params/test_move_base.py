import math

import pytest

from planner import Config, InputError
from tests.config.ros_params.documents import BOX, BOX_TEXT, DISC

COMMON = f"""
footprint: {BOX_TEXT}
footprint_padding: 0.04
halo: {{inflation_radius: 0.9, cost_scaling_factor: 4}}
floor: {{lethal_cost_threshold: 70}}
plugins:
- {{name: floor, type: "costmap_2d::StaticLayer"}}
- {{name: sonar, type: "range_sensor_layer::RangeSensorLayer"}}
- {{name: halo, type: "costmap_2d::InflationLayer"}}
"""


def test_a_common_costmap_file_gives_the_body_and_the_layers(load, caplog):
    config = load(COMMON)
    assert (config.robot.footprint, config.robot.padding, config.robot.reverse) == (BOX, 0.04, True)
    assert (config.costmap.inflation_radius, config.costmap.lethal_threshold) == (0.9, 70)
    assert "not applied: sonar\n" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "robot_radius: 0.4",
        "global_costmap: {robot_radius: 0.4}\nrobot_radius: 9\nlocal_costmap: {robot_radius: 8}",
        "move_base: {global_costmap: {robot_radius: 0.4}}",
        "move_base: {robot_radius: 0.4}",
        "/rover/move_base/global_costmap/robot_radius: 0.4",
        "robot_radius: 9\nrobot_radius: 0.4\nfootprint: []\nspin: !radians pi/2",
    ],
)
def test_the_size_is_found_wherever_rosparam_would_put_it(load, text):
    assert load(text).robot.radius == 0.4


def test_the_costmaps_own_key_counts_over_its_layers(load):
    assert load(COMMON, "global_costmap: {inflation_radius: 0.2}").costmap.inflation_radius == 0.2


def test_a_common_file_without_plugins_still_gives_its_inflation(load):
    assert load("robot_radius: 0.2\ninflater: {inflation_radius: 1.5}").costmap.inflation_radius == 1.5


def test_the_chosen_planners_section_is_read(load):
    navfn, other = "NavfnROS: {default_tolerance: 0.1}", "GlobalPlanner: {default_tolerance: 0.2, allow_unknown: false}"
    assert load(COMMON, navfn, other).search.goal_tolerance == 0.1
    for files in [other], [navfn, other, "base_global_planner: global_planner/GlobalPlanner"]:
        config = load(COMMON, *files)
        assert (config.search.goal_tolerance, config.costmap.allow_unknown) == (0.2, False)


@pytest.mark.parametrize("angle", ["!degrees 90", "deg(90)", str(math.pi / 2)])
def test_the_local_planner_gives_the_turning_radius_and_the_yaw_tolerance(load, angle):
    config = load(COMMON, f"TebLocalPlannerROS:\n  min_turning_radius: 0.6\n  yaw_goal_tolerance: {angle}")
    assert (config.robot.min_turning_radius, config.search.goal_yaw_tolerance) == (0.6, math.pi / 2)


def test_the_local_costmaps_file_leaves_the_global_one_alone(tmp_path):
    (tmp_path / "common.yaml").write_text(COMMON)
    (tmp_path / "costmap_local.yaml").write_text("rolling_window: true\nplugins: []")
    assert Config.load(tmp_path / "common.yaml", tmp_path / "costmap_local.yaml").costmap.inflation_radius == 0.9


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([COMMON, DISC], "a file of Nav2, but an earlier one is of move_base"),
        (["global_costmap: {global_costmap: {ros_parameters: {robot_radius: 1}}}"], "two underscores"),
        (["robot_radius: 1\nplugins: [halo]"], "'plugins' must be a list of {name, type}"),
        (["robot: {padding: 0}\nfootprint: []"], "did you mean 'robot.footprint'"),
    ],
)
def test_a_file_that_move_base_could_not_use_is_refused(load, files, message):
    with pytest.raises(InputError, match=message):
        load(*files)


def test_our_robot_keys_without_their_section_are_not_taken_for_move_bases(load):
    with pytest.raises(InputError, match=r"did you mean 'robot\.footprint'"):
        load(f"footprint: {BOX_TEXT}\nmin_turning_radius: 0.5")
