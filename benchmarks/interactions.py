"""Ranking interactions: `auto` with its defaults, compared with a tuned EASE and a tuned ALS.

A fifth of each user's interactions are the test part. The others' settings are chosen on a fifth
of the rest, and all models then train on the whole rest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import hdi_bench as hb
from hdi_bench.evaluation.metrics import ranking_quality
from hdi_bench.methods.by_name import build_model
from hdi_bench.models.trained import Trained

DATASETS = ("ml-100k", "ml-latest-small", "movietweetings-100k", "filmtrust")
EASE_GRID = [{"reg": reg} for reg in (50, 100, 200, 400, 800, 1600)]
ALS_GRID = [
    {"factors": factors, "regularization": ratio * alpha, "alpha": alpha}
    for factors, ratio, alpha in product((32, 128), (4, 7, 10, 15), (2, 4, 8, 16))
]
Fit = Callable[..., hb.Scorer]


def measure(large: bool) -> Iterator[tuple[str, str]]:
    if not large:
        return
    yield from compare("ML-1M, liked items", liked_core(hb.load("ml-1m")))
    for name in DATASETS:
        yield from compare(name, hb.load(name, rating="none"))


def compare(name: str, data: hb.Ratings) -> Iterator[tuple[str, str]]:
    train, test = split_each_user(data, seed=0)
    inner = split_each_user(train, seed=1)
    contenders = {
        "popular": (partial(own, "popular"), [{}]),
        "ease": (partial(own, "ease"), EASE_GRID),
        "implicit's ALS": (implicit_als, ALS_GRID),
        "auto": (partial(own, "auto"), [{}]),
    }
    for label, (fit, grid) in contenders.items():
        with threadpool_limits(1):
            scores = [ndcg(fit, settings, *inner)[0] for settings in grid] if grid[1:] else [0]
            chosen = grid[int(np.argmax(scores))]
            score, seconds = ndcg(fit, chosen, train, test)
        yield f"{name}: {label}", f"NDCG@10 {score:.4f}, {seconds:.1f} s {chosen or ''}".rstrip()


def liked_core(ratings: hb.Ratings, least: int = 10) -> hb.Ratings:
    """The ratings of 4 and up, without users and items that have fewer than `least` of them."""
    liked = ratings.select(ratings.values >= 4)
    while True:
        counts = np.minimum(liked.user_counts[liked.users], liked.item_counts[liked.items])
        if counts.min() >= least:
            return hb.load(pd.DataFrame({"user": liked.users, "item": liked.items}))
        liked = liked.select(counts >= least)


def split_each_user(data: hb.Ratings, seed: int) -> tuple[hb.Ratings, hb.Ratings]:
    """80:20 of each user's interactions, at random."""
    order = np.lexsort((np.random.default_rng(seed).random(len(data)), data.users))
    places = np.argsort(order) - data.user_starts[data.users]
    held = places < np.rint(0.2 * data.user_counts)[data.users]
    return data.select(~held), data.select(held)


def ndcg(fit: Fit, settings: dict, train: hb.Ratings, held: hb.Ratings) -> tuple[float, float]:
    """NDCG@10 on `held`, and the seconds of training."""
    task = hb.Task(train)
    scorer, seconds = fit(task, **settings), task.trace.seconds
    users = np.flatnonzero(held.user_counts).astype(np.int32)
    lists = Trained.of(scorer, task).top_items(users, 10, (train.user_starts, train.items))
    return ranking_quality(lists, held, ["ndcg@10"])["ndcg@10"], seconds


def own(name: str, task: hb.Task, **settings: float) -> hb.Scorer:
    return build_model(name, settings).fit(task)


def implicit_als(task: hb.Task, **settings: float) -> hb.Scorer:
    from implicit.cpu.als import AlternatingLeastSquares

    train = task.train
    matrix = csr_matrix((train.values, (train.users, train.items)), (train.n_users, train.n_items))
    model = AlternatingLeastSquares(**settings, iterations=15, num_threads=1, random_state=0)
    model.fit(matrix, show_progress=False)
    return hb.Factors(model.user_factors, model.item_factors)
