"""Undirected edge lists: users and items are one set of nodes, and (a, b) is (b, a)."""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Flags
from hdi_bench.data.ids import merge_ids
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import option
from hdi_bench.data.reader.indexing import repeated_rows, sort_pairs
from hdi_bench.data.reader.table import shown
from hdi_bench.errors import InputError

_SAMPLE, _MOSTLY = 256, 0.9
_ROUNDING = 1e-3  # of a value, or of the values' spread if that is less


def with_mirrors(ratings: Ratings, source: str) -> Ratings:
    """Return `ratings` as undirected: with one set of ids, and each edge in both directions."""
    nodes, ends = merge_ids([(ratings.user_ids, ratings.users), (ratings.item_ids, ratings.items)])
    users, items = ends, np.roll(ends, len(ratings))
    order = sort_pairs(users, items, len(nodes), len(nodes))
    rows = (np.arange(len(ends)) if order is None else order) % len(ratings)
    values, times = ratings.values[rows], None if ratings.times is None else ratings.times[rows]
    first, second = repeated_rows(users, items)[0].reshape(-1, 2).T
    differing = first[~_agree(values[first], values[second])]
    if len(differing) and not ratings.interactions:
        row = differing[0]
        raise InputError(
            f"{source}: {shown(nodes.text[users[row]])} and {shown(nodes.text[items[row]])} have "
            f"the rating {values[row]:g} in one direction and {values[row + 1]:g} in the other. "
            "If the directions differ, set `undirected` to false (--directed)."
        )
    values[first] = np.maximum(values[first], values[second])
    if times is not None:
        times[first] = np.maximum(times[first], times[second])
    both = replace(ratings, users=users, items=items, values=values, times=times)
    both = both.select(np.delete(np.arange(len(ends)), second))
    reading = replace(ratings.reading, mirrors_added=len(both) - len(ratings))
    return replace(both, user_ids=nodes, item_ids=nodes, undirected=True, reading=reading)


def recognise_edges(ratings: Ratings, source: str) -> Ratings:
    """Return `ratings` as undirected if every one has its mirror. If many have, ask."""
    some = ratings.select(np.unique(np.linspace(0, len(ratings) - 1, _SAMPLE).astype(np.int64)))
    users = ratings.user_ids.find(ratings.item_ids.take(some.items))
    items = ratings.item_ids.find(ratings.user_ids.take(some.users))
    is_edge, found = users != some.users, []
    for user, item, value in zip(users[is_edge], items[is_edge], some.values[is_edge], strict=True):
        if UNKNOWN not in (user, item):
            own = slice(*np.searchsorted(ratings.users, np.array([user, user + 1], np.int32)))
            found += [(value, mirror) for mirror in ratings.values[own][ratings.items[own] == item]]
    if not found:
        return ratings
    values, mirrors = np.array(found).T
    if np.count_nonzero(_agree(values, mirrors)) > _MOSTLY * np.count_nonzero(is_edge):
        both = with_mirrors(ratings, source)
        if not both.reading.mirrors_added:
            return both
        how_many = f"all but {both.reading.mirrors_added:,}"
    elif _agree_beyond_chance(values, mirrors):
        how_many = "many"
    else:
        return ratings
    raise InputError(
        f"{source}: {how_many} of its pairs (a, b) are also there as (b, a), with the "
        f"same rating. If these are the edges of an undirected graph, set "
        f"{option('undirected')}. If not, set it to false (--directed)."
    )


def _agree(values: Array, mirrors: Array) -> Flags:
    """Whether each value equals its mirror's, but for the rounding of a computed weight."""
    spread = values.std(dtype=np.float64) if values.size else 0
    size = np.minimum(np.maximum(np.abs(values), np.abs(mirrors)), spread)
    return np.asarray(np.abs(values - mirrors) <= _ROUNDING * size)


def _agree_beyond_chance(values: Array, mirrors: Array) -> bool:
    """Three quarters of the way from chance to always, and by five standard errors.

    Stars often agree by chance, where users and items are both numbered from 1.
    """
    chance = _agree(values[:, None], mirrors).mean()
    excess = _agree(values, mirrors).mean() - chance
    return bool(excess > max(0.75 * (1 - chance), 5 * np.sqrt(chance * (1 - chance) / len(values))))
