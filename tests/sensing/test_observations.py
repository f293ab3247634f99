"""Sensors' marks, and maps that are replaced. Shapely says which cells a ray passes through."""

import math
import pickle
import threading

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from planner import InputError, OccupancyMap, Planner, PlanningError, Site
from planner.keepout import with_keepout
from tests.support import centre, cluttered_map, configured, judge, open_cells, two_rooms

BOX = [(2.02, y) for y in np.arange(1.52, 2.5, 0.05)]


def marked(planner):
    return {tuple(cell) for cell in np.argwhere((planner.map.data == 100) & (planner.map.base != 100)).tolist()}


def outcome(planner, start, goal):
    try:
        return round(planner.plan(start, goal).cost, 9)
    except PlanningError as error:
        return error.reason


places = st.tuples(*[st.floats(-4, 14) | st.integers(-4, 28).map(lambda half: half / 2)] * 2)


@given(places, places)
def test_a_ray_erases_the_cells_that_it_passes_through_and_no_others(sensor, point):
    planner, cells = Planner(OccupancyMap(np.zeros((8, 10)), 1.0)), [(r, c) for r in range(8) for c in range(10)]
    centres = [(column + 0.5, row + 0.5) for row, column in cells]
    planner.observe(centres, centres)
    planner.observe(sensor, [point], [False])
    ray = shapely.LineString([sensor, point]) if math.dist(sensor, point) > 1e-12 else shapely.Point(point)
    left = marked(planner)
    for row, column in cells:
        square = shapely.box(column, row, column + 1, row + 1)
        if ray.distance(square) > 1e-9:
            assert (row, column) in left
        elif ray.intersects(square.buffer(-1e-9)):
            assert (row, column) not in left


@pytest.mark.parametrize("robot", [{}, {"robot.min_turning_radius": 0.3}])
def test_a_plan_goes_round_a_box_until_rays_pass_where_it_stood(robot):
    planner, query = Planner(two_rooms(20), configured(robot)), ((0.6, 2, 0), (5, 2, 0))
    straight = planner.plan(*query)
    planner.observe((0.6, 2), BOX)
    assert not planner.is_valid(straight)
    detour = planner.plan(*query, previous=straight)
    assert judge(planner.map, planner.config, detour, *query).faults == []
    assert detour.length > straight.length + 0.3
    planner.observe((0.6, 2), 10 * (np.array(BOX) - (0.6, 2)) + (0.6, 2), np.zeros(len(BOX), bool))
    assert np.array_equal(planner.map.data, two_rooms(20).data)  # the rays went through walls too
    assert planner.plan(*query).cost == straight.cost


def test_each_layer_outlasts_a_change_to_the_others():
    pit = Site.from_dict({"zones": [{"polygon": [[4, 1], [4.5, 1], [4.5, 1.5], [4, 1.5]], "keepout": True}]})
    planner = Planner(with_keepout(two_rooms(20), OccupancyMap([[100]], 0.05, (5, 3))), site=pit)
    planner.observe((1, 1), [(1.52, 1.02)])
    planner.update(np.zeros((20, 20)), 10, 20)
    planner.set_site(pit)
    planner.replace_map(OccupancyMap(np.zeros((100, 200)), 0.05, (-1, -0.5)))
    assert [planner.map.data[cell] for cell in [(30, 50), (35, 105), (70, 120)]] == [100] * 3
    planner.clear_observations()
    assert [planner.map.data[cell] for cell in [(30, 50), (35, 105), (70, 120)]] == [0, 100, 100]


def test_marks_outlast_a_map_that_does_not_cover_them_and_many_shifts():
    planner, rng = Planner(two_rooms(20)), np.random.default_rng(0)
    planner.observe((1, 1), BOX)
    before = marked(planner)
    for origin in [(50, 50), *rng.uniform(-1, 0, (30, 2))]:
        planner.replace_map(OccupancyMap(np.zeros((80, 80)), 0.05, origin))
    planner.replace_map(two_rooms(20))
    assert marked(planner) == before


