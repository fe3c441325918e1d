"""How alike two items are: in who rates them, and in how they are rated."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Flags, Floats, Indices, Offsets
from hdi_bench.errors import InputError
from hdi_bench.models.contract import Scorer
from hdi_bench.models.trained import Rated, Trained

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_HALF_TRUSTED = 10  # an item with so many ratings has its similarities halved
_FACTOR_SHARE = 0.3
_SCORES_PER_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class Similarity:
    """A weighted mean of two cosines, shrunk towards zero for a neighbour with few ratings."""

    audiences: "tuple[csr_array, csr_array] | None"
    """A unit vector over the users for each item: as rows, and as columns."""
    directions: Floats | None
    """A unit vector for each item, from the model's factors."""
    trust: Floats

    @classmethod
    def of(cls, trained: Trained, rated: Rated | None) -> Self:
        """Return the similarity of a model's items, or raise an `InputError` if it has none."""
        counts = trained.item_counts
        audiences = None if rated is None else _audiences(rated, len(counts))
        directions = _directions(trained.scorer, counts)
        if audiences is None and directions is None:
            raise InputError(
                "This model has no factors and was saved without users, so it cannot tell which "
                "items are alike. Use the model that has its users."
            )
        return cls(audiences, directions, (counts / (counts + _HALF_TRUSTED)).astype(np.float32))

    def nearest(self, items: Indices, top: int, allowed: Flags | None) -> tuple[Indices, Floats]:
        """Return the `top` nearest of the `allowed` items for each of `items`, and how near.

        An item without a positive similarity is left out, and a short list ends in UNKNOWN.
        """
        from hdi_bench.kernels.top_k import best_items

        n_items = len(self.trust)
        top, block = min(top, n_items), max(1, _SCORES_PER_BLOCK // n_items)
        offsets = np.zeros(n_items, np.float32)
        if allowed is not None:
            offsets[~allowed] = -np.inf
        themselves = np.arange(n_items + 1), np.arange(n_items, dtype=np.int32)
        lists = np.empty((len(items), top), np.int32)
        values = np.empty(lists.shape, np.float32)
        for start in range(0, len(items), block):
            rows = slice(start, start + block)
            scores = self._cosines(items[rows]) * self.trust
            lists[rows] = best_items(scores, top, offsets, items[rows], themselves)
            values[rows] = np.take_along_axis(scores, lists[rows], axis=1)
        lists[values <= 0] = UNKNOWN
        return lists, values

    def _cosines(self, items: Indices) -> Floats:
        cosines = np.zeros((len(items), len(self.trust)), np.float32)
        share = np.ones((len(items), 1), np.float32)
        if self.audiences is not None:
            cosines = (self.audiences[0][items] @ self.audiences[1]).toarray()
            share[self.trust[items] > 0] = _FACTOR_SHARE
        if self.directions is not None:
            # Unlike BLAS, einsum rounds the same way in any block.
            of_factors = np.einsum("ik,jk->ij", self.directions[items], self.directions)
            cosines += share * (of_factors - cosines)
        return cosines


def _audiences(rated: Rated, n_items: int) -> "tuple[csr_array, csr_array]":
    """A user who rates everything says little about any pair, and so weighs less."""
    from scipy.sparse import csr_array

    starts, items = rated
    counts = np.diff(starts)
    weights = np.repeat((np.maximum(counts, 1) ** -0.25).astype(np.float32), counts)
    weights /= np.sqrt(np.bincount(items, weights**2, n_items)).astype(np.float32)[items]
    by_user = csr_array((weights, items, starts), (len(counts), n_items))
    return by_user.T.tocsr(), by_user


def _directions(scorer: Scorer, counts: Offsets) -> Floats | None:
    columns = []
    with suppress(InputError):  # it has no factors
        table = scorer.factor_tables()[1]
        columns = [column for name, column in table.items() if name not in ("bias", "offset")]
    if not columns:
        return None
    factors = np.column_stack(columns)
    # Without biases, all items share one large direction, which says nothing about any pair.
    return _unit_rows(factors - np.average(factors, axis=0, weights=counts))


def _unit_rows(rows: Array) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12), np.float32)
