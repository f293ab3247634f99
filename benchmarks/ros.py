"""Times a request's round trip through the real node of whichever ROS imports: `python -m benchmarks.ros`.

Node and client are two processes on loopback. Each figure is the mean over the queries in the best of three passes.
In ROS 2 it then times how soon goals are acknowledged, while scans, TF and the costmap's topics keep the node busy.
"""

import gc
import importlib.util
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import map_path, query_of, query_rows, robot_path
from benchmarks.measure import Targets
from planner import Config, Planner, load_map
from tests.ros.harness import At, Process
from tests.ros.stacks import nav2_file

MAPS = "depot", "warehouse"
PASSES = 3
GOALS, SCAN_SECONDS = 600, 0.05


def mean_ms(ask, queries):
    passes = []
    for _ in range(PASSES):
        began = time.perf_counter()
        sizes = [len(ask(start, goal).poses) for start, goal in queries]
        passes.append(time.perf_counter() - began)
        assert all(sizes), "a query failed"
    return 1e3 * min(passes) / len(queries)


def acknowledgements(ros, folder, targets):
    from nav2_msgs.msg import Costmap

    rng, done = np.random.default_rng(0), threading.Event()
    queries = [[At(*pose) for pose in query_of(row)] for row in query_rows("warehouse", "disc")]
    config = nav2_file(folder, {"always_send_full_costmap": True, "transform_tolerance": 1.0})
    with Process(ros.node_command("busy", map_file=map_path("warehouse"), config=config), folder / "node.txt") as node:
        client = ros.Client("busy", node)
        client.publish_transform("laser", At(0, 0, 0, "base_link"))
        costmaps = client.listen(Costmap, "global_costmap/costmap_raw", ros.LATCHED, read=lambda _: None)

        def sense():
            due = time.monotonic()
            while not done.wait((due := due + SCAN_SECONDS) - time.monotonic()):
                client.publish_scan(np.where(rng.random(1080) < 0.01, rng.uniform(1.5, 2.5, 1080), 9.0))
                client.publish_pose("base_link", queries[0][0])

        gc.freeze()  # the client's own pauses are not the node's
        (sensing := threading.Thread(target=sense)).start()
        goals, checks = [], []
        for number in range(GOALS):
            time.sleep(rng.uniform(0, 0.02))
            began = time.perf_counter()
            handle = client.send(*queries[number % len(queries)])
            goals.append(time.perf_counter() - began)
            path, began = client.outcome(handle).result.path, time.perf_counter()
            client.is_path_valid(path)
            checks.append(time.perf_counter() - began)
        done.set()
        sensing.join()
    assert len(costmaps) > 5, "the scans changed nothing"
    print(f"       medians: {1e3 * np.median(goals):.1f} ms for a goal, {1e3 * np.median(checks):.1f} for a check")
    targets.at_most("99% of goals are acknowledged within", 1e3 * np.percentile(goals, 99), 20, " ms")
    print(f"       99% of `is_path_valid` calls are answered within {1e3 * np.percentile(checks, 99):.1f} ms")


def main():
    targets = Targets()
    version = 2 if importlib.util.find_spec("rclpy") else 1
    ros = importlib.import_module(f"tests.ros.ros{version}_client")
    print(f"| ROS {version}, map | poses a path | `Planner.plan`, ms | round trip, ms | round trip of one pose, ms |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, getattr(ros, f"ros{version}")(Path(folder)):
        for name in MAPS:
            queries = [query_of(row) for row in query_rows(name, "disc")]
            planner = Planner(load_map(map_path(name)), Config.load(robot_path("disc")))
            poses = sum(len(planner.plan(*query).poses) for query in queries) / len(queries)
            direct = mean_ms(planner.plan, queries)
            command = ros.node_command(name, map_file=map_path(name), config=robot_path("disc"))
            with Process(command, Path(folder, "node.txt")) as node:
                client = ros.Client(name, node)
                trip = mean_ms(client.ask, [(At(*start), At(*goal)) for start, goal in queries])
                floor = mean_ms(client.ask, [(At(*start), At(*start)) for start, _ in queries])
            print(f"| {name} | {poses:.0f} | {direct:.2f} | {trip:.2f} | {floor:.2f} |")
        if version == 2:
            acknowledgements(ros, Path(folder), targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
