"""One search for many robots: the cost to a goal from everywhere."""

from __future__ import annotations

from functools import cached_property, partial

from planner.base import values
from planner.base.arrays import Floats, read_only
from planner.base.deadline import Deadline
from planner.base.values import Pose
from planner.explanations.failures import answer, failure, raised
from planner.itinerary.arrival import Arrival
from planner.itinerary.departure import Departure
from planner.itinerary.stops import Itinerary, Stop
from planner.maps.site import Place, located
from planner.planners.protocol import Blocked, planner_for
from planner.plans.plan import Plan
from planner.queries.finishing import finished
from planner.scene.snapshots import Snapshots


class CostField:
    """The optimal cost to the nearest of some goals, on the map as it was when the field was made. Thread-safe."""

    def __init__(self, snapshots: Snapshots, goals: list[Pose]) -> None:
        self._snapshots, self._goals = snapshots, goals
        self._scene = scene = snapshots.keep(self)
        self._planner = planner_for(scene, Deadline())
        try:
            self._field = self._planner.field(list(map(scene.map.pose_to_cells, goals)))
        except Blocked as blocked:
            raise failure(snapshots.version_of(scene), blocked) from None

    @cached_property
    def costs(self) -> Floats:
        """`[row, column]`, on the scale of `plan.cost`; inf where the grid has no path. Read-only."""
        return read_only(self._field.costs())

    def plan(self, start: Place) -> Plan:
        """Plans to the nearest goal, without another search.

        Args:
            start: `(x, y)` or `(x, y, yaw)`, or a station or its name.

        Returns:
            The plan.

        Raises:
            PlanningError: The start is blocked, off the map, or cut off from every goal.

        >>> office.cost_field((2, 2)).plan((4, 6)).bound
        1.0
        """
        pose = values.pose("start", located(self._scene.site, start))
        return raised(answer(self._snapshots, self._scene, self._goals[0], partial(self._plan, Stop(pose))))

    def _plan(self, start: Stop) -> Plan:
        scene, settings = self._scene, self._scene.config.search
        nearest, found = self._field.route_from(Itinerary([start]).poses_on(scene)[0], Deadline(settings.timeout))
        route = Arrival(self._planner, settings.goal_tolerance / scene.map.resolution).route(
            found.poses, lambda _: found
        )
        route.bound = found.bound
        itinerary = Itinerary([start, Stop(self._goals[nearest])])
        return finished(scene, route, itinerary, Departure(self._planner, itinerary), Deadline())
