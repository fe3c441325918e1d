"""Ratings as the row solver takes them: in standard units, listed by user and by item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets


def mean_and_unit(values: Floats) -> tuple[float, float]:
    """Return the mean and standard deviation of `values`: a rating is `mean + unit * target`."""
    return float(values.mean(dtype=np.float64)), float(values.std(dtype=np.float64))


def standardise(values: Array, mean: float, unit: float) -> Floats:
    """Return `(values - mean) / unit`. A unit of zero, from equal ratings, counts as one."""
    return (np.subtract(values, mean, dtype=np.float64) / (unit or 1)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class RowRatings:
    """Row r's ratings are at `starts[r]:starts[r + 1]`, in the order of `others`."""

    starts: Offsets
    others: Indices
    targets: Floats

    @property
    def arrays(self) -> tuple[Offsets, Indices, Floats]:
        """The three arrays, in the order that the row solver takes them."""
        return self.starts, self.others, self.targets

    @cached_property
    def counts(self) -> Offsets:
        """The number of ratings in each row."""
        return np.diff(self.starts)

    @cached_property
    def rows(self) -> Indices:
        """The row of each rating."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)

    def times(self, dense: Floats, threads: int) -> Floats:
        """Return the sparse matrix of the targets times `dense`."""
        from hdi_bench.kernels.sparse_product import sparse_product

        return sparse_product(*self.arrays, dense, threads)

    def transposed(self, n_others: int) -> "RowRatings":
        """Return the same ratings, listed by the `n_others` rows of the other side."""
        from scipy.sparse import csr_array

        shape = len(self.counts), n_others
        columns = csr_array((self.targets, self.others, self.starts), shape).tocsc()
        starts, others = columns.indptr.astype(np.int64), columns.indices.astype(np.int32)
        return RowRatings(starts, others, columns.data)
