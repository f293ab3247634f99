"""ROS 2: a whole Nav2 navigation stack, with our planner_server in place of Nav2's. See docs/ros.md.

ros2 launch octile_planner navigation.launch.py params_file:=nav2_params.yaml
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile, ParameterValue
from launch_ros.substitutions import FindPackageShare

STOCK_PARAMETERS = PathJoinSubstitution([FindPackageShare("nav2_bringup"), "params", "nav2_params.yaml"])
ARGUMENTS = {
    "params_file": (STOCK_PARAMETERS, "the stack's parameter file; it needs no change"),
    "namespace": ("", "the namespace of every node, and of its tf and tf_static"),
    "use_sim_time": ("false", "follow /clock"),
    "autostart": ("true", "configure and activate the servers at once"),
    "use_respawn": ("false", "start a server again if it dies"),
    "log_level": ("info", "the least severe messages to print"),
    "use_keepout_zones": ("true", "the value of KEEPOUT_ZONE_ENABLED, if the parameter file has that word"),
    "use_speed_zones": ("true", "the value of SPEED_ZONE_ENABLED, if the parameter file has that word"),
    "graph": ("", "the route server's graph; by default that of its parameters"),
    "site": ("", "a site file for the planner"),
    "skip_layers": ("", "layers of the global costmap that the planner may ignore, parted by commas"),
    "skip_servers": ("", "servers in the parameter file that are not to be started, parted by commas"),
    "planner_package": ("octile_planner", "nav2_planner starts Nav2's own server, for comparison"),
}

# Node name: package and executable. They are activated in this order, and bt_navigator needs those before it.
SERVERS = {
    "controller_server": ("nav2_controller", "controller_server"),
    "smoother_server": ("nav2_smoother", "smoother_server"),
    "planner_server": ("octile_planner", "planner_server"),
    "route_server": ("nav2_route", "route_server"),
    "behavior_server": ("nav2_behaviors", "behavior_server"),
    "velocity_smoother": ("nav2_velocity_smoother", "velocity_smoother"),
    "collision_monitor": ("nav2_collision_monitor", "collision_monitor"),
    "bt_navigator": ("nav2_bt_navigator", "bt_navigator"),
    "waypoint_follower": ("nav2_waypoint_follower", "waypoint_follower"),
    "docking_server": ("opennav_docking", "opennav_docking"),
    "following_server": ("opennav_following", "opennav_following"),
}
NEEDED_BY_STOCK_TREES = {"controller_server", "planner_server", "behavior_server", "bt_navigator"}

Tree = dict[str, Any]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_stack)])


def start_stack(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    # Made absolute, so that it is not doubled when an including file has pushed it already.
    namespace = "/" + (given["namespace"] or given.get("ros_namespace", "")).strip("/")
    tree = read_parameters(given, namespace)
    sections = {name.rpartition("/")[2]: parameters for name, parameters in sections_of(tree)}
    servers = servers_to_start(set(sections), names_in(given["skip_servers"]))
    with tempfile.NamedTemporaryFile("w", prefix="nav2_params_", suffix=".yaml", delete=False) as file:
        yaml.safe_dump(under_namespace(tree, namespace), file, sort_keys=False)

    # Given with -p, the clock also reaches the costmaps' nodes inside the servers.
    clock = f"use_sim_time:={flag(given, 'use_sim_time')}"
    common = {
        "namespace": namespace,
        "output": "screen",
        "ros_arguments": ["--log-level", given["log_level"], "-p", clock],
    }
    velocity_topics = velocity_remappings(servers, sections)
    actions = [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: Path(file.name).unlink(missing_ok=True)))]
    for name in servers:
        package, executable = SERVERS[name]
        parameters = [ParameterFile(file.name, allow_substs=True)]
        if name == "planner_server":
            package = given["planner_package"]
            parameters += planner_parameters(given)
        if name == "route_server" and given["graph"]:
            parameters.append({"graph_filepath": ParameterValue(given["graph"], value_type=str)})
        remappings = [("/tf", "tf"), ("/tf_static", "tf_static"), *velocity_topics.get(name, [])]
        respawn = {"respawn": flag(given, "use_respawn"), "respawn_delay": 2.0}
        actions.append(
            Node(
                package=package,
                executable=executable,
                parameters=parameters,
                remappings=remappings,
                **respawn,
                **common,
            )
        )
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        name="lifecycle_manager_navigation",
        parameters=[
            ParameterFile(file.name, allow_substs=True),
            {"autostart": flag(given, "autostart"), "node_names": servers},
        ],
        **common,
    )
    return [*actions, manager]


def read_parameters(given: Tree, namespace: str) -> Tree:
    """The user's file, with the placeholders that nav2_bringup knows filled in."""
    text = Path(given["params_file"]).read_text(encoding="utf-8")
    text = text.replace("<robot_namespace>", namespace.rstrip("/"))
    text = text.replace("KEEPOUT_ZONE_ENABLED", str(flag(given, "use_keepout_zones")))
    text = text.replace("SPEED_ZONE_ENABLED", str(flag(given, "use_speed_zones")))
    tree = yaml.safe_load(text)
    if not isinstance(tree, dict):
        raise ValueError(f"{given['params_file']} is not a ROS 2 parameter file")
    for _, parameters in sections_of(tree):
        if "use_sim_time" in parameters:  # older files have it in every section, where it would count over ours
            parameters["use_sim_time"] = flag(given, "use_sim_time")
    return tree


