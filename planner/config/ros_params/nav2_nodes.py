"""Which parameters of a ROS 2 file reach each of Nav2's nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from planner.config.ros_params.parameters import KeyPath, Parameters, Source, only_namespace, split

MARKER = "ros__parameters"

_NODES = {
    "global_costmap": ("global_costmap", "global_costmap"),
    "local_costmap": ("local_costmap", "local_costmap"),
    "planner_server": ("planner_server",),
    "controller_server": ("controller_server",),
    "bt_navigator": ("bt_navigator",),
    "velocity_smoother": ("velocity_smoother",),
}


def add_file(nodes: Parameters, leaves: list[tuple[KeyPath, Any]], source: Source, own: KeyPath) -> KeyPath:
    """Puts a file's parameters under each node's name in `nodes`, and returns its namespace.

    Of several namespaces it takes `own`, the one that the reader runs in, if that is among them.

    A node's own name wins over a wildcard, wherever each stands. ROS lets the later one win, but Nav2's launch files
    first write the file again with sorted keys, which puts wildcards first.
    """
    blocks = defaultdict(list)
    for path, raw in leaves:
        if MARKER in path[:-1]:
            at = path.index(MARKER)
            blocks[split(path[:at], "/")].append((split(path[at + 1 :], "."), raw))
    namespace = _namespace(blocks, own)
    for pattern in sorted(blocks, key=lambda parts: (len(parts) - parts.count("**") - parts.count("*"), len(parts))):
        for node, full_name in _NODES.items():
            # A costmap's name is doubled, but a file that gives it once can mean no other node.
            is_named_once = pattern[-1:] == (node,) and _matches(pattern, (*namespace, node))
            if is_named_once or _matches(pattern, namespace + full_name):
                for path, raw in blocks[pattern]:
                    nodes.put((node, *path), raw, source)
    return namespace


def _namespace(patterns: Collection[KeyPath], own: KeyPath) -> KeyPath:
    """The robot's namespace. A `*` in it stands for one that the launch file chooses."""
    for last_parts in ("global_costmap", "planner_server"), ("controller_server",), ("**",):
        prefixes = {_before_node(pattern) for pattern in patterns if pattern and pattern[-1] in last_parts}
        found = {tuple(part for part in prefix if part != "**") for prefix in prefixes if {*prefix} != {"**"}}
        if own and own in found:
            return own
        if found:
            return only_namespace({namespace for namespace in found if "*" not in namespace} or found)
    return ()


def _before_node(pattern: KeyPath) -> KeyPath:
    if pattern[-2:] == ("*", "global_costmap"):
        return pattern[:-2]
    return tuple(part for part in pattern if part not in _NODES)


def _matches(pattern: KeyPath, name: KeyPath) -> bool:
    """`*` stands for one part of a name, and `**` for any number of them."""
    matched_lengths = {0}
    for part in pattern:
        if part == "**":
            matched_lengths = {end for length in matched_lengths for end in range(length, len(name) + 1)}
        else:
            matched_lengths = {at + 1 for at in matched_lengths if at < len(name) and part in ("*", name[at])}
    return len(name) in matched_lengths
