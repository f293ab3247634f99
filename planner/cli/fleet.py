"""`planner fleet`"""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from planner.base import values
from planner.base.files import naming, replacing
from planner.cli.batch_folder import file_names
from planner.cli.console import DONE, counted, say
from planner.cli.inputs import check_outputs, make_planner, read_config, read_site
from planner.cli.sheets import read_jobs, text_cell
from planner.fleet import Fleet, plan_fleet


def run(args: Namespace) -> int:
    gap, jobs, folder = values.metres("--gap", args.gap), read_jobs(args.queries, read_site(args)), Path(args.output)
    queries, config_paths = [job.query for job in jobs], dict.fromkeys(job.config_path for job in jobs)
    configs = {
        path: read_config(Namespace(**vars(args) | {"config": [path]}) if path else args) for path in config_paths
    }
    names, files = [query.name for query in queries], file_names(queries, ".csv" if args.format == "csv" else ".yaml")
    with naming(args.output):
        os.makedirs(args.output, exist_ok=True)
    outputs = [folder / name for name in (*files, "orders.csv", "summary.csv")]
    check_outputs(
        Namespace(**vars(args) | {"config": [*args.config, *filter(None, config_paths)]}), [*outputs, args.gif]
    )
    planners = {path: make_planner(args, config) for path, config in configs.items()}
    with tqdm(total=len(jobs), unit="robot", leave=False, disable=not sys.stderr.isatty()) as bar:

        def progress(stage: str, done: int) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(done - bar.n)

        trips = [(planners[path], query.start, query.goal) for query, path in jobs]
        fleet = plan_fleet(trips, gap, names=names, progress=progress)
    texts = [plan.dumps(args.format) for plan in fleet.plans]
    texts += ["\n".join(lines) + "\n" for lines in (_orders(fleet, names), _summary(fleet, names, files))]
    with ExitStack() as drafts:  # plans of two runs would not fit together, so none is replaced until all are written
        for path, text in zip(outputs, texts):
            drafts.enter_context(replacing(path)).write_bytes(text.encode())
    if args.gif is not None:
        from planner.picture.film import draw_film

        draw_film(args.gif, trips[0][0], fleet.plans, names)
    last_seconds = max(plan.duration or 0 for plan in fleet.plans)
    say(
        f"planned {counted(len(jobs), 'robot')} with {counted(len(fleet.orders), 'order')}; the last arrives after "
        f"{last_seconds:.1f} s, and none more than {max(*fleet.delays, 0):.1f} s later than alone; see {outputs[-1]}"
    )
    return DONE


def _orders(fleet: Fleet, names: Sequence[str]) -> Iterator[str]:
    yield "robot,waypoint,other,other_waypoint"
    for robot, waypoint, other, other_waypoint in fleet.orders:
        yield f"{text_cell(names[robot])},{waypoint},{text_cell(names[other])},{other_waypoint}"


def _summary(fleet: Fleet, names: Sequence[str], files: Sequence[str]) -> Iterator[str]:
    yield "name,file,length,duration,delay,waits"
    for robot, (name, file, plan, delay) in enumerate(zip(names, files, fleet.plans, fleet.delays)):
        waits = "; ".join(
            f"{seconds:.1f} s at ({x:.2f}, {y:.2f})" + ("" if other is None else f" for {names[other]}")
            for waiting, _, seconds, (x, y), other in fleet.waits
            if waiting == robot
        )
        figures = f"{plan.length:.3f},{plan.duration:.3f},{max(delay, 0):.3f}"
        yield f"{text_cell(name)},{text_cell(file)},{figures},{text_cell(waits)}"
