"""The layers of a stack's global costmap that take sensors. Defaults are the stack's own."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from planner.base import values
from planner.base.errors import InputError, shown
from planner.config.ros_params.parameters import ListedPlugin, Parameters, name, names
from planner.maps.denoising import Denoising
from planner.ros.voxel_decay import DEPTH_CAMERA, LINEAR, Decay, Frustum
from planner.sensing.observations import VOXEL_METRES, voxel_height

Span = tuple[float, float]
"""The least and the most, in metres."""

_ANY_HEIGHT, _ANY_RANGE = (-math.inf, math.inf), (0.0, math.inf)
_KEEPS_UNKNOWN = 2  # as a `combination_method`
_ARC_BEYOND_PHI_METRES = 1.2
"""A range layer's readings add up to an arc until this far beyond `phi`, where their weight is lost in its rounding."""
_non_negative = partial(values.number, least=0)


class Sensor(NamedTuple):
    """One of a layer's `observation_sources`, or of a range layer's `topics`."""

    layer: str
    name: str
    topic: str
    data_type: str
    frame: str = ""
    """Where its rays start; by default at the message's frame."""
    marks: bool = True
    clears: bool = True
    heights: Span = _ANY_HEIGHT
    """Other points do not mark, and in a flat layer do not clear."""
    marking_heights: Span = _ANY_HEIGHT
    marking_range: Span = _ANY_RANGE
    has_slant_range: bool = False
    """Whether the most of `marking_range` is measured in 3D, and not horizontally."""
    clearing_range: Span = _ANY_RANGE
    clearing_heights: Span = _ANY_HEIGHT
    """A sensor that is itself at another height does not clear."""
    inf_is_valid: bool = False
    """Whether a beam with no echo clears."""
    persistence_seconds: float = 0.0
    timeout_seconds: float = 0.0
    """After this long without a reading, or in a range layer without any topic's, there are no plans. 0 is never."""
    clears_footprint: bool = True
    voxel_m: float | None = None
    """The height of its layer's voxels; None if that is flat."""
    frees_unknown: bool = True
    decay: Decay | None = None
    """Of its layer's marks, if time erases them and not rays."""
    frustum: Frustum | None = None
    """Where it hastens that decay."""
    denoising: Denoising = Denoising()
    whole_arc_m: float = 0.0
    """A nearer echo of a range sensor marks the whole width of its cone, and a farther one only the middle."""
    is_fixed_range: bool | None = None
    """Whether a range sensor only tells if something is at one distance; None if its messages say."""


class CostmapKeys(NamedTuple):
    """The costmap that a layer is in."""

    keys: Parameters
    is_nav2: bool
    is_ros1: bool

    def of(self, layer: ListedPlugin, key: str) -> Parameters:
        """move_base's older files have a layer's keys in the costmap."""
        return layer.parameters[key] or (Parameters(key) if self.is_nav2 else self.keys[key])


def topic_name(key: str, value: Any) -> str:
    """A relative name is in the robot's namespace, which is also what Nav2's placeholder stands for."""
    return name(key, re.sub("^/?<robot_namespace>/", "", value) if isinstance(value, str) else value)


def _obstacle_layer(layer: ListedPlugin, costmap: CostmapKeys) -> list[Sensor]:
    of_layer = partial(costmap.of, layer)
    lowest = of_layer("min_obstacle_height").read(values.number, 0.0) if costmap.is_nav2 else -math.inf

    def completed(sensor: Sensor) -> Sensor:
        keys = of_layer(sensor.name)

        def span(key: str, most: float) -> Span:
            old = keys[f"{key}_range"] or of_layer(f"{key}_range")
            given = keys[f"{key}_max_range"] if costmap.is_nav2 else old
            return keys[f"{key}_min_range"].read(_non_negative, 0.0), given.read(_non_negative, most)

        return sensor._replace(
            marking_heights=(lowest, of_layer("max_obstacle_height").read(values.number, 2.0)),
            marking_range=span("obstacle", 2.5),
            clearing_range=span("raytrace", 3.0),
            clears_footprint=of_layer("footprint_clearing_enabled").read(values.flag, True),
        )

    data_type, highest = ("LaserScan", 0.0) if costmap.is_nav2 else ("PointCloud", 2.0)
    sensors = list(map(completed, _sources(layer, costmap, data_type, highest)))
    return [each._replace(voxel_m=VOXEL_METRES) for each in sensors] if _keeps_heights(sensors) else sensors


def _keeps_heights(sensors: list[Sensor]) -> bool:
    """In a flat layer, another source's rays would erase a cloud's marks by passing over them or under them.

    A source that marks and does not clear relies on just that, so its layer stays flat.
    """
    marking = [each for each in sensors if each.marks]
    has_cloud = any("Cloud" in each.data_type for each in marking)
    return has_cloud and len(sensors) > 1 and all(each.clears for each in marking)


def _voxel_layer(
    layer: ListedPlugin, costmap: CostmapKeys, bottom_m: float = 0.0, levels: int = 10, level_m: float = 0.2
) -> list[Sensor]:
    of_layer = partial(costmap.of, layer)
    voxel_m = of_layer("z_resolution").read(voxel_height, level_m)
    bottom = of_layer("origin_z").read(values.number, bottom_m)
    top = bottom + of_layer("z_voxels").read(_non_negative, levels) * voxel_m
    # Humble's has no `min_obstacle_height` of its own, so the default of later releases would lose obstacles there.
    lowest = of_layer("min_obstacle_height").read(values.number, -math.inf) if costmap.is_nav2 else -math.inf
    return [
        each._replace(
            voxel_m=voxel_m,
            marking_heights=(lowest, min(each.marking_heights[1], top)),
            has_slant_range=True,
            clearing_heights=(bottom, top),
        )
        for each in _obstacle_layer(layer, costmap)
    ]


