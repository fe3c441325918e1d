"""Giving rows to the users and items that have features and no rating."""

from dataclasses import fields
from typing import Any

import numpy as np

from hdi_bench.arrays import Array, Floats, Offsets
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.kernels.row_layout import Side, as_rows
from hdi_bench.models.auto.feature_posterior import TRAITS, FeaturePosterior, fit_tastes, products
from hdi_bench.models.auto.feature_regression import FeatureRegression, centre_of
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.solver_input import RowRatings, standardise
from hdi_bench.models.task import Task

_COMMON_RATINGS = 200_000


def of_rated(features: FeatureTable | None, rated: Array) -> FeatureTable | None:
    """Return the features of the indices in `rated`, which are the sampler's rows."""
    if features is None:
        return None
    return FeatureTable(
        features.values[rated], features.described[rated], features.names, features.groups
    )


def with_newcomers(posterior: Posterior, task: Task, user_effects: Floats) -> Posterior:
    """Return `posterior`, able to predict from the task's features if it has any.

    `user_effects` are the coefficients of the users' features in the prior of their rows.
    """
    train, added = task.train, dict[str, Any]()
    if (items := _SideFromFeatures.of(Side.ITEM, posterior, task)) is not None:
        weight = posterior.popularity_weights[1:][train.item_counts > 0].mean()
        exposure = posterior.item_exposure * posterior.popularity_weights[:, None]
        tastes = items.other_tastes()
        if task.random_split:  # these offsets suit an obscure item, and the fitted ones a usual one
            tastes[:, Side.USER] = posterior.new_item_offsets
        added |= {
            "item_rows": items.for_new(posterior.item_rows, items.rows),
            "item_variance": items.for_new(posterior.item_variance, items.variance),
            "item_exposure": items.for_new(
                posterior.item_exposure, items.predict(exposure) / weight
            ),
            "popularity_weights": items.for_new(posterior.popularity_weights, weight),
            "new_items": items.is_new,
            "item_feature_rows": items.rows,
            "item_traits": items.traits,
            "user_tastes": tastes,
        }
    if (users := _SideFromFeatures.of(Side.USER, posterior, task)) is not None:
        exposure = posterior.user_exposure
        added |= _user_priors(posterior, users.features, train.user_counts, user_effects)
        added |= {
            "user_rows": users.for_new(posterior.user_rows, users.rows),
            "user_variance": users.for_new(posterior.user_variance, users.variance),
            "user_exposure": users.for_new(exposure, users.predict(exposure)),
            "user_traits": users.traits,
            "item_tastes": users.other_tastes(),
        }
    if not added:
        return posterior
    kept = {field.name: getattr(posterior, field.name) for field in fields(posterior)}
    return FeaturePosterior(**kept | added)


def _user_priors(
    posterior: Posterior, features: FeatureTable, counts: Offsets, effects: Floats
) -> dict[str, Floats]:
    """The priors for fold-in. That of a user without features also spans what they explain."""
    shifts = (features.values - centre_of(features, counts > 0)) @ effects
    shifts[~features.described] = 0
    explained = shifts[features.described & (counts > 0)]
    covariance = np.linalg.inv(posterior.user_precision) + explained.T @ explained / len(explained)
    return {
        "user_shifts": np.insert(shifts, 0, 0, axis=0),
        "described_precision": posterior.user_precision,
        "user_precision": np.linalg.inv(covariance).astype(np.float32),
    }


