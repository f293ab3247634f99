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
from planner.maps.occupancy import OccupancyMap, check_size, occupancy_array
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
    # The field is a float32, which makes 0.05 into 0.05000000074505806; its shortest decimal is what was meant.
    resolution = float(str(np.float32(info.resolution)))
    return OccupancyMap(_rows(grid.data, info.height, info.width), resolution, (x, y, 0.0 if math.isnan(yaw) else yaw))


def patch_from_update(update: Message) -> tuple[Int8s, int, int]:
    """A `map_msgs/OccupancyGridUpdate` as the arguments of `Planner.update`."""
    return occupancy_array(_rows(update.data, update.height, update.width)), update.y, update.x


def fill_grid(grid: Message, occupancy: OccupancyMap, frame_id: str = "map") -> Message:
    """Writes a map into a `nav_msgs/OccupancyGrid`, and returns that."""
    grid.header.frame_id = frame_id
    grid.info.height, grid.info.width = occupancy.data.shape
    grid.info.resolution = occupancy.resolution
    _fill_pose(grid.info.origin, *occupancy.origin)
    grid.data = array.array("b", occupancy.data.tobytes())
    return grid


def fill_path(path: Message, plan: Plan, new_pose_stamped: Callable[[], Message], frame_id: str = "") -> Message:
    """Writes a plan into a `nav_msgs/Path`, and returns that. Set the path's stamp first.

    The poses of a timed plan are stamped with when the robot is there. Otherwise they share the path's header.
    """
    path.header.frame_id = frame_id or plan.frame_id
    poses = [new_pose_stamped() for _ in plan.poses]
    for stamped, (x, y, yaw) in zip(poses, plan.poses.tolist()):
        stamped.header = path.header
        _fill_pose(stamped.pose, x, y, yaw)
    if plan.times is not None:
        for stamped, seconds in zip(poses, plan.times.tolist()):
            stamped.header = copy.copy(path.header)
            stamped.header.stamp = _later(path.header.stamp, seconds)
    path.poses = poses
    return path


def _later(stamp: Message, seconds: float) -> Message:
    names = ("sec", "nanosec") if hasattr(stamp, "sec") else ("secs", "nsecs")  # ROS 2, ROS 1
    whole, nanoseconds = (getattr(stamp, name) for name in names)
    return type(stamp)(**dict(zip(names, divmod(whole * 10**9 + nanoseconds + round(seconds * 1e9), 10**9))))


def planar_poses(what: str, poses: Sequence[Message], transform: Message | None = None) -> Floats:
    """`geometry_msgs/Pose`s as rows of x, y and yaw, after a `geometry_msgs/Transform` if one is given.

    An all-zero quaternion, which is what ROS 1 sends for an orientation that was never set, gives a yaw of NaN.
    """
    positions, quaternions = _arrays(what, [(pose.position, pose.orientation) for pose in poses])
    headings = _rotated(quaternions, np.array([1.0, 0.0, 0.0]))
    if transform is not None:
        shift, turn = _arrays(f"the transform of {what}", [(transform.translation, transform.rotation)])
        positions, headings = _rotated(turn, positions) + shift, _rotated(turn, headings)
    yaws = np.where(quaternions.any(axis=1), np.arctan2(headings[:, 1], headings[:, 0]), np.nan)
    return np.column_stack([positions[:, :2], yaws])


def planar_transform(what: str, transform: Message) -> Floats:
    """Where a `geometry_msgs/Transform` puts its child frame: x, y and yaw."""
    shift, turn = _arrays(what, [(transform.translation, transform.rotation)])
    heading = _rotated(turn, np.array([1.0, 0.0, 0.0]))[0]
    return np.array([shift[0, 0], shift[0, 1], math.atan2(heading[1], heading[0])])


def _arrays(what: str, pairs: Sequence[tuple[Message, Message]]) -> tuple[Floats, Floats]:
    """Positions, and quaternions (x, y, z, w) that are of unit length or all zero."""
    numbers = np.array([(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in pairs], np.float64).reshape(-1, 7)
    if (bad := numbers[~(np.abs(numbers) <= limits.COORDINATE_METRES)]).size:
        raise InputError(f"{what} must be finite numbers within {limits.COORDINATE_METRES:g}, not {bad[0]}")
    norms = np.linalg.norm(numbers[:, 3:], axis=1, keepdims=True)
    return numbers[:, :3], numbers[:, 3:] / np.where(norms > 0, norms, np.inf)


def _rotated(quaternions: Floats, vectors: Floats) -> Floats:
    axes, w = quaternions[:, :3], quaternions[:, 3:]
    rotated: Floats = vectors + 2 * np.cross(axes, np.cross(axes, vectors) + w * vectors)
    return rotated


def _rows(data: Any, height: int, width: int) -> Int8s:
    check_size(height, width)
    if len(data) != height * width:
        raise InputError(f"'data' must have {width:,} by {height:,} cells, not {len(data):,}")
    return np.asarray(data).reshape(height, width)


def _fill_pose(pose: Message, x: float, y: float, yaw: float) -> None:
    position, orientation = pose.position, pose.orientation
    position.x, position.y = x, y
    orientation.z, orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
