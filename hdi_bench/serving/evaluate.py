"""Scoring a saved model on ratings that it has not seen, beside the baselines that it holds."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from hdi_bench.arrays import Indices
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.evaluation.edges import each_once
from hdi_bench.evaluation.metric_contract import METRICS
from hdi_bench.evaluation.metrics import (
    DEFAULT_RANKINGS,
    ERRORS,
    RELATIVE_ERRORS,
    catalogue_coverage,
    favourites_among,
    interval_quality,
    list_length,
    lowest_favourite,
    metric_name,
    ranking_quality,
)
from hdi_bench.methods.plugins import load_installed_plugins
from hdi_bench.methods.scoring import Scoring
from hdi_bench.models.baselines import Constant
from hdi_bench.models.contract import Scorer
from hdi_bench.models.trained import Trained
from hdi_bench.serving.lists.order import ordered
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.unseen import known_below, noun_of, unseen_ratings
from hdi_bench.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

_INTERVAL_METRICS = ("interval_coverage", "interval_width")
_WARM_AND_COLD = [f"{e}_{kind}" for e in ERRORS + RELATIVE_ERRORS for kind in ("warm", "cold")]


class Request(Settings):
    """What to measure. No metrics means all that suit the model."""

    metrics: tuple[str, ...] = ()
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.9
    favourite: Annotated[float, Field(ge=-1e38, le=1e38)] | None = None


@dataclass(frozen=True)
class Evaluation:
    """The metrics of each model by name, NaN where one is not defined, and what they rest on."""

    metrics: list[str]
    rows: dict[str, dict[str, float]]
    counts: dict[str, int]
    notes: list[str]

    def log_notes(self) -> None:
        """Send the notes to the log, for a format that has no place for them."""
        for note in self.notes:
            logger.info("%s", note)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each model. The counts are in the frame's `attrs`."""
        import pandas as pd

        frame = pd.DataFrame([{"model": name, **row} for name, row in self.rows.items()])
        frame.attrs |= self.counts
        return frame


def evaluate(model: ModelContents, given: Ratings, request: Request, threads: int) -> Evaluation:
    """Return the scores of `model`, `bias` and `popular` on the `given` ratings that are new."""
    metrics = _metrics(model, request)
    test, left_out = unseen_ratings(model, given)
    contestants = _contestants(model)
    found: dict[str, dict[str, float | None]] = {name: {} for name in contestants}

    held = each_once(test)
    n_items = len(model.user_ids if test.undirected else model.item_ids)
    pairs = known_below(held.users, len(model.user_ids)), known_below(held.items, n_items)
    cold = int(np.count_nonzero(contestants["popular"].predict(*pairs)[1]))
    counts = {"scored": len(held), "cold": cold, "left_out": left_out}
    notes = [
        f"Scored {len(held):,} {noun_of(test)}, of which {cold:,} are cold: the model was not "
        "trained on their user or their item."
    ]
    if not all(map(list_length, metrics)):
        for name, trained in contestants.items():
            found[name] |= _score_predictions(trained, held, pairs, metrics, request, threads)
    if set(metrics) & set(_INTERVAL_METRICS):
        notes.append(f"The intervals are meant to hold {100 * request.interval:g}% of the ratings.")
    if rankings := list(filter(list_length, metrics)):
        lowest = lowest_favourite(test) if request.favourite is None else request.favourite
        favourites = favourites_among(test, lowest)
        for name, trained in contestants.items():
            found[name] |= _score_lists(trained, model, favourites, rankings, threads)
        users = int(np.count_nonzero(favourites.user_counts))
        counts |= {"favourites": len(favourites), "ranked_users": users}
        kind = "interactions" if test.interactions else f"ratings of {lowest:g} or more"
        notes.append(
            f"The lists of {users:,} users are scored against their {len(favourites):,} {kind}."
        )
    if model.about["synthetic"] or given.synthetic:
        notes.append("Synthetic data: these figures say nothing about real ratings.")
    rows = {name: {m: _or_nan(own.get(m)) for m in metrics} for name, own in found.items()}
    return Evaluation(metrics, rows, counts, notes)


