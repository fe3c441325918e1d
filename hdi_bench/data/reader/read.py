"""From a file or an in-memory table to `Ratings` or `Pairs`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import UNKNOWN, Array, Flags
from hdi_bench.data import arrow
from hdi_bench.data.formulas import unguard
from hdi_bench.data.ids import Ids, are_integers, require_exact
from hdi_bench.data.ratings import Pairs, Ratings, Reading
from hdi_bench.data.read_options import ReadOptions, option, pasted
from hdi_bench.data.reader.column_roles import matrix_doubt
from hdi_bench.data.reader.formats import open_table
from hdi_bench.data.reader.indexing import IdColumn, compact, repeated_rows, sort_pairs, superseded
from hdi_bench.data.reader.long_arrays import Growing, gather
from hdi_bench.data.reader.outliers import usual_range
from hdi_bench.data.reader.pipeline import Scan
from hdi_bench.data.reader.table import Table, listed, shown
from hdi_bench.data.reader.time_column import to_seconds
from hdi_bench.data.reader.undirected import recognise_edges, with_mirrors
from hdi_bench.errors import InputError


def read_ratings(source: Any, options: ReadOptions) -> Ratings:
    """Return the ratings or interactions of a path or of a table in memory."""
    user_column, item_column, value_column = IdColumn(), IdColumn(), Growing(np.float32)
    needed = 2 if options.has_no_ratings and options.count is None else 3
    with open_table(source, options, needed) as table:
        scan = Scan(table, options, rated=True, prepare=compact)
        for users, items, values in scan:
            user_column.append(users)
            item_column.append(items)
            value_column.append(values if len(values) else np.ones(len(users), np.float32))
    users, user_ids = _ids(user_column, "user", table, scan)
    items, item_ids = _ids(item_column, "item", table, scan)
    values, (times, reading) = value_column.release(), scan.finish()
    pa.default_memory_pool().release_unused()
    _refuse_sizes_line(table, options, values)
    _refuse_second_header(table, reading, user_ids, item_ids)
    if options.scale is None and not (options.precedent.width or scan.interactions):
        _refuse_outliers(scan, table, options, values)

    # Columns are replaced one at a time, so that only one is ever held twice.
    if (order := sort_pairs(users, items, len(user_ids), len(item_ids))) is not None:
        values = gather(values, order)
        times = None if times is None else gather(times, order)
        del order
    repeats, pairs = repeated_rows(users, items)
    if len(repeats) and scan.interactions:
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        values[repeats[starts]] = np.add.reduceat(values[repeats], starts, dtype=np.float64)
        if times is not None:
            times[repeats[starts]] = np.minimum.reduceat(times[repeats], starts)
        dropped = np.delete(repeats, starts)
        reading = replace(reading, added_up=len(dropped))
    elif len(repeats):
        disputes = repeats[:-1][(np.diff(values[repeats]) != 0) & (np.diff(pairs) == 0)]
        if reading.time_problem and len(disputes):
            raise InputError(
                f"{table.source}: user {shown(user_ids.text[users[disputes[0]]])} rated item "
                f"{shown(item_ids.text[items[disputes[0]]])} more than once. The latest rating "
                f"counts, but {reading.time_problem} To keep the last in the file, set "
                f"{pasted(time='none')}."
            )
        is_crowded = not (table.names or options.layout) and 4 * len(disputes) > len(values) > 20
        if is_crowded and all(_could_be_ratings(ids, values) for ids in (user_ids, item_ids)):
            raise matrix_doubt(table, "its ids look like ratings")
        dropped = superseded(repeats, pairs, times)
        reading = replace(reading, repeated_pairs=len(dropped))
    if len(repeats):
        keep: Flags = np.ones(len(values), np.bool_)
        keep[dropped] = False
        users = users[keep]
        items = items[keep]
        values = values[keep]
        times = None if times is None else times[keep]
    columns = users, items, values, user_ids, item_ids, to_seconds(times)
    ratings = Ratings(*columns, options.scale, reading=reading, interactions=scan.interactions)
    if options.undirected or table.symmetric:
        both = with_mirrors(ratings, table.source)
        return replace(both, undirected=options.undirected is not False)
    is_open = options.undirected is None and not options.precedent.width
    return recognise_edges(ratings, table.source) if is_open else ratings


def read_pairs(source: Any, options: ReadOptions) -> Pairs:
    """Return the user-item pairs of a path or of a table in memory, in their order."""
    with open_table(source, options, needed=2) as table:
        scan = Scan(table, options, rated=False, prepare=lambda ids: ids)
        user_blocks, item_blocks, _ = zip(*scan, strict=True)
    users, items = _joined(user_blocks, table), _joined(item_blocks, table)
    times, reading = scan.finish()
    return Pairs(users, items, to_seconds(times), table.source, reading)


def _ids(column: IdColumn, role: str, table: Table, scan: Scan) -> tuple[Array, Ids]:
    indices, text = column.finish(unguard if table.is_text else None)
    require_exact(text, f"{table.source}: the {role}")
    is_untyped = table.is_text or (table.layout == "matrix" and role == "item")
    return indices, Ids(text, are_integers(text) if is_untyped else scan.integer[role])


def _joined(blocks: tuple[pa.Array, ...], table: Table) -> pa.Array:
    kind = pa.large_string() if any(map(arrow.is_text, blocks)) else pa.int64()
    ids = pa.concat_arrays([block.cast(kind) for block in blocks])
    if not (table.is_text and arrow.is_text(ids)):
        return ids
    return ids.cast(pa.int64()) if are_integers(ids) else unguard(ids)


def _could_be_ratings(ids: Ids, values: Array) -> bool:
    return set(ids.text.to_pylist()) <= {f"{value:g}" for value in np.unique(values)}


def _refuse_second_header(table: Table, reading: Reading, user_ids: Ids, item_ids: Ids) -> None:
    """Joined files repeat their header. Without ratings, nothing else shows that it is no row."""
    names = reading.precedent["names"]
    if not (table.is_text and names) or "rating" in names:
        return
    ids = {"item": item_ids, "user": user_ids}
    if all(own.find([names[role]])[0] != UNKNOWN for role, own in ids.items()):
        raise InputError(
            f"{table.source} has its header again among its rows, so {shown(names['user'])} would "
            "become a user. Delete the repeated lines."
        )


def _refuse_sizes_line(table: Table, options: ReadOptions, values: Array) -> None:
    """Some formats start with the numbers of users, items and ratings."""
    if table.names or not table.is_text or (options.skip_lines, options.header) != (None, None):
        return
    if len(values) > 6 and values[0] == np.float32(len(values) - 1) > values[1:].max():
        raise InputError(
            f"{table.source}, line {table.first_line}: {listed(table.sample[0])} looks like the "
            f"table's sizes, as {len(values) - 1:,} rows follow. To leave it out, set "
            f"{pasted(skip_lines=table.first_line)}. If it is a rating, set `header` to false "
            "(--no-header)."
        )


def _refuse_outliers(scan: Scan, table: Table, options: ReadOptions, values: Array) -> None:
    distinct, counts = np.unique(values, return_counts=True)
    usual = usual_range(distinct, counts)
    if apart := len(values) - counts[usual].sum():
        farthest = distinct[0] if usual.start else distinct[-1]
        numbers = farthest, distinct[usual][0], distinct[usual][-1]
        value, low, high = (int(n) if n.is_integer() else float(str(n)) for n in numbers)
        company = f", with {apart - 1:,} more," if apart > 1 else ""
        scale = pasted(scale=(min(low, value), max(high, value)))
        raise InputError(
            f"{scan.place_of_extreme(farthest)}: the rating {value}{company} stands far "
            f"apart from the others, which run from {low} to {high}. If it means 'not rated', set "
            f"{pasted(missing=value)}. If it is a mistake, correct it, or leave it out with "
            f"{pasted(scale=(low, high), skip_bad_rows=True)}. If it is real, set {scale}."
        )
    is_full = table.layout == "matrix" and options.missing is None
    if is_full and 2 * counts[distinct == 0].sum() > len(values):
        raise InputError(
            f"{table.source}: most cells are 0. If 0 means 'not rated', set {pasted(missing=0)}. "
            f"If it is a rating, declare the {option('scale')}."
        )
