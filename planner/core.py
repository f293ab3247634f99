"""The Planner: one robot on one map."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from planner import fields, limits, values
from planner.arrays import Bools, Floats, Ints
from planner.assembly import failure, plan_of, stops_of
from planner.config import Config
from planner.costmap import Costmap
from planner.deadline import Deadline, Signal
from planner.errors import InputError, PlanningError, Reason, shown
from planner.grid_routing import grid_route
from planner.occupancy import OccupancyMap, occupancy_array
from planner.plan import Plan
from planner.route import Blocked
from planner.search.grid import GridSearch
from planner.search.moves import GridGraph
from planner.search.preparation import build_landmarks
from planner.snapshots import Lease, Snapshots
from planner.validity import Validity, check_path
from planner.values import Pose, PoseLike


class Planner:
    """Plans for one robot on its own copy of a map. Any number of threads may call any of its methods at once."""

    def __init__(self, occupancy: OccupancyMap, config: Config | None = None) -> None:
        if not isinstance(occupancy, OccupancyMap):
            raise InputError(f"a Planner needs an OccupancyMap, as from load_map, not {shown(occupancy)}")
        if not isinstance(config, Config | None):
            raise InputError(f"a Planner needs a Config, as from Config.load or Config.from_dict, not {shown(config)}")
        self._snapshots = Snapshots(GridGraph(Costmap(occupancy, config)))
        self._idle_searches: list[GridSearch] = []
        self._route = grid_route
        if self.config.algorithm == "hybrid":
            from planner.hybrid.routing import hybrid_route  # `astar` need not wait for this import

            self._route = hybrid_route

    @property
    def config(self) -> Config:
        return self._snapshots.latest.config

    @property
    def costmap(self) -> Costmap:
        """The present costs. Read it again after an `update`, and do not write to it."""
        return self._snapshots.latest.costmap

    @property
    def map(self) -> OccupancyMap:
        """The present occupancy. Change it only through `update`."""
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
        search = self._take_search()
        try:
            if not reuse:
                search.forget()
            return self._plan(self._snapshots.lease(), search, poses, goal_tolerance, cancel)
        finally:
            self._idle_searches.append(search)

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
        lease = self._snapshots.lease()
        landmarks = build_landmarks(lease.graph)
        lease.graph.landmarks = landmarks  # an update in the meantime has moved on to a copy, and is not misled

    def update(self, data: ArrayLike, row: int, column: int) -> None:
        """Replaces a rectangle of occupancy, from that lower-left cell."""
        patch, (rows, columns) = occupancy_array(data), self.map.data.shape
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
        lease = self._snapshots.lease()
        search = msgspec.structs.replace(self.config.search, algorithm=plan.algorithm)
        config = msgspec.structs.replace(self.config, robot=plan.robot, search=search)
        return check_path(lease.graph.costmap, plan.poses, plan.algorithm == "hybrid", plan.escape_length, config)

    def cost_field(self, goal: PoseLike | Iterable[PoseLike]) -> fields.CostField:
        """The cost from every cell to one goal, or to the nearest of several."""
        given = list(goal) if isinstance(goal, Iterable) else []
        is_single = not given or isinstance(given[0], numbers.Real)
        goals = [values.pose("goal", given or goal)] if is_single else _poses("goal", given)
        return fields.CostField(self._grid_lease("a cost field"), goals)

    def cost_matrix(self, stations: Iterable[PoseLike]) -> Floats:
        """`[from, to]`: the optimal cost between every two stations, and inf where there is no way."""
        poses = _poses("station", stations)
        if len(poses) > limits.STATIONS:
            raise InputError(f"there are {len(poses):,} stations; the limit is {limits.STATIONS:,}")
        lease = self._grid_lease("a cost matrix")
        return fields.cost_matrix(lease.graph, poses)

    def regions(self) -> Ints:
        """For each cell, the region that the robot can move about in: 1 for the largest, and 0 where it is blocked."""
        lease = self._snapshots.lease()
        labels = lease.graph.regions.label_all()
        sizes = np.bincount(labels.ravel())
        sizes[0] = labels.size + 1
        return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)[labels]

    def expanded(self, start: PoseLike, goal: PoseLike) -> Bools:
        """The cells that the grid search reaches for this query, whether or not it finds a plan."""
        lease, search = self._snapshots.lease(), GridSearch(self.map.data.size)
        with suppress(PlanningError):
            poses = [values.pose("start", start), values.pose("goal", goal)]
            self._plan(lease, search, poses, None, None)
        return search.reached().reshape(self.map.data.shape)

    def failure(self, reason: Reason, start: PoseLike, goal: PoseLike) -> PlanningError:
        """The error for a query known to fail for this reason, as on another machine. It explains itself when read."""
        first, last = map(self.map.pose_to_cells, _poses("pose", (start, goal)))
        return failure(self._snapshots.lease(), reason, first, last)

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
        lease = self._snapshots.lease()
        grid = lease.graph.costmap.map
        return Planner, (OccupancyMap(grid.data, grid.resolution, grid.origin, name=grid.name), self.config)

    def _plan(
        self, lease: Lease, search: GridSearch, poses: list[Pose], tolerance_m: float | None, cancel: Signal | None
    ) -> Plan:
        graph, deadline = lease.graph, Deadline(lease.graph.config.search.timeout, cancel)
        tolerance_m = graph.config.search.goal_tolerance if tolerance_m is None else tolerance_m
        stops = stops_of(lease, poses)
        deadline.check()
        search.take_expansions()
        try:
            route = self._route(graph, search, stops, tolerance_m / graph.costmap.map.resolution, deadline)
        except Blocked as blocked:
            is_via = blocked.goal[0] != stops[-1][0]
            raise failure(
                lease, blocked.reason, blocked.start, blocked.goal, "via point" if is_via else "goal"
            ) from None
        return plan_of(graph, route, poses[0], poses[-1])

    def _take_search(self) -> GridSearch:
        try:
            return self._idle_searches.pop()
        except IndexError:
            return GridSearch(self.map.data.size)

    def _grid_lease(self, wanted: str) -> Lease:
        if self.config.algorithm != "astar":
            raise InputError(f"{wanted} is of grid costs, which know no headings; set 'search.algorithm' to astar")
        return self._snapshots.lease()


def _poses(key: str, given: Any) -> list[Pose]:
    if not isinstance(given, Iterable):
        raise InputError(f"'{key}' must be a list of poses, not {shown(given)}")
    return [values.pose(key, pose) for pose in given]
