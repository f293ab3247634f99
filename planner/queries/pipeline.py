"""The one pipeline from an itinerary to a Plan. A previous plan is a candidate for its route."""

from __future__ import annotations

import math
from functools import partial

from planner.base.arrays import CellPose
from planner.collision.one_way import first_breach
from planner.collision.validity import first_unsafe_waypoint
from planner.itinerary.arrival import Arrival
from planner.itinerary.departure import Departure
from planner.itinerary.sections import Sections
from planner.itinerary.stops import Itinerary
from planner.motion.velocity import AT_REST
from planner.planners.protocol import Blocked, Route, RoutePlanner
from planner.plans.plan import Plan
from planner.queries.finishing import finished
from planner.replanning.locating import Locator
from planner.replanning.previous import Previous, Rest
from planner.replanning.repair import Repair
from planner.replanning.switching import PlanComparison, if_found, kept_or_fresh, kept_or_unmoved
from planner.scene.fitting import has_room

_CLEARLY_NEARER_METRES = 0.01


class Pipeline:
    """Serves one query. It raises Blocked, or a PlanningError that needs no explaining."""

    def __init__(self, planner: RoutePlanner, itinerary: Itinerary) -> None:
        self._planner, self._scene, self._itinerary = planner, planner.scene, itinerary
        self._poses = itinerary.poses_on(planner.scene, planner.scene.config.search.tracking_tolerance)
        self._sections, self._departure = Sections(planner, itinerary, self._poses), Departure(planner, itinerary)

    def plan(self, previous: Plan | None = None, known: PlanComparison | None = None) -> tuple[Plan, PlanComparison]:
        """`known` is what this returned with `previous`."""
        if previous is None or self._has_arrived():
            route, comparison = self._fresh(None), self._uncompared()
        else:
            route, comparison = self._replanned(previous, known)
        plan = finished(self._scene, route, self._itinerary, self._departure, self._planner.deadline)
        return plan, comparison

    def _uncompared(self) -> PlanComparison:
        graph = self._scene.graph
        return PlanComparison(graph.version, graph.layout, tuple([point for point, _ in self._poses[1:]]))

    def _has_arrived(self) -> bool:
        return len(self._poses) == 2 and self._departure.is_at_rest and Arrival.is_at(*self._poses)

    def _replanned(self, plan: Plan, known: PlanComparison | None) -> tuple[Route, PlanComparison]:
        planner, graph = self._planner, self._scene.graph
        previous, anew = Previous(planner, self._itinerary, self._poses), self._uncompared()
        rest = previous.rest_of(plan, self._departure.velocity)
        fresh = partial(self._fresh, rest)
        if not rest or not (kept := self._kept(rest, is_safe=known is not None and known.version is graph.version)):
            # Its place on the old plan may have no way on, where its own pose has.
            return (rest and rest.is_tracked and if_found(fresh)) or self._fresh(None), anew
        carried = known.on(graph, anew.places) if known and kept is rest.route else None
        if not carried and previous.has_needless_moves(kept):
            return kept_or_unmoved(planner, kept, self._poses, fresh), anew
        route, excess = kept_or_fresh(planner, kept, carried.excess if carried else math.inf, fresh)
        return route, (carried or anew)._replace(excess=excess)

    def _kept(self, rest: Rest, *, is_safe: bool) -> Route | None:
        """The rest of the previous plan, mended if need be."""
        scene, route = self._scene, rest.route
        followed = self._departure.tracking(route) if rest.is_tracked else None
        is_safe &= not route.escape_length  # the rules for an escape depend on where it starts
        is_safe = is_safe or first_unsafe_waypoint(scene.costmap, scene.world, route.path, route.escape_length) is None
        if followed and is_safe:
            return followed
        start = self._start(rest)
        repair = Repair(self._planner, self._departure, route, self._sections.line_lengths())
        mended = if_found(partial(repair.route, start, leaves_at_start=not followed or start is not route.poses[0]))
        if not mended or first_breach(scene.costmap, mended.path.steps):  # a bridge's setback adds to the old path's
            return None
        return self._departure.tracking(mended)

    def _fresh(self, rest: Rest | None) -> Route:
        """From the approach line that the robot is on, or else from `_start`."""
        self._planner.deadline.check()
        sections = self._sections
        if (place := sections.place_on_line_in()) and not self._has_arrived():
            return sections.completed(self._departure.route(place, sections.first, is_on_it=True))
        if line := sections.line_out():
            leaving = sections.first(line.dock, AT_REST, line)
            if not self._has_left(leaving):
                find = partial(sections.first, line_out=line)
                return sections.completed(self._departure.tracking(leaving) or self._departure.route(line.dock, find))
        start = self._start(rest)
        following = rest.route.path if rest and start is rest.route.poses[0] else None
        return sections.completed(self._departure.route(start, sections.first, following))

    def _start(self, rest: Rest | None) -> CellPose:
        """The robot's place on the plan that it is tracking. It is its own pose if there is none, or only that fits."""
        world, pose = self._scene.world, self._poses[0]
        if rest and rest.is_tracked and (has_room(world, *rest.route.poses[0]) or not has_room(world, *pose)):
            return rest.route.poses[0]
        if not self._scene.map.contains(pose[0]):
            raise Blocked("start_outside_map", pose, pose)
        return pose

    def _has_left(self, leaving: Route) -> bool:
        """Whether the robot fits better on what follows a route's first line. That may come back over the line."""
        metre, path = 1 / self._scene.map.resolution, leaving.path
        locator, pose = Locator(path, metre, path.model.turns_body, self._departure.velocity), self._poses[0]
        on_line, onward = locator.following(pose, 0, 1), locator.following(pose, 1, (*path.stops, len(path.steps))[0])
        return onward.misfit < on_line.misfit - _CLEARLY_NEARER_METRES * metre
