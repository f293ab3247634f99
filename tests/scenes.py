"""Robots, floors and checks for the Hybrid-A* tests."""

import numpy as np

from planner import OccupancyMap, Planner
from tests.support import configured, judge


def box(ahead, behind, half_width):
    return [[ahead, half_width], [ahead, -half_width], [-behind, -half_width], [-behind, half_width]]


DUBINS = {"robot.radius": 0.22, "robot.min_turning_radius": 0.4}
CART = {"robot.footprint": box(0.6, 0.3, 0.3), "robot.min_turning_radius": 0.8, "robot.reverse": True}
SPINNER = {"robot.footprint": box(0.45, 0.45, 0.31)}
MECANUM = {"robot.footprint": box(0.5, 0.5, 0.3), "robot.holonomic": True}
ROBOTS = {"dubins": DUBINS, "cart": CART, "spinner": SPINNER, "mecanum": MECANUM}


def floor(width, height, *blocks, value=100):
    """A walled floor at 5 cm. Each block is (left, bottom, right, top) in metres."""
    data = np.zeros((round(height * 20), round(width * 20)), np.int8)
    for left, bottom, right, top in (np.rint(np.array(blocks).reshape(-1, 4) * 20)).astype(int):
        data[bottom:top, left:right] = value
    data[[0, -1]] = data[:, [0, -1]] = 100
    return OccupancyMap(data, 0.05)


def planner_for(occupancy, settings):
    return Planner(occupancy, configured(settings))


def faultless(occupancy, settings, start, goal, via=()):
    """A plan that both the judge and the planner's own check accept, and the judge's verdict."""
    planner = planner_for(occupancy, settings)
    plan = planner.plan(start, goal, via)
    verdict = judge(occupancy, planner.config, plan, start, None if plan.goal_offset else goal)
    assert verdict.faults == [], verdict.faults
    assert planner.is_valid(plan)
    return plan, verdict
