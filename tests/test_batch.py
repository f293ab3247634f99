import itertools
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from planner import InputError, Plan, Planner, PlanningError, load_map
from planner.batch import solve_each
from tests.answers import BLOCKED
from tests.support import OFFICE, configured, two_rooms


@pytest.fixture(scope="module")
def planner():
    return Planner(load_map(OFFICE))


def queries(count):
    return np.random.default_rng(5).uniform(-0.2, (20.2, 12.2), (count, 2, 2)).tolist()


def described(results):
    return [result.dumps() if isinstance(result, Plan) else result.reason for result in results]


def one_by_one(planner, pairs):
    for start, goal in pairs:
        try:
            yield planner.plan(start, goal, reuse=False)
        except PlanningError as error:
            yield error


@pytest.mark.parametrize("settings", [{}, {"search.heuristic_weight": 2}])
def test_results_depend_on_neither_order_nor_threads(settings):
    planner, pairs = Planner(load_map(OFFICE), configured(settings)), queries(80)
    pairs += [(start, (10, 6)) for start, _ in pairs[:30]]
    expected = described(one_by_one(planner, pairs))
    failures = [answer for answer in expected if not answer.startswith("format")]
    assert {"unreachable", "goal_blocked"} <= set(failures) <= {*BLOCKED, "start_outside_map", "goal_outside_map"}
    assert len(failures) <= 62
    assert described(planner.plan_many(pairs)) == expected
    with ThreadPoolExecutor(5) as pool:
        assert described(planner.plan_many(pairs[::-1], executor=pool)) == expected[::-1]


def test_processes_are_sent_the_map_on_request_and_queries_in_chunks(planner):
    class Counting(ProcessPoolExecutor):
        maps = most_queries = 0

        def submit(self, function, key, packed, chunk):
            self.maps += packed is not None
            self.most_queries = max(self.most_queries, len(chunk))
            return super().submit(function, key, packed, chunk)

    pairs = queries(300)
    with Counting(1, multiprocessing.get_context("spawn")) as pool:
        results = planner.plan_many(pairs, executor=pool)
        assert described(results) == described(one_by_one(planner, pairs))
        assert (pool.maps, pool.most_queries > 1) == (1, True)
        (failure,) = Planner(two_rooms(8)).plan_many([((1, 1), (5, 1))], executor=pool)
    assert failure.width == pytest.approx(0.4, abs=0.05)


def test_results_stream_from_an_endless_source(planner):
    read = itertools.count()
    results = solve_each(planner, (((2, 2), (2.5, 2)) for _ in read))
    assert len(list(itertools.islice(results, 50))) == 50
    results.close()
    assert next(read) < 50 + 400 * multiprocessing.cpu_count()


def test_cancelling_still_answers_every_query(planner):
    cancel, results = threading.Event(), []
    for result in solve_each(planner, [((2, 2), (18, 10))] * 100_000, cancel=cancel):
        results.append(result)
        cancel.set()
    assert isinstance(results[0], Plan)
    assert (len(results), results[-1].reason) == (100_000, "cancelled")


@pytest.mark.parametrize("query", [((2, 2),), None, ((2, 2), (1, float("nan")))])
def test_a_malformed_query_is_named(planner, query):
    with pytest.raises(InputError, match="query 1"):
        planner.plan_many([((2, 2), (3, 2)), query])


def test_no_queries_give_no_results(planner):
    assert planner.plan_many([]) == []
