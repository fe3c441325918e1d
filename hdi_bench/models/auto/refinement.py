"""More terms for the correction, and weights for all terms that depend on the pair."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hdi_bench.arrays import Flags, Floats, Indices, Offsets, Times
from hdi_bench.kernels.row_layout import as_rows, padded
from hdi_bench.models.auto.correction import Corrected
from hdi_bench.models.auto.profiles import LOG_COUNT, MEAN, PROFILE_SIZE
from hdi_bench.models.auto.user_groups import memberships

FURTHER_TERMS = 4
N_CONTEXTS = 3 + 2 * PROFILE_SIZE
_LEAST_RANGE = np.float32(1e-3)
_LEAST_NOISE = np.float32(1e-9)


@dataclass(frozen=True, eq=False, kw_only=True)
class Refined(Corrected):
    """`Corrected`, with the fields that a model of format 1 lacks. They are all set or all None."""

    co_rated_starts: Offsets | None = None
    co_rated_items: Indices | None = None
    co_rated_weights: Floats | None = None
    group_rows: Floats | None = None
    group_residuals: Floats | None = None
    user_profiles: Floats | None = None
    item_profiles: Floats | None = None
    context_ranges: Floats | None = None
    """The lowest, the mean and the highest value of each context."""
    gates: Floats | None = None
    """How much each term's weight changes over the range of each context."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if all(getattr(self, name) is None for name in REFINED_FIELDS):
            return
        n_items, own = len(self.item_rows), self._own
        self._require(co_rated_starts=(n_items + 1,))
        starts, n_groups = own.co_rated_starts, padded(np.size(own.group_residuals) // n_items)
        self._require(
            co_rated_items=(starts[-1],),
            co_rated_weights=(starts[-1],),
            group_rows=(n_groups + 1, self.user_rows.shape[1]),
            group_residuals=(n_items, n_groups),
            user_profiles=(len(self.user_rows), PROFILE_SIZE),
            item_profiles=(n_items, PROFILE_SIZE),
            context_ranges=(3, N_CONTEXTS),
            gates=(self.n_terms, N_CONTEXTS),
        )
        if starts[0] or np.diff(starts).min() < 0:
            raise ValueError("co_rated_starts does not divide the lists among the items")
        self._require_items("co_rated_items")

    @property
    def _own(self) -> Any:
        """This scorer, where its optional fields are known to be set."""
        return self

    @property
    def n_terms(self) -> int:
        return super().n_terms + (0 if self.gates is None else FURTHER_TERMS)

    def _is_cold(self, users: Indices, items: Indices) -> Flags:
        of_users, of_items = self._own.user_profiles, self._own.item_profiles
        return np.asarray(of_users[users + 1, LOG_COUNT] * of_items[items + 1, LOG_COUNT] == 0)

    def terms(self, users: Indices, items: Indices, times: Times | None) -> tuple[Floats, Floats]:
        from hdi_bench.kernels.co_ratings import co_rated_items
        from hdi_bench.kernels.dot_products import dot_pairs

        plain, terms = super().terms(users, items, times)
        if self.gates is None:
            return plain, terms
        own, further = self._own, np.zeros((FURTHER_TERMS, len(users)), np.float32)
        is_cold = self._is_cold(users, items)
        users, items = users + np.int32(1), items + np.int32(1)
        lists = own.co_rated_starts, own.co_rated_items, own.co_rated_weights
        stored = self.rated_starts, self.rated_items, self.residuals
        co_rated_items(users, items, stored, lists, further[0])
        if own.group_residuals.size:
            distinct, positions = np.unique(users, return_inverse=True)
            shares = memberships(self.user_rows[distinct], own.group_rows)
            further[1] = dot_pairs(shares, own.group_residuals, positions.astype(np.int32), items)
        further[2] = plain - own.user_profiles[users, MEAN]
        further[3] = further[2] * further[2]
        further[:, is_cold] = 0
        return plain, np.hstack([terms, further.T])

    def raw_contexts(self, users: Indices, items: Indices, plain: Floats) -> Floats:
        """Return each pair's `plain` prediction, log noise levels and profiles."""
        users, items, own = users + np.int32(1), items + np.int32(1), self._own
        noise = (np.log(x + _LEAST_NOISE) for x in (self.user_noise[users], self.item_noise[items]))
        return np.column_stack([plain, *noise, own.user_profiles[users], own.item_profiles[items]])

    def contexts(self, users: Indices, items: Indices, plain: Floats) -> Floats:
        """Return `raw_contexts`, clipped, centred and scaled. A cold pair has zeros."""
        low, mean, high = self._own.context_ranges
        centred = self.raw_contexts(users, items, plain).clip(low, high) - mean
        centred[self._is_cold(users, items)] = 0
        return np.asarray(centred / (high - low + _LEAST_RANGE))

    def term_weights(self, users: Indices, items: Indices, plain: Floats) -> Floats:
        from hdi_bench.kernels.dot_products import item_panels, score_block

        if self.gates is None:
            return self.blend
        contexts = as_rows(self.contexts(users, items, plain))
        changes = score_block(contexts, item_panels(as_rows(self.gates)))
        return np.asarray(changes[: len(users), : len(self.blend)] + self.blend).T


REFINED_FIELDS = [field.name for field in fields(Refined) if field.kw_only]
