"""A table of text columns with one row for each user or item, such as features or labels."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import UNKNOWN, Array, Flags
from hdi_bench.data import arrow
from hdi_bench.data.formulas import unguard
from hdi_bench.data.ids import Ids, are_integers, id_text, require_exact
from hdi_bench.data.read_options import ReadOptions, option
from hdi_bench.data.reader.cells import read_ids, to_numbers
from hdi_bench.data.reader.column_names import ROW_NUMBERS
from hdi_bench.data.reader.csv_blocks import filled
from hdi_bench.data.reader.dialect import SEPARATORS
from hdi_bench.data.reader.formats import open_table
from hdi_bench.data.reader.id_column_choice import id_names, id_position
from hdi_bench.data.reader.table import Block, EmptyError, Row, Table, header_of, listed, shown
from hdi_bench.errors import InputError

_UNDECODED = r"\\x[89a-f][0-9a-f]"
_CHANCE_TWINS = 0.1  # of the rated ids without a row: short codes may differ only in letter case


@dataclass(frozen=True, eq=False)
class KeyedTable:
    """Columns of text with a cell for each of `ids`. An empty cell is a gap."""

    source: str
    id_name: str
    ids: Ids
    """Distinct and in canonical order, so the order of the source's rows does not matter."""
    names: list[str]
    """From the header, or else like "column 2"."""
    columns: list[pa.Array]


def read_keyed(
    source: Any, role: str, known: Ids, options: ReadOptions, errors: str = "backslashreplace"
) -> KeyedTable:
    """Return the table of a path or of a table in memory, whose ids are those of a `role`.

    The `known` ids tell a header from data, and the table must have one of them. Of `options`,
    only the encoding and the name of the role's column count. Bytes that are not text in that
    encoding stay in a cell as escapes, such as `\\xe9`, unless `errors` is "strict".
    """
    try:
        return _read(source, role, known, options, None, errors)
    except InputError:
        # In `1,Action;Comedy`, only the ids tell the table's separator from the list's.
        if isinstance(source, Path) and source.is_file():
            for separator in [mark for mark in SEPARATORS if mark != " "]:
                with suppress(InputError):
                    return _read(source, role, known, options, separator, errors)
        raise


def open_rows(
    source: Any, encoding: str | None, separator: str | None, needed: int, errors: str
) -> tuple[Table, list[Block]]:
    """Return a table of about `needed` columns and all its rows, with any header among them."""
    as_written = ReadOptions.parse({"encoding": encoding, "separator": separator, "header": False})
    try:
        with open_table(source, as_written, needed, errors) as table:
            return table, [make() for make in table.blocks(range(table.width))]
    except InputError as error:
        if not re.search(r"\(--(?!encoding)", str(error)):
            raise
        raise InputError(
            f"{error} But only the encoding can be set for this file, so save its table as CSV."
        ) from error


def _read(
    source: Any, role: str, known: Ids, options: ReadOptions, separator: str | None, errors: str
) -> KeyedTable:
    table, blocks = open_rows(_with_index(source), options.encoding, separator, 2, errors)
    if table.width < 2:
        raise InputError(f"{table.source} has only one column. It needs ids and something more.")
    names, above = table.names, 0
    if table.is_text and not names:
        names, above = _header(table, role, known, options)
    rows = Rows(table, blocks, above)
    position = id_position(table.source, names or [], rows.text, role, known, options)
    ids, first_rows, owners = _distinct_ids(rows, position, role, known)
    every_label = [
        names[n] if names and names[n] else f"column {n + 1}" for n in range(table.width)
    ]
    labels, columns = [], []
    for n in range(table.width):
        if n != position and not (n == 0 and names and names[0] in ROW_NUMBERS):
            labels.append(every_label[n])
            cells = rows.text(n)
            columns.append(cells.take(arrow.to_arrow(first_rows)))
            differs = pc.not_equal(cells, columns[-1].take(arrow.to_arrow(owners)))
            if pc.any(differs).as_py():
                row = pc.index(differs, True).as_py()
                raise InputError(
                    f"{rows.place(row)}: the {role} {shown(ids.text[owners[row]])} is repeated, "
                    f"and {shown(labels[-1])} is {shown(cells[row])} here but "
                    f"{shown(columns[-1][owners[row]])} before. Give each {role} one row, and "
                    "write several values as a list, such as Action|Comedy."
                )
    return KeyedTable(table.source, every_label[position], ids, labels, columns)


