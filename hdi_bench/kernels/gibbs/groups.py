"""Ratings laid out so that one vector holds a rating of each of `GROUP` rows.

Rows come in the order of their counts, the largest first, so those of one group need little
padding. A long row is a group of its own, and its ratings fill the whole vector. This is the
sliced ELLPACK format of sparse matrices.
"""

from typing import NamedTuple

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets
from hdi_bench.errors import InputError
from hdi_bench.kernels.jit.decorators import kernel
from hdi_bench.kernels.jit.vectors import WIDE
from hdi_bench.kernels.row_layout import zero_rows

GROUP = WIDE
_LONG = 512  # with more ratings, a group of rows would overflow the second-level cache
_MAX_ENTRIES = 2**31 - 1  # positions are kept in 32 bits


class Groups(NamedTuple):
    """One side's ratings. Group g has the entries `starts[g]:starts[g + 1]`."""

    long_rows: int
    """Each of the first so many groups is one row. The other groups have `GROUP` rows."""
    starts: Offsets
    others: Indices
    """Each entry's row of the other side. Padding names the row after the last."""
    twins: Array
    """Where the other side keeps the same rating. Padding names a spare entry, which is zero."""
    residuals: Floats
    """The entries' residuals, each times the root of the weight of its row in `others`."""


class _Arrangement(NamedTuple):
    long_rows: int
    starts: Offsets
    entries: Array
    """Where each rating lies."""

    def spread(self, values: Array, padding: int) -> Array:
        """Return the ratings' `values` at their entries, and `padding` elsewhere."""
        result = np.full(self.starts[-1], padding, values.dtype)
        result[self.entries] = values
        return result

    def groups(self, others: Indices, n_others: int, other: "_Arrangement") -> Groups:
        """Return this side's groups, with residuals of zero."""
        twins = self.spread(other.entries, other.starts[-1])
        residuals = zero_rows(1, len(twins) + 1)[0]
        return Groups(self.long_rows, self.starts, self.spread(others, n_others), twins, residuals)


def grouped(
    users: Indices, items: Indices, residuals: Floats, n_users: int, n_items: int
) -> tuple[Groups, Groups]:
    """Return the users' groups and the items'.

    The users are drawn first, so the items' groups get the weighted `residuals`.
    """
    of_users, of_items = _arrange(users, n_users), _arrange(items, n_items)
    by_item = of_items.groups(users, n_users, of_users)
    by_item.residuals[of_items.entries] = residuals
    return of_users.groups(items, n_items, of_items), by_item


def _arrange(rows: Indices, n_rows: int) -> _Arrangement:
    counts = np.bincount(rows, minlength=n_rows)
    long_rows = int(np.flatnonzero(counts > _LONG).max(initial=-1)) + 1
    short = np.arange(n_rows - long_rows)
    longest = np.maximum.reduceat(counts[long_rows:], short[::GROUP])
    starts = GROUP * np.cumsum(np.concatenate([[0], -(-counts[:long_rows] // GROUP), longest]))
    if starts[-1] > _MAX_ENTRIES:
        raise InputError(f"{len(rows):,} ratings are too many for auto. It takes about 2 billion.")
    firsts = np.append(starts[:long_rows], starts[long_rows + short // GROUP] + short % GROUP)
    entries = np.empty(len(rows), np.uint32)
    _number(rows, long_rows, firsts, entries)
    return _Arrangement(long_rows, starts, entries)


@kernel
def _number(rows: Indices, long_rows: int, next_entries: Offsets, entries: Array) -> None:
    for rating, row in enumerate(rows):
        entries[rating] = next_entries[row]
        next_entries[row] += 1 if row < long_rows else GROUP
