"""What a user's predictions lose without each one rating, if the items stay as they are."""

from typing import NamedTuple, Self

import numpy as np

from hdi_bench.arrays import Array


class RowFit(NamedTuple):
    """A user's row as a Bayesian linear regression on the rows of the rated items."""

    covariance: Array
    """Of the row, given all the ratings."""
    losses: Array
    """What the row's mean loses without each rating."""

    @classmethod
    def of(cls, rows: Array, residuals: Array, weights: Array, prior_covariance: Array) -> Self:
        """Fit the `residuals` from the prior's mean, whose noise has the precisions `weights`.

        The prior's covariance may be singular.
        """
        rows = rows.astype(np.float64)
        weighted = rows * weights[:, None]
        system = np.eye(len(prior_covariance)) + prior_covariance @ (rows.T @ weighted)
        covariance = np.linalg.solve(system, prior_covariance)
        pulls = weighted @ covariance
        errors = residuals - rows @ (residuals @ pulls)
        leverages = np.einsum("jk,jk->j", pulls, rows)
        return cls(covariance, pulls * (errors / np.maximum(1 - leverages, 1e-12))[:, None])