class _SideFromFeatures:
    """The users' or the items' rows as their features alone predict them.

    The sampler's own coefficients would not do. They only add to the SVD components and the
    count, which explain much of the same, and which a new id lacks.
    """

    def __init__(
        self, side: Side, features: FeatureTable, posterior: Posterior, task: Task
    ) -> None:
        self.side, self.features, self.posterior, self.train = side, features, posterior, task.train
        self._random_split = task.random_split
        counts = task.train.user_counts, task.train.item_counts
        tables = posterior.user_rows[1:], posterior.item_rows[1:]
        own, other, self._rated = tables[side], tables[side.other], counts[side] > 0
        self.is_new = np.append(False, features.described & ~self._rated)
        # In these coordinates, a row's squared error is the one that it adds to a typical rating.
        shares = (counts[side.other] / len(task.train)).astype(np.float32)
        sizes, axes = np.linalg.eigh((other.T * shares) @ other)
        metric = axes * np.sqrt(sizes.clip(0))
        self._regression = FeatureRegression(
            features,
            np.flatnonzero(features.described & self._rated),
            (own - own[self._rated].mean(axis=0)) @ metric,
            task.random("newcomers"),
        )
        rows = self.predict(np.insert(own, 0, 0, axis=0))
        # A newcomer resembles the id of any rating. After a random split, it is an obscure id.
        likeness = self._rated * np.maximum(counts[side], 1) ** (-3.0 if task.random_split else 1.0)
        rows += np.average(own - rows[1:], axis=0, weights=likeness)
        rows[:, side.other] = 1
        self.rows = as_rows(rows)
        variances = (posterior.user_variance, posterior.item_variance)[side][1:]
        errors = np.square((own - rows[1:]) @ metric).sum(axis=1)
        self.variance = np.average(variances + errors, weights=likeness)
        self.traits = TRAITS.table(side, np.insert(self._regression.traits(TRAITS.rank), 0, 0, 0))

    @classmethod
    def of(cls, side: Side, posterior: Posterior, task: Task) -> "_SideFromFeatures | None":
        """Return None unless some id of this `side` has both features and ratings."""
        features = (task.user_features, task.item_features)[side]
        counts = (task.train.user_counts, task.train.item_counts)[side]
        if features is None or not counts[features.described].any():
            return None
        return cls(side, features, posterior, task)

    def predict(self, table: Floats) -> Floats:
        """Return one of the side's tables as the features predict it. Row 0 is UNKNOWN's."""
        mean = table[1:][self._rated].mean(axis=0)
        return np.asarray(
            mean + np.insert(self._regression.predict(table[1:] - mean), 0, 0, axis=0)
        )

    def for_new(self, table: Floats, values: Any) -> Floats:
        """Return a copy of one of the side's tables, with `values` for the new ids."""
        copy = table.copy()
        copy[self.is_new] = np.broadcast_to(values, table.shape)[self.is_new]
        return copy

    def other_tastes(self) -> Floats:
        """Return the other side's tastes for this side's traits."""
        posterior, train = self.posterior, self.train
        targets = standardise(train.values, posterior.mean, posterior.unit)
        starts, items = np.append(0, train.user_starts), train.items + np.int32(1)
        if self.side == Side.ITEM:
            errors = targets - products(posterior.user_rows, self.rows, train)
            by_other = RowRatings(starts, items, errors)
        else:
            errors = targets - products(self.rows, posterior.item_rows, train)
            by_other = RowRatings(starts, items, errors).transposed(len(posterior.item_rows))
        tastes = fit_tastes(self.side.other, by_other, self.traits)
        if not self._random_split:  # there an unknown id is an obscure one, as its row says
            tastes[0] = self._common_tastes()
        return tastes

    def _common_tastes(self) -> Floats:
        """The tastes that turn UNKNOWN's row into that of the id of any rating.

        Fitted to the ratings themselves, they would learn the noise of the most rated ids.
        """
        train, other = self.train, self.side.other
        rows = (self.posterior.user_rows, self.posterior.item_rows)[other]
        counts = (train.user_counts, train.item_counts)[other]
        typical = (counts / len(train)).astype(np.float32) @ rows[1:]
        ids = (train.users, train.items)[self.side][:: len(train) // _COMMON_RATINGS + 1]
        ids = ids + np.int32(1)
        wanted = (self.rows @ typical)[ids]  # in standard units, the mean rating is 0
        errors = wanted - wanted.mean() - (self.rows @ rows[0])[ids]
        as_one = RowRatings(np.array([0, len(ids)]), ids, errors)
        return np.asarray(fit_tastes(other, as_one, self.traits)[0])
