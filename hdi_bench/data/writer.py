"""Writing tables as CSV or Parquet, a piece at a time."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from hdi_bench.data import arrow
from hdi_bench.data.formulas import guard
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.files import atomic_write
from hdi_bench.terminal import visible

_BATCH_ROWS = 2**16
_PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = (".bz2", ".gz", ".json", ".ods", ".tsv", ".xls", ".xlsx", ".xz", ".zip")
_QUOTED = csv.WriteOptions(include_header=False)
_UNQUOTED = csv.WriteOptions(include_header=False, quoting_style="none")


def write_table(tables: pa.Table | Iterable[pa.Table], destination: Path | None) -> None:
    """Write tables of one schema as one: Parquet by suffix, else CSV. None is standard output."""
    pieces = iter([tables] if isinstance(tables, pa.Table) else tables)
    if destination is None:
        sys.stdout.flush()
        _write_csv(pieces, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    suffix = destination.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot write {destination}: name a .csv or a .parquet file.")
    with atomic_write(destination) as stream:
        (_write_parquet if suffix in _PARQUET else _write_csv)(pieces, stream)


def write_ratings(ratings: Ratings, destination: Path | None, whole: Ratings | None = None) -> None:
    """Write `ratings` with their original ids to `destination`, as `write_table` does.

    All parts of one `whole` get the same columns, so that the same options read them.
    """
    has_counts = ratings.interactions and (whole or ratings).scale != (1, 1)

    def pieces() -> Iterator[pa.Table]:
        for start in range(0, len(ratings), 16 * _BATCH_ROWS):
            rows = slice(start, start + 16 * _BATCH_ROWS)
            columns = {
                "user": ratings.user_ids.take(ratings.users[rows]),
                "item": ratings.item_ids.take(ratings.items[rows]),
            }
            if not ratings.interactions:
                columns["rating"] = arrow.to_arrow(ratings.values[rows])
            elif has_counts:
                columns["count"] = arrow.to_arrow(ratings.values[rows])
            if ratings.times is not None:
                columns["timestamp"] = arrow.to_arrow(ratings.times[rows])
            yield pa.Table.from_arrays(list(columns.values()), list(columns))

    write_table(pieces(), destination)


def _write_parquet(tables: Iterator[pa.Table], stream: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables, pa.Table.from_arrays([], []))
    with ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_csv(tables: Iterator[pa.Table], stream: BinaryIO) -> None:
    for number, table in enumerate(tables):
        if number == 0:
            _write_rows([arrow.text_array([name]) for name in table.column_names], stream)
        for batch in table.to_batches(_BATCH_ROWS):
            _write_rows([arrow.whole(column) for column in batch.columns], stream)


def _write_rows(columns: list[pa.Array], stream: BinaryIO) -> None:
    """Arrow quotes all text or none, so text is quoted only in a batch where some needs it."""
    guarded = [guard(column) if arrow.is_text(column) else column for column in columns]
    rows = pa.Table.from_arrays(guarded, [""] * len(guarded))
    try:
        csv.write_csv(rows, lines := pa.BufferOutputStream(), _UNQUOTED)
    except pa.ArrowInvalid:
        csv.write_csv(rows, lines := pa.BufferOutputStream(), _QUOTED)
    unwritten = memoryview(lines.getvalue())
    if stream.isatty():
        unwritten = memoryview(visible(str(unwritten, "utf-8")).encode())
    while unwritten:  # an unbuffered stream may take only a part
        unwritten = unwritten[stream.write(unwritten) :]
