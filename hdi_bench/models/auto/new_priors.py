"""How the prior means of rows change when new ratings change who rated what."""

from dataclasses import replace
from typing import Any

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.kernels.row_layout import Side
from hdi_bench.models.auto.posterior import count_features
from hdi_bench.models.auto.tall_products import cross_product, product
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

_RIDGE = 30  # as if by so many more items, on which the features have no effect


class Growth:
    """One side's ratings: `everything`, of which `added` are new."""

    def __init__(self, everything: RowRatings, added: RowRatings, threads: int) -> None:
        self.everything, self.added, self.threads = everything, added, threads
        self.counts, self.old_counts = everything.counts, everything.counts - added.counts
        self.grown = np.flatnonzero(added.counts)
        self.is_new = (self.old_counts == 0) & (self.counts > 0)

    def features(self, table: Floats, fewest: int = 1) -> tuple[Floats, Floats]:
        """Return every row's features as they were, and the grown rows' features as they are.

        They are those of the row's count, taken as at least `fewest`, and then the sum of the
        other side's `table` over its ratings, divided by the root of the count.
        """
        sums, added = (
            replace(each, targets=np.ones_like(each.targets)).times(table, self.threads)
            for each in (self.everything, self.added)
        )

        def of(counts: Array, sums: Floats) -> Floats:
            roots = np.sqrt(np.maximum(counts, 1), dtype=np.float32)[:, None]
            return np.hstack([count_features(np.maximum(counts, fewest)), sums / roots])

        return of(self.old_counts, sums - added), of(self.counts[self.grown], sums[self.grown])

    def shift(self, table: Floats, before: Floats, after: Floats) -> None:
        """Move the grown rows of `table` from one prior mean to another. New rows had none."""
        is_old = ~self.is_new[self.grown, None]
        table[self.grown] = after + is_old * (table[self.grown] - before)


def shift_users(tables: dict[str, Any], users: Growth) -> None:
    """Change the grown users' rows and exposure in `tables`, as the sampler's coefficients say."""
    size, counts = tables["item_effects"].shape[1], users.old_counts
    of_items = np.hstack([tables["item_effects"], tables["item_exposure"]])
    before, after = users.features(of_items, fewest=int(counts[counts > 0].min()))
    changes = []
    for features in (before[users.grown], after):
        counted, effects, exposure = np.split(features, [3, 3 + size], axis=1)
        centres = np.insert(counted @ tables["count_effects"] + effects, Side.ITEM, 1, axis=1)
        changes.append((centres, exposure))
    for name, *ends in zip(("user_rows", "user_exposure"), *changes, strict=True):
        users.shift(tables[name], *ends)


def shift_items(tables: dict[str, Any], items: Growth, user_counts: Array, task: Task) -> None:
    """Do the same for the items.

    Their coefficients would need a large table for each user, so they are not saved. A regression
    of the known items' tables on their raters' takes their place.
    """
    of_users = np.hstack([tables["user_rows"], tables["user_exposure"]])
    of_users -= np.float32(user_counts / user_counts.sum()) @ of_users
    of_users /= np.sqrt(np.maximum(user_counts, 1), dtype=np.float32)[:, None]
    before, after = items.features(of_users)
    if task.item_features is not None:
        given = np.insert(task.item_features.values, 0, 0, axis=0)
        before, after = np.hstack([before, given]), np.hstack([after, given[items.grown]])
    known = items.old_counts > 0
    centre = before[known].mean(axis=0)
    design = before[known] - centre
    gram = cross_product(design, design, task.threads)
    system = gram + np.diag(_RIDGE * gram.diagonal() / len(design) + 1e-6)
    for name in ("item_rows", "item_exposure", "item_effects"):
        table = tables[name]
        mean = table[known].mean(axis=0)
        effects = np.linalg.solve(system, cross_product(design, table[known] - mean, task.threads))
        ends = (
            mean + product(x - centre, effects, task.threads) for x in (before[items.grown], after)
        )
        items.shift(table, *ends)
    tables["item_rows"][:, Side.USER] = 1
    tables["popularity_weights"][items.grown] = np.sqrt(items.counts[items.grown])
