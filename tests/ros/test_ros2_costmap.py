"""The ROS 2 node's `global_costmap`, started as Nav2's bringup starts it: in a namespace, with TF remapped."""

import importlib

import numpy as np
import pytest

from planner import OccupancyMap
from tests.ros.harness import At, Process, write_grid, write_pose, write_transform
from tests.ros.scenarios import GOAL, OPEN, START, assert_safe
from tests.ros.stacks import nav2_file
from tests.ros.test_stack_service import FILTERS, TWO_PLANNERS

pytest.importorskip("rclpy")
services, messages, geometry, navigation, interfaces, standard, transforms = map(
    pytest.importorskip,
    [
        *("nav2_msgs.srv", "nav2_msgs.msg", "geometry_msgs.msg", "nav_msgs.msg"),
        *("rcl_interfaces.srv", "std_srvs.srv", "tf2_msgs.msg"),
    ],
)
Parameter = pytest.importorskip("rclpy.parameter").Parameter
ROBOT = At(0.725, 2.025)


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    client = importlib.import_module("tests.ros.ros2_client")
    with client.ros2(tmp_path_factory.mktemp("ros2")):
        yield client


@pytest.fixture
def client(ros, tmp_path, request):
    namespace = request.node.name[5:25]
    costmap = FILTERS | {"robot_radius": 0.3, "robot_base_frame": "base", "publish_frequency": 10.0}
    costmap["keepout_filter.enabled"] = False  # there is no plan while it lacks its mask
    file = nav2_file(tmp_path, costmap, TWO_PLANNERS, namespace)
    command = [*ros.node_command(namespace), "--params-file", file, "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    with Process(command, tmp_path / "node.txt") as node:
        client = ros.Client(namespace, node)
        move(ros, client, ROBOT)
        client.publish_map(OPEN)
        node.wait_until(lambda: len(client.plan(None, GOAL).poses))
        yield client
        client.close()
    assert "Traceback" not in node.output and "failed" not in node.output, node.output


def move(ros, client, at):
    frames = [write_transform(geometry.TransformStamped(), child, at) for child in ("base", "laser")]
    client.publish("tf_static", transforms.TFMessage(transforms=frames), ros.LATCHED)


def costs(client):
    costmap = client.call(services.GetCostmap, "global_costmap/get_costmap").map
    return np.array(costmap.data).reshape(costmap.metadata.size_y, costmap.metadata.size_x)


def set_parameter(client, node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return client.call(interfaces.SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]


def see(client, metres, cost=254):
    client.node.wait_until(lambda: client.publish_scan([metres]) or costs(client)[40, int(14.5 + 20 * metres)] == cost)


def test_bringups_file_gives_the_robot_its_planners_and_their_names(client):
    assert_safe(client.plan(None, GOAL), OPEN, ROBOT, GOAL, radius=0.31)
    assert len(client.plan(At(1, 2), At(5, 2), planner_id="Car").poses)
    for node, name, field, value in [
        ("planner_server", "planner_plugins", "string_array_value", ["Grid", "Car"]),
        ("global_costmap/global_costmap", "robot_radius", "double_value", 0.3),
    ]:
        (found,) = client.call(interfaces.GetParameters, f"{node}/get_parameters", names=[name]).values
        assert getattr(found, field) == value


def test_published_costs_follow_the_marks_through_updates(ros, client):
    grids = client.listen(navigation.OccupancyGrid, "global_costmap/costmap", ros.LATCHED)
    raws = client.listen(messages.Costmap, "global_costmap/costmap_raw", ros.LATCHED)
    updates = client.listen(
        importlib.import_module("map_msgs.msg").OccupancyGridUpdate, "global_costmap/costmap_updates"
    )
    client.node.wait_until(lambda: grids and raws)
    assert np.array_equal(raws[-1].data, costs(client).ravel())

    def shown():
        cells = np.array(grids[-1].data).reshape(80, 120)
        for each in updates[:]:
            cells[each.y : each.y + each.height, each.x : each.x + each.width].flat = each.data
        return cells

    assert np.array_equal(shown() == 100, OPEN.data == 100)
    for metres in 1.5, 1.0:
        see(client, metres)
        client.node.wait_until(lambda: np.array_equal(shown() == 100, costs(client) == 254))
    assert updates and updates[-1].width < 40
    footprints = client.listen(geometry.PolygonStamped, "global_costmap/published_footprint")
    corners = client.node.wait_until(lambda: footprints)[0].polygon.points
    assert [np.hypot(each.x - ROBOT.x, each.y - ROBOT.y) for each in corners] == pytest.approx([0.31] * 16, abs=1e-5)


def test_each_clearing_service_takes_its_own_part(client):
    near_the_first = write_pose(geometry.PoseStamped(), At(2.2, 2))
    for kind, name, fields, left in [
        ("ClearEntireCostmap", "entirely", {}, [False, False]),
        ("ClearCostmapAroundRobot", "around", {"reset_distance": 2.5}, [True, False]),
        ("ClearCostmapExceptRegion", "except", {"reset_distance": 2.5}, [False, True]),
        ("ClearCostmapAroundPose", "around_pose", {"reset_distance": 0.4, "pose": near_the_first}, [False, True]),
    ]:
        if hasattr(services, kind):
            client.publish_scan([9.0])
            for metres in 2.0, 1.5, 1.0, 0.5:
                see(client, metres)
            client.call(getattr(services, kind), f"global_costmap/clear_{name}_global_costmap", **fields)
            assert (costs(client)[40, [44, 34, 24]] == 254).tolist() == [*left, True]


@pytest.mark.skipif(not hasattr(services, "GetCost"), reason="only Jazzy has this form")
def test_a_cost_can_be_asked_for(client):
    def cost(**fields):
        return client.call(services.GetCost, "global_costmap/get_cost_global_costmap", **fields).cost

    assert [cost(x=2.8, y=1.0), cost(x=2.8, y=1.0, use_footprint=True), cost(x=-1.0)] == [253, 254, -1]


def test_the_body_and_the_planners_change_at_run_time(client):
    def passes():
        return bool(len(client.plan(At(1.5, 2), At(4.5, 2)).poses))

    costmap = "global_costmap/global_costmap"
    assert set_parameter(client, costmap, "robot_radius", 0.6).successful and not passes()
    refused = set_parameter(client, costmap, "footprint", "[[1, 1]]")
    assert not refused.successful and "footprint" in refused.reason
    corners = [geometry.Point32(x=x, y=y) for x, y in [(0.6, 0.2), (0.6, -0.2), (-0.6, -0.2), (-0.6, 0.2)]]
    client.publish("global_costmap/footprint", geometry.Polygon(points=corners))
    client.node.wait_until(passes, 400)
    assert not len(client.plan(At(1.5, 2), At(3.05, 0.7)).poses)
    assert set_parameter(client, "planner_server", "Grid.tolerance", 1.0).successful
    assert len(client.plan(At(1.5, 2), At(3.05, 0.7)).poses)


def test_a_layer_can_be_switched_off_and_on_again(client):
    see(client, 1.0)
    client.publish_update(np.full((2, 2), 100), 10, 90)
    client.node.wait_until(lambda: costs(client)[10, 90] == 254)
    assert set_parameter(client, "global_costmap/global_costmap", "obstacle_layer.enabled", False).successful
    assert costs(client)[40, 34] == 0
    assert set_parameter(client, "global_costmap/global_costmap", "obstacle_layer.enabled", True).successful
    see(client, 1.0)
    assert costs(client)[10, 90] == 254


def test_filters_close_a_door_and_limit_the_speed(ros, client):
    limits = client.listen(messages.SpeedLimit, "speed_limit", read=lambda limit: (limit.speed_limit, limit.percentage))
    assert client.call(standard.SetBool, "global_costmap/keepout_filter/toggle_filter", data=True).success
    for kind, scale, mask in [
        ("keepout", {"type": 0, "multiplier": 1.0}, OccupancyMap([[100], [100]], 0.5, (2.8, 1.5))),
        ("speed", {"type": 1, "base": 100.0, "multiplier": -1.0}, OccupancyMap([[60, 0]], 1.0, (0, 1.5))),
    ]:
        client.publish(
            f"{kind}_info", messages.CostmapFilterInfo(filter_mask_topic=f"{kind}_mask", **scale), ros.LATCHED
        )
        client.publish(f"{kind}_mask", write_grid(navigation.OccupancyGrid(), mask), ros.LATCHED)
    client.node.wait_until(lambda: limits and client.plan(START, GOAL).code in (208, None))
    move(ros, client, At(1.5, 2))
    client.node.wait_until(lambda: len(limits) > 1)
    assert limits == [(40, True), (0, False)]
    assert client.call(standard.SetBool, "global_costmap/keepout_filter/toggle_filter", data=False).success
    assert len(client.plan(START, GOAL).poses)


def test_a_binary_filter_speaks_and_a_stamped_footprint_is_heard(ros, start_node, tmp_path):
    horn = {"plugin": "nav2_costmap_2d::BinaryFilter", "filter_info_topic": "info"}
    config = nav2_file(tmp_path, {"filters": ["horn"], "horn": horn, "subscribe_to_stamped_footprint": True})
    with start_node("binary", config=config) as client:
        states = client.listen(importlib.import_module("std_msgs.msg").Bool, "binary_state", ros.LATCHED)
        client.publish_map(OPEN)
        client.publish_transform("base_link", ROBOT)
        client.node.wait_until(lambda: states)
        client.publish(
            "info", messages.CostmapFilterInfo(filter_mask_topic="mask", type=3, multiplier=1.0), ros.LATCHED
        )
        client.publish("mask", write_grid(navigation.OccupancyGrid(), OccupancyMap([[100]], 4.0)), ros.LATCHED)
        client.node.wait_until(lambda: [state.data for state in states] == [False, True])
        outlines = client.listen(geometry.PolygonStamped, "global_costmap/published_footprint")
        corners = [geometry.Point32(x=x, y=y) for x, y in [(0.2, 0.0), (-0.1, 0.1), (-0.1, -0.1)]]
        client.publish("global_costmap/footprint", geometry.PolygonStamped(polygon=geometry.Polygon(points=corners)))
        client.node.wait_until(lambda: outlines and len(outlines[-1].polygon.points) == 3)
