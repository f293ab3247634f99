"""Times a request's round trip through the real node of whichever ROS imports: `python -m benchmarks.ros`.

Node and client are two processes on loopback. Each figure is the mean over the queries in the best of three passes.
"""

import importlib.util
import tempfile
import time
from pathlib import Path

from benchmarks.datasets import map_path, query_of, query_rows, robot_path
from planner import Config, Planner, load_map
from tests.ros.harness import At, Process

MAPS = "depot", "warehouse"
PASSES = 3


def mean_ms(ask, queries):
    passes = []
    for _ in range(PASSES):
        began = time.perf_counter()
        sizes = [len(ask(start, goal).poses) for start, goal in queries]
        passes.append(time.perf_counter() - began)
        assert all(sizes), "a query failed"
    return 1e3 * min(passes) / len(queries)


def main():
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


if __name__ == "__main__":
    main()
