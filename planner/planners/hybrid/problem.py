"""One leg to find. Attempts and improvements take it as it is, or derive another from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from planner.base.arrays import CellPose, Floats, Points, read_only
from planner.base.deadline import Deadline
from planner.collision.one_way import setback_at_end
from planner.collision.segments import clearances_at
from planner.costmap.clearance import SIXTEENTHS
from planner.maps.frame import cell_of
from planner.motion.cost import Floor
from planner.motion.steering import Steering
from planner.planners.hybrid.lattice import lattice_of
from planner.plans.motion_models import Steps
from planner.scene.scene import Scene
from planner.search.grid.moves import GridGraph
from planner.search.grid.search import GridSearch

_BEHIND_CELLS = 20.0
_FIRST_STEPS = 2  # the first moves read the grid's costs this far past the start, and would each have to wait for them


class Start(NamedTuple):
    """A pose that fits, with the cost of getting there."""

    point: complex
    yaw: float
    cost: float = 0.0
    setback: float = 0.0
    """In a one-way zone."""


class Leg(NamedTuple):
    start: Start
    steps: Steps
    cost: float
    retracted: tuple[slice, ...] = ()
    """The steps through tight places. They are as smooth as there is room for."""


@dataclass
class Work:
    """A running total, and what it was when a first leg was found."""

    expansions: int = 0
    until_found: int = 0


class Problem(NamedTuple):
    scene: Scene
    floor: Floor
    graph: GridGraph
    """The grid whose costs guide the search: the scene's, or that less some cells."""
    search: GridSearch
    deadline: Deadline
    starts: tuple[Start, ...]
    """Near one another. The leg may leave from any."""
    goal: CellPose
    work: Work

    @property
    def size(self) -> float:
        """The radius of the circle round the body."""
        return self.scene.world.reach + self.scene.world.margin

    def on(self, graph: GridGraph) -> Problem:
        return self._replace(graph=graph, floor=self.floor._replace(moves=read_only(graph.moves)))

    def steered(self, steering: Steering) -> Problem:
        return self._replace(floor=self.floor._replace(steering=steering))

    def aimed(self, limit: float = math.inf) -> Problem | None:
        """Searches the grid from the goal. The result has the starts that it reaches within a cost; None if none."""
        graph, search, root = self.graph, self.search, self.graph.cell_at(self.goal[0])
        cells = {start: graph.cell_at(start.point) for start in self.starts}
        joined = [start for start, cell in cells.items() if not search.rules_out(graph, cell, root)]
        if joined:
            search.aim(graph, root, self._cell_behind(joined[0].point))
        slack = _FIRST_STEPS * lattice_of(self.floor.steering, self.size, 0).step
        starts = tuple(start for start in joined if search.settle(cells[start], self.deadline, slack, limit) < math.inf)
        return self._replace(starts=starts) if starts else None

    def start_after(self, leg: Leg, end: CellPose) -> Start:
        """For the next leg."""
        return Start(*end, setback=setback_at_end(self.scene.world.zones, leg.start.setback, leg.steps))

    def grid_path(self) -> Points:
        """For one that is aimed."""
        return self.search.path_from(self.graph.cell_at(self.starts[0].point))[0]

    def grid_cost(self) -> float:
        return self.search.cost(self.graph.cell_at(self.starts[0].point))

    def spare_along(self, points: Points) -> Floats:
        """The cells that the inscribed disc has to spare."""
        return clearances_at(self.scene.world, points) - self.scene.config.costmap_radius / self.scene.map.resolution

    def _cell_behind(self, start: complex) -> int:
        """Where to aim the grid search: past the start, since the costs all round it are read, but short of a wall."""
        scene, graph, away = self.scene, self.graph, start - self.goal[0]
        clearance = scene.world.clearance.item(cell_of(scene.world.clearance.shape, start)) / SIXTEENTHS
        cells = min(clearance - scene.config.costmap_radius / scene.map.resolution - 1, _BEHIND_CELLS)
        behind = graph.cell_at(start + cells * away / abs(away) if away and cells > 0 else start)
        return behind if graph.is_open(behind) else graph.cell_at(start)
