"""Other libraries' training passes at rank 20, each in its best order and without its set-up."""

import numpy as np
import surprise
from cornac.models.mf.backend_cpu import fit_sgd

import hdi_bench as hb
from benchmarks.timing import fastest

RANK = 20


def cornac_pass(ratings: hb.Ratings, threads: int, rounds: int) -> float:
    """Seconds in the compiled loop that Cornac's MF calls, without biases."""
    random = np.random.default_rng(0)
    tiles = ratings.users // 1024 * 4096 + ratings.items // 1024 + random.random(len(ratings))
    orders = (np.arange(len(ratings)), np.argsort(ratings.items, kind="stable"), np.argsort(tiles))
    counts = (ratings.n_users, ratings.n_items)
    factors = [random.uniform(0, 0.1, (count, RANK)).astype(np.float32) for count in counts]
    biases = [np.zeros(count, np.float32) for count in counts]

    def in_order(order):
        ids = [side[order].astype(np.int64) for side in (ratings.users, ratings.items)]
        arguments = (*ids, ratings.values[order], *factors, *biases, 0.001, 0.03, 0.0, 2, threads)
        return lambda: fit_sgd(*arguments, False, False, False)

    return min(fastest(dict(enumerate(map(in_order, orders))), rounds).values()) / 2


def surprise_trainset(ratings: hb.Ratings) -> surprise.Trainset:
    import pandas as pd

    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    frame = pd.DataFrame({"u": users.to_pylist(), "i": items.to_pylist(), "r": ratings.values})
    reader = surprise.Reader(rating_scale=ratings.scale)
    return surprise.Dataset.load_from_df(frame, reader).build_full_trainset()


def surprise_pass(ratings: hb.Ratings, name: str, epochs: int, rounds: int, **options) -> float:
    """A fit of some epochs, less a fit of none. Surprise always goes user by user."""
    trainset, kind = surprise_trainset(ratings), getattr(surprise, name)
    fits = {n: kind(n_factors=RANK, n_epochs=n, **options) for n in (0, epochs)}
    times = fastest({n: lambda fit=fit: fit.fit(trainset) for n, fit in fits.items()}, rounds)
    return (times[epochs] - times[0]) / epochs
