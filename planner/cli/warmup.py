"""`planner warmup`"""

from __future__ import annotations

import time
from argparse import Namespace

from planner.base.compile_team import run_with_all_cores
from planner.cli.console import DONE, say
from planner.cli.inputs import read_config
from planner.config.planners import PLANNERS
from planner.fleet import warmup as fleet
from planner.queries.warmup import warm_up_tasks


def run(args: Namespace) -> int:
    config = read_config(args)
    chosen = args.config or args.set or args.algorithm
    algorithms = [config.algorithm] if chosen else list(PLANNERS)
    variants: list[dict[str, float]] = [{}] if chosen else [{}, {"motion.max_speed": 1.0}]
    configs = [config.updated({"search.algorithm": name, **variant}) for name in algorithms for variant in variants]
    began = time.perf_counter()
    tasks = [task for each in configs for task in warm_up_tasks(each)]
    run_with_all_cores(tasks + [fleet.warm_up] * any(each.motion.max_speed for each in configs))
    say(f"{' and '.join(algorithms)} {'is' if chosen else 'are'} ready ({time.perf_counter() - began:.1f} s)")
    return DONE
