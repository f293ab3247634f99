"""The distance out of a keepout zone, for a start that lies in one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.base.deadline import Deadline
from planner.collision.closed_zones import without_zone
from planner.scene.scene import Scene
from planner.search.grid.search import GridSearch


class ZoneExit(NamedTuple):
    scene: Scene
    """The zone and its surroundings as if it were not there. Their cell frame starts at `corner`."""
    corner: complex
    distances: GridSearch
    """To the nearest cell that is open with the zone in place."""


def zone_around(scene: Scene, point: complex, deadline: Deadline) -> ZoneExit | None:
    """None if the point is in no keepout zone, or in one with no open floor near it."""
    if not (lifted := without_zone(scene.costmap, point, scene.config)):
        return None
    deadline.check()
    inside = Scene(lifted.map, scene.config.updated({"search.cost_penalty": 0, "search.connectivity": 8}))
    exits = np.flatnonzero((scene.graph.moves[lifted.area] != 0) & (inside.graph.moves != 0))
    if not len(exits):
        return None
    distances = GridSearch()
    distances.flood(inside.graph, exits.tolist(), deadline)
    return ZoneExit(inside, lifted.corner, distances)
