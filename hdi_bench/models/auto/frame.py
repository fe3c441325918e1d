"""The sampler's view of the ratings: standard units, and rows in the order of their counts."""

import numpy as np
from scipy.sparse import csr_array

from hdi_bench.arrays import Array, Floats, Offsets
from hdi_bench.data.ratings import Ratings
from hdi_bench.models.solver_input import RowRatings, mean_and_unit, standardise


class RowOrder:
    """The users or the items that have ratings, the most rated first."""

    def __init__(self, counts: Offsets) -> None:
        self.indices = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        """The index of each of the sampler's rows."""
        self.places = np.zeros(len(counts) + 1, np.int32)
        """For UNKNOWN and then each index: its row, counting from 1, or else 0."""
        self.places[self.indices + 1] = np.arange(1, len(self.indices) + 1)

    def by_index(self, table: Array) -> Floats:
        """Return a row of `table` for UNKNOWN and each index, with zeros for those it lacks."""
        return np.insert(table, 0, 0, axis=0)[self.places]


class Frame:
    """The units of `train`, and the order of its users and of its items."""

    def __init__(self, train: Ratings) -> None:
        self.mean, self.unit = mean_and_unit(train.values)
        self.users, self.items = RowOrder(train.user_counts), RowOrder(train.item_counts)

    def targets(self, ratings: Ratings) -> Floats:
        """Return the values of `ratings` in standard units."""
        return standardise(ratings.values, self.mean, self.unit)

    def by_user(self, ratings: Ratings) -> RowRatings:
        """Return `ratings` in the sampler's rows, listed by user."""
        items = (self.items.places[1:] - 1)[ratings.items]
        shape = ratings.n_users, len(self.items.indices)
        rows = csr_array((self.targets(ratings), items, ratings.user_starts), shape)
        rows = rows[self.users.indices]
        return RowRatings(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data)
