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
from hdi_bench.machine import core_count, require_memory, using_cores
from hdi_bench.methods.by_name import setting_fields
from hdi_bench.methods.method import Method
from hdi_bench.models.baselines import errors_of_mean, fallback_for
from hdi_bench.models.task import Monitor, Seed, Task
from hdi_bench.models.trained import Trained
from hdi_bench.serving.recommender import Recommender
from hdi_bench.settings import Settings
from hdi_bench.threads import in_background

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 5
_WATCH_SECONDS = 0.5


class _Request(Settings):
    seed: Seed = 0
    monitor: Monitor = "rmse"


def fit_recommender(
    source: Any,
    model: str,
    settings: Mapping[str, Any],
    options: Mapping[str, Any],
    reading: ReadOptions | None = None,
    watch: Callable[[str], None] = lambda status: None,
) -> Recommender:
    """Return `model` with these `settings`, fitted on `source`.

    `options` are the seed, the monitor, the jobs and the features, each None unless given.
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
    method.check(ratings)
    ratings, described = load_features(ratings, features, reading.encoding, add_ids=True)
    require_memory(method.memory(ratings) + 32 * len(ratings), f"Fitting {method.name}")
    task = Task(ratings, seed=request.seed, monitor=request.monitor, threads=threads)
    task = replace(task, user_features=described.users, item_features=described.items)
    sizes = f"{len(ratings):,} ratings of {ratings.n_users:,} users and {ratings.n_items:,} items"
    if ratings.reading.columns and not ratings.synthetic:
        logger.info("Columns: %s.", ratings.reading.columns)
    if ratings.undirected:
        logger.info("%s", undirected_note(ratings.name))
        sizes = f"{len(each_once(ratings)):,} edges of {ratings.n_users:,} nodes"
    label = " (synthetic)" if ratings.synthetic else ""
    logger.info("Fitting %s on %s%s.", method.name, sizes, label)
    try:
        with _progress_messages(task, method.name, watch):
            outcome = method.fit(task, validate=True)
        trained = Trained.of(outcome.scorer, task)
    except HdiBenchError:
        raise
    except Exception as error:
        raise HdiBenchError(method.explain(error)) from error
    trial = task.with_validation()
    held = each_once(trial.validation or trial.train)
    errors, of_mean = outcome.validation_errors or {}, errors_of_mean(trial.train, held)
    logger.info(
        "Validation on %s held-out ratings: RMSE %.4f, MAE %.4f. The mean scores %.4f and %.4f.",
        *(f"{len(held):,}", errors["rmse"], errors["mae"], of_mean["rmse"], of_mean["mae"]),
    )
    watch(f"Fitted {method.name} on {sizes}{label}. Validation RMSE {errors['rmse']:.4f}.")
    _warn_if_bias_wins(method.name, errors, trial)
    if outcome.search:
        logger.info("Tuning chose %s.", outcome.search["chosen"])
    latest_time = int(ratings.require_times("It").max()) if outcome.scorer.needs_times else None
    about: dict[str, Any] = {
        "model": method.name,
        "settings": outcome.model.resolved(),
        "seed": request.seed,
        "validation": errors,
        "validation_of_mean": of_mean,
        "ratings": len(ratings),
        "columns": reading.model_dump(include={"user", "item"}, exclude_none=True),
        "reading": ratings.reading.precedent,
        "synthetic": ratings.synthetic,
        "undirected": ratings.undirected,
        "scale_is_declared": ratings.declared_scale is not None,
        "latest_time": latest_time,
    }
    rated = (ratings.user_starts, ratings.items)
    return Recommender(trained, ratings.user_ids, ratings.item_ids, rated, about)


def _warn_if_bias_wins(name: str, own_errors: Mapping[str, float], trial: Task) -> None:
    held, metric = each_once(trial.validation or trial.train), trial.monitor
    predictions, _ = Trained.of(fallback_for(trial), trial).predict(held.users, held.items)
    of_bias = metrics.errors(predictions, held.values)[metric]
    if round(own_errors[metric], 4) > round(of_bias, 4):
        logger.warning(
            "%s loses to the simple model bias on the held-out ratings: %s %.4f against %.4f.",
            *(name, metric.upper(), own_errors[metric], of_bias),
        )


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