def test_rays_and_clearing_keep_to_their_layer_and_their_polygon():
    planner, square = Planner(OccupancyMap(np.zeros((3, 9)), 1.0)), [(3, 0), (6, 0), (6, 3), (3, 3)]
    row = [(x + 0.5, 1.5) for x in range(9)]
    planner.observe(row, row, layer="camera")
    planner.observe((0, 1.5), [(9, 1.5)], [False], layer="laser")
    planner.clear_observations(layer="laser")
    assert len(marked(planner)) == 9
    planner.clear_observations(outside=square)
    assert marked(planner) == {(1, 3), (1, 4), (1, 5)}
    planner.clear_observations(within=[(0, 0), (4.4, 0), (4.4, 3), (0, 3)])
    assert marked(planner) == {(1, 4), (1, 5)}


class Model:
    """The layers, kept apart in the plainest way."""

    def __init__(self, occupancy):
        self.map, self.site, self.points = occupancy, None, {}

    def cell(self, point):
        x, y, _ = self.map.origin
        return math.floor((point[1] - y) / 0.05), math.floor((point[0] - x) / 0.05)

    def is_on_map(self, point):
        return all(0 <= index < side for index, side in zip(self.cell(point), self.map.data.shape))

    def observe(self, sensor, points, marks):
        rays = shapely.MultiLineString([[sensor, point] for point in points])
        for key, point in list(self.points.items()):
            x, y = centre(self.map, *self.cell(point))
            if self.is_on_map(point) and rays.intersects(shapely.box(x - 0.025, y - 0.025, x + 0.025, y + 0.025)):
                del self.points[key]
        self.points |= {tuple(point // 0.05): point for point in points[marks] if self.is_on_map(point)}

    def afresh(self, config):
        data = self.map.data.copy()
        for point in filter(self.is_on_map, self.points.values()):
            data[self.cell(point)] = 100
        return Planner(OccupancyMap(data, 0.05, self.map.origin), config, self.site)


def random_site(rng):
    rules = [{"keepout": True}, {"cost": 60}, {"max_speed": 0.3}, {"direction": 0}]
    corners = [rng.uniform(0, 5, 2) + rng.uniform(0.3, 1.5) * np.array([[0, 0], [1, 0], [1, 1]]) for _ in range(3)]
    return Site.from_dict({"zones": [{"polygon": each, **rules[rng.integers(4)]} for each in corners]})


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_changes_costs_and_plans_equal_a_fresh_planners(seed):
    rng, config = np.random.default_rng(seed), configured({"robot.radius": 0.1, "costmap.allow_unknown": seed == 1})
    model = Model(cluttered_map(rng, (220, 260)))
    planner = Planner(model.map, config)
    for step in range(150):
        kind = rng.choice(["observe", "update", "site", "map", "clear", "prepare"], p=[0.6, 0.1, 0.05, 0.1, 0.05, 0.1])
        if kind == "observe":
            reading = (
                rng.uniform(-1, 12, 2),
                rng.uniform(-1, 12, (count := rng.integers(1, 30), 2)),
                rng.random(count) < 0.7,
            )
            planner.observe(*reading), model.observe(*reading)
        elif kind == "update":
            row, column = rng.integers(0, model.map.data.shape)
            patch = model.map.data[row : row + 9, column : column + 9]
            patch[:] = rng.choice([0, 100, -1])
            planner.update(patch, row, column)
        elif kind == "site":
            model.site = random_site(rng) if rng.random() < 0.8 else None
            planner.set_site(model.site)
        elif kind == "map":
            elsewhere = rng.integers(120, 260, 2), 14, (*(0.05 * rng.integers(-30, 30, 2)), 0)
            model.map = cluttered_map(
                rng, *(elsewhere if rng.random() < 0.6 else (model.map.data.shape, 9, model.map.origin))
            )
            planner.replace_map(model.map)
        elif kind == "clear":
            planner.clear_observations(), model.points.clear()
        else:
            planner.prepare()
        if rng.random() < 0.5:  # so that some changes pile up unread
            fresh = model.afresh(config)
            assert np.array_equal(planner.costmap.costs, fresh.costmap.costs), step
            assert np.array_equal(planner.costmap.clearance, fresh.costmap.clearance), step
            query = [centre(model.map, *cell) for cell in open_cells(fresh, rng, 2)]
            assert outcome(planner, *query) == outcome(fresh, *query), step


def test_preparation_survives_marks_that_come_and_go():
    planner, query = Planner(two_rooms(20)), ((2.5, 3.5), (3.6, 3.5))
    plain = planner.plan(*query).expansions
    planner.observe((1, 1), BOX)
    planner.prepare()
    for y in np.arange(0.3, 3.7, 0.1):
        planner.clear_observations()
        planner.observe((1, 1), [(0.5, y), (5.5, y)])
        assert planner.plan(*query, reuse=False).expansions < plain / 2


def test_copies_have_their_own_marks():
    planner = Planner(two_rooms(20))
    planner.observe((1, 1), BOX)
    field, copies = planner.cost_field((5, 2)), [Planner(planner.map), pickle.loads(pickle.dumps(planner))]
    with pytest.raises(PlanningError) as failure:
        planner.plan((1, 1), BOX[3])
    planner.clear_observations()
    assert "an obstacle that a sensor saw" in str(failure.value)
    assert field.plan((0.6, 2)).length > planner.plan((0.6, 2), (5, 2)).length
    for twin in copies:
        assert len(marked(twin)) == len(BOX)
        twin.clear_observations()
        assert not marked(twin)


def test_plans_beside_scans_and_new_maps_are_right_for_one_state():
    planner, done, query = Planner(two_rooms(20)), threading.Event(), ((0.6, 2), (5, 2))
    larger = OccupancyMap(np.pad(two_rooms(20).data, ((0, 9), (0, 9)), constant_values=100), 0.05)
    costs = {outcome(planner, *query)}
    planner.observe((1, 1), BOX)
    costs.add(outcome(planner, *query))

    def churn():
        while not done.is_set():
            for occupancy in larger, two_rooms(20):
                planner.clear_observations(), planner.replace_map(occupancy), planner.observe((1, 1), BOX)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert {outcome(planner, *query) for _ in range(150)} <= costs
    finally:
        done.set(), thread.join()


def test_beams_without_an_echo_and_points_far_away_mark_nothing():
    planner = Planner(two_rooms(20))
    for points in [], np.empty((0, 2)), [(math.inf, 1), (math.nan, math.nan), (1e11, -1e11), (1e300, 0)]:
        planner.observe((1, 1), points)
    assert not marked(planner)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (((math.nan, 1), [(1, 1)]), "sensor"),
        (([(1, 1)] * 2, [(1, 1)] * 3), "sensor"),
        (((1, 1), [(1, 1, 1)]), "points"),
        (((1, 1), (1, 1)), "points"),
        (((1, 1), "far"), "points"),
        (((1, 1), [(2, 2)], [True, False]), "marks"),
        (((1, 1), [(2, 2)], ["no"]), "marks"),
    ],
)
def test_a_bad_reading_is_named_and_changes_nothing(arguments, named):
    planner = Planner(two_rooms(20))
    with pytest.raises(InputError, match=named):
        planner.observe(*arguments)
    assert not marked(planner)


