"""The `astar` planner: a disc, on the cells' centres."""
