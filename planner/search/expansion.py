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

from planner.arrays import Bytes, Floats, Ints, Longs, Points, Shorts
from planner.jit import inlined, kernel, signed, trailing_zeros, unsigned
from planner.search.moves import ALONE, COLUMN_STEPS, GENTLE, ROW_STEPS, UNIFORM, UNIT, Lattice

SETTLED, EXHAUSTED, PAUSED, QUEUE_FULL, BUCKETS_FULL = range(5)
UNLABELLED = 1 << 62
# The slots of `Frontier.state`
BASE, HIGHEST_COST, CURSOR, LAST_BUCKET, FREE_ENTRY, USED_ENTRIES, EXPANSIONS = range(7)

RAY_CELLS = 16
LONG_RAY_CELLS = 256
_FROM_ROOT = 8
_CELL_BITS, _LINK_SHIFT = 29, 33
_CELL_MASK = (1 << _CELL_BITS) - 1
_CLOSED = 1  # costs are even, which leaves a label's last bit to mark a cell that is not to be reopened
PENDING = 512


def _successor_table() -> Bytes:
    """The directions worth trying, by a cell's moves and the direction in which it was entered."""

    def fan(heading: int, width: int) -> int:
        return sum(1 << (heading + turn) % 8 for turn in range(-width, width + 1))

    # The three cells behind are next to the parent, which reaches them more cheaply.
    table = np.arange(256)[:, None] & [*(fan(heading, 2) for heading in range(8)), *[255] * 8]
    table[UNIFORM] = [*(fan(heading, heading % 2) for heading in range(8)), *[255] * 8]
    table[GENTLE] = [*(fan(heading, 1) for heading in range(8)), *[255] * 8]
    table[ALONE] = 0
    return table.astype(np.uint8)


_SUCCESSORS = _successor_table()
_COLUMN_STEPS, _ROW_STEPS = np.array(COLUMN_STEPS), np.array(ROW_STEPS)


class Guide(NamedTuple):
    """The order of the search: by `cost + weight * estimate`, or by the estimate alone when greedy."""

    row: int
    column: int
    landmarks: Shorts
    per_long_side: int
    per_short_side: int
    per_crow_flight: int
    is_plain: bool
    """Whether the two sides are the whole estimate, so that the default search tests for no option."""
    weight: float
    is_greedy: bool
    closes: bool
    """Expand each cell once. An estimate that overshoots would otherwise relabel whole dead ends over and over."""
    quantum: int
    """0 without landmarks."""
    bucket_shift: int


class Frontier(NamedTuple):
    labels: Longs
    heads: Ints
    """Each bucket's newest entry; 0 ends a list."""
    entries: Longs
    """Pairs: the cost when queued; then the cell, the direction it was entered in, and the next entry, packed."""
    pending: Longs
    """The same pairs, for cells on their way to the queue."""
    state: Longs


@inlined
def cost_of(labels: Longs, base: int, cell: int) -> int:
    return int(signed(min(unsigned(labels[unsigned(cell)] - base), unsigned(UNLABELLED))))


@inlined
def priority(guide: Guide, columns: int, cost: int, row: int, column: int) -> int:
    across, along = abs(column - guide.column), abs(row - guide.row)
    estimate = guide.per_long_side * max(across, along) + guide.per_short_side * min(across, along)
    if guide.is_plain:
        return cost + estimate
    if guide.per_crow_flight:
        estimate = int(guide.per_crow_flight * math.sqrt(across * across + along * along))
    if guide.quantum:
        here, there = unsigned(row * columns + column), unsigned(guide.row * columns + guide.column)
        widest = np.uint16(0)
        for landmark in range(guide.landmarks.shape[1]):  # a constant length would be unrolled, not vectorised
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
def restart(columns: int, guide: Guide, frontier: Frontier, roots: Longs) -> None:
    """Forgets the last search, and queues the roots. The queue must have room for them."""
    labels, heads, entries, _, state = frontier
    for bucket in range(state[CURSOR], state[LAST_BUCKET] + 1):
        heads[bucket] = 0
    state[BASE] += state[HIGHEST_COST] + 2
    state[HIGHEST_COST], state[FREE_ENTRY] = 0, 0
    state[CURSOR], state[LAST_BUCKET], state[USED_ENTRIES] = len(heads), 0, len(roots) + 1
    for index, root in enumerate(roots):
        row, column = divmod(root, columns)
        bucket = min(priority(guide, columns, 0, row, column) >> guide.bucket_shift, len(heads) - 1)
        labels[root] = state[BASE]
        entries[2 * index + 2] = 0
        entries[2 * index + 3] = root | _FROM_ROOT << _CELL_BITS | signed(heads[bucket]) << _LINK_SHIFT
        heads[bucket] = index + 1
        state[CURSOR], state[LAST_BUCKET] = min(state[CURSOR], bucket), max(state[LAST_BUCKET], bucket)


