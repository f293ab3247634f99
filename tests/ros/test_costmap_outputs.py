"""What the ROS 2 node publishes about its costmap, without ROS."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from tests.ros.stacks import Robot, nav2_file
from tests.ros.without_ros import run_without_ros


def test_the_published_footprint_has_the_stamp_of_its_pose(tmp_path):
    class Moving(Robot):
        def _lookup(self, target, source, stamp):
            self.frames["base_link"] = 1.0 if stamp == "the pose's" else 1.5, 2, 0
            return super()._lookup(target, source, stamp)

    module, node = run_without_ros("planner/ros/ros2_costmap_outputs.py"), MagicMock()
    node.lookup_stamped.return_value = SimpleNamespace(header=SimpleNamespace(stamp="the pose's"))
    module.Point32.side_effect = SimpleNamespace
    outputs = module.CostmapOutputs(node, Moving(nav2_file(tmp_path)).service, None, str, publishes_costs=False)
    outputs._publish_at_robot()
    (message,) = outputs._footprints.publish.call_args.args
    assert (message.header.stamp, message.header.frame_id) == ("the pose's", "map")
    assert max(point.x for point in message.polygon.points) == pytest.approx(1.21, abs=0.01)
