"""A list of items, such as candidates or exclusions: for all users, or for each user."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.column_names import ROW_NUMBERS, named_columns
from hdi_bench.data.reader.csv_blocks import filled
from hdi_bench.data.reader.dialect import SEPARATORS
from hdi_bench.data.reader.id_column_choice import id_names
from hdi_bench.data.reader.keyed import Rows, open_rows
from hdi_bench.data.reader.table import EmptyError, Row, Table, listed, shown
from hdi_bench.errors import InputError

_WHOLE_LINES = "\x1f"  # a separator that no text has
_MAX_TITLES = 10


class ItemList(NamedTuple):
    """The ids in a list's rows, as they are written."""

    source: str
    items: pa.Array
    users: pa.Array | None = None
    """The user of each row. None means that the list is for all users."""
    ignored: tuple[str, ...] = ()
    """The names of the other columns."""


def read_item_list(source: Any, users: Ids, items: Ids, options: ReadOptions) -> ItemList:
    """Return the list in a path or a table. A source without rows gives an empty list.

    The known `users` and `items` tell a header from data. Of `options`, only the encoding and the
    names of the user and item columns count.
    """
    try:
        return _read(source, users, items, options, separator=None)
    except EmptyError:
        name = str(source) if isinstance(source, Path) else "The table"
        return ItemList(name, arrow.text_array([]))
    except InputError:
        # A bare id may hold a space or a comma, which then only looks like a separator.
        if isinstance(source, Path) and source.is_file():
            for separator in [*SEPARATORS, _WHOLE_LINES]:
                with suppress(InputError):
                    found = _read(source, users, items, options, separator)
                    if _mostly_among(found.items, items):
                        return found
        raise


def _read(
    source: Any, users: Ids, items: Ids, options: ReadOptions, separator: str | None
) -> ItemList:
    table, blocks = open_rows(_with_named_index(source), options.encoding, separator, 1, "strict")
    names, above = table.names, 0
    if table.is_text and not names:
        names, above = _header(table, items, options)
    if names is None and table.width > 1:
        raise InputError(
            f"{table.source} has several columns but no header that names an item column. It "
            f"starts with {listed(table.sample[0])}. Name the columns item and, if each user has "
            "a list, user. Or write one id on each line."
        )
    item, user = _positions(table.source, names, options) if names else (0, None)
    rows = Rows(table, blocks, above)
    found = _ids(rows, item, "item")
    others = [n for n, name in enumerate(names or ()) if n not in (item, user)]
    ignored = {names[n]: n for n in others if names and names[n] not in ROW_NUMBERS}
    if user is not None:
        return ItemList(table.source, found, _ids(rows, user, "user"), tuple(ignored))
    for name, position in ignored.items():
        if _may_hold_users(rows.text(position), found, users):
            raise InputError(
                f"{table.source}: the column {shown(name)} may hold users. If each user has a "
                "list, name that column user. Otherwise delete it."
            )
    return ItemList(table.source, found, None, tuple(ignored))


def _ids(rows: Rows, position: int, role: str) -> pa.Array:
    """Typed integers stay as they are, since they are looked up much faster than text."""
    parts = list(rows.cells(position))
    if all(pa.types.is_signed_integer(part.type) and not part.null_count for part in parts):
        return pa.concat_arrays([part.cast(pa.int64()) for part in parts])
    return rows.ids(position, role)


def _with_named_index(source: Any) -> Any:
    """A DataFrame's index counts as columns only if it has names."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        levels = [name for name in source.index.names if name and name not in source.columns]
        return (source.reset_index(levels) if levels else source).reset_index(drop=True)
    return source


def _header(table: Table, items: Ids, options: ReadOptions) -> tuple[Row | None, int]:
    """The columns' names, and how many rows of the table's width lie above the data."""
    rows = [row[: table.width] for row in table.sample if filled(row) <= table.width <= len(row)]
    for above, row in enumerate(rows[:_MAX_TITLES]):
        if items.find(row).max() != UNKNOWN:
            break
        if id_names(row, "item", options) or "user" in named_columns(row, options):
            return row, above + 1
    return None, 0


def _positions(source: str, names: Row, options: ReadOptions) -> tuple[int, int | None]:
    """Where the items are, and the users if there are any."""
    named = named_columns(names, options)
    users = named.get("user", [])
    items = [n for n in id_names(names, "item", options) if n not in users]
    if len(items) > 1:  # `id` next to `item` only numbers the rows, but next to `title` it is ids
        plain = [n for n in items if names[n].casefold() == "item"]
        items = plain or [n for n in items if names[n].casefold().endswith("id")] or items
    if len(names) == 1 and not users:
        return 0, None
    if not items:
        raise InputError(
            f"{source} has no item column, only {listed(names)}. Name the column of the items "
            "item and, if each user has a list, that of the users user."
        )
    for role, positions in (("item", items), ("user", users)):
        if len(positions) > 1:
            raise InputError(
                f"{source}: the {role} could be any of {listed([names[n] for n in positions])}. "
                f"Name its column {role}_id."
            )
    return items[0], users[0] if users else None


def _may_hold_users(cells: pa.Array, items: pa.Array, users: Ids) -> bool:
    """Small numbers may match users by chance, so they count only where items are repeated."""
    are_numbers = arrow.matches(cells, r"^[-+\d.,]*$").all()
    are_repeated = len(pc.unique(items)) < len(items)
    return bool(are_repeated or not are_numbers) and _mostly_among(cells, users)


def _mostly_among(cells: pa.Array, known: Ids) -> bool:
    return bool(2 * np.count_nonzero(known.find(cells) != UNKNOWN) > len(cells))
