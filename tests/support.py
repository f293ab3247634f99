"""What the tests share: sample maps, and judges that have no code in common with the planner."""

import math
from pathlib import Path

import msgspec
import numpy as np
import pytest

from benchmarks.datasets import ABSENT, SHARED, load_follower, load_referee
from planner import Config, OccupancyMap
from tests import follower as own_follower
from tests.judge import Judge, least_costs

ROOT = Path(__file__).resolve().parent.parent
OFFICE = ROOT / "maps" / "office.yaml"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=ABSENT)

MAY_OVERHANG = {"costmap.inflate_unknown": False}
"""Neither unknown cells nor the map's edge are solid."""
POINT = {"robot.radius": 0, "costmap.inflation_radius": 0}


def referee():
    """The reference data's `referee` module. Without it, the calling test is skipped."""
    if not SHARED.is_dir():
        pytest.skip(ABSENT)
    return load_referee()


class Opinions(np.ndarray):
    """One figure from each follower. A comparison is true only if it holds for all of them."""

    def __bool__(self):
        return all(self.flat)


class Followers:
    """The functions of `tests.follower`, asked of several followers, so that a plan has to satisfy each."""

    TICK = own_follower.TICK
    rest_to_rest = staticmethod(own_follower.rest_to_rest)

    def __init__(self, *modules):
        self._modules = modules

    def drive_time(self, *plan):
        return np.array([each.drive_time(*plan) for each in self._modules]).view(Opinions)

    def excess(self, *plan):
        return [line for each in self._modules for line in each.excess(*plan)]

    def pursue(self, *plan):
        """One trace after the other."""
        return np.concatenate([each.pursue(*plan) for each in self._modules])

    def track(self, samples, *robot):
        """The trace that strays farthest."""
        traces = [each.track(samples, *robot) for each in self._modules]
        return max(traces, key=lambda trace: tracking_error(trace, samples))


def follower():
    """Our follower. Where the reference data is present, its follower is a second opinion."""
    return Followers(own_follower, load_follower()) if SHARED.is_dir() else Followers(own_follower)


def samples_of(plan):
    """A timed plan as a follower takes it."""
    return plan.sample(np.arange(0, plan.duration + Followers.TICK, Followers.TICK))


def tracking_error(trace, samples):
    return np.hypot(*(trace - samples)[:, :2].T).max()


def referee_of(occupancy_map, config):
    grid = referee().Grid(occupancy_map.data, occupancy_map.resolution, occupancy_map.origin)
    return referee().Referee(grid, msgspec.to_builtins(config), solid_edge=True)


class Judges(Judge):
    """Our judge. Where the reference data is present, the referee adds its faults as a second opinion."""

    def __init__(self, occupancy_map, config):
        super().__init__(occupancy_map, config)
        config = config.updated({"costmap.lethal_threshold": self.lethal_threshold})
        self._referee = referee_of(occupancy_map, config) if SHARED.is_dir() else None

    def judge(self, *query, **options):
        verdict = super().judge(*query, **options)
        if self._referee:
            verdict.faults.extend(f"referee: {fault}" for fault in self._referee.judge(*query, **options).faults)
        return verdict

    def clearance_along(self, poses):
        ours = super().clearance_along(poses)
        return np.minimum(ours, self._referee.clearance_along(poses)) if self._referee else ours


def judge(occupancy_map, config, plan, start=None, goal=None):
    """A plan's `.faults`, `.length`, `.min_clearance`, `.turning` and `.cusps`."""
    if start is not None and plan.start_offset:  # it starts on the plan or the line that the robot is following
        assert math.dist(start[:2], plan.poses[0, :2]) == pytest.approx(plan.start_offset, abs=1e-5)
        assert plan.start_offset <= config.search.tracking_tolerance + 1e-5
        start = None
    return Judges(occupancy_map, config).judge(plan.poses, plan.reverse, start, goal, plan.escape_length)


def configured(settings=None):
    return Config().updated(settings or {})


def centre(occupancy_map, row, column):
    """A cell's centre, worked out without the planner's own conversion."""
    x, y, yaw = occupancy_map.origin
    u, v = (column + 0.5) * occupancy_map.resolution, (row + 0.5) * occupancy_map.resolution
    return x + u * math.cos(yaw) - v * math.sin(yaw), y + u * math.sin(yaw) + v * math.cos(yaw)


def random_map(rng, most_side=40, walls=0.25, resolution=1.0, origin=(0, 0, 0)):
    """Speckled with walls, unknown cells and terrain."""
    shape = rng.integers(3, most_side, 2)
    data = np.where(rng.random(shape) < 0.4, rng.integers(0, 100, shape), 0)
    data[rng.random(shape) < walls] = 100
    data[rng.random(shape) < walls / 8] = -1
    data[0, 0] = 0
    return OccupancyMap(data, resolution, origin)


def cluttered_map(rng, shape=(90, 120), boxes=14, origin=(0, 0, 0)):
    """Boxes, thin walls and single cells, at 5 cm."""
    data = np.zeros(shape, np.int8)
    for _ in range(boxes):
        row, column = rng.integers(0, shape)
        height, width = rng.choice([1, 1, 3, 8, 25], 2)
        data[row : row + height, column : column + width] = rng.choice([100, 100, 100, -1, 60])
    return OccupancyMap(data, 0.05, origin)


def two_rooms(door_cells, door_value=0):
    """6 by 4 m at 5 cm, split at x = 3.0 to 3.1 by a wall whose door starts at y = 1.5."""
    data = np.zeros((80, 120), np.int8)
    data[[0, -1]] = data[:, [0, -1]] = data[:, 60:62] = 100
    data[30 : 30 + door_cells, 60:62] = door_value
    return OccupancyMap(data, 0.05)


def open_cells(planner, rng, count):
    cells = np.argwhere(planner.costmap.costs < 253)
    return [tuple(cell) for cell in cells[rng.integers(len(cells), size=count)].tolist()]


def dijkstra(planner, cell):
    """SciPy's least cost from `cell` to every cell of the planner's costmap."""
    return least_costs(planner.costmap.costs, planner.map.resolution, planner.config, cell)
