"""From a sensor's message to rays and obstacles in the map's frame, by the rules of its costmap layer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from planner.base import values
from planner.base.arrays import Bools, Floats, Indices
from planner.base.errors import InputError
from planner.maps.occupancy import OccupancyMap
from planner.ros.frames import Frames
from planner.ros.logs import warn_throttled
from planner.ros.messages import Message, frame_of
from planner.ros.sensor_layers import Sensor, Span
from planner.sensing.thinning import Voxels, thinned
from planner.sensing.tracing import RANGE_NOISE_METRES

_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}  # sensor_msgs/PointField
_SLACK_METRES = 1e-6  # a laser at a limit's very height stays within it, however it is turned
_STUB_METRES = 1e-5
_MOST_BEAMS_ASIDE = 1_000
_UNMARKED_ECHO_METRES = 0.15
"""A ray stops so far before an echo that is too near or far to mark. Range noise would otherwise erase its marks."""


class Observation(NamedTuple):
    """The arguments of `Planner.observe`. Rows are of x, y and z, which in a flat layer is always 0."""

    starts: Floats
    ends: Floats
    marks: Bools

    def picked(self, indices: Indices) -> Observation:
        return Observation(self.starts.take(indices, axis=0), self.ends.take(indices, axis=0), self.marks[indices])


def joined(observations: Sequence[Observation]) -> Observation:
    return Observation(*map(np.concatenate, zip(*observations)))


class Placement(NamedTuple):
    """Where a sensor was, in the map's frame."""

    matrix: Floats
    """Of 3 by 4, for the points of its message."""
    pose: Floats
    """Likewise, of the sensor itself."""


def placement_of(message: Message, sensor: Sensor, frames: Frames) -> Placement:
    """Raises a FrameError until TF has the message's stamp."""
    what, stamp = f"the sensor on '{sensor.topic}'", message.header.stamp
    matrix = frames.in_space(what, frame_of(message), stamp)
    return Placement(matrix, frames.in_space(what, sensor.frame, stamp) if sensor.frame else matrix)


def reading_of(
    message: Message, sensor: Sensor, placement: Placement, grid: OccupancyMap
) -> tuple[Observation, Observation]:
    """The rays that clear, and the echoes.

    An echo is a ray too short to erase anything. It still shows whether it came from above or below.
    """
    local, has_echo = _POINTS[sensor.data_type](message, sensor, grid.resolution)
    heights, marking_heights = _widened(sensor.heights), _widened(sensor.marking_heights)
    voxels = Voxels.on(grid, sensor.voxel_m, (*heights, *marking_heights))
    kinds = has_echo
    if sensor.marking_range[0] and not sensor.voxel_m:  # thinning keeps a box's top, which may be too near
        with np.errstate(invalid="ignore", over="ignore"):  # of points that thinning will drop
            from_sensor = placement.matrix[:, :3] @ local.T + (placement.matrix - placement.pose)[:, 3:]
            kinds = has_echo & _is_in_marking_range(sensor, from_sensor)
    kept = thinned(voxels, local, kinds, placement.matrix)
    points = placement.matrix[:, :3] @ local.take(kept, axis=0).T + placement.matrix[:, 3:]
    counts, origin = _within(points[2], heights), placement.pose[:, 3:].copy()
    is_obstacle = has_echo[kept] & counts & _within(points[2], marking_heights)
    is_in_range = _is_in_marking_range(sensor, points - origin)
    if not sensor.voxel_m:  # flattened, a ray to the floor would erase all that it passes over
        points, is_obstacle, is_in_range = points.compress(counts, axis=1), is_obstacle[counts], is_in_range[counts]
        points[2] = origin[2] = 0.0
    offsets = points - origin
    ranges, (least, most) = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2), sensor.clearing_range
    directions = offsets / np.maximum(ranges, _STUB_METRES)
    unsure_m = np.where(is_in_range, RANGE_NOISE_METRES if sensor.voxel_m else 0.0, _UNMARKED_ECHO_METRES)
    reaches = np.minimum(ranges - is_obstacle * unsure_m, most)
    ends, clears = origin + directions * reaches, (reaches > least) & _may_clear(sensor, placement.pose[2, 3])
    rays = Observation((origin + directions * least).T, ends.T, np.zeros(len(ranges), np.bool_))
    echoes = Observation((points - directions * _STUB_METRES).T, points.T, is_in_range & sensor.marks)
    is_near = is_in_range | (ranges <= most + _UNMARKED_ECHO_METRES)
    shortened = thinned(voxels, ends.T, clears)  # those that end at the range's limit have come together
    return rays.picked(shortened[clears[shortened]]), echoes.picked(np.flatnonzero(is_obstacle & is_near))


def _is_in_marking_range(sensor: Sensor, offsets: Floats) -> Bools:
    """Voxel layers measure in 3D. An obstacle layer does so in some releases only, so either way counts."""
    least, most = _widened(sensor.marking_range)
    level_squared = offsets[0] ** 2 + offsets[1] ** 2
    slant = np.sqrt(level_squared + offsets[2] ** 2)
    is_in_range: Bools = (slant >= least) & ((slant if sensor.has_slant_range else np.sqrt(level_squared)) <= most)
    return is_in_range


