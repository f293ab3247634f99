"""`planner warmup`"""

from __future__ import annotations

import time
from argparse import Namespace

from planner.cli.console import DONE, say
from planner.cli.inputs import read_config
from planner.config.planners import PLANNERS
from planner.queries.warmup import warm_up


def run(args: Namespace) -> int:
    config = read_config(args)
    chosen = args.config or args.set or args.algorithm
    for algorithm in [config.algorithm] if chosen else PLANNERS:
        began = time.perf_counter()
        warm_up(config.updated({"search.algorithm": algorithm}))
        if not chosen:
            warm_up(config.updated({"search.algorithm": algorithm, "motion.max_speed": 1.0}))
        say(f"{algorithm} is ready ({time.perf_counter() - began:.1f} s)")
    return DONE
