"""From rows in any order to the canonical form: indexed ids, sorted pairs, no repeats.

Long arrays are worked on in place, a slice at a time, so that no temporary is as long as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import Array, Indices
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids, canonical_order, plain_integers

_SLICE = 2**16
_SMALL_ID = 2**24
"""Integer ids below this are indexed through a table, without hashing."""


def slices(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _SLICE, length)) for start in range(0, length, _SLICE))


class Growing:
    """An array that is appended to. The system moves its pages, so growth copies nothing."""

    def __init__(self, dtype: type) -> None:
        self._array: Array = np.empty(0, dtype)

    def __len__(self) -> int:
        return len(self._array)

    def append(self, values: Array) -> None:
        start = len(self._array)
        self._array.resize(start + len(values), refcheck=False)
        self._array[start:] = values

    def release(self) -> Array:
        """Hand over the array, keeping no reference to it."""
        array, self._array = self._array, np.empty(0, self._array.dtype)
        return array


@dataclass(frozen=True)
class Coded:
    """A block's ids: small integers as they are, or else positions in a dictionary."""

    codes: Array
    dictionary: pa.Array | None
    integer: bool

    @classmethod
    def of(cls, column: pa.Array) -> "Coded":
        integer = not arrow.is_text(column)
        numbers = plain_integers(column)
        if numbers is not None and numbers.max() < _SMALL_ID:
            return cls(numbers.astype(np.int32), None, integer)
        encoded = pc.dictionary_encode(column)
        dictionary = encoded.dictionary.cast(pa.large_string())
        return cls(arrow.to_numpy(encoded.indices), dictionary, integer)


class IdColumn:
    """Collects blocks of ids, then gives each row its id's index in canonical order."""

    def __init__(self) -> None:
        self._codes = Growing(np.int32)
        self._blocks: list[tuple[slice, pa.Array | None]] = []
        self._integer = True

    def append(self, block: Coded) -> None:
        start = len(self._codes)
        self._codes.append(block.codes)
        self._blocks.append((slice(start, len(self._codes)), block.dictionary))
        self._integer &= block.integer

    def finish(self) -> tuple[Indices, Ids]:
        codes = self._codes.release()
        blocks, self._blocks = self._blocks, []
        numbered = [codes[rows] for rows, dictionary in blocks if dictionary is None]
        seen = np.zeros(max((block.max() + 1 for block in numbered), default=0), np.bool_)
        for block in numbered:
            seen[block] = True
        numbers = np.flatnonzero(seen)
        texts = [arrow.to_arrow(numbers).cast(pa.large_string())]
        texts += [dictionary for _, dictionary in blocks if dictionary is not None]
        text, indices = _merge(texts) if len(texts) > 1 else (texts[0], [np.arange(len(numbers))])
        by_number = np.zeros(len(seen), np.int32)
        by_number[numbers] = indices[0]
        by_position = iter(indices[1:])
        for rows, dictionary in blocks:
            codes[rows] = (by_number if dictionary is None else next(by_position)).take(codes[rows])
        return codes, Ids(text, self._integer)


def _merge(dictionaries: list[pa.Array]) -> tuple[pa.Array, list[Array]]:
    """All the ids in canonical order, and where each dictionary's entries are among them."""
    encoded = pc.dictionary_encode(pa.chunked_array(dictionaries))
    distinct = encoded.chunks[-1].dictionary
    order = canonical_order(distinct)
    ranks = np.empty(len(order), np.int32)
    ranks[arrow.to_numpy(order)] = np.arange(len(order))
    indices = np.concatenate([ranks.take(arrow.to_numpy(c.indices)) for c in encoded.chunks])
    return distinct.take(order), np.split(indices, np.cumsum([len(d) for d in dictionaries[:-1]]))


def sort_pairs(users: Indices, items: Indices, n_users: int, n_items: int) -> Array | None:
    """Sort both in place, stably. Returns the row that each came from, or None if none moved."""
    item_bits, row_bits = n_items.bit_length(), len(users).bit_length()

    def pairs(rows: slice) -> Array:
        return users[rows].astype(np.int64) << item_bits | items[rows]

    overlapping = (slice(rows.start, rows.stop + 1) for rows in slices(len(users)))
    if all((np.diff(pairs(rows)) >= 0).all() for rows in overlapping):
        return None
    if n_users.bit_length() + item_bits + row_bits > 64:
        order = np.argsort(pairs(slice(None)), kind="stable")
        users[:], items[:] = users[order], items[order]
        return order
    # Sorting numbers is several times faster than argsort, so the row rides in the low bits.
    keys = np.empty(len(users), np.uint64)
    for rows in slices(len(keys)):
        keys[rows] = pairs(rows) << row_bits | np.arange(rows.start, rows.stop)
    keys.sort()
    order = np.empty(len(keys), np.uint32 if row_bits <= 32 else np.int64)
    for rows in slices(len(keys)):
        order[rows] = keys[rows] & (1 << row_bits) - 1
        items[rows] = keys[rows] >> row_bits & (1 << item_bits) - 1
        users[rows] = keys[rows] >> row_bits + item_bits
    return order


def reorder(column: Array, order: Array) -> Array:
    result = np.empty_like(column)
    for rows in slices(len(order)):
        column.take(order[rows], out=result[rows], mode="clip")
    return result


def repeated_rows(users: Indices, items: Indices) -> tuple[Array, Array]:
    """The rows of sorted pairs that occur more than once, and a number for the pair of each."""
    again = np.flatnonzero((items[1:] == items[:-1]) & (users[1:] == users[:-1]))
    rows = np.union1d(again, again + 1) if len(again) else again
    return rows, np.cumsum(~np.isin(rows - 1, again))


def superseded(rows: Array, pairs: Array, times: Array | None) -> Array:
    """Of repeated rows, all but each pair's latest, or else its last."""
    if times is not None:
        rows = rows[np.lexsort((times[rows], pairs))]
    return rows[:-1][pairs[1:] == pairs[:-1]]
