import numpy as np
import pandas as pd

import hdi_bench as hb
from hdi_bench.evaluation.metrics import errors
from hdi_bench.evaluation.splits import Split, SplitPlan
from hdi_bench.methods.method import Method
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Trained

PAPER_MODELS = ["M1", "M2", "M3", "M4", "M5", "M6", "svd", "rsvd", "svd++", "bls-svd++"]
EVERY_MODEL = [
    *PAPER_MODELS,
    "biased-mf",
    "decay-svd++",
    "nlf",
    "fnlf",
    "pid",
    "nesterov",
    "l3f",
    "mean",
    "bias",
    "popular",
    "als",
    "auto",
]


def split_of(ratings, ratio="7:1:2", seed=0):
    return Split.of(ratings, SplitPlan.parse({"ratio": ratio}).parts(ratings, seed))


def train(split, name, threads=1, monitor="rmse", **settings):
    task = Task(split.train, split.validation, threads=threads, monitor=monitor)
    return Trained.of(Method.parse(name, settings).fit(task).scorer, task), task.trace


def predictions(trained, ratings):
    return trained.predict(ratings.users, ratings.items, ratings.times)[0]


def rmse(trained, ratings):
    return errors(predictions(trained, ratings), ratings.values)["rmse"]


def visiting_order(grid):
    count = len(grid.values)
    users, items = (np.asarray(c[:count] // grid.width, int) for c in (grid.users, grid.items))
    return list(zip(users, items, grid.values.astype(float), strict=True))


def on_random_pairs(seed, shape, values_of):
    """`shape` is users, items and ratings for each user. `values_of` takes random, users, items."""
    random, (n_users, n_items, each) = np.random.default_rng(seed), shape
    users = np.repeat(np.arange(n_users), each)
    items = np.concatenate([random.choice(n_items, each, replace=False) for _ in range(n_users)])
    return hb.load(
        pd.DataFrame({"user": users, "item": items, "rating": values_of(random, users, items)})
    )


def clicks_of_groups(n_users=300, n_items=160, rows=6000):
    """Synthetic clicks. Nine in ten are on an item whose id equals the user's, modulo 4."""
    random = np.random.default_rng(0)
    users = random.integers(n_users, size=rows)
    groups = np.where(random.random(rows) < 0.9, users % 4, random.integers(4, size=rows))
    places = (random.random(rows) ** 2 * (n_items // 4)).astype(int)
    return pd.DataFrame({"user": users, "item": 4 * places + groups})
