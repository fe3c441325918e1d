"""The one place where test ratings are read: after training, to score it."""

from typing import Any

import numpy as np

from hdi_bench.evaluation.edges import each_once
from hdi_bench.evaluation.metrics import (
    ERRORS,
    favourites_among,
    list_length,
    lowest_favourite,
    ranking_quality,
)
from hdi_bench.evaluation.splits import Split
from hdi_bench.methods.scoring import Scoring
from hdi_bench.models.baselines import errors_of_mean
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Rated, Trained

_CLEARLY_WORSE = 1.01


def score(
    trained: Trained, split: Split, scoring: Scoring, task: Task, predicts: bool = True
) -> dict[str, Any]:
    """Return the fields of a record that come from testing `trained`, by name.

    Its `metrics` are those of `scoring`. Built-in errors are also given for warm and cold pairs,
    if the model `predicts` ratings.
    """
    fields = _score_predictions(trained, split, scoring, task) if predicts else {"metrics": {}}
    rankings = sorted(filter(list_length, scoring.metrics))
    if not rankings:
        return fields
    lowest = lowest_favourite(split.train) if scoring.favourite is None else scoring.favourite
    favourites = favourites_among(split.test, lowest)
    users = np.flatnonzero(favourites.user_counts).astype(np.int32)
    rated = task.shared.get("rated", lambda: _rated(split))
    lists = trained.top_items(users, max(map(list_length, rankings)), rated, task.threads)
    fields["metrics"] |= ranking_quality(lists, favourites, rankings)
    return fields | {
        "favourites": {"lowest": lowest, "ratings": len(favourites), "users": len(users)}
    }


def _score_predictions(
    trained: Trained, split: Split, scoring: Scoring, task: Task
) -> dict[str, Any]:
    test = each_once(split.test)
    predictions, cold = trained.predict(test.users, test.items, test.times, task.threads)
    metrics = scoring.measure(predictions, test.values, cold)
    directions = {name: entry.part.higher_is_better for name, entry in scoring.plugins.items()}
    of_mean = errors_of_mean(split.train, test)
    fields = {
        "metrics": metrics,
        "higher_is_better": directions,
        "cold_pairs": int(np.count_nonzero(cold)),
        "loses_to_mean": all((metrics[e] or 0) > _CLEARLY_WORSE * of_mean[e] for e in ERRORS),
    }
    if {"mre", "npre"} & set(scoring.metrics):
        fields["not_positive"] = int(np.count_nonzero(test.values <= 0))
    return fields


def _rated(split: Split) -> Rated:
    """What is left out of a user's list: the items of their training and validation ratings."""
    train, validation = split.train, split.validation
    if validation is None:
        return train.user_starts, train.items
    items = np.insert(train.items, train.user_starts[validation.users + 1], validation.items)
    return train.user_starts + validation.user_starts, items
