"""Turning a block's cells into ids and ratings, and saying which of them cannot be used."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import Array, Flags, Floats
from hdi_bench.data import arrow
from hdi_bench.data.ids import id_column
from hdi_bench.data.read_options import ReadOptions, option, pasted
from hdi_bench.data.reader.table import shown

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
EMPTY_CELLS = ("", "na", "n/a", "nan", "null", "none", "-")
"""How programs write a cell of a matrix that is not rated."""
DECIMAL_COMMA, COMMA_GROUPS, POINT_GROUPS = "4,5", "1,250", "1.250"
"""The spellings that bear on the decimal mark, each named by an example."""
MAX_COUNT = 1e18
"""Any number of such counts add up to a finite float32."""

Fault = tuple[Flags, Callable[[int], str]]
"""A mask of the rows with one problem, and a function that explains it for a row."""


def read_ids(column: pa.Array, role: str, from_text: bool) -> tuple[pa.Array, list[Fault]]:
    """Return the ids in a user or item `column`, and the faults found in it."""
    ids = id_column(column)
    faults = []
    missing = arrow.to_flags(ids.is_null()) if ids.null_count else np.zeros(len(ids), np.bool_)
    if arrow.is_text(ids):
        characters, starts = arrow.text_buffers(ids)
        missing |= starts[1:] == starts[:-1]
        if from_text and characters.min(initial=255) < ord(" "):  # a stray quote, or padding
            broken, problem = arrow.matches(ids, r"[\n\x00]"), "holds a line break or NUL."
            faults.append((broken, lambda row: f"the {role} {shown(column[row])} {problem}"))
    return ids, [(missing, lambda _: f"the {role} is missing."), *faults]


def read_values(column: pa.Array, options: ReadOptions) -> tuple[Floats, Flags, Fault]:
    """Return a column's ratings, which of them mean "not rated", and the fault of the others."""
    markers = options.missing or options.precedent.options.get("missing")
    with np.errstate(over="ignore"):
        values = to_numbers(column, options.decimal).astype(np.float32)
        low, high = np.array(options.scale or (-3.4e38, 3.4e38), np.float32)
        unrated = np.zeros(len(values), np.bool_)
        if markers:
            spelt = [to_numbers(arrow.text_array(markers), mark) for mark in (".", options.decimal)]
            unrated = np.isin(values, np.array(spelt, np.float32))
            words = np.isnan(values)
            unrated[words] = is_among(column.filter(arrow.to_arrow(words)), markers)
    values += 0  # -0 and 0 are one rating

    def explain(row: int) -> str:
        cell = cell_text(column, row)
        if not cell:
            return "the rating is missing."
        if options.scale and np.isfinite(values[row]):
            scale = f"{option('scale')} of {low:g} to {high:g}"
            return f"the rating {cell} is outside the declared {scale}."
        if not options.decimal and abs(to_numbers(column.slice(row, 1), ",")[0]) < 1e38:
            return unclear_mark(cell)
        advice = f"If it means 'not rated', set {option('missing')}."
        if cell[0].isalpha() and cell.lower() not in EMPTY_CELLS:
            advice += f" If the column holds no ratings, set {pasted(rating='none')}."
        return f"the rating {shown(cell)} is not a finite number. {advice}"

    return values, unrated, (~((values >= low) & (values <= high)), explain)


def read_counts(column: pa.Array, options: ReadOptions) -> tuple[Floats, Flags, Fault]:
    """Return a column's counts, which of them mean "no interaction", and the others' fault."""
    counts, unrated, (is_bad, _) = read_values(column, options)

    def explain(row: int) -> str:
        cell = cell_text(column, row)
        if not options.decimal and 0 <= to_numbers(column.slice(row, 1), ",")[0] <= MAX_COUNT:
            return unclear_mark(cell)
        found = f"{shown(cell)} is not a number from 0 to {MAX_COUNT:g}" if cell else "is missing"
        return f"the count {found}."

    return counts, unrated | (counts == 0), (is_bad | (counts < 0) | (counts > MAX_COUNT), explain)


def has_decimal_point(column: pa.Array) -> bool:
    """Return whether a cell has a point that cannot group thousands, as in 0.125 or 2.5."""
    if not arrow.is_text(column) or ord(".") not in arrow.text_buffers(column)[0]:
        return False
    text = _tidied(pc.unique(column).drop_null())
    return bool(
        (arrow.matches(text, r"\.") & ~arrow.matches(text, _GROUPED.format(".", ","))).any()
    )


