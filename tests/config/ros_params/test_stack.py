import pytest

from planner import InputError
from planner.ros.settings import NodeSettings
from tests.config.ros_params.documents import BOX, BOX_TEXT, DISC, costmap, node, planner

SIZELESS = costmap(footprint="[]") | node("local_costmap/local_costmap", robot_radius=0.5)


def test_files_that_name_no_size_are_refused(load):
    with pytest.raises(InputError, match=r"0\.yaml: the robot's size is missing.*--set robot\.radius"):
        load(SIZELESS)


def test_any_file_or_an_override_may_give_the_size(load):
    ours = {"robot": {"radius": 0.3}}
    configs = load(ours, SIZELESS), load(SIZELESS, ours), load(DISC, SIZELESS)
    assert set(configs) == {load(SIZELESS, overrides={"robot.radius": 0.3})}
    assert configs[0].robot.radius == 0.3


def test_a_nodes_parameter_may_give_the_size(tmp_path):
    (path := tmp_path / "nav2.yaml").write_text("planner_server: {ros__parameters: {GridBased.tolerance: 0.2}}")
    for files in str(path), [str(path), str(path)]:
        config = NodeSettings.from_parameters({"config": files, "robot.radius": 0.4}).config
        assert (config.robot.radius, config.search.goal_tolerance) == (0.4, 0.2)


def test_taking_the_footprint_away_leaves_no_default_body(load):
    with pytest.raises(InputError, match="size is missing"):
        load(costmap(footprint=BOX_TEXT), overrides={"robot.footprint": None})


@pytest.mark.parametrize("footprint", ["[[1, 1], [1, -1]", "[[1, 1], [0, 0]]", "box", 3, {"front": 1}, {}])
def test_a_bad_footprint_never_falls_back_to_the_radius(load, footprint):
    with pytest.raises(InputError, match=r"0\.yaml: 'footprint'"):
        load(costmap(robot_radius=0.3, footprint=footprint))


def test_a_later_file_changes_only_what_it_gives(load):
    ours = {"search": {"goal_tolerance": 0.05}, "robot": {"reverse": False, "padding": 0.3}}
    config = load(costmap(footprint=BOX_TEXT), ours, costmap(footprint_padding=0.1))
    assert (config.robot.footprint, config.robot.padding) == (BOX, 0.1)
    assert (config.search.goal_tolerance, config.robot.reverse) == (0.05, False)


def test_a_later_file_may_change_a_key_of_a_plugin_that_an_earlier_one_names(load):
    later = node("planner_server", **{"Main.minimum_turning_radius": 1.1})
    assert load(DISC | planner("SmacPlannerHybrid"), later).robot.min_turning_radius == 1.1


def test_our_later_radius_replaces_a_footprint(load):
    for first in costmap(footprint=BOX_TEXT), {"robot": {"footprint": BOX_TEXT}}:
        robot = load(first, {"robot": {"radius": 0.6}}).robot
        assert (robot.radius, robot.footprint, robot.reverse) == (0.6, None, False)


def test_a_substitution_stops_nothing_unless_its_key_is_needed(load):
    unneeded = costmap(robot_radius=0.3, global_frame="<robot_namespace>/map", filters="$(var filters)")
    assert load(unneeded | node("controller_server", controller_plugins="$(var controllers)")).robot.radius == 0.3
    with pytest.raises(InputError, match=r"'footprint' is '\$\(var body\)', which only a launch file can fill in"):
        load(costmap(footprint="$(var body)"))
    assert load(costmap(footprint="$(var body)"), overrides={"robot.radius": 0.2}).robot.radius == 0.2


def test_the_notice_tells_given_from_default_and_names_what_is_not_applied(load, caplog):
    layers = {"plugins": ["static_layer", "lidar", "off"], "filters": ["pits", "slow"], "off": {"enabled": False}}
    load(costmap(robot_radius=0.3, **layers))
    given, defaults, unapplied_layers, unapplied_filters, notes = caplog.messages
    assert given.endswith("0.yaml: took from Nav2's parameters robot.radius=0.3")
    assert "defaults" in defaults and "robot.padding=0.01" in defaults and "robot.radius" not in defaults
    assert unapplied_layers.endswith("not applied: lidar")
    assert "not applied: pits, slow" in unapplied_filters
    assert "no inflation layer" in notes
