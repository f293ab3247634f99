"""The search for one leg of a route, by ever more thorough means.

1. One curve, or a short search.
2. Where that finds the going tight, a search for a slimmer body, whose path is then retracted.
3. Where that is stuck, a proof that the place is a barrier, after which the grid may show another way.
4. Searches in finer and finer bins.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from planner.base.arrays import Points
from planner.base.deadline import Deadline
from planner.collision.body import fits
from planner.collision.world import World
from planner.costmap.clearance import SIXTEENTHS
from planner.motion.driving import Floor, floor_of
from planner.planners.hybrid.barriers import Barriers
from planner.planners.hybrid.retraction import Stuck, retracted, slimmed
from planner.planners.hybrid.trees import DrivenLeg, Start, Trees, Unfinished
from planner.planners.protocol import Stop
from planner.planners.scene import Scene
from planner.search.grid.search import GridSearch

_TIGHT_CELLS = 2.0
"""A way is tight if, over more than the body's size, it has less than this to spare on either side."""
_LEAST_NODES, _NODES_A_SIZE = 3000, 25
"""A search that may be stuck gets this many nodes, and this many more for each body's size of its way."""
_SLIMMINGS = (2.5, 1.5, 0.8)
"""Cells off the body. More makes the search quicker, and less leaves less to retract."""
_ATTEMPTS = 8
_RETRIED_NODES = 20_000


class Effort(Enum):
    QUICK = auto()
    """One attempt by each means."""
    THOROUGH = auto()
    """Finer bins too, for as long as the trees that run out of moves are small."""
    PERSISTENT = auto()
    """Only the finer bins, down to the finest or to the deadline."""


class NoLeg(NamedTuple):
    is_proven: bool
    """There is no way from these starts' region, whatever the heading at either end and however the robot steers."""
    barrier: complex | None = None
    """Where the body was shown not to get through, though its inscribed disc does."""
    trapped_in: Points | None = None
    """If the start is shut in, every point that it could reach."""


class LegSearch:
    """Finds one leg from any of some nearby starts to a goal that fits."""

    def __init__(
        self, scene: Scene, floor: Floor, search: GridSearch, starts: Sequence[Start], goal: Stop, deadline: Deadline
    ) -> None:
        self._scene, self._floor, self._search, self._deadline = scene, floor, search, deadline
        self._starts, self._goal, self._graph = list(starts), goal, scene.graph
        self._expansions = 0

    def find(self, effort: Effort) -> tuple[DrivenLeg | NoLeg, int]:
        """The leg or why there is none, and the expansions that it took."""
        return self._find(effort), self._expansions

    def _find(self, effort: Effort) -> DrivenLeg | NoLeg:
        world = self._scene.world
        if leg := self._trees(world).direct(self._starts[0], self._goal):
            return leg
        if not self._aim():
            return NoLeg(is_proven=True)
        if effort is not Effort.PERSISTENT:
            if not self._is_tight() and isinstance(found := self._run(world, 0, self._budget()), DrivenLeg):
                return found
            if outcome := self._through_tight_places(_SLIMMINGS[: 1 if effort is Effort.QUICK else None]):
                return outcome
        return self._in_finer_bins(effort)

    def _through_tight_places(self, slimmings: Sequence[float]) -> DrivenLeg | NoLeg | None:
        world = self._scene.world
        barriers = Barriers(self._scene, [start[:2] for start in self._starts], self._goal, self._deadline)
        untried = list(slimmings)
        while untried:
            found = self._run(slimmed(world, untried.pop(0)), 0, self._budget())
            if isinstance(found, DrivenLeg):
                steps = retracted(world, self._floor.steering, found.steps, self._deadline)
                if not isinstance(steps, Stuck) and fits(world, *found.start[:2]):
                    return found._replace(steps=steps)
                suspect = steps.point if isinstance(steps, Stuck) else found.start.point
            else:
                suspect = found.closest
            if barriers.examine(suspect, self._grid_way()):
                self._graph, untried = barriers.graph, list(slimmings)
                self._graph.regions.label(self._graph.cell_at(self._goal[0]), self._deadline)
                if not self._aim():
                    return NoLeg(is_proven=True, barrier=barriers.first_place)
        return None

    def _in_finer_bins(self, effort: Effort) -> DrivenLeg | NoLeg:
        trapped_in = None
        for attempt in range(1 if effort is Effort.QUICK else _ATTEMPTS):
            found = self._run(self._scene.world, attempt, math.inf)
            if isinstance(found, DrivenLeg):
                return found
            trapped_in = found.trapped_in
            if effort is Effort.THOROUGH and (found.exhausted_nodes or 0) > _RETRIED_NODES:
                break
        return NoLeg(is_proven=False, trapped_in=trapped_in)

    def _aim(self) -> bool:
        """Keeps the starts from which the grid has a way, and says whether there is one."""
        graph, root = self._graph, self._graph.cell_at(self._goal[0])
        starts = [start for start in self._starts if not graph.separate(graph.cell_at(start.point), root)]
        if starts:
            self._search.aim(graph, root, graph.cell_at(starts[0].point))
        self._starts = [s for s in starts if self._search.settle(graph.cell_at(s.point), self._deadline) < math.inf]
        return bool(self._starts)

    def _grid_way(self) -> Points:
        return self._search.way_from(self._graph.cell_at(self._starts[0].point))[0]

    def _is_tight(self) -> bool:
        world, way = self._scene.world, self._grid_way()
        roomy = (self._scene.config.costmap_radius / self._scene.map.resolution + _TIGHT_CELLS) * SIXTEENTHS
        clearances = world.clearance[way.imag.astype(np.intp), way.real.astype(np.intp)]
        return bool(np.count_nonzero(clearances < roomy) > world.reach + world.margin)

    def _budget(self) -> float:
        size = max(self._scene.world.reach + self._scene.world.margin, 4.0)
        return _LEAST_NODES + _NODES_A_SIZE * self._search.cost(self._graph.cell_at(self._starts[0].point)) / size

    def _trees(self, world: World) -> Trees:
        scene, floor = self._scene, self._floor
        if world is not scene.world or self._graph is not scene.graph:
            floor = floor_of(world, self._graph.moves, scene.config, scene.map.resolution)._replace(
                steering=floor.steering
            )
        return Trees(world, floor, self._graph, self._search, self._deadline)

    def _run(self, world: World, attempt: int, most_nodes: float) -> DrivenLeg | Unfinished:
        found, expansions = self._trees(world).run(self._starts, self._goal, attempt, most_nodes)
        self._expansions += expansions
        return found
