import math
import pickle
import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner import InputError, OccupancyMap, Planner, PlanningError, Site, load_map
from tests.answers import BLOCKED
from tests.sites import site_of, zone
from tests.support import (
    MAY_OVERHANG,
    OFFICE,
    POINT,
    Judges,
    centre,
    cluttered_map,
    configured,
    judge,
    open_cells,
    two_rooms,
)


@pytest.fixture(scope="module")
def office():
    return Planner(load_map(OFFICE))


def safe_plan(occupancy, settings, start, goal, **options):
    planner = Planner(occupancy, configured(settings))
    plan = planner.plan(start, goal, **options)
    assert judge(occupancy, planner.config, plan, start, None if plan.goal_offset else goal).faults == []
    assert planner.is_valid(plan)
    return plan


def reason(planner, *query, **options):
    with pytest.raises(PlanningError) as caught:
        planner.plan(*query, **options)
    return caught.value.reason


def test_a_plan_has_its_exact_ends_and_faces_the_way_it_drives(office):
    plan = office.plan((2.013, 2.027, 0.3), (18.001, 9.999, -2))
    assert plan.poses[[0, -1]] == pytest.approx(np.array([(2.013, 2.027, 0.3), (18.001, 9.999, -2)]), abs=1e-12)
    assert (plan.poses.dtype, plan.reverse.dtype, plan.reverse.any()) == (np.float64, bool, False)
    steps = np.diff(plan.poses[:, 0] + 1j * plan.poses[:, 1])
    assert 0 < abs(steps).min() <= abs(steps).max() <= 0.1 + 1e-9
    assert plan.length == pytest.approx(abs(steps).sum())
    headings = np.exp(1j * plan.poses[1:-1, 2])
    assert np.minimum(abs(np.angle(steps[1:] / headings)), abs(np.angle(steps[:-1] / headings))).max() < 0.2


def test_a_start_equal_to_the_goal_is_one_waypoint(office):
    plan = office.plan((2, 2, 1), (2, 2, 1))
    assert (plan.poses.tolist(), plan.length, plan.cost) == ([[2, 2, 1]], 0, 0)
    assert len(office.plan((2, 2), (2, 2)).poses) == 1


@pytest.mark.parametrize("goal", [(2.01, 2.01, 2), (2.0100001, 2.01), (2.02, 2.03), (2.06, 2.01), (2.06, 2.06, 3)])
def test_a_goal_in_or_beside_the_starts_cell_is_reached(office, goal):
    assert safe_plan(office.map, {}, (2.01, 2.01, 0), goal).length < 0.1


def test_via_points_are_passed_exactly_and_in_order(office):
    via = [(18.01, 10.02), (10, 6), (10, 6), (2, 2)]
    plan = safe_plan(office.map, {}, (2, 2), (3, 2), via=via)
    places = [np.flatnonzero(np.hypot(*(plan.poses[:, :2] - point).T) < 1e-9)[-1] for point in via]
    assert places == sorted(places)
    stops = [(2, 2), *via, (3, 2)]
    assert plan.cost == pytest.approx(sum(office.plan(a, b).cost for a, b in pairwise(stops)))


@pytest.mark.parametrize(
    ("start", "goal", "expected"),
    [
        ((-0.01, 2), (2, 2), "start_outside_map"),
        ((2, 2), (20.01, 2), "goal_outside_map"),
        ((2, 2), (1e11, 2), "goal_outside_map"),
        ((14.9, 10.4), (2, 2), "start_blocked"),
        ((2, 2), (0.3, 2), "goal_blocked"),
        ((2, 2), (15, 1.2), "goal_blocked"),
        ((2, 2), (18, 2), "unreachable"),
        ((18, 2), (2, 2), "unreachable"),
    ],
)
def test_each_failure_has_its_reason(office, start, goal, expected):
    assert reason(office, start, goal) == expected


@pytest.mark.parametrize("pose", [(math.nan, 1), (1, math.inf), (2, 2, math.nan), (1,), (1, 2, 3, 4), "12", None, 5])
def test_what_is_not_a_pose_is_bad_input(office, pose):
    for query in (pose, (2, 2)), ((2, 2), pose), ((2, 2), (3, 2), [pose]):
        with pytest.raises(InputError):
            office.plan(*query)


