"""The items that share the most users with an item, and a user's residuals on those."""

import numpy as np

from hdi_bench.arrays import Floats, Indices, Offsets
from hdi_bench.kernels.jit.atomics import claim
from hdi_bench.kernels.jit.decorators import kernel

_MAX_RATERS = 400  # an evenly spaced sample of an item's users is enough to find its neighbours
_COUNT_SHRINK = np.float32(10)
_SHRINK = np.float32(0.2)


@kernel
def overlaps(
    items: Indices,
    by_item: tuple[Offsets, Indices],
    by_user: tuple[Offsets, Indices],
    neighbours: Indices,
    weights: Floats,
    queue: Offsets,
) -> None:
    """Fill row n of `neighbours` for `items[n]`, with weights that fall along the row.

    A weight is the fourth power of the cosine between two items' sets of users, up to a factor.
    """
    (item_starts, raters), (user_starts, rated) = by_item, by_user
    inverse_counts = np.float32(1) / (np.diff(item_starts).astype(np.float32) + _COUNT_SHRINK)
    shared = np.zeros(len(inverse_counts), np.uint16)
    touched = np.empty(len(inverse_counts), np.uint32)
    while True:
        n = claim(queue, 0)
        if n >= len(items):
            return
        first, end, found = item_starts[items[n]], item_starts[items[n] + 1], 0
        for user in raters[first : end : 1 + (end - first) // _MAX_RATERS]:
            for k in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
                other = np.uint32(rated[k])
                if shared[other] == 0:
                    touched[found] = other
                    found += 1
                shared[other] += 1
        shared[items[n]] = 0
        for other in touched[:found]:
            count, place = np.float32(shared[other]), weights.shape[1] - 1
            shared[other] = 0
            weight = (count * count * inverse_counts[other]) ** 2
            if count < 2 or weight <= weights[n, place]:
                continue
            while place and weights[n, place - 1] < weight:
                neighbours[n, place] = neighbours[n, place - 1]
                weights[n, place] = weights[n, place - 1]
                place -= 1
            neighbours[n, place], weights[n, place] = other, weight


@kernel
def co_rated_items(
    users: Indices,
    items: Indices,
    by_user: tuple[Offsets, Indices, Floats],
    lists: tuple[Offsets, Indices, Floats],
    terms: Floats,
) -> None:
    """The weighted mean of each user's residuals on the item's list. Quickest grouped by user."""
    (starts, rated, residuals), (list_starts, neighbours, weights) = by_user, lists
    own = np.zeros((len(list_starts), 2), np.float32)  # an item's residual, and whether it has one
    first = end = 0
    for pair in range(len(users)):
        if pair == 0 or users[pair] != users[pair - 1]:
            for k in range(first, end):
                own[rated[k], 0] = own[rated[k], 1] = 0
            first, end = starts[users[pair]], starts[users[pair] + 1]
            for k in range(first, end):
                own[rated[k], 0], own[rated[k], 1] = residuals[k], 1
        summed = weight = np.float32(0)
        item = items[pair]
        for k in range(np.uint64(list_starts[item]), np.uint64(list_starts[item + 1])):
            other = np.uint32(neighbours[k])
            summed += weights[k] * own[other, 0]
            weight += weights[k] * own[other, 1]
        terms[pair] = summed / (weight + _SHRINK)
