"""A few numbers that say how a user rates, or how an item is rated."""

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.models.solver_input import RowRatings

LOG_COUNT, MEAN = 0, 1
PROFILE_SIZE = 5
_SHRINK = 3  # as if by so many more ratings, which are average
_USUAL_VARIANCE = 0.7  # of one row's ratings, in standard units


def profiles_of(ratings: RowRatings, highest: float) -> Floats:
    """Return each row's log count, mean, deviation, skewness and share of `highest` ratings."""
    rated, targets, sizes = ratings.counts > 0, ratings.targets, ratings.counts + _SHRINK

    def mean_of(values: Array) -> Array:
        sums = np.zeros(len(rated))
        sums[rated] = np.add.reduceat(values, ratings.starts[:-1][rated], dtype=np.float32)
        return np.asarray(sums / sizes)

    squares = targets * targets
    mean, square, cube = mean_of(targets), mean_of(squares), mean_of(squares * targets)
    variance = square - mean**2 + _SHRINK / sizes * _USUAL_VARIANCE
    skewness = (cube - 3 * mean * square + 2 * mean**3) / variance**1.5
    columns = np.log1p(ratings.counts), mean, variance**0.5, skewness, mean_of(targets >= highest)
    return np.column_stack(columns).astype(np.float32)
