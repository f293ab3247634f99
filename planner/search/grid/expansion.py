"""The one grid search: A* (Hart, Nilsson and Raphael, 1968) on a bucket queue (Dial, 1969), resumable at any time.

Where a cell's whole neighbourhood costs the same, a straight step need only go on straight, and a diagonal one on
diagonally or along its two sides: any other step is matched by a path that avoids this cell. Straight steps therefore
run along such floor as rays, which touch neither the queue nor the heuristic. This is the neighbour pruning of jump
point search (Harabor and Grastien, 2011), applied only where costs are uniform.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from planner.base.arrays import Bytes, Longs, Records
from planner.base.jit import inlined, kernel, routine, signed, unsigned
from planner.search.grid.downsampling import DownsampledCosts
from planner.search.grid.frontier import (
    BASE,
    CLOSED,
    CURSOR,
    EXPANSIONS,
    FREE_ENTRY,
    FROM_ROOT,
    HIGHEST_COST,
    LAST_BUCKET,
    PENDING,
    USED_ENTRIES,
    Frontier,
    cost_of,
    empty_queue,
    forget,
    pack,
    push,
    unpack,
)
from planner.search.grid.heuristic import Heuristic, Order, octile_to_target, priority, settled_below
from planner.search.grid.moves import GridArrays
from planner.search.grid.steps import ALONE, GENTLE, UNIFORM, UNPRUNED
from planner.search.grid.tiles import address_at, address_of, neighbour, row_and_column

SETTLED, EXHAUSTED, PAUSED, QUEUE_FULL = range(4)

RAY_CELLS = 16
LONG_RAY_CELLS = 256

Plain = tuple[Any, ...]
"""A named tuple without its names. Numba reads each name at every call, which takes a twentieth of a short query."""


def _successor_table() -> Bytes:
    """The directions worth trying, by a cell's moves and the direction in which it was entered."""

    def fan(direction: int, width: int) -> int:
        return sum(1 << (direction + turn) % 8 for turn in range(-width, width + 1))

    # The three cells behind are next to the parent, which reaches them more cheaply.
    table = np.arange(256)[:, None] & [*(fan(direction, 2) for direction in range(8)), *[255] * 8]
    table[UNIFORM] = [*(fan(direction, direction % 2) for direction in range(8)), *[255] * 8]
    table[GENTLE] = [*(fan(direction, 1) for direction in range(8)), *[255] * 8]
    table[ALONE] = 0
    table[UNPRUNED] = 255
    return table.astype(np.uint8)


def _listed_bits(byte: int) -> int:
    """The positions of its set bits, four bits to each and the lowest first. Each is raised by 8, so that none is 0."""
    positions = [bit for bit in range(8) if byte >> bit & 1]
    return sum(8 + bit << 4 * place for place, bit in enumerate(positions))


SUCCESSORS = _successor_table()
_LISTED = np.array(list(map(_listed_bits, range(256))))


@inlined
def successors(moves: int, entered: int) -> int:
    """A bit for each direction to try. What `moves` has above its low byte are the steps that one-way zones bar."""
    return signed(SUCCESSORS[np.uint8(moves), unsigned(entered)]) & ~(signed(moves) >> 8)


def as_tuple(heuristic: Heuristic) -> Plain:
    return heuristic.row, heuristic.column, heuristic.landmarks, heuristic.downsampled[:], heuristic.order[:]


@inlined
def _from_tuple(heuristic: Plain) -> Heuristic:
    return Heuristic(heuristic[0], heuristic[1], heuristic[2], DownsampledCosts(*heuristic[3]), Order(*heuristic[4]))


@kernel
def restart_from_python(columns: int, heuristic: Plain, frontier: Plain, roots: Longs) -> None:
    restart(columns, _from_tuple(heuristic), Frontier(*frontier), roots)


@kernel
def expand_from_python(
    grid: Plain, heuristic: Plain, frontier: Plain, watched: int, slack: int, limit: int, budget: int
) -> int:
    return expand(GridArrays(*grid), _from_tuple(heuristic), Frontier(*frontier), watched, slack, limit, budget)


