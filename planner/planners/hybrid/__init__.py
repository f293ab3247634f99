"""Hybrid-A*: search over position and heading, for robots with a footprint or a turning radius."""
