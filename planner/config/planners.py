"""The table of planners. It names their classes without importing them, so that only the one in use is loaded."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple


class PlannerEntry(NamedTuple):
    implementation: str
    """`module:class`, of a `RoutePlanner`."""
    motion_model: str
    """How its plans are driven between waypoints: a key of `MOTION_MODELS`."""
    searches_headings: bool
    """If so it tests the footprint itself, and the grid only guides it. If not, it plans for the circle round it."""


PLANNERS = {
    "astar": PlannerEntry("planner.planners.grid.router:GridPlanner", "lines", searches_headings=False),
    "hybrid": PlannerEntry("planner.planners.hybrid.router:HybridPlanner", "arcs", searches_headings=True),
}


@cache
def planner_entry(algorithm: str, is_holonomic: bool) -> PlannerEntry:
    """The table's entry as it applies to a robot: where others drive arcs, a holonomic one moves by twists."""
    entry = PLANNERS[algorithm]
    return entry._replace(motion_model="twists") if is_holonomic and entry.searches_headings else entry
