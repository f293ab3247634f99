"""Sensors' marks, and maps that are replaced. Shapely says which cells a ray passes through."""

import math
import pickle
import threading
import time
import tracemalloc
from typing import NamedTuple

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


def outcome(planner, start, goal, *reasons):
    """The plan's cost, or which of those reasons there is for none."""
    try:
        return round(planner.plan(start, goal).cost, 9)
    except PlanningError as error:
        assert error.reason in reasons, error
        return error.reason


places = st.tuples(*[st.floats(-4, 14) | st.integers(-4, 28).map(lambda half: half / 2)] * 2)


@given(places, places)
def test_a_ray_frees_the_cells_that_it_passes_through_before_its_last_and_no_others(sensor, point):
    planner = Planner(OccupancyMap(np.full((8, 10), -1), 1.0))
    planner.observe(sensor, [point], [False])
    ray = shapely.LineString([sensor, point]) if math.dist(sensor, point) > 1e-12 else shapely.Point(point)
    for (row, column), occupancy in np.ndenumerate(planner.map.data):
        square = shapely.box(column, row, column + 1, row + 1)
        if ray.distance(square) > 1e-9 or (row, column) == (point[1] // 1, point[0] // 1):
            assert occupancy == -1
        elif ray.intersects(square.buffer(-1e-9)) and ray.length > 0.051:  # a shorter one may be all noise
            assert occupancy == 0


@given(places, places)
def test_a_lone_ray_erases_the_marks_that_it_passes_through_and_none_beside_it(sensor, point):
    planner, cells = Planner(OccupancyMap(np.zeros((8, 10)), 1.0)), [(r, c) for r in range(8) for c in range(10)]
    centres = [(column + 0.5, row + 0.5) for row, column in cells]
    planner.observe(centres, centres)
    planner.observe(sensor, [point], [False])
    ray = shapely.LineString([sensor, point]) if math.dist(sensor, point) > 1e-12 else shapely.Point(point)
    left = marked(planner)
    for cell, gap in zip(cells, shapely.distance(ray, shapely.points(centres))):
        if gap > 0.01 or cell == (point[1] // 1, point[0] // 1):
            assert cell in left
        elif gap < 1e-9:
            assert cell not in left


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


class Mark(NamedTuple):
    point: complex
    seen_from: complex
    seconds: float


def is_seen_through(mark, eye, tips, crossing_tip):
    """Rays get past it on both sides of the 5 cm behind it, or through it, and are nearer than any that stops short."""
    view = (crossing_tip - eye) / abs(crossing_tip - eye)
    behind = 0.05 * ((mark.point - mark.seen_from) / abs(mark.point - mark.seen_from) / view).imag
    place, steps = (mark.point - eye) / view, (tips - eye) / view
    steps = steps[steps.real > 0]
    offsets, is_past = steps.imag / steps.real * place.real - place.imag, steps.real >= place.real + 0.05
    left, right = offsets - max(behind, 0), min(behind, 0) - offsets
    gaps = np.maximum(left, right).clip(0)
    counts = is_past & (gaps < gaps[~is_past].min(initial=0.15)) & (place.real > 0)
    return all((counts & ((side >= 0) | (abs(offsets) <= 2e-4))).any() for side in (left, right))


class Model:
    """The layers, kept apart in the plainest way. All its maps lie on one grid, whose cells are the keys."""

    def __init__(self, occupancy, lifetime):
        self.map, self.site, self.lifetime, self.marks, self.floor = occupancy, None, lifetime, {}, set()
        self.erasures = 0

    def cell(self, key):
        x, y, _ = self.map.origin
        return key[1] - round(y / 0.05), key[0] - round(x / 0.05)

    def is_on_map(self, key):
        return all(0 <= index < side for index, side in zip(self.cell(key), self.map.data.shape))

    def observe(self, sensor, points, marks, seconds):
        ends = [(math.floor(x / 0.05), math.floor(y / 0.05)) for x, y in points]
        eye, tips = complex(*sensor), points @ (1, 1j)
        first_tips = {key: complex(*end) for end in points[::-1] for key in crossed_cells(sensor / 0.05, end / 0.05)}
        crossed = set(first_tips) - set(ends)
        self.floor |= set(filter(self.is_on_map, crossed))
        gone = {
            key for key in crossed & set(self.marks) if is_seen_through(self.marks[key], eye, tips, first_tips[key])
        }
        self.erasures += len(gone)
        self.marks = {
            key: mark for key, mark in self.marks.items() if key not in gone and seconds - mark.seconds <= self.lifetime
        }
        self.marks |= {key: Mark(tip, eye, seconds) for key, tip, is_mark in zip(ends, tips, marks) if is_mark}

    def replace_map(self, occupancy):
        self.map = occupancy
        self.floor = set(filter(self.is_on_map, self.floor))

    def afresh(self, config):
        data = self.map.data.copy()
        for cell in map(self.cell, self.floor):
            data[cell] = max(data[cell], 0)
        for key in filter(self.is_on_map, self.marks):
            data[self.cell(key)] = 100
        return Planner(OccupancyMap(data, 0.05, self.map.origin), config, self.site)


def crossed_cells(a, b):
    """Those under the middle of each piece into which the grid's lines cut a segment."""
    cuts = [(np.arange(math.ceil(min(p, q)), max(p, q)) - p) / (q - p) for p, q in zip(a, b)]
    shares = np.sort(np.concatenate([[0, 1], *cuts]))
    return map(tuple, np.floor(a + np.outer((shares[1:] + shares[:-1]) / 2, b - a)).astype(int).tolist())


def random_site(rng):
    rules = [{"keepout": True}, {"cost": 60}, {"max_speed": 0.3}, {"direction": 0}]
    corners = [rng.uniform(0, 5, 2) + rng.uniform(0.3, 1.5) * np.array([[0, 0], [1, 0], [1, 1]]) for _ in range(3)]
    return Site.from_dict({"zones": [{"polygon": each, **rules[rng.integers(4)]} for each in corners]})


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_changes_costs_and_plans_equal_a_fresh_planners(seed):
    rng, lifetime = np.random.default_rng(seed), [math.inf, 4.5, 20.5, 9.5][seed]
    config = configured({"robot.radius": 0.1, "costmap.allow_unknown": seed == 1, "costmap.mark_lifetime": lifetime})
    model = Model(cluttered_map(rng, (220, 260)), lifetime)
    planner, outcomes = Planner(model.map, config), []
    for step in range(150):
        kind = rng.choice(["observe", "update", "site", "map", "clear", "prepare"], p=[0.6, 0.1, 0.05, 0.1, 0.05, 0.1])
        if kind == "observe":
            sensor, points = rng.uniform(-1, 12, 2), rng.uniform(-1, 12, (rng.integers(1, 30), 2))
            for mark in list(model.marks.values())[-3:]:  # random rays would seldom enclose one
                through = sensor + 1.2 * ((mark.point.real, mark.point.imag) - sensor)
                points = np.vstack([points, through.clip(-2, 13) + rng.normal(0, 0.06, (6, 2))])
            reading = sensor, points, rng.random(len(points)) < 0.5, step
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
            model.replace_map(
                cluttered_map(rng, *(elsewhere if rng.random() < 0.6 else (model.map.data.shape, 9, model.map.origin)))
            )
            planner.replace_map(model.map)
        elif kind == "clear":
            planner.clear_observations(), model.marks.clear(), model.floor.clear()
        else:
            planner.prepare()
        if rng.random() < 0.5:  # so that some changes pile up unread
            fresh = model.afresh(config)
            assert np.array_equal(planner.costmap.costs, fresh.costmap.costs), step
            assert np.array_equal(planner.costmap.clearance, fresh.costmap.clearance), step
            query = [centre(model.map, *cell) for cell in open_cells(fresh, rng, 2)]
            outcomes.append(outcome(planner, *query, "unreachable"))
            assert outcomes[-1] == outcome(fresh, *query, "unreachable"), step
    assert model.erasures > 30 and outcomes.count("unreachable") < 0.2 * len(outcomes)


def test_rays_spare_what_the_same_reading_still_hits():
    planner, face = Planner(two_rooms(20)), np.array([(2.02, y) for y in np.arange(1.5, 2.5, 0.01)])
    planner.observe((1.5, 2), face)
    before = marked(planner)
    planner.observe((0.3, 0.3), face, np.zeros(len(face), bool))
    assert marked(planner) == before


def test_marks_expire_by_the_readings_clock_unless_they_are_seen_again():
    planner = Planner(two_rooms(20), configured({"costmap.mark_lifetime": 60}))
    planner.observe((1, 1), [(1.52, 1.02), (1.02, 1.52)], time=1000)
    planner.observe((1, 1, 1), [(2.02, 2.02, 0.1)], time=1000, layer="camera")
    planner.observe((1, 1), [(1.52, 1.02)], time=1059)
    assert len(marked(planner)) == 3
    planner.observe((1, 1), [], time=1061)
    assert marked(planner) == {(20, 30)}


def test_without_times_marks_expire_by_the_monotonic_clock_but_not_in_a_pickle(monkeypatch):
    planner, now = Planner(two_rooms(20), configured({"costmap.mark_lifetime": 60})), time.monotonic()
    planner.observe((1, 1), BOX)
    field, sent = planner.cost_field((5, 2)), pickle.dumps(planner)
    monkeypatch.setattr(time, "monotonic", lambda: now + 3600)
    assert not marked(planner) and len(marked(pickle.loads(sent))) == len(BOX)
    assert field.plan((0.6, 2)).length > planner.plan((0.6, 2), (5, 2)).length


@pytest.mark.parametrize("height", [(), (0.3,)])
def test_rays_show_unknown_floor_to_be_free_and_leave_the_map_alone(height):
    planner, query = Planner(two_rooms(20, door_value=-1)), ((1, 2), (5, 2))
    fan = [(4.5, y, *height) for y in np.arange(0.5, 3.5, 0.02)]
    planner.observe((2, 2, *height), fan, np.zeros(len(fan), bool), frees_unknown=False)
    assert outcome(planner, *query, "unreachable") == "unreachable"
    planner.observe((2, 2, *height), fan, np.zeros(len(fan), bool))
    assert np.array_equal(planner.map.data, two_rooms(20).data)
    assert np.array_equal(planner.map.base, two_rooms(20, door_value=-1).data)
    assert outcome(planner, *query) == outcome(Planner(two_rooms(20)), *query)
    planner.clear_observations(within=[(2, 1), (4, 1), (4, 3), (2, 3)])
    assert outcome(planner, *query, "unreachable") == "unreachable"


def test_on_a_turned_map_only_floor_that_was_wholly_seen_stays_free():
    planner, seen = Planner(OccupancyMap(np.full((80, 80), -1), 0.05)), shapely.box(1, 1, 3, 2)
    planner.observe_floor(seen.exterior.coords)
    planner.replace_map(turned := OccupancyMap(np.full((60, 60), -1), 0.08, (1, -1, 0.4)))
    centres = shapely.points([centre(turned, *cell) for cell in np.argwhere(planner.map.data == 0)])
    assert seen.buffer(-0.038).contains(centres).all() and len(centres) > 0.75 * seen.area / 0.08**2


def test_memory_for_heights_and_ages_goes_by_the_marks():
    planner = Planner(OccupancyMap(np.zeros((2000, 2000), np.int8), 0.05), configured({"costmap.mark_lifetime": 1}))
    planner.observe((1, 1, 1), [(2, 2, 1)], time=0), planner.costmap
    tracemalloc.start()
    planner.observe((1, 1, 1), np.random.default_rng(0).uniform(0, 2, (20_000, 3)), time=0, layer="camera")
    with_marks = tracemalloc.get_traced_memory()[0]
    planner.observe((1, 1), [], time=5), planner.costmap
    expired = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert expired < 1.05 * planner.map.data.size and 0 < with_marks - expired < 300 * 20_000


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
        (((1, 1), [(1, 1, 1)]), r"sensor.*\(x, y, z\)"),
        (((1, 1), [(1, 1, 1, 1)]), "points"),
        (((1, 1), [(2, 2)], None, math.nan), "time"),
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
    outside = "goal_outside_map"
    assert outcome(planner, (1, 1, 0), (4.6, 1), outside) == outside
    assert outcome(Planner(occupancy, configured(settings)), (1, 1, 0), goal, outside) == outside
    planner.replace_map(OccupancyMap(np.pad(np.zeros((30, 50)), 15, constant_values=100), 0.05))
    assert outcome(planner, (1.5, 1.5, 0), goal, outside) == outside