def _with_index(source: Any) -> Any:
    """A DataFrame's index is its first column, unless it numbers the rows from 0."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(source, pandas.DataFrame)):
        return source
    index = source.index
    if index.name or index.nlevels > 1:
        return source if index.name in source.columns else source.reset_index(allow_duplicates=True)
    if index.equals(pandas.RangeIndex(len(index))):
        return source
    return source.rename_axis("").reset_index(allow_duplicates=True)


class Rows:
    """The rows of data in a table's `blocks`, which follow `above` rows of titles and names."""

    def __init__(self, table: Table, blocks: list[Block], above: int) -> None:
        self.table, self._blocks, self._above = table, blocks, above
        if sum(len(block.columns[0]) for block in blocks) <= above:
            raise EmptyError(f"{table.source} has a header but no rows of data.")
        for block in blocks:
            for line, problem in block.malformed:
                is_title = block is blocks[0] and above and line < block.position(above - 1)
                if not is_title and not self._is_short_header(block, line):
                    raise InputError(f"{block.unit} {line}: {problem.partition(' Quote any')[0]}")

    def _is_short_header(self, block: Block, line: int) -> bool:
        return block is self._blocks[0] and line == 1 and _has_row_names(self.table)

    def cells(self, position: int) -> Iterator[pa.Array]:
        """Yield one column as its source has it, block by block."""
        for number, block in enumerate(self._blocks):
            yield block.columns[position][0 if number else self._above :]

    def text(self, position: int) -> pa.Array:
        """Return one column as text without outer spaces."""
        return pa.concat_arrays([_as_text(cells) for cells in self.cells(position)])

    def ids(self, position: int, role: str) -> pa.Array:
        """Return the column of a `role`'s ids as text, or raise an error for its first bad cell."""
        parts = list[pa.Array]()
        for cells in self.cells(position):
            part, faults = read_ids(cells, role, self.table.is_text)
            for flags, explain in faults:
                if flags.any():
                    row = int(flags.argmax())
                    raise InputError(f"{self.place(sum(map(len, parts)) + row)}: {explain(row)}")
            parts.append(part.cast(pa.large_string()))
        text = pa.concat_arrays(parts)
        text = unguard(text) if self.table.is_text else text
        require_exact(text, f"{self.table.source}: the {role}")
        return text

    def place(self, row: int) -> str:
        """Return where a row is in the source, for a message."""
        row += self._above
        for block in self._blocks:
            if row < len(block.columns[0]):
                break
            row -= len(block.columns[0])
        return block.place(row)


def _as_text(cells: pa.Array) -> pa.Array:
    try:
        text = cells.cast(pa.large_string())
    except pa.ArrowException:  # such as lists
        values = [v if isinstance(v, list) else [v] for v in cells.to_pylist()]
        text = arrow.text_array(["|".join(id_text(v) or "" for v in value) for value in values])
    return pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)


def _has_row_names(table: Table) -> bool:
    """R writes a number before each row, and nothing above those numbers."""
    header, *rows = table.sample
    is_numbered = all(row[0].isdecimal() for row in rows) and not header[0].isdecimal()
    return table.first_line == 1 and len(header) == table.width - 1 > 1 and is_numbered


