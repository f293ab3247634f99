"""What a command tells its caller: results on standard output, remarks on standard error, and an exit status."""

from __future__ import annotations

import io
import sys

from planner.base.errors import InputError

DONE, NO_PLAN, BAD_INPUT, FAULT = 0, 1, 2, 3
INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def say(remark: str) -> None:
    print(remark, file=sys.stderr, flush=True)


def show(result: str) -> None:
    """Writes the bytes that a file would hold, whatever the terminal's encoding."""
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
        print(result, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"standard output: {error.strerror}") from None


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
