"""What the ROS tests and the ROS benchmark share: processes, waiting, and writing and reading messages."""

import array
import math
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

ROOT = Path(__file__).resolve().parents[2]
COMPILE_SECONDS = 400


class At(NamedTuple):
    x: float
    y: float
    yaw: float = 0.0
    frame: str = "map"


class Answer(NamedTuple):
    """`code` is Nav2's error code, and None where the ROS in use has none."""

    poses: np.ndarray
    frame: str
    code: int | None = None


class Process:
    """A program in its own process group, with its output in a file, and this Python first on its PATH."""

    def __init__(self, command, log, **options):
        self.log = Path(log)
        environment = {**os.environ, **options.pop("env", {}), "PYTHONUNBUFFERED": "1"}
        environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
        with self.log.open("w") as file:
            self.popen = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, env=environment, start_new_session=True, **options
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait_until(self, condition, seconds=30):
        def holds():
            assert self.popen.poll() is None, self.output
            return condition()

        return wait_until(holds, seconds, lambda: self.output)

    def wait_to_say(self, words, seconds=30):
        self.wait_until(lambda: words in self.output, seconds)

    def stop(self, how=signal.SIGINT):
        self.popen.send_signal(how)
        try:
            return self.popen.wait(20)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def wait_until(condition, seconds=30, explain=lambda: ""):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, f"still waiting after {seconds} s\n{explain()}"
        time.sleep(0.02)
    return result


def write_pose(stamped, at):
    stamped.header.frame_id = at.frame
    pose = getattr(stamped.pose, "pose", stamped.pose)
    pose.position.x, pose.position.y = float(at.x), float(at.y)
    pose.orientation.z, pose.orientation.w = math.sin(at.yaw / 2), math.cos(at.yaw / 2)
    return stamped


def write_transform(stamped, child, at):
    stamped.header.frame_id, stamped.child_frame_id = at.frame, child
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    shift.x, shift.y, turn.z, turn.w = float(at.x), float(at.y), math.sin(at.yaw / 2), math.cos(at.yaw / 2)
    return stamped


def write_grid(grid, occupancy):
    grid.header.frame_id = "map"
    grid.info.height, grid.info.width = occupancy.data.shape
    grid.info.resolution = occupancy.resolution
    (x, y, yaw), origin = occupancy.origin, grid.info.origin
    origin.position.x, origin.position.y = x, y
    origin.orientation.z, origin.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    grid.data = occupancy.data.ravel().tolist()
    return grid


def write_update(update, data, row, column):
    update.y, update.x = row, column
    update.height, update.width = data.shape
    update.data = data.ravel().tolist()
    return update


def write_scan(scan, ranges, frame="laser", range_max=10.0):
    """All the way round, from straight ahead."""
    scan.header.frame_id, scan.ranges = frame, [float(each) for each in ranges]
    scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max = 0.0, math.tau / len(ranges), 0.05, range_max
    return scan


def write_cloud(cloud, new_field, points, frame="camera"):
    """With a field before x, and padding after z."""
    cloud.header.frame_id, cloud.height, cloud.width = frame, 1, len(points)
    names = "intensity", "x", "y", "z"
    cloud.fields = [new_field(name=name, offset=4 * at, datatype=7, count=1) for at, name in enumerate(names)]
    cloud.is_bigendian, cloud.point_step, cloud.row_step = False, 20, 20 * len(points)
    data = np.pad(np.array(points, "<f4").reshape(-1, 3), ((0, 0), (1, 1))).tobytes()
    is_ros2 = isinstance(getattr(cloud, "data", None), array.array)  # which checks bytes one by one
    cloud.data = array.array("B", data) if is_ros2 else data
    return cloud


def laser_ranges(at, obstacles, beams=720, range_max=10.0):
    """What a laser at a pose measures of a Shapely geometry."""
    angles, eye = at.yaw + math.tau * np.arange(beams) / beams, shapely.Point(at[:2])
    ends = np.column_stack([at.x + range_max * np.cos(angles), at.y + range_max * np.sin(angles)])
    hits = shapely.intersection(shapely.linestrings([[at[:2], end] for end in ends]), obstacles)
    return np.nan_to_num(shapely.distance(eye, hits), nan=math.inf)


def pose_of(stamped):
    position, orientation = stamped.pose.position, stamped.pose.orientation
    return position.x, position.y, 2 * math.atan2(orientation.z, orientation.w)


def read_path(path, code=None):
    assert all(stamped.header.frame_id == path.header.frame_id for stamped in path.poses)
    return Answer(np.array(list(map(pose_of, path.poses))).reshape(-1, 3), path.header.frame_id, code)