def is_among(column: pa.Array, words: Sequence[str]) -> Flags:
    """Return which cells are one of `words`, in any letter case. A null counts as "" and "nan"."""
    wanted = [word.lower() for word in words]
    found = np.zeros(len(column), np.bool_)
    if "" in wanted or "nan" in wanted:
        wanted.append("")
        found = arrow.to_flags(pc.is_null(column, nan_is_null=True))
    if arrow.is_text(column):
        text = pc.ascii_lower(pc.ascii_trim_whitespace(column))
        found |= arrow.to_flags(pc.is_in(text, arrow.text_array(wanted).cast(text.type)))
    return found


def unclear_mark(cell: str) -> str:
    """Return the message for a number such as 1,250, whose decimal mark is ambiguous."""
    return (
        f"the number {shown(cell)} may have a decimal mark or a thousands mark. "
        f"Set {option('decimal')} to ',' or '.'."
    )


def spellings(column: pa.Array) -> dict[str, int]:
    """The first row with each spelling that bears on the decimal mark."""
    if not arrow.is_text(column):
        return {}
    characters, starts = arrow.text_buffers(column)
    suspects = column
    if characters.min(initial=255) > ord(","):  # no comma or padding: only 1.250 can be here
        if np.diff(starts).max(initial=0) < len(POINT_GROUPS):
            return {}
        marked = characters.take(starts[1:] - 4, mode="clip") == ord(".")
        suspects = column.filter(arrow.to_arrow(marked))
    distinct = pc.unique(suspects).drop_null()
    text = _tidied(distinct)
    by_commas = arrow.matches(text, _GROUPED.format(",", "."))
    found = {
        DECIMAL_COMMA: arrow.matches(text, r"^[-+]?\d*,\d+$") & ~by_commas,
        COMMA_GROUPS: by_commas & arrow.matches(text, r"^[^,.]*,\d+$"),
        POINT_GROUPS: arrow.matches(text, r"^[-+]?[1-9]\d{0,2}\.\d{3}$"),
    }
    return {
        spelling: pc.index(column, distinct[int(rows.argmax())]).as_py()
        for spelling, rows in found.items()
        if rows.any()
    }


def cell_text(column: pa.Array, row: int) -> str:
    """Return one cell as text, which is empty for a null."""
    cell = column[row]
    try:
        return str(cell).strip() if cell.is_valid else ""
    except (OverflowError, ValueError):  # a date that Arrow can hold and Python cannot
        return str(getattr(cell, "value", cell.type))


def to_numbers(column: pa.Array, decimal: str | None) -> Array:
    """The column as float64, with NaN for each cell that is not plainly a number."""
    if not arrow.is_text(column) or decimal != ",":
        if (digits := _short_decimals(column)) is not None:
            return digits
        with suppress(pa.ArrowException):
            return arrow.to_numpy(column.cast(pa.float64(), safe=False), np.nan)
    if not arrow.is_text(column):
        return np.full(len(column), np.nan)
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return _spelt_numbers(encoded.dictionary, decimal).take(arrow.to_numpy(encoded.indices))


def _short_decimals(column: pa.Array) -> Array | None:
    """Stars written all as `4` or all as `4.5`, several times faster than the general way."""
    if not arrow.is_text(column) or column.null_count or len(column) == 0:
        return None
    characters, starts = arrow.text_buffers(column)
    size = int(starts[1])
    if size not in (1, 3) or (np.diff(starts) != size).any():
        return None
    units, tenths = characters[::size] - ord("0"), characters[size - 1 :: size] - ord("0")
    if max(units.max(), tenths.max()) > 9:
        return None
    if size == 1:
        return units.astype(np.float64)
    return (units * 10 + tenths) / 10 if (characters[1::3] == ord(".")).all() else None


def _tidied(text: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_trim_whitespace(text), "\N{MINUS SIGN}", "-")


def _spelt_numbers(text: pa.Array, decimal: str | None) -> Array:
    """Without `decimal`, either mark is read as one; `spellings` shows whether that is safe."""
    text = _tidied(text)
    if decimal:
        mark = "," if decimal == "." else "."
        grouped = arrow.matches(text, _GROUPED.format(mark, decimal))
        text = pc.if_else(arrow.to_arrow(grouped), pc.replace_substring(text, mark, ""), text)
    text = pc.replace_substring(text, decimal or ",", ".")
    valid = arrow.matches(text, _NUMBER)
    numbers = np.full(len(text), np.nan)
    numbers[valid] = arrow.to_numpy(text.filter(arrow.to_arrow(valid)).cast(pa.float64()))
    return numbers
