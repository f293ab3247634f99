"""Legs between two regions of the grid, through gaps that the disc fits only off the cells' centres."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from planner.base.arrays import Bools, Longs, Points
from planner.base.deadline import Deadline
from planner.collision.body import line_is_clear
from planner.collision.world import World
from planner.motion.room import padded
from planner.motion.steps import polyline, spaced
from planner.planners.grid.ends import Link, link_along, links_from, path_length
from planner.planners.grid.legs import GridLeg, find_leg
from planner.planners.grid.ridges import path_along, ridge_cells, with_neighbours
from planner.scene.scene import Scene
from planner.search.graph import astar
from planner.search.grid.regions import Regions
from planner.search.grid.search import GridSearch

_START, _GOAL = -1, -2
"""An end that may lie in a gap counts as a region of its own."""

_Crossing = tuple[int, int, int]
"""A ridge, the region from which it is entered, and the one to which it leads."""
_BEGIN, _END = (-1, _START, _START), (-1, _GOAL, _GOAL)


class _Ridges:
    """Those of one version of the map."""

    def __init__(self, scene: Scene, deadline: Deadline) -> None:
        self._cells, self._numbers = ridge_cells(scene.world, scene.graph.moves, deadline)
        self._around = with_neighbours(self._cells, scene.graph.moves.shape)
        self.labels = scene.graph.regions.label_all(deadline).ravel() if len(self._cells) else np.empty(0, np.int32)
        pairs = np.unique(self._numbers[:, None] << 32 | self.labels[self._around])
        self._ridge_of_pair, self._region_of_pair = np.divmod(pairs[pairs & 0xFFFFFFFF != 0], 1 << 32)
        self.paths: dict[_Crossing, Points | None] = {}

    def __len__(self) -> int:
        return len(self._cells)

    def cells_of(self, ridge: int) -> Longs:
        """With their neighbours, in order."""
        return np.unique(self._around[slice(*np.searchsorted(self._numbers, [ridge, ridge + 1]))])

    def near(self, cell: int) -> list[int]:
        """The ridges that hold a cell or one of its neighbours."""
        return list(map(int, np.unique(self._numbers[(self._around == cell).any(axis=1)])))

    def regions_beside(self, ridge: int) -> list[int]:
        return list(map(int, self._region_of_pair[self._ridge_of_pair == ridge]))

    def joining(self, end_cells: dict[int, int], kept: set[int]) -> list[tuple[int, int]]:
        """The ridges and the regions that they touch, less dead ends: all that can be of use between the kept."""
        ridges, regions = self._ridge_of_pair, self._region_of_pair
        for region, cell in end_cells.items():
            near = np.array(self.near(cell), np.int64)
            ridges, regions = np.append(ridges, near), np.append(regions, np.full(len(near), region))
        while (is_dead := _is_single(ridges) | (_is_single(regions) & ~np.isin(regions, list(kept)))).any():
            ridges, regions = ridges[~is_dead], regions[~is_dead]
        return list(zip(ridges.tolist(), regions.tolist()))


_known: WeakKeyDictionary[Regions, _Ridges] = WeakKeyDictionary()
"""A graph has new regions after each update, so its ridges go with them."""


def leg_through_gaps(
    scene: Scene, search: GridSearch, start: complex, goal: complex, deadline: Deadline
) -> GridLeg | None:
    """For ends that fit and that the grid does not join. It takes the gaps that are nearest to the straight line."""
    ridges = _ridges_of(scene, deadline)
    if not len(ridges) or (paths := _Crossings(scene, ridges, start, goal, deadline).shortest()) is None:
        return None
    parts, cost, here = [], 0.0, start
    for path in [*paths, np.array([goal])]:
        if (leg := find_leg(scene, search, here, path.item(0), deadline)) is None:
            return None
        parts += [leg.points, spaced(polyline(path), 1.0).points[1:]]
        cost += leg.cost + path_length(path.tolist()) * (1 + scene.config.search.cost_penalty)
        here = path.item(-1)
    return GridLeg(np.concatenate(parts), cost)


def links_along_gap(scene: Scene, point: complex, *, arriving: bool) -> list[Link]:
    """From a point in a gap to each region that the gap opens into."""
    crossings = _Crossings(scene, _ridges_of(scene, Deadline()), point, point, Deadline())
    end = _GOAL if arriving else _START
    return [link_along(scene, (points[::-1] if arriving else points).tolist()) for points in crossings.at_end(end)]


def may_have_gaps(scene: Scene) -> bool:
    """Whether any two places that the grid does not join might be joined off the cells' centres."""
    return len(_ridges_of(scene, Deadline())) > 0