def test_a_goal_where_the_body_fits_is_reached_though_its_cells_centre_is_blocked():
    occupancy, settings = two_rooms(20), {"robot.radius": 0.23}
    assert Planner(occupancy, configured(settings)).costmap.costs[40, 5] == 253
    assert safe_plan(occupancy, settings, (2, 2), (0.285, 2.01)).goal_offset == 0
    assert safe_plan(occupancy, settings, (0.285, 2.01), (2, 2)).escape_length == 0


def test_a_goal_where_the_body_does_not_fit_is_blocked_though_its_cells_centre_is_open():
    planner = Planner(two_rooms(20))
    assert planner.costmap.costs[40, 5] < 253
    assert reason(planner, (2, 2), (0.26, 2.01)) == "goal_blocked"


@pytest.mark.parametrize("start", [(0.26, 2), (0.06, 2), (0.1, 0.1), (2.99, 0.5), (3.05, 1.52)])
def test_a_start_that_touches_a_wall_backs_out(start):
    plan = safe_plan(two_rooms(20), {}, start, (5, 2))
    assert 0 < plan.escape_length < 0.45


def test_backing_out_never_passes_through_a_wall():
    occupancy = two_rooms(0)
    occupancy.data[:, 55] = 100  # a slot 0.2 m wide, with open floor just beyond either wall
    assert reason(Planner(occupancy), (2.9, 2), (1, 2)) == "start_blocked"


@pytest.mark.parametrize(("goal", "offset"), [((0.1, 2), 0.17), ((3.02, 0.7), 0.24), ((3.5, 0.7), 0.72)])
def test_a_blocked_or_cut_off_goal_moves_to_the_nearest_reachable_place(goal, offset):
    plan = safe_plan(two_rooms(0), {"search.goal_tolerance": 0.9}, (1.5, 2), goal)
    assert plan.goal_offset == pytest.approx(math.dist(goal, plan.poses[-1, :2]))
    assert offset - 1e-6 <= plan.goal_offset <= offset + 0.05
    assert reason(Planner(two_rooms(0)), (1.5, 2), goal, goal_tolerance=offset - 0.01) in (
        "goal_blocked",
        "unreachable",
    )


def test_a_reachable_goal_never_moves(office):
    assert office.plan((2, 2), (18, 10), goal_tolerance=3).goal_offset == 0


def test_unknown_space_is_crossed_only_if_allowed_and_overhung_unless_inflated():
    assert reason(Planner(two_rooms(20, -1)), (1, 2), (5, 2)) == "unreachable"
    safe_plan(two_rooms(20, -1), {"costmap.allow_unknown": True}, (1, 2), (5, 2))
    speckled = two_rooms(20, -1)
    speckled.data[38:41, 60:62] = 0
    safe_plan(speckled, {}, (1, 2), (5, 2))
    assert reason(Planner(speckled, configured({"costmap.inflate_unknown": True})), (1, 2), (5, 2)) == "unreachable"


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2)])
def test_a_body_that_may_overhang_the_edge_gets_a_plan_on_a_tiny_map(shape):
    safe_plan(
        OccupancyMap(np.zeros(shape), 0.05), MAY_OVERHANG, (0, 0), (shape[1] * 0.05 - 1e-4, shape[0] * 0.05 - 1e-4)
    )


@pytest.mark.parametrize("origin", [(-7, 3, 1), (4.5e9, -8.7e9, 0), (5e5, 4e6, -2.5)])
def test_moving_the_origin_moves_the_plan_with_it(office, origin):
    moved = OccupancyMap(office.map.data, 0.05, origin)
    plan = safe_plan(moved, {}, centre(moved, 40, 40), centre(moved, 200, 360))
    assert plan.cost == pytest.approx(office.plan((2.025, 2.025), (18.025, 10.025)).cost)


def test_a_pickled_planner_gives_the_same_plan(office):
    assert pickle.loads(pickle.dumps(office)).plan((2, 2), (18, 10)).dumps() == office.plan((2, 2), (18, 10)).dumps()