def _non_persistent_layer(layer: ListedPlugin, costmap: CostmapKeys) -> list[Sensor]:
    sensors = _voxel_layer(layer, costmap, 16.0, 16, 0.05)
    return [sensor._replace(clears=False, decay=Decay()) for sensor in sensors]


def _spatio_temporal_layer(layer: ListedPlugin, costmap: CostmapKeys) -> list[Sensor]:
    of_layer = partial(costmap.of, layer)
    decay = Decay(
        of_layer("voxel_decay").read(values.number, -1.0),
        int(of_layer("decay_model").read(values.number, LINEAR)),
        costmap.keys["update_frequency"].read(_non_negative, 5.0),
    )
    is_mapping = of_layer("mapping_mode").read(values.flag, False)

    def completed(sensor: Sensor) -> Sensor:
        keys = of_layer(sensor.name)
        frustum = Frustum(
            int(keys["model_type"].read(values.number, DEPTH_CAMERA)),
            keys["min_z"].read(_non_negative, 0.0),
            keys["max_z"].read(_non_negative, 10.0),
            keys["horizontal_fov_angle"].read(_non_negative, 1.04),
            keys["vertical_fov_angle"].read(_non_negative, 0.7),
            keys["vertical_fov_padding"].read(values.number, 0.0),
            keys["decay_acceleration"].read(_non_negative, 0.0),
        )
        # It is the filter that applies the limits.
        limits_heights = keys["filter"].read(name, "passthrough") in ("passthrough", "voxel")
        return sensor._replace(
            clears=False,
            heights=sensor.heights if limits_heights else _ANY_HEIGHT,
            marking_range=(0.0, (keys["obstacle_range"] or of_layer("obstacle_range")).read(_non_negative, 2.5)),
            has_slant_range=True,
            clears_footprint=of_layer("update_footprint_enabled").read(values.flag, True),
            voxel_m=of_layer("voxel_size").read(voxel_height, 0.05),
            decay=Decay(math.inf) if is_mapping else decay,
            frustum=frustum if sensor.clears else None,
        )

    sources = _sources(layer, costmap, "PointCloud2", 3.0)
    return [completed(each) for each in sources if of_layer(each.name)["enabled"].read(values.flag, True)]


def _range_layer(layer: ListedPlugin, costmap: CostmapKeys) -> list[Sensor]:
    keys = layer.parameters
    prefix = "" if costmap.is_nav2 else keys["ns"].read(name, "").rstrip("/")
    return [
        Sensor(
            layer.name,
            topic,
            f"{prefix}/{topic.lstrip('/')}" if prefix else topic,
            "Range",
            inf_is_valid=keys["clear_on_max_reading"].read(values.flag, False),
            timeout_seconds=keys["no_readings_timeout"].read(_non_negative, 0.0),
            clears_footprint=False,
            whole_arc_m=keys["phi"].read(_non_negative, 1.2) + _ARC_BEYOND_PHI_METRES,
            is_fixed_range={"fixed": True, "variable": False}.get(keys["input_sensor_type"].read(name, "").lower()),
        )
        for topic in keys["topics"].read(_topics, [])
    ]


def _sources(layer: ListedPlugin, costmap: CostmapKeys, usual_type: str, usual_top_m: float) -> list[Sensor]:
    """With what all the layers that have `observation_sources` read alike."""
    kinds, found = ("LaserScan", "PointCloud2", *(("PointCloud",) if costmap.is_ros1 else ())), []
    for source in costmap.of(layer, "observation_sources").read(_words, []):
        keys = costmap.of(layer, source)
        if (data_type := keys["data_type"].read(name, usual_type)) not in kinds:
            raise InputError(f"'{layer.name}.{source}.data_type' must be {' or '.join(kinds)}, not {shown(data_type)}")
        sensor = Sensor(
            layer.name,
            source,
            keys["topic"].read(topic_name, source),
            data_type,
            keys["sensor_frame"].read(name, "").lstrip("/"),
            keys["marking"].read(values.flag, True),
            keys["clearing"].read(values.flag, False),
            (
                keys["min_obstacle_height"].read(values.number, 0.0),
                keys["max_obstacle_height"].read(values.number, usual_top_m),
            ),
            inf_is_valid=keys["inf_is_valid"].read(values.flag, False),
            persistence_seconds=keys["observation_persistence"].read(_non_negative, 0.0),
            timeout_seconds=keys["expected_update_rate"].read(_non_negative, 0.0),
            frees_unknown=costmap.of(layer, "combination_method").read(values.number, 1) != _KEEPS_UNKNOWN,
        )
        found.append(sensor)
    return found


def _topics(key: str, value: Any) -> list[str]:
    given = [topic_name(key, each) for each in value] if isinstance(value, list) else value
    return list(dict.fromkeys(names(key, given)))


def _words(key: str, value: Any) -> list[str]:
    return list(dict.fromkeys(name(key, " ".join(value.split()) if isinstance(value, str) else value or "").split()))


SENSOR_LAYERS: dict[str, Callable[[ListedPlugin, CostmapKeys], list[Sensor]]] = {
    "obstacle": _obstacle_layer,
    "voxel": _voxel_layer,
    "nonpersistentvoxel": _non_persistent_layer,
    "spatiotemporalvoxel": _spatio_temporal_layer,
    "rangesensor": _range_layer,
}
