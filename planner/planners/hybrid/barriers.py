"""Proves that the body cannot get through a place that its inscribed disc passes, and takes it off the grid.

Within a window, the heading masks show which of the *ports* on its rim are joined for a body that may even slide. Cells
that lead from a port only back to the same one are of no use to a path through, so the grid may drop them. If the grid
then has no path either, there is none. If it has one, that guides the search round the barrier.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from planner.base.arrays import Bools, CellPose, Ints, Masks, Points, Window, area_of, union, window_of
from planner.base.deadline import Deadline
from planner.collision.heading_masks import bit_of, flood_masks, heading_masks, usable_finenesses
from planner.collision.segments import clearances_at
from planner.collision.world import World
from planner.maps.frame import cell_of, is_on_map
from planner.scene.scene import Scene
from planner.search.grid.regions import Regions

_WINDOW_SIZES, _STRETCH_SIZES = 0.7, 3.5
"""A window reaches this many times the body's size beyond a stretch of path, which reaches this many to either side."""
_WIDEST_WINDOW = 600
_SAME_PLACE_SIZES = 1.0  # searches that stick at one place stop at slightly different points


class Barriers:
    """Those found so far for one leg. `graph` is the scene's, less their cells."""

    def __init__(self, scene: Scene, starts: Sequence[CellPose], goal: CellPose, deadline: Deadline) -> None:
        self._scene, self._starts, self._goal, self._deadline = scene, starts, goal, deadline
        self._dropped: dict[Window, Bools] = {}
        self._examined: list[tuple[complex, bool]] = []
        self.graph = scene.graph
        self.first_place: complex | None = None
        self.depend_on_ends = False
        """Whether other poses at the start or the goal might have a path."""

    def examine(self, path: Points, suspect: complex, is_quick: bool = False) -> bool:
        """Whether the grid's path is proved shut near a point. If so, `graph` has changed.

        A quick look is at whole cells only.
        """
        world = self._scene.world
        near = _SAME_PLACE_SIZES * (world.reach + world.margin)
        if any(abs(suspect - place) < near and was_quick <= is_quick for place, was_quick in self._examined):
            return False
        window = self._window_round(_narrow_stretch(world, path, suspect))
        rows, columns = path.imag - window[0], path.real - window[2]
        inside = np.flatnonzero(
            (rows > 0) & (rows < window[1] - window[0]) & (columns > 0) & (columns < window[3] - window[2])
        )
        if not len(inside) or max(window[1] - window[0], window[3] - window[2]) > _WIDEST_WINDOW:
            return False
        self._examined.append((suspect, is_quick))
        for parts in usable_finenesses(self._scene.world)[: 1 if is_quick else None]:
            space = _Space(self._scene, window, parts, self._deadline)
            entry = space.at_poses(self._starts) if inside[0] == 0 else space.at_port_of(path.item(inside[0]))
            leaving = (
                space.at_poses([self._goal]) if inside[-1] == len(path) - 1 else space.at_port_of(path.item(inside[-1]))
            )
            if not ((entered := space.flood(entry)) & leaving).any():
                self._drop(window, ~space.useful_cells([*self._starts, self._goal]))
                self.depend_on_ends |= inside[0] == 0 or inside[-1] == len(path) - 1
                if self.first_place is None:
                    self.first_place = space.gap_along(path[inside], entered, space.flood(leaving))
                return True
        return False

    def _window_round(self, points: Points) -> Window:
        """Windows that would overlap are made one, since each relies on its own rim staying as it is."""
        world = self._scene.world
        cells = math.ceil(_WINDOW_SIZES * (world.reach + world.margin)) + 4
        window = self._scene.costmap.grown(window_of(points), cells)
        while others := [
            other for other in self._dropped if _overlap(window, other) and union(window, other) != window
        ]:
            window = reduce(union, others, window)
        return window

    def _drop(self, window: Window, cells: Bools) -> None:
        self._dropped = {other: old for other, old in self._dropped.items() if not _overlap(window, other)}
        self._dropped[window], self._examined = cells, []
        self.graph = self._scene.graph.without(self._dropped)


class _Space:
    """The poses of one window, as heading masks."""

    def __init__(self, scene: Scene, window: Window, parts: int, deadline: Deadline) -> None:
        self._corner, self._parts, self._deadline = complex(window[2], window[0]), parts, deadline
        self._is_open = scene.graph.moves[area_of(window)] != 0
        self._masks = heading_masks(scene.world, self._is_open, (window[0], window[2]), parts, deadline)
        self._ports = _ports(self._is_open)

    def at_port_of(self, point: complex) -> Masks:
        return self._at_port(self._ports[cell_of(self._ports.shape, point - self._corner)])

    def at_poses(self, poses: Iterable[CellPose]) -> Masks:
        seeds = np.zeros_like(self._masks)
        for point, yaw in poses:
            if is_on_map(self._is_open.shape, point - self._corner):
                place = cell_of(seeds.shape, (point - self._corner) * self._parts)
                if math.isnan(yaw):
                    seeds[place] = self._masks[place]
                else:
                    word, bit = bit_of(yaw, self._parts)
                    seeds[(*place, word)] |= np.uint64(1 << bit)
        return seeds

    def flood(self, seeds: Masks) -> Masks:
        self._deadline.check()
        reached, places = seeds.copy(), seeds.size // self._parts
        flood_masks(self._masks, reached, np.empty(places + 1, np.int32), np.empty(places, np.bool_))
        return reached

    def useful_cells(self, ends: Sequence[CellPose]) -> Bools:
        """The rim, and the cells of every path between two ports or from an end."""
        useful = (self._ports > 0) | self._cells(self.flood(self.at_poses(ends)))
        for port in range(1, self._ports.max() + 1):
            cells = self._cells(self.flood(self._at_port(port)))
            if (cells & (self._ports > 0) & (self._ports != port)).any():
                useful |= cells
        return useful

    def gap_along(self, path: Points, entered: Masks, left: Masks) -> complex:
        """The point of the path between where the body gets to from one side and from the other."""
        cells = (path - self._corner).imag.astype(np.intp), (path - self._corner).real.astype(np.intp)
        last_in = np.flatnonzero(self._cells(entered)[cells]).max(initial=0)
        first_out = np.flatnonzero(self._cells(left)[cells]).min(initial=len(path) - 1)
        return complex(path[(last_in + first_out) // 2])

    def _at_port(self, port: int) -> Masks:
        is_port = (self._ports == port).repeat(self._parts, axis=0).repeat(self._parts, axis=1)
        return np.asarray(self._masks * is_port[:, :, None])

    def _cells(self, reached: Masks) -> Bools:
        rows, columns = self._is_open.shape
        return np.asarray(reached.reshape(rows, self._parts, -1).any(axis=1).reshape(rows, columns, -1).any(axis=2))


def _narrow_stretch(world: World, path: Points, suspect: complex) -> Points:
    """The suspect, and the path near it where the body cannot turn freely."""
    size, nearest = world.reach + world.margin, int(np.abs(path - suspect).argmin())
    near = path[max(nearest - int(_STRETCH_SIZES * size), 0) : nearest + int(_STRETCH_SIZES * size)]
    return np.append(near[clearances_at(world, near) < size], suspect)


def _ports(is_open: Bools) -> Ints:
    """Numbers each run of open cells on the rim, from 1. Other cells are 0."""
    rim = is_open.copy()
    rim[1:-1, 1:-1] = False
    return Regions(rim.view(np.uint8)).label_all()


def _overlap(one: Window, other: Window) -> bool:
    return one[0] < other[1] and other[0] < one[1] and one[2] < other[3] and other[2] < one[3]