@pytest.mark.parametrize("robot", [{}, {"robot.min_turning_radius": 0.3, "robot.reverse": True}])
@pytest.mark.parametrize("goal", [(4.3, 1.5, 0), (-0.3, 3.2), (2, 3.0), (2, -0.45, 1)])
def test_a_goal_just_beyond_the_edge_gets_a_plan_towards_it_if_unknown_space_is_allowed(robot, goal):
    occupancy, settings = OccupancyMap(np.zeros((60, 80)), 0.05), robot | {"search.goal_tolerance": 0.5}
    planner = Planner(occupancy, configured(settings | {"costmap.allow_unknown": True}))
    plan = planner.plan((1, 1, 0), goal)
    assert judge(occupancy, planner.config, plan, (1, 1, 0)).faults == []
    assert plan.goal_offset == pytest.approx(math.dist(plan.poses[-1, :2], goal[:2]))
    assert plan.goal_offset < shapely.box(0, 0, 4, 3).distance(shapely.Point(goal[:2])) + 0.06
    assert planner.plan(plan.poses[5], goal, previous=plan).goal_offset == pytest.approx(plan.goal_offset)
    assert outcome(planner, (1, 1, 0), (4.6, 1)) == "goal_outside_map"
    assert outcome(Planner(occupancy, configured(settings)), (1, 1, 0), goal) == "goal_outside_map"
    planner.replace_map(OccupancyMap(np.pad(np.zeros((30, 50)), 15, constant_values=100), 0.05))
    assert outcome(planner, (1.5, 1.5, 0), goal) == "goal_outside_map"
