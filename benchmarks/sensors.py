"""The sensor layer's speed and memory: `python -m benchmarks.sensors`."""

import math
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.grid import pyastar_pass
from benchmarks.measure import Targets, best_seconds
from planner import Planner, load_map
from tests.ros import plain_messages as plain
from tests.ros.stacks import LASER, Robot, nav2_file
from tests.scenes import floor
from tests.sensing import caster

BEAMS, RANGE_METRES, NOISE_METRES = 1080, 10.0, 0.02
CAMERA_HEIGHT = 1.0
_FAN = np.exp(1j * np.linspace(-0.75 * math.pi, 0.75 * math.pi, BEAMS))


def scans_along(occupancy, poses, rng):
    """What a noisy laser reads at each pose, with three people near it: the arguments of `observe`."""
    steps, (rows, columns) = np.arange(0.1, RANGE_METRES, 0.02), occupancy.data.shape
    for x, y, yaw in poses:
        eye, beams = complex(x, y), _FAN * np.exp(1j * yaw)
        samples = eye + beams[:, None] * steps
        cells = occupancy.to_cells(samples)
        hits = (
            occupancy.data[cells.imag.clip(0, rows - 1).astype(int), cells.real.clip(0, columns - 1).astype(int)] == 100
        )
        for person in eye + rng.uniform(1, 8, 3) * np.exp(1j * (yaw + rng.uniform(-2, 2, 3))):
            hits |= abs(samples - person) < 0.25
        has_echo = hits.any(axis=1)
        ranges = np.where(has_echo, steps[hits.argmax(axis=1)] + rng.normal(0, NOISE_METRES, BEAMS), RANGE_METRES)
        points = eye + beams * ranges
        yield (x, y), np.column_stack([points.real, points.imag]), has_echo


def full_length(poses, rng):
    """The worst case: every beam is 10 m long, whatever stands in its way, and marks."""
    for x, y, yaw in poses:
        points = complex(x, y) + _FAN * np.exp(1j * yaw) * rng.normal(RANGE_METRES, NOISE_METRES, BEAMS)
        yield (x, y), np.column_stack([points.real, points.imag]), None


def speed(targets):
    occupancy, rng = load_map(datasets.map_path("stata_basement")), np.random.default_rng(0)
    queries = [datasets.query_of(row) for row in datasets.query_rows("stata_basement")]
    planner = Planner(occupancy)
    poses = np.concatenate([planner.plan(*query).poses[:40] for query in queries[:5]])
    peer = pyastar_pass(planner, queries)
    for kind, scans in ("a laser", scans_along(occupancy, poses, rng)), ("10 m beams", full_length(poses, rng)):
        scans = list(scans)

        def observe(scans=scans):
            for scan in scans:
                planner.observe(*scan)

        def observe_and_read(scans=scans):
            return [planner.observe(*scan) or planner.costmap for scan in scans]

        alone, with_costs, theirs = best_seconds([observe, observe_and_read, peer], 5)
        alone, with_costs, theirs = alone / len(scans), with_costs / len(scans), theirs / len(queries)
        targets.at_most(f"{kind}, `observe` ({1e3 * alone:.2f} ms) over pyastar2d", alone / theirs, 0.2)
        print(f"       with costs redone after every scan ({1e3 * with_costs:.2f} ms): {with_costs / theirs:.3f}x")
        planner.clear_observations()


def heights(_):
    """A laser with its height."""
    boxes, planner = [caster.Box(3.5, 3, 0.2, 0.8, 1.2, 0.6)], Planner(floor(caster.WIDTH, caster.DEPTH))
    eye, beams = np.array([1.5, 3, 0.3]), caster.laser(0, BEAMS)
    points = eye + beams * caster.cast(eye, beams, boxes)[0][:, None]
    flat, high = best_seconds([partial(planner.observe, eye[:n], points[:, :n], layer=str(n)) for n in (2, 3)], 50)
    print(f"       a laser in a room of 8 by 6 m: {1e3 * high:.2f} ms with its height, {high / flat:.2f}x a flat one")


def camera_frames(count=4):
    """What a camera sees of a room with a crate, and of a person who crosses it: points from the camera's place."""
    pixels, rng = caster.camera(0, 0.3, 640, 480), np.random.default_rng(0)
    for step in range(count):
        boxes = [caster.Box(3.5, 3, 0.2, 0.8, 1.2, 0.6), caster.Box(2.8, 2.2 + 0.1 * step, 0, 0.3, 0.4, 1.7)]
        ranges = caster.cast((1.5, 3, CAMERA_HEIGHT), pixels, boxes)[0]
        yield pixels * (ranges * rng.normal(1, 0.002, len(ranges)))[:, None]


def camera_keys(kind):
    source = LASER | {"data_type": "PointCloud2", "min_obstacle_height": 0.05}
    keys = {"plugin": f"nav2_costmap_2d::{kind}", "scan": source}
    keys |= {"z_resolution": 0.1, "z_voxels": 16} if kind == "VoxelLayer" else {}
    return {f"obstacle_layer.{key}": value for key, value in keys.items()}


def clouds(targets):
    """640 by 480 points on `warehouse`, through the library and through a node's flat and voxel layers."""
    occupancy = load_map(datasets.map_path("warehouse"))
    queries, planner = [datasets.query_of(row) for row in datasets.query_rows("warehouse")], Planner(occupancy)
    eye, frames = np.array([*queries[0][0][:2], CAMERA_HEIGHT]), list(camera_frames())
    readings = [(eye, points + eye, points[:, 2] + CAMERA_HEIGHT > 0.05) for points in frames]
    messages, ways = (
        list(map(plain.cloud, frames)),
        {"`observe`": lambda: [planner.observe(*each) for each in readings]},
    )
    for kind in "ObstacleLayer", "VoxelLayer":
        with tempfile.TemporaryDirectory() as folder:
            robot = Robot(nav2_file(Path(folder), camera_keys(kind)), occupancy)
        robot.frames = {"base_link": (*eye[:2], 0), "camera": (*eye[:2], 0, CAMERA_HEIGHT)}
        ways[f"a node's {kind}"] = lambda robot=robot: list(map(robot.sense, messages))
    *ours, theirs = best_seconds([*ways.values(), pyastar_pass(Planner(occupancy), queries)], 4)
    for way, took in zip(ways, np.divide(ours, len(frames))):
        targets.at_most(f"a cloud, {way} ({1e3 * took:.1f} ms) over pyastar2d", took * len(queries) / theirs, 0.25)


def memory(targets):
    """Through a node's service, with a plan after every twentieth scan."""
    rng, resident = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        robot = Robot(nav2_file(Path(folder)))
    scans = [plain.scan(rng.uniform(0.65, 0.7, BEAMS) + 9 * (rng.random(BEAMS) > 0.002)) for _ in range(100)]
    for _ in range(11):
        for number in range(10_000):
            robot.sense(scans[number % len(scans)])
            if number % 20 == 0:
                robot.plan()
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    targets.at_most("growth of memory over 100,000 scans", (resident[-1] - resident[0]) / 2**20, 1, " MiB")


def main():
    targets = Targets()
    for part in speed, heights, clouds, memory:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part(targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
