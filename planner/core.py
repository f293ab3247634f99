"""The Planner: one robot on one map."""

from __future__ import annotations

import logging
import math
import numbers
import operator
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from planner.base import limits, values
from planner.base.arrays import Bools, Floats, Ints
from planner.base.deadline import Deadline, Signal, check_signal
from planner.base.errors import InputError, PlanningError, shown
from planner.base.values import Pose
from planner.batch import Result, solve_each
from planner.collision.validity import Validity
from planner.config.settings import Config
from planner.costmap.costs import Costmap
from planner.explanations.failures import answer, raised
from planner.itinerary.approach import checked_approach
from planner.itinerary.stops import Itinerary, Stop
from planner.maps.occupancy import OccupancyMap, occupancy_array
from planner.maps.site import Place, Site, station_named
from planner.maps.site_parts import Station
from planner.planners.protocol import Blocked, RoutePlanner, planner_for
from planner.plans.plan import Plan
from planner.queries import fields
from planner.queries.goal_heading import planned
from planner.queries.matrix import cost_matrix, duration_matrix
from planner.queries.pipeline import Pipeline
from planner.queries.verdict import tightest_spot, verdict_on
from planner.queries.warmup import warm_up
from planner.replanning.switching import PlanComparison
from planner.scene import preparation
from planner.scene.scene import Scene
from planner.scene.snapshots import Snapshots
from planner.search.grid.search import GridSearch
from planner.sensing.observations import VOXEL_METRES, Erasure, Expiry, Floor, Rays


