"""ROS 2: localisation or SLAM from nav2_bringup, and navigation.launch.py. See docs/ros.md.

ros2 launch octile_planner bringup.launch.py map:=depot.yaml params_file:=nav2_params.yaml
"""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace
from nav2_common.launch import ReplaceString

ARGUMENTS = {
    "map": ("", "the map's YAML file; by default that of map_server's parameters"),
    "slam": ("false", "build the map with slam_toolbox, in place of map_server and AMCL"),
    "use_localization": ("true", "false starts neither"),
    "keepout_mask": ("", "a mask for the keepout filter, where nav2_bringup can serve one"),
    "speed_mask": ("", "the same for the speed filter"),
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    navigation = IncludeLaunchDescription(str(Path(__file__).with_name("navigation.launch.py")))
    return LaunchDescription([*arguments, navigation, OpaqueFunction(function=start_the_rest)])


def start_the_rest(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations

    def is_on(name: str) -> bool:
        return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))

    parts = ["slam" if is_on("slam") else "localization"] * is_on("use_localization")
    parts += [f"{kind}_zone" for kind in ("keepout", "speed") if given[f"{kind}_mask"] and is_on(f"use_{kind}_zones")]
    # Made absolute, so that it is not doubled in the releases whose files push it themselves.
    namespace = f"/{(given['namespace'] or given.get('ros_namespace', '')).strip('/')}".rstrip("/")
    arguments = {
        "namespace": namespace,
        "params_file": ReplaceString(given["params_file"], {"<robot_namespace>": namespace}),
        "use_composition": "False",
    }
    folder = Path(get_package_share_directory("nav2_bringup"), "launch")
    includes = [
        IncludeLaunchDescription(str(folder / f"{part}_launch.py"), launch_arguments=arguments.items())
        for part in parts
    ]
    return [GroupAction([PushRosNamespace(namespace), include]) for include in includes]
