"""Finds our settings in a Nav2 parameter file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from planner import values
from planner.errors import InputError, shown
from planner.footprint import read_footprint

_NAMESPACE_DEPTH = 4
_GRID_PLANNERS = ("navfn", "planner2d", "thetastar")


def _may_reverse(key: str, model: Any) -> bool:
    return values.choice(key, model, ("dubin", "dubins", "reeds_shepp")) == "reeds_shepp"


_size = partial(values.number, least=0)
_OURS: dict[str, tuple[str, Callable[[str, Any], Any]]] = {
    "robot_radius": ("robot.radius", _size),
    "footprint": ("robot.footprint", read_footprint),
    "footprint_padding": ("robot.padding", _size),
    "inflation_radius": ("costmap.inflation_radius", _size),
    "cost_scaling_factor": ("costmap.cost_scaling_factor", _size),
    "inflate_around_unknown": ("costmap.inflate_unknown", values.flag),
    "tolerance": ("search.goal_tolerance", _size),
    "allow_unknown": ("costmap.allow_unknown", values.flag),
    "allow_reverse_expansion": ("robot.reverse", values.flag),
    "minimum_turning_radius": ("robot.min_turning_radius", _size),
    "motion_model_for_search": ("robot.reverse", _may_reverse),
}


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


def _take(parameters: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Our settings for some of Nav2's keys. Each is checked here, so that an error names the key as the file does."""
    settings = {}
    for theirs, default in defaults.items():
        if theirs in parameters or default is not None:
            ours, check = _OURS[theirs]
            settings[ours] = check(theirs, parameters.get(theirs, default))
    return settings


def _from_costmap(costmap: Mapping[str, Any]) -> dict[str, Any]:
    footprint = costmap.get("footprint")
    is_round = footprint in (None, []) or (isinstance(footprint, str) and footprint.replace(" ", "") in ("", "[]"))
    settings = _take(costmap, {"robot_radius" if is_round else "footprint": 0.1, "footprint_padding": None})
    for kind, layer in _plugins(costmap, "plugins", "inflation_layer"):
        if "inflation" in kind and values.flag("enabled", layer.get("enabled", True)):
            defaults = {"inflation_radius": 0.55, "cost_scaling_factor": 10.0, "inflate_around_unknown": None}
            settings |= _take(layer, defaults)
    return settings


def _from_planner(server: Mapping[str, Any]) -> dict[str, Any]:
    settings = {}
    for kind, plugin in _plugins(server, "planner_plugins", "GridBased")[:1]:
        settings = _take(plugin, dict.fromkeys(("tolerance", "allow_unknown", "allow_reverse_expansion")))
        # A block that was switched to another planner often keeps the old one's keys, which Nav2 then ignores.
        if "hybrid" in kind or (
            "minimum_turning_radius" in plugin and not any(name in kind for name in _GRID_PLANNERS)
        ):
            settings |= _take(plugin, {"minimum_turning_radius": 0.4, "motion_model_for_search": "dubin"})
    return settings
