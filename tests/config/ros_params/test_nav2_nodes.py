import pytest

from planner import InputError
from tests.config.ros_params.documents import BOX, BOX_TEXT, COSTMAP, DISC, costmap, node


@pytest.mark.parametrize(
    "name",
    [
        *("/**", "/*/*", "/**/global_costmap", f"/**/{COSTMAP}", f"/*/{COSTMAP}", "/*/global_costmap"),
        *("/global_costmap/**", "/global_costmap/*", "/robot7/**", "/robot7/**/global_costmap", f"/a/b/{COSTMAP}"),
        *(f"$(var namespace)/{COSTMAP}", "global_costmap"),
    ],
)
def test_a_wildcard_or_namespaced_name_reaches_the_costmap(load, name):
    robot = load(node(name, footprint=BOX_TEXT, footprint_padding=0.07)).robot
    assert (robot.footprint, robot.padding) == (BOX, 0.07)


def test_a_wildcard_gives_the_body_that_the_costmaps_own_block_leaves_out(load):
    config = load(
        node("/**", footprint=BOX_TEXT, halo={"inflation_radius": 2})
        | costmap(plugins=["halo"], **{"halo.plugin": "InflationLayer"})
    )
    assert (config.robot.footprint, config.costmap.inflation_radius) == (BOX, 2)


@pytest.mark.parametrize("name", ["/*", "/**/local_costmap", "/local_costmap/**", "/robot7/**", "amcl"])
def test_a_name_that_does_not_match_gives_nothing(load, name):
    assert load(DISC | node(name, footprint=BOX_TEXT)).robot.footprint is None


def test_a_single_star_reaches_the_planner(load):
    assert load(DISC | node("/*", GridBased={"tolerance": 0.9})).search.goal_tolerance == 0.9


def test_a_name_counts_over_a_wildcard_in_either_order(load):
    everyone = node("/**", robot_radius=0.9)
    assert load(everyone | DISC).robot.radius == load(DISC | everyone).robot.radius == 0.3


def test_a_wildcard_and_a_namespace_may_name_one_robot(load):
    robot = load(node("/**/global_costmap", footprint_padding=0.2) | {"robot7": DISC}).robot
    assert (robot.radius, robot.padding) == (0.3, 0.2)


def test_two_robots_are_refused_in_one_file_or_in_two(load):
    for files in [{"left": DISC, "right": DISC}], [{"left": DISC}, {"right": DISC}]:
        with pytest.raises(InputError, match="'/left' and '/right'"):
            load(*files)


def test_the_last_of_two_equal_keys_counts_in_a_ros_file(load):
    text = "amcl: {ros__parameters: {a: 1, a: 2}}\n"
    text += COSTMAP + ": {ros__parameters: {robot_radius: 1, robot_radius: 0.4}}"
    assert load(text).robot.radius == 0.4


@pytest.mark.parametrize(
    "text",
    [
        "a: &a {ros__parameters: {again: *a}}",
        "a0: &a0 {ros__parameters: {x: 1}}\n"
        + "".join(f"a{n + 1}: &a{n + 1} {{l: *a{n}, r: *a{n}}}\n" for n in range(28)),
        "a/" * 100 + ": {ros__parameters: {x: 1}}",
    ],
    ids=["circle", "doubling", "long name"],
)
def test_a_file_that_unfolds_without_end_is_refused(load, text):
    with pytest.raises(InputError, match="limit"):
        load(text)
