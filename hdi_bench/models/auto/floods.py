"""Keeping one account's flood of ratings from deciding what is predicted for others."""

from dataclasses import replace

import numpy as np

from hdi_bench.data.ratings import Ratings
from hdi_bench.models.task import Task

_FLOOD = 1000  # so many items that only one user has rated do no harm
_FLOOD_FACTOR = 20  # times the number that nearly every user stays below


def without_floods(train: Ratings) -> Ratings:
    """Thin out the items that only one account has rated, if it has far more of them than others.

    They say nothing about any other user or item, but would decide the prior of all items.
    """
    if train.undirected or np.count_nonzero(train.item_counts == 1) <= _FLOOD:
        return train
    private = np.flatnonzero(train.item_counts[train.items] == 1)
    owners = train.users[private]
    counts = np.bincount(owners, minlength=train.n_users)
    usual = np.quantile(counts[train.user_counts > 0], 0.99, method="higher")
    strides = -(-counts // max(_FLOOD, _FLOOD_FACTOR * int(usual)))
    kept = np.ones(len(train), np.bool_)
    kept[private] = np.arange(len(private)) % strides[owners] == 0
    return train if kept.all() else train.select(kept)


def task_without_floods(task: Task) -> Task:
    """Return `task` without floods. An item that loses its rating is obscure, and never new."""
    train, features = without_floods(task.train), task.item_features
    if features is not None:
        is_kept = train.item_counts == task.train.item_counts
        features = replace(features, described=features.described & is_kept)
    return replace(task, train=train, item_features=features)
