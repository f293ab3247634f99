"""Runs a file that imports ROS 2, with stand-ins for those packages."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

from tests.support import ROOT

_MODULES = """launch launch.actions launch.event_handlers launch.substitutions launch_ros.actions
    launch_ros.parameter_descriptions launch_ros.substitutions nav2_msgs nav2_msgs.msg nav2_msgs.srv geometry_msgs.msg
    nav_msgs.msg rclpy.qos std_msgs.msg planner.ros.ros2_support"""


def run_without_ros(path):
    """Returns the file's names."""
    with patch.dict(sys.modules, {name: MagicMock() for name in _MODULES.split()}):
        return SimpleNamespace(**runpy.run_path(str(ROOT / path)))
