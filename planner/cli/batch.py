"""`planner batch`"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import closing, contextmanager

from planner.base.errors import InputError, PlannerFault, shown
from planner.batch import Result, solve_each
from planner.cli.batch_folder import FAULTY, SOLVED, BatchFolder
from planner.cli.console import DONE, FAULT, NO_PLAN, counted, say
from planner.cli.inputs import check_outputs, make_planner, read_site
from planner.cli.sheets import read_queries
from planner.core import Planner
from planner.plans.plan import Plan

_CONNECT_SECONDS = 10
_FIELDS_THAT_REPAY = 30  # preparing costs about a dozen searches of the whole map, and saves over half of the rest
_MOST_PREPARED_CELLS = 20_000_000  # beyond this, its memory and the wait for Ctrl-C are too much to take unasked


def run(args: Namespace) -> int:
    from tqdm import tqdm

    queries = read_queries(args.queries, read_site(args))
    planner = make_planner(args)
    folder = BatchFolder(args.output, planner, queries, args.format)
    check_outputs(args, folder.replaceable_files())
    if args.resume:
        folder.resume()
    waiting = folder.waiting()
    with _executor(args.scheduler) as executor, folder.recording() as record:
        results = solve_each(planner, ((queries[row].start, queries[row].goal) for row in waiting), executor=executor)
        skipped = len(queries) - len(waiting)
        bar = tqdm(total=len(queries), initial=skipped, unit="plan", leave=False, disable=not sys.stderr.isatty())
        with closing(results), bar:
            for row, result in zip(waiting, results if executor else _preparing(planner, results, len(waiting))):
                record(row, result)
                if isinstance(result, PlannerFault):
                    bar.write(f"a fault in the planner, for {shown(queries[row].name)}: {result}", sys.stderr)
                bar.update()
    statuses = folder.finish()
    solved = statuses.pop(SOLVED, 0)
    facts = [f"planned {solved:,} of {counted(len(queries), 'query', 'queries')}"]
    facts += [f"{count:,} {reason}" for reason, count in statuses.most_common()]
    facts += [f"{skipped:,} finished before"] if skipped else []
    say(f"{', '.join(facts)}; see {folder.summary}")
    return FAULT if FAULTY in statuses else NO_PLAN if statuses else DONE


def _preparing(planner: Planner, results: Iterator[Result], count: int) -> Iterator[Result]:
    """Passes results on, and prepares the planner once they show that the queries to come will repay it."""
    cells, expansions = planner.map.data.size, 0
    for done, result in enumerate(results, 1):
        yield result
        if isinstance(result, Plan) and result.bound == 1:  # only optimal searches use landmarks
            expansions += result.expansions
        expected = expansions / done * (count - done)
        if cells <= min(expansions, _MOST_PREPARED_CELLS) and expected > _FIELDS_THAT_REPAY * cells:
            planner.prepare()
            break
    yield from results


@contextmanager
def _executor(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler {shown(address)} cannot be reached: {' '.join(str(error).split())}") from None
    with client:
        if not client.nthreads():
            say("the cluster has no workers yet; waiting for one")
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, distributed.KilledWorker, ImportError, ConnectionError) as error:
            why = " ".join(str(error).split()) or "the connection was lost"
            raise InputError(f"the cluster at {shown(address)} failed: {why}; --resume goes on from here") from None
