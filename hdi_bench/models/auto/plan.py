"""How large a model the data supports, and how long to sample it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.row_layout import BIAS_LANES, LANES

ROUND = 4
"""Sweeps between updates of what changes slowly."""
_DENSE = 40  # ratings for each user or item
_ROW_COST = 20  # a row takes as long as so many ratings
_COSTLY = 1e7
_CALIBRATION_SHARE = 0.1
_LARGE_DATA_SHARE = 0.02
_CALIBRATION_SIZES = (50_000, 200_000)


def calibration_share(n_ratings: int) -> float:
    """Return the share of so many ratings that the calibration set takes."""
    size = np.clip(_LARGE_DATA_SHARE * n_ratings, *_CALIBRATION_SIZES)
    return float(min(_CALIBRATION_SHARE, size / n_ratings))


@dataclass(frozen=True)
class Plan:
    """The size of the model, and the limits of its sampling."""

    rank: int
    components: int
    """The number of implicit-feedback SVD components."""
    burn_in: int
    calibration_rounds: int
    min_rounds: int
    max_rounds: int
    """These count rounds: the discarded ones, and the averaged ones that follow."""
    tolerance: float
    """The sampling variance of a prediction at which to stop, as a share of the noise variance."""
    is_dense: bool
    """Whether a typical row has so many ratings that the details of its prior hardly matter."""

    @classmethod
    def of(cls, ratings: Ratings, effort: float) -> Self:
        """Return the plan that suits the size and the density of `ratings` at this `effort`."""
        sizes = [int(np.count_nonzero(c)) for c in (ratings.user_counts, ratings.item_counts)]
        per_row = len(ratings) / sum(sizes)
        is_dense = per_row >= _DENSE
        width = min(1.75 * len(ratings) ** 0.25, 12 + per_row, max(min(sizes) / 3, 32), 128)
        vectors = round(max(width / LANES, 2) * effort**0.3)
        # Sparse data gets fewer components, so that their memory follows the number of ratings.
        affordable = max(16 * per_row, 4e6 / sum(sizes))
        useful = min(max(len(ratings) ** 0.5 / 1.5, 256), 512)
        components = round(min(useful, affordable) * min(effort**0.5, 2))
        rounds = 4 * min(effort**0.7, effort**0.5)
        # Where sweeps are cheap, more of them are worth their time.
        cost = (len(ratings) + _ROW_COST * sum(sizes)) / _COSTLY
        min_rounds = max(rounds * min(max(2.5 * cost**-0.4, 2), 9), 2)
        return cls(
            rank=LANES * max(vectors, 1) - BIAS_LANES,
            components=min(components, *sizes),
            burn_in=max(round(rounds if is_dense else 2 * rounds), 2),
            calibration_rounds=max(round(1.25 * rounds), 1),
            min_rounds=round(min_rounds),
            max_rounds=round(min(1.5 * min_rounds, 10 * rounds)),
            tolerance=0.003 / effort,
            is_dense=is_dense,
        )
