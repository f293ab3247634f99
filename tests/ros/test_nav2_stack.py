"""Trips on `depot`, driven in real time by Nav2's own servers and stock trees, with our server planning.

`pytest -s` prints each trip's time, least gap and recoveries. The machine must be otherwise idle: the trees wait 20 ms
for any server to acknowledge a goal, and under load Nav2's own miss that too.
"""

import importlib
import math
import time

import numpy as np
import pytest

from tests.ros.floor import Floor
from tests.ros.harness import At, wait_until
from tests.support import needs_shared

pytest.importorskip("rclpy")
pytest.importorskip("nav2_msgs.action")
nav2 = importlib.import_module("tests.ros.nav2_stack")
pytestmark = [
    needs_shared,
    pytest.mark.skipif(bool(nav2.missing_packages()), reason=f"needs {', '.join(nav2.missing_packages())}"),
]

SUCCEEDED = 4
NORTH, WEST, SOUTH = math.pi / 2, math.pi, -math.pi / 2
# From the stock parameters.
RADIUS, TOP_SPEED, GOAL_TOLERANCE, PASSED_WITHIN, COSTMAP_SECONDS = 0.22, 0.5, 0.25, 0.7, 1.0
BOX = 3.7, 12.6, 4.3, 13.4


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    with importlib.import_module("tests.ros.ros2_client").ros2(tmp_path_factory.mktemp("ros2")):
        yield


@pytest.fixture(scope="class")
def stack(ros, request, tmp_path_factory):
    with nav2.running_stack(tmp_path_factory.mktemp("stack"), request.cls.setup_of_stack) as stack:
        yield stack


@pytest.fixture(scope="module")
def keepout():
    return Floor(nav2.KEEPOUT_MASK)


def arrive(stack, handle, goal):
    """Waits for a trip's end, judges it, and gives its points."""
    assert stack.outcome(handle).status == SUCCEEDED, stack.node.output[-3000:]
    trace = np.array(stack.robot.trace)
    points = trace[:, 1:3]
    gap = stack.robot.floor.distance(points) - RADIUS
    print(f" {np.ptp(trace[:, 0]):.1f} s, least gap {gap:.2f} m, {stack.recoveries} recoveries")
    assert gap > 0, "contact"
    assert math.dist(points[-1], goal[:2]) < GOAL_TOLERANCE + 0.05  # it rolls on while it brakes
    assert "Traceback" not in stack.node.output
    return points


def drive(stack, start, *goals, boxes=()):
    stack.set_scene(start, boxes)
    points = arrive(stack, stack.navigate(*goals), goals[-1])
    assert stack.recoveries == 0, stack.node.output[-3000:]
    return points


def drive_round(stack, start, goal, boxes=()):
    drive(stack, start, goal, boxes=boxes)
    assert stack.robot.floor.distance([start[:2], goal[:2]]) < RADIUS, "nothing was in the way"


def drive_through(stack, start, *goals):
    """The stock tree looks for passed poses only every 3 s, so the robot may be sent back to one."""
    points = drive(stack, start, *goals)
    distances = [np.linalg.norm(points - goal[:2], axis=1) for goal in goals]
    assert max(each.min() for each in distances) < PASSED_WITHIN
    visits = [each.argmin() for each in distances]
    assert visits == sorted(visits)


class TestStockStack:
    setup_of_stack = nav2.Setup()

    @pytest.mark.parametrize(
        ("start", "goal"),
        [
            pytest.param(At(6.2, 4), At(9, 4), id="a pillar"),
            pytest.param(At(12.4, 11.4), At(15.5, 11.4), id="a slanted pallet"),
            pytest.param(At(15.3, 7), At(16.9, 4.3, SOUTH), id="a crate's corner"),
            pytest.param(At(13.8, 3.2, NORTH), At(16.9, 4.3), id="a crate, by a narrow aisle"),
            pytest.param(At(19.7, 2.2, NORTH), At(21.2, 4.35), id="a corner between crates"),
            pytest.param(At(15.6, 10.45), At(18.9, 10.45), id="a rack's legs"),
            pytest.param(At(6.3, 0.7, WEST), At(8.9, 0.75), id="a buttress, from facing away"),
        ],
    )
    def test_the_robot_drives_round(self, stack, start, goal):
        drive_round(stack, start, goal)

    def test_the_robot_drives_round_an_unmapped_box(self, stack):
        drive_round(stack, At(2.2, 13), At(5.6, 13), [BOX])

    def test_the_robot_drives_round_a_box_that_comes_into_range_on_the_way(self, stack):
        drive_round(stack, At(8.2, 8), At(13.2, 8), [(11.5, 7.6, 12.0, 8.4)])

    def test_the_robot_drives_straight_where_a_box_has_left(self, stack):
        start, goal = At(5.6, 13, WEST), At(2.4, 13, WEST)
        stack.set_scene(start, [BOX])
        wait_until(lambda: np.abs(stack.plan(start, goal).poses[:, 1] - 13).max(initial=0) > 0.5, 10)
        stack.robot.floor.put([])
        time.sleep(2 * COSTMAP_SECONDS)
        points = arrive(stack, stack.navigate(goal), goal)
        assert np.abs(points[:, 1] - 13).max() < 0.2

    def test_the_robot_drives_through_poses(self, stack):
        drive_through(stack, At(6.3, 11.5, NORTH), At(7.6, 12.9), At(9.2, 11.5, SOUTH), At(7.6, 10.2, WEST))

    def test_a_robot_that_is_fenced_in_runs_its_recoveries_and_leaves_when_the_fence_does(self, stack):
        fence = [(9.9, 6.9, 12.1, 7.0), (9.9, 9.0, 12.1, 9.1), (9.9, 6.9, 10.0, 9.1), (12.0, 6.9, 12.1, 9.1)]
        goal, said = At(13.4, 8), len(stack.node.output)
        stack.set_scene(At(11, 8), fence)
        wait_until(lambda: stack.plan(None, goal).code == 208, 10)
        handle = stack.navigate(goal)
        stack.node.wait_until(lambda: "spin completed successfully" in stack.node.output[said:], 40)
        assert stack.robot.floor.distance(np.array(stack.robot.trace)[:, 1:3]) > RADIUS
        stack.robot.floor.put([])
        arrive(stack, handle, goal)
        assert stack.recoveries > 0

    def test_nav2s_smoother_checks_paths_against_our_costmap(self, stack):
        start, goal = At(2.2, 13), At(5.6, 13)
        stack.set_scene(start)
        straight = stack.ask(start, goal)
        wait_until(lambda: stack.smooth(straight).error_code == 0, 10)
        stack.robot.floor.put([BOX])
        wait_until(lambda: stack.smooth(straight).error_code == 503, 10)


