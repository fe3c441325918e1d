"""The model that `auto` saves: its predictor, its ranking score, and what new users need."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Floats, Indices, Offsets, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.metrics import FAVOURITE
from hdi_bench.kernels.row_layout import BIAS_LANES, RowLayout, Side, as_rows
from hdi_bench.models.auto.correction import kept_residuals
from hdi_bench.models.auto.profiles import profiles_of
from hdi_bench.models.auto.refinement import Refined
from hdi_bench.models.factors import Factors
from hdi_bench.models.solver_input import RowRatings, standardise

if TYPE_CHECKING:
    from hdi_bench.kernels.row_solver.solve import Evidence, Prior

WEIGHT_DEGREES = (12, 24)
"""A user's and an item's noise level is shrunk to the common one as if by this many ratings."""
USER_TABLES = ("user_rows", "user_noise", "user_variance", "user_exposure", "new_item_offsets")
FAVOURITE_SLOPE = 2.4  # log odds of a favourite, per standard unit of predicted rating
_MIN_EXPOSURE = np.float32(1e-6)
_AFTER_ALL_OTHERS = np.float32(1e-18)


def with_new_ids(table: Array, count: int) -> Array:
    """Return a copy of `table` for `count` ids, in which each new one has UNKNOWN's entry."""
    return np.concatenate([table, np.repeat(table[:1], count + 1 - len(table), axis=0)])


