"""The judge finds each kind of fault, and no fault in a plan that only comes close."""

import math

import numpy as np
import pytest

from planner import OccupancyMap
from tests.judge import Judge
from tests.scenes import box
from tests.support import MAY_OVERHANG, POINT, Judges, configured

# Cells are 1 m. The post is the square from (4, 3) to (5, 4).
FLOOR = OccupancyMap.from_ascii("""
    ..........###
    .......7..###
    ..........###
    ....#........
    .............
    ........?....
    #######......
""")
DISC = {"robot.radius": 0.3}
CAR = DISC | {"robot.min_turning_radius": 1.0}
ROD = {"robot.footprint": box(1.2, 0.1, 0.1)}
QUARTER = math.pi / 2
HITS, IN_WALL = "the body hits an obstacle", "the reference point is in an occupied cell"


def verdict_on(settings, poses, judge=Judge, **options):
    return judge(FLOOR, configured({"export.spacing": 0} | settings)).judge(poses, **options)


BAD = {
    "start": (DISC, [(1, 2, 0), (2, 2, 0)], {"start": (1, 2.001)}, ["it does not begin at the start"]),
    "goal yaw": (DISC, [(1, 2, 0), (2, 2, 0)], {"goal": (2, 2, 0.001)}, ["it does not end at the goal"]),
    "spacing": (DISC | {"export.spacing": 0.99}, [(1, 2, 0), (2, 2, 0)], {}, ["waypoints are too far apart"]),
    "nan": (DISC, [(1, 2, math.nan)], {}, ["a waypoint is not a number"]),
    "slide": (CAR, [(1, 2, 0), (2, 2.01, 0)], {}, ["it slides sideways"]),
    "gear": (CAR, [(2, 2, 0), (1, 2, 0)], {}, ["it moves against its gear"]),
    "no gear": (CAR, [(2, 2, 0), (1, 2, 0)], {"reverse": [0, 1]}, ["it reverses without a reverse gear"]),
    "tight": (CAR, [(1, 2, 0), (1.99, 2.99, QUARTER)], {}, ["it steers too tightly"]),
    "spin": (CAR, [(1, 2, 0), (1, 2, 0.1)], {}, ["it steers too tightly"]),
    "graze": (DISC, [(3, 2.701, 0), (6, 2.701, 0)], {}, [HITS]),
    "padding": (DISC | {"robot.padding": 0.1}, [(3, 2.65, 0), (6, 2.65, 0)], {}, [HITS]),
    "bulge": (CAR, [(3.5, 4.6, -QUARTER / 2), (5.5, 4.6, QUARTER / 2)], {}, [HITS]),
    "swing": (ROD, [(3, 3.5, -1), (3, 3.5, 1)], {}, [HITS]),
    "circumscribed": (ROD | {"search.algorithm": "astar"}, [(3, 3.5, math.pi)], {}, [HITS]),
    "enclosed": ({"robot.footprint": box(2.5, 0.1, 0.9)}, [(3, 3.5, 0)], {}, [HITS]),
    "seam": (POINT, [(3, 2, 0), (3, 0.5, 0)], {}, [HITS, IN_WALL]),
    "deep inside": (DISC, [(11.5, 5.5, 0)], {}, [HITS, IN_WALL]),
    "likely wall": (DISC, [(6, 5.5, 0), (9, 5.5, 0)], {}, [HITS, IN_WALL]),
    "over the edge": (DISC, [(7, 2.5, 0), (12.8, 2.5, 0)], {}, [HITS]),
    "beside unmapped space": (DISC, [(7, 2.1, 0), (10, 2.1, 0)], {}, [HITS]),
    "off the map": (DISC | MAY_OVERHANG, [(1, 2, 0), (-0.001, 2, 0)], {}, ["the reference point is off the map"]),
    "unknown": (DISC | MAY_OVERHANG, [(7.5, 1.9, 0), (10, 1.9, 0)], {}, ["the reference point is in an unknown cell"]),
    "inflated unknown": (DISC | {"costmap.inflate_unknown": True}, [(7, 2.1, 0), (10, 2.1, 0)], {}, [HITS]),
    "short escape": (DISC, [(2, 1.1, 0), (2, 2, 0)], {"escape_length": 0.1}, [HITS]),
    "escape": (DISC, [(4.5, 1.1, 0), (4.5, 2.8, 0)], {"escape_length": 1.7}, ["the escape touches a new obstacle"]),
    "escape through": (DISC, [(3.9, 3.5, 0), (6, 3.5, 0)], {"escape_length": 2.1}, [IN_WALL]),
}
GOOD = {
    "ends": (DISC, [(1, 2, 0), (2, 2, math.pi)], {"start": (1, 2), "goal": (2, 2, -math.pi)}),
    "touching": (DISC, [(3, 2.7, 0), (6, 2.7, 0)], {}),
    "full lock": (CAR, [(1, 2, 0), (2, 3, QUARTER)], {}),
    "reversing": (CAR | {"robot.reverse": True}, [(2, 2, 0), (1, 2, 0)], {"reverse": [0, 1]}),
    "swing away": (ROD, [(3, 3.5, 2), (3, 3.5, -2)], {}),
    "terrain": (DISC | {"costmap.lethal_threshold": 71}, [(6, 5.5, 0), (9, 5.5, 0)], {}),
    "overhang": (DISC | MAY_OVERHANG, [(7, 2.1, 0), (13, 2.1, 0)], {}),
    "allowed unknown": (DISC | {"costmap.allow_unknown": True}, [(7.5, 1.9, 0), (10, 1.9, 0)], {}),
    "escape along a wall": (DISC, [(1, 1.1, 0), (3, 1.3, 0), (3, 2, 0)], {"escape_length": math.hypot(2, 0.2)}),
}


