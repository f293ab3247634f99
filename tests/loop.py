"""Robots that replan as they move. The timed ones drive in the reference data's closed loop."""

import cmath
import math
import time
from functools import partial

import msgspec
import numpy as np

from benchmarks.datasets import load_loop, load_referee
from planner import OccupancyMap, Planner, Site
from tests.answers import BLOCKED, Answers
from tests.judge import wrapped
from tests.scenes import floor
from tests.support import referee_of

_TICK, _WINDOW_TICKS, _SLACK = 0.02, 15, 1.1


class Driver:
    """`plan(start, previous=, velocity=)` is asked for every plan, or for all but a `first`."""

    def __init__(self, planner, plan, first=None):
        self._config, self._plan, self._first = planner.config, plan, first
        self.replans, self.seconds = [], []
        self.answers = Answers(*BLOCKED, "too_fast", "timeout", "start_outside_map")

    def replan(self, pose, velocity, previous):
        began = time.perf_counter()
        if plan := self.answers.to(self._plan, pose, previous=previous or self._first, velocity=velocity):
            self.replans.append((velocity, plan))
        self.seconds.append(time.perf_counter() - began)
        return plan

    def drive(self, start, goal, **options):
        sections = msgspec.to_builtins(self._config)
        return load_loop().drive(
            self.replan, tuple(start), tuple(goal), sections["robot"], sections["motion"], **options
        )

    def steps_to_dock(self, start, seed, keeps_previous=True):
        """Whether a robot that is put 0.1 m or 0.3 rad along each plan, with noise, ends by a straight approach."""
        rng, plan, dock = np.random.default_rng(seed), self._first, self._first.poses[-1]
        self._first = None
        for _ in range(int(1.5 * _progress(plan)[-1]) + 20):
            along = _progress(plan)
            if along[-1] <= 1:
                return (
                    math.dist(plan.poses[-1, :2], dock[:2]) < 0.3 and abs(wrapped(plan.poses[-1, 2] - dock[2])) < 0.26
                )
            pose = plan.poses[np.searchsorted(along, 0.999)] + rng.normal(0, 0.02, 3)
            plan = self.replan(pose, None, plan if keeps_previous else None) or plan
        return False


def state_at(plan, seconds):
    """The pose and the velocity of a robot that follows a plan exactly."""
    before, pose, after = plan.sample(seconds + np.array([-1e-4, 0, 1e-4]))
    linear = complex(*(after - before)[:2]) / 2e-4 * np.exp(-1j * pose[2])
    return pose, (linear.real, linear.imag, (after - before)[2] / 2e-4)


def _progress(plan):
    moves = np.hypot(*np.diff(plan.poses[:, :2], axis=0).T) / 0.1
    turns = abs(wrapped(np.diff(plan.poses[:, 2]))) / 0.3 * (plan.algorithm != "astar")
    return np.append(0, np.maximum(moves, turns).cumsum())


def _past(plan, linear, rate, seconds):
    """The points and yaws of a robot that comes to a plan's start at a constant velocity. `seconds` are negative."""
    (x, y, yaw), turns = plan.poses[0], rate * seconds
    return complex(x, y) + linear * seconds * np.sinc(turns / math.tau) * np.exp(1j * (yaw + turns / 2)), yaw + turns


def excess_from(velocity, plan, config):
    """The limits that a plan breaks, read over 0.3 s, after a past in which the robot moved at this velocity.

    A robot's own speed and yaw rate may be above the limits. That is not the plan's doing, so they are capped.
    """
    motion = config.motion
    linear = complex(velocity[0], velocity[1])
    linear *= min(1, motion.max_speed / (abs(linear) or 1))
    most = min(motion.max_yaw_rate, motion.max_lateral_acceleration / (abs(linear) or 1e-9))
    rate, ticks = np.clip(velocity[2], -most, most), _WINDOW_TICKS
    before = np.arange(-2 * ticks, 0) * _TICK
    past, past_yaws = _past(plan, linear, rate, before)
    samples = plan.sample(np.arange(0, plan.duration + 2 * ticks * _TICK, _TICK))
    points, yaws = np.append(past, samples[:, 0] + 1j * samples[:, 1]), np.append(past_yaws, samples[:, 2])
    window = ticks * _TICK
    speeds, rates = (points[ticks:] - points[:-ticks]) / window, (yaws[ticks:] - yaws[:-ticks]) / window
    mean = speeds[ticks:] + speeds[:-ticks]
    change = (speeds[ticks:] - speeds[:-ticks]) / window * np.exp(-1j * np.angle(mean))
    peaks = {
        "max_speed": abs(speeds).max(),
        "max_acceleration": abs(change.real).max(),
        "max_lateral_acceleration": abs(change.imag[abs(mean) > 0.2]).max(initial=0),
        "max_yaw_rate": abs(rates).max(),
        "max_yaw_acceleration": abs(rates[ticks:] - rates[:-ticks]).max() / window,
    }
    return [f"{key}: {peak:.3f}" for key, peak in peaks.items() if peak > _SLACK * getattr(motion, key)]


