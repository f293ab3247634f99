"""A small fleet that meets every kernel of its own."""

from __future__ import annotations

import numpy as np

from planner.config.settings import Config
from planner.core import Planner
from planner.fleet.conflict import conflicts
from planner.fleet.planning import plan_among
from planner.fleet.tracks import Track
from planner.maps.occupancy import OccupancyMap


def warm_up() -> None:
    """The kernels are the same for every robot."""
    planner = Planner(OccupancyMap(np.zeros((60, 100)), 0.1), Config().updated({"motion.max_speed": 1}))
    standing = Track([0], [(5, 3)], 0.3)
    conflicts([plan_among(planner, (1, 3, 0), (9, 3), [standing], velocity=(0.5, 0, 0)), standing], gap=2)
