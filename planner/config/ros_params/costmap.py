"""What Nav2's and move_base's costmaps have in common: the body, the layers and unknown space."""

from __future__ import annotations

import math
from typing import Any

from planner.base import values
from planner.config.footprint import read_footprint
from planner.config.ros_params.parameters import ListedPlugin, Parameters, Reading, Setting

_INFLATION_METRES = 0.55


def take_body(reading: Reading, costmap: Parameters, local_costmap: Parameters) -> None:
    body = _body(costmap)
    reading.settings |= body
    reading.take("robot.padding", costmap["footprint_padding"], values.metres, 0.01)
    if "robot.footprint" in body and costmap["robot_radius"]:
        reading.notes.append("'robot_radius' is unused, because there is a 'footprint'")
    own, local = ([setting.value for setting in each.values()] for each in (body, _body(local_costmap)))
    if local and local != own and not isinstance(local[0], Exception):
        reading.notes.append("the local costmap has a body of its own, which is unused")


def _body(costmap: Parameters) -> dict[str, Setting]:
    footprint = costmap["footprint"]
    is_blank = footprint.raw in (None, []) or (
        isinstance(footprint.raw, str) and "".join(footprint.raw.split()) in ("", "[]")
    )
    if footprint.children or not is_blank:
        return {"robot.footprint": footprint.setting(read_footprint)}
    return {"robot.radius": costmap["robot_radius"].setting(values.metres)} if costmap["robot_radius"] else {}


def applied_layers(reading: Reading, layers: list[ListedPlugin]) -> tuple[Parameters, Parameters | None]:
    """The parameters of the static layer, and of the inflation layer if there is one. Other layers are noted."""
    reading.layers = layers
    enabled = [layer for layer in layers if layer.is_enabled]
    static = next((layer for layer in enabled if "static" in layer.kind), None)
    inflations = [layer for layer in reversed(enabled) if "inflation" in layer.kind]
    inflation = max(inflations, key=_inflation_radius, default=None)
    reading.unapplied_layers += [layer.name for layer in enabled if layer not in (static, inflation)]
    if inflation and len(inflations) > 1:
        reading.notes.append(f"of the inflation layers the widest, {inflation.name}, counts for all obstacles")
    if inflation is None:
        reading.notes.append("no inflation layer is enabled, so this planner's own inflation applies")
    return static.parameters if static else Parameters(), inflation.parameters if inflation else None


def _inflation_radius(layer: ListedPlugin) -> float:
    radius = layer.parameters["inflation_radius"].setting(values.metres, _INFLATION_METRES).value
    return math.inf if isinstance(radius, Exception) else float(radius)  # so that its error is told


def take_inflation(reading: Reading, radius: Parameters, scaling: Parameters) -> None:
    reading.take("costmap.inflation_radius", radius, values.metres, _INFLATION_METRES)
    reading.take("costmap.cost_scaling_factor", scaling, penalty, 10.0)


def take_lethal_threshold(reading: Reading, threshold: Parameters) -> None:
    """Left out, it stays `auto`: the stacks' default of 100 would let a plan through a SLAM map's walls."""
    reading.take("costmap.lethal_threshold", threshold, _percentage)


def free_unknown_space(reading: Reading, track_unknown_space: Parameters, default: bool) -> None:
    """A costmap that does not track unknown space calls it free, whatever its planner and its inflation say."""
    tracks = track_unknown_space.setting(values.flag, default)
    if tracks.value is True:
        return
    allowed = reading.settings.get("costmap.allow_unknown", Setting(False))
    if tracks.value is False:
        if allowed.value is True:
            tracks = Setting(False, max(tracks.source, allowed.source, key=lambda source: source.position))
        else:
            reading.notes.append("the costmap calls unknown cells free, because 'track_unknown_space' is not true")
        reading.settings["costmap.allow_unknown"] = Setting(True, tracks.source)
        reading.settings.pop("costmap.inflate_unknown", None)
    elif allowed.value is not True:
        reading.settings["costmap.allow_unknown"] = tracks


def penalty(key: str, value: Any) -> float:
    return min(values.number(key, value, 0), values.MOST_FACTOR)


def _percentage(key: str, value: Any) -> int:
    return min(max(int(values.number(key, value)), 1), 100)
