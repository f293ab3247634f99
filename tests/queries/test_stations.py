import math

import numpy as np
import pytest

from planner import InputError, Plan, Planner, Site
from planner.plans.excess import first_excess
from tests.scenes import CART, MECANUM, floor
from tests.support import configured

ROBOTS = {"disc": {"robot.reverse": True}, "cart": CART, "mecanum": MECANUM}
every_robot = pytest.mark.parametrize("settings", ROBOTS.values(), ids=ROBOTS)
DOCK = {"x": 8, "y": 7, "yaw": math.pi / 2, "approach": 2, "approach_speed": 0.2, "dwell": 5}
START, GOAL = (2, 2, 0), (14, 2, 0)


def docking(settings, **changes):
    site = Site.from_dict({"stations": {"dock": DOCK | changes}})
    return Planner(floor(16, 8), configured({"motion.max_speed": 1.0} | settings), site)


def speeds_on_line(plan):
    """From samples 20 ms apart."""
    poses = plan.sample(np.arange(0, plan.duration, 0.02))
    is_on = (abs(poses[:, 0] - 8) < 1e-6) & (poses[:, 1] > 5)
    return (np.hypot(*np.diff(poses[:, :2], axis=0).T) / 0.02)[is_on[1:] & is_on[:-1]]


@every_robot
@pytest.mark.parametrize("spacing", [0, 0.1])
def test_the_approach_is_driven_at_its_speed_both_in_and_out(settings, spacing):
    planner = docking(settings | {"export.spacing": spacing})
    from_the_line = planner.plan((8.02, 6, math.pi / 2), GOAL)
    for plan in (
        planner.plan(START, "dock"),
        planner.plan("dock", GOAL),
        planner.visit(START, ["dock", GOAL]),
        from_the_line,
    ):
        assert speeds_on_line(plan).max() == pytest.approx(0.2, rel=1e-3)
        assert plan.speeds.max() > 0.9 and first_excess(plan, plan.motion) is None


def test_a_plan_that_only_passes_over_the_line_is_not_slowed():
    assert speeds_on_line(docking({}, y=6.5).plan((8, 1), (8, 7.2))).max() > 0.9


@every_robot
def test_a_tour_rests_for_the_dwell_also_when_it_is_saved_or_replanned(settings, tmp_path):
    planner, stops = docking(settings), ["dock", GOAL]
    plan, brisk = planner.visit(START, stops), docking(settings, dwell=0).visit(START, stops)
    assert plan.duration == pytest.approx(brisk.duration + 5)
    plan.save(tmp_path / "tour.yaml")
    replanned = planner.visit(plan.sample([3])[0], stops, previous=Plan.load(tmp_path / "tour.yaml"))
    for each in plan, replanned:
        resting = each.sample(each.times[each.stops[0]] + np.linspace(0, 5, 11))
        assert resting == pytest.approx(np.tile([8, 7, math.pi / 2], (11, 1)))
        assert planner.is_valid(each) and first_excess(each, each.motion) is None
        assert speeds_on_line(each).max() < 0.201


def test_there_is_no_dwell_at_the_goal_or_at_a_via_point():
    for plan_by in lambda planner: planner.visit(START, ["dock"]), lambda planner: planner.plan(START, GOAL, ["dock"]):
        assert plan_by(docking({})).duration == plan_by(docking({}, dwell=0)).duration


def test_the_keys_are_saved_and_read_back(tmp_path):
    docking({}).site.save(tmp_path / "site.yaml")
    station = Site.load(tmp_path / "site.yaml").stations["dock"]
    assert (station.approach_speed, station.dwell) == (0.2, 5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"approach": None}, "'approach_speed' needs an 'approach'"),
        ({"approach_speed": 0}, "'approach_speed' must be"),
        ({"approach_speed": "0,2"}, "'approach_speed' must be"),
        ({"dwell": -1}, "'dwell' must be"),
        ({"dwell": "5s"}, "'dwell' must be"),
    ],
)
def test_bad_keys_are_refused_by_name(changes, words):
    with pytest.raises(InputError, match=f"station 'dock': {words}"):
        docking({}, **changes)


@every_robot
def test_the_duration_matrix_is_that_of_the_plans(settings):
    planner, places = docking(settings), [START, "dock", GOAL, (8, 0.05)]
    matrix = planner.duration_matrix(places)
    expected = [[planner.plan(a, b).duration if a != b else 0 for b in places[:3]] for a in places[:3]]
    assert matrix[:3, :3] == pytest.approx(np.array(expected)) and np.isinf(matrix[:3, 3]).all()
    some = planner.duration_matrix(places[:2], pairs=[[False, True], [False, False]])
    assert some[0, 1] == matrix[0, 1] and math.isnan(some[1, 0])


def test_untimed_plans_have_no_duration_matrix():
    with pytest.raises(InputError, match=r"motion\.max_speed"):
        Planner(floor(4, 4)).duration_matrix([(1, 1), (2, 2)])
