"""The weight of popularity in lists, and filtered lists compared with implicit's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import hdi_bench as hb
from benchmarks.timing import fastest, split_of
from hdi_bench.evaluation.metrics import favourites_among, lowest_favourite, ranking_quality
from hdi_bench.models.list_rules import NO_RULES
from hdi_bench.serving.lists.order import with_popularity

DATASETS = ("ml-latest-small", "ml-100k", "filmtrust", "movietweetings-100k", "ml-1m")
WEIGHTS = (0, 0.25, 0.5, 0.75, 1, 1000)
TOP = 10


def measure(large: bool) -> Iterator[tuple[str, str]]:
    if large:
        yield from against_implicit(hb.fit("ml-10m", "als"))
    else:
        yield from weights_on_validation_data()


def weights_on_validation_data() -> Iterator[tuple[str, str]]:
    for dataset in DATASETS:
        split = split_of(hb.load(dataset))
        train = split.train
        liked = favourites_among(split.validation, lowest_favourite(train))
        users = np.flatnonzero(liked.user_counts * train.user_counts).astype(np.int32)
        for name in ("als", "svd++"):
            model, figures = hb.fit(train, name), []
            for weight in WEIGHTS:
                rules = with_popularity(NO_RULES, model.trained, float(train.values.std()), weight)
                lists = list(model.trained.top_items(users, TOP, model.rated, rules=rules))
                ndcg = ranking_quality(lists, liked, ["ndcg@10"])["ndcg@10"]
                items = np.vstack([items for _, items in lists])
                rare = np.mean(train.item_counts[items] <= 5)
                figures.append(f"{weight}: {ndcg:.3f}, {rare:.0%}, {len(np.unique(items))}")
            what = "validation NDCG@10, places of items with at most 5 ratings, distinct items"
            yield f"{dataset}, {name}, by weight: {what}", "; ".join(figures)


def against_implicit(model: hb.Recommender) -> Iterator[tuple[str, str]]:
    """Both have the same factors. implicit has no biases, and gets indices in place of ids."""
    from implicit.cpu.als import AlternatingLeastSquares

    P, Q = (table.filter(like="factor_") for table in (model.user_factors(), model.item_factors()))
    starts, items = model.rated
    rated = csr_matrix((np.ones(len(items), np.float32), items, starts), (len(P), len(Q)))
    random, users = np.random.default_rng(0), np.arange(len(P))
    sold_out = np.flatnonzero(random.random(len(Q)) < 0.2)
    in_stock = np.setdiff1d(np.arange(len(Q)), sold_out)
    seen = np.repeat(users, 20), random.integers(len(Q), size=20 * len(P))
    pairs = pd.DataFrame({"user": P.index[seen[0]], "item": Q.index[seen[1]]})
    also_seen = rated + csr_matrix((np.ones(len(pairs), np.float32), seen), rated.shape)
    filters = {
        "no filter": ({}, rated, {}),
        "20% excluded": ({"exclude": Q.index[sold_out]}, rated, {"filter_items": sold_out}),
        "80% as candidates": ({"candidates": Q.index[in_stock]}, rated, {"items": in_stock}),
        "20 exclusions for each user": ({"exclude": pairs}, also_seen, {}),
    }
    for threads in (1, 2):
        with threadpool_limits(1):  # as implicit asks
            peer = AlternatingLeastSquares(P.shape[1], num_threads=threads)
            peer.user_factors, peer.item_factors = (
                np.array(t, np.float32, order="C") for t in (P, Q)
            )
            for name, (own, matrix, theirs) in filters.items():
                work = {
                    "own": partial(model.recommend, top=TOP, jobs=threads, **own),
                    "implicit": partial(peer.recommend, users, matrix, TOP, **theirs),
                }
                times = fastest(work, 2)
                yield (
                    f"Top-{TOP} of als compared with implicit, {name}, {threads} of 2 cores",
                    f"{times['own']:.2f} s, {times['implicit'] / times['own']:.1f}x faster",
                )
