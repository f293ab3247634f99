"""Our settings from move_base's parameters, and where the keys of a ROS 1 file belong among those."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planner.base import values
from planner.base.errors import InputError, shown
from planner.config.ros_params import costmap as costmaps
from planner.config.ros_params.controller import take_local_planner
from planner.config.ros_params.parameters import (
    KeyPath,
    ListedPlugin,
    Parameters,
    Reading,
    Source,
    name,
    only_namespace,
    split,
)

GRID_PLANNERS = ("NavfnROS", "GlobalPlanner")
LOCAL_PLANNERS = (
    "TebLocalPlannerROS",
    "DWAPlannerROS",
    "EBandPlannerROS",
    "MpcLocalPlannerROS",
    "TrajectoryPlannerROS",
)

_SECTIONS = {"global_costmap", "local_costmap", "SBPLLatticePlanner", *GRID_PLANNERS, *LOCAL_PLANNERS}
_NODE_KEYS = {"base_global_planner", "base_local_planner"}
_TELLING_KEYS = {
    *("footprint", "footprint_padding", "robot_radius", "plugins", "global_frame", "robot_base_frame"),
    *("rolling_window", "static_map", "track_unknown_space", "lethal_cost_threshold", "map_type"),
    *("inflation_radius", "cost_scaling_factor", "inflation_layer", "obstacle_layer", "static_layer"),
    *("controller_frequency", "planner_frequency", "planner_patience", "recovery_behaviors", "shutdown_costmaps"),
}


def read(node: Parameters, _: str = "") -> Reading:
    reading, costmap = Reading(), node["global_costmap"]
    costmaps.take_body(reading, costmap, node["local_costmap"])
    _take_planner(reading, node)
    take_local_planner(reading, _chosen(node, "base_local_planner", LOCAL_PLANNERS))
    listed = costmap["plugins"].read(_plugins) if costmap["plugins"] else _implied_plugins(costmap)
    layers = [ListedPlugin(layer, kind.lower(), costmap[layer]) for layer, kind in listed]
    static, inflation = costmaps.applied_layers(reading, layers)

    def inherited(layer: Parameters, key: str) -> Parameters:
        return costmap[key] or layer[key]  # move_base copies the costmap's value over the layer's own

    if inflation is not None:
        radius, scaling = inherited(inflation, "inflation_radius"), inherited(inflation, "cost_scaling_factor")
        costmaps.take_inflation(reading, radius, scaling)
    costmaps.take_lethal_threshold(reading, inherited(static, "lethal_cost_threshold"))
    costmaps.free_unknown_space(reading, inherited(static, "track_unknown_space"), default=True)
    return reading


def _chosen(node: Parameters, key: str, usual: tuple[str, ...]) -> Parameters:
    """A planner's section. Launch files often make the choice, and then the section that is there shows it."""
    kind = node[key].setting(name).value
    if isinstance(kind, str):
        return node[kind.replace("::", "/").rpartition("/")[2]]
    return next((node[section] for section in usual if node[section]), node[usual[0]])


def _take_planner(reading: Reading, node: Parameters) -> None:
    planner = _chosen(node, "base_global_planner", (*GRID_PLANNERS, "SBPLLatticePlanner"))
    reading.has_grid_planner = planner.name in GRID_PLANNERS
    if reading.has_grid_planner:
        reading.take("costmap.allow_unknown", planner["allow_unknown"], values.flag, True)
        reading.take("search.goal_tolerance", planner["default_tolerance"], values.metres, 0.0)
    else:
        reading.notes.append(f"the planner {planner.name} is not known, so its keys and motions are not read")


def _plugins(key: str, value: Any) -> list[tuple[str, str]]:
    if not isinstance(value, list) or not all(isinstance(item, Mapping) for item in value):
        raise InputError(f"'{key}' must be a list of {{name, type}}, not {shown(value)}")
    return [(name(f"{key}: name", item.get("name")), name(f"{key}: type", item.get("type"))) for item in value]


def _implied_plugins(costmap: Parameters) -> list[tuple[str, str]]:
    """Without a list, move_base makes three layers. A common file alone has no list, but shows its layers' names."""
    groups = costmap.children
    inflations = [layer for layer, keys in groups.items() if "inflat" in layer and keys["inflation_radius"]]
    sensors = [layer for layer, keys in groups.items() if keys["observation_sources"]]
    return [
        *[("static_layer", "static")] * costmap["static_map"].read(values.flag, True),
        *((layer, "obstacle") for layer in sensors or ["obstacle_layer"]),
        ("inflation_layer" if costmap["inflation_layer"] or not inflations else inflations[0], "inflation"),
    ]


def is_move_base(leaves: list[tuple[KeyPath, Any]]) -> bool:
    for path, _ in leaves:
        parts = split(path, "/")
        if {*parts} & {"move_base", "observation_sources", *_SECTIONS, *_NODE_KEYS} or {*parts[:1]} & _TELLING_KEYS:
            return True
    return False


def add_file(node: Parameters, leaves: list[tuple[KeyPath, Any]], source: Source, _: KeyPath) -> KeyPath:
    """Puts a file's parameters into `node`, and returns the namespace of its global costmap."""
    loose, in_sections, namespaces = [], [], []
    for path, raw in leaves:
        parts = split(path, "/")
        at = next((at for at, part in enumerate(parts) if part in _SECTIONS or part in _NODE_KEYS), None)
        if at is None:
            loose.append((parts[parts.index("move_base") + 1 :] if "move_base" in parts else parts, raw))
            continue
        if parts[at : at + 2] == ("global_costmap", "global_costmap"):
            raise InputError("this looks like a Nav2 file, but 'ros__parameters' (two underscores) is missing")
        in_sections.append((parts[at:], raw))
        namespaces += [tuple(part for part in parts[:at] if part != "move_base")] * (parts[at] == "global_costmap")
    is_local = "local" in Path(source.path).stem and (("rolling_window",), True) in loose
    for costmap in ["local_costmap"] if is_local else ["global_costmap", "local_costmap"]:
        for parts, raw in loose:
            node.put((costmap, *parts), raw, source)
    for parts, raw in in_sections:
        node.put(parts, raw, source)
    return only_namespace(namespaces)
