"""From a table of text to a bounded number of features, and a sentence on what was used."""

import numpy as np

from hdi_bench.arrays import UNKNOWN, Flags
from hdi_bench.data.features.columns import Encoding, encode_column
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ids import Ids
from hdi_bench.data.reader.keyed import KeyedTable
from hdi_bench.data.reader.table import listed
from hdi_bench.errors import InputError
from hdi_bench.machine import require_memory

MAX_FEATURES = 256
_MIN_FEATURES = 32
_MAX_VALUES = 2**25
_PLURALS = {"number": "numbers", "year": "years", "category": "categories", "list": "lists"}


def encode(table: KeyedTable, ids: Ids, rated: Flags) -> tuple[FeatureTable, str]:
    """Return the features of `ids`, and how the columns were used.

    `rated` marks the rows of `table` whose ids are in the ratings. Only they decide the encoding.
    """
    most = min(MAX_FEATURES, max(_MIN_FEATURES, _MAX_VALUES // len(ids)))
    encodings = [encode_column(column, rated, most) for column in table.columns]
    counts = _shares([len(encoding.features) for encoding in encodings], most)
    if not sum(counts):
        raise InputError(
            f"{table.source} has no column that can serve as a feature, among "
            f"{listed(table.names)}. A feature is a number, a year, or a category that several "
            "ids share. It must differ between ids, and of a date only a four-digit year counts."
        )
    require_memory(4 * len(ids) * sum(counts), f"The features of {table.source}")
    rows = table.ids.find(ids.text)
    described = rows != UNKNOWN
    values = np.zeros((len(ids), sum(counts)), np.float32)
    names, groups = list[str](), []
    for position, (encoding, count) in enumerate(zip(encodings, counts, strict=True)):
        for feature in encoding.features[:count]:
            values[described, len(names)] = feature.make()[rows[described]]
            names.append(table.names[position][:60] + feature.suffix)
            groups.append(2 * position + (not feature.is_number))
    numbered = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    features = FeatureTable(values, described, tuple(names), numbered)
    return features, _account(table.names, encodings, counts, most)


def _shares(offered: list[int], most: int) -> list[int]:
    """The columns take one feature each in turn, until there are `most`."""
    turns = sorted((turn, column) for column, count in enumerate(offered) for turn in range(count))
    columns = np.array([column for _, column in turns[:most]], np.int64)
    return list(np.bincount(columns, minlength=len(offered)).tolist())


def _account(names: list[str], encodings: list[Encoding], counts: list[int], most: int) -> str:
    used: dict[str, list[str]] = {}
    for name, encoding, count in zip(names, encodings, counts, strict=True):
        reason = "Left out for lack of room" if encoding.features else "Not used"
        used.setdefault(_PLURALS[encoding.kind] if count else reason, []).append(name)
    kinds = [f"{kind} from {listed(used[kind], 6)}" for kind in used if kind in _PLURALS.values()]
    noun = "feature" if sum(counts) == 1 else "features"
    limit = ", which is the limit" if sum(counts) == most else ""
    sentences = [f"{sum(counts)} {noun}{limit}: {'; '.join(kinds)}."]
    sentences += [f"{why}: {listed(used[why], 6)}." for why in used if why not in _PLURALS.values()]
    if unreadable := sum(e.unreadable for e, count in zip(encodings, counts, strict=True) if count):
        sentences.append(f"Cells without their number or year count as gaps: {unreadable:,}.")
    return " ".join(sentences)
