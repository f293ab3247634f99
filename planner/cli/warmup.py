"""`planner warmup`"""

from __future__ import annotations

import time
from argparse import Namespace

from planner.cli.console import DONE, say
from planner.cli.inputs import read_config
from planner.core import Planner
from planner.keepout import with_keepout
from planner.occupancy import OccupancyMap


def run(args: Namespace) -> int:
    config = read_config(args)
    chosen = args.config or args.set or args.algorithm
    room = OccupancyMap.from_ascii("... ... ..#")
    with_keepout(room, room)
    for algorithm in [config.algorithm] if chosen else ["astar", "hybrid"]:
        began = time.perf_counter()
        Planner(room, config.updated({"search.algorithm": algorithm})).warmup()
        say(f"{algorithm} is ready ({time.perf_counter() - began:.1f} s)")
    return DONE
