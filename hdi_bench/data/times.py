"""Reading Unix times and written dates. A column that cannot be read is noted, not refused."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import Array, Times
from hdi_bench.data import arrow
from hdi_bench.data.cells import cell_text, to_numbers

MICROSECONDS = 10**6
_UNREAD = np.iinfo(np.int64).min
_YEAR_LAST = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b,?"
_TWELVE_HOURS = ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p")
"""pandas cannot guess these, and takes ten times as long without a format."""


@dataclass(frozen=True)
class Stamps:
    """A block's times in microseconds, under each day order (True: day first) that fits it."""

    readings: dict[bool, Times]
    row: int = 0
    """Without a reading, the row at fault; with two that differ, a row where they do."""
    cell: str = ""


def read_times(column: pa.Array, day_first: bool | None, decimal: str | None) -> Stamps:
    orders = [True, False] if day_first is None else [day_first]
    times = _plain_times(column, decimal)
    if times is not None:
        readings = dict.fromkeys(orders, times)
    else:
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        text, rows = pc.utf8_trim_whitespace(encoded.dictionary), arrow.to_numpy(encoded.indices)
        if arrow.matches(text, rf"(^|\s){_YEAR_LAST}").any():
            readings = {order: _ordered(text, order).take(rows) for order in orders}
        else:
            readings = dict.fromkeys(orders, _written(text).take(rows))
    whole = {order: times for order, times in readings.items() if times.min() != _UNREAD}
    if not whole:
        row = max(int(times.argmin()) for times in readings.values())
    elif len(whole) == 2 and whole[True] is not whole[False]:
        row = int((whole[True] != whole[False]).argmax())
    else:
        return Stamps(whole)
    return Stamps(whole, row, cell_text(column, row))


def _plain_times(column: pa.Array, decimal: str | None) -> Times | None:
    """The times of a column of numbers, typed dates or ISO dates; None for other text."""
    is_text = arrow.is_text(column)
    countable = (is_text or pa.types.is_integer(column.type)) and not column.null_count
    if countable and (numbers := _cast(column, pa.int64())) is not None:
        return _from_unix(numbers)
    if is_text or pa.types.is_temporal(column.type):
        for zone in (None, "UTC"):
            if (times := _cast(column, pa.timestamp("us", zone))) is not None:
                return times
    if is_text and not arrow.matches(column[:1], r"^\s*-?\d+([.,]\d*)?([eE]\+?\d+)?\s*$")[0]:
        return None
    numbers = to_numbers(column, decimal)
    valid = np.abs(numbers) < 9e18
    return np.where(valid, _from_unix(np.where(valid, numbers, 0)), _UNREAD)


def _cast(column: pa.Array, kind: pa.DataType) -> Times | None:
    with suppress(pa.ArrowException):
        column[:1].cast(kind, safe=False)  # a cast that fails is slow for every row
        return arrow.to_numpy(column.cast(kind, safe=False).view(pa.int64()), _UNREAD)
    return None


def _from_unix(numbers: Array) -> Times:
    """Seconds, or by their size milliseconds, microseconds or nanoseconds."""
    if numbers.min() > -1e11 and numbers.max() < 1e11:
        return (numbers * MICROSECONDS).astype(np.int64, copy=False)
    size = np.abs(numbers)
    choices = [numbers * MICROSECONDS, numbers * 1000, numbers]
    return np.select([size < 1e11, size < 1e14, size < 1e17], choices, numbers // 1000).astype(
        np.int64
    )


def _ordered(text: pa.Array, day_first: bool) -> Times:
    """The dates under one day order. The wrong one usually fails within the first few."""
    head = _written(_year_first(text[:50], day_first))
    if len(text) > len(head) and head.min() != _UNREAD:
        return _written(_year_first(text, day_first))
    return np.pad(head, (0, len(text) - len(head)))


def _year_first(text: pa.Array, day_first: bool) -> pa.Array:
    for pattern, replacement in (
        (rf"^([A-Za-z]+,? |\d\d?:[\d:]+,? (?:[AP]M )?)({_YEAR_LAST}.*)", r"\2 \1"),
        (f"^{_YEAR_LAST}", r"@\3-\2-\1" if day_first else r"@\3-\1-\2"),
        (r"^@([0-6]\d-)", r"20\1"),
        (r"^@(\d\d-)", r"19\1"),
        (r"^@", ""),
        (rf"^.*\s{_YEAR_LAST}.*", ""),  # a place where pandas would guess the order
        (r"^\d{4}-(1[3-9]|[2-9]\d)-.*", ""),  # pandas would swap an impossible month with the day
    ):
        text = pc.replace_substring_regex(text, pattern, replacement, max_replacements=1)
    return text


def _written(text: pa.Array) -> Times:
    """Dates whose day order is beyond doubt. Reading stops at the first that is no date."""
    import pandas as pd

    def parse(values: Array, form: str) -> Times:
        stamps = pd.to_datetime(values, format=form, errors="coerce", utc=True, cache=False)
        return np.array(stamps.as_unit("us").asi8)

    values = text.to_numpy(zero_copy_only=False)
    # Without a year, pandas would take "now" or "10:30" to mean today.
    dated = arrow.matches(text, r"\d{4}|\d[- ][A-Za-z]{3}[- ]\d\d")
    if not dated.all():
        return np.where(dated, 0, _UNREAD)
    times = parse(values, "ISO8601")
    with warnings.catch_warnings(action="ignore"):
        while len(left := np.flatnonzero(times == _UNREAD)):
            for form in (pd.tseries.api.guess_datetime_format(values[left[0]]), *_TWELVE_HOURS):
                if form and parse(values[left[:1]], form)[0] != _UNREAD:
                    times[left] = parse(values[left], form)
                    break
            if times[left[0]] == _UNREAD or 20 * (times[left] != _UNREAD).sum() < len(left):
                times[left[:1000]] = parse(values[left[:1000]], "mixed")
                if (times[left[:1000]] == _UNREAD).any():
                    break
    return times
