"""The graph that the grid search walks: which steps leave each cell, what they cost, and which cells are joined."""

from __future__ import annotations

import copy
import math
import threading
from collections.abc import Mapping
from functools import partial, reduce
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from planner.base.arrays import Bools, Bytes, Longs, Window, area_of, grown, read_only, union
from planner.base.jit import inlined, kernel, routine, unsigned
from planner.collision.world import World
from planner.config.settings import SearchConfig
from planner.costmap.clearance import SIXTEENTHS
from planner.costmap.costs import INSCRIBED, LETHAL, MOST_COSTLY, NO_INFORMATION, Costmap, in_bands
from planner.maps.frame import cell_of
from planner.search.grid.clusters import Clusters
from planner.search.grid.downsampling import downsample, nodes_round
from planner.search.grid.landmarks import Landmarks
from planner.search.grid.regions import Regions
from planner.search.grid.steps import ALONE, GENTLE, UNIFORM
from planner.search.grid.tiles import TiledMoves, offsets_for
from planner.search.grid.zone_moves import ZoneMoves

UNIT = 1 << 30
"""The cost of one cell of free floor. Whole numbers make equal paths tie exactly."""
_DOWNSAMPLED_BAND_ROWS, _MOST_STALE_WINDOWS = 32, 16


class GridArrays(NamedTuple):
    """A GridGraph's arrays, by address. Costs and moves are bytes, or wider as in ZoneMoves."""

    costs: NDArray[Any]
    moves: NDArray[Any]
    half_steps: Longs
    offsets: Longs
    columns: int


