"""The graph search beside NetworkX, and cost fields beside SciPy: `python -m benchmarks.toolkit`."""

import math
import sys
from functools import partial

import networkx as nx
import numpy as np
from scipy.sparse import csgraph

from benchmarks import datasets
from benchmarks.measure import Targets, best_seconds
from planner import Planner, load_map
from planner.search import astar


def graph_search(targets, most_weight):
    rng = np.random.default_rng(0)
    lanes = nx.grid_2d_graph(150, 150)
    for *_, edge in lanes.edges(data=True):
        edge["weight"] = rng.uniform(1, most_weight)
    table = {node: [(other, edge["weight"]) for other, edge in edges.items()] for node, edges in lanes.adjacency()}
    queries = [(tuple(start), tuple(goal)) for start, goal in rng.integers(0, 150, (10, 2, 2)).tolist()]

    def through_networkx(node):
        return ((other, edge["weight"]) for other, edge in lanes[node].items())

    def ours(neighbours, heuristic):
        return [astar(*query, neighbours, heuristic) for query in queries]

    def theirs(heuristic):
        return [nx.astar_path(lanes, *query, heuristic) for query in queries]

    for name, heuristic in ("no heuristic", None), ("a Euclidean heuristic", math.dist):
        calls = [partial(ours, table.get, heuristic), partial(ours, through_networkx, heuristic)]
        listed, viewed, peer = best_seconds([*calls, partial(theirs, heuristic)])
        targets.at_least(f"graph search, weights 1 to {most_weight}, {name}, over NetworkX", peer / listed, 1)
        print(f"       the same, reading its edges through NetworkX's views: {peer / viewed:.2f}x")


def cost_field(targets):
    referee, path = datasets.load_referee(), datasets.map_path("warehouse")
    planner, grid = Planner(load_map(path)), referee.read_map(path)
    graph = referee.Referee(grid)._graph
    graph = (graph + graph.T).tocsr()  # both ways, so that SciPy has nothing left to build
    goals = [datasets.query_of(row)[1] for row in datasets.query_rows("warehouse")[:3]]
    sources = [np.ravel_multi_index(grid.cell(goal), grid.data.shape) for goal in goals]
    ours, peer = best_seconds(
        [
            lambda: [planner.cost_field(goal).costs for goal in goals],
            lambda: [csgraph.dijkstra(graph, indices=source) for source in sources],
        ]
    )
    targets.at_least(f"a cost field on warehouse ({1e3 * ours / len(goals):.0f} ms), over SciPy", peer / ours, 5)


def main():
    targets = Targets()
    for most_weight in 1, 3:
        graph_search(targets, most_weight)
    if datasets.SHARED.is_dir():
        cost_field(targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
