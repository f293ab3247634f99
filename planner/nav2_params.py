"""Finds our settings in a Nav2 parameter file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from planner import values
from planner.errors import InputError, shown

_NAMESPACE_DEPTH = 4


def take_settings(document: Any) -> dict[str, Any]:
    """Settings by dotted key; empty if this is not a ROS parameter file.

    A size that the file leaves out takes Nav2's default, which is what its robot runs with. Padding, tolerance and
    `allow_unknown` keep ours.
    """
    nodes = _nodes(document)
    if not nodes:
        return {}
    costmap, server = _only(nodes, "global_costmap"), _only(nodes, "planner_server")
    if costmap is None:
        raise InputError("this ROS parameter file has no 'global_costmap', which is where Nav2 keeps the robot's size")
    return _from_costmap(costmap) | _from_planner(server or {})


def _nodes(document: Any) -> list[tuple[str, Mapping[str, Any]]]:
    """Each node's name and parameters, under whatever namespaces."""
    found = []
    level = {id(document): ("", document)}
    for _ in range(_NAMESPACE_DEPTH + 1):
        branches = [(name, branch) for name, branch in level.values() if isinstance(branch, Mapping)]
        found += [(name, branch["ros__parameters"]) for name, branch in branches if "ros__parameters" in branch]
        level = {id(child): (str(name), child) for _, branch in branches for name, child in branch.items()}
    return [(name.rpartition("/")[2], _nested(values.mapping(shown(name), keys))) for name, keys in found]


def _nested(parameters: Mapping[Any, Any]) -> dict[str, Any]:
    """ROS reads `layer.key: 1` as `layer: {key: 1}`."""
    nested = {str(key): dict(value) if isinstance(value, Mapping) else value for key, value in parameters.items()}
    for key, value in list(nested.items()):
        group, dot, name = key.partition(".")
        if dot and isinstance(nested.setdefault(group, {}), dict):
            nested[group][name] = value
    return nested


def _only(nodes: list[tuple[str, Mapping[str, Any]]], name: str) -> Mapping[str, Any] | None:
    matches = [parameters for node, parameters in nodes if node == name]
    if len(matches) > 1:
        raise InputError(f"there are {len(matches)} '{name}' nodes; keep the one robot's that you plan for")
    return matches[0] if matches else None


def _plugins(parameters: Mapping[str, Any], key: str, default: str) -> list[tuple[str, Mapping[str, Any]]]:
    """Each listed plugin's class (or, without one, its name) in lower case, and its parameters."""
    names = parameters.get(key, [default])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"'{key}' must be a list of names, not {shown(names)}")
    blocks = [(name, values.mapping(shown(name), parameters.get(name, {}))) for name in names]
    return [(shown(block.get("plugin", name)).lower(), block) for name, block in blocks]


def _from_costmap(costmap: Mapping[str, Any]) -> dict[str, Any]:
    footprint = costmap.get("footprint")
    if footprint in (None, []) or (isinstance(footprint, str) and footprint.replace(" ", "") in ("", "[]")):
        settings = {"robot.radius": costmap.get("robot_radius", 0.1)}
    else:
        settings = {"robot.footprint": footprint}
    if "footprint_padding" in costmap:
        settings["robot.padding"] = costmap["footprint_padding"]
    for kind, layer in _plugins(costmap, "plugins", "inflation_layer"):
        if "inflation" in kind:
            settings["costmap.inflation_radius"] = layer.get("inflation_radius", 0.55)
            settings["costmap.cost_scaling_factor"] = layer.get("cost_scaling_factor", 10.0)
            if "inflate_around_unknown" in layer:
                settings["costmap.inflate_unknown"] = layer["inflate_around_unknown"]
    return settings


def _from_planner(server: Mapping[str, Any]) -> dict[str, Any]:
    settings = {}
    for kind, plugin in _plugins(server, "planner_plugins", "GridBased")[:1]:
        names = {"tolerance": "search.goal_tolerance", "allow_unknown": "costmap.allow_unknown"}
        settings = {ours: plugin[theirs] for theirs, ours in names.items() if theirs in plugin}
        if "hybrid" in kind or "minimum_turning_radius" in plugin:
            settings["robot.min_turning_radius"] = plugin.get("minimum_turning_radius", 0.4)
            model = plugin.get("motion_model_for_search", "dubin")
            model = values.choice("motion_model_for_search", model, ("dubin", "dubins", "reeds_shepp"))
            settings["robot.reverse"] = model == "reeds_shepp"
        elif "allow_reverse_expansion" in plugin:
            settings["robot.reverse"] = plugin["allow_reverse_expansion"]
    return settings
