"""The part of a file that a saved model was not trained on, in the model's own indices."""

import logging
from dataclasses import replace

import numpy as np

from hdi_bench.arrays import UNKNOWN, Flags, Indices
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.evaluation.edges import each_once
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.new_ratings import check_suits, reindexed

logger = logging.getLogger(__name__)


def unseen_ratings(model: ModelContents, given: Ratings) -> tuple[Ratings, int]:
    """Return the `given` ratings that `model` lacks, and the number of those that it has.

    The indices are the model's. Ids that it does not know follow its own.
    """
    check_suits(given, model)
    undirected = model.trained.undirected
    user_ids = model.user_ids.extended(given.user_ids)
    item_ids = user_ids if undirected else model.item_ids.extended(given.item_ids)
    ratings = reindexed(given, user_ids, item_ids)
    ratings = replace(ratings, declared_scale=model.trained.scale, undirected=undirected)
    _check_ids(model, given, ratings.users, ratings.items)
    unseen = ratings.select(~_is_trained_on(model, ratings))
    total, noun = len(each_once(ratings)), noun_of(ratings)
    if not len(unseen):
        raise InputError(
            f"The model was trained on all {total:,} of these {noun}, so none is left to "
            "score. Give it others, such as later ones. `hdi-bench compare` splits one file."
        )
    if left_out := total - len(each_once(unseen)):
        warn_about_data(
            f"Left out {left_out:,} of {total:,} {noun}: the model was trained on them."
        )
    return unseen, left_out


def noun_of(ratings: Ratings) -> str:
    """Return what a message calls the observations of `ratings`."""
    return "edges" if ratings.undirected else ratings.noun


def known_below(indices: Indices, count: int) -> Indices:
    """Return `indices` with UNKNOWN for those beyond the `count` ids of a model."""
    return np.where(indices < count, indices, np.int32(UNKNOWN))


def _check_ids(model: ModelContents, given: Ratings, users: Indices, items: Indices) -> None:
    knows_users = users.min() < len(model.user_ids)
    knows_items = items.min() < len(model.item_ids)
    if not knows_users and not knows_items:
        raise InputError(
            f"The model knows no user and no item of these {given.noun}. They have items such as "
            f"{given.item_ids.text[0].as_py()!r:.60}, and the model has items such as "
            f"{model.item_ids.text[0].as_py()!r:.60}. Check that it is the right file, and that "
            "its user and item columns are not swapped."
        )
    if not len(model.user_ids):
        logger.warning("This model was saved without users, so every pair is cold.")
    elif not (knows_users and knows_items):
        kind = "item" if knows_users else "user"
        logger.warning("The model knows none of these %s ids: every pair is cold.", kind)


def _is_trained_on(model: ModelContents, ratings: Ratings) -> Flags:
    users, items = ratings.users, ratings.items
    if ratings.undirected:  # an edge of a node that was folded in is stored only with that node
        users, items = np.maximum(users, items), np.minimum(users, items)
    starts, rated_items = model.rated
    row_keys = np.arange(len(starts) - 1, dtype=np.int64) * ratings.n_items
    # The last entry ends every search, and equals no pair.
    trained_on = np.append(np.repeat(row_keys, np.diff(starts)) + rated_items, 2**63 - 1)
    trained_on.sort(kind="stable")  # quick, since they are almost in order
    pairs = users.astype(np.int64) * ratings.n_items + items
    return np.asarray(trained_on[np.searchsorted(trained_on, pairs)] == pairs)
