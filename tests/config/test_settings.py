import math
import pickle

import msgspec
import pytest
import yaml

from planner import Config, InputError
from planner.config.settings import SearchConfig
from tests.support import ROOT, configured

SQUARE = [[0.3, 0.4], [0.3, -0.4], [-0.3, -0.4], [-0.3, 0.4]]


def load(tmp_path, text):
    (tmp_path / "robot.yaml").write_bytes(text.encode())
    return Config.load(tmp_path / "robot.yaml")


@pytest.mark.parametrize("text", ["robot:\n", "{}"])
def test_every_key_is_optional(tmp_path, text):
    assert load(tmp_path, text) == Config()


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "\ufeff \r\n"])
def test_an_empty_file_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"robot\.yaml: the file holds no settings"):
        load(tmp_path, text)


def test_the_manual_lists_every_key_with_its_default():
    listing = (ROOT / "docs/configuration.md").read_text().split("```yaml")[1].split("```")[0]
    assert yaml.safe_load(listing) == msgspec.to_builtins(Config())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffrobot:\r\n  radius: 3e-1\r\n  reverse: yes\r\n",
        '{"robot": {"radius": "0.3", "reverse": true}}',
        "---\nrobot: {radius: .30, reverse: 1}\nsearch: {algorithm: AUTO, connectivity: 8}\n...\n",
    ],
)
def test_every_spelling_gives_the_same_settings(tmp_path, text):
    assert load(tmp_path, text) == configured({"robot.radius": 0.3, "robot.reverse": True})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("robot: {raduis: 1}", "'robot.raduis'; did you mean 'robot.radius'"),
        ("robot: {inflation_radius: 1}", "did you mean 'costmap.inflation_radius'"),
        ("radius: 1", "did you mean 'robot.radius'"),
        ("serach: {}", "did you mean 'search'"),
        ("robot: {radius: -1}", "'robot.radius'.*-1"),
        ("robot: {radius: .nan}", "'robot.radius'.*nan"),
        ("robot:\n  radius: 0,3", "'robot.radius'.*0,3"),
        ("robot: {reverse: maybe}", "'robot.reverse'.*maybe"),
        (f"robot: {{radius: 1, footprint: {SQUARE}}}", "not both"),
        ("search: {heuristic_weight: 0.5}", "'search.heuristic_weight'.*0.5"),
        ("search: {timeout: 0}", "'search.timeout'"),
        ("search: {connectivity: 6}", "4 or 8"),
        ("search: {algorithm: rrt}", "'search.algorithm'.*rrt"),
        ("robot: 3", "'robot'"),
        ("robot:\n\tradius: 1", "line 2.*tabs"),
        ("robot: {}\nrobot: {}", "second time"),
    ],
)
def test_a_bad_setting_is_refused_by_file_key_and_value(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"robot\.yaml: .*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("settings", "algorithm", "radius"),
    [
        ({"robot.padding": 0.03}, "astar", 0.25),
        ({"robot.min_turning_radius": 1}, "hybrid", 0.22),
        ({"robot.footprint": SQUARE}, "hybrid", 0.3),
        ({"robot.footprint": SQUARE, "search.algorithm": "astar"}, "astar", 0.5),
    ],
)
def test_the_robot_decides_the_algorithm_and_the_costmaps_radius(settings, algorithm, radius):
    config = configured(settings)
    assert config.algorithm == algorithm
    assert math.isclose(config.costmap_radius, radius)


@pytest.mark.parametrize(("name", "algorithm"), [("round", "astar"), ("cart", "hybrid"), ("car", "hybrid")])
def test_an_example_robot_loads_and_survives_copying(name, algorithm):
    config = Config.load(ROOT / f"config/{name}.yaml")
    assert config.algorithm == algorithm
    assert pickle.loads(pickle.dumps(config)) == config.updated({}) == config


@pytest.mark.parametrize("key", ["robot.top_speed", "robot.mass", "robot.wheel_base", "search.seed", "sensors.lidar"])
def test_a_key_that_is_like_no_other_gets_no_suggestion(key):
    with pytest.raises(InputError, match=f"^unknown key '{key}'$"):
        configured({key: 1})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("robot.robot_radius", "robot.radius"),
        ("robot.turning_radius", "robot.min_turning_radius"),
        ("search.weight", "search.heuristic_weight"),
        ("search.tolerance", "search.goal_tolerance"),
        ("serch.timeout", "search.timeout"),
    ],
)
def test_a_near_miss_is_suggested(typed, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        configured({typed: 1})


@pytest.mark.parametrize("section", [SearchConfig(), {"radius": 0.3}, None])
def test_a_section_of_the_wrong_type_is_refused(section):
    with pytest.raises(InputError, match="'robot' must be a RobotConfig"):
        Config(robot=section)
