import math

import numpy as np
import pytest

from planner.motion.limits import limits_of
from planner.motion.steps import driven, end_of, polyline, spaced
from planner.motion.velocity import Velocity
from planner.plans.motion_models import ARCS
from planner.plans.path import Path
from planner.timing.profile import profile
from tests.support import configured

SPINNING = limits_of(configured({"motion.max_speed": 1, "motion.max_reverse_speed": 0.5}), 1.0)
STEERED = limits_of(configured({"motion.max_speed": 1, "robot.min_turning_radius": 1}), 1.0)


def arcs(*motions, spacing=0.0):
    steps = driven(0j, 0.0, motions)
    return spaced(Path.of_steps(steps, end_of(steps), ARCS), spacing)


def lines(*corners, spacing=0.0):
    return spaced(polyline(np.array(corners, complex)), spacing)


@pytest.mark.parametrize(
    ("motion", "seconds"),
    [((10, 0), 12), ((0.5, 0), 2), ((-10, 0), 21), ((0, 3), 3.5), ((0, -0.02), 0.2), ((8, 16), 17)],
)
@pytest.mark.parametrize("spacing", [0, 0.1])
def test_one_motion_takes_the_time_of_its_trapezoid(motion, seconds, spacing):
    assert profile(arcs(motion, spacing=spacing), SPINNING).times[-1] == pytest.approx(seconds, rel=0.002)


def test_a_long_line_gains_only_the_waypoints_at_which_acceleration_changes():
    timed = profile(lines(0, 10), SPINNING)
    assert timed.path.points.real.tolist() == pytest.approx([0, 1, 9, 10])
    assert timed.times.tolist() == pytest.approx([0, 2, 10, 12])


def test_a_steered_robot_waits_at_a_cusp_to_turn_its_wheels():
    timed = profile(arcs((1, 1), (-1, 1)), STEERED)
    (wait,) = np.flatnonzero(np.diff(timed.path.points) == 0)
    assert timed.times[wait + 1] - timed.times[wait] == pytest.approx(2)
    assert timed.speeds[wait] == timed.speeds[wait + 1] == 0


@pytest.mark.parametrize("way", [arcs((10, 0), spacing=5), lines(0, 10, spacing=5.0)])
def test_a_halt_and_a_speed_cap_count_for_arcs_and_lines(way):
    assert profile(way, SPINNING, halts=[1]).times[-1] == pytest.approx(14)
    capped = profile(Path(way.waypoints, way.model, (1,)), SPINNING, speed_caps=np.array([math.inf, 0.5]))
    (stop,) = capped.path.stops
    assert capped.path.points[stop] == 5
    assert (capped.speeds[:stop].max(), capped.speeds[stop:].max()) == pytest.approx((1, 0.5))


def test_a_disc_stops_to_turn_at_a_sharp_corner():
    timed = profile(lines(0, 5, 5 + 5j), SPINNING)
    assert timed.times[-1] == pytest.approx(7 + (math.pi / 2 + 0.5) + 7)


def test_a_steered_robot_stands_to_steer_where_it_would_have_to_creep():
    timed = profile(arcs((1, 2), (1, -2)), STEERED)
    (wait,) = np.flatnonzero((timed.speeds[1:] == 0) & (timed.speeds[:-1] == 0))
    assert timed.times[wait + 1] - timed.times[wait] == pytest.approx(4)
    assert profile(arcs((1, 0.5), (1, -0.5)), STEERED).speeds[1:-1].min() > 0.05


def test_a_profile_starts_at_the_robots_speed_or_as_near_as_braking_allows():
    assert profile(arcs((10, 0)), SPINNING, velocity=Velocity(1 + 0j)).times[-1] == pytest.approx(11)
    assert profile(arcs((0.25, 0)), SPINNING, velocity=Velocity(1 + 0j)).speeds[0] == pytest.approx(0.5)
    assert profile(arcs((10, 0)), SPINNING, velocity=Velocity(-1 + 0j)).speeds[0] == 0
