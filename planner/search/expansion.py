"""The one grid search: best-first over a queue of buckets, from a root outwards, resumable at any time.

A cell's *label* is `base` plus the cost of the best way found from the root. Raising `base` forgets every label at
once, because older ones then read as enormous unsigned costs.

Where a cell's whole neighbourhood costs the same, a straight step need only go on straight, and a diagonal one on
diagonally or along its two sides: any other step is matched by a way that avoids this cell. Straight steps therefore
run along such floor as rays, which touch neither the queue nor the heuristic.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from planner.arrays import Bytes, Floats, Ints, Longs, Points, Shorts
from planner.jit import inlined, kernel, unsigned
from planner.search.landmarks import LANDMARKS
from planner.search.moves import ALONE, COLUMN_STEPS, ROW_STEPS, UNIFORM, UNIT

SETTLED, EXHAUSTED, PAUSED, QUEUE_FULL, BUCKETS_FULL = range(5)
UNLABELLED = 1 << 62
# The slots of `Frontier.state`
BASE, HIGHEST_COST, CURSOR, LAST_BUCKET, FREE_ENTRY, USED_ENTRIES, EXPANSIONS = range(7)

RAY_CELLS = 16
_FROM_ROOT = 8
_CELL_BITS, _LINK_SHIFT = 29, 33


def _successor_table() -> Bytes:
    """The directions worth trying, by a cell's moves and the direction in which it was entered."""

    def fan(heading: int, width: int) -> int:
        return sum(1 << (heading + turn) % 8 for turn in range(-width, width + 1))

    # The three cells behind are next to the parent, which reaches them more cheaply.
    table = np.arange(256)[:, None] & [*(fan(heading, 2) for heading in range(8)), *[255] * 8]
    table[UNIFORM] = [*(fan(heading, heading % 2) for heading in range(8)), *[255] * 8]
    table[ALONE] = 0
    return table.astype(np.uint8)


_SUCCESSORS = _successor_table()
_COLUMN_STEPS, _ROW_STEPS = np.array(COLUMN_STEPS), np.array(ROW_STEPS)


class Lattice(NamedTuple):
    """A GridGraph's arrays, flat."""

    costs: Bytes
    moves: Bytes
    half_steps: Longs
    offsets: Longs
    columns: int


class Guide(NamedTuple):
    """The order of the search: by `cost + weight * estimate`, or by the estimate alone when greedy."""

    row: int
    column: int
    per_long_side: int
    per_short_side: int
    per_crow_flight: int
    weight: float
    is_greedy: bool
    landmarks: Shorts
    quantum: int
    """0 without landmarks."""
    bucket_shift: int


class Frontier(NamedTuple):
    labels: Longs
    heads: Ints
    """Each bucket's newest entry; 0 ends a list."""
    entries: Longs
    """Pairs: the cost when queued; then the cell, the direction it was entered in, and the next entry, packed."""
    state: Longs


@inlined
def cost_of(labels: Longs, base: int, cell: int) -> int:
    return int(np.int64(min(unsigned(labels[unsigned(cell)] - base), unsigned(UNLABELLED))))


@inlined
def priority(guide: Guide, columns: int, cost: int, row: int, column: int) -> int:
    across, along = abs(column - guide.column), abs(row - guide.row)
    estimate = guide.per_long_side * max(across, along) + guide.per_short_side * min(across, along)
    if guide.per_crow_flight:
        estimate = int(guide.per_crow_flight * math.sqrt(across * across + along * along))
    if guide.quantum:
        here, there = unsigned(row * columns + column), unsigned(guide.row * columns + guide.column)
        widest = np.uint16(0)
        for landmark in range(LANDMARKS):
            a, b = guide.landmarks[here, landmark], guide.landmarks[there, landmark]
            widest = max(widest, np.uint16(max(a, b) - min(a, b)))
        estimate = max(estimate, (int(widest) - 1) * guide.quantum)
    if guide.weight != 1:
        estimate = int(estimate * guide.weight)
    return estimate if guide.is_greedy else cost + estimate


@inlined
def settled_below(guide: Guide, cursor: int) -> int:
    """A cell with less priority than this has its final cost, as has every cell on its cheapest ways."""
    # Rounded landmarks let the estimate fall by up to a quantum more than the steps cost.
    return (cursor << guide.bucket_shift) - 2 * guide.quantum


