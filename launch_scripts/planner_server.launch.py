"""ROS 2: `ros2 launch octile_planner planner_server.launch.py config:=robot.yaml`. See docs/ros.md."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PARAMETERS = {
    "config": ("", str, "our configuration file, or a Nav2 parameter file"),
    "map_file": ("", str, "a map to load and publish, in place of listening for one"),
    "robot_base_frame": ("", str, "the TF frame that plans start from; by default the stack's, or base_link"),
    "site": ("", str, "a site file"),
    "skip_layers": ("", str, "costmap layers to plan without, parted by spaces"),
    "autostart_node": ("true", bool, "false leaves configuring and activating to a lifecycle manager"),
    "use_sim_time": ("false", bool, "follow /clock"),
}


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, _, description) in PARAMETERS.items()
    ]
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, (_, kind, _) in PARAMETERS.items()
    }
    node = Node(
        package="octile_planner",
        executable="planner_server",
        namespace=LaunchConfiguration("namespace"),
        parameters=[parameters],
        remappings=[("map", LaunchConfiguration("map_topic"))],
        output="screen",
    )
    return LaunchDescription(
        [
            *arguments,
            DeclareLaunchArgument("map_topic", default_value="map", description="a map, or a published costmap"),
            DeclareLaunchArgument("namespace", default_value="", description="the node's namespace"),
            node,
        ]
    )
