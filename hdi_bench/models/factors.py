"""The scorer of every model that predicts `mean + b_u + b_i + p_u . q_i`."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.row_layout import RowLayout, Side
from hdi_bench.models.contract import Scorer


@dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """The scorer that predicts `mean + b_u + b_i + p_u . q_i`, in the ratings' own units.

    Return one from `Model.fit` to get fast prediction, ranking, fold-in and saving.

    Args:
        user_factors: p, with a row for each user index and a column for each factor.
        item_factors: q, with a row for each item index and the same columns.
        user_bias: b_u for each user, or None for no such biases.
        item_bias: b_i for each item, or None for no such biases.
        mean: The constant that is added to every prediction.
        user_prior: Set by `fold_in` and `without_users`: the mean of the trained users' rows,
            above their covariance.
        schedule: Set by a gradient model, for updates: the settings of each pass that it made.
        spectrum: Set with `schedule`: the singular values of the factors when the fit ended.
        fitted_ratings: Set with `schedule`: the number of ratings that the fit had.
    """

    user_factors: Array
    item_factors: Array
    user_bias: Array | None = None
    item_bias: Array | None = None
    mean: float = 0.0
    user_prior: Array | None = field(default=None, kw_only=True)
    schedule: Array | None = field(default=None, kw_only=True)
    spectrum: Array | None = field(default=None, kw_only=True)
    fitted_ratings: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        shapes = np.shape(self.user_factors), np.shape(self.item_factors)
        if len(shapes[0]) != 2 or shapes[0][1:] != shapes[1][1:]:
            raise ValueError(f"factors should be two matrices of one width, not {shapes}")

    def require_shape(self, n_users: int, n_items: int) -> None:
        """Check that the factors cover a dataset.

        Args:
            n_users: The rows that `user_factors` must have.
            n_items: The rows that `item_factors` must have.

        Raises:
            ValueError: Either has another number of rows.
        """
        found = len(self.user_factors), len(self.item_factors)
        if found != (n_users, n_items):
            raise ValueError(
                f"factors need a row for each of {n_users} users and {n_items} items, not {found}"
            )

    @property
    def _layout(self) -> RowLayout:
        return RowLayout(self.user_factors.shape[1])

    @cached_property
    def _user_rows(self) -> Floats:
        return self._layout.table(Side.USER, self.user_factors, self.user_bias)

    @cached_property
    def _item_rows(self) -> Floats:
        return self._layout.table(Side.ITEM, self.item_factors, self.item_bias)

    @cached_property
    def _panels(self) -> Floats:
        from hdi_bench.kernels.dot_products import item_panels

        return item_panels(self._item_rows)

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        from hdi_bench.kernels.dot_products import dot_pairs

        return dot_pairs(self._user_rows, self._item_rows, users, items) + np.float32(self.mean)

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        from hdi_bench.kernels.dot_products import score_block

        return score_block(self._user_rows[users], self._panels)

    def fold_in(self, new: Ratings, noise: float) -> Self:
        """Give users their posterior mean, under a Gaussian prior fitted to the trained users.

        Args:
            new: All ratings of the users to learn. New users' indices follow the known ones.
            noise: The variance of this model's errors.

        Returns:
            A copy with `new.n_users` users, of whom only those with ratings in `new` changed.
        """
        lanes = self._layout.factors.stop
        trained = self._user_rows[:, :lanes].astype(np.float64)
        prior = self.prior()
        centre, covariance = prior[0], prior[1:]
        rows = np.vstack([trained, np.tile(centre, (new.n_users - len(trained), 1))])
        for user in np.flatnonzero(new.user_counts):
            own = slice(*new.user_starts[user : user + 2])
            items = self._item_rows[new.items[own], :lanes].astype(np.float64)
            residuals = new.values[own] - self.mean - items @ centre
            system = covariance @ (items.T @ items) + noise * np.eye(lanes)
            rows[user] = centre + np.linalg.solve(system, covariance @ (items.T @ residuals))
        learned = rows.astype(np.float32)
        bias = None if self.user_bias is None else learned[:, Side.USER]
        factors = learned[:, self._layout.factors]
        return replace(self, user_factors=factors, user_bias=bias, user_prior=prior)

    def prior(self) -> Array:
        """Give the Gaussian prior that `fold_in` uses for a user's row.

        Returns:
            The mean of the trained users' rows, above their covariance.
        """
        if self.user_prior is not None:
            return self.user_prior
        trained = self._user_rows[:, : self._layout.factors.stop].astype(np.float64)
        return np.vstack([trained.mean(axis=0), np.cov(trained, rowvar=False, bias=True)])

    def without_users(self) -> Self:
        has_more_fields = len(fields(self)) > len(fields(Factors))
        if has_more_fields and type(self).without_users is Factors.without_users:
            return super().without_users()  # a subclass's own fields may hold users
        factors, bias = self.user_factors[:0], None if self.user_bias is None else np.zeros(0)
        return replace(self, user_factors=factors, user_bias=bias, user_prior=self.prior())

    def factor_tables(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        users = _columns(self.user_factors, self.user_bias)
        return with_offset(users, _columns(self.item_factors, self.item_bias), self.mean)


def with_offset(
    users: dict[str, Floats], items: dict[str, Floats], offset: float
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return both tables with a last column whose product is `offset`, unless that is zero."""
    if not offset:
        return users, items
    n_users, n_items = (len(next(iter(table.values()))) for table in (users, items))
    return (
        users | {"offset": np.full(n_users, offset, np.float32)},
        items | {"offset": np.ones(n_items, np.float32)},
    )


def _columns(factors: Array, bias: Array | None) -> dict[str, Floats]:
    columns = {} if bias is None else {"bias": bias}
    return columns | {f"factor_{n + 1}": column for n, column in enumerate(factors.T)}
