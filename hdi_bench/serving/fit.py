"""Fitting one model on all of a user's ratings."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from hdi_bench.data.features.load import FEATURE_KEYS, load_features
from hdi_bench.data.load import load
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import HdiBenchError, InputError
from hdi_bench.evaluation import metrics
from hdi_bench.evaluation.edges import each_once, undirected_note
from hdi_bench.evaluation.splits import require_time_order
from hdi_bench.keywords import Holdout
from hdi_bench.machine import core_count, require_memory, using_cores
from hdi_bench.methods.by_name import setting_fields
from hdi_bench.methods.method import Method
from hdi_bench.methods.validation import Goal, validation_metrics
from hdi_bench.models.baselines import Popular, errors_of_mean, fallback_for
from hdi_bench.models.task import Seed, Task, stopping_error
from hdi_bench.models.trained import Trained
from hdi_bench.serving.kept_ratings import KeptRatings
from hdi_bench.serving.limits import limits_of
from hdi_bench.serving.recommender import Recommender
from hdi_bench.settings import Settings, within
from hdi_bench.threads import in_background

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 5
_WATCH_SECONDS = 0.5


class _Request(Settings):
    seed: Seed = 0
    monitor: str | None = None
    holdout: Holdout = "random"


def fit_recommender(
    source: Any,
    model: str,
    settings: Mapping[str, Any],
    options: Mapping[str, Any],
    reading: ReadOptions | None = None,
    watch: Callable[[str], None] = lambda status: None,
) -> Recommender:
    """Return `model` with these `settings`, fitted on `source`.

    `options` are the seed, monitor, hold-out, jobs and features, each None unless given.
    `watch` gets a line on the progress, twice a second and at the end.
    """
    options = {key: value for key, value in options.items() if value is not None}
    fields = setting_fields(model, settings)
    # A plug-in may have a setting such as `seed`. It then gets the option of that name too.
    for_model = {key: value for key, value in options.items() if key in fields} | dict(settings)

    def take(names: Iterable[str]) -> dict[str, Any]:
        return {key: for_model.pop(key) for key in names if key in for_model and key not in fields}

    jobs = options.pop("jobs", None)
    features = {key: options.pop(key) for key in FEATURE_KEYS if key in options}
    request = _Request.parse(options | take(_Request.model_fields))
    if reading is None:  # from Python, where the reading options come among the settings
        reading = ReadOptions.parse(take(ReadOptions.model_fields))
    with within("monitor"):
        monitor = None if request.monitor is None else metrics.monitor_name(request.monitor)
    method = Method.parse(model, for_model)
    if not method.model.uses_features:
        if ignored := features.keys() - fields:
            raise InputError(
                f"The model {method.name} does not use features. Leave out {min(ignored)}, "
                "or fit the model auto."
            )
        features = {}
    with using_cores(jobs):
        threads, ratings = core_count(), load(source, reading)
    if isinstance(source, Ratings) and ratings.undirected:  # `select` may have dropped mirrors
        from hdi_bench.data.reader.undirected import with_mirrors

        ratings = with_mirrors(ratings, ratings.name)
    method.check(ratings, bool(features))
    if by_time := request.holdout == "time":
        require_time_order(ratings, "A hold-out by time")
    ratings, described = load_features(ratings, features, reading.encoding, add_ids=True)
    why_only_ranks = method.why_only_ranks(ratings)
    goal = _goal(monitor, why_only_ranks)
    needed = method.memory(ratings, described) + 32 * len(ratings)
    require_memory(needed, f"Fitting {method.name}", method.memory_advice(ratings))
    task = Task(ratings, seed=request.seed, monitor=stopping_error(goal.metric), threads=threads)
    task = replace(task, by_time=by_time)
    task = replace(task, user_features=described.users, item_features=described.items)
    sizes = f"{len(ratings):,} {ratings.noun} of "
    sizes += f"{ratings.n_users:,} users and {ratings.n_items:,} items"
    if ratings.reading.columns and not ratings.synthetic:
        logger.info("Columns: %s.", ratings.reading.columns)
    if ratings.undirected:
        logger.info("%s", undirected_note(ratings.name))
        sizes = f"{len(each_once(ratings)):,} edges of {ratings.n_users:,} nodes"
    label = " (synthetic)" if ratings.synthetic else ""
    logger.info("Fitting %s on %s%s.", method.name, sizes, label)
    try:
        with _progress_messages(task, method.name, watch):
            outcome = method.fit(task, validate=True, goal=goal)
        trained = Trained.of(outcome.scorer, task)
    except HdiBenchError:
        raise
    except Exception as error:
        raise HdiBenchError(method.explain(error)) from error
    trial, validation, facts = task.with_validation(), outcome.validation_metrics or {}, {}
    if why_only_ranks:
        facts = {"ranks_only": True, "interactions": ratings.interactions}
    else:
        facts |= _compare_errors(method.name, validation, trial)
    if metrics.list_length(goal.metric):
        facts |= _compare_lists(method.name, validation, trial, goal)
    if ratings.has_time_order and not by_time:
        logger.info(
            "A random hold-out flatters the model: expect worse scores on future %s. To measure "
            "those, hold out the latest with `--holdout time` (in Python `holdout='time'`).",
            ratings.noun,
        )
    first = next(iter(validation))
    watch(f"Fitted {method.name} on {sizes}{label}. Validation {_figures(validation, [first])}.")
    if outcome.search:
        logger.info("Tuning chose %s.", outcome.search["chosen"])
    about: dict[str, Any] = {
        "model": method.name,
        "settings": outcome.model.resolved(),
        "seed": request.seed,
        "monitor": task.monitor,
        "holdout": request.holdout,
        "validation": validation,
        **facts,
        "ratings": len(ratings),
        "columns": reading.model_dump(include={"user", "item"}, exclude_none=True),
        "reading": ratings.reading.precedent,
        "synthetic": ratings.synthetic,
        "undirected": ratings.undirected,
        "scale_is_declared": ratings.declared_scale is not None,
        "latest_time": trained.latest_time,
        "limits": limits_of(outcome.model, task),
        "order": None if ratings.undirected else "likely",
    }
    rated, kept = (ratings.user_starts, ratings.items), KeptRatings(ratings.values, ratings.times)
    return Recommender(trained, ratings.user_ids, ratings.item_ids, rated, about, kept)


def _goal(monitor: str | None, why_only_ranks: str) -> Goal:
    if not why_only_ranks:
        return Goal(monitor or "rmse")
    if monitor in metrics.ERRORS:
        raise InputError(
            f"monitor: {monitor} needs predicted ratings, but {why_only_ranks}. "
            "Name a ranking metric, such as ndcg@10, or leave `monitor` out."
        )
    return Goal(monitor or metrics.DEFAULT_RANKINGS[0])


def _figures(found: Mapping[str, float], names: Iterable[str]) -> str:
    return ", ".join(f"{name.upper()} {found[name]:.4f}" for name in names)


def _held_out(trial: Task) -> str:
    held = each_once(trial.validation or trial.train)
    if trial.by_time:
        return f"the latest {len(held):,} {held.noun}"
    return f"{len(held):,} held-out {held.noun}"


def _compare_errors(name: str, errors: Mapping[str, float], trial: Task) -> dict[str, Any]:
    """Log the held-out errors with those of `bias` and the mean, and return those as facts."""
    of_mean = errors_of_mean(trial.train, each_once(trial.validation or trial.train))
    bias, metric = Trained.of(fallback_for(trial), trial), trial.monitor
    of_bias = validation_metrics(bias, trial, Goal(), predicts=True)
    logger.info(
        "Validation on %s: %s. The model bias scores %.4f and %.4f, and the mean %.4f and %.4f.",
        *(_held_out(trial), _figures(errors, metrics.ERRORS)),
        *(of_bias["rmse"], of_bias["mae"], of_mean["rmse"], of_mean["mae"]),
    )
    if round(errors[metric], 4) > round(of_bias[metric], 4):
        logger.warning(
            "%s loses to the simple model bias on the held-out ratings: %s %.4f against %.4f.",
            *(name, metric.upper(), errors[metric], of_bias[metric]),
        )
    return {"validation_of_mean": of_mean, "validation_of_bias": of_bias}


def _compare_lists(name: str, own: Mapping[str, float], trial: Task, goal: Goal) -> dict[str, Any]:
    """The same for the held-out ranking metrics and the model `popular`."""
    names = list(filter(metrics.list_length, own))
    popular = Trained.of(Popular().fit(trial), trial)
    of_popular = validation_metrics(popular, trial, goal, predicts=False)
    logger.info(
        "Validation on %s: %s. The model popular scores %s.",
        *(_held_out(trial), _figures(own, names), _figures(of_popular, names)),
    )
    if round(own[goal.metric], 4) < round(of_popular[goal.metric], 4):
        logger.warning("%s loses to the simple model popular in %s.", name, goal.metric.upper())
    return {"validation_of_popular": of_popular}


@contextmanager
def _progress_messages(task: Task, name: str, watch: Callable[[str], None]) -> Iterator[None]:
    done, started = threading.Event(), time.monotonic()

    def report() -> None:
        next_message: float = _QUIET_SECONDS
        while not done.wait(_WATCH_SECONDS):
            seconds = time.monotonic() - started
            passes = f"{task.trace.passes:,} passes" if task.trace.passes else "working"
            watch(f"Fitting {name} for {seconds:.0f} s: {passes}.")
            if seconds >= next_message:
                logger.info("Still fitting after %.0f s: %s.", seconds, passes)
                next_message = seconds + max(_QUIET_SECONDS, seconds / 5)

    watch(f"Fitting {name}.")
    reporter = in_background(report)
    try:
        yield
    finally:
        done.set()
        reporter.join()  # or its last line could replace the outcome
