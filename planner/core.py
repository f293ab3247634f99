"""The Planner: one robot on one map."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from planner import fields, limits, values
from planner.arrays import Bools, Floats, Ints
from planner.assembly import answer, failure, plan_of, raised, stops_of
from planner.config import Config
from planner.costmap import Costmap
from planner.deadline import Deadline, Signal
from planner.errors import InputError, PlanningError, Reason, shown
from planner.occupancy import OccupancyMap, occupancy_array
from planner.plan import Plan
from planner.route import Blocked
from planner.routers import find_route
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph
from planner.search.preparation import build_landmarks
from planner.snapshots import Snapshots
from planner.validity import Validity, check_path
from planner.values import Pose, PoseLike


class Planner:
    """Plans for one robot on its own copy of a map. Any number of threads may call any of its methods at once."""

    def __init__(self, occupancy: OccupancyMap, config: Config | None = None) -> None:
        if not isinstance(occupancy, OccupancyMap):
            raise InputError(f"a Planner needs an OccupancyMap, as from load_map, not {shown(occupancy)}")
        if not isinstance(config, Config | None):
            raise InputError(f"a Planner needs a Config, as from Config.load or Config.from_dict, not {shown(config)}")
        self._config, self._shape = config or Config(), occupancy.data.shape
        self._snapshots = Snapshots(GridGraph(Costmap(occupancy, config)))
        self._idle_searches: list[GridSearch] = []

    @property
    def config(self) -> Config:
        return self._config

    @property
    def costmap(self) -> Costmap:
        """The present costs. Its arrays are read-only. Read it again after an `update`."""
        with self._snapshots.lease() as graph:
            return graph.costmap

    @property
    def map(self) -> OccupancyMap:
        """The present occupancy. It is read-only: `update` changes it."""
        return self.costmap.map

    def plan(
        self,
        start: PoseLike,
        goal: PoseLike,
        via: Iterable[PoseLike] | None = None,
        *,
        cancel: Signal | None = None,
        goal_tolerance: float | None = None,
        reuse: bool = True,
    ) -> Plan:
        """A safe plan through poses `(x, y)` or `(x, y, yaw)`, or a PlanningError that says why there is none.

        Setting `cancel` stops the search. `reuse=False` does not resume an earlier search for the same goal, which
        changes nothing but the time taken and `expansions`.
        """
        poses = [values.pose("start", start), values.pose("goal", goal)]
        if via is not None:
            poses[1:1] = _poses("via", via)
        if goal_tolerance is not None:
            goal_tolerance = values.number("goal_tolerance", goal_tolerance, 0)
        return raised(self._answer(poses, goal_tolerance, cancel, reuse))

    def plan_many(
        self,
        queries: Iterable[tuple[PoseLike, PoseLike]],
        *,
        executor: Executor | None = None,
        cancel: Signal | None = None,
    ) -> list[Plan | PlanningError]:
        """A Plan or a PlanningError for each `(start, goal)`, in order, on all cores or on the given executor."""
        from planner.batch import solve_each  # it builds Planners on its workers

        return list(solve_each(self, queries, executor=executor, cancel=cancel))

    def prepare(self) -> None:
        """Measures from landmarks, which makes later queries faster and changes no plan."""
        with self._snapshots.lease() as graph:
            graph.landmarks = build_landmarks(
                graph
            )  # an update in the meantime has moved on to a copy, and is not misled

    def update(self, data: ArrayLike, row: int, column: int) -> None:
        """Replaces a rectangle of occupancy, from that lower-left cell, wholly or not at all."""
        patch, (rows, columns) = occupancy_array(data), self._shape
        try:
            row, column = operator.index(row), operator.index(column)
        except TypeError:
            raise InputError(f"'row' and 'column' must be whole numbers, not {shown((row, column))}") from None
        if not (0 <= row <= rows - patch.shape[0] and 0 <= column <= columns - patch.shape[1]):
            raise InputError(
                f"{patch.shape[0]} rows by {patch.shape[1]} columns from row {row}, column {column} "
                f"do not fit in a map of {rows} by {columns}"
            )
        self._snapshots.change(lambda graph: graph.update(patch, row, column))

    def is_valid(self, plan: Plan) -> Validity:
        """Whether a plan is safe for its own robot on the present map; if not, from which waypoint."""
        search = msgspec.structs.replace(self.config.search, algorithm=plan.algorithm)
        config = msgspec.structs.replace(self.config, robot=plan.robot, search=search)
        with self._snapshots.lease() as graph:
            return check_path(graph.costmap, plan.poses, plan.algorithm == "hybrid", plan.escape_length, config)

    def cost_field(self, goal: PoseLike | Iterable[PoseLike]) -> fields.CostField:
        """The cost from every cell to one goal, or to the nearest of several."""
        given = list(goal) if isinstance(goal, Iterable) else []
        is_single = not given or isinstance(given[0], numbers.Real)
        goals = [values.pose("goal", given or goal)] if is_single else _poses("goal", given)
        self._require_grid("a cost field")
        return fields.CostField(self._snapshots, goals)

    def cost_matrix(self, stations: Iterable[PoseLike]) -> Floats:
        """`[from, to]`: the optimal cost between every two stations, and inf where there is no way."""
        poses = _poses("station", stations)
        if len(poses) > limits.STATIONS:
            raise InputError(f"there are {len(poses):,} stations; the limit is {limits.STATIONS:,}")
        self._require_grid("a cost matrix")
        with self._snapshots.lease() as graph:
            return fields.cost_matrix(graph, poses)

    def regions(self) -> Ints:
        """For each cell, the region that the robot can move about in: 1 for the largest, and 0 where it is blocked."""
        with self._snapshots.lease() as graph:
            labels = graph.regions.label_all()
        sizes = np.bincount(labels.ravel())
        sizes[0] = labels.size + 1
        return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)[labels]

    def expanded(self, start: PoseLike, goal: PoseLike) -> Bools:
        """The cells that the grid search reaches for this query, whether or not it finds a plan."""
        poses, search = [values.pose("start", start), values.pose("goal", goal)], GridSearch(math.prod(self._shape))
        with self._snapshots.lease() as graph, suppress(Blocked, PlanningError):
            _plan(graph, search, poses, None, None)
        return search.reached().reshape(self._shape)

    def failure(self, reason: Reason, start: PoseLike, goal: PoseLike) -> PlanningError:
        """The error for a query known to fail for this reason, as on another machine. It explains itself when read."""
        first, last = map(self.map.pose_to_cells, _poses("pose", (start, goal)))
        with self._snapshots.lease() as graph:
            return failure(self._snapshots.version_of(graph), Blocked(reason, first, last))

    def warmup(self) -> None:
        """Compiles, or loads from the cache, everything that a Planner with these settings can need."""
        robot = self.config.robot
        cell_m = max(robot.circumscribed_radius + robot.padding, robot.min_turning_radius, 0.1) / 4
        data = np.zeros((60, 90), np.int8)
        data[:36, 40] = data[:30, 70] = data[31:, 70] = 100  # a wall to go round, and one whose gap is too narrow
        settings = {"search.goal_tolerance": 0, "search.timeout": 60, "costmap.inflation_radius": 6 * cell_m}
        twin = Planner(OccupancyMap(data, cell_m), self.config.updated(settings | {"export.spacing": cell_m}))
        twin.prepare()
        start, goal, cut_off, touching, in_wall = ((x * cell_m, 15 * cell_m) for x in (15, 56, 80, 41.2, 40.5))
        for query in (start, goal), (start, (20 * cell_m, 15 * cell_m)), (start, cut_off), (touching, in_wall):
            try:
                twin.is_valid(twin.plan(*query))
            except PlanningError as error:
                str(error)
        if self.config.algorithm == "astar":
            twin.cost_matrix([start, goal])

    def __reduce__(self) -> tuple[Any, ...]:
        with self._snapshots.lease() as graph:
            return Planner, (graph.costmap.map.copy(), self.config)

    def _answer(
        self, poses: list[Pose], tolerance_m: float | None, cancel: Signal | None, reuse: bool
    ) -> Plan | PlanningError:
        try:
            search = self._idle_searches.pop()
        except IndexError:
            search = GridSearch(math.prod(self._shape))
        if not reuse:
            search.forget()
        with self._snapshots.lease() as graph:
            outcome = answer(
                self._snapshots, graph, poses[-1], partial(_plan, graph, search, poses, tolerance_m, cancel)
            )
        self._idle_searches.append(search)  # one that Ctrl-C left half changed is not used again
        return outcome

    def _require_grid(self, wanted: str) -> None:
        if self.config.algorithm != "astar":
            raise InputError(f"{wanted} is of grid costs, which know no headings; set 'search.algorithm' to astar")


def _plan(
    graph: GridGraph, search: GridSearch, poses: list[Pose], tolerance_m: float | None, cancel: Signal | None
) -> Plan:
    deadline = Deadline(graph.config.search.timeout, cancel)
    tolerance_m = graph.config.search.goal_tolerance if tolerance_m is None else tolerance_m
    stops = stops_of(graph, poses)
    deadline.check()
    search.take_expansions()
    route = find_route(graph, search, stops, tolerance_m / graph.costmap.map.resolution, deadline)
    return plan_of(graph, route, poses[0], poses[-1], deadline)


def _poses(key: str, given: Any) -> list[Pose]:
    if not isinstance(given, Iterable):
        raise InputError(f"'{key}' must be a list of poses, not {shown(given)}")
    return [values.pose(key, pose) for pose in given]
