"""The two orders of a list: by how likely a user is to rate and like an item, or by rating."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from hdi_bench.errors import InputError
from hdi_bench.models.baselines import Biases
from hdi_bench.models.factors import Factors
from hdi_bench.models.list_rules import NO_RULES, ListRules
from hdi_bench.models.trained import Trained
from hdi_bench.serving.limits import rating_deviation
from hdi_bench.serving.model_file import ModelContents

Order = Literal["likely", "rating"]

POPULARITY_WEIGHT = 0.75
"""What the log of an item's number of ratings adds to a prediction, in standard deviations of the
ratings. `benchmarks/lists.py` measures the choices on validation data."""


def ordered(model: ModelContents, order: Order | None, rules: ListRules = NO_RULES) -> ListRules:
    """Return `rules` with an `order`. None is the model's default.

    A model that names no default, such as one of a graph, keeps its scorer's own order.
    """
    if order not in (None, *get_args(Order)):
        raise InputError(f"The order is 'likely' or 'rating', found {order!r}.")
    ranks_only = model.about.get("ranks_only")
    if order == "rating":
        if ranks_only:
            raise InputError(
                f"This {model.about['model']} model predicts no ratings, so it cannot order by "
                "them. Leave out the order."
            )
        return replace(rules, by_rating=True)
    is_likely = (order or model.about.get("order")) == "likely"
    if ranks_only or not (is_likely and model.trained.ranks_by_rating):
        return rules
    return with_popularity(rules, model.trained, rating_deviation(model.about))


def with_popularity(
    rules: ListRules, trained: Trained, deviation: float, weight: float = POPULARITY_WEIGHT
) -> ListRules:
    """Return `rules` with a bonus for often rated items, given the ratings' standard `deviation`.

    An item that is predicted more than one deviation below the mean gets none, and so comes last.
    """
    bonus = weight * deviation * np.log(np.maximum(trained.item_counts, 1))
    scorer, floor = trained.scorer, trained.fallback.mean - deviation
    if isinstance(scorer, Factors):
        floor -= scorer.mean  # which its scores leave out
    elif isinstance(scorer, Biases):  # its scores leave out the user too
        floor = -np.inf
    return replace(rules, bonus=bonus.astype(np.float32), floor=floor)
