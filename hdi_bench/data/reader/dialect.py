"""Finding the table in the first lines of a text: its separator, its header and its first row."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile, pairwise
from typing import NamedTuple

from hdi_bench.data.read_options import ReadOptions, is_name
from hdi_bench.data.reader.cells import EMPTY_CELLS
from hdi_bench.data.reader.column_names import ROLES, named_columns
from hdi_bench.data.reader.csv_blocks import filled, split_rows
from hdi_bench.data.reader.table import Row, cell_at, listed
from hdi_bench.errors import InputError

SEPARATORS = {"::": "::", "\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe", " ": "space"}
"""From the least to the most likely to occur inside a value."""
MAX_COMMENTS, _MAX_TITLES, _SAMPLE_ROWS, _SAMPLE_CHARACTERS = 1_000, 200, 200, 2**19
_COMMENT = ("#", "%", "sep=")  # Excel reads the last as its separator
_NEVER_A_NAME = {"and", "by", "for", "from", "in", "of", "on", "per", "the", "with"}
_is_number = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?", re.I).fullmatch

Numbered = list[tuple[int, Row]]
"""Rows, each with the number of lines above it."""


class Dialect(NamedTuple):
    """How a text lays out its table."""

    separator: str
    names: Row | None
    header_line: int | None
    width: int
    rows: Numbered
    """The first rows of data."""


def find_dialect(text: str, source: str, options: ReadOptions, needed: int) -> Dialect:
    """Return the dialect of a text whose table has at least `needed` columns."""
    end = text.find("\n", _SAMPLE_CHARACTERS) + 1 or len(text)
    count, is_matrix = MAX_COMMENTS + _MAX_TITLES + 2 * _SAMPLE_ROWS, options.layout == "matrix"
    lines = text[:end].split("\n", count)[:count]
    head = "\n".join(lines)
    splits = {
        separator: list(split_rows(head, separator, options.quoting, is_matrix))
        for separator in ([options.separator] if options.separator else SEPARATORS)
        if separator in head or separator in (" ", options.separator)
    }
    if options.header is not False and not is_matrix:
        for separator, rows in splits.items():
            if (header := _named_header(splits, separator, options)) is not None:
                return _below_header(lines, separator, rows[header:], is_matrix)
    separator = _separator(splits, needed) or _separator(splits, 2) or next(iter(splits))
    rows = splits[separator]
    length = _usual_length(rows, needed)[0] or _usual_length(rows, 1)[0]
    if options.skip_lines is None:
        rows = _below_comments(rows, length, separator)
    shortest = length - 1 if is_matrix else length  # a header may have nothing above the users
    top = list(dropwhile(lambda row: len(row[1]) < shortest or filled(row[1]) < 2, rows))
    if top and _is_header(top, source, options, needed):
        return _below_header(lines, separator, top, is_matrix)
    width = max((filled(row) for _, row in rows if len(row) == length), default=0)
    width = length if is_matrix else max(width, min(length, needed))
    return Dialect(separator, None, None, width, rows[:_SAMPLE_ROWS])


def holds_numbers(rows: Numbered, position: int) -> bool:
    """Return whether most rows have a number in a column."""
    return _mostly(rows, position, _is_number)


def _mostly(rows: Numbered, position: int, test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell_at(row, position))) for _, row in rows) > len(rows)


def _has_digit(cell: str) -> bool:
    return bool(re.search(r"\d", cell[:40]))


def _is_prose(words: Row) -> bool:
    return any(word.lower() in _NEVER_A_NAME for word in words[1:-1])


def _separator(splits: dict[str, Numbered], least: int) -> str | None:
    """The one that gives most rows one length, of at least `least` cells."""
    shares = {separator: _usual_length(rows, least)[1] for separator, rows in splits.items()}
    return next((name for name, n in shares.items() if n and n >= 0.6 * max(shares.values())), None)


def _usual_length(rows: Numbered, least: int) -> tuple[int, int]:
    """The commonest length of a row, and how many have it. Later rows win a tie."""
    plain = [row for _, row in rows if not row[0].startswith(_COMMENT)] or [row for _, row in rows]
    lengths = Counter(len(row) for row in reversed(plain) if len(row) >= least)
    return lengths.most_common(1)[0] if lengths else (0, 0)


def _words_over_digits(row: Row, below: Numbered) -> list[int]:
    """The columns in which this row has no digit, and most rows below have one."""
    words = (n for n, cell in enumerate(row[:12]) if cell and not _has_digit(cell))
    return [n for n in words if _mostly(below, n, _has_digit)]


def _numbers_rows(rows: Numbered) -> bool:
    """Whether the first column counts 0, 1, 2 or 1, 2, 3."""
    return any(all(row[0] == str(n) for n, (_, row) in enumerate(rows, start)) for start in (0, 1))


def _uncommented(row: Row, below: Numbered, separator: str) -> Row:
    """A header without its comment mark. A `#` above row numbers is a name."""
    fits = filled(row) <= _usual_length(below, 2)[0] and (separator != " " or _numbers_rows(below))
    if row[0] in _COMMENT and len(row) > 2 and not fits:
        return row[1:]
    return [row[0].lstrip("#% ") or row[0], *row[1:]]


def _named_header(splits: dict[str, Numbered], separator: str, options: ReadOptions) -> int | None:
    """The row that names two roles, suits the rows below it, and has no data above it."""
    rows, titles = splits[separator], list[Row]()

    def names_roles(row: Row) -> bool:
        least = 3 if any(map(_is_number, row[:200])) else 2
        may_name = len(row) >= least and any(map(str.isalpha, "".join(row[:200])))
        is_prose = separator == " " and _is_prose(row)
        return may_name and not is_prose and len(named_columns(row[:200], options)) >= least

    for position, (line, row) in enumerate(rows[: None if options.skip_lines is None else 1]):
        is_comment, below = row[0].startswith(_COMMENT), rows[position + 1 :][:_SAMPLE_ROWS]
        if names_roles(row):
            names, length = _uncommented(row, below, separator), _usual_length(below, 2)[0]
            rest = {name: [r for r in other if r[0] > line] for name, other in splits.items()}
            suits = length == len(names) if is_comment else length >= max(filled(names), 2)
            suits &= separator != " " or _separator(rest, len(names)) == " "
            if suits and names_roles(below[0][1]):  # then this row is a title above the header
                suits = not _words_over_digits(below[0][1], below[1:])
            if suits or not below:
                alike = (title for title in titles if filled(title) == filled(names))
                return position if all(_words_over_digits(t, below) for t in alike) else None
        if not is_comment:
            titles.append(row)
        if len(titles) > _MAX_TITLES:
            break
    return None


def _below_comments(rows: Numbered, length: int, separator: str) -> Numbered:
    """Without the comments at the top. A row of the table's shape with the id `#tag` is data."""

    def is_comment(row: Row) -> bool:
        is_marked = row[0][1:2] in ("", " ", *_COMMENT) and (row[0] != "#" or separator == " ")
        fits = 1 < filled(row) <= length <= len(row)
        return row[0].startswith(_COMMENT) and (is_marked or not fits)

    return list(dropwhile(lambda row: is_comment(row[1]), rows))


