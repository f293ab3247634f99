"""ROS messages to and from our types. But for a stamp's, the fields used here are named alike in ROS 1 and 2."""

from __future__ import annotations

import array
import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from planner.base import limits
from planner.base.arrays import Floats, Int8s
from planner.base.errors import InputError
from planner.base.values import Pose
from planner.maps.occupancy import SAVERS_THRESHOLD, OccupancyMap, check_size, occupancy_array
from planner.plans.plan import Plan

Message = Any
"""ROS generates its message classes without types, and differently in each version."""


def frame_of(stamped: Message) -> str:
    """A message's frame, without the leading slash that old ROS 1 nodes write and tf2 refuses."""
    return str(stamped.header.frame_id).lstrip("/")


def map_from_grid(grid: Message) -> OccupancyMap:
    """A `nav_msgs/OccupancyGrid` as a map."""
    info = grid.info
    x, y, yaw = planar_poses("the map's origin", [info.origin])[0].tolist()
    origin = x, y, 0.0 if math.isnan(yaw) else yaw
    data = _rows(grid.data, info.height, info.width)
    return OccupancyMap(data, shortest_decimal(info.resolution), origin, occupied_from=SAVERS_THRESHOLD)


def shortest_decimal(number: float) -> float:
    """A float32 field makes 0.05 into 0.05000000074505806. Its shortest decimal is what was meant."""
    return float(str(np.float32(number)))


def with_origin(occupancy: OccupancyMap, origin: Pose) -> OccupancyMap:
    """The same cells from another origin."""
    if origin == occupancy.origin:
        return occupancy
    return OccupancyMap(
        occupancy.data, occupancy.resolution, origin, name=occupancy.name, occupied_from=occupancy.occupied_from
    )


def patch_from_update(update: Message) -> tuple[Int8s, int, int]:
    """A `map_msgs/OccupancyGridUpdate` as the arguments of `Planner.update`."""
    return occupancy_array(_rows(update.data, update.height, update.width)), update.y, update.x


def fill_grid(grid: Message, occupancy: OccupancyMap, frame_id: str = "map", data: Int8s | None = None) -> Message:
    """Writes a map, or other `data` for its cells, into a `nav_msgs/OccupancyGrid`, and returns that."""
    grid.header.frame_id = frame_id
    grid.info.height, grid.info.width = occupancy.data.shape
    grid.info.resolution = occupancy.resolution
    fill_pose(grid.info.origin, *occupancy.origin)
    grid.data = array.array("b", (occupancy.data if data is None else data).tobytes())
    return grid


def fill_path(path: Message, plan: Plan, new_pose_stamped: Callable[[], Message], frame_id: str = "") -> Message:
    """Writes a plan into a `nav_msgs/Path`, and returns that. Set the path's stamp first.

    The poses of a timed plan are stamped with when the robot is there. Otherwise they share the path's header.
    """
    path.header.frame_id = frame_id or plan.frame_id
    poses = [new_pose_stamped() for _ in plan.poses]
    for stamped, (x, y, yaw) in zip(poses, plan.poses.tolist()):
        stamped.header = path.header
        fill_pose(stamped.pose, x, y, yaw)
    if plan.times is not None:
        for stamped, seconds in zip(poses, plan.times.tolist()):
            stamped.header = copy.copy(path.header)
            stamped.header.stamp = _later(path.header.stamp, seconds)
    path.poses = poses
    return path


def seconds_of(stamp: Message) -> float:
    whole, nanoseconds = (getattr(stamp, name) for name in _fields_of(stamp))
    return float(whole + nanoseconds / 1e9)


def _fields_of(stamp: Message) -> tuple[str, str]:
    return ("sec", "nanosec") if hasattr(stamp, "sec") else ("secs", "nsecs")  # ROS 2, ROS 1


def _later(stamp: Message, seconds: float) -> Message:
    names = _fields_of(stamp)
    whole, nanoseconds = (getattr(stamp, name) for name in names)
    return type(stamp)(**dict(zip(names, divmod(whole * 10**9 + nanoseconds + round(seconds * 1e9), 10**9))))


def planar_poses(what: str, poses: Sequence[Message], transform: Message | None = None) -> Floats:
    """`geometry_msgs/Pose`s as rows of x, y and yaw, after a `geometry_msgs/Transform` if one is given.

    An all-zero quaternion, which is what ROS 1 sends for an orientation that was never set, gives a yaw of NaN.
    """
    positions, quaternions = _arrays(what, [(pose.position, pose.orientation) for pose in poses])
    x, y, z, w = quaternions.T
    headings = np.array([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]).T
    if transform is not None:
        rotation, shift = spatial_transform(f"the transform of {what}", transform)
        positions, headings = positions @ rotation.T + shift, headings @ rotation.T
    positions[:, 2] = np.where(quaternions.any(axis=1), np.arctan2(headings[:, 1], headings[:, 0]), np.nan)
    return positions


def planar_transform(what: str, transform: Message) -> Floats:
    """Where a `geometry_msgs/Transform` puts its child frame: x, y and yaw."""
    rotation, shift = spatial_transform(what, transform)
    return np.array([shift[0], shift[1], math.atan2(rotation[1, 0], rotation[0, 0])])


def spatial_transform(what: str, transform: Message) -> tuple[Floats, Floats]:
    """A `geometry_msgs/Transform` as a rotation matrix and a shift."""
    shifts, quaternions = _arrays(what, [(transform.translation, transform.rotation)])
    x, y, z, w = quaternions[0].tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross), shifts[0]


def _arrays(what: str, pairs: Sequence[tuple[Message, Message]]) -> tuple[Floats, Floats]:
    """Positions, and quaternions (x, y, z, w) that are of unit length or all zero."""
    numbers = np.array([(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in pairs], np.float64).reshape(-1, 7)
    if (bad := numbers[~(np.abs(numbers) <= limits.COORDINATE_METRES)]).size:
        raise InputError(f"{what} must be finite numbers within {limits.COORDINATE_METRES:g}, not {bad[0]}")
    norms = np.linalg.norm(numbers[:, 3:], axis=1, keepdims=True)
    return numbers[:, :3], numbers[:, 3:] / np.where(norms > 0, norms, np.inf)


def _rows(data: Any, height: int, width: int) -> Int8s:
    check_size(height, width)
    if len(data) != height * width:
        raise InputError(f"'data' must have {width:,} by {height:,} cells, not {len(data):,}")
    return np.asarray(data).reshape(height, width)


def fill_pose(pose: Message, x: float, y: float, yaw: float) -> None:
    position, orientation = pose.position, pose.orientation
    position.x, position.y = x, y
    orientation.z, orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
