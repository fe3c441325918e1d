"""The ratings that a model keeps beside its rated items: how they are stored and added to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

from hdi_bench.arrays import Array, Flags, Floats, Indices, Offsets, Times
from hdi_bench.data import arrow
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import warn_about_data
from hdi_bench.evaluation.edges import each_once
from hdi_bench.models.trained import Rated

_MAX_LEVELS = 256
_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class KeptRatings:
    """A value, and perhaps a time, for each rated item. Each user's items are in rising order."""

    values: Floats
    times: Times | None = None
    are_real: bool = True
    """False if the model was saved without its ratings. The values are then NaN, except for users
    that were folded in later, whose earlier ratings are estimates."""

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store. Most ratings take one byte, and most times four."""
        arrays: dict[str, Array]
        arrays = _compact(self.values) if self.are_real else {"estimates": self.values}
        if self.times is not None:
            fits = self.times.min(initial=0) >= 0 and self.times.max(initial=0) < 2**32
            arrays["times"] = self.times.astype(np.uint32) if fits else self.times
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """Return what `to_arrays` stored among a file's checked `rated` arrays, or else None."""
        times = np.asarray(arrays["times"], np.int64) if "times" in arrays else None
        if "codes" in arrays:
            return cls(arrays["levels"][arrays["codes"]], times)
        if "estimates" in arrays:
            return cls(arrays["estimates"], times, are_real=False)
        return cls(arrays["values"], times) if "values" in arrays else None


def _compact(values: Floats) -> dict[str, Array]:
    if len(values) and len(np.unique(values[:_SAMPLE])) <= _MAX_LEVELS:
        encoded = pc.dictionary_encode(arrow.to_arrow(values))
        if len(encoded.dictionary) <= _MAX_LEVELS:
            codes = arrow.to_numpy(encoded.indices).astype(np.uint8)
            return {"levels": arrow.to_numpy(encoded.dictionary), "codes": codes}
    return {"values": values}


class Merged(NamedTuple):
    """A model's ratings, after new ones were added."""

    rated: Rated
    kept: KeptRatings
    changed: Ratings
    """Those of the new ratings that the model did not have already."""


def merge(rated: Rated, kept: KeptRatings, new: Ratings, times_matter: bool) -> Merged:
    """Add `new`, which is in the model's indices. The later rating wins, and interactions add up.

    With `times_matter`, the same rating at another time is a change.
    """
    starts = padded_starts(rated[0], new.n_users)
    if kept.are_real:
        new = _without_history(starts, rated[1], kept, new)
    places, is_old = _locate(starts, rated[1], new.users, new.items)
    is_changed, values, old = ~is_old, new.values.copy(), places[is_old]
    if new.interactions:
        values[is_old] += np.nan_to_num(kept.values[old])
    is_changed[is_old] = values[is_old] != kept.values[old]
    if times_matter and kept.times is not None and new.times is not None:
        is_changed[is_old] |= new.times[is_old] != kept.times[old]
    added, replaced = ~is_old, is_old & is_changed
    moved = (places + np.cumsum(added))[replaced]

    def with_new(column: Array, entries: Array) -> Array:
        column = np.insert(column, places[added], entries[added])
        column[moved] = entries[replaced]
        return column

    times = None
    if kept.times is not None:
        latest = kept.times.max(initial=0) if new.times is None else 0
        given = np.full(len(new), latest) if new.times is None else new.times.copy()
        if new.interactions:  # a pair's time is that of its first row
            given[is_old] = np.minimum(given[is_old], kept.times[old])
        times = with_new(kept.times, given)
    starts[1:] += np.cumsum(np.bincount(new.users[added], minlength=new.n_users))
    all_kept = KeptRatings(with_new(kept.values, values), times, kept.are_real)
    return Merged((starts, with_new(rated[1], new.items)), all_kept, new.select(is_changed))


def _without_history(starts: Offsets, items: Indices, kept: KeptRatings, new: Ratings) -> Ratings:
    """Return `new` without what its times show to be outdated, or counted already."""
    places, is_old = _locate(starts, items, new.users, new.items)
    rows, old = np.flatnonzero(is_old), places[is_old]
    if kept.times is None or new.times is None:
        if new.interactions and len(rows) == len(new) > 1:
            warn_about_data(
                "The model has all these pairs already, and their counts were added to. "
                "Without times, it cannot tell whether it has counted these interactions before."
            )
        return new
    values, is_news = new.values.copy(), np.ones(len(new), np.bool_)
    if new.interactions:
        repeats = new.times[rows] == kept.times[old]
        values[rows[repeats]] -= kept.values[old[repeats]]
        is_news[rows[repeats]] = values[rows[repeats]] > 0
        if count := len(each_once(new.select(rows[repeats]))):
            warn_about_data(
                f"The model has {count:,} of these pairs with the same first time, so it did not "
                "count those interactions again. If these rows overlap earlier ones, others may "
                "be counted twice."
            )
    else:
        is_news[rows] = new.times[rows] >= kept.times[old]
        overruled = rows[~is_news[rows] & (values[rows] != kept.values[old])]
        if count := len(each_once(new.select(overruled))):
            warn_about_data(f"Left out {count:,} ratings: the model has later ones of their pairs.")
    return replace(new, values=values).select(is_news)


def padded_starts(starts: Offsets, n_users: int) -> Offsets:
    """Return a copy of `starts`, with an empty row for each further user."""
    return np.pad(starts, (0, n_users + 1 - len(starts)), mode="edge")


def rows_of(starts: Offsets, users: Array) -> tuple[Indices, Array]:
    """Return the user and the position of every rating by these `users`."""
    counts = starts[users + 1] - starts[users]
    shifts = np.repeat(starts[users + 1] - np.cumsum(counts), counts)
    return np.repeat(users, counts).astype(np.int32), np.arange(len(shifts)) + shifts


def _locate(starts: Offsets, rated: Indices, users: Indices, items: Indices) -> tuple[Array, Flags]:
    """Where each pair is or belongs, and whether it is there: a binary search in each row."""
    low, high = starts[users], starts[users + 1]
    while len(pending := np.flatnonzero(low < high)):
        middle = (low[pending] + high[pending]) // 2
        is_later = rated[middle] < items[pending]
        low[pending[is_later]] = middle[is_later] + 1
        high[pending[~is_later]] = middle[~is_later]
    is_there = low < starts[users + 1]
    is_there[is_there] = rated[low[is_there]] == items[is_there]
    return low, is_there