class GridGraph:
    """A costmap's cells and the steps between them.

    For a planner that searches headings it `is_relaxed`: being only a heuristic, it opens every cell that the inscribed
    disc can be anywhere in. One-way zones make it `is_directed`; `moves`, `regions` and `landmarks` ignore them.
    """

    def __init__(self, costmap: Costmap, world: World, *, obeys_one_way: bool = True) -> None:
        self._costmap, self._world = costmap, world
        zones = costmap.zones
        self.has_slow_zones = bool((zones.rules["slowness"] > 1).any())
        is_zoned = self.has_slow_zones or (zones.has_one_way and obeys_one_way)
        zoned = ZoneMoves(zones, obeys_one_way=obeys_one_way) if is_zoned else None
        self._tiled = zoned or TiledMoves(costmap.costs.shape)
        self.is_directed: bool = zones.has_one_way and obeys_one_way
        self.settings: SearchConfig = costmap.config.search
        self.columns: int = costmap.costs.shape[1]
        self.moves: Bytes = np.empty(costmap.costs.shape, np.uint8)
        factors = 1 + self.settings.cost_penalty * np.minimum(np.arange(256), MOST_COSTLY) / MOST_COSTLY
        if zoned:
            factors = np.outer(zoned.slownesses, factors).ravel()
        self.half_steps: Longs = 2 * np.rint(np.outer(factors, [1, math.sqrt(2)]) * (UNIT / 4)).astype(np.int64)
        """A step costs the sum of `half_steps[cost, is_diagonal]` over its two cells."""
        self.is_relaxed: bool = costmap.config.planner.searches_headings
        self.has_diagonals = self.is_relaxed or self.settings.connectivity == 8
        self.cheapest = int(costmap.costs.min())
        self.landmarks: Landmarks | None = None
        self.clusters = Clusters.unbuilt(self.moves.shape) if self.settings.strategy == "hierarchical" else None
        self.is_downsampled = False
        self._downsampled: GridGraph | None = None
        self._downsampling = threading.Lock()
        self._stale_nodes: tuple[Window, ...] = ()
        """The nodes that have yet to follow an update."""
        self.regions = Regions(self.moves)
        self.version = object()
        """Replaced by every update, so that a search knows when its labels are out of date."""
        self.layout = object()
        """Replaced likewise, except where the edges of obstacles have only shifted a little."""
        self._flatten()
        in_bands(self._fill, costmap.whole)
        if zoned:
            self.cheapest |= zoned.least_speed_rank() << 8

    @property
    def costs(self) -> Bytes:
        return self._world.costs

    def copy(self, costmap: Costmap, world: World) -> GridGraph:
        """The same graph, on a copy of its costmap."""
        twin = self._twin(world, self.moves.copy(), self._tiled.copy())
        twin._costmap, twin.landmarks, twin.regions = costmap, self.landmarks, self.regions
        twin.clusters, twin.version = self.clusters and self.clusters.copy(), self.version
        twin.layout = self.layout
        with self._downsampling:
            if downsampled := self._downsampled:
                nodes_world = world._replace(costs=read_only(downsampled.costs.copy()))
                twin._downsampled = downsampled._twin(nodes_world, downsampled.moves.copy(), downsampled._tiled.copy())
                twin._stale_nodes = self._stale_nodes
        return twin

    def without(self, cells: Mapping[Window, Bools]) -> GridGraph:
        """A copy in which some cells of some windows are blocked."""
        costs = self.costs.copy()
        for window, is_blocked in cells.items():
            costs[area_of(window)][is_blocked] = LETHAL
        world = self._world._replace(costs=read_only(costs))
        twin = self._twin(world, self.moves.copy(), self._tiled.copy())
        twin.landmarks = self.landmarks
        for window in cells:
            twin.refresh(window)
        return twin

    def of_arrays(self, arrays: GridArrays) -> GridGraph:
        """Other cells, whose steps are priced as this graph's. It serves for floods alone."""
        twin = copy.copy(self)
        twin.arrays, twin.outward, twin.columns = arrays, arrays, arrays.columns
        return twin

    def downsampled(self) -> GridGraph:
        """The graph of nodes, without zones. It is made, and follows updates, only when it is asked for."""
        with self._downsampling:
            if self._downsampled is None:
                _, rows, _, columns = nodes = nodes_round(self._costmap.whole)
                world = self._world._replace(costs=read_only(np.empty((rows, columns), np.uint8)))
                downsampled = self._twin(world, np.empty((rows, columns), np.uint8), TiledMoves((rows, columns)))
                downsampled.is_downsampled, downsampled.has_diagonals, downsampled.settings = True, True, SearchConfig()
                downsampled.is_relaxed = downsampled.is_directed = False
                downsampled.cheapest = self.cheapest & 255
                self._stale_nodes, self._downsampled = (nodes,), downsampled
            for nodes in self._stale_nodes:
                in_bands(partial(self._downsample_into, self._downsampled), nodes, _DOWNSAMPLED_BAND_ROWS)
                self._downsampled.refresh(nodes)
            self._stale_nodes = ()
            return self._downsampled

    def _downsample_into(self, downsampled: GridGraph, nodes: Window) -> None:
        downsample(self.costs, self.moves, cast(Bytes, downsampled.costs.base), nodes)

    def _twin(self, world: World, moves: Bytes, tiled: TiledMoves) -> GridGraph:
        """With none of what was worked out from the moves."""
        twin = copy.copy(self)
        twin._world, twin.moves, twin._tiled, twin.columns = world, moves, tiled, moves.shape[1]
        twin.landmarks = twin.clusters = twin._downsampled = None
        twin._stale_nodes, twin._downsampling = (), threading.Lock()
        twin.regions, twin.version = Regions(moves), object()
        twin._flatten()
        return twin

    def two_way(self) -> GridGraph:
        """The graph without one-way zones, whose costs are the same both ways and never above this one's."""
        return GridGraph(self._costmap, self._world, obeys_one_way=False) if self.is_directed else self

    def inherit_landmarks(self, old: GridGraph) -> None:
        """Takes over those of the same map under another site, as far as they still hold."""
        if old.landmarks and not old.has_slow_zones:
            self.landmarks = old.landmarks.after_update(self.costs, self.moves, area_of(self._costmap.whole))

    @property
    def cheapest_steps(self) -> tuple[int, int]:
        """The least costs of a straight and of a diagonal step."""
        return 2 * self.half_steps.item(self.cheapest, 0), 2 * self.half_steps.item(self.cheapest, 1)

    @property
    def costliest(self) -> int:
        """The row of `half_steps` for the highest cost, at the highest speed that the map allows."""
        return self.cheapest | 255

    @property
    def costliest_step(self) -> int:
        """The cost of a straight step between two such cells."""
        return 2 * self.half_steps.item(self.costliest, 0)

    def refresh(self, changed: Window, *, is_slight: bool = False) -> None:
        """Follows a change to the costs in a window, and forgets whatever that may have made untrue."""
        window = grown(changed, 1, self.moves.shape)
        in_bands(self._fill, window)
        area = area_of(window)
        if self.cheapest:
            self.cheapest = min(self.cheapest, self.cheapest & ~255 | int(self.costs[area].min()))
        if self.clusters:
            self.clusters.forget(window)
        if self._downsampled:
            waiting = (*self._stale_nodes, nodes_round(window))
            self._stale_nodes = waiting if len(waiting) <= _MOST_STALE_WINDOWS else (reduce(union, waiting),)
        if self.landmarks:
            self.landmarks = self.landmarks.after_update(self.costs, self.moves, area)
        self.regions = Regions(self.moves)
        self.version, self.layout = object(), self.layout if is_slight else object()

    def cell_at(self, point: complex) -> int:
        row, column = cell_of(self.moves.shape, point)
        return row * self.columns + column

    def centre_of(self, cell: int) -> complex:
        row, column = divmod(cell, self.columns)
        return complex(column + 0.5, row + 0.5)

    def is_open(self, cell: int) -> bool:
        return bool(self.moves.item(cell))

    def separate(self, cell: int, other: int) -> bool:
        """Whether an earlier search has shown that no path joins the two."""
        return self.regions.separate(cell, other)

    def _flatten(self) -> None:
        """`arrays` lead from a cell to those that a robot may come from, and `outward` to those it may drive to."""
        tiled, offsets = self._tiled, offsets_for(self.columns)
        self.arrays = GridArrays(tiled.levels, tiled.inward, self.half_steps.ravel(), offsets, self.columns)
        self.outward = self.arrays._replace(moves=tiled.outward)

    def _fill(self, window: Window) -> None:
        least_clearance = -1
        if self.is_relaxed:
            costmap = self._costmap
            radius = min(costmap.config.costmap_radius / costmap.map.resolution, costmap.horizon)
            least_clearance = max(int((radius - math.sqrt(0.5)) * SIXTEENTHS), 0)
        levels = np.empty((3, window[3] - window[2] + 2), np.uint8)
        allowed = 0b11111111 if self.has_diagonals else 0b01010101
        # A right angle loses to the short cut beside it while no cell costs (2 * sqrt(2) - 1) times another.
        gentle = int(min(0.8 * MOST_COSTLY / (self._costmap.config.search.cost_penalty or 1e-9), MOST_COSTLY))
        _fill_moves(self._world, least_clearance, allowed, gentle, window, levels, self.moves)
        self._tiled.fill(self.costs, self.moves, window)