@routine
def restart(columns: int, heuristic: Heuristic, frontier: Frontier, roots: Longs) -> None:
    """Forgets the last search, and queues the roots. The queue must have room for them."""
    forget(frontier)
    for root in roots:
        address = address_of(columns, root)
        frontier.labels[address] = frontier.state[BASE]
        _queue(columns, heuristic, frontier, address, FROM_ROOT, 0)


@kernel
def reorder(columns: int, heuristic: Heuristic, frontier: Frontier, spare: Records) -> None:
    """Sorts the queue by another heuristic. `spare` must have room for all its entries."""
    count = 0
    for bucket in range(frontier.state[CURSOR], frontier.state[LAST_BUCKET] + 1):
        entry = signed(frontier.heads[bucket])
        while entry:
            spare[count] = frontier.entries[entry]
            entry, count = unpack(spare[count]["packed"])[2], count + 1
    empty_queue(frontier)
    for queued in spare[:count]:
        address, entered, _ = unpack(queued["packed"])
        _queue(columns, heuristic, frontier, address, entered, queued["cost"])


@inlined
def _queue(columns: int, heuristic: Heuristic, frontier: Frontier, address: int, entered: int, cost: int) -> None:
    row, column = row_and_column(columns, address)
    bucket = priority(heuristic, columns, cost, row, column) >> heuristic.order.bucket_shift
    push(frontier, bucket, address, entered, cost)


@routine
def expand(
    grid: GridArrays, heuristic: Heuristic, frontier: Frontier, watched: int, slack: int, limit: int, budget: int
) -> int:
    """Searches until `watched` (if not -1) is settled with `slack` to spare, or is known to cost over `limit`.

    It pauses after `budget` expansions, and returns early if the queue must grow.
    """
    labels, heads, state = frontier.labels, frontier.heads, frontier.state
    row, column = divmod(max(watched, 0), grid.columns)
    watched_estimate = priority(heuristic, grid.columns, 0, row, column)
    watched_address = address_at(grid.columns, row, column)
    pause = state[EXPANSIONS] + budget
    while state[EXPANSIONS] < pause:
        cursor, last_bucket = state[CURSOR], state[LAST_BUCKET]
        while cursor <= last_bucket and heads[unsigned(cursor)] == 0:
            cursor += 1
        state[CURSOR] = cursor
        if cursor > last_bucket:
            return EXHAUSTED
        if watched >= 0:
            known = cost_of(labels, state[BASE], watched_address)
            if known & CLOSED or min(known, limit) + watched_estimate + slack < settled_below(heuristic.order, cursor):
                return SETTLED
        if state[USED_ENTRIES] + PENDING > len(frontier.entries) or last_bucket == len(heads) - 1:
            return QUEUE_FULL
        # Two tight loops run much faster than one that does both jobs: fewer live values, and fewer mispredictions.
        if heuristic.order.closes:  # noqa: SIM108 (each branch is compiled for its constant)
            improved = _relax_bucket(grid, frontier, CLOSED)
        else:
            improved = _relax_bucket(grid, frontier, 0)
        if heuristic.order.is_plain:
            _queue_improved(grid, heuristic, frontier, improved, True)
        else:
            _queue_improved(grid, heuristic, frontier, improved, False)
    return PAUSED


@inlined
def _relax_bucket(grid: GridArrays, frontier: Frontier, closed: int) -> int:
    """Expands the lowest bucket's cells, and lists the neighbours whose labels fell in `pending`."""
    costs, moves, half_steps, offsets, _ = grid
    labels, heads, entries, pending, state = frontier
    base, free, cursor = state[BASE], state[FREE_ENTRY], unsigned(state[CURSOR])
    entry, improved, expansions = signed(heads[cursor]), 0, 0
    while entry and improved <= PENDING - 9:
        popped = entries[unsigned(entry)]
        cost, (address, entered, next_entry) = popped["cost"], unpack(popped["packed"])
        popped["packed"], free, entry = free, entry, next_entry
        if labels[unsigned(address)] != base + cost:
            continue  # a cheaper path to this cell was queued later
        labels[unsigned(address)] += closed
        expansions += 1
        entered = FROM_ROOT if closed else entered
        directions = signed(_LISTED[unsigned(successors(moves[unsigned(address)], entered))])
        own = signed(costs[unsigned(address)])
        while directions:
            direction, directions = directions & 7, directions >> 4
            reached, kind = neighbour(offsets, address, direction), direction & 1
            other = signed(costs[unsigned(reached)])
            total = cost + half_steps[unsigned(2 * own + kind)] + half_steps[unsigned(2 * other + kind)]
            old = labels[unsigned(reached)] - base
            is_better = (unsigned(old) > unsigned(total)) & ((old < 0) | (old & closed == 0))
            # Written whether or not it is wanted, because a branch here cannot be predicted.
            labels[unsigned(reached)] = base + (total if is_better else old)
            listed = pending[unsigned(improved)]
            listed["cost"], listed["packed"] = total, pack(reached, direction, 0)
            improved += is_better
    heads[cursor], state[FREE_ENTRY] = entry, free
    state[EXPANSIONS] += expansions
    return improved


