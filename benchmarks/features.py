"""What features add to `auto` on MovieLens: for new items, for new users, and in a random split.

The catalogue keeps only the ratings. Copy the files in `FILES` from each dataset's archive into
the folder of its ratings.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

import hdi_bench as hb
from benchmarks.timing import split_of
from hdi_bench.data.catalogue.entries import CATALOGUE
from hdi_bench.data.catalogue.folders import stored_file
from hdi_bench.data.features.load import load_features
from hdi_bench.evaluation.metrics import errors
from hdi_bench.machine import core_count
from hdi_bench.methods.by_name import build_model
from hdi_bench.models.trained import Trained

FILES = {
    "ml-1m": {"user_features": "users.dat", "item_features": "movies.dat"},
    "ml-100k": {"user_features": "u.user", "item_features": "u.item"},
    "ml-latest-small": {"item_features": "movies.csv"},
}
SEEDS = (0, 1, 2)


def table_of(ratings: hb.Ratings) -> pa.Table:
    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    return pa.table({"user": users, "item": items, "rating": ratings.values})


def new_ids(ratings: hb.Ratings, key: str, file: Path, seed: int) -> list[float]:
    """A fifth of the users or items are held out. `hb.fit` meets them only in the features."""
    indices = ratings.users if key == "user_features" else ratings.items
    order = np.random.default_rng(seed).permutation(indices.max() + 1)
    is_new = order[indices] < len(order) // 5
    train, test = table_of(ratings.select(~is_new)), ratings.select(is_new)
    pairs = table_of(test).columns[:2]
    bias = hb.fit(train, "bias", seed=seed).predict(*pairs)
    found = hb.fit(train, seed=seed, **{key: file}).predict_frame(*pairs, interval=0.9)
    held = np.mean((found.low <= test.values) & (test.values <= found.high))
    return [*(errors(p, test.values)["rmse"] for p in (bias, found.prediction.to_numpy())), held]


def random_split(ratings: hb.Ratings, files: dict[str, Path], seed: int) -> list[float]:
    split, scores = split_of(ratings, seed), []
    for users, items in ((None, None), load_features(ratings, files)[1]):
        given = {"user_features": users, "item_features": items, "random_split": True}
        task = hb.Task(split.train, seed=seed, threads=core_count(), **given)
        trained = Trained.of(build_model("auto", {}).fit(task), task)
        predictions, _ = trained.predict(split.test.users, split.test.items)
        scores.append(errors(predictions, split.test.values)["rmse"])
    return scores


def measure(large: bool) -> list[tuple[str, str]]:
    figures = []
    for name in ["ml-1m"] if large else ["ml-100k", "ml-latest-small"]:
        ratings, folder = hb.load(name), stored_file(CATALOGUE[name]).parent
        files = {key: folder / file for key, file in FILES[name].items()}
        if missing := [file.name for file in files.values() if not file.exists()]:
            figures.append((name, f"not run: copy {' and '.join(missing)} to {folder}"))
            continue
        for key, file in files.items():
            runs = np.array([new_ids(ratings, key, file, seed) for seed in SEEDS])
            (bias, own, held), each = runs.mean(axis=0), ", ".join(f"{r:.4f}" for r in runs[:, 1])
            value = f"RMSE {own:.4f} ({each}), bias {bias:.4f}; 90% intervals hold {held:.1%}"
            figures.append((f"{name}, a fifth of the {key[:4]}s new", value))
        runs = np.array([random_split(ratings, files, seed) for seed in SEEDS])
        (without, own), least = runs.mean(axis=0), np.min(runs[:, 0] - runs[:, 1])
        value = f"RMSE {own:.4f}, without features {without:.4f}; the least gain is {least:.4f}"
        figures.append((f"{name} at 7:1:2", value))
    return figures
