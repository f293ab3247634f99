import csv

import numpy as np
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from planner import InputError, OccupancyMap, Plan, Planner
from tests.plans.test_plan import sample


def test_every_number_reads_back_as_a_float_and_none_as_minus_zero():
    text = sample().dumps()
    document = yaml.safe_load(text)
    numbers = [waypoint[key] for waypoint in document["waypoints"] for key in ("x", "y", "yaw")]
    numbers += [document["robot"]["padding"], *document["robot"]["footprint"][0], document["cost"]]
    assert {type(number) for number in numbers} == {float}
    assert "-0.000000" not in text
    assert [waypoint.get("reverse") for waypoint in document["waypoints"]] == [None, None, True, None]


@given(st.text())
@example("no")
@example("1e5")
@example("a: b\n- c #d")
@example("100%d\x85")
def test_a_name_stays_text(name):
    plan = sample(map_name=name, frame_id=name)
    assert yaml.load(plan.dumps(), yaml.CSafeLoader)["map"] == name
    assert yaml.safe_load(plan.dumps("path"))["poses"][0]["header"] == {"frame_id": name}


def assert_are_the_samples_poses(positions, xyzw):
    np.testing.assert_allclose(positions, sample().poses * (1, 1, 0), atol=1e-6)
    np.testing.assert_allclose(Rotation.from_quat(xyzw).as_euler("xyz"), sample().poses * (0, 0, 1), atol=1e-5)


def test_nav2s_waypoint_file_has_w_first():
    waypoints = yaml.safe_load(sample().dumps("nav2"))["waypoints"]
    assert list(waypoints) == ["waypoint0", "waypoint1", "waypoint2", "waypoint3"]
    assert_are_the_samples_poses(
        [waypoint["pose"] for waypoint in waypoints.values()],
        [np.roll(waypoint["orientation"], -1) for waypoint in waypoints.values()],
    )


def test_a_path_is_a_nav_msgs_path():
    path = yaml.safe_load(sample().dumps("path"))
    assert path.keys() == {"header", "poses"}
    assert_are_the_samples_poses(
        [[stamped["pose"]["position"][axis] for axis in "xyz"] for stamped in path["poses"]],
        [[stamped["pose"]["orientation"][axis] for axis in "xyzw"] for stamped in path["poses"]],
    )


def test_csv_has_a_row_a_waypoint():
    header, *rows = csv.reader(sample().dumps("csv").splitlines())
    assert header == ["x", "y", "yaw", "reverse"]
    np.testing.assert_allclose(np.array(rows, float), np.column_stack([sample().poses, sample().reverse]), atol=1e-6)


def test_an_unknown_format_leaves_the_file_as_it_was(tmp_path):
    (tmp_path / "plan").write_text("before")
    with pytest.raises(InputError, match="yaml, nav2, path, csv"):
        sample().save(tmp_path / "plan", "json")
    assert (tmp_path / "plan").read_text() == "before"


@pytest.mark.parametrize("format", ["nav2", "path"])
def test_nav2s_formats_are_refused_on_a_rotated_map_also_after_loading(tmp_path, format):
    plan = Planner(OccupancyMap(np.zeros((40, 40), int), 0.1, (0, 0, np.pi / 2))).plan((-1, 1), (-3, 3))
    plan.save(tmp_path / "plan.yaml")
    for each in plan, Plan.load(tmp_path / "plan.yaml"):
        with pytest.raises(InputError, match=r"yaw of 1\.5708.*set that yaw to 0"):
            each.save(tmp_path / "export.yaml", format)
        assert each.dumps("csv").splitlines()[1].startswith("-1.000000,1.000000")
    assert not (tmp_path / "export.yaml").exists()


@pytest.mark.parametrize("yaw", [0.0, -1e-9, 2 * np.pi])
def test_a_map_that_is_not_rotated_leaves_no_trace_in_any_format(yaw):
    plan = sample(map_yaw=yaw)
    assert "map_yaw" not in plan.dumps() and plan.dumps("nav2") == sample().dumps("nav2")