def _metrics(model: ModelContents, request: Request) -> list[str]:
    """The checked names of the metrics that are asked for, or else of those that suit `model`."""
    name, ranks_only = model.about["model"], model.about.get("ranks_only")
    has_intervals = _has_intervals(model.trained)
    if request.favourite is not None and model.about.get("interactions"):
        raise InputError("favourite is a rating, but all interactions count as favourites.")
    if request.favourite is not None and request.favourite > model.trained.scale[1]:
        raise InputError(f"favourite is above the highest rating, {model.trained.scale[1]:g}.")
    if not request.metrics:
        errors = [] if ranks_only else [*ERRORS, "rmse_warm", "rmse_cold"]
        intervals = ["interval_coverage"] if has_intervals and not ranks_only else []
        return [*errors, *intervals, *DEFAULT_RANKINGS, "coverage@10"]
    metrics = list(dict.fromkeys(map(_metric_name, request.metrics)))
    for metric in metrics:
        if ranks_only and not list_length(metric):
            raise InputError(
                f"{metric} needs predicted ratings, but this model ({name}) only ranks items. "
                "Name a ranking metric, such as ndcg@10."
            )
        if metric in _INTERVAL_METRICS and not has_intervals:
            raise InputError(f"{metric} needs intervals, which {name} lacks. auto has them.")
    return metrics


def _metric_name(text: str) -> str:
    name = text.lower().replace(" ", "")
    if re.fullmatch(r"coverage@[1-9]\d{0,8}", name):
        return name
    load_installed_plugins()
    return metric_name(text, [*_WARM_AND_COLD, *_INTERVAL_METRICS, "coverage@10", *METRICS])


def _has_intervals(trained: Trained) -> bool:
    return type(trained.scorer).interval is not Scorer.interval


def _contestants(model: ModelContents) -> dict[str, Trained]:
    """The model and the baselines by name. It holds `bias` as its fallback, and items' counts."""
    trained = model.trained
    scorers: dict[str, Scorer] = (
        {} if model.about.get("interactions") else {"bias": trained.fallback}
    )
    values = model.rated_values if model.has_all_users else None
    mean = trained.fallback.mean if values is None else float(values.mean(dtype=np.float64))
    scorers["popular"] = Constant(mean, trained.item_counts.astype(np.float32))
    plain = replace(trained, user_features=None, item_features=None)
    name = model.about["model"]
    baselines = {label: replace(plain, scorer=scorer) for label, scorer in scorers.items()}
    return {f"{name} (saved)" if name in baselines else name: trained, **baselines}


def _score_predictions(
    trained: Trained,
    held: Ratings,
    pairs: tuple[Indices, Indices],
    metrics: Sequence[str],
    request: Request,
    threads: int,
) -> dict[str, float | None]:
    needs_times = trained.scorer.needs_times
    times = held.require_times("A model fitted with use_time") if needs_times else None
    predictions, cold = trained.predict(*pairs, times, threads)
    errors = tuple(name.removesuffix("_warm").removesuffix("_cold") for name in metrics)
    plugins = {name: METRICS[name] for name in metrics if name in METRICS}
    found = Scoring(errors, plugins=plugins).measure(predictions, held.values, cold)
    if set(metrics) & set(_INTERVAL_METRICS) and _has_intervals(trained):
        found |= interval_quality(*trained.interval(*pairs, times, request.interval), held.values)
    return found


def _score_lists(
    trained: Trained,
    model: ModelContents,
    favourites: Ratings,
    metrics: Sequence[str],
    threads: int,
) -> dict[str, float | None]:
    if not len(favourites):
        return {}
    users = np.flatnonzero(favourites.user_counts).astype(np.int32)
    known, top = known_below(users, len(model.user_ids)), max(map(list_length, metrics))
    rules = ordered(replace(model, trained=trained), None)
    lists = list(_owned_by(users, trained.top_items(known, top, model.rated, threads, rules)))
    coverages = [name for name in metrics if name.startswith("coverage@")]
    found = ranking_quality(lists, favourites, [name for name in metrics if name not in coverages])
    for name in coverages:
        found[name] = catalogue_coverage(lists, list_length(name), len(model.item_ids))
    return found


def _owned_by(
    users: Indices, lists: Iterable[tuple[Indices, Indices]]
) -> Iterator[tuple[Indices, Indices]]:
    """The batches of `lists` with their own `users`, as all unknown users share one index."""
    done = 0
    for batch, items in lists:
        yield users[done : done + len(batch)], items
        done += len(batch)


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
