"""Going through a table on several cores, and handing on its usable rows in order."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from hdi_bench.arrays import Floats, Times
from hdi_bench.data import arrow
from hdi_bench.data.ratings import Reading
from hdi_bench.data.read_options import Precedent, ReadOptions, option
from hdi_bench.data.reader import cells
from hdi_bench.data.reader.column_names import ROLES
from hdi_bench.data.reader.column_roles import INTERACTIONS_HINT, MATRIX_HINT, find_roles, label
from hdi_bench.data.reader.long_arrays import thread_count
from hdi_bench.data.reader.table import Block, Table, cell_at, listed, shown
from hdi_bench.data.reader.time_column import TimeColumn
from hdi_bench.data.reader.times import MICROSECONDS, plain_times
from hdi_bench.errors import InputError
from hdi_bench.machine import require_memory
from hdi_bench.threads import results_in_order

_MEMORY_CHECK_ROWS, _SORTING_BYTES, _FIRST_ROWS = 2**22, 12, 5


class Rows:
    """The usable rows of a block, and an account of the others."""

    def __init__(self, block: Block, roles: list[str], table: Table, options: ReadOptions) -> None:
        self._block, self._table = block, table
        columns = dict(zip(roles, block.columns, strict=True))
        users, user_faults = cells.read_ids(columns["user"], "user", table.is_text)
        items, item_faults = cells.read_ids(columns["item"], "item", table.is_text)
        self._faults = user_faults + item_faults
        self._ratings = columns.get("rating", columns.get("count"))
        values, unrated = np.empty(0, np.float32), np.zeros(len(users), np.bool_)
        self.spellings: dict[str, int] = {}
        if self._ratings is not None:
            read = cells.read_counts if "count" in columns else cells.read_values
            values, unrated, fault = read(self._ratings, options)
            self._faults.append(fault)
            self.spellings = {} if options.decimal else cells.spellings(self._ratings)
        self.has_decimal_count = "count" in columns and cells.has_decimal_point(columns["count"])
        self._bad = reduce(np.logical_or, (rows for rows, _ in self._faults)) & ~unrated
        self._usable, times = ~(self._bad | unrated), columns.get("time")
        if not self._usable.all():
            keep = arrow.to_arrow(self._usable)
            users, items = users.filter(keep), items.filter(keep)
            values = values[self._usable] if len(values) else values
            times = None if times is None else times.filter(keep)
        self.users, self.items, self.values, self.times = users, items, values, times
        self.lowest, self.highest = values.min(initial=np.inf), values.max(initial=-np.inf)
        self.unrated = int(np.count_nonzero(unrated))
        self.bad = int(np.count_nonzero(self._bad)) + len(block.malformed)

    def place(self, row: int) -> str:
        """Return where one of the usable rows is in its source."""
        return self._block.place(int(np.flatnonzero(self._usable)[row]))

    def first_bad(self) -> str:
        """Return the message for the first row that cannot be used."""
        found = list(self._block.malformed[:1])
        if self._bad.any():
            row = int(self._bad.argmax())
            problem = next(explain(row) for rows, explain in self._faults if rows[row])
            found.append((self._block.position(row), problem))
        position, problem = min(found)
        return f"{self._block.unit} {position}: {problem}{_advice(self._table, position)}"

    def unclear_mark(self, spelling: str) -> str:
        """Return the message for the first rating with one of the `spellings`."""
        cell = cells.cell_text(self._ratings, self.spellings[spelling])
        return f"{self._block.place(self.spellings[spelling])}: {cells.unclear_mark(cell)}"


class Scan:
    """Iterate for each block's users, items and ratings. Then `finish` gives the rest.

    `prepare` is applied to each block of ids on the thread that parsed it.
    """

    def __init__(
        self, table: Table, options: ReadOptions, rated: bool, prepare: Callable[[Any], Any]
    ) -> None:
        self._table, self._options, self._prepare = table, options, prepare
        given = ReadOptions() if table.layout == "matrix" else options
        if rated and options.has_no_ratings and table.layout and "rating" in (table.names or ()):
            # A matrix may store zeros, which are no interactions.
            given = given.model_copy(update={"count": given.count or "rating"})
        self._roles, self._time_problem = find_roles(table, given, rated)
        self.interactions = rated and "rating" not in self._roles
        if self.interactions and options.missing and "count" not in self._roles:
            raise InputError(
                f"{table.source} is read without ratings, so {option('missing')} has no column "
                f"to look at. For a column of counts, set {option('count')}."
            )
        self._times = TimeColumn(options)
        self._used, self._unrated, self._bad, self._first_bad = 0, 0, 0, ""
        self._first_rows: list[list[str]] = []
        self._extremes: list[Rows] = []
        """The first blocks with the lowest and with the highest rating."""
        self._spellings: dict[str, Rows] = {}
        """The first block with each spelling that bears on the decimal mark."""
        self._are_whole_counts = "count" in self._roles
        self.integer = {"user": True, "item": True}

    def __iter__(self) -> Iterator[tuple[Any, Any, Floats]]:
        # Freeing one large buffer teaches glibc to reuse smaller ones, and not map each anew.
        np.empty(2**24, np.uint8)
        tasks = (partial(self._convert, t) for t in self._table.blocks([*self._roles.values()]))
        for rows, users, items, times in results_in_order(tasks, thread_count()):
            self._account_for(rows)
            if len(users):
                if rows.times is not None and not self._times.problem:
                    self._times.append(rows.times, times, rows.place)
                yield users, items, rows.values
        self._check_whole()

    def place_of_extreme(self, value: float) -> str:
        """Return where the lowest or the highest rating first occurs."""
        lowest, highest = self._extremes
        rows = lowest if value == lowest.lowest else highest
        return rows.place(int(np.argmax(rows.values == value)))

    def finish(self) -> tuple[Times | None, Reading]:
        """Return the times in microseconds, and the account of the reading."""
        table, first = self._table, self._first_rows
        times = self._times.finish() if "time" in self._roles else None
        described = [f"{role} = {label(table, n)}" for role, n in self._roles.items()]
        for n in (0, 1):
            described[n] += f" (such as {shown(first[0][n])})"
        unused = [name for n, name in enumerate(table.names or ()) if n not in self._roles.values()]
        if self.interactions and any(unused):
            described.append(f"not used: {listed([name for name in unused if name])}")
        if times is not None:
            dates = (times[: len(first)] // MICROSECONDS).astype("datetime64[s]")
            first = [[*row, str(date)] for row, date in zip(first, dates, strict=True)]
        return times, Reading(
            form=table.form,
            columns=", ".join(described),
            skipped=listed(table.skipped, 3),
            bad_rows=self._bad,
            first_bad_row=self._first_bad,
            time_problem=self._times.problem or self._time_problem,
            unrated=0 if self.interactions else self._unrated,
            uncounted=self._unrated if self.interactions else 0,
            first_rows=first,
            precedent=vars(_precedent(table, self._options, self._roles, self._times)),
        )

    def _convert(self, task: Callable[[], Block]) -> tuple[Rows, Any, Any, Times | None]:
        """The part of a block's work that any thread can do."""
        rows, times = Rows(task(), list(self._roles), self._table, self._options), None
        if rows.times is not None and len(rows.times) and not self._times.problem:
            times = plain_times(rows.times, self._options.decimal)
        return rows, self._prepare(rows.users), self._prepare(rows.items), times

    def _account_for(self, rows: Rows) -> None:
        if rows.bad and not self._bad:
            self._first_bad = rows.first_bad()
            if not self._options.skip_bad_rows:
                advice = f"To leave such rows out, set {option('skip_bad_rows')}."
                raise InputError(f"{self._first_bad} {advice}")
        self._used += len(rows.users)
        self._unrated += rows.unrated
        self._bad += rows.bad
        self._spellings = dict.fromkeys(rows.spellings, rows) | self._spellings
        self._are_whole_counts &= not rows.has_decimal_count
        self.integer["user"] &= not arrow.is_text(rows.users)
        self.integer["item"] &= not arrow.is_text(rows.items)
        lowest, highest = self._extremes or (rows, rows)
        self._extremes = [
            rows if rows.lowest < lowest.lowest else lowest,
            rows if rows.highest > highest.highest else highest,
        ]
        for n in range(min(_FIRST_ROWS - len(self._first_rows), len(rows.users))):
            rating = [f"{value:g}" for value in rows.values[n : n + 1]]
            self._first_rows.append([str(rows.users[n]), str(rows.items[n]), *rating])
        if self._used > _MEMORY_CHECK_ROWS and self._used % _MEMORY_CHECK_ROWS < len(rows.users):
            require_memory(_SORTING_BYTES * self._used, f"Reading on in {self._table.source}")

    def _check_whole(self) -> None:
        table, spelt = self._table, self._spellings
        # Where some rating is like 4,5, the point in 1.250 may group thousands.
        # Where none is, the comma in 1,250 may.
        doubtful = cells.POINT_GROUPS if cells.DECIMAL_COMMA in spelt else cells.COMMA_GROUPS
        if self._are_whole_counts and cells.POINT_GROUPS in spelt:  # as in 980 next to 1.250
            doubtful = cells.POINT_GROUPS
        if doubtful in spelt:
            raise InputError(spelt[doubtful].unclear_mark(doubtful))
        found = self._used + self._bad + self._unrated
        if table.promised_rows not in (None, found):
            raise InputError(
                f"{table.source} announces {table.promised_rows:,} entries, but has {found:,}."
            )
        if not self._used:
            nothing = "It has no count above 0." if "count" in self._roles else "It has no ratings."
            cause = self._first_bad or nothing
            raise InputError(f"No row of {table.source} can be used. {cause}")


def _advice(table: Table, position: int) -> str:
    if table.layout == "matrix":
        return f" If its column holds no ratings, set {option('skip_columns')}."
    if table.names:
        return ""
    if table.width == 3 and not any(cell_at(row, 2) for row in table.sample):
        return f" {INTERACTIONS_HINT}"
    if not table.is_text or position != table.first_line:
        return f" {MATRIX_HINT}"
    return (
        f" If this line names the columns, set {option('header')}. If it is a title, set "
        f"{option('skip_lines')}. {MATRIX_HINT}"
    )


def _precedent(
    table: Table, options: ReadOptions, roles: dict[str, int], times: TimeColumn
) -> Precedent:
    given = options.model_dump(exclude_defaults=True, exclude={*roles, "skip_bad_rows"})
    given |= times.settled
    if table.layout:
        return Precedent(width=table.width, options=given)
    names = {role: table.names[n] for role, n in roles.items()} if table.names else {}
    is_chosen = any(getattr(options, role) is not None for role in (*ROLES[:3], "count"))
    positions = roles if is_chosen else {}
    unused = [name for name in table.names or () if name not in names.values()]
    return Precedent(names, positions, table.width, given, roles["item"] < roles["user"], unused)
