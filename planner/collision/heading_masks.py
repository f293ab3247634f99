"""For each small square of floor, the headings at which the body may fit there, as bits.

A bit is cleared only if the body collides at every pose in that square and that range of headings. So the masks
over-approximate the free configuration space, and a disconnection in them is a proof.
"""

from __future__ import annotations

import math
import operator
from functools import lru_cache, reduce

import numpy as np

from planner.base.arrays import Bools, Ints, Longs, Masks, Points, cut_out
from planner.base.deadline import Deadline
from planner.base.jit import kernel, routine, unsigned
from planner.collision.primitives import direction, norm
from planner.collision.separation import outline_separation
from planner.collision.world import World

_SAMPLES_A_BIT = 4
_WIDEST_TABLE = 400
_SLICE_ROWS = 16
_ALL, _NONE = np.uint64(0xFFFFFFFFFFFFFFFF), np.uint64(0)


def usable_finenesses(world: World) -> list[int]:
    """Into how many parts a cell's side may be cut. There are 64 times that many ranges of heading."""
    return [parts for parts in (1, 2, 4) if 2 * (world.reach + world.margin) * parts <= _WIDEST_TABLE]


def heading_masks(world: World, is_open: Bools, corner: tuple[int, int], parts: int, deadline: Deadline) -> Masks:
    """`[row, column, word]` for each part of the cells of `is_open`, whose first is the map's cell `corner`."""
    table = _collision_table(tuple(world.outline.tolist()), world.margin, parts)
    reach = math.ceil(world.reach + world.margin) + 2
    window = corner[0] - reach, corner[0] + len(is_open) + reach, corner[1] - reach, corner[1] + len(is_open.T) + reach
    solid = cut_out(world.clearance, window, not world.has_solid_edge) == 0
    # The reference point is on free floor, so a body that overlaps an obstacle overlaps its rim.
    solid[1:-1, 1:-1] &= ~(solid[:-2, 1:-1] & solid[2:, 1:-1] & solid[1:-1, :-2] & solid[1:-1, 2:])
    rim = (np.argwhere(solid) - reach) * parts
    masks = np.zeros((len(is_open) * parts, len(is_open.T) * parts, parts), np.uint64)
    for row in range(0, len(masks), _SLICE_ROWS):
        deadline.check()
        _fill_rows(table, np.ascontiguousarray(rim), is_open, row, masks.reshape(len(masks), -1))
    return masks


def bit_of(yaw: float, parts: int) -> tuple[int, int]:
    """The word and the bit that stand for a heading."""
    return divmod(math.floor(yaw / math.tau * 64 * parts) % (64 * parts), 64)


@lru_cache(maxsize=12)
def _collision_table(outline: tuple[complex, ...], margin: float, parts: int) -> Masks:
    """By the offset in parts to a solid cell's first part, the headings at which the body surely overlaps that cell.

    The offset between the centres of two parts leads into the second from anywhere in the first. Each row is reversed
    and flat, so that it lines up with a row of masks, word for word.
    """
    half = math.ceil((max(map(abs, outline)) + margin + 1) * parts)
    points = np.zeros((2 * half + parts, 2 * half + parts, parts), np.uint64)
    _mark_covering_headings(np.array(outline, np.complex128), margin, half, points)
    side = 2 * half + 1
    shifted = (points[up : up + side, right : right + side] for up in range(parts) for right in range(parts))
    return np.ascontiguousarray(reduce(operator.or_, shifted)[:, ::-1]).reshape(side, -1)


@kernel
def _mark_covering_headings(outline: Points, margin: float, half: int, points: Masks) -> None:
    parts = points.shape[2]
    samples = 64 * parts * _SAMPLES_A_BIT
    for row in range(points.shape[0]):
        for column in range(points.shape[1]):
            point = complex((column - half) / parts, (row - half) / parts)
            travel = norm(point) * math.tau / samples + 1e-9  # of the point, as the body sees it, over one sample
            sample, covered_since = 0, 0
            while sample < samples:
                seen = point * direction(-(sample + 0.5) * math.tau / samples)
                depth = margin - outline_separation(outline, seen)[0]
                # The depth changes no faster than the point travels, which settles the next samples too.
                end = min(sample + max(int(min(abs(depth) / travel + 0.5, samples)), 1), samples)
                if depth <= travel / 2 + 1e-6:
                    covered_since = end
                for bit in range(
                    max(-(-covered_since // _SAMPLES_A_BIT), sample // _SAMPLES_A_BIT), end // _SAMPLES_A_BIT
                ):
                    points[row, column, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
                sample = end


@kernel
def _fill_rows(table: Masks, rim: Longs, is_open: Bools, first_row: int, masks: Masks) -> None:
    """`masks` has flat rows here, like `table`."""
    parts, half, words = len(masks) // len(is_open), len(table) // 2, masks.shape[1]
    for row in range(first_row, min(first_row + _SLICE_ROWS, len(masks))):
        for word in range(words):
            masks[row, word] = _ALL if is_open[row // parts, word // (parts * parts)] else _NONE
        for index in range(len(rim)):
            up, left = rim[index, 0] - row + half, (rim[index, 1] - half) * parts
            if 0 <= up < len(table):
                for word in range(max(left, 0), min(left + table.shape[1], words)):
                    masks[unsigned(row), unsigned(word)] &= ~table[unsigned(up), unsigned(word - left)]


@kernel
def flood_masks(masks: Masks, reached: Masks, queue: Ints, is_queued: Bools) -> None:
    """Spreads the bits of `reached` to all that a chain of small slides and turns joins to them."""
    rows, columns, _ = masks.shape
    head = count = 0
    for place in range(rows * columns):
        is_queued[place] = _gains(
            masks, reached, place // columns, place % columns, reached[place // columns, place % columns], True
        )
        queue[count], count = place, count + is_queued[place]
    while count:
        place = queue[head]
        head, count, is_queued[place] = (head + 1) % len(queue), count - 1, False
        row, column = divmod(place, columns)
        for other_row, other_column in (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1):
            other = other_row * columns + other_column
            if (
                0 <= other_row < rows
                and 0 <= other_column < columns
                and _gains(masks, reached, other_row, other_column, reached[row, column], False)
                and not is_queued[other]
            ):
                queue[(head + count) % len(queue)], count, is_queued[other] = other, count + 1, True


@routine
def _gains(masks: Masks, reached: Masks, row: int, column: int, offered: Masks, is_seed: bool) -> bool:
    """Adds the offered headings that fit, and all that the body can turn to from them. Says whether any is new."""
    fits, own, words = masks[row, column], reached[row, column], masks.shape[2]
    one, top, new = np.uint64(1), np.uint64(63), np.uint64(0)
    for word in range(words):
        new |= offered[word] & fits[word] & (_ALL if is_seed else ~own[word])
        own[word] = (own[word] | offered[word]) & fits[word]
    turned = new
    while turned:
        turned = np.uint64(0)
        for word in range(words):
            beside = (
                own[word] << one
                | own[word] >> one
                | own[(word + words - 1) % words] >> top
                | own[(word + 1) % words] << top
            )
            # Adding carries a set bit up through its whole run at once.
            beside = (beside | (fits[word] + own[word]) ^ fits[word]) & fits[word] & ~own[word]
            own[word] |= beside
            turned |= beside
    return bool(new)