@pytest.mark.parametrize(("settings", "poses", "options", "faults"), BAD.values(), ids=BAD)
def test_a_bad_plan_gets_its_faults_and_no_others(settings, poses, options, faults):
    assert verdict_on(settings, poses, **options).faults == faults


@pytest.mark.parametrize(("settings", "poses", "options"), GOOD.values(), ids=GOOD)
def test_a_good_plan_gets_no_fault(settings, poses, options):
    assert verdict_on(settings, poses, Judges, **options).faults == []


def test_a_plan_is_measured_along_its_arcs():
    poses = [(1, 2, 0), (2, 3, QUARTER), (2, 2.5, QUARTER)]
    faults, *measures = verdict_on(CAR | {"robot.reverse": True}, poses, reverse=[0, 0, 1])
    assert faults == []
    assert measures == pytest.approx([QUARTER + 0.5, 0.7, QUARTER, 1], abs=1e-4)


def test_a_grid_plan_turns_by_its_direction_of_travel():
    assert verdict_on(DISC, [(1, 2, 3), (2, 2, 0), (2, 3, 0), (3, 3, 1)]).turning == pytest.approx(math.pi)


def test_the_maps_origin_moves_and_turns_its_obstacles():
    judge = Judge(OccupancyMap(FLOOR.data, 1.0, (10, 20, QUARTER)), configured(DISC))
    assert judge.cell((6.5, 24.5)) == (3, 4)
    assert judge.judge([(6.5, 23.8, 0)]).faults == [HITS]


def test_costs_and_the_optimum_follow_the_formulas():
    settings = {"robot.radius": 0.6, "costmap.inflation_radius": 2.5, "costmap.cost_scaling_factor": 1}
    judge = Judge(OccupancyMap.from_ascii("7....5?"), configured(settings | MAY_OVERHANG))
    assert judge.costs.tolist() == [[254, 253, 102, 37, 0, 126, 255]]
    assert judge.optimum((2.5, 0.5), (4.5, 0.5)) == pytest.approx(2 + (102 + 2 * 37) / 252)
    assert judge.optimum((2.5, 0.5), (6.5, 0.5)) == math.inf


def test_a_footprint_blocks_cells_by_its_inscribed_circle_on_arcs_and_else_by_its_circumscribed_one():
    row, settings = OccupancyMap.from_ascii("#...."), {"robot.footprint": box(3, 0.6, 0.6)} | MAY_OVERHANG
    for algorithm, blocked in ("hybrid", 1), ("astar", 3):
        assert (Judge(row, configured(settings | {"search.algorithm": algorithm})).costs == 253).sum() == blocked


@pytest.mark.parametrize("judge", [Judge, Judges])
def test_clearance_is_from_the_padded_body_at_each_pose(judge):
    poses = np.array([(2, 3.5, 0), (2, 3.5, QUARTER), (3, 3.5, 0)])
    disc, rod = (judge(FLOOR, configured(robot | {"robot.padding": 0.1})) for robot in (DISC, ROD))
    assert disc.clearance_along(poses) == pytest.approx([1.6, 1.6, 0.6], abs=2e-4)
    assert rod.clearance_along(poses) == pytest.approx([0.7, 1.8, -0.1], abs=2e-4)
