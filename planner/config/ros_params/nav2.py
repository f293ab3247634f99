"""Our settings from the parameters of Nav2's nodes."""

from __future__ import annotations

from functools import partial
from typing import Any

from planner.base import values
from planner.base.errors import InputError
from planner.config.ros_params import costmap as costmaps
from planner.config.ros_params.controller import take_nav2_controller
from planner.config.ros_params.known_keys import other_keys
from planner.config.ros_params.lattice import DEFAULT_LATTICE, find_lattice
from planner.config.ros_params.parameters import ListedPlugin, Parameters, Reading, Setting, name, names

_HEADING_MODES = {"default": "fixed", "bidirectional": "either_way", "all_direction": "free"}
_seconds = partial(values.number, least=0, above=True)


def read(nodes: Parameters, planner_id: str = "") -> Reading:
    """For one of the planners; by default the first."""
    reading, costmap = Reading(), nodes["global_costmap"]
    costmaps.take_body(reading, costmap, nodes["local_costmap"])
    _take_planner(reading, nodes["planner_server"], planner_id)
    take_nav2_controller(reading, nodes["controller_server"])
    layers = _layers(costmap, "plugins", ["static_layer", "obstacle_layer", "inflation_layer"])
    _, inflation = costmaps.applied_layers(reading, layers)
    if inflation is not None:
        costmaps.take_inflation(reading, inflation["inflation_radius"], inflation["cost_scaling_factor"])
        reading.take("costmap.inflate_unknown", inflation["inflate_around_unknown"], _inflates_unknown)
        reading.least_inscribed_m = inflation["custom_inscribed_radius"].setting(_inscribed_radius, 0.0)
    costmaps.take_lethal_threshold(reading, costmap["lethal_cost_threshold"])
    costmaps.free_unknown_space(reading, costmap["track_unknown_space"], default=False)
    try:
        reading.unapplied_filters = [layer.name for layer in filters_of(costmap) if layer.is_enabled]
    except InputError as error:  # no filter is applied, so their names are needed only for the notice
        reading.unapplied_filters = [f"all ({error})"]
    return reading


def filters_of(costmap: Parameters) -> list[ListedPlugin]:
    return _layers(costmap, "filters", [])


def planner_ids(server: Parameters) -> list[str]:
    return list(server["planner_plugins"].read(names) or ["GridBased"])


def _layers(
    keys: Parameters, key: str, default: list[str], container: ListedPlugin | None = None
) -> list[ListedPlugin]:
    """A container is followed by its own layers, which are called `container.layer`."""
    found = []
    for own_name in dict.fromkeys(keys[key].read(names, default)):
        layer = ListedPlugin(own_name, keys[own_name]["plugin"].read(name, own_name).lower(), keys[own_name])
        if container:
            layer = layer._replace(name=f"{container.name}.{own_name}", is_switched_off=not container.is_enabled)
        found += [
            layer,
            *(_layers(layer.parameters, "plugins", [], layer) if layer.family == "plugincontainer" else ()),
        ]
    return found


def _take_planner(reading: Reading, server: Parameters, planner_id: str) -> None:
    first, *others = planner_ids(server)
    if others and not planner_id:
        reading.notes.append(f"of the planners, {first} counts and not {', '.join(others)}")
    plugin = server[planner_id or first]
    kind = plugin["plugin"].read(name, "")
    reading.planner_kind = kind.lower() or "navfn"
    family = next((word for word in _PLANNERS if word in kind.lower()), None)
    if family is None and plugin["minimum_turning_radius"]:
        family = "hybrid"
    elif not kind:
        family = "navfn"
    if family is None:
        reading.notes.append(f"the planner {kind} is not known, so only 'tolerance' and 'allow_unknown' are read")
        reading.take("search.goal_tolerance", plugin["tolerance"], values.metres)
    else:
        _PLANNERS[family](reading, plugin)
    reading.take("costmap.allow_unknown", plugin["allow_unknown"], values.flag, True if family else None)
    reading.unread_keys = other_keys(family or "planner", plugin)


