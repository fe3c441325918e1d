"""Baselines: the models that need no iterations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from hdi_bench.arrays import UNKNOWN, Floats, Indices, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.metrics import errors
from hdi_bench.models.contract import Model, Scorer
from hdi_bench.models.factors import with_offset
from hdi_bench.models.registry import built_in
from hdi_bench.models.tails import Tails
from hdi_bench.models.task import Task


@dataclass(frozen=True, eq=False)
class Biases(Scorer):
    """`mean + b_u + b_i`, where the bias of an UNKNOWN id is zero."""

    mean: float
    user_bias: Floats
    item_bias: Floats
    user_shrinkage: float

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        known = self.user_bias if len(self.user_bias) else np.zeros(1, np.float32)
        user_bias = np.where(users == UNKNOWN, np.float32(0), known[users])
        item_bias = np.where(items == UNKNOWN, np.float32(0), self.item_bias[items])
        return np.asarray(user_bias + item_bias + np.float32(self.mean))

    predict_cold = predict

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        return np.tile(self.item_bias, (len(users), 1))

    def fold_in(self, new: Ratings, noise: float) -> Self:
        user_bias = _shrunk_means(new, "users", self.mean + self.item_bias, self.user_shrinkage)
        unchanged = np.flatnonzero(new.user_counts[: len(self.user_bias)] == 0)
        user_bias[unchanged] = self.user_bias[unchanged]
        return replace(self, user_bias=user_bias)

    def without_users(self) -> Self:
        return replace(self, user_bias=self.user_bias[:0])

    def factor_tables(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        return with_offset({"bias": self.user_bias}, {"bias": self.item_bias}, self.mean)


@dataclass(frozen=True, eq=False)
class Constant(Scorer):
    """One rating for every pair, and one order of items for every user."""

    mean: float
    item_scores: Floats

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        return np.full(len(users), self.mean, np.float32)

    predict_cold = predict

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        return np.tile(self.item_scores, (len(users), 1))

    def fold_in(self, new: Ratings, noise: float) -> Self:
        return self

    def without_users(self) -> Self:
        return self


def mean_rating(ratings: Ratings) -> float:
    """Return the mean of `ratings`, summed in double precision."""
    return float(ratings.values.mean(dtype=np.float64))


def errors_of_mean(train: Ratings, held: Ratings) -> dict[str, float]:
    """The errors on `held` of always predicting `train`'s mean."""
    return errors(np.full(1, mean_rating(train), np.float32), held.values)


def _shrunk_means(ratings: Ratings, side: str, baseline: Floats, shrinkage: float) -> Floats:
    """Each user's or item's mean difference from the other side's baseline, shrunk towards zero."""
    from hdi_bench.kernels.biases import add_residuals

    groups, others, counts = ratings.users, ratings.items, ratings.user_counts
    if side == "items":
        groups, others, counts = others, groups, ratings.item_counts
    sums = np.zeros(len(counts))
    add_residuals(groups, others, ratings.values, baseline.astype(np.float64), sums)
    return np.asarray(sums / np.maximum(counts + shrinkage, 1), np.float32)


@built_in("mean")
class Mean(Model):
    """The mean training rating."""

    def fit(self, task: Task) -> Constant:
        task.log_pass()
        return Constant(mean_rating(task.train), np.zeros(task.train.n_items, np.float32))


@built_in("popular")
class Popular(Model):
    """Ranks items by their number of ratings, and predicts the mean."""

    ranks_interactions: ClassVar[bool] = True

    def fit(self, task: Task) -> Constant:
        task.log_pass()
        return Constant(mean_rating(task.train), task.train.item_counts.astype(np.float32))


@built_in("bias")
class Bias(Model):
    """The mean plus an item's and a user's offset (BLS-SVD++, Equations 7 and 8)."""

    item_shrinkage: float = Field(5, ge=0)
    """Added to an item's number of ratings: alpha."""
    user_shrinkage: float = Field(5, ge=0)
    """Added to a user's number of ratings: beta."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {
        "item_shrinkage": (0.5, 50),
        "user_shrinkage": (0.5, 50),
    }

    def fit(self, task: Task) -> Biases:
        task.log_pass()
        task.log_pass()
        return self.solve(tails_for(task).winsorize(task.train))

    def solve(self, ratings: Ratings) -> Biases:
        """Return the shrunk biases of `ratings`: the items' first, and then the users'."""
        mean = mean_rating(ratings)
        flat = np.full(ratings.n_users, mean, np.float32)
        item_bias = _shrunk_means(ratings, "items", flat, self.item_shrinkage)
        user_bias = _shrunk_means(ratings, "users", mean + item_bias, self.user_shrinkage)
        return Biases(mean, user_bias, item_bias, self.user_shrinkage)


def tails_for(task: Task) -> Tails:
    """Return the tails of the training ratings of `task`."""
    return task.shared.get("tails", lambda: Tails.of(task.train))


def fallback_for(task: Task) -> Biases:
    """Return the bias baseline of `task`, which predicts cold pairs for a model that cannot."""
    return task.shared.get(
        "fallback", lambda: Bias.parse({}).solve(tails_for(task).winsorize(task.train))
    )
