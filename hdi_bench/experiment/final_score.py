"""The one place where test ratings are read: after training, to score it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdi_bench.arrays import Floats
from hdi_bench.evaluation.edges import each_once
from hdi_bench.evaluation.metric_contract import RegisteredMetric
from hdi_bench.evaluation.metrics import (
    ERRORS,
    RELATIVE_ERRORS,
    errors,
    favourites_among,
    list_length,
    lowest_favourite,
    ranking_quality,
    relative_errors,
)
from hdi_bench.evaluation.splits import Split
from hdi_bench.methods.metric_plugins import measure_with
from hdi_bench.models.baselines import errors_of_mean
from hdi_bench.models.provenance import for_key
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Rated, Trained

_CLEARLY_WORSE = 1.01


@dataclass(frozen=True)
class Scoring:
    """The metrics that an experiment asks for. RMSE and MAE are measured wherever they exist."""

    metrics: tuple[str, ...] = ()
    favourite: float | None = None
    """The lowest rating that counts as relevant, or None to choose it from the training ratings."""
    plugins: Mapping[str, RegisteredMetric] = field(default_factory=dict)
    """Those of the metrics that are a user's own."""

    def identity(self) -> list[Any]:
        """Return a JSON value of all that decides which metrics a record has, and their values."""
        digests = {name: for_key(entry.digest) for name, entry in self.plugins.items()}
        return [sorted(set(self.metrics) - set(ERRORS)), self.favourite, digests]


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
    metrics = _errors(predictions, test.values, scoring)
    for kind, rows in (("warm", ~cold), ("cold", cold)):
        if rows.any():
            found = _errors(predictions[rows], test.values[rows], scoring)
            metrics |= {f"{name}_{kind}": value for name, value in found.items()}
    directions = {}
    for name, entry in scoring.plugins.items():
        metrics[name] = measure_with(entry.part, predictions, test.values)
        directions[name] = entry.part.higher_is_better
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


def _errors(predictions: Floats, ratings: Floats, scoring: Scoring) -> dict[str, float | None]:
    found: dict[str, float | None] = {**errors(predictions, ratings)}
    if wanted := [name for name in RELATIVE_ERRORS if name in scoring.metrics]:
        relative = relative_errors(predictions, ratings)
        found |= {name: relative[name] for name in wanted}
    return found


def _rated(split: Split) -> Rated:
    """What is left out of a user's list: the items of their training and validation ratings."""
    train, validation = split.train, split.validation
    if validation is None:
        return train.user_starts, train.items
    items = np.insert(train.items, train.user_starts[validation.users + 1], validation.items)
    return train.user_starts + validation.user_starts, items
