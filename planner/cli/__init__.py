"""The `planner` command. Each subcommand is a module with `run(args)`, imported only when it is asked for."""

from __future__ import annotations

import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from planner.base.errors import InputError, PlannerFault, PlanningError
from planner.cli.arguments import parse
from planner.cli.console import BAD_INPUT, BROKEN_PIPE, FAULT, INTERRUPTED, NO_PLAN, say


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, by default this process's own, and returns its exit status."""
    if argv is not None:
        return _run(argv)
    # Importing Numba makes a great many objects and next to no garbage. Collecting, then and at exit, only delays.
    gc.set_threshold(200_000)
    if sys.argv[1:2] == ["plan"]:
        gc.disable()  # after one query the process ends, and compiling for it would set off several collections
    sys.unraisablehook = _heed_lost_interrupt
    status = _run(sys.argv[1:])
    if status in (INTERRUPTED, BROKEN_PIPE):
        os._exit(status)  # a normal exit would wait for a thread that is compiling, or flush the broken pipe again
    gc.freeze()
    return status


def _heed_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Ctrl-C during compiling often lands in a callback from LLVM, which cannot pass it on."""
    if lost.exc_type is KeyboardInterrupt:
        say("interrupted")
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(lost)


def _run(argv: Sequence[str]) -> int:
    try:
        args = parse(argv)
        with _notices():
            return int(import_module(f"planner.cli.{args.command}").run(args))
    except InputError as error:
        say(str(error))
        return BAD_INPUT
    except MemoryError:
        say("there is not enough memory for this input")
        return BAD_INPUT
    except PlanningError as error:
        say(f"no plan: {error} [{error.reason}]")
        return NO_PLAN
    except PlannerFault as fault:
        say(f"a fault in the planner: {fault}")
        return FAULT
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE


@contextmanager
def _notices() -> Iterator[None]:
    """Shows the library's notices on standard error."""
    logger, handler = logging.getLogger("planner"), logging.StreamHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