@inlined
def _queue_improved(grid: GridArrays, heuristic: Heuristic, frontier: Frontier, improved: int, is_plain: bool) -> None:
    labels, heads, entries, pending, state = frontier
    base, highest, cursor, last_bucket = state[BASE], state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET]
    free = state[FREE_ENTRY]
    for index in range(improved):
        listed = pending[unsigned(index)]
        cost, (address, direction, _) = listed["cost"], unpack(listed["packed"])
        if labels[unsigned(address)] != base + cost:
            continue
        if (np.uint8(grid.moves[unsigned(address)]) == UNIFORM) & (direction & 1 == 0) & (not heuristic.order.closes):
            address, cost = _cast_ray(grid, heuristic, frontier, address, direction)
        highest = max(highest, cost)
        if address < 0:
            continue
        row, column = row_and_column(grid.columns, address)
        if is_plain:
            rank = cost + octile_to_target(heuristic, row, column)
        else:
            rank = priority(heuristic, grid.columns, cost, row, column)
        # The last bucket takes whatever does not fit; expanding a cell too early costs time, never exactness.
        bucket = min(rank >> heuristic.order.bucket_shift, len(heads) - 1)
        if free == 0:
            free = state[USED_ENTRIES]
            entries[unsigned(free)]["packed"], state[USED_ENTRIES] = 0, free + 1
        queued, next_entry = entries[unsigned(free)], signed(heads[unsigned(bucket)])
        heads[unsigned(bucket)], free = free, queued["packed"]
        queued["cost"], queued["packed"] = cost, pack(address, direction, next_entry)
        cursor, last_bucket = min(cursor, bucket), max(last_bucket, bucket)
    state[HIGHEST_COST], state[CURSOR], state[LAST_BUCKET], state[FREE_ENTRY] = highest, cursor, last_bucket, free


@inlined
def _cast_ray(
    grid: GridArrays, heuristic: Heuristic, frontier: Frontier, address: int, direction: int
) -> tuple[int, int]:
    """Labels cells in a line across uniform floor. Returns the last (-1 if it met a label as good) and its cost."""
    labels, base = frontier.labels, frontier.state[BASE]
    row, column = row_and_column(grid.columns, address)
    up, right = heuristic.row - row, heuristic.column - column
    # Straight at the target, the estimate falls as fast as the cost rises, so a long ray is not wasted.
    is_vertical, sense = direction & 2, 1 - (direction & 4) // 2
    ahead: int = (up if is_vertical else right) * sense - abs(right if is_vertical else up)
    longest = min(max(ahead, RAY_CELLS), LONG_RAY_CELLS) if heuristic.order.straight else RAY_CELLS
    step = 2 * grid.half_steps[unsigned(2 * signed(grid.costs[unsigned(address)]))]
    cost, steps = labels[unsigned(address)] - base, 0
    while steps < longest and np.uint8(grid.moves[unsigned(address)]) == UNIFORM:
        address, cost, steps = neighbour(grid.offsets, address, direction), cost + step, steps + 1
        if unsigned(labels[unsigned(address)] - base) <= unsigned(cost):
            address = -1
            break
        labels[unsigned(address)] = base + cost
    frontier.state[EXPANSIONS] += steps
    return address, cost
