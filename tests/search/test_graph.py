import doctest
import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from planner import InputError
from planner.search import astar, graph
from tests.search.grid.rooms import ROOMS


def manhattan(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def chebyshev(a, b):
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


def edges(table):
    return lambda node: table.get(node, {}).items()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("blocked", "start", "goal", "cost", "blind", "guided"), ROOMS)
def test_every_admissible_heuristic_gives_the_least_cost(blocked, start, goal, cost, blind, guided, order):
    free = set(map(tuple, np.argwhere(~blocked).tolist()))

    def neighbours(cell):
        row, column = cell
        beside = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
        return [(other, 1) for other in beside[::order] if other in free]

    found = {h: astar(start, goal, neighbours, h) for h in (None, manhattan, chebyshev, math.dist)}
    assert {result.cost for result in found.values()} == {cost}
    assert len(found[manhattan].expanded) <= guided
    assert len(found[None].expanded) == blind


def test_a_node_that_improves_is_reopened():
    lanes = edges({"S": {"A": 4, "B": 1}, "B": {"A": 1}, "A": {"G": 5}})
    found = astar("S", "G", lanes, lambda node, _: 4 * (node == "B"))
    assert (found.cost, found.path, found.expanded) == (7, list("SBAG"), list("SABAG"))


def test_an_unreachable_goal_is_an_empty_path_at_infinite_cost():
    found = astar(1, 3, edges({1: {2: 0}, 2: {1: 0}}))
    assert (found.path, found.cost, found.expanded) == ([], math.inf, [1, 2])


def test_a_start_at_the_goal_is_a_path_of_one_node():
    assert astar("a", "a", edges({})).path == ["a"]


def test_nodes_need_only_be_hashable():
    assert astar(None, "g", edges({None: {1: 1, (): 1, "": 1}, (): {"g": 1}})).path == [None, (), "g"]


@pytest.mark.parametrize(
    ("cost", "estimate", "weight"), [(-1, 0, 1), (math.nan, 0, 1), (1, math.nan, 1), (1, 0, -1), (1, 0, math.nan)]
)
def test_a_negative_cost_or_a_nan_is_an_error(cost, estimate, weight):
    with pytest.raises(InputError):
        astar(1, 2, edges({1: {2: cost}}), lambda *_: estimate, weight)


@given(st.integers(0), st.sampled_from([1, 1.5, 4]))
def test_an_inconsistent_heuristic_stays_within_its_weight_of_scipys_optimum(seed, weight):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(1, 9, (30, 30)) * (rng.random((30, 30)) < 0.1)
    least = csgraph.dijkstra(matrix.T, indices=29)
    estimates = least * rng.uniform(0.01, 1, 30)
    found = astar(0, 29, lambda n: [(m, c) for m, c in enumerate(matrix[n]) if c], lambda n, _: estimates[n], weight)
    assert least[0] - 1e-9 <= found.cost <= weight * least[0] + 1e-9
    if found.path:
        assert sum(matrix[edge] for edge in pairwise(found.path)) == pytest.approx(found.cost)


def test_the_docstrings_example_holds():
    assert doctest.testmod(graph) == (0, 2)
