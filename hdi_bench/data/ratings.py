"""A sparse rating matrix in one canonical order."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import Array, Floats, Indices, Offsets, Times
from hdi_bench.data.ids import Ids
from hdi_bench.data.read_options import option
from hdi_bench.errors import InputError


@dataclass(frozen=True)
class Reading:
    """How a source was read: its format, its columns and what was left out."""

    form: str = "made in memory"
    columns: str = ""
    skipped: str = ""
    """The lines above the data that were left out."""
    bad_rows: int = 0
    first_bad_row: str = ""
    repeated_pairs: int = 0
    """Rows that a later rating of the same pair replaced."""
    time_problem: str = ""
    """Why a time column could not be read."""
    unrated: int = 0
    """Rows whose rating is one of the `missing` values."""
    uncounted: int = 0
    """Rows of interactions whose count is 0, or one of the `missing` values."""
    added_up: int = 0
    """Rows of interactions that were added to the count of an earlier row of the same pair."""
    mirrors_added: int = 0
    first_rows: list[list[str]] = field(default_factory=list)
    precedent: dict[str, Any] = field(default_factory=dict)
    """The fields of a `Precedent`, for a model to keep."""

    @property
    def changes(self) -> list[str]:
        """A sentence for each way in which the data differs from the source's rows."""
        changes = [
            (self.bad_rows, "bad row", f"left out. The first: {self.first_bad_row}"),
            (self.unrated, "value", "left out as not rated."),
            (self.uncounted, "row", "left out for a count that is 0 or missing."),
            (
                self.repeated_pairs,
                "repeated pair",
                "merged. The latest rating counts, else the last.",
            ),
        ]
        return [f"{n:,} {what}{'s' if n > 1 else ''} {how}" for n, what, how in changes if n]


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """A sparse rating matrix, as read-only arrays with one entry for each rating.

    `hb.load` returns one, and `len(ratings)` is the number of ratings. Each user-item pair occurs
    once. The ratings are sorted by user and then by item, and the indices depend only on the ids.
    So the row order and the format of a file do not change them.

    Attributes:
        users: The user index of each rating (int32), from 0 to `n_users - 1`.
        items: The item index of each rating (int32), from 0 to `n_items - 1`.
        values: The value of each rating (float32).
        user_ids: The users' original ids. `user_ids.take(indices)` returns ids, and
            `user_ids.find(ids)` returns indices, with -1 for an unknown id.
        item_ids: The items' original ids, with the same methods.
        times: The time of each rating in seconds since 1970 (int64), or None.
        declared_scale: The lowest and highest possible rating, or None if none was declared.
        name: The name of the dataset or file, for messages and tables.
        synthetic: Whether the ratings were generated, and are not real data.
        reading: How the source was read: its format, its columns and what was left out.
        undirected: Whether users and items are one set of nodes. Each edge is then there in both
            directions.
        interactions: Whether the pairs are clicks, purchases or the like, and not ratings.
            `values` then holds each pair's count, which is above zero.
    """

    users: Indices
    items: Indices
    values: Floats
    user_ids: Ids
    item_ids: Ids
    times: Times | None = None
    declared_scale: tuple[float, float] | None = None
    name: str = "ratings"
    synthetic: bool = False
    reading: Reading = field(default_factory=Reading)
    undirected: bool = False
    interactions: bool = False

    def __post_init__(self) -> None:
        """Runs share these arrays, so none may change them."""
        for name in ("users", "items", "values", "times"):
            if (column := getattr(self, name)) is not None:
                vars(self)[name] = view = column.view()
                view.flags.writeable = False

    def __repr__(self) -> str:
        sizes = f"{len(self):,} {self.noun}, {self.n_users:,} users, {self.n_items:,} items"
        kinds = {"undirected": self.undirected, "synthetic": self.synthetic}
        facts = [sizes, *(kind for kind, holds in kinds.items() if holds)]
        return f"<hdi-bench ratings {self.name!r:.60}: {', '.join(facts)}>"

    def __len__(self) -> int:
        return len(self.values)

    @property
    def noun(self) -> str:
        """What a message calls the entries: "ratings" or "interactions"."""
        return "interactions" if self.interactions else "ratings"

    @property
    def n_users(self) -> int:
        """The number of user ids. In a part of a split, some users may have no ratings."""
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        """The number of item ids. In a part of a split, some items may have no ratings."""
        return len(self.item_ids)

    @property
    def has_time_order(self) -> bool:
        """Whether there are times, and they are not all the same."""
        return self.times is not None and bool(self.times.min() < self.times.max())

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The lowest and highest rating: the declared scale, or else the range of `values`."""
        return self.declared_scale or (float(self.values.min()), float(self.values.max()))

    @cached_property
    def user_starts(self) -> Offsets:
        """CSR row offsets: user u's ratings are at `user_starts[u]:user_starts[u + 1]`."""
        return np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=np.int32))

    @cached_property
    def user_counts(self) -> Offsets:
        """The number of ratings by each user, as an array of length `n_users`."""
        return np.diff(self.user_starts)

    @cached_property
    def item_counts(self) -> Offsets:
        """The number of ratings of each item, as an array of length `n_items`."""
        counts = np.zeros(self.n_items, np.int64)
        np.add.at(counts, self.items, 1)
        return counts

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the ids, pairs, values, declared scale and kind, in hexadecimal."""
        scale = np.array(self.declared_scale or (), np.float64)
        ids = [ids.to_arrays() for ids in (self.user_ids, self.item_ids)]
        id_buffers = [arrays[key] for arrays in ids for key in ("text", "starts")]
        kind = [np.frombuffer(b"interactions", np.uint8)] if self.interactions else []
        return _digest(*id_buffers, self.users, self.items, self.values, scale, *kind)

    @cached_property
    def times_digest(self) -> str | None:
        """The SHA-256 of the times in hexadecimal, or None if there are no times."""
        return None if self.times is None else _digest(self.times)

    def require_times(self, purpose: str) -> Times:
        """Return the times, or explain why there are none.

        Args:
            purpose: What needs the times, such as "A split by time". It starts the error message.

        Returns:
            The time of each rating, in seconds since 1970.

        Raises:
            InputError: If the source had no times, or they could not be read.
        """
        return _require_times(self, purpose)

    def select(self, rows: Array) -> Self:
        """Return a subset of the ratings.

        Args:
            rows: A boolean mask with one entry for each rating, or positions in ascending order.

        Returns:
            The chosen ratings. They keep all ids and indices, so `n_users` and `n_items` stay.
        """
        users, items, values = self.users[rows], self.items[rows], self.values[rows]
        times = None if self.times is None else self.times[rows]
        return replace(self, users=users, items=items, values=values, times=times)


@dataclass(frozen=True, eq=False)
class Pairs:
    """User-item pairs to predict, in the order and with the repeats of their source."""

    users: pa.Array
    items: pa.Array
    times: Times | None = None
    name: str = "pairs"
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.users)

    def require_times(self, purpose: str) -> Times:
        """Return the times, or raise an `InputError` that says that `purpose` needs them."""
        return _require_times(self, purpose)


def _require_times(data: Ratings | Pairs, purpose: str) -> Times:
    if data.times is None:
        cause = data.reading.time_problem or (
            f"{data.name} has none. If a column holds them, name it with {option('time')}."
        )
        raise InputError(f"{purpose} needs the time of each rating, but {cause}")
    return data.times


def _digest(*arrays: Array) -> str:
    state = hashlib.sha256(repr([len(array) for array in arrays]).encode())
    for array in arrays:
        state.update(np.ascontiguousarray(array).data)
    return state.hexdigest()