def sections_of(tree: Tree, name: str = "") -> Iterator[tuple[str, Tree]]:
    """Each node's name, with its parameters."""
    for key, value in tree.items():
        if key == "ros__parameters":
            yield name, value or {}
        elif isinstance(value, dict):
            yield from sections_of(value, f"{name}/{key}")


def under_namespace(tree: Tree, namespace: str) -> Tree:
    """Names that already reach into the namespace, by a wildcard or in full, stay as they are."""
    root = namespace.strip("/")
    if not root:
        return tree
    kept = {key: value for key, value in tree.items() if f"{key.strip('/')}/".startswith(("*", f"{root}/"))}
    moved = {key.strip("/"): value for key, value in tree.items() if key not in kept}
    return kept | {root: kept.get(root, {}) | moved} if moved else kept


def servers_to_start(in_file: set[str], skipped: list[str]) -> list[str]:
    if unknown := set(skipped) - set(SERVERS):
        raise ValueError(f"skip_servers: there is no {', '.join(sorted(unknown))}; choose from {', '.join(SERVERS)}")
    return [name for name in SERVERS if name in in_file | NEEDED_BY_STOCK_TREES and name not in skipped]


def velocity_remappings(servers: list[str], sections: dict[str, Tree]) -> dict[str, list[tuple[str, str]]]:
    """Commands reach cmd_vel through the smoother and then the monitor, or through whichever of them runs."""
    smoothed = "cmd_vel"
    if "collision_monitor" in servers:
        smoothed = sections["collision_monitor"].get("cmd_vel_in_topic", "cmd_vel_smoothed")
    raw = [("cmd_vel", "cmd_vel_nav" if "velocity_smoother" in servers else smoothed)]
    return {
        "controller_server": raw,
        "behavior_server": raw,
        "velocity_smoother": [*raw, ("cmd_vel_smoothed", smoothed)],
    }


def planner_parameters(given: Tree) -> list[Tree]:
    """Only those that were given, so that the parameter file may set the others."""
    texts = {"site": given["site"], "skip_layers": ",".join(names_in(given["skip_layers"]))}
    return [{name: ParameterValue(text, value_type=str)} for name, text in texts.items() if text]


def names_in(text: str) -> list[str]:
    """Takes `a,b` or `[a, b]`."""
    return [name.strip("'\"") for name in text.strip("[]").replace(",", " ").split()]


def flag(given: Tree, name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    return given[name].lower() in ("true", "1")
