"""Adding users' new ratings to a trained model, whose items stay as they are."""

from dataclasses import replace

import numpy as np

from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.evaluation.edges import each_once
from hdi_bench.models.factors import Factors
from hdi_bench.serving.kept_ratings import merge, rows_of
from hdi_bench.serving.limits import winsorized
from hdi_bench.serving.lost_ratings import with_estimates
from hdi_bench.serving.model_file import Contents, ModelContents
from hdi_bench.serving.new_ratings import check_suits, reindexed


def fold_in(model: Contents, given: Ratings) -> Contents:
    """Return `model` with the `given` ratings added.

    A user with a new or changed rating is learned again from all of that user's ratings, so the
    result does not depend on how the ratings are divided among calls.
    """
    trained, about = model.trained, model.about
    check_suits(given, model)
    if about.get("ranks_only") and type(trained.scorer).fold_in is Factors.fold_in:
        raise InputError("`Factors` folds in only ratings that it predicts. Fit the model again.")
    new = reindexed(given, model.user_ids.extended(given.user_ids), model.item_ids)
    _report_left_out(given, new, model)
    earlier = with_estimates(model, new)
    rated, kept, changed = merge(*earlier, new, trained.scorer.needs_times)
    if about.get("ranks_only"):
        theirs = changed
    else:
        users, rows = rows_of(rated[0], np.unique(changed.users))
        times = None
        if trained.scorer.needs_times and kept.times is not None:
            times = kept.times[rows]
        values = winsorized(kept.values[rows], about)
        columns = users, rated[1][rows], values, new.user_ids, new.item_ids, times
        theirs = Ratings(*columns, trained.scale)
    noise = error_variance(model)
    folded = replace(
        trained,
        scorer=trained.scorer.fold_in(theirs, noise),
        fallback=trained.fallback.fold_in(theirs, noise),
        user_counts=np.diff(rated[0]),
    )
    if len(changed):  # the items have yet to learn from these
        about = {**about, "folded_in": True}
    return replace(
        model, trained=folded, user_ids=new.user_ids, rated=rated, about=about, kept=kept
    )


def error_variance(model: ModelContents) -> float:
    """Return the variance of the model's held-out errors, or 0 if it predicts no ratings."""
    if model.about.get("ranks_only"):
        return 0.0
    least = max(1e-3 * float(np.ptp(model.trained.scale)), 1e-12)
    error = max(model.about["validation"]["rmse"], least)
    if limits := model.about.get("limits"):  # the held-out errors include the tails
        error = min(error, max(limits["deviation"], 1e-12))
    return float(error**2)


def _report_left_out(given: Ratings, new: Ratings, model: ModelContents) -> None:
    if model.trained.undirected:
        is_new = model.item_ids.find(given.user_ids.text) < 0
        if count := len(each_once(given.select(is_new[given.users] & is_new[given.items]))):
            warn_about_data(
                f"Left out {count} of {len(each_once(given))} new edges: the model was fitted on "
                "neither of their nodes. Update it to learn from them."
            )
    elif count := len(given) - len(new):
        warn_about_data(
            f"Left out {count} of {len(given)} new {given.noun}: their items are unknown."
        )
