"""A* on any graph, and on a costmap's grid."""

from planner.search.graph import astar

__all__ = ["astar"]
