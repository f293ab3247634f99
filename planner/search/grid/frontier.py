"""The grid search's memory: a label for each cell, and a queue of buckets.

A cell's *label* is its g-value, the cost of the best path found from the root, plus the offset `base`. Raising the
offset invalidates every label, since older ones then read as huge unsigned costs. So no search has to clear them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.base import limits
from planner.base.arrays import Ints, Longs, Records
from planner.base.jit import inlined, signed, unsigned

UNLABELLED = 1 << 62
CLOSED = 1  # costs are even, which leaves a label's last bit to mark a cell that is not to be reopened
FROM_ROOT = 8
"""The direction in which a root is entered; the others are 0 to 7."""
PENDING = 512

QUEUED = np.dtype([("cost", "i8"), ("packed", "i8")], align=True)
"""A queued cell. `packed` holds, from its low bits up, its address, the direction of entry, and the next entry."""
_ADDRESS_BITS, _DIRECTION_BITS = (limits.ADDRESSES - 1).bit_length(), 4

# The slots of `Frontier.state`
BASE = 0
HIGHEST_COST = 1
CURSOR = 2  # no bucket below this one holds an entry
LAST_BUCKET = 3
FREE_ENTRY = 4  # heads the list of entries to reuse, which is linked through `packed`
USED_ENTRIES = 5
EXPANSIONS = 6


class Frontier(NamedTuple):
    labels: Longs
    heads: Ints
    """Each bucket's newest entry; 0 ends a list."""
    entries: Records
    pending: Records
    """Entries that are about to be queued."""
    state: Longs


def new_frontier(cells: int) -> Frontier:
    return Frontier(
        labels=np.zeros(cells, np.int64),  # pages are taken as they are touched, so a short query pays for only those
        heads=np.zeros(1 << 12, np.int32),
        entries=np.empty(1 << 12, QUEUED),
        pending=np.empty(PENDING, QUEUED),
        state=np.zeros(EXPANSIONS + 1, np.int64),
    )


@inlined
def cost_of(labels: Longs, base: int, address: int) -> int:
    return int(signed(min(unsigned(labels[unsigned(address)] - base), unsigned(UNLABELLED))))


@inlined
def pack(address: int, entered: int, next_entry: int) -> int:
    return address | entered << _ADDRESS_BITS | next_entry << (_ADDRESS_BITS + _DIRECTION_BITS)


@inlined
def unpack(packed: int) -> tuple[int, int, int]:
    """The address, the direction in which it was entered, and the next entry."""
    address, rest = packed & ((1 << _ADDRESS_BITS) - 1), packed >> _ADDRESS_BITS
    return address, rest & ((1 << _DIRECTION_BITS) - 1), rest >> _DIRECTION_BITS


@inlined
def push(frontier: Frontier, bucket: int, address: int, entered: int, cost: int) -> None:
    """Queues a cell in a new entry, for which there must be room. The last bucket takes whatever does not fit."""
    heads, state, bucket = frontier.heads, frontier.state, min(bucket, len(frontier.heads) - 1)
    entry = frontier.entries[state[USED_ENTRIES]]
    entry["cost"], entry["packed"] = cost, pack(address, entered, signed(heads[bucket]))
    heads[bucket], state[USED_ENTRIES] = state[USED_ENTRIES], state[USED_ENTRIES] + 1
    state[CURSOR], state[LAST_BUCKET] = min(state[CURSOR], bucket), max(state[LAST_BUCKET], bucket)
    state[HIGHEST_COST] = max(state[HIGHEST_COST], cost)


@inlined
def empty_queue(frontier: Frontier) -> None:
    heads, state = frontier.heads, frontier.state
    for bucket in range(state[CURSOR], state[LAST_BUCKET] + 1):
        heads[bucket] = 0
    state[CURSOR], state[LAST_BUCKET], state[FREE_ENTRY], state[USED_ENTRIES] = len(heads), 0, 0, 1


@inlined
def forget(frontier: Frontier) -> None:
    empty_queue(frontier)
    frontier.state[BASE] += frontier.state[HIGHEST_COST] + 2
    frontier.state[HIGHEST_COST] = 0


def with_labels(frontier: Frontier, cells: int) -> Frontier:
    """For a search on another grid."""
    return frontier._replace(labels=np.zeros(cells, np.int64))


def with_room(frontier: Frontier, entries: int = 0, buckets: int = 0) -> Frontier:
    """The same search, with at least so many of each."""
    if entries > len(frontier.entries):
        frontier = frontier._replace(entries=np.resize(frontier.entries.view(np.int64), 2 * entries).view(QUEUED))
    if buckets > len(frontier.heads):
        frontier = frontier._replace(heads=np.pad(frontier.heads, (0, buckets - len(frontier.heads))))
    return frontier


def keep_base_low(frontier: Frontier) -> None:
    """Before a new search, so that no label overflows."""
    state = frontier.state
    if state.item(BASE) + state.item(HIGHEST_COST) > UNLABELLED // 4:
        frontier.labels[:] = state[BASE] = state[HIGHEST_COST] = 0


def with_more_room(frontier: Frontier) -> Frontier:
    """Twice as much of whatever has run short."""
    if frontier.state.item(LAST_BUCKET) == len(frontier.heads) - 1:
        return with_room(frontier, buckets=2 * len(frontier.heads))
    return with_room(frontier, entries=2 * len(frontier.entries))
