"""Cutting delimited text into blocks, rows and columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hdi_bench.data import arrow
from hdi_bench.data.options import option
from hdi_bench.data.table import Block, Row, shown
from hdi_bench.errors import InputError

MAX_LINE = 2**22
"""Characters in a line. Also the size of a block, so that only its last line can be longer."""
_STAND_IN = "\x1f"
"""No CSV parser takes `::`, so the ASCII unit separator takes its place."""

csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))


def read_lines(stream: TextIO, source: str, line: int) -> str:
    """About a block of whole lines, the first of which is number `line`."""
    text = stream.read(MAX_LINE)
    text += stream.readline(MAX_LINE + 1)
    last_start = text.rfind("\n", 0, -1) + 1
    if len(text) - last_start > MAX_LINE + 1:
        line += text.count("\n", 0, last_start)
        raise InputError(f"{source}, line {line}: a line is limited to {MAX_LINE:,} characters.")
    return text


def split_rows(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row with the number of lines above it. Slow, but takes rows of any length."""
    if separator == "::":
        text, separator = text.replace("::", _STAND_IN), _STAND_IN
    elif separator == " ":
        text = _single_spaced(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    above = 0
    for row in reader:
        yield above, [cell.strip().replace(_STAND_IN, "::") for cell in row]
        above = reader.line_num


def filled(row: Row) -> int:
    """The length of a row without the empty cells at its end."""
    length = len(row)
    while length and not row[length - 1]:
        length -= 1
    return length


def _single_spaced(text: str) -> str:
    if '"' in text:
        spaced = re.sub(r'(?<!\S)("[^"]*+")|[ \t]+', lambda match: match[1] or " ", text)
    else:
        spaced = text.replace("\t", " ")
        while "  " in spaced:
            spaced = spaced.replace("  ", " ")
    return spaced.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


@dataclass(frozen=True)
class Splitter:
    source: str
    separator: str
    width: int

    def blocks(self, text: str, stream: TextIO, line: int) -> Iterator[tuple[bytes, int]]:
        """`text` and the rest of `stream` in blocks of whole rows, each with its line number."""
        while text := text or read_lines(stream, self.source, line):
            data = self._close_quote(text, stream, line).encode()
            yield data, line
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            text = ""

    def parse(self, data: bytes, line: int, wanted: Sequence[int]) -> Block:
        columns = self._parse_regular(data, wanted)
        if columns is None:
            # Halving keeps the slow way to the lines near an irregular one.
            middle = data.find(b"\n", len(data) // 2, -1) + 1
            if len(data) < MAX_LINE // 256 or not middle or b'"' in data:
                return self._parse_ragged(data, line, wanted)
            second = self.parse(data[middle:], line + data.count(b"\n", 0, middle), wanted)
            return self.parse(data[:middle], line, wanted).followed_by(second)

        def position(row: int) -> int:
            rows = (
                above for above, cells in split_rows(data.decode(), self.separator) if any(cells)
            )
            return line + next(islice(rows, row, None))

        return Block(columns, position)

    def _close_quote(self, text: str, stream: TextIO, line: int) -> str:
        """Extend `text` while it ends inside a quoted cell."""
        if '"' not in text or text.count('"') % 2 == 0:
            return text
        # A quote opens a cell only at its start; elsewhere it is a character, as in 12" vinyl.
        inside = rf'(?<=[^\n{re.escape(self.separator)}])"'
        closed = re.compile(rf'(?:[^"]++|{inside}|"(?:[^"]++|"")*+")*+')
        start = 0
        while (match := closed.match(text, start)) and (start := match.end()) < len(text):
            pieces, length = [text], len(text) - start
            while length <= MAX_LINE and (more := stream.readline(MAX_LINE)):
                pieces.append(more)
                length += len(more)
                if '"' in more.replace('""', ""):
                    break
            else:
                line += text.count("\n", 0, start)
                raise InputError(
                    f"{self.source}, line {line}: the quote at {shown(text[start:])} "
                    "is never closed."
                )
            text = "".join(pieces)
        return text

    def _parse_regular(self, data: bytes, wanted: Sequence[int]) -> list[pa.Array] | None:
        """The columns by Arrow's parser, if every row is complete and of one length."""
        quoted = b'"' in data
        if self.separator == "::":
            # Read as single colons, every other column is empty.
            columns = _arrow_columns(data, ":", self.width, wanted, 2)
            if columns or quoted:
                return columns
            return _arrow_columns(
                data.replace(b"::", _STAND_IN.encode()), _STAND_IN, self.width, wanted
            )
        if self.separator == " ":
            columns = None if b"\t" in data else _arrow_columns(data, " ", self.width, wanted)
            return columns or _arrow_columns(
                _single_spaced(data.decode()).encode(), " ", self.width, wanted
            )
        if quoted and f'{self.separator} "'.encode() in data:  # Arrow would keep these quotes
            return None
        return _arrow_columns(data, self.separator, self.width, wanted)

    def _parse_ragged(self, data: bytes, line: int, wanted: Sequence[int]) -> Block:
        rows, lines, malformed = [], [], []
        for above, row in split_rows(data.decode(), self.separator):
            if not any(row):
                continue
            if filled(row) <= self.width <= len(row):
                rows.append(row)
                lines.append(line + above)
                continue
            cells = shown(self.separator.join(row))
            problem = f"expected {self.width} columns, found {len(row)} in {cells}."
            if len(row) > self.width:
                problem += (
                    f" Quote any value that holds the separator, or set {option('separator')}."
                )
            malformed.append((line + above, problem))
        columns = [arrow.text_array([row[n] for row in rows]) for n in wanted]
        return Block(columns, lines.__getitem__, malformed)


def _arrow_columns(
    data: bytes, delimiter: str, width: int, wanted: Sequence[int], step: int = 1
) -> list[pa.Array] | None:
    span = (width - 1) * step + 1
    first_line = data[: max(data.find(b"\n"), 0)]
    trailing = delimiter != " " and b'"' not in first_line
    count = max(span, first_line.count(delimiter.encode()) + 1 if trailing else 0)
    if count > span + 1000:
        return None
    names = [str(n) for n in range(count)]
    empty = [names[n] for n in range(count) if n % step or n >= span]
    used = [names[n * step] for n in wanted]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(used, pa.string()) | dict.fromkeys(empty, pa.null()),
                null_values=[""],
                include_columns=used + empty,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [arrow.whole(table.column(name)) for name in used]
    # A row of bare separators or spaces is blank, and only the slow way can tell.
    characters, starts = arrow.text_buffers(columns[0])
    if len(starts) > 1 and (len(characters) == 0 or (starts[1:] == starts[:-1]).any()):
        return None
    if (
        len(characters)
        and characters.min() <= ord(" ")
        and arrow.matches(columns[0], r"^\s*$").any()
    ):
        return None
    return columns
