"""Priority queues of untried moves: pairing heaps that share one pool, so that a push takes constant time.

Entry 0 stands for none. Its `sibling` heads the list of entries to reuse, and its `child` counts those ever used.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Ints
from planner.jit import inlined, routine

ENTRY = np.dtype([("key", "f8"), ("cost", "f8"), ("node", "i4"), ("move", "i4"), ("child", "i4"), ("sibling", "i4")])
Entries = NDArray[np.void]
widened = cast(Callable[[Any], int], np.int64)  # links are kept in 32 bits; one width keeps one signature


@inlined
def _meld(entries: Entries, one: int, other: int) -> int:
    if one == 0 or other == 0:
        return one + other
    if entries[other]["key"] < entries[one]["key"]:
        one, other = other, one
    entries[other]["sibling"] = entries[one]["child"]
    entries[one]["child"] = other
    return one


@routine
def push(entries: Entries, tops: Ints, queue: int, key: float, cost: float, node: int, move: int) -> None:
    """The pool must have room."""
    index = widened(entries[0]["sibling"])
    if index:
        entries[0]["sibling"] = entries[index]["sibling"]
    else:
        entries[0]["child"] += 1
        index = widened(entries[0]["child"])
    entry = entries[index]
    entry["key"], entry["cost"], entry["node"], entry["move"], entry["child"] = key, cost, node, move, 0
    tops[queue] = _meld(entries, index, widened(tops[queue]))


@routine
def pop(entries: Entries, tops: Ints, queue: int) -> tuple[float, int, int]:
    """Removes the entry with the least key, and returns its cost, node and move."""
    index = tops[queue]
    entry = entries[index]
    one, pairs = widened(entry["child"]), widened(0)
    while one:
        other = widened(entries[one]["sibling"])
        rest = widened(entries[other]["sibling"] if other else 0)
        pair = _meld(entries, one, other)
        entries[pair]["sibling"] = pairs
        one, pairs = rest, pair
    top = widened(0)
    while pairs:
        rest = widened(entries[pairs]["sibling"])
        top, pairs = _meld(entries, pairs, top), rest
    tops[queue] = top
    entry["sibling"] = entries[0]["sibling"]
    entries[0]["sibling"] = index
    return entry["cost"], widened(entry["node"]), widened(entry["move"])