@kernel
def _fill_moves(
    world: World, least_clearance: int, allowed: int, gentle: int, window: Window, levels: Bytes, moves: Bytes
) -> None:
    """`levels` holds three rows of costs with a border, in which INSCRIBED stands for every blocked cell."""
    bottom, top, left, right = window
    rows, columns = world.costs.shape
    blocked, costliest = np.uint8(INSCRIBED), np.uint8(MOST_COSTLY)
    unknown_level = np.uint8(min(world.ground[NO_INFORMATION], INSCRIBED))
    first, end = max(left - 1, 0), min(right + 1, columns)
    for row in range(bottom - 1, top + 1):
        above = levels[(row + 3) % 3]
        for column in range(len(above)):
            above[column] = blocked
        if 0 <= row < rows:
            costs, line = world.costs[row, first:end], above[first - left + 1 :]
            for column in range(len(costs)):
                line[column] = unknown_level if costs[column] == NO_INFORMATION else min(costs[column], blocked)
            if least_clearance >= 0:
                clearance, occupancy = world.clearance[row, first:end], world.occupancy[row, first:end]
                for column in range(len(costs)):
                    if costs[column] == INSCRIBED and clearance[column] >= least_clearance:
                        line[column] = costliest if world.ground[occupancy[column]] < INSCRIBED else blocked
        if row > bottom:
            here, below = levels[(row + 2) % 3], levels[(row + 1) % 3]
            _row_of_moves(below, here, above, np.uint8(allowed), np.uint8(gentle), moves[row - 1, left:right])


@routine
def _row_of_moves(below: Bytes, here: Bytes, above: Bytes, allowed: np.uint8, gentle: np.uint8, moves: Bytes) -> None:
    """All in bytes and without a branch, so that it runs sixteen cells at a time."""
    blocked, no = np.uint8(INSCRIBED), np.uint8(0)
    for column in range(len(moves)):
        west, middle, east = unsigned(column), unsigned(column + 1), unsigned(column + 2)
        w, own, e = here[west], here[middle], here[east]
        nw, n, ne = above[west], above[middle], above[east]
        sw, s, se = below[west], below[middle], below[east]
        most_ne, most_nw = max(max(e, n), ne), max(max(w, n), nw)
        most_sw, most_se = max(max(w, s), sw), max(max(e, s), se)
        bits = np.uint8(
            (_bit(e < blocked, 0) | _bit(most_ne < blocked, 1) | _bit(n < blocked, 2) | _bit(most_nw < blocked, 3))
            | (_bit(w < blocked, 4) | _bit(most_sw < blocked, 5) | _bit(s < blocked, 6) | _bit(most_se < blocked, 7))
        )
        bits = np.uint8(bits & allowed)
        most = max(max(max(most_ne, most_nw), max(most_sw, most_se)), own)
        least = min(min(min(min(w, e), min(n, s)), min(min(nw, ne), min(sw, se))), own)
        spread = np.uint8(most - least)
        smooth = np.uint8(UNIFORM) if spread == no else np.uint8(GENTLE)
        bits = smooth if (bits == np.uint8(255)) & (spread <= gentle) else bits
        bits = np.uint8(ALONE) if bits == no else bits
        moves[column] = bits if own < blocked else no


@inlined
def _bit(is_set: bool, place: int) -> np.uint8:
    return np.uint8(np.uint8(is_set) << np.uint8(place))
