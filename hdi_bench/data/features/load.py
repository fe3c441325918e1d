"""Loading the features that go with some ratings."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ids import Ids
from hdi_bench.data.load import existing_path
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import Precedent, ReadOptions
from hdi_bench.errors import InputError

logger = logging.getLogger(__name__)


FEATURE_KEYS = ("user_features", "item_features")


class FeatureTables(NamedTuple):
    """The features of some ratings' users and items, by the same indices."""

    users: FeatureTable | None = None
    items: FeatureTable | None = None

    @property
    def digests(self) -> dict[str, str]:
        """The digest of each table that there is, by its key."""
        tables = zip(FEATURE_KEYS, self, strict=True)
        return {key: table.digest for key, table in tables if table is not None}


def load_features(
    ratings: Ratings, sources: Mapping[str, Any], encoding: str | None = None, add_ids: bool = False
) -> tuple[Ratings, FeatureTables]:
    """Return `ratings` and their features. `sources` has a path or a table for some `FEATURE_KEYS`.

    With `add_ids`, ids that have features and no rating get indices after all others.
    """
    if not sources:
        return ratings, FeatureTables()
    if ratings.undirected:
        raise InputError(f"{ratings.name} is undirected, and its nodes cannot have features.")
    names = ratings.reading.precedent.get("names", {})
    options = ReadOptions.parse({"encoding": encoding}).following(Precedent(names))
    users, items = map(sources.get, FEATURE_KEYS)
    user_ids, user_features = _load(users, "user", ratings.user_ids, options, add_ids)
    item_ids, item_features = _load(items, "item", ratings.item_ids, options, add_ids)
    if add_ids:
        ratings = replace(ratings, user_ids=user_ids, item_ids=item_ids)
    return ratings, FeatureTables(user_features, item_features)


def _load(
    source: Any, role: str, known: Ids, options: ReadOptions, add_ids: bool
) -> tuple[Ids, FeatureTable | None]:
    if source is None:
        return known, None
    from hdi_bench.data.features.encode import encode
    from hdi_bench.data.reader.keyed import read_keyed
    from hdi_bench.data.reader.table import shown

    if isinstance(source, str | os.PathLike):
        source = existing_path(source)
    elif not hasattr(source, "columns"):
        raise InputError(
            f"{role}_features is a path or a DataFrame, not a {type(source).__name__}."
        )
    table = read_keyed(source, role, known, options)
    rated = known.find(table.ids.text) != UNKNOWN
    ids = known.extended(table.ids) if add_ids else known
    features, account = encode(table, ids, rated)
    matched = int(np.count_nonzero(rated))
    coverage = f"{matched:,} of the {len(known):,} {role}s"
    if extra := len(rated) - matched:
        coverage += f", and {extra:,} more that {'have no rating' if add_ids else 'are ignored'}"
    found = f"Features from {table.source} for {coverage}. The ids are in {shown(table.id_name)}."
    if 2 * matched < min(len(known), len(rated)):
        logger.warning("%s Few ids match: check that this is the right table. %s", found, account)
    else:
        logger.info("%s %s", found, account)
    return ids, features