def _ridges_of(scene: Scene, deadline: Deadline) -> _Ridges:
    if (ridges := _known.get(scene.graph.regions)) is None:
        ridges = _known[scene.graph.regions] = _Ridges(scene, deadline)
    return ridges


class _Crossings:
    def __init__(self, scene: Scene, ridges: _Ridges, start: complex, goal: complex, deadline: Deadline) -> None:
        self._scene, self._ridges, self._deadline = scene, ridges, deadline
        self._ends = {_START: start, _GOAL: goal}
        self._regions_at = {
            end: {end, *(ridges.labels.item(link.cell) for link in links_from(scene, point, arriving=end == _GOAL))}
            for end, point in self._ends.items()
        }
        cells = {end: scene.graph.cell_at(point) for end, point in self._ends.items()}
        off_grid = {end: cell for end, cell in cells.items() if not scene.graph.is_open(cell)}
        self._ridges_of, self._regions_of = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        for ridge, region in ridges.joining(off_grid, self._regions_at[_START] | self._regions_at[_GOAL]):
            self._ridges_of[region].append(ridge)
            self._regions_of[ridge].append(region)
        self._paths = {_BEGIN: np.array([start]), _END: np.array([goal])}

    def shortest(self) -> list[Points] | None:
        """The paths along the ridges to cross, in order."""
        path = astar(_BEGIN, _END, self._onward, lambda at, _: abs(self._ends[_GOAL] - self._paths[at].item(-1))).path
        return [self._paths[crossing] for crossing in path[1:-1]] if len(path) > 2 else None

    def at_end(self, end: int) -> Iterator[Points]:
        """The paths between an end that lies in a gap and each region of the grid beside that."""
        for ridge in self._ridges.near(self._scene.graph.cell_at(self._ends[end])):
            for region in self._ridges.regions_beside(ridge):
                if (points := self._path((ridge, end, region) if end == _START else (ridge, region, end))) is not None:
                    yield points

    def _onward(self, last: _Crossing) -> Iterator[tuple[_Crossing, float]]:
        here = self._paths[last].item(-1)
        if last != _BEGIN and last[2] in self._regions_at[_GOAL]:
            yield _END, abs(self._ends[_GOAL] - here)
            return
        for region in sorted(self._regions_at[_START]) if last == _BEGIN else [last[2]]:
            for ridge in self._ridges_of[region]:
                for crossing in (
                    (ridge, region, other) for other in self._regions_of[ridge] if other not in (region, _START)
                ):
                    if (path := self._path(crossing)) is not None:
                        self._paths[crossing] = path
                        yield crossing, abs(path.item(0) - here) + abs(path.item(-1) - path.item(0))

    def _path(self, crossing: _Crossing) -> Points | None:
        known = self._ridges.paths if min(crossing) >= 0 else {}
        if crossing not in known:
            world, cells = self._scene.world, self._ridges.cells_of(crossing[0])
            sources, targets = (self._places_in(region, cells) for region in crossing[1:])
            path = path_along(world, cells, sources, targets, self._deadline)
            if path is not None:
                ends = sources[np.abs(sources - path[0]).argmin()], targets[np.abs(targets - path[-1]).argmin()]
                path = _straightened(world, [complex(ends[0]), *path.tolist(), complex(ends[1])], self._deadline)
            known[crossing] = path
        return known[crossing]

    def _places_in(self, region: int, cells: Longs) -> Points:
        if region in self._ends:
            return np.array([self._ends[region]])
        rows, columns = np.divmod(cells[self._ridges.labels[cells] == region], self._scene.graph.columns)
        return np.asarray(columns + 0.5 + 1j * (rows + 0.5))


def _straightened(world: World, path: list[complex], deadline: Deadline) -> Points | None:
    """As few lines as doubling finds. None if a step is not clear, as against a one-way zone."""
    roomy, kept, at = padded(world, world.safety), path[:1], 0
    while at < len(path) - 1:
        deadline.check()
        steps = 1 << (len(path) - at).bit_length()
        while steps > 1 and not line_is_clear(roomy, path[at], path[min(at + steps, len(path) - 1)]):
            steps //= 2
        if steps == 1 and not line_is_clear(world, path[at], path[at + 1]):
            return None
        at = min(at + steps, len(path) - 1)
        kept.append(path[at])
    return np.array(kept)


def _is_single(numbers: Longs) -> Bools:
    _, inverse, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return np.asarray(counts[inverse] == 1)
