"""`update` compared with a fresh fit: python -m benchmarks.updating [--large] [MODEL ...]

The quick tier measures the error after ten updates, and the large one the time of one on ML-10M.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import hdi_bench as hb
from benchmarks.timing import command, seconds, split_of
from hdi_bench.evaluation.metrics import errors

MODELS = ("auto", "als", "svd++", "sgd")
DATASETS = ("ml-100k", "ml-1m")
NEW_IDS = 0.25
"""The share of the new ratings that come from new users, and again from new items."""


def table_of(ratings: hb.Ratings) -> pa.Table:
    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    return pa.table({"user": users, "item": items, "rating": ratings.values})


def arrivals(ratings: hb.Ratings, share: float, updates: int, seed: int) -> np.ndarray:
    """The update that brings each rating, or 0. About `share` of the ratings come in updates.

    A new user comes with all their ratings. Those of a new item trickle in from its first update.
    """
    random = np.random.default_rng(seed)

    def draw(count: int, chance: float) -> np.ndarray:
        return random.integers(1, updates + 1, count) * (random.random(count) < chance)

    of_user = draw(ratings.n_users, NEW_IDS * share)[ratings.users]
    first = draw(ratings.n_items, NEW_IDS * share)[ratings.items]
    of_item = random.integers(first, updates + 1) * (first > 0)
    return np.maximum.reduce([of_user, of_item, draw(len(ratings), (1 - 2 * NEW_IDS) * share)])


def rmse(model: hb.Recommender, held: hb.Ratings) -> float:
    return errors(model.predict(*table_of(held).columns[:2]), held.values)["rmse"]


def accuracy(model: str, dataset: str, seed: int, part: str = "test", updates: int = 10) -> str:
    """Updates add a fifth to the ratings. Choose designs with `part` set to "validation"."""
    split = split_of(hb.load(dataset), seed)
    train, held = split.train, getattr(split, part)
    when = arrivals(train, 0.18, updates, seed)
    first = updated = hb.fit(table_of(train.select(when == 0)), model, seed=seed)
    for step in range(1, updates + 1):
        updated = updated.update(table_of(train.select(when == step)))
    before, after = rmse(first, held), rmse(updated, held)
    fresh, growth = rmse(hb.fit(table_of(train), model, seed=seed), held), np.mean(when > 0)
    figures = f"RMSE {after:.4f}, fresh fit {fresh:.4f} ({after - fresh:+.4f}), before {before:.4f}"
    return f"{figures}; {growth / (1 - growth):.0%} more ratings"


def durations(model: str, dataset: str) -> Iterator[tuple[str, str]]:
    """Each reads text and writes the model. A command also starts Python and loads the kernels."""
    ratings = hb.load(dataset)
    is_new = arrivals(ratings, 0.01, 1, seed=0) > 0
    with tempfile.TemporaryDirectory() as name:
        old, new, few, saved = (Path(name, file) for file in ("o.csv", "n.csv", "f.csv", "m"))
        for file, rows in {old: ~is_new, new: is_new, few: np.arange(300_000)}.items():
            csv.write_csv(table_of(ratings.select(rows)), file)
        hb.fit(few, model).update(table_of(ratings.select(is_new))[-100:])  # compiles
        fit = seconds(lambda: hb.fit(old, model).save(saved))
        update = seconds(lambda: hb.load_model(saved).update(new).save(saved))
        yield "in Python", f"{_compared(update, fit)}; {is_new.sum():,} new ratings"
        old = old.rename(old.with_name("unread.csv"))  # or the fit would find it in the cache
        fit = command("fit", old, "--model", model, "--out", saved).seconds
        update = command("update", saved, new, "--out", saved).seconds
        yield "as commands", f"{_compared(update, fit)}; {saved.stat().st_size / 1e6:.0f} MB"


def _compared(update: float, fit: float) -> str:
    return f"{update:.1f} s, fit {fit:.1f} s ({update / fit:.0%})"


def measure(large: bool, models: Sequence[str] = MODELS) -> Iterator[tuple[str, str]]:
    for model in models:
        if large:
            for how, value in durations(model, "ml-10m"):
                yield f"{model}: update 1% of ml-10m, {how}", value
        else:
            for dataset in DATASETS:
                yield f"{model}: ten updates of {dataset}", accuracy(model, dataset, seed=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="the large tier, not the quick one")
    parser.add_argument("models", nargs="*", metavar="MODEL", default=MODELS)
    arguments = parser.parse_args()
    for figure, value in measure(arguments.large, arguments.models):
        print(f"| {figure} | {value} |", flush=True)
