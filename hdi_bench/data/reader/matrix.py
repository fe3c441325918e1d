"""A matrix, with a row for each user and a column for each item, as a table of its rated cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from hdi_bench.data import arrow
from hdi_bench.data.read_options import ReadOptions, is_none, option, pasted
from hdi_bench.data.reader.cells import EMPTY_CELLS, is_among, read_values
from hdi_bench.data.reader.column_names import INDEX, ROLES, ROW_NUMBERS, named_columns
from hdi_bench.data.reader.column_roles import TIME, label, locate, mostly
from hdi_bench.data.reader.table import Block, Table, Tasks, cell_at, shown
from hdi_bench.errors import InputError

_WORD = rf"(?!({'|'.join(EMPTY_CELLS[1:])})$).*[^-+\d.,e]"
_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "avg", "mean", "all", "count")
_SUMMARY = rf"({'|'.join(_SUMMARIES)}|overall)([ _]?(score|rating)s?)?"


def melted(table: Table, options: ReadOptions) -> Table:
    """Return a table with the columns user, item, rating and perhaps time."""
    names_rating = not (options.rating is None or is_none(options.rating))
    if options.item is not None or options.count is not None or names_rating:
        raise InputError(
            f"{table.source}: a matrix has no item column and no rating column. If its cells "
            f"count interactions, set {pasted(rating='none')}."
        )
    skipped = {locate(table, "skip_columns", name) for name in options.skip_columns or ()}
    leading = _user_and_time(table, options, skipped)
    cells = [n for n in range(table.width) if n not in skipped and n not in leading.values()]
    if not cells:
        raise InputError(f"{table.source} has no columns of ratings.")
    items = _item_ids(table, cells)
    if table.names and options.scale is None:
        _refuse_other_measure(table, cells[:200], options)

    def melt(block: Block, first_row: int, wanted: Sequence[int]) -> Block:
        height, of_rows = len(block.columns[0]), dict(zip(leading, block.columns, strict=False))
        users = of_rows.get("user", arrow.to_arrow(first_row + np.arange(height)))
        if is_among(users[-1:], _SUMMARIES).any():
            raise InputError(f"{block.place(height - 1)} is a total, and no user. Delete it.")
        stacked = _stacked(block.columns[len(leading) :])
        is_rated = ~is_among(stacked, EMPTY_CELLS).reshape(len(cells), height)
        rows, columns = np.nonzero(is_rated.T)
        made = [
            users.take(arrow.to_arrow(rows)),
            items.take(arrow.to_arrow(columns)),
            stacked.take(arrow.to_arrow(columns * height + rows)),
        ]
        if "time" in of_rows:
            made.append(of_rows["time"].take(arrow.to_arrow(rows)))
        chosen = [made[n] for n in wanted]
        return replace(block, columns=chosen, position=lambda n: block.position(int(rows[n])))

    def blocks(wanted: Sequence[int]) -> Tasks:
        first_row = 0
        for task in table.blocks([*leading.values(), *cells]):
            if (block := task()).malformed and "user" not in leading:  # it would shift the numbers
                line, problem = block.malformed[0]
                raise InputError(f"{block.unit} {line}: {problem}")
            yield partial(melt, block, first_row, wanted)
            first_row += len(block.columns[0])

    roles = list(ROLES[: 4 if "time" in leading else 3])
    users = f"in {label(table, leading['user'])}" if "user" in leading else "numbered from 0"
    form = f"matrix with users {users}; {table.form}"
    table = replace(table, names=roles, width=len(roles), sample=[["0"] * len(roles)])
    return replace(table, form=form, blocks=blocks, layout="matrix")


def _item_ids(table: Table, cells: list[int]) -> pa.Array:
    if not table.names:
        return arrow.to_arrow(np.arange(len(cells)))
    names = [table.names[n] for n in cells]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{table.source} has several columns for the item {shown(name)}.")
    if re.fullmatch(_SUMMARY, names[-1], re.IGNORECASE):
        advice = f"Leave it out with {pasted(skip_columns=names[-1])}."
        raise InputError(f"{table.source}: {shown(names[-1])} is no item. {advice}")
    return arrow.text_array(names)


def _refuse_other_measure(table: Table, cells: list[int], options: ReadOptions) -> None:
    """A column such as `Age`, whose first values all lie above those of every other column."""
    sample = arrow.text_array([cell_at(row, n) for n in cells for row in table.sample])
    values, unrated, _ = read_values(sample, options)
    values = np.where(unrated, np.nan, values).reshape(len(cells), -1)
    highest = np.fmax.reduce(values, axis=1, initial=-np.inf)
    top = int(highest.argmax())
    own, others = values[top][~np.isnan(values[top])], np.delete(highest, top).max(initial=0)
    if len(own) > 5 and len(cells) > 2 and own.min() > others > 0 and own.max() > 2 * others:
        raise InputError(
            f"{table.source}: {label(table, cells[top])} has values from {own.min():g} up, and the "
            f"other columns end at {others:g}. If it is no item, add it to "
            f"{option('skip_columns')}. If it is one, declare the {option('scale')}."
        )


def _stacked(columns: list[pa.Array]) -> pa.Array:
    if len({column.type for column in columns}) > 1:
        kind = pa.large_string() if any(map(arrow.is_text, columns)) else pa.float64()
        columns = [column.cast(kind, safe=False) for column in columns]
    return pa.concat_arrays(columns)


def _user_and_time(table: Table, options: ReadOptions, skipped: set[int]) -> dict[str, int]:
    """The columns that are not items. Those that have no use are added to `skipped`."""
    names, found = table.names or [], {}
    named = named_columns(names, options)
    if INDEX in names:
        named["user"] = [names.index(INDEX)]
    named["time"] = [n for n in named.get("time", ()) if mostly(table, n, rf"{TIME}|\d{{5}}")]
    for role in ("user", "time"):
        given = getattr(options, role)
        columns = [n for n in named.get(role, ()) if n not in skipped]
        if is_none(given):
            skipped.update(columns)
        elif given is not None:
            found[role] = locate(table, role, given)
        elif len(columns) == 1:
            found[role] = columns[0]
    taken = skipped | set(found.values())
    free = [n for n in range(table.width) if n not in taken]
    if options.user is None and "user" not in found and len(free) > 1:
        if free[0] in named.get("item", ()):
            raise InputError(
                f"{table.source}: its rows seem to be items, named in {label(table, free[0])}. "
                "Transpose it, so that each row is a user. If that column does hold the users, "
                f"set {pasted(user=names[free[0]])}. If it is an item, set {pasted(user='none')}."
            )
        if (user := _unnamed_users(table, free)) is not None:
            found["user"] = user
    elif "user" in found and names and names[0] in ROW_NUMBERS:
        skipped.add(0)
    return found


def _unnamed_users(table: Table, free: list[int]) -> int | None:
    """The column of text, or a first one without a name. If the first may hold numeric ids, ask."""
    first, worded = free[0], [n for n in free[:200] if mostly(table, n, _WORD)]
    if len(worded) == 1:
        return worded[0]
    if first in worded or (table.names and table.names[first] in ROW_NUMBERS):
        return first
    cells = [cell_at(row, first) for row in table.sample]
    counts_up = cells[:3] in (["0", "1", "2"], ["1", "2", "3"])
    are_distinct = len(set(cells)) == len(cells)
    others_are_whole = any(mostly(table, n, r"-?\d+$") for n in free[1:4])
    stands_out = len(cells) > 5 and (are_distinct or not others_are_whole)
    if all(map(str.isdecimal, cells)) and (counts_up or stands_out):
        raise InputError(
            f"{table.source}: {label(table, first)} does not look like ratings. If it holds the "
            f"users, set {pasted(user=first + 1)}. To leave it out, add it to "
            f"{option('skip_columns')}. If it does hold ratings, set {pasted(user='none')}."
        )
    return None
