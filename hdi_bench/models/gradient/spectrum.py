"""The singular values of what the factors add to the predictions, and a way to limit them.

Rows are measured from their mean, and weighted by their numbers of ratings.
"""

import numpy as np

from hdi_bench.arrays import Array, Offsets
from hdi_bench.data.ratings import Ratings
from hdi_bench.models.factors import Factors

_BLOCK = 1024  # rows at a time, so that no table is copied whole
_RIDGE = 1e-6  # of the total variance: keeps a covariance invertible


def spectrum(factors: Factors, train: Ratings) -> Array:
    """Return the singular values, the largest first."""
    users = _Spread(factors.user_factors, train.user_counts)
    items = _Spread(factors.item_factors, train.item_counts)
    return np.linalg.svd(users.root @ items.root, compute_uv=False)


def limit_spectrum(factors: Factors, train: Ratings, limits: Array) -> None:
    """Shrink each direction of the `factors`, in place, whose singular value is above its limit."""
    users = _Spread(factors.user_factors, train.user_counts)
    items = _Spread(factors.item_factors, train.item_counts)
    left, values, right = np.linalg.svd(users.root @ items.root)
    keep = np.sqrt(np.minimum(limits / values, 1))
    users.scale(left, keep)
    items.scale(right.T, keep)


def spectrum_memory(rank: int) -> int:
    """Return roughly the bytes that measuring the spectrum takes."""
    return 12 * _BLOCK * rank + 64 * rank**2


class _Spread:
    """One side's rows, with their mean and the square root of their covariance."""

    def __init__(self, rows: Array, counts: Offsets) -> None:
        shares = (counts / counts.sum()).astype(np.float32)
        self.rows, self.centre = rows, np.einsum("r,rk->k", shares, rows)
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, len(rows), _BLOCK)]
        covariance = np.zeros((rows.shape[1], rows.shape[1]))
        for block in self.blocks:
            gaps = rows[block] - self.centre
            covariance += (gaps.T * shares[block]) @ gaps
        variances, axes = np.linalg.eigh(covariance)
        spreads = np.sqrt(variances.clip(0) + _RIDGE * variances.sum() + 1e-30)
        self.root, self.inverse_root = (axes * spreads) @ axes.T, (axes / spreads) @ axes.T

    def scale(self, directions: Array, keep: Array) -> None:
        """Multiply the whitened rows by `keep` along these `directions`."""
        change = self.inverse_root @ (directions * (keep - 1)) @ directions.T @ self.root
        for block in self.blocks:
            self.rows[block] += (self.rows[block] - self.centre) @ change.astype(np.float32)