@kernel
def expand(
    lattice: Lattice, guide: Guide, frontier: Frontier, watched: int, slack: int, limit: int, budget: int
) -> int:
    """Searches until `watched` (if not -1) is settled with `slack` to spare, or is known to cost over `limit`.

    It pauses after `budget` expansions, and returns early if the queue must grow.
    """
    labels, heads, state = frontier.labels, frontier.heads, frontier.state
    row, column = divmod(max(watched, 0), lattice.columns)
    watched_estimate = priority(guide, lattice.columns, 0, row, column)
    pause = state[EXPANSIONS] + budget
    while state[EXPANSIONS] < pause:
        cursor, last_bucket = state[CURSOR], state[LAST_BUCKET]
        while cursor <= last_bucket and heads[unsigned(cursor)] == 0:
            cursor += 1
        state[CURSOR] = cursor
        if cursor > last_bucket:
            return EXHAUSTED
        if watched >= 0:
            known = cost_of(labels, state[BASE], watched)
            if known & _CLOSED or min(known, limit) + watched_estimate + slack < settled_below(guide, cursor):
                return SETTLED
        if 2 * (state[USED_ENTRIES] + PENDING) > len(frontier.entries):
            return QUEUE_FULL
        if last_bucket == len(heads) - 1:
            return BUCKETS_FULL
        # Two tight loops run much faster than one that does both jobs: fewer live values, and fewer wrong guesses.
        if guide.closes:  # noqa: SIM108 (each branch is compiled for its constant)
            improved = _relax_bucket(lattice, frontier, _CLOSED)
        else:
            improved = _relax_bucket(lattice, frontier, 0)
        _queue_improved(lattice, guide, frontier, improved)
    return PAUSED


@inlined
def _relax_bucket(lattice: Lattice, frontier: Frontier, closed: int) -> int:
    """Expands the lowest bucket's cells, and lists the neighbours whose labels fell in `pending`."""
    costs, moves, half_steps, offsets, _ = lattice
    labels, heads, entries, pending, state = frontier
    base, free, cursor = state[BASE], state[FREE_ENTRY], unsigned(state[CURSOR])
    entry, improved, expansions = signed(heads[cursor]), 0, 0
    while entry and improved <= PENDING - 9:
        cost, packed = entries[unsigned(2 * entry)], entries[unsigned(2 * entry + 1)]
        entries[unsigned(2 * entry + 1)], free, entry = free, entry, packed >> _LINK_SHIFT
        cell = packed & _CELL_MASK
        if labels[unsigned(cell)] != base + cost:
            continue
        labels[unsigned(cell)] += closed
        expansions += 1
        entered = _FROM_ROOT if closed else packed >> _CELL_BITS & 15
        ways, own = signed(_SUCCESSORS[moves[unsigned(cell)], unsigned(entered)]), costs[unsigned(cell)]
        while ways:
            heading = trailing_zeros(ways)
            ways &= ways - 1
            reached, kind = cell + offsets[unsigned(heading)], heading & 1
            total = (
                cost + half_steps[unsigned(2 * own + kind)] + half_steps[unsigned(2 * costs[unsigned(reached)] + kind)]
            )
            old = labels[unsigned(reached)] - base
            is_better = (unsigned(old) > unsigned(total)) & ((old < 0) | (old & closed == 0))
            # Written whether or not it is wanted, because a branch here is a coin toss.
            labels[unsigned(reached)] = base + (total if is_better else old)
            pending[unsigned(2 * improved)], pending[unsigned(2 * improved + 1)] = (
                total,
                reached | heading << _CELL_BITS,
            )
            improved += is_better
    heads[cursor], state[FREE_ENTRY] = entry, free
    state[EXPANSIONS] += expansions
    return improved


