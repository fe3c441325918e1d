"""The rated items that count most for each recommendation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from hdi_bench.arrays import UNKNOWN, Floats, Indices
from hdi_bench.data import arrow
from hdi_bench.errors import InputError
from hdi_bench.machine import one_blas_thread
from hdi_bench.models.baselines import Biases, Constant
from hdi_bench.models.influence import Influence, influence_of
from hdi_bench.models.ranking.history import HistoryRanker
from hdi_bench.serving.fold_in import error_variance
from hdi_bench.serving.limits import winsorized
from hdi_bench.serving.lists.labels import Columns, Labels
from hdi_bench.serving.model_file import ModelContents

REASONS = 3


@dataclass(frozen=True, eq=False)
class Explainer:
    """Names the items that a user liked, and without which a listed item would score lower."""

    model: ModelContents
    influence: Influence
    values: Floats
    """The rating or count of each of the model's rated items."""

    @classmethod
    def of(cls, model: ModelContents, by_rating: bool) -> Self:
        """Return the explainer of `model`, or raise an `InputError` that says why it has none."""
        scorer = model.trained.scorer
        cannot = f"The model {model.about['model']} cannot explain its lists"
        if isinstance(scorer, Biases | Constant):
            raise InputError(f"{cannot}: it orders the items in the same way for every user.")
        influence = influence_of(scorer, error_variance(model), by_rating)
        if influence is None:
            raise InputError(
                f"{cannot}: how its scorer {type(scorer).__name__} uses a rating is not known. "
                "A plug-in can explain if it predicts ratings with plain `Factors`."
            )
        values = scorer.history_counts if isinstance(scorer, HistoryRanker) else model.rated_values
        if values is None:
            raise InputError(f"{cannot}: it was saved without its ratings. Fit it again.")
        return cls(model, influence, values)

    def columns(self, users: Indices, lists: Indices, labels: Labels) -> Columns:
        """Return the `because` columns, with a cell for each item in the `lists` of `users`."""
        reasons = np.full((*lists.shape, REASONS), UNKNOWN, np.int32)
        is_listed = lists != UNKNOWN
        with one_blas_thread():
            for row in np.flatnonzero((users != UNKNOWN) & is_listed[:, 0]):
                found = self._reasons(int(users[row]), lists[row, is_listed[row]])
                reasons[row, : len(found), : found.shape[1]] = found
        columns, ids = Columns(), self.model.item_ids.take(np.arange(len(self.model.item_ids)))
        for number, items in enumerate(reasons[is_listed].T, 1):
            named = pc.if_else(arrow.to_arrow(items != UNKNOWN), arrow.to_arrow(items), None)
            columns[f"because_{number}"] = ids.take(named)
            columns |= labels.titles(f"because_{number}", named)
        return columns

    def _reasons(self, user: int, items: Indices) -> Indices:
        """A row of rated items for each of `items`, the strongest first."""
        starts, all_rated = self.model.rated
        own = slice(starts[user], starts[user + 1])
        rated, values = all_rated[own], winsorized(self.values[own], self.model.about)
        if not len(rated):
            return np.zeros((len(items), 0), np.int32)
        losses = self.influence(user, rated, values, items).T
        if not self.model.about.get("ranks_only"):
            # A dislike of something else can raise a score too, but reads as no reason.
            losses[:, values < np.float32(values.mean(dtype=np.float64))] = 0
        strongest = np.argsort(-losses, axis=1, kind="stable")[:, :REASONS]
        raises_score = np.take_along_axis(losses, strongest, axis=1) > 0
        return np.where(raises_score, rated[strongest], np.int32(UNKNOWN))
