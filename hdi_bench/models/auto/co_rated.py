"""For each item, a list of the items that are most often rated by the same users."""

import numpy as np

from hdi_bench.arrays import Array
from hdi_bench.kernels.co_ratings import overlaps
from hdi_bench.kernels.jit.atomics import counters
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.threads import on_threads

_LENGTH = 128
_LEAST_RATINGS = 10


def co_rated_lists(by_user: RowRatings, by_item: RowRatings, threads: int) -> dict[str, Array]:
    """Return the scorer's fields for the lists. The weights of one list add up to one."""
    items = np.flatnonzero(by_item.counts >= _LEAST_RATINGS).astype(np.int32)
    neighbours = np.zeros((len(items), _LENGTH), np.int32)
    weights = np.zeros(neighbours.shape, np.float32)
    both_ways = by_item.arrays[:2], by_user.arrays[:2]
    on_threads(threads, overlaps, items, *both_ways, neighbours, weights, counters())
    # No list is longer than its item has ratings, so the lists never outgrow the data.
    weights[np.arange(_LENGTH) >= by_item.counts[items, None]] = 0
    kept, lengths = weights > 0, np.zeros(len(by_item.counts) + 1, np.int64)
    lengths[items + 1] = kept.sum(axis=1)
    return {
        "co_rated_starts": np.cumsum(lengths),
        "co_rated_items": neighbours[kept],
        "co_rated_weights": (weights / (weights.sum(axis=1, keepdims=True) + 1e-30))[kept],
    }