@inlined
def _queue_improved(lattice: Lattice, guide: Guide, frontier: Frontier, improved: int) -> None:
    labels, heads, entries, pending, state = frontier
    base, highest, cursor, last_bucket = state[BASE], state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET]
    free = state[FREE_ENTRY]
    for index in range(improved):
        cost, packed = pending[unsigned(2 * index)], pending[unsigned(2 * index + 1)]
        cell, heading = packed & _CELL_MASK, packed >> _CELL_BITS
        if labels[unsigned(cell)] != base + cost:
            continue
        if (lattice.moves[unsigned(cell)] == UNIFORM) & (heading & 1 == 0) & (not guide.closes):
            cell, cost = _cast_ray(lattice, guide, frontier, cell, heading)
        highest = max(highest, cost)
        if cell < 0:
            continue
        row = signed(np.uint32(cell) // np.uint32(lattice.columns))
        rank = priority(guide, lattice.columns, cost, row, cell - row * lattice.columns)
        # The last bucket takes whatever does not fit; too early a turn costs time, never exactness.
        bucket = min(rank >> guide.bucket_shift, len(heads) - 1)
        if free == 0:
            free = state[USED_ENTRIES]
            entries[2 * free + 1], state[USED_ENTRIES] = 0, free + 1
        entry, free = free, entries[unsigned(2 * free + 1)]
        link = signed(heads[unsigned(bucket)]) << _LINK_SHIFT
        entries[unsigned(2 * entry)], entries[unsigned(2 * entry + 1)] = cost, cell | heading << _CELL_BITS | link
        heads[unsigned(bucket)] = entry
        cursor, last_bucket = min(cursor, bucket), max(last_bucket, bucket)
    state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET], state[FREE_ENTRY] = highest, cursor, last_bucket, free


@inlined
def _cast_ray(lattice: Lattice, guide: Guide, frontier: Frontier, cell: int, heading: int) -> tuple[int, int]:
    """Labels cells in a line across uniform floor. Returns the last (-1 if it met a label as good) and its cost."""
    labels, base = frontier.labels, frontier.state[BASE]
    row = signed(np.uint32(cell) // np.uint32(lattice.columns))
    up, right = guide.row - row, guide.column - (cell - row * lattice.columns)
    # Straight at the target, the estimate falls as fast as the cost rises, so a long ray is not wasted.
    ahead: int = (up if heading & 2 else right) * (1 - (heading & 4) // 2) - abs(right if heading & 2 else up)
    longest = min(max(ahead, RAY_CELLS), LONG_RAY_CELLS) if guide.per_long_side else RAY_CELLS
    offset, step = (
        lattice.offsets[unsigned(heading)],
        2 * lattice.half_steps[unsigned(2 * lattice.costs[unsigned(cell)])],
    )
    cost, steps = labels[unsigned(cell)] - base, 0
    while steps < longest and lattice.moves[unsigned(cell)] == UNIFORM:
        cell, cost, steps = cell + offset, cost + step, steps + 1
        if unsigned(labels[unsigned(cell)] - base) <= unsigned(cost):
            cell = -1
            break
        labels[unsigned(cell)] = base + cost
    frontier.state[EXPANSIONS] += steps
    return cell, cost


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
        if here <= _CLOSED:
            return count + 1, total
        ways = _SUCCESSORS[moves[unsigned(cell)], _FROM_ROOT]
        least, chosen, chosen_aside, chosen_step = UNLABELLED, 0, 0, 0
        for heading in range(8):
            if ways >> heading & 1:
                neighbour = cell + offsets[heading]
                there = cost_of(labels, base, neighbour)
                step = (
                    half_steps[2 * costs[unsigned(cell)] + heading % 2]
                    + half_steps[2 * costs[unsigned(neighbour)] + heading % 2]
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
        entry = signed(frontier.heads[bucket])
        while entry:
            cell = frontier.entries[2 * entry + 1] & _CELL_MASK
            through = frontier.entries[2 * entry] + cost_of(other_labels, other_base, cell)
            if through < least:
                least, meeting = through, cell
            entry = frontier.entries[2 * entry + 1] >> _LINK_SHIFT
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
