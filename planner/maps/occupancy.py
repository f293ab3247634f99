"""An occupancy grid, and the one conversion between its cells and the map's frame."""

from __future__ import annotations

import cmath
import copy
import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from planner.base import limits, values
from planner.base.arrays import Area, Floats, Int8s, Points, read_only
from planner.base.errors import InputError, shown
from planner.base.values import Pose, PoseLike
from planner.maps.frame import is_on_map, to_map
from planner.maps.layers import Layer

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
SAVERS_THRESHOLD = 65
"""The occupancy from which ROS's map savers draw a wall."""
PointOrPoints = TypeVar("PointOrPoints", complex, Points)

_MASK_HINT = "mark walls with 100, or make the map with OccupancyMap.from_mask"
_ASCII = {".": FREE, "#": OCCUPIED, "?": UNKNOWN} | {str(tenths): 10 * tenths for tenths in range(10)}


class OccupancyMap:
    """An occupancy grid. In its *cell frame*, which is all that kernels see, the point `column + row * 1j` is the
    lower-left corner of that cell.

    Args:
        data: Occupancy, from 0 (free) to 100, or -1 (unknown). `[row, column]`, with row 0 at the bottom. It is copied.
        resolution: Metres a cell.
        origin: The pose of the lower-left corner of cell `[0, 0]`.
        name: For plans and pictures.
        occupied_from: What `costmap.lethal_threshold: auto` means for this map; by default 65.

    Raises:
        InputError: A value is out of range, or the map is empty or too large. So is an array whose highest value is
            1, unless `occupied_from` is given: its walls would count as 1% terrain. Use `from_mask` for that.

    The attribute `data` shows the map's `layers`, such as keepout zones, painted over its own occupancy, `base`.

    >>> OccupancyMap([[0, 100], [-1, 0]], 0.5, origin=(1, 2, 0)).bounds
    (1.0, 2.0, 2.0, 3.0)
    """

    def __init__(
        self,
        data: ArrayLike,
        resolution: float,
        origin: PoseLike = (0, 0, 0),
        *,
        name: str = "",
        occupied_from: int | None = None,
    ) -> None:
        self.resolution = values.number("resolution", resolution, 0, 1e6, above=True)
        x, y, yaw = values.pose("origin", origin)
        self.origin: Pose = x, y, 0.0 if math.isnan(yaw) else yaw
        self.data: Int8s = occupancy_array(data)
        self.name = name
        if occupied_from is None:
            _refuse_mask(self.data)
            occupied_from = SAVERS_THRESHOLD
        self.occupied_from = int(values.number("occupied_from", occupied_from, 1, OCCUPIED))
        self.layers: tuple[Layer, ...] = ()
        self._under_layers: Int8s | None = None
        self.corner = complex(x, y)
        self.cell_side = cmath.rect(self.resolution, self.origin[2])

    @classmethod
    def from_mask(cls, blocked: ArrayLike, resolution: float = 1.0, origin: PoseLike = (0, 0, 0)) -> OccupancyMap:
        """Makes a map from an array of walls, as most grid libraries take it.

        Args:
            blocked: True, or any number but 0, where a cell is occupied. `blocked[row, column]` keeps its indices.
            resolution, origin: As for the constructor.

        Returns:
            The map.

        Raises:
            InputError: It is not a 2-D array of booleans or numbers, or it is empty or too large.

        >>> OccupancyMap.from_mask([[0, 1], [255, 0]]).data.tolist()
        [[0, 100], [100, 0]]
        """
        return cls((_grid_array("a mask", blocked, "biuf") != 0) * np.int8(OCCUPIED), resolution, origin)

    @classmethod
    def from_ascii(cls, drawing: str, resolution: float = 1.0, origin: PoseLike = (0, 0, 0)) -> OccupancyMap:
        """Makes a map from a drawing.

        Args:
            drawing: Top line on top: `.` free, `#` occupied, `?` unknown, and a digit that many tenths occupied.
            resolution, origin: As for the constructor.

        Returns:
            The map.

        Raises:
            InputError: The lines differ in length, or hold another character.

        >>> OccupancyMap.from_ascii("#? .5").data.tolist()
        [[0, 50], [100, -1]]
        """
        lines = drawing.split()
        if len({len(line) for line in lines}) != 1:
            raise InputError("a drawn map needs one or more lines, all of one length")
        if unknown_marks := set("".join(lines)) - set(_ASCII):
            raise InputError(f"a drawn map is made of . # ? and digits, not {shown(min(unknown_marks))}")
        return cls([[_ASCII[mark] for mark in line] for line in reversed(lines)], resolution, origin)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """(min x, min y, max x, max y) of the map's corners, in metres."""
        rows, columns = self.data.shape
        corners = self.to_map(np.array([0, columns, rows * 1j, columns + rows * 1j]))
        x, y = corners.real.tolist(), corners.imag.tolist()
        return min(x), min(y), max(x), max(y)

    @property
    def base(self) -> Int8s:
        """The map's own occupancy, without its layers."""
        return self.data if self._under_layers is None else self._under_layers

    def copy(self) -> OccupancyMap:
        twin = copy.copy(self)
        twin.data, twin.layers = self.data.copy(), tuple(map(copy.copy, self.layers))
        twin._under_layers = None if self._under_layers is None else self._under_layers.copy()
        return twin

    def view(self) -> OccupancyMap:
        """A map that follows this one's changes, and cannot be written to."""
        twin = copy.copy(self)
        twin.data = read_only(self.data)
        twin._under_layers = None if self._under_layers is None else read_only(self._under_layers)
        return twin

    def with_layer(self, layer: Layer) -> OccupancyMap:
        """A copy with one more layer."""
        return self.with_layers([*self.layers, layer])

    def with_layers(self, layers: Iterable[Layer]) -> OccupancyMap:
        """A copy with these layers in place of its own."""
        twin = copy.copy(self)
        twin.layers = tuple(map(copy.copy, layers))
        twin.data = self.painted((slice(None), slice(None)), twin.layers)
        twin._under_layers = self.base.copy() if twin.layers else None
        return twin

    def add_empty_layer(self, layer: Layer) -> None:
        """In place. The layer must paint nothing yet."""
        if self._under_layers is None:
            self._under_layers = self.data.copy()
        self.layers = (*self.layers, layer)

    def painted(self, area: Area, layers: Iterable[Layer]) -> Int8s:
        """An area of the map's own occupancy, with these layers over it."""
        occupancy = self.base[area].copy()
        for layer in layers:
            layer.paint(occupancy, area)
        return occupancy

    def area_for(self, data: Int8s, row: int, column: int) -> Area:
        """Where a rectangle lies from that lower-left cell. Raises an InputError if that is not on the map."""
        rows, columns = self.data.shape
        if not (0 <= row <= rows - data.shape[0] and 0 <= column <= columns - data.shape[1]):
            raise InputError(
                f"{data.shape[0]} rows by {data.shape[1]} columns from row {row}, column {column} "
                f"do not fit in a map of {rows} by {columns}"
            )
        return slice(row, row + data.shape[0]), slice(column, column + data.shape[1])

    def write(self, area: Area, occupancy: Int8s) -> None:
        """Replaces an area of the map's own occupancy. The layers stay over it."""
        self.base[area] = occupancy
        if self._under_layers is not None:
            self.repaint(area)

    def repaint(self, area: Area) -> None:
        """Shows in `data` what the layers now hold."""
        self.data[area] = self.painted(area, self.layers)

    def has_same_grid(self, other: OccupancyMap) -> bool:
        """Whether the two have the same cells in the same places."""
        return (self.data.shape, self.resolution, self.origin) == (other.data.shape, other.resolution, other.origin)

    def to_cells(self, map_points: PointOrPoints) -> PointOrPoints:
        # Subtracting first keeps the precision of maps whose origin is billions of metres away.
        return (map_points - self.corner) / self.cell_side

    def to_map(self, cell_points: PointOrPoints) -> PointOrPoints:
        map_points: PointOrPoints = to_map(cell_points, self.cell_side, self.corner)
        return map_points

    def pose_to_cells(self, map_pose: Pose) -> tuple[complex, float]:
        return self.to_cells(complex(map_pose[0], map_pose[1])), map_pose[2] - self.origin[2]

    def poses_to_cells(self, map_poses: Floats) -> tuple[Points, Floats]:
        return self.to_cells(map_poses[:, 0] + 1j * map_poses[:, 1]), map_poses[:, 2] - self.origin[2]

    def contains(self, cell_point: complex) -> bool:
        return bool(is_on_map(self.data.shape, cell_point))

    def __repr__(self) -> str:
        rows, columns = self.data.shape
        return f"<OccupancyMap {self.name!r}: {columns} x {rows} cells of {self.resolution:g} m>"


