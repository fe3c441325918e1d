"""How much each of a user's ratings adds to the scores that `auto` gives to other items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices
from hdi_bench.kernels.row_layout import Side
from hdi_bench.models.auto.posterior import FAVOURITE_SLOPE, Posterior, count_features
from hdi_bench.models.leave_one_out import RowFit
from hdi_bench.models.solver_input import standardise


@dataclass(frozen=True, eq=False)
class AutoInfluence:
    """Follows fold-in, without the corrections that `auto` adds to the factors' prediction."""

    scorer: Posterior
    by_rating: bool

    def __call__(self, user: int, rated: Indices, values: Floats, items: Indices) -> Array:
        scorer, rated, items = self.scorer, rated + 1, items + 1
        on_ratings = self._on_ratings(user, rated, values, items)
        if self.by_rating:
            return on_ratings
        listed = scorer.item_exposure[items] * scorer.popularity_weights[items, None]
        on_exposure = scorer.item_exposure[rated] @ listed.T / np.sqrt(len(rated))
        exposure = np.maximum(listed @ scorer.user_exposure[user + 1], 0)
        margin = scorer.item_rows[items] @ scorer.user_rows[user + 1] - scorer.favourite
        not_favourite = (1 - np.tanh(FAVOURITE_SLOPE * margin / 2)) / 2
        # The product rule, on exposure times the square root of the chance of a favourite.
        return np.asarray(on_exposure + exposure * not_favourite * FAVOURITE_SLOPE / 2 * on_ratings)

    def _on_ratings(self, user: int, rated: Indices, values: Floats, items: Indices) -> Array:
        scorer = self.scorer
        effects = scorer.item_effects[rated] / np.sqrt(len(rated))
        centre = count_features(np.array([len(rated)]))[0] @ scorer.count_effects + effects.sum(0)
        rows, biases = self._rows[rated], scorer.item_rows[rated, Side.ITEM]
        residuals = standardise(values, scorer.mean, scorer.unit) - biases - rows @ centre
        noise = scorer.user_noise[0] * scorer.item_noise[rated] + scorer.item_variance[rated]
        fit = RowFit.of(rows, residuals, 1 / noise, self._prior_covariance)
        # That an item was rated at all also moves the prior.
        losses = fit.losses + effects @ scorer.user_precision @ fit.covariance
        return np.asarray(losses @ self._rows[items].T)

    @cached_property
    def _rows(self) -> Floats:
        """What a user's bias and factors are multiplied by, for each item."""
        return np.delete(self.scorer.item_rows, Side.ITEM, axis=1)

    @cached_property
    def _prior_covariance(self) -> Array:
        return np.linalg.inv(self.scorer.user_precision.astype(np.float64))
