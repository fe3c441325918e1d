"""The scorer of `auto` on interactions: item models propose candidates, a network orders them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Floats, Indices, Offsets
from hdi_bench.models.ranking.history import HistoryRanker, check_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CANDIDATES = 100
FEATURES = 27
DIRECTION_RANK = 64
ITEM_DAMPING = 0.25
"""In the SVD, an item's column is divided by this power of its count."""
TRAITS = 6
_RANKS = np.array([8, 16, 32, 64, 128])
_POPULARITY_SHARE = 1e-3
_ABOVE_FIRST_SCORES = 2


@dataclass(frozen=True, eq=False)
class TwoStage(HistoryRanker):
    """Tables of items are in `order`, the most popular first. A short one covers only those.

    Until the network's three arrays are learned, only `candidates` is of use.
    """

    weight_unit: float
    """The mean weight of a training interaction, by which all weights are divided."""
    order: Indices
    item_counts: Floats
    item_norms: Floats
    item_weights: Floats
    precisions: Floats
    """The diagonal of the inverse that gave `item_weights`."""
    neighbour_starts: Offsets
    neighbour_items: Indices
    neighbour_cosines: Floats
    loadings: Floats
    eigenvalues: Floats
    item_traits: Floats
    """For each item: 1 / the sum of its neighbours' cosines to the fourth power; its users' mean
    log count; how well the other items explain it; the size of its weights; and the logs of the
    average user's sums of its cosines in the SVD, to the powers 4 and 16."""
    hidden_weights: Floats
    output_weights: Floats
    direct_weights: Floats

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        from hdi_bench.kernels.candidates import apply_network

        scores = np.tile(self._popularity_by_item, (len(users), 1))
        items, features = self.candidates(users, scores)
        network = self.hidden_weights, self.output_weights, self.direct_weights
        second = apply_network(features.reshape(-1, FEATURES), *network).reshape(items.shape)
        second += _ABOVE_FIRST_SCORES - second.min(axis=1, keepdims=True)
        rows, places = np.nonzero(items != UNKNOWN)
        scores[rows, items[rows, places]] = second[rows, places]
        return scores

    def with_other_users(self, starts: Offsets, items: Indices, counts: Floats) -> Self:
        """Return a copy with these histories, which shares the costly directions of the items."""
        other = self._with_history(starts, items, counts)
        vars(other).update(_directions=self._directions, _places=self._places)
        return other

    def candidates(
        self, users: Indices, all_scores: Floats | None = None
    ) -> tuple[Indices, Floats]:
        """Return each user's candidate items, padded with UNKNOWN, and the features of each.

        `all_scores`, with a row for each user, gets the first scores of other items too.
        """
        from hdi_bench.kernels.candidates import EVIDENCE, compare_directions, find_candidates

        history = self.weights(users, len(self.order))
        history.indices = self._places[history.indices]
        history.data /= np.float32(self.weight_unit)
        rows = csr_arrays(history)
        found = np.empty((len(users), CANDIDATES), np.int32)
        evidence = np.zeros((*found.shape, EVIDENCE), np.float32)
        find_candidates(
            rows,
            self.item_weights,
            self.precisions,
            (self.neighbour_starts, self.neighbour_items, self.neighbour_cosines),
            self._roots,
            self._popularity,
            self.order,
            found,
            evidence,
            np.empty((0, 0), np.float32) if all_scores is None else all_scores,
        )
        compare_directions(rows, self._directions, found, evidence)
        items = np.where(found == UNKNOWN, found, self.order[found])
        return items, self._features(history, found, evidence)

    def _features(self, history: "csr_array", found: Indices, evidence: Floats) -> Floats:
        """The first is a constant, and the second falls with the place by the first score."""
        from hdi_bench.kernels.candidates import partial_dots

        regressed, two_steps, largest, squares, near, cosine, fourths, *by_direction = np.moveaxis(
            evidence, 2, 0
        )
        embedded = history[:, : len(self.loadings)]
        embedded.data *= self._damping[embedded.indices]
        low_rank = partial_dots(embedded @ self.loadings, self.loadings, found, _RANKS)
        low_rank /= self._damping[found, None]
        totals = np.maximum(history.sum(axis=1), 1e-3)
        of_users = [
            np.log(totals),
            history @ self._log_counts / totals,
            _signed_root(regressed.max(axis=1)),
            _signed_root(near.max(axis=1)),
        ]
        traits = np.moveaxis(self.item_traits[found], 2, 0)
        columns = [
            *(1, -np.log1p(np.arange(CANDIDATES))),
            *map(_signed_root, (regressed, two_steps, largest, np.sqrt(squares), near)),
            *(cosine, np.sqrt(fourths * traits[0])),
            *(by_direction[0], np.log(by_direction[1] + 0.01), np.log(by_direction[2] + 0.01)),
            *np.moveaxis(_signed_root(low_rank), 2, 0),
            *(column[:, None] for column in of_users),
            *(self._log_counts[found], *traits[1:]),
        ]
        features = np.empty((*found.shape, FEATURES), np.float32)
        for n, column in zip(range(FEATURES), columns, strict=True):
            features[:, :, n] = column
        return features

    @cached_property
    def _places(self) -> Indices:
        return np.argsort(self.order).astype(np.int32)

    @cached_property
    def _log_counts(self) -> Floats:
        return np.log(self.item_counts)

    @cached_property
    def _damping(self) -> Floats:
        return self.item_counts**-ITEM_DAMPING

    @cached_property
    def _roots(self) -> Floats:
        return np.sqrt(self.item_norms)

    @cached_property
    def _popularity(self) -> Floats:
        return self.item_counts * np.float32(_POPULARITY_SHARE / self.item_counts[0])

    @cached_property
    def _popularity_by_item(self) -> Floats:
        return self._popularity[self._places]

    @cached_property
    def _directions(self) -> Floats:
        return directions_of(self.loadings, self.eigenvalues)

    def shapes(self, n_items: int) -> dict[str, tuple[int, ...]]:
        head, units = min(self.precisions.size, n_items), self.output_weights.size
        return {
            **dict.fromkeys(("order", "item_counts", "item_norms"), (n_items,)),
            "item_weights": (head, head),
            "precisions": (head,),
            "loadings": (min(len(self.loadings), n_items), self.eigenvalues.size),
            "eigenvalues": (self.eigenvalues.size,),
            "item_traits": (n_items, TRAITS),
            "hidden_weights": (FEATURES, units),
            "output_weights": (units,),
            "direct_weights": (FEATURES,),
        }

    def check(self, n_users: int, n_items: int) -> None:
        super().check(n_users, n_items)
        neighbours = self.neighbour_starts, self.neighbour_items, self.neighbour_cosines
        check_rows("neighbour", *neighbours, (n_items, n_items))
        if not np.array_equal(np.sort(self.order), np.arange(n_items)):
            raise ValueError("scorer.order does not hold each item once")
        for name in ("weight_unit", "item_counts", "item_norms", "precisions", "eigenvalues"):
            if np.any(getattr(self, name) <= 0):
                raise ValueError(f"scorer.{name} is not positive")


def csr_arrays(matrix: "csr_array") -> tuple[Offsets, Indices, Floats]:
    """Return the arrays of `matrix` in the types that the kernels are compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


def directions_of(loadings: Floats, eigenvalues: Floats) -> Floats:
    """Return a unit vector for each item, from the leading components of the SVD."""
    vectors = loadings[:, :DIRECTION_RANK] * np.sqrt(eigenvalues[:DIRECTION_RANK])
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


def _signed_root(values: Array) -> Array:
    return np.asarray(np.copysign(np.sqrt(np.abs(values)), values))