def check_size(rows: int, columns: int) -> None:
    if not 0 < rows * columns <= limits.MAP_CELLS:
        raise InputError(f"a map must have 1 to {limits.MAP_CELLS:,} cells, not {columns:,} by {rows:,}")


def _refuse_mask(data: Int8s) -> None:
    if data.max() == 1:
        raise InputError(f"this array's highest value is 1, which as occupancy is 1% and no wall; {_MASK_HINT}")


def _grid_array(what: str, data: Any, kinds: str) -> NDArray[Any]:
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{what} must have rows of one length") from None
    if array.ndim != 2 or array.dtype.kind not in kinds:
        hint = f"; {_MASK_HINT}" if array.ndim == 2 and array.dtype.kind == "b" else ""
        raise InputError(f"{what} must be a 2-D array of numbers, not {array.ndim}-D of {array.dtype}{hint}")
    check_size(*array.shape)
    return array


def occupancy_array(data: Any) -> Int8s:
    """A private, checked copy of occupancy values."""
    array = _grid_array("occupancy", data, "iuf")
    for extreme in array.min(), array.max():
        if not UNKNOWN <= float(extreme) <= OCCUPIED:
            raise InputError(f"occupancy must be -1 or 0 to 100, not {extreme}")
    result = array.astype(np.int8, order="C")
    if array.dtype.kind == "f" and (fractions := array[result != array]).size:
        raise InputError(f"occupancy must be whole percentages, not {fractions[0]}")
    return result
