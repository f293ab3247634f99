"""The layers and filters of a stack's global costmap, as a node needs them. Defaults are the stack's own."""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from planner.base import values
from planner.base.errors import InputError
from planner.config.ros_params.known_keys import HONOURED, other_keys
from planner.config.ros_params.nav2 import filters_of
from planner.config.ros_params.parameters import ListedPlugin, Parameters
from planner.config.ros_params.stack import Stack
from planner.maps.denoising import Denoising
from planner.maps.occupancy import check_size
from planner.ros.sensor_layers import SENSOR_LAYERS, CostmapKeys, Sensor, topic_name

_FILTERS = "keepout", "speed", "binary"
_MARGIN_SHARE = 0.1
_coordinate = partial(values.number, least=-values.MOST_METRES, most=values.MOST_METRES)
_length = partial(values.number, least=0, most=values.MOST_METRES, above=True)


class StaticLayer(NamedTuple):
    name: str = ""
    topic: str = "map"
    is_latched: bool = True
    is_enabled: bool = True
    denoising: Denoising = Denoising()


class Extent(NamedTuple):
    """The cells of a costmap that does not take them from a map."""

    rows: int
    columns: int
    resolution: float
    corner: complex
    margin_cells: int = 0
    """A rolling window has so many more on each side, so that it need move only when the robot has crossed them."""


class Lookahead(NamedTuple):
    """How far along its plan a robot heeds speed limits."""

    deceleration: float
    least_m: float
    most_m: float

    def metres(self, speed: float) -> float:
        braking_m = speed**2 / (2 * self.deceleration) if self.deceleration > 0 else math.inf
        return max(min(braking_m, self.most_m), self.least_m)


class Filter(NamedTuple):
    name: str
    kind: str
    """`keepout`, `speed` or `binary`."""
    info_topic: str
    is_enabled: bool
    output_topic: str
    lookahead: Lookahead | None = None
    default_state: bool = False
    flip_threshold: float = 50.0
    is_required: bool = False
    """Whether there are no plans without it, even if nothing announces its mask."""


class Layers(NamedTuple):
    statics: tuple[StaticLayer, ...] = (StaticLayer(),)
    """Those that are enabled come first."""
    extent: Extent | None = None
    """None for that of the first static layer's map."""
    sensors: tuple[Sensor, ...] = ()
    filters: tuple[Filter, ...] = ()
    names: tuple[str, ...] = ()
    """Of all the layers and filters."""
    tracks_unknown: bool = True

    @property
    def lookahead(self) -> Lookahead | None:
        return next((each.lookahead for each in self.filters if each.lookahead and each.is_enabled), None)


def layers_of(stack: Stack, skipped: Collection[str], *, is_ros1: bool, has_map_file: bool) -> Layers:
    """Raises an InputError that names each enabled layer that is neither understood nor `skipped`."""
    costmap, listed = CostmapKeys(stack.parameters["global_costmap"], stack.is_nav2, is_ros1), _listed(stack, skipped)
    statics: list[StaticLayer] = []
    sensors: list[Sensor] = []
    filters, unknown = [], []
    inflated: set[str] = set()
    for layer in listed:
        if layer.family == "static":
            statics.append(_static(layer, costmap.keys))
        elif layer.family in _FILTERS and not is_ros1:
            filters += [] if layer.is_switched_off else [_filter(layer)]
        elif not layer.is_enabled or layer.family == "plugincontainer":
            continue
        elif layer.family == "inflation":
            inflated |= _layers_under(layer, listed)
        elif layer.family in SENSOR_LAYERS:
            sensors += SENSOR_LAYERS[layer.family](layer, costmap)
        elif layer.family == "denoise":
            # It counts inscribed cells as obstacles, so what has been inflated is too large for it to remove.
            denoising, denoised = _denoising(layer), _layers_under(layer, listed) - inflated
            statics = [each._replace(denoising=denoising) if each.name in denoised else each for each in statics]
            sensors = [each._replace(denoising=denoising) if each.layer in denoised else each for each in sensors]
        else:
            unknown.append(layer)
    _refuse(unknown)
    rolls = costmap.keys["rolling_window"].read(values.flag, False)
    if not statics and (has_map_file or not (rolls or costmap.keys["width"])):
        statics.append(_static(ListedPlugin("", "static", Parameters()), costmap.keys))
    return Layers(
        tuple(sorted(statics, key=lambda each: not each.is_enabled)),
        _extent(costmap, rolls) if rolls or not statics else None,
        tuple(sensors),
        tuple(filters),
        tuple(layer.name for layer in listed),
        costmap.keys["track_unknown_space"].read(values.flag, False),
    )