@kernel
def restart(lattice: Lattice, guide: Guide, frontier: Frontier, roots: Longs) -> None:
    """Forgets the last search, and queues the roots. The queue must have room for them."""
    labels, heads, entries, state = frontier
    for bucket in range(state[CURSOR], state[LAST_BUCKET] + 1):
        heads[bucket] = 0
    state[BASE] += state[HIGHEST_COST] + 1
    state[HIGHEST_COST], state[FREE_ENTRY] = 0, 0
    state[CURSOR], state[LAST_BUCKET], state[USED_ENTRIES] = len(heads), 0, len(roots) + 1
    for index, root in enumerate(roots):
        row, column = divmod(root, lattice.columns)
        bucket = min(priority(guide, lattice.columns, 0, row, column) >> guide.bucket_shift, len(heads) - 1)
        labels[root] = state[BASE]
        entries[index + 1, 0] = 0
        entries[index + 1, 1] = root | _FROM_ROOT << _CELL_BITS | np.int64(heads[bucket]) << _LINK_SHIFT
        heads[bucket] = index + 1
        state[CURSOR], state[LAST_BUCKET] = min(state[CURSOR], bucket), max(state[LAST_BUCKET], bucket)


@kernel
def expand(
    lattice: Lattice, guide: Guide, frontier: Frontier, watched: int, slack: int, limit: int, budget: int
) -> int:
    """Searches until `watched` (if not -1) is settled with `slack` to spare, or is known to cost over `limit`.

    It pauses after `budget` expansions, and returns early if the queue must grow.
    """
    costs, moves, half_steps, offsets, columns = lattice
    labels, heads, entries, state = frontier
    base, highest, cursor, last_bucket = state[BASE], state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET]
    free, used, expansions, outcome = state[FREE_ENTRY], state[USED_ENTRIES], 0, PAUSED
    watched_estimate = priority(guide, columns, 0, watched // columns, watched % columns) + slack
    # Greedy search keeps a cell's first label, or it would relabel whole dead ends over and over.
    kept = UNLABELLED // 2 if guide.is_greedy else 0
    while expansions < budget:
        while cursor <= last_bucket and heads[unsigned(cursor)] == 0:
            cursor += 1
        if cursor > last_bucket:
            outcome = EXHAUSTED
            break
        if watched >= 0:
            known = cost_of(labels, base, watched)
            if min(known, limit) + watched_estimate < settled_below(guide, cursor) or known < kept:
                outcome = SETTLED
                break
        if used + 8 > len(entries):
            outcome = QUEUE_FULL
            break
        if last_bucket == len(heads) - 1:
            outcome = BUCKETS_FULL
            break

        entry = unsigned(heads[unsigned(cursor)])
        cost, packed = entries[entry, 0], entries[entry, 1]
        heads[unsigned(cursor)] = packed >> _LINK_SHIFT
        entries[entry, 1], free = free, np.int64(entry)
        cell = packed & ((1 << _CELL_BITS) - 1)
        if labels[unsigned(cell)] != base + cost:
            continue
        expansions += 1
        row = np.int64(np.uint32(cell) // np.uint32(columns))
        column, own = cell - row * columns, costs[unsigned(cell)]
        ways = np.int64(_SUCCESSORS[moves[unsigned(cell)], unsigned(packed >> _CELL_BITS & 15)])
        while ways:
            heading = unsigned(trailing_zeros(ways))
            ways &= ways - 1
            offset, is_diagonal = offsets[heading], unsigned(heading & unsigned(1))
            reached = cell + offset
            half_step = half_steps[is_diagonal, costs[unsigned(reached)]]
            total = cost + half_steps[is_diagonal, own] + half_step
            if unsigned(labels[unsigned(reached)] - base) <= unsigned(total + kept):
                continue
            labels[unsigned(reached)] = base + total
            steps, is_spent = 1, False
            if not is_diagonal and not kept:
                while steps < RAY_CELLS and moves[unsigned(reached)] == UNIFORM:
                    if unsigned(labels[unsigned(reached + offset)] - base) <= unsigned(total + 2 * half_step):
                        is_spent = True
                        break
                    reached, total, steps = reached + offset, total + 2 * half_step, steps + 1
                    labels[unsigned(reached)] = base + total
                expansions += steps - 1
            highest = max(highest, total)
            if is_spent:
                continue

            rank = priority(
                guide, columns, total, row + steps * _ROW_STEPS[heading], column + steps * _COLUMN_STEPS[heading]
            )
            # The last bucket takes whatever does not fit; too early a turn costs time, never exactness.
            bucket = min(rank >> guide.bucket_shift, len(heads) - 1)
            if free:
                entry = unsigned(free)
                free = entries[entry, 1]
            else:
                entry = unsigned(used)
                used += 1
            link = np.int64(heads[unsigned(bucket)]) << _LINK_SHIFT
            entries[entry, 0], entries[entry, 1] = total, reached | np.int64(heading) << _CELL_BITS | link
            heads[unsigned(bucket)] = entry
            cursor, last_bucket = min(cursor, bucket), max(last_bucket, bucket)
    state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET] = highest, cursor, last_bucket
    state[FREE_ENTRY], state[USED_ENTRIES] = free, used
    state[EXPANSIONS] += expansions
    return outcome


@kernel
def descend(lattice: Lattice, labels: Longs, base: int, cell: int, root: int, centres: Points) -> tuple[int, int]:
    """Writes the centres of a cheapest way from a labelled cell to a root, and returns their count and its cost.

    Of equal ways it takes the one nearest the straight line to `root`, so the result depends on the map alone. The
    count is 0 if `centres` is too short.
    """
    costs, moves, half_steps, offsets, columns = lattice
    row, column = divmod(cell, columns)
    line_rows, line_columns = root // columns - row, root % columns - column
    aside, total = 0, 0
    for count in range(len(centres)):
        centres[count] = complex(column + 0.5, row + 0.5)
        here = cost_of(labels, base, cell)
        if here == 0:
            return count + 1, total
        ways = _SUCCESSORS[moves[unsigned(cell)], _FROM_ROOT]
        least, chosen, chosen_aside, chosen_step = UNLABELLED, 0, 0, 0
        for heading in range(8):
            if ways >> heading & 1:
                neighbour = cell + offsets[heading]
                there = cost_of(labels, base, neighbour)
                step = (
                    half_steps[heading & 1, costs[unsigned(cell)]] + half_steps[heading & 1, costs[unsigned(neighbour)]]
                )
                if there < here and there + step <= least:
                    then_aside = aside + ROW_STEPS[heading] * line_columns - COLUMN_STEPS[heading] * line_rows
                    if there + step < least or abs(then_aside) < abs(chosen_aside):
                        least, chosen, chosen_aside, chosen_step = there + step, heading, then_aside, step
        cell, row, column = cell + offsets[chosen], row + _ROW_STEPS[chosen], column + _COLUMN_STEPS[chosen]
        aside, total = chosen_aside, total + chosen_step
    return 0, 0


@kernel
def best_meeting(frontier: Frontier, other_labels: Longs, other_base: int) -> tuple[int, int]:
    """The cheapest way through a queued cell that a search from the other end has labelled: its cost and that cell."""
    least, meeting = UNLABELLED, -1
    for bucket in range(frontier.state[CURSOR], frontier.state[LAST_BUCKET] + 1):
        entry = np.int64(frontier.heads[bucket])
        while entry:
            cell = frontier.entries[entry, 1] & ((1 << _CELL_BITS) - 1)
            through = frontier.entries[entry, 0] + cost_of(other_labels, other_base, cell)
            if through < least:
                least, meeting = through, cell
            entry = frontier.entries[entry, 1] >> _LINK_SHIFT
    return least, meeting


@kernel
def read_costs(labels: Longs, base: int, scale: float, costs: Floats) -> None:
    for cell in range(len(costs)):
        cost = cost_of(labels, base, cell)
        costs[cell] = cost * (scale / UNIT) if cost < UNLABELLED else math.inf


@kernel
def write_quanta(labels: Longs, base: int, quantum: int, table: Shorts, landmark: int) -> None:
    for cell in range(len(labels)):
        cost = cost_of(labels, base, cell)
        if cost < UNLABELLED:
            table[cell, landmark] = min(unsigned(cost) // unsigned(quantum), unsigned(0xFFFF))