def count_features(counts: Offsets) -> Floats:
    """Return the columns 1, log(n) and 1 / sqrt(n) for each number of ratings n."""
    return np.column_stack([counts**0, np.log(counts), counts**-0.5]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Posterior(Refined):
    """The scorer of `auto`: `Refined`, with exposure for ranking and a prior for new users."""

    user_exposure: Floats
    item_exposure: Floats
    popularity_weights: Floats
    """`user_exposure @ item_exposure.T * popularity_weights` estimates exposure: how likely a
    pair is to be rated, up to a factor for each user."""
    count_effects: Floats
    item_effects: Floats
    """What a user's number of ratings, and each rated item, say about the user's row."""
    user_precision: Floats
    new_item_offsets: Floats
    """What is added to each user's prediction for an item without ratings."""
    variance_by_count: Floats | None = None
    """Set by `fold_in` and `without_users`: numbers of ratings, above their users' variance."""
    baseline_mix: Floats | None = None
    """The share of `bias` in a prediction: for a warm pair, and for a cold one."""
    least_listed: float | None = None
    """In standard units. Items predicted below it rank after all others."""
    lane_precisions: Floats | None = None
    """The prior precision of each lane, for users and for items."""
    sampled_ratings: float | None = None
    """How many of the ratings the sampler saw. Updates have added or replaced the others.

    It is None after a fold-in, since nothing tells which ratings the items have yet to learn.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        n_items, size = len(self.item_rows), self.item_rows.shape[1] - 1
        exposure_rank = self.item_exposure.shape[-1]
        self._require(
            user_exposure=(len(self.user_rows), exposure_rank),
            item_exposure=(n_items, exposure_rank),
            popularity_weights=(n_items,),
            count_effects=(3, size),
            item_effects=(n_items, size),
            user_precision=(size, size),
            new_item_offsets=(len(self.user_rows),),
        )
        if self.variance_by_count is not None:
            self._require(variance_by_count=(2, max(1, self.variance_by_count.shape[-1])))
        if self.lane_precisions is not None:
            self._require(lane_precisions=(2, size + 1))
            if self.lane_precisions.min() <= 0:
                raise ValueError("lane_precisions should be positive")
        if self.baseline_mix is not None:
            self._require(baseline_mix=(2,))
            if self.baseline_mix.min() < 0 or self.baseline_mix.max() > 1:
                raise ValueError("baseline_mix should hold shares from 0 to 1")

    def baseline_shares(self, users: Indices, items: Indices) -> Floats | None:
        if self.baseline_mix is None:
            return None
        warm, cold = self.baseline_mix
        return np.asarray(np.where((users == UNKNOWN) | (items == UNKNOWN), cold, warm))

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        predictions, unknown = super().predict(users, items, times), items == UNKNOWN
        predictions[unknown] += np.float32(self.unit) * self.new_item_offsets[users[unknown] + 1]
        return predictions

    @property
    def favourite(self) -> float:
        """The lowest favourite, in standard units."""
        return (self.lowest + FAVOURITE * (self.highest - self.lowest) - self.mean) / (
            self.unit or 1
        )

    @cached_property
    def _panels(self) -> tuple[Floats, Floats]:
        from hdi_bench.kernels.dot_products import item_panels

        exposure = as_rows(self.item_exposure[1:] * self.popularity_weights[1:, None])
        against = self.item_rows[1:].copy()
        against[:, Side.ITEM] -= self.favourite
        return item_panels(exposure), item_panels(against * np.float32(-FAVOURITE_SLOPE))

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        """The chance of a rating, times the square root of the chance that it is a favourite."""
        from hdi_bench.kernels.dot_products import score_block

        scores = score_block(as_rows(self.user_exposure[users + 1]), self._panels[0])
        odds_against = score_block(self.user_rows[users + 1], self._panels[1])
        np.maximum(scores, _MIN_EXPOSURE, out=scores)
        if self.least_listed is not None:
            disliked = odds_against > FAVOURITE_SLOPE * (self.favourite - self.least_listed)
            scores *= np.where(disliked, _AFTER_ALL_OTHERS, np.float32(1))
        np.exp(odds_against.clip(-30, 30, out=odds_against), out=odds_against)
        odds_against += 1
        scores /= np.sqrt(odds_against, out=odds_against)
        return scores

    def fold_in(self, new: Ratings, noise: float) -> Self:
        """Each row is its posterior mean given the items. The model's own noise levels apply."""
        targets = standardise(new.values, self.mean, self.unit)
        rated = np.flatnonzero(new.user_counts)
        starts = np.append(new.user_starts[rated], len(new))
        by_user = RowRatings(starts, new.items + np.int32(1), targets)
        tables: dict[str, Any] = {}
        for name in self._user_tables():
            tables[name] = with_new_ids(getattr(self, name), new.n_users)
        for name, learned in self._learn_users(rated, by_user).items():
            tables[name][rated + 1] = learned
        if self.user_profiles is not None:
            tables["user_profiles"][rated + 1] = profiles_of(by_user, self.standard_scale[1])
        tables["variance_by_count"] = self._variance_by_count()  # of the trained users alone
        tables["sampled_ratings"] = None
        return replace(self, **tables, **self._with_residuals(new, targets, tables["user_rows"]))

    def _user_tables(self) -> list[str]:
        """The fields with a row for each user."""
        return [*USER_TABLES] if self.user_profiles is None else [*USER_TABLES, "user_profiles"]

    def without_users(self) -> Self:
        per_user = self._user_tables()
        return replace(
            self,
            **{name: getattr(self, name)[:1] for name in per_user},  # the row for an unknown user
            rated_starts=np.zeros(2, np.int64),
            rated_items=self.rated_items[:0],
            rated_times=None if self.rated_times is None else self.rated_times[:0],
            residuals=self.residuals[:0],
            variance_by_count=self._variance_by_count(),
        )

    def _variance_by_count(self) -> Floats:
        if self.variance_by_count is not None:
            return self.variance_by_count
        known = np.diff(self.rated_starts)
        counts, position = np.unique(known[known > 0], return_inverse=True)
        variances = np.bincount(position, self.user_variance[known > 0]) / np.bincount(position)
        return np.array([counts, variances], np.float32)

    def _learn_users(self, users: Array, ratings: RowRatings) -> dict[str, Floats]:
        from hdi_bench.kernels.row_solver.solve import Evidence, Prior

        def summed(table: Floats) -> Floats:
            sums = np.add.reduceat(table[ratings.others], ratings.starts[:-1])
            return np.asarray(sums / np.sqrt(ratings.counts)[:, None], np.float32)

        trained_counts, variances = self._variance_by_count()
        variance = np.interp(ratings.counts, trained_counts, variances)
        # Fewer ratings than any trained user has: towards the variance of an unknown one.
        variance += (self.user_variance[0] - variance) * np.maximum(
            1 - ratings.counts / trained_counts[0], 0
        )

        counted = count_features(np.maximum(ratings.counts, trained_counts[0]))
        centres = np.einsum("uf,fk->uk", counted, self.count_effects) + summed(self.item_effects)
        usual, ones = self.user_noise[0], np.ones(len(users), np.float32)
        roots = (usual * self.item_noise + self.item_variance) ** np.float32(-0.5)
        evidence = Evidence(*ratings.arrays, self.item_rows, ones, roots)
        rows, squares = self._solve_users(
            users, evidence, Prior(centres, self.user_precision, ones)
        )
        degrees = WEIGHT_DEGREES[Side.USER]
        return {
            "user_rows": rows,
            "user_noise": usual * (degrees + squares) / (degrees + 0.9 * ratings.counts),
            "user_variance": variance,
            "user_exposure": summed(self.item_exposure),
            "new_item_offsets": np.zeros_like(ones),
        }

    def _solve_users(
        self, users: Array, evidence: "Evidence", prior: "Prior"
    ) -> tuple[Floats, Floats]:
        """The rows of `users`, and the weighted sum of each one's squared errors."""
        from hdi_bench.kernels.row_solver.solve import solve_rows

        factors = np.zeros_like(prior.centres[:, 1:])
        rows = RowLayout(factors.shape[1]).table(Side.USER, factors)
        return rows, solve_rows(rows, Side.USER, evidence, prior)

    def _with_residuals(self, new: Ratings, targets: Floats, rows: Floats) -> dict[str, Any]:
        """The stored residuals, with those of the users in `new` replaced."""
        from hdi_bench.kernels.dot_products import dot_pairs

        starts, kept = kept_residuals(new.user_starts)
        users, items = new.users[kept] + np.int32(1), new.items[kept] + np.int32(1)
        counts, new_counts = np.diff(self.rated_starts), np.append(0, np.diff(starts))
        counts = np.pad(counts, (0, len(rows) - len(counts)))
        stays = np.repeat(new_counts == 0, counts)
        counts[new_counts > 0] = 0
        places = np.cumsum(counts)[users]

        def merged(old: Array, fresh: Array) -> Array:
            return np.insert(old[stays], places, fresh)

        residuals = targets[kept] - dot_pairs(rows, self.item_rows, users, items)
        fields = {
            "rated_starts": np.append(0, np.cumsum(counts + new_counts)),
            "rated_items": merged(self.rated_items, items),
            "residuals": merged(self.residuals, residuals),
        }
        if self.rated_times is not None:
            fields["rated_times"] = merged(self.rated_times, new.require_times("use_time")[kept])
        return fields

    def factor_tables(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        users, items, unit = self.user_rows[1:], self.item_rows[1:], np.float32(self.unit)
        factors = [rows[:, BIAS_LANES:] * np.sqrt(unit) for rows in (users, items)]
        biases = users[:, Side.USER] * unit, items[:, Side.ITEM] * unit
        return Factors(factors[0], factors[1], biases[0], biases[1], self.mean).factor_tables()