def _may_clear(sensor: Sensor, height_m: float) -> bool:
    bottom, top = _widened(sensor.clearing_heights)
    if sensor.clears and not bottom <= height_m <= top:
        warn_throttled(
            f"height {sensor.layer}.{sensor.name}",
            f"'{sensor.layer}.{sensor.name}' clears nothing: it is {height_m:.2f} m up, outside the layer's voxels; "
            "change 'origin_z', 'z_voxels' or 'z_resolution'",
        )
        return False
    return sensor.clears


def _widened(span: Span) -> Span:
    return span[0] - _SLACK_METRES, span[1] + _SLACK_METRES


def _within(numbers: Floats, span: Span) -> Bools:
    return (numbers >= span[0]) & (numbers <= span[1])


def _fan(angles: Floats, ranges: Floats | float) -> Floats:
    return np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), np.zeros(len(angles))])


def _scan(scan: Message, sensor: Sensor, _: float) -> tuple[Floats, Bools]:
    if not np.isfinite([scan.angle_min, scan.angle_increment]).all():
        raise InputError("its angles must be finite")
    ranges = np.array(scan.ranges, np.float64)
    has_echo = (ranges >= scan.range_min) & (ranges < scan.range_max)
    is_clear = (ranges == np.inf) & (sensor.inf_is_valid and np.isfinite(scan.range_max))
    ranges[is_clear] = scan.range_max
    beams = np.flatnonzero((has_echo | is_clear) & np.isfinite(ranges))
    return _fan(scan.angle_min + scan.angle_increment * beams, ranges[beams]), has_echo[beams]


def _cone(cone: Message, sensor: Sensor, cell_m: float) -> tuple[Floats, Bools]:
    """A sensor of one fixed distance says minus infinity for an object, and infinity for none.

    Any other's reading counts only between its limits, so its infinity shows no free space.
    """
    half_angle = values.number("field_of_view", cone.field_of_view, 0, math.tau + 1e-6) / 2
    least, most = cone.min_range, values.metres("max_range", cone.max_range)
    is_fixed = least == most if sensor.is_fixed_range is None else sensor.is_fixed_range
    if is_fixed:
        metres, is_clear = values.metres("min_range", least), sensor.inf_is_valid and cone.range == math.inf
        has_echo = cone.range == -math.inf
    else:
        metres, is_clear = cone.range, sensor.inf_is_valid and cone.range == most
        has_echo = least <= cone.range <= most and not is_clear
    if not (has_echo or is_clear):
        return np.empty((0, 3)), np.empty(0, np.bool_)
    aside = min(math.ceil(2 * half_angle * abs(metres) / cell_m), _MOST_BEAMS_ASIDE)
    steps = np.arange(-aside, aside + 1)
    # Those beside the middle that do not mark stop short, as the echo may have come from there.
    marks = has_echo & ((steps == 0) | (metres <= sensor.whole_arc_m))
    ranges = np.where(marks | (not has_echo), metres, max(metres - _UNMARKED_ECHO_METRES, 0.0))
    return _fan(steps * half_angle / max(aside, 1), ranges), marks


def _cloud(cloud: Message, *_: object) -> tuple[Floats, Bools]:
    if not cloud.height * cloud.width:
        return np.empty((0, 3)), np.empty(0, np.bool_)
    fields, order = {field.name: field for field in cloud.fields}, ">" if cloud.is_bigendian else "<"
    if not fields.keys() >= {*"xyz"}:
        raise InputError(f"its fields must include x, y and z, but are {', '.join(fields) or 'none'}")
    # Some drivers leave row_step at 0.
    shape, strides = (cloud.height, cloud.width), (cloud.row_step or cloud.width * cloud.point_step, cloud.point_step)
    try:
        axes = [
            np.ndarray(shape, order + _FIELD_TYPES[fields[axis].datatype], cloud.data, fields[axis].offset, strides)
            for axis in "xyz"
        ]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"its {len(cloud.data):,} bytes do not hold the points that its fields describe") from None
    return np.stack(axes, axis=-1, dtype=np.float64).reshape(-1, 3), np.ones(cloud.height * cloud.width, np.bool_)


def _old_cloud(cloud: Message, *_: object) -> tuple[Floats, Bools]:
    points = np.array([(point.x, point.y, point.z) for point in cloud.points], np.float64).reshape(-1, 3)
    return points, np.ones(len(points), np.bool_)


_POINTS: dict[str, Callable[[Message, Sensor, float], tuple[Floats, Bools]]] = {
    "LaserScan": _scan,
    "Range": _cone,
    "PointCloud2": _cloud,
    "PointCloud": _old_cloud,
}
"""For each message of `sensor_msgs`, given a cell's size: rows of x, y and z, and whether each beam hit something."""
