"""A sparse rating matrix in one canonical order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets, Times
from hdi_bench.data.ids import Ids


@dataclass(frozen=True, eq=False)
class Ratings:
    """One rating per user-item pair, sorted by user and then item.

    `users` and `items` index `user_ids` and `item_ids`, whose order depends on the ids alone. So
    neither the row order nor the format of a file leaves any trace here.
    """

    users: Indices
    items: Indices
    values: Floats
    user_ids: Ids
    item_ids: Ids
    times: Times | None = None
    """Seconds since 1970."""
    declared_scale: tuple[float, float] | None = None
    name: str = "ratings"
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The declared scale, else the range of these ratings."""
        return self.declared_scale or (float(self.values.min()), float(self.values.max()))

    @cached_property
    def user_starts(self) -> Offsets:
        """User u's ratings are at `user_starts[u]:user_starts[u + 1]`."""
        return np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=np.int32))

    @cached_property
    def user_counts(self) -> Offsets:
        return np.diff(self.user_starts)

    @cached_property
    def item_counts(self) -> Offsets:
        counts = np.zeros(self.n_items, np.int64)
        np.add.at(counts, self.items, 1)
        return counts

    def select(self, rows: Array) -> Self:
        """The ratings under a mask, or at rising positions, with the same ids and indices."""
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
        )
