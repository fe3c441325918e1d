"""Candidates, exclusions and a least number of ratings, from what the caller gave."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import UNKNOWN, Flags, Indices
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids, column_of, id_column
from hdi_bench.data.load import existing_path
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.item_lists import ItemList, read_item_list
from hdi_bench.data.reader.table import listed as quoted
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.models.list_rules import ItemSets, ListRules
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.python_values import listed
from hdi_bench.serving.spellings import check_spellings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class UsersItems:
    """Pairs of a user, whom the model need not know, and one of the model's items."""

    user_ids: Ids
    users: Indices
    items: Indices

    def sets_for(self, ids: pa.Array) -> ItemSets:
        """Return the items of each of these users."""
        return ItemSets.of(self.user_ids.find(ids), self.users, self.items, len(self.user_ids))


@dataclass(frozen=True, eq=False)
class Filters:
    """The items that any list may hold, and the candidates and exclusions of single users."""

    allowed: Flags | None = None
    candidates: UsersItems | None = None
    excluded: UsersItems | None = None

    @classmethod
    def read(
        cls,
        model: ModelContents,
        reading: ReadOptions,
        candidates: Any,
        exclude: Any,
        min_ratings: int,
    ) -> Self:
        """Return the filters of the arguments that `Recommender.recommend` has by these names."""
        counts = model.trained.item_counts
        if min_ratings > counts.max():
            raise InputError(
                f"No item has {min_ratings:,} ratings: the most is {counts.max():,}. "
                "Lower min_ratings (--min-ratings)."
            )
        allowed, own_candidates, own_exclusions = counts >= min_ratings, None, None
        if candidates is not None:
            given = _item_list(candidates, "candidates", model, reading)
            _require_candidates(given, model.item_ids)
            items, own_candidates = _known(given, "candidates", model.item_ids)
            allowed &= np.bincount(items, minlength=len(counts)) > 0
        if exclude is not None:
            given = _item_list(exclude, "exclude", model, reading)
            items, own_exclusions = _known(given, "exclusions", model.item_ids)
            if own_exclusions is None:
                allowed[items] = False
        if not allowed.any():
            raise InputError("No item is left to list: the filters together rule out all of them.")
        return cls(allowed, own_candidates, own_exclusions)

    def rules_for(self, ids: pa.Array, known: Ids) -> ListRules:
        """Return the rules of the lists of the users with these `ids`. The model has `known`."""
        candidates = None if self.candidates is None else self.candidates.sets_for(ids)
        excluded = None if self.excluded is None else self.excluded.sets_for(ids)
        if candidates is not None and (absent := candidates.of_list == UNKNOWN).any():
            names = _named(ids.filter(arrow.to_arrow(absent)))
            logger.warning("Not among the candidates' users, so given no list: user %s.", names)
        if self.excluded is not None:
            theirs = self.excluded.user_ids.text
            strangers = theirs.filter(arrow.to_arrow(known.extended(Ids.of(ids)).find(theirs) < 0))
            if len(strangers):
                warn_about_data(f"Ignored the exclusions of unknown users: {_named(strangers)}.")
        return ListRules(self.allowed, candidates, excluded)


def _item_list(source: Any, name: str, model: ModelContents, reading: ReadOptions) -> ItemList:
    if isinstance(source, Ratings):
        items, users = source.item_ids.take(source.items), source.user_ids.take(source.users)
        return ItemList(source.name, items, users)
    if isinstance(source, Mapping):
        raise InputError(f"{name} is a path, a list of ids or a DataFrame, not a dict.")
    if isinstance(source, str) and model.item_ids.find([source])[0] != UNKNOWN:
        raise InputError(f"A single string in {name} is a path. Give the item as [{source!r}].")
    if isinstance(source, str | os.PathLike):
        source = existing_path(source)
    elif not hasattr(source, "columns"):
        ids = listed(source)
        if isinstance(ids, list | tuple) and any(isinstance(v, list | tuple) for v in ids):
            raise InputError(f"Give pairs in {name} as a DataFrame with the columns user and item.")
        if pa.types.is_boolean(column_of(ids).type):
            raise InputError(f"{name} holds true and false. Give the ids that they select.")
        items = id_column(ids)
        if items.null_count:
            raise InputError(f"An id in {name} is missing.")
        return ItemList("The list", items)
    found = read_item_list(source, model.user_ids, model.item_ids, reading)
    if found.users is not None:
        check_spellings(found.source, found.users, "user", model.user_ids)
    if found.ignored:
        logger.info("%s: every row counts, whatever its %s.", found.source, quoted(found.ignored))
    return found


def _require_candidates(given: ItemList, known: Ids) -> None:
    if not len(given.items):
        raise InputError(
            f"{given.source} has no candidates, so there is nothing to list. "
            "To choose from all items, give no candidates."
        )
    if known.find(given.items).max() == UNKNOWN:
        check_spellings(given.source, given.items, "item", known)
        raise InputError(
            f"{given.source}: the model knows none of these candidates: {_named(given.items)}. "
            f"Its own items start with {quoted(known.text[:3].to_pylist())}."
        )


def _known(given: ItemList, noun: str, known: Ids) -> tuple[Indices, UsersItems | None]:
    """The items that the model knows, and the same with their users if the list has any."""
    items = known.find(given.items)
    is_known = items != UNKNOWN
    if not is_known.all():
        unknown = given.items.filter(arrow.to_arrow(~is_known))
        check_spellings(given.source, unknown, "item", known)
        warn_about_data(
            f"{given.source}: ignored {len(unknown):,} of {len(items):,} {noun}, "
            f"whose items the model does not know: {_named(unknown)}."
        )
    if given.users is None:
        return items[is_known], None
    user_ids = Ids.of(given.users)
    users = user_ids.find(given.users)
    return items[is_known], UsersItems(user_ids, users[is_known], items[is_known])


def _named(ids: pa.Array) -> str:
    return quoted(pc.unique(ids).to_pylist(), 5)
