"""Predictions for pairs in the ids of the user."""

import logging
from typing import Any

import pyarrow as pa

from hdi_bench.arrays import UNKNOWN, Indices, Times
from hdi_bench.data import arrow
from hdi_bench.errors import InputError
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.python_values import is_single, listed, repeated_ids, unix_seconds
from hdi_bench.serving.reading import read_options

logger = logging.getLogger(__name__)


def prediction_table(
    model: ModelContents, users: Any, items: Any, times: Any, interval: float | None, threads: int
) -> pa.Table:
    """Return the columns of `Recommender.predict_frame` for these pairs."""
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"The interval is a probability, such as 0.9, found {interval:g}.")
    pairs = indexed_pairs(model, users, items, times)
    ratings, cold = model.trained.predict(*pairs, threads)
    numbers = {"prediction": ratings, "cold": cold}
    if interval is not None:
        numbers["low"], numbers["high"] = model.trained.interval(*pairs, interval)
    columns = {"user": repeated_ids(users, len(ratings)), "item": repeated_ids(items, len(ratings))}
    columns |= {name: arrow.to_arrow(values) for name, values in numbers.items()}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def indexed_pairs(
    model: ModelContents, users: Any, items: Any, times: Any
) -> tuple[Indices, Indices, Times | None]:
    """Return the pairs in the model's indices, and their times if the model needs them."""
    require_predictions(model)
    # Only the users include the nodes that were folded in.
    item_ids = model.user_ids if model.trained.undirected else model.item_ids
    found = [model.user_ids.find(listed(users)), item_ids.find(listed(items))]
    count = len(found[1] if is_single(users) else found[0])
    if not is_single(items) and len(found[1]) != count:
        raise InputError(f"There are {count:,} users but {len(found[1]):,} items.")
    for kind, indices in zip(("user", "item"), found, strict=True):
        if len(indices) and indices.max() == UNKNOWN:
            logger.warning("The model knows none of these %s ids: every pair is cold.", kind)
    users, items = (a if len(a) == count else a.repeat(count) for a in found)
    timed = model.trained.scorer.needs_times
    return users, items, unix_seconds(times, count, read_options(model)) if timed else None


def require_predictions(model: ModelContents) -> None:
    """Raise an `InputError` with the reason, if `model` predicts no ratings."""
    if model.about.get("ranks_only"):
        reason = "was fitted on interactions" if model.about["interactions"] else "only ranks items"
        raise InputError(
            f"The model {model.about['model']} {reason}, so it predicts no ratings and gives no "
            "intervals. Use `recommend` for its lists."
        )
