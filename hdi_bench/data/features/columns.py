"""What one column of text holds: numbers, years, categories or lists, and the features of that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import Array, Flags
from hdi_bench.data import arrow
from hdi_bench.data.reader import cells

_GAPS = (*cells.EMPTY_CELLS, "?", "#n/a", "\\n", "[]")
_YEAR = r"(?:1[5-9]|20)\d\d"
_YEAR_PATTERNS = (
    rf"^[^/]*(?:/[^/]+)*\((?P<year>{_YEAR})(?:[-\x{{2013}}]\d*)?\)[^(]*$",  # no URL: it has //
    rf"^(?P<year>{_YEAR})[-/.]\d\d?[-/.]\d",
    rf"^(?:\d\d?[-/. ]+[\pL\d]+|\pL+\.? \d\d?)[-/., ]+(?P<year>{_YEAR})(?:$|[ T,])",
)
_NUMBER = r"(?P<number>[-+]?\d[\d.,' ]*?)"
_UNIT_PATTERNS = (
    rf"^(?P<unit>[A-Z]{{1,3}}\p{{Sc}}|[A-Z]{{3}} ) ?{_NUMBER}$",  # R$ 12 and EUR 12
    rf"^{_NUMBER} ?(?P<unit>\pL+\.?)$",
)
_MOSTLY = 0.8
_FEWEST_IDS = 3  # a value that fewer ids share teaches nothing about other ids
_LEAST_SHARED = 0.25  # of a column's values. With fewer, it holds names or free text
_MOST_CODES = 32
_STEPS = 12
_TAIL = 0.01
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Feature:
    """One feature that a column offers. Its values are made only if it is kept."""

    suffix: str
    """What follows the column's name in the feature's name."""
    make: Callable[[], Array]
    is_number: bool = False


@dataclass(frozen=True)
class Encoding:
    """How a column is understood, and its features, with the most useful first."""

    kind: str
    features: list[Feature]
    unreadable: int = 0
    """Cells that count as gaps because they are not of this kind."""


def encode_column(text: pa.Array, rated: Flags, most: int) -> Encoding:
    """Return up to `most` features of a column. Only the `rated` rows decide what they are."""
    text = pc.utf8_normalize(text, "NFKC")
    present = ~cells.is_among(text, _GAPS)
    count = np.count_nonzero(present & rated)
    for kind, read in (("number", _numbers), ("year", _years)):
        numbers = read(text)
        is_read = present & np.isfinite(numbers)
        are_many = len(np.unique(numbers[is_read & rated])) > _MOST_CODES  # too many for categories
        if np.count_nonzero(is_read & rated) > (0.5 if are_many else _MOSTLY) * count:
            features = _number_features(np.where(is_read, numbers, np.nan), rated, kind)
            return Encoding(kind, features[:most], int(np.count_nonzero(present & ~is_read)))
    return _categories(text, present, rated, most)


def _numbers(text: pa.Array) -> Array:
    bare = pc.replace_substring_regex(_without_unit(text), r"^\p{Sc}\s*|\s*[\p{Sc}%]$", "")
    bare = pc.replace_substring_regex(bare, r"[ '\x{2019}](\d{3})\b", r"\1")  # as in 1 250
    numbers = cells.to_numbers(bare, _decimal_mark(bare))
    return np.where(np.abs(numbers) < 1e100, numbers, np.nan)  # their squares must be finite


def _without_unit(text: pa.Array) -> pa.Array:
    """Only the commonest unit is removed: 500 g would not compare with 2 kg."""
    for pattern in _UNIT_PATTERNS:
        parts = pc.extract_regex(text, pattern)
        units = pc.struct_field(parts, "unit")
        if 2 * (len(units) - units.null_count) > np.count_nonzero(arrow.matches(text, r"\d")):
            tally = pc.value_counts(units.drop_null())
            commonest = tally.field("values")[int(arrow.to_numpy(tally.field("counts")).argmax())]
            has_it = pc.equal(units, commonest).fill_null(False)
            return pc.if_else(has_it, pc.struct_field(parts, "number"), text)
    return text


def _decimal_mark(text: pa.Array) -> str:
    """The point in 1.250 groups thousands if other cells are like 980, and none is like 2.5."""
    if cells.DECIMAL_COMMA in cells.spellings(text):
        return ","
    numeric = text.filter(arrow.to_arrow(arrow.matches(text, r"^[-+]?[\d.,]+$")))
    has_hundreds = arrow.matches(numeric, r"^[-+]?\d{3}$").any()
    has_commas = arrow.matches(numeric, ",").any()
    return "," if has_hundreds and not (has_commas or cells.has_decimal_point(numeric)) else "."


def _years(text: pa.Array) -> Array:
    """The year in brackets after a title, or that of a date."""
    years = np.full(len(text), np.nan)
    for pattern in _YEAR_PATTERNS:
        found = pc.struct_field(pc.extract_regex(text, pattern), "year")
        years = np.fmax(years, arrow.to_numpy(found.cast(pa.float64()), np.nan))
    return years


def _number_features(numbers: Array, rated: Flags, kind: str) -> list[Feature]:
    """The number itself, and what lets its effect bend: steps, or a category for each code."""
    gaps = np.isnan(numbers)
    known = numbers[rated & ~gaps]
    distinct, counts = np.unique(known, return_counts=True)
    prefix, features = " year" if kind == "year" else "", []
    if len(distinct) == 2:
        features.append(
            Feature(f"{prefix} = {distinct[1]:g}", partial(np.equal, numbers, distinct[1]))
        )
    elif len(distinct) > 2:
        features.append(Feature(prefix, partial(_standardised, numbers, known), is_number=True))
    if np.count_nonzero(gaps & rated) >= _FEWEST_IDS:
        features.append(Feature(f"{prefix} is missing", gaps.copy))
    if len(distinct) <= 2:
        return features
    if kind == "number" and len(distinct) <= _MOST_CODES and not (distinct % 1).any():
        codes = [
            distinct[n] for n in np.argsort(-counts, kind="stable") if counts[n] >= _FEWEST_IDS
        ]
        return features + [Feature(f" = {c:g}", partial(np.equal, numbers, c)) for c in codes]
    steps = np.unique(np.quantile(known, np.arange(1, _STEPS) / _STEPS, method="lower"))
    return features + [
        Feature(f"{prefix} > {step:g}", partial(np.greater, numbers, step))
        for step in steps
        if np.count_nonzero(known > step) >= _FEWEST_IDS
    ]


def _standardised(numbers: Array, known: Array) -> Array:
    """Extremes are clipped, so that one wrong cell cannot decide the scale. A gap is 0."""
    low, high = np.quantile(known, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = known.min(), known.max()
    usual = known.clip(low, high)
    return np.asarray(np.nan_to_num((numbers.clip(low, high) - usual.mean()) / (usual.std() or 1)))


def _categories(text: pa.Array, present: Flags, rated: Flags, most: int) -> Encoding:
    marks = [mark for mark in "|;," if arrow.matches(text, f"[{mark}]")[rated].any()]
    lists = pc.split_pattern(pc.utf8_lower(text), marks[0] if marks else "|")
    # The brackets and quotes are those of a list as Python or JSON writes it.
    words = pc.utf8_trim(pc.list_flatten(lists), " \t[]'\"")
    rows = arrow.to_numpy(pc.list_parent_indices(lists))
    is_word = present[rows] & (arrow.to_numpy(pc.binary_length(words)) > 0)
    coded = pc.dictionary_encode(words.filter(arrow.to_arrow(is_word)))
    rows, codes = rows[is_word], arrow.to_numpy(coded.indices)
    counts = np.bincount(codes[rated[rows]], minlength=len(coded.dictionary))
    shared = np.flatnonzero(counts >= _FEWEST_IDS)
    if counts[shared].sum() < _LEAST_SHARED * counts.sum():
        return Encoding("text", [])
    names = dict(
        zip(shared, coded.dictionary.take(arrow.to_arrow(shared)).to_pylist(), strict=True)
    )
    varying = [code for code in shared if counts[code] != np.count_nonzero(rated)]
    kept = sorted(varying, key=lambda code: (-counts[code], names[code]))[:most]

    def having(code: np.integer) -> Array:
        return np.bincount(rows[codes == code], minlength=len(text)) > 0

    features = [Feature(f" = {names[c][:_LONGEST_NAME]}", partial(having, c)) for c in kept]
    return Encoding("list" if marks else "category", features)
