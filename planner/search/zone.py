"""The distance out of a keepout zone, for a start that lies in one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.contact import without_zone
from planner.deadline import Deadline
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph


class Zone(NamedTuple):
    graph: GridGraph
    """The zone and its surroundings as if it were not there. Their cell frame starts at `corner`."""
    corner: complex
    distances: GridSearch
    """To the nearest cell that is open with the zone in place."""


def zone_around(graph: GridGraph, point: complex, deadline: Deadline) -> Zone | None:
    """None if the point is in no keepout zone, or in one with no open floor near it."""
    by_length = graph.config.updated({"search.cost_penalty": 0, "search.connectivity": 8})
    if not (lifted := without_zone(graph.costmap, point, by_length)):
        return None
    deadline.check()
    inside = GridGraph(lifted.costmap)
    exits = np.flatnonzero((graph.moves[lifted.area] != 0) & (inside.moves != 0))
    if not len(exits):
        return None
    distances = GridSearch(inside.moves.size)
    distances.flood(inside, exits.tolist(), deadline)
    return Zone(inside, lifted.corner, distances)