def unread_keys(stack: Stack, layers: Layers, skipped: Collection[str]) -> list[str]:
    """The keys of a Nav2 stack's layers, and of their sources, that are neither honoured nor harmless."""
    found = []
    for layer in _listed(stack, skipped):
        if layer.is_enabled and layer.family in HONOURED:
            found += [f"{layer.name}.{key}" for key in other_keys(layer.family, layer.parameters)]
            part = f"{layer.family} source" if f"{layer.family} source" in HONOURED else "source"
            for source in (each.name for each in layers.sensors if each.layer == layer.name):
                found += [f"{layer.name}.{source}.{key}" for key in other_keys(part, layer.parameters[source])]
    return found


def _listed(stack: Stack, skipped: Collection[str]) -> list[ListedPlugin]:
    listed = [*stack.reading().layers, *(filters_of(stack.parameters["global_costmap"]) if stack.is_nav2 else ())]
    inside = tuple(f"{name}." for name in skipped)
    return [each._replace(is_switched_off=True) if f"{each.name}.".startswith(inside) else each for each in listed]


def _layers_under(layer: ListedPlugin, listed: list[ListedPlugin]) -> set[str]:
    """Those whose costs it works on: the ones before it in its container, or else in the costmap."""
    container = layer.name[: layer.name.rfind(".") + 1]
    return {each.name for each in listed[: listed.index(layer)] if each.name.startswith(container)}


def _refuse(unknown: list[ListedPlugin]) -> None:
    if unknown:
        described = ", ".join(f"'{layer.name}' ({layer.parameters['plugin'].raw or layer.kind})" for layer in unknown)
        raise InputError(
            f"this node cannot apply {described}. To keep that, run the stack's costmap as a program of its own, and "
            "plan on the costmap that it publishes (docs/ros.md); "
            f"to plan without, set 'skip_layers' to {[layer.name for layer in unknown]}"
        )


def _static(layer: ListedPlugin, costmap: Parameters) -> StaticLayer:
    keys = layer.parameters
    topic = keys["map_topic"].read(topic_name) or costmap["map_topic"].read(topic_name) or "map"
    return StaticLayer(
        layer.name, topic, keys["map_subscribe_transient_local"].read(values.flag, True), layer.is_enabled
    )


def _extent(costmap: CostmapKeys, rolls: bool) -> Extent:
    keys, (usual_side_m, usual_resolution) = costmap.keys, (5.0, 0.1) if costmap.is_nav2 else (10.0, 0.05)
    resolution = keys["resolution"].read(partial(_length, least=1e-6), usual_resolution)
    rows, columns = (round(keys[key].read(_length, usual_side_m) / resolution) for key in ("height", "width"))
    margin = 1 + math.ceil(_MARGIN_SHARE * min(rows, columns)) if rolls else 0
    try:
        check_size(rows + 2 * margin, columns + 2 * margin)
    except InputError as error:
        raise InputError(f"by the costmap's 'width', 'height' and 'resolution', {error}") from None
    corner = complex(*(keys[key].read(_coordinate, 0.0) for key in ("origin_x", "origin_y")))
    return Extent(rows + 2 * margin, columns + 2 * margin, resolution, corner, margin)


def _denoising(layer: ListedPlugin) -> Denoising:
    least = max(layer.parameters["minimal_group_size"].read(values.number, 2), 1)
    connectivity = 4 if layer.parameters["group_connectivity_type"].read(values.number) == 4 else 8
    return Denoising.checked(f"{layer.name}.minimal_group_size", (least, connectivity))


def _filter(layer: ListedPlugin) -> Filter:
    keys = layer.parameters
    topic = keys["filter_info_topic"].read(topic_name, "")
    if layer.is_enabled and not topic:
        raise InputError(f"the filter '{layer.name}' has no 'filter_info_topic'")
    lookahead = Lookahead(
        -keys["max_decel"].read(values.number, -0.5),
        keys["min_lookahead"].read(values.number, 0.3),
        keys["max_lookahead"].read(values.number, 5.0),
    )
    output = "binary_state" if layer.family == "binary" else "speed_limit"
    return Filter(
        layer.name,
        layer.family,
        topic,
        layer.is_enabled,
        keys[f"{output}_topic"].read(topic_name, output),
        lookahead if keys["enable_path_lookahead"].read(values.flag, False) else None,
        keys["default_state"].read(values.flag, False),
        keys["flip_threshold"].read(values.number, 50.0),
        # A stock file has a placeholder for `enabled`, which does not say that the site has any zones.
        layer.family == "keepout" and keys["enabled"].setting(values.flag, True).value is True,
    )
