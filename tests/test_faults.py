"""A fault of the planner's own reaches the caller as such, and costs other queries nothing."""

import csv
import pickle
from pathlib import Path

import numpy as np
import pytest

from planner import Plan, Planner, PlannerFault, PlanningError, load_map
from planner.cli import main
from planner.fleet import Track, plan_among
from planner.planners.grid.router import GridPlanner
from planner.planners.protocol import Route
from planner.plans.path import Path as Waypoints
from planner.ros.service import PlanningService
from tests.ros.plain_messages import stamped
from tests.ros.test_service import serving
from tests.scenes import floor
from tests.support import OFFICE, configured, two_rooms

NEAR, THROUGH_A_WALL = ((2, 2), (3, 2)), ((2, 2), (18, 10))


@pytest.fixture(autouse=True)
def search_that_goes_straight(monkeypatch):
    def route(planner, request):
        (start, _), (goal, _) = request.poses
        path = Waypoints.through(np.array([start, goal]), np.angle([goal - start] * 2), planner.scene.model)
        return Route(path, request.poses, 0.0)

    monkeypatch.setattr(GridPlanner, "route", route)


def test_a_fault_is_no_planning_error_and_survives_pickling():
    with pytest.raises(PlannerFault) as caught:
        Planner(load_map(OFFICE)).plan(*THROUGH_A_WALL)
    assert not isinstance(caught.value, PlanningError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_plan_many_keeps_the_other_results():
    results = Planner(load_map(OFFICE)).plan_many([NEAR, THROUGH_A_WALL, NEAR])
    assert list(map(type, results)) == [Plan, PlannerFault, Plan]


def test_the_command_exits_with_3_and_writes_no_plan(tmp_path, capsys):
    assert main(f"plan {OFFICE} --start 2 2 --goal 18 10 -o {tmp_path}/plan.yaml".split()) == 3
    assert "a fault in the planner" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_batch_keeps_the_other_rows_and_exits_with_3(tmp_path, capsys):
    (sheet := tmp_path / "queries.csv").write_text("name,start_x,start_y,goal_x,goal_y\nfar,2,2,18,10\nnear,2,2,3,2\n")
    assert main(f"batch {OFFICE} {sheet} -o {tmp_path}/out".split()) == 3
    rows = csv.DictReader(Path(tmp_path, "out", "summary.csv").read_text().splitlines())
    assert [row["status"] for row in rows] == ["planner_fault", "ok"]
    assert Plan.load(tmp_path / "out" / "near.yaml").length == pytest.approx(1)
    assert "a fault in the planner, for 'far'" in capsys.readouterr().err


def test_the_node_logs_a_fault_and_refuses_only_that_request(caplog, monkeypatch):
    monkeypatch.setattr(PlanningService, "warm_up", lambda _: None)
    service = serving(two_rooms(20))
    assert service.plan([stamped(5, 1)], stamped(1, 1)).failure == "internal_error"
    assert "fault in the planner" in caplog.text
    assert service.plan([stamped(2, 1)], stamped(1, 1)).plan


def test_a_fleets_detour_does_not_hide_a_fault():
    standing = Track([0, 1], [(5, 3), (5, 3)], 0.3)
    with pytest.raises(PlannerFault):
        plan_among(Planner(floor(10, 6), configured({"motion.max_speed": 1})), (1, 3, 0), (9, 3, 0), [standing])


def test_trying_a_goals_other_heading_does_not_hide_a_fault():
    with pytest.raises(PlannerFault):
        Planner(load_map(OFFICE), configured({"search.goal_heading_mode": "either_way"})).plan((2, 2, 0), (18, 10, 0))
