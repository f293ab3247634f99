"""When one stretch of a path may replace another. The old stretch goes round a patch, and the new one cuts across."""

import math

import pytest

from planner.motion.room import Keep
from planner.motion.steps import driven
from planner.scene.scene import Scene
from planner.smoothing.replacement import may_replace
from tests.scenes import floor
from tests.sites import site_of, zone
from tests.support import configured

PATCH = 3, 1.5, 4, 2.5
ACROSS = driven(40 + 40j, 0.0, [(60.0, 0.0)])
ROUND = driven(40 + 40j, math.pi / 2, [(30 * math.pi, -math.pi)])


def allows(new, old, occupancy=None, site=None, room=0.0):
    world = Scene(occupancy or floor(8, 6), configured(), site).world
    return may_replace(world, 2.0, Keep(room, 0.9), new, old)


def test_free_floor_may_be_cut_across():
    assert allows(ACROSS, ROUND) and allows(ROUND, ACROSS)


@pytest.mark.parametrize("value", [100, -1, 30], ids=["obstacle", "unknown", "terrain"])
def test_what_the_old_stretch_went_round_may_not(value):
    assert not allows(ACROSS, ROUND, floor(8, 6, PATCH, value=value))


@pytest.mark.parametrize("rule", [{"cost": 30}, {"max_speed": 0.5}, {"direction": math.pi}])
def test_nor_may_a_zone(rule):
    assert not allows(ACROSS, ROUND, site=site_of(zone("patch", *PATCH, **rule)))


def test_over_terrain_the_new_stretch_may_not_cost_more():
    rough = floor(8, 6, (1, 1, 7, 5), value=30)
    assert allows(ACROSS, ROUND, rough) and not allows(ROUND, ACROSS, rough)


def test_it_keeps_the_room_that_the_old_stretch_had():
    wall = floor(8, 6, (3, 0, 4, 1.75))  # which leaves the line 3 cm
    assert allows(ACROSS, ROUND, wall, room=0.5) and not allows(ACROSS, ROUND, wall, room=2.0)
    assert allows(ACROSS, ACROSS, wall, room=2.0)


def test_a_curve_may_cross_slightly_worse_terrain():
    assert allows(ACROSS, ROUND, floor(8, 6, PATCH, value=20))
