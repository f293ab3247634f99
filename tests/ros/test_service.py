import gc
import math
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.registry import CPUDispatcher

from planner import InputError, OccupancyMap, Planner
from planner.ros.frames import FrameError
from planner.ros.service import PlanningService
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.ros.harness import ROOT, write_update
from tests.ros.plain_messages import stamped
from tests.support import cluttered_map, two_rooms

START, GOAL = stamped(1, 1), stamped(5, 1)


def serving(occupancy=None, frames=None, **parameters):
    """`frames` holds (x, y, yaw) in the map for each frame that TF knows."""

    def lookup(target, source, stamp):
        if source not in (frames or {}):
            raise FrameError(f"{source} does not exist")
        return plain.transform(*frames[source])

    service = PlanningService(NodeSettings.from_parameters({"transform_timeout": 0} | parameters), lookup)
    if occupancy:
        service.set_map(plain.grid(occupancy))
    return service


@pytest.fixture(scope="module")
def service():
    return serving(two_rooms(20))


def test_before_the_first_map_every_answer_says_so():
    service = serving()
    assert service.plan([GOAL], START).failure == service.plan_to_click(GOAL).failure == "no_map"
    check = service.check(plain.path([(1, 1, 0)]))
    assert (check.valid, check.checked) == (False, False)
    assert "no map has arrived" in check.message
    grid = plain.grid(two_rooms(20))
    grid.data[5] = 101
    service.set_map(grid)
    assert "refused: occupancy must be -1 or 0 to 100, not 101" in service.plan([GOAL], START).message


def test_a_stream_of_maps_gives_the_costs_of_fresh_planners():
    rng, service = np.random.default_rng(0), serving()
    for _ in range(20):
        occupancy = cluttered_map(rng, boxes=rng.integers(4))
        service.set_map(plain.grid(occupancy))
        if (reply := service.plan([GOAL], START)).plan:
            assert reply.plan.cost == pytest.approx(Planner(occupancy).plan((1, 1), (5, 1)).cost)
        else:
            assert Planner(occupancy).plan_many([((1, 1), (5, 1))])[0].reason == reply.failure


def test_an_update_off_the_map_is_logged_and_changes_nothing(service, caplog):
    service.update_map(write_update(SimpleNamespace(), np.full((200, 2), 100), 0, 60))
    assert "refused a map update" in caplog.text
    assert service.plan([GOAL], START).plan


