"""Estimates of the ratings that a model of version 0.1.0 did not keep.

Each user's are made once, from the model as it was trained, and are then kept. Estimates from a
row that was itself learned from estimates would lose more with every fold-in.
"""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.trained import Rated
from hdi_bench.serving.kept_ratings import KeptRatings, padded_starts, rows_of
from hdi_bench.serving.model_file import ModelContents

_ROUNDING = 1e-4  # of the scale's width: a rating from a residual is no further off than this


def with_estimates(model: ModelContents, new: Ratings) -> tuple[Rated, KeptRatings]:
    """Return the model's rated items and ratings, with a value for all those of `new`'s users."""
    (starts, items), kept, trained = model.rated, model.kept, model.trained
    if kept is None:
        items = _in_rising_order(model.rated, new.n_items)
        kept = KeptRatings(np.full(len(items), np.nan, np.float32), are_real=not len(items))
    if trained.scorer.needs_times and kept.times is None:
        kept = replace(kept, times=np.full(len(items), trained.latest_time, np.int64))
    if kept.are_real or model.about.get("ranks_only"):  # a ranker reads no earlier rating
        return (starts, items), kept

    users, rows = rows_of(padded_starts(starts, new.n_users), np.unique(new.users))
    is_lost = np.isnan(kept.values[rows])
    values, times = kept.values.copy(), None if kept.times is None else kept.times.copy()
    lost, lost_users = rows[is_lost], users[is_lost]
    when = None if times is None else times[lost]
    values[lost] = trained.predict(lost_users, items[lost], when)[0]
    if isinstance(trained.scorer, Posterior):
        found, real, real_times = _from_residuals(trained.scorer, lost_users, items[lost])
        values[lost[found]] = real
        if times is not None and real_times is not None:
            times[lost[found]] = real_times
    # An estimate that the new rating confirms is no change.
    own, given = _common_pairs(users, items[rows], new.users, new.items)
    agrees = abs(values[rows[own]] - new.values[given]) <= _ROUNDING * np.ptp(trained.scale)
    values[rows[own[agrees]]] = new.values[given[agrees]]
    return (starts, items), replace(kept, values=values, times=times)


def _in_rising_order(rated: Rated, n_items: int) -> Indices:
    """Such a model has the items that were folded in at the end of their rows."""
    from scipy.sparse import csr_array

    starts, items = rated
    matrix = csr_array((np.ones(len(items), np.bool_), items, starts), (len(starts) - 1, n_items))
    return np.asarray(matrix.sorted_indices().indices, np.int32)


def _from_residuals(
    scorer: Posterior, users: Indices, items: Indices
) -> tuple[Array, Floats, Times | None]:
    """The positions of the pairs whose residual `auto` keeps, with their ratings and times."""
    from hdi_bench.kernels.dot_products import dot_pairs

    owners, rows = rows_of(scorer.rated_starts, np.unique(users) + 1)
    found, own = _common_pairs(users + 1, items + 1, owners, scorer.rated_items[rows])
    owners, rows = owners[own], rows[own]
    fitted = dot_pairs(scorer.user_rows, scorer.item_rows, owners, scorer.rated_items[rows])
    values = scorer.mean + scorer.unit * (fitted + scorer.residuals[rows]).astype(np.float64)
    times = None if scorer.rated_times is None else scorer.rated_times[rows]
    return found, values.astype(np.float32), times


def _common_pairs(
    users: Indices, items: Indices, other_users: Indices, other_items: Indices
) -> tuple[Array, Array]:
    """The positions, in each of two lists, of the pairs that both have."""
    keys = users.astype(np.int64) << 32 | items, other_users.astype(np.int64) << 32 | other_items
    return np.intersect1d(*keys, return_indices=True)[1:]
