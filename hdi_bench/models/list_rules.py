"""Which items a ranked list may hold, and in what order. Users and items are indices."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hdi_bench.arrays import Array, Flags, Floats, Indices, Offsets


class ItemSets(NamedTuple):
    """A set of items for each list. Several lists may share one set."""

    of_list: Indices
    """The number of each list's set, or UNKNOWN for an empty one."""
    starts: Offsets
    items: Indices

    @classmethod
    def of(cls, of_list: Indices, sets: Indices, items: Indices, n_sets: int) -> Self:
        """Return the `n_sets` sets in which each of `items` belongs to its entry in `sets`."""
        starts = np.append(0, np.cumsum(np.bincount(sets, minlength=n_sets)))
        return cls(of_list, starts, items[np.argsort(sets, kind="stable")])

    def union(self, n_items: int) -> Flags:
        """Return whether each item is in the set of some list."""
        found = np.zeros(n_items, np.bool_)
        for own in self.of_list[self.of_list >= 0]:
            found[self.items[self.starts[own] : self.starts[own + 1]]] = True
        return found


@dataclass(frozen=True, eq=False)
class ListRules:
    """By default, a list has the scorer's own order and may hold any item, as in an experiment."""

    allowed: Flags | None = None
    """Whether each item may be in any list."""
    candidates: ItemSets | None = None
    excluded: ItemSets | None = None
    bonus: Floats | None = None
    """What is added to each item's score, for the users that the model knows."""
    floor: float = -np.inf
    """A score below this gets no bonus."""
    by_rating: bool = False
    """Whether the predicted rating takes the place of the scorer's own order."""

    def of_lists(self, lists: slice | Array) -> Self:
        """Return the rules of some of the lists."""
        if self.candidates is None and self.excluded is None:
            return self
        candidates, excluded = (
            None if sets is None else sets._replace(of_list=sets.of_list[lists])
            for sets in (self.candidates, self.excluded)
        )
        return replace(self, candidates=candidates, excluded=excluded)


NO_RULES = ListRules()
