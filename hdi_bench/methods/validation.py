"""Scoring a trained model on held-out data: its errors, and the quality of its lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdi_bench.errors import InputError
from hdi_bench.evaluation.edges import each_once
from hdi_bench.evaluation.metrics import (
    DEFAULT_RANKINGS,
    errors,
    favourites_among,
    list_length,
    lowest_favourite,
    ranking_quality,
)
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Trained

_MOST_SCORES = 10**9
_FEWEST_USERS = 5000


@dataclass(frozen=True)
class Goal:
    """The validation metric that a search follows."""

    metric: str = "rmse"
    favourite: float | None = None
    """The lowest rating that counts as relevant, or None to choose it from the training ratings."""

    def error(self, metrics: dict[str, float]) -> float:
        """Return what a search minimises: the error, or one minus the ranking metric."""
        return 1 - metrics[self.metric] if list_length(self.metric) else metrics[self.metric]


def validation_metrics(
    trained: Trained, trial: Task, goal: Goal, predicts: bool
) -> dict[str, float]:
    """Return the metrics on the validation data of `trial`: errors only if the model `predicts`."""
    found, rankings = {}, [goal.metric] if list_length(goal.metric) else []
    if predicts:
        held = each_once(trial.validation or trial.train)
        predictions, _ = trained.predict(held.users, held.items, held.times, trial.threads)
        found = errors(predictions, held.values)
    else:
        rankings = list(dict.fromkeys([*rankings, *DEFAULT_RANKINGS]))
    return found | _list_quality(trained, trial, rankings, goal.favourite) if rankings else found


def _list_quality(
    trained: Trained, trial: Task, metrics: Sequence[str], lowest: float | None
) -> dict[str, float]:
    train = trial.train
    lowest = lowest_favourite(train) if lowest is None else lowest
    favourites = favourites_among(trial.validation or train, lowest)
    if not len(favourites):
        raise InputError(
            f"{metrics[0]} cannot be measured on the validation data: none of its "
            f"{train.noun} counts as a favourite."
        )
    users = np.flatnonzero(favourites.user_counts).astype(np.int32)
    if len(users) > (most := max(_FEWEST_USERS, _MOST_SCORES // train.n_items)):
        users = np.sort(trial.random("validation users").choice(users, most, replace=False))
        favourites = favourites.select(np.isin(favourites.users, users))
    top, rated = max(map(list_length, metrics)), (train.user_starts, train.items)
    lists = trained.top_items(users, top, rated, trial.threads)
    return {name: value or 0 for name, value in ranking_quality(lists, favourites, metrics).items()}
