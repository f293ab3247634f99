"""Where the keys of a ROS 1 file belong among move_base's parameters.

The launch file decides that, and we do not have it. By custom a key outside any section is for both costmaps.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from planner.base.errors import InputError
from planner.config.ros_params.parameters import KeyPath, Parameters, Source, only_namespace, split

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
