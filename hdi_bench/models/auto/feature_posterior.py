"""The model that `auto` saves when it was given features.

An id is new if it has features and no rating. Its row is what its features alone predict. That
misses how a user picks and rates items, so each user also has tastes for the traits of new items,
fitted to the errors of such rows on the user's own ratings. Items have the same for new users.
The tastes of UNKNOWN are those of everyone together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hdi_bench.arrays import Array, Flags, Floats, Indices, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.row_layout import RowLayout, Side, as_rows
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.solver_input import RowRatings, standardise

if TYPE_CHECKING:
    from hdi_bench.kernels.row_solver.solve import Evidence, Prior

TRAITS = RowLayout(rank=30)
_SHRINKAGE = {Side.USER: (5, 20), Side.ITEM: (20, 100)}
"""Of a side's offset and of its other tastes, in ratings."""
_FOR_NEW_USERS = ("user_shifts", "described_precision", "user_traits", "item_tastes")
_FOR_NEW_ITEMS = ("new_items", "item_feature_rows", "item_traits", "user_tastes")


@dataclass(frozen=True, eq=False)
class FeaturePosterior(Posterior):
    """A `Posterior` that predicts new ids. The fields of a side without features are None."""

    new_items: Flags | None = None
    item_feature_rows: Floats | None = None
    """The row that each item would have if it were new."""
    item_traits: Floats | None = None
    user_tastes: Floats | None = None
    user_traits: Floats | None = None
    item_tastes: Floats | None = None
    user_shifts: Floats | None = None
    """What a user's features add to the prior mean of the user's row. Zeros if there are none."""
    described_precision: Floats | None = None
    """Around that mean. `user_precision` is for a user without features."""

    def __post_init__(self) -> None:
        super().__post_init__()
        n_users, n_items = len(self.user_rows), len(self.item_rows)
        shapes = {
            "new_items": (n_items,),
            "item_feature_rows": self.item_rows.shape,
            "user_shifts": (n_users, len(self.user_precision)),
            "described_precision": self.user_precision.shape,
            **dict.fromkeys(("user_traits", "user_tastes"), (n_users, TRAITS.width)),
            **dict.fromkeys(("item_traits", "item_tastes"), (n_items, TRAITS.width)),
        }
        for names in (_FOR_NEW_USERS, _FOR_NEW_ITEMS):
            if any(getattr(self, name) is not None for name in names):
                self._require(**{name: shapes[name] for name in names})

    @cached_property
    def _new_users(self) -> Flags:
        return np.append(False, np.diff(self.rated_starts)[1:] == 0)

    def baseline_shares(self, users: Indices, items: Indices) -> Floats | None:
        """The baseline knows nothing of a new id, so such a pair has the share of a warm one."""
        shares = super().baseline_shares(users, items)
        if shares is not None and self.baseline_mix is not None:
            shares[self._new_users[users + 1]] = self.baseline_mix[0]
            if self.new_items is not None:
                shares[np.flatnonzero(self.new_items[items + 1])] = self.baseline_mix[0]
        return shares

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        from hdi_bench.kernels.dot_products import dot_pairs

        predictions = super().predict(users, items, times)
        users, items = users + np.int32(1), items + np.int32(1)

        def add(of_users: Any, of_items: Any, is_new: Array) -> None:
            pairs = np.flatnonzero(is_new)
            terms = dot_pairs(of_users, of_items, users[pairs], items[pairs])
            predictions[pairs] += np.float32(self.unit) * terms

        if self.new_items is not None:
            add(self.user_tastes, self.item_traits, self.new_items[items])
        if self.user_traits is not None:
            add(self.user_traits, self.item_tastes, self._new_users[users])
        return predictions

    def fold_in(self, new: Ratings, noise: float) -> Self:
        folded = super().fold_in(new, noise)
        if self.item_feature_rows is None or self.item_traits is None or folded.user_tastes is None:
            return folded
        errors = standardise(new.values, self.mean, self.unit)
        errors -= products(folded.user_rows, self.item_feature_rows, new)
        by_user = RowRatings(np.append(0, new.user_starts), new.items + np.int32(1), errors)
        tastes, is_kept = fit_tastes(Side.USER, by_user, self.item_traits), by_user.counts == 0
        tastes[is_kept] = folded.user_tastes[is_kept]
        return replace(folded, user_tastes=tastes)

    def _user_tables(self) -> list[str]:
        own = ("user_tastes", "user_traits", "user_shifts")
        return super()._user_tables() + [name for name in own if getattr(self, name) is not None]

    def _solve_users(
        self, users: Array, evidence: "Evidence", prior: "Prior"
    ) -> tuple[Floats, Floats]:
        rows, squares = super()._solve_users(users, evidence, prior)
        if self.user_shifts is not None and self.described_precision is not None:
            shifts = self.user_shifts[np.where(users + 1 < len(self.user_shifts), users + 1, 0)]
            narrower = prior._replace(
                centres=prior.centres + shifts, precision=self.described_precision
            )
            own_rows, own_squares = super()._solve_users(users, evidence, narrower)
            described = shifts.any(axis=1)
            rows[described], squares[described] = own_rows[described], own_squares[described]
        return rows, squares

    def without_users(self) -> Self:
        forgotten: dict[str, Any] = dict.fromkeys(_FOR_NEW_USERS)
        return replace(super().without_users(), **forgotten)


def products(user_rows: Floats, item_rows: Floats, ratings: Ratings) -> Floats:
    """Return the dot product for each of `ratings`, from tables whose first row is UNKNOWN's."""
    from hdi_bench.kernels.dot_products import dot_pairs

    return dot_pairs(user_rows, item_rows, ratings.users + np.int32(1), ratings.items + np.int32(1))


def fit_tastes(side: Side, errors: RowRatings, traits: Floats) -> Floats:
    """Return the ridge regression of each row's `errors` on the other side's `traits`."""
    from hdi_bench.kernels.row_solver.solve import Evidence, Prior, solve_rows

    centres = np.zeros((len(errors.counts), 1 + TRAITS.rank), np.float32)
    tastes, ones = TRAITS.table(side, centres[:, 1:]), np.ones(len(centres), np.float32)
    precision = np.diag(np.repeat(_SHRINKAGE[side], (1, TRAITS.rank))).astype(np.float32)
    evidence = Evidence(*errors.arrays, as_rows(traits), ones, np.ones(len(traits), np.float32))
    solve_rows(tastes, side, evidence, Prior(centres, precision, ones))
    return tastes
