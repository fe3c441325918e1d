"""Adding users' new ratings to a trained model, whose items stay as they are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Flags, Times
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import pasted
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.evaluation.edges import each_once
from hdi_bench.models.factors import Factors
from hdi_bench.models.trained import Rated, Trained


def fold_in(
    trained: Trained,
    rated: Rated,
    new: Ratings,
    user_ids: Ids,
    item_ids: Ids,
    about: Mapping[str, Any],
) -> tuple[Trained, Rated]:
    """Return `trained` and `rated` with the `new` ratings added.

    `user_ids` are the model's own, followed by any new ones.
    """
    _check_kind(new, trained, about)
    users = user_ids.find(new.user_ids.text)[new.users]
    items = item_ids.find(new.item_ids.text)[new.items]
    known = items != UNKNOWN
    if trained.undirected:
        _report_unplaced_edges(new, ~known & (users >= len(item_ids)))
    elif not known.all():
        count = np.count_nonzero(~known)
        warn_about_data(f"Left out {count} of {len(new)} new {new.noun}: their items are unknown.")

    starts = np.pad(rated[0], (0, len(user_ids) + 1 - len(rated[0])), mode="edge")
    pairs = users[known].astype(np.int64) * len(item_ids) + items[known]
    earlier = _earlier_pairs(np.unique(users[known]), starts, rated[1], len(item_ids))
    pairs, source = np.unique(np.concatenate([pairs, earlier]), return_index=True)
    all_users, all_items = (part.astype(np.int32) for part in np.divmod(pairs, len(item_ids)))
    is_new = source < np.count_nonzero(known)

    # A model keeps which items a user rated but not how, so its own predictions stand in.
    times: Times | None = None
    if trained.scorer.needs_times:
        times = np.full(len(pairs), about["latest_time"], np.int64)
        if new.times is not None:
            times[is_new] = new.times[known][source[is_new]]
    values = np.zeros(len(pairs), np.float32)
    values[is_new] = new.values[known][source[is_new]]
    columns = all_users, all_items, values, user_ids, item_ids, times
    if about.get("ranks_only"):
        theirs, noise = Ratings(*columns, interactions=new.interactions).select(is_new), 0.0
    else:
        old_times = None if times is None else times[~is_new]
        values[~is_new] = trained.predict(all_users[~is_new], all_items[~is_new], old_times)[0]
        theirs = Ratings(*columns, trained.scale)
        noise = max(about["validation"]["rmse"], 1e-3 * np.ptp(trained.scale), 1e-12) ** 2

    added = ~np.isin(pairs, earlier)
    counts = np.diff(starts) + np.bincount(all_users[added], minlength=len(user_ids))
    folded = replace(
        trained,
        scorer=trained.scorer.fold_in(theirs, noise),
        fallback=trained.fallback.fold_in(theirs, noise),
        user_counts=counts,
    )
    all_rated = np.insert(rated[1], starts[all_users[added] + 1], all_items[added])
    return folded, (np.concatenate([[0], np.cumsum(counts)]), all_rated)


def _report_unplaced_edges(new: Ratings, is_unplaced: Flags) -> None:
    if count := len(each_once(new.select(is_unplaced))):
        warn_about_data(
            f"Left out {count} of {len(each_once(new))} new edges: the model was fitted on "
            "neither of their nodes. Fit it again to learn from them."
        )


def _earlier_pairs(users: Array, starts: Array, items: Array, n_items: int) -> Array:
    pairs = [
        int(user) * n_items + items[starts[user] : starts[user + 1]].astype(np.int64)
        for user in users
    ]
    return np.concatenate([np.zeros(0, np.int64), *pairs])


def _check_kind(new: Ratings, trained: Trained, about: Mapping[str, Any]) -> None:
    if new.interactions and not about.get("interactions"):
        raise InputError("The model was fitted on ratings, but the new rows are interactions.")
    if about.get("interactions") and not new.interactions:
        raise InputError(
            "The model was fitted on interactions, but the new rows are ratings. "
            f"To count each as one interaction, read them with {pasted(rating='none')}."
        )
    if about.get("ranks_only") and type(trained.scorer).fold_in is Factors.fold_in:
        raise InputError("`Factors` folds in only ratings that it predicts. Fit the model again.")
    if not new.interactions:
        _check_scale(new, trained.scale, about["scale_is_declared"])


def _check_scale(new: Ratings, scale: tuple[float, float], is_declared: bool) -> None:
    low, high = new.values.min(), new.values.max()
    # The range seen in training may fall short of the true scale, but hardly by its whole width.
    slack = 0 if is_declared else scale[1] - scale[0] or np.inf
    floor = max(scale[0] - slack, 0) if scale[0] >= 0 else scale[0] - slack  # -1 is a marker
    if low < np.float32(floor) or high > np.float32(scale[1] + slack):
        raise InputError(
            f"The new ratings run from {low:g} to {high:g}, "
            f"outside the model's scale of {scale[0]:g} to {scale[1]:g}."
        )
