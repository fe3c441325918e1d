"""Continuing a model's training with new ratings, users and items."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hdi_bench.arrays import Indices
from hdi_bench.data.features.load import FEATURE_KEYS, FeatureTables, load_features
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings, Reading
from hdi_bench.errors import HdiBenchError, InputError, warn_about_data
from hdi_bench.evaluation.edges import each_once
from hdi_bench.machine import require_memory
from hdi_bench.methods.method import Method
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Rated, Trained
from hdi_bench.serving.kept_ratings import KeptRatings, merge, rows_of
from hdi_bench.serving.limits import limits_of
from hdi_bench.serving.model_file import Contents, ModelContents
from hdi_bench.serving.new_ratings import check_suits, reindexed

logger = logging.getLogger(__name__)


def update(
    model: Contents,
    given: Ratings,
    features: Mapping[str, Any],
    threads: int,
    encoding: str | None = None,
) -> Contents:
    """Return `model`, trained further on its own ratings and the `given` ones.

    `features` has a path, a table or None for each of `FEATURE_KEYS`. Files are in `encoding`.
    """
    about, method = model.about, _method_of(model)
    sources = {key: source for key, source in features.items() if source is not None}
    if sources and not method.model.uses_features:
        name = method.name
        raise InputError(f"The model {name} does not use features. Leave out {min(sources)}.")
    check_suits(given, model)
    if model.trained.scorer.needs_times:
        given.require_times("A model fitted with use_time")
    train, changed = _all_ratings(model, given)
    method.check(train, bool(sources))
    if not (len(changed) or sources or about.get("folded_in")):
        logger.info("The model has all these %s already, and stays as it is.", given.noun)
        return model
    train, tables = _with_features(model, train, sources, encoding)
    changed = replace(changed, user_ids=train.user_ids, item_ids=train.item_ids)
    needed = method.memory(train, tables) + 32 * len(train)
    require_memory(needed, f"Updating {method.name}", method.memory_advice(train))
    _report(model, given, train, changed)

    task = Task(train, seed=about["seed"], monitor=about.get("monitor", "rmse"), threads=threads)
    task = replace(task, user_features=tables.users, item_features=tables.items)
    try:
        trained = Trained.of(method.model.update(task, model.trained.scorer, changed), task)
    except HdiBenchError:
        raise
    except Exception as error:
        raise HdiBenchError(method.explain(error)) from error
    facts: dict[str, Any] = {
        "ratings": len(train),
        "synthetic": train.synthetic,
        "folded_in": False,
    }
    facts |= {"updates": about.get("updates", 0) + 1, "limits": limits_of(method.model, task)}
    return replace(
        model,
        trained=trained,
        user_ids=train.user_ids,
        item_ids=train.item_ids,
        rated=(train.user_starts, train.items),
        about={**about, **facts, "latest_time": trained.latest_time},
        kept=KeptRatings(train.values, train.times),
    )


def require_updatable(model: ModelContents) -> KeptRatings:
    """Return the ratings that `model` was trained on, or raise an `InputError` if it lacks them."""
    if not model.has_all_users:
        raise InputError(
            "This model was saved without users, so it lacks the ratings that an update trains on. "
            "Update the full model, or fit one on all the ratings."
        )
    if model.kept is None or not model.kept.are_real:
        raise InputError(
            "This model was saved by an earlier version, which did not keep the ratings that an "
            "update trains on. Fit it once more on all the ratings. That model can be updated."
        )
    return model.kept


def _method_of(model: ModelContents) -> Method:
    """With the settings that the model was trained with, which include any that tuning chose."""
    require_updatable(model)
    return Method.parse(model.about["model"], model.about["settings"])


def _all_ratings(model: ModelContents, given: Ratings) -> tuple[Ratings, Ratings]:
    """The model's ratings merged with the `given` ones, and those of the latter that are news."""
    about, trained, rated, kept = model.about, model.trained, model.rated, require_updatable(model)
    user_ids = model.user_ids.extended(given.user_ids)
    item_ids = user_ids if trained.undirected else model.item_ids.extended(given.item_ids)
    if trained.undirected:
        mirrors = _missing_mirrors(model, kept, user_ids)
        rated, kept, _ = merge(rated, kept, mirrors, times_matter=False)
    new = reindexed(given, user_ids, item_ids)
    rated, kept, changed = merge(rated, kept, new, trained.scorer.needs_times)
    train = Ratings(
        *(_users_of(rated), rated[1], kept.values, user_ids, item_ids, kept.times),
        declared_scale=trained.scale if about["scale_is_declared"] else None,
        name=given.name,
        synthetic=about["synthetic"] or given.synthetic,
        reading=Reading(precedent=about.get("reading") or {}),
        undirected=trained.undirected,
        interactions=given.interactions,
    )
    return train, changed


def _users_of(rated: Rated) -> Indices:
    return np.repeat(np.arange(len(rated[0]) - 1, dtype=np.int32), np.diff(rated[0]))


def _missing_mirrors(model: ModelContents, kept: KeptRatings, nodes: Ids) -> Ratings:
    """A node that was folded in is only a user, so its edges were kept in one direction."""
    starts, items = model.rated
    users, rows = rows_of(starts, np.arange(len(model.item_ids), len(model.user_ids)))
    times = None if kept.times is None else kept.times[rows]
    mirrors = Ratings(items[rows], users, kept.values[rows], nodes, nodes, times)
    return reindexed(mirrors, nodes, nodes)


def _with_features(
    model: ModelContents, train: Ratings, sources: Mapping[str, Any], encoding: str | None
) -> tuple[Ratings, FeatureTables]:
    """A table that is given replaces the model's. Otherwise new ids have no features."""
    train, loaded = load_features(train, sources, encoding, add_ids=True)
    tables = []
    for key, table, count in zip(FEATURE_KEYS, loaded, (train.n_users, train.n_items), strict=True):
        earlier = getattr(model.trained, key)
        if earlier is not None and table is not None:
            _check_coverage(key.removesuffix("_features"), earlier, table)
        tables.append(_padded(earlier, count) if earlier and table is None else table)
    return train, FeatureTables(*tables)


def _padded(table: FeatureTable, count: int) -> FeatureTable:
    added = (0, count - len(table.described))
    values, described = np.pad(table.values, (added, (0, 0))), np.pad(table.described, added)
    return replace(table, values=values, described=described)


def _check_coverage(role: str, earlier: FeatureTable, table: FeatureTable) -> None:
    had = np.count_nonzero(earlier.described)
    lost = np.count_nonzero(earlier.described & ~table.described[: len(earlier.described)])
    lacks = f"The new table of features lacks {lost:,} of the {had:,} {role}s that had features."
    if 2 * lost > had:
        raise InputError(f"{lacks} It replaces the old table, so give one of all the {role}s.")
    if lost:
        warn_about_data(f"{lacks} They now have none.")


def _report(model: ModelContents, given: Ratings, train: Ratings, changed: Ratings) -> None:
    noun, new_users = given.noun, train.n_users - len(model.user_ids)
    ids = f"New users: {new_users:,}. New items: {train.n_items - len(model.item_ids):,}."
    if train.undirected:
        noun, ids = "edges", f"New nodes: {new_users:,}."
    count, news = len(each_once(given)), len(each_once(changed))
    repeats = f" It has the other {count - news:,} already." if news < count else ""
    if model.about.get("folded_in"):
        repeats += f" It also learns from the {noun} that were folded in."
    what = f"{news:,} new or changed {noun}"
    logger.info("Updating %s with %s.%s %s", model.about["model"], what, repeats, ids)
