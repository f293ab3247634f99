"""How soon the ROS 2 node answers while a depth camera feeds it: `python -m benchmarks.clouds`.

Clouds of 640 by 480 points come at 15 Hz from a process of their own, on loopback. Behaviour trees wait 20 ms.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from nav2_msgs.srv import GetCostmap
from sensor_msgs.msg import PointCloud2, PointField

from benchmarks import datasets
from benchmarks.measure import Targets
from benchmarks.nav2 import queries_of
from benchmarks.sensors import CAMERA_HEIGHT, camera_frames, camera_keys
from planner import load_map
from tests.ros.harness import ROOT, At, Process, wait_until, write_cloud
from tests.ros.ros2_client import Client, node_command, ros2
from tests.ros.stacks import nav2_file

HERTZ, WAIT_MS, SHORT_POSES = 15, 20, 400


def publish_clouds():
    rclpy.init()
    node = rclpy.create_node("camera", namespace="clouds")
    publisher = node.create_publisher(PointCloud2, "scan", rclpy.qos.qos_profile_sensor_data)
    clouds = [
        write_cloud(PointCloud2(), PointField, points + (0, 0, CAMERA_HEIGHT), "base_link")
        for points in camera_frames()
    ]
    for frame in range(sys.maxsize):
        time.sleep(-time.monotonic() % (1 / HERTZ))
        cloud = clouds[frame % len(clouds)]
        cloud.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(cloud)


def timed(call, *arguments):
    began = time.perf_counter()
    return call(*arguments), 1e3 * (time.perf_counter() - began)


def measure(folder, requests):
    keys = camera_keys("VoxelLayer") | {"obstacle_layer.scan.sensor_frame": "camera", "publish_frequency": 1.0}
    keys["obstacle_layer.scan.expected_update_rate"] = 0.3  # so that plans fail if the clouds do not come
    command = node_command("clouds", config=nav2_file(folder, keys, {"costmap_update_timeout": 1.0}))
    camera = [sys.executable, "-m", "benchmarks.clouds", "--camera"]
    queries, rng, waits = queries_of("warehouse", "disc"), np.random.default_rng(0), []
    with Process(command, folder / "node.txt") as node, Process(camera, folder / "camera.txt", cwd=ROOT):
        client = Client("clouds", node)
        client.publish_transform("base_link", queries[0][0])
        client.publish_transform("camera", At(0, 0, 0, "base_link"), CAMERA_HEIGHT)
        client.publish_map(occupancy := load_map(datasets.map_path("warehouse")))
        wait_until(lambda: client.ask(*queries[1]).poses, 60, lambda: node.output)
        for index in range(requests):
            time.sleep(rng.uniform(0, 2 / HERTZ))
            handle, acknowledged = timed(client.send, None, queries[index % len(queries)][1])
            result = client.outcome(handle).result
            assert result.error_code != 207, result.error_msg
            if result.path.poses:
                time.sleep(rng.uniform(0, 2 / HERTZ))
                waits.append((acknowledged, timed(client.is_path_valid, result.path)[1], len(result.path.poses)))
        costs = np.array(client.call(GetCostmap, "global_costmap/get_costmap").map.data)
        assert (costs == 254).sum() > (occupancy.data == 100).sum(), "the camera marked nothing"
    return np.array(waits).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--camera", action="store_true", help="only publish the clouds")
    options, targets = parser.parse_args(), Targets()
    if options.camera:
        return publish_clouds()
    with tempfile.TemporaryDirectory() as folder, ros2(Path(folder)):
        *waits, poses = measure(Path(folder), options.requests)
    print(f"{len(poses)} paths, with a median of {np.median(poses):.0f} poses")
    short_ms = waits[1][poses <= SHORT_POSES]
    share = np.mean(short_ms <= WAIT_MS)
    print(f"`is_path_valid` for the {len(short_ms)} of up to {SHORT_POSES} poses: {share:.0%} in time")
    for what, ms in zip(("goals acknowledged", "`is_path_valid` answered"), waits):
        spread = f"median {np.median(ms):.1f} ms, 99th percentile {np.percentile(ms, 99):.1f}"
        targets.at_least(f"{what} within {WAIT_MS} ms ({spread})", 100 * np.mean(ms <= WAIT_MS), 99, "%")
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
