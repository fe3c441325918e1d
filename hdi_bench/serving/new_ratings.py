"""Ratings that arrive after a model was fitted: whether they suit it, and their indices in it."""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import pasted
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.spellings import check_spellings

_ENOUGH_ROWS = 20  # to tell a pattern from chance


def reindexed(new: Ratings, user_ids: Ids, item_ids: Ids) -> Ratings:
    """Return `new` in the indices of these ids, without the ratings of other items."""
    users = user_ids.find(new.user_ids.text)[new.users]
    items = item_ids.find(new.item_ids.text)[new.items]
    order = np.argsort(users.astype(np.int64) * len(item_ids) + items, kind="stable")
    renamed = replace(new, users=users, items=items, user_ids=user_ids, item_ids=item_ids)
    return renamed.select(order[items[order] != UNKNOWN])


def check_suits(new: Ratings, model: ModelContents) -> None:
    """Raise an `InputError` unless `new` is of the model's kind, scale and spelling."""
    if new.interactions and not model.about.get("interactions"):
        raise InputError("The model was fitted on ratings, but the new rows are interactions.")
    if model.about.get("interactions") and not new.interactions:
        raise InputError(
            "The model was fitted on interactions, but the new rows are ratings. "
            f"To count each as one interaction, read them with {pasted(rating='none')}."
        )
    if not new.interactions:
        _check_scale(new, model.trained.scale, model.about["scale_is_declared"])
    source = f"The table of new {new.noun}"
    check_spellings(source, new.user_ids.text, "user", model.user_ids)
    if not model.trained.undirected:
        check_spellings(source, new.item_ids.text, "item", model.item_ids)
        _check_roles(new, model)


def _check_roles(new: Ratings, model: ModelContents) -> None:
    def known_pairs(user_ids: Ids, item_ids: Ids) -> int:
        has_user = (user_ids.find(new.user_ids.text) != UNKNOWN)[new.users]
        has_item = (item_ids.find(new.item_ids.text) != UNKNOWN)[new.items]
        return int(np.count_nonzero(has_user & has_item))

    as_given = known_pairs(model.user_ids, model.item_ids)
    if as_given == len(new):
        return
    swapped = known_pairs(model.item_ids, model.user_ids)
    if 2 * swapped <= len(new) or swapped <= as_given:
        return
    problem = (
        f"The user and item columns of the new {new.noun} seem to be swapped. The model knows "
        f"both ids in {as_given:,} of {len(new):,} rows, and the other way round in {swapped:,}."
    )
    if model.user_ids.find(model.item_ids.text).max() == UNKNOWN:  # no id has both roles
        raise InputError(problem)
    if len(new) >= _ENOUGH_ROWS:
        warn_about_data(problem)


def _check_scale(new: Ratings, scale: tuple[float, float], is_declared: bool) -> None:
    low, high = new.values.min(), new.values.max()
    # The range seen in training may fall short of the true scale, but hardly by its whole width.
    slack = 0 if is_declared else scale[1] - scale[0] or np.inf
    floor = max(scale[0] - slack, 0) if scale[0] >= 0 else scale[0] - slack  # -1 is a marker
    lowest, highest = np.float32(scale[0]), np.float32(scale[1])
    if low >= lowest and high <= highest:
        return
    problem = (
        f"The new ratings run from {low:g} to {high:g}, "
        f"outside the model's scale of {scale[0]:g} to {scale[1]:g}."
    )
    is_far = low < np.float32(floor) or high > np.float32(scale[1] + slack)
    is_apart = lowest < highest and low < high and (high <= lowest or low >= highest)
    if is_far or (is_apart and len(new) >= _ENOUGH_ROWS):
        raise InputError(problem)
    warn_about_data(f"{problem} Check that they are on the same scale.")