class TestNamespacedStackWithFiltersOnSimulatedTime:
    setup_of_stack = nav2.Setup("robot1", filters=True, use_sim_time=True)

    @pytest.mark.parametrize(
        ("start", "goal"),
        [
            pytest.param(At(15.6, 8.6, SOUTH), At(18.9, 8.6, NORTH), id="the first rack"),
            pytest.param(At(22.7, 8.7, SOUTH), At(19.4, 8.7, NORTH), id="the second rack"),
            pytest.param(At(23.3, 12.4, NORTH), At(26.4, 12.4, SOUTH), id="the third rack"),
        ],
    )
    def test_the_whole_body_stays_out_of_the_keepout_zone_under(self, stack, keepout, start, goal):
        straight = [start[:2], goal[:2]]
        assert keepout.distance(straight) == 0
        assert stack.robot.floor.distance(straight) > 2 * RADIUS, "the map alone would force the detour"
        assert keepout.distance(drive(stack, start, goal)) > RADIUS

    def test_the_robot_is_slow_in_a_speed_zone_and_fast_after_it(self, stack):
        drive(stack, At(1.8, 8), At(7, 8))
        seconds, x, _, speed, _ = np.array(stack.robot.trace).T
        left, _, right, _ = nav2.SPEED_ZONE
        inside = (left < x) & (x < right)
        # The stock costmap looks at the robot's place once a second.
        settled = inside & (seconds > seconds[inside][0] + COSTMAP_SECONDS + 0.5)
        assert speed[settled].max() == pytest.approx(TOP_SPEED * nav2.ZONE_PERCENT / 100)
        assert speed[x < left].max() == speed[x > right].max() == pytest.approx(TOP_SPEED)

    def test_the_robot_drives_round_a_pillar(self, stack):
        drive_round(stack, At(22.6, 10.1, NORTH), At(22.6, 13.6, NORTH))

    def test_the_robot_drives_round_an_unmapped_box(self, stack):
        drive_round(stack, At(10, 3), At(13.4, 3), [(11.4, 2.6, 12.0, 3.4)])

    def test_the_robot_passes_between_a_box_and_a_keepout_zone(self, stack, keepout):
        start, goal = At(19.1, 8, NORTH), At(19.1, 11.6, NORTH)
        points = drive(stack, start, goal, boxes=[(19.0, 9.4, 20.3, 9.8)])
        assert keepout.distance(points) > RADIUS

    def test_the_robot_drives_through_poses(self, stack):
        drive_through(stack, At(10, 11), At(11.8, 11), At(11.8, 12.8, NORTH), At(10, 12.8, WEST))


class TestBringupWithAmclInANamespace:
    setup_of_stack = nav2.Setup(
        "robot2",
        changes=nav2.PURE_PURSUIT | {"amcl.set_initial_pose": True, "amcl.initial_pose": {"x": 2.0, "y": 2.0}},
        build=nav2.Build(error_m=None),
    )

    def test_the_robot_follows_waypoints(self, stack):
        handle = stack.follow_waypoints(At(5, 3), goal := At(5, 6, NORTH))
        ended = stack.outcome(handle)
        assert ended.status == SUCCEEDED and not ended.result.missed_waypoints, stack.node.output[-3000:]
        points = np.array(stack.robot.trace)[:, 1:3]
        assert math.dist(points[-1], goal[:2]) < 2 * GOAL_TOLERANCE and stack.robot.floor.distance(points) > RADIUS
