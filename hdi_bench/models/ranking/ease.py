"""EASE: each item is regressed on all the others (Steck 2019)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from hdi_bench.arrays import Array, Floats, Indices
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import DivergedError
from hdi_bench.machine import one_blas_thread
from hdi_bench.models.contract import Model
from hdi_bench.models.ranking.history import HistoryRanker, counts_of, weight_matrix
from hdi_bench.models.registry import built_in
from hdi_bench.models.task import Task

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK = 256
_BYTES_PER_PAIR = 20  # the float64 inverse, its float32 copy, and two earlier results of a search


@dataclass(frozen=True, eq=False)
class ItemWeights(HistoryRanker):
    """An item's score is the sum of its `item_weights` from the items of the user's history."""

    item_weights: Floats

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        return np.asarray(self.weights(users, n_items) @ self.item_weights)

    def shapes(self, n_items: int) -> dict[str, tuple[int, ...]]:
        return {"item_weights": (n_items, n_items)}


def gram_matrix(matrix: "csr_array") -> Array:
    """Return `matrix.T @ matrix` as a dense array, with no sparse copy of the whole of it."""
    by_item = matrix.T.tocsr()
    gram = np.empty((matrix.shape[1], matrix.shape[1]), matrix.dtype)
    for start in range(0, len(gram), _BLOCK):
        gram[start : start + _BLOCK] = (by_item[start : start + _BLOCK] @ matrix).toarray()
    return gram


def regress_items(gram: Array, ridge: Array | float) -> tuple[Floats, Floats]:
    """Return each item's ridge regression on the others as a column, and the inverse's diagonal.

    `gram` is overwritten.
    """
    from scipy.linalg import get_lapack_funcs

    factorise, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
    gram[np.diag_indices(len(gram))] += ridge
    with one_blas_thread():
        factor, failure = factorise(gram.T, overwrite_a=True)
        if failure:
            raise DivergedError("Diverged: the items' matrix has no inverse. Raise reg.")
        inverse = invert(factor, overwrite_c=True)[0].T  # only its lower triangle is filled
    diagonal, weights = inverse.diagonal(), np.empty(gram.shape, np.float32)
    for start in range(0, len(gram), _BLOCK):
        rows = slice(start, start + _BLOCK)
        weights[rows] = (inverse[rows] + inverse[:, rows].T) / -diagonal
    np.fill_diagonal(weights, 0)
    return weights, diagonal.astype(np.float32)


@built_in("ease")
class Ease(Model):
    """Item-item ridge regression with a zero diagonal (Steck 2019). It only ranks."""

    reg: float = Field(250, gt=0, le=1e12)
    """The L2 penalty on the weights between items: lambda."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {"reg": (5, 10_000)}
    predicts_ratings: ClassVar[bool] = False

    def fit(self, task: Task) -> ItemWeights:
        train = task.train
        gram = gram_matrix(weight_matrix(train).astype(np.float64))
        task.log_pass()
        weights, _ = regress_items(gram, self.reg)
        return ItemWeights(train.user_starts, train.items, counts_of(train), weights)

    def memory(self, ratings: Ratings) -> int:
        return _BYTES_PER_PAIR * ratings.n_items**2 + 48 * len(ratings)