class Planner:
    """Plans for one robot on its own copy of a map. Any number of threads may call any of its methods at once.

    Args:
        occupancy: The map.
        config: The robot and the settings; by default a disc of 0.22 m.
        site: Stations, zones and masks. A station's name can then stand wherever a pose does.

    Raises:
        InputError: The robot or its inflation spans too many of this map's cells.

    The examples below use this one:

    >>> office = Planner(load_map("maps/office.yaml"), Config.load("config/round.yaml"))
    """

    def __init__(self, occupancy: OccupancyMap, config: Config | None = None, site: Site | None = None) -> None:
        _check_map(occupancy)
        if not isinstance(config, Config | None):
            raise InputError(f"a Planner needs a Config, as from Config.load or Config.from_dict, not {shown(config)}")
        self._config = config or Config()
        if self._config.planned_robot.min_turning_radius != self._config.robot.min_turning_radius:
            logging.getLogger("planner").warning(
                "%s turns on the spot, and so ignores 'robot.min_turning_radius'; hybrid keeps to it",
                self._config.algorithm,
            )
        self._snapshots = Snapshots(Scene(occupancy, self._config, site))
        self._idle_searches: list[GridSearch] = []
        self._comparisons: weakref.WeakKeyDictionary[Plan, PlanComparison] = weakref.WeakKeyDictionary()

    @property
    def config(self) -> Config:
        return self._config

    @property
    def costmap(self) -> Costmap:
        """The present costs. Its arrays are read-only. Read it again after an `update`."""
        with self._snapshots.lease() as scene:
            return scene.costmap

    @property
    def map(self) -> OccupancyMap:
        """The present occupancy. It is read-only: `update` changes it."""
        return self.costmap.map

    @property
    def site(self) -> Site | None:
        """The present site. `set_site` changes it."""
        with self._snapshots.lease() as scene:
            return scene.site

    def set_site(self, site: Site | None) -> None:
        """Replaces the site, wholly or not at all. The map, its updates and its keepout masks stay.

        Args:
            site: The new one, or None for none.

        Raises:
            InputError: It is not a Site, or its zones overlap in too many ways.

        >>> office.set_site(Site.from_dict({"stations": {"desk": {"x": 4, "y": 6}}}))
        >>> office.plan((2, 2), "desk").poses[-1, :2].tolist()
        [4.0, 6.0]
        >>> office.set_site(None)
        """
        self._snapshots.replace(lambda scene: scene.set_site(site))

    def plan(
        self,
        start: Place,
        goal: Place,
        via: Iterable[Place] | None = None,
        *,
        cancel: Signal | None = None,
        goal_tolerance: float | None = None,
        reuse: bool = True,
        approach: float | None = None,
        previous: Plan | None = None,
        velocity: Sequence[float] | None = None,
    ) -> Plan:
        """Finds a safe path.

        Args:
            start, goal: Each `(x, y)` or `(x, y, yaw)` in the map's frame, or a station or its name. Without a yaw,
                any heading will do. `search.goal_heading_mode` can loosen a goal's, unless that is a station or has an
                approach.
            via: Poses to pass through, in order.
            cancel: A `threading.Event`. Setting it stops the search.
            goal_tolerance: Metres, in place of `search.goal_tolerance`.
            reuse: If false, the last search for this goal is not resumed. That changes only time and `expansions`.
            approach: The last so many metres run straight along the goal's heading. A negative length backs in.
                By default it is that of the goal's station, or 0.
            previous: The plan that the robot is following. Its rest is kept while that is safe, leads through `via` to
                the goal, and costs at most `search.switch_margin` more than another route. Within
                `search.tracking_tolerance` of it, the new plan starts on it.
            velocity: The odometry's `(forward, leftward, yaw_rate)`, in the robot's own frame. A timed plan starts at
                it, and an untimed one ignores it.

        Returns:
            The plan. It is timed if `motion.max_speed` is set.

        Raises:
            InputError: A pose or the velocity is malformed, a name is unknown, a moving start has no yaw, or the
                approach lacks a goal yaw or a robot that may reverse.
            PlanningError: There is no plan. It says why and where.
            PlannerFault: The planner's own path failed its final check, and was withheld.

        >>> office.plan((2, 2), (18, 10, 1.57), via=[(10, 6)]).poses[-1].tolist()
        [18.0, 10.0, 1.57]
        """
        stops = [self._start(start), *map(Stop, () if via is None else self._poses("via", via))]
        stops.append(self._stop("goal", goal, approach, is_named=False))
        settings = self._config.search
        tolerance_m = (
            settings.goal_tolerance if goal_tolerance is None else values.number("goal_tolerance", goal_tolerance, 0)
        )
        mode = "fixed" if isinstance(goal, str | Station) or stops[-1].approach_m else settings.goal_heading_mode
        itinerary = Itinerary(stops, tolerance_m, self._velocity(velocity, stops[0]), mode)
        return raised(self._answer(itinerary, Deadline(settings.timeout, cancel), previous, reuse))

    def visit(
        self,
        start: Place,
        stops: Iterable[Place],
        *,
        cancel: Signal | None = None,
        previous: Plan | None = None,
        velocity: Sequence[float] | None = None,
    ) -> Plan:
        """Calls at stops in the order given. `planner.tours.plan_tour` finds the best order first.

        A timed plan halts at each, for a station's `dwell` unless it is the last. Where a station has an approach the
        robot docks, and leaves along the same line if it may.

        Args:
            start: As for `plan`.
            stops: Poses, stations or their names. The last is the goal, and the others are the plan's `stops`.
                In a replan, they are those that are left.
            cancel, previous, velocity: As for `plan`.

        Returns:
            The plan.

        Raises:
            InputError: There is no stop, a pose or the velocity is malformed, or a name is unknown.
            PlanningError: There is no plan. It names the station.

        >>> len(office.visit((2, 2), [(4, 6), (10, 6), (2, 2)]).stops)
        2
        """
        halts = [self._stop("stops", stop)._replace(halts=True) for stop in values.pose_list("stops", stops)]
        if not halts:
            raise InputError("'stops' is empty")
        settings, first = self._config.search, self._start(start)
        itinerary = Itinerary([first, *halts], settings.goal_tolerance, self._velocity(velocity, first))
        return raised(self._answer(itinerary, Deadline(settings.timeout * len(halts), cancel), previous))

    def plan_many(
        self,
        queries: Iterable[tuple[Place, Place]],
        *,
        executor: Executor | None = None,
        cancel: Signal | None = None,
    ) -> list[Result]:
        """Plans many queries at once.

        Args:
            queries: Each a `(start, goal)`.
            executor: Where to plan; by default a thread for each core.
            cancel: Setting it gives the queries that are left the reason `cancelled`.

        Returns:
            A Plan or a PlanningError for each query, in order. One that meets a bug of ours has its PlannerFault.

        Raises:
            InputError: A query is malformed.

        >>> [type(result).__name__ for result in office.plan_many([((2, 2), (4, 6)), ((2, 2), (99, 0))])]
        ['Plan', 'PlanningError']
        """
        return list(solve_each(self, queries, executor=executor, cancel=cancel))

    def prepare(self, *, save: bool = False, cancel: Signal | None = None) -> Path | None:
        """Builds what makes later queries faster, on all cores. It changes no plan.

        Args:
            save: Also keep it in the user's cache folder, for `load_preparation`.
            cancel: As for `plan`.

        Returns:
            Where it was saved, if it was.

        Raises:
            InputError: It cannot be saved.
            PlanningError: It was cancelled.

        >>> office.prepare()
        >>> office.is_prepared
        True
        """
        return preparation.prepare(self._snapshots, Deadline(cancel=cancel), saves=save)

    @property
    def is_prepared(self) -> bool:
        """Whether what `prepare` builds is there, and still serves the present map."""
        with self._snapshots.lease() as scene:
            return preparation.is_prepared(scene.graph)

    def load_preparation(self) -> bool:
        """Maps into memory what was saved for this very map, site and settings. The commands and the nodes do.

        Returns:
            Whether there was one. One that is stale or damaged does not count.

        >>> Planner(OccupancyMap([[0, 0, 100]], 1.0)).load_preparation()
        False
        """
        return preparation.load_preparation(self._snapshots)

    def update(self, data: ArrayLike, row: int, column: int) -> None:
        """Replaces a rectangle of the map's occupancy, wholly or not at all. The site, masks and marks stay.

        Args:
            data: Occupancy, `[row, column]`: -1, or 0 to 100.
            row, column: The rectangle's lower-left cell.

        Raises:
            InputError: A value is out of range, or the rectangle is not on the map.

        >>> office.update([[100, 100]], row=40, column=60)
        >>> office.costmap.costs[40, 60:62].tolist()
        [254, 254]
        """
        patch = occupancy_array(data)
        try:
            row, column = operator.index(row), operator.index(column)
        except TypeError:
            raise InputError(f"'row' and 'column' must be whole numbers, not {shown((row, column))}") from None
        self._snapshots.change(lambda scene: scene.update(patch, row, column))

    def replace_map(self, occupancy: OccupancyMap) -> None:
        """Changes to another map, of any size or origin, wholly or not at all.

        The site and what sensors have marked stay where they are in the map's frame. So do keepout masks, unless the
        new map has its own. If it lies where the old one does, only what differs is redone.

        Args:
            occupancy: The new map.

        Raises:
            InputError: As for the constructor.

        >>> grown = Planner(OccupancyMap([[0, 0]], 1.0))
        >>> grown.replace_map(OccupancyMap([[0, 0, 0]], 1.0))
        >>> grown.map.bounds
        (0.0, 0.0, 3.0, 1.0)
        """
        _check_map(occupancy)
        with self._snapshots.lease() as scene:
            if scene.is_like(occupancy) and (scene.map.base == occupancy.data).all():
                return
        self._snapshots.replace(lambda scene: scene.replace_map(occupancy))

    def observe(
        self,
        sensor: ArrayLike,
        points: ArrayLike,
        marks: ArrayLike | None = None,
        time: float | None = None,
        *,
        layer: str = "",
        voxel_height: float = VOXEL_METRES,
        frees_unknown: bool = True,
        denoise: tuple[int, int] | None = None,
    ) -> None:
        """Takes a sensor's reading. Rays to the points erase earlier marks, and then each point becomes an obstacle.

        A mark goes only if rays pass through it, or closely all round it. Rays spare the marks on which any of them
        ends, and erase no wall of the map or keepout zone. Of one sensor's points, the highest in each voxel counts.

        Args:
            sensor: Its `(x, y)` or `(x, y, z)` in the map's frame, or one for each point.
            points: `(N, 2)` or `(N, 3)` likewise. One that is not finite is a beam with no echo, and is left out.
            marks: For each point, whether it is an obstacle and not just the end of a ray. By default all are.
            time: In seconds, for `costmap.mark_lifetime`. It stands for the present until the next reading, and a
                delayed reading leaves newer marks alone. By default it is the monotonic clock's, which runs on.
            layer: A name. Rays erase only their own layer's marks.
            voxel_height: In metres. A cell has a mark for each voxel. Raise it for a sensor whose rays are far apart.
            frees_unknown: Whether the unknown cells that rays pass through become free.
            denoise: A number of cells, and 4 or 8 for their connectivity. From now on, a smaller group of the layer's
                marked cells is no obstacle.

        Raises:
            InputError: An argument is malformed.

        >>> office.observe((2, 2, 1.0), [(3.02, 2.02, 0.14)])  # a camera sees a pallet
        >>> office.observe((2, 2, 0.3), [(4.04, 2.04, 0.3)], [False])  # and a laser passes over it
        >>> int(office.costmap.costs[40, 60])
        254
        """
        rays = Rays.checked(sensor, points, marks, time, voxel_height, frees_unknown, denoise)
        name = values.text("layer", layer)
        self._snapshots.change(lambda scene: scene.observe(rays, name))

    def observe_floor(self, polygon: ArrayLike, *, layer: str = "") -> None:
        """Takes an area in which nothing stands, such as the robot's own place. Its marks go, and it is not unknown.

        Args:
            polygon: Its corners, in the map's frame.
            layer: As for `observe`.

        Raises:
            InputError: The polygon is malformed.

        >>> unmapped = Planner(OccupancyMap([[-1, -1, 100]], 1.0))
        >>> unmapped.observe_floor([(1, 0), (3, 0), (3, 1), (1, 1)])
        >>> unmapped.map.data.tolist()
        [[-1, 0, 100]]
        """
        floor, name = Floor.checked(polygon), values.text("layer", layer)
        self._snapshots.change(lambda scene: scene.observe(floor, name))

    def clear_observations(
        self, *, within: ArrayLike | None = None, outside: ArrayLike | None = None, layer: str | None = None
    ) -> None:
        """Forgets all that sensors saw, obstacles and floor alike, or a part of it.

        Args:
            within, outside: A polygon's corners. Only what is within it, or outside it, is forgotten.
            layer: Only this layer's is.

        Raises:
            InputError: A polygon is malformed.

        >>> office.clear_observations()
        """
        erasure, name = Erasure.checked(within, outside), None if layer is None else values.text("layer", layer)
        self._snapshots.change(lambda scene: scene.change_marks(erasure, name))

    def expire_observations(self, before: float, *, layer: str | None = None) -> None:
        """Forgets the marks that have not been seen since a time. The floor stays.

        Args:
            before: In the seconds of `observe`.
            layer: Only this layer's are forgotten.

        Raises:
            InputError: The time is not a number.

        >>> office.expire_observations(12.5, layer="camera")
        """
        expiry = Expiry(before_seconds=values.number("before", before))
        name = None if layer is None else values.text("layer", layer)
        self._snapshots.change(lambda scene: scene.change_marks(expiry, name))

    def is_valid(self, plan: Plan, start: Place | None = None) -> Validity:
        """Sweeps a plan's own robot along it on the present map, and holds it to the site's rules.

        Args:
            plan: From this planner, another, or a file.
            start: Where the robot is now. The plan is then judged from its place nearest to that pose or, where it
                passes there more than once and the pose leaves doubt, from the earliest.

        Returns:
            A verdict that is true if the plan is safe. If not, it has the first unsafe `waypoint` and `place`, and the
            `problem`.

        Raises:
            InputError: `plan` is not a Plan, or the pose is malformed.

        >>> bool(office.is_valid(office.plan((2, 2), (4, 6))))
        True
        """
        _check_plan("plan", plan)
        pose = None if start is None else self._pose("start", start)
        with self._snapshots.lease() as scene:
            return verdict_on(scene.costmap, plan, pose)

    def tightest_spot(self, plan: Plan) -> tuple[float, float] | None:
        """Finds where a safe plan comes nearest to an obstacle, on the present map.

        Args:
            plan: From this planner, another, or a file.

        Returns:
            The reference point's `(x, y)` there, or None if the map has no obstacle. An escape does not count.

        >>> len(office.tightest_spot(office.plan((2, 2), (4, 6))))
        2
        """
        _check_plan("plan", plan)
        with self._snapshots.lease() as scene:
            return tightest_spot(scene.costmap, plan)

    def cost_field(self, goal: Place | Iterable[Place]) -> fields.CostField:
        """Finds the cost from every cell to a goal, in one search.

        Args:
            goal: A pose, or several, of which the nearest counts.

        Returns:
            A field with `costs[row, column]` and `plan(start)`. It keeps the map as it is now.

        Raises:
            InputError: The planner has no such search. Only `astar` has.
            PlanningError: A goal is blocked or off the map.

        >>> office.cost_field([(2, 2), (18, 10)]).plan((4, 6)).poses[-1, :2].tolist()
        [2.0, 2.0]
        """
        given = list(goal) if isinstance(goal, Iterable) and not isinstance(goal, str) else []
        is_single = not given or isinstance(given[0], numbers.Real)
        goals = [self._pose("goal", given or goal)] if is_single else self._poses("goal", given)
        return fields.CostField(self._snapshots, goals)

    def cost_matrix(self, stations: Iterable[Place], *, cancel: Signal | None = None) -> Floats:
        """Finds the cost of the plan between every two stations, on all cores.

        Args:
            stations: Poses. For a robot with a heading, their yaws count.
            cancel: As for `plan`.

        Returns:
            Costs `[from, to]`; inf where `plan` would find an end blocked or the goal unreachable.

        Raises:
            InputError: There are too many stations.
            PlanningError: It was cancelled, or the search for one pair took longer than `search.timeout`.

        >>> office.cost_matrix([(2, 2), (4, 6), (18, 10)]).shape
        (3, 3)
        """
        poses = self._poses("station", self._stations(stations, cancel))
        with self._snapshots.lease() as scene:
            return cost_matrix(scene, list(map(scene.map.pose_to_cells, poses)), cancel)

    def duration_matrix(
        self, stations: Iterable[Place], *, pairs: ArrayLike | None = None, cancel: Signal | None = None
    ) -> Floats:
        """Finds the seconds that the plan between every two stations takes, on all cores.

        Args:
            stations: Poses, stations or their names. Their approaches count, both out and in, and `dwell` does not.
            pairs: Booleans `[from, to]`, to plan only some. The others are NaN.
            cancel: As for `plan`.

        Returns:
            Durations `[from, to]`; inf where `plan` finds an end blocked or the goal unreachable.

        Raises:
            InputError: Plans are untimed, or there are too many stations.
            PlanningError: It was cancelled, or the search for one pair took longer than `search.timeout`.

        >>> timed = Planner(office.map, Config().updated({"motion.max_speed": 1}))
        >>> timed.duration_matrix([(2, 2), (3, 2)]).round(1).tolist()
        [[0.0, 2.8], [2.8, 0.0]]
        """
        if self._config.motion.max_speed is None:
            raise InputError("durations are those of timed plans; set 'motion.max_speed'")
        stops = [self._stop("station", place) for place in self._stations(stations, cancel)]
        wanted = np.ones((len(stops),) * 2, np.bool_) if pairs is None else np.asarray(pairs, np.bool_)
        if wanted.shape != (len(stops),) * 2:
            raise InputError(f"'pairs' must be {len(stops)} by {len(stops)}, not of shape {wanted.shape}")
        with self._snapshots.lease() as scene:
            return duration_matrix(scene, stops, wanted, cancel)

    def regions(self) -> Ints:
        """Labels the parts of the map that the robot can move about in.

        Returns:
            A label for each cell: 0 where it is blocked, and from 1 by falling size.

        >>> int(office.regions()[40, 40])
        1
        """
        with self._snapshots.lease() as scene:
            return scene.graph.regions.by_size()

    def expanded(self, start: Place, goal: Place) -> Bools:
        """Shows the grid search's work on one query, whether or not it has a plan.

        Args:
            start, goal: As for `plan`.

        Returns:
            Whether the search reached each cell.

        Raises:
            InputError: A pose is malformed.

        >>> bool(office.expanded((2, 2), (4, 6))[40, 40])
        True
        """
        stops, settings = [Stop(self._pose("start", start)), Stop(self._pose("goal", goal))], self._config.search
        with self._snapshots.lease() as scene, suppress(Blocked, PlanningError):
            search = GridSearch()
            Pipeline(
                planner_for(scene, Deadline(settings.timeout), search), Itinerary(stops, settings.goal_tolerance)
            ).plan()
        return search.reached(scene.map.data.shape)

    def warmup(self) -> None:
        """Compiles, or loads from the cache, everything that a Planner with these settings can need.

        >>> office.warmup()
        """
        warm_up(self._config)

    def __copy__(self) -> Planner:
        """A planner whose map changes apart from this one's. Its costs are copied, not worked out again."""
        twin = object.__new__(Planner)
        with self._snapshots.lease() as scene:
            twin._config, twin._snapshots = self._config, Snapshots(scene.copy())
        twin._idle_searches, twin._comparisons = self._idle_searches, weakref.WeakKeyDictionary()
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        with self._snapshots.lease() as scene:
            return Planner, (scene.map.copy(), self.config)

    def _stations(self, given: Iterable[Place], cancel: Signal | None) -> list[Place]:
        places = values.pose_list("station", given)
        check_signal(cancel)
        if len(places) > limits.STATIONS:
            raise InputError(f"there are {len(places):,} stations; the limit is {limits.STATIONS:,}")
        return places

    def _pose(self, key: str, place: Any) -> Pose:
        return values.pose(key, station_named(self.site, place) if isinstance(place, str) else place)

    def _poses(self, key: str, places: Any) -> list[Pose]:
        return [self._pose(key, place) for place in values.pose_list(key, places)]

    def _start(self, place: Place) -> Stop:
        place = station_named(self.site, place) if isinstance(place, str) else place
        if isinstance(place, Station):
            return Stop(values.pose("start", place), place.approach or 0.0, approach_speed=place.approach_speed)
        return Stop(values.pose("start", place))

    def _velocity(self, given: Any, start: Stop) -> tuple[float, float, float]:
        velocity = (0.0, 0.0, 0.0) if given is None else values.velocity("velocity", given)
        if any(velocity) and math.isnan(start.pose[2]) and self._config.motion.max_speed is not None:
            raise InputError("'velocity' is in the robot's own frame, so the start needs a yaw")
        return velocity

    def _stop(self, key: str, place: Place, approach: float | None = None, *, is_named: bool = True) -> Stop:
        """Errors call one that `is_named` by its station's name."""
        place = station_named(self.site, place) if isinstance(place, str) else place
        pose, station = values.pose(key, place), place if isinstance(place, Station) else None
        approach = station.approach if station and approach is None else approach
        approach_m = 0.0 if approach in (None, 0) else checked_approach(approach, pose, self._config)
        if station is None:
            return Stop(pose, approach_m)
        name = station.name if is_named else None
        return Stop(pose, approach_m, False, name, station.approach_speed, station.dwell or 0.0)

    def _answer(
        self, itinerary: Itinerary, deadline: Deadline, previous: Plan | None = None, reuse: bool = True
    ) -> Plan | PlanningError:
        if previous is not None:
            _check_plan("previous", previous)

        def find(planner: RoutePlanner) -> Plan:
            known = None if previous is None else self._comparisons.get(previous)
            plan, self._comparisons[plan] = planned(planner, itinerary, previous, known)
            return plan

        try:
            search = self._idle_searches.pop()
        except IndexError:
            search = GridSearch()
        with self._snapshots.lease() as scene:
            if not reuse:
                search.forget()
            outcome = answer(
                self._snapshots, scene, itinerary.stops[-1].pose, partial(find, planner_for(scene, deadline, search))
            )
        self._idle_searches.append(search)  # one that Ctrl-C left half changed is not used again
        return outcome


def _check_map(given: Any) -> None:
    if not isinstance(given, OccupancyMap):
        raise InputError(f"a Planner needs an OccupancyMap, as from load_map, not {shown(given)}")


def _check_plan(key: str, given: Any) -> None:
    if not isinstance(given, Plan):
        raise InputError(f"'{key}' must be a Plan, as from plan or Plan.load, not {shown(given)}")
