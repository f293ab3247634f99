"""Small parameter files of Nav2 and move_base, and a service that is configured from one."""

import copy
import math

import shapely
import yaml

from planner.ros.frames import FrameError
from planner.ros.service import PlanningService
from planner.ros.settings import NodeSettings
from tests.ros import plain_messages as plain
from tests.support import two_rooms

LASER = {"topic": "scan", "data_type": "LaserScan", "clearing": True, "max_obstacle_height": 2.0}
BOX = shapely.box(1.9, 1.6, 2.3, 2.4)
"""It stands before the door of `two_rooms`."""
WALLS = shapely.box(0.05, 0.05, 5.95, 3.95).exterior

_COSTMAP = {
    "robot_radius": 0.2,
    "track_unknown_space": True,
    "plugins": ["static_layer", "obstacle_layer", "inflation_layer"],
    "obstacle_layer": {"plugin": "nav2_costmap_2d::ObstacleLayer", "observation_sources": "scan", "scan": LASER},
}


def nav2_file(folder, costmap=None, server=None, namespace="", controller=None):
    """`costmap`, `server` and `controller` hold dotted keys, which are written as groups."""
    nodes = {
        "global_costmap/global_costmap": copy.deepcopy(_COSTMAP),
        "planner_server": {"costmap_update_timeout": 0.05},
    } | ({"controller_server": {}} if controller else {})
    for parameters, changes in zip(nodes.values(), (costmap, server, controller)):
        for key, value in (changes or {}).items():
            *groups, last = key.split(".")
            group = parameters
            for name in groups:
                group = group.setdefault(name, {})
            group[last] = copy.deepcopy(value)
    path = folder / "nav2_params.yaml"
    path.write_text(yaml.safe_dump({f"{namespace}/{node}": {"ros__parameters": keys} for node, keys in nodes.items()}))
    return str(path)


def move_base_file(folder, kind="ObstacleLayer", keys=None):
    kinds = {"static": "StaticLayer", "obstacle": kind, "inflation": "InflationLayer"}
    layers = [{"name": name, "type": f"costmap_2d::{each}"} for name, each in kinds.items()]
    obstacle = {"observation_sources": "scan", "obstacle_range": 3.0, "raytrace_range": 3.5, "scan": LASER} | (
        keys or {}
    )
    path = folder / "global_costmap.yaml"
    path.write_text(yaml.safe_dump({"global_costmap": {"robot_radius": 0.2, "plugins": layers, "obstacle": obstacle}}))
    return str(path)


class Robot:
    """A service with a clock and frames that the test moves. Each frame is x, y, yaw and perhaps z.

    With an `occupancy` of False, no map comes.
    """

    def __init__(self, config, occupancy=None, **parameters):
        self.seconds, self.frames = (
            100.0,
            {"base_link": (0.7, 2, 0), "laser": (0.7, 2, 0, 0.3), "camera": (0.7, 2, 0, 1)},
        )
        settings = NodeSettings.from_parameters({"config": config, "transform_timeout": 0} | parameters)
        self.service = PlanningService(settings, self._lookup, lambda: self.seconds)
        if occupancy is not False:
            self.service.set_map(plain.grid(occupancy or two_rooms(20)))

    def _lookup(self, target, source, stamp):
        if source not in self.frames:
            raise FrameError(f"{source} does not exist")
        found = plain.transform(*self.frames[source][:3])
        found.translation.z = (*self.frames[source], 0)[3]
        return found

    def sense(self, message, source="scan"):
        (sensor,) = [each for each in self.service.settings.layers.sensors if each.name == source]
        self.service.observe(sensor, message)

    def plan(self, *goal, **options):
        return self.service.plan([plain.stamped(*(goal or (5, 2)))], **options)

    def cost(self, x, y):
        costs, layout, _ = self.service.costmap()
        row, column = (math.floor((at - edge) / layout.resolution) for at, edge in zip((y, x), layout.origin[1::-1]))
        assert 0 <= row < costs.shape[0] and 0 <= column < costs.shape[1]
        return costs[row, column]

    def marks(self):
        """The centres of the lethal cells that `two_rooms` does not have."""
        rows, columns = ((self.service.costmap().costs == 254) & (two_rooms(20).data != 100)).nonzero()
        return sorted(
            (round(0.05 * x + 0.025, 3), round(0.05 * y + 0.025, 3)) for x, y in zip(columns.tolist(), rows.tolist())
        )
