"""Each user's best items, as tables."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import UNKNOWN, Indices
from hdi_bench.data import arrow
from hdi_bench.data.ids import id_column
from hdi_bench.errors import InputError
from hdi_bench.models.list_rules import ListRules
from hdi_bench.serving.lists.explain import Explainer
from hdi_bench.serving.lists.filters import Filters
from hdi_bench.serving.lists.labels import Labels
from hdi_bench.serving.lists.order import Order, ordered
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.python_values import listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Listing:
    """What a call of `recommend` asks of a model, apart from the users."""

    model: ModelContents
    top: int
    filters: Filters
    order: Order | None
    explain: bool
    labels: Labels
    threads: int

    def tables(self, users: Any) -> Iterator[pa.Table]:
        """Return the lists of `users` in batches. None means the candidates' users, or else all."""
        ids, indices = self._users(users)
        rules = ordered(self.model, self.order, self.filters.rules_for(ids, self.model.user_ids))
        explainer = Explainer.of(self.model, rules.by_rating) if self.explain else None
        unknown = np.flatnonzero(self.model.trained.is_unknown_user(indices))
        if len(unknown):
            names = ", ".join(str(ids[int(n)].as_py()) for n in unknown[:5])
            more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
            shown = "the best rated" if rules.by_rating else "popular"
            logger.warning(
                "Unknown to the model, so shown %s items: user %s%s.", shown, names, more
            )
        return self._batches(ids, indices, rules, explainer)

    def _users(self, users: Any) -> tuple[pa.Array, Indices]:
        known = self.model.user_ids
        if users is not None:
            ids = id_column(listed(users))
            return ids, known.find(ids)
        if not len(known):
            raise InputError("This model was saved without users. Give it ratings (--ratings NEW).")
        indices = np.arange(len(known), dtype=np.int32)
        if self.filters.candidates is not None:
            known = known.extended(self.filters.candidates.user_ids)
            indices = known.find(self.filters.candidates.user_ids.text)
        return known.take(indices), np.where(indices < len(self.model.user_ids), indices, UNKNOWN)

    def _batches(
        self, ids: pa.Array, indices: Indices, rules: ListRules, explainer: Explainer | None
    ) -> Iterator[pa.Table]:
        model, done, empty = self.model, 0, 0
        trained, time = model.trained, model.trained.latest_time
        for users, lists in trained.top_items(indices, self.top, model.rated, self.threads, rules):
            rows, places = np.nonzero(lists != UNKNOWN)
            items = lists[rows, places]
            columns = {
                "user": ids.take(arrow.to_arrow(rows + done)),
                "rank": arrow.to_arrow(places + 1),
                "item": model.item_ids.take(items),
            }
            if not model.about.get("ranks_only"):
                times = np.full(len(rows), time, np.int64) if trained.scorer.needs_times else None
                predictions, _ = trained.predict(users[rows], items, times, self.threads)
                columns["prediction"] = arrow.to_arrow(predictions)
            columns |= self.labels.of(items)
            if explainer is not None:
                columns |= explainer.columns(users, lists, self.labels)
            yield pa.Table.from_arrays(list(columns.values()), list(columns))
            done += len(users)
            empty += int(np.count_nonzero(lists[:, 0] == UNKNOWN))
        if empty and self.filters.allowed is not None:
            logger.warning("No item is left for %s of %s users.", f"{empty:,}", f"{done:,}")