def test_a_plan_does_not_depend_on_the_queries_before_it(office):
    places = [centre(office.map, *cell) for cell in open_cells(office, np.random.default_rng(0), 60)]
    for start in [place for place in places if place[0] < 16]:
        assert office.plan(start, (10, 6)).dumps() == Planner(office.map).plan(start, (10, 6)).dumps()


def test_a_point_robot_may_stand_on_a_cells_edge():
    occupancy = OccupancyMap.from_ascii("..... .###. .....")
    safe_plan(occupancy, POINT, (0, 1), (4, 2.5))


ANY_SETTINGS = st.fixed_dictionaries(
    {
        "robot.radius": st.sampled_from([0, 0.02, 0.025, 0.1, 0.22, 0.35]),
        "robot.padding": st.sampled_from([0, 0.013]),
        "costmap.inflation_radius": st.sampled_from([0, 0.1, 0.7]),
        "costmap.allow_unknown": st.booleans(),
        "costmap.inflate_unknown": st.sampled_from([True, False, "auto"]),
        "search.goal_tolerance": st.sampled_from([0, 0.4]),
        "search.heuristic_weight": st.sampled_from([1, 1, 2]),
        "search.connectivity": st.sampled_from([8, 8, 4]),
        "smoothing.enabled": st.booleans(),
        "export.spacing": st.sampled_from([0, 0.03, 0.1, 1]),
    }
)


def test_any_query_gives_a_safe_plan_or_a_true_failure():
    plans = []

    @settings(max_examples=150)
    @given(st.integers(0), ANY_SETTINGS)
    def ask(seed, chosen):
        plans.extend(judged_plans(seed, chosen))

    ask()
    assert len(plans) >= 900


def judged_plans(seed, chosen):
    rng = np.random.default_rng(seed)
    occupancy = cluttered_map(rng, origin=rng.uniform(-3, 3, 3))
    planner = Planner(occupancy, configured(chosen))
    judges, regions = Judges(occupancy, planner.config), planner.regions()
    for cells in rng.uniform(-0.5, np.array(occupancy.data.shape) - 0.5, (8, 2, 2)):
        start, goal = (centre(occupancy, *cell) for cell in cells)
        try:
            plan = planner.plan(start, goal)
        except PlanningError as error:
            assert str(error) and error.reason in BLOCKED
            joined = regions[judges.cell(start)] == regions[judges.cell(goal)] != 0
            fit = [judges.judge(np.array([[*end, 0]])).min_clearance > 0 for end in (start, goal)]
            assert not (joined and all(fit)), (start, goal, error)
            continue
        yield plan
        exact_goal = None if plan.goal_offset else goal
        assert judges.judge(plan.poses.round(6), None, start, exact_goal, plan.escape_length).faults == []
        assert plan.goal_offset <= chosen["search.goal_tolerance"] + 1e-9
        assert planner.is_valid(plan), (start, goal)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda planner: planner.is_valid("plan.yaml"), "'plan' must be a Plan"),
        (lambda planner: planner.tightest_spot(None), "'plan' must be a Plan"),
        (lambda planner: planner.plan((2, 2), (4, 6), cancel=True), "'cancel'"),
        (lambda planner: planner.visit((2, 2), [(4, 6)], cancel=threading.Event), "'cancel'"),
        (lambda planner: planner.plan_many([((2, 2), (4, 6))], cancel=True), "'cancel'"),
        (lambda planner: planner.cost_matrix([], cancel=1), "'cancel'"),
        (lambda _: site_of(zone("slow", 0, 0, 1, 1, max_speed=1e-320)), "'max_speed'"),
        (lambda _: Site.from_dict({"stations": {"dock": {"x": 0, "y": 0, "yaw": 1e308}}}), "yaw"),
    ],
)
def test_an_argument_of_the_wrong_kind_or_size_gets_one_short_line(office, call, named):
    with pytest.raises(InputError, match=named) as caught:
        call(office)
    assert len(str(caught.value)) < 160


def test_astar_warns_that_it_ignores_a_turning_radius(caplog):
    Planner(two_rooms(20), configured({"robot.min_turning_radius": 0.5}))
    assert not caplog.records
    Planner(two_rooms(20), configured({"robot.min_turning_radius": 0.5, "search.algorithm": "astar"}))
    assert "ignores 'robot.min_turning_radius'" in caplog.text
