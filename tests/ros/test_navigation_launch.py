"""What navigation.launch.py makes of parameter files. Nothing is started; test_nav2_stack.py does that."""

import runpy
from types import SimpleNamespace

import pytest

from benchmarks.datasets import SHARED
from tests.support import ROOT, needs_shared

pytest.importorskip("launch_ros")
script = SimpleNamespace(**runpy.run_path(str(ROOT / "launch_scripts" / "navigation.launch.py")))

DEFAULTS = {name: default for name, (default, _) in script.ARGUMENTS.items()}
SECTION = {"ros__parameters": {"a": 1}}


def read(path, namespace="/", **arguments):
    return dict(script.sections_of(script.read_parameters(DEFAULTS | {"params_file": path} | arguments, namespace)))


@needs_shared
def test_an_older_file_starts_its_own_servers_on_the_clock_that_was_asked_for():
    sections = read(SHARED / "nav2_params" / "humble.yaml")
    servers = script.servers_to_start({name.lstrip("/") for name in sections}, ["waypoint_follower"])
    assert set(servers) == script.NEEDED_BY_STOCK_TREES | {"smoother_server", "velocity_smoother"}
    assert {section["use_sim_time"] for section in sections.values()} == {False}


def test_placeholders_are_filled_in(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("n: {ros__parameters: {a: <robot_namespace>/scan, b: KEEPOUT_ZONE_ENABLED, c: SPEED_ZONE_ENABLED}}")
    assert read(path, "/one", use_speed_zones="False")["/n"] == {"a": "/one/scan", "b": True, "c": False}
    assert read(path)["/n"]["a"] == "/scan"


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({"node": SECTION}, {"one": {"node": SECTION}}),
        ({"/node": SECTION, "/**": SECTION}, {"one": {"node": SECTION}, "/**": SECTION}),
        ({"one": {"node": SECTION}, "one_more": SECTION}, {"one": {"node": SECTION, "one_more": SECTION}}),
        ({"/one/node": SECTION}, {"/one/node": SECTION}),
    ],
)
def test_sections_are_put_under_the_namespace_once(tree, expected):
    assert script.under_namespace(tree, "/one") == expected


@pytest.mark.parametrize(
    ("servers", "from_controller", "from_smoother"),
    [
        ([], "cmd_vel", "cmd_vel"),
        (["velocity_smoother"], "cmd_vel_nav", "cmd_vel"),
        (["collision_monitor"], "checked", "checked"),
        (["velocity_smoother", "collision_monitor"], "cmd_vel_nav", "checked"),
    ],
)
def test_commands_pass_through_the_servers_that_run(servers, from_controller, from_smoother):
    topics = script.velocity_remappings(servers, {"collision_monitor": {"cmd_vel_in_topic": "checked"}})
    assert topics["controller_server"] == topics["behavior_server"] == [("cmd_vel", from_controller)]
    assert dict(topics["velocity_smoother"]) == {"cmd_vel": from_controller, "cmd_vel_smoothed": from_smoother}


@pytest.mark.parametrize("text", ["sonar,range", "[sonar, range]", "['sonar', 'range']"])
def test_layers_to_skip_reach_the_planner_parted_by_commas(text):
    (parameters,) = script.planner_parameters(DEFAULTS | {"skip_layers": text})
    assert parameters["skip_layers"].value == "sonar,range"


def test_a_misspelt_argument_is_named():
    with pytest.raises(ValueError, match="there is no docking;"):
        script.servers_to_start(set(), ["docking"])
    with pytest.raises(ValueError, match="autostart must be true or false"):
        script.flag({"autostart": "yes"}, "autostart")
