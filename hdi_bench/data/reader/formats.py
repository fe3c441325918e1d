"""Telling a file's format from its first bytes, and opening it as a `Table`."""

import io
import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdi_bench.data.read_options import ReadOptions, option
from hdi_bench.data.reader import typed_tables
from hdi_bench.data.reader.archives import ZIP, open_unpacked, rewindable, source_name
from hdi_bench.data.reader.matrix import melted
from hdi_bench.data.reader.table import EmptyError, Table, Tasks, listed
from hdi_bench.data.reader.text import text_table
from hdi_bench.errors import InputError


@contextmanager
def open_table(
    source: Any, options: ReadOptions, needed: int, errors: str = "strict"
) -> Iterator[Table]:
    """Yield a path, or an object in memory, as a table with one rating or pair in each row.

    `errors` says what becomes of a file's bytes that cannot be decoded, as for `open`.
    """

    def as_rows(table: Table) -> Table:
        return melted(table, options) if (table.layout or options.layout) == "matrix" else table

    if not isinstance(source, Path):
        yield as_rows(typed_tables.memory_table(source, options))
    elif source.is_dir():
        yield as_rows(_folder_table(source, options, needed))
    else:
        with _open_file(source, options, needed, errors) as table:
            yield as_rows(table)


@contextmanager
def _open_file(
    path: Path, options: ReadOptions, needed: int, errors: str = "strict"
) -> Iterator[Table]:
    name = source_name(path)
    with open_unpacked(path, options.sheet) as stream:
        start = stream.peek(128)[:128]
        try:
            if start.startswith((b"\x93NUMPY", b"MATLAB ")) or (
                start[:4] in ZIP and b".npy" in start
            ):
                yield typed_tables.array_table(rewindable(stream), start, name, options)
            elif start.startswith((*ZIP, b"\xd0\xcf\x11\xe0")):
                from hdi_bench.data.reader.workbooks import workbook_table

                yield workbook_table(rewindable(stream), name, options, needed)
            elif start.startswith(b"PAR1\x15"):
                yield typed_tables.parquet_table(rewindable(stream), name)
            elif start.startswith(b"\x1f\x8b"):
                raise InputError(f"{name} is compressed twice. Unpack it once.")
            else:
                encoding = options.encoding or json.detect_encoding(start)
                text = io.TextIOWrapper(stream, encoding, errors)
                yield text_table(text, name, options, needed)
        except UnicodeError as error:
            at, data = getattr(error, "start", 0), bytes(getattr(error, "object", b""))
            near = repr(data[max(at - 20, 0) : at + 20])[1:]
            raise InputError(
                f"{name} is not {options.encoding or 'UTF-8'} text near {near}. "
                f"Give its {option('encoding')}, such as cp1252, or save it as UTF-8."
            ) from error
        except pa.ArrowException as error:
            raise InputError(f"Cannot read {name}: {error}") from error


def _folder_table(folder: Path, options: ReadOptions, needed: int) -> Table:
    """The parts that Spark or Dask write: files whose names differ only in their numbers."""
    files = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    files.sort(key=lambda path: (len(path.name), path.name))
    patterns = {re.sub(r"[\da-f-]*\d[\da-f-]*", "0", path.name) for path in files}
    if len(patterns) != 1 or "0" not in min(patterns) or any(path.is_dir() for path in files):
        held = listed([path.name for path in files], 5) or "nothing"
        raise InputError(
            f"{folder} is a folder, and not of numbered parts: it holds {held}. Name one file."
        )

    def parts(options: ReadOptions) -> Generator[Table]:
        for path in files:
            with suppress(EmptyError), _open_file(path, options, needed) as table:
                yield table

    with closing(parts(options)) as tables:
        if (first := next(tables, None)) is None:
            raise EmptyError(f"{folder} has no rows of data.")
    if not first.names and options.header is None:  # then no part's first row is a header
        options = options.model_copy(update={"header": False})

    def blocks(wanted: Sequence[int]) -> Tasks:
        for part in parts(options):
            if (part.names, part.width) != (first.names, first.width):
                raise InputError(f"{part.source} does not have the columns of {first.source}.")
            yield from part.blocks(wanted)

    form = f"{len(files):,} files: {first.form}"
    return replace(first, source=str(folder), form=form, blocks=blocks, promised_rows=None)
