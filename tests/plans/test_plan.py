import dataclasses
import math

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, Plan
from planner.base import limits
from planner.config.settings import RobotConfig
from planner.plans.motion_models import ARCS


def sample(**changes):
    plan = Plan(
        poses=np.array([[1.0, 2.0, -1e-9], [1.1, 2.0, 1e-5], [1.05, 2.0, 0.0], [1.0, -2.5, math.pi / 2]]),
        reverse=np.array([False, False, True, False]),
        length=4.65,
        cost=5.0,
        algorithm="hybrid",
        motion_model=ARCS,
        robot=RobotConfig(footprint=((0.4, 0.3), (-0.2, 0.3), (-0.2, -0.3), (0.4, -0.3)), padding=1e-5, reverse=True),
        min_clearance=0.25,
        escape_length=0.1,
        goal_offset=0.2,
        bound=1.5,
        map_name="office.yaml",
        inflate_unknown=True,
    )
    return dataclasses.replace(plan, **changes)


def loaded(tmp_path, content):
    path = tmp_path / "plan.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Plan.load(path)


@pytest.mark.parametrize("plan", [sample(), sample(min_clearance=math.inf, bound=None, robot=RobotConfig(radius=0))])
def test_a_saved_plan_loads_as_it_was(tmp_path, plan):
    plan.save(tmp_path / "plan.yaml")
    again = Plan.load(tmp_path / "plan.yaml")
    np.testing.assert_allclose(again.poses, plan.poses, atol=5e-7)
    assert again.reverse.tolist() == plan.reverse.tolist()
    for field in {field.name for field in dataclasses.fields(Plan)} - {"poses", "reverse"}:
        assert getattr(again, field) == getattr(plan, field)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("x: 1.100000", "x: 11e-1"),
        lambda text: text.replace("- {x: 1.05", "# backwards\n- {x: 1.05"),
        lambda text: yaml.safe_dump(yaml.safe_load(text)),
        lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=True),
    ],
)
def test_a_plan_that_another_tool_rewrote_is_the_same_plan(tmp_path, rewrite):
    assert loaded(tmp_path, rewrite(sample().dumps())).dumps() == sample().dumps()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("plan/1", "plan/3", "'format' must be octile-plan/1"),
        ("x: 1.100000", "x: .nan", "waypoint 1: 'x' must be a number"),
        ("x: 1.100000, ", "", "waypoint 1: 'x' is missing"),
        ("0, reverse: true}\n-", "0, revers: true}\n-", "did you mean 'reverse'"),
        ("inflate_unknown", "inflate_unkown", "did you mean 'inflate_unknown'"),
        ("escape_length: 0.1", "escape_length: -0.1", "'escape_length' must be"),
        ("cost: 5.000000", "waypoints: []", "a second time"),
        ("algorithm: hybrid\n", "", "'algorithm' is missing"),
    ],
)
def test_a_wrong_plan_is_refused_by_file_and_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"plan\.yaml: .*{message}"):
        loaded(tmp_path, sample().dumps().replace(old, new))


def test_a_plan_without_a_body_is_not_given_the_default_one(tmp_path):
    with pytest.raises(InputError, match="a radius or a footprint"):
        loaded(tmp_path, yaml.safe_dump(yaml.safe_load(sample().dumps()) | {"robot": {}}))


@pytest.mark.parametrize("format", ["nav2", "path", "csv"])
def test_other_formats_are_not_read_back(tmp_path, format):
    with pytest.raises(InputError):
        loaded(tmp_path, sample().dumps(format))


@pytest.mark.parametrize("most", [3, -200])
def test_too_many_waypoints_are_refused(tmp_path, monkeypatch, most):
    monkeypatch.setattr(limits, "WAYPOINTS", most)
    with pytest.raises(InputError, match="limit"):
        loaded(tmp_path, sample().dumps())


def test_a_cusp_is_where_the_direction_changes_and_a_spin_is_none():
    assert sample().cusps == [1, 2]
    spin = np.array([[0, 0, 0], [-1, 0, 0], [-1, 0, 1], [-2, -1, 1.0]])
    assert sample(poses=spin, reverse=np.array([False, True, False, True])).cusps == []


@given(st.lists(st.tuples(st.integers(0, 700), st.integers(0, 9), st.binary(max_size=4)), min_size=1, max_size=3))
def test_a_damaged_plan_raises_only_input_errors(tmp_path_factory, edits):
    content = sample().dumps().encode()
    for at, removed, added in edits:
        content = content[:at] + added + content[at + removed :]
    try:
        plan = loaded(tmp_path_factory.getbasetemp(), content)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(plan.poses).all()