def _below_header(lines: list[str], separator: str, rows: Numbered, is_matrix: bool) -> Dialect:
    (header_line, header), *rows = rows
    names = _uncommented(header, rows, separator)
    # R writes a name before each row, and nothing above those names.
    is_longer = _usual_length(rows, 2)[0] == len(names) + 1 and any(row[-1] for _, row in rows)
    if is_longer and len({row[0] for _, row in rows}) == len(rows):
        is_counted = re.match(r'"\d+"', lines[rows[0][0]]) or (rows[4:] and _numbers_rows(rows))
        names = ["", *names] if is_matrix or is_counted else names
    width = max(filled(row) for row in [names, *(row for _, row in rows)] if len(row) == len(names))
    rows = _below_comments(rows, width, separator)[:_SAMPLE_ROWS]
    return Dialect(separator, names[:width], header_line, width, rows)


def _is_header(rows: Numbered, source: str, options: ReadOptions, needed: int) -> bool:
    """Whether a first row without the usual names is a header. Where it may be data, ask."""
    if options.header is not None:
        return options.header
    (line, row), below = rows[0], rows[1:_SAMPLE_ROWS]
    if options.layout == "matrix":
        verdict = _names_items(row, below, options)
    else:
        verdict = _names_columns(row, below, options, needed)
    if verdict is None:
        cells = [cell for cell in row if cell]
        raise InputError(
            f"{source}, line {line + 1 + (options.skip_lines or 0)}: cannot tell whether this is "
            f"data: {listed(cells)}. If it names the columns, set `header` (--header). If it is "
            "data, set it to false (--no-header). For a title, set `skip_lines` (--skip-lines)."
        )
    return verdict


def _names_items(row: Row, below: Numbered, options: ReadOptions) -> bool | None:
    """Whether the first row of a matrix is a header, or None if that is in doubt."""
    unrated = {*EMPTY_CELLS, *map(str.lower, options.missing or ())}
    words = [n for n, cell in enumerate(row) if not (_is_number(cell) or cell.lower() in unrated)]
    if words == [0] and 0 not in _words_over_digits(row, below):
        words = []  # a user's id, like those below it
    if words or named_columns(row[:1], options):
        return True
    # Items may have numbers for names. Those rise from left to right.
    numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 20]
    is_numbered = len(numbers) >= max(sum(map(bool, row)) - 1, 2)
    if not (is_numbered and all(a < b for a, b in pairwise(numbers))):
        return False
    if not row[0] and all(row[1:]):
        return True
    return None if len(numbers) > 3 or row[:2] == ["0", "1"] else False


def _names_columns(row: Row, below: Numbered, options: ReadOptions, needed: int) -> bool | None:
    """Whether the first row of a list of ratings is a header, or None if that is in doubt."""
    cells, words = [cell for cell in row if cell], _words_over_digits(row, below)
    if any(_is_number(cell) or cell in (options.missing or ()) for cell in cells):
        are_labels = cells == list(map(str, range(max(3, len(cells)))))  # as pandas writes them
        is_title = words[:2] == [0, 1] and re.fullmatch(r"(19|20)\d\d", cells[-1])
        return None if are_labels or (is_title and options.skip_lines is None) else False
    are_r_labels = cells == [f"V{n + 1}" for n in range(len(cells))]
    if are_r_labels or any(is_name(getattr(options, role)) for role in (*ROLES, "count")):
        return True
    known = named_columns([cell for cell in cells[:200] if len(cell) > 1], options)
    are_pairs = needed == 2  # then a row without a number may well be data
    if len(words) + len(known) >= 2:
        return None if _is_prose(cells) or (are_pairs and options.user is not None) else True
    return None if words and not are_pairs else False  # a header, or a bad row
