"""Stopwatches, tables and targets."""

import math
import time
from collections import Counter


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def best_seconds(calls, passes=3):
    """The least time of each call. They take turns, so that a noisy moment falls on all of them."""
    return [min(times) for times in zip(*([seconds(call) for call in calls] for _ in range(passes)))]


def plan_all(planner, queries):
    for start, goal in queries:
        planner.plan(start, goal)


def figure(value):
    """Three digits, and never an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value) or 1)))}f}"


def markdown_table(header, rows):
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(c if isinstance(c, str) else figure(c) for c in line)} |\n" for line in lines)


class Targets:
    """Prints each target as met or missed. `status` is the exit status: 1 if any was missed."""

    status = 0

    def at_least(self, what, value, target, unit="x"):
        self._report(value >= target, what, value, f"at least {target:g}", unit)

    def at_most(self, what, value, target, unit="x"):
        self._report(value <= target, what, value, f"at most {target:g}", unit)

    def _report(self, met, what, value, wanted, unit):
        print(f"{'met   ' if met else 'MISSED'} {what}: {figure(value)}{unit} ({wanted}{unit})", flush=True)
        self.status |= not met


def report_faults(scenes):
    """Prints the faults and a count of each kind of answer, and gives the exit status.

    `scenes` yields each scene's seed, with the kind of answer and the faults for each of its queries.
    """
    kinds = Counter()
    for seed, outcomes in scenes:
        for number, (kind, faults) in enumerate(outcomes):
            kinds.update([kind, *["FAULT"][: len(faults)]])
            if faults:
                print(f"scene {seed}, query {number}, {kind}: {faults}", flush=True)
    print(", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    return int("FAULT" in kinds)
