"""The base of the scorers whose only knowledge of a user is the user's own interactions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets, are_row_starts
from hdi_bench.data.ratings import Ratings
from hdi_bench.models.contract import Ranker

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def counts_of(ratings: Ratings) -> Floats:
    """Return each pair's count. A rating counts as one interaction, whatever its value."""
    return ratings.values if ratings.interactions else np.ones(len(ratings), np.float32)


def weights_of(counts: Floats) -> Floats:
    """Return log2(1 + count): one interaction weighs 1, and a thousand do not drown the rest."""
    return np.asarray(np.log1p(counts, dtype=np.float64) / np.log(2), np.float32)


def weight_matrix(ratings: Ratings) -> "csr_array":
    """Return the weights of `ratings`, with a row for each user and a column for each item."""
    from scipy.sparse import csr_array

    rows = weights_of(counts_of(ratings)), ratings.items, ratings.user_starts
    return csr_array(rows, (ratings.n_users, ratings.n_items))


@dataclass(frozen=True, eq=False)
class HistoryRanker(Ranker):
    """Holds each user's items and counts. Folding in adds to them, and learns nothing else."""

    history_starts: Offsets
    history_items: Indices
    history_counts: Floats

    def weights(self, users: Indices, n_items: int) -> "csr_array":
        """Return the weights of the interactions of `users`, with a row for each of them."""
        from scipy.sparse import csr_array

        firsts = self.history_starts[users]
        lengths = self.history_starts[users + 1] - firsts
        starts = np.concatenate([[0], np.cumsum(lengths)])
        own = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        rows = weights_of(self.history_counts[own]), self.history_items[own], starts
        return csr_array(rows, (len(users), n_items))

    def fold_in(self, new: Ratings, noise: float) -> Self:
        from scipy.sparse import csr_array

        shape = new.n_users, new.n_items
        starts = np.pad(
            self.history_starts, (0, new.n_users + 1 - len(self.history_starts)), "edge"
        )
        earlier = csr_array((self.history_counts, self.history_items, starts), shape)
        added = csr_array((counts_of(new), new.items, new.user_starts), shape)
        both = earlier + added if new.interactions else earlier.maximum(added)
        return self._with_history(both.indptr, both.indices, both.data)

    def without_users(self) -> Self:
        return self._with_history(np.zeros(1), np.zeros(0), np.zeros(0))

    def shapes(self, n_items: int) -> dict[str, tuple[int, ...]]:
        """Return the shape that each of the subclass's arrays must have, by its name."""
        return {}

    def check(self, n_users: int, n_items: int) -> None:
        """Raise a `ValueError` unless all arrays fit each other, and so many users and items."""
        for name, shape in self.shapes(n_items).items():
            if (found := np.shape(getattr(self, name))) != shape:
                raise ValueError(f"scorer.{name} should have the shape {shape}, not {found}")
        history = self.history_starts, self.history_items, self.history_counts
        check_rows("history", *history, (n_users, n_items))

    def _with_history(self, starts: Array, items: Array, counts: Array) -> Self:
        return replace(
            self,
            history_starts=starts.astype(np.int64),
            history_items=items.astype(np.int32),
            history_counts=counts.astype(np.float32),
        )


def check_rows(
    name: str, starts: Offsets, items: Indices, values: Floats, shape: tuple[int, int]
) -> None:
    """Raise a `ValueError` unless the arrays make a non-negative CSR matrix of `shape`."""
    fits = starts.shape == (shape[0] + 1,) and items.shape == values.shape == (items.size,)
    if not (fits and are_row_starts(starts, items.size)):
        raise ValueError(f"the arrays of scorer.{name} do not fit each other")
    if np.any((items < 0) | (items >= shape[1]) | (values < 0)):
        raise ValueError(f"scorer.{name} has an unknown item or a negative value")