def test_a_published_costmap_is_not_inflated_again():
    costs = Planner(two_rooms(12)).costmap.costs.astype(int)
    published = np.select([costs == 254, costs == 253, costs > 0], [100, 99, 1 + 97 * (costs - 1) // 251])
    plan = serving(OccupancyMap(published, 0.05), costmap={"already_inflated": True}).plan([GOAL], START).plan
    assert plan.cost == pytest.approx(Planner(two_rooms(12)).plan((1, 1), (5, 1)).cost, rel=0.02)


def test_plans_are_in_the_frame_of_the_map():
    service, grid = serving(), plain.grid(two_rooms(20))
    grid.header.frame_id = "/floor_2"
    service.set_map(grid)
    assert service.plan([stamped(5, 1, 0, "floor_2")], stamped(1, 1, 0, "floor_2")).frame_id == "floor_2"
    assert service.plan([GOAL], START).failure == "tf_error"


def test_a_transform_is_asked_for_at_the_poses_stamp_until_it_comes():
    asked = []

    def lookup(target, source, stamp):
        asked.append((target, source, stamp))
        if len(asked) < 3:
            raise FrameError("not yet")
        return plain.transform(4, 0)

    service, goal = PlanningService(NodeSettings(transform_timeout=60), lookup), stamped(1, 1, 0, "odom")
    service.set_map(plain.grid(two_rooms(20)))
    goal.header.stamp = 12.5
    assert service.plan([goal], START).plan.poses[-1] == pytest.approx((5, 1, 0))
    assert asked == [("map", "odom", 12.5)] * 3


def test_an_orientation_that_was_never_set_means_any_heading(service):
    goal = stamped(1, 3)
    goal.pose.orientation.w = 0.0
    assert service.plan([goal], START).plan.poses[-1, 2] == pytest.approx(math.pi / 2, abs=0.1)


def test_cancelling_and_running_out_of_time_are_told_apart(service):
    cancel = threading.Event()
    cancel.set()
    assert service.plan([GOAL], START, cancel=cancel).failure == "cancelled"
    late = serving(two_rooms(20), search={"timeout": 1e-9}).plan([GOAL], START)
    assert (late.error_code(), late.error_code(through_poses=True)) == (207, 307)


def test_a_fault_in_the_planner_becomes_a_reply(service, monkeypatch):
    monkeypatch.setattr(Planner, "plan", lambda *_, **__: 1 / 0)
    reply = service.plan([GOAL], START)
    assert (reply.failure, reply.error_code()) == ("internal_error", 200)


numbers = st.floats() | st.floats(0, 6)


@given(st.lists(st.tuples(numbers, numbers, st.floats(-9, 9)), max_size=4), numbers)
def test_no_request_is_a_fault_in_the_planner(service, poses, tolerance):
    reply = service.plan([stamped(*pose) for pose in poses], START, tolerance=tolerance)
    assert reply.failure != "internal_error"
    assert (reply.plan is None) == bool(reply.failure) == bool(reply.message)
    assert "fault" not in service.check(plain.path(poses)).message


def test_a_path_is_checked_between_its_poses_and_in_its_own_frame():
    service = serving(two_rooms(20), {"odom": (0, 1.5, 0)})
    assert not service.check(plain.path([(1, 0.5, 0), (5, 0.5, 0)])).valid
    assert service.check(plain.path([(1, 0.5, 0), (5, 0.5, 0)], "odom")).valid


def test_the_part_of_a_path_behind_the_robot_does_not_count():
    frames, path = {"base_link": (2, 1, 0)}, plain.path([(x, 1, 0) for x in np.arange(1, 5, 0.1)])
    service = serving(two_rooms(0), frames)
    (index,) = service.check(path).invalid_indices
    assert 2.6 < path.poses[index].pose.position.x < 2.9
    frames["base_link"] = 4, 1, 0
    assert service.check(path).valid


def test_our_own_plan_may_begin_by_backing_off_a_wall(service):
    plan = service.plan([GOAL], stamped(0.2, 1)).plan
    assert plan.escape_length > 0
    assert service.check(plain.path(plan.poses)).valid


def test_a_click_starts_at_the_robot_or_else_at_the_click_before():
    frames = {}
    service = serving(two_rooms(20), frames)
    assert "click again" in service.plan_to_click(stamped(3.05, 0.5)).message
    assert service.plan_to_click(GOAL).failure == "start_blocked"
    assert "click again" in service.plan_to_click(START).message
    assert service.plan_to_click(GOAL).plan.poses[0] == pytest.approx((1, 1, 0))
    assert service.plan_to_click(START).plan.poses[0] == pytest.approx((5, 1, 0))
    assert service.plan([GOAL]).failure == "tf_error"  # a robot is never given a plan from a click
    frames["base_link"] = 2, 3, 1
    assert service.plan_to_click(GOAL).plan.poses[0] == pytest.approx((2, 3, 1))


def compiled_kernels():
    kernels = [thing for thing in gc.get_objects() if issubclass(type(thing), CPUDispatcher)]
    return {(kernel.__module__, kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}


@pytest.mark.parametrize(("turning_radius", "strategy"), [(0, "astar"), (0.4, "astar"), (0, "hierarchical")])
def test_nothing_is_compiled_or_loaded_once_the_service_is_ready(turning_radius, strategy):
    code = f"""
from tests.ros.test_service import *
service = serving(robot={{"min_turning_radius": {turning_radius}}}, search={{"strategy": "{strategy}"}})
ready = compiled_kernels()
for door in 20, 6, 0, 20:
    service.set_map(plain.grid(two_rooms(door)))
    for start, goal in (START, GOAL), (stamped(0.2, 1), GOAL), (START, stamped(3.05, 0.5)):
        service.plan([goal], start), service.plan([START, goal], start, tolerance=0.5)
    service.check(plain.path([(1, 1, 0), (5, 1, 0)]))
from benchmarks.generated import generate
service.set_map(plain.grid(generate("maze", 800)))
assert service.plan([stamped(39, 39)], START).plan
assert ready and compiled_kernels() == ready, compiled_kernels() - ready
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_parameters_override_the_configuration_file_whether_nested_or_dotted():
    given = {"config": str(ROOT / "config" / "car.yaml"), "robot": {"padding": 0.07}, "search.timeout": 2, "other": 1}
    config = NodeSettings.from_parameters(given).config
    assert (config.algorithm, config.robot.padding, config.search.timeout) == ("hybrid", 0.07, 2)


@pytest.mark.parametrize(
    ("key", "value"), [("config", 3), ("transform_timeout", -1), ("planner_plugins", "A"), ("robot.radius", "wide")]
)
def test_a_bad_parameter_is_named(key, value):
    with pytest.raises(InputError, match=key):
        NodeSettings.from_parameters({key: value})


def test_a_timed_plan_from_the_robot_starts_at_its_latest_odometry():
    seconds, settings = [0.0], NodeSettings.from_parameters({"motion.max_speed": 1.0})
    service = PlanningService(settings, lambda *_: plain.transform(1, 2, 0), lambda: seconds[0])
    service.set_map(plain.grid(two_rooms(20)))

    def first_speed(forward, start=None, later=0.1):
        twist = SimpleNamespace(linear=SimpleNamespace(x=forward, y=0.0), angular=SimpleNamespace(z=0.0))
        service.odometry.take(SimpleNamespace(twist=SimpleNamespace(twist=twist)))
        seconds[0] += later
        reply = service.plan([stamped(5, 2, 0)], start)
        return reply.plan.speeds[0] if reply.plan else reply.error_code()

    assert first_speed(0.6) == pytest.approx(0.6)
    assert first_speed(0.6, start=stamped(1, 2, 0)) == first_speed(0.05, later=1) == 0
    assert (first_speed(0.6, later=1), first_speed(math.nan)) == (207, 200)
    assert first_speed(3.0) == 208


def test_the_odometry_topic_is_the_stacks_unless_it_is_given(tmp_path):
    (tmp_path / "nav2.yaml").write_text(
        "global_costmap: {global_costmap: {ros__parameters: {robot_radius: 0.2}}}\n"
        "bt_navigator: {ros__parameters: {odom_topic: /odometry/filtered}}\n"
        "velocity_smoother: {ros__parameters: {odom_topic: odom}}\n"
    )
    stack = {"config": str(tmp_path / "nav2.yaml")}
    topics = [NodeSettings.from_parameters(given).odom_topic for given in ({}, stack, stack | {"odom_topic": "wheels"})]
    assert topics == ["odom", "/odometry/filtered", "wheels"]
