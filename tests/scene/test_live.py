"""Updates, threads and stopping. benchmarks/live.py times them, and runs them for longer."""

import itertools
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.generated import generate
from planner import InputError, OccupancyMap, Planner, PlanningError
from tests.support import centre, cluttered_map, configured, open_cells, two_rooms


def outcome(planner, start, goal):
    try:
        return planner.plan(start, goal).cost
    except PlanningError as error:
        return error.reason


@pytest.mark.parametrize(("prepared", "inflate_unknown"), [(False, False), (True, True), (False, "auto")])
def test_after_each_of_1000_updates_costs_and_plans_equal_a_fresh_planners(prepared, inflate_unknown):
    rng = np.random.default_rng(int(prepared))
    original = cluttered_map(rng)
    data, config = original.data.copy(), configured({"robot.radius": 0.1, "costmap.inflate_unknown": inflate_unknown})
    planner, outcomes = Planner(original, config), []
    for step in range(1000):
        if step % 10 == 0:  # in between, the goal stays, so that a stale search would be resumed
            goal = centre(original, *open_cells(planner, rng, 1)[0])
        if prepared and step % 7 == 0:
            planner.prepare()
        value = rng.choice([0, 0, 100, -1, 50])
        row, column = rng.integers(0, data.shape)
        patch = data[row:, column:][: rng.choice([1, 4, 40]), : rng.choice([1, 4, 40] if value == 0 else [1, 4])]
        patch[:] = value
        planner.update(patch, row, column)
        fresh = Planner(OccupancyMap(data, 0.05), config)
        assert np.array_equal(planner.costmap.costs, fresh.costmap.costs)
        start = centre(original, *open_cells(fresh, rng, 1)[0])
        outcomes.append(outcome(planner, start, goal))
        assert outcomes[-1] == outcome(fresh, start, goal), step
    failures = [each for each in outcomes if isinstance(each, str)]
    assert set(failures) <= {"unreachable", "goal_blocked"} and len(failures) < 150
    assert np.array_equal(planner.map.data, data)
    assert not np.array_equal(original.data, data)


@pytest.mark.parametrize("algorithm", ["astar", "hybrid"])
def test_an_opened_door_is_used_though_the_rooms_were_known_to_be_separate(algorithm):
    planner = Planner(two_rooms(0), configured({"search.algorithm": algorithm}))
    planner.prepare()
    assert outcome(planner, (1, 2), (5, 2)) == "unreachable"
    planner.update(np.zeros((20, 2)), 30, 60)
    assert outcome(planner, (1, 2), (5, 2)) == outcome(Planner(two_rooms(20), planner.config), (1, 2), (5, 2))
    planner.update(np.full((20, 2), 100), 30, 60)
    assert outcome(planner, (1, 2), (5, 2)) == "unreachable"


def test_replanning_to_the_same_goal_resumes_the_search():
    planner = Planner(two_rooms(20))
    first = planner.plan((1, 3), (5, 3))
    assert planner.plan(first.poses[5], (5, 3)).expansions < first.expansions / 5


@pytest.mark.parametrize(
    "arguments", [([[0]], -1, 0), ([[0, 0]], 0, 119), ([[0]], 80, 0), ([[101]], 1, 1), ([0], 1, 1), ([[0]], 1.5, 1)]
)
def test_a_bad_update_is_refused_and_changes_nothing(arguments):
    planner = Planner(two_rooms(20))
    with pytest.raises(InputError):
        planner.update(*arguments)
    assert np.array_equal(planner.map.data, two_rooms(20).data)


@pytest.mark.parametrize("prepared", [False, True])
def test_plans_beside_updates_see_one_map_or_the_other_and_never_a_mixture(prepared):
    versions = [two_rooms(0), two_rooms(0)]
    versions[0].data[5:25, 60:62] = versions[1].data[50:70, 60:62] = 0
    queries = [((1, y), (5, 2)) for y in (0.5, 1, 2, 3)]
    allowed = {query: {Planner(version).plan(*query).poses.tobytes() for version in versions} for query in queries}
    planner = Planner(versions[0])
    with ThreadPoolExecutor(8) as pool:
        plans, count = [pool.submit(planner.plan, *query) for query in queries * 300], 0
        while not plans[-1].done():
            planner.update(versions[(count := count + 1) % 2].data[:, 60:62], 0, 60)
            if prepared and count % 3 == 0:
                planner.prepare()
    seen = {(query, plan.result().poses.tobytes()) for query, plan in zip(queries * 300, plans)}
    assert seen == {(query, poses) for query in queries for poses in allowed[query]}