def _take_navfn(reading: Reading, plugin: Parameters) -> None:
    reading.has_grid_planner = True
    reading.take("search.goal_tolerance", plugin["tolerance"], values.metres, 0.5)


def _take_theta_star(reading: Reading, _: Parameters) -> None:
    reading.has_grid_planner = True


def _take_smac_2d(reading: Reading, plugin: Parameters) -> None:
    reading.has_grid_planner = True
    reading.take("search.goal_tolerance", plugin["tolerance"], values.metres, 0.125)
    reading.take("search.cost_penalty", plugin["cost_travel_multiplier"], costmaps.penalty, 1.0)
    reading.take("search.timeout", plugin["max_planning_time"], _seconds, 2.0)


def _take_hybrid(reading: Reading, plugin: Parameters) -> None:
    reading.take("robot.min_turning_radius", plugin["minimum_turning_radius"], values.metres, 0.4)
    reading.take("robot.reverse", plugin["motion_model_for_search"], _may_reverse, False)
    _take_smac_search(reading, plugin)


def _take_lattice(reading: Reading, plugin: Parameters) -> None:
    path = plugin["lattice_filepath"]
    lattice, source = path.setting(partial(find_lattice, parameter_file=path.source.path), DEFAULT_LATTICE)
    if isinstance(lattice, InputError):
        reading.settings["robot.min_turning_radius"] = Setting(lattice, source)
    else:
        # The other models carry a radius too, but also turn on the spot.
        radius_m = lattice.turning_radius_m if lattice.motion_model == "ackermann" else 0.0
        reading.settings["robot.min_turning_radius"] = Setting(radius_m, source)
        reading.notes.append(f"the lattice is {lattice.motion_model} ({lattice.origin})")
        if lattice.motion_model == "omni":
            reading.settings["robot.holonomic"] = Setting(True, source)
    reading.take("robot.reverse", plugin["allow_reverse_expansion"], values.flag, False)
    _take_smac_search(reading, plugin)


def _take_smac_search(reading: Reading, plugin: Parameters) -> None:
    reading.take("search.goal_tolerance", plugin["tolerance"], values.metres, 0.25)
    reading.take("search.cost_penalty", plugin["cost_penalty"], costmaps.penalty, 2.0)
    reading.take("search.reverse_penalty", plugin["reverse_penalty"], _share_more, 1.0)
    reading.take("search.timeout", plugin["max_planning_time"], _seconds, 5.0)
    reading.take("search.goal_heading_mode", plugin["goal_heading_mode"], _heading_mode)


def _inflates_unknown(key: str, value: Any) -> bool | str:
    """False is Nav2's default, and no wish to overhang unmapped space. `allow_unknown` says whether the robot may."""
    return values.flag(key, value) or "auto"


def _heading_mode(key: str, mode: Any) -> str:
    return _HEADING_MODES[values.choice(key, mode, _HEADING_MODES)]


def _inscribed_radius(key: str, value: Any) -> float:
    """A negative one stands for none."""
    return max(values.number(key, value, most=values.MOST_METRES), 0.0)


def _may_reverse(key: str, model: Any) -> bool:
    return values.choice(key, model, ("dubin", "dubins", "reeds_shepp")) == "reeds_shepp"


def _share_more(key: str, multiplier: Any) -> float:
    """Nav2 multiplies a motion's cost by its penalty; we add a share of that cost."""
    return costmaps.penalty(key, round(max(values.number(key, multiplier, 0) - 1, 0), 9))


_PLANNERS = {
    "hybrid": _take_hybrid,
    "lattice": _take_lattice,
    "planner2d": _take_smac_2d,
    "thetastar": _take_theta_star,
    "navfn": _take_navfn,
}
