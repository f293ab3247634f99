from types import SimpleNamespace as Fields

import pytest

from planner.ros.messages import fill_path
from tests.ros import plain_messages
from tests.scenes import floor, planner_for


@pytest.mark.parametrize(("whole", "part"), [("sec", "nanosec"), ("secs", "nsecs")])
def test_each_pose_of_a_timed_path_is_stamped_with_its_time(whole, part):
    plan, path = planner_for(floor(5, 3), {"motion.max_speed": 1}).plan((1, 1), (4, 2)), plain_messages.path()
    path.header.stamp = Fields(**{whole: 100, part: 900_000_000})
    stamps = [vars(pose.header.stamp) for pose in fill_path(path, plan, plain_messages.pose_stamped).poses]
    assert [stamp[whole] + stamp[part] / 1e9 for stamp in stamps] == pytest.approx(100.9 + plan.times, abs=1e-8)
    assert vars(path.header.stamp) == stamps[0]
