"""A plan, how a robot moves between its waypoints, and its files."""
