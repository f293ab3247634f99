"""Sharing the floor: plans among people and other robots, and plans for whole fleets."""

from planner.fleet.conflict import Conflict, conflicts
from planner.fleet.orders import Order
from planner.fleet.planning import Fleet, plan_among, plan_fleet
from planner.fleet.tracks import Track
from planner.fleet.waits import Wait

__all__ = ["Conflict", "Fleet", "Order", "Track", "Wait", "conflicts", "plan_among", "plan_fleet"]