def run_up_and_samples(velocity, plan):
    """A timed plan as a follower takes it, after a past in which the robot came gently from rest up to a velocity.

    The past keeps the velocity's direction and yaw rate, at the plan's first speed.
    """
    linear, rate = complex(velocity[0], velocity[1]), velocity[2]
    linear *= plan.speeds[0] / (abs(linear) or 1)
    pace = np.linspace(0, 1.05, 2000).clip(max=1)
    before = -_TICK * pace[::-1].cumsum()[::-1]
    past, past_yaws = _past(plan, linear, rate, before)
    samples = plan.sample(np.arange(0, plan.duration + _TICK, _TICK))
    return np.vstack([np.column_stack([past.real, past.imag, past_yaws]), samples])


class World:
    """A floor on which boxes come and go, and a laser that shows them to a planner."""

    def __init__(self, planner):
        self._planner, self._bare = planner, np.array(planner.map.data)
        self.set_boxes()

    def set_boxes(self, *boxes):
        """Each is (left, bottom, right, top) in metres."""
        data = self._bare.copy()
        for left, bottom, right, top in np.rint(np.reshape(boxes, (-1, 4)) * 20).astype(int):
            data[bottom:top, left:right] = 100
        self.map, self._grid = OccupancyMap(data, 0.05), load_referee().Grid(data, 0.05, (0, 0, 0))

    def scan(self, pose, believed):
        self._planner.observe(believed[:2], *load_loop().scan(self._grid, pose, believed))


def hall_with_pallet(config, hertz, seed, kind):
    """A trip, and its least clearance. A pallet is set down 3.5 m ahead, in a hall 6 m wide or across an aisle."""
    occupancy = floor(24, 9, (6, 4.1, 18, 4.5), (6, 0, 18, 1.9)) if kind == "aisle" else floor(24, 6)
    planner, start, goal = Planner(occupancy, config), (2, 3, 0), (22, 3, 0)
    world, is_down = World(planner), kind == "clear"

    def sense(_, pose, believed):
        nonlocal is_down
        if not is_down and pose[0] >= 7 + seed / 4:
            half, aside = (0.9, 0) if kind == "aisle" else (0.6, 0.1 * (seed % 3))
            world.set_boxes((pose[0] + 3.5, 3 + aside - half, pose[0] + 4.3, 3 + aside + half))
            is_down = True
        world.scan(pose, believed)

    driver = Driver(planner, partial(planner.plan, goal=goal))
    trip = driver.drive(start, goal, hertz=hertz, seed=seed, sense=sense, most_seconds=90)
    return trip, referee_of(world.map, config).clearance_along(trip.trace[::3]).min()


def tour_among_boxes(config, count, seed):
    """How many docks of a tour a robot halts at, having come along their lines. It replans at 5 Hz."""
    rng, width = np.random.default_rng(seed), 4.0 * math.ceil(count / 2) + 4
    facing = [
        (4 + 4 * (index // 2), 9.7, math.pi / 2) if index % 2 else (4 + 4 * (index // 2), 2.3, -math.pi / 2)
        for index in range(count)
    ]
    stations = {
        f"dock {index}": {"x": x, "y": y, "yaw": yaw, "approach": 0.8} for index, (x, y, yaw) in enumerate(facing)
    }
    planner = Planner(floor(width, 12), config, Site.from_dict({"stations": stations}))
    world, left, docked, track = World(planner), [str(name) for name in rng.permutation(list(stations))], [], []
    goal = planner.site.stations[left[-1]].pose

    def sense(seconds, pose, believed):
        if round(10 * seconds) % 60 == 0:
            places = rng.uniform((2, 5), (width - 2, 7), (3, 2))
            world.set_boxes(
                *((x - 0.3, y - 0.3, x + 0.3, y + 0.3) for x, y in places if math.dist((x, y), pose[:2]) > 3)
            )
        world.scan(pose, believed)

    def plan(pose, previous, velocity):
        track.append(pose)
        if len(left) > 1 and math.hypot(*velocity[:2]) < 0.1 and _has_docked(track, planner.site.stations[left[0]]):
            docked.append(left.pop(0))
        return planner.visit(pose, left, previous=previous, velocity=velocity)

    trip = Driver(planner, plan).drive((2, 6, 0), goal, hertz=5, seed=seed, sense=sense, most_seconds=45 * count)
    return len(docked) + (trip.arrived and len(left) == 1)


def _has_docked(track, station):
    """Within 0.1 m and 0.1 rad of it, and as near its line over the last half metre."""
    for number, (x, y, yaw) in enumerate(reversed(track)):
        offset = (complex(station.x, station.y) - complex(x, y)) * cmath.rect(1, -station.yaw)
        if abs(offset.imag if number else offset) > 0.1 or abs(wrapped(yaw - station.yaw)) > (0.15 if number else 0.1):
            return False
        if offset.real > 0.5:
            return True
    return False
