"""A truncated SVD of the implicit feedback (who rated what), and the features that it gives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hdi_bench.arrays import Array, Floats, Offsets
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.models.auto.feature_regression import centre_of, group_scales
from hdi_bench.models.auto.posterior import count_features
from hdi_bench.models.auto.tall_products import cross_product, product
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

_ITEM_DAMPING = 0.25  # an entry is 1 / (sqrt(the user's count) * the item's count ** this)
_POWER_STEPS = 3
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: float32 resolves nothing below
_EXPOSURE_RANK = 64
_COUNT_FEATURES = 3
_RIDGE_AT, _TAPER_AT = 24, 48  # the components at which each of these halves the weight


@dataclass(frozen=True, eq=False)
class ImplicitSvd:
    """The SVD of the damped implicit feedback. Columns are components, the strongest first."""

    users: Floats
    """The sum of `loadings` over a user's items, divided by the root of their number."""
    items: Floats
    loadings: Floats
    eigenvalues: Floats
    item_counts: Offsets

    @classmethod
    def of(cls, by_user: RowRatings, by_item: RowRatings, count: int, task: Task) -> Self:
        """Return up to `count` components, found by subspace iteration from a random start."""
        item_counts, threads = by_item.counts, task.threads
        damping = (item_counts**-_ITEM_DAMPING).astype(np.float32)
        user_damping = (by_user.counts**-0.5).astype(np.float32)
        rated = _damped(by_user, user_damping, damping)
        transposed = _damped(by_item, damping, user_damping)
        basis = task.random("patterns").standard_normal((len(item_counts), count), np.float32)
        fewer_users = len(by_user.counts) < len(item_counts)
        for _ in range(_POWER_STEPS):
            # One side is enough to keep the columns apart, and the smaller one is quicker.
            users = rated.times(basis, threads)
            users = _orthonormal(users, threads) if fewer_users else users
            basis = transposed.times(users, threads)
            basis = basis if fewer_users else _orthonormal(basis, threads)
            task.log_pass()
        basis = _orthonormal(basis, threads) if fewer_users else basis
        users = rated.times(basis, threads)
        eigenvalues, rotation = _principal_axes(users, threads)
        users = product(users, rotation, threads)
        items = np.asarray(transposed.times(users, threads) / np.sqrt(eigenvalues), np.float32)
        items *= (item_counts ** (_ITEM_DAMPING - 0.5)).astype(np.float32)[:, None]
        loadings = product(basis, rotation, threads) * damping[:, None]
        return cls(users, items, loadings, eigenvalues, item_counts)

    def split(self, coefficients: Floats) -> list[Floats]:
        """Return the coefficients of the counts, of the components and of the given features."""
        return np.split(coefficients, [_COUNT_FEATURES, _COUNT_FEATURES + len(self.eigenvalues)])

    def new_item_centres(self, user_counts: Array, coefficients: Floats) -> Floats:
        """Return, for each user, the prior mean of an item that only this user has rated."""
        of_counts, of_components, _ = self.split(coefficients)
        effects = self.users @ (of_components / np.sqrt(self.eigenvalues)[:, None])
        alone = count_features(np.ones(1, np.int64)) @ of_counts
        return np.asarray(alone + effects / np.sqrt(user_counts)[:, None], np.float32)

    def exposure(self) -> tuple[Floats, Floats, Floats]:
        """Return the users' and the items' exposure factors, and the items' popularity weights.

        `users @ items.T * weights` is the chance of a rating, up to a factor for each user. It is
        a ridge regression of the matrix on itself. Weak components mostly reproduce the user's
        own items, so their weight tapers off.
        """
        eigenvalues = self.eigenvalues[:_EXPOSURE_RANK]
        rank = len(eigenvalues)
        ridge = eigenvalues[min(_RIDGE_AT, rank // 2)]
        taper = 1 + (np.arange(rank, dtype=np.float32) / _TAPER_AT) ** 2
        weights = np.sqrt(eigenvalues / (eigenvalues + ridge) / taper)
        popularity = (self.item_counts ** (2 * _ITEM_DAMPING)).astype(np.float32)
        return self.users[:, :rank] * weights, self.loadings[:, :rank] * weights, popularity


def _damped(ratings: RowRatings, of_rows: Floats, of_others: Floats) -> RowRatings:
    entries = np.repeat(of_rows, ratings.counts) * of_others[ratings.others]
    return RowRatings(ratings.starts, ratings.others, entries)


def _principal_axes(columns: Floats, threads: int) -> tuple[Floats, Floats]:
    values, axes = np.linalg.eigh(cross_product(columns, columns, threads))
    kept = np.flatnonzero(values > _NEGLIGIBLE * values[-1])[::-1]
    return values[kept].astype(np.float32), axes[:, kept].astype(np.float32)


def _orthonormal(columns: Floats, threads: int) -> Floats:
    values, axes = _principal_axes(columns, threads)
    return product(columns, axes / np.sqrt(values), threads)


class Features:
    """A constant, two measures of a row's count, its SVD components, and any `given` features.

    All are centred and scaled.
    """

    def __init__(
        self, counts: Offsets, components: Floats, given: FeatureTable | None = None
    ) -> None:
        self.table = np.hstack([count_features(counts), components])
        self.shift = self.table.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.shift[0] = 0
        self.table -= self.shift
        variances = np.einsum("ij,ij->j", self.table, self.table) / len(counts)
        leading = len(variances) - components.shape[1]
        variances[leading:] = variances[leading:].mean()  # weak components stay weak
        # The floor keeps a column that is constant but for rounding near zero.
        self.scale = np.sqrt(variances + 1e-4 * self.shift**2 + 1e-12)
        self.table /= self.scale
        half_octaves = np.floor(2 * np.log2(np.arange(1, components.shape[1] + 1)))
        bands = np.unique(half_octaves, return_inverse=True)[1]
        self.groups = np.concatenate([np.arange(leading), leading + bands])
        """Features of one group share a prior."""
        if given is not None:
            self._append(given)

    def _append(self, given: FeatureTable) -> None:
        centred = (given.values - centre_of(given)) * given.described[:, None]
        scale = group_scales(centred.var(axis=0), given.groups)
        self.table = np.hstack([self.table, centred / scale])
        # Their raw form stays centred, so the other coefficients suit an id without features.
        self.shift = np.append(self.shift, np.zeros_like(scale))
        self.scale = np.append(self.scale, scale)
        self.groups = np.append(self.groups, self.groups.max() + 1 + given.groups)

    def for_raw_features(self, coefficients: Array) -> Floats:
        """The coefficients that give the same result without centring and scaling."""
        raw = coefficients / self.scale[:, None]
        raw[0] -= self.shift @ raw
        return np.asarray(raw, np.float32)