def _header(table: Table, role: str, known: Ids, options: ReadOptions) -> tuple[Row | None, int]:
    """The columns' names, and how many rows of the table's width lie above the data."""
    if _has_row_names(table) and id_names(table.sample[0], role, options):
        return ["", *table.sample[0]], 0
    rows = [row[: table.width] for row in table.sample if filled(row) <= table.width <= len(row)]
    for above, row in enumerate(rows):
        if row == list(map(str, range(table.width))) and table.width > 2:  # as pandas writes them
            return None, above + 1
        if known.find(row[:1])[0] != UNKNOWN or re.fullmatch(r"[-+.\d]+", row[0]):
            break
        if sum(map(bool, row)) < 2 and row[0]:  # a title
            continue
        is_named = not row[0] or id_names(row, role, options)
        if is_named or not _resembles(row, rows[above + 1 :]):
            return header_of(row), above + 1
        break
    return None, 0


def _resembles(row: Row, below: list[Row]) -> bool:
    """Whether a row holds a number, or a value that its column has again."""
    has_number = np.isfinite(to_numbers(arrow.text_array(row), None)).any()
    repeats = (cell and cell == other[n] for other in below for n, cell in enumerate(row))
    return bool(has_number) or any(repeats)


def _distinct_ids(rows: Rows, position: int, role: str, known: Ids) -> tuple[Ids, Array, Array]:
    """The ids, the first row of each, and the index of each row's id."""
    table, text = rows.table, rows.ids(position, role)
    is_unknown = known.find(text) == UNKNOWN
    if table.is_text and (undecoded := arrow.matches(text, _UNDECODED) & is_unknown).any():
        row = int(undecoded.argmax())
        raise InputError(
            f"{rows.place(row)}: the {role} {shown(text[row])} cannot be decoded. Save this file "
            f"and the ratings as UTF-8, or give the {option('encoding')} of both."
        )
    if is_unknown.all():
        raise InputError(
            f"{table.source}: none of its ids is among the {role}s of the ratings. Its column "
            f"{position + 1} starts with {listed(text[:3].to_pylist())}, and the {role}s with "
            f"{listed(known.text[:3].to_pylist())}. Ids must be spelt alike, and be in the first "
            f"column or in one named {role}_id."
        )
    _refuse_captions(rows, text, is_unknown, role)
    _refuse_respellings(table.source, text, is_unknown, role, known)
    ids = Ids.of(text)
    owners = ids.find(text)
    first_rows = np.unique(owners, return_index=True)[1]
    return replace(ids, integer=are_integers(ids.text)), first_rows, owners


def _refuse_captions(rows: Rows, ids: pa.Array, is_unknown: Flags, role: str) -> None:
    """A second header or a row of totals would become an id, and could be recommended."""
    are_numbered = len(ids) > 2 and are_integers(ids[1:-1])
    for row in (0, len(ids) - 1):
        is_total = ids[row].as_py().casefold() in ("total", "totals", "sum")
        if is_unknown[row] and (
            is_total or (are_numbered and not are_integers(ids[row : row + 1]))
        ):
            raise InputError(
                f"{rows.place(row)}: {shown(ids[row])} is not like the other {role}s, and has no "
                "rating. Delete this row."
            )


def _refuse_respellings(
    source: str, ids: pa.Array, is_unknown: Flags, role: str, known: Ids
) -> None:
    """`007` for the `7` of the ratings would become an id of its own, and could be recommended."""

    def loosely(text: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.utf8_lower(text), r"^0*(\d+)(\.0*)?$", r"\1")

    extra = ids.filter(arrow.to_arrow(is_unknown))
    lacking = known.text.filter(pc.invert(pc.is_in(known.text, ids)))
    twins = pc.index_in(loosely(lacking), loosely(extra))
    if len(twins) - twins.null_count > _CHANCE_TWINS * len(lacking):
        first = pc.index(twins.is_valid(), True).as_py()
        raise InputError(
            f"{source} has the {role} {shown(extra[twins[first].as_py()])} where the ratings have "
            f"{shown(lacking[first])}. Ids must be spelt alike in both."
        )
