"""Ratings that arrive after a model was fitted: whether they suit it, and their indices in it."""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import pasted
from hdi_bench.errors import InputError
from hdi_bench.serving.model_file import ModelContents


def reindexed(new: Ratings, user_ids: Ids, item_ids: Ids) -> Ratings:
    """Return `new` in the indices of these ids, without the ratings of other items."""
    users = user_ids.find(new.user_ids.text)[new.users]
    items = item_ids.find(new.item_ids.text)[new.items]
    order = np.argsort(users.astype(np.int64) * len(item_ids) + items, kind="stable")
    renamed = replace(new, users=users, items=items, user_ids=user_ids, item_ids=item_ids)
    return renamed.select(order[items[order] != UNKNOWN])


def check_suits(new: Ratings, model: ModelContents) -> None:
    """Raise an `InputError` unless `new` is of the model's kind, and on its scale."""
    if new.interactions and not model.about.get("interactions"):
        raise InputError("The model was fitted on ratings, but the new rows are interactions.")
    if model.about.get("interactions") and not new.interactions:
        raise InputError(
            "The model was fitted on interactions, but the new rows are ratings. "
            f"To count each as one interaction, read them with {pasted(rating='none')}."
        )
    if not new.interactions:
        _check_scale(new, model.trained.scale, model.about["scale_is_declared"])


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