class CancelledLater(threading.Event):
    """Set once the search is under way."""

    asked = 0

    def is_set(self):
        self.asked += 1
        return self.asked > 2


@pytest.fixture(scope="module")
def long_query():
    occupancy = generate("terrain", 1500)
    occupancy.data[:60, :60] = occupancy.data[-60:, -60:] = 0
    return occupancy, (1, 1), (74, 74)


@pytest.mark.parametrize("strategy", ["astar", "bidirectional"])
def test_a_cancelled_search_leaves_the_planner_fit_for_the_next(long_query, strategy):
    occupancy, start, goal = long_query
    planner = Planner(occupancy, configured({"search.strategy": strategy}))
    with pytest.raises(PlanningError) as caught:
        planner.plan(start, goal, cancel=CancelledLater())
    assert caught.value.reason == "cancelled"
    assert planner.plan(start, goal).cost == pytest.approx(Planner(occupancy).plan(start, goal).cost)


def test_a_query_cancelled_beforehand_gives_no_plan_however_short():
    (cancel := threading.Event()).set()
    with pytest.raises(PlanningError, match="cancelled"):
        Planner(two_rooms(20)).plan((1, 1), (1.1, 1), cancel=cancel)


def test_a_search_times_out(long_query):
    occupancy, start, goal = long_query
    assert outcome(Planner(occupancy, configured({"search.timeout": 1e-6})), start, goal) == "timeout"


def test_plans_and_failures_leave_no_memory_behind():
    planner, held = Planner(two_rooms(8)), []
    outcome(planner, (1, 1), (2, 2)), outcome(planner, (1, 1), (5, 2))
    tracemalloc.start()
    for _ in range(2):
        for y in np.linspace(1, 3, 200):
            outcome(planner, (1, y), (2, y)), outcome(planner, (1, y), (5, y))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 20_000


@pytest.mark.parametrize("is_read", [False, True])
def test_errors_that_are_kept_do_not_keep_each_version_of_the_map(is_read):
    data = np.zeros((600, 600), np.int8)
    data[:, 300] = 100
    planner, errors = Planner(OccupancyMap(data, 0.05)), []

    def fail_and_update(row):
        with pytest.raises(PlanningError) as caught:
            planner.plan((1, 1), (29, 29))
        errors.append(caught.value)
        assert not is_read or str(caught.value)
        planner.update([[100]], row, 200)

    fail_and_update(0)
    tracemalloc.start()
    for row in range(1, 21):
        fail_and_update(row)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 6 * data.size  # one map is 5 bytes a cell
    planner.update(np.zeros((600, 1)), 0, 300)
    assert {error.cause for error in errors} == {"walled_off"}


def interrupted_at(call, function):
    """Runs a function with Ctrl-C at its nth Python call, and says whether it got that far."""
    calls = itertools.count()

    def interrupt(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("planner.") and next(calls) == call:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_an_update_that_is_interrupted_anywhere_leaves_the_old_map_or_the_new():
    def state(planner):
        return outcome(planner, (1, 2), (5, 2)), planner.map.data.tobytes(), planner.costmap.costs.tobytes()

    old, new, seen = two_rooms(20), two_rooms(0), set()
    for call in itertools.count():
        planner = Planner(old)
        was_interrupted = interrupted_at(call, lambda planner=planner: planner.update(new.data, 0, 0))
        seen.add(state(planner))
        if not was_interrupted:
            break
    assert seen == {state(Planner(old)), state(Planner(new))}


class CountedAsking:
    asked = 0

    def __init__(self, cancel_after):
        self.cancel_after = cancel_after

    def is_set(self):
        self.asked += 1
        return self.asked > self.cancel_after


def test_smoothing_a_long_way_over_terrain_can_be_cancelled():
    occupancy = OccupancyMap(np.random.default_rng(0).integers(0, 60, (30, 30_000)), 0.05)
    query, search_alone = ((0.5, 0.5), (1499, 1)), CountedAsking(np.inf)
    Planner(occupancy, configured({"smoothing.enabled": False})).plan(*query, cancel=search_alone)
    with pytest.raises(PlanningError, match="cancelled"):
        Planner(occupancy).plan(*query, cancel=CountedAsking(search_alone.asked))


def test_the_arrays_that_a_planner_goes_on_using_cannot_be_written_to():
    planner = Planner(two_rooms(20))
    field = planner.cost_field((1, 1))
    for _ in range(2):
        for array in planner.map.data, planner.map.base, planner.costmap.costs, planner.costmap.clearance, field.costs:
            with pytest.raises(ValueError, match="read-only"):
                array[5, 5] = 0
        planner.update([[100]], 5, 5)
