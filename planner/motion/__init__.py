"""How a robot may move: steering, curves, paths and waypoints."""
