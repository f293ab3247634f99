import pytest

from planner import Config, InputError
from tests.support import SHARED, configured, needs_shared

CAR = """
local_costmap: {local_costmap: {ros__parameters: {robot_radius: 9.0}}}
global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.5
      footprint: "[ [0.6, 0.3], [0.6, -0.3], [-0.3, -0.3], [-0.3, 0.3] ]"
      footprint_padding: 0.03
      track_unknown_space: true
      plugins: [static_layer, halo]
      halo: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 1.2}
      halo.cost_scaling_factor: 2.5
      inflation_layer: {inflation_radius: 9.0}
planner_server:
  ros__parameters:
    planner_plugins: [Main]
    Main:
      plugin: nav2_smac_planner::SmacPlannerHybrid
      minimum_turning_radius: 0.8
      motion_model_for_search: REEDS_SHEPP
      tolerance: 0.25
      allow_unknown: True
"""
EXPECTED = configured(
    {
        "robot.footprint": [[0.6, 0.3], [0.6, -0.3], [-0.3, -0.3], [-0.3, 0.3]],
        "robot.padding": 0.03,
        "robot.min_turning_radius": 0.8,
        "robot.reverse": True,
        "costmap.inflation_radius": 1.2,
        "costmap.cost_scaling_factor": 2.5,
        "costmap.allow_unknown": True,
        "search.goal_tolerance": 0.25,
        "search.reverse_penalty": 1,
        "search.timeout": 5,
    }
)


def load(tmp_path, text):
    (tmp_path / "nav2_params.yaml").write_text(text)
    return Config.load(tmp_path / "nav2_params.yaml")


@needs_shared
@pytest.mark.parametrize(
    ("name", "radius", "inflation", "scaling"),
    [("humble", 0.22, 0.55, 3), ("jazzy", 0.22, 0.7, 3), ("main", 0.22, 0.7, 3), ("turtlebot4", 0.175, 0.45, 4)],
)
def test_nav2s_own_files_give_the_global_costmaps_values(name, radius, inflation, scaling):
    assert Config.load(SHARED / f"nav2_params/{name}.yaml") == Config.from_dict(
        {
            "robot": {"radius": radius, "padding": 0.01},
            "costmap": {"inflation_radius": inflation, "cost_scaling_factor": scaling, "allow_unknown": True},
            "search": {"goal_tolerance": 0.5},
        }
    )


def test_nodes_are_found_under_a_namespace(tmp_path):
    assert load(tmp_path, "/robot1:" + CAR.replace("\n", "\n  ")) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("REEDS_SHEPP", "DUBIN", {"robot.reverse": False}),
        ('footprint: "', 'footprint: "[]" #', {"robot.radius": 0.5}),
        (
            "SmacPlannerHybrid",
            "SmacPlanner2D",
            {
                "robot.min_turning_radius": 0,
                "search.reverse_penalty": 49,
                "search.cost_penalty": 1,
                "search.timeout": 2,
            },
        ),
        ("halo: {", "halo: {enabled: false, ", {"costmap.inflation_radius": 0.7, "costmap.cost_scaling_factor": 3}),
    ],
)
def test_only_what_nav2_would_use_is_taken(tmp_path, old, new, changes):
    assert load(tmp_path, CAR.replace(old, new)) == EXPECTED.updated(changes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.03", "-0.03", "'footprint_padding'.*-0.03"),
        ("0.8", "$(var radius)", "'minimum_turning_radius'.*var radius"),
        ("REEDS_SHEPP", "MOORE", "'motion_model_for_search'.*MOORE"),
        ("[static_layer, halo]", "halo", "'plugins'"),
        ("global_costmap", "other", "size is missing"),
        ("local_costmap: {local_costmap", "other: {global_costmap", "2 namespaces"),
    ],
)
def test_an_error_names_the_key_as_nav2_spells_it(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"nav2_params\.yaml: .*{message}"):
        load(tmp_path, CAR.replace(old, new))
