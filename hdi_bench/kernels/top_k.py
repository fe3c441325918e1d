"""The K best items of each row of scores, without sorting the row."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hdi_bench.arrays import UNKNOWN, Array, Floats, Indices, Offsets
from hdi_bench.kernels.jit.decorators import inline, kernel
from hdi_bench.kernels.jit.vectors import lanes_at_least, load

_SCAN = 64
SHORT_LIST = 32
_ZERO: Any = np.float32(0)
_NO_ITEM = np.uint64(2**64 - 1)  # sorts last, and its low half reads as UNKNOWN

Sets = tuple[Indices, Offsets, Indices]
"""The number of each row's set of items or UNKNOWN, where each set starts, and the items."""
_NO_SETS: Sets = np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, np.int32)


@kernel
def _items_of(sets: Any, row: int) -> Any:
    of_row, starts, items = sets
    if len(of_row) == 0 or of_row[row] == UNKNOWN:
        return items[:0]
    return items[starts[of_row[row]] : starts[of_row[row] + 1]]


@inline
def _with_offset(score: float, offset: float, floor: float) -> float:
    """The sum also turns -0.0 into 0.0."""
    is_withheld = (score < floor) & (offset > 0)
    added: float = _ZERO if is_withheld else offset
    return score + added


@kernel
def _mask_and_group(
    scores: Floats,
    offsets: Floats,
    floor: float,
    rated: Any,
    excluded: Any,
    candidates: Any,
    masked: Floats,
    maxima: Floats,
) -> None:
    """Copy scores, less those ruled out, and find the maximum of each interleaved group."""
    for row in range(len(masked)):
        source, target, best = scores[row], masked[row], maxima[row]
        if len(candidates[0]):
            target[:] = -np.inf
            for item in _items_of(candidates, row):
                target[item] = _with_offset(source[item], offsets[item], floor)
        else:
            for item in range(len(offsets)):
                target[item] = _with_offset(source[item], offsets[item], floor)
            target[len(offsets) :] = -np.inf
        for item in _items_of(rated, row):
            target[item] = -np.inf
        for item in _items_of(excluded, row):
            target[item] = -np.inf
        best[:] = -np.inf
        for start in range(0, len(target), len(best)):
            piece = target[start : start + len(best)]
            for group in range(len(piece)):
                best[group] = piece[group] if piece[group] > best[group] else best[group]


@kernel
def _collect(scores: Floats, thresholds: Floats, top: int, keys: Array, counts: Offsets) -> int:
    """Keys for the items at or above each row's threshold. They sort by score, then by item."""
    bits = scores.view(np.uint32)
    for row in range(len(scores)):
        threshold, count, ties = max(thresholds[row], np.float32(-3.4e38)), 0, 0
        for start in range(0, scores.shape[1], _SCAN):
            hits = lanes_at_least(load(scores, row, start, _SCAN), threshold)
            while hits:
                item = np.uint64(start) + trailing_zeros(hits)
                hits &= hits - np.uint64(1)
                score = np.uint64(bits[row, item])
                falling = score ^ (np.uint64(0) if score >> np.uint64(31) else np.uint64(2**31 - 1))
                keys[row, np.uint64(count)] = falling << np.uint64(32) | item
                tied = scores[row, item] == threshold
                ties += tied
                count += not tied or ties <= top
        counts[row] = count
    longest = max(top, counts.max())
    for row in range(len(scores)):
        keys[row, counts[row] : longest] = _NO_ITEM
    return int(longest)


@inline
def _insert(scores: Floats, items: Indices, score: float, item: int) -> None:
    """Put an item into a sorted list, after its equals, in place of the last."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        scores[place], items[place] = scores[place - 1], items[place - 1]
        place -= 1
    scores[place], items[place] = score, item


@kernel
def _short_lists(
    scores: Floats, offsets: Floats, floor: float, rated: Any, excluded: Any, lists: Indices
) -> None:
    """One pass with no copy, since few items beat the last of a short list."""
    n_items, offset_row = len(offsets), offsets.reshape(1, -1)
    ruled_out_for, best = np.full(n_items, -1, np.int32), np.empty(lists.shape[1], np.float32)
    for row in range(len(lists)):
        for item in _items_of(rated, row):
            ruled_out_for[item] = row
        for item in _items_of(excluded, row):
            ruled_out_for[item] = row
        best[:], own = -np.inf, lists[row]
        for start in range(0, n_items, _SCAN):
            if start + _SCAN <= n_items:
                at_most = load(scores, row, start, _SCAN) + load(offset_row, 0, start, _SCAN)
                hits = lanes_at_least(at_most, best[-1])
            else:
                hits = (np.uint64(1) << np.uint64(n_items - start)) - np.uint64(1)
            while hits:
                at = np.uint64(start) + trailing_zeros(hits)
                hits &= hits - np.uint64(1)
                score = _with_offset(scores[row, at], offsets[at], floor)
                if score > best[-1] and ruled_out_for[at] != row:
                    _insert(best, own, score, at)


def best_items(
    scores: Floats,
    top: int,
    offsets: Floats,
    users: Indices,
    rated: tuple[Offsets, Indices],
    excluded: Sets | None = None,
    candidates: Sets | None = None,
    floor: float = -np.inf,
) -> Indices:
    """Each row's `top` best items, best first, with ties going to the lower index.

    Each item's entry in `offsets` is added to its scores, and -inf leaves it out. So are the items
    that the row's user has `rated` (starts and items), its `excluded` ones, and all but its
    `candidates`. A row with too few items ends in UNKNOWN. `scores` may carry padding beyond the
    last user and item. A score below `floor` gets no positive offset.
    """
    n_rows, n_items = len(users), len(offsets)
    if len(scores) < n_rows or scores.shape[1] < n_items:
        raise ValueError(f"expected scores for {n_rows} users and {n_items} items")
    sets = (users, *rated), tuple(excluded or _NO_SETS), tuple(candidates or _NO_SETS)
    scores = np.ascontiguousarray(scores, np.float32)
    least: Any = np.float32(floor)
    if top <= SHORT_LIST and candidates is None:
        lists = np.full((n_rows, top), UNKNOWN, np.int32)
        _short_lists(scores, offsets, least, sets[0], sets[1], lists)
        return lists
    masked = np.empty((n_rows, -(-n_items // _SCAN) * _SCAN), np.float32)
    maxima = np.empty((n_rows, min(max(3 * top, 2 * _SCAN), masked.shape[1])), np.float32)
    _mask_and_group(scores, offsets, least, *sets, masked, maxima)
    # `top` groups each hold a score at least this high, so nothing below it can be among the best.
    maxima.partition(-top, axis=1)
    keys = np.empty((n_rows, n_items + 1), np.uint64)
    longest = _collect(masked, maxima[:, -top].copy(), top, keys, np.empty(n_rows, np.int64))
    keys = keys[:, :longest]
    keys.sort(axis=1)
    best: Indices = keys[:, :top].astype(np.uint32).view(np.int32)
    return best


@kernel
def find_hits(users: Indices, lists: Indices, starts: Offsets, items: Indices, n_items: int) -> Any:
    """Which entries of each user's list are among that user's `items`."""
    hits = np.zeros(lists.shape, np.bool_)
    owner = np.full(n_items + 1, -1, np.int32)  # the spare last entry answers for UNKNOWN
    for row, user in enumerate(users):
        for k in range(starts[user], starts[user + 1]):
            owner[items[k]] = user
        for place in range(lists.shape[1]):
            hits[row, place] = owner[lists[row, place]] == user
    return hits
